//! The architect's plan: the files to write, each with its purpose, frontmatter and cases.
//!
//! A planned skill has an outline, which is a real skill with no body yet. So `preview` can resolve
//! and check the whole plan before any file exists.

mod describe;
mod preview;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::preview::{errors, preview};
use crate::analysis::cases::queries::Query;
use crate::analysis::cases::{self, Case};
use crate::analysis::skill::{self, Form, Location, Scope, Skill};
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::to_yaml;
use crate::workflows::plan_file::{PlanDocument, PlanKind};

/// One planned file. It need not be a skill.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    pub path: PathBuf,
    #[serde(default)]
    pub purpose: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub frontmatter: Value,
    /// The skill's cases, as in `evals.json`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<Value>,
    /// The skill's trigger queries.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub queries: Vec<Query>,
}

/// The JSON Schema of the answer that the architect gives.
pub(super) fn schema() -> Value {
    let described = |kind: &str, about: &str| json!({"type": kind, "description": about});
    let purpose = "What the file must do, in enough detail to write it.";
    let item = json!({
        "type": "object",
        "required": ["path", "purpose"],
        "additionalProperties": false,
        "properties": {
            "path": described("string", "Relative to the project."),
            "purpose": described("string", purpose),
            "frontmatter": described("object", "For a skill: all of its frontmatter."),
            "tests": {
                "type": "array",
                "items": {"type": "object"},
                "description": "For a skill: its cases, as in evals.json.",
            },
            "queries": {
                "type": "array",
                "items": {"type": "object", "required": ["query", "should_trigger"]},
                "description": "For a skill: its trigger queries.",
            },
        },
    });
    json!({
        "type": "object",
        "required": ["summary", "files"],
        "properties": {
            "summary": described("string", "What will be built, and why it is cut this way."),
            "files": {
                "type": "array",
                "minItems": 1,
                "items": item,
            },
        },
    })
}

pub(super) fn read_items(plan: &PlanDocument) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    for (written, number) in plan.items(PlanKind::Blueprint).iter().zip(1..) {
        let mut item = Item::deserialize(written).map_err(|error| {
            Kind::InvalidArgs.because(format!("item {number} of the plan: {error}"))
        })?;
        item.path = disk::normalize(&item.path);
        items.push(item);
    }
    if items.is_empty() {
        return Err(Kind::InvalidArgs.because("the plan lists no `files`"));
    }
    Ok(items)
}

impl Item {
    /// The skill with its planned frontmatter, and a body that only holds the place. `None` if the
    /// file is no skill.
    pub fn outline(&self, root: &Path) -> Option<Skill> {
        let form = Form::of(&self.path)?;
        let location = Location {
            root,
            path: self.path.as_path().into(),
            form,
            scope: Scope::Project,
        };
        let text = self.outline_text(form.kind);
        Some(Skill::from_bytes(&location, text.into_bytes()))
    }

    /// Its planned cases, as they will be read from the skill's file of them.
    pub fn cases(&self, outline: &Skill) -> Vec<Case> {
        let file = cases::file(outline, cases::EVALS_FILE);
        cases::parse(&json!(self.tests).to_string(), &file.into())
    }

    /// Whether it is one of the skill's other files: a script, a reference or a fixture.
    pub fn belongs_to(&self, skill: &Skill) -> bool {
        Form::of(&self.path).is_none()
            && skill.form.owns_folder
            && self.path.starts_with(skill.folder())
    }

    fn outline_text(&self, kind: skill::Kind) -> String {
        let frontmatter = match &self.frontmatter {
            Value::Null => &json!({}),
            frontmatter => frontmatter,
        };
        if kind == skill::Kind::Code {
            return format!(
                "export const frontmatter = {frontmatter:#};\n\n\
                 export default async function () {{}}\n"
            );
        }
        // A main skill is mostly its frontmatter, so its outline can stand as it is.
        let body = if self.is_main() {
            &self.purpose
        } else {
            "Not written yet."
        };
        format!("---\n{}---\n\n{body}\n", to_yaml(frontmatter))
    }

    fn is_main(&self) -> bool {
        let mut roles = ["/role", "/metadata/role"]
            .iter()
            .filter_map(|pointer| self.frontmatter.pointer(pointer));
        roles.any(|role| role == "main")
    }
}
