//! `gateway-send` and `gateway-receive`: how a skill talks to the user.
//!
//! A skill may send a question and collect the answer in a later call, so questions wait in the
//! run's state in between.

use serde::Deserialize;
use serde_json::Value;

use crate::analysis::skill;
use crate::base::event::{Choice, Question, Speaker, User};
use crate::base::failure::{Kind, Result};
use crate::runtime::Frame;

/// The schema of `gateway-receive` holds only `message` to a type, and models pass it all sorts of
/// things, so the rest is read leniently.
#[derive(Deserialize)]
pub struct Args {
    message: Option<String>,
    #[serde(default)]
    choices: Value,
    #[serde(default)]
    confirm: Value,
    /// Several at once, as Claude Code's `AskUserQuestion` takes them.
    #[serde(default)]
    questions: Value,
}

pub fn send(caller: &Frame, args: Args) -> Result<&'static str> {
    let question = question_in(caller, &args);
    show(caller, &question);
    let mut state = caller.run.state();
    let waiting = state.questions.entry(queue_name(caller)).or_default();
    waiting.retain(|earlier| still_waits(earlier, &question));
    waiting.push_back(question);
    Ok("Shown. If it needs an answer, call gateway-receive.")
}

/// Questions wait their turn. A plain message awaits an answer only until the next one comes, and
/// an open question must not be answered in the place of a confirmation.
fn still_waits(earlier: &Question, next: &Question) -> bool {
    if !earlier.choices.is_empty() {
        return true;
    }
    earlier.message.trim_end().ends_with(['?', '？']) && next.choices.is_empty()
}

pub async fn receive(caller: Frame, args: Args) -> Result<String> {
    let Some(user) = &caller.run.job.answerer else {
        let message = "nobody can answer: elicit mode is off (--elicit turns it on)";
        return Err(Kind::Denied.because(message));
    };
    let listed = args
        .questions
        .as_array()
        .filter(|listed| !listed.is_empty());
    let questions: Vec<_> = if let Some(listed) = listed {
        let read = |(written, number)| listed_question(&caller, written, number, listed.len());
        listed.iter().zip(1..).map(read).collect()
    } else if args.message.is_some() {
        vec![question_in(&caller, &args)]
    } else {
        return ask(&caller, user, next_waiting(&caller)).await;
    };
    // Left waiting, an earlier wording of these questions would take the next answer.
    caller.run.state().questions.remove(&queue_name(&caller));
    let mut answers = Vec::new();
    for question in questions {
        show(&caller, &question);
        answers.push(ask(&caller, user, question).await?);
    }
    Ok(answers.join("\n"))
}

/// The oldest question that the caller sent and that has no answer, or else a bare prompt.
fn next_waiting(caller: &Frame) -> Question {
    let mut state = caller.run.state();
    let queue = state.questions.get_mut(&queue_name(caller));
    let waiting = queue.and_then(|queue| queue.pop_front());
    waiting.unwrap_or_else(|| open_question(caller, "Your answer?", &[]))
}

async fn ask(caller: &Frame, user: &User, question: Question) -> Result<String> {
    let Some(answer) = user(question).await else {
        return Err(Kind::Denied.because("the user gave no answer: the input has ended"));
    };
    caller.events.say(Speaker::User, &answer);
    Ok(answer)
}

fn show(caller: &Frame, question: &Question) {
    caller.events.say(Speaker::Skill, &question.message);
}

/// Questions are kept by who asks and where, so that two sub-agents never take each other's.
fn queue_name(caller: &Frame) -> String {
    format!("{} {}", caller.skill().name, caller.events.parent())
}

/// A question that takes any answer. The choices are only suggestions.
fn open_question(caller: &Frame, message: &str, choices: &[&str]) -> Question {
    Question {
        asker: caller.skill().name.clone(),
        message: message.to_owned(),
        choices: choices.iter().map(Choice::from).collect(),
        ..Question::default()
    }
}

fn question_in(caller: &Frame, args: &Args) -> Question {
    let message = args.message.as_deref().unwrap_or_default();
    if args.confirm == true {
        return Question {
            closed: true,
            ..open_question(caller, message, &["yes", "no"])
        };
    }
    open_question(caller, message, &skill::strings(&args.choices))
}

/// Reads `{question, header, options, multiSelect}`, where an option is text or
/// `{label, description}`. It is question `number` of `total`.
fn listed_question(caller: &Frame, written: &Value, number: usize, total: usize) -> Question {
    let message = written["question"].as_str().or(written.as_str());
    let mut question = open_question(caller, message.unwrap_or_default(), &[]);
    for option in written["options"].as_array().into_iter().flatten() {
        if let Some(label) = option["label"].as_str().or(option.as_str()) {
            question.choices.push(Choice {
                label: label.to_owned(),
                description: option["description"]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned(),
            });
        }
    }
    question.takes_several = written["multiSelect"] == true;
    question.part = match (written["header"].as_str(), total) {
        (header, 1) => header.map(str::to_owned),
        (Some(header), _) => Some(format!("{header}, {number} of {total}")),
        (None, _) => Some(format!("{number} of {total}")),
    };
    question
}
