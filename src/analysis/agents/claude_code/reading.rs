//! How Claude Code reads a skill. It loads nearly any file, and makes do with what it finds.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::analysis::agents::SkillFile;
use crate::analysis::agents::reading::{
    Cause, Dialect, Flaw, Keys, Reading, is_quoted, lossy_text,
};
use crate::analysis::skill::node::{Node, Shape};
use crate::analysis::skill::{Skill, yaml};
use crate::base::text::plain;

/// The most characters of a first line that stand in for a description.
const MAX_FIRST_LINE: usize = 100;

pub fn read(file: &SkillFile) -> Result<Reading, Flaw> {
    let text = lossy_text(file.skill);
    let parts = Parts::of(&text, file.skill);
    let keys = &parts.keys;
    let occasion = keys.value("when_to_use");
    let written = keys
        .value("description")
        .and_then(scalar)
        .unwrap_or_default();

    let mut misread = parts.flaw.clone();
    let mut description = written.trim().to_owned();
    if description.is_empty() {
        let flaw = misread.unwrap_or_else(|| match keys.value("description") {
            Some(node) if node.text().is_none() => Flaw::not_text("description"),
            _ => Flaw::missing("description"),
        });
        if file.is_in_plugin && occasion.is_none() {
            let why = format!("{}, and a plugin's skill needs a description", flaw.why);
            return Err(Flaw::new(flaw.cause, why));
        }
        description = first_line(parts.body);
        let why = format!("{}, so its first line describes it", flaw.why);
        misread = Some(Flaw::new(flaw.cause, why));
    }
    if let Some(occasion) = occasion {
        description = with_occasion(&description, occasion);
    }

    let mut reading = Reading {
        name: file.folder_name.to_owned(),
        alias: alias(keys, file.folder_name),
        description: as_listed(&description),
        is_hidden_from_user: keys
            .value("user-invocable")
            .is_some_and(|node| !node.is_switched_on()),
        misread,
        ..Reading::default()
    };
    if keys
        .value("disable-model-invocation")
        .is_some_and(Node::is_switched_on)
    {
        reading.manual = Some("`disable-model-invocation` is set".into());
    }
    if !file.is_in_plugin {
        reading.condition = keys.value("paths").and_then(condition);
    }
    Ok(reading)
}

struct Parts<'a> {
    keys: Keys<'a>,
    body: &'a str,
    flaw: Option<Flaw>,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str, skill: &'a Skill) -> Self {
        let Some((frontmatter, body)) = split(text) else {
            return Self {
                keys: Keys::none(),
                body: text,
                flaw: Some(Flaw::no_frontmatter(text)),
            };
        };
        let parsed = Keys::parse(frontmatter, Dialect::Bun, skill)
            .or_else(|_| Keys::parse(&quote_values(frontmatter), Dialect::Bun, skill));
        match parsed {
            Ok(keys) => Self {
                keys,
                body,
                flaw: early_end(frontmatter),
            },
            Err(flaw) => Self {
                keys: Keys::none(),
                body,
                flaw: early_end(frontmatter).or(Some(flaw)),
            },
        }
    }
}

/// The frontmatter ends at the next three dashes, wherever they stand.
fn split(text: &str) -> Option<(&str, &str)> {
    let (opening, rest) = text.split_once('\n')?;
    if opening.trim_end() != "---" {
        return None;
    }
    rest.split_once("---")
}

/// The flaw of a frontmatter that was ended by dashes in the middle of a line.
fn early_end(frontmatter: &str) -> Option<Flaw> {
    if frontmatter.is_empty() || frontmatter.ends_with('\n') {
        return None;
    }
    let line = frontmatter.matches('\n').count() + 2;
    let why = format!("the `---` on line {line} ends the frontmatter");
    Some(Flaw::new(Cause::Other, why))
}

/// Its second try: each top-level value with a character that means something to YAML is quoted.
fn quote_values(frontmatter: &str) -> String {
    let is_key = |key: &str| {
        key.bytes()
            .all(|byte| byte.is_ascii_alphabetic() || b"_-".contains(&byte))
    };
    let needs_quotes = |value: &str| {
        let is_special = |c| "{}[]*&#!|>%@`".contains(c);
        !is_quoted(value)
            && (value.contains(is_special) || value.contains(": ") || value.starts_with(','))
    };
    let mut quoted = String::new();
    for line in frontmatter.lines() {
        let unindented = line.trim_start_matches('\t');
        quoted += &"  ".repeat(line.len() - unindented.len());
        match line.split_once(':') {
            Some((key, value))
                if is_key(key)
                    && value.starts_with([' ', '\t'])
                    && needs_quotes(value.trim_start()) =>
            {
                quoted += &format!("{key}: \"{}\"", yaml::escape(value.trim_start()));
            }
            _ => quoted += unindented,
        }
        quoted.push('\n');
    }
    quoted
}

/// Text, or a number or a boolean as JavaScript writes it.
fn scalar(node: &Node) -> Option<Cow<'_, str>> {
    match &node.shape {
        Shape::Text(text) => Some(text.into()),
        Shape::Plain(_) => Some(plain(&node.to_json()).into()),
        Shape::List(_) | Shape::Map(_) => None,
    }
}

fn first_line(body: &str) -> String {
    let mut lines = body
        .split('\n')
        .map(|line| line.trim_start_matches('\u{feff}').trim());
    let Some(mut line) = lines.find(|line| !line.is_empty()) else {
        return "Skill".into();
    };
    let title = line.trim_start_matches('#');
    if title.starts_with(char::is_whitespace) {
        line = title.trim_start();
    }
    if line.chars().count() <= MAX_FIRST_LINE {
        return line.to_owned();
    }
    let start = line.chars().take(MAX_FIRST_LINE - "...".len());
    start.chain("...".chars()).collect()
}

pub fn with_occasion(description: &str, occasion: &Node) -> String {
    let items = occasion.items().iter();
    let texts: Vec<_> = items.map(|item| scalar(item).unwrap_or_default()).collect();
    format!("{description} - {}", texts.join(","))
}

/// Each run of line ends, tabs and other invisible characters is a space, and tags are escaped.
fn as_listed(description: &str) -> String {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]+").unwrap()
    });
    let is_plain = description
        .bytes()
        .all(|byte| (b' '..=b'~').contains(&byte));
    let visible = if is_plain {
        Cow::Borrowed(description)
    } else {
        INVISIBLE.replace_all(description, " ")
    };
    if !visible.contains(['<', '>']) {
        return visible.into_owned();
    }
    visible.replace('<', "&lt;").replace('>', "&gt;")
}

/// A skill is named after its folder. A `name` that differs is a second one, if it can be typed.
fn alias(keys: &Keys, folder_name: &str) -> Option<String> {
    let name = scalar(keys.value("name")?)?;
    let can_be_typed = !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '/');
    if name == folder_name || !can_be_typed {
        return None;
    }
    Some(name.into_owned())
}

fn condition(paths: &Node) -> Option<String> {
    let mut patterns = Vec::new();
    for item in paths.items() {
        if let Value::String(text) = item.to_json() {
            patterns.extend(text.split(',').map(|pattern| pattern.trim().to_owned()));
        }
    }
    patterns.retain(|pattern| !pattern.is_empty());
    if patterns.iter().all(|pattern| pattern == "**") {
        return None;
    }
    let patterns = patterns.join(", ");
    Some(format!(
        "`paths` holds it back until the work touches {patterns}"
    ))
}
