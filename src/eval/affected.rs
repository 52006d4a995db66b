//! Which skills' tests a change to some files can alter.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use crate::analysis::cascade::Cascade;
use crate::analysis::cases;
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Form, Scope, Skill};
use crate::base::disk;

/// The skill, its chain and middleware, what it may call, and so on down.
fn reach(snapshot: &Snapshot, skill: &Arc<Skill>) -> Vec<Cascade> {
    let (mut found, mut open, mut seen) = (Vec::new(), vec![skill.clone()], BTreeSet::new());
    while let Some(next) = open.pop() {
        if next.scope != Scope::Library && seen.insert(next.path.clone()) {
            let cascade = found.push_mut(Cascade::resolve(snapshot, &next));
            open.extend(cascade.involved().cloned());
            open.extend(
                tools::grants(snapshot, cascade)
                    .into_iter()
                    .filter_map(|grant| grant.callee),
            );
        }
    }
    found
}

/// `changed` is relative to the project, and may hold files that are gone.
pub fn among<'a>(
    snapshot: &Snapshot,
    skills: impl IntoIterator<Item = &'a Arc<Skill>>,
    changed: &[PathBuf],
) -> Vec<Arc<Skill>> {
    // Nothing says any more what a deleted skill was to the others, and a context skill reaches any.
    let reaches_all = changed.iter().any(|path| {
        Form::of(path).is_some()
            && snapshot.at(path).map_or(!snapshot.has(path), |skill| {
                skill.role == Some(crate::analysis::skill::Role::Context)
            })
    });
    let owners: BTreeSet<_> = changed
        .iter()
        .flat_map(|path| snapshot.owners(path))
        .map(|skill| &skill.path)
        .collect();
    let real: BTreeSet<_> = changed
        .iter()
        .map(|path| disk::normalize(&snapshot.root().join(path)))
        .collect();
    // What a skill reads at run time cannot be known, but it most likely names it.
    let loose = changed
        .iter()
        .filter(|path| snapshot.owners(path).is_empty());
    let names = AhoCorasick::new(loose.map(|path| disk::file_name(path).into_owned()));
    let is_touched = |skill: &Skill| {
        let inlined =
            crate::analysis::skill::directives::find(skill.body()).filter_map(|(_, directive)| {
                match directive {
                    crate::analysis::skill::directives::Directive::Inline(file) => Some(
                        disk::normalize(&snapshot.root().join(skill.folder()).join(file)),
                    ),
                    _ => None,
                }
            });
        owners.contains(&skill.path)
            || names
                .as_ref()
                .map_or(true, |names| names.is_match(&*skill.text))
            || inlined
                .chain(skill.imports.iter().cloned())
                .any(|file| real.contains(&file))
    };
    let lies_under = |folder: &Path| {
        changed
            .iter()
            .any(|path| path.starts_with(disk::normalize(folder)))
    };
    let has_changed_case = |skill: &Skill| {
        cases::of(snapshot, skill).iter().any(|case| {
            case.plugin
                .as_ref()
                .is_some_and(|plugin| lies_under(&plugin.root))
                || case.files.iter().any(|file| {
                    [skill.folder(), Path::new("")]
                        .iter()
                        .any(|base| lies_under(&base.join(file)))
                })
        })
    };
    let is_affected = |skill: &&Arc<Skill>| {
        reaches_all
            || reach(snapshot, skill)
                .iter()
                .any(|cascade| is_touched(cascade.skill()))
            || has_changed_case(skill)
    };
    skills.into_iter().filter(is_affected).cloned().collect()
}
