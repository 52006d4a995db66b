//! The frontmatter keys that have a meaning, and their shapes.

use serde_json::Value;

use super::node::{Entry, Node, Shape};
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
pub const ANNOTATIONS: [&str; 8] = [
    "$inherit", "$private", "$public", "$static", "$dynamic", "$merge", "$order", "$remove",
];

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
    pub value: Value,
    pub node: Node,
}

/// The value of a key with a meaning, if it has the shape for it. Other tools borrow `tools` and `role`.
fn shaped(key: &str, node: &Node) -> Option<Value> {
    let has_only = |keys: &[&str]| {
        node.is_map()
            && node
                .entries()
                .iter()
                .all(|entry| keys.contains(&entry.key.as_str()))
    };
    let is_list = matches!(node.shape, Shape::List(_));
    let fits = match key {
        "params" | "returns" => node.is_map(),
        "role" => matches!(node.text(), Some("main" | "middleware" | "context")),
        "tags" | "anti_tags" if !is_list && !node.is_null() => {
            return Some(
                node.text()?
                    .split(',')
                    .map(str::trim)
                    .filter(|tag| !tag.is_empty())
                    .collect(),
            );
        }
        "tags" | "anti_tags" | "triggers" | "consumes" | "outputs" if is_list => {
            return Some(node.texts()?.into());
        }
        "tier" | "stability" | "version" if !node.is_null() => return Some(node.text()?.into()),
        "tools" => has_only(&["required", "optional", "denied"]),
        "budget" => has_only(&["max_tool_calls", "max_tokens"]),
        "escalation_path" => {
            node.is_map()
                && node
                    .entries()
                    .iter()
                    .all(|entry| entry.node.text().is_some())
        }
        _ => false,
    };
    fits.then(|| node.to_json())
}

/// The skill's own metadata: well-shaped top-level keys, then `metadata`, which wins.
pub fn metadata(root: &Node, findings: &mut Findings) -> Vec<Field> {
    let field = |entry: &Entry, value| Field {
        key: entry.key.clone(),
        at: entry.at,
        value,
        node: entry.node.clone(),
    };
    let inner = root
        .entry("metadata")
        .map_or(&[][..], |entry| entry.node.entries());
    if let Some(entry) = root
        .entry("metadata")
        .filter(|entry| !entry.node.is_map() && !entry.node.is_null())
    {
        findings.add(
            &rules::WRONG_SHAPE,
            entry.at,
            "`metadata` must be a map of keys to values; this one is ignored",
        );
    }
    let outer = root
        .entries()
        .iter()
        .filter(|entry| !inner.iter().any(|winner| winner.key == entry.key));
    let mut fields: Vec<_> = outer
        .filter_map(|entry| Some(field(entry, shaped(&entry.key, &entry.node)?)))
        .collect();
    fields.extend(inner.iter().map(|entry| {
        field(
            entry,
            shaped(&entry.key, &entry.node).unwrap_or_else(|| entry.node.to_json()),
        )
    }));
    for entry in root.entries().iter().chain(inner) {
        near_misses_inside(entry, findings);
    }
    for entry in inner {
        if entry.key == "escalation_path"
            && !entry.node.is_null()
            && shaped(&entry.key, &entry.node).is_none()
        {
            findings.add(
                &rules::WRONG_SHAPE,
                entry.at,
                "`escalation_path` must map conditions to skills' names; this one is ignored",
            );
        }
        if let Some(near) =
            near_miss(&entry.key, ANNOTATIONS).filter(|_| entry.key.starts_with('$'))
        {
            findings.add(
                &rules::MISSPELT_KEY,
                entry.at,
                format!("`{}` is no annotation; did you mean `{near}`?", entry.key),
            );
        }
    }
    fields
}

/// A slip in `tools.denied` or `budget.max_tokens` would lift a limit in silence.
fn near_misses_inside(entry: &Entry, findings: &mut Findings) {
    let known: &[&str] = match entry.key.as_str() {
        "tools" => &["required", "optional", "denied"],
        "budget" => &["max_tool_calls", "max_tokens"],
        "role" => {
            if let Some(near) = entry
                .node
                .text()
                .and_then(|role| near_miss(role, ["main", "middleware", "context"]))
            {
                findings.add(
                    &rules::WRONG_SHAPE,
                    entry.node.at,
                    format!("this role means nothing; did you mean `{near}`?"),
                );
            }
            return;
        }
        _ => return,
    };
    for inner in entry.node.entries() {
        let near = near_miss(&inner.key, known.iter().copied())
            .or((inner.key == "deny").then_some("denied"));
        if let Some(near) = near {
            findings.add(
                &rules::MISSPELT_KEY,
                inner.at,
                format!(
                    "`{}.{}` has no effect; did you mean `{near}`?",
                    entry.key, inner.key
                ),
            );
        } else if entry.key == "tools"
            && known.contains(&inner.key.as_str())
            && inner.node.texts().is_none()
        {
            findings.add(
                &rules::WRONG_SHAPE,
                inner.at,
                format!(
                    "`tools.{}` must be a list of names; the rest is ignored",
                    inner.key
                ),
            );
        } else if entry.key == "budget"
            && known.contains(&inner.key.as_str())
            && !inner.node.to_json().is_u64()
        {
            findings.add(
                &rules::WRONG_SHAPE,
                inner.node.at,
                format!(
                    "`budget.{}` must be a whole number; it is ignored",
                    inner.key
                ),
            );
        }
    }
}

/// Flags slips in top-level keys. `Name` and `Description` are still read, under the right spelling.
pub fn respell(root: &mut Node, is_yaml: bool, findings: &mut Findings) {
    let present: Vec<_> = root
        .entries()
        .iter()
        .map(|entry| entry.key.clone())
        .collect();
    let Shape::Map(entries) = &mut root.shape else {
        return;
    };
    for entry in entries.iter_mut().filter(|entry| !is_known_key(&entry.key)) {
        if ANNOTATIONS.contains(&entry.key.as_str()) {
            findings.add(
                &rules::MISSPELT_KEY,
                entry.at,
                format!(
                    "`{}` has no effect here; move it under `metadata`",
                    entry.key
                ),
            );
        }
        let watched = SPEC_KEYS.into_iter().chain(CLAUDE_KEYS.into_iter().take(6));
        let Some(near) =
            near_miss(&entry.key, watched).filter(|near| !present.iter().any(|key| key == near))
        else {
            continue;
        };
        let diagnostic = findings.add(
            &rules::MISSPELT_KEY,
            entry.at,
            format!("agents do not read `{}`; did you mean `{near}`?", entry.key),
        );
        if entry.key.to_lowercase().replace('_', "-") == near.replace('_', "-") {
            // Respelling a key that grants tools or hides the skill would change what agents do.
            let end = Pos {
                column: entry.at.column + entry.key.chars().count(),
                ..entry.at
            };
            let is_bare = entry.node.at.line > end.line || entry.node.at.column <= end.column + 2;
            if is_yaml && is_bare && matches!(near, "name" | "description" | "license" | "metadata")
            {
                diagnostic.fix = Some(Fix::replace(format!("write `{near}`"), entry.at..end, near));
            }
            entry.key = near.to_owned();
        }
    }
}
