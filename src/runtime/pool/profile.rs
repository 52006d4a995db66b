//! Agent types: what each can do, and how it has done.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Requirements;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::library;
use crate::base::failure::Result;
use crate::model::catalog;
use crate::model::spend_limit::{MaxSpend, SpendLimit};
use crate::runtime::Job;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentType {
    #[serde(skip)]
    pub name: String,
    /// Names or globs. With none, it takes any skill.
    pub skills: Vec<String>,
    /// The built-in tools that it may use. Absent, all.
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
    pub max_tokens: Option<u64>,
    pub timeout_seconds: Option<f64>,
}

impl AgentType {
    pub fn general() -> Self {
        Self {
            name: "general".into(),
            ..Self::default()
        }
    }

    /// 2 if it names the task's skill, 1 if a glob covers it, 0 if it takes any; `None` if it does not take it.
    pub fn fit(&self, task: &Requirements) -> Option<u8> {
        let Some(skill) = task.skill.as_ref().filter(|_| !self.skills.is_empty()) else {
            return Some(0);
        };
        let covers = |pattern: &String| {
            globset::Glob::new(pattern).is_ok_and(|glob| glob.compile_matcher().is_match(skill))
        };
        if self.skills.contains(skill) {
            Some(2)
        } else {
            self.skills.iter().any(covers).then_some(1)
        }
    }

    fn lacks(&self, tool: &crate::analysis::skill::Skill) -> bool {
        self.tools.as_ref().is_some_and(|listed| {
            !listed
                .iter()
                .any(|entry| Selector::parse(entry).selects(tool))
        })
    }

    pub fn answers_to(&self, task: &Requirements) -> bool {
        task.agent
            .as_ref()
            .map_or(!self.is_reserved, |wanted| *wanted == self.name)
    }

    /// Completes a sentence that starts with the type's name.
    pub fn refusal(&self, task: &Requirements) -> Option<String> {
        if self.fit(task).is_none() {
            return Some(format!(
                "lacks the skill `{}`",
                task.skill.as_deref().unwrap_or_default()
            ));
        }
        let missing = task
            .tools
            .iter()
            .filter_map(|name| crate::analysis::profile::tools::builtin(name))
            .find(|tool| self.lacks(tool));
        missing.map(|tool| format!("lacks the tool {}", tool.name))
    }

    /// The job as this type may do it.
    pub fn equip(&self, mut job: Job) -> Result<Job> {
        // Its own ways to finish and to read on are no tools to withhold.
        let is_plumbing = |name: &str| {
            ["agent", "contract"]
                .into_iter()
                .flat_map(crate::analysis::profile::tools::granted_when)
                .any(|tool| tool.name == name)
        };
        job.denied.extend(
            library::tools()
                .filter(|tool| self.tools.is_some() && self.lacks(tool) && !is_plumbing(&tool.name))
                .map(|tool| Selector::parse(&tool.name)),
        );
        if let (Some(name), Some(_)) = (&self.model, &job.model) {
            // A project cannot spend on a model that the user never chose.
            match job.config.pool_models.contains(name) {
                true => job.model = Some(Ok(job.spend_limit.guard(catalog::connect(name, &job.config)?))),
                false if job.model("").is_ok_and(|chosen| chosen.name() == name) => {}
                false => job.events.say(crate::base::event::Speaker::Notice, &format!("`{}` asks for {name}, and gets your model; list it under pool_models in your config to allow it", self.name)),
            }
        }
        if let Some(tokens) = self.limits.max_tokens {
            job = job.with_spend_limit(SpendLimit::new(
                MaxSpend {
                    tokens: Some(tokens),
                    cost: None,
                },
                format!("the agent type `{}`", self.name),
            ));
        }
        Ok(job)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub tasks: u64,
    pub successes: u64,
    pub total_ms: u64,
}

impl Record {
    /// With one success and one failure assumed, so that a new type is neither best nor worst.
    pub fn expected_success(self) -> f64 {
        (self.successes + 1) as f64 / (self.tasks + 2) as f64
    }

    pub fn mean_ms(self) -> u64 {
        self.total_ms / self.tasks.max(1)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    pub agent_types: BTreeMap<String, Record>,
}

impl History {
    pub fn of(&self, kind: &str) -> Record {
        self.agent_types.get(kind).copied().unwrap_or_default()
    }

    pub fn add(&mut self, kind: &str, succeeded: bool, took: Duration) {
        let record = self.agent_types.entry(kind.to_owned()).or_default();
        record.tasks += 1;
        record.successes += u64::from(succeeded);
        record.total_ms += took.as_millis() as u64;
    }
}
