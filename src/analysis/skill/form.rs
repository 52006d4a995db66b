//! Which file names make a skill, and what they imply.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::disk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Markdown,
    Code,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub kind: Kind,
    /// `SKILL.md` and `index.skill.js` own their folder; `NAME.skill.*` is one file among others.
    pub owns_folder: bool,
}

/// Both `.skill.md` and `.skill.js` are this long.
const SUFFIX: usize = ".skill.md".len();

impl Form {
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.as_encoded_bytes();
        // Left by macOS archives and by Emacs.
        if name.starts_with(b"._") || name.starts_with(b".#") {
            return None;
        }
        let ends = |suffix: &[u8]| {
            name.len() > SUFFIX && name[name.len() - SUFFIX..].eq_ignore_ascii_case(suffix)
        };
        let (kind, owns_folder) = match name {
            _ if name.eq_ignore_ascii_case(b"skill.md") => (Kind::Markdown, true),
            b"index.skill.js" => (Kind::Code, true),
            _ if ends(b".skill.md") => (Kind::Markdown, false),
            _ if ends(b".skill.js") => (Kind::Code, false),
            _ => return None,
        };
        Some(Self { kind, owns_folder })
    }

    /// The name that the file's place gives it. `path` must reach up to the skill's folder.
    pub fn implied_name(self, path: &Path) -> String {
        if self.owns_folder {
            return disk::file_name(disk::parent(path)).into_owned();
        }
        let name = disk::file_name(path);
        name[..name.len() - SUFFIX].to_owned()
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

/// The source hash on a generated module's first line.
pub fn generated_from(module: &str) -> Option<&str> {
    module
        .lines()
        .next()?
        .strip_prefix("// @generated source-hash:")
        .map(str::trim)
}
