//! Run one skill, preview its prompt, or turn a finished run into a test case.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use serde_json::Value;

use crate::analysis::project::{Roots, Snapshot};
use crate::analysis::skill::Skill;
use crate::base::config::{Home, Trust};
use crate::base::disk;
use crate::base::event::User;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::base::sync::lock;
use crate::eval::new_case;
use crate::model;
use crate::runtime::{self, Input, Job, RunEnv};
use crate::supply::vault::Vault;

#[derive(Clone)]
pub struct Request {
    pub skill: Arc<Skill>,
    pub input: Input,
    /// The working folder, from the project's root. The default is that root.
    pub cwd: Option<PathBuf>,
    /// How far the skill's source is trusted. An unknown one's shell never leaves the sandbox.
    pub trust: Trust,
}

impl Request {
    /// For one of the project's own skills.
    pub fn new(skill: Arc<Skill>, input: Input) -> Self {
        Self {
            skill,
            input,
            cwd: None,
            trust: Trust::Local,
        }
    }

    /// Refuses a working folder that is not there, before anything is started or logged.
    pub fn check(&self, snapshot: &Snapshot) -> Result<()> {
        self.run_env(snapshot)?;
        Ok(())
    }

    fn run_env(&self, snapshot: &Snapshot) -> Result<RunEnv> {
        let mut run_env = RunEnv::project(snapshot);
        if let Some(cwd) = &self.cwd {
            run_env.cwd = Roots::project(&snapshot.root().join(cwd))?.project;
        }
        Ok(run_env)
    }
}

/// What a reference such as `vault:NAME` comes to.
pub struct Target {
    /// A name or a path that a snapshot can find.
    pub reference: String,
    pub trust: Trust,
}

pub fn resolve(home: &Home, reference: &str) -> Result<Target> {
    let Some(name) = reference.strip_prefix("vault:") else {
        return Ok(Target {
            reference: reference.to_owned(),
            trust: Trust::Local,
        });
    };
    let vault = Vault::of(home);
    let entry = vault.find(name)?;
    let copy = vault.verified_copy(&entry)?;
    Ok(Target {
        reference: disk::slashed(&copy.file),
        trust: entry.tier,
    })
}

/// A run that ended well.
#[derive(Clone)]
pub struct Outcome {
    pub skill: Arc<Skill>,
    pub input: Input,
    /// With any secret hidden.
    pub result: Value,
    /// What the user answered to the skill's questions.
    pub answers: Vec<String>,
}

pub async fn run(job: &Job, snapshot: &Snapshot, request: Request) -> Result<Outcome> {
    let run_env = request.run_env(snapshot)?;
    let answers = Arc::new(Mutex::new(Vec::new()));
    let mut job = job.clone();
    job.requires_sandbox |= request.trust == Trust::Unknown;
    job.answerer = job.answerer.map(|user| noting_answers(user, &answers));
    let result = match runtime::run(&job, run_env, &request.skill, request.input.clone()).await {
        Ok(result) => result,
        // What a skill fails to find is a failed run, and not a mistake in the request.
        Err(failure) if failure.kind == Kind::NotFound => {
            return Err(Kind::Threw.because(failure.message));
        }
        Err(failure) => return Err(failure),
    };
    Ok(Outcome {
        skill: request.skill,
        input: request.input,
        result: job.events.secrets().hide_in(&result),
        answers: lock(&answers).clone(),
    })
}

/// The same user, whose answers are also added to `answers`.
fn noting_answers(user: User, answers: &Arc<Mutex<Vec<String>>>) -> User {
    let answers = answers.clone();
    Arc::new(move |question| {
        let asked = user(question);
        let answers = answers.clone();
        async move {
            let answer = asked.await?;
            lock(&answers).push(answer.clone());
            Some(answer)
        }
        .boxed()
    })
}

/// The prompt and the tools that the model would get. It calls no model, and asks nobody.
pub async fn preview(job: &Job, snapshot: &Snapshot, request: Request) -> Result<model::Request> {
    let run_env = request.run_env(snapshot)?;
    let mut job = job.clone();
    job.approver = None;
    job.requires_sandbox |= request.trust == Trust::Unknown;
    runtime::preview(&job, run_env, &request.skill, request.input).await
}

impl Outcome {
    /// Whether there is a conversation that a reply could go on with.
    pub fn can_reply(&self) -> bool {
        let history = self.input.history.as_ref();
        history.is_some_and(|history| !lock(history).is_empty())
    }

    /// The request that goes on with the conversation.
    pub fn reply(&self, text: &str) -> Request {
        let input = Input {
            reply: Some(text.to_owned()),
            ..self.input.clone()
        };
        Request::new(self.skill.clone(), input)
    }

    /// Adds a case with this run's input to the skill's tests.
    pub fn to_case(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let case = new_case::from_run(
            snapshot,
            &self.skill,
            &self.input,
            &self.answers,
            &self.result,
        )?;
        Ok(Proposal {
            title: format!("case {}", case.id),
            notes: Vec::new(),
            changes: vec![case.change],
        })
    }
}
