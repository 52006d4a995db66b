//! How paid work starts, whichever front end asks for it: the job gets its model and its spend
//! limit, and the user sees the estimate and agrees.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::estimate::{Estimate, LARGE_RUN_CONVERSATIONS};
use crate::base::event::{Events, Question, Speaker, User};
use crate::base::failure::{Kind, Result};
use crate::model::choice::{ModelChoice, Origin};
use crate::model::spend_limit::{MaxSpend, OnFirstCall, SpendLimit, Spent};
use crate::model::{Conversation, Model, Request, Turn, catalog};
use crate::runtime::Job;

const LIMIT_HINT: &str = "; --max-tokens and --max-cost set a limit";

/// What a job may spend, and on what.
#[derive(Default)]
pub struct Funding<'a> {
    /// The name of the model. With none, the job can only replay.
    pub model: Option<&'a str>,
    /// Each part that is set takes the place of the config's.
    pub limit: MaxSpend,
    pub spent: Spent,
    pub on_first_call: Option<OnFirstCall>,
}

/// Gives a job its model, behind the user's limit. No front end connects a model in any other way.
pub fn fund(job: Job, funding: Funding) -> Job {
    let Funding {
        model,
        limit,
        spent,
        on_first_call,
    } = funding;
    let configured = &job.config.limits;
    let max_spend = MaxSpend {
        tokens: limit.tokens.or(configured.max_tokens),
        cost: limit.cost.or(configured.max_cost),
    };
    let owner = if limit.tokens.is_some() || limit.cost.is_some() {
        "this command"
    } else {
        "your config"
    };
    let spend_limit = SpendLimit::new(max_spend, owner)
        .counting_in(spent)
        .with_prices(job.config.clone())
        .on_first_call(on_first_call);
    let mut job = Job { spend_limit, ..job };
    job.model = model.map(|name| connect(&job, name));
    job
}

/// Gives a job its model, behind a limit that several jobs share.
pub fn fund_from(job: Job, model: &str, spend_limit: SpendLimit) -> Job {
    let mut job = Job { spend_limit, ..job };
    job.model = Some(connect(&job, model));
    job
}

fn connect(job: &Job, name: &str) -> Result<Arc<dyn Model>> {
    catalog::connect(name, &job.config).map(|model| job.spend_limit.guard(model))
}

/// The model that grades for a job, behind the same limit: the one with this name, or else the
/// config's if the job is to spend anyway. `None` leaves the grading to the job's own model.
pub fn grader(job: &Job, name: Option<&str>) -> Result<Option<Arc<dyn Model>>> {
    let configured = job.model.as_ref().and(job.config.grader.as_deref());
    let Some(name) = name.or(configured) else {
        return Ok(None);
    };
    job.spend_limit.require_price(name)?;
    connect(job, name).map(Some)
}

/// Asks the user whether paid work may start. Clones share the answer about the configured model.
#[derive(Clone)]
pub struct Approval {
    /// With nobody to ask, the work goes ahead.
    user: Option<User>,
    /// A model that only the config names. It is not called at all until the user agrees.
    configured_model: Option<ModelChoice>,
    model_answer: Arc<OnceCell<Result<()>>>,
}

impl Approval {
    /// Asks only before large work.
    pub fn by(user: Option<User>) -> Self {
        Self {
            user,
            configured_model: None,
            model_answer: Arc::default(),
        }
    }

    /// Asks whoever decides on the job's tools: the workbench's user, or an MCP client's.
    pub fn of(job: &Job) -> Self {
        Self::by(job.approver.clone())
    }

    /// Also asks before the first call of a model that only the config names, since the user may
    /// have forgotten that it does.
    pub fn confirming_configured_model(self, choice: Option<ModelChoice>) -> Self {
        Self {
            configured_model: choice.filter(|choice| choice.origin == Origin::Config),
            ..self
        }
    }

    /// Shows the estimate, and asks if that is called for. It fails if the user declines, or if
    /// there is a limit on cost and the model has no known price.
    pub async fn confirm(&self, job: &Job, estimate: Estimate) -> Result<()> {
        let Some(Ok(model)) = &job.model else {
            return Ok(());
        };
        if estimate.conversations == 0 {
            return Ok(());
        }
        job.spend_limit.require_price(model.name())?;
        if self.configured_model.is_none() {
            return self.confirm_if_large(job, estimate).await;
        }
        announce(job, estimate);
        self.confirm_configured_model().await
    }

    /// Like [`Self::confirm`], for work that a harness does. `name` is as in `harness/claude`.
    pub async fn confirm_harness(&self, job: &Job, name: &str, estimate: Estimate) -> Result<()> {
        job.spend_limit.require_price(name)?;
        self.confirm_if_large(job, estimate.priced_as(name, job))
            .await
    }

    /// For large work that has a forecast of its own, such as "about 400 model calls".
    pub async fn confirm_large(&self, job: &Job, forecast: &str) -> Result<()> {
        let notice = format!("this may take {forecast}{LIMIT_HINT}");
        job.events.say(Speaker::Notice, &notice);
        self.ask(format!("This may take {forecast}. Go on?")).await
    }

    /// The job, with a model whose first call waits for the user's approval. That covers the calls
    /// that a code skill makes, which no estimate foresees.
    pub fn guard(&self, mut job: Job) -> Job {
        if let Some(Ok(model)) = &mut job.model {
            *model = Arc::new(AwaitingApproval {
                approval: self.clone(),
                cancel: job.cancel.clone(),
                inner: model.clone(),
            });
        }
        job
    }

    async fn confirm_if_large(&self, job: &Job, estimate: Estimate) -> Result<()> {
        if estimate.conversations > 0 {
            announce(job, estimate);
        }
        if estimate.conversations < LARGE_RUN_CONVERSATIONS {
            return Ok(());
        }
        self.ask(format!("This may take {estimate}. Go on?")).await
    }

    async fn confirm_configured_model(&self) -> Result<()> {
        let Some(choice) = &self.configured_model else {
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
        let question = Question {
            asker: "skilldeck".into(),
            message,
            choices: vec!["yes".into(), "no".into()],
            closed: true,
            ..Question::default()
        };
        let answer = user(question).await;
        if answer.as_deref() == Some("yes") {
            Ok(())
        } else {
            Err(Kind::Cancelled.because("nothing was run"))
        }
    }
}

fn announce(job: &Job, estimate: Estimate) {
    let hint = if estimate.conversations >= LARGE_RUN_CONVERSATIONS {
        LIMIT_HINT
    } else {
        ""
    };
    job.events
        .say(Speaker::Notice, &format!("this may take {estimate}{hint}"));
}

/// A model, or one of its conversations, that makes no call before the user has agreed.
struct AwaitingApproval<T> {
    approval: Approval,
    cancel: CancellationToken,
    inner: T,
}

impl Model for AwaitingApproval<Arc<dyn Model>> {
    fn name(&self) -> &str {
        self.inner.name()
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(AwaitingApproval {
            approval: self.approval.clone(),
            cancel: self.cancel.clone(),
            inner: self.inner.start(),
        })
    }
}

impl Conversation for AwaitingApproval<Box<dyn Conversation>> {
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>> {
        async move {
            if let Err(declined) = self.approval.confirm_configured_model().await {
                // A skill's code could catch the error, and the refusal would then pass for a
                // verdict on the skill.
                self.cancel.cancel();
                return Err(declined);
            }
            self.inner.next(request, events).await
        }
        .boxed()
    }
}
