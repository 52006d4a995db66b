//! The commands that Claude Code runs as it loads a skill: ``!`command` `` and a code block that
//! opens with ` ```! `.
//!
//! Claude Code does not parse the markdown to find them, so neither does this. For example, a
//! command in a comment or in an ordinary code block runs too. Checked against version 2.1.358.

use std::ops::Range;

use memchr::memmem;

const INLINE_OPENING: &str = "!`";
const FENCED_OPENING: &str = "```!";
const FENCE: &str = "```";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoadCommand<'a> {
    /// Where it starts: at the `!`, or at the opening fence.
    pub offset: usize,
    /// The bytes that the command's output replaces, backticks included.
    pub range: Range<usize>,
    /// Without the white space around it, and never empty.
    pub command: &'a str,
    pub is_fenced: bool,
}

/// The commands that Claude Code runs, in order. An inline command inside a fenced one runs as
/// well, so two ranges can overlap.
pub fn find_load_commands(text: &str) -> impl Iterator<Item = LoadCommand<'_>> {
    let mut commands = fenced_commands(text);
    commands.append(&mut inline_commands(text));
    commands.sort_by_key(|found| found.offset);
    commands.into_iter()
}

/// Everything that has the look of an inline command, even where the `!` only ends a code span, as
/// in `` `done !` ``. Claude Code 2.1.55 ran those too; 2.1.150 and later do not.
pub fn find_possible_inline_commands(text: &str) -> impl Iterator<Item = LoadCommand<'_>> {
    memmem::find_iter(text.as_bytes(), INLINE_OPENING).filter_map(|offset| {
        let before = text[..offset].chars().next_back();
        if before.is_some_and(|c| !is_space(c) && !c.is_whitespace()) {
            return None;
        }
        let (range, inside) = enclosed(text, offset, INLINE_OPENING, "`")?;
        LoadCommand::inline(range, inside)
    })
}

impl<'a> LoadCommand<'a> {
    fn inline(range: Range<usize>, inside: &'a str) -> Option<Self> {
        let command = inside.trim_matches(is_space);
        if command.is_empty() {
            return None;
        }
        Some(Self {
            offset: range.start,
            range,
            command,
            is_fenced: false,
        })
    }

    fn fenced(range: Range<usize>, inside: &'a str) -> Option<Self> {
        Some(Self {
            is_fenced: true,
            ..Self::inline(range, inside)?
        })
    }
}

fn fenced_commands(text: &str) -> Vec<LoadCommand<'_>> {
    let mut commands = Vec::new();
    let mut previous_end = 0;
    for offset in memmem::find_iter(text.as_bytes(), FENCED_OPENING) {
        if offset < previous_end {
            continue;
        }
        let Some((range, inside)) = enclosed(text, offset, FENCED_OPENING, FENCE) else {
            break;
        };
        previous_end = range.end;
        commands.extend(LoadCommand::fenced(range, inside));
    }
    commands
}

fn inline_commands(text: &str) -> Vec<LoadCommand<'_>> {
    let mut commands = Vec::new();
    let mut previous_end = 0;
    let mut spans = CodeSpans { text, position: 0 }.peekable();
    for offset in memmem::find_iter(text.as_bytes(), INLINE_OPENING) {
        let before = text[..offset].chars().next_back();
        if offset < previous_end || before.is_some_and(|c| !is_space(c)) {
            continue;
        }
        while spans.next_if(|span| span.end <= offset).is_some() {}
        if spans.peek().is_some_and(|span| span.contains(&offset)) {
            continue;
        }
        if let Some((range, inside)) = enclosed(text, offset, INLINE_OPENING, "`")
            && !inside.is_empty()
        {
            previous_end = range.end;
            commands.extend(LoadCommand::inline(range, inside));
        }
    }
    commands
}

/// The range from the `opening` at `offset` through the next `closing`, and the text between them.
fn enclosed<'a>(
    text: &'a str,
    offset: usize,
    opening: &str,
    closing: &str,
) -> Option<(Range<usize>, &'a str)> {
    let (inside, after) = text[offset + opening.len()..].split_once(closing)?;
    Some((offset..text.len() - after.len(), inside))
}

/// The code spans in which Claude Code ignores a `!`: text between two backticks on one line, unless
/// a `!` or another backtick comes just before.
struct CodeSpans<'a> {
    text: &'a str,
    position: usize,
}

impl Iterator for CodeSpans<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let bytes = self.text.as_bytes();
        loop {
            let start = self.position + memchr::memchr(b'`', &bytes[self.position..])?;
            let length = memchr::memchr2(b'`', b'\n', &bytes[start + 1..])?;
            let closing = start + 1 + length;
            if length == 0 || bytes[closing] == b'\n' {
                self.position = closing;
                continue;
            }
            self.position = closing + 1;
            if !self.text[..start].ends_with(['!', '`']) {
                return Some(start..self.position);
            }
        }
    }
}

/// White space as JavaScript has it, since Claude Code is written in that.
pub(super) fn is_space(c: char) -> bool {
    const NEXT_LINE: char = '\u{85}';
    const BYTE_ORDER_MARK: char = '\u{feff}';
    c == BYTE_ORDER_MARK || (c.is_whitespace() && c != NEXT_LINE)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::testing::jumbles;

    /// Each body was laid before Claude Code 2.1.358.
    #[test]
    fn it_finds_what_claude_code_runs() {
        let cases: &[(&str, &[&str])] = &[
            ("x !`a` b!`c` (!`d`)", &["a"]),
            ("`a !` b `c`", &[]),
            ("`a\nb !` c `d`", &["c"]),
            ("``a !`` c `d`", &[]),
            ("`` !`a` ``", &["a"]),
            ("``a !` b `c`", &["b"]),
            ("` !`a` `", &[]),
            ("use `!`a`` z", &[]),
            ("x !` ` y", &[]),
            ("x !`` y `a`", &[]),
            ("!`a\nb` !`c`", &["a\nb"]),
            ("!`a`!`b`", &["a"]),
            ("!`a !`b` c`", &["a !"]),
            ("`x` y !`a` `z`", &["a"]),
            ("`x !`a` y !`b`", &[]),
            ("\u{a0}!`a` \u{85}!`b` \u{feff}!`c`", &["a", "c"]),
            ("<!-- !`a` -->", &["a"]),
            ("```\n!`a`\n```", &["a"]),
            ("```!\n```", &[]),
            ("x```!a```y", &["a"]),
            ("````!\na\n````", &["a"]),
            ("```!\na\n", &[]),
            ("```!bash\na\n```", &["bash\na"]),
            ("``` !\na\n```", &[]),
            ("~~~!\na\n~~~", &[]),
            ("`a ```!b``` c`", &["b"]),
            ("```!\r\na\r\n```\r\n!`b`\r\n", &["a", "b"]),
            ("```!\na # !`b`\n```", &["a # !`b`", "b"]),
        ];
        for (body, expected) in cases {
            let found: Vec<_> = find_load_commands(body).map(|it| it.command).collect();
            assert_eq!(found, *expected, "{body:?}");
        }
    }

    #[test]
    fn the_range_is_the_whole_form() {
        let body = "a !`b` c\n```!\nd\n```\n";
        let forms: Vec<_> = find_load_commands(body)
            .map(|found| (&body[found.range], found.is_fenced))
            .collect();
        assert_eq!(forms, [("!`b`", false), ("```!\nd\n```", true)]);
    }

    #[test]
    fn every_inline_command_is_among_the_possible_ones() {
        for text in jumbles(&["!`", " !`", "`", "```", "!", " ", "\n", "é", "\u{feff}"]) {
            let possible: Vec<_> = find_possible_inline_commands(&text).collect();
            for found in find_load_commands(&text).filter(|found| !found.is_fenced) {
                assert!(possible.contains(&found), "{text:?}");
            }
        }
    }
}
