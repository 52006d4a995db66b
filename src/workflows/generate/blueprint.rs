//! An architect's plan, and what the real engine makes of it before any file exists.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::analysis::cascade::Cascade;
use crate::analysis::project::{Snapshot, is_within};
use crate::analysis::skill::{self, Form, Location, Scope, Skill};
use crate::analysis::{cases, check};
use crate::base::diagnostic::Severity;
use crate::base::disk;
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::{Preview, to_yaml};
use crate::base::text::{excerpt, flow};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub path: PathBuf,
    #[serde(default)]
    pub purpose: String,
    #[serde(default)]
    pub frontmatter: Value,
    #[serde(default)]
    pub tests: Vec<Value>,
}

pub fn schema() -> Value {
    json!({"type": "object", "required": ["summary", "files"], "properties": {
        "summary": {"type": "string", "description": "What will be built, and why it is cut this way."},
        "files": {"type": "array", "minItems": 1, "description": "Bases and middleware first.", "items": {
            "type": "object", "required": ["path", "purpose"], "additionalProperties": false, "properties": {
                "path": {"type": "string", "description": "Relative to the project."},
                "purpose": {"type": "string", "description": "What the file must do, in enough detail to write it."},
                "frontmatter": {"type": "object", "description": "For a skill: all of its frontmatter."},
                "tests": {"type": "array", "items": {"type": "object"}, "description": "For a skill: its cases, as in evals.json."}}}}}})
}

pub fn items(plan: &Value) -> Result<Vec<Item>> {
    let listed = plan["files"]
        .as_array()
        .filter(|files| !files.is_empty())
        .ok_or_else(|| Kind::InvalidArgs.because("the plan lists no `files`"))?;
    let read = |(item, number)| {
        Item::deserialize(item).map_err(|error| {
            Kind::InvalidArgs.because(format!("item {number} of the plan: {error}"))
        })
    };
    listed
        .iter()
        .zip(1..)
        .map(read)
        .map(|item| {
            item.map(|item| Item {
                path: disk::normalize(&item.path),
                ..item
            })
        })
        .collect()
}

impl Item {
    /// The skill with its planned frontmatter and a body that only holds the place.
    pub fn outline(&self, root: &Path) -> Option<Skill> {
        let (form, frontmatter) = (
            Form::of(&self.path)?,
            if self.frontmatter.is_null() {
                &json!({})
            } else {
                &self.frontmatter
            },
        );
        let text = match form.kind {
            // A main skill is mostly its frontmatter, so its outline can stand as it is.
            skill::Kind::Markdown
                if [frontmatter, &frontmatter["metadata"]]
                    .iter()
                    .any(|map| map["role"] == "main") =>
            {
                format!("---\n{}---\n\n{}\n", to_yaml(frontmatter), self.purpose)
            }
            skill::Kind::Markdown => {
                format!("---\n{}---\n\nNot written yet.\n", to_yaml(frontmatter))
            }
            skill::Kind::Code => {
                format!(
                    "export const frontmatter = {frontmatter:#};\n\nexport default async function () {{}}\n"
                )
            }
        };
        Some(Skill::from_bytes(
            &Location {
                root,
                path: self.path.as_path().into(),
                form,
                scope: Scope::Project,
            },
            text.into_bytes(),
        ))
    }
}

#[deprecated(note = "use preview__new")]
pub fn preview(snapshot: &Snapshot, plan: &Value) -> Preview {
    let mut preview = Preview::default();
    preview
        .overview
        .text(Tone::Plain, plan["summary"].as_str().unwrap_or_default());
    let items = items(plan)
        .map_err(|failure| preview.errors.push(failure.message))
        .unwrap_or_default();
    let outlines: Vec<_> = items
        .iter()
        .map(|item| item.outline(snapshot.root()).map(Arc::new))
        .collect();
    let planned = outlines
        .iter()
        .flatten()
        .fold(snapshot.clone(), |snapshot, skill| {
            snapshot.with(skill.clone())
        });
    for (index, (item, outline)) in items.iter().zip(&outlines).enumerate() {
        let (mut doc, mut problems, path) = (Doc::default(), Vec::new(), disk::slashed(&item.path));
        doc.text(Tone::Plain, &item.purpose);
        if item.path.as_os_str().is_empty()
            || !is_within(&item.path, Path::new(""))
            || item.path.iter().any(disk::is_skipped_folder)
        {
            problems.push((
                Severity::Error,
                "the path must lie in the project, outside its skipped folders".to_owned(),
            ));
        }
        problems.extend(
            items[..index]
                .iter()
                .any(|other| other.path == item.path)
                .then(|| (Severity::Error, "the path is planned twice".into())),
        );
        problems.extend(snapshot.has(&item.path).then(|| {
            (
                Severity::Warning,
                "the file exists, and would be rewritten".into(),
            )
        }));
        if let Some(skill) = outline {
            let cascade = Cascade::resolve(&planned, skill);
            describe(&mut doc, &planned, &cascade);
            problems.extend(
                check::skill(&planned, &cascade)
                    .diagnostics
                    .into_iter()
                    .filter(|found| found.severity > Severity::Info)
                    .map(|found| (found.severity, found.message)),
            );
            let cases = cases::evals::parse(&json!(item.tests).to_string(), &skill.path);
            problems.extend(cases.iter().flat_map(|case| {
                case.faults()
                    .map(|fault| (Severity::Error, format!("case {}: {fault}", case.id)))
            }));
            doc.section("Tests", cases.iter().map(|case| row![Plain: case.id, Dim: case.constraints.iter().map(ToString::to_string).chain(case.assertions.clone()).collect::<Vec<_>>().join("; ")]));
        }
        doc.section(
            "Problems",
            problems
                .iter()
                .map(|(severity, message)| row![[(*severity).into()]: severity, Plain: message]),
        );
        preview.errors.extend(
            problems
                .iter()
                .filter(|(severity, _)| *severity == Severity::Error)
                .map(|(_, message)| format!("{path}: {message}")),
        );
        let (mark, tone) = match problems.iter().map(|(severity, _)| *severity).max() {
            Some(Severity::Error) => ("✗ ", Tone::Bad),
            Some(_) => ("! ", Tone::Warning),
            None => ("✓ ", Tone::Good),
        };
        let role = outline
            .as_ref()
            .and_then(|skill| skill.own_text("role"))
            .map(|role| format!("  {role}"))
            .unwrap_or_default();
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        preview
            .items
            .push((row![[tone]: mark, Dim: folder, Plain: name, Dim: role], doc));
    }
    for skill in snapshot
        .skills()
        .filter(|skill| items.iter().all(|item| *item.path != *skill.path))
    {
        let faults = |snapshot| check::structure::faults(&Cascade::resolve(snapshot, skill));
        let fault = faults(&planned)
            .into_iter()
            .next()
            .filter(|_| faults(snapshot).is_empty());
        preview.errors.extend(fault.map(|fault| {
            format!(
                "{} would break: {}",
                disk::slashed(&skill.path),
                fault.message
            )
        }));
    }
    preview.overview.section(
        "Problems",
        preview.errors.iter().map(|error| row![Bad: error]),
    );
    preview
}

fn describe(doc: &mut Doc, planned: &Snapshot, cascade: &Cascade) {
    let own = cascade.values.iter().filter(|(_, resolved)| {
        resolved.origin.path != crate::analysis::project::library::default().path
    });
    let value = |(key, resolved): (&String, &crate::analysis::cascade::Resolved)| row![Plain: key, Plain: excerpt(&flow(&resolved.value), 44), Dim: resolved.origin];
    doc.heading(format!(
        "Cascade: {}",
        cascade
            .chain
            .iter()
            .map(|level| level.name.as_str())
            .collect::<Vec<_>>()
            .join(" ‹ ")
    ))
    .table(own.map(value));
    doc.section(
        "Middleware",
        cascade
            .middleware
            .iter()
            .zip(1..)
            .map(|(step, number)| row![Dim: number, Plain: step.skill.name, Dim: excerpt(&step.skill.description, 60)]),
    );
    let tools = crate::analysis::profile::tools::grants(planned, cascade)
        .into_iter()
        .filter(|grant| grant.from != "markdown");
    doc.section(
        "Tools",
        tools.map(|grant| row![Plain: grant.name, Dim: flow(&json!(grant.status))]),
    );
}

pub fn preview__new(
    snapshot: &Snapshot,
    plan: &crate::workflows::plan_file::PlanDocument,
) -> Preview {
    preview(snapshot, &json!(plan))
}
