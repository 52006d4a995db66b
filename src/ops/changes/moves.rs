//! Tells a skill that was renamed or moved from one that was removed and another that was added.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use imbl::OrdMap;

use super::ChangeSet;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Form, Skill};
use crate::base::disk;
use crate::base::stage::ChangeKind;

/// By a skill's folder, the one that the commit has it in. A skill of one file has no folder, so
/// there it is the file.
#[derive(Clone, Default)]
pub struct Moves(OrdMap<PathBuf, PathBuf>);

impl Moves {
    /// A new skill is an old one if it has the same description or the same body.
    pub(super) fn find(snapshot: &Snapshot, changes: &ChangeSet) -> Self {
        let skill_files = |kind| {
            let files = changes.files.iter().filter(move |(_, it)| it.kind == kind);
            files
                .map(|(path, _)| path)
                .filter(|it| Form::of(it).is_some())
        };
        let new: Vec<_> = skill_files(ChangeKind::New)
            .filter_map(|it| snapshot.at(it))
            .collect();
        let mut moves = Self::default();
        if new.is_empty() {
            return moves;
        }
        let gone =
            skill_files(ChangeKind::Deleted).filter_map(|it| changes.old_skill(snapshot, it));
        let mut by_text = HashMap::<String, Arc<Skill>>::new();
        for skill in gone.map(Arc::new) {
            for text in telling_texts(&skill) {
                by_text.insert(text.to_owned(), skill.clone());
            }
        }
        for skill in new {
            let Some(old) = telling_texts(skill).find_map(|text| by_text.get(text).cloned()) else {
                continue;
            };
            for text in telling_texts(&old) {
                by_text.remove(text);
            }
            if old.path.file_name() == skill.path.file_name() && skill.form.owns_folder {
                moves.0.insert(skill.folder().into(), old.folder().into());
            } else {
                moves
                    .0
                    .insert(skill.path.to_path_buf(), old.path.to_path_buf());
            }
        }
        moves
    }

    /// Where the file would have been, if it lies in something that has moved.
    pub fn origin_of(&self, file: &Path) -> Option<PathBuf> {
        let (new, old) = file.ancestors().find_map(|it| self.0.get_key_value(it))?;
        disk::moved(file, new, old)
    }
}

fn telling_texts(skill: &Skill) -> impl Iterator<Item = &str> {
    let texts = [skill.description.trim(), skill.body().trim()];
    texts.into_iter().filter(|text| !text.is_empty())
}
