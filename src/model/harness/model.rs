//! A harness as a model. Each tool call that it makes over the bridge ends a turn, and waits there
//! for the next request, so the ordinary agent loop decides everything.

use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use tracing::debug;

use super::bridge::{Bridge, BridgeCall, Reply};
use super::process::{Process, is_permanent, too_much_output};
use super::{Harness, HarnessEvent, HarnessTask};
use crate::base::config::{Config, Price};
use crate::base::disk::Scratch;
use crate::base::event::{Events, Usage};
use crate::base::failure::Result;
use crate::model::breaker::CircuitBreaker;
use crate::model::message::IMAGES_LEFT_OUT;
use crate::model::price::price;
use crate::model::usage::{self, EstimateNotice};
use crate::model::{
    Call, Conversation, MAX_RESPONSE_BYTES, Message, Model, Request, ToolResult, Turn,
};

#[derive(Clone)]
pub struct HarnessModel {
    name: String,
    harness: Harness,
    price: Option<Price>,
    /// The longest that it may say nothing.
    silence: Duration,
    breaker: CircuitBreaker,
    estimate_notice: EstimateNotice,
}

impl HarnessModel {
    pub fn new(name: &str, harness: Harness, config: &Config) -> Self {
        Self {
            name: name.to_owned(),
            harness,
            price: price(name, config),
            silence: Duration::from_secs(config.limits.model_timeout_seconds),
            breaker: CircuitBreaker::default(),
            estimate_notice: EstimateNotice::default(),
        }
    }

    async fn start_session(&self, request: &Request) -> Result<Session> {
        let bridge = Bridge::open(&request.tools).await?;
        let cwd = Scratch::new()?;
        let mut task = HarnessTask {
            // A prompt that starts with a slash would be taken for one of the harness's commands.
            prompt: format!(" {}", as_one_prompt(&request.messages)),
            instructions: request.system.clone(),
            is_isolated: true,
            ..HarnessTask::default()
        };
        if !request.tools.is_empty() {
            task.bridge = Some(bridge.command.clone());
        }
        Ok(Session {
            process: Process::start(&self.harness, &task, cwd.path(), self.silence)?,
            bridge,
            _cwd: cwd,
        })
    }
}

impl Model for HarnessModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(HarnessConversation {
            model: self.clone(),
            suspended: None,
            estimated: Usage::default(),
        })
    }
}

/// One run of the harness, in an empty folder.
struct Session {
    process: Process,
    bridge: Bridge,
    _cwd: Scratch,
}

/// A session that waits for the result of a tool call.
struct Suspended {
    session: Session,
    reply: Reply,
}

impl Suspended {
    fn resume(self, result: &ToolResult) -> Session {
        let text = result.text.clone();
        let outcome = if result.is_error { Err(text) } else { Ok(text) };
        // If the harness has stopped waiting, its output will say why.
        let _ = self.reply.send(outcome);
        self.session
    }
}

struct HarnessConversation {
    model: HarnessModel,
    suspended: Option<Suspended>,
    /// Counted for turns that came with no usage, and taken off the harness's next report, which
    /// covers them.
    estimated: Usage,
}

impl HarnessConversation {
    async fn turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        self.model.breaker.check()?;
        let started = Instant::now();
        let outcome = self.read_turn(request, events).await;
        if let Err(failure) = &outcome {
            debug!(model = self.model.name, elapsed = ?started.elapsed(), "model call failed");
            if is_permanent(failure) {
                self.model.breaker.trip(failure);
            }
        }
        let mut turn = outcome?;
        self.complete_usage(&mut turn, request, events);
        debug!(
            model = self.model.name,
            input_tokens = turn.usage.input_tokens,
            output_tokens = turn.usage.output_tokens,
            elapsed = ?started.elapsed(),
            "model call finished"
        );
        Ok(turn)
    }

    /// Listens to the harness until it ends or calls a tool.
    async fn read_turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        let mut session = match (self.suspended.take(), request.messages.last()) {
            // A harness's turn has one call, so there is one result.
            (Some(suspended), Some(Message::Results(results))) if !results.is_empty() => {
                suspended.resume(&results[0])
            }
            _ => self.model.start_session(request).await?,
        };
        let mut turn = Turn::default();
        let mut output_bytes = 0;
        while output_bytes <= MAX_RESPONSE_BYTES {
            let event = tokio::select! {
                biased;
                event = session.process.next() => event?,
                Some(BridgeCall { name, args, reply }) = session.bridge.calls.recv() => {
                    let id = format!("call_{}", request.messages.len());
                    turn.calls.push(Call { id, name, arguments: args.to_string() });
                    self.suspended = Some(Suspended { session, reply });
                    return Ok(turn);
                }
            };
            let Some(event) = event else {
                return Ok(turn);
            };
            output_bytes += event.size();
            event.show(events);
            event.update_answer(&mut turn.text);
            if let HarnessEvent::Used(usage) = event {
                turn.usage += usage;
            }
        }
        Err(too_much_output(&self.model.harness))
    }

    /// Estimates the usage if the harness reported none, and adds the cost.
    fn complete_usage(&mut self, turn: &mut Turn, request: &Request, events: &Events) {
        if turn.usage.tokens() == 0 {
            self.model
                .estimate_notice
                .show_once(&self.model.name, events);
            turn.usage.input_tokens = usage::estimate_input(request);
            turn.usage.output_tokens = usage::estimate_output(turn);
            self.estimated += turn.usage;
        } else {
            let counted = std::mem::take(&mut self.estimated);
            let usage = &mut turn.usage;
            usage.input_tokens = usage.input_tokens.saturating_sub(counted.input_tokens);
            usage.output_tokens = usage.output_tokens.saturating_sub(counted.output_tokens);
        }
        turn.usage.cost = self.model.price.map(|price| price.of(turn.usage));
    }
}

impl Conversation for HarnessConversation {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        self.turn(request, events).boxed()
    }
}

/// A harness takes one prompt, so a conversation that it did not hold itself is written out.
fn as_one_prompt(messages: &[Message]) -> String {
    if let [Message::User(text)] = messages {
        return text.clone();
    }
    let parts: Vec<_> = messages.iter().map(describe).collect();
    format!(
        "The conversation so far:\n\n{}\n\nGo on from there.",
        parts.join("\n\n")
    )
}

fn describe(message: &Message) -> String {
    match message {
        Message::User(text) => format!("[The user]\n{text}"),
        Message::UserWithImages { text, .. } => format!("[The user]\n{text}\n\n{IMAGES_LEFT_OUT}"),
        Message::Assistant(turn) => {
            let mut text = format!("[You]\n{}", turn.text);
            for call in &turn.calls {
                text += &format!("\n(called {} with {})", call.name, call.arguments);
            }
            text
        }
        Message::Results(results) => results
            .iter()
            .map(|result| format!("[Its result]\n{}\n", result.text))
            .collect(),
    }
}
