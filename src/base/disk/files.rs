//! Reads, copies and locks files.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::paths::{moved, parent};
use super::walk::{work_files, work_files_and_links};
use super::write::write_link;
use crate::base::failure::{Failure, Kind, Result};

/// Reads a regular file of at most `limit` bytes. A pipe or a device would never end.
pub fn read_limited(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > limit {
        let message = format!(
            "it has {} bytes, and the limit is {} MiB",
            metadata.len(),
            limit >> 20
        );
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Copies a file with its permissions, making the folders. The copy can always be written.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let try_copy = || {
        fs::create_dir_all(parent(to))?;
        fs::copy(from, to)?;
        set_writable(to, true)
    };
    try_copy().map_err(|error| Failure::io("copy", from, &error))
}

/// Copies a file, or the [work files](work_files) of a folder. A link is copied as a link.
pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    let mut sources = vec![from.to_owned()];
    if from.is_dir() && !from.is_symlink() {
        sources = work_files_and_links(from).collect();
    }
    for source in sources {
        let destination = moved(&source, from, to).unwrap_or_else(|| to.to_owned());
        match fs::read_link(&source) {
            Ok(target) => write_link(&destination, &target)?,
            Err(_) if source.is_file() => copy(&source, &destination)?,
            // A pipe or a socket has no content.
            Err(_) => {}
        }
    }
    Ok(())
}

/// Whether there is an entry with exactly this name, even a dead link. On macOS and Windows,
/// `skill.md` would otherwise stand in the way of its own rename to `SKILL.md`.
pub fn exists_as_spelt(path: &Path) -> bool {
    if path.symlink_metadata().is_err() {
        return false;
    }
    let Ok(mut entries) = fs::read_dir(parent(path)) else {
        return true;
    };
    entries.any(|entry| entry.is_ok_and(|entry| Some(&*entry.file_name()) == path.file_name()))
}

/// Makes `to` hold the [work files](work_files) of `from`, and no others.
pub fn mirror(from: &Path, to: &Path) -> Result<()> {
    for file in work_files(to) {
        fs::remove_file(&file).map_err(|error| Failure::io("remove", &file, &error))?;
    }
    for file in work_files(from) {
        let relative = file.strip_prefix(from).unwrap_or(&file);
        copy(&file, &to.join(relative))?;
    }
    Ok(())
}

#[cfg(unix)]
pub fn is_executable(path: &Path) -> bool {
    const OWNER_EXECUTE: u32 = 0o100;
    fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & OWNER_EXECUTE != 0)
}

#[cfg(not(unix))]
pub fn is_executable(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "exe")
}

/// For whoever may read it. Other systems have no such bit.
pub fn make_executable(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    {
        const ANYONE_READ: u32 = 0o444;
        let mode = fs::metadata(path)?.permissions().mode();
        fs::set_permissions(
            path,
            fs::Permissions::from_mode(mode | (mode & ANYONE_READ) >> 2),
        )
    }
    #[cfg(not(unix))]
    fs::metadata(path).map(drop)
}

/// Lets the owner write the file, or lets nobody.
pub fn set_writable(path: &Path, writable: bool) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    #[cfg(unix)]
    {
        const OWNER_WRITE: u32 = 0o200;
        const ANYONE_WRITE: u32 = 0o222;
        if writable {
            permissions.set_mode(permissions.mode() | OWNER_WRITE);
        } else {
            permissions.set_mode(permissions.mode() & !ANYONE_WRITE);
        }
    }
    #[cfg(not(unix))]
    permissions.set_readonly(!writable);
    fs::set_permissions(path, permissions)
}

/// Makes the folder, and keeps other processes out of it until the file is dropped.
pub fn lock(folder: &Path) -> Result<File> {
    let file = fs::create_dir_all(folder)
        .and_then(|()| File::create(folder.join(".lock")))
        .map_err(|error| Failure::io("write in", folder, &error))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(Kind::Denied.because(format!(
            "another skilldeck is working in {}; try again when it is done",
            folder.display()
        ))),
        // A file system with no locks should not stop the work.
        _ => Ok(file),
    }
}
