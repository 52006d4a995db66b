//! The text of a key's value, in YAML, JSON, TOML or JavaScript alike.
//!
//! A rename must keep every other byte of a file, and also mend one that does not parse, so the
//! text is scanned and not parsed.

use std::ops::Range;

use crate::base::text::find_word;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// One place where a key stands.
pub struct Entry {
    /// The key's column, from 0, with its quote.
    pub column: usize,
    pub value: Range<usize>,
}

pub fn entries<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = Entry> + 'a {
    find_word(text, key).filter_map(|range| {
        let before_quote = text[..range.start].trim_end_matches(QUOTES);
        let line_start = before_quote.rfind('\n').map_or(0, |newline| newline + 1);
        let before = before_quote[line_start..].trim();
        let is_in_flow = before.ends_with(['{', ',']);
        if !is_in_flow && !before.is_empty() && before != "-" {
            return None;
        }
        let after = text[range.end..].trim_start_matches(QUOTES);
        let after = after.trim_start_matches(' ').strip_prefix([':', '='])?;
        let value = after.trim_start_matches([' ', '\t']);
        let start = text.len() - value.len();
        let column = before_quote.len() - line_start;
        let length = match value.chars().next()? {
            '[' | '{' => bracketed_length(value),
            quote if QUOTES.contains(&quote) => quoted_length(value),
            _ if is_in_flow => value.find([',', '}', '\n']).unwrap_or(value.len()),
            _ => block_length(value, column),
        };
        Some(Entry {
            column,
            value: start..start + length,
        })
    })
}

/// Through the closing quote. One that never closes ends with its line.
fn quoted_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut index = 1;
    while let Some(&byte) = bytes.get(index) {
        match byte {
            b'\\' => index += 2,
            b'\n' => return index,
            _ if byte == bytes[0] => return index + 1,
            _ => index += 1,
        }
    }
    text.len()
}

fn bracketed_length(text: &str) -> usize {
    let mut depth = 0;
    let mut index = 0;
    while let Some(&byte) = text.as_bytes().get(index) {
        match byte {
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 1 => return index + 1,
            b']' | b'}' => depth -= 1,
            b'"' => index += quoted_length(&text[index..]) - 1,
            _ => {}
        }
        index += 1;
    }
    text.len()
}

/// The rest of the key's line, and the lines that YAML nests under it.
fn block_length(text: &str, key_column: usize) -> usize {
    let mut lines = text.split_inclusive('\n');
    let mut length = lines.next().map_or(0, str::len);
    for line in lines {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        let is_item = indent == key_column && content.starts_with("- ");
        if !content.is_empty() && indent <= key_column && !is_item {
            break;
        }
        length += line.len();
    }
    length
}

/// Whether the range is a whole scalar of the value, and not a word in a longer one.
pub fn is_whole_scalar(value: &str, range: &Range<usize>) -> bool {
    let before = &value[..range.start];
    let after = &value[range.end..];
    if let Some(quote) = before.chars().next_back().filter(|c| QUOTES.contains(c)) {
        return after.starts_with(quote);
    }
    let line_before = before.rsplit('\n').next().unwrap_or_default().trim();
    let line_after = after.split('\n').next().unwrap_or_default().trim();
    let is_in_quotes = line_before.matches('"').count() % 2 == 1;
    let starts = line_before.is_empty() || line_before.ends_with(['[', '{', ',', ':', '-']);
    let ends = line_after.is_empty() || line_after.starts_with([']', '}', ',', '#']);
    starts && ends && !is_in_quotes
}
