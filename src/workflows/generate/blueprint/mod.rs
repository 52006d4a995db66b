//! The architect's plan: the files to write, each with its purpose, frontmatter and cases.
//!
//! A planned skill has an outline, which is a real skill with no body yet. So `preview` can resolve
//! and check the whole plan before any file exists.

mod preview;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

pub use self::preview::preview;
use crate::analysis::skill::{self, Form, Location, Scope, Skill};
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::to_yaml;
use crate::workflows::plan_file::{PlanDocument, PlanKind};

/// One planned file. It need not be a skill.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Item {
    pub path: PathBuf,
    #[serde(default)]
    pub purpose: String,
    #[serde(default)]
    pub frontmatter: Value,
    /// The skill's cases, as in `evals.json`.
    #[serde(default)]
    pub tests: Vec<Value>,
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
                "description": "Bases and middleware first.",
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
