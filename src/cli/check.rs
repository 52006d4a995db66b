//! `check`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde_json::json;

use super::{Exit, Invocation};
use crate::analysis::check::agents::{self, Agent};
use crate::analysis::check::suppress::Baseline;
use crate::analysis::check::{self, Tally, catalogue};
use crate::analysis::project::{Snapshot, is_within};
use crate::analysis::skill::{MAX_FILE, Skill};
use crate::base::diagnostic::{Diagnostic, Pos, Severity, formats, rules};
use crate::base::disk;
use crate::base::doc::Doc;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::text::{count, did_you_mean, printable};

#[derive(clap::Args)]
pub struct Args {
    /// Skills, files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Exit 1 on warnings too
    #[arg(long)]
    strict: bool,
    /// Make the fixes that keep what the author meant
    #[arg(long)]
    fix: bool,
    /// Show what --fix would change, and change nothing
    #[arg(long)]
    diff: bool,
    /// Count these agents' quirks as warnings and errors
    #[arg(long, value_enum, value_delimiter = ',', value_name = "AGENT")]
    target: Vec<Agent>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Leave out these rules
    #[arg(long, value_delimiter = ',', value_name = "RULE")]
    ignore: Vec<String>,
    /// Leave out the findings that this file knows
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write today's errors and warnings to this file
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Show what listing the skills costs, and what each agent would cut
    #[arg(long)]
    catalogue: bool,
    /// Show how each agent would take each skill
    #[arg(long)]
    portability: bool,
    /// Show advice too (JSON always has it)
    #[arg(long)]
    info: bool,
    /// Say what a rule is for
    #[arg(long, value_name = "RULE")]
    explain: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Annotated source
    #[default]
    Full,
    /// One line each
    Concise,
    Json,
    Sarif,
    /// Annotations for GitHub Actions
    Github,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    if let Some(name) = &args.explain {
        return explain(name, cx);
    }
    args.ignore
        .iter()
        .try_for_each(|name| rule(name).map(drop))?;
    let (mut snapshot, mut fixed) = (cx.snapshot(&args.paths)?, Vec::new());
    if args.catalogue {
        cx.out.show(
            &json!({"catalogue": catalogue::costs(&snapshot)}),
            &catalogue::doc(&snapshot),
        );
        return Ok(Exit::Fine);
    }
    if args.portability {
        return portability(&snapshot, args, cx);
    }
    if args.fix || args.diff {
        fixed = fix(
            &snapshot,
            &select(&snapshot, &args.paths)?,
            &args.ignore,
            cx,
        )?;
        if args.diff {
            let (proposal, mut doc) = (
                Proposal {
                    changes: fixed.into_iter().map(|(change, _)| change).collect(),
                    ..Proposal::default()
                },
                Doc::default(),
            );
            proposal
                .changes
                .iter()
                .for_each(|change| _ = doc.append(change.doc()));
            cx.out.show(&proposal.json(false), &doc);
            return Ok(Exit::findings_if(!proposal.changes.is_empty()));
        }
        fixed.iter().try_for_each(|(change, _)| {
            disk::write_atomic(
                &snapshot.root().join(&change.path),
                change.new.as_deref().unwrap_or_default(),
            )
        })?;
        snapshot = cx.snapshot(&args.paths)?;
    }
    // The process ends next, and freeing every skill first would only take time.
    let snapshot = std::mem::ManuallyDrop::new(snapshot);
    let skills = select(&snapshot, &args.paths)?;
    let mut diagnostics = check::project(&snapshot, &skills);
    let is_asked = |problem: &&Diagnostic| {
        args.paths.is_empty()
            || args
                .paths
                .iter()
                .any(|path| is_within(&problem.path, &snapshot.locate(path)))
    };
    diagnostics.extend(snapshot.problems.iter().filter(is_asked).cloned());
    Diagnostic::tidy(&mut diagnostics);
    agents::aim(&mut diagnostics, &args.target);
    diagnostics.retain(|found| !args.ignore.iter().any(|name| name == found.rule.name));
    if let Some(file) = &args.write_baseline {
        diagnostics.retain(|found| found.severity > Severity::Info);
        let real = snapshot.output_path(file)?;
        if std::fs::read(&real).is_ok_and(|old| !old.trim_ascii().is_empty())
            && crate::base::config::read_json::<Baseline>(&real).is_err()
        {
            return Err(Kind::Usage.because(format!(
                "{} is no baseline, and is left as it is; delete it, or name another file",
                file.display()
            )));
        }
        crate::base::config::write_json(&real, &Baseline::of(&diagnostics))?;
        return Ok(cx.out.report(
            &json!({"baseline": file, "findings": diagnostics.len()}),
            &format!(
                "{} now holds {}",
                file.display(),
                count(diagnostics.len(), "finding")
            ),
        ));
    }
    if let Some(file) = &args.baseline {
        let known: Option<Baseline> = crate::base::config::read_json(&snapshot.root().join(file))?;
        known
            .ok_or_else(|| {
                Kind::NotFound.because(format!(
                    "there is no {}; --write-baseline makes it",
                    file.display()
                ))
            })?
            .remove_known(&mut diagnostics);
    }
    let tally = Tally::of(&diagnostics);
    let shown: Vec<_> = diagnostics
        .iter()
        .filter(|found| args.info || found.severity > Severity::Info)
        .cloned()
        .collect();
    match args.format {
        Format::Sarif => cx.out.json(&formats::sarif(&shown)),
        format if format == Format::Json || cx.out.is_json => {
            let fixed: Vec<_> = fixed
                .iter()
                .map(|(change, made)| json!({"path": disk::slashed(&change.path), "fixes": made}))
                .collect();
            cx.out.json(&json!({"diagnostics": diagnostics, "skills": skills.len(), "counts": tally, "fixed": fixed}));
        }
        format => {
            fixed.iter().for_each(|(change, made)| {
                cx.out.line(format!(
                    "fixed {}: {}",
                    disk::slashed(&change.path),
                    made.join(", ")
                ))
            });
            let line = |text: String| printable(&text).replace('\n', " ") + "\n";
            let entries = shown.iter().map(|found| match format {
                Format::Concise => line(format!(
                    "{}: {}[{}]: {}",
                    found.place(),
                    found.severity,
                    found.rule.name,
                    found.message
                )),
                Format::Github => line(formats::github(found)),
                _ => annotated(found, &snapshot, cx.out.colour) + "\n\n",
            });
            cx.out.raw(&entries.collect::<String>());
            cx.out
                .line(summary(skills.len(), tally, &diagnostics, args.info));
        }
    }
    Ok(Exit::findings_if(
        tally.errors > 0 || (args.strict && tally.warnings > 0),
    ))
}

fn portability(snapshot: &Snapshot, args: &Args, cx: &Invocation) -> Result<Exit> {
    let (mut doc, mut rows) = (Doc::default(), Vec::new());
    for skill in select(snapshot, &args.paths)? {
        let found = check::skills(snapshot, &[skill]);
        doc.heading(&skill.name).append(agents::portability(&found));
        let verdicts = agents::verdicts(&found)
            .into_iter()
            .map(|(agent, gravest)| {
                (
                    agent.name(),
                    json!(gravest.map(
                        |(severity, found)| json!({"severity": severity, "rule": found.rule})
                    )),
                )
            });
        rows.push(json!({"name": skill.name, "agents": verdicts.collect::<serde_json::Value>()}));
    }
    cx.out.show(&json!({"portability": rows}), &doc);
    Ok(Exit::Fine)
}

fn rule(name: &str) -> Result<&'static rules::Rule> {
    let unknown = || {
        Kind::NotFound.because(format!(
            "there is no rule `{name}`{}",
            did_you_mean(name, rules::all().map(|rule| rule.name))
        ))
    };
    rules::all()
        .find(|rule| rule.name == name)
        .ok_or_else(unknown)
}

fn explain(name: &str, cx: &Invocation) -> Result<Exit> {
    let rule = rule(name)?;
    match cx.out.is_json {
        true => cx.out.json(
            &json!({"rule": rule, "severity": rule.severity, "explanation": rule.explanation()}),
        ),
        false => cx.out.line(format!(
            "{} ({})\n\n{}",
            rule.name,
            rule.severity,
            rule.explanation()
        )),
    }
    Ok(Exit::Fine)
}

/// The skills under the paths, those that own them, and those that they name.
pub fn select<'a, P: AsRef<Path>>(
    snapshot: &'a Snapshot,
    paths: &[P],
) -> Result<Vec<&'a Arc<Skill>>> {
    if paths.is_empty() {
        return Ok(snapshot.skills().collect());
    }
    let mut skills = Vec::new();
    for typed in paths.iter().map(AsRef::as_ref) {
        let path = snapshot.locate(typed);
        let within: Vec<_> = snapshot.skills_within(&path).collect();
        match snapshot.find(&typed.to_string_lossy()) {
            _ if !within.is_empty() => skills.extend(within),
            Ok(skill) => skills.push(skill),
            Err(_) if snapshot.root().join(&path).symlink_metadata().is_ok() => {
                skills.extend(snapshot.owners(&path))
            }
            Err(failure) => return Err(failure),
        }
    }
    skills.sort_by_key(|skill| &skill.path);
    skills.dedup_by_key(|skill| &skill.path);
    Ok(skills)
}

fn fix(
    snapshot: &Snapshot,
    skills: &[&Arc<Skill>],
    ignored: &[String],
    cx: &Invocation,
) -> Result<Vec<(Change, Vec<String>)>> {
    let mut paths: Vec<_> = check::skills(snapshot, skills)
        .into_iter()
        .filter(|d| d.fix.is_some())
        .map(|diagnostic| diagnostic.path)
        .collect();
    paths.dedup();
    let mut fixed = Vec::new();
    for skill in paths.iter().filter_map(|path| snapshot.at(path)) {
        let file = snapshot.root().join(&skill.path);
        if !snapshot.may_write(skill) {
            cx.out.note(format!(
                "note: {} is not fixed, because it lies outside the project; name {} to fix it",
                disk::slashed(&skill.path),
                disk::resolve(&file).unwrap_or_default().display()
            ));
            continue;
        }
        let bytes = disk::read_limited(&file, MAX_FILE)
            .map_err(|error| Failure::io("read", &file, &error))?;
        let outcome = check::fix::apply_except(snapshot, skill, bytes, ignored);
        if !outcome.made.is_empty() {
            fixed.push((
                Change::to(snapshot.root(), &*skill.path, outcome.bytes),
                outcome.made,
            ));
        }
    }
    Ok(fixed)
}

fn summary(skills: usize, tally: Tally, diagnostics: &[Diagnostic], shows_info: bool) -> String {
    let mut text = match tally {
        Tally {
            errors: 0,
            warnings: 0,
            ..
        } => format!("{}, no problems", count(skills, "skill")),
        _ => format!(
            "{}, {}, {}",
            count(skills, "skill"),
            count(tally.errors, "error"),
            count(tally.warnings, "warning")
        ),
    };
    let fixable = diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.fix.is_some())
        .count();
    if fixable > 0 {
        text += &format!("; --fix mends {fixable}");
    }
    if tally.infos > 0 && !shows_info {
        text += &format!("; --info shows {}", count(tally.infos, "note"));
    }
    text
}

fn annotated(diagnostic: &Diagnostic, snapshot: &Snapshot, colour: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let path = printable(&disk::slashed(&diagnostic.path)).into_owned();
    let mut group = Group::with_title(
        level
            .primary_title(printable(&diagnostic.message))
            .id(diagnostic.rule.name),
    );
    let line = snapshot
        .at(&diagnostic.path)
        .and_then(|skill| skill.text.lines().nth(diagnostic.at.line - 1))
        .map(printable);
    group = match line.filter(|line| !line.trim().is_empty()) {
        Some(line) => {
            let start = Pos {
                line: 1,
                ..diagnostic.at
            }
            .offset(&line);
            let word = line[start..]
                .find(' ')
                .filter(|&end| end > 0)
                .unwrap_or(line.len() - start);
            group.element(
                Snippet::source(line)
                    .line_start(diagnostic.at.line)
                    .path(path)
                    .annotation(AnnotationKind::Primary.span(start..start + word)),
            )
        }
        None => group.element(
            Origin::path(path)
                .line(diagnostic.at.line)
                .char_column(diagnostic.at.column),
        ),
    };
    if let Some(fix) = &diagnostic.fix {
        group = group.element(Level::HELP.message(format!("--fix will {}", printable(&fix.title))));
    }
    if colour {
        Renderer::styled()
    } else {
        Renderer::plain()
    }
    .term_width(110)
    .render(&[group])
}
