//! Makes the [`Job`] that an operation runs in: its tools, its model and its spending limit.

use std::sync::Arc;

use super::toolbox;
use crate::analysis::profile::tools::Selector;
use crate::base::config::{Config, Home};
use crate::base::event::{Event, User};
use crate::base::failure::{Kind, Result};
use crate::eval::spending::{self, Funding};
use crate::model::spend_limit::{MaxSpend, OnFirstCall, Spent};
use crate::runtime::Job;

/// What the user chose for a job. The default has no model, and nobody to ask.
#[derive(Clone, Default)]
pub struct JobSettings {
    /// Such as `anthropic/claude-sonnet-4-5`.
    pub model: Option<String>,
    /// Each part that is set takes the place of the config's.
    pub max_spend: MaxSpend,
    /// For a job that shares its limit with earlier ones: what they have spent.
    pub spent: Option<Spent>,
    /// How many tasks run at once, in place of the config's number.
    pub parallelism: Option<usize>,
    /// Tools that skills may use although they do not list them.
    pub allowed_tools: Vec<Selector>,
    /// Who answers skills' questions.
    pub answerer: Option<User>,
    /// Who decides on an unlisted tool, and on large work.
    pub approver: Option<User>,
    pub on_first_call: Option<OnFirstCall>,
}

impl JobSettings {
    /// A job with every tool, whose events go to `sink`. If the model cannot be used, the job says
    /// why when a call is made, so that work that needs no model still runs.
    pub fn start(
        self,
        home: &Home,
        config: Arc<Config>,
        sink: impl Fn(Event) + Send + Sync + 'static,
    ) -> Job {
        let funding = Funding {
            model: self.model.as_deref(),
            limit: self.max_spend,
            spent: self.spent.unwrap_or_default(),
            on_first_call: self.on_first_call,
        };
        let mut job = spending::fund(Job::new(home, config, toolbox::all(), sink), funding);
        if let Some(parallelism) = self.parallelism {
            job.parallelism = parallelism;
        }
        job.allowed = self.allowed_tools;
        job.answerer = self.answerer;
        job.approver = self.approver;
        job
    }

    /// The same, but it refuses at once a model's name that means nothing, and a limit in dollars
    /// that could not bind because the model has no price.
    pub fn start_checked(
        self,
        home: &Home,
        config: Arc<Config>,
        sink: impl Fn(Event) + Send + Sync + 'static,
    ) -> Result<Job> {
        let job = self.clone().start(home, config, sink);
        if let Some(Err(failure)) = &job.model
            && failure.kind == Kind::Usage
        {
            return Err(failure.clone());
        }
        // The config's limit is refused only at a call, so that it stops no work without a model.
        if let Some(model) = &self.model
            && self.max_spend.cost.is_some()
        {
            job.spend_limit.require_price(model)?;
        }
        Ok(job)
    }
}
