//! What a revision is allowed to change: what it is there for, and what it was asked about.

use crate::analysis::profile::tools;
use crate::base::text::find_word;

/// What a revision is there to change.
const REVISABLE_KEYS: [&str; 12] = [
    "version",
    "description",
    "metadata",
    "allowed-tools",
    "tools",
    "params",
    "returns",
    "tags",
    "anti_tags",
    "triggers",
    "consumes",
    "outputs",
];
/// The beginnings of the words by which people speak of a denial.
const DENIAL_WORDS: [&str; 6] = ["deny", "deni", "disallow", "forbid", "allow ", "permit"];

pub struct Mandate {
    /// What `check` says. The keys that it names may change.
    advice: String,
    /// The user's, in lower case.
    instructions: String,
}

impl Mandate {
    pub fn new(advice: &str, instructions: &str) -> Self {
        Self {
            advice: advice.to_owned(),
            instructions: instructions.to_lowercase(),
        }
    }

    pub fn may_change(&self, key: &str) -> bool {
        if key == "disallowed-tools" {
            // Each of its entries is judged by itself.
            return true;
        }
        REVISABLE_KEYS.contains(&key)
            || self.advice.contains(&format!("`{key}`"))
            || self.mentions(key)
    }

    pub fn may_drop(&self, key: &str) -> bool {
        // "A better description" names the key, and does not mean that it should go.
        !["name", "description"].contains(&key) && self.mentions(key)
    }

    /// `entry` is as in `shell(rm *)`. To speak of a tool is not yet to ask that it be allowed.
    pub fn may_lift_denial(&self, entry: &str) -> bool {
        let tool = entry.split('(').next().unwrap_or(entry);
        let mut names = vec![tool, tools::own_name(tool)];
        names.extend(
            tools::builtin(tool)
                .map(|it| tools::aliases(it))
                .unwrap_or_default(),
        );
        let is_about_denials = DENIAL_WORDS
            .iter()
            .any(|word| self.instructions.contains(word));
        let is_about_all = ["denials", "denied", "disallowed-tools"]
            .iter()
            .any(|it| self.mentions(it));
        is_about_all || (is_about_denials && names.iter().any(|name| self.mentions(name)))
    }

    pub fn may_drop_comments(&self) -> bool {
        let is_about_them = self.mentions("comment") || self.mentions("comments");
        is_about_them && !self.mentions("keep")
    }

    fn mentions(&self, word: &str) -> bool {
        let word = word.to_lowercase();
        let spaced = word.replace(['-', '_'], " ");
        [word, spaced]
            .iter()
            .any(|word| find_word(&self.instructions, word).next().is_some())
    }
}
