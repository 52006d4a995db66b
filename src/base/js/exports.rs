//! Loads a module, with no access to anything, to see what it exports.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use rquickjs::{Ctx, Module, Object, Value};
use tokio_util::sync::CancellationToken;

use super::engine::{Engine, GRACE, Limits, spawn};
use super::modules::Modules;
use super::thrown::Thrown;
use crate::base::failure::Kind;

/// Tight, because loading happens on every save, to code that nobody has vetted.
const LIMITS: Limits = Limits {
    time: Duration::from_secs(2),
    heap: 64 << 20,
};
const MAX_FRONTMATTER: usize = 256 << 10;

/// The globals that a run gives a module, with nothing behind them.
const STUB_GLOBALS: &str = "globalThis.console = new Proxy({}, {get: () => () => {}});
    globalThis.setTimeout = globalThis.clearTimeout = () => 0;
    globalThis.structuredClone ??= (value) => JSON.parse(JSON.stringify(value));";

pub struct Exports {
    /// Null if there is no such export.
    pub frontmatter: serde_json::Value,
    /// The default export is a function.
    pub runnable: bool,
}

pub struct LoadedModule {
    pub exports: Result<Exports, Thrown>,
    /// The files that it imported or tried to, even if it did not load.
    pub files_read: Vec<PathBuf>,
}

/// Runs the top level of the module called `name`, and waits for that.
pub fn load_module(modules: Modules, name: &str) -> LoadedModule {
    let exports = load_on_own_thread(modules.clone(), name.to_owned());
    LoadedModule {
        exports,
        files_read: modules.files_read(),
    }
}

fn load_on_own_thread(modules: Modules, name: String) -> Result<Exports, Thrown> {
    let (sender, receiver) = mpsc::channel();
    spawn(move || {
        let exports = Engine::new(modules, LIMITS, CancellationToken::new())
            .and_then(|engine| engine.with(|ctx| import(&engine, &ctx, &name)));
        let _ = sender.send(exports);
    })?;
    match receiver.recv_timeout(LIMITS.time + GRACE) {
        Ok(exports) => exports,
        Err(_) => Err(Thrown::overran(LIMITS.time)),
    }
}

fn import(engine: &Engine, ctx: &Ctx, name: &str) -> Result<Exports, Thrown> {
    let thrown = |error| engine.thrown(ctx, &error);
    ctx.eval::<(), _>(STUB_GLOBALS).map_err(thrown)?;
    let loading = Module::import(ctx, name).map_err(thrown)?;
    let Some(namespace) = engine.settle(ctx, &loading)? else {
        return Err(Thrown::never_settles());
    };
    let exports: Object = namespace.get().map_err(thrown)?;

    let frontmatter: Value = exports.get("frontmatter").map_err(thrown)?;
    let frontmatter = match ctx.json_stringify(frontmatter).map_err(thrown)? {
        Some(json) => parse_frontmatter(&json.to_string().map_err(thrown)?)?,
        None => serde_json::Value::Null,
    };
    let default_export = exports.get::<_, Value>("default");
    Ok(Exports {
        frontmatter,
        runnable: default_export.is_ok_and(|export| export.is_function()),
    })
}

fn parse_frontmatter(json: &str) -> Result<serde_json::Value, Thrown> {
    if json.len() > MAX_FRONTMATTER {
        let message = "its frontmatter is larger than the limit of 256 KiB";
        return Err(Thrown::new(Kind::Limit, message));
    }
    serde_json::from_str(json).map_err(|error| {
        let message = format!("its frontmatter is unreadable: {error}");
        Thrown::new(Kind::Limit, message)
    })
}
