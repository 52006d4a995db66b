//! `gateway-send` and `gateway-receive`.

use serde_json::Value;

use crate::base::event::{Question, Speaker};
use crate::base::failure::{Kind, Result};
use crate::runtime::Frame;

/// Questions are kept by who asks and where, so that two sub-agents never take each other's.
fn asker(caller: &Frame) -> String {
    format!("{} {}", caller.skill().name, caller.events.parent())
}

fn question(caller: &Frame, message: &str, choices: Vec<&str>, closed: bool) -> Question {
    caller.events.say(Speaker::Skill, message);
    let choices = choices.into_iter().map(str::to_owned).collect();
    Question {
        asker: caller.skill().name.clone(),
        message: message.to_owned(),
        choices,
        closed,
    }
}

fn shown(caller: &Frame, args: &Value) -> Question {
    let closed = args["confirm"] == true;
    let choices = if closed {
        vec!["yes", "no"]
    } else {
        crate::analysis::skill::strings(&args["choices"])
    };
    question(caller, super::text(args, "message"), choices, closed)
}

pub fn send(caller: &Frame, args: &Value) -> Result<Value> {
    let (question, mut state) = (shown(caller, args), caller.run.state());
    let waiting = state.questions.entry(asker(caller)).or_default();
    // Questions wait their turn. A plain message awaits an answer only until the next one comes, and loose words
    // must not be answered in the place of a confirmation.
    let is_asked = |earlier: &Question| {
        earlier.message.trim_end().ends_with(['?', '？']) && question.choices.is_empty()
    };
    waiting.retain(|earlier| is_asked(earlier) || !earlier.choices.is_empty());
    waiting.push_back(question);
    Ok("Shown. If it needs an answer, call gateway-receive.".into())
}

pub async fn receive(caller: Frame, args: Value) -> Result<Value> {
    let off =
        || Kind::Denied.because("nobody can answer: elicit mode is off (--elicit turns it on)");
    let user = caller.run.job.answers.clone().ok_or_else(off)?;
    let ask = async |question| {
        let answer = user(question)
            .await
            .ok_or_else(|| Kind::Denied.because("the user gave no answer: the input has ended"))?;
        caller.events.say(Speaker::User, &answer);
        Ok(answer)
    };
    if args["message"].is_string() || args["questions"].is_array() {
        // Left waiting, an earlier wording of this question would take the next answer.
        caller.run.state().questions.remove(&asker(&caller));
    }
    // As `AskUserQuestion` takes them.
    if let Some(questions) = args["questions"].as_array() {
        let mut answers = Vec::new();
        for written in questions {
            let options = written["options"].as_array().into_iter().flatten();
            let labels = options
                .filter_map(|option| option["label"].as_str().or(option.as_str()))
                .collect();
            answers.push(
                ask(question(
                    &caller,
                    super::text(written, "question"),
                    labels,
                    false,
                ))
                .await?,
            );
        }
        return Ok(answers.join("\n").into());
    }
    let waiting = || {
        caller
            .run
            .state()
            .questions
            .get_mut(&asker(&caller))?
            .pop_front()
    };
    let asked = if args["message"].is_string() {
        Some(shown(&caller, &args))
    } else {
        waiting()
    };
    let bare = || Question {
        asker: caller.skill().name.clone(),
        message: "Your answer?".into(),
        choices: Vec::new(),
        closed: false,
    };
    ask(asked.unwrap_or_else(bare)).await.map(Value::from)
}
