//! The first request that a run would send to its model, found without calling one.

use std::collections::HashMap;
use std::future;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;

use super::{Input, Job, LoadMode, RunEnv, Tool, Tools, pipeline};
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::library;
use crate::analysis::skill::Skill;
use crate::base::event::Events;
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;
use crate::model::{Conversation, Model, Request, Turn};

/// The first request that a run would send. Middleware runs, since it shapes the prompt, but only
/// the tools that read do anything, and no load-time command runs.
pub async fn preview(
    job: &Job,
    run_env: RunEnv,
    skill: &Arc<Skill>,
    input: Input,
) -> Result<Request> {
    if pipeline::runs_as_code(skill) {
        return Err(Kind::Usage.because(format!(
            "`{}` runs as code, so no prompt goes to a model",
            skill.name
        )));
    }
    let model = CapturingModel::default();
    let job = Job {
        model: Some(Ok(Arc::new(model.clone()))),
        tools: read_only(&job.tools),
        events: Events::new(Default::default(), drop),
        ..job.clone()
    };
    let run_env = RunEnv {
        load_mode: LoadMode::Preview,
        ..run_env
    };
    let outcome = super::run(&job, run_env, skill, input).await;
    if let Some(request) = lock(&model.first_request).take() {
        return Ok(request);
    }
    outcome?;
    Err(Kind::Usage.because("middleware ends the run before any prompt goes to a model"))
}

/// The same tools, with each that is not tagged `read` replaced by one that does nothing.
fn read_only(tools: &Tools) -> Tools {
    let reading = Selector::parse("#read");
    let does_nothing: Arc<dyn Tool> = Arc::new(|_, _| future::ready(Ok(Value::Null)));
    let mut harmless = HashMap::new();
    for (name, code) in tools.iter() {
        let only_reads = library::named(name).is_some_and(|tool| reading.selects(tool));
        let code = if only_reads { code } else { &does_nothing };
        harmless.insert(name.clone(), code.clone());
    }
    Arc::new(harmless)
}

/// Keeps the first request that it gets, and stops the run there.
#[derive(Clone, Default)]
struct CapturingModel {
    first_request: Arc<Mutex<Option<Request>>>,
}

impl Model for CapturingModel {
    fn name(&self) -> &str {
        "none"
    }

    fn start(&self) -> Box<dyn Conversation> {
        Box::new(self.clone())
    }
}

impl Conversation for CapturingModel {
    fn next<'a>(&'a mut self, request: &'a Request, _: &'a Events) -> BoxFuture<'a, Result<Turn>> {
        lock(&self.first_request).get_or_insert_with(|| request.clone());
        future::ready(Err(Kind::Cancelled.because("this is only a preview"))).boxed()
    }
}
