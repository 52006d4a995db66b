//! Asks the user for a brief. Answers are saved as they come, so that an interview goes on where it
//! stopped.

use std::fs;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::brief::{
    Brief, Budget, Dimension, FEWEST_CASES, GoldCase, existing_cases, refuse_unbuildable,
};
use super::folder;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::event::{Question, User};
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::to_yaml;
use crate::base::{config, disk};

const ANSWERS_FILE: &str = "interview.json";

/// Asks for the brief of the skill `name`, saves it at `kept_brief`, and gives it completed.
pub async fn interview(user: &User, snapshot: &Snapshot, name: &str) -> Result<Brief> {
    refuse_unbuildable(snapshot, name)?;
    let skill = snapshot.namesakes(name).first().map(|skill| &**skill);
    let mut interview = Interview {
        user,
        snapshot,
        name,
        saved: config::read_json(&answers_file(snapshot, name))?.unwrap_or_default(),
        position: 0,
        has_asked: false,
    };
    // The questions come in the order of these fields.
    let brief = Brief {
        name: name.to_owned(),
        purpose: interview.purpose(skill).await?,
        materials: interview.materials().await?,
        cases: interview.cases(skill).await?,
        rubric: interview.rubric().await?,
        target: interview.target().await?,
        budget: interview.budget().await?,
        ..Brief::default()
    };
    let completed = brief.clone().completed(snapshot)?;

    // The user may still turn the build down at its estimate, and should not have to answer again.
    let file = snapshot.root().join(kept_brief(name));
    let build_folder = config::state_folder(snapshot.root(), &folder(name))?;
    disk::refuse_outside(&build_folder, &file)?;
    disk::write_atomic(&file, to_yaml(&json!(brief)).as_bytes())?;
    forget(snapshot, name);
    Ok(completed)
}

/// Where a finished interview leaves its answers, as a brief.
pub fn kept_brief(name: &str) -> String {
    format!(".skilldeck/{}/brief.yaml", folder(name))
}

/// Drops the answers of an unfinished interview.
pub fn forget(snapshot: &Snapshot, name: &str) {
    let _ = fs::remove_file(answers_file(snapshot, name));
}

fn answers_file(snapshot: &Snapshot, name: &str) -> PathBuf {
    let state_folder = snapshot.root().join(".skilldeck");
    state_folder.join(folder(name)).join(ANSWERS_FILE)
}

#[derive(Default, Serialize, Deserialize)]
struct Answers {
    answers: Vec<String>,
}

struct Interview<'a> {
    user: &'a User,
    snapshot: &'a Snapshot,
    name: &'a str,
    saved: Answers,
    /// How many questions have been answered, by the user or from `saved`.
    position: usize,
    /// The user has been asked something in this run.
    has_asked: bool,
}

impl Interview<'_> {
    async fn purpose(&mut self, skill: Option<&Skill>) -> Result<String> {
        let mut question = format!("What is `{}` for?", self.name);
        if skill.is_some() {
            question += " (Enter keeps its description.)";
        }
        let read = if skill.is_some() { any_text } else { some_text };
        self.ask(&question, "A new skill needs a purpose.", read)
            .await
    }

    async fn materials(&mut self) -> Result<Vec<PathBuf>> {
        let question = "Which of the project's files or folders should be studied? (Commas between \
                        them; Enter for none.)";
        let snapshot = self.snapshot;
        let read = |text: &str| {
            let paths = comma_separated(text).map(|path| snapshot.locate(path.as_ref()));
            let paths: Vec<_> = paths.collect();
            if paths.iter().all(|path| snapshot.has(path)) {
                Some(paths)
            } else {
                None
            }
        };
        self.ask(question, "One of those is not in the project.", read)
            .await
    }

    /// An existing skill's test cases count towards the fewest that are needed.
    async fn cases(&mut self, skill: Option<&Skill>) -> Result<Vec<GoldCase>> {
        let existing = skill.map_or(0, |skill| existing_cases(self.snapshot, skill).len());
        let mut cases = Vec::new();
        loop {
            let total = existing + cases.len();
            let has_enough = total >= FEWEST_CASES;
            let mut question = format!("Gold case {}: what does the user ask?", total + 1);
            if has_enough {
                question += " (Enter if there are no more.)";
            }
            let read = if has_enough { any_text } else { some_text };
            let input = self
                .ask(&question, "It takes at least three cases.", read)
                .await?;
            if input.is_empty() {
                return Ok(cases);
            }
            let question = "And what is an ideal result?";
            let reference = self.ask(question, "A case needs one.", some_text).await?;
            cases.push(GoldCase {
                input: input.into(),
                reference: reference.into(),
                files: Value::Null,
            });
        }
    }

    async fn rubric(&mut self) -> Result<IndexMap<String, Dimension>> {
        let question = "What makes a result good? (As in `accuracy: 2, brevity: 1`; Enter for \
                        overall quality.)";
        self.ask(question, "A weight is a number above 0.", read_rubric)
            .await
    }

    async fn target(&mut self) -> Result<f64> {
        let default = Brief::default().target;
        let question = format!("The target score, from 0 to 1? (Enter for {default}.)");
        let read = |text: &str| {
            if text.is_empty() {
                return Some(default);
            }
            let target = text.parse().ok();
            target.filter(|target| (0.0..=1.0).contains(target))
        };
        self.ask(&question, "That is no number from 0 to 1.", read)
            .await
    }

    async fn budget(&mut self) -> Result<Budget> {
        const NO_NUMBER: &str = "That is no whole number.";
        let default = Budget::default().experiments;
        let question = format!("The most experiments? (Enter for {default}.)");
        let read = |text: &str| match text {
            "" => Some(default),
            number => number.parse().ok(),
        };
        let experiments = self.ask(&question, NO_NUMBER, read).await?;

        let question = "The most tokens in all? (Enter for no limit.)";
        let read = |text: &str| match text {
            "" => Some(None),
            number => number.replace([',', '_'], "").parse().ok().map(Some),
        };
        Ok(Budget {
            experiments,
            max_tokens: self.ask(question, NO_NUMBER, read).await?,
        })
    }

    /// Takes the saved answer, or else asks until `read` accepts one. `complaint` says what a
    /// refused answer lacked.
    async fn ask<T>(
        &mut self,
        question: &str,
        complaint: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<T> {
        let index = self.position;
        self.position += 1;
        if let Some(value) = self.saved.answers.get(index).and_then(|saved| read(saved)) {
            return Ok(value);
        }
        // Later answers may have depended on this one.
        self.saved.answers.truncate(index);

        let mut message = question.to_owned();
        if index > 0 && !self.has_asked {
            message = format!("Going on from your earlier answers. {question}");
        }
        self.has_asked = true;
        loop {
            let answer = self.ask_user(message).await?;
            if let Some(value) = read(&answer) {
                self.saved.answers.push(answer);
                let root = self.snapshot.root();
                config::write_state(root, &folder(self.name), ANSWERS_FILE, &self.saved)?;
                return Ok(value);
            }
            message = format!("{complaint} {question}");
        }
    }

    async fn ask_user(&self, message: String) -> Result<String> {
        let question = Question {
            asker: "factory".into(),
            message,
            ..Question::default()
        };
        match (self.user)(question).await {
            Some(answer) => Ok(answer.trim().to_owned()),
            None => Err(Kind::Denied.because(
                "the interview stopped; its answers are kept, and starting it again goes on",
            )),
        }
    }
}

fn any_text(text: &str) -> Option<String> {
    Some(text.to_owned())
}

fn some_text(text: &str) -> Option<String> {
    any_text(text).filter(|text| !text.is_empty())
}

fn comma_separated(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// Reads `accuracy: 2, brevity`. A name alone weighs 1.
fn read_rubric(text: &str) -> Option<IndexMap<String, Dimension>> {
    let mut rubric = IndexMap::new();
    for item in comma_separated(text) {
        let (name, weight) = item.split_once([':', '=']).unwrap_or((item, "1"));
        let weight = weight.trim().parse().ok().filter(|weight| *weight > 0.0)?;
        rubric.insert(name.trim().to_owned(), Dimension::Weight(weight));
    }
    Some(rubric)
}
