//! The symbolic links that a move touches, such as `.claude/skills/NAME`.

use std::fs;
use std::path::{Path, PathBuf};

use super::relocation::{Move, Original, Relocation};
use crate::analysis::project::Snapshot;
use crate::base::disk;
use crate::base::stage::Change;

pub struct Link<'a> {
    pub place: &'a Path,
    written: PathBuf,
    /// As the project names it.
    pub target: PathBuf,
}

pub fn all(snapshot: &Snapshot) -> Vec<Link<'_>> {
    let root = snapshot.root();
    let mut links = Vec::new();
    for place in snapshot.links() {
        if let Ok(written) = fs::read_link(root.join(place)) {
            let target = disk::normalize(&disk::parent(place).join(&written));
            links.push(Link {
                place,
                target: target.strip_prefix(root).unwrap_or(&target).to_owned(),
                written,
            });
        }
    }
    links
}

/// A link that stands for the skill in an agent's folder must have the skill's name too.
pub fn mirrors_to_rename(relocation: &Relocation) -> Vec<Move> {
    let Some(name) = &relocation.name else {
        return Vec::new();
    };
    let skill = name.skill;
    if relocation.original == Original::Kept || !skill.form.owns_folder {
        return Vec::new();
    }
    let mut moves = Vec::new();
    for link in all(relocation.snapshot) {
        let mirror = if link.target == skill.folder() {
            link.place
        } else if link.target == *skill.path {
            disk::parent(link.place)
        } else {
            continue;
        };
        let to = mirror.with_file_name(&name.new);
        if mirror.file_name() == skill.folder().file_name()
            && !relocation.is_moved(mirror)
            && !disk::exists_as_spelt(&relocation.snapshot.root().join(&to))
        {
            let from = mirror.to_owned();
            moves.push(Move { from, to });
        }
    }
    moves
}

/// Points each link to where its target will be.
pub fn relink(relocation: &Relocation) -> Vec<Change> {
    let root = relocation.snapshot.root();
    let mut changes = Vec::new();
    for link in all(relocation.snapshot) {
        let place = relocation.new_path(link.place);
        let target = root.join(relocation.new_path(&link.target));
        let folder = root.join(disk::parent(&place));
        let target = disk::normalize(&target);
        let still_holds = disk::normalize(&folder.join(&link.written)) == target;
        if still_holds || !relocation.may_edit(link.place) {
            continue;
        }
        let new = if link.written.is_absolute() {
            target
        } else {
            disk::relative(&folder, &target)
        };
        changes.push(Change::relink(place, &link.written, &new));
    }
    changes
}
