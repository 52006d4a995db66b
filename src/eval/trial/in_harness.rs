//! Runs a case in a real coding agent.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use serde_json::{Value, json};

use super::call_log::Step;
use super::execute::Execution;
use super::outcome::ToolUse;
use super::subject::TestSubject;
use crate::analysis::cases::Case;
use crate::analysis::profile::tools;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::base::text::{json_in, plain};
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
        let saved: Option<(Value, Vec<ToolUse>, _)> = journal::load_outcome(&file, fingerprint);
        if let Some((result, calls, cost)) = saved {
            let restored = disk::mirror(&journal::files_folder(&file), self.folder);
            let answer = plain(&result);
            let mut execution = Execution::new(restored.map(|()| result));
            for call in calls {
                execution.log.add_call(call);
            }
            execution.log.add_model_text(&answer);
            execution.cost = cost;
            return execution;
        }
        let execution = self.execute().await;
        if let Ok(result) = &execution.outcome {
            let saved = (result, &execution.log.calls, execution.cost);
            journal::save_outcome(self.job, &file, fingerprint, &saved, Some(self.folder));
        }
        execution
    }

    pub async fn execute(&self) -> Execution {
        let started = Instant::now();
        let mut execution = Execution::new(Ok(Value::Null));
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
        if case.is_conversation() {
            return Err(Kind::Provider.because("a harness takes one message, and no replies"));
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
        if !case.lets_model_choose()
            && let Some(name) = names.first()
            && let Some(prefix) = agent.manual_prefix(&subject.snapshot, &subject.skill)
        {
            request = format!("{prefix}{name} {request}");
            execution.log.add_call(skill_load(name));
        }
        // Even when it was not installed here, the harness may find the skill elsewhere.
        names.push(subject.skill.name.clone());

        let log = &mut execution.log;
        log.steps.push(Step::User(request.clone()));
        let mut positions = HashMap::new();
        let secrets = job.events.secrets();
        let on_event = |event: &HarnessEvent| {
            match event {
                HarnessEvent::Text(piece) => log.add_model_text(piece),
                HarnessEvent::Call { id, name, args } => {
                    positions.insert(id.clone(), log.calls.len());
                    log.add_call(tool_use(name, args, &names));
                }
                HarnessEvent::Result { id, text, .. } => {
                    if let Some(&position) = positions.get(id) {
                        log.calls[position].set_result(&secrets.hide(text));
                    }
                }
                _ => {}
            }
            ControlFlow::Continue(())
        };
        let outcome = agent.run(request, &ABILITIES, on_event).await;
        execution.cost.usage = outcome.usage;
        execution.harness_failure = outcome.answer.as_ref().err().cloned();
        let answer = outcome.answer?;
        agent.uninstall();

        if !subject.is_present
            && execution
                .log
                .calls
                .iter()
                .any(|call| call.name == SKILL_LOAD)
        {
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
    ToolUse::new(SKILL_LOAD, json!({"skill": skill}))
}

/// A harness's call, under the name that a constraint would use for it. The loading of a skill that
/// is none of `skills` keeps the harness's name for it.
fn tool_use(tool: &str, args: &Value, skills: &[String]) -> ToolUse {
    match (skill_loaded_by(tool, args, skills), tools::own_name(tool)) {
        (Some(skill), _) => skill_load(skill),
        (None, SKILL_LOAD) => ToolUse::new(tool, args.clone()),
        (None, name) => ToolUse::new(name, args.clone()),
    }
}
