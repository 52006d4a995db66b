//! Where reports and recordings may be written. Both checks run before any call is paid for.

use std::path::Path;

use crate::base::disk;
use crate::base::failure::{Failure, Kind, Result};

/// Finds out, as far as that can be known beforehand, whether a file can be written. It leaves nothing behind.
pub fn check_writable(file: &Path) -> Result<()> {
    let refusal = |why: &str| Kind::Io.because(format!("cannot write {}: {why}", file.display()));
    match file.metadata() {
        Ok(found) if found.is_dir() => Err(refusal("it is a folder")),
        Ok(found) if found.permissions().readonly() => Err(refusal("the file is read-only")),
        Ok(found) if !found.is_file() => Ok(()),
        _ => probe(
            disk::parent(&disk::resolve(file).unwrap_or_else(|_| file.to_owned())),
            file,
        ),
    }
}

/// Makes a temporary file in the folder, or where the folder would be made. An error names `wanted`.
fn probe(folder: &Path, wanted: &Path) -> Result<()> {
    let nearest = folder
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(folder);
    if !nearest.is_dir() {
        return Err(Kind::Io.because(format!(
            "cannot write {}: {} is no folder",
            wanted.display(),
            nearest.display()
        )));
    }
    match tempfile::Builder::new()
        .prefix(disk::TEMP_PREFIX)
        .tempfile_in(nearest)
    {
        Ok(_) => Ok(()),
        // The error's own text would name the temporary file.
        Err(error) => Err(Failure::io("write", wanted, &error.kind().into())),
    }
}

/// For a file that the user named, relative to the project.
pub fn check_file(root: &Path, named: &Path) -> Result<()> {
    let file = root.join(named);
    disk::refuse_redirected(root, &file)?;
    check_writable(&file)
}

/// For a folder that the user named, relative to the project.
pub fn check_folder(root: &Path, named: &Path) -> Result<()> {
    let folder = root.join(named);
    disk::refuse_redirected(root, &folder)?;
    probe(&folder, &folder)
}

/// Writes a report's file. `path` is relative to the project, or absolute.
pub fn write(root: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    let file = root.join(path);
    disk::refuse_redirected(root, &file)?;
    disk::write_atomic(&file, bytes)
}
