//! Notes what a run says and calls, from its events.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use super::outcome::ToolUse;
use crate::base::event::{Event, Events, SpanId, SpanKind, Speaker};
use crate::base::failure::Kind;
use crate::base::sync::lock;
use crate::base::text::plain;
use crate::runtime::LOAD_SPAN;

/// One thing that happened in a run.
pub enum Step {
    User(String),
    Model(String),
    /// With its position among the calls.
    Call(usize),
}

#[derive(Default)]
pub struct CallLog {
    pub calls: Vec<ToolUse>,
    pub steps: Vec<Step>,
    /// Each call's position in `calls`.
    positions: HashMap<SpanId, usize>,
    /// The spans of load-time commands. Constraints and graders judge only what the model chose.
    loads: HashSet<SpanId>,
}

impl CallLog {
    /// The same events, with every call but that of the tested skill itself also added to the log.
    pub fn listen(log: &Arc<Mutex<Self>>, events: &Events) -> Events {
        let log = log.clone();
        let trial_span = events.span();
        events.with_listener(move |event| lock(&log).take(event, trial_span))
    }

    fn take(&mut self, event: &Event, trial_span: SpanId) {
        match event {
            Event::Begin {
                span,
                kind: SpanKind::Task,
                name,
                ..
            } if name == LOAD_SPAN => {
                self.loads.insert(*span);
            }
            Event::Begin {
                span,
                parent,
                kind: SpanKind::Tool | SpanKind::Skill,
                name,
                args,
            } if *parent != trial_span && !self.loads.contains(parent) => {
                self.positions.insert(*span, self.calls.len());
                self.add_call(ToolUse::new(name, args.clone()));
            }
            Event::End {
                span,
                result,
                error,
                ..
            } => {
                if let Some(&position) = self.positions.get(span) {
                    let call = &mut self.calls[position];
                    match error {
                        Some(error) => {
                            call.was_refused = error.kind == Kind::Denied;
                            call.set_result(&format!("Error: {error}"));
                        }
                        None => call.set_result(&plain(result)),
                    }
                }
            }
            Event::Text { speaker, text, .. } => match speaker {
                Speaker::Model => self.add_model_text(text),
                Speaker::User => self.steps.push(Step::User(text.clone())),
                _ => {}
            },
            _ => {}
        }
    }

    pub fn add_call(&mut self, call: ToolUse) {
        self.steps.push(Step::Call(self.calls.len()));
        self.calls.push(call);
    }

    /// A model's text arrives in pieces.
    pub fn add_model_text(&mut self, piece: &str) {
        match self.steps.last_mut() {
            Some(Step::Model(text)) => *text += piece,
            _ => self.steps.push(Step::Model(piece.to_owned())),
        }
    }
}
