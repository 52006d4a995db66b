//! A limit on what may be spent, checked before each call. Calls under way can overshoot it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;

use super::breaker::CircuitBreaker;
use super::price::price;
use super::usage::{self, EstimateNotice};
use super::{Conversation, Model, Request, Turn};
use crate::base::config::{Config, Price};
use crate::base::event::{Event, Events, Speaker, Usage};
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;

/// The amounts at which a [`SpendLimit`] stops further calls. `None` is no limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaxSpend {
    pub tokens: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
}

impl MaxSpend {
    fn is_reached_by(self, spent: Usage) -> bool {
        self.tokens.is_some_and(|max| spent.tokens() >= max)
            || self
                .cost
                .is_some_and(|max| spent.cost.unwrap_or(0.0) >= max)
    }
}

/// Gets the name of each model or harness, just before its first live call.
pub type OnFirstCall = Arc<dyn Fn(&str) + Send + Sync>;

/// What a job remembers of a model or a harness between calls.
#[derive(Clone, Default)]
pub struct ProviderState {
    pub breaker: CircuitBreaker,
    pub estimate_notice: EstimateNotice,
}

/// A running total, which several limits may count in.
pub type Spent = Arc<Mutex<Usage>>;

/// Clones share what was spent.
#[derive(Clone, Default)]
pub struct SpendLimit {
    max: MaxSpend,
    /// Whose limit it is, to complete "the spending limit of …".
    owner: String,
    spent: Spent,
    /// By the name of each model or harness that was called.
    providers: Arc<Mutex<HashMap<String, ProviderState>>>,
    on_first_call: Option<OnFirstCall>,
    /// Where prices come from. A limit on tokens alone needs none.
    config: Option<Arc<Config>>,
}

impl SpendLimit {
    pub fn new(max: MaxSpend, owner: impl Into<String>) -> Self {
        Self {
            max,
            owner: owner.into(),
            ..Self::default()
        }
    }

    pub fn counting_in(mut self, spent: Spent) -> Self {
        self.spent = spent;
        self
    }

    pub fn with_prices(mut self, config: Arc<Config>) -> Self {
        self.config = Some(config);
        self
    }

    pub fn on_first_call(mut self, callback: Option<OnFirstCall>) -> Self {
        self.on_first_call = callback;
        self
    }

    pub fn spent(&self) -> Usage {
        *lock(&self.spent)
    }

    pub fn add(&self, usage: Usage) {
        *lock(&self.spent) += usage;
    }

    /// Puts the real figure in the place of an estimate that was added before.
    pub(super) fn replace_estimate(&self, estimated: Usage, real: Usage) {
        let mut spent = lock(&self.spent);
        spent.input_tokens = spent.input_tokens.saturating_sub(estimated.input_tokens);
        spent.output_tokens = spent.output_tokens.saturating_sub(estimated.output_tokens);
        spent.cost = spent.cost.map(|cost| cost - estimated.cost.unwrap_or(0.0));
        *spent += real;
    }

    /// Fails once the limit is reached.
    pub fn allow(&self) -> Result<()> {
        let spent = self.spent();
        if self.max.is_reached_by(spent) {
            return Err(Kind::Budget.because(format!(
                "the spending limit of {} is reached, after {spent}",
                self.owner
            )));
        }
        Ok(())
    }

    /// Whether this much more could be spent before the limit is reached.
    pub fn has_room_for(&self, more: Usage) -> bool {
        let mut total = self.spent();
        total += more;
        !self.max.is_reached_by(total)
    }

    pub fn price(&self, name: &str) -> Option<Price> {
        price(name, self.config.as_ref()?)
    }

    /// Refuses a model or a harness with no known price, if the limit is in dollars.
    pub fn require_price(&self, name: &str) -> Result<()> {
        if self.max.cost.is_none() || self.price(name).is_some() {
            return Ok(());
        }
        Err(Kind::Usage.because(format!(
            "a limit in dollars (--max-cost, or limits.max_cost) needs a price for {name}; \
             give it under [prices.\"{name}\"] in your config, or use --max-tokens"
        )))
    }

    /// Comes before every live call of a model, and every run of a harness.
    pub(super) fn before_call(&self, name: &str) -> Result<ProviderState> {
        self.require_price(name)?;
        self.allow()?;
        let mut providers = lock(&self.providers);
        if !providers.contains_key(name)
            && let Some(on_first_call) = &self.on_first_call
        {
            on_first_call(name);
        }
        Ok(providers.entry(name.to_owned()).or_default().clone())
    }

    /// The same model, with each of its calls checked against this limit and counted.
    pub fn guard(&self, model: Arc<dyn Model>) -> Arc<dyn Model> {
        Arc::new(GuardedModel {
            spend_limit: self.clone(),
            model,
        })
    }
}

struct GuardedModel {
    spend_limit: SpendLimit,
    model: Arc<dyn Model>,
}

impl Model for GuardedModel {
    fn name(&self) -> &str {
        self.model.name()
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(GuardedConversation {
            spend_limit: self.spend_limit.clone(),
            name: self.name().to_owned(),
            conversation: self.model.start(),
        })
    }
}

struct GuardedConversation {
    spend_limit: SpendLimit,
    name: String,
    conversation: Box<dyn Conversation>,
}

impl GuardedConversation {
    async fn turn(&mut self, request: &Request, events: &Events) -> Result<Turn> {
        self.spend_limit.before_call(&self.name)?;
        let streamed_tokens = Arc::new(AtomicU64::new(0));
        let events = count_streamed_tokens(events, streamed_tokens.clone());
        let outcome = self.conversation.next(request, &events).await;
        let output_tokens = streamed_tokens.load(Ordering::Relaxed);
        match &outcome {
            Ok(turn) => self.spend_limit.add(turn.usage),
            Err(_) if output_tokens > 0 => self.add_unfinished_answer(request, output_tokens),
            Err(_) => {}
        }
        outcome
    }

    /// An answer that broke off has no usage report, and is billed all the same.
    fn add_unfinished_answer(&self, request: &Request, output_tokens: u64) {
        let mut usage = Usage {
            input_tokens: usage::estimate_input(request),
            output_tokens,
            ..Usage::default()
        };
        let price = self.spend_limit.price(&self.name);
        usage.cost = price.map(|price| price.of(usage));
        self.spend_limit.add(usage);
    }
}

fn count_streamed_tokens(events: &Events, counter: Arc<AtomicU64>) -> Events {
    events.with_listener(move |event| {
        if let Event::Text { speaker, text, .. } = event
            && matches!(speaker, Speaker::Model | Speaker::Thinking)
        {
            counter.fetch_add(usage::estimate_text(text), Ordering::Relaxed);
        }
    })
}

impl Conversation for GuardedConversation {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        self.turn(request, events).boxed()
    }
}

impl SpendLimit {}
