//! A task for a coding harness: a role, the task itself, and the few skills that fit it.
//!
//! Only the project's own skills and approved ones are injected. Others are at most mentioned to
//! the user.

mod skills;
mod view;

use std::ops::ControlFlow;
use std::time::Duration;

use serde::Serialize;

pub use self::skills::{SkillCandidate, SkillLimits, matching_skills, named_skills};
use crate::analysis::project::{Snapshot, library};
use crate::base::event::{SpanKind, Speaker};
use crate::base::failure::Result;
use crate::base::text::estimate_tokens;
use crate::eval::estimate::Estimate;
use crate::eval::spending::Approval;
use crate::model::harness::metered::MeteredRun;
use crate::model::harness::{Ability, Harness, HarnessTask, Launch};
use crate::runtime::Job;

/// The default for the most tokens of skills to inject.
pub const TOKEN_BUDGET: usize = 30_000;
/// The default for the most skills to inject.
pub const MOST_SKILLS: usize = 3;

/// What the harness is there to do.
#[derive(Clone, Default)]
pub enum Role {
    #[default]
    Implement,
    /// It may only read.
    Review,
    /// In the user's own words.
    Custom(String),
}

impl From<&str> for Role {
    fn from(written: &str) -> Self {
        match written {
            "implement" => Self::Implement,
            "review" => Self::Review,
            words => Self::Custom(words.to_owned()),
        }
    }
}

impl Role {
    /// The library's text for this role, or else the user's words.
    fn instructions(&self) -> &str {
        let name = match self {
            Self::Implement => "implement",
            Self::Review => "review",
            Self::Custom(words) => words,
        };
        match library::named(&format!("dispatch-{name}")) {
            Some(skill) => skill.body().trim(),
            None => name,
        }
    }
}

/// All that a harness is told.
#[derive(Clone, Default)]
pub struct TaskBrief {
    pub task: String,
    /// The files that the task concerns.
    pub files: Vec<String>,
    /// How to verify the change.
    pub verify: Option<String>,
    pub role: Role,
    /// Abilities to take away. Reading always stays.
    pub denied: Vec<Ability>,
    /// Pass the harness's own flag that skips its permission checks.
    pub skips_permissions: bool,
    pub skills: Vec<SkillCandidate>,
}

/// What would be run, with `$TMP` for the folder of its files.
#[derive(Serialize)]
pub struct DryRun {
    pub skills: Vec<SkillCandidate>,
    pub launch: Launch,
}

/// A task that the harness has finished.
#[derive(Serialize)]
pub struct DispatchReport {
    /// The harness's answer.
    pub result: String,
    pub skills: Vec<SkillCandidate>,
    /// What this harness could not do as the brief asked.
    pub caveats: Vec<String>,
}

impl TaskBrief {
    /// What `send` would run. Nothing is started or spent.
    pub fn dry_run(&self, job: &Job, snapshot: &Snapshot, harness: &Harness) -> DryRun {
        DryRun {
            skills: self.skills.clone(),
            launch: placeholder_launch(&self.harness_task(job), snapshot, harness),
        }
    }

    /// Runs the harness in the project, once the spending is approved.
    pub async fn send(
        &self,
        job: &Job,
        snapshot: &Snapshot,
        harness: &Harness,
    ) -> Result<DispatchReport> {
        let task = self.harness_task(job);
        let tokens = estimate_tokens(&task.instructions) + estimate_tokens(&task.prompt);
        let estimate = Estimate::of_task(job, tokens);
        Approval::of(job)
            .confirm_harness(job, &harness.model_name(), estimate)
            .await?;

        tracing::debug!(harness = %harness.name, tokens, "task dispatched");
        let request = self.task.as_str().into();
        let mut span = job.events.begin(SpanKind::Skill, &harness.name, &request);
        let caveats = placeholder_launch(&task, snapshot, harness).caveats;
        for caveat in &caveats {
            span.events.say(Speaker::Notice, caveat);
        }
        let run = MeteredRun {
            harness,
            task: &task,
            cwd: snapshot.root(),
            silence: Duration::from_secs(job.config.limits.model_timeout_seconds),
            spend_limit: &job.spend_limit,
            events: &span.events,
        };
        let ended = run.follow(|_| ControlFlow::Continue(())).await;
        let answer = ended.answer.map_err(|failure| {
            let message = job.events.secrets().hide(&failure.message);
            failure.kind.because(message)
        });
        span.end(&answer.clone().map(Into::into));
        Ok(DispatchReport {
            result: answer?,
            skills: self.skills.clone(),
            caveats,
        })
    }

    fn harness_task(&self, job: &Job) -> HarnessTask {
        let skill_folders = self.injected().filter_map(|skill| skill.folder.clone());
        HarnessTask {
            prompt: self.prompt(),
            instructions: self.instructions(),
            abilities: self.abilities(job),
            approves_shell: job.allows("shell"),
            skips_permissions: self.skips_permissions,
            readable: skill_folders.collect(),
            ..HarnessTask::default()
        }
    }

    fn injected(&self) -> impl Iterator<Item = &SkillCandidate> {
        self.skills.iter().filter(|skill| skill.is_injected)
    }

    fn prompt(&self) -> String {
        let mut prompt = format!("# Task\n\n{}", self.task);
        if !self.files.is_empty() {
            prompt += "\n\n## Files\n";
            for file in &self.files {
                prompt += &format!("\n- {file}");
            }
        }
        if let Some(how) = &self.verify {
            prompt += &format!("\n\n## How to verify it\n\n{how}");
        }
        prompt + "\n"
    }

    fn instructions(&self) -> String {
        let mut instructions = format!("# Role\n\n{}", self.role.instructions());
        if self.injected().next().is_some() {
            instructions += "\n\n# Knowledge\n\n\
                These skills were chosen for the task. Follow them where they apply.";
        }
        for skill in self.injected() {
            instructions += &format!("\n\n{}", skill.text);
        }
        instructions + "\n"
    }

    fn abilities(&self, job: &Job) -> Vec<Ability> {
        let mut abilities = match self.role {
            Role::Review => vec![Ability::Read],
            _ => vec![Ability::Read, Ability::Write, Ability::Shell],
        };
        let mut allowed = job.allowed.iter();
        if allowed.any(|selector| selector.written.eq_ignore_ascii_case("web")) {
            abilities.push(Ability::Web);
        }
        abilities.retain(|ability| *ability == Ability::Read || !self.denied.contains(ability));
        abilities
    }
}

/// How the harness would be started, with `$TMP` for a folder that does not exist yet.
fn placeholder_launch(task: &HarnessTask, snapshot: &Snapshot, harness: &Harness) -> Launch {
    harness.launch(task, snapshot.root(), "$TMP".as_ref())
}
