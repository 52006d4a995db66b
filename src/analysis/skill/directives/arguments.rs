//! Claude Code's placeholders for arguments: `$ARGUMENTS`, `$ARGUMENTS[N]`, `$N` and `$name`.
//!
//! The rules are those of Claude Code 2.1.358, and the test below holds them to what it sent.

use std::sync::LazyLock;

use regex::Regex;

use super::{Directive, Occurrence};
use crate::analysis::skill::node::Node;

const ALL: &str = "ARGUMENTS";

/// The one kind of awk program whose fields Claude Code spares, as in `awk -F: '{print $1, $2}'`.
static AWK_PRINTING_FIELDS: LazyLock<Regex> = LazyLock::new(|| {
    let program = r"(?-u:\b)[gmn]?awk +";
    let separator = r#"(-F *('[^'$\n]*'|"[^"$\n]*"|[^\s'"$]+) +)?"#;
    let fields = r"\$[0-9]+([ ,]*\$[0-9]+)*";
    Regex::new(&format!(r"{program}{separator}'\{{ *print *{fields} *\}}'")).unwrap()
});
/// How many bytes on each side of a `$` are searched for that program.
const AWK_REACH: usize = 200;

/// The names under the frontmatter's `arguments`, which is a list or a line of words.
pub fn argument_names(frontmatter: &Node) -> Vec<&str> {
    let Some(entry) = frontmatter.entry("arguments") else {
        return Vec::new();
    };
    let mut names = Vec::new();
    for item in entry.node.items() {
        let Some(text) = item.text() else {
            continue;
        };
        if !item.to_json().is_string() {
            continue;
        }
        if entry.node.is_list() {
            names.push(text);
        } else {
            names.extend(text.split_whitespace());
        }
    }
    // A number would clash with `$N`.
    names.retain(|name| !name.trim().is_empty() && !name.chars().all(|c| c.is_ascii_digit()));
    names
}

/// The placeholder, or the escaped one, whose `$` is at `start`.
pub(super) fn placeholder_at<'a>(
    text: &'a str,
    start: usize,
    names: &[&'a str],
) -> Option<Occurrence<'a>> {
    let (before, rest) = text.split_at(start);
    let after = rest.strip_prefix('$')?;
    let backslashes = before.len() - before.trim_end_matches('\\').len();
    if backslashes == 1 && can_be_escaped(after, names) {
        return Some(Occurrence {
            range: start - 1..start + 1,
            directive: Directive::EscapedDollar,
        });
    }
    if backslashes % 2 == 1 {
        return None;
    }
    let (directive, length) = named(after, names)
        .or_else(|| indexed_or_all(after))
        .or_else(|| numbered(text, start))?;
    Some(Occurrence {
        range: start..start + 1 + length,
        directive,
    })
}

/// A placeholder, and its length after the `$`.
type Match<'a> = (Directive<'a>, usize);

fn can_be_escaped(after: &str, names: &[&str]) -> bool {
    after.starts_with(|c: char| c.is_ascii_digit())
        || after.starts_with(ALL)
        || named(after, names).is_some()
}

/// The longest name wins, so that `$from-date` is not read as `$from`.
fn named<'a>(after: &str, names: &[&'a str]) -> Option<Match<'a>> {
    let mut longest = None;
    for (index, &name) in names.iter().enumerate() {
        let Some(rest) = after.strip_prefix(name) else {
            continue;
        };
        let goes_on = rest.starts_with(|c| is_word_char(c) || c == '[');
        if !goes_on && longest.is_none_or(|(_, length)| name.len() > length) {
            longest = Some((Directive::NamedWord { name, index }, name.len()));
        }
    }
    longest
}

fn indexed_or_all(after: &str) -> Option<Match<'static>> {
    let rest = after.strip_prefix(ALL)?;
    if let Some(inside) = rest.strip_prefix('[')
        && let digits = leading_digits(inside)
        && !digits.is_empty()
        && inside[digits.len()..].starts_with(']')
    {
        // A number too large to hold is past the end like any other.
        let index = digits.parse().unwrap_or(usize::MAX);
        return Some((Directive::Word(index), ALL.len() + digits.len() + 2));
    }
    Some((Directive::Arguments, ALL.len()))
}

/// `$0` to `$9`, unless it looks like a price: `$10`, `$5K`, `$0.01`, `$1,200` or `US$1`.
fn numbered(text: &str, start: usize) -> Option<Match<'static>> {
    let before = &text[..start];
    let after = &text[start + 1..];
    let index = after.chars().next()?.to_digit(10)?;
    let rest = &after[1..];
    let digits_after = |mark| leading_digits(rest.strip_prefix(mark).unwrap_or_default()).len();
    let is_price = rest.starts_with(is_word_char)
        || digits_after('.') > 0
        || digits_after(',') == 3
        || ends_with_currency(before);
    if is_price || is_awk_field(text, start) {
        return None;
    }
    Some((Directive::Word(index as usize), 1))
}

fn is_awk_field(text: &str, offset: usize) -> bool {
    let start = text.floor_char_boundary(offset.saturating_sub(AWK_REACH));
    let nearby = &text[start..text.floor_char_boundary(offset + AWK_REACH)];
    nearby.contains("awk ")
        && AWK_PRINTING_FIELDS
            .find_iter(nearby)
            .any(|program| program.range().contains(&(offset - start)))
}

/// One or two capitals that stand alone, and are no part of a path or an option.
fn ends_with_currency(before: &str) -> bool {
    let earlier = before.trim_end_matches(|c: char| c.is_ascii_uppercase());
    let capitals = before.len() - earlier.len();
    matches!(capitals, 1 | 2) && !earlier.ends_with(|c| is_word_char(c) || c == '-' || c == '/')
}

fn leading_digits(text: &str) -> &str {
    let length = text.bytes().take_while(u8::is_ascii_digit).count();
    &text[..length]
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::analysis::skill::directives::{Words, occurrences_with_names};
    use crate::analysis::skill::yaml;

    /// A line of the file that `tests/agents/arguments.py` writes.
    #[derive(Deserialize)]
    struct Measured {
        frontmatter: String,
        body: String,
        request: String,
        sent: String,
    }

    #[test]
    fn a_body_is_filled_as_claude_code_fills_it() {
        let lines = include_str!("../../../../tests/agents/arguments.jsonl").lines();
        let mut wrong = Vec::new();
        for line in lines {
            let case: Measured = serde_json::from_str(line).unwrap();
            let frontmatter = yaml::parse(&case.frontmatter, 1).ok().unwrap().root;
            let names = argument_names(&frontmatter);
            let words = Words::new(&case.request);
            let mut is_placed = false;
            let mut filled = case.body.clone();
            let found: Vec<_> = occurrences_with_names(&case.body, &names).collect();
            for Occurrence { range, directive } in found.into_iter().rev() {
                if let Some(value) = words.value_of(directive) {
                    filled.replace_range(range, value);
                    is_placed |= directive.is_argument();
                }
            }
            if !is_placed {
                filled += &words.postscript();
            }
            if filled != case.sent {
                wrong.push(format!("{line}\n  but got {filled:?}"));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}
