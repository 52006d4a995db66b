//! Questions on standard error, answered by a line on standard input.

use std::io::{BufRead, IsTerminal, Write};
use std::sync::Arc;

use futures::FutureExt;

use super::flags::YesFlag;
use super::invocation::Invocation;
use super::output::Output;
use super::progress::CLEAR_LINE;
use crate::base::event::{Question, User};
use crate::ops::consent::Consent;

/// Asks until the answer is one that the question takes. `None` at the end of the input.
pub fn ask(question: &Question, out: Output) -> Option<String> {
    // The lock keeps to one question at a time, so that each answer goes to the question above it.
    let mut lines = std::io::stdin().lock().lines();
    loop {
        out.note(format!(
            "? {} asks: {}",
            question.asker,
            question.full_text()
        ));
        for (number, choice) in (1..).zip(&question.choices) {
            match choice.description.as_str() {
                "" => out.note(format!("  {number}. {}", choice.label)),
                about => out.note(format!("  {number}. {}: {about}", choice.label)),
            }
        }
        if question.takes_several {
            out.note("  For several, put commas between them.");
        }
        let line = lines.next()?.ok()?;
        if let Some(answer) = question.interpret(&line) {
            return Some(answer);
        }
    }
}

/// The person at standard input, for a job to ask. `make_room` runs before each question.
pub fn stdin_user(out: Output, make_room: impl Fn() + Send + Sync + 'static) -> User {
    Arc::new(move |question| {
        make_room();
        let asking = tokio::task::spawn_blocking(move || ask(&question, out));
        asking.map(|answer| answer.ok().flatten()).boxed()
    })
}

impl Invocation {
    /// Whether a person is there to answer.
    pub fn is_attended(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && !self.out.is_json()
    }

    /// Who is asked before paid work: nobody with `--yes`, or off a terminal.
    pub fn approver(&self, flag: YesFlag) -> Option<User> {
        match self.consent(flag) {
            Consent::Ask(user) => Some(user),
            Consent::Given | Consent::NobodyToAsk => None,
        }
    }

    pub fn consent(&self, flag: YesFlag) -> Consent {
        if flag.yes {
            return Consent::Given;
        }
        if !self.is_attended() {
            return Consent::NobodyToAsk;
        }
        // The progress bar may be on this line.
        Consent::Ask(stdin_user(self.out, || {
            let _ = std::io::stderr().write_all(CLEAR_LINE.as_bytes());
        }))
    }

    /// The value beside the label that the user picks. `None` if nobody is there to ask.
    pub fn choose<T: Copy>(&self, message: &str, choices: &[(&str, T)]) -> Option<T> {
        if !self.is_attended() {
            return None;
        }
        let question = Question {
            asker: "skilldeck".into(),
            message: message.into(),
            choices: choices.iter().map(|(label, _)| label.into()).collect(),
            closed: true,
            ..Question::default()
        };
        let answer = ask(&question, self.out)?;
        let (_, value) = choices.iter().find(|(label, _)| *label == answer)?;
        Some(*value)
    }

    pub fn confirms(&self, message: &str) -> bool {
        self.choose(message, &[("yes", true), ("no", false)]) == Some(true)
    }

    pub fn ask_text(&self, message: &str) -> Option<String> {
        let question = Question {
            asker: "skilldeck".into(),
            message: message.into(),
            ..Question::default()
        };
        ask(&question, self.out)
    }
}
