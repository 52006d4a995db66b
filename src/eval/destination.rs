//! Writes reports, and checks beforehand that a report or a recording can be written, so that no
//! call is paid for in vain.

use std::path::Path;

use crate::base::disk;
use crate::base::failure::{Failure, Kind, Result};

/// Finds out whether a file can be written, as far as that can be known without writing it.
pub fn check_writable(file: &Path) -> Result<()> {
    let refusal = |why: &str| Kind::Io.because(format!("cannot write {}: {why}", file.display()));
    match file.metadata() {
        Ok(found) if found.is_dir() => Err(refusal("it is a folder")),
        Ok(found) if found.permissions().readonly() => Err(refusal("the file is read-only")),
        // A device or a pipe, such as `/dev/stdout`.
        Ok(found) if !found.is_file() => Ok(()),
        _ => {
            let real = disk::resolve(file).unwrap_or_else(|_| file.to_owned());
            try_temporary_file(disk::parent(&real), file)
        }
    }
}

/// Makes and removes a file in the folder or, if that does not exist yet, in the nearest one above
/// it. An error names `wanted`.
fn try_temporary_file(folder: &Path, wanted: &Path) -> Result<()> {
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

/// Checks a report's file that the user named, relative to the project.
pub fn check_file(root: &Path, named: &Path) -> Result<()> {
    let file = root.join(named);
    disk::refuse_redirected(root, &file)?;
    check_writable(&file)
}

/// Checks a folder for reports that the user named, relative to the project.
pub fn check_folder(root: &Path, named: &Path) -> Result<()> {
    let folder = root.join(named);
    disk::refuse_redirected(root, &folder)?;
    try_temporary_file(&folder, &folder)
}

/// Writes a report's file. `path` is relative to the project, or absolute.
pub fn write(root: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    let file = root.join(path);
    disk::refuse_redirected(root, &file)?;
    disk::write_atomic(&file, bytes)
}
