//! One QuickJS runtime, held to its limits.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rquickjs::{Coerced, Context, Ctx, Promise, Runtime, Value};
use tokio_util::sync::CancellationToken;

use super::modules::Modules;
use super::thrown::Thrown;
use crate::base::failure::Kind;

/// The time limit stops scripts, but not a loop inside a built-in such as `join`. This long past
/// the limit, whoever waits gives up and leaves the engine's thread behind.
pub const GRACE: Duration = Duration::from_secs(1);

const SCRIPT_STACK: usize = 1 << 20;
/// Far more than a script may use, so that QuickJS sees an overflow before the system does.
const THREAD_STACK: usize = 8 * SCRIPT_STACK;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// How long JavaScript may run without waiting for the host.
    pub time: Duration,
    /// In bytes.
    pub heap: usize,
}

/// Starts a thread with enough stack for an [`Engine`].
pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<(), Thrown> {
    std::thread::Builder::new()
        .stack_size(THREAD_STACK)
        .spawn(work)
        .map_err(|error| Thrown::new(Kind::Limit, format!("cannot start a thread: {error}")))?;
    Ok(())
}

/// Decides when a running script is interrupted. QuickJS asks it every few thousand steps.
struct Watchdog {
    deadline: Cell<Instant>,
    cancel: CancellationToken,
    /// It stays set, so that a script cannot carry on afterwards.
    has_interrupted: Cell<bool>,
}

impl Watchdog {
    fn should_interrupt(&self) -> bool {
        if self.cancel.is_cancelled() || Instant::now() > self.deadline.get() {
            self.has_interrupted.set(true);
        }
        self.has_interrupted.get()
    }
}

/// It stays on the thread that made it; see [`spawn`].
pub struct Engine {
    context: Context,
    limits: Limits,
    watchdog: Rc<Watchdog>,
}

impl Engine {
    pub fn new(
        modules: Modules,
        limits: Limits,
        cancel: CancellationToken,
    ) -> Result<Self, Thrown> {
        let cannot_start = |error: rquickjs::Error| {
            Thrown::new(Kind::Limit, format!("cannot start JavaScript: {error}"))
        };
        let runtime = Runtime::new().map_err(cannot_start)?;
        runtime.set_memory_limit(limits.heap);
        runtime.set_max_stack_size(SCRIPT_STACK);
        runtime.set_loader(modules.clone(), modules);

        let watchdog = Rc::new(Watchdog {
            deadline: Cell::new(Instant::now() + limits.time),
            cancel,
            has_interrupted: Cell::new(false),
        });
        let handler = Rc::clone(&watchdog);
        runtime.set_interrupt_handler(Some(Box::new(move || handler.should_interrupt())));
        Ok(Self {
            context: Context::full(&runtime).map_err(cannot_start)?,
            limits,
            watchdog,
        })
    }

    pub fn with<T>(&self, work: impl FnOnce(Ctx) -> T) -> T {
        self.context.with(work)
    }

    /// Starts the time limit afresh, after a wait for the host.
    pub fn resume(&self) {
        let deadline = Instant::now() + self.limits.time;
        self.watchdog.deadline.set(deadline);
    }

    /// Runs all that can run. Gives the promise's value, or `None` while it is still pending.
    pub fn settle<'js>(
        &self,
        ctx: &Ctx<'js>,
        promise: &Promise<'js>,
    ) -> Result<Option<Value<'js>>, Thrown> {
        // A job that throws belongs to a promise of its own, which is where its failure shows.
        let mut has_failed_job = false;
        while ctx.drain_jobs().is_err() && !self.is_interrupted() {
            has_failed_job = true;
        }
        match promise.result() {
            Some(Err(error)) => Err(self.thrown(ctx, &error)),
            _ if self.is_interrupted() => Err(self.interruption()),
            Some(Ok(value)) => Ok(Some(value)),
            // Out of memory, though, a promise can fail to be rejected at all.
            None if has_failed_job => Err(self.out_of_memory()),
            None => Ok(None),
        }
    }

    /// Describes the exception that `error` stands for.
    pub fn thrown(&self, ctx: &Ctx, error: &rquickjs::Error) -> Thrown {
        if !error.is_exception() {
            return Thrown::new(Kind::Threw, error.to_string());
        }
        let exception = ctx.catch();
        let stack = string_property(&exception, "stack").unwrap_or_default();
        if self.is_interrupted() {
            return self.interruption().with_stack(&stack);
        }
        if let Some(relayed) = relayed_failure(&exception) {
            return relayed;
        }
        let message = message_of(ctx, &exception).unwrap_or_default();
        // With no room left for an error object, QuickJS throws null.
        let is_out_of_memory = message == "InternalError: out of memory"
            || (exception.is_null() && heap_is_nearly_full(ctx));
        let thrown = if is_out_of_memory {
            self.out_of_memory()
        } else if message.contains("Maximum call stack size") {
            Thrown::new(Kind::Limit, message)
        } else {
            Thrown::new(Kind::Threw, message)
        };
        thrown.with_stack(&stack)
    }

    fn is_interrupted(&self) -> bool {
        self.watchdog.has_interrupted.get()
    }

    fn interruption(&self) -> Thrown {
        if self.watchdog.cancel.is_cancelled() {
            return Thrown::new(Kind::Cancelled, "cancelled");
        }
        Thrown::overran(self.limits.time)
    }

    fn out_of_memory(&self) -> Thrown {
        let mebibytes = self.limits.heap >> 20;
        let message = format!("JavaScript ran out of its {mebibytes} MiB of memory");
        Thrown::new(Kind::Limit, message)
    }
}

fn string_property(value: &Value, name: &str) -> Option<String> {
    value.as_object()?.get::<_, Option<String>>(name).ok()?
}

/// An error that names its kind keeps it: that is how a tool's refusal passes through a skill.
fn relayed_failure(exception: &Value) -> Option<Thrown> {
    let kind = string_property(exception, "kind");
    let message = string_property(exception, "message");
    let kind: Kind = serde_json::from_value(kind?.into()).ok()?;
    let mut thrown = Thrown::new(kind, message?);
    thrown.is_relayed = true;
    Some(thrown)
}

/// An object that is no error is shown as JSON, since `[object Object]` would say nothing.
fn message_of<'js>(ctx: &Ctx<'js>, exception: &Value<'js>) -> Option<String> {
    if exception.is_object() && string_property(exception, "message").is_none() {
        let json = ctx.json_stringify(exception.clone()).ok()??;
        return json.to_string().ok();
    }
    let Coerced(text) = exception.get::<Coerced<String>>().ok()?;
    Some(text)
}

fn heap_is_nearly_full(ctx: &Ctx) -> bool {
    let one_mebibyte = " ".repeat(1 << 20);
    rquickjs::String::from_str(ctx.clone(), &one_mebibyte).is_err()
}
