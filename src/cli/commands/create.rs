//! `init` and `new`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::disk::{self, slashed};
use crate::base::failure::Result;
use crate::cli::{Exit, Invocation};
use crate::ops::scaffold::{self, Files, NewSkill, TIERS, Template};

#[derive(clap::Args)]
pub struct InitArgs {
    /// Where to create it [default: the project folder]
    dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct NewArgs {
    /// The skill's name; `folder/name` puts it in that folder
    name: PathBuf,
    /// The kind of skill
    #[arg(long, short, value_enum, default_value_t)]
    template: Template,
    /// What it does, and when to use it
    #[arg(long, short)]
    description: Option<String>,
    #[arg(long, help = tier_help())]
    tier: Option<String>,
}

fn tier_help() -> String {
    let tiers = TIERS.join(", ");
    format!("Implies the tier template. Any text, such as: {tiers}")
}

pub fn init(args: &InitArgs, cx: &Invocation) -> Result<Exit> {
    let root = match &args.dir {
        Some(dir) => cx.folder().join(dir),
        None => cx.folder().to_owned(),
    };
    create(&root, &scaffold::example_project(&root)?, cx)?;
    if !cx.out.is_json() {
        cx.out
            .note(format!("Open it with: skilldeck {}", root.display()));
    }
    Ok(Exit::Fine)
}

pub fn new(args: &NewArgs, cx: &Invocation) -> Result<Exit> {
    let name = disk::file_name(&args.name);
    let skill = NewSkill {
        name: &name,
        template: match args.template {
            Template::Plain if args.tier.is_some() => Template::Tier,
            template => template,
        },
        description: args.description.as_deref(),
        tier: args.tier.as_deref(),
        folder: disk::parent(&args.name),
    };
    let snapshot = cx.snapshot()?;
    create(snapshot.root(), &skill.files()?, cx)?;
    if let Some(other) = snapshot.namesakes(&name).first() {
        let path = slashed(&other.path);
        cx.out.note(format!("note: {path} has this name too"));
    }
    Ok(Exit::Fine)
}

#[derive(Serialize)]
struct Json {
    created: Vec<String>,
}

fn create(root: &Path, files: &Files, cx: &Invocation) -> Result<()> {
    scaffold::create(root, files)?;
    let created: Vec<_> = files.iter().map(|(path, _)| slashed(path)).collect();
    if cx.out.is_json() {
        cx.out.json(&Json { created });
    } else {
        for path in created {
            cx.out.line(format!("created {path}"));
        }
    }
    Ok(())
}
