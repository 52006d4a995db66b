//! The code behind the built-in tools, and the [`Job`] that carries them.

mod files;
mod gateway;
mod generation;
mod shell;
mod skills;
mod supply;
mod testing;

use std::sync::Arc;

use serde_json::Value;

use crate::base::config::{Config, Home};
use crate::base::event::Event;
use crate::base::failure::{Kind, Result};
use crate::model::catalog;
use crate::runtime::{self, Frame, Job, Tool, Tools};
use crate::workflows::generate;

/// A job with every tool, the chosen model if there is one, and nobody to ask.
pub fn job(
    home: &Home,
    config: Arc<Config>,
    model: Option<&str>,
    sink: impl Fn(Event) + Send + Sync + 'static,
) -> Job {
    let model = model.map(|name| catalog::connect(name, &config));
    Job {
        model,
        ..Job::new(home, config, tools(), sink)
    }
}

fn tools() -> Tools {
    let tools: [(_, Arc<dyn Tool>); _] = [
        ("file-read", blocking(files::read)),
        ("file-write", blocking(files::write)),
        ("file-edit", blocking(files::edit)),
        ("file-list", blocking(files::list)),
        ("file-glob", blocking(files::glob)),
        ("file-grep", blocking(files::grep)),
        ("shell", Arc::new(shell::run)),
        ("agent", Arc::new(agent)),
        ("result-read", blocking(read_on)),
        ("gateway-send", blocking(gateway::send)),
        ("gateway-receive", Arc::new(gateway::receive)),
        ("skill-test", Arc::new(testing::test)),
        ("skill-baseline", Arc::new(testing::baseline)),
        ("skill-load", blocking(testing::load)),
        ("skill-introspect", Arc::new(generation::introspect)),
        ("skill-architect", Arc::new(generation::architect)),
        (
            "skill-compile",
            Arc::new(|caller, args| generation::generate(generate::Kind::Compile, caller, args)),
        ),
        (
            "skill-decompile",
            Arc::new(|caller, args| generation::generate(generate::Kind::Decompile, caller, args)),
        ),
        (
            "skill-revise",
            Arc::new(|caller, args| generation::generate(generate::Kind::Revise, caller, args)),
        ),
        ("skill-check", Arc::new(supply::check)),
        ("skill-discover", Arc::new(supply::discover)),
        ("skill-audit", blocking(supply::audit)),
        ("skill-compose", Arc::new(generation::compose)),
        ("skill-list", blocking(skills::list)),
        ("skill-describe", blocking(skills::describe)),
        ("skill-analyze", blocking(skills::analyze)),
    ];
    Arc::new(
        tools
            .into_iter()
            .map(|(name, tool)| (name.to_owned(), tool))
            .collect(),
    )
}

/// A tool that works on the disk or the processor, kept off the threads that drive the screen.
fn blocking(work: fn(&Frame, &Value) -> Result<Value>) -> Arc<dyn Tool> {
    Arc::new(move |caller: Frame, args: Value| {
        crate::base::sync::blocking(move || work(&caller, &args))
    })
}

/// The project as it is on disk now, since the caller may just have written to it.
async fn current(caller: &Frame) -> Result<crate::analysis::project::Snapshot> {
    let snapshot = caller.snapshot().clone();
    crate::base::sync::blocking(move || Ok(snapshot.read_again(snapshot.root()))).await
}

/// A string argument. The tool's schema has already vouched for it.
fn text<'a>(args: &'a Value, name: &str) -> &'a str {
    args[name].as_str().unwrap_or_default()
}

async fn agent(caller: Frame, args: Value) -> Result<Value> {
    runtime::sub_agent(
        &caller,
        text(&args, "prompt").to_owned(),
        args.get("returns").cloned(),
    )
    .await
}

fn read_on(caller: &Frame, args: &Value) -> Result<Value> {
    let [id, offset] = ["id", "offset"].map(|name| args[name].as_u64().unwrap_or(0) as usize);
    let whole = caller
        .run
        .state()
        .cut_results
        .get(id.wrapping_sub(1))
        .cloned()
        .ok_or_else(|| Kind::InvalidArgs.because(format!("no result was cut with id {id}")))?;
    Ok(runtime::page(&whole, id, offset).into())
}

#[test]
fn every_tool_in_the_library_has_code_and_describes_itself() {
    use crate::analysis::profile::tools::granted_when;
    let described = crate::analysis::project::library::tools()
        .filter(|tool| !granted_when("contract").any(|own| own.path == tool.path));
    let (mut names, code) = (Vec::new(), tools());
    for tool in described {
        let properties = tool.schema("params").unwrap()["properties"]
            .as_object()
            .unwrap();
        assert!(
            tool.schema("returns").is_some()
                && properties
                    .values()
                    .all(|property| property["description"].is_string()),
            "{}",
            tool.name
        );
        names.push(&tool.name);
    }
    assert!(
        names.len() == code.len() && names.iter().all(|name| code.contains_key(*name)),
        "{names:?}"
    );
}
