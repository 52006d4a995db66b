//! The agent loop: ask the model, make its calls, and go round until it answers.
//!
//! A call that fails goes back to the model as an error, for it to work around. The run ends only
//! on a failure that the model could do nothing about.

mod contract;
mod offer;
mod resume;
mod spec;

use std::mem;
use std::sync::{Arc, Mutex};

use serde_json::Value;

pub use self::contract::Contract;
use self::offer::Offer;
pub use self::resume::{awaits_answer, is_question};
pub use self::spec::tool_spec;
use super::prompt::LoadedPrompt;
use super::{Attachment, FolderKind, Frame, Keeper, paging, tool};
use crate::analysis::profile::tools::{self, Situation};
use crate::analysis::skill::Scope;
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::text;
use crate::model::{Call, Conversation, Message, Model, Request, Stop, ToolResult, Turn};

/// How often a result that breaks its contract is sent back.
const MAX_REPAIRS: usize = 2;

/// What one conversation with a model is to achieve.
pub struct Task {
    /// The start of the system prompt.
    pub instructions: LoadedPrompt,
    /// The user's message. If it is empty, a conversation that has begun goes on without one.
    pub message: String,
    pub attachment: Attachment,
    pub contract: Option<Contract>,
    /// The result if the model answers in words that break the contract. With none, such an answer
    /// is sent back.
    pub fallback_result: Option<Value>,
    /// The conversation so far. It is brought up to date if the task succeeds.
    pub history: Option<Arc<Mutex<Vec<Message>>>>,
    pub keeper: Option<Arc<dyn Keeper>>,
}

/// A fresh conversation with the caller's tools.
pub async fn sub_agent(caller: &Frame, prompt: String, returns: Option<Value>) -> Result<Value> {
    const INSTRUCTIONS: &str = "Do the task that you are given, then answer with just its result.";
    let task = Task {
        instructions: LoadedPrompt::fixed(INSTRUCTIONS),
        message: prompt,
        attachment: Attachment::default(),
        contract: returns.map(Contract::new),
        fallback_result: None,
        history: None,
        keeper: None,
    };
    converse(&caller.deeper("agent")?, task).await
}

/// Has the job's model do the task with the frame's tools, and gives its result.
pub async fn converse(frame: &Frame, task: Task) -> Result<Value> {
    let job = &frame.run.job;
    let skill = &frame.skill().name;
    let model = job.model(&format!("`{skill}`"))?;
    let offer = Offer::new(frame, task.contract.as_ref());
    let mut agent = Agent {
        request: opening_request(frame, &task, &offer),
        conversation: model.start(),
        frame,
        task,
        offer,
        model,
        repairs: 0,
        result: None,
    };
    agent.take_up_conversation().await?;

    let max_turns = job.config.limits.agent_turns;
    for _ in 0..max_turns {
        agent.take_turn().await?;
        if let Some(result) = agent.result {
            if let Some(history) = &agent.task.history {
                *lock(history) = agent.request.messages;
            }
            return Ok(result);
        }
    }
    Err(Kind::Limit.because(format!(
        "`{skill}` did not finish in {max_turns} turns; \
         limits.agent_turns in your config raises that"
    )))
}

fn opening_request(frame: &Frame, task: &Task, offer: &Offer) -> Request {
    let skill = frame.skill();
    let messages = match &task.history {
        Some(history) => lock(history).clone(),
        None => Vec::new(),
    };
    let earlier_words = words_of(&messages);

    let notes = offer.notes(frame, task.contract.as_ref());
    let system = format!("{}\n\n{notes}", task.instructions.text);
    let mut request = Request {
        system: system.trim().to_owned(),
        messages,
        tools: offer.specs(),
        ..Request::default()
    };
    if skill.scope == Scope::Library {
        // A built-in skill's wording is skilldeck's own, so a change to it keeps recordings valid.
        request.identity = format!("{}\n{}", skill.name, task.message);
        request.answer_schema = skill.own("answer").cloned();
    } else {
        request.identity = format!(
            "{}\n{}\n{}",
            task.instructions.before_loading, task.message, offer.identity
        );
    }
    // In a test, a reply's answer holds only for the conversation that led to it.
    if frame.run.run_env.folder_kind == FolderKind::Test {
        request.identity += &earlier_words;
    }
    request
}

/// What the user and the model said, without the calls.
fn words_of(messages: &[Message]) -> String {
    let mut words = String::new();
    for message in messages {
        if let Message::User(text) | Message::Assistant(Turn { text, .. }) = message {
            words += &format!("\n{text}");
        }
    }
    words
}

/// One conversation under way.
struct Agent<'a> {
    frame: &'a Frame,
    task: Task,
    offer: Offer,
    model: Arc<dyn Model>,
    conversation: Box<dyn Conversation>,
    /// Grows by the messages of each turn.
    request: Request,
    /// How many results have broken the contract.
    repairs: usize,
    /// Set once the model has given a result that is accepted.
    result: Option<Value>,
}

/// What the model is told about one of its calls.
enum Reply {
    Output(String),
    Error(String),
}

impl Reply {
    fn into_result_of(self, call: &Call) -> ToolResult {
        ToolResult {
            id: call.id.clone(),
            is_error: matches!(self, Self::Error(_)),
            text: match self {
                Self::Output(text) => text,
                Self::Error(why) => format!("Error: {why}"),
            },
        }
    }
}

impl Agent<'_> {
    /// Settles the calls that a stopped run left open, and adds the user's message.
    async fn take_up_conversation(&mut self) -> Result<()> {
        let mut message = format!("{}{}", self.task.message, self.task.attachment.text);
        let open_calls = resume::open_calls(&self.request.messages).to_vec();
        for (index, call) in open_calls.into_iter().enumerate() {
            let reply = if !is_question(&call.name) {
                Reply::Error(resume::STOPPED_CALL.into())
            } else if message.is_empty() {
                let args = resume::question_again(&self.request.messages, &call);
                make_call(self.frame, &self.offer, &call, args).await?
            } else if index == 0 {
                Reply::Output(mem::take(&mut message))
            } else {
                Reply::Error(resume::UNASKED_QUESTION.into())
            };
            self.add_result(reply.into_result_of(&call));
        }
        if message.is_empty() && !self.request.messages.is_empty() {
            return Ok(());
        }
        self.add(match &self.task.attachment.images[..] {
            [] => Message::User(message),
            images => Message::UserWithImages {
                text: message,
                images: images.to_vec(),
            },
        });
        Ok(())
    }

    fn add(&mut self, message: Message) {
        self.request.messages.push(message);
        self.keep();
    }

    /// The results of one turn's calls share a message.
    fn add_result(&mut self, result: ToolResult) {
        match self.request.messages.last_mut() {
            Some(Message::Results(results)) => results.push(result),
            _ => self.request.messages.push(Message::Results(vec![result])),
        }
        self.keep();
    }

    fn keep(&self) {
        if let Some(keeper) = &self.task.keeper {
            keeper.keep(&self.request.messages);
        }
    }

    async fn take_turn(&mut self) -> Result<()> {
        let turn = self.ask_model().await?;
        self.add(Message::Assistant(turn.clone()));
        if turn.calls.is_empty() {
            return self.read_answer(turn);
        }
        for call in &turn.calls {
            let reply = self.reply_to(call, turn.stop).await?;
            self.add_result(reply.into_result_of(call));
        }
        Ok(())
    }

    async fn ask_model(&mut self) -> Result<Turn> {
        let frame = self.frame;
        for budget in &frame.budgets {
            budget.allow_model_call()?;
        }
        let turn = self.conversation.next(&self.request, &frame.events).await?;
        tracing::debug!(
            skill = %frame.skill().name,
            stop = ?turn.stop,
            calls = turn.calls.len(),
            tokens = turn.usage.tokens(),
            "model answered"
        );
        for budget in &frame.budgets {
            budget.add_tokens(turn.usage.tokens());
        }
        if !turn.is_replayed {
            frame.events.used(self.model.name(), turn.usage);
        }
        Ok(turn)
    }

    /// Handles a turn in which the model called nothing.
    fn read_answer(&mut self, turn: Turn) -> Result<()> {
        let model = self.model.name();
        match turn.stop {
            Stop::Done => self.accept_text(turn.text),
            Stop::Paused => Ok(()),
            Stop::Length => Err(Kind::Limit.because(format!(
                "{model} ran out of output tokens or context before it finished"
            ))),
            Stop::Refused => {
                let reason = text::excerpt(&turn.text, 300);
                Err(Kind::Provider.because(format!("{model} refused: {reason}")))
            }
        }
    }

    fn accept_text(&mut self, answer: String) -> Result<()> {
        let Some(contract) = &self.task.contract else {
            self.result = Some(answer.into());
            return Ok(());
        };
        match contract.accept_text(&answer) {
            Ok(result) => self.result = Some(result),
            Err(_) if self.task.fallback_result.is_some() => {
                self.result = self.task.fallback_result.clone();
            }
            Err(violations) => {
                let message = self.ask_for_repair(&violations)?;
                self.add(Message::User(message));
            }
        }
        Ok(())
    }

    async fn reply_to(&mut self, call: &Call, stop: Stop) -> Result<Reply> {
        let args = match call.args() {
            Ok(args) => args,
            Err(mut why) => {
                let notice = format!("{}: {why}", call.name);
                self.frame.events.say(Speaker::Notice, &notice);
                if stop == Stop::Length {
                    why += "; the output was cut off, so send less at a time";
                }
                return Ok(Reply::Error(why));
            }
        };
        if let Some(contract) = &self.task.contract
            && is_completion(call)
        {
            return match contract.accept_call(args) {
                Ok(result) => {
                    self.result = Some(result);
                    Ok(Reply::Output("Accepted.".into()))
                }
                Err(violations) => Ok(Reply::Error(self.ask_for_repair(&violations)?)),
            };
        }
        make_call(self.frame, &self.offer, call, args).await
    }

    /// The message that sends a result back, or the failure if too many have been sent back.
    fn ask_for_repair(&mut self, violations: &str) -> Result<String> {
        let skill = &self.frame.skill().name;
        self.repairs += 1;
        tracing::debug!(%skill, times = self.repairs, "result broke its contract");
        if self.repairs > MAX_REPAIRS {
            return Err(Kind::InvalidResult.because(format!(
                "the result of {skill} breaks its contract: {violations}"
            )));
        }
        Ok(format!(
            "That is not the result that was asked for: {violations}. \
             Give it again, corrected, by calling the tool for it."
        ))
    }
}

/// Whether this is the call by which a model hands in its result.
fn is_completion(call: &Call) -> bool {
    tools::builtin(&call.name).is_some_and(|tool| tool::is_granted_in(Situation::Contract, tool))
}

async fn make_call(frame: &Frame, offer: &Offer, call: &Call, mut args: Value) -> Result<Reply> {
    // A name that was not offered may be an alias, so `invoke` is left to judge it.
    let mut callee = &call.name;
    if let Some(offered) = offer.named(&call.name) {
        offered.remove_internal_args(&mut args);
        callee = &offered.callee;
    }
    match frame.invoke(callee, args).await {
        Ok(value) => {
            let output = paging::first_page(&frame.run, text::plain(&value));
            Ok(Reply::Output(output))
        }
        Err(failure) if ends_the_run(frame, &failure) => Err(failure),
        Err(failure) => {
            let why = paging::first_page(&frame.run, failure.message);
            Ok(Reply::Error(why))
        }
    }
}

fn ends_the_run(frame: &Frame, failure: &Failure) -> bool {
    match failure.kind {
        Kind::Cancelled | Kind::NoModel | Kind::Provider => true,
        // A callee that has spent only its own budget leaves this skill free to go on.
        Kind::Budget => frame.budgets.iter().any(|budget| budget.has_refused()),
        _ => frame.run.run_env.step.has_given_up(),
    }
}
