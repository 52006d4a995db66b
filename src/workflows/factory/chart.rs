//! Draws a build's score, experiment by experiment.

use super::state::{Baselines, BuildState};
use crate::base::doc::{Doc, Row, Tone, row};

const ROWS: usize = 9;
/// What the axis, and the labels of the guides, take of the width.
const MARGIN: usize = 6 + 16;
/// A column is at least this wide, and if they do not all fit, only the latest are drawn.
const NARROWEST_COLUMN: usize = 2;
const WIDEST_COLUMN: usize = 16;
const LEAST_ROW_HEIGHT: f64 = 0.01;

/// The draft, or one experiment.
struct Column {
    /// `None` for an edit that was never measured.
    score: Option<f64>,
    tone: Tone,
    symbol: &'static str,
    /// The best score before it. A band of noise is drawn around that.
    best_before: f64,
}

/// A labelled horizontal line.
struct Guide {
    label: &'static str,
    score: f64,
}

struct Chart {
    columns: Vec<Column>,
    column_width: usize,
    guides: [Guide; 3],
    noise: f64,
    /// The score of the bottom row.
    lowest: f64,
    row_height: f64,
}

pub fn draw(state: &BuildState, baselines: &Baselines, width: usize) -> Doc {
    let chart = Chart::new(state, baselines, width.saturating_sub(MARGIN));
    let mut doc = Doc::default();
    for level in (0..ROWS as i64).rev() {
        doc.row(chart.row(level));
    }
    let legend = format!("○ draft  ● kept  × reverted  ░ noise ±{:.2}", chart.noise);
    doc.text(Tone::Dim, legend);
    doc
}

impl Chart {
    /// `room` is the width that the columns may have together.
    fn new(state: &BuildState, baselines: &Baselines, room: usize) -> Self {
        let mut columns = columns(state, baselines.draft.mean());
        let column_width = (room / columns.len()).clamp(NARROWEST_COLUMN, WIDEST_COLUMN);
        columns.drain(..columns.len().saturating_sub((room / column_width).max(1)));
        let guide = |label, score| Guide { label, score };
        let guides = [
            guide("target", state.brief.target),
            guide("draft", baselines.draft.mean()),
            guide("no skill", baselines.no_skill_mean()),
        ];
        let measured = columns.iter().filter_map(|column| column.score);
        let scores = measured.chain(guides.iter().map(|guide| guide.score));
        let lowest = scores.clone().fold(1.0, f64::min);
        let highest = scores.fold(0.0, f64::max);
        Self {
            columns,
            column_width,
            guides,
            noise: baselines.noise,
            lowest,
            row_height: ((highest - lowest) / (ROWS - 1) as f64).max(LEAST_ROW_HEIGHT),
        }
    }

    /// The row of a score, counted from the bottom.
    fn level_of(&self, score: f64) -> i64 {
        ((score - self.lowest) / self.row_height).round() as i64
    }

    fn row(&self, level: i64) -> Row {
        let labels: Vec<_> = self
            .guides
            .iter()
            .filter(|guide| self.level_of(guide.score) == level)
            .map(|guide| guide.label)
            .collect();
        let background = if labels.is_empty() { " " } else { "┄" };

        let axis_score = self.lowest + self.row_height * level as f64;
        let mut row = row![Dim: format!("{axis_score:.2} ┤")];
        for column in &self.columns {
            let band_bottom = self.level_of(column.best_before - self.noise);
            let band_top = self.level_of(column.best_before + self.noise);
            let is_in_band = (band_bottom..=band_top).contains(&level);
            let filler = if is_in_band { "░" } else { background };
            if column.score.map(|score| self.level_of(score)) == Some(level) {
                let before = (self.column_width - 1) / 2;
                row.push((Tone::Dim, filler.repeat(before)));
                row.push((column.tone, column.symbol.into()));
                row.push((Tone::Dim, filler.repeat(self.column_width - 1 - before)));
            } else {
                row.push((Tone::Dim, filler.repeat(self.column_width)));
            }
        }
        row.push((Tone::Dim, format!(" {}", labels.join(", "))));
        row
    }
}

fn columns(state: &BuildState, draft_score: f64) -> Vec<Column> {
    let mut best = draft_score;
    let mut columns = vec![Column {
        score: Some(draft_score),
        tone: Tone::Strong,
        symbol: "○",
        best_before: best,
    }];
    for experiment in &state.experiments {
        columns.push(Column {
            score: experiment.score,
            tone: experiment.tone(),
            symbol: experiment.symbol(),
            best_before: best,
        });
        if experiment.is_kept() {
            best = experiment.score.unwrap_or(best);
        }
    }
    columns
}
