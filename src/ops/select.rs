//! Which skills a list of names and paths means.

use std::path::Path;
use std::sync::Arc;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;

/// Each skill once, in the order of their paths. An empty list means all.
pub fn skills<'a>(
    snapshot: &'a Snapshot,
    references: &[impl AsRef<Path>],
) -> Result<Vec<&'a Arc<Skill>>> {
    if references.is_empty() {
        return Ok(snapshot.skills().collect());
    }
    let mut skills = Vec::new();
    for reference in references {
        skills.extend(meant_by(snapshot, reference.as_ref())?);
    }
    skills.sort_by_key(|skill| &skill.path);
    skills.dedup_by_key(|skill| &skill.path);
    Ok(skills)
}

/// The skills in that folder, or else the one of that name, or else those that own that file.
fn meant_by<'a>(snapshot: &'a Snapshot, reference: &Path) -> Result<Vec<&'a Arc<Skill>>> {
    let path = snapshot.locate(reference);
    let within: Vec<_> = snapshot.skills_within(&path).collect();
    if !within.is_empty() {
        return Ok(within);
    }
    match snapshot.find(&reference.to_string_lossy()) {
        Ok(skill) => Ok(vec![skill]),
        Err(_) if snapshot.root().join(&path).symlink_metadata().is_ok() => {
            Ok(snapshot.owners(&path))
        }
        Err(failure) => Err(failure),
    }
}
