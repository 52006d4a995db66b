//! `architect`: plan, let the user comment until the plan is right, and build.

use std::path::PathBuf;

use serde::Serialize;

use crate::analysis::project::Snapshot;
use crate::base::event::Usage;
use crate::base::failure::{Kind, Result};
use crate::cli::flags::{JobFlags, YesFlag};
use crate::cli::job::Foreground;
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::ops::architect::{self, Architect, Unbuilt};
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
    /// The one file of the plan that the comment is about
    #[arg(long, value_name = "PATH", requires = "comment")]
    item: Option<String>,
    /// Save the plan here, and build nothing
    #[arg(long, value_name = "FILE")]
    save_plan: Option<PathBuf>,
    /// Let the planned cases call the model
    #[arg(long, visible_alias = "test")]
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
    unbuilt: &'a [Unbuilt],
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
        let mut flags = self.args.flags.clone();
        flags.quiet = true;
        let pricing = self
            .cx
            .start_job(&flags, self.snapshot.root(), Detail::Nothing)?;
        loop {
            let preview = architect::preview(&pricing.job, &self.snapshot, &plan);
            self.cx.out.doc_unless_json(&preview.doc());
            match self.decide() {
                Decision::Approve => return self.build(&plan),
                Decision::Save => return self.save(&plan, &preview.errors),
                Decision::Reject => return Ok(Exit::Findings),
                Decision::Comment => {
                    if let Some(comment) = self.cx.ask_text("What should change?") {
                        plan = self.revise(&plan, &comment, None)?;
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
            Some(comment) => {
                let item = args.item.as_deref().map(|name| find_item(&saved, name));
                self.revise(&saved, comment, item.transpose()?)
            }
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

    fn revise(
        &mut self,
        plan: &PlanDocument,
        comment: &str,
        item: Option<usize>,
    ) -> Result<PlanDocument> {
        let foreground = self.start_job()?;
        let revision = Revision {
            plan,
            comment,
            item,
        };
        let work = self
            .architect
            .revise(&foreground.job, &self.snapshot, revision);
        let revised = foreground.run_and_note_usage(work)?;
        self.cx
            .out
            .doc_unless_json(&revised.changes_since(plan).doc());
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
        let is_whole = built
            .as_ref()
            .is_ok_and(|(built, _)| built.unbuilt.is_empty());
        // A plan that is not built whole is still needed.
        if !is_whole && let Some(file) = self.file_holding(plan) {
            self.cx.out.note(format!(
                "note: the plan is in {file}. `skilldeck architect --plan {file}` goes on with the \
                 files that are not built; you may edit or remove their items first"
            ));
        }
        let (built, usage) = built?;
        let reviewed = self.cx.review(root, &built.proposal, self.args.consent)?;
        let json = BuiltJson {
            plan,
            unbuilt: &built.unbuilt,
            usage,
        };
        let exit = reviewed.show_with(self.cx, &json);
        Ok(if is_whole { exit } else { Exit::Findings })
    }

    /// The file that the plan was read from if that still holds it, or else a new one.
    fn file_holding(&self, plan: &PlanDocument) -> Option<String> {
        let root = self.snapshot.root();
        if let Some(file) = &self.args.plan
            && PlanDocument::read(&root.join(file)).is_ok_and(|saved| saved == *plan)
        {
            return Some(file.display().to_string());
        }
        plan.save(root, None).ok()
    }
}

fn find_item(plan: &PlanDocument, name: &str) -> Result<usize> {
    plan.find_item(name).ok_or_else(|| {
        let names: Vec<_> = (0..plan.item_count())
            .map(|index| plan.item_name(index))
            .collect();
        Kind::NotFound.because(format!(
            "the plan has no file {name}; it has {}",
            names.join(", ")
        ))
    })
}
