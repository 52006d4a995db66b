//! Applies the safe fixes to a skill's bytes until none is left. Saving them is up to the caller.
//!
//! Bytes that are not valid text are never changed, and no fix may leave the skill unreadable.

use std::sync::Arc;

use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Edit, Fix, Pos, Rule, rules};
use crate::base::encoding::{self, Decoded};

/// More fixes than this, beyond one for each finding, would mean that two undo each other.
const MAX_EXTRA_FIXES: usize = 100;

pub struct Fixed {
    pub bytes: Vec<u8>,
    /// The titles of the fixes made, in order.
    pub made: Vec<String>,
}

/// Fixes `bytes`, which stand in for the skill's file and may be an unsaved version of it.
pub fn apply(snapshot: &Snapshot, skill: &Skill, bytes: Vec<u8>) -> Fixed {
    apply_chosen(snapshot, skill, bytes, &|_| true)
}

/// Picks findings. It cannot go by their places, which move as fixes are made.
pub type Choice<'a> = &'a (dyn Fn(&Diagnostic) -> bool + Sync);

/// As [`apply`], but only for the chosen findings.
///
/// The text is checked again after each round, so that no fix works from stale positions.
pub fn apply_chosen(
    snapshot: &Snapshot,
    skill: &Skill,
    bytes: Vec<u8>,
    is_chosen: Choice,
) -> Fixed {
    let fixer = Fixer {
        snapshot,
        skill,
        is_chosen,
    };
    let mut current = fixer.check(bytes);
    let mut made = Vec::new();
    let most_fixes = MAX_EXTRA_FIXES + current.findings.len();
    while made.len() < most_fixes {
        let Some(round) = fixer.next_round(&current) else {
            break;
        };
        current = round.version;
        made.extend(round.titles);
    }
    Fixed {
        bytes: current.bytes,
        made,
    }
}

/// Fixes a file that is no skill, such as a reference, in one round. `findings` must be about these
/// very bytes.
pub fn apply_to_other_file(findings: &[Diagnostic], bytes: Vec<u8>) -> Fixed {
    let edits = separate_edits(findings.iter().filter_map(|found| found.fix.as_ref()));
    match encoding::decode(&bytes) {
        Ok(decoded) => Fixed {
            bytes: decoded.encode(&apply_edits(&decoded.text, &edits)),
            made: edits.iter().map(|edit| edit.title.to_owned()).collect(),
        },
        Err(_) => Fixed {
            bytes,
            made: Vec::new(),
        },
    }
}

/// The file after some fixes.
struct Version {
    bytes: Vec<u8>,
    is_broken: bool,
    findings: Vec<Diagnostic>,
}

impl Version {
    fn count(&self, rule: &Rule) -> usize {
        self.findings
            .iter()
            .filter(|found| found.rule == rule)
            .count()
    }
}

/// One step from a version to the next.
struct Round {
    version: Version,
    titles: Vec<String>,
}

struct Fixer<'a> {
    snapshot: &'a Snapshot,
    skill: &'a Skill,
    is_chosen: Choice<'a>,
}

impl Fixer<'_> {
    fn check(&self, bytes: Vec<u8>) -> Version {
        let location = self.skill.location(self.snapshot.root());
        let mut skill = Skill::from_bytes(&location, bytes.clone());
        skill.is_link = self.skill.is_link;
        let skill = Arc::new(skill);
        let cascade = Cascade::resolve(self.snapshot, &skill);
        let mut findings = super::skill(self.snapshot, &cascade).diagnostics;
        findings.retain(|found| found.path == skill.path && (self.is_chosen)(found));
        // Other fixes take their positions from the repaired YAML, so the repairs go first.
        findings.sort_by_key(|found| found.rule != &rules::REPAIRED_YAML);
        Version {
            bytes,
            is_broken: skill.broken.is_some(),
            findings,
        }
    }

    /// `None` when nothing more can be fixed.
    fn next_round(&self, current: &Version) -> Option<Round> {
        let decoded = encoding::decode(&current.bytes).ok()?.portable();
        self.fix_many(current, &decoded)
            .or_else(|| self.fix_one(current, &decoded))
    }

    /// Makes the first fix that changes something and leaves the skill readable.
    fn fix_one(&self, current: &Version, decoded: &Decoded) -> Option<Round> {
        for fix in current
            .findings
            .iter()
            .filter_map(|found| found.fix.as_ref())
        {
            let bytes = decoded.encode(&fix.apply(&decoded.text));
            if bytes == current.bytes {
                continue;
            }
            let version = self.check(bytes);
            if !version.is_broken {
                return Some(Round {
                    version,
                    titles: vec![fix.title.clone()],
                });
            }
        }
        None
    }

    /// Makes all of one rule's fixes that each stay within a line. One at a time, a file with
    /// hundreds of them would be checked hundreds of times.
    fn fix_many(&self, current: &Version, decoded: &Decoded) -> Option<Round> {
        let first = current.findings.iter().find(|found| found.fix.is_some())?;
        let rule = first.rule;
        let of_rule = current.findings.iter().filter(|found| found.rule == rule);
        let edits = separate_edits(of_rule.filter_map(|found| found.fix.as_ref()));
        if edits.len() < 2 {
            return None;
        }
        let version = self.check(decoded.encode(&apply_edits(&decoded.text, &edits)));
        // Fixes that are right one by one may clash, as when two keys get the same spelling.
        let clashes = version.count(&rules::DUPLICATE_KEY) > current.count(&rules::DUPLICATE_KEY);
        let all_mended = version.count(rule) + edits.len() <= current.count(rule);
        if version.is_broken || clashes || !all_mended {
            return None;
        }
        Some(Round {
            version,
            titles: edits.iter().map(|edit| edit.title.to_owned()).collect(),
        })
    }
}

/// A fix that replaces a part of one line.
struct LineEdit<'a> {
    title: &'a str,
    start: Pos,
    end: Pos,
    text: &'a str,
}

/// Those fixes that stay within a line and do not overlap, by place.
fn separate_edits<'a>(fixes: impl Iterator<Item = &'a Fix>) -> Vec<LineEdit<'a>> {
    let mut edits = Vec::new();
    for fix in fixes {
        if let Some(Edit { range, text }) = fix.only_edit()
            && range.start.line == range.end.line
            && !text.contains('\n')
        {
            edits.push(LineEdit {
                title: &fix.title,
                start: range.start,
                end: range.end,
                text,
            });
        }
    }
    edits.sort_by_key(|edit| edit.start);
    edits.dedup_by(|later, earlier| later.start <= earlier.end);
    edits
}

fn apply_edits(text: &str, edits: &[LineEdit]) -> String {
    let mut lines: Vec<_> = text.split('\n').map(str::to_owned).collect();
    // From the end, so that the columns of earlier edits still hold.
    for edit in edits.iter().rev() {
        if let Some(line) = lines.get_mut(edit.start.line - 1) {
            let offset = |at: Pos| Pos { line: 1, ..at }.offset(line);
            let range = offset(edit.start)..offset(edit.end);
            line.replace_range(range, edit.text);
        }
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::project::{Project, Roots};
    use crate::base::testing::write;

    /// A skill that lacks its name, which a fix can add.
    const NAMELESS: &str = "---\ndescription: Use when testing.\n---\nMake a ";

    fn fixed(bytes: Vec<u8>) -> Fixed {
        let dir = tempfile::tempdir().unwrap();
        let roots = Roots::project(dir.path()).unwrap();
        write(&roots.project, "a/SKILL.md", NAMELESS);
        let snapshot = Project::open(roots).into_snapshot();
        let skill = snapshot.skills().next().unwrap();
        apply(&snapshot, skill, bytes)
    }

    #[test]
    fn invalid_text_is_left_as_it_is() {
        let valid = fixed([NAMELESS, "crêpe"].concat().into_bytes());
        assert_eq!(valid.made, ["add the folder's name"]);

        for word in [&b"cr\xeape"[..], b"cr\0pe"] {
            let bytes = [NAMELESS.as_bytes(), word].concat();
            let invalid = fixed(bytes.clone());
            assert_eq!(invalid.made, [""; 0]);
            assert_eq!(invalid.bytes, bytes);
        }
    }
}
