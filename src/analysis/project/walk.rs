//! Lists every file under some folders, through links, each real folder once.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use rayon::prelude::*;

use super::exceptions::{self, Exception};
use crate::analysis::skill::{Form, Scope};
use crate::base::diagnostic::{Diagnostic, Pos, rules};
use crate::base::gitignore::{EntryKind, IgnoreRules};
use crate::base::{disk, failure};

/// A folder as the project names it.
#[derive(Clone, Debug)]
pub struct Folder {
    pub path: PathBuf,
    pub scope: Scope,
    /// For its entries.
    pub rules: IgnoreRules,
}

/// Decides which entries belong to the project.
#[derive(Default)]
pub struct Filter {
    /// The top main skill's `{ignore: GLOB}` entries.
    pub excluded: GlobSet,
    /// The real paths that the user named, which count whatever git says.
    pub named: HashSet<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Admitted,
    /// Git ignores it, or it is another checkout. A name that is found nowhere else may be there.
    Ignored,
    /// It is never part of a project.
    Skipped,
}

impl Filter {
    /// `file_type` is `None` for an entry that is gone.
    pub fn admission(
        &self,
        folder: &Folder,
        real: &Path,
        file_type: Option<fs::FileType>,
    ) -> Admission {
        let name = real.file_name().unwrap_or_default();
        let path = folder.path.join(name);
        let is_temporary = [disk::TEMP_PREFIX, ".#"]
            .iter()
            .any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
        let is_skipped_folder =
            file_type.is_some_and(|kind| !kind.is_file()) && disk::is_skipped_folder(name);
        // In a worktree or a submodule, `.git` is a file.
        if is_temporary || is_skipped_folder || name == ".git" || self.excluded.is_match(&path) {
            return Admission::Skipped;
        }
        let Some(kind) = file_type.map(EntryKind::of) else {
            return Admission::Admitted;
        };
        let is_ignored = folder.rules.ignores(real, kind)
            || (kind == EntryKind::Folder && folder.rules.is_other_checkout(real));
        if is_ignored && self.exception(&path, real) == Exception::None {
            Admission::Ignored
        } else {
            Admission::Admitted
        }
    }

    fn exception(&self, path: &Path, real: &Path) -> Exception {
        if self.named.contains(real) {
            Exception::Whole
        } else {
            exceptions::for_entry(path, disk::parent(real))
        }
    }

    /// One of a folder's own folders, once it is admitted.
    fn enter(&self, folder: &Folder, real: &Path) -> Folder {
        let path = folder.path.join(real.file_name().unwrap_or_default());
        let mut rules = folder.rules.inside(real);
        let is_spared = self.named.contains(real)
            || (rules.ignores_all_of(real) && self.exception(&path, real) == Exception::Whole);
        if is_spared {
            rules = rules.sparing_folder(real);
        }
        Folder {
            path,
            scope: folder.scope,
            rules,
        }
    }
}

/// `SKILL.md.txt` is what Notepad saves.
pub fn is_misnamed(name: &OsStr) -> bool {
    [
        "SKILL.md.txt",
        "SKILL.md.md",
        "SKILL.markdown",
        "SKILL.txt",
        "SKILL.mdx",
    ]
    .iter()
    .any(|near| name == *near)
}

struct Entry {
    name: OsString,
    file_type: fs::FileType,
}

fn list(folder: &Path) -> std::io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        entries.push(Entry {
            name: entry.file_name(),
            file_type: entry.file_type()?,
        });
    }
    entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

#[derive(Clone)]
pub struct FoundFile {
    pub path: Arc<Path>,
    pub scope: Scope,
}

/// A link that is still to be followed.
struct Link {
    /// Where the link itself really lies.
    place: PathBuf,
    path: PathBuf,
    scope: Scope,
}

/// What one folder holds.
#[derive(Default)]
struct Listing {
    files: Vec<FoundFile>,
    folders: Vec<(PathBuf, Folder)>,
    links: Vec<Link>,
    problems: Vec<Diagnostic>,
    has_ignored: bool,
}

impl Listing {
    fn of(real: &Path, folder: &Folder, filter: &Filter) -> Self {
        let mut listing = Self::default();
        let entries = match list(real) {
            Ok(entries) => entries,
            Err(error) => {
                let message = format!("cannot list this folder: {}", failure::cause(&error));
                listing
                    .problems
                    .push(problem(&rules::UNREADABLE_FOLDER, &folder.path, message));
                return listing;
            }
        };
        let has_skill_file = || {
            entries
                .iter()
                .any(|entry| entry.name.eq_ignore_ascii_case("skill.md"))
        };
        for entry in &entries {
            let place = real.join(&entry.name);
            match filter.admission(folder, &place, Some(entry.file_type)) {
                Admission::Admitted => {}
                Admission::Ignored => {
                    listing.has_ignored = true;
                    continue;
                }
                Admission::Skipped => continue,
            }
            let path = folder.path.join(&entry.name);
            if is_misnamed(&entry.name) && !has_skill_file() {
                let message = "no agent reads a file of this name; rename it to SKILL.md".into();
                listing
                    .problems
                    .push(problem(&rules::FILE_NAME, &path, message));
            }
            if entry.file_type.is_symlink() {
                listing.links.push(Link {
                    place,
                    path,
                    scope: folder.scope,
                });
            } else if entry.file_type.is_dir() {
                let inner = filter.enter(folder, &place);
                listing.folders.push((place, inner));
            } else {
                listing.files.push(FoundFile {
                    path: path.into(),
                    scope: folder.scope,
                });
            }
        }
        listing
    }
}

fn problem(rule: &'static rules::Rule, path: &Path, message: String) -> Diagnostic {
    Diagnostic::new(rule, &path.into(), Pos::START, message)
}

pub struct Walk<'a> {
    filter: &'a Filter,
    /// The project folder and the rules in it, from which those of a link's target are found.
    root: &'a Path,
    root_rules: &'a IgnoreRules,
    pub found: Found,
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<FoundFile>,
    /// By real path, which is how the watcher reports a change.
    pub folders: HashMap<PathBuf, Folder>,
    /// Each link's real place, and where it leads.
    pub links: HashMap<PathBuf, PathBuf>,
    pub problems: Vec<Diagnostic>,
    pub has_ignored: bool,
}

impl<'a> Walk<'a> {
    pub fn new(filter: &'a Filter, root: &'a Path, root_rules: &'a IgnoreRules) -> Self {
        Self {
            filter,
            root,
            root_rules,
            found: Found::default(),
        }
    }

    /// Adds a folder that was named or linked to, and so counts even where git ignores it.
    pub fn add_root(&mut self, real: PathBuf, path: PathBuf, scope: Scope) {
        let folder = self.named_folder(&real, path, scope);
        self.add(real, folder);
    }

    /// Adds one of the folders in a folder that an earlier walk found.
    pub fn add_inner(&mut self, parent: &Folder, real: PathBuf) {
        let folder = self.filter.enter(parent, &real);
        self.add(real, folder);
    }

    fn named_folder(&self, real: &Path, path: PathBuf, scope: Scope) -> Folder {
        let mut rules = self.root_rules.down_to(self.root, real);
        if self.filter.named.contains(real) || rules.ignores_all_of(real) {
            rules = rules.sparing_folder(real);
        }
        Folder { path, scope, rules }
    }

    /// Links come last, so that a folder keeps its real name if it has one.
    fn add(&mut self, real: PathBuf, folder: Folder) {
        let mut links = VecDeque::new();
        self.descend(real, folder, &mut links);
        while let Some(link) = links.pop_front() {
            self.follow(link, &mut links);
        }
    }

    fn follow(&mut self, link: Link, links: &mut VecDeque<Link>) {
        let Link { place, path, scope } = link;
        let target = match fs::canonicalize(&place) {
            Ok(target) => target,
            Err(error) => {
                let written = fs::read_link(&place).unwrap_or_default();
                let message = format!(
                    "this link to {} leads nowhere: {}",
                    written.display(),
                    failure::cause(&error)
                );
                self.found
                    .problems
                    .push(problem(&rules::BAD_SYMLINK, &path, message));
                let target = disk::normalize(&disk::parent(&place).join(written));
                self.found.links.insert(place, target);
                // It is still listed, as broken, so that the skill does not just vanish.
                if Form::of(&path).is_some() {
                    self.found.files.push(FoundFile {
                        path: path.into(),
                        scope,
                    });
                }
                return;
            }
        };
        self.found.links.insert(place.clone(), target.clone());
        if !target.is_dir() {
            self.found.files.push(FoundFile {
                path: path.into(),
                scope,
            });
        } else if place.starts_with(&target) {
            let message = "this link makes a loop: it leads to a folder that contains it".into();
            self.found
                .problems
                .push(problem(&rules::BAD_SYMLINK, &path, message));
        } else if !self.found.folders.contains_key(&target) {
            let folder = self.named_folder(&target, path, scope);
            self.descend(target, folder, links);
        }
    }

    fn descend(&mut self, real: PathBuf, folder: Folder, links: &mut VecDeque<Link>) {
        let mut level = vec![(real, folder)];
        while !level.is_empty() {
            level.retain(|(real, _)| !self.found.folders.contains_key(real));
            let listed: Vec<_> = level
                .par_drain(..)
                .map(|(real, folder)| (Listing::of(&real, &folder, self.filter), real, folder))
                .collect();
            for (listing, real, folder) in listed {
                self.found.files.extend(listing.files);
                self.found.problems.extend(listing.problems);
                self.found.has_ignored |= listing.has_ignored;
                self.found.folders.insert(real, folder);
                links.extend(listing.links);
                level.extend(listing.folders);
            }
        }
    }
}
