//! A plan for people: its overview, a drawing of its lanes, and the details of each step.

use serde_json::json;

use super::PlanAnalysis;
use super::analysis::SyncPoint;
use super::contract::Contract;
use super::plan::{OnFailure, Remark, Step, StepKind};
use crate::base::diagnostic::Severity;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::stage::preview::{ItemPreview, Preview};
use crate::base::text::{count, excerpt, with_commas, yaml_flow};

/// Steps deeper than this follow each other directly, and are not aligned in columns.
const MOST_COLUMNS: usize = 12;
/// A longer id is cut in the drawing.
const DRAWN_ID_WIDTH: usize = 12;
/// The shortest arrow between two steps: ` ─▶ `.
const ARROW_WIDTH: usize = 4;
/// A longer id or skill name pushes the rest of its row along in the list of steps.
const LISTED_NAME_WIDTH: usize = 16;

impl PlanAnalysis {
    pub fn doc(&self) -> Doc {
        let steps = self.plan.steps.iter();
        let errors = self.remarks.errors.iter();
        let risks = self.remarks.risks.iter();

        let mut doc = Doc::default();
        doc.text(Tone::Strong, &self.plan.summary);
        doc.table(steps.map(|step| row![Plain: step.id, Accent: step.skill, Plain: step.intent]));
        doc.section("May write", self.plan.steps.iter().filter_map(writes_row));
        doc.section("Errors", errors.map(|error| row![Bad: error.message]));
        doc.section("Data contracts", self.contracts.iter().map(contract_row));
        doc.heading("Lanes").append(self.draw_lanes());
        doc.heading("Sequence")
            .text(Tone::Plain, self.ids(&self.sequence).join(", "));
        doc.section("In all", self.totals());
        doc.section("Risks", risks.map(|risk| row![Warning: risk.message]));
        doc
    }

    fn totals(&self) -> [Row; 4] {
        let steps = &self.plan.steps;
        let size = format!(
            "{} in {}",
            count(steps.len(), "step"),
            count(self.lanes.len(), "lane")
        );
        let total = self.total();
        let budget = format!(
            "{} tool calls, {} tokens",
            with_commas(total.max_tool_calls as usize),
            with_commas(total.max_tokens as usize)
        );
        let critical_path = self.ids(self.critical_path()).join(" → ");
        let mut on_failure = OnFailure::default().to_string();
        for step in steps {
            if step.on_failure != OnFailure::default() {
                on_failure += &format!("; {}: {}", step.id, step.on_failure);
            }
        }
        [
            row![Dim: "size", Plain: size],
            row![Dim: "budget", Plain: budget],
            row![Dim: "critical path", Plain: critical_path],
            row![Dim: "on failure", Plain: on_failure],
        ]
    }

    /// One row for each lane, with time running to the right.
    fn draw_lanes(&self) -> Doc {
        let depths = self.graph.depths();
        let column_width = self.widest(|step| &step.id).min(DRAWN_ID_WIDTH) + ARROW_WIDTH;
        let sync_points = self.sync_points();

        let mut doc = Doc::default();
        for (index, lane) in self.lanes.iter().enumerate() {
            let is_critical = index == 0;
            let style = if is_critical {
                CRITICAL_LANE
            } else {
                SIDE_LANE
            };
            let mut row = row![Dim: format!("{:>2} ", index + 1)];
            row.extend(self.draw_steps(lane, &depths, column_width, style));
            let waiting = steps_waiting_for(lane, &sync_points);
            if !waiting.is_empty() {
                row.push((Tone::Dim, format!(" ─▷ {}", self.ids(&waiting).join(", "))));
            }
            if is_critical {
                row.push((Tone::Accent, "  critical".into()));
            }
            doc.row(row);
        }
        doc.table(sync_points.iter().map(|point| {
            let id = &self.plan.steps[point.step].id;
            let others = self.ids(&point.waits_for).join(", ");
            row![Dim: format!("   {id} waits for {others}")]
        }));
        doc
    }

    /// The ids of a lane's steps, each in the column of its depth, with arrows between them.
    fn draw_steps(
        &self,
        lane: &[usize],
        depths: &[usize],
        column_width: usize,
        style: LaneStyle,
    ) -> Row {
        let mut row = Row::new();
        let mut used = 0;
        for &step in lane {
            let start = if depths[step] < MOST_COLUMNS {
                depths[step] * column_width
            } else {
                used + ARROW_WIDTH
            };
            let gap = start.saturating_sub(used);
            let lead_in = if row.is_empty() {
                " ".repeat(gap)
            } else {
                let shaft = style.line.repeat(gap.saturating_sub(ARROW_WIDTH - 1));
                format!(" {shaft}▶ ")
            };
            let id = excerpt(&self.plan.steps[step].id, DRAWN_ID_WIDTH);
            used = start + id.chars().count();
            row.push((style.tone, lead_in));
            row.push((Tone::Strong, id));
        }
        row
    }

    /// The plan as the review shows it: the overview, and a row with details for each step.
    pub fn preview(&self) -> Preview {
        let id_width = self.widest(|step| &step.id).min(LISTED_NAME_WIDTH);
        let skill_width = self.widest(|step| &step.skill).min(LISTED_NAME_WIDTH);
        let mut items = Vec::new();
        for (index, step) in self.plan.steps.iter().enumerate() {
            let errors = remark_rows(&self.remarks.errors, index, Tone::Bad);
            let risks = remark_rows(&self.remarks.risks, index, Tone::Warning);
            let severity = if !errors.is_empty() {
                Some(Severity::Error)
            } else if !risks.is_empty() {
                Some(Severity::Warning)
            } else {
                None
            };
            let label = row![
                Strong: format!("{:<id_width$}", step.id),
                Plain: format!("  {:<skill_width$}", step.skill),
            ];

            let mut details = Doc::default();
            details.text(Tone::Plain, &step.intent);
            details.table(self.step_facts(index));
            details.section("Problems", errors.into_iter().chain(risks));
            items.push(ItemPreview {
                label,
                details,
                severity,
                is_done: false,
            });
        }
        Preview {
            items,
            overview: self.doc(),
            errors: self.remarks.error_messages(),
        }
    }

    fn step_facts(&self, index: usize) -> Vec<Row> {
        let step = &self.plan.steps[index];
        let mut rows = Vec::new();
        let mut add = |label: &str, text: String| {
            if !text.is_empty() {
                rows.push(row![Dim: label, Plain: text]);
            }
        };
        if let Some(skill) = self.skill(index) {
            add("skill", format!("{}: {}", skill.name, skill.description));
        }
        let predecessors = self.graph.nearest_predecessors(index);
        add("after", self.ids(&predecessors).join(", "));
        if !step.args.is_empty() {
            add("args", yaml_flow(&json!(step.args)));
        }
        if !step.inputs.is_empty() {
            add("inputs", yaml_flow(&json!(step.inputs)));
        }
        add("writes", writable(step).unwrap_or("nothing".into()));
        let allowance = self.allowances[index];
        let calls = allowance.max_tool_calls;
        let tokens = allowance.max_tokens;
        add("budget", format!("{calls} calls, {tokens} tokens"));
        add("on failure", step.on_failure.to_string());
        rows
    }

    /// The most characters that this text has in any step.
    fn widest(&self, text_of: fn(&Step) -> &String) -> usize {
        let texts = self.plan.steps.iter().map(text_of);
        texts.map(|text| text.chars().count()).max().unwrap_or(0)
    }
}

#[derive(Clone, Copy)]
struct LaneStyle {
    tone: Tone,
    line: &'static str,
}

const CRITICAL_LANE: LaneStyle = LaneStyle {
    tone: Tone::Accent,
    line: "━",
};
const SIDE_LANE: LaneStyle = LaneStyle {
    tone: Tone::Dim,
    line: "─",
};

/// The steps of other lanes that wait for the end of this one.
fn steps_waiting_for(lane: &[usize], sync_points: &[SyncPoint]) -> Vec<usize> {
    let Some(last) = lane.last() else {
        return Vec::new();
    };
    let points = sync_points.iter();
    let waiting = points.filter(|point| point.waits_for.contains(last));
    waiting.map(|point| point.step).collect()
}

/// `None` for a step that may write nothing.
fn writable(step: &Step) -> Option<String> {
    let files = match step.write_limit() {
        Some([]) => return None,
        Some(globs) => globs.join(", "),
        None => "any file".into(),
    };
    Some(match step.kind {
        Some(StepKind::Git) => format!("{files}, and the git repository"),
        _ => files,
    })
}

fn writes_row(step: &Step) -> Option<Row> {
    Some(row![Plain: step.id, Dim: writable(step)?])
}

fn contract_row(contract: &Contract) -> Row {
    let source = format!("{}.{}", contract.source, contract.field);
    let source = source.trim_end_matches('.');
    let route = format!("{source} → {}.{}", contract.target, contract.argument);
    let mut shape = contract
        .shape
        .get("type")
        .map_or("any shape".into(), yaml_flow);
    if !contract.required_fields.is_empty() {
        shape += &format!(", with {}", contract.required_fields.join(", "));
    }
    row![Plain: route, Dim: shape]
}

fn remark_rows(remarks: &[Remark], step: usize, tone: Tone) -> Vec<Row> {
    let own = remarks.iter().filter(|remark| remark.step == Some(step));
    own.map(|remark| row![[tone]: remark.message]).collect()
}
