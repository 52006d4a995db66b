//! `test`: skills' cases, a comparison or a trigger eval, with the model or in real harnesses.

mod results;

use std::path::PathBuf;
use std::sync::Arc;

use self::results::Results;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::doc::Tone;
use crate::base::failure::{Kind, Result};
use crate::cli::flags::{JobFlags, YesFlag};
use crate::cli::job::Foreground;
use crate::cli::output::WithUsage;
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::eval::compare::Against;
use crate::eval::runs::Runs;
use crate::eval::spending::Approval;
use crate::eval::triggers::TriggerOptions;
use crate::model::choice::ModelChoice;
use crate::model::harness::Harness;
use crate::ops::reports::ReportFiles;
use crate::ops::test::{ModelUse, Requester};
use crate::ops::{compare, select, test, triggers};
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
    /// Also fail on what was not run as it is written: a stale or incomplete case, or an unread suite
    #[arg(long)]
    strict: bool,
    /// Only replay recordings: call no model, whatever the config and the environment say
    #[arg(long, conflicts_with_all = ["stale", "harness", "draft", "model", "grader"])]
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
    /// Ask whether this one request would trigger the skill; with no model, estimate it by words
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["queries", "compare", "draft", "estimate"])]
    query: Option<String>,
    /// Have the model draft cases, or with --triggers queries, and run none
    #[arg(long, conflicts_with_all = ["compare", "estimate"])]
    draft: bool,
    /// Runs of each case or query, for --compare and --triggers [default: until it is settled]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    runs: Option<u16>,
    /// Grade, and play the user, with this model [default: your config's grader, then the model]
    #[arg(long, value_name = "MODEL", conflicts_with = "triggers")]
    grader: Option<String>,
    /// Run in these real harnesses, with the skill installed in a clean folder
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    harness: Vec<String>,
    /// Say what it would cost, and run nothing
    #[arg(long)]
    estimate: bool,
    /// Forget an interrupted run instead of resuming it, and a comparison's kept runs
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
    consent: YesFlag,
    #[command(flatten)]
    flags: JobFlags,
}

impl Args {
    fn runs(&self) -> Runs {
        self.runs
            .map_or(Runs::UntilSettled, |runs| Runs::Exactly(runs.into()))
    }

    fn model_use(&self) -> ModelUse {
        if self.stale {
            ModelUse::WhereStale
        } else {
            ModelUse::Always
        }
    }
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot_with(&args.references)?;
    let selected = select::skills(&snapshot, &args.references)?;
    let skills: Vec<_> = selected.into_iter().cloned().collect();
    let reports = ReportFiles {
        junit: args.junit.clone(),
        html: args.html.clone(),
        folder: args.out.clone(),
    };
    reports.check(snapshot.root())?;
    if (args.draft || args.query.is_some()) && skills.len() != 1 {
        let flag = if args.draft { "--draft" } else { "--query" };
        return Err(Kind::Usage.because(format!("{flag} needs one skill")));
    }

    let mut flags = args.flags.clone();
    if args.replay {
        flags = flags.without_model();
    }
    let foreground = cx.start_job(&flags, snapshot.root(), Detail::Progress)?;
    let choice = ModelChoice::for_command(flags.model.as_deref(), &foreground.job.config);
    let approval = Approval::by(cx.approver(args.consent)).confirming_configured_model(choice);
    let mut session = Session {
        args,
        cx,
        job: approval.guard(foreground.job.clone()),
        approval,
        snapshot,
        skills,
        reports,
    };
    if args.draft {
        return session.draft(&foreground);
    }

    let results = foreground.run(session.measure())?;
    let root = session.snapshot.root();
    session
        .reports
        .write_html(root, &results.doc, &results.trials)?;
    let json = WithUsage {
        outcome: &results.json,
        usage: foreground.usage(),
    };
    cx.out.show(&json, &results.doc);
    foreground.note_usage();
    Ok(results.exit)
}

struct Session<'a> {
    args: &'a Args,
    cx: &'a Invocation,
    job: Job,
    approval: Approval,
    snapshot: Snapshot,
    skills: Vec<Arc<Skill>>,
    reports: ReportFiles,
}

impl Session<'_> {
    fn draft(&self, foreground: &Foreground) -> Result<Exit> {
        let skill = &self.skills[0];
        let proposal = if self.args.triggers {
            foreground.run(triggers::draft(&self.job, &self.snapshot, skill))?
        } else {
            foreground.run(test::draft(&self.job, &self.snapshot, skill))?
        };
        // A new file takes nothing from the user.
        let is_new = proposal.changes.iter().all(|change| change.old.is_none());
        let consent = YesFlag {
            yes: self.args.consent.yes || is_new,
        };
        let reviewed = self.cx.review(self.snapshot.root(), &proposal, consent)?;
        Ok(reviewed.show(self.cx))
    }

    /// With the job's model, or in each of the harnesses.
    async fn measure(&mut self) -> Result<Results> {
        if let Some(revision) = &self.args.changed {
            self.skills = test::changed_since(&self.snapshot, &self.skills, revision).await?;
        }
        let mut harnesses = test::find_harnesses(&self.job, &self.args.harness)?;
        if harnesses.len() <= 1 {
            return self.measure_in(harnesses.pop()).await;
        }
        let mut by_harness = Vec::new();
        for (name, harness) in self.args.harness.iter().zip(harnesses) {
            by_harness.push((name.clone(), self.measure_in(Some(harness)).await?));
        }
        Ok(Results::across_harnesses(by_harness))
    }

    async fn measure_in(&self, harness: Option<Harness>) -> Result<Results> {
        // `--changed` may have left no skill.
        if let (Some(query), [skill]) = (&self.args.query, &self.skills[..]) {
            let options = TriggerOptions {
                harness: harness.as_ref(),
                runs: self.args.runs(),
                fresh: false,
            };
            let answer = triggers::ask(&self.job, &self.snapshot, skill, query, &options).await?;
            return Ok(Results::of_answer(answer));
        }
        match &self.args.compare {
            Some(against) => self.compare(harness, Against::parse(against)).await,
            None if self.args.triggers => self.test_triggers(harness).await,
            None => self.test_cases(harness).await,
        }
    }

    async fn test_cases(&self, harness: Option<Harness>) -> Result<Results> {
        let Self {
            args,
            job,
            snapshot,
            ..
        } = self;
        let request = test::Request {
            skills: self.skills.clone(),
            case: args.case.clone(),
            model_use: args.model_use(),
            grader: args.grader.clone(),
            harness,
            fresh: args.fresh,
            reports: self.reports.clone(),
            requester: Requester::User,
        };
        if args.estimate {
            return Ok(Results::of_estimate(test::estimate(
                job, snapshot, &request,
            )?));
        }
        let approved = test::approve(job, snapshot, request, &self.approval).await?;
        let outcome = approved.run().await?;
        if let Err(failure) = outcome.save_outputs() {
            let note = format!("note: the outputs are not kept: {failure}");
            self.cx.out.note(note);
        }
        let unread = test::unread_suites(snapshot, &self.skills);
        Ok(Results::of_cases(&outcome, unread, args))
    }

    async fn compare(&self, harness: Option<Harness>, against: Against) -> Result<Results> {
        let Self {
            args,
            job,
            snapshot,
            ..
        } = self;
        let request = compare::Request {
            skills: self.skills.clone(),
            case: args.case.clone(),
            against,
            runs: args.runs(),
            grader: args.grader.clone(),
            harness,
            fresh: args.fresh,
            reports: self.reports.clone(),
        };
        if args.estimate {
            let mut results = Results::of_estimate(compare::estimate(job, snapshot, &request)?);
            results.doc.text(
                Tone::Plain,
                compare::outlooks(snapshot, &request)?.join("\n"),
            );
            return Ok(results);
        }
        let outcome = compare::run(job, snapshot, &request, &self.approval).await?;
        for failure in &outcome.skipped {
            self.cx.out.note(format!("note: {failure}"));
        }
        Ok(Results::of_comparisons(outcome, args))
    }

    async fn test_triggers(&self, harness: Option<Harness>) -> Result<Results> {
        let Self {
            args,
            job,
            snapshot,
            ..
        } = self;
        let request = triggers::Request {
            skills: self.skills.clone(),
            queries_file: args.queries.clone(),
            runs: args.runs(),
            model_use: args.model_use(),
            harness,
            fresh: args.fresh,
        };
        if args.estimate {
            return Ok(Results::of_estimate(triggers::estimate(
                job, snapshot, &request,
            )?));
        }
        let outcome = triggers::run(job, snapshot, &request, &self.approval).await?;
        if outcome.is_blank() && !args.strict && !args.replay {
            job.model("a trigger eval")?;
        }
        Ok(Results::of_triggers(outcome, args))
    }
}
