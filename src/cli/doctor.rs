//! `doctor` and `permissions`.

use std::io::IsTerminal;

use serde_json::json;

use super::job::{SandboxFlags, ask, block_on};
use super::{Exit, Invocation};
use crate::base::config::{Permissions, WorkbenchState, abbreviate};
use crate::base::doc::Tone;
use crate::base::event::Question;
use crate::base::failure::Result;
use crate::base::text::flow;
use crate::model::catalog;
use crate::model::choice::ModelChoice;

#[derive(clap::Args)]
pub struct Doctor {
    /// Choose this model and remember it; `none` takes the choice back
    #[arg(long = "use", value_name = "MODEL")]
    choose: Option<String>,
}

#[derive(clap::Args)]
pub struct PermissionArgs {
    #[command(flatten)]
    sandbox: SandboxFlags,
    /// Let the watcher run this project's code in its tests
    #[arg(long)]
    trust: bool,
    /// Take back all that was granted
    #[arg(long)]
    reset: bool,
}

fn remember(model: &str, cx: &Invocation) -> Result<()> {
    if model != "none" {
        catalog::connect(model, &cx.config()?)?;
    }
    cx.home.remember("model", model)?;
    WorkbenchState::forget_model(&cx.home)
}

pub fn doctor(args: &Doctor, cx: &Invocation) -> Result<Exit> {
    args.choose
        .as_deref()
        .map_or(Ok(()), |model| remember(model, cx))?;
    let config = cx.config()?;
    let chosen = ModelChoice::for_command(None, &config).map(|choice| choice.name);
    let providers = block_on(catalog::survey(&config))?;
    let sandbox = crate::base::sandbox::describe();
    if cx.out.is_json {
        cx.out.json(&json!({"model": chosen, "providers": providers, "sandbox": sandbox.ok(), "config": cx.home.config_file(), "data": cx.home.data}));
        return Ok(Exit::Fine);
    }
    let row = |name: &str, tone, text: String| vec![(Tone::Strong, name.to_owned()), (tone, text)];
    let mut rows = vec![
        row(
            "model",
            Tone::Plain,
            chosen.clone().unwrap_or_else(|| {
                "none chosen; all but markdown runs, grading and generation work without one".into()
            }),
        ),
        sandbox.map_or_else(
            |why| row("sandbox", Tone::Warning, why),
            |text| row("sandbox", Tone::Plain, text),
        ),
        row("config", Tone::Plain, abbreviate(&cx.home.config_file())),
        row("data", Tone::Plain, abbreviate(&cx.home.data)),
    ];
    let absent: Vec<_> = config
        .skill_folders
        .iter()
        .filter(|folder| !crate::base::config::expand_home(folder).is_dir())
        .collect();
    rows.extend(absent.iter().map(|folder| {
        row(
            "skill_folders",
            Tone::Warning,
            format!("{} is no folder", folder.display()),
        )
    }));
    rows.extend(providers.iter().map(|found| match &found.problem {
        Some(why) => row(found.provider, Tone::Dim, why.clone()),
        None => row(
            found.provider,
            Tone::Good,
            format!(
                "{}{}",
                if found.has_key { "key set, " } else { "" },
                crate::base::text::count(found.models.len(), "model")
            ),
        ),
    }));
    cx.out.table(0, &rows);
    let models: Vec<_> = providers
        .into_iter()
        .flat_map(|found| found.models)
        .collect();
    if chosen.is_none()
        && args.choose.is_none()
        && !models.is_empty()
        && std::io::stdin().is_terminal()
    {
        let question = Question {
            asker: "doctor".into(),
            message: "Which model shall skilldeck use? Enter alone chooses none.".into(),
            choices: models,
            closed: false,
        };
        if let Some(model) = ask(&question, cx.out).filter(|answer| !answer.trim().is_empty()) {
            remember(&model, cx)?;
            cx.out.line(format!("Using {model} from now on."));
        }
    } else if !models.is_empty() && args.choose.is_none() {
        cx.out
            .heading("Models (`skilldeck doctor --use MODEL` chooses one)");
        models
            .iter()
            .for_each(|model| cx.out.line(format!("  {model}")));
    }
    Ok(Exit::Fine)
}

pub fn permissions(args: &PermissionArgs, cx: &Invocation) -> Result<Exit> {
    let root = cx.roots()?.project;
    if args.reset || args.trust {
        Permissions::change(&cx.home, &root, |all| {
            *all = Permissions {
                trusted: args.trust,
                ..if args.reset {
                    Permissions::default()
                } else {
                    all.clone()
                }
            }
        })?;
    }
    args.sandbox.remember(&root, cx)?;
    let granted = json!(Permissions::load(&cx.home, &root)?);
    match granted.as_object().filter(|_| !cx.out.is_json) {
        Some(map) => cx.out.table(
            0,
            &map.iter()
                .map(|(name, value)| vec![(Tone::Strong, name.clone()), (Tone::Plain, flow(value))])
                .collect::<Vec<_>>(),
        ),
        None => cx.out.json(&granted),
    }
    Ok(Exit::Fine)
}
