//! Make the fixes that keep what a skill's author meant.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::check::{Request, outside_skills};
use super::select;
use crate::analysis::check;
use crate::analysis::check::fix::{Choice, Fixed};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{MAX_FILE, Skill};
use crate::base::diagnostic::{Diagnostic, rules};
use crate::base::disk::{self, RealPath};
use crate::base::failure::{Failure, Result};
use crate::base::stage::{Change, Operation, Proposal};
use crate::base::text::count;

#[derive(Default)]
pub struct Fixes {
    pub files: Vec<FixedFile>,
    /// Files that have fixes, and that a link leads to outside the project. They are left alone.
    pub outside: Vec<Arc<Path>>,
}

pub struct FixedFile {
    pub change: Change,
    /// The title of each fix that was made.
    pub made: Vec<String>,
}

/// Works out the fixes, and writes nothing.
pub fn plan(snapshot: &Snapshot, request: &Request) -> Result<Fixes> {
    let skills = select::skills(snapshot, &request.paths)?;
    let mut findings = check::skills(snapshot, &skills);
    findings.extend(outside_skills(snapshot, &request.paths));
    let ignored = &request.ignored_rules;
    plan_among(snapshot, findings, &|found| {
        !ignored.iter().any(|name| name == found.rule.name)
    })
}

/// The fixes for just these findings, to review as one change.
pub fn propose(snapshot: &Snapshot, chosen: &[Diagnostic]) -> Result<Proposal> {
    let identity = |it: &Diagnostic| (it.path.clone(), it.rule.name, it.message.clone());
    let identities: HashSet<_> = chosen.iter().map(identity).collect();
    // The files are checked again, since a fix holds only for the text that it was found in.
    let files: BTreeSet<_> = chosen.iter().map(|found| &*found.path).collect();
    let mut skills: Vec<&Arc<Skill>> = Vec::new();
    skills.extend(files.into_iter().filter_map(|file| snapshot.skill_of(file)));
    skills.dedup_by_key(|skill| &skill.path);
    let mut findings = check::skills(snapshot, &skills);
    findings.extend(check::outside_skills(snapshot));
    let fixes = plan_among(snapshot, findings, &|it| identities.contains(&identity(it)))?;

    let made: usize = fixes.files.iter().map(|file| file.made.len()).sum();
    let mut proposal = Proposal {
        title: format!("fix of {}", count(made, "finding")),
        ..Proposal::default()
    };
    for path in &fixes.outside {
        let note = format!("{} lies outside the project.", disk::slashed(path));
        proposal.notes.push(note);
    }
    proposal.changes = fixes.files.into_iter().map(|file| file.change).collect();
    Ok(proposal)
}

fn plan_among(snapshot: &Snapshot, mut all: Vec<Diagnostic>, is_chosen: Choice) -> Result<Fixes> {
    all.retain(|found| found.fix.is_some() && is_chosen(found));
    Diagnostic::sort_and_dedup(&mut all);
    let mut by_file: Vec<_> = all.chunk_by(|a, b| a.path == b.path).collect();
    // A file that links lead to is fixed once, by its own path if it has findings there.
    by_file.sort_by_key(|findings| snapshot.is_link(&findings[0].path));
    let mut seen = HashSet::new();
    let mut fixes = Fixes::default();
    by_file.retain(|findings| {
        let path = &findings[0].path;
        if !may_write(snapshot, &findings[0]) {
            fixes.outside.push(path.clone());
            return false;
        }
        let real = snapshot.root().join(path).real_path();
        real.map_or(true, |real| seen.insert(real))
    });
    let fixed = by_file.into_par_iter();
    let fixed = fixed.map(|findings| fix_file(snapshot, findings, is_chosen));
    fixes.files = fixed.collect::<Result<_>>()?;
    fixes.files.retain(|file| !file.made.is_empty());
    fixes
        .files
        .sort_by(|a, b| a.change.path.cmp(&b.change.path));
    Ok(fixes)
}

fn may_write(snapshot: &Snapshot, found: &Diagnostic) -> bool {
    let file = snapshot.root().join(&found.path);
    if found.rule == &rules::BAD_SYMLINK {
        return disk::refuse_outside(snapshot.root(), disk::parent(&file)).is_ok();
    }
    let skill = snapshot.skill_of(&found.path);
    skill.is_some_and(|skill| snapshot.may_write(&found.path, skill.scope))
}

fn fix_file(snapshot: &Snapshot, findings: &[Diagnostic], is_chosen: Choice) -> Result<FixedFile> {
    let first = &findings[0];
    let path = &*first.path;
    let file = snapshot.root().join(path);
    let cannot_read = |error| Failure::io("read", &file, &error);
    if first.rule == &rules::BAD_SYMLINK
        && let (Some(fix), Some(meant)) = (&first.fix, first.found_at())
    {
        let old = fs::read_link(&file).map_err(cannot_read)?;
        let new = disk::relative(disk::parent(path), meant);
        return Ok(FixedFile {
            change: Change::relink(path, &old, &new),
            made: vec![fix.title.clone()],
        });
    }
    let old = disk::read_limited(&file, MAX_FILE).map_err(cannot_read)?;
    let Fixed { bytes, made } = match snapshot.at(path) {
        Some(skill) => check::fix::apply_chosen(snapshot, skill, old.clone(), is_chosen),
        None => check::fix::apply_to_other_file(findings, old.clone()),
    };
    let change = Change::write(path, Some(old), Some(bytes));
    Ok(FixedFile { change, made })
}

/// The titles of some fixes as a short list, each once.
pub fn describe(made: &[String]) -> String {
    const MAX_TITLES: usize = 5;
    let distinct: IndexSet<_> = made.iter().map(String::as_str).collect();
    let mut titles: Vec<_> = distinct.into_iter().collect();
    let unlisted = titles.split_off(titles.len().min(MAX_TITLES)).len();
    match unlisted {
        0 => titles.join(", "),
        _ => format!("{}, and {unlisted} more", titles.join(", ")),
    }
}

impl Fixes {
    pub fn write(&self, snapshot: &Snapshot) -> Result<()> {
        for FixedFile { change, .. } in &self.files {
            let file = snapshot.root().join(&change.path);
            let bytes = change.new.as_deref().unwrap_or_default();
            if change.operation == Operation::Link {
                disk::write_link(&file, Path::new(&*String::from_utf8_lossy(bytes)))?;
            } else {
                disk::write_atomic(&file, bytes)?;
            }
        }
        Ok(())
    }
}
