//! Runs `pipeline.js`. It has a thread of its own, so that a busy skill blocks nothing else.

use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use rquickjs::context::EvalOptions;
use rquickjs::{Ctx, Exception, Function, Object, Promise};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::plan::{Module, Plan};
use super::protocol::{self, Answer, Message, Query};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::js::{Engine, Limits, Modules, StackFrame, Thrown};
use crate::base::sync::lock;
use crate::base::{disk, schema};
use crate::runtime::Frame;

/// The name of `pipeline.js` in stack traces.
const FILE_NAME: &str = "<pipeline>";

pub struct Script {
    pub frame: Frame,
    pub plan: Arc<Plan>,
    pub messages: UnboundedSender<Message>,
    pub answers: mpsc::Receiver<Answer>,
    pub cancel: CancellationToken,
    pub busy: BusyClock,
}

/// How long the script has run since it last waited for the host. Another thread can read it.
#[derive(Clone)]
pub struct BusyClock {
    since: Arc<Mutex<Option<Instant>>>,
}

impl BusyClock {
    pub fn started() -> Self {
        let since = Arc::new(Mutex::new(Some(Instant::now())));
        Self { since }
    }

    /// Zero while the script waits.
    pub fn elapsed(&self) -> Duration {
        lock(&self.since).map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn stop(&self) {
        *lock(&self.since) = None;
    }

    fn restart(&self) {
        *lock(&self.since) = Some(Instant::now());
    }
}

/// What `pipeline.js` gives back when it has started.
struct Pipeline<'js> {
    /// Resolves to the skill's result, as JSON.
    done: Promise<'js>,
    /// Says whether any message still awaits its answer.
    is_waiting: Function<'js>,
    /// Takes an answer.
    settle: Function<'js>,
}

impl Script {
    /// Blocks until the pipeline ends.
    pub fn run(self) -> Result<Value> {
        let json = self.run_engine().map_err(|thrown| self.failure(thrown))?;
        protocol::parse_json(&json)
    }

    fn run_engine(&self) -> Result<String, Thrown> {
        let configured = &self.frame.run.job.config.limits;
        let limits = Limits {
            time: Duration::from_secs(configured.js_seconds),
            heap: configured.js_heap_mib << 20,
        };
        let engine = Engine::new(self.modules(), limits, self.cancel.clone())?;
        engine.with(|ctx| self.event_loop(&engine, &ctx))
    }

    /// What may be imported: the skills of the plan, and the files in their folders.
    fn modules(&self) -> Modules {
        let root = self.frame.snapshot().root();
        let skills = &self.plan.skills;
        let folders = skills.iter().map(|skill| root.join(skill.folder()));
        let mut modules = Modules::new(root, folders);
        for module in skills.iter().filter_map(|skill| Module::of(skill)) {
            modules = modules.with(&module.name, module.source);
        }
        modules
    }

    /// Runs the script as far as it can go, hands it the host's next answer, and repeats.
    fn event_loop(&self, engine: &Engine, ctx: &Ctx) -> Result<String, Thrown> {
        let thrown = |error| engine.thrown(ctx, &error);
        let pipeline = self.start(ctx).map_err(thrown)?;
        loop {
            if let Some(json) = engine.settle(ctx, &pipeline.done)? {
                return json.get().map_err(thrown);
            }
            let is_waiting: bool = pipeline.is_waiting.call(()).map_err(thrown)?;
            if !is_waiting {
                return Err(Thrown::never_settles());
            }

            self.busy.stop();
            let Ok(answer) = self.answers.recv() else {
                return Err(Thrown::new(Kind::Cancelled, "stopped"));
            };
            self.busy.restart();
            engine.resume();
            let arguments = (answer.id, protocol::encode(answer.outcome));
            pipeline.settle.call::<_, ()>(arguments).map_err(thrown)?;
        }
    }

    fn start<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Pipeline<'js>> {
        let mut options = EvalOptions::default();
        options.filename = Some(FILE_NAME.into());
        let start: Function = ctx.eval_with_options(include_str!("pipeline.js"), options)?;

        let send = self.send_function(ctx)?;
        let query = self.query_function(ctx)?;
        let plan = ctx.json_parse(json!(self.plan).to_string())?;
        let pipeline: Object = start.call((send, query, plan))?;
        Ok(Pipeline {
            done: pipeline.get("done")?,
            is_waiting: pipeline.get("isWaiting")?,
            settle: pipeline.get("settle")?,
        })
    }

    /// The script's `send`, which passes a message to the host.
    fn send_function<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Function<'js>> {
        let messages = self.messages.clone();
        let send = move |ctx: Ctx, id: u32, op: String, step: i32, data: String| {
            let request = protocol::decode(&op, &data)
                .map_err(|failure| Exception::throw_message(&ctx, &failure.message))?;
            // The skill itself sends -1.
            let step = usize::try_from(step).ok();
            // If the host is gone, the script is about to be stopped.
            let _ = messages.send(Message { id, step, request });
            Ok::<_, rquickjs::Error>(())
        };
        Function::new(ctx.clone(), send)
    }

    /// The script's `query`, which gives its answer at once.
    fn query_function<'js>(&self, ctx: &Ctx<'js>) -> rquickjs::Result<Function<'js>> {
        let frame = self.frame.clone();
        let plan = self.plan.clone();
        Function::new(ctx.clone(), move |op: String, data: String| {
            let query = protocol::decode(&op, &data);
            protocol::encode(query.and_then(|query| answer_query(&frame, &plan, query)))
        })
    }

    /// The failure begins with the skill's own line, not with one of `pipeline.js`.
    fn failure(&self, thrown: Thrown) -> Failure {
        let is_in_skill = |call: &&StackFrame| !call.file.starts_with('<') && call.file != "native";
        let place = match thrown.stack.iter().find(is_in_skill) {
            Some(StackFrame { file, at }) => format!("{file}:{}:{}: ", at.line, at.column),
            None if thrown.is_relayed => String::new(),
            None => format!("{}: ", disk::slashed(&self.frame.skill().path)),
        };
        thrown.kind.because(place + &thrown.message)
    }
}

fn answer_query(frame: &Frame, plan: &Plan, query: Query) -> Result<Value> {
    let answer = match query {
        Query::Render { args, config } => {
            let prompt = frame.render(&plan.values(&args, &config))?;
            prompt.text.into()
        }
        Query::Check { schema, value } => schema::violations(&schema, &value).into(),
        Query::CheckResult { config, value } => match schema::of_result(&config) {
            Some(schema) => schema::violations(&schema, &value).into(),
            None => json!([]),
        },
    };
    Ok(answer)
}
