//! Reads and writes a plan's file.

use std::path::Path;

use serde_json::Value;

use super::{PlanDocument, PlanKind};
use crate::analysis::skill::node::{Node, Shape};
use crate::analysis::skill::repair;
use crate::base::failure::{Kind, Result};
use crate::base::text::timestamped_name;
use crate::base::{config, disk};

impl PlanDocument {
    pub fn read(file: &Path) -> Result<Self> {
        let plan = Self(parse_mapping(&disk::file_name(file), &read_text(file)?)?);
        let version = plan.field("version").as_u64().unwrap_or(1);
        config::refuse_newer(file, version as u32)?;
        Ok(plan)
    }

    /// JSON for a `.json` file, and YAML for any other.
    pub fn text_for(&self, file: &Path) -> String {
        if file
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            format!("{:#}\n", self.0)
        } else {
            self.to_yaml()
        }
    }

    /// Writes a new file, by default in `.skilldeck/plans`, and gives its path in the project. If
    /// the `wanted` file exists, the plan goes to the default place and the error says where.
    pub fn save(&self, root: &Path, wanted: Option<&Path>) -> Result<String> {
        let file = match wanted {
            Some(wanted) => root.join(wanted),
            None => {
                let name = timestamped_name(self.summary().unwrap_or("plan")) + ".yaml";
                config::state_folder(root, "plans")?.join(name)
            }
        };
        if file.exists() {
            let instead = self.save(root, None)?;
            return Err(Kind::Denied.because(format!(
                "{} exists already; the plan is in {instead} instead",
                file.display()
            )));
        }
        tracing::debug!(file = %file.display(), "saving plan");
        disk::write_atomic(&file, self.text_for(&file).as_bytes())?;
        Ok(disk::slashed(file.strip_prefix(root).unwrap_or(&file)))
    }
}

/// The line of a plan file on which the step at this index begins.
pub fn step_line(file: &Path, index: usize) -> Option<usize> {
    let parsed = repair::parse_lenient(&read_text(file).ok()?).ok()?;
    let steps = parsed.root.entry(PlanKind::Steps.list_key())?;
    Some(steps.node.items().get(index)?.at.line)
}

/// The text of a file that the user named, which must exist.
pub fn read_text(file: &Path) -> Result<String> {
    match config::read_text(file)? {
        Some(decoded) => Ok(decoded.text),
        None => Err(Kind::NotFound.because(format!("there is no file {}", file.display()))),
    }
}

/// Reads YAML or JSON whose top is a mapping. Errors begin with `name`.
pub(super) fn parse_mapping(name: &str, text: &str) -> Result<Value> {
    let mut parsed = repair::parse_lenient(text).map_err(|fault| {
        Kind::InvalidArgs.because(format!(
            "{name}:{}:{}: {}",
            fault.at.line, fault.at.column, fault.message
        ))
    })?;
    keep_ids_as_text(&mut parsed.root);
    let written = parsed.root.to_json();
    if !written.is_object() {
        let message = format!("{name}:1:1: this must be `key: value` pairs");
        return Err(Kind::InvalidArgs.because(message));
    }
    Ok(written)
}

/// Read as numbers, the step ids 1.1 and 1.10 would be the same.
fn keep_ids_as_text(node: &mut Node) {
    match &mut node.shape {
        Shape::Plain(text) if text.contains('.') => {
            node.shape = Shape::Text(std::mem::take(text));
        }
        Shape::List(items) => {
            for item in items {
                keep_ids_as_text(item);
            }
        }
        Shape::Map(entries) => {
            for entry in entries {
                if matches!(&*entry.key, "steps" | "id" | "after") {
                    keep_ids_as_text(&mut entry.node);
                }
            }
        }
        _ => {}
    }
}
