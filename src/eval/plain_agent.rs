//! An ordinary agent, which is offered a list of skills and may load one, as other agents are.
//!
//! It does the cases that run without the skill, those in which the model chooses, and the
//! trigger queries.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::analysis::agents::claude_code;
use crate::analysis::project::library;
use crate::analysis::skill::Skill;
use crate::base::text::excerpt;

/// The built-in tool with which the agent loads a skill.
pub const SKILL_LOAD: &str = "skill-load";

/// How many characters of a description the agent sees.
const MAX_DESCRIPTION: usize = 1536;

const INTRODUCTION: &str = "These skills hold instructions for certain tasks. \
                            When one fits the request, load it first with skill-load.";

/// All that an agent knows of a skill before it loads it.
#[derive(Clone)]
pub struct ListedSkill {
    pub name: String,
    pub description: String,
}

impl ListedSkill {
    /// With its `when_to_use`, as Claude Code offers it.
    pub fn with_occasion(skill: &Skill) -> Self {
        Self {
            name: skill.name.clone(),
            description: claude_code::offered_description(skill),
        }
    }

    pub fn of(skill: &Skill) -> Self {
        Self {
            name: skill.name.clone(),
            description: skill.description.clone(),
        }
    }
}

/// As `[name, description]`, which is its form in prompts and in the names of journal files.
impl Serialize for ListedSkill {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [&self.name, &self.description].serialize(serializer)
    }
}

/// The arguments that offer these skills to the agent.
pub fn args(offered: &[ListedSkill], system_note: Option<&str>) -> Value {
    let mut catalogue = String::new();
    if !offered.is_empty() {
        catalogue += INTRODUCTION;
    }
    for ListedSkill { name, description } in offered {
        catalogue += &format!("\n- {name}: {}", excerpt(description, MAX_DESCRIPTION));
    }
    if let Some(note) = system_note {
        catalogue += &format!("\n\n{note}");
    }
    json!({"catalogue": catalogue})
}

/// The built-in skill that is the agent. `returns` holds it to the schema of the skill that it
/// stands in for.
pub fn skill(returns: Option<Value>) -> Arc<Skill> {
    let agent = library::required("eval-host");
    match returns {
        Some(returns) => Arc::new(agent.with_field("returns", returns)),
        None => agent.clone(),
    }
}
