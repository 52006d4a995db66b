//! A built-in tool: the trait for its code, and the settings under `metadata.tool` in its file.

use std::collections::HashMap;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

use super::Frame;
use crate::analysis::profile::tools::{self, Situation};
use crate::analysis::project::library;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::text;

/// The code behind a tool. Its name, schema and settings come from its file in the library.
pub trait Tool: Send + Sync {
    fn call(&self, caller: Frame, args: Value) -> BoxFuture<'static, Result<Value>>;
}

impl<F, R> Tool for F
where
    F: Fn(Frame, Value) -> R + Send + Sync,
    R: Future<Output = Result<Value>> + Send + 'static,
{
    fn call(&self, caller: Frame, args: Value) -> BoxFuture<'static, Result<Value>> {
        self(caller, args).boxed()
    }
}

/// The code of tools, by name.
pub type Tools = Arc<HashMap<String, Arc<dyn Tool>>>;

/// Whether the tool is one of those that need no listing in this situation.
pub fn is_granted_in(situation: Situation, tool: &Skill) -> bool {
    tools::granted_in(situation).any(|granted| granted.path == tool.path)
}

/// The argument that a pattern is matched against: `command` for `Bash(git *)`.
pub fn subject_argument(tool: &Skill) -> Option<&str> {
    setting(tool, "subject")?.as_str()
}

/// Gives the arguments their names here. A skill written for another agent uses that agent's, such
/// as `file_path` for `path`.
pub fn rename_arguments(callee: &Skill, args: &mut Value) {
    if library::is_tool(callee)
        && let Some(Value::Object(renames)) = setting(callee, "renames")
        && let Value::Object(args) = args
    {
        for (theirs, ours) in renames {
            if let Some(value) = args.shift_remove(theirs) {
                args.entry(text::plain(ours)).or_insert(value);
            }
        }
    }
}

/// A call with no arguments is a call with `{}`.
pub fn object_if_null(args: Value) -> Value {
    if args.is_null() { json!({}) } else { args }
}

fn setting<'a>(tool: &'a Skill, key: &str) -> Option<&'a Value> {
    tool.own("tool")?.get(key)
}
