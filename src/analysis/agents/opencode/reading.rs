//! How OpenCode reads a skill. It needs valid YAML, and mends only a colon in a value.

use crate::analysis::agents::SkillFile;
use crate::analysis::agents::reading::{Dialect, Flaw, Keys, Reading, lossy_text};

pub fn read(file: &SkillFile) -> Result<Reading, Flaw> {
    let text = lossy_text(file.skill);
    let frontmatter = frontmatter(&text).ok_or_else(|| Flaw::no_frontmatter(&text))?;
    let keys = Keys::parse(frontmatter, Dialect::JsYaml, file.skill)
        .or_else(|_| Keys::parse(&as_blocks(frontmatter), Dialect::JsYaml, file.skill))?;
    let text_of = |key| match keys.js_string(key) {
        Some(text) => Ok(text.to_owned()),
        None if keys.value(key).is_some() => Err(Flaw::not_text(key)),
        None => Err(Flaw::missing(key)),
    };
    Ok(Reading {
        name: text_of("name")?,
        description: text_of("description")?,
        ..Reading::default()
    })
}

/// It ends at the first line that starts with three dashes, or else with the file.
fn frontmatter(text: &str) -> Option<&str> {
    let (opening, rest) = text.split_once('\n')?;
    let language = opening.strip_prefix("---")?.trim();
    if !matches!(language, "" | "yaml" | "yml") {
        return None;
    }
    if rest.starts_with("---") {
        return Some("");
    }
    Some(&rest[..rest.find("\n---").unwrap_or(rest.len())])
}

/// Its second try: a top-level value with a colon becomes a block, unless its key has a hyphen.
fn as_blocks(frontmatter: &str) -> String {
    let is_key = |key: &str| {
        let is_word = key
            .trim_end()
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_word && key.starts_with(|c: char| !c.is_ascii_digit() && c != ' ')
    };
    let mut mended = String::new();
    for line in frontmatter.lines() {
        match line.split_once(':') {
            Some((key, value))
                if is_key(key)
                    && value.contains(':')
                    && !value.trim_start().starts_with(['"', '\'']) =>
            {
                mended += &format!("{key}: |-\n  {}", value.trim());
            }
            _ => mended += line,
        }
        mended.push('\n');
    }
    mended
}
