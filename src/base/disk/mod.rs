//! Reading and writing files without hanging, tearing or straying.

#[cfg(unix)]
mod exit;
mod scratch;
mod write;

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

#[cfg(unix)]
pub use exit::before_exit;
pub use scratch::Scratch;
pub use write::{TEMP_PREFIX, write_atomic};

use crate::base::failure::{Failure, Kind, Result};

const SKIPPED: [&str; 7] = [
    ".git",
    "node_modules",
    "target",
    "dist",
    ".cache",
    ".venv",
    ".skilldeck",
];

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
    fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn is_skipped_folder(name: &OsStr) -> bool {
    SKIPPED.iter().any(|skipped| name == *skipped)
}

/// What is no folder at or under a path, sorted, without following links.
fn leaves(
    start: &Path,
    enters: fn(&Path) -> bool,
) -> impl Iterator<Item = walkdir::DirEntry> + use<> {
    let entries = walkdir::WalkDir::new(start)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| {
            entry.depth() == 0 || !entry.file_type().is_dir() || enters(entry.path())
        });
    entries
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
}

fn regular(entry: walkdir::DirEntry) -> Option<PathBuf> {
    entry.file_type().is_file().then(|| entry.into_path())
}

/// The regular files outside skipped folders.
pub fn plain_files(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    leaves(start, |folder| {
        !folder.file_name().is_some_and(is_skipped_folder)
    })
    .filter_map(regular)
}

/// `dist` and `target` hold no skills, but may hold what a skill made, unless a tool has tagged
/// them as its cache.
pub fn holds_work(folder: &Path) -> bool {
    match folder.file_name() {
        Some(name) if name == "dist" || name == "target" => !folder.join("CACHEDIR.TAG").exists(),
        name => !name.is_some_and(is_skipped_folder),
    }
}

/// The plain files, and those that a build made.
pub fn work_files(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    leaves(start, holds_work).filter_map(regular)
}

pub fn work_files_and_links(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    leaves(start, holds_work).map(walkdir::DirEntry::into_path)
}

/// With no folder skipped.
pub fn all_files_and_links(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    leaves(start, |_| true).map(walkdir::DirEntry::into_path)
}

/// The `.git` of each repository that lies in the folder, or up to three folders below it.
pub fn repositories(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let folders = walkdir::WalkDir::new(start)
        .max_depth(3)
        .into_iter()
        .filter_entry(|entry| {
            entry.depth() == 0
                || (entry.file_type().is_dir() && !is_skipped_folder(entry.file_name()))
        });
    folders
        .flatten()
        .map(|folder| folder.path().join(".git"))
        .filter(|git| git.exists())
}

/// Copies a file with its permissions, making the folders. The copy can always be written.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        fs::create_dir_all(parent(to))?;
        fs::copy(from, to)?;
        set_writable(to, true)
    };
    copy().map_err(|error| Failure::io("copy", from, &error))
}

/// Leaves in `to` the work files of `from`, and no others.
pub fn mirror(from: &Path, to: &Path) -> Result<()> {
    work_files(to).try_for_each(|file| {
        fs::remove_file(&file).map_err(|error| Failure::io("remove", &file, &error))
    })?;
    work_files(from)
        .try_for_each(|file| copy(&file, &to.join(file.strip_prefix(from).unwrap_or(&file))))
}

pub fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return fs::metadata(path).is_ok_and(|metadata| {
        std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0
    });
    #[cfg(not(unix))]
    return path.extension().is_some_and(|end| end == "exe");
}

/// Makes the folder, and keeps other processes out of it until the file is dropped.
pub fn lock(folder: &Path) -> Result<fs::File> {
    let file = fs::create_dir_all(folder)
        .and_then(|()| fs::File::create(folder.join(".lock")))
        .map_err(|error| Failure::io("write in", folder, &error))?;
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(Kind::Denied.because(format!(
            "another skilldeck is working in {}; try again when it is done",
            folder.display()
        ))),
        // A file system with no locks should not stop the work.
        _ => Ok(file),
    }
}

pub fn set_writable(path: &Path, writable: bool) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        permissions.set_mode(if writable {
            permissions.mode() | 0o200
        } else {
            permissions.mode() & !0o222
        });
    }
    #[cfg(not(unix))]
    permissions.set_readonly(!writable);
    fs::set_permissions(path, permissions)
}

/// Refuses a path that leads out of `root` (a real path) or into its `.git`, links resolved.
pub fn refuse_outside(root: &Path, path: &Path) -> Result<()> {
    let real = resolve(path).unwrap_or_else(|_| normalize(path));
    match real
        .strip_prefix(root)
        .is_ok_and(|inside| !inside.iter().any(|part| part.eq_ignore_ascii_case(".git")))
    {
        true => Ok(()),
        false => Err(Kind::Denied.because(format!(
            "{} leads outside {}, or into .git",
            path.display(),
            root.display()
        ))),
    }
}

/// Refuses a path that a link in the project leads out of it. The user may name any place, but the
/// project may not.
///
/// `root` is the project's real path, and `path` is absolute.
pub fn refuse_redirected(root: &Path, path: &Path) -> Result<()> {
    let mut real = PathBuf::new();
    let mut project_link = None;
    // Part by part, since `missing/../link` resolves only once the write has made the missing
    // folder.
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        let is_in_project = real.starts_with(root);
        real.push(part);
        if real.is_symlink() {
            if is_in_project {
                project_link.get_or_insert_with(|| real.clone());
            }
            real = resolve(&real).map_err(|error| Failure::io("write", path, &error))?;
        }
    }
    match project_link {
        Some(link) if refuse_outside(root, &real).is_err() => Err(Kind::Denied.because(format!(
            "{} is a link that leads outside the project, or into .git, so nothing is written there",
            link.display()
        ))),
        _ => Ok(()),
    }
}

/// Removes `.` and `x/..` by looking at the text alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut out = PathBuf::new();
    for part in path.components() {
        match (part, out.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = out.pop(),
            _ => out.push(part),
        }
    }
    out
}

/// Where a path really leads, links resolved, even if its last parts do not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    match fs::canonicalize(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
                return Err(error);
            };
            let parent = resolve(parent)?;
            // A dangling link still decides where a write would land.
            match fs::read_link(parent.join(name)) {
                Ok(target) => resolve(&parent.join(target)),
                Err(_) => Ok(parent.join(name)),
            }
        }
        other => other,
    }
}

/// A path as users and JSON see it: forward slashes on every platform.
pub fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        text.replace('\\', "/")
    } else {
        text.into_owned()
    }
}

pub fn serialize_slashed<S: serde::Serializer>(
    path: &Path,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&slashed(path))
}

pub fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn a_write_keeps_the_link_and_the_mode() {
        let dir = tempfile::tempdir().unwrap();
        let (real, link) = (dir.path().join("real"), dir.path().join("link"));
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

    #[test]
    fn a_dangling_link_resolves_to_where_it_points() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        fs::create_dir(root.join("in")).unwrap();
        symlink("../out/new", root.join("in/door")).unwrap();
        assert_eq!(
            resolve(&root.join("in/door")).unwrap(),
            root.join("out/new")
        );
    }
}
