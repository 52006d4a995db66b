//! The state that belongs to no one screen. Screens read it; only the app changes it.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use super::jobs::Jobs;
use super::live_tests::LiveTests;
use super::test_results::TestResults;
use super::widgets::Focus;
use crate::analysis::check::Tally;
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::eval::state::CaseCounts;
use crate::eval::verdicts::Suite;
use crate::ops::live::Analysis;
use crate::ops::status::{Overview, Status};

pub struct Shared {
    /// The project as it is saved, with each skill's findings.
    pub analysis: Analysis,
    pub problems: Problems,
    /// It follows the analysis a moment later. Its suites include the cases that have run here.
    pub status: Status,
    /// Counts the changes to the analysis and the status, so that a screen can keep what it makes
    /// of them.
    pub revision: u64,
    overview: OnceCell<Overview>,
    pub jobs: Jobs,
    pub test_results: TestResults,
    /// Set while they are on.
    pub live_tests: Option<LiveTests>,
    /// Whether the transcript lies under the current screen, and has the keys. The Author screen
    /// has a pane of its own for it, so this is never set there.
    pub is_transcript_docked: bool,
}

impl Shared {
    /// The state before the project at `root` has been read.
    pub fn new(root: &Path) -> Self {
        Self {
            analysis: Analysis::new(Snapshot::empty(root)),
            problems: Problems::default(),
            status: Status::default(),
            revision: 0,
            overview: OnceCell::new(),
            jobs: Jobs::default(),
            test_results: TestResults::default(),
            live_tests: None,
            is_transcript_docked: false,
        }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.analysis.snapshot
    }

    pub fn overview(&self) -> &Overview {
        self.overview
            .get_or_init(|| Overview::of(self.snapshot(), &self.status))
    }

    /// Call after any change to the analysis or the status.
    pub fn note_change(&mut self) {
        self.revision += 1;
        self.overview.take();
    }

    pub fn suite_of(&self, skill: &Path) -> Option<&Arc<Suite>> {
        self.status.suites.as_ref()?.of(skill)
    }

    /// `None` until the cases have been read. A skill with no cases has all counts at zero.
    pub fn case_counts_of(&self, skill: &Path) -> Option<CaseCounts> {
        Some(self.status.suites.as_ref()?.counts_of(skill))
    }

    /// Whether the current screen has the keys, and not the transcript under it.
    pub fn screen_focus(&self) -> Focus {
        Focus::when(!self.is_transcript_docked)
    }
}

/// What is wrong anywhere in the project, as it is saved.
#[derive(Default)]
pub struct Problems {
    pub tally: Tally,
    /// The errors, and then the warnings.
    pub diagnostics: Vec<Diagnostic>,
}

impl Problems {
    pub fn of(analysis: &Analysis) -> Self {
        let mut diagnostics = analysis.diagnostics();
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
        Self {
            tally: Tally::of(&diagnostics),
            diagnostics,
        }
    }
}
