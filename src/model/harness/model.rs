//! A harness as a model. Each tool call that it makes over the bridge ends a turn, and waits there for the
//! next request, so the ordinary agent loop decides everything.

use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::bridge::{Bridge, Reply};
use super::process::Process;
use super::{Harness, Order, Said};
use crate::disk::Scratch;
use crate::event::Events;
use crate::failure::Result;
use crate::model::{Call, Conversation, Message, Model, Request, Turn};

#[derive(Clone)]
pub struct HarnessModel {
    pub name: String,
    pub harness: Harness,
    pub silence: Duration,
}

struct Running {
    process: Process,
    bridge: Bridge,
    /// The call that waits for its result.
    waiting: Option<Reply>,
    _empty: Scratch,
}

struct Talk(HarnessModel, Option<Running>);

impl Model for HarnessModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(Talk(self.clone(), None))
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
        Message::Results(results) => results.iter().map(|result| format!("[Its result]\n{}\n", result.text)).collect(),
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
        let order = Order {
            // A prompt that starts with a slash would be taken for one of the harness's commands.
            prompt: format!(" {}", retold(&request.messages)),
            instructions: request.system.clone(),
            bridge: (!request.tools.is_empty()).then(|| bridge.command.clone()),
            is_isolated: true,
            ..Order::default()
        };
        Ok(Running {
            process: Process::start(&self.0.harness, &order, empty.path(), self.0.silence)?,
            bridge,
            waiting: None,
            _empty: empty,
        })
    }

    async fn turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        let mut running = match (self.1.take(), request.messages.last()) {
            (Some(mut running), Some(Message::Results(results))) => {
                let answer = |(reply, result): (Reply, &crate::model::ToolResult)| {
                    reply.send(if result.is_error { Err(result.text.clone()) } else { Ok(result.text.clone()) })
                };
                running.waiting.take().zip(results.first()).map(answer);
                running
            }
            _ => self.begin(request).await?,
        };
        let mut turn = Turn::default();
        loop {
            tokio::select! {
                biased;
                said = running.process.next() => match said? {
                    Some(Said::Used(usage)) => turn.usage += usage,
                    Some(Said::Call { .. }) => turn.text.clear(),
                    Some(said) => turn.text += said.show(events),
                    None => return Ok(turn),
                },
                Some((name, args, reply)) = running.bridge.calls.recv() => {
                    turn.calls.push(Call { id: format!("call_{}", request.messages.len()), name, arguments: args.to_string() });
                    running.waiting = Some(reply);
                    self.1 = Some(running);
                    return Ok(turn);
                }
            }
        }
    }
}

impl Conversation for Talk {
    fn next<'a>(&'a mut self, request: &'a Request, events: &'a Events) -> BoxFuture<'a, Result<Turn>> {
        self.turn(request, events).boxed()
    }
}
