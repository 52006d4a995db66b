//! The table of results that a test run ends with, and its totals.

use indexmap::IndexMap;

use crate::base::disk;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::{count, excerpt};
use crate::eval::{Status, TestResult};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    /// Only what needs attention.
    Brief,
    /// Every result, passes included.
    Full,
}

pub fn summary(results: &[TestResult], verbosity: Verbosity) -> Doc {
    let mut doc = Doc::default();
    match verbosity {
        Verbosity::Brief => add_problems(&mut doc, results),
        Verbosity::Full => {
            doc.table(results.iter().map(result_row));
        }
    }
    add_totals(&mut doc, results);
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
        is_same_case && later.status == Status::Skip && earlier.status != Status::Pass
    });
    shown.retain(|result| result.status != Status::Pass);

    // Errors with one cause, such as a bad key, get one row and a count of the rest.
    let mut rows = Vec::new();
    let mut error_counts = IndexMap::<&str, usize>::new();
    for result in shown {
        if result.status == Status::Error {
            let seen = error_counts.entry(&result.message).or_default();
            *seen += 1;
            if *seen > 1 {
                continue;
            }
        }
        rows.push(result_row(result));
    }
    doc.table(rows);
    for (message, seen) in error_counts {
        if seen > 1 {
            let more = count(seen - 1, "more case");
            doc.text(
                Tone::Warning,
                format!("{more} with the same error: {}", excerpt(message, 80)),
            );
        }
    }
}

fn result_row(result: &TestResult) -> Row {
    let name = match &result.case {
        Some(case) => format!("{} · {case}", result.skill),
        None => result.skill.clone(),
    };
    let message = if result.status == Status::Fail {
        let path = disk::slashed(&result.path);
        format!("{path}:{}: {}", result.at.line, result.message)
    } else {
        result.message.clone()
    };
    row![[result.status.tone()]: result.status, Strong: name, Dim: result.tier, Plain: message]
}

fn add_totals(doc: &mut Doc, results: &[TestResult]) {
    let passed = count_with(Status::Pass, results);
    let failed = count_with(Status::Fail, results);
    let skipped = count_with(Status::Skip, results);
    let errors = count_with(Status::Error, results);
    let mut totals = format!("{passed} passed, {failed} failed, {skipped} skipped");
    if errors > 0 {
        totals += &format!(", {}", count(errors, "error"));
    }
    let tone = if failed > 0 {
        Tone::Bad
    } else if errors > 0 {
        Tone::Warning
    } else {
        Tone::Good
    };
    doc.text(tone, totals);
}
