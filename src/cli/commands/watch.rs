//! `watch`: check and test again whenever files change, without the workbench.

use std::sync::{Arc, mpsc};

use serde::Serialize;

use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::disk::slashed;
use crate::base::doc::row;
use crate::base::failure::Result;
use crate::base::text::count;
use crate::cli::job::block_on;
use crate::cli::output::Output;
use crate::cli::{Exit, Invocation};
use crate::eval::TestResult;
use crate::eval::report::{self, Totals, Verbosity};
use crate::eval::suite::TestedSkill;
use crate::ops::job::JobSettings;
use crate::ops::live::{Live, Update, replay};

pub fn run(cx: &Invocation) -> Result<Exit> {
    let (sender, updates) = mpsc::channel();
    let _watching = Live::start(cx.roots()?, move |update| {
        let _ = sender.send(update);
    });
    let job = JobSettings::default().start(&cx.home, Arc::new(cx.config()?), drop);
    for update in updates {
        let is_first = update.revision == 0;
        let changed = if is_first {
            None
        } else {
            Some(update.changes.paths())
        };
        let snapshot = update.analysis.snapshot.clone();
        let tested = block_on(replay::run(job.clone(), snapshot, changed))??;
        if tested.is_none() && is_first {
            cx.out.note(
                "note: test cases run the project's code, so they wait for `skilldeck \
                 permissions --trust`",
            );
        }
        let round = Round::new(&update, &tested.unwrap_or_default());
        if cx.out.is_json() {
            cx.out.json_line(&round);
        } else {
            round.show(&update, cx.out);
        }
        if cx.out.is_closed() {
            break;
        }
    }
    Ok(Exit::Fine)
}

/// What came of one change. With `--json`, it is one line.
#[derive(Serialize)]
struct Round {
    /// 0 for the first reading of the project.
    revision: u64,
    checked: Vec<String>,
    removed: Vec<String>,
    diagnostics: Vec<Diagnostic>,
    results: Vec<TestResult>,
    /// Of the cases that were replayed.
    totals: Totals,
    /// Why file events are not to be had, so that the project is polled.
    degraded: Option<String>,
}

impl Round {
    fn new(update: &Update, tested: &[TestedSkill]) -> Self {
        let mut round = Self {
            revision: update.revision,
            checked: Vec::new(),
            removed: Vec::new(),
            diagnostics: Vec::new(),
            results: Vec::new(),
            totals: Totals::of(tested),
            degraded: update.degraded.clone(),
        };
        for path in &update.rechecked {
            let Some(report) = update.analysis.report(path) else {
                round.removed.push(slashed(path));
                continue;
            };
            round.checked.push(slashed(path));
            round.diagnostics.extend_from_slice(&report.diagnostics);
            round.results.extend_from_slice(&report.tests);
        }
        let changes = &update.changes;
        let is_news = |found: &&Diagnostic| {
            update.revision == 0
                || changes.folders_listed > 0
                || changes.files.contains(&found.path)
        };
        let of_project = update.analysis.project_findings().iter().filter(is_news);
        let of_manifests = update.analysis.manifest_findings();
        round
            .diagnostics
            .extend(of_project.chain(of_manifests).cloned());
        Diagnostic::sort_and_dedup(&mut round.diagnostics);
        // The reports already have the tiers that concern no case.
        let results = tested.iter().flat_map(TestedSkill::results);
        round
            .results
            .extend(results.filter(|result| result.case.is_some()));
        round
    }

    fn show(&self, update: &Update, out: Output) {
        if let Some(why) = &self.degraded {
            out.note(format!("warning: {why}"));
        }
        let is_first = self.revision == 0;
        let has_news = !update.rechecked.is_empty()
            || !self.results.is_empty()
            || !self.diagnostics.is_empty();
        if !is_first && !has_news {
            return;
        }
        let time = jiff::ZonedDateTime::now().strftime("%H:%M:%S");
        let verb = if is_first { "checked" } else { "re-checked" };
        let skills = count(self.checked.len(), "skill");
        let ms = update.took.as_millis();
        out.heading(&format!("{time} {verb} {skills} in {ms} ms"));
        for path in &self.removed {
            out.line(format!("removed {path}"));
        }
        let mut rows = Vec::new();
        for found in &self.diagnostics {
            if found.severity > Severity::Info {
                rows.push(row![[found.severity.into()]: found.severity, Plain: found]);
            }
        }
        out.table(0, &rows);
        out.doc(&report::table(&self.results, Verbosity::Brief));
        if self.totals.cases.total() + self.totals.errors > 0 {
            out.line(out.paint(self.totals.tone(), &self.totals.to_string()));
        }
    }
}
