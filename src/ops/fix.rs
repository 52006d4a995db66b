//! Make the fixes that keep what a skill's author meant.

use std::sync::Arc;

use super::check::Request;
use super::select;
use crate::analysis::check;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{MAX_FILE, Skill};
use crate::base::disk;
use crate::base::failure::{Failure, Result};
use crate::base::stage::Change;

#[derive(Default)]
pub struct Fixes {
    pub files: Vec<FixedFile>,
    /// Skills that have fixes, and that a link leads to outside the project. They are left alone.
    pub outside: Vec<Arc<Skill>>,
}

pub struct FixedFile {
    pub change: Change,
    /// The title of each fix that was made.
    pub made: Vec<String>,
}

/// Works out the fixes, and writes nothing.
pub fn plan(snapshot: &Snapshot, request: &Request) -> Result<Fixes> {
    let skills = select::skills(snapshot, &request.paths)?;
    let mut paths = Vec::new();
    for found in check::skills(snapshot, &skills) {
        if found.fix.is_some() {
            paths.push(found.path);
        }
    }
    paths.dedup();

    let mut fixes = Fixes::default();
    for skill in paths.iter().filter_map(|path| snapshot.at(path)) {
        if !snapshot.may_write(skill) {
            fixes.outside.push(skill.clone());
            continue;
        }
        let file = snapshot.root().join(&skill.path);
        let bytes = disk::read_limited(&file, MAX_FILE)
            .map_err(|error| Failure::io("read", &file, &error))?;
        let fixed = check::fix::apply_except(snapshot, skill, bytes, &request.ignored_rules);
        if !fixed.made.is_empty() {
            fixes.files.push(FixedFile {
                change: Change::to(snapshot.root(), &*skill.path, fixed.bytes),
                made: fixed.made,
            });
        }
    }
    Ok(fixes)
}

impl Fixes {
    pub fn write(&self, snapshot: &Snapshot) -> Result<()> {
        for FixedFile { change, .. } in &self.files {
            let bytes = change.new.as_deref().unwrap_or_default();
            disk::write_atomic(&snapshot.root().join(&change.path), bytes)?;
        }
        Ok(())
    }
}
