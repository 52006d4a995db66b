//! Quick scans of Markdown. Parsing is by far the costliest thing that a lint can do, so a lint
//! scans the bytes first, and parses only to confirm what it is about to report.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use memchr::{memchr, memchr_iter, memmem, memrchr};

use crate::base::diagnostic::Pos;
use crate::base::disk;

/// How far a scan looks along a line. A stranger's file may be a single line of megabytes.
const MAX_REACH: usize = 400;
/// A fence that is indented this much further than the opening one is part of the code.
const CODE_INDENT: usize = 4;

/// A line that starts with three or more backticks or tildes.
#[derive(Clone)]
pub struct Fence {
    pub offset: usize,
    character: u8,
    length: usize,
    indent: usize,
    /// What follows on the line, such as `sh`.
    pub info: Range<usize>,
}

impl Fence {
    fn at(text: &[u8], offset: usize) -> Option<Self> {
        let may_precede = |byte: &&u8| b" \t>-*+.0123456789".contains(byte);
        let before = text[..offset].iter().rev().take(MAX_REACH);
        let indent = before.take_while(may_precede).count();
        if offset > indent && text[offset - indent - 1] != b'\n' {
            return None;
        }
        let character = text[offset];
        let rest = &text[offset..];
        let line = &rest[..memchr(b'\n', rest).unwrap_or(rest.len())];
        let length = line.iter().take_while(|byte| **byte == character).count();
        let info = line[length..].trim_ascii();
        // With more backticks on the line, it is a code span.
        if character == b'`' && info.contains(&b'`') {
            return None;
        }
        let info_end = offset + line.trim_ascii_end().len();
        Some(Self {
            offset,
            character,
            length,
            indent,
            info: info_end - info.len()..info_end,
        })
    }

    fn is_code_within(&self, opening: &Self) -> bool {
        self.character != opening.character
            || self.length < opening.length
            || self.indent >= opening.indent + CODE_INDENT
    }
}

/// The fenced code blocks as their author meant them. Unlike in CommonMark, a fence that names a
/// language opens a block inside another, as in a sample of Markdown.
#[derive(Default)]
pub struct CodeBlocks {
    /// The outermost, in order: each one's opening fence, and where it ends.
    closed: Vec<(Fence, usize)>,
    pub unclosed: Option<Fence>,
}

impl CodeBlocks {
    pub fn of(text: &[u8]) -> Self {
        let mut offsets: Vec<_> = memmem::find_iter(text, "```").collect();
        offsets.extend(memmem::find_iter(text, "~~~"));
        offsets.sort_unstable();
        let mut closed = Vec::<(Fence, usize)>::new();
        let mut open = Vec::<Fence>::new();
        for offset in offsets {
            let Some(fence) = Fence::at(text, offset) else {
                continue;
            };
            if open.last().is_some_and(|last| fence.is_code_within(last)) {
                continue;
            }
            if fence.info.is_empty()
                && let Some(opening) = open.pop()
            {
                closed.truncate(closed.partition_point(|(it, _)| it.offset < opening.offset));
                closed.push((opening, fence.info.end));
            } else {
                open.push(fence);
            }
        }
        let unclosed = open.into_iter().next();
        Self { closed, unclosed }
    }

    /// The opening fence of the block that holds this byte.
    pub fn around(&self, offset: usize) -> Option<&Fence> {
        let after = self.closed.partition_point(|(it, _)| it.offset <= offset);
        let (opening, end) = self.closed[..after].last()?;
        if offset < *end { Some(opening) } else { None }
    }
}

/// Whatever looks like the target of a link, with its offset. Some of it will be in code.
pub fn link_targets(text: &[u8]) -> impl Iterator<Item = (usize, &str)> {
    memchr_iter(b']', text).filter_map(|bracket| {
        let start = match &text[bracket + 1..] {
            [b'(', ..] => bracket + "](".len(),
            [b':', b' ', ..] if starts_definition(text, bracket) => bracket + "]: ".len(),
            _ => return None,
        };
        let rest = text[start..text.len().min(start + MAX_REACH)].trim_ascii_start();
        let target = match rest {
            [b'#', ..] | [b'h', b't', b't', b'p', b's', b':', ..] => return None,
            [b'<', inside @ ..] => &inside[..memchr(b'>', inside)?],
            _ => &rest[..memchr::memchr3(b')', b' ', b'\n', rest).unwrap_or(rest.len())],
        };
        Some((start, str::from_utf8(target.trim_ascii_end()).ok()?))
    })
}

/// A relative path as the target of a link.
pub fn link_to(path: &Path) -> String {
    let mut target = String::new();
    for c in disk::slashed(path).chars() {
        match c {
            ' ' | '(' | ')' | '#' | '%' | '?' | '<' | '>' => target += &format!("%{:02X}", c as u8),
            _ => target.push(c),
        }
    }
    if target.is_empty() {
        target.push('.');
    }
    target
}

/// As in `[label]: target`.
fn starts_definition(text: &[u8], bracket: usize) -> bool {
    let before = &text[bracket.saturating_sub(MAX_REACH)..bracket];
    let line_start = memrchr(b'\n', before).map_or(0, |newline| newline + 1);
    before[line_start..].trim_ascii_start().starts_with(b"[")
}

/// What stands before this offset on its line, or the last few hundred bytes of that.
pub fn line_before(text: &str, offset: usize) -> &str {
    let before = &text[text.ceil_char_boundary(offset.saturating_sub(MAX_REACH))..offset];
    &before[memrchr(b'\n', before.as_bytes()).map_or(0, |newline| newline + 1)..]
}

/// What stands from this offset to the end of its line, or the first few hundred bytes of that.
pub fn line_after(text: &str, offset: usize) -> &str {
    let after = &text[offset..text.floor_char_boundary(offset + MAX_REACH)];
    &after[..memchr(b'\n', after.as_bytes()).unwrap_or(after.len())]
}

/// Turns offsets into places, without counting the lines again for each.
pub struct Lines<'a> {
    text: &'a str,
    starts: OnceCell<Vec<usize>>,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        let starts = OnceCell::new();
        Self { text, starts }
    }

    pub fn pos(&self, offset: usize) -> Pos {
        let starts = self.starts.get_or_init(|| {
            let after_breaks = memchr_iter(b'\n', self.text.as_bytes()).map(|end| end + 1);
            std::iter::once(0).chain(after_breaks).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        let start = starts[line - 1];
        let column = self.text[start..self.text.floor_char_boundary(offset)]
            .chars()
            .count()
            + 1;
        Pos { line, column }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::testing::jumbles;

    #[test]
    fn what_the_scans_find_lies_in_the_text() {
        let pieces = [
            "```", "~~~", "`", "\n", " ", "sh", "é", "](", "]: ", "[", "<", ">", ")", "\r",
        ];
        for text in jumbles(&pieces) {
            for (offset, target) in link_targets(text.as_bytes()) {
                assert!(text[offset..].contains(target), "{text:?}");
            }
            let blocks = CodeBlocks::of(text.as_bytes());
            for (opening, end) in &blocks.closed {
                assert!(opening.info.end < *end, "{text:?}");
                assert!(!text[opening.info.clone()].contains('\n'), "{text:?}");
            }
        }
    }
}
