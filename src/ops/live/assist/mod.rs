//! Completion, hover and go-to-definition, for the built-in editor and the language server. They go by
//! indentation, because frontmatter that is being typed rarely parses.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::keys::{ANNOTATIONS, CLAUDE_KEYS, SPEC_KEYS};
use crate::analysis::skill::{Role, Skill, strings};
use crate::base::diagnostic::Pos;
use crate::base::text::{excerpt, flow};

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

pub struct Cursor<'a> {
    pub snapshot: &'a Snapshot,
    /// The last version that could be read.
    pub skill: &'a Arc<Skill>,
    pub text: &'a str,
    pub at: Pos,
}

/// A label and what it is.
pub type Completion = (String, String);

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "-_$./".contains(c)
}

fn key_of(line: &str) -> Option<&str> {
    Some(line.split_once(':')?.0.trim().trim_matches(['"', '\'']))
}

impl Cursor<'_> {
    /// The line before the cursor, and after.
    fn line(&self) -> (&str, &str) {
        let (before, after) = self.text.split_at(self.at.offset(self.text));
        (
            before.rsplit('\n').next().unwrap_or_default(),
            after.split('\n').next().unwrap_or_default(),
        )
    }

    /// The part of the word that is before the cursor.
    pub fn prefix(&self) -> &str {
        let before = self.line().0;
        &before[before.trim_end_matches(is_word).len()..]
    }

    /// The word is all that its line holds so far, in YAML frontmatter, so it is to be a key.
    pub fn is_at_new_key(&self) -> bool {
        let (before, after) = self.line();
        self.skill.kind() == crate::analysis::skill::Kind::Markdown
            && before.trim_start() == self.prefix()
            && after.trim().is_empty()
            && self.keys().is_some()
    }

    fn word(&self) -> String {
        format!(
            "{}{}",
            self.prefix(),
            self.line()
                .1
                .split(|c| !is_word(c))
                .next()
                .unwrap_or_default()
        )
    }

    /// The keys that the cursor lies under; `None` outside the frontmatter.
    fn keys(&self) -> Option<Vec<&str>> {
        let lines: Vec<_> = self.text.split('\n').take(self.at.line - 1).collect();
        (self.skill.kind() == crate::analysis::skill::Kind::Code
            || lines.iter().filter(|line| line.trim_end() == "---").count() == 1)
            .then_some(())?;
        let (before, indent_of) = (self.line().0, |line: &str| {
            line.len() - line.trim_start_matches([' ', '-']).len()
        });
        let (mut keys, mut indent): (Vec<_>, _) =
            (key_of(before).into_iter().collect(), indent_of(before));
        for line in lines
            .iter()
            .rev()
            .filter(|line| !line.trim_start().starts_with('#'))
        {
            if let Some(key) = key_of(line).filter(|_| indent_of(line) < indent) {
                keys.insert(0, key);
                indent = indent_of(line);
            }
        }
        Some(keys)
    }

    pub fn completions(&self) -> Vec<Completion> {
        let (snapshot, cascade) = (self.snapshot, Cascade::resolve(self.snapshot, self.skill));
        let words = |words: &[&str]| {
            words
                .iter()
                .map(|word| (word.to_string(), String::new()))
                .collect::<Vec<_>>()
        };
        let skills = |keep: &dyn Fn(&Skill) -> bool| {
            let all = snapshot
                .skills()
                .chain(library::all().map(|skill| -> &_ { skill }))
                .filter(|skill| keep(skill) && skill.path != self.skill.path);
            all.filter(|skill| skill.name.starts_with(self.prefix()))
                .take(300)
                .map(|skill| (skill.name.clone(), excerpt(&skill.description, 100)))
                .collect::<Vec<_>>()
        };
        let properties = |schema: &Value| {
            schema["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, _)| name.clone())
                .zip(crate::base::schema::outline(schema))
                .collect::<Vec<_>>()
        };
        let (lead, is_own) = (self.line().0.trim_end_matches(is_word), |skill: &Skill| {
            skill.scope != crate::analysis::skill::Scope::Library
        });
        let mut all = match self.keys().as_deref() {
            None if lead.ends_with(":arg[") => {
                cascade.get("params").map(properties).unwrap_or_default()
            }
            None if lead.ends_with(":config[") => cascade
                .values
                .iter()
                .map(|(key, resolved)| (key.clone(), excerpt(&flow(&resolved.value), 80)))
                .collect(),
            None if lead.ends_with(":inline[") || lead.ends_with("](") => snapshot
                .files_of(self.skill)
                .iter()
                .filter_map(|file| {
                    Some((
                        crate::base::disk::slashed(file.strip_prefix(self.skill.folder()).ok()?),
                        String::new(),
                    ))
                })
                .collect(),
            None => Vec::new(),
            Some([]) => [
                words(&SPEC_KEYS),
                CLAUDE_KEYS
                    .map(|key| (key.into(), "Claude Code only".into()))
                    .into(),
            ]
            .concat(),
            Some(["metadata"]) => [
                METADATA_KEYS
                    .map(|(key, about)| (key.into(), about.into()))
                    .into(),
                words(&ANNOTATIONS),
                skills(&|skill| skill.role == Some(Role::Middleware)),
            ]
            .concat(),
            Some([.., "allowed-tools"] | [.., "tools", _]) => {
                let aliases = library::tools().flat_map(|tool| {
                    crate::analysis::profile::tools::aliases(tool)
                        .into_iter()
                        .filter(|name| name.starts_with(char::is_uppercase))
                        .map(|name| (name.to_owned(), excerpt(&tool.description, 100)))
                });
                aliases
                    .chain(skills(&|skill| {
                        library::is_tool(skill) || (is_own(skill) && skill.role.is_none())
                    }))
                    .collect()
            }
            Some([.., "$inherit"] | [.., "escalation_path", _]) => skills(&is_own),
            Some([.., "role"]) => words(&["main", "middleware", "context"]),
            Some([.., "tools"]) => words(&["required", "optional", "denied"]),
            Some([.., "budget"]) => words(&["max_tool_calls", "max_tokens"]),
            Some([.., "lint-ignore"]) => crate::base::diagnostic::rules::all()
                .map(|rule| (rule.name.into(), excerpt(rule.explanation(), 100)))
                .collect(),
            Some([.., "$merge", _]) => words(&["replace", "shallow", "deep", "append", "prepend"]),
            Some(
                [
                    ..,
                    "$order" | "$merge" | "$private" | "$public" | "$static" | "$dynamic"
                    | "$remove",
                ],
            ) => cascade
                .values
                .keys()
                .map(|key| (key.clone(), String::new()))
                .collect(),
            Some([_, "$order", ..]) => [
                words(&["before", "after"]),
                words(&crate::analysis::cascade::MARKERS),
                skills(&|skill| skill.role == Some(Role::Middleware)),
            ]
            .concat(),
            Some(["metadata", name, rest @ ..]) => {
                match (
                    snapshot
                        .named(name)
                        .and_then(|middleware| middleware.schema("params")),
                    rest,
                ) {
                    (Some(params), []) => properties(params),
                    (Some(params), [key, ..]) => {
                        words(&strings(&params["properties"][key]["enum"]))
                    }
                    _ => Vec::new(),
                }
            }
            Some(_) => Vec::new(),
        };
        all.retain(|(label, _)| label.starts_with(self.prefix()));
        all
    }

    /// The key of the cascade under the cursor, or else the skill or tool that the word names.
    pub fn hover(&self) -> Option<String> {
        let (word, cascade) = (self.word(), Cascade::resolve(self.snapshot, self.skill));
        let is_meant = self.keys().is_some()
            || self
                .line()
                .0
                .trim_end_matches(is_word)
                .ends_with(":config[");
        let value = cascade.values.get(&word).map(|resolved| {
            let others = resolved
                .merged
                .iter()
                .map(|part| ("merged", part))
                .chain(resolved.replaced.iter().map(|old| ("replaces", old)));
            let others: String = others
                .map(|(how, other)| {
                    format!(
                        "\n{how} {} from {} ({})",
                        excerpt(&flow(&other.value), 200),
                        other.origin,
                        other.origin.place()
                    )
                })
                .collect();
            format!(
                "{word}: {}\nfrom {} ({}){others}",
                excerpt(&flow(&resolved.value), 400),
                resolved.origin,
                resolved.origin.place()
            )
        });
        let named = tools::callee(self.snapshot, &word).map(|skill| {
            [
                vec![format!("{}: {}", skill.name, skill.description)],
                skill
                    .schema("params")
                    .map(crate::base::schema::outline)
                    .unwrap_or_default(),
            ]
            .concat()
            .join("\n")
        });
        Some(
            value
                .into_iter()
                .chain(named)
                .collect::<Vec<_>>()
                .join("\n\n"),
        )
        .filter(|text| is_meant && !text.is_empty())
    }

    pub fn definition(&self) -> Option<(Arc<Path>, Pos)> {
        let word = self.word();
        // On a link's label, its target is meant.
        let target = self
            .line()
            .1
            .split_once("](")
            .filter(|(label, _)| !label.contains(['[', ']']))
            .and_then(|(_, rest)| rest.split([')', '#', ' ']).next());
        let file = crate::base::disk::normalize(
            &self
                .skill
                .folder()
                .join(target.unwrap_or(word.trim_end_matches('.'))),
        );
        let linked = self
            .snapshot
            .files_within(&file)
            .next()
            .filter(|found| ***found == *file)
            .map(|found| (found.clone(), Pos::START));
        let named =
            || tools::callee(self.snapshot, &word).map(|skill| (skill.path.clone(), Pos::START));
        let origin = || {
            Cascade::resolve(self.snapshot, self.skill)
                .values
                .get(&word)
                .map(|resolved| (resolved.origin.path.clone(), resolved.origin.at))
        };
        linked.or_else(named).or_else(origin)
    }
}
