//! Asks the user about a call that no grant covers, and remembers the answer.

use serde_json::Value;

use crate::analysis::profile::tools::Situation;
use crate::analysis::skill::Skill;
use crate::base::config::Permissions;
use crate::base::event::{Choice, Question, Speaker, Subject};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{disk, text};
use crate::runtime::{Frame, tool};

const ONCE: &str = "once";
const FOR_THIS_RUN: &str = "for this run";
const ALWAYS: &str = "always for this skill";
const NO: &str = "no";

/// The user's consent that one skill may call one tool or other skill.
#[derive(PartialEq, Eq, Hash)]
pub struct Approval {
    /// The path of the calling skill's file.
    caller: String,
    callee: String,
}

impl Frame {
    /// `patterns` are those for which the skill does list the callee.
    pub(super) async fn seek_approval(
        &self,
        callee: &Skill,
        args: &Value,
        patterns: &[String],
    ) -> Result<()> {
        let name = &callee.name;
        let approval = self.approval_of(callee);
        if self.is_approved(&approval)? {
            return Ok(());
        }
        let Some(ask_user) = &self.run.job.approver else {
            return Err(not_listed(self.skill(), callee, patterns));
        };

        let question = Question {
            asker: self.skill().name.clone(),
            message: format!("Allow {name}, which this skill does not list?"),
            subject: Some(self.subject_of(callee, args)),
            choices: [ONCE, FOR_THIS_RUN, ALWAYS, NO].map(Choice::from).into(),
            closed: true,
            ..Question::default()
        };
        let answer = ask_user(question).await;
        let answer = answer.as_deref().unwrap_or(NO);
        self.events
            .say(Speaker::Notice, &format!("allow {name}: {answer}"));
        match answer {
            ONCE => {}
            FOR_THIS_RUN => {
                self.run.state().approved.insert(approval);
            }
            ALWAYS => self.save_approval(approval)?,
            _ => return Err(Kind::Denied.because(format!("the user refused {name}"))),
        }
        Ok(())
    }

    fn approval_of(&self, callee: &Skill) -> Approval {
        Approval {
            caller: disk::slashed(&self.skill().path),
            callee: callee.name.clone(),
        }
    }

    /// Whether a call that the skill does not list could go through.
    pub(in crate::runtime) fn could_be_approved(&self, callee: &Skill) -> bool {
        self.run.job.approver.is_some() || self.is_approved(&self.approval_of(callee)) == Ok(true)
    }

    /// What the call would do: its command, its change to a file, or else its arguments.
    fn subject_of(&self, callee: &Skill, args: &Value) -> Subject {
        let Some(argument) = tool::subject_argument(callee) else {
            return Subject::Text(text::pretty(args));
        };
        let subject = args[argument].as_str().unwrap_or(".").to_owned();
        match self.change_asked_for(&subject, args) {
            Some(hunks) => Subject::Diff {
                path: subject,
                hunks,
            },
            None => Subject::Text(subject),
        }
    }

    /// `None` unless these are the arguments of `file-write` or `file-edit`.
    fn change_asked_for(&self, path: &str, args: &Value) -> Option<String> {
        let old = self.text_before_writing(&self.path_to_write(path).ok()?);
        let new = match args["content"].as_str() {
            Some(content) => content.to_owned(),
            None => {
                let [from, to] = ["old_text", "new_text"].map(|key| args[key].as_str());
                let [from, to] = [from?, to?].map(|text| text.replace("\r\n", "\n"));
                if !old.contains(&from) {
                    return Some(text::unified_diff(&from, &to));
                }
                old.replace(&from, &to)
            }
        };
        Some(text::unified_diff(&old, &new))
    }

    fn is_approved(&self, approval: &Approval) -> Result<bool> {
        let saved = Permissions::load(&self.run.job.home, self.project())?;
        let callees = saved.tools.get(&approval.caller);
        let is_saved = callees.is_some_and(|callees| callees.contains(&approval.callee));
        Ok(is_saved || self.run.state().approved.contains(approval))
    }

    fn save_approval(&self, approval: Approval) -> Result<()> {
        Permissions::change(&self.run.job.home, self.project(), |saved| {
            let callees = saved.tools.entry(approval.caller).or_default();
            callees.insert(approval.callee);
        })?;
        Ok(())
    }
}

/// The refusal when nobody is there to ask. It names the option that would grant the call.
fn not_listed(caller: &Skill, callee: &Skill, patterns: &[String]) -> Failure {
    let name = &callee.name;
    let problem = if patterns.is_empty() {
        format!("does not list {name}")
    } else {
        format!("lists {name} only for {}", patterns.join(", "))
    };
    let option = if tool::is_granted_in(Situation::Elicit, callee) {
        "--elicit".to_owned()
    } else {
        format!("--allow {name}")
    };
    Kind::Denied.because(format!(
        "`{}` {problem}; add it to allowed-tools, or run with {option}",
        caller.name
    ))
}
