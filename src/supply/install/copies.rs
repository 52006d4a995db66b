//! Finds the installed copies of a skill, and tells whether a person has edited one.

use std::path::{Path, PathBuf};

use super::prepare::{Options, shown_path, skills_folder};
use super::records::Records;
use crate::analysis::agents::{Agent, MODELS};
use crate::base::config::Home;
use crate::base::disk::{self, RealPath};
use crate::supply::bundle::Bundle;
use crate::supply::export::before_switches;

pub struct InstalledCopy {
    pub name: String,
    pub agent: Agent,
    pub folder: PathBuf,
    /// The folder, as it is shown to the user.
    pub shown: String,
    /// It lies in one of the user's folders, and not in the project.
    pub is_global: bool,
}

/// The copies that skilldeck made, and in the project those that the lock file names. A skill that
/// is written in an agent's folder is no copy.
pub fn copies_of(name: &str, home: &Home, root: &Path, records: &Records) -> Vec<InstalledCopy> {
    let mut copies: Vec<InstalledCopy> = Vec::new();
    // A lock file may hold any name.
    if Path::new(name).file_name() != Some(name.as_ref()) {
        return copies;
    }
    let locked = records.locked_skill(name);
    let source = locked
        .filter(|it| it.is_local)
        .and_then(|it| root.join(&it.address).real_path().ok());
    for global in [false, true] {
        for model in MODELS {
            let options = Options {
                global,
                ..Options::default()
            };
            let Ok(folder) =
                skills_folder(home, root, model.agent, options).map(|it| it.join(name))
            else {
                continue;
            };
            let real = real_entry(&folder);
            let is_installed =
                records.source_of(&folder).is_some() || (!global && locked.is_some());
            let is_source = source.as_ref().is_some_and(|it| it.starts_with(&real))
                || records
                    .source_of(&folder)
                    .is_some_and(|file| file.starts_with(&real));
            let is_known = copies.iter().any(|it| real_entry(&it.folder) == real);
            if is_installed && !is_source && !is_known && folder.symlink_metadata().is_ok() {
                copies.push(InstalledCopy {
                    name: name.to_owned(),
                    agent: model.agent,
                    shown: shown_path(root, &folder),
                    folder,
                    is_global: global,
                });
            }
        }
    }
    copies
}

/// An agent's whole folder may be a link, to another agent's or to where the skills are written.
pub fn real_entry(folder: &Path) -> PathBuf {
    match disk::resolve(disk::parent(folder)) {
        Ok(parent) => parent.join(folder.file_name().unwrap_or_default()),
        Err(_) => folder.to_owned(),
    }
}

/// Whether the files in `folder` are as some install left them. `next` is what would replace them.
pub fn is_unedited(
    folder: &Path,
    files: &Bundle,
    next: &Bundle,
    root: &Path,
    records: &Records,
) -> bool {
    let content = files.content_hash();
    if let Some(updated) = records.updated_to(folder) {
        return content == updated || content == next.content_hash();
    }
    if records.wrote(folder, &files.hash())
        || records.wrote(folder, &files.without_litter().hash())
        || content == next.content_hash()
    {
        return true;
    }
    let Some(locked) = records.locked_skill(&disk::file_name(folder)) else {
        return false;
    };
    // The lock's own hash is that of the source, without the switch that an install may add.
    locked.copies.get(&shown_path(root, folder)) == Some(&content)
        || (files.lock_hash_covers_replacement(next)
            && (locked.is_of(files) || before_switches(files).iter().any(|it| locked.is_of(it))))
}
