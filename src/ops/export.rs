//! Flatten a skill to a plain `SKILL.md` folder.

use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use crate::analysis::agents::Agent;
use crate::analysis::project::Snapshot;
use crate::analysis::project::names::Exports;
use crate::analysis::skill::Skill;
use crate::base::disk::{self, RealPath};
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::bundle::Bundle;
use crate::supply::export::{self, Exported};

const MAX_UPLOAD_DESCRIPTION: usize = 1024;

pub struct Request {
    pub skill: Arc<Skill>,
    /// The agent that it is for.
    pub target: Agent,
    /// The folder to put the skill's folder in.
    pub out: PathBuf,
    pub packing: Packing,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    Folder,
    /// For uploading, and so without the skill's tests.
    Zip,
}

/// An export that is ready to be written.
pub struct Prepared {
    /// The skill's folder, as the user would write it.
    pub shown_path: String,
    /// How it differs from what is there, if something else is. Writing then needs consent.
    pub replaces: Option<Doc>,
    destination: PathBuf,
    exported: Exported,
    /// Set if it is a ZIP.
    archive: Option<Vec<u8>>,
}

#[derive(Serialize)]
pub struct Outcome {
    pub name: String,
    pub path: String,
    /// The files are the skill's own, byte for byte.
    pub unchanged: bool,
    /// The files from outside its folder that it now holds.
    pub brought: Vec<String>,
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
            .section(
                "Brought along, into shared/",
                self.brought.iter().map(|path| row![Plain: path]),
            )
            .section("Not carried over", lost);
        doc
    }
}

pub async fn prepare(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Prepared> {
    let exported = export::export(job, snapshot, &request.skill, request.target).await?;
    if request.packing == Packing::Zip {
        return prepare_zip(snapshot, request, exported);
    }
    let shown_path = disk::slashed(&request.out.join(&exported.name));
    let folder = snapshot.output_path(shown_path.as_ref())?;
    let source = snapshot.root().join(&request.skill.path);
    if folder
        .real_path()
        .is_ok_and(|real| source.starts_with(real))
    {
        let message = format!("{shown_path} holds the skill itself; choose another folder");
        return Err(Kind::Denied.because(message));
    }
    let old = Bundle::folder(&folder);
    let is_taken = folder.is_file() || !old.files.is_empty() || !old.links.is_empty();
    if is_taken && !folder.join("SKILL.md").exists() {
        let message = format!(
            "{shown_path} is no earlier export, and is left as it is; choose another folder"
        );
        return Err(Kind::Denied.because(message));
    }
    let replaces = if is_taken && old.hash() != exported.bundle.hash() {
        Some(old.diff(&exported.bundle))
    } else {
        None
    };
    Ok(Prepared {
        shown_path,
        replaces,
        destination: folder,
        exported,
        archive: None,
    })
}

fn prepare_zip(snapshot: &Snapshot, request: &Request, mut exported: Exported) -> Result<Prepared> {
    exported.drop_tests();
    let description = &request.skill.description;
    if request.target == Agent::ClaudeAi
        && (description.contains(['<', '>'])
            || description.chars().count() > MAX_UPLOAD_DESCRIPTION)
    {
        return Err(Kind::InvalidSkill.because(format!(
            "{}: claude.ai refuses a description with `<` or `>`, or of more than {MAX_UPLOAD_DESCRIPTION} characters",
            disk::slashed(&request.skill.path)
        )));
    }
    let shown_path = disk::slashed(&request.out.join(format!("{}.zip", exported.name)));
    let file = snapshot.output_path(shown_path.as_ref())?;
    let archive = exported.zip()?;
    let mut replaces = None;
    if std::fs::read(&file).is_ok_and(|old| old != archive) {
        replaces = Some(Doc(vec![
            row![Plain: format!("{shown_path} holds other files.")],
        ]));
    }
    Ok(Prepared {
        shown_path,
        replaces,
        destination: file,
        exported,
        archive: Some(archive),
    })
}

impl Prepared {
    pub fn write(self, snapshot: &Snapshot) -> Result<Outcome> {
        if let Some(archive) = &self.archive {
            disk::write_atomic(&self.destination, archive)?;
        } else {
            // Listed as an export, the copy never takes the source's name.
            Exports::add(snapshot.root(), &self.destination)?;
            self.exported.bundle.write_to(&self.destination)?;
        }
        Ok(Outcome {
            unchanged: self.exported.is_plain(),
            name: self.exported.name,
            path: self.shown_path,
            brought: self.exported.brought,
            lost: self.exported.lost,
        })
    }
}
