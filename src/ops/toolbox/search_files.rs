//! `file-glob` and `file-grep`.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::files::read_bytes;
use crate::base::disk::RealPath;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::gitignore::{self, EntryKind, IgnoreRules};
use crate::base::{disk, encoding};
use crate::runtime::{FolderKind, Frame};

const MAX_LISTED: usize = 5000;
/// In bytes. A minified file is one long line.
const MAX_LINE: usize = 400;
pub(super) const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Deserialize)]
pub struct GlobArgs {
    pattern: String,
    path: String,
}

pub fn glob(caller: &Frame, args: GlobArgs) -> Result<Vec<String>> {
    let pattern = compile_glob(&args.pattern)?;
    let mut paths = Vec::new();
    for file in files_under(caller, &args.path, Some(&args.pattern))? {
        if !pattern.is_match(&file.relative) && !pattern.is_match(&file.absolute) {
            continue;
        }
        if paths.len() == MAX_LISTED {
            let message = format!("more than {MAX_LISTED} files match; narrow the pattern");
            return Err(Kind::InvalidArgs.because(message));
        }
        paths.push(caller.display_path(&file.absolute));
    }
    Ok(paths)
}

#[derive(Deserialize)]
pub struct GrepArgs {
    pattern: String,
    path: String,
    glob: Option<String>,
    max_matches: usize,
}

#[derive(Default, Serialize)]
pub struct Matches {
    matches: Vec<Match>,
    truncated: bool,
}

#[derive(Serialize)]
struct Match {
    path: String,
    line: usize,
    text: String,
}

pub fn grep(caller: &Frame, args: GrepArgs) -> Result<Matches> {
    let pattern =
        Regex::new(&args.pattern).map_err(|error| Kind::InvalidArgs.because(error.to_string()))?;
    let only = args.glob.as_deref().map(compile_glob).transpose()?;
    let mut found = Matches::default();
    for file in files_under(caller, &args.path, args.glob.as_deref())? {
        if let Some(only) = &only
            && !only.is_match(&file.relative)
            && !only.is_match(&*disk::file_name(&file.relative))
        {
            continue;
        }
        let Some(text) = searchable_text(&file.absolute) else {
            continue;
        };
        for (index, line) in text.lines().enumerate() {
            if !pattern.is_match(line) {
                continue;
            }
            if found.matches.len() == args.max_matches {
                found.truncated = true;
                return Ok(found);
            }
            found.matches.push(Match {
                path: caller.display_path(&file.absolute),
                line: index + 1,
                text: line[..line.floor_char_boundary(MAX_LINE)].to_owned(),
            });
        }
    }
    Ok(found)
}

/// As with grep, a binary file is passed over, and a few invalid bytes do not hide the rest.
fn searchable_text(file: &Path) -> Option<String> {
    let text = encoding::decode_lossy(&read_bytes(file, "").ok()?);
    if text.contains('\0') {
        None
    } else {
        Some(text)
    }
}

fn compile_glob(pattern: &str) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern.trim_start_matches("./"))
        .literal_separator(true)
        .build()
        .map_err(|error| Kind::InvalidArgs.because(error.to_string()))?;
    Ok(glob.compile_matcher())
}

struct FoundFile {
    /// From the folder that is searched.
    relative: PathBuf,
    absolute: PathBuf,
}

/// The files at or under the path `typed` that the glob may match. Links are not followed.
fn files_under(
    caller: &Frame,
    typed: &str,
    glob: Option<&str>,
) -> Result<impl Iterator<Item = FoundFile>> {
    let start = caller.path_to_read(typed)?;
    let metadata = start
        .metadata()
        .map_err(|error| Failure::io("search", Path::new(typed), &error))?;
    let base = if metadata.is_dir() {
        start.clone()
    } else {
        disk::parent(&start).to_owned()
    };
    // A bare name in grep's glob matches at any depth, so only a glob with a `/` narrows the walk.
    let top = match glob {
        Some(glob) if glob.contains('/') => literal_prefix(glob, &start).unwrap_or(start),
        _ => start,
    };
    let rules = ignore_rules(caller, &top, glob);
    let caller = caller.clone();
    let files = gitignore::walk(&top, rules, disk::holds_work)
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .filter(move |file| !caller.is_hidden(file));
    Ok(files.map(move |absolute| FoundFile {
        relative: absolute.strip_prefix(&base).unwrap_or(&absolute).to_owned(),
        absolute,
    }))
}

/// The folder or file that a glob names before its first wildcard, if that lies under `start` and
/// is reached through no link.
fn literal_prefix(glob: &str, start: &Path) -> Option<PathBuf> {
    let literal: PathBuf = glob
        .split_inclusive('/')
        .take_while(|part| !part.contains(WILDCARDS))
        .collect();
    let named = start.join(literal);
    let real = named.real_path().ok()?;
    if real != named || !real.starts_with(start) {
        return None;
    }
    Some(real)
}

/// What git ignores is left out of a search, unless the path or the glob names it.
fn ignore_rules(caller: &Frame, top: &Path, glob: Option<&str>) -> IgnoreRules {
    // All in a scratch folder was put there for the run.
    if caller.run.run_env.folder_kind != FolderKind::Own && top.starts_with(caller.cwd()) {
        return IgnoreRules::none();
    }
    let rules = caller.snapshot().ignore_rules_in(top).sparing_folder(top);
    match glob.and_then(|glob| glob.rsplit('/').next()) {
        Some(file_name) => rules.sparing(&top.join(file_name), EntryKind::File),
        None => rules,
    }
}
