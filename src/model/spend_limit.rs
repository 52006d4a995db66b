//! A limit on what may be spent, checked before each call. Calls under way can overshoot it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;

use super::breaker::CircuitBreaker;
use super::catalog::Price;
use super::usage::{self, EstimateNotice};
use super::{Conversation, Model, Request, Turn};
use crate::base::config::Config;
use crate::base::event::{Event, Events, Speaker, Usage};
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;

#[derive(Clone, Copy, Debug, Default)]
pub struct MaxSpend {
    pub tokens: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
}

/// Gets the name of each model or harness, just before its first live call.
pub type OnFirstCall = Arc<dyn Fn(&str) + Send + Sync>;

/// What a job remembers of a model or a harness that it has called.
#[derive(Clone, Default)]
pub struct ProviderState {
    pub breaker: CircuitBreaker,
    pub estimate_notice: EstimateNotice,
}

/// Clones share what was spent.
#[derive(Clone, Default)]
pub struct SpendLimit {
    cap: MaxSpend,
    /// Who set the limit.
    owner: String,
    spent: Arc<Mutex<Usage>>,
    payees: Arc<Mutex<HashMap<String, ProviderState>>>,
    on_first_call: Option<OnFirstCall>,
    /// Where prices come from. A limit on tokens alone needs none.
    config: Option<Arc<Config>>,
}

impl SpendLimit {
    pub fn new(cap: MaxSpend, owner: impl Into<String>) -> Self {
        Self {
            cap,
            owner: owner.into(),
            ..Self::default()
        }
    }

    pub fn with_prices(self, config: Arc<Config>) -> Self {
        Self {
            config: Some(config),
            ..self
        }
    }

    pub fn on_first_call(self, on_first_call: Option<OnFirstCall>) -> Self {
        Self {
            on_first_call,
            ..self
        }
    }

    pub fn spent(&self) -> Usage {
        *lock(&self.spent)
    }

    pub fn add(&self, usage: Usage) {
        *lock(&self.spent) += usage;
    }

    /// Puts the real figure in the place of an estimate that was added before.
    pub fn correct(&self, estimated: Usage, real: Usage) {
        let mut spent = lock(&self.spent);
        spent.input_tokens = spent.input_tokens.saturating_sub(estimated.input_tokens);
        spent.output_tokens = spent.output_tokens.saturating_sub(estimated.output_tokens);
        spent.cost = spent.cost.map(|cost| cost - estimated.cost.unwrap_or(0.0));
        *spent += real;
    }

    pub fn allow(&self) -> Result<()> {
        let spent = self.spent();
        let is_out_of_tokens = self.cap.tokens.is_some_and(|most| spent.tokens() >= most);
        let is_out_of_money = self
            .cap
            .cost
            .is_some_and(|most| spent.cost.unwrap_or(0.0) >= most);
        if is_out_of_tokens || is_out_of_money {
            return Err(Kind::Budget.because(format!(
                "the spending limit of {} is reached, after {spent}",
                self.owner
            )));
        }
        Ok(())
    }

    pub fn price(&self, name: &str) -> Option<Price> {
        super::catalog::price(name, self.config.as_ref()?)
    }

    /// Refuses a model or a harness that a limit in dollars could not bind.
    pub fn require_price(&self, name: &str) -> Result<()> {
        if self.cap.cost.is_none() || self.price(name).is_some() {
            return Ok(());
        }
        Err(Kind::Usage.because(format!(
            "a limit in dollars (--max-cost, or limits.max_cost) needs a price for {name}; \
             give it under [prices.\"{name}\"] in your config, or use --max-tokens"
        )))
    }

    /// Comes before every live call of a model, and every run of a harness.
    pub fn admit(&self, name: &str) -> Result<ProviderState> {
        self.require_price(name)?;
        self.allow()?;
        let mut payees = lock(&self.payees);
        if !payees.contains_key(name)
            && let Some(on_first_call) = &self.on_first_call
        {
            on_first_call(name);
        }
        Ok(payees.entry(name.to_owned()).or_default().clone())
    }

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
        self.spend_limit.admit(&self.name)?;
        let streamed_tokens = Arc::new(AtomicU64::new(0));
        let counter = streamed_tokens.clone();
        let events = events.tapped(move |event| {
            if let Event::Text {
                speaker: Speaker::Model | Speaker::Thinking,
                text,
                ..
            } = event
            {
                counter.fetch_add(crate::base::text::tokens(text) as u64, Ordering::Relaxed);
            }
        });
        let outcome = self.conversation.next(request, &events).await;
        let output_tokens = streamed_tokens.load(Ordering::Relaxed);
        match &outcome {
            Ok(turn) => self.spend_limit.add(turn.usage),
            // An answer that broke off has no usage report, and is billed all the same.
            Err(_) if output_tokens > 0 => {
                let usage = Usage {
                    input_tokens: usage::estimate_input(request),
                    output_tokens,
                    ..Usage::default()
                };
                let cost = self
                    .spend_limit
                    .price(&self.name)
                    .map(|price| price.of(usage));
                self.spend_limit.add(Usage { cost, ..usage });
            }
            Err(_) => {}
        }
        outcome
    }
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

#[deprecated(note = "use MaxSpend")]
pub type Cap = MaxSpend;

#[deprecated(note = "use OnFirstCall")]
pub type FirstCall = OnFirstCall;

impl SpendLimit {
    #[deprecated(note = "use with_prices")]
    pub fn priced_by(self, config: Arc<Config>) -> Self {
        self.with_prices(config)
    }

    #[deprecated(note = "use on_first_call")]
    pub fn announcing(self, hook: Option<OnFirstCall>) -> Self {
        self.on_first_call(hook)
    }
}
