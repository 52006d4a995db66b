//! The edits that a relocation makes in one text.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::Path;

use super::relocation::{NameChange, Relocation};
use crate::analysis::references::names::{self, Named};
use crate::analysis::references::paths;
use crate::analysis::skill::{Kind, Skill, yaml};
use crate::base::disk;
use crate::base::text::find_word;

pub struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Relocation<'_> {
    pub fn path_edits(&self, file: &Path, text: &str) -> Vec<Edit> {
        let is_moved = self.is_moved(file);
        let may_matter = |path: &str| is_moved || self.names_moved_entry(path);
        let mut edits = Vec::new();
        for found in paths::find(self.snapshot, file, text, may_matter) {
            let base = if found.base == disk::parent(file) {
                disk::parent(&self.new_path(file)).to_owned()
            } else {
                self.new_path(&found.base)
            };
            if let Some(text) = found.respelt(&base, &self.new_path(&found.target)) {
                let range = found.range;
                edits.push(Edit { range, text });
            }
        }
        edits
    }

    /// `paths` are the edits of the same text's paths.
    pub fn name_edits(&self, file: &Path, text: &str, paths: &[Edit]) -> Vec<Edit> {
        let Some(NameChange { skill, old, new }) = &self.name else {
            return Vec::new();
        };
        let named = Named {
            skill,
            name: old,
            plugin: self.snapshot.plugins().of(skill).map(|it| &*it.name),
        };
        let mut ranges = named.qualified_references(text);
        if self.bare_name_means_it(file, skill, old) {
            ranges.extend(named.bare_references(file, text));
        }
        for path in paths
            .iter()
            .filter(|it| find_word(&it.text, new).next().is_some())
        {
            ranges.extend(named.label_of_link_at(text, path.range.start));
        }
        if skill.compiled.as_ref().is_some_and(|it| *it.path == *file) {
            ranges.extend(names::name_in_module(text, old));
        }
        let mut edits = Vec::new();
        for range in ranges {
            let text = new.clone();
            edits.push(Edit { range, text });
        }
        if self.is_own_file(file)
            && let Some(range) = names::own_name(skill, text)
        {
            // Unquoted, a name such as `2048` would be a number.
            let is_plain = skill.kind() == Kind::Markdown && text[..range.start].ends_with(' ');
            let text = if is_plain {
                yaml::scalar(new)
            } else {
                new.clone()
            };
            edits.push(Edit { range, text });
        }
        edits
    }

    /// Where several skills have the name, a file means the one that it lies nearest to.
    fn bare_name_means_it(&self, file: &Path, skill: &Skill, name: &str) -> bool {
        let nearness = |skill: &Skill| {
            let pairs = skill.path.components().zip(file.components());
            pairs.take_while(|(a, b)| a == b).count()
        };
        let mut is_ahead = true;
        for other in self.snapshot.namesakes(name) {
            if other.path == skill.path {
                is_ahead = false;
                continue;
            }
            let is_mirror = other.is_link || self.snapshot.is_installed_copy(other);
            let wins = match nearness(other).cmp(&nearness(skill)) {
                Ordering::Equal => is_ahead,
                order => order.is_gt(),
            };
            if wins && !is_mirror {
                return false;
            }
        }
        true
    }
}

/// Of two edits that overlap, the one that starts first is made.
pub fn apply(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| edit.range.start);
    let mut result = String::new();
    let mut copied_to = 0;
    for edit in edits {
        if edit.range.start >= copied_to {
            result += &text[copied_to..edit.range.start];
            result += &edit.text;
            copied_to = edit.range.end;
        }
    }
    result + &text[copied_to..]
}
