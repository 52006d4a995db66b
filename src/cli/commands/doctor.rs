//! `doctor`.

use std::io::IsTerminal;
use std::path::PathBuf;

use serde::Serialize;

use crate::base::config::{Config, abbreviate, expand_home};
use crate::base::doc::{Row, row};
use crate::base::event::Question;
use crate::base::failure::Result;
use crate::base::sandbox;
use crate::base::text::count;
use crate::cli::job::block_on;
use crate::cli::questions::ask;
use crate::cli::{Exit, Invocation};
use crate::model::catalog::{self, Availability};
use crate::model::choice::ModelChoice;
use crate::ops::settings;

#[derive(clap::Args)]
pub struct Args {
    /// Choose this model and remember it; `none` takes the choice back
    #[arg(long = "use", value_name = "MODEL")]
    choose: Option<String>,
}

#[derive(Serialize)]
struct Json {
    model: Option<String>,
    providers: Vec<Availability>,
    sandbox: Option<String>,
    config: PathBuf,
    data: PathBuf,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    if let Some(model) = &args.choose {
        settings::set_default_model(&cx.home, model)?;
    }
    let config = cx.config()?;
    let model = ModelChoice::for_command(None, &config).map(|choice| choice.name);
    let providers = block_on(catalog::survey(&config))?;
    if cx.out.is_json() {
        cx.out.json(&Json {
            model,
            providers,
            sandbox: sandbox::describe().ok(),
            config: cx.home.config_file(),
            data: cx.home.data.clone(),
        });
        return Ok(Exit::Fine);
    }

    let mut rows = setup_rows(cx, &config, model.as_deref());
    rows.extend(providers.iter().map(provider_row));
    cx.out.table(0, &rows);
    let models: Vec<_> = providers
        .into_iter()
        .flat_map(|found| found.models)
        .collect();
    if args.choose.is_some() || models.is_empty() {
        return Ok(Exit::Fine);
    }
    if model.is_none() && std::io::stdin().is_terminal() {
        offer_models(cx, models)?;
    } else {
        cx.out
            .heading("Models (`skilldeck doctor --use MODEL` chooses one)");
        for model in models {
            cx.out.line(format!("  {model}"));
        }
    }
    Ok(Exit::Fine)
}

fn setup_rows(cx: &Invocation, config: &Config, model: Option<&str>) -> Vec<Row> {
    let no_model = "none chosen; all but markdown runs, grading and generation work without one";
    let mut rows = vec![
        row![Strong: "model", Plain: model.unwrap_or(no_model)],
        match sandbox::describe() {
            Ok(description) => row![Strong: "sandbox", Plain: description],
            Err(why) => row![Strong: "sandbox", Warning: why],
        },
        row![Strong: "config", Plain: abbreviate(&cx.home.config_file())],
        row![Strong: "data", Plain: abbreviate(&cx.home.data)],
    ];
    for folder in &config.skill_folders {
        if !expand_home(folder).is_dir() {
            let problem = format!("{} is no folder", folder.display());
            rows.push(row![Strong: "skill_folders", Warning: problem]);
        }
    }
    rows
}

fn provider_row(found: &Availability) -> Row {
    if let Some(why) = &found.problem {
        return row![Strong: &found.provider, Dim: why];
    }
    let key = if found.has_key { "key set, " } else { "" };
    let models = count(found.models.len(), "model");
    row![Strong: &found.provider, Good: format!("{key}{models}")]
}

fn offer_models(cx: &Invocation, models: Vec<String>) -> Result<()> {
    let question = Question {
        asker: "doctor".into(),
        message: "Which model shall skilldeck use? Enter alone chooses none.".into(),
        choices: models.iter().map(Into::into).collect(),
        ..Question::default()
    };
    if let Some(model) = ask(&question, cx.out)
        && !model.trim().is_empty()
    {
        settings::set_default_model(&cx.home, &model)?;
        cx.out.line(format!("Using {model} from now on."));
    }
    Ok(())
}
