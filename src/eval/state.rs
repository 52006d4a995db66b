//! Where a case, a skill or a project stands with its tests. Everything here counts cases.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::Status;
use super::trial::Trial;
use crate::base::doc::{Row, Tone, row};
use crate::base::text::with_commas;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TestState {
    /// There is no case, or none has run.
    #[default]
    Untested,
    Passing,
    /// It has run, but something has changed since.
    Stale,
    Failing,
}

impl TestState {
    pub fn of(trial: &Trial) -> Self {
        match trial.status() {
            Status::Pass => Self::Passing,
            Status::Fail => Self::Failing,
            Status::Skip if trial.is_stale && trial.has_recording => Self::Stale,
            Status::Skip | Status::Error => Self::Untested,
        }
    }

    pub fn has_verdict(self) -> bool {
        matches!(self, Self::Passing | Self::Failing)
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Untested => "○",
            Self::Passing => "✓",
            Self::Stale => "~",
            Self::Failing => "✗",
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Untested => Tone::Dim,
            Self::Passing => Tone::Good,
            Self::Stale => Tone::Warning,
            Self::Failing => Tone::Bad,
        }
    }
}

impl fmt::Display for TestState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Untested => "untested",
            Self::Passing => "passing",
            Self::Stale => "stale",
            Self::Failing => "failing",
        })
    }
}

/// How many cases are in each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct CaseCounts {
    pub passed: usize,
    pub failed: usize,
    pub stale: usize,
    pub not_run: usize,
}

impl CaseCounts {
    pub fn add(&mut self, state: TestState) {
        match state {
            TestState::Passing => self.passed += 1,
            TestState::Failing => self.failed += 1,
            TestState::Stale => self.stale += 1,
            TestState::Untested => self.not_run += 1,
        }
    }

    pub fn total(self) -> usize {
        self.passed + self.failed + self.stale + self.not_run
    }

    /// Passing only if every case passes as things are now.
    pub fn state(self) -> TestState {
        if self.failed > 0 {
            TestState::Failing
        } else if self.passed + self.stale == 0 {
            TestState::Untested
        } else if self.passed == self.total() {
            TestState::Passing
        } else {
            TestState::Stale
        }
    }

    /// "3/4" where there is a verdict, or else the state.
    pub fn label(self) -> String {
        if self.state().has_verdict() {
            format!("{}/{}", self.passed, self.total())
        } else {
            self.state().to_string()
        }
    }

    /// "3 passing, 1 stale", without the states that no case is in.
    pub fn in_words(self) -> Row {
        let parts = [
            (self.failed, "failing", Tone::Bad),
            (self.passed, "passing", Tone::Good),
            (self.stale, "stale", Tone::Warning),
            (self.not_run, "not run", Tone::Plain),
        ];
        let mut words = Row::new();
        for (number, state, tone) in parts.into_iter().filter(|(number, ..)| *number > 0) {
            if !words.is_empty() {
                words.extend(row![Plain: ", "]);
            }
            words.push((tone, format!("{} {state}", with_commas(number))));
        }
        words
    }
}

impl AddAssign for CaseCounts {
    fn add_assign(&mut self, other: Self) {
        self.passed += other.passed;
        self.failed += other.failed;
        self.stale += other.stale;
        self.not_run += other.not_run;
    }
}
