//! The findings of `check`, in each of its formats.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use super::Args;
use crate::analysis::check::Tally;
use crate::analysis::check::causes::{self, Cause};
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::{Diagnostic, Pos, Severity, formats};
use crate::base::disk::slashed;
use crate::base::text::{count, printable, with_commas};
use crate::cli::Invocation;
use crate::cli::flags::FindingsFormat;
use crate::ops::check::Outcome;
use crate::ops::fix::{self, Fixes};

const SNIPPET_WIDTH: usize = 110;
/// A cause with more findings than this is shown once.
const MAX_UNFOLDED: usize = 3;
const MAX_OTHER_PLACES: usize = 4;

#[derive(Serialize)]
struct Json<'a> {
    diagnostics: &'a [Diagnostic],
    skills: usize,
    counts: Tally,
    fixed: Vec<FixedJson<'a>>,
}

#[derive(Serialize)]
struct FixedJson<'a> {
    path: String,
    fixes: &'a [String],
}

pub fn show(args: &Args, snapshot: &Snapshot, outcome: &Outcome, fixes: &Fixes, cx: &Invocation) {
    let is_shown = |found: &&Diagnostic| args.info || found.severity > Severity::Info;
    let shown = outcome.diagnostics.iter().filter(is_shown);
    let checkout = snapshot.checkout();
    if args.findings.format == FindingsFormat::Sarif {
        let shown: Vec<_> = shown.cloned().collect();
        let log = formats::sarif(&shown, &checkout, |path| snapshot.read(path).ok());
        return cx.out.json(&log);
    }
    if args.findings.format == FindingsFormat::Json || cx.out.is_json() {
        return cx.out.json(&json(outcome, fixes));
    }

    for file in &fixes.files {
        let path = slashed(&file.change.path);
        cx.out
            .line(format!("fixed {path}: {}", fix::describe(&file.made)));
    }
    let renderer = if cx.out.has_colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    let renderer = renderer.term_width(SNIPPET_WIDTH);
    let mut sources = Sources::new(snapshot);
    let mut text = String::new();
    match args.findings.format {
        FindingsFormat::Concise => text.extend(shown.map(|found| one_line(&concise(found)))),
        FindingsFormat::Github => {
            text.extend(shown.map(|found| one_line(&formats::github(found, &checkout))));
        }
        _ => {
            let causes = causes::group(snapshot, shown);
            for (found, cause) in fold(&causes) {
                let line = sources.line_of(found);
                text += &(annotated(found, cause, line, &renderer) + "\n\n");
            }
        }
    }
    cx.out.raw(&text);
    cx.out.line(summary(args, outcome));
}

/// The findings to show, in order of place. One that stands for a whole cause comes with that.
fn fold(causes: &[Cause]) -> Vec<(&Diagnostic, Option<&Cause>)> {
    let mut shown = Vec::new();
    for cause in causes {
        if cause.findings.len() <= MAX_UNFOLDED {
            shown.extend(cause.findings.iter().map(|found| (found, None)));
        } else {
            shown.push((cause.example(), Some(cause)));
        }
    }
    shown.sort_by_key(|(found, _)| (&found.path, found.at));
    shown
}

/// What else has the same cause: how much, and a few of its files.
fn others_note(cause: &Cause) -> String {
    let example = cause.example();
    let mut note = format!("{} with this cause", count(cause.findings.len(), "finding"));
    if cause.skills > 1 {
        note += &format!(", in {}", count(cause.skills, "skill"));
    }
    if cause.title != example.message {
        note += &format!(": {}", cause.title);
    }
    let mut others: Vec<_> = cause.findings.iter().filter(|it| *it != example).collect();
    let is_in_several_files = others.iter().any(|it| it.path != example.path);
    if is_in_several_files {
        others.retain(|it| it.path != example.path);
        others.dedup_by_key(|it| &it.path);
    }
    for other in others.iter().take(MAX_OTHER_PLACES) {
        note += &format!("\n{}", other.place());
    }
    if cause.findings.len() > others.len().min(MAX_OTHER_PLACES) + 1 {
        note += "\n`--format concise` lists them all";
    }
    printable(&note).into_owned()
}

fn json<'a>(outcome: &'a Outcome, fixes: &'a Fixes) -> Json<'a> {
    let fixed = fixes.files.iter().map(|file| FixedJson {
        path: slashed(&file.change.path),
        fixes: &file.made,
    });
    Json {
        diagnostics: &outcome.diagnostics,
        skills: outcome.skill_count,
        counts: outcome.tally(),
        fixed: fixed.collect(),
    }
}

fn concise(found: &Diagnostic) -> String {
    format!(
        "{}: {}[{}]: {}",
        found.place(),
        found.severity,
        found.rule.name,
        found.full_message()
    )
}

fn one_line(text: &str) -> String {
    printable(text).replace('\n', " ") + "\n"
}

/// The texts of the files that have findings, each read once.
struct Sources<'a> {
    snapshot: &'a Snapshot,
    texts: HashMap<Arc<Path>, Arc<str>>,
}

impl<'a> Sources<'a> {
    fn new(snapshot: &'a Snapshot) -> Self {
        let texts = HashMap::new();
        Self { snapshot, texts }
    }

    fn line_of(&mut self, found: &Diagnostic) -> Option<&str> {
        let path = &*found.path;
        let text =
            self.texts
                .entry(found.path.clone())
                .or_insert_with(|| match self.snapshot.at(path) {
                    Some(skill) => skill.text.clone(),
                    None => self.snapshot.read(path).unwrap_or_default().into(),
                });
        text.lines().nth(found.at.line - 1)
    }
}

/// The finding with its line of source, where there is one, and the word at its place marked.
fn annotated(
    found: &Diagnostic,
    cause: Option<&Cause>,
    line: Option<&str>,
    renderer: &Renderer,
) -> String {
    let level = match cause.map_or(found.severity, |cause| cause.severity) {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = level.primary_title(printable(&found.full_message()).into_owned());
    let mut group = Group::with_title(title.id(found.rule.name));
    let path = printable(&slashed(&found.path)).into_owned();
    group = match line.map(printable) {
        Some(line) if !line.trim().is_empty() => {
            let start = Pos {
                line: 1,
                ..found.at
            }
            .offset(&line);
            let end = match line[start..].find(' ') {
                Some(length) if length > 0 => start + length,
                _ => line.len(),
            };
            let snippet = Snippet::source(line).line_start(found.at.line).path(path);
            group.element(snippet.annotation(AnnotationKind::Primary.span(start..end)))
        }
        _ => {
            let origin = Origin::path(path).line(found.at.line);
            group.element(origin.char_column(found.at.column))
        }
    };
    if let Some(cause) = cause {
        group = group.element(Level::NOTE.message(others_note(cause)));
    }
    if let Some(fix) = &found.fix {
        let mut help = format!("--fix will {}", printable(&fix.title));
        if let Some(cause) = cause {
            help += &format!("; in all it mends {} of these", with_commas(cause.fixable));
        }
        group = group.element(Level::HELP.message(help));
    }
    renderer.render(&[group])
}

fn summary(args: &Args, outcome: &Outcome) -> String {
    let tally = outcome.tally();
    let mut text = count(outcome.skill_count, "skill");
    if tally.errors == 0 && tally.warnings == 0 {
        text += ", no problems";
    } else {
        text += &format!(", {}", count(tally.errors, "error"));
        text += &format!(", {}", count(tally.warnings, "warning"));
    }
    let diagnostics = outcome.diagnostics.iter();
    let fixable = diagnostics.filter(|found| found.fix.is_some()).count();
    if fixable > 0 {
        text += &format!("; --fix mends {}", with_commas(fixable));
    }
    if tally.infos > 0 && !args.info {
        text += &format!("; --info shows {}", count(tally.infos, "note"));
    }
    text
}
