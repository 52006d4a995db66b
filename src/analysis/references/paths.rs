//! Where a file spells out the path of another: in a link, a command, an import or a manifest.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::analysis::check::markdown::link_to;
use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::{folder_of_manifest, is_manifest};
use crate::base::disk;

/// A link's target in angle brackets, or a run of the characters that paths usually have.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\]\(<(?<bracketed>[^<>\n]+)>|[\w.%+/-]+").expect("the pattern is valid")
});

const VARIABLES: [(&str, Start); 4] = [
    ("baseDir", Start::Skill),
    ("CLAUDE_SKILL_DIR", Start::Skill),
    ("CLAUDE_PLUGIN_ROOT", Start::Plugin),
    ("CLAUDE_PROJECT_DIR", Start::Project),
];

/// Where a path says that it starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    Unstated,
    Skill,
    Plugin,
    Project,
}

pub struct PathReference {
    pub range: Range<usize>,
    /// The folder that it starts from. This and `target` are as the project names them.
    pub base: PathBuf,
    pub target: PathBuf,
    /// The path as it is meant, without percent-encoding.
    decoded: String,
    is_link_target: bool,
}

impl PathReference {
    /// What to write once its base and its target lie here, or `None` if it still holds.
    pub fn respelt(&self, base: &Path, target: &Path) -> Option<String> {
        if disk::normalize(&base.join(&self.decoded)) == target {
            return None;
        }
        let path = disk::relative(base, target);
        let mut text = if self.is_link_target || path.as_os_str().is_empty() {
            link_to(&path)
        } else {
            disk::slashed(&path)
        };
        if self.decoded.starts_with("./") && !path.starts_with("..") && text != "." {
            text.insert_str(0, "./");
        }
        if self.decoded.ends_with('/') {
            text.push('/');
        }
        Some(text)
    }
}

/// The paths in `text` that lead to something. `may_matter` spares the look-up of most.
pub fn find(
    snapshot: &Snapshot,
    file: &Path,
    text: &str,
    may_matter: impl Fn(&str) -> bool,
) -> Vec<PathReference> {
    let finder = Finder::new(snapshot, file, text);
    let mut found = Vec::new();
    for captures in PATH.captures_iter(text) {
        let token = captures.name("bracketed").unwrap_or(captures.get_match());
        let path = token.as_str().trim_end_matches('.');
        if !path.contains(['/', '.']) || !may_matter(&percent_decode_str(path).decode_utf8_lossy())
        {
            continue;
        }
        // Chinese and Japanese put no space around a path.
        let bare = path.trim_start_matches(|c: char| !c.is_ascii());
        let start = token.start() + path.len() - bare.len();
        let bare = start..start + bare.trim_end_matches(|c: char| !c.is_ascii()).len();
        let whole = token.start()..token.start() + path.len();
        found.extend(finder.resolve(whole).or_else(|| finder.resolve(bare)));
    }
    found
}

struct Finder<'a> {
    snapshot: &'a Snapshot,
    text: &'a str,
    /// The folders that a path may start from, the likeliest first.
    bases: Vec<(Start, &'a Path)>,
}

impl<'a> Finder<'a> {
    fn new(snapshot: &'a Snapshot, file: &'a Path, text: &'a str) -> Self {
        let own_folder = if is_manifest(file) {
            folder_of_manifest(file)
        } else {
            disk::parent(file)
        };
        let mut bases = vec![(Start::Unstated, own_folder)];
        if let Some(skill) = snapshot.skill_of(file) {
            bases.push((Start::Skill, skill.folder()));
        }
        let plugins = snapshot.plugins().holding(own_folder);
        bases.extend(plugins.map(|plugin| (Start::Plugin, &*plugin.folder)));
        bases.push((Start::Project, Path::new("")));
        Self {
            snapshot,
            text,
            bases,
        }
    }

    fn resolve(&self, range: Range<usize>) -> Option<PathReference> {
        let before = &self.text[..range.start];
        let is_link_target = before.ends_with("](") || before.ends_with("]: ");
        let (start, range) = self.without_variable(range)?;
        let written = &self.text[range.clone()];
        let decoded = percent_decode_str(written).decode_utf8().ok()?.into_owned();
        Path::new(&decoded).file_name()?;
        let mut bases = self.bases.iter();
        let (base, target) = bases.find_map(|&(kind, base)| {
            let target = disk::normalize(&base.join(&decoded));
            let exists = if written.contains('/') {
                self.snapshot.has(&target) || self.snapshot.has_unlisted(&target)
            } else {
                self.snapshot.has_file(&target)
            };
            let may_start_here = start == Start::Unstated || start == kind;
            if exists && may_start_here {
                Some((base, target))
            } else {
                None
            }
        })?;
        Some(PathReference {
            range,
            base: base.to_owned(),
            target,
            decoded,
            is_link_target,
        })
    }

    /// `None` for an absolute path, and for the end of an address.
    fn without_variable(&self, range: Range<usize>) -> Option<(Start, Range<usize>)> {
        let path = &self.text[range.clone()];
        let Some(slash) = path.find('/') else {
            return Some((Start::Unstated, range));
        };
        let before = &self.text[..range.start + slash];
        let rest = before.len() + 1..range.end;
        if self.text[rest.clone()].starts_with('/') {
            return None;
        }
        let variable = before.trim_end_matches(['}', '"']);
        match VARIABLES.iter().find(|(name, _)| variable.ends_with(name)) {
            Some((_, start)) => Some((*start, rest)),
            None if slash > 0 => Some((Start::Unstated, range)),
            // On GitHub, such a link starts from the repository's root.
            None if before.ends_with("](") => Some((Start::Project, rest)),
            None => None,
        }
    }
}
