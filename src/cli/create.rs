//! `init` and `new`.

use std::path::{Path, PathBuf};

use super::{Exit, Invocation};
use crate::analysis::project::{Project, Roots};
use crate::base::disk::slashed;
use crate::base::failure::{Kind, Result};
use crate::ops::scaffold::{self, Files, NewSkill, TIERS, Template};

#[derive(clap::Args)]
pub struct Init {
    /// Where to create it [default: the project folder]
    dir: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct New {
    /// The skill's name; `folder/name` puts it in that folder
    name: PathBuf,
    #[arg(long, short, value_enum, default_value_t)]
    template: Template,
    /// What it does, and when to use it
    #[arg(long, short)]
    description: Option<String>,
    #[arg(long, help = format!("Implies the tier template. Any text, such as: {}", TIERS.join(", ")))]
    tier: Option<String>,
}

pub fn init(args: &Init, cx: &Invocation) -> Result<Exit> {
    let root = args
        .dir
        .as_ref()
        .map_or_else(|| cx.folder().to_owned(), |dir| cx.folder().join(dir));
    let present = Roots::project(&root).map(|roots| Project::open(roots).into_snapshot());
    if let Some(main) = present
        .iter()
        .flat_map(|snapshot| snapshot.top_main())
        .find(|main| main.folder() == Path::new(""))
    {
        return Err(Kind::Denied.because(format!(
            "{} is this folder's main skill already; `skilldeck init NAME` starts a project in a new folder",
            slashed(&main.path)
        )));
    }
    create(&root, &scaffold::starter(&root)?, cx)?;
    if !cx.out.is_json {
        cx.out
            .note(format!("Open it with: skilldeck {}", root.display()));
    }
    Ok(Exit::Fine)
}

pub fn new(args: &New, cx: &Invocation) -> Result<Exit> {
    let template = if args.tier.is_some() && args.template == Template::Plain {
        Template::Tier
    } else {
        args.template
    };
    let name = crate::base::disk::file_name(&args.name);
    let skill = NewSkill {
        name: &name,
        template,
        description: args.description.as_deref(),
        tier: args.tier.as_deref(),
        folder: crate::base::disk::parent(&args.name),
    };
    let snapshot = cx.snapshot::<&str>(&[])?;
    create(snapshot.root(), &skill.files()?, cx)?;
    if let Some(other) = snapshot.namesakes(&name).first() {
        cx.out
            .note(format!("note: {} has this name too", slashed(&other.path)));
    }
    Ok(Exit::Fine)
}

fn create(root: &Path, files: &Files, cx: &Invocation) -> Result<()> {
    scaffold::create(root, files)?;
    let created: Vec<_> = files.iter().map(|(path, _)| slashed(path)).collect();
    match cx.out.is_json {
        true => cx.out.json(&serde_json::json!({"created": created})),
        false => created
            .iter()
            .for_each(|path| cx.out.line(format!("created {path}"))),
    }
    Ok(())
}
