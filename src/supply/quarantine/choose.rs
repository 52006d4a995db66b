//! Picks the skill that a name means in someone else's repository, which may also hold copies of
//! it and test fixtures.

use std::path::Path;

use crate::analysis::project::names::Placement;
use crate::analysis::skill::Skill;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::base::text::excerpt;

/// One of several skills with the same name.
pub struct Namesake<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl Namesake<'_> {
    /// Lower is more likely to be the original: first by kind of folder, then by depth.
    fn rank(&self) -> impl Ord + use<> {
        (
            Placement::of_path(self.path),
            self.path.components().count(),
        )
    }
}

/// Whether the path that a user typed is that of this skill file, or of its folder.
pub fn is_at(file: &Path, typed: &str) -> bool {
    let typed = disk::normalize(Path::new(typed));
    // A single word is a name, and a folder of that name may hold a fixture.
    file == typed || (typed.components().count() > 1 && disk::parent(file) == typed)
}

/// Whether some choice is the name or the path of one of the skills.
pub fn fits_any(skills: &[Skill], choices: &[&str]) -> bool {
    let fits = |skill: &Skill, choice: &str| skill.name == choice || is_at(&skill.path, choice);
    choices
        .iter()
        .any(|choice| skills.iter().any(|skill| fits(skill, choice)))
}

/// The position of the original. It fails if different skills rank equally, as the user must then
/// choose.
pub fn original_among(namesakes: &[Namesake], name: &str) -> Result<Option<usize>> {
    let best = namesakes
        .iter()
        .enumerate()
        .min_by_key(|&(_, namesake)| namesake.rank());
    let Some((position, best)) = best else {
        return Ok(None);
    };
    let tied: Vec<_> = namesakes
        .iter()
        .filter(|other| other.rank() == best.rank())
        .collect();
    if tied.iter().all(|other| other.text == best.text) {
        return Ok(Some(position));
    }
    let paths: Vec<_> = tied.iter().map(|other| disk::slashed(other.path)).collect();
    let paths = excerpt(&paths.join(", "), 600);
    Err(Kind::Usage.because(format!(
        "several different skills are named `{name}`; give --skill one of: {paths}"
    )))
}

/// The skill that the first fitting choice, a name or a path, means. With no `choices`, the source
/// must be a single skill.
pub fn skill_among<'a>(found: &'a [Skill], choices: &[&str], source: &str) -> Result<&'a Skill> {
    for choice in choices {
        if let Some(skill) = found.iter().find(|skill| is_at(&skill.path, choice)) {
            return Ok(skill);
        }
        if let Some(skill) = skill_named(found, choice)? {
            return Ok(skill);
        }
    }
    let is_whole_source = |skill: &&Skill| {
        found.len() == 1 || (skill.form.owns_folder && skill.folder() == Path::new(""))
    };
    if choices.is_empty()
        && let Some(skill) = found.iter().find(is_whole_source)
    {
        return Ok(skill);
    }
    let names: Vec<_> = found.iter().map(|skill| skill.name.as_str()).collect();
    let names = excerpt(&names.join(", "), 400);
    Err(Kind::Usage.because(format!(
        "choose a skill of {source} with --skill; it has: [{names}]"
    )))
}

fn skill_named<'a>(found: &'a [Skill], name: &str) -> Result<Option<&'a Skill>> {
    let mut named: Vec<_> = found.iter().filter(|skill| skill.name == name).collect();
    let is_usable =
        |skill: &&Skill| skill.broken.is_none() && Placement::of(skill) != Placement::TestFixture;
    if named.iter().any(is_usable) {
        named.retain(is_usable);
    }
    let namesakes: Vec<_> = named
        .iter()
        .map(|skill| Namesake {
            path: &skill.path,
            text: &skill.text,
        })
        .collect();
    Ok(original_among(&namesakes, name)?.map(|position| named[position]))
}
