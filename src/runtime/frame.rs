//! One skill at work, like a frame of a call stack, and the calls that it makes.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;

use super::{Budget, Input, Job, Run, pipeline, tool};
use crate::analysis::cascade::Cascade;
use crate::analysis::check::structure;
use crate::analysis::profile::tools::{self, Selector, Situation};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::rules;
use crate::base::event::{Events, SpanKind};
use crate::base::failure::{Kind, Result};
use crate::base::schema;

/// How deep skills and sub-agents may call each other.
const MAX_DEPTH: usize = 32;

/// A running skill. A callee's frame starts as a copy of its caller's, so denials and budgets hold
/// for everything further down.
#[derive(Clone)]
pub struct Frame {
    pub run: Arc<Run>,
    pub cascade: Arc<Cascade>,
    pub events: Events,
    /// Its own and all its callers'.
    pub(super) denials: Vec<Selector>,
    /// Its own and all its callers'.
    pub(super) budgets: Vec<Arc<Budget>>,
    /// The middleware whose own calls led here. It is not applied again, or it would never end.
    pub(super) calling_middleware: Vec<Arc<Skill>>,
    depth: usize,
}

impl Frame {
    /// Runs the first skill of a run. The user asked for it, so it needs no permission.
    pub(super) async fn start(run: Arc<Run>, skill: Arc<Skill>, input: Input) -> Result<Value> {
        let root = Self {
            cascade: Arc::new(Cascade::resolve(&run.run_env.snapshot, &skill)),
            events: run.job.events.clone(),
            denials: run.job.denied.clone(),
            budgets: run.job.budgets.clone(),
            calling_middleware: Vec::new(),
            depth: run.job.depth,
            run,
        };
        root.run_skill(&skill, input).await
    }

    pub fn skill(&self) -> &Arc<Skill> {
        self.cascade.skill()
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.run.run_env.snapshot
    }

    /// The job, reporting under this frame and counting against its budgets.
    pub fn job(&self) -> Job {
        Job {
            events: self.events.clone(),
            denied: self.denials.clone(),
            budgets: self.budgets.clone(),
            depth: self.depth,
            ..self.run.job.clone()
        }
    }

    /// Calls the tool, skill or mock of this name, if this skill is permitted to.
    pub fn invoke(&self, name: &str, args: Value) -> BoxFuture<'static, Result<Value>> {
        // The future is boxed because skills call each other recursively.
        self.clone().check_and_call(name.to_owned(), args).boxed()
    }

    async fn check_and_call(self, called_as: String, args: Value) -> Result<Value> {
        let callee = tools::callee(self.snapshot(), &called_as).map(Arc::clone);
        let mut args = tool::object_if_null(args);
        if let Some(callee) = &callee {
            tool::rename_arguments(callee, &mut args);
        }
        let permission = self.admit(&called_as, callee.as_deref(), &args).await;

        let name = callee.as_ref().map_or(&called_as, |callee| &callee.name);
        let mock = self.run.run_env.mocks.get(name);
        if let Some(skill) = &callee
            && !library::is_tool(skill)
            && permission.is_ok()
            && mock.is_none()
        {
            let input = Input {
                args,
                ..Input::default()
            };
            return self.run_skill(skill, input).await;
        }

        // A refused or mocked call shows in the transcript as a tool call, even one to a skill.
        let mut span = self.events.begin(SpanKind::Tool, name, &args);
        let caller = self.with_events(span.events.clone());
        let outcome = match (permission, mock) {
            (Err(refusal), _) => {
                tracing::debug!(skill = %self.skill().name, callee = %name, "call refused");
                Err(refusal)
            }
            (Ok(()), Some(mock)) => mock.call(caller, args).await,
            (Ok(()), None) => caller.call_tool(callee.as_deref(), args).await,
        };
        if let Err(failure) = &outcome
            && failure.kind == Kind::Denied
            && callee.is_some_and(|callee| tool::is_granted_in(Situation::Writes, &callee))
        {
            self.run.run_env.step.note_refused_write(&failure.message);
        }
        span.end(&outcome);
        outcome
    }

    async fn run_skill(&self, skill: &Arc<Skill>, input: Input) -> Result<Value> {
        tracing::debug!(skill = %skill.name, depth = self.depth, "skill started");
        let mut span = self.events.begin(SpanKind::Skill, &skill.name, &input.args);
        let events = span.events.clone();
        // The first skill of a run may itself be a built-in tool.
        let outcome = if library::is_tool(skill) {
            let caller = self.with_events(events);
            caller.call_tool(Some(skill), input.args).await
        } else {
            self.run_pipeline(skill, input, events).await
        };
        if let Err(failure) = &outcome {
            tracing::debug!(skill = %skill.name, kind = ?failure.kind, "skill failed");
        }
        span.end(&outcome);
        outcome
    }

    async fn run_pipeline(
        &self,
        skill: &Arc<Skill>,
        input: Input,
        events: Events,
    ) -> Result<Value> {
        let frame = self.deeper(&skill.name)?.enter(skill, events)?;
        pipeline::run(frame, input).await
    }

    /// Checks the arguments against the tool's schema, and runs its code.
    async fn call_tool(self, tool: Option<&Skill>, args: Value) -> Result<Value> {
        // `skill-complete` has no code, because the agent loop handles it.
        let no_code = || Kind::Denied.because("that tool is only for a markdown skill's model");
        let tool = tool.ok_or_else(no_code)?;
        let code = self.run.job.tools.get(&tool.name);
        let code = code.cloned().ok_or_else(no_code)?;

        // The schema `true` allows any arguments.
        let params = tool.schema("params").unwrap_or(&Value::Bool(true));
        let mut args = tool::object_if_null(args);
        schema::fill_defaults(params, &mut args);
        let violations = schema::violations(params, &args);
        if !violations.is_empty() {
            return Err(Kind::InvalidArgs.because(format!(
                "the arguments for {} do not fit: {}",
                tool.name,
                violations.join("; ")
            )));
        }
        code.call(self, args).await
    }

    /// The frame of a skill that this one calls, or of middleware that serves it.
    pub(super) fn enter(&self, skill: &Arc<Skill>, events: Events) -> Result<Self> {
        let cascade = Cascade::resolve(self.snapshot(), skill);
        refuse_broken(skill, &cascade)?;
        let mut frame = self.with_events(events);
        frame.denials.extend(tools::denials(&cascade));
        frame.budgets.push(Arc::new(Budget::of(&cascade)));
        frame.cascade = Arc::new(cascade);
        Ok(frame)
    }

    /// One level further down, for the skill or the sub-agent of this name.
    pub(super) fn deeper(&self, name: &str) -> Result<Self> {
        if self.depth >= MAX_DEPTH {
            return Err(Kind::Limit.because(format!(
                "calls are nested past the limit of {MAX_DEPTH}, at `{name}`"
            )));
        }
        Ok(Self {
            depth: self.depth + 1,
            ..self.clone()
        })
    }

    pub(super) fn with_events(&self, events: Events) -> Self {
        Self {
            events,
            ..self.clone()
        }
    }
}

fn refuse_broken(skill: &Skill, cascade: &Cascade) -> Result<()> {
    let first_fault = || structure::faults(cascade).into_iter().next();
    let Some(fault) = skill.broken.clone().or_else(first_fault) else {
        return Ok(());
    };
    let kind = if fault.rule == &rules::MIDDLEWARE_ARGS {
        Kind::InvalidArgs
    } else {
        Kind::InvalidSkill
    };
    Err(kind.because(format!("`{}` cannot run: {fault}", skill.name)))
}
