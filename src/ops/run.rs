//! Run one skill once, or preview its prompt. [`super::conversation`] keeps a run, to go on with.

use std::path::PathBuf;
use std::sync::Arc;

use futures::{FutureExt, future};
use serde_json::Value;

use crate::analysis::project::{Roots, Snapshot};
use crate::analysis::skill::Skill;
use crate::base::config::{Home, Trust};
use crate::base::disk;
use crate::base::failure::{Kind, Result};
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

    pub(super) fn run_env(&self, snapshot: &Snapshot) -> Result<RunEnv> {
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

/// Gives the result, with any secret hidden.
pub async fn run(job: &Job, snapshot: &Snapshot, request: Request) -> Result<Value> {
    let run_env = request.run_env(snapshot)?;
    run_in(job, run_env, request).await
}

pub(super) async fn run_in(job: &Job, run_env: RunEnv, request: Request) -> Result<Value> {
    let mut job = job.clone();
    job.requires_sandbox |= request.trust == Trust::Unknown;
    match runtime::run(&job, run_env, &request.skill, request.input).await {
        Ok(result) => Ok(job.events.secrets().hide_in(&result)),
        // What a skill fails to find is a failed run, and not a mistake in the request.
        Err(failure) if failure.kind == Kind::NotFound => Err(Kind::Threw.because(failure.message)),
        Err(failure) => Err(failure),
    }
}

/// The prompt and the tools that the model would get. It calls no model, and asks nobody.
pub async fn preview(job: &Job, snapshot: &Snapshot, request: Request) -> Result<model::Request> {
    let run_env = request.run_env(snapshot)?;
    let mut job = job.clone();
    // The tools that the user would be asked about are offered, but none is approved.
    if job.approver.is_some() {
        job.approver = Some(Arc::new(|_| future::ready(None).boxed()));
    }
    job.requires_sandbox |= request.trust == Trust::Unknown;
    runtime::preview(&job, run_env, &request.skill, request.input).await
}
