//! Cuts a file into the pieces that hold one thought: paragraphs, and their sentences.

use std::borrow::Cow;

use super::scan::TextKind;

/// With its lines joined. A list item is one too, and so is each line of code.
pub struct Paragraph<'a> {
    pub text: Cow<'a, str>,
    /// Of its first line.
    pub line: usize,
    pub offset: usize,
}

pub fn paragraphs(text: &str, kind: TextKind) -> Vec<Paragraph<'_>> {
    let mut paragraphs: Vec<Paragraph> = Vec::new();
    let mut is_code = kind == TextKind::Code;
    let mut may_go_on = false;
    let mut offset = 0;
    for (written, line) in text.split_inclusive('\n').zip(1..) {
        let mut content = Cow::Borrowed(written.trim());
        if kind == TextKind::Prose && content.starts_with("```") {
            is_code = !is_code;
        }
        let starts_block =
            content.starts_with(|c: char| "-*#|`>".contains(c) || c.is_ascii_digit());
        if !is_code && content.contains('*') {
            content = content.replace('*', "").into();
        }
        let is_prose = !is_code && !content.is_empty();
        let goes_on = may_go_on && is_prose && !starts_block;
        may_go_on = is_prose && !content.starts_with(['#', '|', '`']);
        match paragraphs.last_mut() {
            Some(last) if goes_on => *last.text.to_mut() += &format!(" {content}"),
            _ if content.is_empty() => {}
            _ => paragraphs.push(Paragraph {
                text: content,
                line,
                offset,
            }),
        }
        offset += written.len();
    }
    paragraphs
}

pub fn sentences(paragraph: &str) -> Vec<&str> {
    let mut sentences = Vec::new();
    let mut start = 0;
    for (space, _) in paragraph.match_indices(' ') {
        if paragraph[..space].ends_with(['.', '!', '?']) && !paragraph[..space].ends_with("e.g.") {
            sentences.push(&paragraph[start..space]);
            start = space + 1;
        }
    }
    sentences.push(&paragraph[start..]);
    sentences
}
