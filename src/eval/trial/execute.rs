//! Runs a case in skilldeck's own runtime.

use std::mem;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::call_log::CallLog;
use super::mocks;
use super::outcome::Exchange;
use super::simulated_user::PlayedUser;
use super::subject::{TestSubject, files_paragraph, result_schema};
use super::workspace::Workspace;
use crate::analysis::cases::{Case, Plugin};
use crate::analysis::profile::tools::{self, Selector, Situation};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::event::Usage;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::schema;
use crate::base::sync::lock;
use crate::base::text::plain;
use crate::eval::plain_agent::{self, SKILL_LOAD};
use crate::runtime::{self, Input, Job, LoadMode, RunEnv};

/// What happened when a case ran.
pub struct Execution {
    pub outcome: Result<Value>,
    pub log: CallLog,
    /// Empty unless the user said more than one thing.
    pub conversation: Vec<Exchange>,
    pub cost: RunCost,
    /// How often the model was called. A harness does not say.
    pub turns: Option<usize>,
    /// The harness itself failed, so running again may finish the case.
    pub harness_failure: Option<Failure>,
}

impl Execution {
    pub fn new(outcome: Result<Value>) -> Self {
        Self {
            outcome,
            log: CallLog::default(),
            conversation: Vec::new(),
            cost: RunCost::default(),
            turns: None,
            harness_failure: None,
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct RunCost {
    pub usage: Usage,
    pub ms: u64,
}

pub struct OwnRun<'a> {
    pub job: &'a Job,
    /// Its model plays the user.
    pub helper_job: &'a Job,
    pub project: &'a Path,
    pub subject: &'a TestSubject,
    pub case: &'a Case,
    pub workspace: &'a Workspace,
    pub load_mode: LoadMode,
}

impl OwnRun<'_> {
    /// The cost holds only the time. The caller adds the usage, which the job's model has counted.
    pub async fn execute(&self) -> Execution {
        let Self { subject, case, .. } = *self;
        let started = Instant::now();
        let log = Arc::default();
        let user = case.user.as_ref();
        let user = user.map(|user| PlayedUser::new(self.helper_job, user));
        // No person is there to answer a test's questions or to approve its tools.
        let mut job = Job {
            events: CallLog::listen(&log, &self.job.events),
            answerer: user.as_ref().map(PlayedUser::as_answerer),
            approver: None,
            ..self.job.clone()
        };
        if let Some(plugin) = &case.plugin {
            apply_plugin_limits(&mut job, plugin);
        }
        let invocation = if subject.is_present && !case.lets_model_choose() {
            Invocation::of_skill(subject, case)
        } else {
            Invocation::of_plain_agent(&mut job, subject, case)
        };

        let mut conversation = Vec::new();
        let run = self.converse(&job, invocation, user.as_ref(), &mut conversation);
        let mut execution = Execution::new(within_seconds(case.timeout_seconds, run).await);
        execution.log = mem::take(&mut lock(&log));
        execution.cost.ms = started.elapsed().as_millis() as u64;
        if conversation.len() > 1 {
            execution.conversation = conversation;
        }
        execution
    }

    fn run_env(&self) -> RunEnv {
        let snapshot = if self.subject.is_present {
            self.subject.snapshot.clone()
        } else {
            Snapshot::empty(self.workspace.path())
        };
        RunEnv {
            project: self.project.to_owned(),
            cwd: self.workspace.path().to_owned(),
            folder_kind: runtime::FolderKind::Test,
            mocks: mocks::of(self.case),
            withheld: self.subject.withheld_files(self.case),
            load_mode: self.load_mode,
            ..RunEnv::project(&snapshot)
        }
    }

    /// Sends the case's own messages, and then the simulated user's. Gives the last answer.
    async fn converse(
        &self,
        job: &Job,
        Invocation { skill, mut input }: Invocation,
        user: Option<&PlayedUser>,
        conversation: &mut Vec<Exchange>,
    ) -> Result<Value> {
        let run_env = self.run_env();
        input.history = Some(Arc::new(Mutex::new(Vec::new())));
        let mut written_replies = self.case.replies.iter().cloned();
        let mut replies_left = self.case.user.as_ref().map_or(0, |user| user.max_replies);
        // Code asks through the gateway, and has no conversation to go on with.
        if skill.kind() != skill::Kind::Markdown {
            replies_left = 0;
        }
        let mut message = self.subject.request(self.case);
        loop {
            if let Some(user) = user {
                user.note_own_message(&message);
            }
            let result = runtime::run(job, run_env.clone(), &skill, input.clone()).await?;
            let answer = plain(&result);
            if let Some(user) = user {
                user.note_answer(&answer);
            }
            conversation.push(Exchange {
                user: message,
                answer,
            });

            let mut reply = written_replies.next();
            if reply.is_none()
                && replies_left > 0
                && let Some(user) = user
            {
                replies_left -= 1;
                reply = user.next_message().await?;
            }
            let Some(reply) = reply else {
                return check_returns(&run_env.snapshot, &skill, result);
            };
            input.reply = Some(reply.clone());
            message = reply;
        }
    }
}

/// The skill that is run for a case, and its input.
struct Invocation {
    skill: Arc<Skill>,
    input: Input,
}

impl Invocation {
    fn of_skill(subject: &TestSubject, case: &Case) -> Self {
        let mut request = case.prompt.clone();
        let mut postscript = String::new();
        if let Some(request) = &mut request
            && subject.skill.kind() == skill::Kind::Markdown
        {
            postscript = files_paragraph(case);
            *request += &postscript;
        }
        Self {
            skill: subject.skill.clone(),
            input: Input {
                args: case.args.clone(),
                request,
                postscript,
                ..Input::default()
            },
        }
    }

    /// If the agent is offered no skill, the job is also denied the tool that loads one.
    fn of_plain_agent(job: &mut Job, subject: &TestSubject, case: &Case) -> Self {
        if subject.listing(case).is_empty() {
            job.denied.push(Selector::parse(SKILL_LOAD));
        }
        Self {
            skill: plain_agent::skill(subject.plain_agents_contract(case)),
            input: Input {
                args: subject.plain_agents_args(case),
                request: Some(subject.request(case)),
                ..Input::default()
            },
        }
    }
}

/// A plugin's case can narrow the tools and the number of turns, and cannot widen them.
fn apply_plugin_limits(job: &mut Job, plugin: &Plugin) {
    if let Some(allowed) = &plugin.allowed_tools {
        for tool in tools::granted_in(Situation::Scratch) {
            if !allowed
                .iter()
                .any(|entry| Selector::parse(entry).selects(tool))
            {
                job.denied.push(Selector::parse(&tool.name));
            }
        }
    }
    if let Some(max_turns) = plugin.max_turns {
        let limits = &mut Arc::make_mut(&mut job.config).limits;
        limits.agent_turns = limits.agent_turns.min(max_turns);
    }
}

async fn within_seconds(
    limit: Option<u64>,
    run: impl Future<Output = Result<Value>>,
) -> Result<Value> {
    let Some(seconds) = limit else {
        return run.await;
    };
    match tokio::time::timeout(Duration::from_secs(seconds), run).await {
        Ok(outcome) => outcome,
        Err(_) => Err(Kind::Provider.because(format!("no result within the case's {seconds} s"))),
    }
}

/// The runtime checks this too, but `validate-returns` can be switched off, and other middleware
/// can answer before it.
fn check_returns(snapshot: &Snapshot, skill: &Arc<Skill>, result: Value) -> Result<Value> {
    let Some(returns) = result_schema(snapshot, skill) else {
        return Ok(result);
    };
    let faults = schema::violations(&returns, &result);
    if faults.is_empty() {
        return Ok(result);
    }
    let faults = faults.join("; ");
    Err(Kind::InvalidResult.because(format!("the result does not fit `returns`: {faults}")))
}
