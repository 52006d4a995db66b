//! A harness as a model. Each tool call that it makes over the bridge ends a turn, and waits there for the
//! next request, so the ordinary agent loop decides everything.

use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::bridge::{Bridge, Reply};
use super::process::Process;
use super::{Harness, HarnessEvent, HarnessTask};
use crate::base::disk::Scratch;
use crate::base::event::{Events, Usage};
use crate::base::failure::Result;
use crate::model::breaker::CircuitBreaker;
use crate::model::catalog::Price;
use crate::model::usage::{self, EstimateNotice};
use crate::model::{Call, Conversation, MAX_RESPONSE_BYTES, Message, Model, Request, Turn};

#[derive(Clone)]
pub struct HarnessModel {
    pub name: String,
    pub harness: Harness,
    pub price: Option<Price>,
    pub silence: Duration,
    pub breaker: CircuitBreaker,
    pub estimate_notice: EstimateNotice,
}

struct Running {
    process: Process,
    bridge: Bridge,
    /// The call that waits for its result.
    waiting: Option<Reply>,
    _empty: Scratch,
}

struct Talk {
    model: HarnessModel,
    running: Option<Running>,
    /// Counted for turns that came with no usage, and taken off the harness's next report, which covers them.
    estimated: Usage,
}

impl Model for HarnessModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(Talk {
            model: self.clone(),
            running: None,
            estimated: Usage::default(),
        })
    }
}

/// A harness takes one prompt, so a conversation that it did not hold itself is retold.
fn retold(messages: &[Message]) -> String {
    let part = |message: &Message| match message {
        Message::User(text) => format!("[The user]\n{text}"),
        Message::Assistant(turn) => format!(
            "[You]\n{}{}",
            turn.text,
            turn.calls
                .iter()
                .map(|call| format!("\n(called {} with {})", call.name, call.arguments))
                .collect::<String>()
        ),
        Message::Results(results) => results
            .iter()
            .map(|result| format!("[Its result]\n{}\n", result.text))
            .collect(),
    };
    match messages {
        [Message::User(text)] => text.clone(),
        _ => format!(
            "The conversation so far:\n\n{}\n\nGo on from there.",
            messages.iter().map(part).collect::<Vec<_>>().join("\n\n")
        ),
    }
}

impl Talk {
    async fn begin(&self, request: &Request) -> Result<Running> {
        let (bridge, empty) = (Bridge::open(&request.tools).await?, Scratch::new()?);
        let order = HarnessTask {
            // A prompt that starts with a slash would be taken for one of the harness's commands.
            prompt: format!(" {}", retold(&request.messages)),
            instructions: request.system.clone(),
            bridge: (!request.tools.is_empty()).then(|| bridge.command.clone()),
            is_isolated: true,
            ..HarnessTask::default()
        };
        Ok(Running {
            process: Process::start(
                &self.model.harness,
                &order,
                empty.path(),
                self.model.silence,
            )?,
            bridge,
            waiting: None,
            _empty: empty,
        })
    }

    async fn turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        let mut running = match (self.running.take(), request.messages.last()) {
            (Some(mut running), Some(Message::Results(results))) => {
                let answer = |(reply, result): (Reply, &crate::model::ToolResult)| {
                    reply.send(if result.is_error {
                        Err(result.text.clone())
                    } else {
                        Ok(result.text.clone())
                    })
                };
                running.waiting.take().zip(results.first()).map(answer);
                running
            }
            _ => self.begin(request).await?,
        };
        let mut turn = Turn::default();
        let mut bytes = 0;
        while bytes <= MAX_RESPONSE_BYTES {
            tokio::select! {
                biased;
                said = running.process.next() => {
                    let Some(said) = said? else { return Ok(turn) };
                    bytes += said.size();
                    match said {
                        HarnessEvent::Used(usage) => turn.usage += usage,
                        HarnessEvent::Call { .. } => turn.text.clear(),
                        said => turn.text += said.show(events),
                    }
                }
                Some((name, args, reply)) = running.bridge.calls.recv() => {
                    turn.calls.push(Call { id: format!("call_{}", request.messages.len()), name, arguments: args.to_string() });
                    running.waiting = Some(reply);
                    self.running = Some(running);
                    return Ok(turn);
                }
            }
        }
        Err(super::metered::too_long(&self.model.harness))
    }

    async fn counted_turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        self.model.breaker.check()?;
        let outcome = self.turn(request, events).await;
        if let Err(failure) = &outcome
            && super::is_lasting(failure)
        {
            self.model.breaker.trip(failure);
        }
        let mut turn = outcome?;
        if turn.usage.tokens() == 0 {
            self.model.estimate_notice.give(&self.model.name, events);
            turn.usage.input_tokens = usage::estimate_input(request);
            turn.usage.output_tokens = usage::estimate_output(&turn);
            self.estimated += turn.usage;
        } else {
            let counted = std::mem::take(&mut self.estimated);
            turn.usage.input_tokens = turn.usage.input_tokens.saturating_sub(counted.input_tokens);
            turn.usage.output_tokens = turn
                .usage
                .output_tokens
                .saturating_sub(counted.output_tokens);
        }
        turn.usage.cost = self.model.price.map(|price| price.of(turn.usage));
        Ok(turn)
    }
}

impl Conversation for Talk {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        self.counted_turn(request, events).boxed()
    }
}
