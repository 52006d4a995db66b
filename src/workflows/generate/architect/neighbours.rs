//! Where a project keeps its skills and how they are written, for new ones to follow.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::analysis::check::catalogue;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::base::disk::{self, slashed};
use crate::base::text::{count, excerpt, fenced};
use crate::workflows::generate::briefing;
use crate::workflows::generate::portability::rank;

const MOST_PLACES: usize = 5;
const MOST_DESCRIBED: usize = 8;
const MOST_HEADINGS: usize = 12;

/// The places of the project's skills, those nearest to the request, and the shape of the nearest.
pub fn overview(snapshot: &Snapshot, request: &str) -> String {
    let nearest = nearest(snapshot, request);
    let Some(model) = nearest.first() else {
        return "The project has no skills yet.".into();
    };
    format!(
        "## Where the project keeps its skills\n{}\n\n\
         ## Those nearest to the request\n{}\n\
         ## The shape of one\n{}\nIts other files:\n{}",
        places(snapshot),
        briefing::descriptions(&nearest[..nearest.len().min(MOST_DESCRIBED)]),
        shape(model),
        excerpt(&briefing::other_files(snapshot, model), 600)
    )
}

/// The shape of the existing skill that is most like this one, for its author to follow.
pub fn model_for(snapshot: &Snapshot, skill: &Skill) -> Option<String> {
    let nearest = nearest(snapshot, &skill.description);
    let model = nearest.iter().find(|other| other.path != skill.path)?;
    Some(format!(
        "## The shape of a neighbour, whose style to follow\n{}",
        shape(model)
    ))
}

/// All of the project's own skills, those that share words with the text first.
fn nearest<'a>(snapshot: &'a Snapshot, text: &str) -> Vec<&'a Arc<Skill>> {
    let mut rest = catalogue::listed(snapshot);
    rest.retain(|skill| skill.scope == Scope::Project);
    let mut nearest: Vec<_> = rank(&rest, text).into_iter().map(|it| it.skill).collect();
    nearest.truncate(MOST_DESCRIBED);
    rest.retain(|skill| !nearest.contains(skill));
    nearest.extend(rest);
    nearest
}

fn places(snapshot: &Snapshot) -> String {
    let mut counts = IndexMap::<String, usize>::new();
    for skill in snapshot
        .skills()
        .filter(|skill| !snapshot.is_installed_copy(skill))
    {
        let mut place = skill.folder();
        if skill.form.owns_folder {
            place = disk::parent(place);
        }
        *counts.entry(slashed(place)).or_default() += 1;
    }
    counts.sort_by(|_, one, _, other| other.cmp(one));
    let line = |(place, skills): (&String, &usize)| match place.as_str() {
        "" => format!("- the top folder: {}", count(*skills, "skill")),
        _ => format!("- {place}/: {}", count(*skills, "skill")),
    };
    let lines: Vec<_> = counts.iter().take(MOST_PLACES).map(line).collect();
    lines.join("\n")
}

/// Its frontmatter and its headings.
fn shape(skill: &Skill) -> String {
    let head = &skill.text[..skill.text.len() - skill.body().len()];
    let mut lines: Vec<_> = head
        .lines()
        .map(|line| line[..line.floor_char_boundary(160)].to_owned())
        .collect();
    let headings = skill.body().lines().filter(|line| line.starts_with("## "));
    lines.extend(headings.take(MOST_HEADINGS).map(str::to_owned));
    format!(
        "{}, in outline:\n{}",
        slashed(&skill.path),
        fenced("skill", &lines.join("\n"))
    )
}
