//! Runs a prompt's load-time commands, and puts their output in.
//!
//! Each is a call of the `shell` tool by the skill, so it meets the same permissions, budgets, mocks
//! and sandbox. One that may not run is skipped, and both the user and the model are told. One that
//! fails ends the run, as it does in Claude Code, except in a scratch folder.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::command_result::CommandResult;
use super::{Command, Prompt, SlotContent};
use crate::analysis::project::library;
use crate::base::diagnostic::Pos;
use crate::base::disk;
use crate::base::event::{SpanKind, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::text::excerpt;
use crate::runtime::{FolderKind, Frame, LoadMode, paging};

/// The name of the span under which the commands are reported.
pub const LOAD_SPAN: &str = "load-time commands";

const SHELL: &str = "shell";
const NO_OUTPUT: &str = "(no output)";

/// How many characters of a command, and of its output, a message quotes.
const MAX_QUOTED_COMMAND: usize = 200;
const MAX_QUOTED_OUTPUT: usize = 400;

/// What a model is told to do.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadedPrompt {
    pub text: String,
    /// The same in every run of the same work, so recordings are matched by it.
    pub before_loading: String,
}

impl LoadedPrompt {
    /// For a text that has nothing to load.
    pub fn fixed(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            before_loading: text.to_owned(),
        }
    }
}

/// A slot's content, and where it goes in the text that middleware has left.
struct Placed<'a> {
    range: Range<usize>,
    content: &'a SlotContent,
}

enum CommandOutcome {
    Output(String),
    Skipped { why: String },
}

impl Frame {
    /// Loads the prompt for the skill's own model. `text` is the prompt as middleware has left it.
    pub(in crate::runtime) async fn load(
        &self,
        prompt: &Prompt,
        text: &str,
    ) -> Result<LoadedPrompt> {
        // Nothing is run for a conversation that cannot take place.
        self.run.job.model(&format!("`{}`", self.skill().name))?;
        self.fill_slots(prompt, text, None).await
    }

    /// Loads the prompt for another skill, which gains no shell by it: a command runs only if the
    /// reader could have run it too.
    pub(super) async fn load_for_reader(
        &self,
        prompt: &Prompt,
        reader: &Frame,
    ) -> Result<LoadedPrompt> {
        self.fill_slots(prompt, &prompt.text, Some(reader)).await
    }

    async fn fill_slots(
        &self,
        prompt: &Prompt,
        text: &str,
        reader: Option<&Frame>,
    ) -> Result<LoadedPrompt> {
        let slots = place_slots(prompt, text);
        let is_command = |slot: &Placed| matches!(slot.content, SlotContent::Command(_));
        if !slots.iter().any(is_command) {
            return self.replace_slots(text, &slots, reader).await;
        }
        let mut span = self.events.begin(SpanKind::Task, LOAD_SPAN, &Value::Null);
        let frame = self.with_events(span.events.clone());
        let loaded = frame.replace_slots(text, &slots, reader).await;
        // A failure is reported once, as the skill's own.
        span.end(&Ok(Value::Null));
        loaded
    }

    async fn replace_slots(
        &self,
        text: &str,
        slots: &[Placed<'_>],
        reader: Option<&Frame>,
    ) -> Result<LoadedPrompt> {
        let mut loaded = String::new();
        let mut copied_to = 0;
        for Placed { range, content } in slots {
            loaded += &text[copied_to..range.start];
            copied_to = range.end;
            match content {
                SlotContent::Text(value) => loaded += value,
                SlotContent::Command(command) => loaded += &self.text_for(command, reader).await?,
            }
        }
        Ok(LoadedPrompt {
            text: loaded + &text[copied_to..],
            before_loading: text.to_owned(),
        })
    }

    /// What the model gets in the place of a command.
    async fn text_for(&self, command: &Command, reader: Option<&Frame>) -> Result<String> {
        match self.run_command(command, reader).await? {
            CommandOutcome::Output(output) if output.is_empty() => Ok(NO_OUTPUT.into()),
            CommandOutcome::Output(output) => Ok(paging::first_page(&self.run, output)),
            CommandOutcome::Skipped { why } => {
                tracing::debug!(skill = %self.skill().name, "load-time command skipped");
                let notice = format!("{} was skipped: {why}", self.describe(command));
                self.events.say(Speaker::Notice, &notice);
                let script = &command.script;
                Ok(format!(
                    "[The output of `{script}` belongs here, but the command was skipped: {why}.]"
                ))
            }
        }
    }

    async fn run_command(
        &self,
        command: &Command,
        reader: Option<&Frame>,
    ) -> Result<CommandOutcome> {
        let script = &command.script;
        if script.trim().is_empty() {
            return Ok(CommandOutcome::Output(String::new()));
        }
        let args = json!({"command": script});
        if let Some(why) = command.obstacle.or(self.reason_not_to_run(&args, reader)) {
            return Ok(CommandOutcome::Skipped { why: why.into() });
        }
        let result = match self.invoke(SHELL, args).await {
            Ok(result) => CommandResult::of(&result),
            // There is no grant, or no sandbox.
            Err(refusal) if refusal.kind == Kind::Denied => {
                let why = refusal.message;
                return Ok(CommandOutcome::Skipped { why });
            }
            Err(failure) => return self.fail(command, failure.kind, &failure.message),
        };
        if !result.is_failure_of(script) {
            return Ok(CommandOutcome::Output(result.output()));
        }
        // Outside the sandbox it may well work, so the skill is not to blame.
        if let Some(why) = result.hint {
            return Ok(CommandOutcome::Skipped { why });
        }
        let mut cause = format!("exit status {}", result.exit_code);
        let output = excerpt(&result.output(), MAX_QUOTED_OUTPUT);
        if !output.is_empty() {
            cause += &format!(", after printing \"{output}\"");
        }
        self.fail(command, Kind::Threw, &cause)
    }

    fn reason_not_to_run(&self, args: &Value, reader: Option<&Frame>) -> Option<&'static str> {
        if self.run.run_env.load_mode == LoadMode::Preview {
            return Some("a preview runs no commands");
        }
        let reader = reader?;
        // `skill-load` is then the first skill of the run, as it is for an MCP client.
        if library::is_tool(reader.skill()) {
            return Some("reading a skill runs no commands");
        }
        if !reader.is_granted(library::required(SHELL), args) {
            return Some("the skill that loads this one has no grant for it");
        }
        None
    }

    fn fail(&self, command: &Command, kind: Kind, cause: &str) -> Result<CommandOutcome> {
        let run_env = &self.run.run_env;
        let mut message = format!("{} failed: {cause}", self.describe(command));
        if kind != Kind::Threw {
            return Err(kind.because(message));
        }
        if run_env.load_mode == LoadMode::Replay {
            let notice = format!("{message}; a replay goes on without it");
            self.events.say(Speaker::Notice, &notice);
            return Ok(CommandOutcome::Output(String::new()));
        }
        // A scratch folder is not the project that the command is written for.
        let why = match run_env.folder_kind {
            FolderKind::Own => None,
            FolderKind::Scratch => Some(format!(
                "it failed in the scratch folder ({cause}); run the skill in the project if it \
                 needs that"
            )),
            FolderKind::Test => Some(format!(
                "it failed in the test's own folder ({cause}); give the case the `files` that it \
                 needs, or a mock of `shell`"
            )),
        };
        if let Some(why) = why {
            return Ok(CommandOutcome::Skipped { why });
        }
        message += ". Claude Code does not load a skill whose command fails; \
                    end the command with `|| true` if it may";
        Err(kind.because(message))
    }

    /// As in "notes/SKILL.md:5: the load-time command `git log`".
    fn describe(&self, command: &Command) -> String {
        let skill = self.skill();
        format!(
            "{}:{}: the load-time command `{}`",
            disk::slashed(&skill.path),
            Pos::of_offset(&skill.text, command.offset).line,
            excerpt(&command.script, MAX_QUOTED_COMMAND)
        )
    }
}

/// Middleware usually puts text around the prompt. If it has changed the prompt itself, each slot is
/// searched for by its text, and a command that it has removed or altered does not run.
fn place_slots<'a>(prompt: &'a Prompt, text: &str) -> Vec<Placed<'a>> {
    let prompt_start = text.find(&prompt.text);
    let mut placed = Vec::new();
    let mut searched_to = 0;
    for slot in &prompt.slots {
        let start = if let Some(prompt_start) = prompt_start {
            prompt_start + slot.range.start
        } else if let Some(offset) = text[searched_to..].find(&prompt.text[slot.range.clone()]) {
            searched_to + offset
        } else {
            continue;
        };
        searched_to = start + slot.range.len();
        placed.push(Placed {
            range: start..searched_to,
            content: &slot.content,
        });
    }
    placed
}
