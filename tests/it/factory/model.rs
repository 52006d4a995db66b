//! A model that plays every agent of a build, and whose poems are as good as the skill's text.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::model::{Server, call, say, write_file};
use crate::{items, skill_saying};

/// The word that the builder adds to the skill in each experiment.
const EDITS: [&str; 7] = ["GOOD", "BAD", "TINY", "MEMORISE", "IDLE1", "IDLE2", "IDLE3"];

pub fn system(request: &Value) -> &str {
    request["messages"][0]["content"].as_str().unwrap()
}

pub fn user(request: &Value) -> &str {
    request["messages"][1]["content"].as_str().unwrap()
}

#[derive(Default)]
pub struct Poet {
    /// The cases that the builder was given, which are all that it could memorise.
    shown_to_builder: Mutex<String>,
}

impl Poet {
    pub fn server() -> Server {
        let poet = Self::default();
        Server::answering(move |request, _| poet.answer(request))
    }

    /// Tells which agent is asking by a phrase of its instructions.
    pub fn answer(&self, request: &Value) -> Value {
        let system = system(request);
        let user = user(request);
        let turn = items(&request["messages"]).len() / 2;
        if system.contains("You study") {
            study(turn)
        } else if system.contains("first draft") {
            self.draft(user, turn)
        } else if system.contains("one experiment") {
            experiment(user, turn)
        } else if system.contains("You score an output") {
            score(user)
        } else if system.contains("Write five test cases") {
            let case = |prompt| json!({"prompt": prompt, "assertions": ["It rhymes"]});
            say(json!([case("Drafted one"), case("Drafted two")]).to_string())
        } else if system.contains("in use for a month") {
            say("It could rhyme badly.")
        } else if user.contains("Argue against") {
            say(r#"{"score": 2, "quote": "words that are nowhere", "evidence": "bad"}"#)
        } else if system.contains("panel") {
            say(r#"{"score": 8, "quote": "RULES: GOOD", "evidence": "fine"}"#)
        } else {
            self.run_skill(system, user)
        }
    }

    fn draft(&self, task: &str, turn: usize) -> Value {
        if turn > 1 {
            return say("BUILDER-SECRET");
        }
        self.shown_to_builder.lock().unwrap().push_str(task);
        write_file("poem/SKILL.md", &skill_saying("poem", "RULES:"))
    }

    /// The output states its own score out of 10, which each word in the skill moves.
    fn run_skill(&self, instructions: &str, request: &str) -> Value {
        let was_shown = self.shown_to_builder.lock().unwrap().contains(request);
        let memorising = if was_shown { 2.0 } else { -2.0 };
        let effects = [
            ("RULES", 2.0),
            ("GOOD", 2.0),
            ("BAD", -3.0),
            ("TINY", 0.05),
            ("MEMORISE", memorising),
        ];
        // The rest of the prompt names a temporary folder, whose random name may spell a word.
        let rules = instructions.lines().find(|line| line.contains("RULES"));
        let instructions = rules.unwrap_or_default();
        let mut change = 0.0;
        for (word, effect) in effects {
            if instructions.contains(word) {
                change += effect;
            }
        }
        say(format!("worth {} points", 3.0 + change))
    }
}

fn study(turn: usize) -> Value {
    match turn {
        1 => call("file-grep", json!({"pattern": "."})),
        _ => say("DOSSIER-NOTES"),
    }
}

fn experiment(task: &str, turn: usize) -> Value {
    match turn {
        1 => call("file-read", json!({"path": "brief.json"})),
        2 => {
            // The task quotes the builder's last words from each earlier experiment.
            let earlier_experiments = task.matches("BUILDER-SECRET").count();
            let new_text = format!("RULES: {}", EDITS[earlier_experiments]);
            let edit = json!({"path": "poem/SKILL.md", "old_text": "RULES:", "new_text": new_text});
            call("file-edit", edit)
        }
        _ => say("BUILDER-SECRET"),
    }
}

fn score(task: &str) -> Value {
    let (_, from_score) = task.split_once("worth ").unwrap();
    let (score, _) = from_score.split_once(' ').unwrap();
    say(format!(r#"{{"score": {score}}}"#))
}
