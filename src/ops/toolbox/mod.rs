//! The code behind the built-in tools.
//!
//! A tool's name, schema and description are in its file in `skills/library/tools/`. The runtime
//! fills in the schema's defaults and checks the arguments against it before any code here runs.
//! A tool that does what a command does calls the same operation.

mod files;
mod finding;
mod gateway;
mod generation;
mod search_files;
mod shell;
mod skills;
mod testing;

use std::sync::Arc;

use futures::FutureExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::analysis::project::Snapshot;
use crate::base::failure::{Kind, Result};
use crate::base::sync;
use crate::runtime::{self, Frame, Tool, Tools};

/// Every built-in tool, by name.
pub fn all() -> Tools {
    let tools = [
        ("file-read", blocking_tool(files::read)),
        ("file-write", blocking_tool(files::write)),
        ("file-edit", blocking_tool(files::edit)),
        ("file-list", blocking_tool(files::list)),
        ("file-glob", blocking_tool(search_files::glob)),
        ("file-grep", blocking_tool(search_files::grep)),
        ("shell", async_tool(shell::run)),
        ("agent", async_tool(agent)),
        ("result-read", blocking_tool(read_result)),
        ("step-fail", blocking_tool(fail_step)),
        ("gateway-send", blocking_tool(gateway::send)),
        ("gateway-receive", async_tool(gateway::receive)),
        ("skill-test", async_tool(testing::test)),
        ("skill-baseline", async_tool(testing::baseline)),
        ("skill-introspect", async_tool(finding::introspect)),
        ("skill-discover", async_tool(finding::discover)),
        ("skill-audit", blocking_tool(finding::audit)),
        ("skill-architect", async_tool(generation::architect)),
        ("skill-compile", async_tool(generation::compile)),
        ("skill-decompile", async_tool(generation::decompile)),
        ("skill-revise", async_tool(generation::revise)),
        ("skill-compose", async_tool(generation::compose)),
        ("skill-list", blocking_tool(skills::list)),
        ("skill-load", async_tool(skills::load)),
        ("skill-describe", blocking_tool(skills::describe)),
        ("skill-analyze", blocking_tool(skills::analyze)),
        ("skill-check", async_tool(skills::check)),
    ];
    let by_name = tools
        .into_iter()
        .map(|(name, tool)| (name.to_owned(), tool));
    Arc::new(by_name.collect())
}

/// Makes a tool of an async function with typed arguments and a typed result.
fn async_tool<Args, Output, Work>(work: fn(Frame, Args) -> Work) -> Arc<dyn Tool>
where
    Args: DeserializeOwned + Send + 'static,
    Output: Serialize + 'static,
    Work: Future<Output = Result<Output>> + Send + 'static,
{
    Arc::new(move |caller: Frame, args: Value| {
        async move { to_json(&work(caller, parse_args(args)?).await?) }.boxed()
    })
}

/// The same for work on the disk or the processor, kept off the threads that drive the screen.
fn blocking_tool<Args, Output>(work: fn(&Frame, Args) -> Result<Output>) -> Arc<dyn Tool>
where
    Args: DeserializeOwned + 'static,
    Output: Serialize + 'static,
{
    Arc::new(move |caller: Frame, args: Value| {
        let call: Box<dyn FnOnce() -> Result<Value> + Send> =
            Box::new(move || to_json(&work(&caller, parse_args(args)?)?));
        sync::blocking(call)
    })
}

fn parse_args<Args: DeserializeOwned>(mut args: Value) -> Result<Args> {
    make_whole_numbers_integers(&mut args);
    serde_json::from_value(args).map_err(|error| Kind::InvalidArgs.because(error.to_string()))
}

/// JSON Schema takes `5.0` for an integer, and serde does not.
fn make_whole_numbers_integers(args: &mut Value) {
    let Some(args) = args.as_object_mut() else {
        return;
    };
    for value in args.values_mut().filter(|value| value.is_f64()) {
        let number = value.as_f64().unwrap_or_default();
        if number >= 0.0 && number.fract() == 0.0 {
            *value = Value::from(number as u64);
        }
    }
}

fn to_json(output: &impl Serialize) -> Result<Value> {
    serde_json::to_value(output).map_err(|error| Kind::Io.because(error.to_string()))
}

/// The arguments of a tool that is about one skill.
#[derive(Deserialize)]
struct SkillArgs {
    #[serde(rename = "ref")]
    reference: String,
}

/// The project as it is on disk now, since the caller may just have written to it.
async fn fresh_snapshot(caller: &Frame) -> Result<Snapshot> {
    let snapshot = caller.snapshot().clone();
    sync::blocking(move || Ok(snapshot.read_again(snapshot.root()))).await
}

#[derive(Deserialize)]
struct AgentArgs {
    prompt: String,
    /// A JSON Schema for the answer.
    returns: Option<Value>,
}

async fn agent(caller: Frame, args: AgentArgs) -> Result<Value> {
    runtime::sub_agent(&caller, args.prompt, args.returns).await
}

#[derive(Deserialize)]
struct FailArgs {
    reason: String,
}

fn fail_step(caller: &Frame, args: FailArgs) -> Result<()> {
    caller.run.run_env.step.give_up(&args.reason);
    Err(Kind::Threw.because(args.reason))
}

#[derive(Deserialize)]
struct ReadResultArgs {
    /// Counts from 1.
    id: usize,
    offset: usize,
}

/// Reads on in a result that was too long to give the model at once.
fn read_result(caller: &Frame, args: ReadResultArgs) -> Result<String> {
    let ReadResultArgs { id, offset } = args;
    let index = id.saturating_sub(1);
    let Some(whole) = caller.run.state().cut_results.get(index).cloned() else {
        return Err(Kind::InvalidArgs.because(format!("no result was cut with id {id}")));
    };
    Ok(runtime::page(&whole, id, offset))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;
    use crate::analysis::profile::tools::{Situation, granted_in};
    use crate::analysis::project::library;

    #[test]
    fn every_tool_in_the_library_has_code_and_describes_itself() {
        let mut described = BTreeSet::new();
        for tool in library::tools() {
            // The agent loop answers these itself.
            if granted_in(Situation::Contract).any(|own| own.path == tool.path) {
                continue;
            }
            assert!(tool.schema("returns").is_some(), "{}", tool.name);
            let properties = &tool.schema("params").unwrap()["properties"];
            for (name, property) in properties.as_object().unwrap() {
                assert!(property["description"].is_string(), "{}: {name}", tool.name);
            }
            described.insert(&tool.name);
        }
        assert_eq!(all().keys().collect::<BTreeSet<_>>(), described);
    }

    #[test]
    fn a_whole_number_with_a_point_is_an_integer() {
        let args: ReadResultArgs = parse_args(json!({"id": 2.0, "offset": 0.0})).unwrap();
        assert_eq!(args.id, 2);
        assert_eq!(args.offset, 0);
    }
}
