//! Asks for the edit of one experiment: a hypothesis, and the skill changed to test it.

use serde_json::Value;

use super::Factory;
use super::roles::{Consultation, EDITOR, Reading};
use super::state::Files;
use crate::analysis::skill::{Skill, yaml};
use crate::base::diagnostic::{Fix, Pos};
use crate::base::encoding::decode;
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, json_in, plain};

/// An edit is tried on these first, so it should be made for them.
const WEAK_CASES_SHOWN: usize = 3;
/// A trigger query is one line, so many more of them fit.
const WEAK_QUERIES_SHOWN: usize = 20;
const HYPOTHESIS_LENGTH: usize = 600;
const MAX_DESCRIPTION_LENGTH: usize = 1024;

pub struct Edit {
    pub hypothesis: String,
    /// The skill after the edit.
    pub files: Files,
    /// Why it cannot be measured.
    pub fault: Option<String>,
}

impl Factory {
    pub(super) async fn propose_edit(&self) -> Result<Edit> {
        let name = format!("edit {}", self.state.experiments.len() + 1);
        let message = self.edit_request();
        if self.state.brief.tunes_description() {
            return self.propose_description(&name, &message).await;
        }
        let mut session = self.training_session(&self.job, EDITOR, &name).await?;
        match session.send(message, None).await {
            Ok(answer) => Ok(Edit {
                hypothesis: excerpt(&plain(&answer), HYPOTHESIS_LENGTH),
                files: self.skill_files(&session),
                fault: self.skill_faults(&session).into_iter().next(),
            }),
            // Its context is full. The next experiment starts with an empty one.
            Err(failure) if failure.kind == Kind::Limit => Ok(self.failed_edit(failure.message)),
            Err(failure) => Err(failure),
        }
    }

    fn failed_edit(&self, fault: String) -> Edit {
        Edit {
            hypothesis: "none stated".into(),
            files: self.state.best.clone(),
            fault: Some(fault),
        }
    }

    fn edit_request(&self) -> String {
        let state = &self.state;
        let mut message = format!(
            "{}\n\n{}\n\nIts weakest cases:\n{}\n\nTried so far:",
            self.background(),
            fenced("skill", &state.best[&state.path]),
            fenced("cases", &self.weakest_cases().join("\n\n")),
        );
        if state.experiments.is_empty() {
            message += " nothing.";
        }
        for experiment in &state.experiments {
            let hypothesis = excerpt(&experiment.hypothesis, 300);
            message += &format!("\n- {:?}: {hypothesis}", experiment.outcome);
        }
        if let Some(panel) = state.panels.last() {
            message += &format!("\n\nThe panel's concerns:\n{}", panel.concerns().join("\n"));
        }
        message
    }

    /// The training cases that the best version does worst on, each with its whole output and its score.
    fn weakest_cases(&self) -> Vec<String> {
        let state = &self.state;
        let mut scored = Vec::new();
        for case in state.weakest_first() {
            if let Some(score) = state.best_scores.of(case) {
                scored.push((&state.brief.cases[case], score));
            }
        }
        scored.truncate(if state.brief.tunes_description() {
            WEAK_QUERIES_SHOWN
        } else {
            WEAK_CASES_SHOWN
        });
        let described = scored.iter().map(|(case, score)| {
            format!(
                "{}\nOutput: {}\nScore {:.2}. {}",
                case.text(),
                score.output,
                score.overall,
                score.reasons
            )
        });
        described.collect()
    }

    /// The role only words the description. Code puts it in, so that no other byte can change.
    async fn propose_description(&self, journal_name: &str, message: &str) -> Result<Edit> {
        let question = Consultation::new("factory-describer", journal_name, message);
        let asked = self.ask(&self.job, question, Rewording::read);
        let rewording = match asked.await? {
            Ok(rewording) => rewording,
            Err(why) => return Ok(self.failed_edit(why)),
        };

        let path = &self.state.path;
        let old = decode(self.state.best[path].as_bytes())
            .map_err(|invalid| Kind::InvalidSkill.because(invalid.in_file(path)))?;
        let location = self.snapshot.find(path)?.location(self.snapshot.root());
        let skill = Skill::from_bytes(&location, old.text.clone().into_bytes());
        let line = skill.place_of("description").line;
        let text = replace_description(&old.text, line, &rewording.description);

        let mut files = self.state.best.clone();
        let encoded = String::from_utf8_lossy(&old.encode(&text)).into_owned();
        files.insert(path.clone(), encoded);
        Ok(Edit {
            hypothesis: excerpt(&rewording.hypothesis, HYPOTHESIS_LENGTH),
            files,
            fault: None,
        })
    }
}

/// The describer's answer.
struct Rewording {
    hypothesis: String,
    description: String,
}

impl Rewording {
    fn read(answer: &str) -> Reading<Self> {
        let json = json_in(answer).unwrap_or_default();
        let description = json.get("description").and_then(Value::as_str);
        let description = description.unwrap_or_default();
        if !(1..=MAX_DESCRIPTION_LENGTH).contains(&description.chars().count()) {
            return Err("it must be JSON with a `description` of at most 1,024 characters".into());
        }
        Ok(Self {
            hypothesis: plain(json.get("hypothesis").unwrap_or(&Value::Null)),
            description: description.to_owned(),
        })
    }
}

/// Replaces the key that starts on `line`, counted from 1, with all the lines that continue it.
fn replace_description(text: &str, line: usize, description: &str) -> String {
    let continuations = text
        .lines()
        .skip(line)
        .take_while(|next| next.starts_with([' ', '\t']) || next.is_empty())
        .count();
    let range = Pos::line(line)..Pos::line(line + continuations + 1);
    let replacement = format!("description: {}\n", yaml::scalar(description));
    Fix::replace("", range, replacement).apply(text)
}
