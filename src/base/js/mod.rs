//! The JavaScript engine: QuickJS with a clock, a heap limit and confined imports. It has no host
//! functions of its own.

mod modules;

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::{Coerced, Context, Ctx, Module, Object, Promise, Runtime, Value};
use tokio_util::sync::CancellationToken;

pub use modules::Modules;

use crate::base::diagnostic::Pos;
use crate::base::failure::Kind;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long JavaScript may run without waiting for the host.
    pub time: Duration,
    pub heap: usize,
}

/// Reading happens on every save, to code that nobody has vetted.
const READING: Limits = Limits {
    time: Duration::from_secs(2),
    heap: 64 << 20,
};
/// What a run gives a module, with nothing behind it.
const IDLE_GLOBALS: &str = "globalThis.console = new Proxy({}, {get: () => () => {}});
    globalThis.setTimeout = globalThis.clearTimeout = () => 0;
    globalThis.structuredClone ??= (value) => JSON.parse(JSON.stringify(value));";
const STACK: usize = 1 << 20;
/// The clock stops scripts, but not a loop inside a built-in such as `join`. This long past the limit, whoever
/// waits gives up and leaves the engine's thread behind.
pub const GRACE: Duration = Duration::from_secs(1);

/// Gives an engine a thread of its own.
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), Thrown> {
    let started = std::thread::Builder::new()
        .stack_size(8 * STACK)
        .spawn(work);
    started
        .map(drop)
        .map_err(|error| Thrown::new(Kind::Limit, format!("cannot start a thread: {error}")))
}

/// Why JavaScript stopped.
#[derive(Clone, Debug)]
pub struct Thrown {
    pub kind: Kind,
    pub message: String,
    /// The stack, innermost first.
    pub places: Vec<(String, Pos)>,
    /// It is a failure from elsewhere, whose message is complete.
    pub is_relayed: bool,
}

impl Thrown {
    pub fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            places: Vec::new(),
            is_relayed: false,
        }
    }

    pub fn overran(limit: Duration) -> Self {
        Self::new(
            Kind::Limit,
            format!(
                "JavaScript ran for {} s without a pause",
                limit.as_secs_f32()
            ),
        )
    }

    pub fn never_settles() -> Self {
        Self::new(Kind::Limit, "it awaits a promise that nothing can settle")
    }
}

pub struct Engine {
    context: Context,
    limits: Limits,
    deadline: Rc<Cell<Instant>>,
    interrupted: Rc<Cell<bool>>,
    cancel: CancellationToken,
}

impl Engine {
    pub fn new(
        modules: Modules,
        limits: Limits,
        cancel: CancellationToken,
    ) -> Result<Self, Thrown> {
        let no_engine = |error: rquickjs::Error| {
            Thrown::new(Kind::Limit, format!("cannot start JavaScript: {error}"))
        };
        let runtime = Runtime::new().map_err(no_engine)?;
        runtime.set_memory_limit(limits.heap);
        runtime.set_max_stack_size(STACK);
        runtime.set_loader(modules.clone(), modules);
        let (deadline, interrupted) = (
            Rc::new(Cell::new(Instant::now() + limits.time)),
            Rc::new(Cell::new(false)),
        );
        let watch = (deadline.clone(), interrupted.clone(), cancel.clone());
        runtime.set_interrupt_handler(Some(Box::new(move || {
            let (deadline, interrupted, cancel) = &watch;
            interrupted
                .set(interrupted.get() || cancel.is_cancelled() || Instant::now() > deadline.get());
            interrupted.get()
        })));
        Ok(Self {
            context: Context::full(&runtime).map_err(no_engine)?,
            limits,
            deadline,
            interrupted,
            cancel,
        })
    }

    pub fn with<T>(&self, work: impl FnOnce(Ctx) -> T) -> T {
        self.context.with(work)
    }

    /// Starts the clock again, after a wait for the host.
    pub fn resume(&self) {
        self.deadline.set(Instant::now() + self.limits.time);
    }

    /// Runs all that can run. Gives the promise's value, or `None` while it is still pending.
    pub fn settle<'js>(
        &self,
        ctx: &Ctx<'js>,
        promise: &Promise<'js>,
    ) -> Result<Option<Value<'js>>, Thrown> {
        // A job that throws belongs to a promise of its own, which is where its failure shows.
        let mut has_failed = false;
        while ctx.drain_jobs().is_err() && !self.interrupted.get() {
            has_failed = true;
        }
        match promise.result() {
            Some(Err(error)) => Err(self.thrown(ctx, &error)),
            _ if self.interrupted.get() => Err(self.interruption()),
            // Out of memory, though, a promise can fail to be rejected at all.
            None if has_failed => Err(self.exhaustion()),
            settled => Ok(settled.and_then(Result::ok)),
        }
    }

    fn exhaustion(&self) -> Thrown {
        Thrown::new(
            Kind::Limit,
            format!(
                "JavaScript ran out of its {} MiB of memory",
                self.limits.heap >> 20
            ),
        )
    }

    fn interruption(&self) -> Thrown {
        if self.cancel.is_cancelled() {
            return Thrown::new(Kind::Cancelled, "cancelled");
        }
        Thrown::overran(self.limits.time)
    }

    /// Describes the exception that `error` stands for.
    pub fn thrown(&self, ctx: &Ctx, error: &rquickjs::Error) -> Thrown {
        if !error.is_exception() {
            return Thrown::new(Kind::Threw, error.to_string());
        }
        let value = ctx.catch();
        let property = |name: &str| {
            value
                .as_object()
                .and_then(|object| object.get::<_, Option<String>>(name).ok().flatten())
        };
        let places = property("stack")
            .unwrap_or_default()
            .lines()
            .filter_map(place)
            .collect();
        if self.interrupted.get() {
            return Thrown {
                places,
                ..self.interruption()
            };
        }
        // An error that names its kind keeps it: that is how a tool's refusal passes through a skill.
        if let (Some(kind), Some(message)) = (
            property("kind").and_then(|kind| serde_json::from_value(kind.into()).ok()),
            property("message"),
        ) {
            return Thrown {
                is_relayed: true,
                ..Thrown::new(kind, message)
            };
        }
        let message = match value.is_object() && property("message").is_none() {
            true => ctx
                .json_stringify(value.clone())
                .ok()
                .flatten()
                .and_then(|text| text.to_string().ok()),
            false => value.get::<Coerced<String>>().ok().map(|text| text.0),
        };
        let (kind, message) = match message.unwrap_or_default() {
            // With no room left for an error object, QuickJS throws null.
            message
                if message == "InternalError: out of memory"
                    || (value.is_null() && self.heap_is_nearly_full(ctx)) =>
            {
                return Thrown {
                    places,
                    ..self.exhaustion()
                };
            }
            message if message.contains("Maximum call stack size") => (Kind::Limit, message),
            message => (Kind::Threw, message),
        };
        Thrown {
            places,
            ..Thrown::new(kind, message)
        }
    }

    fn heap_is_nearly_full(&self, ctx: &Ctx) -> bool {
        rquickjs::String::from_str(ctx.clone(), &" ".repeat(1 << 20)).is_err()
    }
}

/// Reads `    at f (file:3:7)` or `    at file:3:7`.
fn place(frame: &str) -> Option<(String, Pos)> {
    let frame = frame.trim().strip_prefix("at ")?;
    let frame = frame
        .strip_suffix(')')
        .and_then(|frame| frame.split_once(" ("))
        .map_or(frame, |(_, place)| place);
    let mut parts = frame.rsplitn(3, ':');
    let (column, line) = (
        parts.next()?.parse::<usize>().ok()?,
        parts.next()?.parse::<usize>().ok()?,
    );
    Some((
        parts.next()?.to_owned(),
        Pos {
            line: line.max(1),
            column: column.max(1),
        },
    ))
}

pub struct Exports {
    pub frontmatter: serde_json::Value,
    /// The default export is a function.
    pub runnable: bool,
}

/// Loads a module with no access to anything. Also gives the files that it imported or tried to.
pub fn read_exports(modules: Modules, name: &str) -> (Result<Exports, Thrown>, Vec<PathBuf>) {
    let name = name.to_owned();
    let read = move |engine: Engine| {
        engine.with(|ctx| {
            let thrown = |error| engine.thrown(&ctx, &error);
            ctx.eval::<(), _>(IDLE_GLOBALS).map_err(thrown)?;
            let loading = Module::import(&ctx, name.as_str()).map_err(thrown)?;
            let exports: Object = engine
                .settle(&ctx, &loading)?
                .ok_or_else(Thrown::never_settles)?
                .get()
                .map_err(thrown)?;
            let json = ctx
                .json_stringify(exports.get::<_, Value>("frontmatter").map_err(thrown)?)
                .map_err(thrown)?;
            let json = json
                .map(|text| text.to_string())
                .transpose()
                .map_err(thrown)?
                .unwrap_or_else(|| "null".into());
            if json.len() > 256 << 10 {
                return Err(Thrown::new(
                    Kind::Limit,
                    "its frontmatter is larger than the limit of 256 KiB",
                ));
            }
            Ok(Exports {
                frontmatter: serde_json::from_str(&json).map_err(|error| {
                    Thrown::new(
                        Kind::Limit,
                        format!("its frontmatter is unreadable: {error}"),
                    )
                })?,
                runnable: exports
                    .get::<_, Value>("default")
                    .is_ok_and(|export| export.is_function()),
            })
        })
    };
    let ((finished, outcome), reach) = (std::sync::mpsc::channel(), modules.clone());
    let exports = spawn(move || {
        _ = finished.send(Engine::new(reach, READING, CancellationToken::new()).and_then(read))
    })
    .and_then(|()| {
        outcome
            .recv_timeout(READING.time + GRACE)
            .unwrap_or_else(|_| Err(Thrown::overran(READING.time)))
    });
    (exports, modules.files_read())
}
