//! The tools that stand in for real ones in a case.

use std::future;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};
use serde_json::Value;

use crate::analysis::cases::Case;
use crate::analysis::profile::tools;
use crate::base::failure::{Kind, Result};
use crate::base::text::plain;
use crate::runtime::{Tool, Tools};

static INPUT_FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*input\.([\w.-]+)\s*\}\}").expect("the pattern is valid"));

pub fn of(case: &Case) -> Tools {
    let mocks = case.mocks.iter();
    let tools = mocks.map(|(name, written)| (tools::own_name(name).into(), tool(written.clone())));
    Arc::new(tools.collect())
}

fn tool(written: Value) -> Arc<dyn Tool> {
    let calls = AtomicUsize::new(0);
    Arc::new(move |_, args: Value| {
        let earlier_calls = calls.fetch_add(1, Ordering::Relaxed);
        future::ready(answer(&written, earlier_calls, &args))
    })
}

/// A mock is written as its result, as `{"$error": message}`, as `{"$template": text}`, or as
/// `{"$sequence": [...]}` of those, whose last item is repeated.
fn answer(written: &Value, earlier_calls: usize, args: &Value) -> Result<Value> {
    let answer = match written.get("$sequence") {
        Some(Value::Array(items)) => items.get(earlier_calls).or(items.last()).unwrap_or(written),
        _ => written,
    };
    match (answer.get("$error"), answer.get("$template")) {
        (Some(Value::String(message)), _) => Err(Kind::Threw.because(filled(message, args))),
        (_, Some(Value::String(template))) => Ok(filled(template, args).into()),
        _ => Ok(answer.clone()),
    }
}

/// With the call's arguments in the places marked `{{input.NAME}}`.
fn filled(template: &str, args: &Value) -> String {
    let field = |found: &Captures| {
        let value = args.pointer(&format!("/{}", found[1].replace('.', "/")));
        value.map(plain).unwrap_or_default()
    };
    INPUT_FIELD.replace_all(template, field).into_owned()
}
