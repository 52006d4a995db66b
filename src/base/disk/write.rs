//! Saves a file so that only its content changes, and a failure changes nothing.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek, Write};
#[cfg(target_os = "linux")]
use std::os::fd::AsRawFd;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;

use tempfile::NamedTempFile;

use super::paths::RealPath;
use crate::base::failure::{Failure, Result};

/// Names the temporary half of an atomic write, so that the project never lists it.
pub const TEMP_PREFIX: &str = ".skilldeck-tmp";

/// The umask narrows it, as for any new file.
const NEW_FILE_MODE: u32 = 0o666;
/// For a replacement, until it has the mode of the file that it replaces.
const PRIVATE_MODE: u32 = 0o600;

/// Replaces the file in one step, through a symbolic link if it is one, keeping its mode, owner and
/// extended attributes. A new file could not take over hard links, or an owner that this user
/// cannot give away, so such a file is rewritten in place.
pub fn write_atomic(path: &Path, bytes: &[u8]) -> Result<()> {
    let target = path.real_path().unwrap_or_else(|_| path.to_owned());
    save(&target, bytes).map_err(|error| Failure::io("write", path, &error))
}

/// Makes a symbolic link, in place of any link that is there.
pub fn write_link(link: &Path, target: &Path) -> Result<()> {
    let folder = link.parent().unwrap_or(Path::new("."));
    let write = || {
        fs::create_dir_all(folder)?;
        let mut builder = tempfile::Builder::new();
        let new = builder
            .prefix(TEMP_PREFIX)
            .make_in(folder, |place| make_link(place, target))?;
        // Windows cannot rename over a link to a folder.
        if cfg!(windows) && link.is_symlink() {
            remove_file_or_link(link)?;
        }
        new.persist(link).map_err(|failed| failed.error)
    };
    write().map_err(|error| Failure::io("write", link, &error))
}

/// To Windows, a link to a folder is a folder. What it leads to stays.
pub fn remove_file_or_link(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(_) if cfg!(windows) && path.is_symlink() => fs::remove_dir(path),
        outcome => outcome,
    }
}

#[cfg(unix)]
fn make_link(link: &Path, target: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
fn make_link(link: &Path, target: &Path) -> io::Result<()> {
    // Windows does not follow a target with forward slashes.
    let target: std::path::PathBuf = target.components().collect();
    if super::parent(link).join(&target).is_dir() {
        std::os::windows::fs::symlink_dir(target, link)
    } else {
        std::os::windows::fs::symlink_file(target, link)
    }
}

fn save(target: &Path, bytes: &[u8]) -> io::Result<()> {
    let Ok(old) = fs::metadata(target) else {
        let new = write_beside(target, bytes, NEW_FILE_MODE)?;
        return replace(target, new);
    };
    if !old.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if old.permissions().readonly() {
        return Err(io::Error::other("the file is read-only"));
    }
    // Even for a write in place, this copy is made first: it is what is left if a kill tears the
    // file.
    let new = write_beside(target, bytes, PRIVATE_MODE)?;
    if has_hard_links(&old) {
        return overwrite(File::options().write(true).open(target)?, bytes);
    }
    if copy_owner(&old, new.as_file()).is_err()
        && let Ok(file) = File::options().write(true).open(target)
    {
        return overwrite(file, bytes);
    }
    #[cfg(target_os = "linux")]
    copy_attributes(target, new.as_file());
    new.as_file().set_permissions(old.permissions())?;
    replace(target, new)
}

/// Writes a temporary file in the target's folder, from where a rename is atomic.
#[cfg_attr(not(unix), expect(unused_variables))]
fn write_beside(target: &Path, bytes: &[u8], mode: u32) -> io::Result<NamedTempFile> {
    let folder = target
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(fs::Permissions::from_mode(mode));
    let mut file = builder.prefix(TEMP_PREFIX).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    Ok(file)
}

fn replace(target: &Path, new: NamedTempFile) -> io::Result<()> {
    // `NamedTempFile::persist` fails on Windows while anyone is reading the target.
    let (_file, path) = new.keep()?;
    fs::rename(&path, target).inspect_err(|_| drop(fs::remove_file(&path)))
}

/// The file grows before any old byte changes, so a full disk leaves it as it was.
fn overwrite(mut file: File, bytes: &[u8]) -> io::Result<()> {
    let old_length = file.seek(io::SeekFrom::End(0))?;
    let (over_old, growth) = bytes.split_at(bytes.len().min(old_length as usize));
    if let Err(error) = file.write_all(growth) {
        file.set_len(old_length)?;
        return Err(error);
    }
    file.rewind()?;
    file.write_all(over_old)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}

#[cfg(unix)]
fn has_hard_links(file: &Metadata) -> bool {
    file.nlink() > 1
}

#[cfg(not(unix))]
fn has_hard_links(_: &Metadata) -> bool {
    false
}

#[cfg(unix)]
fn copy_owner(from: &Metadata, to: &File) -> io::Result<()> {
    let current = to.metadata()?;
    if current.uid() == from.uid() && current.gid() == from.gid() {
        return Ok(());
    }
    fchown(to, Some(from.uid()), Some(from.gid()))
}

#[cfg(not(unix))]
fn copy_owner(_: &Metadata, _: &File) -> io::Result<()> {
    Ok(())
}

/// Copies the extended attributes that this user may set, access control lists among them.
#[cfg(target_os = "linux")]
fn copy_attributes(from: &Path, to: &File) {
    /// The kernel's limit, for the list of names and for one value.
    const MAX_SIZE: usize = 64 << 10;
    /// These vouch for the old content, and so are not copied.
    const CONTENT_BOUND: [&[u8]; 3] = [
        b"security.capability\0",
        b"security.ima\0",
        b"security.evm\0",
    ];

    let Ok(from) = File::open(from) else { return };
    let mut names = vec![0u8; MAX_SIZE];
    // SAFETY: the buffer is as long as the call is told.
    let listed = unsafe { libc::flistxattr(from.as_raw_fd(), names.as_mut_ptr().cast(), MAX_SIZE) };
    names.truncate(usize::try_from(listed).unwrap_or(0));
    for name in names.split_inclusive(|byte| *byte == 0) {
        if CONTENT_BOUND.contains(&name) {
            continue;
        }
        let mut value = vec![0u8; MAX_SIZE];
        // SAFETY: the kernel ends each name with a NUL, and the buffer is as long as the calls are
        // told.
        unsafe {
            let length = libc::fgetxattr(
                from.as_raw_fd(),
                name.as_ptr().cast(),
                value.as_mut_ptr().cast(),
                MAX_SIZE,
            );
            if let Ok(length) = usize::try_from(length) {
                libc::fsetxattr(
                    to.as_raw_fd(),
                    name.as_ptr().cast(),
                    value.as_ptr().cast(),
                    length,
                    0,
                );
            }
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_write_keeps_the_link_and_the_mode() {
        let dir = tempfile::tempdir().unwrap();
        let real = dir.path().join("real");
        let link = dir.path().join("link");
        fs::write(&real, "old").unwrap();
        fs::set_permissions(&real, fs::Permissions::from_mode(0o750)).unwrap();
        symlink(&real, &link).unwrap();
        write_atomic(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&real).unwrap(), b"new");
        assert_eq!(
            fs::metadata(&real).unwrap().permissions().mode() & 0o777,
            0o750
        );
    }
}
