//! `status`.

use serde::Serialize;

use crate::analysis::check::Tally;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Pos, Rule, Severity};
use crate::base::disk::slashed;
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::Result;
use crate::base::text::count;
use crate::cli::{Exit, Invocation};
use crate::eval::state::{CaseCounts, TestState};
use crate::ops::live::Analysis;
use crate::ops::status::{self, Concern, Overview, Status, Topic};
use crate::supply::audit::Verdict;
use crate::supply::install::Placement;

/// How many causes the text shows without `--all`.
const FIRST_CAUSES: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// List every cause, and not just the first few (JSON always does)
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    skills: Vec<SkillJson<'a>>,
    causes: Vec<CauseJson<'a>>,
    plugins: usize,
    counts: Tally,
    cases: CaseCounts,
    outdated: Vec<&'a Placement>,
}

#[derive(Serialize)]
struct SkillJson<'a> {
    name: &'a str,
    path: String,
    tests: TestState,
    cases: CaseCounts,
    /// Errors and warnings.
    problems: usize,
    changed: bool,
    audit: Verdict,
}

#[derive(Serialize)]
struct CauseJson<'a> {
    topic: Topic,
    rule: Option<&'a Rule>,
    severity: Severity,
    message: &'a str,
    count: usize,
    skills: usize,
    fixable: usize,
    /// The file or the folder that holds all of it.
    within: String,
    path: String,
    #[serde(flatten)]
    at: Pos,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let analysis = Analysis::new(cx.snapshot()?);
    let snapshot = &analysis.snapshot;
    let foreground = cx.start_offline_job(snapshot.root())?;
    let status = foreground.run(status::run(&foreground.job, &analysis))?;
    let overview = Overview::of(snapshot, &status);
    if cx.out.is_json() {
        cx.out.json(&json(&analysis, &status, &overview));
    } else {
        cx.out.doc(&doc(args, &overview));
    }
    Ok(Exit::Fine)
}

fn json<'a>(analysis: &'a Analysis, status: &'a Status, overview: &'a Overview) -> Json<'a> {
    let skills = analysis.snapshot.skills();
    let causes = status.causes.iter().flatten();
    Json {
        skills: skills
            .map(|it| SkillJson::new(analysis, status, it))
            .collect(),
        causes: overview.concerns.iter().map(CauseJson::new).collect(),
        plugins: overview.plugins,
        counts: Tally::of(causes.flat_map(|cause| &cause.findings)),
        cases: (status.suites.as_ref().map(|it| it.counts())).unwrap_or_default(),
        outdated: status.outdated.iter().map(|it| &it.placement).collect(),
    }
}

impl<'a> SkillJson<'a> {
    fn new(analysis: &Analysis, status: &Status, skill: &'a Skill) -> Self {
        let path = &skill.path;
        let cases = status.suites.as_ref().map(|it| it.counts_of(path));
        let cases = cases.unwrap_or_default();
        let tally = Tally::of(analysis.report(path).iter().flat_map(|it| &it.diagnostics));
        let verdict = status.audits.as_ref().and_then(|it| it.verdicts.get(path));
        Self {
            name: &skill.name,
            path: slashed(path),
            tests: cases.state(),
            cases,
            problems: tally.errors + tally.warnings,
            changed: (status.change_set()).is_some_and(|it| it.skills.contains_key(path)),
            audit: verdict.copied().unwrap_or(Verdict::Pass),
        }
    }
}

impl<'a> CauseJson<'a> {
    fn new(concern: &'a Concern) -> Self {
        let cause = concern.cause.as_ref();
        Self {
            topic: concern.topic,
            rule: cause.map(|cause| cause.rule),
            severity: concern.severity,
            message: &concern.title,
            count: concern.count,
            skills: concern.skills,
            fixable: cause.map_or(0, |cause| cause.fixable),
            within: slashed(&concern.place),
            path: slashed(&concern.path),
            at: concern.at,
        }
    }
}

fn doc(args: &Args, overview: &Overview) -> Doc {
    let mut doc = Doc::default();
    doc.heading(overview.extent());
    for fact in &overview.facts {
        let mut line = row![Dim: format!("{:<11}", fact.topic.label())];
        line.extend_from_slice(&fact.summary);
        doc.row(line);
    }
    let concerns = &overview.concerns;
    if concerns.is_empty() {
        return doc;
    }
    doc.heading("Deal with first");
    let shown = if args.all { usize::MAX } else { FIRST_CAUSES };
    for concern in concerns.iter().take(shown) {
        let mark = format!("{} ", concern.severity.symbol());
        doc.row(row![[concern.severity.into()]: mark, Plain: concern.title]);
        if let Some(remark) = &concern.remark {
            doc.text(Tone::Plain, format!("  {remark}"));
        }
        let mut details = concern.details();
        details.push(concern.place_in_words());
        doc.text(Tone::Dim, format!("  {}", details.join(" · ")));
    }
    if concerns.len() > shown {
        let more = count(concerns.len() - shown, "more cause");
        doc.text(Tone::Dim, format!("and {more}; --all lists them"));
    }
    doc
}
