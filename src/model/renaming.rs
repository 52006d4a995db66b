//! Lets a recording outlive the rename of a skill or of a file.
//!
//! A recording's keys are hashes of what the model was sent, so they cannot be rewritten without
//! running it. The recording notes what the rename changed instead. A request matches if it is the
//! recorded one once those changes are taken back, and any other edit still makes it stale.

use std::collections::BTreeSet;

use aho_corasick::{AhoCorasick, MatchKind};
use serde::{Deserialize, Serialize};

use crate::base::text::replace_word;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Renaming {
    /// Of the skill's files.
    pub fingerprint: Replacement,
    /// As they are written in the skill and its cases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<Replacement>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Replacement>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Replacement {
    pub was: String,
    pub now: String,
}

impl Renaming {
    /// The new name or path may also have stood in the text before, so each is tried both ways.
    fn earlier_forms(&self, text: &str) -> Vec<String> {
        let mut forms = vec![take_back(text, &[&self.fingerprint])];
        let with_paths: Vec<_> = self.paths.iter().chain([&self.fingerprint]).collect();
        let with_old_paths = take_back(text, &with_paths);
        if let Some(name) = &self.name {
            forms.push(replace_word(&with_old_paths, &name.now, &name.was));
        }
        forms.push(with_old_paths);
        forms
    }
}

/// What the text may have been before the last of these renames, the last two, and so on.
pub fn earlier_forms(renamings: &[Renaming], text: &str) -> BTreeSet<String> {
    let mut forms = BTreeSet::from([text.to_owned()]);
    for renaming in renamings.iter().rev() {
        let earlier: Vec<_> = forms
            .iter()
            .flat_map(|it| renaming.earlier_forms(it))
            .collect();
        forms.extend(earlier);
        if forms.len() > MAX_FORMS {
            break;
        }
    }
    forms
}

/// A stranger's recording could otherwise ask for any number.
const MAX_FORMS: usize = 64;

/// All at once, so that one replacement never works on the result of another.
fn take_back(text: &str, replacements: &[&Replacement]) -> String {
    let usable: Vec<_> = replacements
        .iter()
        .filter(|it| !it.now.is_empty())
        .collect();
    let old_texts: Vec<_> = usable.iter().map(|it| &it.was).collect();
    let finder = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(usable.iter().map(|it| &it.now));
    finder.map_or_else(|_| text.to_owned(), |it| it.replace_all(text, &old_texts))
}
