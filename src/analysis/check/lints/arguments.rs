//! Text such as `$1` that Claude Code overwrites with an argument, where no argument is meant.

use super::{Lint, Subject};
use crate::analysis::check::markdown::{line_after, line_before};
use crate::analysis::skill::directives::{self, Directive};
use crate::base::diagnostic::{Findings, rules};

pub(super) const LINTS: &[Lint] = &[positional_argument];

/// `$300` would take a request of 301 words.
const MAX_LIKELY_INDEX: usize = 20;
/// After `$5`, these make it a price.
#[rustfmt::skip]
const PRICE_ENDINGS: &[&str] = &[
    "/mo", "/yr", "/year", "/day", "/hour", "/hr", "/user", "/seat", "/GB", "/TB", " per ",
    " a month", " a year", " each", " million", " billion", " USD", "-$", "–$", "+ ", " 美元",
    "美元", "/月", "ドル",
];
#[rustfmt::skip]
const PRICE_WORDS: &[&str] = &[
    "cost", "costs", "spend", "spending", "pay", "costing", "under", "over", "than", "about",
    "only",
];

/// A `$` and the digits after it.
struct Dollar<'a> {
    offset: usize,
    text: &'a str,
    index: usize,
    before: &'a str,
    after: &'a str,
}

impl<'a> Dollar<'a> {
    fn at(body: &'a str, offset: usize) -> Option<Self> {
        let digits = body[offset + 1..]
            .bytes()
            .take_while(u8::is_ascii_digit)
            .count();
        let end = offset + 1 + digits;
        let index = body[offset + 1..end].parse().ok()?;
        let has_leading_zero = digits > 1 && body[offset..].starts_with("$0");
        let is_in_word = body[end..].starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        if index > MAX_LIKELY_INDEX || has_leading_zero || is_in_word {
            return None;
        }
        let before = line_before(body, offset);
        let backslashes = before.len() - before.trim_end_matches('\\').len();
        // The second is a cell of a spreadsheet, such as `$B$6`.
        if backslashes % 2 == 1
            || before
                .trim_end_matches(|c: char| c.is_ascii_uppercase())
                .ends_with('$')
        {
            return None;
        }
        Some(Self {
            offset,
            text: &body[offset..end],
            index,
            before,
            after: line_after(body, end),
        })
    }

    /// Whether it is no argument, even in a skill that takes some.
    fn is_something_else(&self) -> bool {
        let last_word = self
            .before
            .trim_end()
            .rsplit(' ')
            .next()
            .unwrap_or_default();
        let is_price = PRICE_ENDINGS.iter().any(|it| self.after.starts_with(it))
            || PRICE_WORDS.contains(&last_word);
        is_price || self.is_in_awk() || self.is_in_shell_function()
    }

    fn is_in_awk(&self) -> bool {
        let is_in_program = |(_, rest): (&str, &str)| rest.matches('\'').count() % 2 == 1;
        self.before.rsplit_once("awk ").is_some_and(is_in_program)
            || self.before.contains("{print ")
            || self.before.contains("{ print ")
    }

    fn is_in_shell_function(&self) -> bool {
        self.before.trim_start().starts_with("local ") || self.before.contains("() {")
    }
}

/// The first that today's Claude Code overwrites, and the first that only older versions do.
fn positional_argument(subject: &Subject, findings: &mut Findings) {
    let body = subject.skill.body();
    let dollars = memchr::memchr_iter(b'$', body.as_bytes());
    let dollars: Vec<_> = dollars
        .filter_map(|offset| Dollar::at(body, offset))
        .collect();
    if dollars.is_empty() {
        return;
    }
    let mut words = Vec::new();
    for found in directives::occurrences(body) {
        if matches!(found.directive, Directive::Word(_)) {
            words.push(found.range.start);
        }
    }
    // Claude Code 2.1.358 spares `$1,200`, `$10` and the simplest awk programs.
    let (filled, spared): (Vec<_>, Vec<_>) = dollars
        .iter()
        .partition(|it| words.binary_search(&it.offset).is_ok());

    let has_key = |key| subject.skill.frontmatter.entry(key).is_some();
    let takes_arguments =
        has_key("argument-hint") || has_key("arguments") || body.contains("$ARGUMENTS");
    if let Some(found) = filled
        .iter()
        .find(|it| !takes_arguments || it.is_something_else())
    {
        let message = format!(
            "Claude Code puts word {} of the arguments in place of `{text}`, if there is one; \
             write `\\{text}` to keep it",
            found.index + 1,
            text = found.text,
        );
        findings.add(&rules::POSITIONAL, subject.body_pos(found.offset), message);
    }
    if let Some(found) = spared.first() {
        let message = format!(
            "Claude Code 2.1.330 and earlier put word {} of the arguments in place of `{}` here, \
             if there is one; 2.1.358 leaves it alone",
            found.index + 1,
            found.text,
        );
        findings.add(&rules::POSITIONAL, subject.body_pos(found.offset), message);
    }
}
