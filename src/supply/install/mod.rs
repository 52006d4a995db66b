//! Puts skills into other agents' folders, and tells how the copies there stand.
//!
//! An install never overwrites a person's edits, and checks every destination before it writes any.

mod changes;
mod copies;
mod installable;
mod merge;
mod plan;
mod prepare;
mod records;
mod scripts;
mod status;

use std::path::{Path, PathBuf};
use std::{fs, io, slice};

pub use changes::CopyChanges;
pub use copies::{InstalledCopy, copies_of};
pub use installable::Installable;
pub use prepare::{Options, Placement, State};
pub use records::{Records, dangling_links};
pub use status::{Outdated, doc, outdated, status};

use crate::analysis::agents::Agent;
use crate::analysis::project::names::LOCK_FILE;
use crate::base::disk::{self, RealPath};
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Result};
use crate::base::gitignore::{EntryKind, IgnoreRules};
use crate::runtime::Job;
use crate::supply::lock::LockFile;
use plan::{PlannedInstall, plan};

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
    if let Some(first) = plan.first()
        && plan.iter().all(PlannedInstall::is_the_source)
    {
        first.refuse("is itself the only copy here; `vault add` takes it from its source")?;
    }
    for planned in plan.iter().filter(|it| !it.is_the_source()) {
        planned.check_destination(root, options)?;
        planned.check_nothing_is_lost(root, &records, options)?;
    }

    let mut placements = Vec::new();
    for planned in plan {
        if !planned.is_the_source() {
            carry_out(job, &planned, root, &mut records, options)?;
        }
        placements.push(Placement {
            state: State::Same,
            ..planned.prepared.placement
        });
    }
    if !options.global && IgnoreRules::at(root).ignores(&root.join(LOCK_FILE), EntryKind::File) {
        let notice =
            format!("git ignores {LOCK_FILE}, so a clone cannot restore what is installed");
        job.events.say(Speaker::Notice, &notice);
    }
    Ok(placements)
}

fn carry_out(
    job: &Job,
    planned: &PlannedInstall,
    root: &Path,
    records: &mut Records,
    options: Options,
) -> Result<()> {
    let PlannedInstall { source, prepared } = planned;
    let Placement {
        name, path, state, ..
    } = &prepared.placement;
    let folder = &prepared.folder;
    if let Some(target) = planned.users_link(records) {
        let target = target.display();
        if *state == State::Same && !options.link {
            job.events.say(
                Speaker::Notice,
                &format!("{path} stays a link to {target}, which is up to date"),
            );
            return Ok(());
        }
        job.events.say(
            Speaker::Notice,
            &format!("{path} was a link to {target}, and is replaced"),
        );
    } else if folder.is_symlink() && !options.link {
        job.events.say(
            Speaker::Notice,
            &format!("{path} was a link, and is now a copy"),
        );
    }
    let hash = prepared.bundle.content_hash();
    if options.link {
        link(disk::parent(&source.file()), folder, root)
            .map_err(|error| Failure::io("link", folder, &error))?;
    } else {
        prepared.bundle.write_to(folder)?;
        records.keep_version(&prepared.bundle)?;
    }
    records.add(folder.clone(), prepared.bundle.hash(), source.file())?;
    if !options.link {
        records.note_version(folder, &hash)?;
    }
    if !options.global {
        let mut lock = LockFile::read(root)?;
        source.record_in(&mut lock, root, name);
        lock.record_copy(name, path, Some(hash));
        lock.write(root)?;
    }
    tracing::debug!(skill = %name, %path, "installed");
    Ok(())
}

/// Makes `folder` a link to `source`. Inside a project it is relative, so that it survives a clone.
fn link(source: &Path, folder: &Path, root: &Path) -> io::Result<()> {
    fs::create_dir_all(disk::parent(folder))?;
    let real_parent = disk::parent(folder).real_path()?;
    let target = match (source.strip_prefix(root), real_parent.strip_prefix(root)) {
        (Ok(source), Ok(parent)) => {
            let up_to_root: PathBuf = parent.iter().map(|_| "..").collect();
            up_to_root.join(source)
        }
        _ => source.to_owned(),
    };
    // The link is made before the copy goes, since on Windows that needs a privilege.
    let new = folder.with_file_name(format!("{}link", disk::TEMP_PREFIX));
    disk::write_link(&new, &target).map_err(|failure| io::Error::other(failure.message))?;
    if folder.symlink_metadata().is_ok() {
        fs::remove_dir_all(folder)?;
    }
    fs::rename(new, folder)
}
