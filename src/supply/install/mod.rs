//! Puts skills into other agents' folders, and tells how the copies there stand.
//!
//! An install never overwrites a person's edits, and checks every destination before it writes any.

mod installable;
mod records;
mod status;

use std::path::{Path, PathBuf};
use std::{fs, io, slice};

pub use installable::{Installable, Options, Placement, State};
pub use records::dangling_links;
pub use status::{doc, status};

use super::bundle::Bundle;
pub use super::shims::install::*; // shim
use crate::analysis::check::agents::Agent;
use crate::base::disk;
use crate::base::failure::{Failure, Kind, Result};
use crate::runtime::Job;
use installable::Prepared;
use records::Records;

/// One skill that is to go into one agent's folder.
struct PlannedInstall<'a> {
    source: &'a Installable,
    prepared: Prepared,
}

impl Installable {
    pub async fn install(
        &self,
        job: &Job,
        root: &Path,
        agents: &[Agent],
        options: Options,
    ) -> Result<Vec<Placement>> {
        install_all(job, root, slice::from_ref(self), agents, options).await
    }
}

/// Installs all of the skills, or none if one is refused.
pub async fn install_all(
    job: &Job,
    root: &Path,
    skills: &[Installable],
    agents: &[Agent],
    options: Options,
) -> Result<Vec<Placement>> {
    let plan = plan(job, root, skills, agents, options).await?;
    let mut records = Records::lock(&job.home, root)?;
    for planned in &plan {
        planned.check_destination(root, options)?;
        planned.check_nothing_is_lost(root, &records, options)?;
    }

    let mut placements: Vec<Placement> = Vec::new();
    for PlannedInstall { source, prepared } in plan {
        let Prepared {
            mut placement,
            folder,
            bundle,
        } = prepared;
        if options.link {
            link(disk::parent(&source.file()), &folder, root)
                .map_err(|error| Failure::io("link", &folder, &error))?;
        } else {
            bundle.write_to(&folder)?;
        }
        records.add(folder, bundle.hash(), source.file())?;
        let is_in_lock_file = placements
            .last()
            .is_some_and(|last| last.name == placement.name);
        if !options.global && !is_in_lock_file {
            source.record_in_lock_file(root, &placement.name)?;
        }
        tracing::debug!(skill = %placement.name, path = %placement.path, "installed");
        placement.state = State::Same;
        placements.push(placement);
    }
    Ok(placements)
}

async fn plan<'a>(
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
    fn check_destination(&self, root: &Path, options: Options) -> Result<()> {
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
    fn check_nothing_is_lost(
        &self,
        root: &Path,
        records: &Records,
        options: Options,
    ) -> Result<()> {
        let Prepared {
            placement,
            folder,
            bundle,
        } = &self.prepared;
        let existing = Bundle::folder(folder);
        let existing_hash = existing.hash();
        if folder.symlink_metadata().is_err() || existing_hash == bundle.hash() {
            return Ok(());
        }

        let locked = records.locked_skill(&placement.name);
        let matches_lock_file = existing.lock_hash_covers_replacement(bundle)
            && locked.is_some_and(|locked| locked.has_hash(&existing.lock_hash()));
        let is_unedited =
            records.wrote(folder, &existing_hash) || matches_lock_file || folder.is_symlink();
        if !is_unedited {
            return self.refuse(
                "has edits that skilldeck did not make, so nothing was installed; \
                 `install --status` shows them",
            );
        }

        if options.replace_namesake {
            return Ok(());
        }
        for other in self.source.namesakes() {
            let is_installed_there = match records.source_of(folder) {
                Some(source) => source == root.join(&other.path),
                None if options.global => false,
                None => {
                    locked.is_some_and(|locked| locked.address == installable::local_address(other))
                }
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

/// Makes `folder` a link to `source`. Inside a project it is relative, so that it survives a clone.
fn link(source: &Path, folder: &Path, root: &Path) -> io::Result<()> {
    fs::create_dir_all(disk::parent(folder))?;
    let real_parent = disk::parent(folder).canonicalize()?;
    let target = match (source.strip_prefix(root), real_parent.strip_prefix(root)) {
        (Ok(source), Ok(parent)) => {
            let up_to_root: PathBuf = parent.iter().map(|_| "..").collect();
            up_to_root.join(source)
        }
        _ => source.to_owned(),
    };
    if folder.symlink_metadata().is_ok() {
        fs::remove_dir_all(folder)?;
    }
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, folder);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, folder);
}
