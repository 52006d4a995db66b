//! Keeps recordings good through a rename. [`Renaming`] says how.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::mending::Mended;
use super::relocation::Relocation;
use crate::analysis::cases;
use crate::analysis::skill::Skill;
use crate::base::stage::Change;
use crate::base::text::{count, replace_word};
use crate::base::{config, disk, encoding};
use crate::eval::recording::{self, Fingerprint};
use crate::model::renaming::{Renaming, Replacement};

/// The changes to the recordings of every skill that the relocation touches.
pub fn carry_over(
    relocation: &Relocation,
    mended: &[Mended],
    notes: &mut Vec<String>,
) -> Vec<Change> {
    let snapshot = relocation.snapshot;
    let mut touched = BTreeMap::new();
    let moved = relocation.moves.iter().map(|it| &*it.from);
    for path in mended.iter().map(|file| &*file.path).chain(moved) {
        let skills = snapshot.skills_within(path).chain(snapshot.skill_of(path));
        touched.extend(skills.map(|skill| (&skill.path, skill)));
    }
    let mut changes = Vec::new();
    let mut going_stale = 0;
    for skill in touched
        .into_values()
        .filter(|it| relocation.may_edit(&it.path))
    {
        let mut recorded = cases::of(snapshot, skill);
        recorded.retain(|case| snapshot.has_file(&recording::path(skill, case)));
        if recorded.is_empty() {
            continue;
        }
        let renaming = renaming_of(relocation, mended, skill);
        for case in recorded {
            if case.lets_model_choose() && relocation.name.is_some() {
                going_stale += 1;
            } else {
                let file = recording::path(skill, &case);
                changes.extend(note_in(relocation, &file, &renaming));
            }
        }
    }
    if going_stale > 0 {
        notes.push(format!(
            "{} will be stale, since the model chooses a skill by its name there.",
            count(going_stale, "recording")
        ));
    }
    changes
}

fn renaming_of(relocation: &Relocation, mended: &[Mended], skill: &Arc<Skill>) -> Renaming {
    let snapshot = relocation.snapshot;
    let mut own = snapshot.files_of(skill);
    own.push(skill.path.clone());
    let own: Vec<_> = mended.iter().filter(|it| own.contains(&it.path)).collect();
    let new_hash = |file: &Path, old_hash: &String| {
        let edited = own.iter().find(|it| *it.path == *file);
        edited.map_or_else(|| old_hash.clone(), |it| encoding::content_hash(&it.new))
    };

    let before = Fingerprint::of(snapshot, skill);
    let new_file = relocation.new_path(&skill.path);
    let mut after = Fingerprint {
        text: new_hash(&skill.path, &before.text),
        files: BTreeMap::new(),
    };
    for (name, hash) in &before.files {
        let file = skill.folder().join(name);
        let new_name = disk::relative(disk::parent(&new_file), &relocation.new_path(&file));
        after.files.insert(new_name, new_hash(&file, hash));
    }
    let paths: BTreeSet<_> = own.iter().flat_map(|file| &file.paths).cloned().collect();
    Renaming {
        fingerprint: Replacement {
            was: before.to_string(),
            now: after.to_string(),
        },
        paths: paths.into_iter().collect(),
        name: relocation.name.as_ref().map(|name| Replacement {
            was: name.old.to_owned(),
            now: name.new.clone(),
        }),
    }
}

/// `None` if the recording needs no change, or does not read and so was of no use before either.
fn note_in(relocation: &Relocation, file: &Path, renaming: &Renaming) -> Option<Change> {
    let real = relocation.snapshot.root().join(file);
    let mut recording = recording::load_with_renamings(&real).ok()?;
    let original = recording.clone();
    let turns = recording
        .conversations
        .iter_mut()
        .flat_map(|it| &mut it.turns);
    for call in turns.flat_map(|turn| &mut turn.calls) {
        if let Some(name) = renaming.name.as_ref().filter(|name| name.was == call.name) {
            call.name = name.now.clone();
        }
        call.arguments = with_new_paths(relocation, renaming, &call.arguments);
    }
    if renaming.fingerprint.was != renaming.fingerprint.now || !renaming.paths.is_empty() {
        recording.renamings.push(renaming.clone());
    }
    if recording == original {
        return None;
    }
    let old = std::fs::read(&real).ok()?;
    let new = config::versioned_json(&recording).ok()?;
    Some(Change::write(
        relocation.new_path(file),
        Some(old),
        Some(new),
    ))
}

/// The replayed calls must find their files where they now lie.
fn with_new_paths(relocation: &Relocation, renaming: &Renaming, arguments: &str) -> String {
    let mut arguments = arguments.to_owned();
    let mut replace_path = |old: &str, new: &str| {
        arguments = replace_word(&arguments, old, new);
    };
    for path in &renaming.paths {
        replace_path(&path.was, &path.now);
    }
    for moved in &relocation.moves {
        let in_project = |path: &Path| format!("{{{{project}}}}/{}", disk::slashed(path));
        replace_path(&in_project(&moved.from), &in_project(&moved.to));
    }
    arguments
}
