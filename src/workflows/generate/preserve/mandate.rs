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
/// Keys that are everyday words too. Instructions mean the key only if they show it to be one.
const EVERYDAY_KEYS: [&str; 7] = [
    "agent",
    "arguments",
    "context",
    "effort",
    "model",
    "paths",
    "shell",
];
const REMOVING: &[&str] = &["remove", "drop", "delete", "strip", "lift", "clear", "rid"];
const CHANGING: &[&str] = &[
    "change", "set", "switch", "replace", "update", "fix", "mend", "make",
];
const ALLOWING: &[&str] = &["allow", "permit", "enable", "unblock"];
/// A clause with one of these asks that something stay.
const KEEPING: &[&str] = &[
    "keep", "leave", "preserve", "retain", "never", "not", "no", "don't", "don’t", "without",
    "except",
];

pub struct Mandate {
    /// What `check` says. The keys that it names may change.
    advice: String,
    /// The clauses of the user's instructions that could ask for a change, in lower case.
    requests: Vec<String>,
}

impl Mandate {
    pub fn new(advice: &str, instructions: &str) -> Self {
        let instructions = instructions.to_lowercase().replace(" but ", ";");
        let clauses = instructions.split(['.', ',', ';', '!', '\n']);
        Self {
            advice: advice.to_owned(),
            requests: clauses
                .filter(|clause| !has_any(clause, KEEPING))
                .map(str::to_owned)
                .collect(),
        }
    }

    pub fn may_change(&self, key: &str) -> bool {
        if key == "disallowed-tools" {
            // Each of its entries is judged by itself.
            return true;
        }
        REVISABLE_KEYS.contains(&key)
            || self.advice.contains(&format!("`{key}`"))
            || self.asks_to(CHANGING).any(|clause| names_key(clause, key))
            || self.asks_to(REMOVING).any(|clause| names_key(clause, key))
    }

    pub fn may_drop(&self, key: &str) -> bool {
        // "Remove jargon from the description" names the key, and does not mean that it should go.
        !["name", "description"].contains(&key)
            && self.asks_to(REMOVING).any(|clause| names_key(clause, key))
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
        let denials = ["denial", "denials", "denied tools", "disallowed-tools"];
        self.asks_to(ALLOWING).any(|clause| has_any(clause, &names))
            || self
                .asks_to(REMOVING)
                .any(|clause| has_any(clause, &denials))
    }

    pub fn may_drop_comments(&self) -> bool {
        self.asks_to(REMOVING)
            .any(|clause| has_any(clause, &["comment", "comments"]))
    }

    /// The clauses that have one of these verbs.
    fn asks_to(&self, verbs: &[&str]) -> impl Iterator<Item = &str> {
        let clauses = self.requests.iter().map(String::as_str);
        clauses.filter(move |clause| has_any(clause, verbs))
    }
}

fn names_key(clause: &str, key: &str) -> bool {
    if !EVERYDAY_KEYS.contains(&key) {
        return has_any(clause, &[key]);
    }
    clause.contains(&format!("`{key}"))
        || clause.contains(&format!("{key}:"))
        || (has_any(clause, &[key]) && has_any(clause, &["key", "field", "frontmatter"]))
}

fn has_any(clause: &str, words: &[&str]) -> bool {
    words.iter().any(|word| {
        let word = word.to_lowercase();
        let spaced = word.replace(['-', '_'], " ");
        [word, spaced]
            .iter()
            .any(|word| find_word(clause, word).next().is_some())
    })
}
