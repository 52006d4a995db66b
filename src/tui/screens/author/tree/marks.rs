//! The mark before a skill's name, and the one that a folded group shows for all that it hides.

use std::ops::Range;
use std::path::Path;

use super::outline::Outline;
use crate::base::diagnostic::Severity;
use crate::base::doc::Tone;
use crate::eval::state::TestState;
use crate::ops::live::Health;
use crate::tui::shared::Shared;

/// In rising order of concern.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// Nothing is wrong, and nothing shows that it works.
    #[default]
    Untested,
    /// Nothing is wrong, and every case passes.
    Passing,
    Stale,
    Warning,
    /// An error, or a failing case.
    Error,
}

impl Mark {
    pub fn of(skill: &Path, shared: &Shared) -> Self {
        let tests = shared.case_counts_of(skill).unwrap_or_default().state();
        match (shared.analysis.health(skill), tests) {
            (Health::Error, _) | (_, TestState::Failing) => Self::Error,
            (Health::Warning, _) => Self::Warning,
            (_, TestState::Stale) => Self::Stale,
            (_, TestState::Passing) => Self::Passing,
            (_, TestState::Untested) => Self::Untested,
        }
    }

    pub fn look(self) -> (Tone, &'static str) {
        let of_tests = |state: TestState| (state.tone(), state.symbol());
        match self {
            Self::Untested => of_tests(TestState::Untested),
            Self::Passing => of_tests(TestState::Passing),
            Self::Stale => of_tests(TestState::Stale),
            Self::Warning => (Tone::Warning, Severity::Warning.symbol()),
            Self::Error => (Tone::Bad, Severity::Error.symbol()),
        }
    }
}

/// The few entries that call for attention, so that a group need not look at all of its own.
#[derive(Default)]
pub struct GroupMarks {
    /// The revision of the shared state that they were found in.
    revision: Option<u64>,
    /// Both in order of the entries' indices.
    marked: Vec<(usize, Mark)>,
    changed: Vec<usize>,
}

impl GroupMarks {
    pub fn refresh(&mut self, outline: &Outline, shared: &Shared) {
        if self.revision.replace(shared.revision) == Some(shared.revision) {
            return;
        }
        let entries_of = |skill: &Path| outline.entries_of(shared.snapshot(), skill);
        let suites = shared.status.suites.iter().flat_map(|it| it.iter());
        let suites = suites.filter(|suite| suite.counts.failed + suite.counts.stale > 0);
        let with_problems = shared.analysis.with_problems().map(|(path, _)| path);
        self.marked.clear();
        for skill in with_problems.chain(suites.map(|suite| &suite.skill.path)) {
            let mark = Mark::of(skill, shared);
            self.marked
                .extend(entries_of(skill).into_iter().map(|entry| (entry, mark)));
        }
        self.marked.sort_unstable();
        let changed = shared
            .status
            .change_set()
            .into_iter()
            .flat_map(|it| it.skills.keys());
        self.changed = changed.flat_map(|skill| entries_of(skill)).collect();
        self.changed.sort_unstable();
    }

    pub fn worst_among(&self, entries: &Range<usize>) -> Option<Mark> {
        let start = self
            .marked
            .partition_point(|(entry, _)| *entry < entries.start);
        let inside = self.marked[start..]
            .iter()
            .take_while(|(entry, _)| *entry < entries.end);
        inside.map(|(_, mark)| *mark).max()
    }

    pub fn is_any_changed(&self, entries: &Range<usize>) -> bool {
        let start = self.changed.partition_point(|entry| *entry < entries.start);
        self.changed
            .get(start)
            .is_some_and(|entry| *entry < entries.end)
    }
}
