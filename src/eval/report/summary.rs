//! The table of results that a test run ends with, and its totals.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use crate::base::disk;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::{count, excerpt, with_commas};
use crate::eval::state::{CaseCounts, TestState};
use crate::eval::suite::{CaseTrial, TestedSkill};
use crate::eval::{Status, TestResult, Tier};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    /// Only what needs attention.
    Brief,
    /// Every result, passes included.
    Full,
}

/// A run in numbers. It counts cases, and not their tiers.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Totals {
    #[serde(flatten)]
    pub cases: CaseCounts,
    /// Cases whose model or harness failed.
    pub errors: usize,
    /// Cases that were not run quite as they are written, or not at all.
    pub incomplete: usize,
    /// Skills that have no cases.
    pub untested_skills: usize,
    /// Skills that do not read, or whose cascade does not resolve.
    pub broken_skills: usize,
}

impl Totals {
    pub fn of(all: &[TestedSkill]) -> Self {
        let mut totals = Self::default();
        for tested in all {
            if !tested.passes_static_tiers() {
                totals.broken_skills += 1;
            } else if tested.case_trials.is_empty() && tested.skill.role.is_none() {
                totals.untested_skills += 1;
            }
            for CaseTrial { case, trial } in &tested.case_trials {
                if case.shortfalls().next().is_some() {
                    totals.incomplete += 1;
                }
                match trial.status() {
                    Status::Error => totals.errors += 1,
                    _ => totals.cases.add(TestState::of(trial)),
                }
            }
        }
        totals
    }

    pub fn tone(self) -> Tone {
        if self.broken_skills > 0 {
            Tone::Bad
        } else if self.errors > 0 && self.cases.failed == 0 {
            Tone::Warning
        } else {
            self.cases.state().tone()
        }
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cases = self.cases;
        match cases.total() + self.errors {
            0 => f.write_str("no cases")?,
            total => {
                let passed = with_commas(cases.passed);
                let failed = with_commas(cases.failed);
                write!(
                    f,
                    "{}: {passed} passed, {failed} failed",
                    count(total, "case")
                )?;
            }
        }
        for (number, state) in [(cases.stale, "stale"), (cases.not_run, "not run")] {
            if number > 0 {
                write!(f, ", {} {state}", with_commas(number))?;
            }
        }
        if self.errors > 0 {
            write!(f, ", {}", count(self.errors, "error"))?;
        }
        if self.incomplete > 0 {
            write!(f, "; {} incomplete", count(self.incomplete, "case"))?;
        }
        for (number, state) in [
            (self.broken_skills, "broken"),
            (self.untested_skills, "untested"),
        ] {
            if number > 0 {
                write!(f, "; {} {state}", count(number, "skill"))?;
            }
        }
        Ok(())
    }
}

/// The results, and then the totals.
pub fn summary(tested: &[TestedSkill], verbosity: Verbosity) -> Doc {
    let results: Vec<_> = tested.iter().flat_map(TestedSkill::results).collect();
    let totals = Totals::of(tested);
    let mut doc = table(&results, verbosity);
    doc.text(totals.tone(), totals.to_string());
    doc
}

pub fn table(results: &[TestResult], verbosity: Verbosity) -> Doc {
    let mut doc = Doc::default();
    match verbosity {
        Verbosity::Brief => add_problems(&mut doc, results),
        Verbosity::Full => {
            doc.table(results.iter().map(result_row));
        }
    }
    doc
}

pub(super) fn count_with(status: Status, results: &[TestResult]) -> usize {
    results
        .iter()
        .filter(|result| result.status == status)
        .count()
}

fn add_problems(doc: &mut Doc, results: &[TestResult]) {
    let mut shown: Vec<_> = results.iter().collect();
    // Once a tier has not passed, it is no news that the case's later tiers were skipped.
    shown.dedup_by(|later, earlier| {
        let is_same_case = later.skill == earlier.skill && later.case == earlier.case;
        let is_later_tier = later.tier > earlier.tier;
        is_same_case
            && is_later_tier
            && later.status == Status::Skip
            && earlier.status != Status::Pass
    });
    shown.retain(|result| result.status != Status::Pass);

    // Errors and caveats with one cause, such as a bad key, get one row and a count of the rest.
    let mut rows = Vec::new();
    let mut repeats = IndexMap::<(&str, &str), usize>::new();
    for result in shown {
        if result.status == Status::Error || is_caveat(result) {
            let kind = if is_caveat(result) { "caveat" } else { "error" };
            let seen = repeats.entry((kind, &result.message)).or_default();
            *seen += 1;
            if *seen > 1 {
                continue;
            }
        }
        rows.push(result_row(result));
    }
    doc.table(rows);
    for ((kind, message), seen) in repeats {
        if seen > 1 {
            let more = count(seen - 1, "more case");
            doc.text(
                Tone::Warning,
                format!("{more} with the same {kind}: {}", excerpt(message, 80)),
            );
        }
    }
}

/// It says how a case was not run as it is written.
fn is_caveat(result: &TestResult) -> bool {
    result.status == Status::Skip && result.tier == Tier::Parse
}

fn result_row(result: &TestResult) -> Row {
    let name = match &result.case {
        Some(case) => format!("{} · {case}", result.skill),
        None => result.skill.clone(),
    };
    let message = if result.status == Status::Fail || is_caveat(result) {
        let path = disk::slashed(&result.path);
        format!("{path}:{}: {}", result.at.line, result.message)
    } else {
        result.message.clone()
    };
    row![[result.status.tone()]: result.status, Strong: name, Dim: result.tier, Plain: message]
}
