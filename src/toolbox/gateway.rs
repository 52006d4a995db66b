//! `gateway-send` and `gateway-receive`.

use serde_json::Value;

use crate::event::{Question, Voice};
use crate::failure::{Kind, Result};
use crate::runtime::Frame;

/// Questions are kept by who asks and where, so that two sub-agents never take each other's.
fn asker(caller: &Frame) -> String {
    format!("{} {}", caller.skill().name, caller.events.parent())
}

pub fn send(caller: &Frame, args: &Value) -> Result<Value> {
    let (message, closed) = (super::text(args, "message"), args["confirm"] == true);
    let choices = if closed { vec!["yes", "no"] } else { crate::skill::strings(&args["choices"]) };
    caller.events.say(Voice::Skill, message);
    let question = Question {
        asker: caller.skill().name.clone(),
        message: message.to_owned(),
        choices: choices.into_iter().map(str::to_owned).collect(),
        closed,
    };
    caller.run.state().questions.insert(asker(caller), question);
    Ok("Shown. If it needs an answer, call gateway-receive.".into())
}

pub async fn receive(caller: Frame, args: Value) -> Result<Value> {
    let user = caller
        .run
        .job
        .answers
        .clone()
        .ok_or_else(|| Kind::Denied.because("nobody can answer: elicit mode is off (--elicit turns it on)"))?;
    if args["message"].is_string() {
        send(&caller, &args)?;
    }
    let asked = caller.run.state().questions.remove(&asker(&caller));
    let question = asked.unwrap_or_else(|| Question {
        asker: caller.skill().name.clone(),
        message: "Your answer?".into(),
        choices: Vec::new(),
        closed: false,
    });
    let answer =
        user(question).await.ok_or_else(|| Kind::Denied.because("the user gave no answer: the input has ended"))?;
    caller.events.say(Voice::User, &answer);
    Ok(answer.into())
}
