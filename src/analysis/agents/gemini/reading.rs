//! How Gemini CLI reads a skill. Where YAML gives no name and description, it reads line by line.

use std::borrow::Cow;

use crate::analysis::agents::SkillFile;
use crate::analysis::agents::reading::{Dialect, Flaw, Keys, Reading, is_quoted};

pub fn read(file: &SkillFile) -> Result<Reading, Flaw> {
    let skill = file.skill;
    // Unlike the others, it honours the byte order mark of UTF-16.
    let text = match skill.raw_bytes() {
        Some(bytes) => encoding_rs::UTF_8.decode(bytes).0,
        None => Cow::Borrowed(&*skill.text),
    };
    let frontmatter = frontmatter(&text).ok_or_else(|| Flaw::no_frontmatter(&text))?;
    let keys = Keys::parse(frontmatter, Dialect::JsYaml, skill).unwrap_or_else(|_| Keys::none());
    let mut reading = match (keys.js_string("name"), keys.js_string("description")) {
        (Some(name), Some(description)) => Reading {
            name: name.to_owned(),
            description: description.to_owned(),
            ..Reading::default()
        },
        _ => read_by_line(frontmatter)?,
    };
    reading.name = reading.name.replace(|c| ":\\/<>*?\"|".contains(c), "-");
    Ok(reading)
}

fn frontmatter(text: &str) -> Option<&str> {
    let is_fence = |line: &str| {
        let line = line.strip_suffix('\n').unwrap_or(line);
        line.strip_suffix('\r')
            .unwrap_or(line)
            .trim_end_matches([' ', '\t'])
            == "---"
    };
    let (opening, rest) = text
        .strip_prefix('\u{feff}')
        .unwrap_or(text)
        .split_once('\n')?;
    if !is_fence(opening) {
        return None;
    }
    let mut length = 0;
    for line in rest.split_inclusive('\n') {
        // The line straight after the opening cannot close it.
        if length > 0 && is_fence(line) {
            return Some(&rest[..length - "\n".len()]);
        }
        length += line.len();
    }
    None
}

/// The two keys may have any case and any depth, and the last of each wins.
fn read_by_line(frontmatter: &str) -> Result<Reading, Flaw> {
    let mut name = None;
    let mut description = None;
    let mut lines = frontmatter.lines().peekable();
    while let Some(line) = lines.next() {
        if let Some(value) = value_of("name", line) {
            name = Some(unquote(value).to_owned());
        } else if let Some(value) = value_of("description", line) {
            let mut parts = Vec::new();
            if !matches!(value, "" | ">" | ">-" | ">+" | "|" | "|-" | "|+") {
                parts.push(value);
            }
            while let Some(next) = lines.next_if(|next| continues(line, next)) {
                parts.push(next.trim());
            }
            description = Some(unquote(&parts.join(" ")).to_owned());
        }
    }
    Ok(Reading {
        name: name.ok_or_else(|| Flaw::missing("name"))?,
        description: description.ok_or_else(|| Flaw::missing("description"))?,
        ..Reading::default()
    })
}

fn value_of<'a>(key: &str, line: &'a str) -> Option<&'a str> {
    let (written, value) = line.split_once(':')?;
    if !written.trim_matches([' ', '\t']).eq_ignore_ascii_case(key) {
        return None;
    }
    Some(value.trim())
}

/// Whether `line` is more of the description that starts on `first`.
fn continues(first: &str, line: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let is_key_character = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    let key = line.split_once(':').map_or("", |(key, _)| key.trim());
    let is_other_key =
        !key.is_empty() && key.chars().all(is_key_character) && indent(line) <= indent(first);
    let is_own_key = value_of("name", line)
        .or(value_of("description", line))
        .is_some();
    let is_blank_or_comment = line.trim().is_empty() || line.trim_start().starts_with('#');
    !(is_other_key || is_own_key || is_blank_or_comment)
}

fn unquote(text: &str) -> &str {
    if is_quoted(text) {
        &text[1..text.len() - 1]
    } else {
        text
    }
}
