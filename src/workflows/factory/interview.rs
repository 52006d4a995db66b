//! Asks for a brief. Answers are kept as they come, so that an interview goes on where it stopped.

use serde::{Deserialize, Serialize};

use super::brief::{Brief, Dimension, Gold, existing_cases, refuse_unbuildable};
use crate::analysis::project::Snapshot;
use crate::base::config;
use crate::base::event::{Question, User};
use crate::base::failure::{Kind, Result};

const FILE: &str = "interview.json";
const NO_NUMBER: &str = "That is no whole number.";

#[derive(Default, Serialize, Deserialize)]
struct Answers {
    answers: Vec<String>,
}

struct Interview<'a> {
    user: &'a User,
    snapshot: &'a Snapshot,
    folder: String,
    given: Answers,
    asked: usize,
    resumes: bool,
}

impl Interview<'_> {
    /// Until `read` takes the answer. `need` says what a refused one lacked.
    async fn ask<T>(
        &mut self,
        message: &str,
        need: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<T> {
        self.asked += 1;
        if let Some(value) = self
            .given
            .answers
            .get(self.asked - 1)
            .and_then(|answer| read(answer))
        {
            return Ok(value);
        }
        self.given.answers.truncate(self.asked - 1);
        let resumes = std::mem::take(&mut self.resumes) && self.asked > 1;
        let (asked, mut message) = (
            message,
            format!(
                "{}{message}",
                if resumes {
                    "Going on from your earlier answers. "
                } else {
                    ""
                }
            ),
        );
        loop {
            let question = Question {
                asker: "factory".into(),
                message: message.clone(),
                choices: Vec::new(),
                closed: false,
            };
            let answer = (self.user)(question).await.ok_or_else(|| {
                Kind::Denied.because(
                    "the interview stopped; its answers are kept, and starting it again goes on",
                )
            })?;
            if let Some(value) = read(answer.trim()) {
                self.given.answers.push(answer.trim().to_owned());
                return config::write_own(self.snapshot.root(), &self.folder, FILE, &self.given)
                    .map(|()| value);
            }
            message = format!("{need} {asked}");
        }
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

fn file(snapshot: &Snapshot, name: &str) -> std::path::PathBuf {
    snapshot
        .root()
        .join(".skilldeck")
        .join(super::folder(name))
        .join(FILE)
}

/// Where a finished interview leaves its answers, as a brief.
pub fn kept_brief(name: &str) -> String {
    format!(".skilldeck/{}/brief.yaml", super::folder(name))
}

pub fn forget(snapshot: &Snapshot, name: &str) {
    let _ = std::fs::remove_file(file(snapshot, name));
}

pub async fn interview(user: &User, snapshot: &Snapshot, name: &str) -> Result<Brief> {
    let (folder, skill) = (super::folder(name), snapshot.namesakes(name).first());
    refuse_unbuildable(snapshot, name)?;
    let file = file(snapshot, name);
    let mut talk = Interview {
        user,
        snapshot,
        folder,
        given: config::read_json(&file)?.unwrap_or_default(),
        asked: 0,
        resumes: true,
    };
    let (mut brief, known) = (
        Brief {
            name: name.to_owned(),
            ..Brief::default()
        },
        skill.map_or(0, |skill| existing_cases(snapshot, skill).len()),
    );
    let about = format!(
        "What is `{name}` for?{}",
        if skill.is_some() {
            " (Enter keeps its description.)"
        } else {
            ""
        }
    );
    brief.purpose = talk
        .ask(&about, "A new skill needs a purpose.", |text| {
            (skill.is_some() || !text.is_empty()).then(|| text.to_owned())
        })
        .await?;
    let paths = |text: &str| {
        items(text)
            .map(|path| Some(snapshot.locate(path.as_ref())).filter(|path| snapshot.has(path)))
            .collect()
    };
    brief.materials = talk
        .ask(
            "Which of the project's files or folders should be studied? (Commas between them; Enter for none.)",
            "One of those is not in the project.",
            paths,
        )
        .await?;
    loop {
        let count = known + brief.cases.len();
        let more = if count >= 3 {
            " (Enter if there are no more.)"
        } else {
            ""
        };
        let input = talk
            .ask(
                &format!("Gold case {}: what does the user ask?{more}", count + 1),
                "It takes at least three cases.",
                |text| (count >= 3 || !text.is_empty()).then(|| text.to_owned()),
            )
            .await?;
        if input.is_empty() {
            break;
        }
        let reference = talk
            .ask(
                "And what is an ideal result?",
                "A case needs one.",
                |text| (!text.is_empty()).then(|| text.into()),
            )
            .await?;
        brief.cases.push(Gold {
            input: input.into(),
            reference,
            files: Default::default(),
        });
    }
    let dimension = |item: &str| {
        let (name, weight) = item.split_once([':', '=']).unwrap_or((item, "1"));
        Some((
            name.trim().to_owned(),
            Dimension::Weight(weight.trim().parse().ok().filter(|weight| *weight > 0.0)?),
        ))
    };
    brief.rubric = talk
        .ask(
            "What makes a result good? (As in `accuracy: 2, brevity: 1`; Enter for overall quality.)",
            "A weight is a number above 0.",
            |text| items(text).map(dimension).collect(),
        )
        .await?;
    brief.target = talk
        .ask(
            "The target score, from 0 to 1? (Enter for 0.85.)",
            "That is no number from 0 to 1.",
            |text| {
                if text.is_empty() {
                    Some(0.85)
                } else {
                    text.parse()
                        .ok()
                        .filter(|target| (0.0..=1.0).contains(target))
                }
            },
        )
        .await?;
    brief.budget.experiments = talk
        .ask("The most experiments? (Enter for 20.)", NO_NUMBER, |text| {
            if text.is_empty() {
                Some(20)
            } else {
                text.parse().ok()
            }
        })
        .await?;
    brief.budget.max_tokens = talk
        .ask(
            "The most tokens in all? (Enter for no limit.)",
            NO_NUMBER,
            |text| {
                if text.is_empty() {
                    Some(None)
                } else {
                    text.replace([',', '_'], "").parse().ok().map(Some)
                }
            },
        )
        .await?;
    let completed = brief.clone().completed(snapshot)?;
    // The user may still turn the build down at its estimate, and should not have to answer again.
    let kept = snapshot.root().join(kept_brief(name));
    crate::base::disk::refuse_outside(
        &config::own_folder(snapshot.root(), &super::folder(name))?,
        &kept,
    )?;
    crate::base::disk::write_atomic(
        &kept,
        crate::base::stage::preview::to_yaml(&serde_json::json!(brief)).as_bytes(),
    )?;
    forget(snapshot, name);
    Ok(completed)
}
