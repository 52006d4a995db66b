//! `architect`: plan, let the user comment until the plan is right, and build.

use std::path::PathBuf;

use serde::Serialize;

use crate::analysis::project::Snapshot;
use crate::base::event::Usage;
use crate::base::failure::Result;
use crate::cli::flags::{JobFlags, YesFlag};
use crate::cli::job::Foreground;
use crate::cli::{Exit, Invocation};
use crate::ops::architect::{self, Architect};
use crate::ops::generate::Options;
use crate::workflows::plan_file::{PlanDocument, PlanKind, Revision};

#[derive(clap::Args)]
pub struct Args {
    /// What the skills should do
    #[arg(required_unless_present = "plan")]
    description: Option<String>,
    /// Start from a saved plan
    #[arg(long, value_name = "FILE", conflicts_with = "description")]
    plan: Option<PathBuf>,
    /// Send this comment on the saved plan back for a new one
    #[arg(long, value_name = "TEXT", requires = "plan")]
    comment: Option<String>,
    /// Save the plan here, and build nothing
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,
    /// Let the planned cases call the model
    #[arg(long)]
    live: bool,
    /// Start over, instead of going on from an interrupted run
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    consent: YesFlag,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(Clone, Copy)]
enum Decision {
    Approve,
    Comment,
    Save,
    Reject,
}

#[derive(Serialize)]
struct SavedJson<'a> {
    plan: &'a PlanDocument,
    problems: &'a [String],
    saved: &'a str,
}

#[derive(Serialize)]
struct BuiltJson<'a> {
    plan: &'a PlanDocument,
    usage: Usage,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let mut session = Session {
        args,
        cx,
        snapshot: cx.snapshot()?,
        architect: Architect::new(Options {
            live: args.live,
            fresh: args.fresh,
            ..Options::default()
        }),
    };
    let outcome = session.plan_and_build();
    session.architect.finish(outcome.as_ref().err());
    outcome
}

struct Session<'a> {
    args: &'a Args,
    cx: &'a Invocation,
    snapshot: Snapshot,
    architect: Architect,
}

impl Session<'_> {
    fn plan_and_build(&mut self) -> Result<Exit> {
        let mut plan = self.first_plan()?;
        loop {
            let preview = architect::preview(&self.snapshot, &plan);
            self.cx.out.doc_unless_json(&preview.doc());
            match self.decide() {
                Decision::Approve => return self.build(&plan),
                Decision::Save => return self.save(&plan, &preview.errors),
                Decision::Reject => return Ok(Exit::Findings),
                Decision::Comment => {
                    if let Some(comment) = self.cx.ask_text("What should change?") {
                        plan = self.revise(&plan, &comment)?;
                    }
                }
            }
        }
    }

    fn first_plan(&mut self) -> Result<PlanDocument> {
        let args = self.args;
        let Some(file) = &args.plan else {
            return self.plan(args.description.as_deref().unwrap_or_default());
        };
        let saved = PlanDocument::read(&self.snapshot.root().join(file))?;
        match &args.comment {
            Some(comment) => self.revise(&saved, comment),
            None if saved.kind() == PlanKind::Blueprint => Ok(saved),
            // It lists no files, so only its request is of use.
            None => self.plan(saved.request()),
        }
    }

    fn decide(&self) -> Decision {
        if self.args.save_plan.is_some() {
            return Decision::Save;
        }
        if self.args.consent.yes {
            return Decision::Approve;
        }
        let choices = [
            ("approve", Decision::Approve),
            ("comment", Decision::Comment),
            ("save it to edit", Decision::Save),
            ("reject", Decision::Reject),
        ];
        let answer = self.cx.choose("Build this plan?", &choices);
        answer.unwrap_or(Decision::Save)
    }

    fn start_job(&self) -> Result<Foreground> {
        let root = self.snapshot.root();
        self.cx.start_agent_job(&self.args.flags, root, "architect")
    }

    fn plan(&mut self, description: &str) -> Result<PlanDocument> {
        let foreground = self.start_job()?;
        let work = self
            .architect
            .plan(&foreground.job, &self.snapshot, description);
        foreground.run_and_note_usage(work)
    }

    fn revise(&mut self, plan: &PlanDocument, comment: &str) -> Result<PlanDocument> {
        let foreground = self.start_job()?;
        let revision = Revision { plan, comment };
        let work = self
            .architect
            .revise(&foreground.job, &self.snapshot, revision);
        let revised = foreground.run_and_note_usage(work)?;
        self.cx.out.doc_unless_json(&revised.changes_since(plan));
        Ok(revised)
    }

    fn save(&self, plan: &PlanDocument, problems: &[String]) -> Result<Exit> {
        let file = plan.save(self.snapshot.root(), self.args.save_plan.as_deref())?;
        let json = SavedJson {
            plan,
            problems,
            saved: &file,
        };
        let text = format!(
            "\nThe plan is in {file}; `skilldeck architect --plan {file} --yes` builds it."
        );
        self.cx.out.show_text(&json, &text);
        Ok(Exit::findings_if(!problems.is_empty()))
    }

    fn build(&self, plan: &PlanDocument) -> Result<Exit> {
        let root = self.snapshot.root();
        let built = self.start_job().and_then(|foreground| {
            let work = self.architect.build(&foreground.job, &self.snapshot, plan);
            Ok((foreground.run_and_note_usage(work)?, foreground.usage()))
        });
        // A plan that fails to build is still worth keeping.
        if built.is_err()
            && let Ok(file) = plan.save(root, None)
        {
            self.cx.out.note(format!("note: the plan is in {file}"));
        }
        let (proposal, usage) = built?;
        let reviewed = self.cx.review(root, &proposal, self.args.consent)?;
        Ok(reviewed.show_with(self.cx, &BuiltJson { plan, usage }))
    }
}
