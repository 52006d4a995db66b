//! The agent loop: ask the model, make its calls, and go round until it answers.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::contract::Contract;
use super::offer::Offer;
use super::{Frame, lock};
use crate::analysis::profile::tools;
use crate::analysis::skill::Scope;
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text;
use crate::model::{Call, Message, Request, Stop, ToolResult};

/// How often a result that breaks its contract is sent back.
const REPAIRS: usize = 2;
/// The bytes of one result that a model gets at a time.
pub const RESULT_PAGE: usize = 40_000;

pub struct Task {
    pub instructions: String,
    /// The user's message.
    pub message: String,
    pub contract: Option<Contract>,
    /// An answer in plain words stands for this, instead of being sent back.
    pub plain_answer: Option<Value>,
    pub history: Option<Arc<Mutex<Vec<Message>>>>,
}

/// A fresh conversation with the caller's tools.
pub async fn sub_agent(caller: &Frame, prompt: String, returns: Option<Value>) -> Result<Value> {
    let instructions = "Do the task that you are given, then answer with just its result.".into();
    converse(
        &caller.deeper("agent")?,
        Task {
            instructions,
            message: prompt,
            contract: returns.map(Contract::new),
            plain_answer: None,
            history: None,
        },
    )
    .await
}

pub async fn converse(frame: &Frame, task: Task) -> Result<Value> {
    let (job, skill) = (&frame.run.job, frame.skill());
    let model = job.model(&format!("`{}`", skill.name))?;
    let offer = frame.offer(task.contract.as_ref());
    let mut messages = task
        .history
        .as_ref()
        .map(|history| lock(history).clone())
        .unwrap_or_default();
    messages.push(Message::User(task.message.clone()));
    let mut request = Request {
        system: [
            task.instructions.as_str(),
            &frame.circumstances(&offer, task.contract.is_some()),
        ]
        .join("\n\n")
        .trim()
        .to_owned(),
        identity: if skill.scope == Scope::Library {
            format!("{}\n{}", skill.name, task.message)
        } else {
            format!(
                "{}\n{}\n{}",
                task.instructions, task.message, offer.identity
            )
        },
        messages,
        tools: offer.specs.clone(),
        shape: skill
            .own("answer")
            .filter(|_| skill.scope == Scope::Library)
            .cloned(),
    };
    let (mut conversation, mut repairs) = (model.start(), 0);
    let mut misfit = |fault: String| {
        repairs += 1;
        let failure = Kind::InvalidResult.because(format!(
            "the result of {} breaks its contract: {fault}",
            skill.name
        ));
        if repairs > REPAIRS {
            Err(failure)
        } else {
            Ok(format!(
                "That is not the result that was asked for: {fault}. Give it again, corrected, by calling the tool for it."
            ))
        }
    };

    for _ in 0..job.config.limits.agent_turns {
        frame
            .budgets
            .iter()
            .try_for_each(|budget| budget.allow_model_call())?;
        let turn = conversation.next(&request, &frame.events).await?;
        frame
            .budgets
            .iter()
            .for_each(|budget| budget.add_tokens(turn.usage.tokens()));
        if !turn.is_replayed {
            frame.events.used(model.name(), turn.usage);
        }
        request.messages.push(Message::Assistant(turn.clone()));

        let (mut result, mut results) = (None, Vec::new());
        for call in &turn.calls {
            let is_completion = tools::builtin(&call.name).is_some_and(|tool| {
                tools::granted_when("contract").any(|known| known.path == tool.path)
            });
            let outcome = match (call.args(), &task.contract) {
                (Err(why), _) => {
                    frame
                        .events
                        .say(Speaker::Notice, &format!("{}: {why}", call.name));
                    Err(why
                        + if turn.stop == Stop::Length {
                            "; the output was cut off, so send less at a time"
                        } else {
                            ""
                        })
                }
                (Ok(args), Some(contract)) if is_completion => match contract.accept_call(args) {
                    Ok(value) => {
                        result = Some(value);
                        Ok("Accepted.".into())
                    }
                    Err(fault) => Err(misfit(fault)?),
                },
                (Ok(args), _) => frame.call_for_model(call, args, &offer).await?,
            };
            results.push(ToolResult {
                id: call.id.clone(),
                is_error: outcome.is_err(),
                text: outcome.unwrap_or_else(|why| format!("Error: {why}")),
            });
        }
        match (turn.stop, &task.contract) {
            _ if !results.is_empty() => request.messages.push(Message::Results(results)),
            (Stop::Paused, _) => {}
            (Stop::Length, _) => {
                return Err(Kind::Limit.because(format!(
                    "{} ran out of output tokens or context before it finished",
                    model.name()
                )));
            }
            (Stop::Refused, _) => {
                return Err(Kind::Provider.because(format!(
                    "{} refused: {}",
                    model.name(),
                    text::excerpt(&turn.text, 300)
                )));
            }
            (Stop::Done, None) => result = Some(turn.text.into()),
            (Stop::Done, Some(contract)) => {
                match contract
                    .accept_text(&turn.text)
                    .or_else(|fault| task.plain_answer.clone().ok_or(fault))
                {
                    Ok(value) => result = Some(value),
                    Err(fault) => request.messages.push(Message::User(misfit(fault)?)),
                }
            }
        }
        if let Some(result) = result {
            if let Some(history) = &task.history {
                *lock(history) = request.messages;
            }
            return Ok(result);
        }
    }
    Err(Kind::Limit.because(format!(
        "`{}` did not finish in {} turns; limits.agent_turns in your config raises that",
        skill.name, job.config.limits.agent_turns
    )))
}

impl Frame {
    /// The inner error goes back to the model; the outer one ends the run.
    async fn call_for_model(
        &self,
        call: &Call,
        mut args: Value,
        offer: &Offer,
    ) -> Result<Result<String, String>> {
        let offered = offer
            .specs
            .iter()
            .position(|spec| spec.name == call.name)
            .map(|index| &offer.callees[index]);
        if let (Some((_, hidden)), Some(args)) = (offered, args.as_object_mut()) {
            args.retain(|name, _| !hidden.contains(name));
        }
        match self
            .invoke(offered.map_or(&call.name, |(name, _)| name), args)
            .await
        {
            Ok(value) => Ok(Ok(self.first_page(text::plain(&value)))),
            Err(
                failure @ Failure {
                    kind: Kind::Cancelled | Kind::NoModel | Kind::Provider,
                    ..
                },
            ) => Err(failure),
            Err(failure)
                if failure.kind == Kind::Budget
                    && self.budgets.iter().any(|budget| budget.has_refused()) =>
            {
                Err(failure)
            }
            Err(failure) => Ok(Err(self.first_page(failure.message))),
        }
    }

    fn first_page(&self, text: String) -> String {
        // A page of a cut result, with its own note, must pass whole.
        if text.len() <= RESULT_PAGE + 200 {
            return if text.is_empty() {
                "(empty)".into()
            } else {
                text
            };
        }
        let results = &mut self.run.state().cut_results;
        results.push(text.as_str().into());
        page(&text, results.len(), 0)
    }
}

/// A stretch of a long result, and how to get the next.
pub fn page(text: &str, id: usize, offset: usize) -> String {
    let (start, end) = (
        text.floor_char_boundary(offset),
        text.floor_char_boundary(offset.saturating_add(RESULT_PAGE)),
    );
    let readers = tools::granted_when("agent").filter(|_| end < text.len());
    let note: String = readers
        .map(|tool| {
            format!(
                "\n[Cut at byte {end} of {}. To read on, call {} with id {id} and offset {end}.]",
                text.len(),
                tool.name
            )
        })
        .collect();
    text[start..end].to_owned() + &note
}
