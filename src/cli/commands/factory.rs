//! `factory`, and its parts that run alone.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::Serialize;

use crate::analysis::project::Snapshot;
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;
use crate::cli::flags::{JobFlags, YesFlag};
use crate::cli::job::Foreground;
use crate::cli::output::Output;
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::eval::spending::Approval;
use crate::ops::factory::{self, Goal, Options, Request, WrittenBrief};
use crate::ops::test;
use crate::runtime::Job;
use crate::workflows::factory::state::{BuildState, Phase};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    part: Option<Part>,
    #[command(flatten)]
    build: BuildArgs,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Score the skill as it is, and print METRIC lines
    Evaluate(BuildArgs),
    /// Only the loop of experiments, on an existing skill
    Autoresearch(BuildArgs),
    /// The same loop on a description, against trigger queries
    TuneDescription(BuildArgs),
    /// List how a skill could fail
    Premortem(BuildArgs),
    /// Say where a build stands
    Handoff(BuildArgs),
}

#[derive(clap::Args)]
struct BuildArgs {
    /// The skill to improve, or the name of a new one. A build that was stopped goes on
    name: Option<String>,
    /// The interview's answers, as YAML or JSON
    #[arg(long, value_name = "FILE")]
    brief: Option<PathBuf>,
    /// The most experiments in this run
    #[arg(long, value_name = "N")]
    experiments: Option<usize>,
    /// The most tokens in the whole build; --max-tokens limits only this run [default: the
    /// brief's, or 2000000]
    #[arg(long, value_name = "N")]
    budget_tokens: Option<u64>,
    /// The model that scores the outputs, which may be a cheaper one [default: `grader` in your
    /// config, then --model]
    #[arg(long, value_name = "MODEL", visible_alias = "judge")]
    grader: Option<String>,
    /// First have the model draft five more cases for an existing skill, for you to accept
    #[arg(long)]
    draft: bool,
    /// Start over
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    consent: YesFlag,
    #[command(flatten)]
    flags: JobFlags,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let open = |args, goal| Session::open(args, goal, cx);
    match &args.part {
        None => open(&args.build, Goal::Build)?.build(),
        Some(Part::Autoresearch(args)) => open(args, Goal::Autoresearch)?.build(),
        Some(Part::TuneDescription(args)) => open(args, Goal::TuneDescription)?.build(),
        Some(Part::Evaluate(args)) => open(args, Goal::Evaluate)?.evaluate(),
        Some(Part::Premortem(args)) => open(args, Goal::Build)?.premortem(),
        Some(Part::Handoff(args)) => open(args, Goal::Build)?.handoff(),
    }
}

struct Session<'a> {
    args: &'a BuildArgs,
    cx: &'a Invocation,
    snapshot: Snapshot,
    request: Request,
}

impl<'a> Session<'a> {
    fn open(args: &'a BuildArgs, goal: Goal, cx: &'a Invocation) -> Result<Self> {
        let snapshot = cx.snapshot()?;
        let written = match &args.brief {
            Some(file) => Some(WrittenBrief::read(&snapshot, file)?),
            None => None,
        };
        let reference = match (&args.name, &written) {
            (Some(name), _) => name,
            (None, Some(written)) => &written.brief.name,
            (None, None) => return Err(Kind::Usage.because("name a skill, or give --brief FILE")),
        };
        let mut request = Request::new(&snapshot, reference, goal);
        request.written = written;
        request.budget_tokens = args.budget_tokens;
        request.fresh = args.fresh;
        if let Some(other) = request.other_skill_in_brief(&snapshot) {
            cx.out.note(format!(
                "note: the brief is for `{other}`; using it for `{}`",
                request.name
            ));
        }
        Ok(Self {
            args,
            cx,
            snapshot,
            request,
        })
    }

    /// A person at the terminal is interviewed even without `--elicit`.
    fn start_job(&self, detail: Detail) -> Result<Foreground> {
        let mut flags = self.args.flags.clone();
        flags.elicit |= self.cx.is_attended();
        self.cx.start_job(&flags, self.snapshot.root(), detail)
    }

    fn approval(&self) -> Approval {
        Approval::by(self.cx.approver(self.args.consent))
    }

    fn options(&self, job: &Job) -> Result<Options> {
        Ok(Options {
            experiments: self.args.experiments,
            judge: factory::judge(job, self.args.grader.as_deref())?,
            ..Options::default()
        })
    }

    /// Adds what the user accepts to the skill's own cases. Gives the exit status if they wait for
    /// review instead.
    fn draft_cases(&mut self) -> Result<Option<Exit>> {
        let name = &self.request.name;
        let Some(skill) = self.snapshot.namesakes(name).first() else {
            return Err(Kind::Usage.because(format!(
                "there is no skill `{name}` to add cases to; in the interview for a new one, answer \
                 `draft`"
            )));
        };
        if !self.request.fresh && factory::saved_build(self.snapshot.root(), name).is_ok() {
            return Err(Kind::Usage.because(format!(
                "the saved build of `{name}` has its cases already; --fresh starts a new one"
            )));
        }
        let foreground = self.start_job(Detail::Progress)?;
        let proposal = foreground.run(test::draft(&foreground.job, &self.snapshot, skill))?;
        let reviewed = self
            .cx
            .review(self.snapshot.root(), &proposal, self.args.consent)?;
        if reviewed.is_waiting() {
            return Ok(Some(reviewed.show(self.cx)));
        }
        self.snapshot = self.cx.snapshot()?;
        Ok(None)
    }

    fn build(mut self) -> Result<Exit> {
        if self.args.draft
            && let Some(exit) = self.draft_cases()?
        {
            return Ok(exit);
        }
        let root = self.snapshot.root();
        let mut foreground = self.start_job(Detail::Progress)?;
        foreground.save_as_run(root, &format!("factory {}", self.request.name));
        let job = &foreground.job;
        self.request.interviewee = job.answerer.clone();
        factory::require_model(job, &self.snapshot, &self.request)?;
        let options = self.options(job)?;
        let state = foreground.run(async {
            let state = factory::prepare(job, &self.snapshot, &self.request).await?;
            let narrator = Mutex::new(Narrator::new(&state, self.cx.out));
            let options = Options {
                watcher: Arc::new(move |state| lock(&narrator).tell_news(state)),
                ..options
            };
            factory::build(job, &self.snapshot, state, options, &self.approval()).await
        })?;

        let status = state.status(foreground.usage());
        if state.phase != Phase::Done || state.is_blocked() {
            self.cx.out.show(&status, &state.report());
            return Ok(Exit::Findings);
        }
        self.cx.out.doc_unless_json(&state.report());
        let mut proposal = state.proposal(root)?;
        // The report has just said all that they say.
        proposal.notes.clear();
        let reviewed = self.cx.review(root, &proposal, self.args.consent)?;
        Ok(reviewed.show_with(self.cx, &status))
    }

    fn evaluate(self) -> Result<Exit> {
        let foreground = self.start_job(Detail::Progress)?;
        let job = &foreground.job;
        let evaluation = foreground.run(async {
            let state = factory::prepare(job, &self.snapshot, &self.request).await?;
            factory::evaluate(
                job,
                &self.snapshot,
                state,
                self.options(job)?,
                &self.approval(),
            )
            .await
        })?;
        self.cx
            .out
            .show_text(&evaluation, &evaluation.metric_lines());
        Ok(Exit::Fine)
    }

    fn premortem(self) -> Result<Exit> {
        #[derive(Serialize)]
        struct Json {
            premortem: String,
        }

        let skill = self.snapshot.find(&self.request.name)?;
        let mut foreground = self.start_job(Detail::Transcript)?;
        foreground.save_as_run(self.snapshot.root(), "premortem");
        let json = Json {
            premortem: foreground.run_and_note_usage(factory::premortem(&foreground.job, skill))?,
        };
        self.cx.out.show_text(&json, &json.premortem);
        Ok(Exit::Fine)
    }

    fn handoff(self) -> Result<Exit> {
        #[derive(Serialize)]
        struct Json {
            handoff: String,
            phase: Phase,
        }

        let state = factory::saved_build(self.snapshot.root(), &self.request.name)?;
        let json = Json {
            handoff: state.handoff(),
            phase: state.phase,
        };
        self.cx.out.show_text(&json, &json.handoff);
        Ok(Exit::Fine)
    }
}

/// Tells each new phase and decision of a build on standard error.
struct Narrator {
    out: Output,
    phase: Option<Phase>,
    decisions_told: usize,
}

impl Narrator {
    fn new(start: &BuildState, out: Output) -> Self {
        // An earlier run has told the decisions of a build that is resumed.
        let is_resumed = start.spent.tokens() > 0;
        Self {
            out,
            phase: None,
            decisions_told: if is_resumed { start.ledger.len() } else { 0 },
        }
    }

    fn tell_news(&mut self, state: &BuildState) {
        for decision in state.ledger.iter().skip(self.decisions_told) {
            self.out.note(format!("  {decision}"));
        }
        self.decisions_told = state.ledger.len();
        if self.phase != Some(state.phase) && state.phase != Phase::Done {
            self.out.note(format!("▸ {:?}", state.phase));
        }
        self.phase = Some(state.phase);
    }
}
