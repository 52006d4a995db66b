//! `file-read`, `file-write`, `file-edit` and `file-list`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::encoding::{self, Decoded};
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{disk, text};
use crate::runtime::Frame;

const MAX_FILE: u64 = 32 << 20;

/// Errors name the file as `typed`, the way that the caller wrote it.
pub(super) fn read_bytes(file: &Path, typed: &str) -> Result<Vec<u8>> {
    disk::read_limited(file, MAX_FILE)
        .map_err(|error| Failure::io("read", Path::new(typed), &error))
}

fn read_text(file: &Path, typed: &str) -> Result<Decoded> {
    encoding::decode(&read_bytes(file, typed)?).map_err(|invalid| {
        let message = if invalid.is_binary() {
            format!("{typed} is not a text file")
        } else {
            invalid.in_file(typed)
        };
        Kind::InvalidArgs.because(message)
    })
}

#[derive(Deserialize)]
pub struct ReadArgs {
    path: String,
    start_line: Option<u64>,
    end_line: Option<u64>,
}

pub fn read(caller: &Frame, args: ReadArgs) -> Result<String> {
    let file = caller.path_to_read(&args.path)?;
    let content = read_text(&file, &args.path)?.verbatim();
    match text::line_range(&content, args.start_line, args.end_line) {
        Ok(lines) => Ok(lines.to_string()),
        Err(why) => Err(Kind::InvalidArgs.because(format!("{} {why}", args.path))),
    }
}

#[derive(Deserialize)]
pub struct WriteArgs {
    path: String,
    content: String,
}

#[derive(Serialize)]
pub struct Written {
    path: String,
    bytes: usize,
}

pub fn write(caller: &Frame, args: WriteArgs) -> Result<Written> {
    let file = caller.path_to_write(&args.path)?;
    let old = caller.text_before_writing(&file);
    disk::write_atomic(&file, args.content.as_bytes())?;
    show_change(caller, &old, &args.content);
    Ok(Written {
        path: caller.display_path(&file),
        bytes: args.content.len(),
    })
}

fn show_change(caller: &Frame, old: &str, new: &str) {
    caller
        .events
        .say(Speaker::Diff, &text::unified_diff(old, new));
}

#[derive(Deserialize)]
pub struct EditArgs {
    path: String,
    old_text: String,
    new_text: String,
    replace_all: bool,
}

#[derive(Serialize)]
pub struct Edited {
    path: String,
    replaced: usize,
}

pub fn edit(caller: &Frame, args: EditArgs) -> Result<Edited> {
    let refuse = |why: &str| Err(Kind::InvalidArgs.because(format!("{} {why}", args.path)));
    let file = caller.path_to_write(&args.path)?;
    let content = read_text(&file, &args.path)?;
    // Decoded text has plain line ends, and `encode` puts the file's own back.
    let old = args.old_text.replace("\r\n", "\n");
    let new = args.new_text.replace("\r\n", "\n");
    let found = content.text.matches(&old).count();
    if found == 0 {
        return refuse("does not contain old_text");
    }
    if found > 1 && !args.replace_all {
        return refuse(&format!(
            "contains old_text {found} times; give more of it, or set replace_all"
        ));
    }
    let edited = content.text.replace(&old, &new);
    disk::write_atomic(&file, &content.encode(&edited))?;
    show_change(caller, &content.text, &edited);
    Ok(Edited {
        path: caller.display_path(&file),
        replaced: found,
    })
}

#[derive(Deserialize)]
pub struct ListArgs {
    path: String,
}

/// The names in a folder, with a `/` after those of folders.
pub fn list(caller: &Frame, args: ListArgs) -> Result<Vec<String>> {
    let folder = caller.path_to_read(&args.path)?;
    let entries = std::fs::read_dir(folder)
        .map_err(|error| Failure::io("list", Path::new(&args.path), &error))?;
    let mut names = Vec::new();
    for entry in entries.flatten() {
        let mut name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() {
            name.push('/');
        }
        if name != ".skilldeck/" {
            names.push(name);
        }
    }
    names.sort();
    Ok(names)
}
