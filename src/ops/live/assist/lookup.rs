//! What the word at the cursor means, and where it is defined.

use std::path::Path;
use std::sync::Arc;

use super::Cursor;
use crate::analysis::cascade::Resolved;
use crate::analysis::profile::tools;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;
use crate::base::text::{excerpt, yaml_flow};
use crate::base::{disk, schema};

const VALUE_CHARS: usize = 400;
const INHERITED_VALUE_CHARS: usize = 200;

pub struct Definition {
    pub path: Arc<Path>,
    pub at: Pos,
}

impl Definition {
    fn start_of(path: &Arc<Path>) -> Self {
        Self {
            path: path.clone(),
            at: Pos::START,
        }
    }
}

impl Cursor<'_> {
    /// Describes the key of the cascade that the word names, and the skill or tool that it names.
    pub fn hover(&self) -> Option<String> {
        // In a body, a word is prose unless it is in `:config[…]`.
        if self.enclosing_keys().is_none() && !self.before_word().ends_with(":config[") {
            return None;
        }
        let word = self.word();
        let mut paragraphs = Vec::new();
        if let Some(resolved) = self.cascade().values.get(&word) {
            paragraphs.push(describe_value(&word, resolved));
        }
        if let Some(skill) = tools::callee(self.snapshot, &word) {
            paragraphs.push(describe_skill(skill));
        }
        if paragraphs.is_empty() {
            return None;
        }
        Some(paragraphs.join("\n\n"))
    }

    /// The file that the word links to, else the skill that it names, else where its key is set.
    pub fn definition(&self) -> Option<Definition> {
        let word = self.word();
        let path = self.target_of_label().unwrap_or(word.trim_end_matches('.'));
        let path = disk::normalize(&self.skill.folder().join(path));
        if let Some(file) = self.snapshot.files_within(&path).next()
            && **file == *path
        {
            return Some(Definition::start_of(file));
        }
        if let Some(skill) = tools::callee(self.snapshot, &word) {
            return Some(Definition::start_of(&skill.path));
        }
        let cascade = self.cascade();
        let origin = &cascade.values.get(&word)?.origin;
        Some(Definition {
            path: origin.path.clone(),
            at: origin.at,
        })
    }

    /// If the cursor is in the label of a Markdown link, the link's target.
    fn target_of_label(&self) -> Option<&str> {
        let (rest_of_label, after_label) = self.line_after().split_once("](")?;
        if rest_of_label.contains(['[', ']']) {
            return None;
        }
        after_label.split([')', '#', ' ']).next()
    }
}

/// The value and its origin, and then the inherited values that it merges or replaces.
fn describe_value(key: &str, resolved: &Resolved) -> String {
    let value = excerpt(&yaml_flow(&resolved.value), VALUE_CHARS);
    let origin = &resolved.origin;
    let mut text = format!("{key}: {value}\nfrom {origin} ({})", origin.place());
    for (verb, inherited) in [
        ("merged", &resolved.merged),
        ("replaces", &resolved.replaced),
    ] {
        for other in inherited {
            let value = excerpt(&yaml_flow(&other.value), INHERITED_VALUE_CHARS);
            let origin = &other.origin;
            text += &format!("\n{verb} {value} from {origin} ({})", origin.place());
        }
    }
    text
}

fn describe_skill(skill: &Skill) -> String {
    let mut lines = vec![format!("{}: {}", skill.name, skill.description)];
    if let Some(params) = skill.schema("params") {
        lines.extend(schema::outline(params));
    }
    lines.join("\n")
}
