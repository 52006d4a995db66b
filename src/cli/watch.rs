//! `watch`.

use std::sync::Arc;

use serde_json::json;

use super::{Exit, Invocation};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::disk::slashed;
use crate::base::doc::Tone;
use crate::base::failure::Result;
use crate::base::text::count;
use crate::eval::suite::{self, Tested};
use crate::ops::live::{Live, Update, replay};

pub fn run(cx: &Invocation) -> Result<Exit> {
    let (sender, updates) = std::sync::mpsc::channel();
    let _live = Live::start(cx.roots()?, move |update| _ = sender.send(update));
    let job = crate::ops::toolbox::job(&cx.home, Arc::new(cx.config()?), None, drop);
    for update in updates {
        let changed = (update.revision > 0).then(|| update.changes.paths());
        let tested = super::job::block_on(replay::run(
            job.clone(),
            update.analysis.snapshot.clone(),
            changed,
        ))??;
        if tested.is_none() && update.revision == 0 {
            cx.out.note("note: test cases run the project's code, so they wait for `skilldeck permissions --trust`");
        }
        report(&update, &tested.unwrap_or_default(), cx);
        if cx.out.is_closed() {
            break;
        }
    }
    Ok(Exit::Fine)
}

fn report(update: &Update, tested: &[Tested], cx: &Invocation) {
    let (checked, removed): (Vec<_>, Vec<_>) = update
        .rechecked
        .iter()
        .partition(|path| update.analysis.report(path).is_some());
    let reports = || {
        checked
            .iter()
            .filter_map(|path| update.analysis.report(path))
    };
    let mut diagnostics: Vec<_> = reports()
        .flat_map(|report| report.diagnostics.clone())
        .collect();
    if update.revision == 0 || update.changes.folders_listed > 0 {
        diagnostics.extend(update.analysis.snapshot.problems.iter().cloned());
    }
    Diagnostic::tidy(&mut diagnostics);
    let of_cases = tested
        .iter()
        .flat_map(Tested::results)
        .filter(|result| result.case.is_some());
    let results: Vec<_> = reports()
        .flat_map(|report| report.tests.clone())
        .chain(of_cases)
        .collect();
    if cx.out.is_json {
        let paths = |paths: &[&Arc<std::path::Path>]| {
            paths.iter().map(|path| slashed(path)).collect::<Vec<_>>()
        };
        return cx.out.json_line(&json!({
            "revision": update.revision, "checked": paths(&checked), "removed": paths(&removed),
            "diagnostics": diagnostics, "results": results, "degraded": update.degraded,
        }));
    }
    if let Some(why) = &update.degraded {
        cx.out.note(format!("warning: {why}"));
    }
    if update.revision > 0
        && results.is_empty()
        && update.rechecked.is_empty()
        && diagnostics.is_empty()
    {
        return;
    }
    let (time, verb) = (
        jiff::ZonedDateTime::now().strftime("%H:%M:%S"),
        if update.revision == 0 {
            "checked"
        } else {
            "re-checked"
        },
    );
    cx.out.heading(&format!(
        "{time} {verb} {} in {} ms",
        count(checked.len(), "skill"),
        update.took.as_millis()
    ));
    removed
        .iter()
        .for_each(|path| cx.out.line(format!("removed {}", slashed(path))));
    let rows = diagnostics
        .iter()
        .filter(|d| d.severity > Severity::Info)
        .map(|d| {
            vec![
                (d.severity.into(), d.severity.to_string()),
                (Tone::Plain, d.to_string()),
            ]
        });
    cx.out.table(0, &rows.collect::<Vec<_>>());
    cx.out.doc(&suite::summary(&results, false));
}
