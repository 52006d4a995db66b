//! Runs a skill's middleware around its body.
//!
//! `pipeline.js` steps through a `plan` of the middleware and the body, on a thread of its own
//! (`script`). It can do nothing outside the engine except by a message in the `protocol`, which
//! the `host` carries out with the permissions of the skill or the middleware that sent it.

mod host;
mod plan;
mod protocol;
mod script;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::unbounded_channel;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::host::Host;
use self::plan::Plan;
pub use self::plan::runs_as_code;
use self::script::{BusyClock, Script};
use super::{Frame, Input};
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::base::{disk, js};

/// Runs the frame's skill, and gives the result that its middleware leaves.
pub async fn run(frame: Frame, input: Input) -> Result<Value> {
    let skill = frame.skill().clone();
    if skill.compiled.as_ref().is_some_and(|module| !module.fresh) {
        let name = &skill.name;
        let notice = format!("the compiled form of {name} is stale, so the model runs it");
        frame.events.say(Speaker::Notice, &notice);
    }
    let plan = Arc::new(Plan::new(&frame, &input));
    let time_limit = Duration::from_secs(frame.run.job.config.limits.js_seconds);
    let failure_of = |thrown: js::Thrown| {
        let file = disk::slashed(&skill.path);
        thrown.kind.because(format!("{file}: {}", thrown.message))
    };

    let (message_sender, mut messages) = unbounded_channel();
    let (answer_sender, answers) = mpsc::channel();
    let (outcome_sender, outcome) = oneshot::channel();
    let cancel = CancellationToken::new();
    // However this function ends, or if its future is dropped, the script stops too.
    let _stop_script = cancel.clone().drop_guard();
    let busy = BusyClock::started();
    let script = Script {
        frame: frame.clone(),
        plan: plan.clone(),
        messages: message_sender,
        answers,
        cancel,
        busy: busy.clone(),
    };
    js::spawn(move || _ = outcome_sender.send(script.run())).map_err(failure_of)?;

    let mut host = Host::new(frame, input, plan, answer_sender);
    loop {
        match tokio::time::timeout(js::GRACE, messages.recv()).await {
            Ok(Some(message)) => host.handle(message),
            // The script has ended, and closed the channel.
            Ok(None) => break,
            // The engine enforces the limit itself, but cannot interrupt every built-in function.
            Err(_) if busy.elapsed().saturating_sub(js::GRACE) > time_limit => {
                tracing::debug!(skill = %skill.name, "script abandoned past its time limit");
                host.stop_tasks().await;
                return Err(failure_of(js::Thrown::overran(time_limit)));
            }
            Err(_) => {}
        }
    }
    // What the skill left running has no one to report to, and ends before the skill does.
    host.stop_tasks().await;
    outcome
        .await
        .unwrap_or_else(|_| Err(Kind::Threw.because("the JavaScript engine stopped")))
}
