//! Asks the user about a call that no grant covers, and remembers the answer.

use crate::analysis::profile::tools::Situation;
use crate::analysis::skill::Skill;
use crate::base::config::Permissions;
use crate::base::disk;
use crate::base::event::{Question, Speaker};
use crate::base::failure::{Failure, Kind, Result};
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
    /// `detail` shows the user what the call would do. `patterns` are those for which the skill
    /// does list the callee.
    pub(super) async fn seek_approval(
        &self,
        callee: &Skill,
        detail: &str,
        patterns: &[String],
    ) -> Result<()> {
        let name = &callee.name;
        let approval = Approval {
            caller: disk::slashed(&self.skill().path),
            callee: name.clone(),
        };
        if self.is_approved(&approval)? {
            return Ok(());
        }
        let Some(ask_user) = &self.run.job.approver else {
            return Err(not_listed(self.skill(), callee, patterns));
        };

        let question = Question {
            asker: self.skill().name.clone(),
            message: format!("Allow {name}, which this skill does not list?\n{detail}"),
            choices: [ONCE, FOR_THIS_RUN, ALWAYS, NO].map(String::from).into(),
            closed: true,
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
