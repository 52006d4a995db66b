//! How much of a skill a revision leaves: its tokens before and after, and whether it is gutted.

use std::collections::HashSet;
use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::analysis::search::terms;
use crate::analysis::skill::{Kind, Skill};
use crate::base::encoding::decode_lossy;
use crate::base::stage::Change;
use crate::base::text::{estimate_tokens, with_commas};

/// A skill with fewer tokens can be rewritten whole and lose nothing.
const MIN_TOKENS_AT_STAKE: usize = 60;
/// With less than this share of its tokens, or of its distinct words, most of a skill is gone.
const MIN_TOKENS_KEPT: f64 = 0.5;
const MIN_WORDS_KEPT: f64 = 0.35;

/// The parts of a skill that a revision touched.
pub struct Texts {
    description: String,
    body: String,
    /// The files in `references/` that changed, one after another.
    pub references: String,
}

impl Texts {
    pub fn before(skill: &Skill, changes: &[Change], folder: Option<&Path>) -> Self {
        Self::of(
            skill,
            within(changes, folder).filter_map(|it| it.old.as_deref()),
        )
    }

    pub fn after(skill: &Skill, changes: &[Change], folder: Option<&Path>) -> Self {
        Self::of(
            skill,
            within(changes, folder).filter_map(|it| it.new.as_deref()),
        )
    }

    fn of<'a>(skill: &Skill, references: impl Iterator<Item = &'a [u8]>) -> Self {
        let body = match skill.kind() {
            Kind::Markdown => skill.body(),
            Kind::Code => &skill.text,
        };
        Self {
            description: skill.description.clone(),
            body: body.to_owned(),
            references: references.map(|bytes| decode_lossy(bytes) + "\n").collect(),
        }
    }

    fn size(&self) -> Size {
        Size {
            description: estimate_tokens(&self.description),
            body: estimate_tokens(&self.body),
            references: estimate_tokens(&self.references),
        }
    }

    /// What moves to a reference is not lost.
    fn instructions(&self) -> String {
        format!("{}\n{}", self.body, self.references)
    }

    pub fn drops_most_of(&self, before: &Self) -> bool {
        let old = before.instructions();
        let new = self.instructions();
        let old_tokens = estimate_tokens(&old);
        if old_tokens < MIN_TOKENS_AT_STAKE {
            return false;
        }
        let old_words = terms::distinct_terms(&old);
        let new_words: HashSet<_> = terms::distinct_terms(&new).into_iter().collect();
        let kept_words = old_words.iter().filter(|it| new_words.contains(it)).count();
        (estimate_tokens(&new) as f64) < MIN_TOKENS_KEPT * old_tokens as f64
            || (kept_words as f64) < MIN_WORDS_KEPT * old_words.len() as f64
    }
}

fn within<'a>(changes: &'a [Change], folder: Option<&'a Path>) -> impl Iterator<Item = &'a Change> {
    let changes = changes.iter();
    changes.filter(move |change| folder.is_some_and(|folder| change.path.starts_with(folder)))
}

/// In estimated tokens.
#[derive(Clone, Copy, Serialize)]
struct Size {
    description: usize,
    body: usize,
    /// Only those that changed.
    references: usize,
}

#[derive(Clone, Copy, Serialize)]
pub struct SizeChange {
    before: Size,
    after: Size,
}

impl SizeChange {
    pub fn between(before: &Texts, after: &Texts) -> Self {
        Self {
            before: before.size(),
            after: after.size(),
        }
    }
}

impl fmt::Display for SizeChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { before, after } = self;
        let change = |old, new| format!("{} → {}", with_commas(old), with_commas(new));
        write!(
            f,
            "Estimated tokens before and after: description {}, body {}",
            change(before.description, after.description),
            change(before.body, after.body)
        )?;
        if before.references + after.references > 0 {
            let references = change(before.references, after.references);
            write!(f, ", changed references (read on demand) {references}")?;
        }
        f.write_str(".")
    }
}
