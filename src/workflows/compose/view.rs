//! A plan for people: its five parts, and a drawing of its lanes.

use serde_json::json;

use super::PlanAnalysis;
use crate::base::doc::{Doc, Tone, row};
use crate::base::stage::preview::Preview;
use crate::base::text::{count, excerpt, flow};

/// A deeper plan is listed, not drawn.
const MOST_COLUMNS: usize = 12;

impl PlanAnalysis {
    /// Time runs to the right. A lane ends in an arrow to the step of another lane that waits for it.
    fn drawing(&self) -> Doc {
        let (depths, mut doc) = (self.graph.depths(), Doc::default());
        let (width, joins) = (
            self.plan
                .steps
                .iter()
                .map(|step| step.id.chars().count().min(12))
                .max()
                .unwrap_or(0)
                + 4,
            self.sync_points()
                .into_iter()
                .map(|point| (point.step, point.waits_for))
                .collect::<Vec<_>>(),
        );
        for (lane, number) in self.lanes.iter().zip(1..) {
            let (tone, line) = if number == 1 {
                (Tone::Accent, '━')
            } else {
                (Tone::Dim, '─')
            };
            let (mut row, mut used) = (row![Dim: format!("{number:>2} ")], 0);
            for (place, &step) in lane.iter().enumerate() {
                let start = if depths[step] < MOST_COLUMNS {
                    depths[step] * width
                } else {
                    used + 4
                };
                let (gap, id) = (
                    start.saturating_sub(used),
                    excerpt(&self.plan.steps[step].id, 12),
                );
                row.push((
                    tone,
                    if place == 0 {
                        " ".repeat(gap)
                    } else {
                        format!(" {}▶ ", line.to_string().repeat(gap.saturating_sub(3)))
                    },
                ));
                used = start + id.chars().count();
                row.push((Tone::Strong, id));
            }
            let waiting: Vec<_> = joins
                .iter()
                .filter(|(_, waits)| lane.last().is_some_and(|last| waits.contains(last)))
                .map(|(step, _)| *step)
                .collect();
            row.extend(
                (!waiting.is_empty())
                    .then(|| (Tone::Dim, format!(" ─▷ {}", self.ids(&waiting).join(", ")))),
            );
            row.extend((number == 1).then(|| (Tone::Accent, "  critical".into())));
            doc.row(row);
        }
        doc.table(joins.iter().map(|(step, waits)| row![Dim: format!("   {} waits for {}", self.plan.steps[*step].id, self.ids(waits).join(", "))]));
        doc
    }

    pub fn doc(&self) -> Doc {
        let (steps, mut doc) = (&self.plan.steps, Doc::default());
        doc.text(Tone::Strong, &self.plan.summary).table(
            steps
                .iter()
                .map(|step| row![Plain: step.id, Accent: step.skill, Plain: step.intent]),
        );
        doc.section(
            "Errors",
            self.remarks
                .errors
                .iter()
                .map(|error| row![Bad: error.message]),
        );
        doc.section("Data contracts", self.contracts.iter().map(|contract| {
            let required = if contract.required_fields.is_empty() { String::new() } else { format!(", with {}", contract.required_fields.join(", ")) };
            let source = format!("{}.{}", contract.source, contract.field);
            row![Plain: format!("{} → {}.{}", source.trim_end_matches('.'), contract.target, contract.argument), Dim: contract.shape.get("type").map_or("any shape".into(), flow) + &required]
        }));
        doc.heading("Lanes")
            .append(self.drawing())
            .heading("Sequence")
            .text(Tone::Plain, self.ids(&self.sequence).join(", "));
        let unusual = steps
            .iter()
            .filter(|step| step.on_failure != Default::default())
            .map(|step| format!("; {}: {}", step.id, flow(&json!(step.on_failure))));
        doc.section("In all", [
            row![Dim: "size", Plain: format!("{} in {}", count(steps.len(), "step"), count(self.lanes.len(), "lane"))],
            row![Dim: "budget", Plain: self.budget_text()],
            row![Dim: "critical path", Plain: self.ids(&self.lanes[0]).join(" → ")],
            row![Dim: "on failure", Plain: format!("stop{}", unusual.collect::<String>())],
        ]);
        doc.section(
            "Risks",
            self.remarks
                .risks
                .iter()
                .map(|risk| row![Warning: risk.message]),
        );
        doc
    }
}

impl PlanAnalysis {
    pub fn preview(&self) -> Preview {
        preview(self)
    }
}

fn preview(analysis: &PlanAnalysis) -> Preview {
    let widest = |of: fn(&super::plan::Step) -> &String| {
        analysis
            .plan
            .steps
            .iter()
            .map(|step| of(step).chars().count())
            .max()
            .unwrap_or(0)
            .min(16)
    };
    let (id_width, skill_width) = (widest(|step| &step.id), widest(|step| &step.skill));
    let item = |(index, step): (usize, &super::plan::Step)| {
        let own = |remarks: &[super::plan::Remark], tone| {
            remarks
                .iter()
                .filter(|remark| remark.step == Some(index))
                .map(|remark| vec![(tone, remark.message.clone())])
                .collect::<Vec<_>>()
        };
        let (problems, mut doc) = (
            [
                own(&analysis.remarks.errors, Tone::Bad),
                own(&analysis.remarks.risks, Tone::Warning),
            ]
            .concat(),
            Doc::default(),
        );
        let mark = problems.first().map_or((Tone::Good, "✓ "), |first| {
            if first[0].0 == Tone::Bad {
                (Tone::Bad, "✗ ")
            } else {
                (Tone::Warning, "! ")
            }
        });
        let writes = match (&step.writes[..], step.kind) {
            ([], None) => "nothing".into(),
            ([], Some(_)) => "anything".into(),
            (globs, _) => globs.join(", "),
        };
        let facts = [
            (
                "skill",
                analysis
                    .skill(index)
                    .map(|skill| format!("{}: {}", skill.name, skill.description))
                    .unwrap_or_default(),
            ),
            (
                "after",
                analysis.ids(&analysis.graph.nearest(index)).join(", "),
            ),
            (
                "args",
                if step.args.is_empty() {
                    String::new()
                } else {
                    flow(&json!(step.args))
                },
            ),
            (
                "inputs",
                if step.inputs.is_empty() {
                    String::new()
                } else {
                    flow(&json!(step.inputs))
                },
            ),
            ("writes", writes),
            (
                "budget",
                format!(
                    "{} calls, {} tokens",
                    analysis.budgets[index][0], analysis.budgets[index][1]
                ),
            ),
            ("on failure", flow(&json!(step.on_failure))),
        ];
        doc.text(Tone::Plain, &step.intent)
            .table(
                facts
                    .into_iter()
                    .filter(|(_, text)| !text.is_empty())
                    .map(|(label, text)| row![Dim: label, Plain: text]),
            )
            .section("Problems", problems);
        (
            row![[mark.0]: mark.1, Strong: format!("{:<id_width$}", step.id), Plain: format!("  {:<skill_width$}", step.skill)],
            doc,
        )
    };
    Preview {
        items: analysis.plan.steps.iter().enumerate().map(item).collect(),
        overview: analysis.doc(),
        errors: analysis
            .remarks
            .errors
            .iter()
            .map(|error| error.message.clone())
            .collect(),
    }
}
