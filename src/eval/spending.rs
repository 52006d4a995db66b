//! How paid work starts, whichever front end asks for it: the job gets its model and its limit here, and the user
//! sees the estimate and agrees.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::estimate::{Estimate, LARGE_RUN_CONVERSATIONS};
use crate::base::event::{Events, Question, Speaker, User};
use crate::base::failure::{Kind, Result};
use crate::model::choice::{ModelChoice, Origin};
use crate::model::spend_limit::{Cap, FirstCall, SpendLimit};
use crate::model::{Conversation, Model, Request, Turn, catalog};
use crate::runtime::Job;

/// What a job may spend, and on what.
#[derive(Default)]
pub struct Funding<'a> {
    pub model: Option<&'a str>,
    /// Each part that is set takes the place of the config's.
    pub limit: Cap,
    pub on_first_call: Option<FirstCall>,
}

/// Gives a job its model, behind the user's limit. No front end connects a job's model in any other way.
pub fn fund(job: Job, funding: Funding) -> Job {
    let Funding {
        model,
        limit,
        on_first_call,
    } = funding;
    let configured = &job.config.limits;
    let cap = Cap {
        tokens: limit.tokens.or(configured.max_tokens),
        cost: limit.cost.or(configured.max_cost),
    };
    let owner = if limit.tokens.is_some() || limit.cost.is_some() {
        "this command"
    } else {
        "your config"
    };
    let spend_limit = SpendLimit::new(cap, owner)
        .priced_by(job.config.clone())
        .announcing(on_first_call);
    let model =
        model.map(|name| catalog::connect(name, &job.config).map(|model| spend_limit.guard(model)));
    Job {
        model,
        spend_limit,
        ..job
    }
}

/// The user's say in whether paid work starts. Clones share the answer.
#[derive(Clone)]
pub struct Approval {
    /// With nobody to ask, the work goes ahead.
    user: Option<User>,
    /// A model that is not called, for however little, until the user agrees.
    standing_model: Option<ModelChoice>,
    model_answer: Arc<OnceCell<Result<()>>>,
}

impl Approval {
    /// Asks only before large work.
    pub fn by(user: Option<User>) -> Self {
        Self {
            user,
            standing_model: None,
            model_answer: Arc::default(),
        }
    }

    /// Asks whoever decides on the job's tools: the workbench's user, or an MCP client's.
    pub fn of(job: &Job) -> Self {
        Self::by(job.approves.clone())
    }

    /// Also asks before the first call of a model that only the config names, since the user may have forgotten it.
    pub fn confirming_configured_model(self, choice: Option<ModelChoice>) -> Self {
        Self {
            standing_model: choice.filter(|choice| choice.origin == Origin::Config),
            ..self
        }
    }

    /// Shows the estimate, and asks if that is called for. It fails if the user declines, or a limit cannot bind.
    pub async fn confirm(&self, job: &Job, estimate: Estimate) -> Result<()> {
        let Some(Ok(model)) = &job.model else {
            return Ok(());
        };
        if estimate.conversations == 0 {
            return Ok(());
        }
        job.spend_limit.require_price(model.name())?;
        if self.standing_model.is_none() {
            return self.weigh(job, estimate).await;
        }
        show(job, estimate);
        self.allow_standing_model().await
    }

    /// The same for work that a harness does. `name` is as in `harness/claude`.
    pub async fn confirm_harness(&self, job: &Job, name: &str, estimate: Estimate) -> Result<()> {
        job.spend_limit.require_price(name)?;
        self.weigh(job, estimate.priced_as(name, job)).await
    }

    /// The job, with a model that waits for the user's answer. No estimate foresees the calls that code makes.
    pub fn guard(&self, job: Job) -> Job {
        let gated = |model| -> Arc<dyn Model> {
            Arc::new(Gated {
                approval: self.clone(),
                cancel: job.cancel.clone(),
                inner: model,
            })
        };
        Job {
            model: job.model.clone().map(|model| model.map(gated)),
            ..job.clone()
        }
    }

    async fn weigh(&self, job: &Job, estimate: Estimate) -> Result<()> {
        if estimate.conversations > 0 {
            show(job, estimate);
        }
        if estimate.conversations < LARGE_RUN_CONVERSATIONS {
            return Ok(());
        }
        self.ask(format!("This may take {estimate}. Go on?")).await
    }

    async fn allow_standing_model(&self) -> Result<()> {
        let Some(choice) = &self.standing_model else {
            return Ok(());
        };
        let question = format!("This calls {choice}; --replay calls no model. Go on?");
        self.model_answer
            .get_or_init(|| self.ask(question))
            .await
            .clone()
    }

    async fn ask(&self, message: String) -> Result<()> {
        let Some(user) = &self.user else {
            return Ok(());
        };
        let choices = vec!["yes".into(), "no".into()];
        let answer = user(Question {
            asker: "skilldeck".into(),
            message,
            choices,
            closed: true,
        })
        .await;
        if answer.as_deref() == Some("yes") {
            Ok(())
        } else {
            Err(Kind::Cancelled.because("nothing was run"))
        }
    }
}

fn show(job: &Job, estimate: Estimate) {
    let hint = if estimate.conversations >= LARGE_RUN_CONVERSATIONS {
        "; --max-tokens and --max-cost set a limit"
    } else {
        ""
    };
    job.events
        .say(Speaker::Notice, &format!("this may take {estimate}{hint}"));
}

/// A model, or one of its conversations, that makes no call before the user has agreed.
struct Gated<T> {
    approval: Approval,
    cancel: CancellationToken,
    inner: T,
}

impl Model for Gated<Arc<dyn Model>> {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(Gated {
            approval: self.approval.clone(),
            cancel: self.cancel.clone(),
            inner: self.inner.start(),
        })
    }
}

impl Conversation for Gated<Box<dyn Conversation>> {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        async move {
            if let Err(declined) = self.approval.allow_standing_model().await {
                // A skill's code could catch the error, and the refusal would then pass for a verdict on it.
                self.cancel.cancel();
                return Err(declined);
            }
            self.inner.next(request, events).await
        }
        .boxed()
    }
}
