//! An agent type: the skills that it takes, and the tools, model and limits that it works with.

use std::num::NonZeroUsize;

use globset::Glob;
use serde::Deserialize;

use super::Requirements;
use crate::analysis::profile::tools::{self, Selector, Situation};
use crate::analysis::project::library;
use crate::analysis::skill::Skill;
use crate::base::event::Speaker;
use crate::base::failure::Result;
use crate::model::catalog;
use crate::model::spend_limit::{MaxSpend, SpendLimit};
use crate::runtime::{Job, tool};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentType {
    #[serde(skip)]
    pub name: String,
    /// Names or globs. With none, it takes any skill.
    pub skills: Vec<String>,
    /// The built-in tools that it may use. If absent, it may use them all.
    pub tools: Option<Vec<String>>,
    pub limits: Limits,
    pub model: Option<String>,
    /// It takes only tasks that ask for it by name.
    #[serde(skip)]
    pub is_reserved: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub concurrent_tasks: Option<NonZeroUsize>,
    /// For each task.
    pub max_tokens: Option<u64>,
    /// For each task.
    pub timeout_seconds: Option<f64>,
}

/// How a type comes to take a task's skill, from the least specialised to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SkillMatch {
    Any,
    ByGlob,
    ByName,
}

impl AgentType {
    pub fn general() -> Self {
        Self {
            name: "general".into(),
            ..Self::default()
        }
    }

    /// Whether the task asks for this type, or leaves the choice open and this is not reserved.
    pub fn is_candidate_for(&self, task: &Requirements) -> bool {
        match &task.agent {
            Some(wanted) => *wanted == self.name,
            None => !self.is_reserved,
        }
    }

    /// `None` if it does not take the task's skill.
    pub fn skill_match(&self, task: &Requirements) -> Option<SkillMatch> {
        let Some(skill) = &task.skill else {
            return Some(SkillMatch::Any);
        };
        let covers_skill = |pattern: &String| {
            Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(skill))
        };
        if self.skills.is_empty() {
            Some(SkillMatch::Any)
        } else if self.skills.contains(skill) {
            Some(SkillMatch::ByName)
        } else if self.skills.iter().any(covers_skill) {
            Some(SkillMatch::ByGlob)
        } else {
            None
        }
    }

    /// Why it cannot do the task, if it cannot. The text follows the type's name in a sentence.
    pub fn refusal(&self, task: &Requirements) -> Option<String> {
        if let Some(skill) = &task.skill
            && self.skill_match(task).is_none()
        {
            return Some(format!("lacks the skill `{skill}`"));
        }
        let mut needed = task.tools.iter().filter_map(|name| tools::builtin(name));
        let missing = needed.find(|tool| self.lacks(tool))?;
        Some(format!("lacks the tool {}", missing.name))
    }

    /// The job, held to this type's tools, model and limit on tokens.
    pub fn apply_to(&self, mut job: Job) -> Result<Job> {
        for builtin in library::tools() {
            if self.lacks(builtin) && !is_part_of_agent_loop(builtin) {
                job.denied.push(Selector::parse(&builtin.name));
            }
        }
        self.choose_model(&mut job)?;
        if let Some(tokens) = self.limits.max_tokens {
            let max = MaxSpend {
                tokens: Some(tokens),
                cost: None,
            };
            let owner = format!("the agent type `{}`", self.name);
            job = job.with_spend_limit(SpendLimit::new(max, owner));
        }
        Ok(job)
    }

    /// A project must not spend on a model that the user never chose, so the type gets its own
    /// model only if the user's config lists it.
    fn choose_model(&self, job: &mut Job) -> Result<()> {
        let (Some(wanted), Some(chosen)) = (&self.model, &job.model) else {
            return Ok(());
        };
        let is_chosen = chosen.as_ref().is_ok_and(|model| model.name() == wanted);
        if job.config.pool_models.contains(wanted) {
            let model = catalog::connect(wanted, &job.config)?;
            job.model = Some(Ok(job.spend_limit.guard(model)));
        } else if !is_chosen {
            let notice = format!(
                "`{}` asks for {wanted}, and gets your model; \
                 list it under pool_models in your config to allow it",
                self.name
            );
            job.events.say(Speaker::Notice, &notice);
        }
        Ok(())
    }

    fn lacks(&self, tool: &Skill) -> bool {
        let Some(listed) = &self.tools else {
            return false;
        };
        let mut selectors = listed.iter().map(|entry| Selector::parse(entry));
        !selectors.any(|selector| selector.selects(tool))
    }
}

/// Every agent needs the tools that read on in a long result and hand in its own.
fn is_part_of_agent_loop(builtin: &Skill) -> bool {
    tool::is_granted_in(Situation::Agent, builtin)
        || tool::is_granted_in(Situation::Contract, builtin)
}
