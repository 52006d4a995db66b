//! Lists what an install would write, and refuses it if something would be destroyed.

use std::path::{Path, PathBuf};

use super::copies::real_entry;
use super::installable::{Installable, local_address};
use super::prepare::{Options, Prepared, State};
use super::records::Records;
use crate::analysis::agents::Agent;
use crate::base::disk::{self, RealPath};
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::bundle::Bundle;

/// One skill that is to go into one agent's folder.
pub struct PlannedInstall<'a> {
    pub source: &'a Installable,
    pub prepared: Prepared,
}

/// Each skill for each agent, in order of skill.
pub async fn plan<'a>(
    job: &Job,
    root: &Path,
    skills: &'a [Installable],
    agents: &[Agent],
    options: Options,
) -> Result<Vec<PlannedInstall<'a>>> {
    let mut plan: Vec<PlannedInstall> = Vec::new();
    for source in skills {
        for &agent in agents {
            let prepared = source.prepare(job, root, agent, options).await?;
            let clash = plan.iter().find(|other| {
                other.prepared.folder == prepared.folder && other.source.file() != source.file()
            });
            if let Some(other) = clash {
                return Err(Kind::Denied.because(format!(
                    "{} and {} are both named `{}`, and one would replace the other; \
                     rename one, or install only one",
                    disk::slashed(&other.source.skill.path),
                    disk::slashed(&source.skill.path),
                    prepared.placement.name,
                )));
            }
            plan.push(PlannedInstall { source, prepared });
        }
    }
    Ok(plan)
}

impl PlannedInstall<'_> {
    /// Refuses a destination that is wrong whatever files it holds.
    pub fn check_destination(&self, root: &Path, options: Options) -> Result<()> {
        let folder = &self.prepared.folder;
        if !options.global {
            disk::refuse_outside(root, disk::parent(folder))?;
        }
        if options.link && !self.source.skill.form.owns_folder {
            return Err(Kind::Usage.because("only a skill with a folder of its own can be linked"));
        }
        if options.link && !folder.is_symlink() && folder.join(".git").exists() {
            return self.refuse("is a git repository, which a link would replace");
        }
        Ok(())
    }

    /// Whether the skill is written in this very folder, so that the agent has it already.
    pub fn is_the_source(&self) -> bool {
        let real_source = disk::parent(&self.source.file()).real_path();
        real_source.is_ok_and(|real| real.starts_with(real_entry(&self.prepared.folder)))
    }

    /// The target of a link that skilldeck did not make, where the install is to go.
    pub fn users_link(&self, records: &Records) -> Option<PathBuf> {
        let folder = &self.prepared.folder;
        let target = std::fs::read_link(folder).ok()?;
        let real_source = disk::parent(&self.source.file()).real_path().ok();
        let is_to_source = real_source.is_some() && folder.real_path().ok() == real_source;
        let is_recorded = records.source_of(folder).is_some_and(|file| {
            folder.real_path().is_ok_and(|it| file.starts_with(it)) || !folder.exists()
        });
        if is_to_source || is_recorded {
            return None;
        }
        Some(target)
    }

    /// Refuses to replace a person's edits, or another skill of the same name.
    pub fn check_nothing_is_lost(
        &self,
        root: &Path,
        records: &Records,
        options: Options,
    ) -> Result<()> {
        let folder = &self.prepared.folder;
        let existing = Bundle::folder(folder);
        if folder.symlink_metadata().is_err() || self.prepared.placement.state == State::Same {
            return Ok(());
        }
        if let Some(target) = self.users_link(records)
            && !options.may_replace
        {
            return self.refuse(&format!(
                "is a link of yours, to {}; --yes replaces the link",
                target.display()
            ));
        }
        if !folder.is_symlink() && !self.prepared.replaces_no_edits(&existing, root, records) {
            return self.refuse(
                "has edits that skilldeck did not make, so nothing was installed; \
                 `install --status` shows them, and `update` merges them",
            );
        }

        if options.may_replace {
            return Ok(());
        }
        self.check_no_namesake_is_replaced(root, records, options)
    }

    fn check_no_namesake_is_replaced(
        &self,
        root: &Path,
        records: &Records,
        options: Options,
    ) -> Result<()> {
        let folder = &self.prepared.folder;
        let locked = records.locked_skill(&self.prepared.placement.name);
        for other in self.source.namesakes() {
            // A teammate's install is not in this user's records, but it is in the lock file.
            let is_installed_there = match records.source_of(folder) {
                Some(source) => source == root.join(&other.path),
                None if options.global => false,
                None => locked.is_some_and(|locked| locked.address == local_address(other)),
            };
            if is_installed_there {
                return self.refuse(&format!(
                    "holds another skill of that name, from {}; \
                     rename one of them, or replace it with --yes",
                    disk::slashed(&other.path)
                ));
            }
        }
        Ok(())
    }

    pub fn refuse(&self, why: &str) -> Result<()> {
        Err(Kind::Denied.because(format!("{} {why}", self.prepared.placement.path)))
    }
}
