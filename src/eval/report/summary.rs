//! The table of results, and the totals.

use crate::base::disk;
use crate::base::doc::{Doc, Tone, row};
use crate::eval::{Status, TestResult};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    /// Only what needs attention.
    Brief,
    /// Every result, passes included.
    Full,
}

/// Leaves the first of the errors that share a cause, such as a bad key. Gives a line for the rest of each.
fn fold_repeated_errors(shown: &mut Vec<&TestResult>) -> Vec<String> {
    let mut repeats = indexmap::IndexMap::<String, usize>::new();
    shown.retain(|result| {
        if result.status != Status::Error {
            return true;
        }
        let more = repeats
            .entry(result.message.clone())
            .and_modify(|more| *more += 1)
            .or_insert(0);
        *more == 0
    });
    repeats.retain(|_, more| *more > 0);
    let line = |(message, more): (String, usize)| {
        format!(
            "{} with the same error: {}",
            crate::base::text::count(more, "more case"),
            crate::base::text::excerpt(&message, 80)
        )
    };
    repeats.into_iter().map(line).collect()
}

/// What needs attention, and the totals. A case that was skipped is named once.
pub fn summary(results: &[TestResult], verbosity: Verbosity) -> Doc {
    let in_full = verbosity == Verbosity::Full;
    let mut shown: Vec<_> = results.iter().collect();
    shown.dedup_by(|later, first| {
        later.status == Status::Skip
            && first.status != Status::Pass
            && (&later.skill, &later.case) == (&first.skill, &first.case)
            && !in_full
    });
    let repeats = if in_full {
        Vec::new()
    } else {
        fold_repeated_errors(&mut shown)
    };
    let rows = shown.into_iter().filter(|result| in_full || result.status != Status::Pass).map(|result| {
        let name =
            [Some(result.skill.as_str()), result.case.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let place = if result.status == Status::Fail {
            format!("{}:{}: ", disk::slashed(&result.path), result.at.line)
        } else {
            String::new()
        };
        row![[result.status.tone()]: result.status, Strong: name, Dim: result.tier, Plain: place + &result.message]
    });
    let with = |status| {
        results
            .iter()
            .filter(|result| result.status == status)
            .count()
    };
    let tone = if with(Status::Fail) > 0 {
        Tone::Bad
    } else if with(Status::Error) > 0 {
        Tone::Warning
    } else {
        Tone::Good
    };
    let errors = if with(Status::Error) > 0 {
        format!(
            ", {}",
            crate::base::text::count(with(Status::Error), "error")
        )
    } else {
        String::new()
    };
    let mut doc = Doc::default();
    doc.table(rows);
    for line in repeats {
        doc.text(Tone::Warning, line);
    }
    doc.text(
        tone,
        format!(
            "{} passed, {} failed, {} skipped{errors}",
            with(Status::Pass),
            with(Status::Fail),
            with(Status::Skip)
        ),
    );
    doc
}
