//! `test` and `baseline`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::job::{Detail, JobFlags};
use super::review::Consent;
use super::{Exit, Invocation};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk;
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::eval::estimate::Estimate;
use crate::eval::record::Journal;
use crate::eval::spending::Approval;
use crate::eval::suite::{self, Tested};
use crate::eval::trial::Trial;
use crate::eval::{Status, affected, baseline, compare, destination, report, store, triggers};
use crate::model::choice::ModelChoice;
use crate::model::harness::Harness;
use crate::runtime::Job;

#[derive(clap::Args)]
pub struct Args {
    /// Skills' names or paths [default: all]
    #[arg(value_name = "REF")]
    references: Vec<String>,
    /// Only the case with this id
    #[arg(long, value_name = "ID")]
    case: Option<String>,
    /// Only the skills that changes since this revision affect
    #[arg(long, value_name = "GIT_REV")]
    changed: Option<String>,
    /// Also fail on a case that is skipped for want of a recording
    #[arg(long)]
    strict: bool,
    /// Only replay recordings: call no model, whatever the config and the environment say
    #[arg(long, conflicts_with_all = ["stale", "harness", "draft", "model"])]
    replay: bool,
    /// With a model, call it only where no recording matches
    #[arg(long)]
    stale: bool,
    /// Measure the skill against no skill, or against its older self
    #[arg(long, value_name = "none|GIT_REV", conflicts_with = "triggers")]
    compare: Option<String>,
    /// Measure whether the skill is chosen for the right requests
    #[arg(long)]
    triggers: bool,
    /// The trigger queries [default: the skill's triggers.json]
    #[arg(long, value_name = "FILE", requires = "triggers")]
    queries: Option<PathBuf>,
    /// Have the model draft trigger queries, and run none
    #[arg(long, requires = "triggers")]
    draft: bool,
    /// Runs of each case or query, for --compare and --triggers
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// Run in these real harnesses, with the skill installed in a clean folder
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    harness: Vec<String>,
    /// Say what it would cost, and run nothing
    #[arg(long)]
    estimate: bool,
    /// Forget an interrupted run instead of resuming it
    #[arg(long)]
    fresh: bool,
    /// List what passed too
    #[arg(long, short)]
    verbose: bool,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE", conflicts_with_all = ["compare", "triggers"])]
    junit: Option<PathBuf>,
    /// Write a self-contained HTML report
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write grading.json, timing.json, benchmark.json and the outputs here
    #[arg(long, value_name = "DIR", conflicts_with = "triggers")]
    out: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(clap::Args)]
pub struct Baseline {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
    /// Runs of each input
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(2..))]
    runs: u16,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    flags: JobFlags,
}

/// What one way of testing has to say.
struct Outcome {
    json: Value,
    doc: Doc,
    trials: Vec<(String, Trial)>,
    exit: Exit,
}

impl Outcome {
    fn new(json: Value, failed: bool, broke: bool) -> Self {
        let exit = if failed {
            Exit::Findings
        } else if broke {
            Exit::Degraded
        } else {
            Exit::Fine
        };
        Self {
            json,
            doc: Doc::default(),
            trials: Vec::new(),
            exit,
        }
    }
}

/// One skill across several harnesses: each one's report, and a table.
fn across(outcomes: Vec<(&String, Outcome)>) -> Outcome {
    let has = |exit| outcomes.iter().any(|(_, outcome)| outcome.exit == exit);
    let json: Value = outcomes
        .iter()
        .map(|(name, outcome)| (name.as_str(), outcome.json.clone()))
        .collect();
    let results: Value = outcomes
        .iter()
        .flat_map(|(_, outcome)| outcome.json["results"].as_array())
        .flatten()
        .cloned()
        .collect();
    let mut all = Outcome::new(
        json!({"harnesses": json, "results": results}),
        has(Exit::Findings),
        has(Exit::Degraded),
    );
    let mut rows = vec![row![Dim: "case"]];
    rows.extend(
        outcomes[0]
            .1
            .trials
            .iter()
            .map(|(label, _)| row![Plain: label]),
    );
    for (name, outcome) in outcomes {
        all.doc.heading(format!("In {name}")).append(outcome.doc);
        rows[0].extend(row![Dim: name]);
        for (row, (label, trial)) in rows[1..].iter_mut().zip(outcome.trials) {
            let was_loaded = trial.calls.iter().any(|call| call.name == "skill-load")
                || trial.status() == Status::Error;
            row.extend(row![[trial.status().mark().1]: format!("{}{}", trial.status(), if was_loaded { "" } else { ", not loaded" })]);
            all.trials.push((format!("{label} · {name}"), trial));
        }
    }
    all.doc.section(
        "Across harnesses",
        Some(rows)
            .filter(|rows| rows.len() > 1)
            .into_iter()
            .flatten(),
    );
    all
}

struct Session<'a> {
    args: &'a Args,
    cx: &'a Invocation,
    snapshot: &'a Snapshot,
    job: Job,
    harness: Option<Harness>,
    approval: &'a Approval,
}

impl Args {
    /// A report that cannot be written should show before the run is paid for.
    fn check_reports(&self, root: &Path) -> Result<()> {
        for file in [&self.junit, &self.html].into_iter().flatten() {
            destination::check_file(root, file)?;
        }
        self.out
            .as_ref()
            .map_or(Ok(()), |folder| destination::check_folder(root, folder))
    }
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot(&args.references)?;
    let mut skills: Vec<_> = super::check::select(&snapshot, &args.references)?
        .into_iter()
        .cloned()
        .collect();
    args.check_reports(snapshot.root())?;
    let flags = if args.replay {
        args.flags.clone().without_model()
    } else {
        args.flags.clone()
    };
    let choice = ModelChoice::for_command(flags.model.as_deref(), &cx.config()?);
    let approval = &Approval::by(cx.spender(args.consent)).wary_of(choice);
    if args.draft {
        let [skill] = &skills[..] else {
            return Err(Kind::Usage.because("--draft needs one skill"));
        };
        let change = cx
            .job(&flags, snapshot.root(), Detail::Progress, async |job| {
                triggers::draft(&approval.guard(job), &snapshot, skill).await
            })
            .outcome?;
        let is_new = change.old.is_none();
        return cx.settle(
            snapshot.root(),
            &Proposal {
                title: format!("queries for {}", skill.name),
                notes: Vec::new(),
                changes: vec![change],
            },
            args.consent.yes || is_new,
            json!({}),
        );
    }
    let finished = cx.job(&flags, snapshot.root(), Detail::Progress, async |job| {
        let job = approval.guard(job);
        if let Some(revision) = &args.changed {
            skills = affected::among(
                &snapshot,
                &skills,
                &crate::base::git::changed_since(snapshot.root(), revision).await?,
            );
        }
        let measure = async |harness| {
            let session = Session {
                args,
                cx,
                snapshot: &snapshot,
                job: job.clone(),
                harness,
                approval,
            };
            match &args.compare {
                Some(against) => session.compare(&skills, against).await,
                None if args.triggers => session.triggers(&skills).await,
                None => session.tiers(&skills).await,
            }
        };
        // A slip in the last harness should show before the first is paid for.
        let mut harnesses = Vec::new();
        for name in &args.harness {
            let harness = Harness::named(name, &job.config)?;
            job.spend_limit.require_price(&harness.model_name())?;
            harnesses.push(harness);
        }
        let mut outcomes = Vec::new();
        for (name, harness) in args.harness.iter().zip(harnesses) {
            outcomes.push((name, measure(Some(harness)).await?));
        }
        match outcomes.len() {
            0 => measure(None).await,
            1 => Ok(outcomes.remove(0).1),
            _ => Ok(across(outcomes)),
        }
    });
    let Outcome {
        mut json,
        doc,
        trials,
        exit,
    } = finished.outcome?;
    if let Some(file) = &args.html {
        destination::write(
            snapshot.root(),
            file,
            report::page(
                &doc,
                &trials
                    .iter()
                    .map(|(label, trial)| (label.clone(), trial))
                    .collect::<Vec<_>>(),
            )
            .as_bytes(),
        )?;
    }
    json["usage"] = json!(finished.usage);
    cx.out.show(&json, &doc);
    if finished.usage.tokens() > 0 && !cx.out.is_json {
        cx.out.note(finished.usage);
    }
    Ok(exit)
}

impl Session<'_> {
    /// The outcome of --estimate.
    fn estimated(&self, mut estimate: Estimate) -> Outcome {
        if let Some(harness) = &self.harness {
            estimate = estimate.priced_as(&harness.model_name(), &self.job);
        }
        let mut outcome = Outcome::new(json!({"estimate": estimate}), false, false);
        outcome.doc.text(Tone::Plain, estimate.to_string());
        outcome
    }

    /// Gives the outcome if there is to be no run.
    async fn weigh(&self, estimate: Estimate) -> Result<Option<Outcome>> {
        if self.args.estimate {
            return Ok(Some(self.estimated(estimate)));
        }
        match &self.harness {
            Some(harness) => {
                self.approval
                    .before_harness(&self.job, &harness.model_name(), estimate)
                    .await?
            }
            None => self.approval.before(&self.job, estimate).await?,
        }
        Ok(None)
    }

    async fn tiers(&self, skills: &[Arc<Skill>]) -> Result<Outcome> {
        let Self {
            args,
            snapshot,
            job,
            cx,
            ..
        } = self;
        let chosen = suite::chosen_cases(snapshot, skills, args.case.as_deref())?;
        if args.estimate {
            return Ok(self.estimated(Estimate::of_cases(job, snapshot, &chosen, 1)));
        }
        let options = suite::Options {
            only_stale: args.stale,
            records: true,
            fresh: args.fresh,
            case: args.case.clone(),
            project: None,
            harness: self.harness.clone(),
        };
        suite::approve(job, self.approval, snapshot, &chosen, &options).await?;
        let tested = suite::test_cases(job, snapshot, chosen, &options).await?;
        if let Err(failure) = tested
            .iter()
            .try_for_each(|tested| store::keep(snapshot.root(), tested))
        {
            cx.out
                .note(format!("note: the outputs are not kept: {failure}"));
        }
        let (results, trials): (Vec<_>, Vec<_>) = (
            tested.iter().flat_map(Tested::results).collect(),
            tested.iter().flat_map(Tested::trials).collect(),
        );
        if let Some(file) = &args.junit {
            destination::write(snapshot.root(), file, report::junit(&results).as_bytes())?;
        }
        for (out, trial) in args
            .out
            .iter()
            .flat_map(|out| trials.iter().map(move |trial| (out, trial)))
        {
            report::write_trial(
                snapshot.root(),
                &report::case_folder(out, trial).join("with_skill"),
                trial,
            )?;
        }
        let cases = tested.iter().flat_map(|tested| {
            tested.trials().map(|trial| {
                let mut case = json!(trial);
                case["kept_in"] = disk::slashed(&store::folder(&tested.skill, &trial.case)).into();
                case
            })
        });
        let (has, stale) = (
            |status| results.iter().any(|result| result.status == status),
            trials.iter().filter(|trial| trial.is_stale).count(),
        );
        let mut outcome = Outcome::new(
            json!({"results": results, "cases": cases.collect::<Value>()}),
            has(Status::Fail) || (args.strict && stale > 0),
            has(Status::Error),
        );
        outcome.doc = suite::summary(&results, args.verbose);
        if stale > 0 {
            outcome.doc.text(
                if args.strict { Tone::Bad } else { Tone::Dim },
                format!(
                    "{} without a current recording; `test --stale --model MODEL` records just those",
                    crate::base::text::count(stale, "case")
                ),
            );
        }
        outcome.trials = trials
            .into_iter()
            .map(|trial| (format!("{} · {}", trial.skill, trial.case), trial.clone()))
            .collect();
        Ok(outcome)
    }

    async fn compare(&self, skills: &[Arc<Skill>], against: &str) -> Result<Outcome> {
        let Self {
            args,
            snapshot,
            job,
            ..
        } = self;
        let mut chosen = suite::chosen_cases(snapshot, skills, args.case.as_deref())?;
        chosen.retain(|(_, cases)| !cases.is_empty());
        chosen.first().ok_or_else(|| {
            Kind::NotFound
                .because("there are no cases to compare on; write evals/evals.json, or run `skilldeck baseline REF`")
        })?;
        let estimate = Estimate::of_cases(job, snapshot, &chosen, 2 * usize::from(args.runs));
        if let Some(outcome) = self.weigh(estimate).await? {
            return Ok(outcome);
        }
        let mut all = Vec::new();
        let options = compare::Options {
            against,
            harness: self.harness.as_ref(),
            runs: args.runs.into(),
            fresh: args.fresh,
        };
        let mut absent = Vec::new();
        for (skill, cases) in chosen {
            match compare::compare(job, snapshot, &skill, cases, &options).await {
                Err(failure) if failure.kind == Kind::NotFound => absent.push(failure),
                compared => all.push(compared?),
            }
        }
        // While the journals stand, a report that cannot be written costs no second run.
        if let Some(out) = &args.out {
            for comparison in &all {
                report::write_comparison(snapshot.root(), out, comparison)?;
            }
        }
        Journal::close_all(all.iter().map(|found| &found.finished));
        // A new skill has no older self, which is no reason to say nothing of the others.
        absent
            .first()
            .filter(|_| all.is_empty())
            .cloned()
            .map_or(Ok(()), Err)?;
        absent
            .iter()
            .for_each(|failure| self.cx.out.note(format!("note: {failure}")));
        let mut outcome = Outcome::new(
            json!({"comparisons": all}),
            all.iter().any(|found| found.verdict == "worse"),
            all.iter().any(|found| found.errors > 0),
        );
        for comparison in all {
            outcome.doc.append(comparison.doc());
            for (arm, trials) in comparison
                .cases
                .into_iter()
                .flat_map(|pair| [("with", pair.with), ("without", pair.without)])
            {
                outcome
                    .trials
                    .extend(trials.into_iter().zip(1..).map(|(trial, run)| {
                        (
                            format!("{} · {} · {arm} · run {run}", trial.skill, trial.case),
                            trial,
                        )
                    }));
            }
        }
        Ok(outcome)
    }

    async fn triggers(&self, skills: &[Arc<Skill>]) -> Result<Outcome> {
        let Self {
            args,
            snapshot,
            job,
            ..
        } = self;
        let chosen = skills
            .iter()
            .filter(|skill| skills.len() == 1 || triggers::file(snapshot, skill).is_some());
        let chosen = chosen
            .map(|skill| {
                Ok((
                    skill,
                    triggers::read(snapshot, skill, args.queries.as_deref())?,
                ))
            })
            .collect::<Result<Vec<_>>>()?;
        chosen.first().ok_or_else(|| {
            Kind::NotFound.because(
                "no skill here has trigger queries; `test REF --triggers --draft` drafts some",
            )
        })?;
        let estimate = Estimate::of_queries(
            job,
            &triggers::catalogue(snapshot),
            chosen
                .iter()
                .map(|(_, queries)| queries.len())
                .sum::<usize>()
                * usize::from(args.runs),
        );
        if let Some(outcome) = self.weigh(estimate).await? {
            return Ok(outcome);
        }
        let mut all = Vec::new();
        for (skill, queries) in chosen {
            all.push(
                triggers::measure(
                    job,
                    self.harness.as_ref(),
                    snapshot,
                    skill,
                    &queries,
                    args.runs.into(),
                    args.fresh,
                )
                .await?,
            );
        }
        Journal::close_all(all.iter().map(|report| &report.finished));
        let is_wrong = all
            .iter()
            .flat_map(|report| &report.queries)
            .any(|found| found.is_right() == Some(false));
        let mut outcome = Outcome::new(
            json!({"triggers": all}),
            is_wrong,
            all.iter().any(|report| report.errors().next().is_some()),
        );
        all.iter()
            .for_each(|report| _ = outcome.doc.append(report.doc()));
        Ok(outcome)
    }
}

pub fn baseline(args: &Baseline, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot(&[&args.reference])?;
    let skill = snapshot.find(&args.reference)?;
    let mut taken = cx
        .job(
            &args.flags,
            snapshot.root(),
            Detail::Progress,
            async |job| {
                let job = Job {
                    approves: cx.spender(args.consent),
                    ..job
                };
                baseline::take(&job, &snapshot, skill, args.runs.into()).await
            },
        )
        .outcome?;
    let (is_new, json) = (
        taken.changes[0].old.is_none(),
        json!({"path": disk::slashed(&taken.changes[0].path), "evals": taken.written}),
    );
    taken.changes.retain(|change| change.old != change.new);
    let notes = vec![format!(
        "{} that held in {} runs each",
        crate::base::text::count(taken.cases.len(), "case"),
        args.runs
    )];
    cx.settle(
        snapshot.root(),
        &Proposal {
            title: format!("baseline of {}", skill.name),
            notes,
            changes: taken.changes,
        },
        args.consent.yes || is_new,
        json,
    )
}
