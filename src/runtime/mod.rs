//! Invoking a skill: permissions, the middleware pipeline and the agent loop.

mod agent;
mod budget;
mod contract;
pub mod file_access;
mod frame;
pub mod log;
mod offer;
mod patterns;
mod pipeline;
pub mod pool;
mod prompt;
mod script;
#[cfg(test)]
pub mod testing;

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

pub use agent::{page, sub_agent};
pub use budget::Budget;
pub use frame::Frame;
pub use offer::{preview, tool_spec};

use crate::analysis::profile::tools::Selector;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config::{Config, Home};
use crate::base::event::{Event, Events, Question, User};
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;
use crate::model::spend_limit::SpendLimit;
use crate::model::{Message, Model};

/// The code behind a tool. Its name, schema and standing come from its file in the library.
pub trait Tool: Send + Sync {
    fn call(&self, caller: Frame, args: Value) -> BoxFuture<'static, Result<Value>>;
}

impl<F: Fn(Frame, Value) -> R + Send + Sync, R: Future<Output = Result<Value>> + Send + 'static>
    Tool for F
{
    fn call(&self, caller: Frame, args: Value) -> BoxFuture<'static, Result<Value>> {
        self(caller, args).boxed()
    }
}

pub type Tools = Arc<HashMap<String, Arc<dyn Tool>>>;

/// What a front end hands to any long piece of work.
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
    pub answers: Option<User>,
    /// Who decides on a tool that a skill does not list. With nobody, it is refused.
    pub approves: Option<User>,
    /// Tools that the user granted for this job.
    pub allowed: Vec<Selector>,
    /// Refused whatever the skills say: the denials of a skill that started this job.
    pub denied: Vec<Selector>,
    /// The budgets of the skills that started this job.
    pub budgets: Vec<Arc<Budget>>,
    /// The limit that the user put on the whole job. `model` already answers to it.
    pub spend_limit: SpendLimit,
    /// How many tasks may run at once.
    pub width: usize,
    /// How deep in other skills' calls the job was started.
    pub depth: usize,
    /// The code is from an unknown source, so no grant lets its shell run outside the sandbox.
    pub must_confine: bool,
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
            events: Events::new(crate::model::catalog::secrets(&config), sink),
            width: config.limits.parallel,
            depth: 0,
            must_confine: false,
            spend_limit: Default::default(),
            config,
            cancel: CancellationToken::new(),
            answers: None,
            approves: None,
            allowed: Vec::new(),
            denied: Vec::new(),
            budgets: Vec::new(),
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

    pub fn model(&self, needed_for: &str) -> Result<Arc<dyn Model>> {
        self.model
            .clone()
            .unwrap_or_else(|| Err(crate::model::catalog::no_model_chosen(needed_for)))
    }

    /// Whether the user granted this built-in tool, for any arguments.
    pub fn allows(&self, tool: &str) -> bool {
        self.allowed.iter().any(|selector| {
            selector.pattern.is_none()
                && selector.selects(crate::analysis::project::library::role(tool))
        })
    }

    /// The job with a further limit on its model.
    pub fn with_spend_limit(self, spend_limit: SpendLimit) -> Self {
        Self {
            model: self
                .model
                .map(|model| model.map(|model| spend_limit.guard(model))),
            ..self
        }
    }

    /// Runs `work` until it ends or the job is cancelled. Dropping it stops all that it started.
    pub async fn until_cancelled<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.cancel
            .run_until_cancelled(work)
            .await
            .unwrap_or_else(|| Err(Kind::Cancelled.because("stopped")))
    }
}

/// Where a run takes place.
#[derive(Clone)]
pub struct RunEnv {
    pub snapshot: Snapshot,
    /// The user's own project, whose permissions apply. The snapshot may be of a copy.
    pub project: PathBuf,
    /// Absolute, with links resolved.
    pub cwd: PathBuf,
    /// The working folder is thrown away afterwards, so a markdown skill may write and use the shell.
    pub is_scratch: bool,
    /// Stand in for the tools and skills of these names.
    pub mocks: Tools,
    /// The globs that writing is held to, if it is.
    pub writes: Option<Vec<String>>,
    pub may_write_git: bool,
    /// Real paths of files and folders that no tool may read: a test's own answers.
    pub withheld: Vec<PathBuf>,
}

impl RunEnv {
    pub fn project(snapshot: &Snapshot) -> Self {
        Self {
            snapshot: snapshot.clone(),
            project: snapshot.root().to_owned(),
            cwd: snapshot.root().to_owned(),
            is_scratch: false,
            mocks: Tools::default(),
            writes: None,
            may_write_git: false,
            withheld: Vec::new(),
        }
    }
}

/// What a skill is called with.
#[derive(Clone, Default)]
pub struct Input {
    /// Null stands for none.
    pub args: Value,
    /// What the user asks for in words.
    pub request: Option<String>,
    /// A markdown skill leaves its conversation here, and goes on with one that is here already.
    pub history: Option<Arc<Mutex<Vec<Message>>>>,
    /// The user's next message in that conversation.
    pub reply: Option<String>,
}

/// One run, from its first skill down.
pub struct Run {
    pub job: Job,
    pub run_env: RunEnv,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// The skills and tools that the user approved for this run.
    approved: HashSet<(String, String)>,
    /// Results that were too long to give a model whole.
    pub cut_results: Vec<Arc<str>>,
    /// For each skill, the questions that await `gateway-receive`.
    pub questions: HashMap<String, VecDeque<Question>>,
    /// The shell's `$TMPDIR`.
    pub temp: Option<crate::base::disk::Scratch>,
}

impl Run {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// Puts a message to one of the library's roles that has no tools, and gives its answer.
pub async fn consult(job: &Job, role: &str, message: String) -> Result<String> {
    let job = Job {
        answers: None,
        approves: None,
        allowed: Vec::new(),
        ..job.clone()
    };
    let (run_env, input) = (
        RunEnv::project(&Snapshot::empty(&job.home.data)),
        Input {
            request: Some(message),
            ..Input::default()
        },
    );
    run(
        &job,
        run_env,
        crate::analysis::project::library::role(role),
        input,
    )
    .await
    .map(|answer| crate::base::text::plain(&answer))
}

pub async fn run(job: &Job, run_env: RunEnv, skill: &Arc<Skill>, input: Input) -> Result<Value> {
    let run = Arc::new(Run {
        job: job.clone(),
        run_env,
        state: Mutex::default(),
    });
    job.until_cancelled(Frame::start(run, skill.clone(), input))
        .await
}

impl Job {
    #[deprecated(note = "use silent_without_model")]
    pub fn offstage(&self) -> Self {
        self.silent_without_model()
    }

    #[deprecated(note = "use with_spend_limit")]
    pub fn capped(self, spend_limit: SpendLimit) -> Self {
        self.with_spend_limit(spend_limit)
    }
}
