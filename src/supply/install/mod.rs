//! Puts skills into other agents' folders, and tells how the copies there stand.
//!
//! An install never overwrites a person's edits, and checks every destination before it writes any.

mod installable;
mod plan;
mod prepare;
mod records;
mod scripts;
mod status;

use std::path::{Path, PathBuf};
use std::{fs, io, slice};

pub use installable::Installable;
pub use prepare::{Options, Placement, State};
pub use records::dangling_links;
pub use status::{Outdated, doc, outdated, status};

use crate::analysis::agents::Agent;
use crate::base::disk;
use crate::base::failure::{Failure, Result};
use crate::runtime::Job;
use plan::{PlannedInstall, plan};
use prepare::Prepared;
use records::Records;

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
            ..
        } = prepared;
        if options.link {
            link(disk::parent(&source.file()), &folder, root)
                .map_err(|error| Failure::io("link", &folder, &error))?;
        } else {
            bundle.write_to(&folder)?;
        }
        records.add(folder, bundle.hash(), source.file())?;
        // A skill's agents follow each other in the plan, and it needs only one entry.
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
