//! Gathers the files that make up one of a project's skills, wherever they lie.

use std::path::{Path, PathBuf};

use crate::analysis::check::markdown::link_targets;
use crate::analysis::project::{Snapshot, litter};
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::{MAX_FILE, Skill};
use crate::base::disk::{self, RealPath};
use crate::supply::bundle::{Bundle, File};
use crate::supply::reader::BundleReader;
use crate::supply::selection::Selection;

/// The skill's own files, and those that it inlines, imports, or links to in its plugin.
pub fn read(reader: &BundleReader, snapshot: &Snapshot, skill: &Skill) -> Bundle {
    let root = snapshot.root();
    let folder = root.join(skill.folder());
    let select = |real: &Path| Selection::for_audit(snapshot.ignore_rules_in(real));
    let mut bundle = reader.skill(&root.join(&skill.path), select);

    let inlined = inlined_files(skill, &folder, root);
    let linked = linked_files(snapshot, skill, &bundle);
    for path in inlined.iter().chain(&skill.imports).chain(&linked) {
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

/// The files of its plugin that its markdown links to, and that belong to no skill.
fn linked_files(snapshot: &Snapshot, skill: &Skill, bundle: &Bundle) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for (name, file) in bundle
        .files
        .iter()
        .filter(|(name, _)| name.ends_with(".md"))
    {
        for (_, target) in link_targets(&file.bytes).filter(|(_, target)| target.contains("../")) {
            let target = target.split('#').next().unwrap_or(target);
            let path = disk::normalize(&disk::parent(&skill.folder().join(name)).join(target));
            if is_read_if_linked(snapshot, skill.folder(), &path) {
                files.push(snapshot.root().join(&path));
            }
        }
    }
    files
}

/// Whether the skill in `folder` is audited along with this file, if it links to it.
pub fn is_read_if_linked(snapshot: &Snapshot, folder: &Path, path: &Path) -> bool {
    let real = snapshot.root().join(path);
    let mut plugins = snapshot.plugins().holding(folder);
    plugins.any(|it| path.starts_with(&it.folder))
        && snapshot.has_file(path)
        && snapshot.skill_of(path).is_none()
        && real
            .real_path()
            .is_ok_and(|it| it.starts_with(snapshot.root()))
        && !litter::is_secret(&real)
}

/// The real path of each `:inline[FILE]` that is in the project.
fn inlined_files(skill: &Skill, folder: &Path, root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for occurrence in directives::occurrences(skill.body()) {
        let Directive::Inline(file) = occurrence.directive else {
            continue;
        };
        let beside_skill = folder.join(file).real_path();
        if let Ok(real) = beside_skill.or_else(|_| root.join(file).real_path())
            && real.starts_with(root)
        {
            files.push(real);
        }
    }
    files
}
