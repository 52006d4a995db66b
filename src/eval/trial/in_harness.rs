//! Runs a case in a real coding agent.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use super::execute::{Execution, RunCost, canonical_tool_name};
use super::outcome::ToolUse;
use super::subject::TestSubject;
use crate::analysis::cases::Case;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::base::text::json_in;
use crate::eval::harness::{HarnessInFolder, skill_loaded_by};
use crate::eval::journal;
use crate::eval::plain_agent::SKILL_LOAD;
use crate::model::harness::{Ability, Harness, HarnessEvent};
use crate::runtime::Job;

const ABILITIES: [Ability; 3] = [Ability::Read, Ability::Write, Ability::Shell];

pub struct HarnessCase<'a> {
    pub job: &'a Job,
    pub harness: &'a Harness,
    pub subject: &'a TestSubject,
    pub case: &'a Case,
    pub folder: &'a Path,
}

impl HarnessCase<'_> {
    /// A run that the journal holds for this fingerprint is restored, and is not made again.
    /// It is stored as `[result, calls, cost]`.
    pub async fn execute_or_resume(&self, journal_file: &Path, fingerprint: &str) -> Execution {
        // The journal file itself holds the grader's calls.
        let file = journal_file.with_extension("run.json");
        if let Some((result, calls, cost)) = journal::load_outcome(&file, fingerprint) {
            let restored = disk::mirror(&journal::files_folder(&file), self.folder);
            return Execution {
                outcome: restored.map(|()| result),
                calls,
                cost,
                harness_failure: None,
            };
        }
        let execution = self.execute().await;
        if let Ok(result) = &execution.outcome {
            let saved = (result, &execution.calls, execution.cost);
            journal::save_outcome(self.job, &file, fingerprint, &saved, Some(self.folder));
        }
        execution
    }

    pub async fn execute(&self) -> Execution {
        let started = Instant::now();
        let mut execution = Execution {
            outcome: Ok(Value::Null),
            calls: Vec::new(),
            cost: RunCost::default(),
            harness_failure: None,
        };
        let outcome = self.run(&mut execution).await;
        // Whatever stops a harness is no verdict on the skill.
        execution.outcome = outcome.map_err(|failure| Kind::Provider.because(failure.message));
        execution.cost.ms = started.elapsed().as_millis() as u64;
        execution
    }

    /// The calls and the usage go into `execution`, even if the run then fails.
    async fn run(&self, execution: &mut Execution) -> Result<Value> {
        let Self {
            job,
            harness,
            subject,
            case,
            folder,
        } = *self;
        if !case.mocks.is_empty() {
            return Err(Kind::Provider.because("a harness's tools cannot be mocked"));
        }
        let agent = HarnessInFolder {
            job,
            harness,
            folder,
        };
        let mut names = agent
            .install(&subject.snapshot, &subject.offered_skills(case))
            .await?;
        let mut request = subject.request(case);
        // A manual-only skill is called by its name, as its user would call it.
        if case.plugin.is_none()
            && let Some(name) = names.first()
            && let Some(prefix) = agent.manual_prefix(&subject.snapshot, &subject.skill)
        {
            request = format!("{prefix}{name} {request}");
            execution.calls.push(skill_load(name));
        }
        // Even when it was not installed here, the harness may find the skill elsewhere.
        names.push(subject.skill.name.clone());

        let on_event = |event: &HarnessEvent| {
            if let HarnessEvent::Call { name, args, .. } = event {
                execution.calls.push(tool_use(name, args, &names));
            }
            ControlFlow::Continue(())
        };
        let outcome = agent.run(request, &ABILITIES, on_event).await;
        execution.cost.usage = outcome.usage;
        execution.harness_failure = outcome.answer.as_ref().err().cloned();
        let answer = outcome.answer?;
        agent.uninstall();

        if !subject.is_present && execution.calls.iter().any(|call| call.name == SKILL_LOAD) {
            return Err(Kind::Provider.because(format!(
                "{} loaded `{}` in the arm without it, \
                 so it is installed somewhere that could not be hidden",
                harness.name, subject.skill.name
            )));
        }
        let returns_json =
            subject.skill.own("returns").is_some() || subject.skill.own("outputs").is_some();
        if returns_json && let Some(json) = json_in(&answer) {
            return Ok(json);
        }
        Ok(answer.into())
    }
}

fn skill_load(skill: &str) -> ToolUse {
    ToolUse {
        name: SKILL_LOAD.into(),
        args: json!({"skill": skill}),
        was_refused: false,
    }
}

/// A harness's call, under the name that a constraint would use for it.
fn tool_use(tool: &str, args: &Value, skills: &[String]) -> ToolUse {
    if let Some(skill) = skill_loaded_by(tool, args, skills) {
        return skill_load(skill);
    }
    let name = match tool {
        "run_shell_command" => "shell",
        "read_file" => "file-read",
        "write_file" => "file-write",
        "replace" => "file-edit",
        other => canonical_tool_name(other),
    };
    ToolUse {
        name: name.to_owned(),
        args: args.clone(),
        was_refused: false,
    }
}
