//! The JavaScript side of a pipeline. It has a thread of its own, so that a busy skill blocks nothing.

use std::sync::{Arc, Mutex, mpsc};
use std::time::Instant;

use rquickjs::context::EvalOptions;
use rquickjs::{Function, Object, Promise};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;

use super::Frame;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::js::{Engine, Limits, Modules, Thrown};
use crate::base::schema;
use crate::base::sync::lock;

const DRIVER: &str = "<pipeline>";

/// A request from `pipeline.js`. An `id` of 0 wants no answer.
pub struct Ask {
    pub id: u32,
    pub op: String,
    /// The middleware that acts, if one does.
    pub by: Option<usize>,
    pub data: Value,
}

pub type Answer = (u32, Result<Value>);

pub struct Script {
    pub frame: Frame,
    pub plan: Value,
    /// The skills whose modules may be imported, each with the module's name and text.
    pub modules: Vec<(String, Arc<str>)>,
    pub folders: Vec<std::path::PathBuf>,
    pub asks: UnboundedSender<Ask>,
    pub answers: mpsc::Receiver<Answer>,
    pub cancel: CancellationToken,
    /// `None` while it waits for the host.
    pub busy_since: Arc<Mutex<Option<Instant>>>,
}

fn envelope(outcome: Result<Value>) -> String {
    outcome
        .map_or_else(
            |failure| json!({"error": failure}),
            |value| json!({"value": value}),
        )
        .to_string()
}

/// A JavaScript string may hold half a surrogate pair, which JSON readers refuse.
fn parse(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(|error| {
        Kind::InvalidResult.because(format!("the value is not usable JSON: {error}"))
    })
}

impl Script {
    pub fn run(self) -> Result<Value> {
        let limits = &self.frame.run.job.config.limits;
        let limits = Limits {
            time: std::time::Duration::from_secs(limits.js_seconds),
            heap: limits.js_heap_mib << 20,
        };
        let modules = self.modules.iter().fold(
            Modules::new(self.frame.snapshot().root(), self.folders.clone()),
            |all, (name, text)| all.with(name, text.clone()),
        );
        let json = Engine::new(modules, limits, self.cancel.clone())
            .and_then(|engine| self.drive(&engine));
        parse(&json.map_err(|thrown| self.failure(thrown))?)
    }

    /// Points at the skill's own line, not at the pipeline's.
    fn failure(&self, thrown: Thrown) -> Failure {
        let place = thrown
            .places
            .iter()
            .find(|(file, _)| !file.starts_with('<') && file != "native");
        let prefix = match place {
            Some((file, at)) => format!("{file}:{}:{}: ", at.line, at.column),
            None if thrown.is_relayed => String::new(),
            None => format!("{}: ", crate::base::disk::slashed(&self.frame.skill().path)),
        };
        thrown.kind.because(prefix + &thrown.message)
    }

    fn drive(&self, engine: &Engine) -> Result<String, Thrown> {
        let (asks, frame, request) = (
            self.asks.clone(),
            self.frame.clone(),
            self.plan["request"].as_str().map(str::to_owned),
        );
        let send = move |ctx: rquickjs::Ctx, id: u32, op: String, by: i32, json: String| {
            let data = parse(&json)
                .map_err(|failure| rquickjs::Exception::throw_message(&ctx, &failure.message))?;
            let _ = asks.send(Ask {
                id,
                op,
                by: by.try_into().ok(),
                data,
            });
            Ok::<_, rquickjs::Error>(())
        };
        let ask = move |op: String, json: String| {
            envelope(parse(&json).and_then(|data| {
                match op.as_str() {
                    "render" => frame
                        .render(&data["args"], &data["config"], request.as_deref())
                        .map(Value::from),
                    "check" => Ok(schema::violations(&data["schema"], &data["value"]).into()),
                    _ => Ok(schema::of_result(&data["config"])
                        .map(|schema| schema::violations(&schema, &data["value"]))
                        .unwrap_or_default()
                        .into()),
                }
            }))
        };
        engine.with(|ctx| {
            let thrown = |error| engine.thrown(&ctx, &error);
            let start = || {
                let mut options = EvalOptions::default();
                options.filename = Some(DRIVER.into());
                let begin: Function =
                    ctx.eval_with_options(include_str!("pipeline.js"), options)?;
                let pipeline: Object = begin.call((
                    Function::new(ctx.clone(), send)?,
                    Function::new(ctx.clone(), ask)?,
                    ctx.json_parse(self.plan.to_string())?,
                ))?;
                Ok((
                    pipeline.get::<_, Promise>("done")?,
                    pipeline.get::<_, Function>("isWaiting")?,
                    pipeline.get::<_, Function>("settle")?,
                ))
            };
            let (done, is_waiting, settle) = start().map_err(thrown)?;
            loop {
                if let Some(json) = engine.settle(&ctx, &done)? {
                    return json.get().map_err(thrown);
                }
                if !is_waiting.call::<_, bool>(()).map_err(thrown)? {
                    return Err(Thrown::never_settles());
                }
                *lock(&self.busy_since) = None;
                let (id, outcome) = self
                    .answers
                    .recv()
                    .map_err(|_| Thrown::new(Kind::Cancelled, "stopped"))?;
                *lock(&self.busy_since) = Some(Instant::now());
                engine.resume();
                settle
                    .call::<_, ()>((id, envelope(outcome)))
                    .map_err(thrown)?;
            }
        })
    }
}
