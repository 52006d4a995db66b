//! Where the file that a dead link was meant for lies now, if that is evident.
//!
//! A wrong guess would be a silent one, so a file's name alone is never enough outside the skill:
//! many skills have a `references/examples.md`.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::analysis::project::names::Placement;
use crate::analysis::project::{Snapshot, is_in_project};
use crate::analysis::skill::Skill;
use crate::base::disk;

/// The names in a path, without its `.` and `..`.
pub fn names_in(path: &Path) -> Vec<&str> {
    let names = path.components().filter_map(|part| match part {
        Component::Normal(name) => name.to_str(),
        _ => None,
    });
    names.collect()
}

/// Each way to read a path as a skill's name and a file in that skill, the innermost first.
pub fn readings<'a>(names: &'a [&'a str]) -> impl Iterator<Item = (&'a str, PathBuf)> {
    let indices = (0..names.len()).rev();
    indices.map(|index| (names[index], names[index + 1..].iter().collect()))
}

/// The file in the one skill whose folder the path names, as in `../../old/knots/SKILL.md`.
pub fn in_named_skill(snapshot: &Snapshot, names: &[&str]) -> Option<PathBuf> {
    for (name, rest) in readings(names) {
        let file_in = |skill: &Skill| disk::normalize(&skill.folder().join(&rest));
        let mut skills: Vec<_> = snapshot.namesakes(name).iter().collect();
        skills.retain(|skill| is_source(snapshot, skill, name) && snapshot.has(&file_in(skill)));
        let Some(best) = skills.iter().map(|skill| Placement::of(skill)).min() else {
            continue;
        };
        skills.retain(|skill| Placement::of(skill) == best);
        return match skills[..] {
            [only] => Some(file_in(only)),
            _ => None,
        };
    }
    None
}

fn is_source(snapshot: &Snapshot, skill: &Arc<Skill>, folder_name: &str) -> bool {
    skill.form.owns_folder
        && skill.implied_name == folder_name
        && is_in_project(&skill.path)
        && !skill.is_link
        && !snapshot.is_installed_copy(skill)
}

/// The one among a skill's own files that has this name, unless the two paths are so unlike that it
/// may be another file, as with `aws/setup/intro.md` and `gcp/setup/intro.md`.
pub fn among_own_files<'a>(own: impl Iterator<Item = &'a str>, names: &[&str]) -> Option<&'a str> {
    let wanted = *names.last()?;
    let mut namesakes = own.filter(|path| path.rsplit('/').next() == Some(wanted));
    let only = namesakes.next()?;
    if namesakes.next().is_some() {
        return None;
    }
    let its_names: Vec<_> = only.split('/').collect();
    let is_alike = its_names.ends_with(names)
        || names.ends_with(&its_names)
        || (names.len() == 2 && its_names.len() == 2);
    let is_any_skills = ["SKILL.md", "README.md"].contains(&wanted);
    if !is_alike || is_any_skills || its_names[0] == "evals" {
        return None;
    }
    Some(only)
}
