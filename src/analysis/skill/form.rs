//! Which file names make a skill, and what they imply.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::disk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Instructions for a model.
    Markdown,
    /// A JavaScript module.
    Code,
}

/// What a skill's file name says about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub kind: Kind,
    /// `SKILL.md` and `index.skill.js` own their folder; `NAME.skill.*` is one file among others.
    pub owns_folder: bool,
}

/// Both `.skill.md` and `.skill.js` are this long.
const SUFFIX_LENGTH: usize = ".skill.md".len();

impl Form {
    /// `None` if the file is not named like a skill.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.as_encoded_bytes();
        // Left by macOS archives and by Emacs.
        if name.starts_with(b"._") || name.starts_with(b".#") {
            return None;
        }
        let (kind, owns_folder) = match name {
            _ if name.eq_ignore_ascii_case(b"skill.md") => (Kind::Markdown, true),
            b"index.skill.js" => (Kind::Code, true),
            _ if has_suffix(name, b".skill.md") => (Kind::Markdown, false),
            _ if has_suffix(name, b".skill.js") => (Kind::Code, false),
            _ => return None,
        };
        Some(Self { kind, owns_folder })
    }

    /// The name of the skill's folder, or of its file without the suffix. `path` must include the
    /// skill's folder.
    pub fn implied_name(self, path: &Path) -> String {
        if self.owns_folder {
            return disk::file_name(disk::parent(path)).into_owned();
        }
        let name = disk::file_name(path);
        name[..name.len() - SUFFIX_LENGTH].to_owned()
    }

    /// Where the compiled form of a markdown skill lies.
    pub fn module_path(self, path: &Path) -> PathBuf {
        if self.owns_folder {
            path.with_file_name("index.skill.js")
        } else {
            path.with_extension("js")
        }
    }
}

fn has_suffix(name: &[u8], suffix: &[u8; SUFFIX_LENGTH]) -> bool {
    name.len() > SUFFIX_LENGTH && name[name.len() - SUFFIX_LENGTH..].eq_ignore_ascii_case(suffix)
}

/// The hash of the markdown that a module was compiled from, as its first line gives it. `None` for
/// a module that a person wrote.
pub fn generated_from(module: &str) -> Option<&str> {
    let first_line = module.lines().next()?;
    let hash = first_line.strip_prefix("// @generated source-hash:")?;
    Some(hash.trim())
}
