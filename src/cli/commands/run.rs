//! `run`.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config::Trust;
use crate::base::disk::slashed;
use crate::base::event::Usage;
use crate::base::failure::{Kind, Result};
use crate::base::text;
use crate::cli::flags::JobFlags;
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::ops::conversation::{self, Conversation, Folder, Opening};
use crate::ops::run::{self, Request};
use crate::runtime::{self, Input, log};

#[derive(clap::Args)]
pub struct Args {
    /// A skill's name or path, or vault:NAME
    #[arg(value_name = "REF", required_unless_present = "continued")]
    reference: Option<String>,
    /// Go on with a conversation, under the skill as it is now: the last one, or this one of `runs`
    #[arg(long = "continue", short = 'c', value_name = "RUN", num_args = 0..=1, conflicts_with_all = ["args", "dry_run"])]
    continued: Option<Option<String>>,
    /// Its arguments, as JSON
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// What you ask of it, in words
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The working folder [default: the project]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Show the prompt and the tools that the model would get, and call none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(Serialize)]
struct Json {
    result: Value,
    usage: Usage,
    /// The saved run, in the project.
    log: Option<String>,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    match (&args.continued, &args.reference) {
        (Some(wanted), _) => continue_conversation(args, cx, wanted.as_deref()),
        (None, reference) => start(args, cx, reference.as_deref().unwrap_or_default()),
    }
}

fn start(args: &Args, cx: &Invocation, reference: &str) -> Result<Exit> {
    let skill_args = match &args.args {
        Some(json) => serde_json::from_str(json)
            .map_err(|error| Kind::Usage.because(format!("--args is not JSON: {error}")))?,
        None => Value::Null,
    };
    let chosen = Chosen::find(cx, reference)?;
    let request = Request {
        skill: chosen.skill.clone(),
        input: Input {
            args: skill_args.clone(),
            request: args.prompt.clone(),
            ..Input::default()
        },
        cwd: args.cwd.clone(),
        trust: chosen.trust,
    };
    request.check(&chosen.snapshot)?;
    if args.dry_run {
        return show_prompt(args, cx, &chosen.snapshot, request);
    }
    let opening = Opening {
        reference: chosen.reference.clone(),
        args: skill_args,
        folder: args.cwd.clone().map_or(Folder::Project, Folder::Chosen),
        ..Opening::default()
    };
    let conversation = Conversation::new(
        &cx.home,
        chosen.snapshot.root(),
        &chosen.skill.name,
        opening,
    );
    take_turn(args, cx, chosen, &conversation)
}

/// The skill to run.
struct Chosen {
    snapshot: Snapshot,
    skill: Arc<Skill>,
    trust: Trust,
    /// How a saved conversation names it.
    reference: String,
}

impl Chosen {
    fn find(cx: &Invocation, reference: &str) -> Result<Self> {
        let target = run::resolve(&cx.home, reference)?;
        let snapshot = cx.snapshot_with(&[&target.reference])?;
        let skill = snapshot.find(&target.reference)?.clone();
        let is_from_vault = target.reference != reference;
        Ok(Self {
            reference: if is_from_vault {
                reference.to_owned()
            } else {
                conversation::reference_of(&skill)
            },
            trust: target.trust,
            snapshot,
            skill,
        })
    }
}

fn continue_conversation(args: &Args, cx: &Invocation, wanted: Option<&str>) -> Result<Exit> {
    let root = cx.roots()?.project;
    let file = wanted.and_then(|wanted| conversation::find(&root, wanted));
    let mut reference = args.reference.as_deref();
    if let (Some(wanted), None) = (wanted, &file) {
        if reference.is_some() || wanted.parse::<usize>().is_ok() || wanted.ends_with(".jsonl") {
            return Err(Kind::NotFound.because(format!(
                "there is no run `{wanted}`; `skilldeck runs` lists them"
            )));
        }
        // In `run --continue NAME`, the flag has taken the skill's name.
        reference = Some(wanted);
    }
    let chosen = reference
        .map(|reference| Chosen::find(cx, reference))
        .transpose()?;
    let file = match file {
        Some(file) => file,
        None => {
            conversation::last_with(
                &cx.home,
                &root,
                chosen.as_ref().map(|it| it.reference.as_str()),
            )?
            .path
        }
    };
    let conversation = Conversation::resume(&cx.home, &root, &file, log::load(&file)?)?;
    if let Some(folder) = &args.cwd {
        conversation.work_in(Folder::Chosen(folder.clone()));
    }
    let chosen = match chosen {
        Some(chosen) => chosen,
        None => Chosen::find(cx, &conversation.opening().reference)
            .or_else(|_| Chosen::find(cx, &conversation.title()))?,
    };
    if runtime::runs_as_code(&chosen.skill) {
        let name = &chosen.skill.name;
        return Err(Kind::Usage.because(format!(
            "`{name}` runs as code, so it has no conversation to go on with"
        )));
    }
    take_turn(args, cx, chosen, &conversation)
}

fn show_prompt(
    args: &Args,
    cx: &Invocation,
    snapshot: &Snapshot,
    request: Request,
) -> Result<Exit> {
    let foreground = cx.start_job(&args.flags, snapshot.root(), Detail::Progress)?;
    let prompt = foreground.run(run::preview(&foreground.job, snapshot, request))?;
    if cx.out.is_json() {
        cx.out.json(&prompt);
        return Ok(Exit::Fine);
    }
    for section in prompt.sections() {
        cx.out.heading(&section.title);
        cx.out.line(section.text);
    }
    Ok(Exit::Fine)
}

fn take_turn(
    args: &Args,
    cx: &Invocation,
    chosen: Chosen,
    conversation: &Conversation,
) -> Result<Exit> {
    let Chosen {
        snapshot,
        skill,
        trust,
        ..
    } = chosen;
    let root = snapshot.root();
    let foreground = cx.start_job(&args.flags, root, Detail::Transcript)?;
    let turn = conversation.send(
        &foreground.job,
        &snapshot,
        skill,
        trust,
        args.prompt.clone(),
    );
    let outcome = foreground.run(turn);
    let log = conversation.file();
    if cx.out.is_json() {
        cx.out.json(&Json {
            result: outcome?,
            usage: foreground.usage(),
            log: log.map(|path| slashed(path.strip_prefix(root).unwrap_or(&path))),
        });
        return Ok(Exit::Fine);
    }
    if let Ok(result) = &outcome {
        let is_on_screen = *result == foreground.streamed_text() && std::io::stdout().is_terminal();
        if !is_on_screen {
            cx.out.line(text::pretty(result).trim_end_matches('\n'));
        }
    }
    foreground.note_usage();
    outcome?;
    Ok(Exit::Fine)
}
