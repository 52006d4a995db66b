//! Applies the safe fixes to a skill until none is left.

use std::sync::Arc;

use crate::cascade::Cascade;
use crate::encoding::Decoded;
use crate::project::Snapshot;
use crate::skill::Skill;

/// More rounds than this, beyond one for each finding, would mean that two fixes undo each other.
const MAX_ROUNDS: usize = 100;

pub struct Fixed {
    pub bytes: Vec<u8>,
    /// The titles of the fixes made, in order.
    pub made: Vec<String>,
}

pub fn apply(snapshot: &Snapshot, skill: &Skill, bytes: Vec<u8>) -> Fixed {
    apply_except(snapshot, skill, bytes, &[])
}

/// One fix at a time, reading the file again after each, so that no fix works from stale positions.
pub fn apply_except(snapshot: &Snapshot, skill: &Skill, mut bytes: Vec<u8>, ignored: &[String]) -> Fixed {
    let (location, mut made) = (skill.location(snapshot.root()), Vec::new());
    let mut current = Arc::new(Skill::from_bytes(&location, bytes.clone()));
    let mut most_found = 0;
    while made.len() < MAX_ROUNDS + most_found {
        let mut diagnostics = super::skill(snapshot, &Cascade::resolve(snapshot, &current)).diagnostics;
        if made.is_empty() {
            most_found = diagnostics.len();
        }
        // Other fixes take their positions from the repaired YAML, so the repairs go first.
        diagnostics.sort_by_key(|diagnostic| diagnostic.rule != &crate::diagnostic::rules::REPAIRED_YAML);
        let decoded = Decoded::new(bytes.clone()).portable();
        let fixes = diagnostics
            .into_iter()
            .filter(|diagnostic| {
                diagnostic.path == skill.path && !ignored.iter().any(|name| name == diagnostic.rule.name)
            })
            .filter_map(|diagnostic| diagnostic.fix);
        let mut attempts =
            fixes.map(|fix| (decoded.encode(&fix.apply(&decoded.text)), fix.title)).filter(|(next, _)| *next != bytes);
        let accepted = attempts.find_map(|(next, title)| {
            let reread = Skill::from_bytes(&location, next.clone());
            reread.broken.is_none().then_some((next, reread, title))
        });
        let Some((next, reread, title)) = accepted else { break };
        drop(attempts);
        (bytes, current) = (next, Arc::new(reread));
        made.push(title);
    }
    Fixed { bytes, made }
}
