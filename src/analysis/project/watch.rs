//! File events for exactly the folders that the project has.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use notify::{EventKindMask, PathOp, RecommendedWatcher, Watcher as _};

use super::outermost;
use crate::base::disk;

pub enum FileEvent {
    /// Real paths that were written, made, renamed or removed.
    Touched(Vec<PathBuf>),
    /// Events were lost, so anything may have changed.
    Overflow,
}

/// Errors from a watcher are sentences for the user, and mean that the caller has to poll instead.
pub struct Watcher {
    inner: RecommendedWatcher,
    watched: HashSet<PathBuf>,
}

/// inotify watches one folder at a time anyway, so choosing them keeps `node_modules` and `.git`
/// from using up its limit. The other systems watch a whole tree for the price of one folder.
const FOLDER_BY_FOLDER: bool = cfg!(target_os = "linux");

impl Watcher {
    /// `on_event` is called on another thread.
    pub fn new(on_event: impl Fn(FileEvent) + Send + 'static) -> Result<Self, String> {
        let handler = move |event: notify::Result<notify::Event>| match event {
            Ok(event) if !event.need_rescan() => on_event(FileEvent::Touched(event.paths)),
            other => {
                tracing::debug!(error = ?other.err(), "the watcher lost file events");
                on_event(FileEvent::Overflow);
            }
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let inner = RecommendedWatcher::new(handler, config).map_err(|error| give_up(&error))?;
        Ok(Self {
            inner,
            watched: HashSet::new(),
        })
    }

    /// Forgets the folders at and below these paths, because a folder that was removed or replaced
    /// takes its watch with it.
    pub fn forget<'a>(&mut self, touched: impl IntoIterator<Item = &'a PathBuf>) {
        if !FOLDER_BY_FOLDER {
            return;
        }
        let folders: Vec<&Path> = touched
            .into_iter()
            .filter(|path| self.watched.contains(*path))
            .map(PathBuf::as_path)
            .collect();
        if !folders.is_empty() {
            self.unwatch(|path| folders.iter().any(|it| disk::is_at_or_under(path, it)));
        }
    }

    /// Watches these folders and no others. Gives those that are new, which may have changed
    /// before their watch began.
    pub fn watch_only(
        &mut self,
        mut folders: HashSet<PathBuf>,
    ) -> Result<BTreeSet<PathBuf>, String> {
        if !FOLDER_BY_FOLDER {
            let all = folders.into_iter().collect();
            folders = outermost(&all).cloned().collect();
        }
        self.unwatch(|folder| !folders.contains(folder));
        self.add(folders)
    }

    /// As [`Self::watch_only`], but it leaves alone what lies outside `places`.
    pub fn watch_only_under(
        &mut self,
        places: &[PathBuf],
        folders: HashSet<PathBuf>,
    ) -> Result<BTreeSet<PathBuf>, String> {
        if !FOLDER_BY_FOLDER {
            return Ok(BTreeSet::new());
        }
        let is_under = |folder: &Path| places.iter().any(|it| disk::is_at_or_under(folder, it));
        self.unwatch(|folder| is_under(folder) && !folders.contains(folder));
        self.add(folders)
    }

    fn add(&mut self, folders: HashSet<PathBuf>) -> Result<BTreeSet<PathBuf>, String> {
        let mut added: BTreeSet<_> = folders
            .into_iter()
            .filter(|folder| !self.watched.contains(folder))
            .collect();

        let mut pending: Vec<_> = added.iter().cloned().map(start_watching).collect();
        while let Err(error) = self.inner.update_paths(pending) {
            if matches!(error.source.kind, notify::ErrorKind::MaxFilesWatch) {
                return Err(give_up(&error.source));
            }
            // A folder that vanished or cannot be read must not keep the rest from being watched.
            if let Some(failed) = error.origin {
                added.remove(&failed.into_path());
            }
            pending = error.remaining;
        }
        self.watched.extend(added.iter().cloned());
        Ok(added)
    }

    fn unwatch(&mut self, is_unwanted: impl Fn(&Path) -> bool) {
        for folder in self.watched.extract_if(|folder| is_unwanted(folder)) {
            // This fails if the watch went with its folder.
            let _ = self.inner.unwatch(&folder);
        }
    }
}

fn start_watching(folder: PathBuf) -> PathOp {
    if FOLDER_BY_FOLDER {
        PathOp::watch_non_recursive(folder)
    } else {
        PathOp::watch_recursive(folder)
    }
}

/// Logs that watching has failed, and words the cause for the user.
fn give_up(error: &notify::Error) -> String {
    tracing::debug!(%error, "the watcher gave up");
    match error.kind {
        notify::ErrorKind::MaxFilesWatch => {
            "the system's watch limit ran out (raise fs.inotify.max_user_watches)".into()
        }
        _ => format!("files cannot be watched ({error})"),
    }
}
