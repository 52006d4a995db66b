//! The file tools.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use serde_json::{Value, json};

use super::text;
use crate::base::disk;
use crate::base::encoding::{Charset, Decoded};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::gitignore::{self, EntryKind, IgnoreRules};
use crate::runtime::Frame;

const MAX_FILE: u64 = 32 << 20;
const MAX_LISTED: usize = 5000;
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

fn load(real: &Path, typed: &str) -> Result<Decoded> {
    let decoded = Decoded::new(
        disk::read_limited(real, MAX_FILE)
            .map_err(|error| Failure::io("read", Path::new(typed), &error))?,
    );
    if decoded.text.contains('\0') {
        Err(Kind::InvalidArgs.because(format!("{typed} is not a text file")))
    } else {
        Ok(decoded)
    }
}

pub fn read(caller: &Frame, args: &Value) -> Result<Value> {
    let typed = text(args, "path");
    let content = load(&caller.path_to_read(typed)?, typed)?.verbatim();
    crate::base::text::line_range(
        &content,
        args["start_line"].as_u64(),
        args["end_line"].as_u64(),
    )
    .map(Value::from)
    .map_err(|why| Kind::InvalidArgs.because(format!("{typed} {why}")))
}

pub fn write(caller: &Frame, args: &Value) -> Result<Value> {
    let (real, content) = (
        caller.path_to_write(text(args, "path"))?,
        text(args, "content"),
    );
    disk::write_atomic(&real, content.as_bytes())?;
    Ok(json!({"path": caller.shown(&real), "bytes": content.len()}))
}

pub fn edit(caller: &Frame, args: &Value) -> Result<Value> {
    let typed = text(args, "path");
    let real = caller.path_to_write(typed)?;
    let (file, [old, new]) = (
        load(&real, typed)?,
        ["old_text", "new_text"].map(|name| text(args, name).replace("\r\n", "\n")),
    );
    let found = file.text.matches(&old).count();
    let refusal = match found {
        _ if matches!(file.charset, Charset::Guessed { .. }) => {
            "is not UTF-8, so an edit would change other bytes".into()
        }
        0 => "does not contain old_text".to_owned(),
        2.. if args["replace_all"] != true => {
            format!("contains old_text {found} times; give more of it, or set replace_all")
        }
        _ => {
            disk::write_atomic(&real, &file.encode(&file.text.replace(&old, &new)))?;
            return Ok(json!({"path": caller.shown(&real), "replaced": found}));
        }
    };
    Err(Kind::InvalidArgs.because(format!("{typed} {refusal}")))
}

pub fn list(caller: &Frame, args: &Value) -> Result<Value> {
    let typed = text(args, "path");
    let entries = std::fs::read_dir(caller.path_to_read(typed)?)
        .map_err(|error| Failure::io("list", Path::new(typed), &error))?;
    let mut names: Vec<_> = entries
        .flatten()
        .map(|entry| {
            format!(
                "{}{}",
                entry.file_name().to_string_lossy(),
                if entry.path().is_dir() { "/" } else { "" }
            )
        })
        .collect();
    names.retain(|name| name != ".skilldeck/");
    names.sort();
    Ok(names.into())
}

/// The folder or file that a glob names before its first wildcard, if that lies under `start` and through no link.
fn named_by(glob: &str, start: &Path) -> Option<PathBuf> {
    let literal: PathBuf = glob
        .split_inclusive('/')
        .take_while(|part| !part.contains(WILDCARDS))
        .collect();
    let named = start.join(literal);
    let real = named.canonicalize().ok()?;
    (real == named && real.starts_with(start)).then_some(real)
}

/// What git ignores is left out of a search, unless the path or the glob names it.
fn ignore_rules(caller: &Frame, top: &Path, glob: Option<&str>) -> IgnoreRules {
    // All in a test's folder was put there for the run.
    if caller.run.run_env.is_scratch && top.starts_with(caller.cwd()) {
        return IgnoreRules::none();
    }
    let rules = caller.snapshot().ignore_rules_in(top).sparing_folder(top);
    match glob.and_then(|glob| glob.rsplit('/').next()) {
        Some(file_name) => rules.sparing(&top.join(file_name), EntryKind::File),
        None => rules,
    }
}

/// The files at or under the `path` argument that the glob may match, each with its path from there. Links are not
/// followed.
fn files_under(
    caller: &Frame,
    args: &Value,
    glob: Option<&str>,
) -> Result<impl Iterator<Item = (PathBuf, PathBuf)>> {
    let typed = text(args, "path");
    let start = caller.path_to_read(typed)?;
    start
        .metadata()
        .map_err(|error| Failure::io("search", Path::new(typed), &error))?;
    let (base, caller) = (
        if start.is_dir() {
            start.clone()
        } else {
            disk::parent(&start).to_owned()
        },
        caller.clone(),
    );
    // A bare name in grep's glob matches at any depth.
    let top = glob
        .filter(|glob| glob.contains('/'))
        .and_then(|glob| named_by(glob, &start))
        .unwrap_or(start);
    let entries = gitignore::walk(&top, ignore_rules(&caller, &top, glob), disk::holds_work);
    let files = entries
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path);
    let files = files.filter(move |real| !caller.is_hidden(real));
    Ok(files.map(move |real| (real.strip_prefix(&base).unwrap_or(&real).to_owned(), real)))
}

fn matcher(pattern: &str) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern.trim_start_matches("./"))
        .literal_separator(true)
        .build();
    glob.map(|glob| glob.compile_matcher())
        .map_err(|error| Kind::InvalidArgs.because(error.to_string()))
}

pub fn glob(caller: &Frame, args: &Value) -> Result<Value> {
    let pattern = matcher(text(args, "pattern"))?;
    let matching = files_under(caller, args, args["pattern"].as_str())?
        .filter(|(relative, real)| pattern.is_match(relative) || pattern.is_match(real));
    let paths: Vec<_> = matching
        .take(MAX_LISTED + 1)
        .map(|(_, real)| caller.shown(&real))
        .collect();
    if paths.len() > MAX_LISTED {
        Err(Kind::InvalidArgs.because(format!(
            "more than {MAX_LISTED} files match; narrow the pattern"
        )))
    } else {
        Ok(paths.into())
    }
}

pub fn grep(caller: &Frame, args: &Value) -> Result<Value> {
    let pattern = regex::Regex::new(text(args, "pattern"))
        .map_err(|error| Kind::InvalidArgs.because(error.to_string()))?;
    let (only, most) = (
        args["glob"].as_str().map(matcher).transpose()?,
        args["max_matches"].as_u64().unwrap_or(1) as usize,
    );
    let chosen = files_under(caller, args, args["glob"].as_str())?.filter(|(relative, _)| {
        only.as_ref().is_none_or(|only| {
            only.is_match(relative) || only.is_match(&*disk::file_name(relative))
        })
    });
    let matches = chosen.flat_map(|(_, real)| {
        let content = load(&real, "").map(|decoded| decoded.text).unwrap_or_default();
        let lines = content.lines().zip(1..).filter(|(line, _)| pattern.is_match(line)).take(most.saturating_add(1));
        lines.map(|(line, number)| json!({"path": caller.shown(&real), "line": number, "text": &line[..line.floor_char_boundary(400)]})).collect::<Vec<_>>()
    });
    let mut matches: Vec<_> = matches.take(most.saturating_add(1)).collect();
    let truncated = matches.len() > most;
    matches.truncate(most);
    Ok(json!({"matches": matches, "truncated": truncated}))
}
