//! A request split into the words that `$0`, `$1` and named arguments stand for.
//!
//! Claude Code splits much as a shell does, but forgives what is common in prose: an apostrophe
//! with no partner, and the backslashes of a Windows path. Nothing is expanded.

use super::Directive;
use super::arguments::is_word_char;
use super::load_commands::is_space;

pub struct Words<'a> {
    request: &'a str,
    words: Vec<String>,
}

impl<'a> Words<'a> {
    pub fn new(request: &'a str) -> Self {
        let request = request.trim_matches(is_space);
        Self {
            request,
            words: split_words(request),
        }
    }

    /// `None` if Claude Code leaves the directive as it is written, such as a `$2` with no third
    /// word.
    pub fn value_of(&self, directive: Directive) -> Option<&str> {
        let word = |index: usize| self.words.get(index).map(String::as_str);
        match directive {
            Directive::Arguments => Some(self.request),
            Directive::Word(index) => word(index),
            Directive::NamedWord { index, .. } => Some(word(index).unwrap_or_default()),
            Directive::EscapedDollar => Some("$"),
            _ => None,
        }
    }

    /// What follows a body that has no place for the request.
    pub fn postscript(&self) -> String {
        if self.request.is_empty() {
            return String::new();
        }
        format!("\n\nARGUMENTS: {}", self.request)
    }
}

pub fn split_words(request: &str) -> Vec<String> {
    let mut words = Vec::new();
    // `None` between words. Empty quotes make a word too.
    let mut word: Option<String> = None;
    let mut rest = request;
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        if matches!(c, ' ' | '\t' | '\n' | '\r') {
            words.extend(word.take());
            rest = after;
        } else if let Some(next_line) = rest.strip_prefix("\\\n") {
            rest = next_line;
        } else {
            let piece = next_piece(rest, c, word.is_none());
            word.get_or_insert_default().push_str(piece.text);
            rest = piece.rest;
        }
    }
    words.extend(word);
    words
}

/// A part of a word without its quotes or its escape, and what follows it in the request.
struct Piece<'a> {
    text: &'a str,
    rest: &'a str,
}

/// `first` is the first character of `text`.
fn next_piece(text: &str, first: char, starts_word: bool) -> Piece<'_> {
    let (literal, after) = text.split_at(first.len_utf8());
    if first == '\\'
        && let Some(escaped) = after.chars().next()
        && !is_word_char(escaped)
    {
        let (text, rest) = after.split_at(escaped.len_utf8());
        return Piece { text, rest };
    }
    if matches!(first, '"' | '\'') {
        if let Some(end) = closing_quote(after, first) {
            return Piece {
                text: &after[..end],
                rest: &after[end + 1..],
            };
        }
        // A quote that opens a word and never closes takes all the rest.
        if starts_word {
            return Piece { text, rest: "" };
        }
    }
    Piece {
        text: literal,
        rest: after,
    }
}

/// Between double quotes, a backslash stays in the word but keeps the next quote from closing it.
fn closing_quote(inside: &str, quote: char) -> Option<usize> {
    let mut chars = inside.char_indices();
    while let Some((offset, c)) = chars.next() {
        if c == quote {
            return Some(offset);
        }
        if c == '\\' && quote == '"' {
            chars.next();
        }
    }
    None
}
