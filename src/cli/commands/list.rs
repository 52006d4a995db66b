//! `list`.

use serde::Serialize;

use crate::analysis::profile::Summary;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Diagnostic;
use crate::base::disk::slashed;
use crate::base::doc::{Row, row};
use crate::base::failure::Result;
use crate::base::text::count;
use crate::cli::output::json_word;
use crate::cli::{Exit, Invocation};

#[derive(clap::Args)]
pub struct Args {
    /// Include the built-in tools, middleware and agents
    #[arg(long)]
    library: bool,
}

#[derive(Serialize)]
struct Json<'a> {
    skills: Vec<Summary<'a>>,
    diagnostics: Vec<&'a Diagnostic>,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let mut skills: Vec<&Skill> = snapshot.skills().map(AsRef::as_ref).collect();
    if args.library {
        for built_in in library::all() {
            skills.push(built_in);
        }
    }
    skills.sort_by_key(|skill| skill.scope);
    if cx.out.is_json() {
        let summaries = skills.iter().map(|skill| Summary::new(&snapshot, skill));
        cx.out.json(&Json {
            skills: summaries.collect(),
            diagnostics: snapshot.problems.iter().collect(),
        });
        return Ok(Exit::Fine);
    }
    let rows: Vec<_> = skills
        .iter()
        .map(|skill| skill_row(&snapshot, skill))
        .collect();
    cx.out.table(0, &rows);
    for problem in snapshot.problems.iter() {
        cx.out.note(format!("warning: {problem}"));
    }
    cx.out.note(totals(&skills));
    Ok(Exit::Fine)
}

fn skill_row(snapshot: &Snapshot, skill: &Skill) -> Row {
    let kind = match skill.role {
        Some(role) => json_word(&role),
        None => json_word(&skill.kind()),
    };
    if let Some(cause) = &skill.broken {
        return row![Strong: skill.name, Dim: kind, Bad: format!("broken: {cause}")];
    }
    if let Some(winner) = snapshot.shadowed_by(skill) {
        let path = slashed(&skill.path);
        let about = format!("{path}, shadowed by {}", slashed(&winner.path));
        return row![Strong: skill.name, Dim: kind, Dim: about];
    }
    row![Strong: skill.name, Dim: kind, Plain: skill.description]
}

fn totals(skills: &[&Skill]) -> String {
    if skills.is_empty() {
        return "No skills here. `skilldeck init` creates an example project, and `skilldeck new \
                NAME` one skill."
            .into();
    }
    let all = count(skills.len(), "skill");
    match skills.iter().filter(|skill| skill.broken.is_some()).count() {
        0 => all,
        broken => format!("{all}, {broken} broken"),
    }
}
