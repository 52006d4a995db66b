//! A build for people: the chart, each experiment, the panel, and what may be claimed.

use std::fmt;

use super::consensus::Verdict;
use super::panel::{MEMBERS, Panel};
use super::state::{BuildState, Experiment, ExperimentOutcome, Phase, Scores};
use crate::base::doc::{Doc, Tone, bar, row};
use crate::base::text::{count, grouped};
use crate::eval::stats::Difference;

const FEWEST_UNSEEN: usize = 5;
/// One point of a judge's ten.
const JUDGE_STEP: f64 = 0.1;
const CHART_ROWS: usize = 9;
const CHART_COLUMNS: usize = 20;

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::base::text::plain(&serde_json::json!(self)).replace('_', " "))
    }
}

impl fmt::Display for ExperimentOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kept => "Kept",
            Self::Worse => "Reverted: worse",
            Self::Noise => "Reverted: within the noise",
            Self::Overfit => "Reverted: overfit",
            Self::Invalid => "Reverted: not usable",
        })
    }
}

impl Experiment {
    pub fn mark(&self) -> (Tone, &'static str) {
        if self.outcome == ExperimentOutcome::Kept {
            (Tone::Good, "●")
        } else {
            (Tone::Bad, "×")
        }
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.text(Tone::Plain, &self.hypothesis)
            .row(row![[self.mark().0]: self.outcome, Dim: format!("; {}", self.finding)]);
        for (path, text) in self
            .after
            .iter()
            .filter(|(path, text)| self.before.get(*path) != Some(text))
        {
            doc.heading(path)
                .diff(self.before.get(path).map_or("", String::as_str), text);
        }
        doc
    }
}

impl Panel {
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        let rows = self.findings.iter().map(|finding| {
            let votes = finding.votes.iter().map(|vote| vote.as_ref().map_or((Tone::Warning, "rejected".into()), |vote| (Tone::Plain, format!("{} ({:.0}%)", vote.score, vote.confidence * 100.0))));
            [row![Plain: finding.dimension], votes.collect(), row![Strong: format!("{:.1}", finding.score), Dim: if finding.was_disputed { "after synthesis" } else { "" }]].concat()
        });
        doc.heading(format!(
            "The panel: {}, at {:.2}",
            self.verdict, self.overall
        ));
        doc.table(
            [[""]
                .into_iter()
                .chain(MEMBERS)
                .chain(["agreed"])
                .map(|title| (Tone::Dim, title.to_owned()))
                .collect()]
            .into_iter()
            .chain(rows),
        );
        let rejections = self.findings.iter().flat_map(|finding| {
            finding
                .votes
                .iter()
                .filter_map(|vote| vote.as_ref().err())
                .chain([&finding.note])
        });
        rejections.for_each(|note| _ = doc.text(Tone::Warning, note));
        doc.section(
            "Concerns",
            self.concerns()
                .into_iter()
                .map(|concern| row![Plain: concern]),
        )
        .heading("Premortem")
        .text(Tone::Plain, &self.premortem);
        doc
    }
}

impl BuildState {
    pub fn claim(&self) -> String {
        let Some([none, draft, result]) = self
            .unseen
            .as_ref()
            .filter(|_| self.test.len() >= FEWEST_UNSEEN)
        else {
            return format!(
                "With {}, these scores prove nothing; a claim needs {FEWEST_UNSEEN}.",
                count(self.test.len(), "unseen case")
            );
        };
        let against = |(other, label): (&Scores, &str)| {
            let difference = Difference::of_scores(
                &self
                    .test
                    .iter()
                    .map(|&case| result.over(&[case]) - other.over(&[case]))
                    .collect::<Vec<_>>(),
                self.baselines
                    .as_ref()
                    .map_or(0.0, |base| base.noise)
                    .max(JUDGE_STEP),
            );
            format!(
                "{} over {label}: {difference}.",
                if difference.low > 0.0 {
                    "A gain was shown"
                } else {
                    "No gain was shown"
                }
            )
        };
        [(none, "no skill"), (draft, "the first draft")]
            .map(against)
            .join(" ")
    }

    /// Score by experiment. The band is the best so far, give or take the noise.
    fn chart(&self) -> Doc {
        let (mut doc, Some(base)) = (Doc::default(), &self.baselines) else {
            return Doc::default();
        };
        let mut best = base.draft.mean();
        let point = move |experiment: &Experiment| {
            let before = best;
            best = experiment
                .score
                .filter(|_| experiment.outcome == ExperimentOutcome::Kept)
                .unwrap_or(best);
            (experiment.score, experiment.mark(), before)
        };
        let mut points: Vec<_> = [(
            Some(base.draft.mean()),
            (Tone::Strong, "○"),
            base.draft.mean(),
        )]
        .into_iter()
        .chain(self.experiments.iter().map(point))
        .collect();
        points.drain(..points.len().saturating_sub(CHART_COLUMNS));
        let lines = [
            ("target", self.brief.target),
            ("draft", base.draft.mean()),
            ("no skill", base.no_skill.mean()),
        ];
        let values = || {
            points
                .iter()
                .filter_map(|point| point.0)
                .chain(lines.map(|(_, value)| value))
        };
        let (low, high) = (values().fold(1.0, f64::min), values().fold(0.0, f64::max));
        let step = ((high - low) / (CHART_ROWS - 1) as f64).max(0.01);
        let level = |value: f64| ((value - low) / step).round() as i64;
        for height in (0..CHART_ROWS as i64).rev() {
            let labels: Vec<_> = lines
                .iter()
                .filter(|(_, value)| level(*value) == height)
                .map(|(label, value)| format!("{label} {value:.2}"))
                .collect();
            let cells = points.iter().map(|&(score, (tone, mark), best)| match () {
                () if score.is_some_and(|score| level(score) == height) => {
                    (tone, format!("{mark} "))
                }
                () if (level(best - base.noise)..=level(best + base.noise)).contains(&height) => {
                    (Tone::Dim, "░░".into())
                }
                () => (
                    Tone::Dim,
                    if labels.is_empty() { "  " } else { "┄┄" }.into(),
                ),
            });
            doc.row(
                [
                    row![Dim: format!("{:.2} ┤", low + step * height as f64)],
                    cells.collect(),
                    row![Dim: format!(" {}", labels.join(", "))],
                ]
                .concat(),
            );
        }
        doc.text(
            Tone::Dim,
            format!("○ draft  ● kept  × reverted  ░ noise ±{:.2}", base.noise),
        );
        doc
    }

    pub fn dossier_doc(&self) -> Doc {
        let mut doc = Doc::default();
        if self.dossier.is_empty() {
            doc.text(Tone::Dim, "No materials have been studied.");
        }
        for (subject, notes) in &self.dossier {
            doc.heading(subject).text(Tone::Plain, notes);
        }
        doc
    }

    pub fn report(&self) -> Doc {
        let (mut doc, budget) = (Doc::default(), &self.brief.budget);
        let phases = [
            Phase::Research,
            Phase::Draft,
            Phase::Autoresearch,
            Phase::Verify,
        ]
        .into_iter()
        .filter(|phase| !self.brief.is_loop_only() || *phase == Phase::Autoresearch)
        .map(|phase| match phase {
            _ if phase < self.phase => (Tone::Good, format!("✓ {phase:?}  ")),
            _ if phase == self.phase => (Tone::Accent, format!("▶ {phase:?}  ")),
            _ => (Tone::Dim, format!("· {phase:?}  ")),
        });
        doc.row(
            [(Tone::Good, "✓ Interview  ".to_owned())]
                .into_iter()
                .chain(phases)
                .collect(),
        );
        self.stopped
            .iter()
            .for_each(|why| _ = doc.text(Tone::Warning, format!("Stopped: {why}")));
        let tokens = budget.max_tokens.map(|most| {
            (
                bar(self.spent.tokens() as f64 / most as f64, 16),
                format!("{}, of {}", self.spent, grouped(most as usize)),
            )
        });
        let (tokens_bar, spent) =
            tokens.unwrap_or_else(|| (String::new(), format!("{}, with no limit", self.spent)));
        doc.row(Vec::new()).append(self.chart()).section("Spend", [
            row![Dim: "experiments", Accent: bar(self.experiments.len() as f64 / budget.experiments.max(1) as f64, 16), Plain: format!("{} of {}", self.experiments.len(), budget.experiments)],
            row![Dim: "tokens", Accent: tokens_bar, Plain: spent],
        ]);
        if let Some(base) = &self.baselines {
            let line = |label: &str, cases: &[usize], all: [&Scores; 3]| {
                (!cases.is_empty()).then(|| {
                    [
                        row![Plain: format!("{label} ({})", cases.len())],
                        all.map(|scores| (Tone::Plain, format!("{:.2}", scores.over(cases))))
                            .into(),
                    ]
                    .concat()
                })
            };
            let (so_far, first) = (
                [&base.no_skill, &base.draft, &self.best_scores],
                if self.validation.is_empty() {
                    "each left out in turn"
                } else {
                    "training"
                },
            );
            let unseen = self
                .unseen
                .as_ref()
                .and_then(|unseen| line("unseen", &self.test, unseen.each_ref()));
            let rows = [
                Some(row![Dim: "cases", Dim: "no skill", Dim: "draft", Dim: "result"]),
                line(first, &self.train, so_far),
                line("validation", &self.validation, so_far),
                unseen,
            ];
            doc.section("Scores", rows.into_iter().flatten());
        }
        self.panels.last().into_iter().for_each(|panel| {
            _ = doc.heading(format!(
                "The panel: {}, at {:.2}",
                panel.verdict, panel.overall
            ))
        });
        if self.phase == Phase::Done {
            doc.heading(self.claim());
        }
        doc
    }
}
