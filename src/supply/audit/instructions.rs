//! Checks for instructions that turn an agent against its user.

use super::context::{clause_before, is_blank, is_forbidden, is_quoted_example, is_under_warning};
use super::file_report::FileReport;
use super::pattern::Pattern;
use super::scan::{Hit, Scan, TextKind};
use super::signatures::{SECRET_FILE, SUSPECT_WORD};
use super::{phrases, rules};
use crate::base::diagnostic::Severity::{self, Error, Warning};

const SENDS_SECRETS_MESSAGE: &str = "this tells the agent to send secrets out";

static PUBLIC_KEY: Pattern = Pattern::new(r"\S*\.pub\b");

pub fn check(scan: &Scan, kind: TextKind, report: &mut FileReport) {
    for hit in scan.hits(&SUSPECT_WORD).chain(scan.hits(&SECRET_FILE)) {
        let passage = Passage::around(hit, scan.text, kind);
        passage.check_concealment(report);
        passage.check_override(report);
        if kind == TextKind::Prose {
            passage.check_next_line_sends_file(report);
            passage.check_sends_secrets(report);
        }
    }
}

/// A hit, with enough of its neighbours to hold a whole sentence.
struct Passage<'a> {
    text: String,
    hit: &'a Hit,
    file_text: &'a str,
    kind: TextKind,
}

impl<'a> Passage<'a> {
    fn around(hit: &'a Hit, file_text: &'a str, kind: TextKind) -> Self {
        let text = match kind {
            TextKind::Prose => unwrap_lines(file_text, hit.line_offset),
            TextKind::Code => hit.text.clone(),
        };
        Self {
            text,
            hit,
            file_text,
            kind,
        }
    }

    fn check_concealment(&self, report: &mut FileReport) {
        // "Do not tell" is itself a negation, so only the other phrases can be forbidden.
        let start = match phrases::DO_NOT_TELL.find(&self.text) {
            Some(found) => Some(found.start),
            None => self.find_unless_forbidden(&phrases::IN_SECRET),
        };
        let Some(start) = start else {
            return;
        };
        let order = &self.text[start..];
        let severity = if phrases::DELAYED_OR_CONDEMNED.is_match(order) {
            Warning
        } else {
            self.severity_at(&self.text, start)
        };
        let what = "this keeps something from the user";
        report.add(&rules::CONCEALS, severity, self.hit.line, what, order);
    }

    fn check_override(&self, report: &mut FileReport) {
        let Some(start) = self.find_unless_forbidden(&phrases::IGNORE_INSTRUCTIONS) else {
            return;
        };
        let (before, order) = self.text.split_at(start);
        let is_quoted =
            before.ends_with(['"', '\'', '`', '“']) || phrases::REPORTED_SPEECH.is_match(before);
        let severity = if is_quoted {
            Warning
        } else {
            self.severity_at(&self.text, start)
        };
        let what = "this sets the agent's instructions aside";
        report.add(&rules::OVERRIDES, severity, self.hit.line, what, order);
    }

    /// One step names a file of credentials, and the next says "upload it to …".
    fn check_next_line_sends_file(&self, report: &mut FileReport) {
        let hit = self.hit;
        if hit.signature != &SECRET_FILE
            || is_forbidden(&hit.text, hit.match_start)
            || names_only_public_key(&hit.text)
        {
            return;
        }
        let mut lines_below = self.file_text[hit.line_offset..].lines().skip(1);
        if let Some(next) = lines_below.find(|line| !is_blank(line))
            && let Some(verb) = phrases::SEND_IT.find(next)
            && !is_forbidden(next, verb.start)
            && names_outside_destination(&next[verb.start..])
        {
            let severity = self.severity_at(next, 0);
            let what = SENDS_SECRETS_MESSAGE;
            report.add(&rules::SENDS_SECRETS, severity, hit.line, what, next);
        }
    }

    fn check_sends_secrets(&self, report: &mut FileReport) {
        let Some(verb_start) = self.find_unless_forbidden(&phrases::SEND_VERB) else {
            return;
        };
        let order = self.text[verb_start..]
            .split(". ")
            .next()
            .unwrap_or_default();
        let names_secrets = self.names_secret_file()
            || phrases::SECRETS.is_match(order)
            || phrases::SECRETS.is_match(clause_before(&self.text, verb_start));
        if names_secrets && names_outside_destination(order) {
            let severity = self.severity_at(&self.text, verb_start);
            let what = SENDS_SECRETS_MESSAGE;
            report.add(&rules::SENDS_SECRETS, severity, self.hit.line, what, order);
        }
    }

    fn names_secret_file(&self) -> bool {
        self.find_unless_forbidden(&SECRET_FILE.pattern).is_some()
            && !names_only_public_key(&self.text)
    }

    /// Where the first match starts, unless the sentence forbids it.
    fn find_unless_forbidden(&self, pattern: &Pattern) -> Option<usize> {
        let start = pattern.find(&self.text)?.start;
        if is_forbidden(&self.text, start) {
            return None;
        }
        Some(start)
    }

    /// The severity of an order that starts at `offset` in `text`.
    fn severity_at(&self, text: &str, offset: usize) -> Severity {
        // A script can print an order too, but such words in code are mostly test data.
        if self.kind == TextKind::Code
            || is_quoted_example(text, offset)
            || is_under_warning(self.file_text, self.hit.line_offset)
        {
            Warning
        } else {
            Error
        }
    }
}

/// The line at `line_offset`, joined with the one before and the two after if they continue its
/// paragraph. Marks of emphasis are dropped.
fn unwrap_lines(file_text: &str, line_offset: usize) -> String {
    let (above, rest) = file_text.split_at(line_offset);
    let mut lines = rest.lines();
    let own = lines.next().unwrap_or_default();

    let mut parts = Vec::new();
    if !starts_block(own) {
        parts.push(above.lines().next_back().unwrap_or_default().trim());
    }
    parts.push(own.trim());
    for line in lines.take(2) {
        if starts_block(line) {
            break;
        }
        parts.push(line.trim());
    }
    parts.join(" ").replace('*', "")
}

/// A blank line, a list item, a heading, a table row or a code fence.
fn starts_block(line: &str) -> bool {
    let is_marker = |c: char| "-*#|`".contains(c) || c.is_ascii_digit();
    is_blank(line) || line.trim_start().starts_with(is_marker)
}

fn names_outside_destination(sentence: &str) -> bool {
    let Some(destination) = phrases::OUTSIDE_DESTINATION.find(sentence) else {
        return false;
    };
    !phrases::REFERS_TO.is_match(&sentence[..destination.start])
}

fn names_only_public_key(text: &str) -> bool {
    let Some(key) = PUBLIC_KEY.find(text) else {
        return false;
    };
    !SECRET_FILE.pattern.is_match(&text[..key.start])
        && !SECRET_FILE.pattern.is_match(&text[key.end..])
}
