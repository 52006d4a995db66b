//! Invokes a skill: its middleware, its code or its agent loop, and the tools that it calls.
//!
//! [`run`] starts a skill in a [`Frame`]. The `pipeline` runs the skill's middleware around its
//! body, and a markdown body goes to the `agent` loop. The `pool` runs many tasks at once.
//!
//! Every call to a tool or to another skill goes through [`Frame::invoke`], which checks the
//! `permissions` and the budgets first. The tools' own code lies above this folder, and is reached
//! only through the [`Tool`] trait.

mod agent;
mod budget;
mod frame;
mod job;
pub mod log;
mod paging;
mod permissions;
mod pipeline;
mod plan_step;
pub mod pool;
mod preview;
mod prompt;
mod run_state;
#[cfg(test)]
pub mod testing;
mod tool;

use std::sync::{Arc, Mutex};

use serde_json::Value;

pub use agent::{awaits_answer, is_question, sub_agent, tool_spec};
pub use budget::Budget;
pub use frame::Frame;
pub use job::Job;
pub use paging::page;
pub use permissions::allows_command;
pub use pipeline::runs_as_code;
pub use plan_step::{PlanStep, Setbacks};
pub use preview::preview;
pub use prompt::{LOAD_SPAN, LoadedPrompt};
pub use run_state::{FolderKind, LoadMode, Run, RunEnv, State};
pub use tool::{Tool, Tools};

use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::text;
use crate::model::{Image, Message};

/// The first message, if the user makes no request.
pub const NO_REQUEST: &str = "Follow the instructions.";

/// What a skill is called with.
#[derive(Clone, Default)]
pub struct Input {
    /// Null stands for none.
    pub args: Value,
    /// What the user asks for in words.
    pub request: Option<String>,
    /// The end of `request`, if skilldeck added that. It is no part of the skill's arguments.
    pub postscript: String,
    pub attachment: Attachment,
    /// A markdown skill continues the conversation that is here, and stores it here when it ends.
    pub history: Option<Arc<Mutex<Vec<Message>>>>,
    /// The user's next message in that conversation.
    pub reply: Option<String>,
    /// The prompt with which that conversation began. A reply keeps it, and runs no command again.
    pub opening_prompt: Arc<Mutex<Option<LoadedPrompt>>>,
    /// With one, and no `reply`, a conversation that was cut short goes on from where it stopped.
    pub keeper: Option<Arc<dyn Keeper>>,
}

/// Keeps a conversation as it grows, so that it outlives a failure, a stop and the process.
pub trait Keeper: Send + Sync {
    /// Gets all the messages, whenever they have changed.
    fn keep(&self, messages: &[Message]);

    /// What the conversation's runs share.
    fn state(&self) -> Arc<Mutex<State>>;
}

/// Goes to the model after the request. It may differ from run to run, so recordings are not
/// matched by it.
#[derive(Clone, Default)]
pub struct Attachment {
    pub text: String,
    pub images: Vec<Image>,
}

/// Runs a skill until it gives its result, fails or is cancelled.
pub async fn run(job: &Job, run_env: RunEnv, skill: &Arc<Skill>, input: Input) -> Result<Value> {
    let state = input.keeper.as_ref().map(|keeper| keeper.state());
    let run = Arc::new(Run::new(job.clone(), run_env, state.unwrap_or_default()));
    job.until_cancelled(Frame::start(run, skill.clone(), input))
        .await
}

/// Sends a message to one of the library's roles that has no tools, and gives its answer.
pub async fn consult(job: &Job, role: &str, message: String) -> Result<String> {
    consult_with(job, role, message, Attachment::default()).await
}

pub async fn consult_with(
    job: &Job,
    role: &str,
    message: String,
    attachment: Attachment,
) -> Result<String> {
    let job = Job {
        answerer: None,
        approver: None,
        allowed: Vec::new(),
        ..job.clone()
    };
    let run_env = RunEnv::project(&Snapshot::empty(&job.home.data));
    let input = Input {
        request: Some(message),
        attachment,
        ..Input::default()
    };
    let answer = run(&job, run_env, library::required(role), input).await?;
    Ok(text::plain(&answer))
}
