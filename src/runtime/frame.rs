//! One skill at work. Every call that it makes goes through [`Frame::invoke`], which nothing can bypass.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::budget::Budget;
use super::{Input, Job, Run, patterns, pipeline};
use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools::{self, Selector};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{self, Scope, Skill};
use crate::base::config::Permissions;
use crate::base::diagnostic::rules;
use crate::base::event::{Events, Question, SpanKind, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::{disk, schema, text};

const MAX_DEPTH: usize = 32;
const APPROVALS: [&str; 4] = ["once", "for this run", "always for this skill", "no"];

#[derive(Clone)]
pub struct Frame {
    pub run: Arc<Run>,
    pub cascade: Arc<Cascade>,
    pub events: Events,
    /// Its own and all its callers'.
    denials: Vec<Selector>,
    pub(super) budgets: Vec<Arc<Budget>>,
    /// The middleware whose own calls led here.
    pub(super) skipped: Vec<Arc<Skill>>,
    depth: usize,
}

/// Something that a skill may call, perhaps only for some commands or paths.
pub(super) struct Allowed {
    pub callee: Arc<Skill>,
    pub pattern: Option<String>,
}

/// A skill written for another agent names a tool's arguments as that agent does.
fn with_own_names(callee: Option<&Skill>, mut args: Value) -> Value {
    let renames = callee
        .filter(|callee| library::is_tool(callee))
        .and_then(|tool| tool.own("tool")?["renames"].as_object());
    for (theirs, ours) in renames.into_iter().flatten() {
        if let Some(map) = args.as_object_mut()
            && let Some(value) = map.shift_remove(theirs)
        {
            map.entry(text::plain(ours)).or_insert(value);
        }
    }
    args
}

impl Frame {
    pub(super) async fn start(run: Arc<Run>, skill: Arc<Skill>, input: Input) -> Result<Value> {
        let cascade = Arc::new(Cascade::resolve(&run.run_env.snapshot, &skill));
        let (events, denials, budgets) = (
            run.job.events.clone(),
            run.job.denied.clone(),
            run.job.budgets.clone(),
        );
        let caller = Self {
            depth: run.job.depth,
            run,
            cascade,
            events,
            denials,
            budgets,
            skipped: Vec::new(),
        };
        caller.perform(skill, input).await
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

    /// The frame of a skill that this one calls, or of middleware that serves it.
    pub(super) fn enter(&self, skill: &Arc<Skill>, events: Events) -> Result<Self> {
        let cascade = Cascade::resolve(self.snapshot(), skill);
        if let Some(fault) = skill.broken.clone().or_else(|| {
            crate::analysis::check::structure::faults(&cascade)
                .into_iter()
                .next()
        }) {
            let kind = if fault.rule == &rules::MIDDLEWARE_ARGS {
                Kind::InvalidArgs
            } else {
                Kind::InvalidSkill
            };
            return Err(kind.because(format!("`{}` cannot run: {fault}", skill.name)));
        }
        let mut frame = Self {
            cascade: Arc::new(cascade),
            events,
            ..self.clone()
        };
        frame.denials.extend(tools::denials(&frame.cascade));
        frame.budgets.push(Arc::new(Budget::of(&frame.cascade)));
        Ok(frame)
    }

    pub fn invoke(&self, name: &str, args: Value) -> BoxFuture<'static, Result<Value>> {
        let (caller, name) = (self.clone(), name.to_owned());
        async move {
            let args = if args.is_null() { json!({}) } else { args };
            let callee = tools::callee(caller.snapshot(), &name).cloned();
            let args = with_own_names(callee.as_deref(), args);
            let admitted = caller.admit(&name, callee.as_ref(), &args).await;
            let name = callee.as_ref().map_or(name, |callee| callee.name.clone());
            let mock = caller.run.run_env.mocks.get(&name);
            if let Some(skill) = callee
                .as_ref()
                .filter(|callee| admitted.is_ok() && mock.is_none() && !library::is_tool(callee))
            {
                return caller
                    .perform(
                        skill.clone(),
                        Input {
                            args,
                            ..Input::default()
                        },
                    )
                    .await;
            }
            let mut span = caller.events.begin(SpanKind::Tool, &name, &args);
            let inner = Self {
                events: span.events.clone(),
                ..caller.clone()
            };
            let outcome = match (admitted, mock, callee) {
                (Err(refusal), ..) => Err(refusal),
                (_, Some(mock), _) => mock.call(inner, args).await,
                (_, _, tool) => inner.use_tool(tool.as_deref(), args).await,
            };
            span.end(&outcome);
            outcome
        }
        .boxed()
    }

    /// One level further down, for a skill or a sub-agent.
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

    async fn perform(&self, skill: Arc<Skill>, input: Input) -> Result<Value> {
        let mut span = self.events.begin(SpanKind::Skill, &skill.name, &input.args);
        let outcome = match library::is_tool(&skill) {
            true => {
                Self {
                    events: span.events.clone(),
                    ..self.clone()
                }
                .use_tool(Some(&skill), input.args)
                .await
            }
            false => {
                async {
                    pipeline::run(
                        self.deeper(&skill.name)?
                            .enter(&skill, span.events.clone())?,
                        input,
                    )
                    .await
                }
                .await
            }
        };
        span.end(&outcome);
        outcome
    }

    async fn use_tool(self, tool: Option<&Skill>, args: Value) -> Result<Value> {
        let found = tool.and_then(|tool| Some((tool, self.run.job.tools.get(&tool.name)?.clone())));
        let (tool, code) = found.ok_or_else(|| {
            Kind::Denied.because("that tool is only for a markdown skill's model")
        })?;
        let (params, mut args) = (
            tool.schema("params").unwrap_or(&Value::Bool(true)),
            if args.is_null() { json!({}) } else { args },
        );
        schema::fill_defaults(params, &mut args);
        let faults = schema::violations(params, &args);
        if !faults.is_empty() {
            return Err(Kind::InvalidArgs.because(format!(
                "the arguments for {} do not fit: {}",
                tool.name,
                faults.join("; ")
            )));
        }
        code.call(self, args).await
    }

    /// Everything that it may call without asking.
    pub(super) fn allowed(&self) -> Vec<Allowed> {
        let Run { job, run_env, .. } = &*self.run;
        let is_markdown =
            self.skill().kind() == skill::Kind::Markdown && self.skill().scope != Scope::Library;
        let situations = [
            ("scratch", is_markdown && run_env.is_scratch),
            (
                "elicit",
                job.answers.is_some() || run_env.mocks.contains_key("gateway-receive"),
            ),
            (
                "compiled",
                self.skill()
                    .compiled
                    .as_ref()
                    .is_some_and(|module| module.fresh),
            ),
        ];
        let implied = situations
            .into_iter()
            .filter(|(_, holds)| *holds)
            .flat_map(|(situation, _)| tools::granted_when(situation));
        let listed = tools::grants(self.snapshot(), &self.cascade)
            .into_iter()
            .filter_map(|grant| {
                Some(Allowed {
                    callee: grant.callee?,
                    pattern: grant.pattern,
                })
            });
        let by_user = job.allowed.iter().flat_map(|selector| {
            selector
                .selection(self.snapshot())
                .into_iter()
                .map(|callee| Allowed {
                    callee: callee.clone(),
                    pattern: selector.pattern.clone(),
                })
        });
        listed
            .chain(implied.map(|callee| Allowed {
                callee: callee.clone(),
                pattern: None,
            }))
            .chain(by_user)
            .collect()
    }

    /// The denial that covers this callee whatever its arguments.
    pub(super) fn is_denied(&self, callee: &Skill) -> bool {
        self.denials
            .iter()
            .any(|denial| denial.pattern.is_none() && denial.selects(callee))
    }

    /// Whether this file is withheld, or a denial's path pattern covers it, for a tool that reads many.
    pub fn is_hidden(&self, real: &std::path::Path) -> bool {
        let mut patterns = self
            .denials
            .iter()
            .filter(|denial| tools::granted_when("markdown").any(|tool| denial.selects(tool)))
            .filter_map(|denial| denial.pattern.as_ref());
        self.is_withheld(real)
            || patterns.any(|pattern| {
                patterns::deny_path(&self.with_folders(pattern), real, &self.readable_folders())
            })
    }

    async fn admit(&self, name: &str, callee: Option<&Arc<Skill>>, args: &Value) -> Result<()> {
        let caller = &self.skill().name;
        let Some(callee) = callee else {
            if self.run.run_env.mocks.contains_key(name) {
                return self.spend_call();
            }
            return Err(Kind::Denied.because(format!(
                "`{caller}` called `{name}`, which is no tool or skill here{}",
                text::did_you_mean(name, self.snapshot().names())
            )));
        };
        let subject = callee
            .own("tool")
            .and_then(|about| about["subject"].as_str());
        let value = subject
            .and_then(|subject| args[subject].as_str())
            .unwrap_or(".");
        let fits = |pattern: &String, denies: bool| match subject {
            Some("command") if denies => patterns::deny_command(&self.with_folders(pattern), value),
            Some("path") => {
                let (pattern, writes) = (
                    self.with_folders(pattern),
                    callee.own_list("tags").contains(&"write"),
                );
                let real = if writes {
                    self.path_to_write(value)
                } else {
                    self.path_to_read(value)
                };
                real.is_ok_and(|real| match denies {
                    true => patterns::deny_path(&pattern, &real, &self.readable_folders()),
                    false => patterns::path_matches(&pattern, &real, self.cwd()),
                })
            }
            _ => subject.is_none(),
        };
        if let Some(denial) = self.denials.iter().find(|denial| {
            denial.selects(callee)
                && denial
                    .pattern
                    .as_ref()
                    .is_none_or(|pattern| fits(pattern, true))
        }) {
            return Err(Kind::Denied.because(format!(
                "`{caller}` may not call {}: `{}` is denied to it or to a caller",
                callee.name, denial.written
            )));
        }
        if tools::granted_when("agent").any(|tool| tool.path == callee.path) {
            return Ok(());
        }
        let grants: Vec<_> = self
            .allowed()
            .into_iter()
            .filter(|allowed| allowed.callee.path == callee.path)
            .map(|allowed| allowed.pattern)
            .collect();
        let listed: Vec<_> = grants
            .iter()
            .flatten()
            .map(|pattern| self.with_folders(pattern))
            .collect();
        let is_listed = grants.contains(&None)
            || listed.iter().any(|pattern| fits(pattern, false))
            || (subject == Some("command")
                && !listed.is_empty()
                && patterns::allow_command(&listed, value));
        if !is_listed {
            self.ask(
                callee,
                subject.map_or_else(|| text::flow(args), |_| value.to_owned()),
                &listed,
            )
            .await?;
        }
        self.spend_call()
    }

    /// Refuses what `file-write` would refuse.
    pub async fn admit_writing(&self, path: &str) -> Result<()> {
        self.admit(
            "file-write",
            tools::callee(self.snapshot(), "file-write"),
            &json!({"path": path}),
        )
        .await?;
        self.path_to_write(path).map(drop)
    }

    fn spend_call(&self) -> Result<()> {
        self.budgets
            .iter()
            .try_for_each(|budget| budget.take_call())
    }

    async fn ask(&self, callee: &Skill, detail: String, listed: &[String]) -> Result<()> {
        let (job, root, caller) = (&self.run.job, self.project(), self.skill());
        let pair = (disk::slashed(&caller.path), callee.name.clone());
        let is_remembered = Permissions::load(&job.home, root)?
            .tools
            .get(&pair.0)
            .is_some_and(|tools| tools.contains(&pair.1));
        if is_remembered || self.run.state().approved.contains(&pair) {
            return Ok(());
        }
        let Some(user) = &job.approves else {
            let lists = if listed.is_empty() {
                format!("does not list {}", callee.name)
            } else {
                format!("lists {} only for {}", callee.name, listed.join(", "))
            };
            let grant = if tools::granted_when("elicit").any(|tool| tool.path == callee.path) {
                "--elicit".into()
            } else {
                format!("--allow {}", callee.name)
            };
            return Err(Kind::Denied.because(format!(
                "`{}` {lists}; add it to allowed-tools, or run with {grant}",
                caller.name
            )));
        };
        let message = format!(
            "Allow {}, which this skill does not list?\n{detail}",
            callee.name
        );
        let answer = user(Question {
            asker: caller.name.clone(),
            message,
            choices: APPROVALS.map(String::from).into(),
            closed: true,
        })
        .await;
        self.events.say(
            Speaker::Notice,
            &format!(
                "allow {}: {}",
                callee.name,
                answer.as_deref().unwrap_or("no")
            ),
        );
        match APPROVALS
            .iter()
            .position(|choice| Some(*choice) == answer.as_deref())
        {
            Some(0) => {}
            Some(1) => _ = self.run.state().approved.insert(pair),
            Some(2) => {
                _ = Permissions::change(&job.home, root, |permissions| {
                    _ = permissions.tools.entry(pair.0).or_default().insert(pair.1)
                })?
            }
            _ => return Err(Kind::Denied.because(format!("the user refused {}", callee.name))),
        }
        Ok(())
    }
}
