//! Reads JavaScript modules: code skills, and the compiled forms of markdown skills.
//!
//! A module has to be loaded for its exports to be known. It is loaded with no tools, and with
//! little time and memory.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::node::{Entry, Node, Shape};
use super::{Compiled, Kind, Location, MAX_FILE, Role, generated_from, keys};
use crate::base::diagnostic::{Diagnostic, Fault, Findings, Pos, rules};
use crate::base::js::{self, Exports, LoadedModule, Modules, StackFrame, Thrown};
use crate::base::text::short_hash;
use crate::base::{disk, encoding};

/// What loading a code skill showed.
pub struct Loaded {
    pub frontmatter: Result<Node, Fault>,
    /// The files that it imported or tried to, even if it failed.
    pub imports: Vec<PathBuf>,
}

/// Loads a code skill from its text.
pub fn read(location: &Location, text: &str, findings: &mut Findings) -> Loaded {
    let name = disk::slashed(&location.path);
    let module = load(location.root, &location.path, text);
    let frontmatter = match module.exports {
        Ok(exports) => read_frontmatter(&exports, text, findings),
        Err(thrown) => Err(load_fault(&thrown, &name)),
    };
    Loaded {
        frontmatter,
        imports: module.files_read,
    }
}

/// The module at `path`, if it was generated. `source` is the markdown skill's file.
pub fn read_compiled(location: &Location, path: &Arc<Path>, source: &[u8]) -> Option<Compiled> {
    let bytes = disk::read_limited(&location.root.join(path), MAX_FILE).ok()?;
    let text = encoding::decode_lossy(&bytes);
    let fresh = generated_from(&text)? == short_hash(source);
    let fault = if fresh {
        compiled_fault(location, path, &text)
    } else {
        None
    };
    Some(Compiled {
        path: path.clone(),
        text: text.into(),
        fresh,
        fault,
    })
}

/// Loads the module with this text, which may import from the project and from its own folder.
fn load(root: &Path, path: &Path, text: &str) -> LoadedModule {
    let name = disk::slashed(path);
    let own_folder = root.join(disk::parent(path));
    let modules = Modules::new(root, [own_folder]).with(&name, text.into());
    js::load_module(modules, &name)
}

fn compiled_fault(location: &Location, path: &Path, text: &str) -> Option<Diagnostic> {
    let name = disk::slashed(path);
    let why = match load(location.root, path, text).exports {
        Ok(exports) if exports.runnable => return None,
        Ok(_) => "it has no default export to run".to_owned(),
        Err(thrown) => match thrown.stack.first() {
            Some(StackFrame { file, at }) => format!("{file}:{}: {}", at.line, thrown.message),
            None => thrown.message,
        },
    };
    let message =
        format!("its compiled form does not load, so compile it again or delete {name}: {why}");
    let rule = &rules::INVALID_MODULE;
    Some(Diagnostic::new(rule, &location.path, Pos::START, message))
}

/// The fault stands at the innermost line of the module `name` that the error passed through.
fn load_fault(thrown: &Thrown, name: &str) -> Fault {
    let mut message = format!("the module does not load: {}", thrown.message);
    if let Some(StackFrame { file, at }) = thrown.stack.first()
        && file != name
    {
        message += &format!(" (in {file}:{})", at.line);
    }
    let own_frame = thrown.stack.iter().find(|frame| frame.file == name);
    let at = own_frame.map_or(Pos::START, |frame| frame.at);
    Fault::new(&rules::INVALID_MODULE, at, message)
}

fn read_frontmatter(exports: &Exports, text: &str, findings: &mut Findings) -> Result<Node, Fault> {
    let start = text.find("frontmatter").unwrap_or(0);
    if !exports.frontmatter.is_object() {
        let message =
            "no frontmatter: a code skill needs `export const frontmatter = {name, description}`";
        let at = Pos::of_offset(text, start);
        return Err(Fault::new(&rules::NO_FRONTMATTER, at, message));
    }
    let mut frontmatter = to_node(&exports.frontmatter, text, start);
    keys::respell(&mut frontmatter, Kind::Code, findings);

    check_version(&frontmatter, findings);
    if let Some(metadata) = frontmatter.entry("metadata") {
        check_version(&metadata.node, findings);
    }
    // A main skill may be there only to be inherited from.
    let role = exports.frontmatter.pointer("/metadata/role");
    let role = role.and_then(Value::as_str).and_then(Role::parse);
    if !exports.runnable && role != Some(Role::Main) {
        let message = "the module's default export is not a function, so the skill cannot run";
        findings.add(&rules::NO_DEFAULT_EXPORT, Pos::START, message);
    }
    Ok(frontmatter)
}

fn check_version(map: &Node, findings: &mut Findings) {
    if let Some(version) = map.entry("version")
        && version.node.to_json().is_f64()
    {
        let message = "as a number, version 1.10 is the same as 1.1; quote it";
        findings.add(&rules::NOT_TEXT, version.at, message);
    }
}

/// An exported value has no positions, so each key is looked for in the source, from `offset` on.
/// A value is placed at its key.
fn to_node(value: &Value, source: &str, offset: usize) -> Node {
    let at = Pos::of_offset(source, offset);
    let shape = match value {
        Value::String(text) => Shape::Text(text.clone()),
        Value::Array(items) => Shape::List(items.iter().map(|item| to_item(item, at)).collect()),
        Value::Object(map) => Shape::Map(to_entries(map, source, offset)),
        other => Shape::Plain(other.to_string()),
    };
    Node { shape, at, end: at }
}

fn to_entries(map: &Map<String, Value>, source: &str, map_offset: usize) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut offset = map_offset;
    for (key, value) in map {
        offset = find_key(source, offset, key)
            .or_else(|| find_key(source, 0, key))
            .unwrap_or(map_offset);
        entries.push(Entry {
            key: key.clone(),
            at: Pos::of_offset(source, offset),
            node: to_node(value, source, offset),
        });
    }
    entries
}

/// A list's item is not looked for: it and its keys are placed at the list.
fn to_item(value: &Value, at: Pos) -> Node {
    let mut shape = to_node(value, "", 0).shape;
    if let Shape::Map(entries) = &mut shape {
        for entry in entries {
            entry.at = at;
            entry.node.at = at;
            entry.node.end = at;
        }
    }
    Node { shape, at, end: at }
}

/// The offset of the next `key:`, quoted or not.
fn find_key(source: &str, from: usize, key: &str) -> Option<usize> {
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '$');
    let mut offsets = source[from..].match_indices(key).map(|(i, _)| from + i);
    offsets.find(|&offset| {
        let after = source[offset + key.len()..].trim_start_matches(['"', '\'', ' ']);
        !source[..offset].ends_with(is_in_word) && after.starts_with(':')
    })
}
