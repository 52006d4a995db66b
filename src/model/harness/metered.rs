//! A harness that works with its own tools, held to the job's spending limit.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

use super::adapters::Support;
use super::process::{Process, is_permanent, too_much_output};
use super::{Harness, HarnessEvent, HarnessTask};
use crate::base::config::Price;
use crate::base::event::{Event, Events, Span, SpanKind, Usage};
use crate::base::failure::{Kind, Result};
use crate::model::MAX_RESPONSE_BYTES;
use crate::model::spend_limit::SpendLimit;
use crate::model::usage::estimate_text;

/// A guess at a harness's own instructions and tools, which go into each of its calls.
pub const OVERHEAD_TOKENS: u64 = 8_000;

pub struct MeteredRun<'a> {
    pub harness: &'a Harness,
    pub task: &'a HarnessTask,
    pub cwd: &'a Path,
    /// The longest that it may say nothing.
    pub silence: Duration,
    pub spend_limit: &'a SpendLimit,
    pub events: &'a Events,
}

pub struct HarnessOutcome {
    /// What it wrote after its last tool call.
    pub answer: Result<String>,
    pub usage: Usage,
}

impl MeteredRun<'_> {
    /// Runs the harness, and shows all that it does. `on_event` can end the run early.
    pub async fn follow(
        self,
        on_event: impl FnMut(&HarnessEvent) -> ControlFlow<()>,
    ) -> HarnessOutcome {
        let mut meter = Meter::new(&self);
        let answer = self.run_if_allowed(&mut meter, on_event).await;
        let mut usage = meter.reported;
        usage += meter.estimated;
        HarnessOutcome { answer, usage }
    }

    async fn run_if_allowed(
        &self,
        meter: &mut Meter<'_>,
        on_event: impl FnMut(&HarnessEvent) -> ControlFlow<()>,
    ) -> Result<String> {
        let name = self.harness.model_name();
        let provider = self.spend_limit.before_call(&name)?;
        provider.breaker.check()?;
        let answer = self.run(meter, on_event).await;
        if let Err(failure) = &answer
            && failure.kind != Kind::Budget
            && is_permanent(failure)
        {
            provider.breaker.trip(failure);
        }
        if meter.estimated.tokens() > 0 {
            provider.estimate_notice.show_once(&name, self.events);
            self.events.used(&name, meter.estimated);
        }
        answer
    }

    async fn run(
        &self,
        meter: &mut Meter<'_>,
        mut on_event: impl FnMut(&HarnessEvent) -> ControlFlow<()>,
    ) -> Result<String> {
        let mut process = Process::start(self.harness, self.task, self.cwd, self.silence)?;
        let mut transcript = Transcript {
            events: with_costs(self.events, meter.price),
            model: format!("harness/{}", self.harness.name),
            open_calls: HashMap::new(),
        };
        let mut answer = String::new();
        loop {
            let Some(event) = process.next().await? else {
                meter.finish();
                break;
            };
            let within_limits = meter.count(&event);
            // A run that has given the caller what it wanted is not voided by the limit.
            if on_event(&event).is_break() {
                break;
            }
            within_limits?;
            event.update_answer(&mut answer);
            transcript.show(event);
        }
        Ok(self.events.secrets().hide(&answer))
    }
}

/// Shows a harness's events as skilldeck's own.
struct Transcript {
    events: Events,
    /// The name under which usage is reported.
    model: String,
    /// The tool calls that have no result yet, by their ids.
    open_calls: HashMap<String, Span>,
}

impl Transcript {
    fn show(&mut self, event: HarnessEvent) {
        match event {
            HarnessEvent::Call { id, name, args } => {
                let span = self.events.begin(SpanKind::Tool, &name, &args);
                self.open_calls.insert(id, span);
            }
            HarnessEvent::Result { id, text, is_error } => {
                let outcome = if is_error {
                    Err(Kind::Threw.because(text))
                } else {
                    Ok(text.into())
                };
                if let Some(mut span) = self.open_calls.remove(&id) {
                    span.end(&outcome);
                }
            }
            HarnessEvent::Used(usage) => self.events.used(&self.model, usage),
            other => other.show(&self.events),
        }
    }
}

/// A harness reports only tokens, so this adds the cost of each report as an event of its own.
fn with_costs(events: &Events, price: Option<Price>) -> Events {
    let Some(price) = price else {
        return events.clone();
    };
    let untapped = events.clone();
    events.with_listener(move |event| {
        if let Event::Usage { model, usage, .. } = event {
            let cost = Usage {
                cost: Some(price.of(*usage)),
                ..Usage::default()
            };
            untapped.used(model, cost);
        }
    })
}

/// Counts one run against the spending limit. Until the harness reports its usage, an estimate
/// stands in.
struct Meter<'a> {
    harness: &'a Harness,
    spend_limit: &'a SpendLimit,
    price: Option<Price>,
    reported: Usage,
    /// Added to the spending limit, and not yet replaced by a report.
    estimated: Usage,
    /// What the harness's next call to its model would be sent.
    context_tokens: u64,
    /// What its model has written since the last estimate.
    written_tokens: u64,
    output_bytes: usize,
}

impl<'a> Meter<'a> {
    fn new(run: &MeteredRun<'a>) -> Self {
        let task_tokens = estimate_text(&run.task.instructions) + estimate_text(&run.task.prompt);
        Self {
            harness: run.harness,
            spend_limit: run.spend_limit,
            price: run.spend_limit.price(&run.harness.model_name()),
            reported: Usage::default(),
            estimated: Usage::default(),
            context_tokens: OVERHEAD_TOKENS + task_tokens,
            written_tokens: 0,
            output_bytes: 0,
        }
    }

    /// Fails when the run must stop. A run that is only giving its answer may finish, since that
    /// is paid for.
    fn count(&mut self, event: &HarnessEvent) -> Result<()> {
        self.output_bytes += event.size();
        if self.output_bytes > MAX_RESPONSE_BYTES {
            return Err(too_much_output(self.harness));
        }
        match event {
            HarnessEvent::Used(usage) if usage.tokens() > 0 => self.add_report(*usage),
            HarnessEvent::Text(text) | HarnessEvent::Thinking(text) => {
                self.written_tokens += estimate_text(text);
                // Its calls cannot be seen, so its output is the only sign that it goes on.
                if self.harness.adapter.support == Support::PromptOnly {
                    self.spend_limit.allow()?;
                    self.add_estimate(0);
                }
            }
            HarnessEvent::Call { args, .. } => {
                self.written_tokens += estimate_text(&args.to_string());
                if !self.harness.adapter.reports_each_call {
                    self.add_estimate(self.context_tokens);
                }
                self.spend_limit.allow()?;
            }
            HarnessEvent::Result { text, .. } => self.context_tokens += estimate_text(text),
            _ => {}
        }
        Ok(())
    }

    /// Counts the last call of a run that never reported any.
    fn finish(&mut self) {
        if self.reported.tokens() == 0 {
            self.add_estimate(self.context_tokens);
        }
    }

    fn add_report(&mut self, usage: Usage) {
        let usage = self.with_cost(usage);
        let estimated = std::mem::take(&mut self.estimated);
        self.spend_limit.replace_estimate(estimated, usage);
        self.reported += usage;
        self.written_tokens = 0;
    }

    fn add_estimate(&mut self, input_tokens: u64) {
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

    fn with_cost(&self, mut usage: Usage) -> Usage {
        usage.cost = self.price.map(|price| price.of(usage));
        usage
    }
}
