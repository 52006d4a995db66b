//! Private temporary folders that do not outlive the process.
//!
//! A folder is removed when its [`Scratch`] is dropped. One that is still in use when the process
//! exits, or when a signal ends it, is removed then. After `kill -9`, the next process that makes a
//! folder removes it.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};

#[cfg(unix)]
use super::exit::before_exit;
use super::paths::RealPath;
use crate::base::failure::{Failure, Result};
use crate::base::sync::lock;

const PREFIX: &str = "skilldeck-scratch-";
const RANDOM_CHARACTERS: usize = 10;
#[cfg(unix)]
const OWNER_ONLY: u32 = 0o700;

/// This process's folders that are not yet wholly removed.
static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// A temporary folder that only the user can open, known by its real path.
pub struct Scratch {
    real: PathBuf,
    /// A lock on the folder tells other processes that it is in use. The system releases it however
    /// this one ends.
    _in_use: Option<File>,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let parent = std::env::temp_dir();
        static FIRST: Once = Once::new();
        FIRST.call_once(|| {
            #[cfg(unix)]
            {
                before_exit(remove_live);
                remove_abandoned(&parent);
            }
        });
        Self::create(&parent).map_err(|error| Failure::io("create a folder in", &parent, &error))
    }

    fn create(parent: &Path) -> io::Result<Self> {
        let parent = parent.real_path()?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).rand_bytes(RANDOM_CHARACTERS);
        #[cfg(unix)]
        builder.permissions(fs::Permissions::from_mode(OWNER_ONLY));
        let mut live = lock(&LIVE);
        loop {
            let real = builder.tempdir_in(&parent)?.keep();
            let in_use = File::open(&real).ok();
            if let Some(folder) = &in_use {
                // Where there are no locks, no other process can take one and call the folder
                // abandoned.
                let _ = folder.lock();
            }
            // Until it was locked, another process could take it for abandoned.
            if real.exists() {
                live.insert(real.clone());
                return Ok(Self {
                    real,
                    _in_use: in_use,
                });
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.real
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if remove(&self.real).is_ok() {
            lock(&LIVE).remove(&self.real);
        }
    }
}

fn remove(folder: &Path) -> io::Result<()> {
    if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
        return Ok(());
    }
    // Some tools leave folders that cannot be emptied as they are, as Go does with its module
    // cache.
    #[cfg(unix)]
    make_folders_writable(folder);
    fs::remove_dir_all(folder)
}

#[cfg(unix)]
fn make_folders_writable(start: &Path) {
    let mut pending = vec![start.to_owned()];
    while let Some(path) = pending.pop() {
        let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
        if !is_folder {
            continue;
        }
        let _ = fs::set_permissions(&path, fs::Permissions::from_mode(OWNER_ONLY));
        if let Ok(entries) = fs::read_dir(&path) {
            pending.extend(entries.flatten().map(|entry| entry.path()));
        }
    }
}

/// Runs as the process ends, while other threads may still be filling or removing the folders.
#[cfg(unix)]
fn remove_live() {
    const ATTEMPTS: usize = 20;

    let mut live = lock(&LIVE);
    let mut placeholders = Vec::new();
    for folder in std::mem::take(&mut *live) {
        for _ in 0..ATTEMPTS {
            let _ = remove(&folder);
            // A file in its place fails the next write, which would otherwise make the folder
            // again.
            if File::create_new(&folder).is_ok() {
                placeholders.push(folder);
                break;
            }
        }
    }
    if !placeholders.is_empty() {
        // Time for the writers to fail and give up.
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    for placeholder in placeholders {
        let _ = fs::remove_file(placeholder);
    }
    // The lock is never released, so that no thread makes another folder.
    std::mem::forget(live);
}

/// Removes this user's scratch folders that no process holds.
#[cfg(unix)]
fn remove_abandoned(parent: &Path) {
    // SAFETY: the call cannot fail, and touches no memory.
    let user = unsafe { libc::geteuid() };
    let Ok(entries) = fs::read_dir(parent) else {
        return;
    };
    for entry in entries.flatten() {
        if !is_scratch_name(&entry.file_name().to_string_lossy()) {
            continue;
        }
        let path = entry.path();
        let opened = File::options()
            .read(true)
            .custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW)
            .open(&path);
        if let Ok(folder) = opened
            && folder
                .metadata()
                .is_ok_and(|metadata| metadata.uid() == user)
            && folder.try_lock().is_ok()
        {
            let _ = remove(&path);
        }
    }
}

#[cfg(unix)]
fn is_scratch_name(name: &str) -> bool {
    let Some(random) = name.strip_prefix(PREFIX) else {
        return false;
    };
    random.len() == RANDOM_CHARACTERS && random.bytes().all(|byte| byte.is_ascii_alphanumeric())
}
