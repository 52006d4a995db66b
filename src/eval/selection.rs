//! Which cases of which skills a command is to run.

use std::sync::Arc;

use crate::analysis::cases::{self, Case};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};

/// A skill, and those of its cases that are to run.
#[derive(Clone)]
pub struct SkillCases {
    pub skill: Arc<Skill>,
    pub cases: Vec<Case>,
}

/// Each skill with its cases, or with just the case that has `only_id`. Some skill must have that.
pub fn select_cases(
    snapshot: &Snapshot,
    skills: &[Arc<Skill>],
    only_id: Option<&str>,
) -> Result<Vec<SkillCases>> {
    let mut selected = Vec::new();
    for skill in skills {
        let mut cases = cases::of(snapshot, skill);
        if let Some(id) = only_id {
            cases.retain(|case| case.id == id);
        }
        selected.push(SkillCases {
            skill: skill.clone(),
            cases,
        });
    }
    if let Some(id) = only_id
        && selected.iter().all(|skill| skill.cases.is_empty())
    {
        return Err(Kind::NotFound.because(format!("no case has the id `{id}`")));
    }
    Ok(selected)
}
