//! What differs from a git revision, kept current as files are saved.
//!
//! git is asked once which files may differ. After that only the files that changed on disk are
//! compared with the commit, so a save costs the same in any size of repository.

mod impact;
mod moves;
mod watch;

use std::fs;
use std::ops::Bound;
use std::path::Path;
use std::sync::Arc;

use imbl::OrdMap;

pub use impact::{Impact, SkillChange};
use moves::Moves;
pub use watch::CommitWatcher;

use crate::analysis::project::{Snapshot, is_in_project};
use crate::analysis::skill::{Form, Location, MAX_FILE, Scope, Skill};
use crate::base::disk::RealPath;
use crate::base::failure::Result;
use crate::base::git::Commit;
use crate::base::gitignore::EntryKind;
use crate::base::stage::{Change, ChangeKind, Operation};
use crate::base::{disk, encoding};

pub const HEAD: &str = "HEAD";
/// How many files are held in memory to be compared.
const BATCH: usize = 500;

#[derive(Clone)]
pub struct ChangedFile {
    pub kind: ChangeKind,
    /// As the commit has it. `None` if it is new, or too large to show.
    pub old: Option<Arc<[u8]>>,
}

/// A clone is cheap.
#[derive(Clone)]
pub struct ChangeSet {
    /// As the user wrote it.
    pub revision: String,
    commit: Arc<Commit>,
    pub files: OrdMap<Arc<Path>, ChangedFile>,
    /// The present skills that are new or moved, or that have a changed file.
    pub skills: OrdMap<Arc<Path>, ChangeKind>,
    moves: Moves,
}

impl ChangeSet {
    /// Fails outside a repository, and in one with no commit yet.
    pub fn read(snapshot: &Snapshot, revision: &str) -> Result<Self> {
        let root = snapshot.root();
        let commit = Commit::read(root, Commit::resolve(root, revision)?)?;
        let suspects = commit.possibly_changed()?;
        let mut set = Self {
            revision: revision.to_owned(),
            commit: Arc::new(commit),
            files: OrdMap::new(),
            skills: OrdMap::new(),
            moves: Moves::default(),
        };
        // What the project excludes, or a tool fills, is no part of its changes.
        let is_own = |file: &&Path| {
            let is_gone = root.join(file).symlink_metadata().is_err();
            snapshot.has_file(file) || snapshot.is_link(file) || is_gone
        };
        let own: Vec<_> = suspects.iter().map(|it| &**it).filter(is_own).collect();
        set.update(snapshot, &own)?;
        Ok(set)
    }

    /// Whether the revision names another commit by now, as HEAD does after a commit.
    pub fn is_outdated(&self, root: &Path) -> bool {
        !Commit::resolve(root, &self.revision).is_ok_and(|id| id == self.commit.id)
    }

    /// Compares these files again.
    pub fn update(&mut self, snapshot: &Snapshot, touched: &[&Path]) -> Result<()> {
        let mut touched = touched.to_vec();
        touched.retain(|file| is_in_project(file) && !self.commit.is_in_submodule(file));
        for batch in touched.chunks(BATCH) {
            let mut to_read = batch.to_vec();
            to_read.retain(|file| {
                let is_small = self.commit.size_of(file).is_some_and(|it| it <= MAX_FILE);
                is_small && !self.files.contains_key(*file)
            });
            let mut contents = self.commit.contents(&to_read)?;
            for &file in batch {
                let known = self.files.get(file).and_then(|it| it.old.clone());
                let old = known.or_else(|| contents.remove(file).map(Arc::from));
                match self.compare(snapshot, file, old.as_deref()) {
                    Some(kind) => self.files.insert(file.into(), ChangedFile { kind, old }),
                    None => self.files.remove(file),
                };
            }
        }
        self.update_skills(snapshot, &touched);
        self.update_moves(snapshot);
        Ok(())
    }

    fn compare(&self, snapshot: &Snapshot, file: &Path, old: Option<&[u8]>) -> Option<ChangeKind> {
        let real = snapshot.root().join(file);
        let on_disk = real.symlink_metadata().ok().filter(|it| !it.is_dir());
        match (self.commit.size_of(file), on_disk) {
            (Some(_), None) => Some(ChangeKind::Deleted),
            (None, Some(_)) if is_seen_by_git(snapshot, &real) => Some(ChangeKind::New),
            (Some(_), Some(_)) if !self.is_same(file, &real, old) => Some(ChangeKind::Changed),
            _ => None,
        }
    }

    fn update_skills(&mut self, snapshot: &Snapshot, touched: &[&Path]) {
        let mut skills = Vec::new();
        for &file in touched {
            self.skills.remove(file);
            skills.extend(snapshot.skill_of(file));
        }
        skills.sort_by_key(|skill| &skill.path);
        skills.dedup_by_key(|skill| &skill.path);
        for skill in skills {
            let is_new = (self.files.get(&skill.path)).is_some_and(|it| it.kind == ChangeKind::New);
            if is_new {
                self.skills.insert(skill.path.clone(), ChangeKind::New);
            } else if self.files_of(snapshot, skill).next().is_some() {
                self.skills.insert(skill.path.clone(), ChangeKind::Changed);
            } else {
                self.skills.remove(&skill.path);
            }
        }
    }

    fn update_moves(&mut self, snapshot: &Snapshot) {
        self.moves = Moves::find(snapshot, self);
        for (path, kind) in self.skills.clone() {
            let now = match self.origin_of(&path) {
                _ if kind == ChangeKind::Changed => continue,
                Some(_) => ChangeKind::Moved,
                None => ChangeKind::New,
            };
            if now != kind {
                self.skills.insert(path, now);
            }
        }
    }

    /// Where the commit has a file that came along with a moved skill.
    pub fn origin_of(&self, file: &Path) -> Option<&Arc<Path>> {
        let (origin, _) = self.files.get_key_value(&*self.moves.origin_of(file)?)?;
        let is = |path: &Path, kind| self.files.get(path).is_some_and(|it| it.kind == kind);
        if is(file, ChangeKind::New) && is(origin, ChangeKind::Deleted) {
            Some(origin)
        } else {
            None
        }
    }

    /// How a file differs. One that only came along with its skill does not.
    pub fn kind_of(&self, root: &Path, file: &Path) -> Option<ChangeKind> {
        let Some(origin) = self.origin_of(file) else {
            return Some(self.files.get(file)?.kind);
        };
        if self.is_same(origin, &root.join(file), self.old_bytes(file)) {
            return None;
        }
        Some(ChangeKind::Changed)
    }

    fn is_same(&self, committed: &Path, real: &Path, old: Option<&[u8]>) -> bool {
        match (old, read(real)) {
            // A checkout may have converted its line ends.
            (Some(old), Some(new)) => old == new || without_cr(old).eq(without_cr(&new)),
            _ => self.commit.size_of(committed) == real.symlink_metadata().ok().map(|it| it.len()),
        }
    }

    fn old_bytes(&self, file: &Path) -> Option<&[u8]> {
        let committed = self.origin_of(file).map_or(file, |origin| origin);
        self.files.get(committed)?.old.as_deref()
    }

    /// The skill that the commit has at this path, or that has moved here since.
    fn old_skill(&self, snapshot: &Snapshot, path: &Arc<Path>) -> Option<Skill> {
        let committed = self.origin_of(path).unwrap_or(path);
        let location = Location {
            root: snapshot.root(),
            path: committed.clone(),
            form: Form::of(committed)?,
            scope: Scope::Project,
        };
        Some(Skill::from_bytes(&location, self.old_bytes(path)?.to_vec()))
    }

    /// The skill's changed files, deleted ones included.
    pub fn files_of<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        skill: &'a Skill,
    ) -> impl Iterator<Item = &'a Arc<Path>> {
        let is_its = |file: &&Arc<Path>| {
            snapshot
                .skill_of(file)
                .is_some_and(|it| it.path == skill.path)
        };
        self.files_within(skill.folder()).filter(is_its)
    }

    fn files_within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Arc<Path>> {
        let onwards = (Bound::Included(folder), Bound::Unbounded);
        let paths = self.files.range::<_, Path>(onwards).map(|(path, _)| path);
        paths.take_while(move |path| path.starts_with(folder))
    }

    /// The text that the commit has, for a file that differs from it. A new file had none.
    pub fn old_text(&self, file: &Path) -> Option<String> {
        let is_new = self.files.get(file)?.kind == ChangeKind::New;
        let old = self.old_bytes(file).map(encoding::decode_lossy);
        old.or_else(|| is_new.then(String::new))
    }

    /// From the commit to the file as it is saved. `None` if it is too large to show.
    pub fn change_of(&self, root: &Path, file: &Path) -> Option<Change> {
        let changed = self.files.get(file)?;
        let new = read(&root.join(file));
        let old = self
            .old_bytes(file)
            .map(|old| as_checked_out(old, new.as_deref()));
        let is_whole = (old.is_some() || changed.kind == ChangeKind::New)
            && (new.is_some() || changed.kind == ChangeKind::Deleted);
        is_whole.then(|| Change::write(file, old, new))
    }

    /// The change that puts a file back as the commit has it.
    pub fn revert(&self, root: &Path, file: &Path) -> Option<Change> {
        if self.files.get(file)?.kind == ChangeKind::New && self.origin_of(file).is_none() {
            return Some(Change::removing(root, file));
        }
        let mut change = self.change_of(root, file)?.reversed();
        if root.join(file).is_symlink() || self.commit.is_link(file) {
            change.operation = Operation::Link;
        } else if self.commit.is_executable(file) {
            change.operation = Operation::Program;
        }
        Some(change)
    }
}

/// A file's bytes, or as git has it, a link's target.
fn read(real: &Path) -> Option<Vec<u8>> {
    match fs::read_link(real) {
        Ok(target) => Some(disk::slashed(&target).into_bytes()),
        Err(_) => disk::read_limited(real, MAX_FILE).ok(),
    }
}

/// git keeps LF for a file that it checks out with CRLF.
fn as_checked_out(committed: &[u8], on_disk: Option<&[u8]>) -> Vec<u8> {
    let is_crlf = |bytes| encoding::decode(bytes).is_ok_and(|it| it.is_crlf());
    match str::from_utf8(committed) {
        Ok(text) if !text.contains('\r') && on_disk.is_some_and(is_crlf) => {
            text.replace('\n', "\r\n").into_bytes()
        }
        _ => committed.to_vec(),
    }
}

fn without_cr(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.split(|byte| *byte == b'\n');
    lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line))
}

/// The project also has files that git ignores, and files that lie behind a link.
fn is_seen_by_git(snapshot: &Snapshot, real: &Path) -> bool {
    let folder = disk::parent(real);
    let rules = snapshot.git_rules_in(folder);
    folder.real_path().is_ok_and(|it| it == folder)
        && !rules.ignores_all_of(folder)
        && !rules.ignores(real, EntryKind::File)
}
