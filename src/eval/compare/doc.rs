//! A comparison, as it is shown to people.

use super::comparison::{Against, Comparison};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::{count, duration, excerpt, with_commas};
use crate::eval::Status;
use crate::eval::stats::mean;

impl Comparison {
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        let other = match &self.against {
            Against::NoSkill => "no skill",
            Against::Revision(revision) => revision,
        };
        doc.heading(format!("{}, against {other}", self.skill));
        if self.paired_cases > 0 {
            doc.table(self.verdict_rows()).row(Vec::new());
        }
        doc.table(self.table());
        self.add_warnings(&mut doc);
        doc.section(
            "These fail either way, so the check itself may be wrong",
            self.always_failed_rows(),
        );
        doc.section(
            "These pass either way, so they say nothing about the skill",
            self.pass_either_way.iter().map(|text| row![Dim: text]),
        );
        doc
    }

    /// A column for each arm: a row for each case, and then the totals.
    fn table(&self) -> Vec<Row> {
        let other = match &self.against {
            Against::NoSkill => "without",
            Against::Revision(revision) => revision,
        };
        let mut rows = vec![row![Dim: "case", Dim: "with", Dim: other]];
        for case in &self.cases {
            let scores = case.stratum();
            let with = arm_cell(&scores.with);
            rows.push(row![Plain: case.case, Plain: with, Plain: arm_cell(&scores.without)]);
        }
        if self.paired_cases == 0 {
            return rows;
        }
        let mut pass_rate = row![Strong: "pass rate"];
        let mut tokens = row![Strong: "tokens a run"];
        let mut time = row![Strong: "time a run"];
        for arm in [
            &self.run_summary.with_skill,
            &self.run_summary.without_skill,
        ] {
            pass_rate.extend(row![Plain: percent(arm.pass_rate.mean)]);
            tokens.extend(row![Plain: with_commas(arm.tokens.mean as usize)]);
            time.extend(row![Plain: duration((arm.time_seconds.mean * 1000.0) as u64)]);
        }
        rows.extend([pass_rate, tokens, time]);
        rows
    }

    fn verdict_rows(&self) -> [Row; 2] {
        let here = self.on_these_cases;
        let points = here.difference * 100.0;
        let runs = count(self.runs, "run");
        let cases = count(self.paired_cases, "case");
        [
            row![
                Plain: "On these cases",
                [here.verdict.tone()]: here.verdict,
                Plain: format!("{points:+.0} points, in {runs} of each case in each arm"),
            ],
            row![
                Plain: "On similar requests",
                [self.verdict.tone()]: self.verdict,
                Plain: format!("{} over {cases}", self.difference),
            ],
        ]
    }

    fn add_warnings(&self, doc: &mut Doc) {
        let mut warnings = Vec::new();
        if self.is_cut_short {
            warnings.push("It is close, and the spending limit has no room for more runs.".into());
        }
        let unanswered: Vec<_> = self.trials().filter(|trial| !trial.has_answers()).collect();
        let mut checks = unanswered.iter().flat_map(|trial| &trial.checks);
        if let Some(check) = checks.find(|check| check.status == Status::Error) {
            let runs = count(unanswered.len(), "run");
            let example = &check.evidence;
            warnings.push(format!(
                "{runs} had errors and count for neither arm, as in: {example}"
            ));
        }
        for case in &self.cases {
            let id = &case.case;
            for text in &case.left_out {
                let text = excerpt(text, 80);
                warnings.push(format!(
                    "{id}: not graded every time, so it counts for neither arm: {text}"
                ));
            }
            for caveat in case.with.iter().take(1).flat_map(|trial| &trial.caveats) {
                warnings.push(format!("{id}: {caveat}"));
            }
        }
        warnings.extend(self.not_run.iter().map(|why| format!("not run: {why}")));
        if !warnings.is_empty() {
            doc.row(Vec::new()).text(Tone::Warning, warnings.join("\n"));
        }
    }

    fn always_failed_rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for case in &self.cases {
            for check in case.checks_that_always(Status::Fail) {
                let demand = excerpt(&check.text, 80);
                let evidence = excerpt(&check.evidence, 160);
                rows.push(row![Dim: format!("{}: {demand}: {evidence}", case.case)]);
            }
        }
        rows
    }
}

fn arm_cell(scores: &[f64]) -> String {
    if scores.is_empty() {
        return "error".into();
    }
    percent(mean(scores))
}

fn percent(rate: f64) -> String {
    format!("{:.0}%", rate * 100.0)
}
