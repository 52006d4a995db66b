//! Reads and writes skilldeck's own TOML and JSON files, with errors that name the file and place.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::base::diagnostic::Pos;
use crate::base::disk;
use crate::base::encoding::{self, Decoded};
use crate::base::failure::{Failure, Kind, Result};

/// The version of every stored format. A file with a higher one is refused.
pub const FORMAT_VERSION: u32 = 1;

const MAX_FILE: u64 = 64 << 20;

/// A text file, or `None` if there is none. One that is not valid text is an error.
pub fn read_text(path: &Path) -> Result<Option<Decoded>> {
    let bytes = match disk::read_limited(path, MAX_FILE) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        Err(error) => return Err(Failure::io("read", path, &error)),
    };
    match encoding::decode(&bytes) {
        Ok(decoded) => Ok(Some(decoded)),
        Err(invalid) => Err(Kind::Config.because(invalid.in_file(&disk::slashed(path)))),
    }
}

/// `path` only names the file in an error.
pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| invalid_toml(path, text, error.span(), error.message()))
}

pub(super) fn invalid_toml(
    path: &Path,
    text: &str,
    span: Option<Range<usize>>,
    cause: &str,
) -> Failure {
    let offset = span.map_or(0, |span| span.start);
    let Pos { line, column } = Pos::of_offset(text, offset);
    Kind::Config.because(format!("{}:{line}:{column}: {cause}", path.display()))
}

/// Fails if the file's format `version` is one that this skilldeck does not know.
pub fn refuse_newer(path: &Path, version: u32) -> Result<()> {
    if version > FORMAT_VERSION {
        return Err(Kind::Config.because(format!(
            "{} has format version {version}, from a newer skilldeck; upgrade to read it",
            path.display()
        )));
    }
    Ok(())
}

/// One of skilldeck's own JSON files, or `None` if there is none.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(file) = read_text(path)? else {
        return Ok(None);
    };
    let invalid_json =
        |error: serde_json::Error| Kind::Config.because(format!("{}: {error}", path.display()));
    // The version is looked at first, because a newer file may have any shape.
    let value: Value = serde_json::from_str(&file.text).map_err(invalid_json)?;
    if let Some(version) = value.get("version").and_then(Value::as_u64) {
        refuse_newer(path, u32::try_from(version).unwrap_or(u32::MAX))?;
    }
    let typed = serde_json::from_value(value).map_err(invalid_json)?;
    Ok(Some(typed))
}

/// Writes a file that [`read_json`] reads.
pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    disk::write_atomic(path, &versioned_json(value)?)
}

/// The bytes of one of skilldeck's own JSON files, with the format's version first.
pub fn versioned_json(value: &impl Serialize) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        value: T,
    }

    let versioned = Versioned {
        version: FORMAT_VERSION,
        value,
    };
    let mut json = serde_json::to_vec_pretty(&versioned)
        .map_err(|error| Kind::Io.because(format!("cannot write JSON: {error}")))?;
    json.push(b'\n');
    Ok(json)
}

/// The folder `.skilldeck/NAME` of a project, made on demand and kept out of git.
pub fn state_folder(root: &Path, name: &str) -> Result<PathBuf> {
    let state = root.join(".skilldeck");
    let folder = state.join(name);
    // A stranger's repository could link it to anywhere.
    if disk::resolve(&folder).is_ok_and(|real| real != folder) {
        return Err(Kind::Denied.because(format!(
            "{} is a link, so nothing is written there",
            folder.display()
        )));
    }
    fs::create_dir_all(&folder).map_err(|error| Failure::io("create", &folder, &error))?;
    if let Ok(mut gitignore) = File::create_new(state.join(".gitignore")) {
        let _ = gitignore.write_all(b"*\n");
    }
    Ok(folder)
}

/// Writes the JSON file `.skilldeck/FOLDER/NAME` of a project, never through a link that leaves it.
pub fn write_state(root: &Path, folder: &str, name: &str, value: &impl Serialize) -> Result<()> {
    let folder = state_folder(root, folder)?;
    let file = folder.join(name);
    disk::refuse_outside(&folder, &file)?;
    write_json(&file, value)
}
