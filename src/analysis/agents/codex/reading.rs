//! How Codex reads a skill and its `agents/openai.yaml`.

use super::MAX_NAME;
use super::policy::Policy;
use crate::analysis::agents::SkillFile;
use crate::analysis::agents::reading::{
    Cause, Dialect, Flaw, Keys, Reading, repeated, single_line,
};
use crate::analysis::skill::node::Node;
use crate::analysis::skill::{Skill, yaml};

/// Any other key may stand twice, and may hold anything.
const KEYS_READ: [&str; 3] = ["name", "description", "metadata"];

pub fn read(file: &SkillFile) -> Result<Reading, Flaw> {
    let skill = file.skill;
    let text = match skill.raw_bytes() {
        Some(bytes) => str::from_utf8(bytes)
            .map_err(|_| Flaw::new(Cause::Encoding, "the file is not UTF-8"))?,
        None => &skill.text,
    };
    let frontmatter = frontmatter(text).ok_or_else(|| Flaw::no_frontmatter(text))?;
    let keys = parse(&frontmatter, skill)
        .or_else(|flaw| parse(&quote_values(&frontmatter), skill).map_err(|_| flaw))?;

    let text_of = |key| single_line(keys.value(key).and_then(Node::text).unwrap_or_default());
    let mut name = text_of("name");
    if name.is_empty() {
        name = file.folder_name.to_owned();
    }
    if name.chars().count() > MAX_NAME {
        let why = format!("its name is longer than {MAX_NAME} characters");
        return Err(Flaw::new(Cause::Name, why));
    }
    let description = text_of("description");
    if description.is_empty() {
        return Err(Flaw::missing("description"));
    }
    let mut reading = Reading {
        name,
        description,
        ..Reading::default()
    };
    let policy = file.policy.map(Policy::of_text).unwrap_or_default();
    if policy.leaves_codex_out() {
        let why = "`products` in agents/openai.yaml leaves Codex out";
        return Err(Flaw::new(Cause::Other, why));
    }
    if policy.is_manual() {
        reading.manual = Some("agents/openai.yaml turns `allow_implicit_invocation` off".into());
    }
    Ok(reading)
}

/// A fence may be indented, also one inside a value.
fn frontmatter(text: &str) -> Option<String> {
    let mut lines = text.lines();
    if lines.next()?.trim() != "---" {
        return None;
    }
    let mut inside = Vec::new();
    for line in lines {
        if line.trim() == "---" {
            return Some(inside.join("\n"));
        }
        inside.push(line);
    }
    None
}

/// The keys that Codex reads must each stand once, and have their shape.
fn parse<'a>(frontmatter: &str, skill: &'a Skill) -> Result<Keys<'a>, Flaw> {
    let keys = Keys::parse(frontmatter, Dialect::Libyaml, skill)?;
    if let Some(key) = keys
        .repeated
        .iter()
        .find(|key| KEYS_READ.contains(&key.as_str()))
    {
        return Err(repeated(key));
    }
    for key in ["name", "description"] {
        if keys.get(key).is_some_and(|node| node.text().is_none()) {
            return Err(Flaw::not_text(key));
        }
    }
    if let Some(metadata) = keys.value("metadata") {
        if !metadata.is_map() {
            return Err(Flaw::new(Cause::Shape, "its `metadata` is not a map"));
        }
        let short = metadata.entry("short-description");
        if short.is_some_and(|entry| entry.node.text().is_none()) {
            return Err(Flaw::not_text("short-description"));
        }
    }
    Ok(keys)
}

/// Its second try: at any depth, a value that holds `: ` or starts like broken YAML is quoted.
fn quote_values(frontmatter: &str) -> String {
    let mut quoted = String::new();
    let mut block_margin = None;
    for line in frontmatter.lines() {
        let indent = line.len() - line.trim_start_matches(' ').len();
        let is_in_block =
            block_margin.is_some_and(|margin| indent > margin || line.trim().is_empty());
        let pair = if is_in_block {
            None
        } else {
            key_and_value(line)
        };
        if !is_in_block {
            block_margin = None;
        }
        match pair {
            Some((_, value)) if value.starts_with(['|', '>']) => {
                block_margin = Some(indent);
                quoted += line;
            }
            Some((key, value)) if needs_quotes(value) => {
                quoted += &format!("{key}: {}", yaml::quote(value));
            }
            _ => quoted += line,
        }
        quoted.push('\n');
    }
    quoted
}

/// The value comes without its comment.
fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_once(':')?;
    if !rest.starts_with(char::is_whitespace) {
        return None;
    }
    let end = rest.find(" #").or(rest.find("\t#")).unwrap_or(rest.len());
    Some((key, rest[..end].trim()))
}

fn needs_quotes(value: &str) -> bool {
    if value.starts_with(['"', '\'']) {
        return false;
    }
    let is_broken = value.starts_with(['[', '{', '@', '`']) && yaml::parse(value, 1).is_err();
    is_broken || value.contains(": ") || value.contains(":\t")
}
