//! What a front end hands to any long piece of work: a model, a user, grants and limits.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Budget, Tools};
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::library;
use crate::base::config::{Config, Home};
use crate::base::event::{Event, Events, User};
use crate::base::failure::{Kind, Result};
use crate::model::spend_limit::SpendLimit;
use crate::model::{Model, catalog};

/// It is cheap to clone. Work that needs other settings for one part of it changes a clone.
#[derive(Clone)]
pub struct Job {
    pub home: Home,
    pub config: Arc<Config>,
    pub tools: Tools,
    /// The chosen model, or why it cannot be used. `None` if none was chosen.
    pub model: Option<Result<Arc<dyn Model>>>,
    pub events: Events,
    pub cancel: CancellationToken,
    /// Who answers skills' questions. Set in elicit mode.
    pub answerer: Option<User>,
    /// Who decides on a tool that a skill does not list. With nobody, it is refused.
    pub approver: Option<User>,
    /// Tools that the user granted for this job.
    pub allowed: Vec<Selector>,
    /// The user let this job's shell use the network, although the project has no such grant.
    pub may_use_network: bool,
    /// Refused whatever the skills say: the denials of a skill that started this job.
    pub denied: Vec<Selector>,
    /// The budgets of the skills that started this job.
    pub budgets: Vec<Arc<Budget>>,
    /// The limit that the user put on the whole job. `model` already enforces it.
    pub spend_limit: SpendLimit,
    /// How many tasks may run at once.
    pub parallelism: usize,
    /// How deep in other skills' calls the job was started.
    pub depth: usize,
    /// The code is from an unknown source, so no grant lets its shell run outside the sandbox.
    pub requires_sandbox: bool,
}

impl Job {
    /// A job with no model yet, no user to ask and no grants. Its events go to `sink`.
    pub fn new(
        home: &Home,
        config: Arc<Config>,
        tools: Tools,
        sink: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        Self {
            home: home.clone(),
            tools,
            model: None,
            events: Events::new(catalog::secrets(&config), sink),
            cancel: CancellationToken::new(),
            answerer: None,
            approver: None,
            allowed: Vec::new(),
            may_use_network: false,
            denied: Vec::new(),
            budgets: Vec::new(),
            spend_limit: SpendLimit::default(),
            parallelism: config.limits.parallel,
            depth: 0,
            requires_sandbox: false,
            config,
        }
    }

    /// With no model, and showing nothing: for tests that only inform other work.
    pub fn silent_without_model(&self) -> Self {
        Self {
            model: None,
            events: Events::new(self.events.secrets().clone(), drop),
            ..self.clone()
        }
    }

    /// The chosen model. If there is none, the error says what it was `needed_for`.
    pub fn model(&self, needed_for: &str) -> Result<Arc<dyn Model>> {
        match &self.model {
            Some(chosen) => chosen.clone(),
            None => Err(catalog::no_model_chosen(needed_for)),
        }
    }

    /// Whether the user granted this built-in tool, for any arguments.
    pub fn allows(&self, tool: &str) -> bool {
        self.allowed
            .iter()
            .any(|selector| selector.pattern.is_none() && selector.selects(library::required(tool)))
    }

    /// The job with a further limit on its model.
    pub fn with_spend_limit(mut self, spend_limit: SpendLimit) -> Self {
        if let Some(Ok(model)) = self.model {
            self.model = Some(Ok(spend_limit.guard(model)));
        }
        self
    }

    /// Runs `work` until it ends or the job is cancelled. Dropping it stops all that it started.
    pub async fn until_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        match self.cancel.run_until_cancelled(work).await {
            Some(outcome) => outcome,
            None => Err(Kind::Cancelled.because("stopped")),
        }
    }
}
