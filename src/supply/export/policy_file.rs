//! Codex's manual-only switch, `policy.allow_implicit_invocation` in `agents/openai.yaml`.
//!
//! The file is edited as text, so that its comments and layout survive. An edit is kept only if the
//! result reads as the old file with the switch off.

use serde_json::Value;

use crate::analysis::agents::Policy;
use crate::analysis::skill::node::Node;
use crate::analysis::skill::yaml;
use crate::base::diagnostic::Pos;

const POLICY: &str = "policy";
const SWITCH: &str = "allow_implicit_invocation";

/// Why the switch cannot be added to a file.
#[derive(Debug)]
pub struct Obstacle {
    pub at: Pos,
    pub why: String,
}

/// Whether the file keeps Codex from loading the skill unasked.
pub fn is_manual(text: &str) -> bool {
    yaml::parse(text, 1).is_ok_and(|document| document.root.to_json()[POLICY][SWITCH] == false)
}

/// The file with the switch off. An empty text gives a new file. One that Codex would ignore is
/// refused, since the switch would then do nothing.
pub fn made_manual(text: &str) -> Result<String, Obstacle> {
    let obstacle = |at, why: &str| Obstacle {
        at,
        why: why.to_owned(),
    };
    let document = yaml::parse(text, 1).map_err(|fault| obstacle(fault.at, &fault.message))?;
    if let Some(repeat) = document.repeats.first() {
        let why = format!("`{}` stands twice", repeat.lost.key);
        return Err(obstacle(repeat.winner_at, &why));
    }
    let root = &document.root;
    let mut wanted = root.to_json();
    let is_map_or_absent = |value: &Value| value.is_object() || value.is_null();
    if !is_map_or_absent(&wanted) || !is_map_or_absent(&wanted[POLICY]) {
        let why = "the file and its `policy` must both be maps";
        return Err(obstacle(root.at, why));
    }
    wanted[POLICY][SWITCH] = false.into();
    Policy::read(&wanted).map_err(|why| obstacle(root.at, &why))?;
    if is_manual(text) {
        return Ok(text.to_owned());
    }

    let is_right = |edited: &String| {
        yaml::parse(edited, 1).is_ok_and(|it| it.repeats.is_empty() && it.root.to_json() == wanted)
    };
    let edited = possible_edits(text, root).into_iter().find(is_right);
    edited.ok_or_else(|| obstacle(root.at, "its layout is too unusual to edit"))
}

/// The texts from which [`made_manual`] may have made this one by adding lines.
pub fn without_added_lines(text: &str) -> Vec<String> {
    let mut earlier = Vec::new();
    if let Some(rest) = text.strip_suffix(&policy_block()) {
        earlier.push(rest.to_owned());
    }
    let is_other = |line: &&str| line.trim() != format!("{SWITCH}: false");
    earlier.push(text.split_inclusive('\n').filter(is_other).collect());
    earlier
}

fn policy_block() -> String {
    format!("{POLICY}:\n  {SWITCH}: false\n")
}

/// One edit for each way in which the file may be laid out.
fn possible_edits(text: &str, root: &Node) -> Vec<String> {
    let Some(policy) = root.entry(POLICY) else {
        let is_line_open = !text.is_empty() && !text.ends_with('\n');
        let separator = if is_line_open { "\n" } else { "" };
        let mut edits = vec![format!("{text}{separator}{}", policy_block())];
        let entry = format!("\"{POLICY}\": {{\"{SWITCH}\": false}}");
        edits.extend(with_first_entry(text, root, &entry));
        return edits;
    };
    if let Some(switch) = policy.node.entry(SWITCH) {
        return with_value(text, switch.at, &switch.node, "false");
    }
    if policy.node.is_map() {
        return with_first_entry(text, &policy.node, &format!("{SWITCH}: false"));
    }
    with_value(
        text,
        policy.at,
        &policy.node,
        &format!("{{{SWITCH}: false}}"),
    )
}

/// The map may be a block, or stand in braces.
fn with_first_entry(text: &str, map: &Node, entry: &str) -> Vec<String> {
    let inserted =
        |offset: usize, new: &str| format!("{}{new}{}", &text[..offset], &text[offset..]);
    let mut edits = Vec::new();
    if let Some(first) = map.entries().first() {
        let margin = " ".repeat(first.at.column.saturating_sub(1));
        let line = format!("{entry}\n{margin}");
        edits.push(inserted(first.at.offset(text), &line));
    }
    let start = map.at.offset(text);
    if text[start..].starts_with('{') {
        edits.push(inserted(start + 1, &format!("{entry}, ")));
    }
    edits
}

/// The old value may be written, or be left out after the key's colon.
fn with_value(text: &str, key_at: Pos, old: &Node, value: &str) -> Vec<String> {
    let before = &text[..old.at.offset(text)];
    let after = &text[old.end.offset(text)..];
    let mut edits = vec![format!("{before}{value}{after}")];
    let (above, from_key) = text.split_at(key_at.offset(text));
    edits.push(above.to_owned() + &from_key.replacen(':', &format!(": {value}"), 1));
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `SWITCH` stands for the key.
    #[test]
    fn the_switch_is_merged_into_any_layout() {
        let cases = [
            ("", "policy:\n  SWITCH: false\n"),
            (
                "# Mine.\na: 1.10",
                "# Mine.\na: 1.10\npolicy:\n  SWITCH: false\n",
            ),
            (
                "policy:\n    é: [b] # c\nd: 1\n",
                "policy:\n    SWITCH: false\n    é: [b] # c\nd: 1\n",
            ),
            (
                "policy:\n  SWITCH: true # c\n",
                "policy:\n  SWITCH: false # c\n",
            ),
            (
                "policy:\n  SWITCH: \"false\"\n",
                "policy:\n  SWITCH: false\n",
            ),
            (
                "policy:\n  SWITCH:\na: 1\n",
                "policy:\n  SWITCH: false\na: 1\n",
            ),
            ("policy:\na: 1\n", "policy: {SWITCH: false}\na: 1\n"),
            ("policy: {}\n", "policy: {SWITCH: false, }\n"),
            ("policy: {a: b}\n", "policy: {SWITCH: false, a: b}\n"),
            (
                "{\"a\": 1}\n",
                "{\"policy\": {\"SWITCH\": false}, \"a\": 1}\n",
            ),
            (
                "a: 1\n...\n",
                "\"policy\": {\"SWITCH\": false}\na: 1\n...\n",
            ),
        ];
        for (before, after) in cases {
            let edited = made_manual(&before.replace("SWITCH", SWITCH)).unwrap();
            assert_eq!(edited, after.replace("SWITCH", SWITCH));
        }
    }

    #[test]
    fn a_file_that_codex_would_ignore_is_refused() {
        let texts = [
            "a: [",
            "interface: {}\ninterface: {}",
            "- a",
            "policy: strict",
            "interface: {display_name: [a]}",
            "dependencies: {tools: [x]}",
            "policy: {products: [codex, api]}",
        ];
        for text in texts {
            assert!(made_manual(text).is_err(), "{text}");
        }
    }
}
