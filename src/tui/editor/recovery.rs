//! Keeps a copy of unsaved edits outside the project, so that a crash or a closed terminal loses none.
//!
//! Each workbench writes one file and holds a lock beside it. A file whose lock is free was left behind.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::config;
use crate::base::disk;
use crate::base::failure::{Failure, Result};
use crate::tui::app::{Message, Outbox};
use crate::tui::worker::Worker;

#[derive(Clone, Serialize, Deserialize)]
pub struct Unsaved {
    pub path: PathBuf,
    /// The file's text when the edits began.
    pub base: String,
    #[serde(default)]
    pub is_crlf: bool,
    pub text: Arc<str>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    files: Vec<Unsaved>,
}

/// The edits to keep, and the files left behind that they now include.
type Request = (Vec<Unsaved>, Vec<PathBuf>);

pub struct Recovery {
    folder: PathBuf,
    writer: Worker<Request>,
    adopted: Vec<(PathBuf, File)>,
}

fn lock(draft: &Path) -> std::io::Result<File> {
    fs::create_dir_all(disk::parent(draft))?;
    let file = File::options()
        .create(true)
        .append(true)
        .open(draft.with_extension("lock"))?;
    file.try_lock()?;
    Ok(file)
}

fn remove(draft: &Path) {
    let _ = [draft.to_owned(), draft.with_extension("lock")].map(fs::remove_file);
}

impl Recovery {
    pub fn new(project_data: &Path, outbox: Outbox) -> Self {
        let folder = project_data.join("unsaved");
        let own = folder.join(format!(
            "{}-{}.json",
            jiff::Timestamp::now().as_nanosecond(),
            std::process::id()
        ));
        let (mut held, mut warned) = (None, false);
        let writer = Worker::spawn(move |(files, adopted): Request, _| {
            let write = || {
                if files.is_empty() {
                    held.take().inspect(|_| remove(&own));
                    return Ok(());
                }
                if held.is_none() {
                    held = Some(lock(&own).map_err(|error| Failure::io("write", &own, &error))?);
                }
                config::write_json(&own, &Stored { files })
            };
            match write() {
                Ok(()) => adopted.iter().for_each(|draft| remove(draft)),
                Err(failure) if !std::mem::replace(&mut warned, true) => {
                    outbox.send(Message::Warning(format!(
                        "unsaved edits would not survive a crash: {failure}"
                    )))
                }
                Err(_) => {}
            }
        });
        Self {
            folder,
            writer,
            adopted: Vec::new(),
        }
    }

    /// The edits that closed workbenches left. If two left edits to one file, the older wait for next time.
    pub fn adopt(&mut self) -> Result<Vec<Unsaved>> {
        let mut drafts: Vec<_> = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        drafts.retain(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        });
        drafts.sort();
        let (mut all, mut adopted) = (Vec::<Unsaved>::new(), Vec::new());
        for draft in drafts.into_iter().rev() {
            let Ok(held) = lock(&draft) else { continue };
            let Some(stored) = config::read_json::<Stored>(&draft)? else {
                continue;
            };
            if !stored
                .files
                .iter()
                .any(|file| all.iter().any(|known| known.path == file.path))
            {
                all.extend(stored.files);
                adopted.push((draft, held));
            }
        }
        self.adopted = adopted;
        Ok(all)
    }

    pub fn keep(&self, files: Vec<Unsaved>) {
        self.writer.request((
            files,
            self.adopted
                .iter()
                .map(|(draft, _)| draft.clone())
                .collect(),
        ));
    }

    /// Stores a version that the user chose against, and says where.
    pub fn set_aside(&self, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
        let name = format!(
            "{}-{}",
            jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"),
            disk::file_name(path)
        );
        let copy = self.folder.with_file_name("set-aside").join(name);
        disk::write_atomic(&copy, bytes).map(|()| copy)
    }
}

impl Drop for Recovery {
    fn drop(&mut self) {
        self.writer.finish();
    }
}
