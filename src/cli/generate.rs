//! `introspect`, `compile`, `decompile`, `revise` and `architect`.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;

use super::job::{Detail, JobFlags};
use super::review::Consent;
use super::{Exit, Invocation};
use crate::analysis::search::introspect;
use crate::analysis::search::vectors::Vectors;
use crate::base::failure::{Kind, Result};
use crate::workflows::generate::resume::Progress;
use crate::workflows::generate::{self, architect, blueprint};
use crate::workflows::plan_file;

#[derive(clap::Args)]
pub struct Introspect {
    /// A question or keywords
    query: Vec<String>,
    /// A file to show, or a part of the paths to search in
    #[arg(long)]
    file: Option<String>,
    #[arg(
        long,
        value_name = "N",
        requires = "file",
        help = "The first line to show"
    )]
    start_line: Option<u64>,
    #[arg(
        long,
        value_name = "N",
        requires = "file",
        help = "The last line to show"
    )]
    end_line: Option<u64>,
    /// The most passages to give
    #[arg(long, default_value_t = 5)]
    limit: usize,
    /// local, local/REPO, cohere, openai/ID, ollama/ID, compat/ID or none [default: your config]
    #[arg(long)]
    embedder: Option<String>,
    /// Build the vectors now; only what changed is embedded again
    #[arg(long)]
    index: bool,
}

#[derive(clap::Args)]
pub struct Target {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
    /// Take a baseline first, and hold the result to it
    #[arg(long)]
    live: bool,
    /// Anything more that the agent should know or do
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// Start over, instead of going on from an interrupted run
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(clap::Args)]
pub struct Architect {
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
    consent: Consent,
    #[command(flatten)]
    flags: JobFlags,
}

pub fn introspect(args: &Introspect, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot::<&str>(&[])?;
    let request = introspect::Request {
        query: Some(args.query.join(" ")),
        file: args.file.clone(),
        start_line: args.start_line,
        end_line: args.end_line,
        limit: Some(args.limit),
    };
    let answer = cx.job(&JobFlags::offline(), snapshot.root(), Detail::Progress, async |job| {
        let vectors = Vectors::open(args.embedder.as_deref(), &job.home, &job.config, &job.events)?;
        if !args.index {
            return introspect::answer(&snapshot, &request, vectors.as_ref(), Arc::new(|_| true)).await;
        }
        let vectors = vectors.ok_or_else(|| Kind::Usage.because("search by words needs no index; for one by meaning give --embedder local, or set `embedder` in your config"))?;
        let (chunks, embedded) = introspect::index(&snapshot, &vectors).await?;
        Ok(json!({"model": vectors.model(), "chunks": chunks, "embedded": embedded, "text": format!("{chunks} passages, {embedded} of them embedded now, by {}", vectors.model())}))
    }).outcome?;
    cx.out.show(&answer, &introspect::doc(&answer));
    Ok(Exit::Fine)
}

pub fn run(
    kind: generate::Kind,
    target: &Target,
    options: generate::Options,
    cx: &Invocation,
) -> Result<Exit> {
    let snapshot = cx.snapshot(&[&target.reference])?;
    let (skill, options) = (
        snapshot.find(&target.reference)?,
        generate::Options {
            live: target.live,
            fresh: target.fresh,
            instructions: target.instructions.clone(),
            ..options
        },
    );
    let (proposal, usage) = cx.logged(
        &target.flags,
        snapshot.root(),
        &format!("{kind:?} {}", skill.name),
        async |job| kind.run(&job, &snapshot, skill, &options).await,
    )?;
    cx.settle(
        snapshot.root(),
        &proposal,
        target.consent.yes,
        json!({"usage": usage}),
    )
}

pub fn architect(args: &Architect, cx: &Invocation) -> Result<Exit> {
    let mut planning = Vec::new();
    let outcome = plan_and_build(args, cx, &mut planning);
    // To go on with a build, the same command has to come to the same plan, unless that cannot be built.
    let can_go_on = outcome
        .as_ref()
        .is_err_and(|failure| failure.kind != Kind::InvalidSkill);
    if !can_go_on {
        for progress in planning {
            progress.discard();
        }
    }
    outcome
}

/// Adds the calls that made each plan to `planning`.
fn plan_and_build(args: &Architect, cx: &Invocation, planning: &mut Vec<Progress>) -> Result<Exit> {
    let options = generate::Options {
        live: args.live,
        fresh: args.fresh,
        ..Default::default()
    };
    let snapshot = cx.snapshot::<&str>(&[])?;
    let (root, mut comment) = (snapshot.root(), args.comment.clone());
    let mut plan = args
        .plan
        .as_deref()
        .map(|file| plan_file::read(&root.join(file)))
        .transpose()?
        .unwrap_or_else(|| json!({"request": args.description}));
    loop {
        if plan.get("files").is_none() || comment.is_some() {
            let (request, revision) = (
                plan["request"].as_str().unwrap_or_default(),
                comment.as_deref().map(|comment| (&plan, comment)),
            );
            let architect::Draft {
                plan: next,
                progress,
            } = cx
                .logged(&args.flags, root, "architect", async |job| {
                    architect::plan(&job, &snapshot, request, revision, &options).await
                })?
                .0;
            revision
                .filter(|_| !cx.out.is_json)
                .inspect(|_| cx.out.doc(&plan_file::changes(&plan, &next)));
            plan = next;
            planning.push(progress);
        }
        let preview = blueprint::preview(&snapshot, &plan);
        if !cx.out.is_json {
            cx.out.doc(&preview.doc());
        }
        let answer = match &args.save_plan {
            Some(_) => None,
            None if args.consent.yes => break,
            None => cx.choose(
                "Build this plan?",
                &["approve", "comment", "save it to edit", "reject"],
            ),
        };
        match answer.as_deref() {
            Some("approve") => break,
            Some("reject") => return Ok(Exit::Findings),
            Some("comment") => comment = cx.ask_text("What should change?"),
            _ => {
                let file = plan_file::save(root, args.save_plan.as_deref(), &plan)?;
                cx.out.report(
                    &json!({"plan": plan, "problems": preview.errors, "saved": file}),
                    &format!("\nThe plan is in {file}; `skilldeck architect --plan {file} --yes` builds it."),
                );
                return Ok(Exit::findings_if(!preview.errors.is_empty()));
            }
        }
    }
    // A plan that fails to build is still worth keeping.
    let built = cx.logged(&args.flags, root, "architect", async |job| {
        architect::build(&job, &snapshot, &plan, &options).await
    });
    let (proposal, usage) = built.inspect_err(|_| {
        _ = plan_file::save(root, None, &plan)
            .map(|file| cx.out.note(format!("note: the plan is in {file}")))
    })?;
    cx.settle(
        root,
        &proposal,
        args.consent.yes,
        json!({"plan": plan, "usage": usage}),
    )
}
