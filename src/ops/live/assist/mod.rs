//! Completion, hover and go-to-definition, for the built-in editor and the language server.
//!
//! They go by indentation, because frontmatter that is being typed rarely parses.

mod completion;
mod lookup;

use std::sync::Arc;

pub use self::lookup::Definition;
use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::diagnostic::Pos;

/// A place in a skill that is being edited.
pub struct Cursor<'a> {
    pub snapshot: &'a Snapshot,
    /// The last version that could be read, which may be older than `text`.
    pub skill: &'a Arc<Skill>,
    pub text: &'a str,
    pub at: Pos,
}

impl Cursor<'_> {
    /// The part of the word that is before the cursor.
    pub fn prefix(&self) -> &str {
        &self.line_before()[self.before_word().len()..]
    }

    /// Whether the word is all that its line of YAML frontmatter holds, so that it is to be a key.
    pub fn is_at_new_key(&self) -> bool {
        self.skill.kind() == Kind::Markdown
            && self.before_word().trim().is_empty()
            && self.line_after().trim().is_empty()
            && self.enclosing_keys().is_some()
    }

    fn cascade(&self) -> Cascade {
        Cascade::resolve(self.snapshot, self.skill)
    }

    /// The line up to the cursor.
    fn line_before(&self) -> &str {
        let before = &self.text[..self.at.offset(self.text)];
        before.rsplit('\n').next().unwrap_or_default()
    }

    /// The line from the cursor on.
    fn line_after(&self) -> &str {
        let after = &self.text[self.at.offset(self.text)..];
        after.split('\n').next().unwrap_or_default()
    }

    /// The line up to the word that the cursor is in.
    fn before_word(&self) -> &str {
        self.line_before().trim_end_matches(is_word_char)
    }

    /// The whole word that the cursor is in.
    fn word(&self) -> String {
        let rest = self.line_after().split(|c| !is_word_char(c)).next();
        [self.prefix(), rest.unwrap_or_default()].concat()
    }

    /// The keys that the cursor lies under, outermost first; `None` in a Markdown skill's body.
    fn enclosing_keys(&self) -> Option<Vec<&str>> {
        let lines_above: Vec<_> = self.text.split('\n').take(self.at.line - 1).collect();
        let fences_above = lines_above
            .iter()
            .filter(|line| line.trim_end() == "---")
            .count();
        if self.skill.kind() == Kind::Markdown && fences_above != 1 {
            return None;
        }
        let mut keys = Vec::new();
        keys.extend(key_of(self.line_before()));
        let mut indent = indent_of(self.line_before());
        for line in lines_above.into_iter().rev() {
            let is_comment = line.trim_start().starts_with('#');
            if !is_comment
                && indent_of(line) < indent
                && let Some(key) = key_of(line)
            {
                keys.push(key);
                indent = indent_of(line);
            }
        }
        keys.reverse();
        Some(keys)
    }
}

/// A word may be a key, a skill's name, an annotation such as `$inherit`, or a path.
fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || "-_$./".contains(c)
}

fn key_of(line: &str) -> Option<&str> {
    let (key, _) = line.split_once(':')?;
    Some(key.trim().trim_matches(['"', '\'']))
}

/// The dash of a list item counts as indentation.
fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}
