//! What the real engine makes of a blueprint, for the user to review.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::{Item, read_items};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case};
use crate::analysis::check::{self, structure};
use crate::analysis::profile::tools::{self, GrantSource};
use crate::analysis::project::{Snapshot, is_within, library};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Severity;
use crate::base::disk::{self, slashed};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::stage::preview::Preview;
use crate::base::text::{excerpt, yaml_flow};
use crate::workflows::plan_file::PlanDocument;

pub fn preview(snapshot: &Snapshot, plan: &PlanDocument) -> Preview {
    let mut preview = Preview::default();
    let items = read_items(plan).unwrap_or_else(|failure| {
        preview.errors.push(failure.message);
        Vec::new()
    });
    let outlines: Vec<_> = items
        .iter()
        .map(|item| item.outline(snapshot.root()).map(Arc::new))
        .collect();
    // The project as it will be.
    let mut planned = snapshot.clone();
    for outline in outlines.iter().flatten() {
        planned = planned.with(outline.clone());
    }

    for (index, (item, outline)) in items.iter().zip(&outlines).enumerate() {
        let mut review = ItemReview::new(item);
        review.check_path(snapshot, &items[..index]);
        if let Some(skill) = outline {
            review.check_skill(&planned, skill);
        }
        review.add_to(&mut preview);
    }
    preview
        .errors
        .extend(broken_skills(snapshot, &planned, &items));

    let summary = plan.summary().unwrap_or_default();
    preview.overview.text(Tone::Plain, summary);
    let errors = preview.errors.iter().map(|error| row![Bad: error]);
    preview.overview.section("Problems", errors);
    preview
}

/// What is found out about one planned file.
struct ItemReview<'a> {
    item: &'a Item,
    role: Option<&'a str>,
    details: Doc,
    problems: Vec<Problem>,
}

struct Problem {
    severity: Severity,
    message: String,
}

impl<'a> ItemReview<'a> {
    fn new(item: &'a Item) -> Self {
        let mut details = Doc::default();
        details.text(Tone::Plain, &item.purpose);
        Self {
            item,
            role: None,
            details,
            problems: Vec::new(),
        }
    }

    fn report(&mut self, severity: Severity, message: &str) {
        let message = message.to_owned();
        self.problems.push(Problem { severity, message });
    }

    fn check_path(&mut self, snapshot: &Snapshot, earlier_items: &[Item]) {
        let path = &self.item.path;
        if path.as_os_str().is_empty()
            || !is_within(path, Path::new(""))
            || path.iter().any(disk::is_skipped_folder)
        {
            let message = "the path must lie in the project, outside its skipped folders";
            self.report(Severity::Error, message);
        }
        if earlier_items.iter().any(|other| other.path == *path) {
            self.report(Severity::Error, "the path is planned twice");
        }
        if snapshot.has(path) {
            self.report(Severity::Warning, "the file exists, and would be rewritten");
        }
    }

    fn check_skill(&mut self, planned: &Snapshot, outline: &'a Arc<Skill>) {
        self.role = outline.own_text("role");
        let cascade = Cascade::resolve(planned, outline);
        describe_cascade(&mut self.details, planned, &cascade);
        for diagnostic in check::skill(planned, &cascade).diagnostics {
            if diagnostic.severity > Severity::Info {
                self.report(diagnostic.severity, &diagnostic.message);
            }
        }

        let cases = cases::parse(&json!(self.item.tests).to_string(), &outline.path);
        for case in &cases {
            for fault in case.faults() {
                self.report(Severity::Error, &format!("case {}: {fault}", case.id));
            }
        }
        self.details.section("Tests", cases.iter().map(case_row));
    }

    fn add_to(mut self, preview: &mut Preview) {
        let path = slashed(&self.item.path);
        let mut problem_rows = Vec::new();
        for Problem { severity, message } in &self.problems {
            problem_rows.push(row![[(*severity).into()]: severity, Plain: message]);
            if *severity == Severity::Error {
                preview.errors.push(format!("{path}: {message}"));
            }
        }
        self.details.section("Problems", problem_rows);

        let worst = self.problems.iter().map(|problem| problem.severity).max();
        let mut row = match worst {
            Some(Severity::Error) => row![Bad: "✗ "],
            Some(_) => row![Warning: "! "],
            None => row![Good: "✓ "],
        };
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let role = self.role.map_or(String::new(), |role| format!("  {role}"));
        row.extend(row![Dim: folder, Plain: name, Dim: role]);
        preview.items.push((row, self.details));
    }
}

fn case_row(case: &Case) -> Row {
    let mut checks: Vec<_> = case.constraints.iter().map(ToString::to_string).collect();
    checks.extend(case.assertions.iter().cloned());
    row![Plain: case.id, Dim: checks.join("; ")]
}

/// The values, middleware and tools that a planned skill will have.
fn describe_cascade(doc: &mut Doc, planned: &Snapshot, cascade: &Cascade) {
    let levels: Vec<_> = cascade.chain.iter().map(|level| &*level.name).collect();
    let mut values = Vec::new();
    for (key, resolved) in &cascade.values {
        if resolved.origin.path != library::default().path {
            let value = excerpt(&yaml_flow(&resolved.value), 44);
            values.push(row![Plain: key, Plain: value, Dim: resolved.origin]);
        }
    }
    doc.heading(format!("Cascade: {}", levels.join(" ‹ ")));
    doc.table(values);

    let middleware = cascade.middleware.iter().zip(1..).map(|(step, number)| {
        let description = excerpt(&step.skill.description, 60);
        row![Dim: number, Plain: step.skill.name, Dim: description]
    });
    doc.section("Middleware", middleware);

    let tools = tools::grants(planned, cascade)
        .into_iter()
        .filter(|grant| grant.source != GrantSource::Markdown)
        .map(|grant| row![Plain: grant.name, Dim: yaml_flow(&json!(grant.status))]);
    doc.section("Tools", tools);
}

/// An error for each skill outside the plan whose cascade resolves now, and would not afterwards.
fn broken_skills(snapshot: &Snapshot, planned: &Snapshot, items: &[Item]) -> Vec<String> {
    let mut errors = Vec::new();
    for skill in snapshot.skills() {
        if items.iter().any(|item| *item.path == *skill.path) {
            continue;
        }
        let faults_in = |snapshot| structure::faults(&Cascade::resolve(snapshot, skill));
        if let Some(fault) = faults_in(planned).first()
            && faults_in(snapshot).is_empty()
        {
            let path = slashed(&skill.path);
            errors.push(format!("{path} would break: {}", fault.message));
        }
    }
    errors
}
