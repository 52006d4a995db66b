//! Create, rename, move, duplicate and remove a skill, or a file in one.
//!
//! Each operation only gives a proposal, which `review` applies and can undo. Whatever referred to
//! the old name or place is mended in the same proposal, and its notes say what is left.

mod edits;
mod manifests;
mod mending;
mod places;
mod recordings;
mod relocation;
mod remove;
mod symlinks;

use std::path::{Path, PathBuf, is_separator};
use std::sync::Arc;

pub use relocation::Original;
pub use remove::remove;

use crate::analysis::cases;
use crate::analysis::check::spec::name_fault;
use crate::analysis::project::{Snapshot, is_in_project, library};
use crate::analysis::skill::Skill;
use crate::base::disk::{self, slashed};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::{Change, Proposal};
use relocation::{Move, NameChange, Relocation};

/// Keeps a new folder in git, which tracks only files.
const FOLDER_KEEPER: &str = ".gitkeep";

/// What an operation works on.
#[derive(Clone)]
pub enum Subject {
    Skill(Arc<Skill>),
    /// A file or a folder.
    Path(PathBuf),
}

impl Subject {
    /// A skill by its name or path, or else a file or a folder.
    pub fn find(snapshot: &Snapshot, reference: &str) -> Result<Self> {
        // Not through `locate`, which would follow a link to the file that it leads to.
        let mut typed = disk::normalize(Path::new(reference));
        // Its folder may be named through a link, as `/tmp` is on macOS.
        if typed.is_absolute()
            && let Ok(folder) = disk::resolve(disk::parent(&typed))
        {
            typed = folder.join(typed.file_name().unwrap_or_default());
        }
        let path = typed.strip_prefix(snapshot.root()).unwrap_or(&typed);
        let on_disk = snapshot.root().join(path);
        let is_link = on_disk.is_symlink() && snapshot.by_qualified_name(reference).is_none();
        match snapshot.find(reference) {
            Ok(skill) if !is_link => Ok(Self::Skill(skill.clone())),
            Err(not_found) if on_disk.symlink_metadata().is_err() => Err(not_found),
            _ => Ok(Self::Path(path.to_owned())),
        }
    }

    /// The name of a skill, or the path of anything else.
    pub fn name(&self) -> String {
        match self {
            Self::Skill(skill) => skill.name.clone(),
            Self::Path(path) => slashed(path),
        }
    }

    /// The folder that it lies in.
    pub fn folder(&self) -> &Path {
        match self {
            Self::Skill(skill) if skill.form.owns_folder => disk::parent(skill.folder()),
            Self::Skill(skill) => skill.folder(),
            Self::Path(path) => disk::parent(path),
        }
    }

    /// The last part of its path, without the suffix of a one-file skill.
    pub fn last_name(&self) -> String {
        match self {
            Self::Skill(skill) => skill.implied_name.clone(),
            Self::Path(path) => disk::file_name(path).into_owned(),
        }
    }

    /// The files and folders that it consists of. A skill that is the whole project has none.
    fn entries(&self, snapshot: &Snapshot) -> Result<Vec<PathBuf>> {
        let mut entries = match self {
            Self::Path(path) => vec![path.clone()],
            Self::Skill(skill) if skill.form.owns_folder => vec![skill.folder().to_owned()],
            Self::Skill(skill) => {
                let folder = skill.folder();
                let files = snapshot
                    .files_of(skill)
                    .into_iter()
                    .chain([skill.path.clone()]);
                let entry_of = |file: Arc<Path>| {
                    Some(folder.join(disk::relative(folder, &file).iter().next()?))
                };
                files.filter_map(entry_of).collect()
            }
        };
        entries.dedup();
        for entry in &entries {
            let real_folder = snapshot.root().join(disk::parent(entry));
            if library::at(entry).is_some() || entry.starts_with(library::ROOT) {
                return Err(Kind::Denied.because(format!("`{}` is built in", self.name())));
            }
            if entry
                .iter()
                .any(|name| name == ".git" || name == ".skilldeck")
            {
                return Err(usage(entry, "is no file of the project"));
            }
            if !is_in_project(entry) || disk::refuse_outside(snapshot.root(), &real_folder).is_err()
            {
                let message = format!("{} lies outside the project", slashed(entry));
                return Err(Kind::Denied.because(message));
            }
        }
        entries.retain(|entry| !entry.as_os_str().is_empty());
        Ok(entries)
    }

    /// A bare name stays in the same folder. A path starts from the project, and one that ends with
    /// a slash keeps the name.
    pub fn destination(&self, typed: &str) -> PathBuf {
        if typed.ends_with(is_separator) {
            disk::normalize(&Path::new(typed).join(self.last_name()))
        } else if typed.contains(is_separator) {
            disk::normalize(Path::new(typed))
        } else {
            disk::normalize(&self.folder().join(typed))
        }
    }
}

/// Renames, moves or duplicates. `typed` is as for [`Subject::destination`].
pub fn relocate(
    snapshot: &Snapshot,
    subject: &Subject,
    typed: &str,
    original: Original,
) -> Result<Proposal> {
    let relocation = plan_relocation(snapshot, subject, typed, original)?;
    let verb = match (original, &relocation.name) {
        (Original::Kept, _) => "copy",
        (Original::Moved, None) if typed.contains(is_separator) => "move",
        (Original::Moved, _) => "rename",
    };
    let destination = typed.trim_start_matches("./");
    // `name` may be the new one already, and then it is the folder that is renamed.
    let old = match subject.name() {
        name if name == destination => subject.last_name(),
        name => name,
    };
    Ok(relocation.propose(format!("{verb} of {old} to {destination}")))
}

/// Fails as [`relocate`] would for a wrong name or place, but reads no file.
pub fn check_destination(
    snapshot: &Snapshot,
    subject: &Subject,
    typed: &str,
    original: Original,
) -> Result<()> {
    plan_relocation(snapshot, subject, typed, original).map(drop)
}

fn plan_relocation<'a>(
    snapshot: &'a Snapshot,
    subject: &'a Subject,
    typed: &str,
    original: Original,
) -> Result<Relocation<'a>> {
    if typed.is_empty() {
        return Err(Kind::Usage.because("give a new name"));
    }
    let entries = subject.entries(snapshot)?;
    let destination = subject.destination(typed);
    let new_name = disk::file_name(&destination).into_owned();
    let old_name = subject.last_name();
    let mut relocation = Relocation {
        snapshot,
        original,
        moves: Vec::new(),
        name: None,
    };
    if let Subject::Skill(skill) = subject {
        refuse_linked(snapshot, skill)?;
        let is_only_moved = typed.contains(is_separator) && new_name == old_name;
        if !is_only_moved {
            relocation.name = name_change(snapshot, skill, &new_name, original)?;
        }
    }
    for from in entries {
        // A one-file skill has several entries, whose names all start with its own.
        let ending = disk::file_name(&from).replacen(&old_name, "", 1);
        let to = destination.with_file_name(format!("{new_name}{ending}"));
        if to != from || original == Original::Kept {
            refuse_place(snapshot, &to)?;
            if to.starts_with(&from) {
                return Err(usage(&to, "lies inside what would be moved"));
            }
            relocation.moves.push(Move { from, to });
        }
    }
    if relocation.moves.is_empty() && (relocation.name.is_none() || original == Original::Kept) {
        let message = format!("`{}` cannot go there; give another name", subject.name());
        return Err(Kind::Usage.because(message));
    }
    Ok(relocation)
}

fn name_change<'a>(
    snapshot: &Snapshot,
    skill: &'a Arc<Skill>,
    new: &str,
    original: Original,
) -> Result<Option<NameChange<'a>>> {
    if let Some(fault) = name_fault(new) {
        return Err(Kind::Usage.because(format!("the name `{new}` {fault}")));
    }
    let plugin_of = |skill: &Skill| snapshot.plugins().of(skill).map(|it| it.name.clone());
    let is_rival = |other: &&Arc<Skill>| {
        let is_itself = other.path == skill.path && original == Original::Moved;
        let is_mirror = other.is_link || snapshot.is_installed_copy(other);
        !is_itself
            && !is_mirror
            && other.scope == skill.scope
            && plugin_of(other) == plugin_of(skill)
    };
    if let Some(rival) = snapshot.namesakes(new).iter().find(is_rival) {
        return Err(usage(&rival.path, &format!("has the name `{new}` already")));
    }
    // If `name` has been edited already, the others still know the skill by its folder's.
    let old = if skill.name == new {
        &skill.implied_name
    } else {
        &skill.name
    };
    if old == new {
        return Ok(None);
    }
    let new = new.to_owned();
    Ok(Some(NameChange { skill, old, new }))
}

/// Renaming a link would edit the skill that it leads to, and leave that skill's folder behind.
fn refuse_linked(snapshot: &Snapshot, skill: &Skill) -> Result<()> {
    let file = snapshot.root().join(&skill.path);
    match disk::resolve(&file) {
        Ok(real) if real != file => {
            let real = slashed(real.strip_prefix(snapshot.root()).unwrap_or(&real));
            Err(usage(
                &skill.path,
                &format!("is a link; the skill itself is {real}"),
            ))
        }
        _ => Ok(()),
    }
}

fn refuse_place(snapshot: &Snapshot, path: &Path) -> Result<()> {
    let is_skipped = path.iter().any(disk::is_skipped_folder);
    let root = snapshot.root();
    if !is_in_project(path) || path.as_os_str().is_empty() {
        Err(usage(path, "does not lie in the project"))
    } else if is_skipped {
        Err(usage(path, "lies in a folder that skilldeck skips"))
    } else if disk::exists_as_spelt(&root.join(path)) {
        Err(usage(path, "exists already"))
    } else if let Some(file) = path.ancestors().skip(1).find(|it| root.join(it).is_file()) {
        Err(usage(file, "is a file, and no folder"))
    } else {
        Ok(())
    }
}

fn usage(path: &Path, fault: &str) -> Failure {
    Kind::Usage.because(format!("{} {fault}", slashed(path)))
}

/// An empty file, or a folder if `typed` ends with a slash. The path starts from the project.
pub fn create(snapshot: &Snapshot, typed: &str) -> Result<Proposal> {
    let mut path = disk::normalize(Path::new(typed));
    refuse_place(snapshot, &path)?;
    let mut title = format!("new file {}", slashed(&path));
    if typed.ends_with(is_separator) {
        title = format!("new folder {}", slashed(&path));
        path.push(FOLDER_KEEPER);
    }
    Ok(Proposal {
        title,
        notes: Vec::new(),
        changes: vec![Change::write(path, None, Some(Vec::new()))],
        ..Proposal::default()
    })
}

/// The project's own files that a person edits, at or under `place`. A link is left out, since its
/// target is there too or is not the project's.
pub fn editable_files<'a>(
    snapshot: &'a Snapshot,
    place: &'a Path,
) -> impl Iterator<Item = &'a Arc<Path>> {
    let links = snapshot.links();
    let is_linked = move |file: &Path| {
        let at_or_before = links.partition_point(|link| *link <= file);
        (links[..at_or_before].last()).is_some_and(|link| disk::is_at_or_under(file, link))
    };
    let files = snapshot.files_within(place);
    files.filter(move |file| !cases::is_recording(file) && !is_linked(file))
}
