//! A harness that works with its own tools, held to the job's spending limit.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use super::process::Process;
use super::{Harness, HarnessEvent, HarnessKind, HarnessTask};
use crate::base::event::{Event, Events, Usage};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::tokens;
use crate::model::MAX_RESPONSE_BYTES;
use crate::model::catalog::Price;
use crate::model::spend_limit::SpendLimit;

/// A guess at a harness's own instructions and tools, which go into each of its calls.
pub const OVERHEAD_TOKENS: u64 = 8_000;

pub struct MeteredRun<'a> {
    pub harness: &'a Harness,
    pub order: &'a HarnessTask,
    pub cwd: &'a Path,
    /// The longest that it may say nothing.
    pub silence: Duration,
    pub spend_limit: &'a SpendLimit,
    pub events: &'a Events,
}

pub struct HarnessOutcome {
    /// Its last words.
    pub answer: Result<String>,
    pub usage: Usage,
}

impl MeteredRun<'_> {
    /// `heard` gets each event, and can end the run early.
    pub async fn follow(
        self,
        mut heard: impl FnMut(&HarnessEvent) -> ControlFlow<()>,
    ) -> HarnessOutcome {
        let name = self.harness.model_name();
        let payee = match self
            .spend_limit
            .admit(&name)
            .and_then(|payee| payee.breaker.check().map(|()| payee))
        {
            Ok(payee) => payee,
            Err(failure) => {
                return HarnessOutcome {
                    answer: Err(failure),
                    usage: Usage::default(),
                };
            }
        };
        let mut meter = Meter::new(&self);
        let mut stopped_by = None;
        let mut ran_to_its_end = true;
        let listen = |said: &HarnessEvent| {
            let counted = meter.count(said);
            // A run that has given the caller what it wanted is not voided by the limit.
            if heard(said).is_continue() {
                stopped_by = counted.err();
                if stopped_by.is_none() {
                    return ControlFlow::Continue(());
                }
            }
            ran_to_its_end = false;
            ControlFlow::Break(())
        };
        let answer = match Process::start(self.harness, self.order, self.cwd, self.silence) {
            Ok(process) => {
                process
                    .follow(&priced(self.events, self.spend_limit.price(&name)), listen)
                    .await
            }
            Err(failure) => Err(failure),
        };
        match &answer {
            Err(failure) if super::is_lasting(failure) => payee.breaker.trip(failure),
            Ok(_) if ran_to_its_end => meter.finish(),
            _ => {}
        }
        if meter.estimated.tokens() > 0 {
            payee.estimate_notice.give(&name, self.events);
            self.events.used(&name, meter.estimated);
        }
        let mut usage = meter.reported;
        usage += meter.estimated;
        HarnessOutcome {
            answer: stopped_by.map_or(answer, Err),
            usage,
        }
    }
}

/// A harness reports tokens, so the cost of each report follows it as an event of its own.
fn priced(events: &Events, price: Option<Price>) -> Events {
    let Some(price) = price else {
        return events.clone();
    };
    let plain = events.clone();
    events.tapped(move |event| {
        if let Event::Usage { model, usage, .. } = event {
            plain.used(
                model,
                Usage {
                    cost: Some(price.of(*usage)),
                    ..Usage::default()
                },
            );
        }
    })
}

/// Counts one run. Until the harness reports its usage, an estimate stands in.
struct Meter<'a> {
    harness: &'a Harness,
    spend_limit: &'a SpendLimit,
    price: Option<Price>,
    reported: Usage,
    /// In the purse, and not yet replaced by a report.
    estimated: Usage,
    /// What the harness's next call to its model would be sent.
    context_tokens: u64,
    /// What its model has written since the last estimate.
    written_tokens: u64,
    bytes: usize,
}

impl<'a> Meter<'a> {
    fn new(run: &MeteredRun<'a>) -> Self {
        Self {
            harness: run.harness,
            spend_limit: run.spend_limit,
            price: run.spend_limit.price(&run.harness.model_name()),
            reported: Usage::default(),
            estimated: Usage::default(),
            context_tokens: OVERHEAD_TOKENS
                + (tokens(&run.order.instructions) + tokens(&run.order.prompt)) as u64,
            written_tokens: 0,
            bytes: 0,
        }
    }

    fn with_cost(&self, usage: Usage) -> Usage {
        Usage {
            cost: self.price.map(|price| price.of(usage)),
            ..usage
        }
    }

    /// Fails when the run must stop. A run that is only giving its answer may finish, since that is paid for.
    fn count(&mut self, said: &HarnessEvent) -> Result<()> {
        self.bytes += said.size();
        if self.bytes > MAX_RESPONSE_BYTES {
            return Err(too_long(self.harness));
        }
        match said {
            HarnessEvent::Used(usage) if usage.tokens() > 0 => {
                let usage = self.with_cost(*usage);
                self.spend_limit
                    .correct(std::mem::take(&mut self.estimated), usage);
                self.reported += usage;
                self.written_tokens = 0;
            }
            HarnessEvent::Text(text) | HarnessEvent::Thinking(text) => {
                self.written_tokens += tokens(text) as u64;
                // Its calls cannot be seen, so its output is the only sign that it goes on.
                if matches!(
                    self.harness.kind,
                    HarnessKind::Antigravity | HarnessKind::Other
                ) {
                    self.spend_limit.allow()?;
                    self.estimate(0);
                }
            }
            HarnessEvent::Call { args, .. } => {
                self.written_tokens += tokens(&args.to_string()) as u64;
                if !self.harness.reports_each_call() {
                    self.estimate(self.context_tokens);
                }
                return self.spend_limit.allow();
            }
            HarnessEvent::Result { text, .. } => self.context_tokens += tokens(text) as u64,
            _ => {}
        }
        Ok(())
    }

    fn estimate(&mut self, input_tokens: u64) {
        let output_tokens = std::mem::take(&mut self.written_tokens);
        let usage = self.with_cost(Usage {
            input_tokens,
            output_tokens,
            ..Usage::default()
        });
        self.spend_limit.add(usage);
        self.estimated += usage;
        self.context_tokens += output_tokens;
    }

    /// Counts the last call of a run that never reported any.
    fn finish(&mut self) {
        if self.reported.tokens() == 0 {
            self.estimate(self.context_tokens);
        }
    }
}

pub fn too_long(harness: &Harness) -> Failure {
    Kind::Provider.because(format!(
        "{} went on past {} MiB, and was stopped",
        harness.name,
        MAX_RESPONSE_BYTES >> 20
    ))
}

#[deprecated(note = "use MeteredRun<'a>")]
pub type Run<'a> = MeteredRun<'a>;

#[deprecated(note = "use HarnessOutcome")]
pub type Ended = HarnessOutcome;
