//! Paths: where they really lead, how they are shown, and the guards that keep writes in a project.

use std::borrow::Cow;
use std::fs;
use std::io;
use std::path::{Component, Path, PathBuf};

use serde::Serializer;

use crate::base::failure::{Failure, Kind, Result};

pub trait RealPath {
    /// The absolute path, with links resolved.
    ///
    /// On Windows, `Path::canonicalize` gives `\\?\C:\…`, which git refuses and a model cannot
    /// repeat. This gives the ordinary form wherever that means the same.
    fn real_path(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real_path(&self) -> io::Result<PathBuf> {
        dunce::canonicalize(self)
    }
}

/// Refuses a path that leads out of `root` (a real path) or into its `.git`, links resolved.
pub fn refuse_outside(root: &Path, path: &Path) -> Result<()> {
    let real = resolve(path).unwrap_or_else(|_| normalize(path));
    if let Ok(inside) = real.strip_prefix(root)
        && !inside.iter().any(|part| part.eq_ignore_ascii_case(".git"))
    {
        return Ok(());
    }
    Err(Kind::Denied.because(format!(
        "{} leads outside {}, or into .git",
        path.display(),
        root.display()
    )))
}

/// Refuses a path that passes through a link in the project and ends outside it. The user may name
/// any place to write to, but a link that came with the project may not choose one.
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
    if let Some(link) = project_link
        && refuse_outside(root, &real).is_err()
    {
        return Err(Kind::Denied.because(format!(
            "{} is a link that leads outside the project, or into .git, \
             so nothing is written there",
            link.display()
        )));
    }
    Ok(())
}

/// Removes `.` and `x/..` by looking at the text alone.
pub fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match (part, normal.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => {
                normal.pop();
            }
            _ => normal.push(part),
        }
    }
    normal
}

/// The way from a folder to a path, by their spelling alone. Both must be normal, and start from
/// the same place. The way from a folder to itself is empty.
pub fn relative(folder: &Path, path: &Path) -> PathBuf {
    let pairs = folder.components().zip(path.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared);
    let up = up.map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}

/// Where `path` is once `from` has moved to `to`, if it is at or under `from`.
pub fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    let rest = path.strip_prefix(from).ok()?;
    Some(to.components().chain(rest.components()).collect())
}

/// As [`Path::starts_with`] for normal paths, and many times faster.
pub fn is_at_or_under(path: &Path, folder: &Path) -> bool {
    let folder = folder.as_os_str().as_encoded_bytes();
    match path.as_os_str().as_encoded_bytes().strip_prefix(folder) {
        Some([next, ..]) => folder.is_empty() || std::path::is_separator(char::from(*next)),
        Some([]) => true,
        None => false,
    }
}

/// Where a path really leads, links resolved, even if its last parts do not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let not_found = match path.real_path() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => error,
        outcome => return outcome,
    };
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(not_found);
    };
    let parent = resolve(parent)?;
    let file = parent.join(name);
    // A dangling link still decides where a write would land.
    match fs::read_link(&file) {
        Ok(target) => resolve(&parent.join(target)),
        Err(_) => Ok(file),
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

/// [`slashed`], for `#[serde(serialize_with)]`.
pub fn serialize_slashed<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&slashed(path))
}

/// The last part of the path, or nothing.
pub fn file_name(path: &Path) -> Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// The folder that the path lies in, or the empty path.
pub fn parent(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_dangling_link_resolves_to_where_it_points() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().real_path().unwrap();
        fs::create_dir(root.join("in")).unwrap();
        symlink("../out/new", root.join("in/door")).unwrap();
        assert_eq!(
            resolve(&root.join("in/door")).unwrap(),
            root.join("out/new")
        );
    }
}
