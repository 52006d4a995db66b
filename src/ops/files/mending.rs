//! Turns a relocation into a proposal, with every edit that goes with it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::edits::apply;
use super::places::{self, Places};
use super::relocation::{Move, Original, Relocation};
use super::{editable_files, recordings, symlinks};
use crate::analysis::skill::generated_from;
use crate::base::diagnostic::Pos;
use crate::base::disk::slashed;
use crate::base::encoding;
use crate::base::stage::{Change, Proposal};
use crate::base::text::{find_word, short_hash};
use crate::model::renaming::Replacement;

/// What a relocation does to one file's text.
pub struct Mended {
    /// Where the file is now.
    pub path: Arc<Path>,
    pub old: Vec<u8>,
    pub new: Vec<u8>,
    /// The paths in it that are spelt anew.
    pub paths: BTreeSet<Replacement>,
    /// The lines that still have the old name.
    leftover_lines: Vec<usize>,
}

impl Relocation<'_> {
    pub fn propose(mut self, title: String) -> Proposal {
        let root = self.snapshot.root();
        let mirrors = symlinks::mirrors_to_rename(&self);
        self.moves.extend(mirrors);
        let mut changes = Vec::new();
        for Move { from, to } in &self.moves {
            changes.push(match self.original {
                Original::Moved => Change::moving(root, from, to),
                Original::Kept => Change::copying(root, from, to),
            });
        }
        let files = editable_files(self.snapshot, Path::new(""));
        let files: Vec<_> = files.filter(|file| self.may_edit(file)).collect();
        let mut mended: Vec<_> = files.par_iter().filter_map(|it| self.mend(it)).collect();
        let mut notes = self.notes(&mended);
        self.keep_modules_fresh(&mut mended);
        mended.retain(|file| file.old != file.new);

        let recordings = recordings::carry_over(&self, &mended, &mut notes);
        for Mended { path, old, new, .. } in mended {
            changes.push(Change::write(self.new_path(&path), Some(old), Some(new)));
        }
        changes.extend(symlinks::relink(&self));
        changes.extend(recordings);
        Proposal {
            title,
            notes,
            changes,
            ..Proposal::default()
        }
    }

    /// `None` for a file that has nothing to do with the relocation.
    fn mend(&self, file: &Arc<Path>) -> Option<Mended> {
        let bytes = self.snapshot.current_bytes(file).ok()?;
        let decoded = encoding::decode(&bytes);
        let text = match &decoded {
            Ok(decoded) => &decoded.text,
            Err(invalid) if invalid.is_binary() => return None,
            Err(invalid) => &invalid.lossy_text,
        };
        if !self.is_moved(file) && !self.is_mentioned_in(text) && !self.is_own_file(file) {
            return None;
        }
        // An installed copy is its installer's to change.
        let owner = self.snapshot.skill_of(file);
        if owner.is_some_and(|it| self.snapshot.is_installed_copy(it)) && !self.is_moved(file) {
            return None;
        }
        let mut mended = Mended {
            path: file.clone(),
            old: bytes.to_vec(),
            new: bytes.to_vec(),
            paths: BTreeSet::new(),
            leftover_lines: Vec::new(),
        };
        let mut edits = self.path_edits(file, text);
        let Ok(decoded) = &decoded else {
            // It cannot be saved, so it is only pointed out.
            let lines = edits
                .iter()
                .map(|it| Pos::of_offset(text, it.range.start).line);
            let lines: BTreeSet<_> = lines.chain(self.lines_with_old_name(text)).collect();
            mended.leftover_lines = lines.into_iter().collect();
            return Some(mended);
        };
        mended.paths.extend(edits.iter().map(|edit| Replacement {
            was: text[edit.range.clone()].to_owned(),
            now: edit.text.clone(),
        }));
        edits.extend(self.name_edits(file, text, &edits));
        let new_text = apply(text, edits);
        mended.leftover_lines = self.lines_with_old_name(&new_text);
        if new_text != *text {
            mended.new = decoded.encode(&new_text);
        }
        Some(mended)
    }

    fn lines_with_old_name(&self, text: &str) -> Vec<usize> {
        let Some(name) = &self.name else {
            return Vec::new();
        };
        let lines = text.lines().zip(1..);
        let with_name = lines.filter(|(line, _)| find_word(line, name.old).next().is_some());
        with_name.map(|(_, number)| number).collect()
    }

    /// A compiled module carries the hash of its markdown, and would go stale with any edit.
    fn keep_modules_fresh(&self, mended: &mut Vec<Mended>) {
        let mut stamps = Vec::new();
        for file in mended.iter().filter(|file| file.old != file.new) {
            if let Some(skill) = self.snapshot.at(&file.path)
                && let Some(module) = skill.compiled.as_ref().filter(|it| it.fresh)
            {
                stamps.push((module, short_hash(&file.new)));
            }
        }
        for (module, new_hash) in stamps {
            let index = mended.iter().position(|file| file.path == module.path);
            let index = index.unwrap_or_else(|| {
                mended.push(self.unmended(&module.path));
                mended.len() - 1
            });
            let file = &mut mended[index];
            if let Ok(decoded) = encoding::decode(&file.new)
                && let Some(old_hash) = generated_from(&decoded.text)
            {
                file.new = decoded.encode(&decoded.text.replacen(old_hash, &new_hash, 1));
            }
        }
    }

    fn unmended(&self, path: &Arc<Path>) -> Mended {
        let bytes = self.snapshot.read_bytes(path).unwrap_or_default();
        Mended {
            path: path.clone(),
            old: bytes.clone(),
            new: bytes,
            paths: BTreeSet::new(),
            leftover_lines: Vec::new(),
        }
    }

    fn notes(&self, mended: &[Mended]) -> Vec<String> {
        let leftovers = |file: &Mended| Places {
            file: self.new_path(&file.path),
            lines: file.leftover_lines.clone(),
        };
        let (valid, invalid): (Vec<_>, Vec<_>) = mended
            .iter()
            .partition(|file| encoding::decode(&file.old).is_ok());
        let mut notes = Vec::from_iter(places::note(
            "Not mended, since the file is not valid text",
            invalid.into_iter().map(leftovers).collect(),
        ));
        if let Some(name) = &self.name {
            let heading = format!("Left as they are, with `{}`", name.old);
            notes.extend(places::note(
                &heading,
                valid.into_iter().map(leftovers).collect(),
            ));
            if name.skill.form.owns_folder && name.skill.folder().as_os_str().is_empty() {
                notes.push("The folder keeps its name, since it is the project's own.".into());
            }
        }
        if let Some(name) = &self.name
            && self.original == Original::Moved
        {
            let namesakes = self.snapshot.namesakes(name.old).iter();
            for copy in namesakes.filter(|it| self.snapshot.is_installed_copy(it)) {
                let folder = slashed(copy.folder());
                notes.push(format!(
                    "The installed copy in {folder} keeps the old name."
                ));
            }
        }
        notes
    }
}
