//! Flatten a skill to a plain `SKILL.md` folder.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::analysis::agents::Agent;
use crate::analysis::project::Snapshot;
use crate::analysis::project::names::Exports;
use crate::analysis::skill::Skill;
use crate::base::disk;
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::bundle::Bundle;
use crate::supply::export::{self, Exported};

pub struct Request {
    pub skill: Arc<Skill>,
    /// The agent that it is for.
    pub target: Agent,
    /// The folder to put the skill's folder in.
    pub out: PathBuf,
}

/// An export that is ready to be written.
pub struct Prepared {
    /// The skill's folder, as the user would write it.
    pub shown_path: String,
    /// How it differs from what is there, if something else is. Writing then needs consent.
    pub replaces: Option<Doc>,
    folder: PathBuf,
    exported: Exported,
}

#[derive(Serialize)]
pub struct Outcome {
    pub name: String,
    pub path: String,
    /// The files are the skill's own, byte for byte.
    pub unchanged: bool,
    /// What a plain folder cannot carry.
    pub lost: Vec<String>,
}

impl Outcome {
    pub fn doc(&self) -> Doc {
        let mut wrote = format!("wrote {}", self.path);
        if self.unchanged {
            wrote += ", byte for byte";
        }
        let lost = self.lost.iter().map(|what| row![Warning: what]);
        let mut doc = Doc::default();
        doc.text(Tone::Plain, wrote)
            .section("Not carried over", lost);
        doc
    }
}

pub async fn prepare(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Prepared> {
    let exported = export::export(job, snapshot, &request.skill, request.target).await?;
    let shown_path = disk::slashed(&request.out.join(&exported.name));
    let folder = snapshot.output_path(shown_path.as_ref())?;
    let source = snapshot.root().join(&request.skill.path);
    if folder
        .canonicalize()
        .is_ok_and(|real| source.starts_with(real))
    {
        let message = format!("{shown_path} holds the skill itself; choose another folder");
        return Err(Kind::Denied.because(message));
    }
    let old = Bundle::folder(&folder);
    let is_taken = folder.is_file() || !old.files.is_empty() || !old.links.is_empty();
    let replaces = if is_taken && old.hash() != exported.bundle.hash() {
        Some(old.diff(&exported.bundle))
    } else {
        None
    };
    Ok(Prepared {
        shown_path,
        replaces,
        folder,
        exported,
    })
}

impl Prepared {
    pub fn write(self, snapshot: &Snapshot) -> Result<Outcome> {
        // Listed as an export, the copy never takes the source's name.
        Exports::add(snapshot.root(), &self.folder)?;
        self.exported.bundle.write_to(&self.folder)?;
        Ok(Outcome {
            unchanged: self.exported.is_plain(),
            name: self.exported.name,
            path: self.shown_path,
            lost: self.exported.lost,
        })
    }
}
