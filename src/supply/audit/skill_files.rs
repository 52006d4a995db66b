//! Gathers the files that make up one of a project's skills, wherever they lie.

use std::path::{Path, PathBuf};

use crate::analysis::project::Snapshot;
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::{MAX_FILE, Skill};
use crate::base::disk;
use crate::supply::bundle::{Bundle, File};
use crate::supply::reader::BundleReader;
use crate::supply::selection::Selection;

/// The skill's own files, and those that it inlines or imports.
pub fn read(reader: &BundleReader, snapshot: &Snapshot, skill: &Skill) -> Bundle {
    let root = snapshot.root();
    let folder = root.join(skill.folder());
    let select = |real: &Path| Selection::for_audit(snapshot.ignore_rules_in(real));
    let mut bundle = reader.skill(&root.join(&skill.path), select);

    let inlined = inlined_files(skill, &folder, root);
    for path in inlined.iter().chain(&skill.imports) {
        let is_in_own_folder = skill.form.owns_folder && path.starts_with(&folder);
        if is_in_own_folder {
            continue;
        }
        if let Ok(bytes) = disk::read_limited(path, MAX_FILE) {
            let name = disk::slashed(path.strip_prefix(&folder).unwrap_or(path));
            bundle.files.insert(name, File::non_executable(bytes));
        }
    }

    // The skill's file may be a link out of its folder, which the reader does not follow.
    bundle
        .files
        .entry(disk::file_name(&skill.path).into_owned())
        .or_insert_with(|| File::non_executable(skill.text.as_bytes().to_vec()));
    bundle
}

/// The real path of each `:inline[FILE]` that is in the project.
fn inlined_files(skill: &Skill, folder: &Path, root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for occurrence in directives::occurrences(skill.body()) {
        let Directive::Inline(file) = occurrence.directive else {
            continue;
        };
        let beside_skill = folder.join(file).canonicalize();
        if let Ok(real) = beside_skill.or_else(|_| root.join(file).canonicalize())
            && real.starts_with(root)
        {
            files.push(real);
        }
    }
    files
}
