//! What the review says of one planned skill: its contract, its cases, and how agents will take it.

use serde_json::json;

use super::Item;
use crate::analysis::agents::Lister;
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::Case;
use crate::analysis::check::{catalogue, spec};
use crate::analysis::profile::tools::{self, GrantSource};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::stage::preview::to_yaml;
use crate::base::text::{excerpt, yaml_flow};
use crate::workflows::generate::portability::{is_plain, rank, rivals};

const SCHEMA_KEYS: [(&str, &str); 2] = [("params", "Arguments"), ("returns", "Result")];

/// `planned` is the project as it will be.
pub fn skill(item: &Item, planned: &Snapshot, cascade: &Cascade, listers: &mut [Lister]) -> Doc {
    let skill = cascade.skill();
    let mut doc = Doc::default();
    doc.heading("Description")
        .text(Tone::Plain, &skill.description);
    for (key, title) in SCHEMA_KEYS {
        if let Some(schema) = cascade.get(key) {
            doc.heading(title)
                .text(Tone::Plain, to_yaml(schema).trim_end());
        }
    }
    if spec::is_portable(skill) && skill.role.is_none() {
        let rows = listers
            .iter_mut()
            .filter_map(|it| listing_row(it, planned, skill));
        doc.section("How agents will list it", rows);
    }
    if skill.is_listed() {
        let rivals = rivals(planned, skill);
        let rows = rivals
            .iter()
            .map(|it| row![Plain: it.name, Dim: excerpt(&it.description, 90)]);
        doc.section("It may compete with (going by shared words)", rows);
    }
    if !is_plain(cascade) {
        describe_cascade(&mut doc, cascade);
    }
    let tools = tools::grants(planned, cascade)
        .into_iter()
        .filter(|grant| grant.source != GrantSource::Markdown)
        .map(|grant| row![Plain: grant.written, Dim: yaml_flow(&json!(grant.status))]);
    doc.section("Tools", tools);

    let cases = item.cases(skill);
    if !cases.is_empty() {
        doc.heading("Cases");
    }
    for case in &cases {
        describe_case(&mut doc, case);
    }
    doc.section("Trigger queries", query_rows(item, planned, skill));
    doc
}

fn listing_row(lister: &mut Lister, planned: &Snapshot, skill: &Skill) -> Option<Row> {
    let row = lister.judge(planned, skill)?;
    let model = lister.setup.model;
    let mut remark = row.explanation();
    if remark.is_empty() {
        remark = format!("as {}", row.name());
    }
    Some(row![Plain: model.title, [row.tone()]: row.state.words(), Dim: remark])
}

fn describe_case(doc: &mut Doc, case: &Case) {
    let mut input = Vec::from_iter(case.prompt.clone());
    input.extend(case.replies.iter().cloned());
    if case.args.as_object().is_some_and(|args| !args.is_empty()) {
        input.push(yaml_flow(&case.args));
    }
    doc.row(row![Accent: case.id, Plain: format!("  {}", input.join(" · "))]);
    for file in case.fixtures() {
        doc.text(Tone::Dim, format!("  with {file}"));
    }
    let constraints = case.constraints.iter().map(ToString::to_string);
    for check in constraints
        .chain(case.assertions.clone())
        .chain(case.rubric.clone())
    {
        doc.text(Tone::Dim, format!("  → {check}"));
    }
}

/// With a warning under each that should choose the skill, and whose words fit another better.
fn query_rows(item: &Item, planned: &Snapshot, skill: &Skill) -> Vec<Row> {
    let offered = catalogue::listed(planned);
    let mut rows = Vec::new();
    for query in &item.queries {
        let wanted = if query.should_trigger {
            "should"
        } else {
            "should not"
        };
        rows.push(row![Dim: wanted, Plain: query.query]);
        let best = rank(&offered, &query.query).into_iter().next();
        if let Some(best) = best
            && query.should_trigger
            && best.skill.path != skill.path
        {
            let doubt = format!("its words fit {} best", best.skill.name);
            rows.push(row![Dim: "", Warning: doubt]);
        }
    }
    rows
}

/// The values and middleware that it will have.
fn describe_cascade(doc: &mut Doc, cascade: &Cascade) {
    let levels: Vec<_> = cascade.chain.iter().map(|level| &*level.name).collect();
    let mut values = Vec::new();
    for (key, resolved) in &cascade.values {
        let is_shown_above = SCHEMA_KEYS.iter().any(|(shown, _)| key == shown);
        if resolved.origin.path != library::default().path && !is_shown_above {
            values.push(row![Plain: key, Plain: yaml_flow(&resolved.value), Dim: resolved.origin]);
        }
    }
    doc.heading(format!("Cascade: {}", levels.join(" ‹ ")));
    doc.table(values);

    let middleware = cascade.middleware.iter().zip(1..).map(|(step, number)| {
        let description = excerpt(&step.skill.description, 60);
        row![Dim: number, Plain: step.skill.name, Dim: description]
    });
    doc.section("Middleware", middleware);
}
