//! Changes another program's JSON file, keeping its comments, its layout and its encoding.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};

use crate::base::config;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;

/// `edit` gives `None` if the file has another shape than it expects. A file that is absent counts
/// as empty. There is no change if the text stays the same.
pub fn edit(
    root: &Path,
    path: &Path,
    edit: impl FnOnce(&CstObject) -> Option<()>,
) -> Result<Option<Change>> {
    let old = config::read_text(&root.join(path))?.unwrap_or_default();
    let text = if old.text.trim().is_empty() {
        "{}\n"
    } else {
        &old.text
    };
    let unusable = |why: &dyn std::fmt::Display| {
        Kind::Config.because(format!("{}: {why}; it is left as it is", path.display()))
    };
    let document =
        CstRootNode::parse(text, &ParseOptions::default()).map_err(|why| unusable(&why))?;
    let edited = document.object_value().and_then(|top| edit(&top));
    edited.ok_or_else(|| unusable(&"a key does not have the kind of value that it should"))?;
    let new = document.to_string();
    if new == text {
        return Ok(None);
    }
    Ok(Some(Change::to(root, path, old.encode(&new))))
}

pub fn set(object: &CstObject, key: &str, value: impl Into<CstInputValue>) {
    match object.get(key) {
        Some(property) => property.set_value(value.into()),
        None => drop(object.append(key, value.into())),
    }
}

pub fn text_of(node: &CstNode) -> Option<String> {
    node.as_string_lit()?.decoded_value().ok()
}

pub fn text_at(object: &CstObject, key: &str) -> Option<String> {
    text_of(&object.get(key)?.value()?)
}
