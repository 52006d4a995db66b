//! Commands that Claude Code runs as it loads a skill: those that are meant, and those that are
//! not.

use super::{Lint, Subject};
use crate::analysis::check::markdown::line_before;
use crate::analysis::skill::directives::{
    LoadCommand, find_load_commands, find_possible_inline_commands,
};
use crate::base::diagnostic::{Findings, Severity, rules};
use crate::base::text::excerpt;

pub(super) const LINTS: &[Lint] = &[load_commands];

/// In a code block of one of these languages, a command is part of a sample of some other file.
#[rustfmt::skip]
const SAMPLE_LANGUAGES: &[&str] = &[
    "markdown", "md", "yaml", "js", "javascript", "jsx", "ts", "typescript", "tsx", "python",
    "rust",
];
const PLACEHOLDER_COMMANDS: &[&str] = &["command", "cmd", "<command>", "<cmd>", "...", "…"];

fn load_commands(subject: &Subject, findings: &mut Findings) {
    let body = subject.skill.body();
    let mut marks = memchr::memchr_iter(b'!', body.as_bytes());
    if !marks.any(|at| body[at + 1..].starts_with('`') || body[..at].ends_with("```")) {
        return;
    }
    let commands: Vec<_> = find_load_commands(body).collect();
    let (accidental, meant): (Vec<_>, Vec<_>) = commands
        .iter()
        .partition(|found| is_accidental(subject, found));
    if let Some(first) = meant.first() {
        let message = if first.is_fenced {
            "only Claude Code runs a ```! block as it loads the skill"
        } else {
            "only Claude Code runs !`command` as it loads the skill"
        };
        findings.add(
            &rules::CLAUDE_SYNTAX,
            subject.body_pos(first.offset),
            message,
        );
    }
    for found in accidental {
        let message = format!(
            "Claude Code runs \"{}\" as a command when it loads the skill, and does not load the \
             skill if that fails or is not allowed; part the `!` from the backtick",
            excerpt(found.command, 40)
        );
        findings.add(
            &rules::ACCIDENTAL_COMMAND,
            subject.body_pos(found.offset),
            message,
        );
    }

    let is_run_today = |offset| {
        commands
            .binary_search_by_key(&offset, |it| it.offset)
            .is_ok()
    };
    if let Some(found) = find_possible_inline_commands(body).find(|it| !is_run_today(it.offset)) {
        let message = format!(
            "Claude Code 2.1.55 runs \"{}\" as a command, and then fails to load the skill; \
             2.1.150 and later do not",
            excerpt(found.command, 40)
        );
        let at = subject.body_pos(found.offset);
        findings
            .add(&rules::ACCIDENTAL_COMMAND, at, message)
            .severity = Severity::Info;
    }
}

/// Whether it is prose, or a sample of the syntax, that happens to have the form of a command.
fn is_accidental(subject: &Subject, found: &LoadCommand) -> bool {
    let body = subject.skill.body();
    let before = line_before(body, found.offset);
    let block = subject.code_blocks().around(found.offset);
    let is_in_sample = block.is_some_and(|it| SAMPLE_LANGUAGES.contains(&&body[it.info.clone()]));
    if is_in_sample || PLACEHOLDER_COMMANDS.contains(&found.command) {
        return true;
    }
    if found.is_fenced {
        let follows_words = before.contains(char::is_alphabetic) || before.ends_with('`');
        return follows_words && body[found.range.clone()].contains("\n\n");
    }
    // If the backtick closes a code span, the "command" is the prose that follows the span.
    let inside = &body[found.offset + "!`".len()..];
    let starts_as_prose = inside.starts_with(|c: char| c.is_whitespace() || ",;:)|".contains(c))
        || inside.starts_with(". ")
        || inside.starts_with(".\n");
    starts_as_prose || before.matches("``").count() % 2 == 1
}
