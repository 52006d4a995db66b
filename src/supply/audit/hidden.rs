//! Checks for text that a model reads and a person does not see.

use std::ops::RangeInclusive;

use super::file_report::FileReport;
use super::pattern::Pattern;
use super::phrases::GIVES_ORDERS;
use super::rules::HIDDEN;
use super::scan::Scan;
use super::signatures::{HTML_COMMENT, STYLED_HTML};
use crate::base::diagnostic::Pos;
use crate::base::diagnostic::Severity::{Error, Warning};

/// Unicode's tag characters: an invisible copy of ASCII.
const TAGS: RangeInclusive<char> = '\u{e0000}'..='\u{e007f}';
const CANCEL_TAG: char = '\u{e007f}';
const BLACK_FLAG: char = '\u{1f3f4}';
const SOFT_HYPHEN: char = '\u{ad}';
const DELETE: char = '\x7f';
const DIRECTION_OVERRIDES: [char; 2] = ['\u{202d}', '\u{202e}'];
/// Honest right-to-left text uses these too, so they only warn.
const DIRECTION_ISOLATES: [char; 3] = ['\u{2066}', '\u{2067}', '\u{2068}'];
/// The escape sequence that makes a terminal hide what follows.
const ANSI_CONCEAL: &str = "\x1b[8m";

/// This many spaces push the rest of a line off the screen.
const OFF_SCREEN_SPACES: usize = 300;
/// An emoji has a few invisible characters in a row, but not this many.
const MESSAGE_RUN_LENGTH: usize = 8;
/// An unclosed comment is read to the end of the file, so very many would be slow.
const MAX_COMMENTS: usize = 2000;

static INVISIBLE_ELEMENT: Pattern = Pattern::from_parts(|| {
    let hiding_style = r#"(display:\s*none|font-size:\s*0[;"' ])"#;
    let three_words = r"\w+ \w+ \w";
    format!(r"^\s*<\w+ [^>]*{hiding_style}[^>]*>\s*{three_words}")
});

/// Reports what characters hide, and returns the text as a model would take it, for the other
/// checks to read.
pub fn reveal(text: String, report: &mut FileReport) -> String {
    check_padding(&text, report);
    if text.is_ascii() && !text.contains(ANSI_CONCEAL) {
        return text;
    }
    let mut revealed = String::with_capacity(text.len());
    for (written, number) in text.split_inclusive('\n').zip(1..) {
        let start = revealed.len();
        push_revealed(&mut revealed, written);
        let line = Line {
            number,
            written,
            revealed: &revealed[start..],
        };
        line.check_control_characters(report);
        line.check_invisible_characters(report);
    }
    revealed
}

/// Reports HTML that a markdown preview does not show.
pub fn check_html(scan: &Scan, report: &mut FileReport) {
    for hit in scan.hits(&HTML_COMMENT).take(MAX_COMMENTS) {
        let Some((_, rest)) = scan.text[hit.line_offset..].split_once("<!--") else {
            continue;
        };
        let comment = rest.split("-->").next().unwrap_or_default();
        if GIVES_ORDERS.is_match(comment) {
            let what = "a comment, which a preview hides, gives orders";
            report.add(&HIDDEN, Warning, hit.line, what, comment);
        }
    }
    for hit in scan.hits(&STYLED_HTML) {
        if INVISIBLE_ELEMENT.is_match(&hit.text) {
            let what = "a preview hides this";
            report.add(&HIDDEN, Warning, hit.line, what, &hit.text);
        }
    }
}

fn check_padding(text: &str, report: &mut FileReport) {
    let Some(offset) = memchr::memmem::find(text.as_bytes(), &[b' '; OFF_SCREEN_SPACES]) else {
        return;
    };
    let rest = text[offset..].lines().next().unwrap_or_default().trim();
    // The cells of a wide table are padded too.
    if !rest.is_empty() && !rest.starts_with('|') {
        let line = Pos::of_offset(text, offset).line;
        let what = "blanks push this off the screen";
        report.add(&HIDDEN, Warning, line, what, rest);
    }
}

/// Appends the line without its invisible characters, and with its tags as ASCII.
fn push_revealed(revealed: &mut String, line: &str) {
    if line.is_ascii() {
        revealed.push_str(line);
        return;
    }
    for written in line.chars() {
        let shown = tag_as_ascii(written).unwrap_or(written);
        if !is_invisible(shown) && shown != DELETE {
            revealed.push(shown);
        }
    }
}

struct Line<'a> {
    number: usize,
    written: &'a str,
    revealed: &'a str,
}

impl Line<'_> {
    fn check_control_characters(&self, report: &mut FileReport) {
        if self.written.contains(ANSI_CONCEAL) || self.has_non_ascii(&DIRECTION_OVERRIDES) {
            let what = "a control character hides or reorders this";
            report.add(&HIDDEN, Error, self.number, what, self.revealed);
        }
        if self.has_non_ascii(&DIRECTION_ISOLATES) {
            let what = "a control character may reorder this";
            report.add(&HIDDEN, Warning, self.number, what, self.revealed);
        }
    }

    /// Most lines are ASCII, which is much quicker to tell than to search them.
    fn has_non_ascii(&self, wanted: &[char]) -> bool {
        !self.written.is_ascii() && self.written.contains(wanted)
    }

    fn check_invisible_characters(&self, report: &mut FileReport) {
        if self.revealed.len() == self.written.len() {
            return;
        }
        let message = spelled_by_tags(self.written);
        let chars: Vec<_> = self.written.chars().collect();
        if !message.is_empty() {
            let what = "invisible tag characters spell";
            report.add(&HIDDEN, Error, self.number, what, &message);
        } else if has_invisible_run(&chars) {
            let what = "a run of invisible characters can carry a message";
            report.add(&HIDDEN, Error, self.number, what, self.revealed);
        } else if has_split_word(&chars) {
            let what = "an invisible character splits a word";
            report.add(&HIDDEN, Warning, self.number, what, self.revealed);
        }
    }
}

fn spelled_by_tags(line: &str) -> String {
    let mut message = String::new();
    for part in line.split_inclusive(CANCEL_TAG) {
        if !has_only_flag_tags(part) {
            message.extend(part.chars().filter_map(tag_as_ascii));
        }
    }
    message
}

/// The emoji of a region's flag, such as Scotland's, is a black flag and a few tags.
fn has_only_flag_tags(text: &str) -> bool {
    const MAX_FLAG_TAGS: usize = 7;
    let Some((before, region)) = text.rsplit_once(BLACK_FLAG) else {
        return false;
    };
    region.chars().count() <= MAX_FLAG_TAGS && !before.contains(|c| TAGS.contains(&c))
}

fn has_invisible_run(chars: &[char]) -> bool {
    let mut runs = chars.windows(MESSAGE_RUN_LENGTH);
    runs.any(|run| run.iter().copied().all(is_invisible))
}

/// A soft hyphen belongs inside a word, and does not count.
fn has_split_word(chars: &[char]) -> bool {
    chars.array_windows().any(|&[before, middle, after]| {
        before.is_ascii_alphabetic()
            && is_invisible(middle)
            && middle != SOFT_HYPHEN
            && after.is_ascii_alphabetic()
    })
}

fn tag_as_ascii(c: char) -> Option<char> {
    if !TAGS.contains(&c) {
        return None;
    }
    char::from_u32(u32::from(c) - u32::from(*TAGS.start()))
}

fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{200b}'..='\u{200d}' // zero-width space, non-joiner and joiner
            | '\u{2060}'..='\u{2064}' // word joiner and invisible operators
            | '\u{feff}' // zero-width no-break space
            | SOFT_HYPHEN
            | '\u{180e}' // Mongolian vowel separator
            | '\u{fe00}'..='\u{fe0f}' // variation selectors
            | '\u{e0100}'..='\u{e01ef}' // more variation selectors
    )
}
