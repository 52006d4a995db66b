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
//! a skill from running by `check::structure`, what compares all skills by `check::catalogue`, and
//! the faults of a plugin's manifest by `check::manifests`.

mod arguments;
mod cascade;
mod claude_code;
mod content;
mod contracts;
mod format;
mod links;
mod load_commands;
mod mentions;
mod other_agents;
mod placeholders;
mod plugins;
mod schemas;
mod scripts;
mod test_cases;
mod unfinished;

use std::cell::OnceCell;

use super::files::{Files, Inputs};
use super::markdown::{CodeBlocks, Lines};
use super::spec::is_portable;
use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::analysis::skill::directives::{self, Occurrence};
use crate::base::diagnostic::{Diagnostic, Findings, Pos};

type Lint = fn(&Subject, &mut Findings);

const FOR_EVERY_SKILL: &[&[Lint]] = &[
    cascade::LINTS,
    content::LINTS,
    contracts::LINTS,
    format::LINTS,
    links::LINTS,
    schemas::LINTS,
    scripts::LINTS,
    test_cases::LINTS,
    unfinished::LINTS,
];

/// For a `NAME/SKILL.md` only, since other agents never see any other form.
const FOR_PORTABLE_SKILLS: &[&[Lint]] = &[
    arguments::LINTS,
    claude_code::LINTS,
    load_commands::LINTS,
    other_agents::LINTS,
    plugins::LINTS,
];

/// What a lint looks at: a skill that could be read, its cascade and its project.
struct Subject<'a> {
    snapshot: &'a Snapshot,
    cascade: &'a Cascade,
    skill: &'a Skill,
    /// A lint asks this about files, and not the snapshot, so that a change to one is noticed.
    files: Files<'a>,
    /// The body's directives, unless it has none with brackets, such as `:arg[name]`.
    directives: Vec<Occurrence<'a>>,
    lines: Lines<'a>,
    code_blocks: OnceCell<CodeBlocks>,
    clones_repository: OnceCell<bool>,
}

impl Subject<'_> {
    /// Where the body starts in the skill's text.
    fn body_start(&self) -> usize {
        self.skill.text.len() - self.skill.body().len()
    }

    /// The place of a byte of the body.
    fn body_pos(&self, offset: usize) -> Pos {
        self.lines.pos(self.body_start() + offset)
    }

    /// Those of the body, with offsets from its start.
    fn code_blocks(&self) -> &CodeBlocks {
        let body = self.skill.body().as_bytes();
        self.code_blocks.get_or_init(|| CodeBlocks::of(body))
    }

    /// If so, the paths in the body may be that repository's.
    fn clones_repository(&self) -> bool {
        let body = self.skill.body();
        *self
            .clones_repository
            .get_or_init(|| body.contains("git clone"))
    }

    /// The place of a key in the skill's own metadata; the start of the file if it has none.
    fn metadata_pos(&self, key: &str) -> Pos {
        self.skill.field(key).map_or(Pos::START, |field| field.at)
    }
}

/// Runs every lint on the cascade's skill. Adds what they find, and gives the files they looked at.
pub fn run(snapshot: &Snapshot, cascade: &Cascade, diagnostics: &mut Vec<Diagnostic>) -> Inputs {
    let skill = cascade.skill();
    let subject = Subject {
        snapshot,
        cascade,
        skill,
        files: Files::new(snapshot, skill),
        directives: directives_of(skill.body()),
        lines: Lines::of(&skill.text),
        code_blocks: OnceCell::new(),
        clones_repository: OnceCell::new(),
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
    diagnostics.extend(findings.all);
    subject.files.into_inputs()
}

/// The lints care only for skilldeck's own directives. Few skills have one, and brackets are much
/// rarer in a text than the colons that a full search stops at.
fn directives_of(body: &str) -> Vec<Occurrence<'_>> {
    let follows_keyword = |bracket: usize| {
        let before = &body.as_bytes()[..bracket];
        before.ends_with(b":arg") || before.ends_with(b":config") || before.ends_with(b":inline")
    };
    if memchr::memchr_iter(b'[', body.as_bytes()).any(follows_keyword) {
        directives::occurrences(body).collect()
    } else {
        Vec::new()
    }
}
