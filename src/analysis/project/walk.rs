//! Lists every file under some folders, through links, each real folder once.

use std::collections::{HashMap, VecDeque};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use rayon::prelude::*;

use super::filter::{Admission, Filter, Folder};
use crate::analysis::skill::{Form, Scope};
use crate::base::diagnostic::{Diagnostic, Pos, Rule, rules};
use crate::base::disk::RealPath;
use crate::base::gitignore::IgnoreRules;
use crate::base::{disk, failure};

/// The result of a walk.
#[derive(Default)]
pub struct Found {
    pub files: Vec<FoundFile>,
    /// By real path.
    pub folders: HashMap<PathBuf, Folder>,
    /// Each link's real place, and where it leads.
    pub links: HashMap<PathBuf, PathBuf>,
    pub problems: Vec<Diagnostic>,
    /// Something was left out because git ignores it.
    pub has_ignored: bool,
}

#[derive(Clone)]
pub struct FoundFile {
    pub path: Arc<Path>,
    pub scope: Scope,
}

impl FoundFile {
    pub fn new(path: PathBuf, scope: Scope) -> Self {
        let path = path.into();
        Self { path, scope }
    }
}

struct PendingFolder {
    real: PathBuf,
    standing: Standing,
}

enum Standing {
    /// It counts, and its rules are known.
    Entered(Folder),
    /// Its path is admitted by this folder above it. Its entries decide the rest.
    Below(Arc<Folder>),
}

/// A link that is still to be followed.
struct PendingLink {
    /// Where the link itself really lies.
    place: PathBuf,
    path: PathBuf,
    scope: Scope,
}

pub struct Walk<'a> {
    filter: &'a Filter,
    /// The project folder and the rules in it, from which those of any other folder are found.
    root: &'a Path,
    root_rules: &'a IgnoreRules,
    links: VecDeque<PendingLink>,
    pub found: Found,
}

impl<'a> Walk<'a> {
    pub fn new(filter: &'a Filter, root: &'a Path, root_rules: &'a IgnoreRules) -> Self {
        Self {
            filter,
            root,
            root_rules,
            links: VecDeque::new(),
            found: Found::default(),
        }
    }

    pub fn add_project(&mut self) {
        let folder = self.chosen_folder(self.root.to_owned(), PathBuf::new(), Scope::Project);
        self.add(folder);
    }

    /// Adds a folder besides the project's, if it exists.
    pub fn add_root(&mut self, path: &Path, scope: Scope) {
        if let Ok(real) = self.root.join(path).real_path() {
            let folder = self.chosen_folder(real, path.to_owned(), scope);
            self.add(folder);
        }
    }

    /// Adds a subfolder of a folder that an earlier walk found.
    pub fn add_subfolder(&mut self, parent: &Folder, real: PathBuf) {
        let folder = self.filter.enter(parent, &real, parent.rules.inside(&real));
        let standing = Standing::Entered(folder);
        self.add(PendingFolder { real, standing });
    }

    /// A folder that was named or linked to, and so counts even where git ignores it.
    fn chosen_folder(&self, real: PathBuf, path: PathBuf, scope: Scope) -> PendingFolder {
        let mut rules = self.root_rules.down_to(self.root, &real);
        if self.filter.named.contains(&real) || rules.ignores_all_of(&real) {
            rules = rules.sparing_folder(&real);
        }
        let standing = Standing::Entered(Folder { path, scope, rules });
        PendingFolder { real, standing }
    }

    /// Links come last, so that a folder keeps its real name if it has one.
    fn add(&mut self, folder: PendingFolder) {
        self.descend(folder);
        while let Some(link) = self.links.pop_front() {
            self.follow(link);
        }
    }

    /// Lists a folder and all below it, each level in parallel. Links are only queued.
    fn descend(&mut self, top: PendingFolder) {
        let mut level = vec![top];
        while !level.is_empty() {
            level.retain(|pending| !self.found.folders.contains_key(&pending.real));
            let listings: Vec<_> = level
                .par_iter()
                .map(|pending| Listing::of(pending, self.filter))
                .collect();
            let mut next_level = Vec::new();
            for (pending, listing) in level.into_iter().zip(listings) {
                if let Some(folder) = listing.folder {
                    self.found.folders.insert(pending.real, folder);
                }
                self.found.files.extend(listing.files);
                self.found.problems.extend(listing.problems);
                self.found.has_ignored |= listing.has_ignored;
                self.links.extend(listing.links);
                next_level.extend(listing.folders);
            }
            level = next_level;
        }
    }

    fn follow(&mut self, link: PendingLink) {
        let target = match link.place.real_path() {
            Ok(target) => target,
            Err(error) => return self.add_dangling(link, &error),
        };
        let PendingLink { place, path, scope } = link;
        let is_loop = place.starts_with(&target);
        self.found.links.insert(place, target.clone());
        if !target.is_dir() {
            self.found.files.push(FoundFile::new(path, scope));
        } else if is_loop {
            let message = "this link makes a loop: it leads to a folder that contains it";
            let problem = problem(&rules::BAD_SYMLINK, &path, message);
            self.found.problems.push(problem);
        } else if !self.found.folders.contains_key(&target) {
            let folder = self.chosen_folder(target, path, scope);
            self.descend(folder);
        }
    }

    fn add_dangling(&mut self, link: PendingLink, error: &io::Error) {
        let PendingLink { place, path, scope } = link;
        let written = fs::read_link(&place).unwrap_or_default();
        let message = format!(
            "this link to {} leads nowhere: {}",
            written.display(),
            failure::cause(error)
        );
        let target = disk::normalize(&disk::parent(&place).join(written));
        let mut problem = problem(&rules::BAD_SYMLINK, &path, &message);
        let missing = target.strip_prefix(self.root).unwrap_or(&target);
        problem.set_missing(missing.to_owned(), None);
        self.found.problems.push(problem);
        // The target is noted, so that its return is seen.
        self.found.links.insert(place, target);
        // A skill is still listed, as broken, so that it does not just vanish.
        if Form::of(&path).is_some() {
            self.found.files.push(FoundFile::new(path, scope));
        }
    }
}

/// What one folder holds.
#[derive(Default)]
struct Listing {
    /// `None` if it turned out not to belong.
    folder: Option<Folder>,
    files: Vec<FoundFile>,
    folders: Vec<PendingFolder>,
    links: Vec<PendingLink>,
    problems: Vec<Diagnostic>,
    has_ignored: bool,
}

impl Listing {
    fn of(pending: &PendingFolder, filter: &Filter) -> Self {
        let mut listing = Self::default();
        let entries = sorted_entries(&pending.real);
        let Some(folder) = pending.enter(filter, entries.as_deref().ok()) else {
            listing.has_ignored = true;
            return listing;
        };
        let folder = Arc::new(folder);
        let entries = entries.unwrap_or_else(|error| {
            let message = format!("cannot list this folder: {}", failure::cause(&error));
            let problem = problem(&rules::UNREADABLE_FOLDER, &folder.path, &message);
            listing.problems.push(problem);
            Vec::new()
        });
        for entry in &entries {
            let real = pending.real.join(&entry.name);
            match filter.admission_by_path(&folder, &real, Some(entry.file_type)) {
                Admission::Admitted => {}
                Admission::Ignored => {
                    listing.has_ignored = true;
                    continue;
                }
                Admission::Skipped => continue,
            }
            let path = folder.path.join(&entry.name);
            let scope = folder.scope;
            if is_misnamed(&entry.name) && !entries.iter().any(Entry::is_skill_md) {
                let message = "no agent reads a file of this name; rename it to SKILL.md";
                let problem = problem(&rules::FILE_NAME, &path, message);
                listing.problems.push(problem);
            }
            if entry.file_type.is_symlink() {
                let place = real;
                listing.links.push(PendingLink { place, path, scope });
            } else if entry.file_type.is_dir() {
                let standing = Standing::Below(folder.clone());
                listing.folders.push(PendingFolder { real, standing });
            } else {
                listing.files.push(FoundFile::new(path, scope));
            }
        }
        listing.folder = Some(Arc::unwrap_or_clone(folder));
        listing
    }
}

impl PendingFolder {
    /// `None` for another checkout. Going by its entries spares three looks at the disk for nearly
    /// every folder.
    fn enter(&self, filter: &Filter, entries: Option<&[Entry]>) -> Option<Folder> {
        let parent = match &self.standing {
            Standing::Entered(folder) => return Some(folder.clone()),
            Standing::Below(parent) => parent,
        };
        let rules = if entries.is_some_and(|entries| !entries.iter().any(Entry::is_gits)) {
            parent.rules.inside_plain(&self.real)
        } else if filter.is_other_checkout(parent, &self.real) {
            return None;
        } else {
            parent.rules.inside(&self.real)
        };
        Some(filter.enter(parent, &self.real, rules))
    }
}

struct Entry {
    name: OsString,
    file_type: fs::FileType,
}

impl Entry {
    /// In any letter case, as some file systems would find them.
    fn is_gits(&self) -> bool {
        self.name.eq_ignore_ascii_case(".git") || self.name.eq_ignore_ascii_case(".gitignore")
    }

    fn is_skill_md(&self) -> bool {
        self.name.eq_ignore_ascii_case("skill.md")
    }
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<Entry>> {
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

/// Whether a file was evidently meant to be `SKILL.md`. `SKILL.md.txt` is what Notepad saves.
pub fn is_misnamed(name: &OsStr) -> bool {
    const NEAR_MISSES: [&str; 5] = [
        "SKILL.md.txt",
        "SKILL.md.md",
        "SKILL.markdown",
        "SKILL.txt",
        "SKILL.mdx",
    ];
    NEAR_MISSES.iter().any(|near| name == *near)
}

fn problem(rule: &'static Rule, path: &Path, message: &str) -> Diagnostic {
    Diagnostic::new(rule, &path.into(), Pos::START, message)
}
