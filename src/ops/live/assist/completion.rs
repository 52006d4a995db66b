//! What could be typed at the cursor.

use serde_json::Value;

use super::Cursor;
use crate::analysis::cascade::{Cascade, MARKERS};
use crate::analysis::profile::tools;
use crate::analysis::project::library;
use crate::analysis::skill::keys::{ANNOTATIONS, CLAUDE_KEYS, SPEC_KEYS};
use crate::analysis::skill::{Role, Scope, Skill, strings};
use crate::base::diagnostic::rules;
use crate::base::text::{excerpt, yaml_flow};
use crate::base::{disk, schema};

/// The most skills to offer. Typing more of the name finds the others.
const MAX_SKILLS: usize = 300;
const DETAIL_CHARS: usize = 100;
const VALUE_CHARS: usize = 80;

/// The keys of `metadata` that skilldeck reads, and what each is for.
const METADATA_KEYS: [(&str, &str); 15] = [
    ("params", "JSON Schema of the arguments"),
    ("returns", "JSON Schema of the result"),
    ("role", "main, middleware or context"),
    ("tags", "Words to find it by"),
    ("anti_tags", "Subjects that it is not for"),
    ("triggers", "Phrases that call for it"),
    ("consumes", "What it needs from earlier steps"),
    ("outputs", "Keys that its result has"),
    ("tier", "Any text"),
    ("stability", "Any text"),
    ("version", "Any text"),
    ("tools", "required, optional and denied"),
    ("budget", "max_tool_calls and max_tokens"),
    ("escalation_path", "A condition to a skill"),
    ("lint-ignore", "Rules to leave out"),
];

pub struct Completion {
    /// The whole word, with the part that is already typed.
    pub label: String,
    /// What it is; may be empty.
    pub detail: String,
}

fn completion(label: impl Into<String>, detail: impl Into<String>) -> Completion {
    Completion {
        label: label.into(),
        detail: detail.into(),
    }
}

impl Cursor<'_> {
    /// What fits here and starts with the word that is being typed.
    pub fn completions(&self) -> Vec<Completion> {
        let mut completions = match self.enclosing_keys() {
            Some(keys) => self.in_frontmatter(&keys),
            None => self.in_body(),
        };
        let prefix = self.prefix();
        completions.retain(|completion| completion.label.starts_with(prefix));
        completions
    }

    fn in_body(&self) -> Vec<Completion> {
        let before = self.before_word();
        if before.ends_with(":arg[") {
            self.cascade()
                .get("params")
                .map(properties)
                .unwrap_or_default()
        } else if before.ends_with(":config[") {
            cascade_values(&self.cascade())
        } else if before.ends_with(":inline[") || before.ends_with("](") {
            self.own_files()
        } else {
            Vec::new()
        }
    }

    fn in_frontmatter(&self, keys: &[&str]) -> Vec<Completion> {
        match keys {
            [] => top_level_keys(),
            ["metadata"] => self.metadata_keys(),
            [.., "allowed-tools"] | [.., "tools", _] => self.tools(),
            [.., "$inherit"] | [.., "escalation_path", _] => self.skills(is_users_own),
            [.., "role"] => words(&["main", "middleware", "context"]),
            [.., "tools"] => words(&["required", "optional", "denied"]),
            [.., "budget"] => words(&["max_tool_calls", "max_tokens"]),
            [.., "lint-ignore"] => rule_names(),
            [.., "$merge", _] => words(&["replace", "shallow", "deep", "append", "prepend"]),
            [
                ..,
                "$order" | "$merge" | "$private" | "$public" | "$static" | "$dynamic" | "$remove",
            ] => {
                let cascade = self.cascade();
                cascade
                    .values
                    .keys()
                    .map(|key| completion(key, ""))
                    .collect()
            }
            [_, "$order", ..] => self.order_words(),
            ["metadata", middleware, inner_keys @ ..] => {
                self.middleware_args(middleware, inner_keys)
            }
            _ => Vec::new(),
        }
    }

    fn own_files(&self) -> Vec<Completion> {
        let mut completions = Vec::new();
        for file in self.snapshot.files_of(self.skill) {
            if let Ok(relative) = file.strip_prefix(self.skill.folder()) {
                completions.push(completion(disk::slashed(relative), ""));
            }
        }
        completions
    }

    fn metadata_keys(&self) -> Vec<Completion> {
        let mut completions = Vec::from(METADATA_KEYS.map(|(key, detail)| completion(key, detail)));
        completions.extend(words(&ANNOTATIONS));
        completions.extend(self.skills(is_middleware));
        completions
    }

    fn order_words(&self) -> Vec<Completion> {
        let mut completions = words(&["before", "after"]);
        completions.extend(words(&MARKERS));
        completions.extend(self.skills(is_middleware));
        completions
    }

    /// Claude Code's names for the built-in tools, and then every skill that can be called.
    fn tools(&self) -> Vec<Completion> {
        let mut completions = Vec::new();
        for tool in library::tools() {
            for alias in tools::aliases(tool) {
                if alias.starts_with(char::is_uppercase) {
                    completions.push(completion(alias, excerpt(&tool.description, DETAIL_CHARS)));
                }
            }
        }
        completions.extend(self.skills(is_callable));
        completions
    }

    /// A middleware's parameters, or under one of them its allowed values.
    fn middleware_args(&self, name: &str, inner_keys: &[&str]) -> Vec<Completion> {
        let Some(params) = self
            .snapshot
            .named(name)
            .and_then(|skill| skill.schema("params"))
        else {
            return Vec::new();
        };
        match inner_keys.first() {
            None => properties(params),
            Some(parameter) => words(&strings(&params["properties"][parameter]["enum"])),
        }
    }

    /// The other skills, in the project and the library, that `fits` accepts.
    fn skills(&self, fits: fn(&Skill) -> bool) -> Vec<Completion> {
        let prefix = self.prefix();
        let own = self.snapshot.skills().map(|skill| skill.as_ref());
        own.chain(library::all().map(|skill| skill.as_ref()))
            .filter(|skill| fits(skill) && skill.path != self.skill.path)
            .filter(|skill| skill.name.starts_with(prefix))
            .take(MAX_SKILLS)
            .map(|skill| completion(&skill.name, excerpt(&skill.description, DETAIL_CHARS)))
            .collect()
    }
}

fn is_users_own(skill: &Skill) -> bool {
    skill.scope != Scope::Library
}

fn is_middleware(skill: &Skill) -> bool {
    skill.role == Some(Role::Middleware)
}

fn is_callable(skill: &Skill) -> bool {
    library::is_tool(skill) || (is_users_own(skill) && skill.role.is_none())
}

fn words(words: &[&str]) -> Vec<Completion> {
    words.iter().map(|word| completion(*word, "")).collect()
}

fn top_level_keys() -> Vec<Completion> {
    let mut completions = words(&SPEC_KEYS);
    completions.extend(CLAUDE_KEYS.map(|key| completion(key, "Claude Code only")));
    completions
}

fn rule_names() -> Vec<Completion> {
    rules::all()
        .map(|rule| completion(rule.name, excerpt(rule.explanation(), DETAIL_CHARS)))
        .collect()
}

fn cascade_values(cascade: &Cascade) -> Vec<Completion> {
    let values = cascade.values.iter();
    values
        .map(|(key, resolved)| completion(key, excerpt(&yaml_flow(&resolved.value), VALUE_CHARS)))
        .collect()
}

/// The properties of a JSON Schema, each with its line of the schema's outline.
fn properties(schema: &Value) -> Vec<Completion> {
    let Some(properties) = schema["properties"].as_object() else {
        return Vec::new();
    };
    let lines = properties.keys().zip(schema::outline(schema));
    lines.map(|(name, line)| completion(name, line)).collect()
}
