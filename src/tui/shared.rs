//! The state that belongs to no one screen. Screens read it; only the app changes it.

use std::path::Path;

use super::jobs::Jobs;
use super::test_results::TestResults;
use super::widgets::Focus;
use crate::analysis::check::Tally;
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::eval::{Status, TestResult};
use crate::ops::live::Analysis;

pub struct Shared {
    /// The project as it is saved, with each skill's findings.
    pub analysis: Analysis,
    pub problems: Problems,
    pub jobs: Jobs,
    pub test_results: TestResults,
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
            jobs: Jobs::default(),
            test_results: TestResults::default(),
            is_transcript_docked: false,
        }
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.analysis.snapshot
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
    /// The failures of the tests that need no run.
    pub failures: Vec<TestResult>,
}

impl Problems {
    pub fn of(analysis: &Analysis) -> Self {
        let mut diagnostics = analysis.diagnostics();
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
        let failures = analysis
            .with_problems()
            .flat_map(|(_, report)| &report.tests)
            .filter(|test| test.status == Status::Fail)
            .cloned()
            .collect();
        Self {
            tally: Tally::of(&diagnostics),
            diagnostics,
            failures,
        }
    }
}
