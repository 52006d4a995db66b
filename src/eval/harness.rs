//! A real coding agent in a scratch folder, with some skills installed for it.

use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use crate::analysis::agents::{Agent, ManualSwitch};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::model::harness::metered::{HarnessOutcome, MeteredRun};
use crate::model::harness::{Ability, Harness, HarnessEvent, HarnessKind, HarnessTask};
use crate::runtime::Job;
use crate::supply::export::{Switches, export};

/// What harnesses call the tool that loads a skill, and the argument that names the skill.
const SKILL_TOOLS: [&str; 3] = ["Skill", "skill", "activate_skill"];
const SKILL_ARGUMENTS: [&str; 3] = ["skill", "name", "command"];

pub struct HarnessInFolder<'a> {
    pub job: &'a Job,
    pub harness: &'a Harness,
    pub folder: &'a Path,
}

impl HarnessInFolder<'_> {
    /// Exports the skills without their tests. Returns the names that they were installed under.
    pub async fn install(&self, snapshot: &Snapshot, skills: &[Arc<Skill>]) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for skill in skills {
            let exported = export(self.job, snapshot, skill, self.agent()).await;
            let mut exported = exported.map_err(|failure| {
                Kind::Provider.because(format!("{} cannot take it: {failure}", self.harness.name))
            })?;
            exported
                .bundle
                .files
                .retain(|name, _| !name.starts_with("evals/"));
            exported
                .bundle
                .write_to(&self.skills_folder().join(&exported.name))?;
            names.push(exported.name);
        }
        Ok(names)
    }

    /// What a user types before the skill's name, if the harness never offers it to its model.
    pub fn manual_prefix(&self, snapshot: &Snapshot, skill: &Skill) -> Option<char> {
        let model = self.agent().model()?;
        let has_switch = model.manual_switch != ManualSwitch::None;
        if has_switch && Switches::of(snapshot, skill).is_manual() {
            return model.prefix;
        }
        None
    }

    /// Removes the installed skills, which would otherwise count as files that the run produced.
    pub fn uninstall(&self) {
        let _ = fs::remove_dir_all(self.skills_folder());
    }

    /// Gives the harness a prompt. `on_event` can end the run early.
    pub async fn run(
        &self,
        prompt: String,
        abilities: &[Ability],
        on_event: impl FnMut(&HarnessEvent) -> ControlFlow<()>,
    ) -> HarnessOutcome {
        let task = HarnessTask {
            prompt,
            abilities: abilities.into(),
            approves_shell: self.job.allows("shell"),
            is_isolated: true,
            ..HarnessTask::default()
        };
        let run = MeteredRun {
            harness: self.harness,
            task: &task,
            cwd: self.folder,
            silence: Duration::from_secs(self.job.config.limits.model_timeout_seconds),
            spend_limit: &self.job.spend_limit,
            events: &self.job.events,
        };
        run.follow(on_event).await
    }

    fn agent(&self) -> Agent {
        match self.harness.kind {
            HarnessKind::Claude => Agent::ClaudeCode,
            HarnessKind::Opencode => Agent::Opencode,
            HarnessKind::Gemini => Agent::Gemini,
            HarnessKind::Antigravity => Agent::Antigravity,
            HarnessKind::Codex | HarnessKind::Other => Agent::Codex,
        }
    }

    fn skills_folder(&self) -> PathBuf {
        let own = self
            .agent()
            .model()
            .map_or(".agents", |model| model.project_home);
        self.folder.join(own).join("skills")
    }
}

/// Which of these skills a call loads: with the harness's tool for that, or by reading its file.
pub fn skill_loaded_by<'a>(tool: &str, args: &Value, names: &'a [String]) -> Option<&'a String> {
    let requested = requested_skill(tool, args);
    let args_text = args.to_string();
    names.iter().find(|name| {
        requested == Some(name.as_str()) || args_text.contains(&format!("/{name}/SKILL.md"))
    })
}

fn requested_skill<'a>(tool: &str, args: &'a Value) -> Option<&'a str> {
    if !SKILL_TOOLS.contains(&tool) {
        return None;
    }
    let name = SKILL_ARGUMENTS
        .iter()
        .find_map(|key| args.get(key)?.as_str())?;
    // A plugin's skill is named `PLUGIN:SKILL`.
    name.rsplit(':').next()
}
