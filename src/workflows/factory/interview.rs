//! Asks the user for a brief. Answers are saved as they come, so that an interview goes on where it
//! stopped.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::brief::{
    Brief, Budget, DEFAULT_MAX_TOKENS, Dimension, FEWEST_CASES, GoldCase, existing_cases,
    refuse_unbuildable,
};
use super::folder;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::event::{Question, User};
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::to_yaml;
use crate::base::text::{excerpt, plain, with_commas};
use crate::base::{config, disk};
use crate::eval::drafting::{self, DraftRequest};
use crate::runtime::Job;

const ANSWERS_FILE: &str = "interview.json";
/// Typed in the place of a case.
const DRAFT: &str = "draft";

/// Asks for the brief of the skill `name`, saves it at `kept_brief`, and gives it completed.
pub async fn interview(job: &Job, user: &User, snapshot: &Snapshot, name: &str) -> Result<Brief> {
    refuse_unbuildable(snapshot, name)?;
    let skill = snapshot.namesakes(name).first().map(|skill| &**skill);
    let mut interview = Interview {
        job,
        user,
        snapshot,
        name,
        saved: config::read_json(&answers_file(snapshot, name))?.unwrap_or_default(),
        position: 0,
        has_asked: false,
    };
    let purpose = interview.purpose(skill).await?;
    // The other questions come in the order of these fields.
    let brief = Brief {
        name: name.to_owned(),
        materials: interview.materials().await?,
        cases: interview.cases(skill, &purpose).await?,
        rubric: interview.rubric().await?,
        target: interview.target().await?,
        budget: interview.budget().await?,
        purpose,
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
    /// What the model drafted, by the position of the answer that asked for it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    drafts: BTreeMap<String, Vec<GoldCase>>,
}

struct Interview<'a> {
    job: &'a Job,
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
    async fn cases(&mut self, skill: Option<&Skill>, purpose: &str) -> Result<Vec<GoldCase>> {
        let existing = skill.map_or(Vec::new(), |skill| existing_cases(self.snapshot, skill));
        let mut cases = Vec::new();
        loop {
            let total = existing.len() + cases.len();
            let has_enough = total >= FEWEST_CASES;
            let mut question = format!("Gold case {}: what does the user ask?", total + 1);
            question += &format!(" (`{DRAFT}` has the model suggest some");
            question += if has_enough {
                "; Enter if there are no more.)"
            } else {
                ".)"
            };
            let read = if has_enough { any_text } else { some_text };
            let input = self
                .ask(&question, "It takes at least three cases.", read)
                .await?;
            if input.is_empty() {
                return Ok(cases);
            }
            if input.eq_ignore_ascii_case(DRAFT) {
                let known = [&existing[..], &cases].concat();
                let drafted = self.draft_cases(skill, purpose, &known).await?;
                cases.extend(self.accepted(drafted).await?);
                continue;
            }
            let question = "And what is an ideal result?";
            let reference = self.ask(question, "A case needs one.", some_text).await?;
            cases.push(GoldCase::new(input, reference));
        }
    }

    /// They are saved at once, so that an interview that is taken up again does not pay twice.
    async fn draft_cases(
        &mut self,
        skill: Option<&Skill>,
        purpose: &str,
        known: &[GoldCase],
    ) -> Result<Vec<GoldCase>> {
        let key = self.position.to_string();
        if let Some(saved) = self.saved.drafts.get(&key) {
            return Ok(saved.clone());
        }
        let mut request = DraftRequest::about(self.name, purpose, skill);
        request.existing_requests = known
            .iter()
            .map(|case| excerpt(&plain(&case.input), 200))
            .collect();
        let mut cases = Vec::new();
        for drafted in drafting::ask(self.job, &request).await? {
            let files = drafted
                .files
                .iter()
                .map(|(path, content)| json!({"path": path, "content": plain(content)}));
            cases.push(GoldCase {
                files: files.collect(),
                source: Some(drafted.source),
                ..GoldCase::new(drafted.prompt, drafted.assertions.join("\n"))
            });
        }
        self.saved.drafts.insert(key, cases.clone());
        self.save()?;
        Ok(cases)
    }

    async fn accepted(&mut self, drafted: Vec<GoldCase>) -> Result<Vec<GoldCase>> {
        let read = |text: &str| match text.to_lowercase().as_str() {
            "y" | "yes" => Some(true),
            "n" | "no" => Some(false),
            _ => None,
        };
        let mut accepted = Vec::new();
        for case in drafted {
            let question = format!(
                "Keep this model-written case? (yes or no)\n\n{}",
                case.text()
            );
            if self.ask(&question, "Answer yes or no.", read).await? {
                accepted.push(case);
            }
        }
        Ok(accepted)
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

        let default = with_commas(DEFAULT_MAX_TOKENS as usize);
        let question = &format!("The most tokens in all? (Enter for {default}.)");
        let read = |text: &str| match text {
            "" => Some(Some(DEFAULT_MAX_TOKENS)),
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
                self.save()?;
                return Ok(value);
            }
            message = format!("{complaint} {question}");
        }
    }

    fn save(&self) -> Result<()> {
        config::write_state(
            self.snapshot.root(),
            &folder(self.name),
            ANSWERS_FILE,
            &self.saved,
        )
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
