//! The lints: small functions that each look at one skill and report what breaks a rule.
//!
//! # Adding a rule
//!
//! 1. Declare its name, severity and explanation in `base/diagnostic/rules.rs`.
//! 2. Write a [`Lint`] in the file here for its subject, and add it to that file's `LINTS`. If the
//!    mend is safe, set the `fix` of the diagnostic that `Findings::add` returns.
//! 3. If it keeps a measured agent from reading the skill, list it in `check/effects.rs`. For any
//!    other harm to some agents, say which in `QUIRKS`, in `check/agents.rs`.
//! 4. Add a case to `tests/cases/`. `SKILLDECK_BLESS=1 cargo test` then rewrites `docs/rules.md`.
//!
//! Lints run on every save and on thousands of skills at once, so each should leave early when a
//! skill gives it nothing to look at. Their order does not matter.
//!
//! Some rules are reported elsewhere: a file's syntax by `analysis::skill` as it reads, what keeps
//! a skill from running by `check::structure`, and what compares all skills by `check::catalogue`.

mod cascade;
mod claude_code;
mod content;
mod contracts;
mod format;
pub mod links;
mod other_agents;
mod schemas;
mod test_cases;

use super::spec::is_portable;
use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Findings, Pos};

type Lint = fn(&Subject, &mut Findings);

const FOR_EVERY_SKILL: &[&[Lint]] = &[
    cascade::LINTS,
    content::LINTS,
    contracts::LINTS,
    format::LINTS,
    links::LINTS,
    schemas::LINTS,
    test_cases::LINTS,
];

/// For a `NAME/SKILL.md` only, since other agents never see any other form.
const FOR_PORTABLE_SKILLS: &[&[Lint]] = &[claude_code::LINTS, other_agents::LINTS];

/// What a lint looks at: a skill that could be read, its cascade and its project.
struct Subject<'a> {
    snapshot: &'a Snapshot,
    cascade: &'a Cascade,
    skill: &'a Skill,
}

impl Subject<'_> {
    /// Where the body starts in the skill's text.
    fn body_start(&self) -> usize {
        self.skill.text.len() - self.skill.body().len()
    }

    /// The place of a byte of the body.
    fn body_pos(&self, offset: usize) -> Pos {
        Pos::of_offset(&self.skill.text, self.body_start() + offset)
    }

    /// The place of a key in the skill's own metadata; the start of the file if it has none.
    fn metadata_pos(&self, key: &str) -> Pos {
        self.skill.field(key).map_or(Pos::START, |field| field.at)
    }
}

/// Runs every lint on the cascade's skill.
pub fn run(snapshot: &Snapshot, cascade: &Cascade) -> Vec<Diagnostic> {
    let skill = cascade.skill();
    let subject = Subject {
        snapshot,
        cascade,
        skill,
    };
    let mut findings = Findings::new(&skill.path);
    for lint in FOR_EVERY_SKILL.iter().copied().flatten() {
        lint(&subject, &mut findings);
    }
    if is_portable(skill) {
        for lint in FOR_PORTABLE_SKILLS.iter().copied().flatten() {
            lint(&subject, &mut findings);
        }
    }
    findings.all
}
