//! A limit on what may be spent, checked before each call. Calls under way can overshoot it.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;

use super::{Conversation, Model, Request, Turn};
use crate::event::{Events, Usage};
use crate::failure::{Kind, Result};
use crate::sync::lock;

#[derive(Clone, Copy, Debug, Default)]
pub struct Cap {
    pub tokens: Option<u64>,
    /// In US dollars.
    pub cost: Option<f64>,
}

#[derive(Clone, Default)]
pub struct Purse {
    cap: Cap,
    /// Who set the limit.
    owner: String,
    spent: Arc<Mutex<Usage>>,
}

impl Purse {
    pub fn new(cap: Cap, owner: impl Into<String>) -> Self {
        Self { cap, owner: owner.into(), spent: Arc::default() }
    }

    pub fn spent(&self) -> Usage {
        *lock(&self.spent)
    }

    pub fn add(&self, usage: Usage) {
        *lock(&self.spent) += usage;
    }

    pub fn allow(&self) -> Result<()> {
        let spent = self.spent();
        match self.cap.tokens.is_some_and(|most| spent.tokens() >= most)
            || self.cap.cost.is_some_and(|most| spent.cost.unwrap_or(0.0) >= most)
        {
            true => {
                Err(Kind::Budget.because(format!("the spending limit of {} is reached, after {spent}", self.owner)))
            }
            false => Ok(()),
        }
    }

    /// Counts what a harness reports, and ends its run at the limit.
    pub fn hear(&self, said: &super::harness::Said) -> std::ops::ControlFlow<()> {
        if let super::harness::Said::Used(usage) = said {
            self.add(*usage);
        }
        self.allow().map_or(std::ops::ControlFlow::Break(()), std::ops::ControlFlow::Continue)
    }

    pub fn guard(&self, model: Arc<dyn Model>) -> Arc<dyn Model> {
        Arc::new(Guarded(self.clone(), model))
    }
}

struct Guarded<T>(Purse, T);

impl Model for Guarded<Arc<dyn Model>> {
    fn name(&self) -> &str {
        self.1.name()
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(Guarded(self.0.clone(), self.1.start()))
    }
}

impl Conversation for Guarded<Box<dyn Conversation>> {
    fn next<'a>(&'a mut self, request: &'a Request, events: &'a Events) -> BoxFuture<'a, Result<Turn>> {
        async move {
            self.0.allow()?;
            self.1.next(request, events).await.inspect(|turn| self.0.add(turn.usage))
        }
        .boxed()
    }
}
