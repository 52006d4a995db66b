//! Keeps text from being taken as a command by a CI runner that reads the output.
//!
//! GitHub, Gitea and Forgejo obey a line that starts with `::name …::`. GitHub, Azure Pipelines and
//! TeamCity also obey a marker anywhere in a line. A backslash breaks either, and leaves the text
//! readable.

use std::borrow::Cow;

const MARKERS: [&str; 3] = ["##[", "##vso[", "##teamcity["];

/// Where on a line of output a text begins.
#[derive(Clone, Copy, PartialEq)]
enum Begins {
    AtLineStart,
    MidLine,
}

/// Escapes every command in the text.
pub fn escape_commands(text: &str) -> Cow<'_, str> {
    escape(text, Begins::AtLineStart)
}

/// The same for text that continues a line, so that its own first line can be no `::` command.
pub fn escape_commands_in_fragment(text: &str) -> Cow<'_, str> {
    escape(text, Begins::MidLine)
}

/// Spells the markers so that a runner does not see them, and a JSON parser still does.
pub fn escape_commands_in_json(mut json: String) -> String {
    for marker in MARKERS {
        if json.contains(marker) {
            json = json.replace(marker, &marker.replace('[', "\\u005b"));
        }
    }
    json
}

/// Whether a line that starts with this could be a command, whatever follows.
pub fn may_start_command(start: &str) -> bool {
    start.trim_start_matches(is_blank).starts_with("::")
}

fn escape(text: &str, begins: Begins) -> Cow<'_, str> {
    if !text.contains("::") && !text.contains("##") {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let visible = line.trim_start_matches(is_blank);
        escaped.push_str(&line[..line.len() - visible.len()]);
        let starts_a_line = index > 0 || begins == Begins::AtLineStart;
        if starts_a_line && is_command(visible) {
            escaped.push('\\');
        }
        escaped.push_str(visible);
    }
    for marker in MARKERS {
        escaped = escaped.replace(marker, &marker.replace('[', "\\["));
    }
    escaped.into()
}

/// A runner trims white space, and may compare in a way that skips characters of no width.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || unicode_width::UnicodeWidthChar::width(c) == Some(0)
}

/// Markdown's `::: note` and CSS's `::before {` are no commands, and stay as they are.
fn is_command(line: &str) -> bool {
    let Some(rest) = line.strip_prefix("::") else {
        return false;
    };
    rest.starts_with(char::is_alphabetic) && rest.contains("::")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_escaped_once_and_other_text_stays() {
        let commands =
            "::error::a\n \u{200b}::add-mask::b\nx ##[error]c ##vso[task.complete] ##teamcity[d]";
        let escaped = "\\::error::a\n \u{200b}\\::add-mask::b\n\
            x ##\\[error]c ##vso\\[task.complete] ##teamcity\\[d]";
        assert_eq!(escape_commands(commands), escaped);
        assert_eq!(escape_commands(escaped), escaped);

        let ordinary = "::: note :::\n::before {\n::1 localhost\nstd::io::Read\n## [1.0] Title\n";
        assert_eq!(escape_commands(ordinary), ordinary);
    }

    #[test]
    fn json_keeps_its_value() {
        let json = escape_commands_in_json(r###"["\\##[error]x"]"###.to_owned());
        assert!(!json.contains("##["));
        assert_eq!(
            serde_json::from_str::<Vec<String>>(&json).unwrap(),
            ["\\##[error]x"]
        );
    }
}
