//! A comparison, as it is shown to people.

use super::comparison::{Against, Comparison, mean_pass_rate};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::{count, duration, excerpt, with_commas};
use crate::eval::Status;
use crate::eval::stats::Verdict;
use crate::eval::trial::Trial;

impl Comparison {
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        let other = match &self.against {
            Against::NoSkill => "no skill",
            Against::Revision(revision) => revision,
        };
        doc.heading(format!("{}, against {other}", self.skill));
        doc.table(self.table());
        doc.row(Vec::new());
        if self.paired_cases > 0 {
            doc.row(self.verdict_row());
        }

        let mut checks = self.trials().flat_map(|trial| &trial.checks);
        if let Some(check) = checks.find(|check| check.status == Status::Error) {
            let runs = count(self.errors, "run");
            let example = &check.evidence;
            doc.text(
                Tone::Warning,
                format!("{runs} had errors and count for neither arm, as in: {example}"),
            );
        }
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
            rows.push(
                row![Plain: case.case, Plain: arm_cell(&case.with), Plain: arm_cell(&case.without)],
            );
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

    fn verdict_row(&self) -> Row {
        let tone = match self.verdict {
            Verdict::Better => Tone::Good,
            Verdict::Worse => Tone::Bad,
            Verdict::NoEvidence | Verdict::NoData => Tone::Strong,
        };
        let cases = count(self.paired_cases, "case");
        row![[tone]: self.verdict, Plain: format!(": {} over {cases}", self.difference)]
    }

    fn always_failed_rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for case in &self.cases {
            for check in case.always_failed() {
                let demand = excerpt(&check.text, 80);
                let evidence = excerpt(&check.evidence, 160);
                rows.push(row![Dim: format!("{}: {demand}: {evidence}", case.case)]);
            }
        }
        rows
    }
}

fn arm_cell(trials: &[Trial]) -> String {
    mean_pass_rate(trials).map_or("error".into(), percent)
}

fn percent(rate: f64) -> String {
    format!("{:.0}%", rate * 100.0)
}
