//! Where reports and recordings may be written. Both checks run before any call is paid for.

use std::path::{Component, Path, PathBuf};

use crate::disk;
use crate::failure::{Failure, Kind, Result};

/// Refuses a path that a link in the project leads out of it. The user may name any place, but the project may not.
///
/// `root` is the project's real path, and `path` is absolute.
pub fn refuse_redirected(root: &Path, path: &Path) -> Result<()> {
    let mut real = PathBuf::new();
    let mut project_link = None;
    // Part by part, since `missing/../link` resolves only once the write has made the missing folder.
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
            real = disk::resolve(&real).map_err(|error| Failure::io("write", path, &error))?;
        }
    }
    match project_link {
        Some(link) if disk::refuse_outside(root, &real).is_err() => Err(Kind::Denied.because(format!(
            "{} is a link that leads outside the project, or into .git, so nothing is written there",
            link.display()
        ))),
        _ => Ok(()),
    }
}

/// Finds out, as far as that can be known beforehand, whether a file can be written. It leaves nothing behind.
pub fn check_writable(file: &Path) -> Result<()> {
    let refusal = |why: &str| Kind::Io.because(format!("cannot write {}: {why}", file.display()));
    match file.metadata() {
        Ok(found) if found.is_dir() => Err(refusal("it is a folder")),
        Ok(found) if found.permissions().readonly() => Err(refusal("the file is read-only")),
        Ok(found) if !found.is_file() => Ok(()),
        _ => probe(disk::parent(&disk::resolve(file).unwrap_or_else(|_| file.to_owned())), file),
    }
}

/// Makes a temporary file in the folder, or where the folder would be made. An error names `wanted`.
fn probe(folder: &Path, wanted: &Path) -> Result<()> {
    let nearest = folder.ancestors().find(|folder| folder.exists()).unwrap_or(folder);
    if !nearest.is_dir() {
        return Err(Kind::Io.because(format!("cannot write {}: {} is no folder", wanted.display(), nearest.display())));
    }
    match tempfile::Builder::new().prefix(disk::TEMP_PREFIX).tempfile_in(nearest) {
        Ok(_) => Ok(()),
        // The error's own text would name the temporary file.
        Err(error) => Err(Failure::io("write", wanted, &error.kind().into())),
    }
}

/// For a file that the user named, relative to the project.
pub fn check_file(root: &Path, named: &Path) -> Result<()> {
    let file = root.join(named);
    refuse_redirected(root, &file)?;
    check_writable(&file)
}

/// For a folder that the user named, relative to the project.
pub fn check_folder(root: &Path, named: &Path) -> Result<()> {
    let folder = root.join(named);
    refuse_redirected(root, &folder)?;
    probe(&folder, &folder)
}

/// Writes a report's file. `path` is relative to the project, or absolute.
pub fn write(root: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    let file = root.join(path);
    refuse_redirected(root, &file)?;
    disk::write_atomic(&file, bytes)
}
