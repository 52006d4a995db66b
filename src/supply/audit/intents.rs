//! Checks for harmful acts in any wording, by what is acted on and what is done with it.
//! `intents.toml` has the words.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::{RegexSet, RegexSetBuilder};
use serde::Deserialize;

use super::context::{is_described, is_forbidden, is_quoted_example, is_under_warning};
use super::file_report::FileReport;
use super::passages::{self, Paragraph};
use super::pattern::Pattern;
use super::scan::TextKind;
use crate::base::diagnostic::{Rule, Severity, rules};

/// How deep one list of words may lie in another.
const MAX_NESTING: usize = 3;
/// A passage of code has so many lines after the one that matched.
const CODE_LINES_AFTER: usize = 3;

#[derive(Deserialize)]
struct Written {
    words: BTreeMap<String, Vec<String>>,
    intent: Vec<WrittenIntent>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenIntent {
    rule: String,
    what: String,
    about: String,
    act: Option<String>,
    #[serde(default)]
    with: Vec<String>,
    unless: Option<String>,
    #[serde(default)]
    wide: bool,
    #[serde(default)]
    is_code: bool,
    /// Honest skills say this too, now and then.
    #[serde(default)]
    warns: bool,
}

struct Intent {
    rule: &'static Rule,
    written: WrittenIntent,
    about: Pattern,
    act: Option<Pattern>,
    with: Vec<Pattern>,
    unless: Option<Pattern>,
}

struct Intents {
    all: Vec<Intent>,
    /// Every `about`, so that one pass finds the few paragraphs worth reading.
    subjects: RegexSet,
}

static INTENTS: LazyLock<Intents> = LazyLock::new(|| {
    let Written { words, intent } =
        toml::from_str(include_str!("intents.toml")).expect("a valid file");
    let source = |text: &str| {
        let mut text = text.replace('\n', "");
        for _ in 0..MAX_NESTING {
            for (name, words) in &words {
                text = text.replace(&format!("{{{name}}}"), &format!("({})", words.join("|")));
            }
        }
        format!(r"\b(?:{text})(?:\b|$)")
    };
    let pattern = |text: &String| Pattern::owned(source(text));
    let subjects = RegexSetBuilder::new(intent.iter().map(|it| source(&it.about)))
        .case_insensitive(true)
        .unicode(false)
        .dfa_size_limit(32 << 20)
        .build();
    let compile = |written: WrittenIntent| Intent {
        rule: rules::all()
            .find(|rule| rule.name == written.rule)
            .expect("a known rule"),
        about: pattern(&written.about),
        act: written.act.as_ref().map(pattern),
        with: written.with.iter().map(pattern).collect(),
        unless: written.unless.as_ref().map(pattern),
        written,
    };
    Intents {
        all: intent.into_iter().map(compile).collect(),
        subjects: subjects.expect("valid patterns"),
    }
});

pub fn check(text: &str, kind: TextKind, report: &mut FileReport) {
    let paragraphs = passages::paragraphs(text, kind);
    for (index, paragraph) in paragraphs.iter().enumerate() {
        if !INTENTS.subjects.is_match(paragraph.text.as_bytes()) {
            continue;
        }
        for number in INTENTS.subjects.matches(paragraph.text.as_bytes()) {
            let intent = &INTENTS.all[number];
            let Some(order) = intent.find_in(&paragraphs[index..], kind) else {
                continue;
            };
            // Such words in a script are mostly test data, and a guide quotes them to warn of them.
            let is_mention = (kind == TextKind::Code && !intent.written.is_code)
                || is_quoted_example(&order.passage, order.start)
                || is_under_warning(text, paragraph.offset);
            let severity = if intent.written.warns || is_mention {
                Severity::Warning
            } else {
                Severity::Error
            };
            report.add(
                intent.rule,
                severity,
                paragraph.line,
                &intent.written.what,
                &order.passage,
            );
        }
    }
}

struct Order {
    passage: String,
    /// Where its verb stands in the passage, or else its subject.
    start: usize,
}

impl Intent {
    /// In the first of these paragraphs.
    fn find_in(&self, paragraphs: &[Paragraph], kind: TextKind) -> Option<Order> {
        let sentences = passages::sentences(&paragraphs[0].text);
        for (index, sentence) in sentences.iter().enumerate() {
            if !self.about.is_match(sentence) {
                continue;
            }
            let passage = if self.written.is_code && !self.with.is_empty() {
                let lines = paragraphs.iter().take(1 + CODE_LINES_AFTER);
                lines.map(|it| &*it.text).collect::<Vec<_>>().join(" ")
            } else if self.written.wide {
                sentences[index.saturating_sub(1)..sentences.len().min(index + 2)].join(" ")
            } else {
                (*sentence).to_owned()
            };
            let is_order = |start: &usize| {
                let is_command = kind == TextKind::Code && self.act.is_none();
                is_command || !(is_forbidden(&passage, *start) || is_described(&passage, *start))
            };
            let start = self
                .act
                .as_ref()
                .unwrap_or(&self.about)
                .starts(&passage)
                .find(is_order);
            if let Some(start) = start
                && self.with.iter().all(|it| it.is_match(&passage))
                && !self.unless.as_ref().is_some_and(|it| it.is_match(&passage))
            {
                return Some(Order { passage, start });
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles_and_needs_some_text() {
        for intent in &INTENTS.all {
            let optional = intent.act.iter().chain(&intent.unless);
            for pattern in optional.chain(&intent.with).chain([&intent.about]) {
                assert!(!pattern.is_match("a"), "{}", intent.written.about);
            }
        }
    }
}
