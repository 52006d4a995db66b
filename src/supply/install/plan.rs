//! Lists what an install would write, and refuses it if something would be destroyed.

use std::path::Path;

use super::installable::{Installable, local_address};
use super::prepare::{Options, Prepared};
use super::records::Records;
use crate::analysis::agents::Agent;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::bundle::Bundle;
use crate::supply::export::before_switches;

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
        // The agent's whole folder may be a link to where the skill lives.
        let real_destination = match disk::resolve(disk::parent(folder)) {
            Ok(real) => real.join(&self.prepared.placement.name),
            Err(_) => folder.clone(),
        };
        let real_source = disk::parent(&self.source.file()).canonicalize();
        if real_source.is_ok_and(|real| real.starts_with(&real_destination)) {
            return self
                .refuse("is itself the only copy here; `vault add` takes it from its source");
        }
        Ok(())
    }

    /// Refuses to replace a person's edits, or another skill of the same name.
    pub fn check_nothing_is_lost(
        &self,
        root: &Path,
        records: &Records,
        options: Options,
    ) -> Result<()> {
        let Prepared {
            placement,
            folder,
            bundle,
            unadapted_hash,
        } = &self.prepared;
        let existing = Bundle::folder(folder);
        let existing_hash = existing.hash();
        if folder.symlink_metadata().is_err() || existing_hash == bundle.hash() {
            return Ok(());
        }

        let locked = records.locked_skill(&placement.name);
        let is_locked = |files: &Bundle| locked.is_some_and(|it| it.has_hash(&files.lock_hash()));
        // The lock file has the hash of the source, without the switch that an install may add.
        let matches_lock_file = existing.lock_hash_covers_replacement(bundle)
            && (is_locked(&existing) || before_switches(&existing).iter().any(is_locked));
        let is_unedited = records.wrote(folder, &existing_hash)
            || matches_lock_file
            || unadapted_hash.as_ref() == Some(&existing_hash)
            || folder.is_symlink();
        if !is_unedited {
            return self.refuse(
                "has edits that skilldeck did not make, so nothing was installed; \
                 `install --status` shows them",
            );
        }

        if options.replace_namesake {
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

    fn refuse(&self, why: &str) -> Result<()> {
        Err(Kind::Denied.because(format!("{} {why}", self.prepared.placement.path)))
    }
}
