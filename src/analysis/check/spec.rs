//! What the Agent Skills format asks of a skill's file and name.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use crate::analysis::skill::{Kind, Skill};

const MAX_NAME_CHARS: usize = 64;

/// Whether the skill is `NAME/SKILL.md`, the only form that other agents read.
pub fn is_portable(skill: &Skill) -> bool {
    skill.form.owns_folder && skill.kind() == Kind::Markdown
}

/// The text with each letter and its accents as one character. macOS often stores them apart, and
/// the format's validator takes the two forms as equal.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    text.nfc().collect::<String>().into()
}

/// Why a name is not valid, in words that complete "the name …".
pub fn name_fault(name: &str) -> Option<String> {
    let name = composed(name);
    let is_allowed = |c: char| c == '-' || (c.is_alphanumeric() && !c.is_uppercase());
    if let Some(c) = name.chars().find(|&c| !is_allowed(c)) {
        Some(format!(
            "has {c:?}; use lower-case letters, digits and hyphens"
        ))
    } else if name.is_empty() {
        Some("is empty".into())
    } else if name.chars().count() > MAX_NAME_CHARS {
        Some(format!("is longer than {MAX_NAME_CHARS} characters"))
    } else if name.split('-').any(str::is_empty) {
        Some("may have hyphens only singly, between words".into())
    } else {
        None
    }
}
