//! Lists every file under some folders, through links, each real folder once.

use std::collections::{HashMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, Pos, rules};
use crate::disk::is_skipped_folder;
use crate::skill::{Form, Scope};
use crate::{disk, failure};

/// A folder as the project names it.
#[derive(Clone, Debug)]
pub struct Folder {
    pub path: PathBuf,
    pub scope: Scope,
}

#[derive(Default)]
pub struct Walk {
    pub files: Vec<(Arc<Path>, Scope)>,
    /// By real path, which is how the watcher reports a change.
    pub folders: HashMap<PathBuf, Folder>,
    /// Each link's real place, and where it leads.
    pub links: HashMap<PathBuf, PathBuf>,
    pub problems: Vec<Diagnostic>,
}

pub fn is_ignored(path: &Path, ignore: &GlobSet) -> bool {
    (!ignore.is_empty() && ignore.is_match(path))
        || path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(disk::TEMP_PREFIX.as_bytes()))
}

/// `SKILL.md.txt` is what Notepad saves.
pub fn is_misnamed(name: &OsStr) -> bool {
    ["SKILL.md.txt", "SKILL.md.md", "SKILL.markdown", "SKILL.txt", "SKILL.mdx"].iter().any(|near| name == *near)
}

fn list(folder: &Path) -> std::io::Result<Vec<(OsString, fs::FileType)>> {
    let mut entries = fs::read_dir(folder)?
        .map(|entry| entry.and_then(|e| Ok((e.file_name(), e.file_type()?))))
        .collect::<Result<Vec<_>, _>>()?;
    entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

impl Walk {
    /// Adds a folder and all below it. Links come last, so that a folder keeps its real name if it has one.
    pub fn add(&mut self, real: PathBuf, folder: Folder, ignore: &GlobSet) {
        let mut links = VecDeque::new();
        self.descend(real, folder, ignore, &mut links);
        while let Some((place, link)) = links.pop_front() {
            match fs::canonicalize(&place) {
                Ok(target) if target.is_dir() => {
                    self.links.insert(place.clone(), target.clone());
                    if place.starts_with(&target) {
                        self.warn(
                            &rules::BAD_SYMLINK,
                            &link.path,
                            "this link makes a loop: it leads to a folder that contains it".into(),
                        );
                    } else {
                        self.descend(target, link, ignore, &mut links);
                    }
                }
                Ok(target) => {
                    self.links.insert(place, target);
                    self.files.push((link.path.into(), link.scope));
                }
                Err(error) => {
                    let target = fs::read_link(&place).unwrap_or_default();
                    self.warn(
                        &rules::BAD_SYMLINK,
                        &link.path,
                        format!("this link to {} leads nowhere: {}", target.display(), failure::cause(&error)),
                    );
                    self.links.insert(place.clone(), disk::normalize(&disk::parent(&place).join(target)));
                    // It is still listed, as broken, so that the skill does not just vanish.
                    if Form::of(&link.path).is_some() {
                        self.files.push((link.path.into(), link.scope));
                    }
                }
            }
        }
    }

    fn descend(&mut self, real: PathBuf, folder: Folder, ignore: &GlobSet, links: &mut VecDeque<(PathBuf, Folder)>) {
        let mut level = vec![(real, folder)];
        while !level.is_empty() {
            level.retain(|(real, _)| !self.folders.contains_key(real));
            let listed: Vec<_> = level.par_drain(..).map(|(real, folder)| (list(&real), real, folder)).collect();
            for (entries, real, folder) in listed {
                let entries = entries.unwrap_or_else(|error| {
                    self.warn(
                        &rules::UNREADABLE_FOLDER,
                        &folder.path,
                        format!("cannot list this folder: {}", failure::cause(&error)),
                    );
                    Vec::new()
                });
                for (name, kind) in &entries {
                    let (path, scope) = (folder.path.join(name), folder.scope);
                    if is_ignored(&path, ignore)
                        || (!kind.is_file() && is_skipped_folder(name))
                        || name.as_encoded_bytes().starts_with(b".#")
                    {
                        continue;
                    }
                    if is_misnamed(name) && !entries.iter().any(|(other, _)| other.eq_ignore_ascii_case("skill.md")) {
                        self.warn(
                            &rules::FILE_NAME,
                            &path,
                            "no agent reads a file of this name; rename it to SKILL.md".into(),
                        );
                    }
                    match kind {
                        _ if kind.is_symlink() => links.push_back((real.join(name), Folder { path, scope })),
                        _ if kind.is_dir() => level.push((real.join(name), Folder { path, scope })),
                        _ => self.files.push((path.into(), scope)),
                    }
                }
                self.folders.insert(real, folder);
            }
        }
    }

    fn warn(&mut self, rule: &'static rules::Rule, path: &Path, message: String) {
        self.problems.push(Diagnostic::new(rule, &path.into(), Pos::START, message));
    }
}
