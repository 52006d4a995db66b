//! A build for people: its progress, spending and scores, and what may be claimed for it.

use super::chart;
use super::state::{Baselines, BuildState, Experiment, Phase, ResearchNotes, Scores};
use crate::base::doc::{Doc, Row, Tone, bar, row};
use crate::base::text::with_commas;

const BAR_WIDTH: usize = 16;
const USUAL_WIDTH: usize = 76;

impl BuildState {
    pub fn report(&self) -> Doc {
        self.report_in(USUAL_WIDTH)
    }

    /// With a chart that fills this many columns.
    pub fn report_in(&self, width: usize) -> Doc {
        let mut doc = Doc::default();
        doc.row(self.phases_row());
        if let Some(why) = &self.stopped {
            doc.text(Tone::Warning, format!("Stopped: {why}"));
        }
        doc.row(Row::new());
        if let Some(baselines) = &self.baselines {
            doc.append(chart::draw(self, baselines, width));
        }
        doc.section("Spend", [self.experiments_row(), self.tokens_row()]);
        if let Some(baselines) = &self.baselines {
            doc.section("Scores", self.score_rows(baselines));
        }
        if let Some(panel) = self.panels.last() {
            doc.heading(panel.headline());
            for concern in panel.concerns() {
                doc.text(Tone::Plain, concern);
            }
        }
        if self.phase == Phase::Done {
            doc.row(Row::new()).append(self.claims_doc());
        }
        doc
    }

    /// The researchers' notes.
    pub fn dossier_doc(&self) -> Doc {
        let mut doc = Doc::default();
        if self.dossier.is_empty() {
            doc.text(Tone::Dim, "No materials have been studied.");
        }
        for ResearchNotes { subject, notes } in &self.dossier {
            doc.heading(subject).text(Tone::Plain, notes);
        }
        doc
    }

    fn phases_row(&self) -> Row {
        let phases: &[Phase] = if self.brief.is_loop_only() {
            &[Phase::Autoresearch]
        } else {
            &[
                Phase::Research,
                Phase::Draft,
                Phase::Autoresearch,
                Phase::Verify,
            ]
        };
        let mut row = row![Good: "✓ Interview  "];
        for &phase in phases {
            row.push(if phase < self.phase {
                (Tone::Good, format!("✓ {phase}  "))
            } else if phase == self.phase {
                (Tone::Accent, format!("▶ {phase}  "))
            } else {
                (Tone::Dim, format!("· {phase}  "))
            });
        }
        row
    }

    fn experiments_row(&self) -> Row {
        let made = self.experiments.len();
        let allowed = self.brief.budget.experiments;
        let used = bar(made as f64 / allowed.max(1) as f64, BAR_WIDTH);
        row![Dim: "experiments", Accent: used, Plain: format!("{made} of {allowed}")]
    }

    fn tokens_row(&self) -> Row {
        let spent = self.spent;
        let Some(most) = self.brief.budget.max_tokens else {
            return row![Dim: "tokens", Accent: "", Plain: format!("{spent}, with no limit")];
        };
        let used = bar(spent.tokens() as f64 / most as f64, BAR_WIDTH);
        let most = with_commas(most as usize);
        row![Dim: "tokens", Accent: used, Plain: format!("{spent}, of {most}")]
    }

    fn score_rows(&self, baselines: &Baselines) -> Vec<Row> {
        let training = if self.validation.is_empty() {
            "each left out in turn"
        } else {
            "training"
        };
        let so_far = [&baselines.no_skill, &baselines.draft, &self.best_scores];
        let mut rows = vec![row![Dim: "cases", Dim: "no skill", Dim: "draft", Dim: "result"]];
        rows.extend(score_row(training, &self.train, so_far));
        rows.extend(score_row("validation", &self.validation, so_far));
        let without_skill = baselines.no_skill.cases();
        if without_skill.len() < self.seen().len() {
            rows.extend(score_row("also run with no skill", &without_skill, so_far));
        }
        if let Some(unseen) = &self.unseen {
            let columns = [&unseen.no_skill, &unseen.draft, &unseen.result];
            rows.extend(score_row("unseen", &self.test, columns));
        }
        rows
    }
}

/// `None` with no cases.
fn score_row(label: &str, cases: &[usize], columns: [&Scores; 3]) -> Option<Row> {
    if cases.is_empty() {
        return None;
    }
    let mut row = row![Plain: format!("{label} ({})", cases.len())];
    for scores in columns {
        let mut cell = String::new();
        if cases.iter().all(|&case| scores.of(case).is_some()) {
            cell = format!("{:.2}", scores.over(cases));
        }
        row.push((Tone::Plain, cell));
    }
    Some(row)
}

impl Experiment {
    pub fn tone(&self) -> Tone {
        if self.is_kept() {
            Tone::Good
        } else {
            Tone::Bad
        }
    }

    pub fn symbol(&self) -> &'static str {
        if self.is_kept() { "●" } else { "×" }
    }

    /// The hypothesis, the outcome, and the edit as a diff.
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.text(Tone::Plain, &self.hypothesis);
        doc.row(row![[self.tone()]: self.outcome, Dim: format!("; {}", self.finding)]);
        for (path, text) in &self.after {
            let before = self.before.get(path);
            if before != Some(text) {
                doc.heading(path);
                doc.diff(before.map_or("", String::as_str), text);
            }
        }
        doc
    }
}
