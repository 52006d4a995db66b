//! The frontmatter keys that have a meaning, and their shapes.

use serde_json::Value;

use super::node::{Entry, Node, Shape};
use super::{Kind, Role};
use crate::base::diagnostic::{Findings, Fix, Pos, rules};
use crate::base::text::near_miss;

/// The Agent Skills format's own keys.
pub const SPEC_KEYS: [&str; 6] = [
    "name",
    "description",
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
];

/// Keys that Claude Code adds.
pub const CLAUDE_KEYS: [&str; 14] = [
    "when_to_use",
    "argument-hint",
    "arguments",
    "disable-model-invocation",
    "user-invocable",
    "disallowed-tools",
    "model",
    "effort",
    "context",
    "agent",
    "background",
    "hooks",
    "paths",
    "shell",
];

/// The keys under `metadata` that steer the cascade, and are no values themselves.
pub const ANNOTATIONS: [&str; 8] = [
    "$inherit", "$private", "$public", "$static", "$dynamic", "$merge", "$order", "$remove",
];

/// How many of [`CLAUDE_KEYS`], from the start, typos are reported for. The rest are short words
/// that an author's own key could resemble.
const DISTINCTIVE_CLAUDE_KEYS: usize = 6;

const TOOLS_KEYS: [&str; 3] = ["required", "optional", "denied"];
const BUDGET_KEYS: [&str; 2] = ["max_tool_calls", "max_tokens"];

/// Whether a top-level key is one that some agent reads, or that authors commonly write.
pub fn is_known_key(key: &str) -> bool {
    SPEC_KEYS.contains(&key)
        || CLAUDE_KEYS.contains(&key)
        || matches!(key, "version" | "tags" | "author" | "allowedTools")
}

/// One key of a skill's own metadata.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub key: String,
    pub at: Pos,
    /// The value as it is meant: `tags: a, b` is a list here.
    pub value: Value,
    /// The value as it was written.
    pub node: Node,
}

impl Field {
    fn new(entry: &Entry, value: Value) -> Self {
        Self {
            key: entry.key.clone(),
            at: entry.at,
            value,
            node: entry.node.clone(),
        }
    }
}

/// The skill's own metadata: the top-level keys that skilldeck understands, and then all that is
/// under `metadata`, which wins.
pub(super) fn metadata(root: &Node, findings: &mut Findings) -> Vec<Field> {
    let nested = nested_entries(root, findings);
    let mut fields = Vec::new();
    for entry in root.entries() {
        let is_overridden = nested.iter().any(|winner| winner.key == entry.key);
        if !is_overridden && let Some(value) = understood_value(entry) {
            fields.push(Field::new(entry, value));
        }
    }
    for entry in nested {
        let value = understood_value(entry).unwrap_or_else(|| entry.node.to_json());
        fields.push(Field::new(entry, value));
    }

    // A typo in one of these would silently lift a limit or a guard.
    for entry in root.entries().iter().chain(nested) {
        match entry.key.as_str() {
            "tools" => check_tools(entry, findings),
            "budget" => check_budget(entry, findings),
            "role" => check_role(entry, findings),
            _ => {}
        }
    }
    for entry in nested {
        check_nested_key(entry, findings);
    }
    fields
}

/// The entries under `metadata`.
fn nested_entries<'a>(root: &'a Node, findings: &mut Findings) -> &'a [Entry] {
    let Some(entry) = root.entry("metadata") else {
        return &[];
    };
    if !entry.node.is_map() && !entry.node.is_null() {
        let message = "`metadata` must be a map of keys to values; this one is ignored";
        findings.add(&rules::WRONG_SHAPE, entry.at, message);
    }
    entry.node.entries()
}

/// The value of a key that skilldeck gives a meaning, if it has the shape for that meaning. Other
/// tools use `tools` and `role` for other things.
fn understood_value(entry: &Entry) -> Option<Value> {
    let node = &entry.node;
    let children = node.entries();
    let has_only = |keys: &[&str]| children.iter().all(|child| keys.contains(&&*child.key));
    let has_only_scalars = || children.iter().all(|child| child.node.text().is_some());
    match entry.key.as_str() {
        "params" | "returns" if node.is_map() => Some(node.to_json()),
        "tools" if node.is_map() && has_only(&TOOLS_KEYS) => Some(node.to_json()),
        "budget" if node.is_map() && has_only(&BUDGET_KEYS) => Some(node.to_json()),
        "escalation_path" if node.is_map() && has_only_scalars() => Some(node.to_json()),
        "role" if node.text().and_then(Role::parse).is_some() => Some(node.to_json()),
        "tags" | "anti_tags" | "triggers" | "consumes" | "outputs" if node.is_list() => {
            Some(node.texts()?.into())
        }
        "tags" | "anti_tags" if !node.is_null() => {
            let tags = node.text()?.split(',').map(str::trim);
            Some(tags.filter(|tag| !tag.is_empty()).collect())
        }
        "tier" | "stability" | "version" if !node.is_null() => Some(node.text()?.into()),
        _ => None,
    }
}

fn check_tools(tools: &Entry, findings: &mut Findings) {
    for list in tools.node.entries() {
        let key = list.key.as_str();
        if let Some(near) = suggest_key(key, &TOOLS_KEYS) {
            let message = format!("`tools.{key}` has no effect; did you mean `{near}`?");
            findings.add(&rules::MISSPELT_KEY, list.at, message);
        } else if TOOLS_KEYS.contains(&key) && list.node.texts().is_none() {
            let message = format!("`tools.{key}` must be a list of names; the rest is ignored");
            findings.add(&rules::WRONG_SHAPE, list.at, message);
        }
    }
}

fn check_budget(budget: &Entry, findings: &mut Findings) {
    for limit in budget.node.entries() {
        let key = limit.key.as_str();
        if let Some(near) = suggest_key(key, &BUDGET_KEYS) {
            let message = format!("`budget.{key}` has no effect; did you mean `{near}`?");
            findings.add(&rules::MISSPELT_KEY, limit.at, message);
        } else if BUDGET_KEYS.contains(&key) && !limit.node.to_json().is_u64() {
            let message = format!("`budget.{key}` must be a whole number; it is ignored");
            findings.add(&rules::WRONG_SHAPE, limit.node.at, message);
        }
    }
}

fn suggest_key(key: &str, known: &[&'static str]) -> Option<&'static str> {
    // A natural mistake, but too many letters away to pass for a typo.
    if key == "deny" {
        return Some("denied");
    }
    near_miss(key, known.iter().copied())
}

fn check_role(role: &Entry, findings: &mut Findings) {
    if let Some(word) = role.node.text()
        && let Some(near) = near_miss(word, Role::WORDS)
    {
        let message = format!("this role means nothing; did you mean `{near}`?");
        findings.add(&rules::WRONG_SHAPE, role.node.at, message);
    }
}

fn check_nested_key(entry: &Entry, findings: &mut Findings) {
    let key = entry.key.as_str();
    if key == "escalation_path" && !entry.node.is_null() && understood_value(entry).is_none() {
        let message = "`escalation_path` must map conditions to skills' names; this one is ignored";
        findings.add(&rules::WRONG_SHAPE, entry.at, message);
    }
    if key.starts_with('$')
        && let Some(near) = near_miss(key, ANNOTATIONS)
    {
        let message = format!("`{key}` is no annotation; did you mean `{near}`?");
        findings.add(&rules::MISSPELT_KEY, entry.at, message);
    }
}

/// Flags misspelt top-level keys. One that is wrong only in its case or its `_`, such as `Name`, is
/// renamed in the tree, so that it is still read.
pub(super) fn respell(root: &mut Node, kind: Kind, findings: &mut Findings) {
    let written_keys: Vec<_> = root.entries().iter().map(|e| e.key.clone()).collect();
    let Shape::Map(entries) = &mut root.shape else {
        return;
    };
    for entry in entries.iter_mut().filter(|entry| !is_known_key(&entry.key)) {
        let key = entry.key.as_str();
        if ANNOTATIONS.contains(&key) {
            let message = format!("`{key}` has no effect here; move it under `metadata`");
            findings.add(&rules::MISSPELT_KEY, entry.at, message);
        }
        let claude_keys = CLAUDE_KEYS.into_iter().take(DISTINCTIVE_CLAUDE_KEYS);
        let Some(near) = near_miss(key, SPEC_KEYS.into_iter().chain(claude_keys)) else {
            continue;
        };
        if written_keys.iter().any(|written| written == near) {
            continue;
        }
        let message = format!("most agents do not read `{key}`; did you mean `{near}`?");
        let diagnostic = findings.add(&rules::MISSPELT_KEY, entry.at, message);
        if key.to_lowercase().replace('_', "-") == near.replace('_', "-") {
            if kind == Kind::Markdown {
                diagnostic.fix = spelling_fix(entry, near);
            }
            entry.key = near.to_owned();
        }
    }
}

fn spelling_fix(entry: &Entry, right_key: &str) -> Option<Fix> {
    // Respelling a key that grants tools or hides the skill would change what agents do.
    if !matches!(right_key, "name" | "description" | "license" | "metadata") {
        return None;
    }
    let key_end = Pos {
        line: entry.at.line,
        column: entry.at.column + entry.key.chars().count(),
    };
    // If the value starts any later, the key may be in quotes, and so not end there.
    let value = entry.node.at;
    if value.line <= key_end.line && value.column > key_end.column + ": ".len() {
        return None;
    }
    let title = format!("write `{right_key}`");
    Some(Fix::replace(title, entry.at..key_end, right_key))
}
