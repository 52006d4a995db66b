//! Removes a skill or a file, with the links and the manifests' entries that lead to it.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::places::{self, Places};
use super::{Subject, editable_files, manifests, symlinks};
use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::{folder_of_manifest, is_manifest};
use crate::analysis::references::names::Named;
use crate::analysis::references::paths;
use crate::base::diagnostic::Pos;
use crate::base::disk::{self, slashed};
use crate::base::encoding;
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::text::count;

/// What is removed goes to `.skilldeck/trash`, from where an undo brings it back.
pub fn remove(snapshot: &Snapshot, subject: &Subject) -> Result<Proposal> {
    let mut removal = Removal {
        snapshot,
        subject,
        entries: subject.entries(snapshot)?,
    };
    if removal.entries.is_empty() {
        return Err(Kind::Usage.because("that is the whole project, and is not removed"));
    }
    let mut notes = Vec::from_iter(removal.other_skills_note());
    removal.add_links();
    notes.extend(removal.references_note());
    let root = snapshot.root();
    let entries = removal.entries.iter();
    let mut changes: Vec<_> = entries.map(|it| Change::removing(root, it)).collect();
    changes.extend(removal.manifest_changes());
    Ok(Proposal {
        title: format!("removal of {}", subject.name()),
        notes,
        changes,
        ..Proposal::default()
    })
}

struct Removal<'a> {
    snapshot: &'a Snapshot,
    subject: &'a Subject,
    entries: Vec<PathBuf>,
}

impl Removal<'_> {
    fn takes(&self, path: &Path) -> bool {
        let mut entries = self.entries.iter();
        entries.any(|entry| disk::is_at_or_under(path, entry))
    }

    fn add_links(&mut self) {
        for link in symlinks::all(self.snapshot) {
            if self.takes(&link.target) && !self.takes(link.place) {
                self.entries.push(link.place.to_owned());
            }
        }
    }

    fn other_skills_note(&self) -> Option<String> {
        let entries = self.entries.iter();
        let inside = entries.flat_map(|entry| self.snapshot.skills_within(entry));
        let is_subject = |path| matches!(self.subject, Subject::Skill(it) if it.path == path);
        let others = inside.filter(|skill| !is_subject(skill.path.clone()));
        let lines: Vec<_> = others
            .map(|skill| format!("\n  {}", slashed(&skill.path)))
            .collect();
        let skills = count(lines.len(), "skill");
        (!lines.is_empty()).then(|| format!("It takes with it {skills}:{}", lines.concat()))
    }

    fn manifest_changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        for file in self.snapshot.plugins().manifests().keys() {
            let folder = folder_of_manifest(file);
            let is_removed = |path: &str| self.takes(&disk::normalize(&folder.join(path)));
            if !self.takes(file)
                && !self.snapshot.is_link(file)
                && let Ok(old) = self.snapshot.read_bytes(file)
                && let Ok(decoded) = encoding::decode(&old)
            {
                let text = manifests::without_entries(&decoded.text, &is_removed);
                if text != decoded.text {
                    changes.push(Change::write(
                        &**file,
                        Some(old),
                        Some(decoded.encode(&text)),
                    ));
                }
            }
        }
        changes
    }

    /// What to write in their place is for the author to say.
    fn references_note(&self) -> Option<String> {
        let files = editable_files(self.snapshot, Path::new(""));
        let others = files.filter(|file| !self.takes(file) && !is_manifest(file));
        let others: Vec<_> = others.collect();
        let all = others.par_iter().map(|file| self.references_in(file));
        places::note("Still referring to it", all.collect())
    }

    fn references_in(&self, file: &Path) -> Places {
        let text = encoding::decode_lossy(&self.snapshot.current_bytes(file).unwrap_or_default());
        let last_name = self.subject.last_name();
        let mut offsets = Vec::new();
        if text.contains(&last_name) {
            let found = paths::find(self.snapshot, file, &text, |it| it.contains(&last_name));
            let dead = found.iter().filter(|it| self.takes(&it.target));
            offsets.extend(dead.map(|it| it.range.start));
        }
        if let Subject::Skill(skill) = self.subject
            && text.contains(&skill.name)
        {
            let named = Named {
                skill,
                name: &skill.name,
                plugin: self.snapshot.plugins().of(skill).map(|it| &*it.name),
            };
            let mut ranges = named.bare_references(file, &text);
            ranges.extend(named.qualified_references(&text));
            offsets.extend(ranges.iter().map(|range| range.start));
        }
        offsets.sort_unstable();
        let line_of = |offset| Pos::of_offset(&text, offset).line;
        let mut lines: Vec<_> = offsets.into_iter().map(line_of).collect();
        lines.dedup();
        let file = file.to_owned();
        Places { file, lines }
    }
}
