//! Picks the skill that a name means in someone else's repository, which may hold copies and test fixtures too.

use std::path::Path;

use crate::analysis::project::names::Standing;
use crate::analysis::skill::Skill;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::base::text::excerpt;

/// One of several skills of a name.
pub struct Namesake<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

/// Whether a typed path is that of the skill's file or folder.
pub fn is_at(file: &Path, typed: &str) -> bool {
    let typed = disk::normalize(Path::new(typed));
    // A single word is a name, and a folder of that name may hold a fixture.
    file == typed || (typed.components().count() > 1 && disk::parent(file) == typed)
}

/// The position of the source. Where two different skills have an equal claim, the user must choose.
pub fn source_among(namesakes: &[Namesake], name: &str) -> Result<Option<usize>> {
    let rank = |namesake: &Namesake| {
        (
            Standing::of_path(namesake.path),
            namesake.path.components().count(),
        )
    };
    let Some(position) = (0..namesakes.len()).min_by_key(|&position| rank(&namesakes[position]))
    else {
        return Ok(None);
    };
    let best = &namesakes[position];
    let equals: Vec<_> = namesakes
        .iter()
        .filter(|other| rank(other) == rank(best))
        .collect();
    if equals.iter().all(|other| other.text == best.text) {
        return Ok(Some(position));
    }
    let paths: Vec<_> = equals
        .iter()
        .map(|other| disk::slashed(other.path))
        .collect();
    let paths = excerpt(&paths.join(", "), 600);
    Err(Kind::Usage.because(format!(
        "several different skills are named `{name}`; give --skill one of: {paths}"
    )))
}

/// With no `choices`, the source must be a single skill.
pub fn skill_among<'a>(found: &'a [Skill], choices: &[&str], source: &str) -> Result<&'a Skill> {
    for choice in choices {
        if let Some(skill) = found.iter().find(|skill| is_at(&skill.path, choice)) {
            return Ok(skill);
        }
        let mut named: Vec<_> = found.iter().filter(|skill| skill.name == *choice).collect();
        let is_usable =
            |skill: &&Skill| skill.broken.is_none() && Standing::of(skill) != Standing::TestFixture;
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
        if let Some(position) = source_among(&namesakes, choice)? {
            return Ok(named[position]);
        }
    }
    let is_whole_source = |skill: &&Skill| {
        found.len() == 1 || (skill.form.owns_folder && skill.folder() == Path::new(""))
    };
    if let Some(skill) = found.iter().find(is_whole_source)
        && choices.is_empty()
    {
        return Ok(skill);
    }
    let names: Vec<_> = found.iter().map(|skill| skill.name.as_str()).collect();
    let names = excerpt(&names.join(", "), 400);
    Err(Kind::Usage.because(format!(
        "choose a skill of {source} with --skill; it has: [{names}]"
    )))
}
