//! Plans on disk, as YAML or JSON.

use std::path::Path;

use serde_json::Value;

use crate::analysis::skill::node::{Node, Shape};
use crate::base::doc::Doc;
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::to_yaml;
use crate::base::{config, disk};

/// As numbers, the steps 1.1 and 1.10 would be one.
fn keep_ids(node: &mut Node, is_id: bool) {
    match &mut node.shape {
        Shape::Plain(text) if is_id && text.contains('.') => {
            node.shape = Shape::Text(std::mem::take(text))
        }
        Shape::List(items) => items.iter_mut().for_each(|item| keep_ids(item, is_id)),
        Shape::Map(entries) => entries
            .iter_mut()
            .filter(|entry| matches!(&*entry.key, "steps" | "id" | "after"))
            .for_each(|entry| keep_ids(&mut entry.node, true)),
        _ => {}
    }
}

pub fn parse(name: &str, text: &str) -> Result<Value> {
    let mut parsed = crate::analysis::skill::repair::forgiving(text).map_err(|fault| {
        Kind::InvalidArgs.because(format!(
            "{name}:{}:{}: {}",
            fault.at.line, fault.at.column, fault.message
        ))
    })?;
    keep_ids(&mut parsed.root, false);
    Some(parsed.root.to_json())
        .filter(Value::is_object)
        .ok_or_else(|| {
            Kind::InvalidArgs.because(format!("{name}:1:1: this must be `key: value` pairs"))
        })
}

pub fn text(file: &Path) -> Result<String> {
    Ok(config::read_text(file)?
        .ok_or_else(|| Kind::NotFound.because(format!("there is no file {}", file.display())))?
        .text)
}

pub fn read(file: &Path) -> Result<Value> {
    let plan = parse(&disk::file_name(file), &text(file)?)?;
    config::refuse_newer(file, plan["version"].as_u64().unwrap_or(1) as u32).map(|()| plan)
}

pub fn to_text(file: &Path, plan: &Value) -> String {
    if file.extension().is_some_and(|end| end == "json") {
        format!("{plan:#}\n")
    } else {
        to_yaml(plan)
    }
}

/// Writes a new file, by default in `.skilldeck/plans`, and gives its path in the project.
pub fn save(root: &Path, wanted: Option<&Path>, plan: &Value) -> Result<String> {
    let name = crate::base::text::stamped(plan["summary"].as_str().unwrap_or("plan")) + ".yaml";
    let file = wanted.map_or_else(
        || config::own_folder(root, "plans").map(|folder| folder.join(name)),
        |wanted| Ok(root.join(wanted)),
    )?;
    if file.exists() {
        return Err(Kind::Denied.because(format!(
            "{} exists already; the plan is in {} instead",
            file.display(),
            save(root, None, plan)?
        )));
    }
    disk::write_atomic(&file, to_text(&file, plan).as_bytes())?;
    Ok(disk::slashed(file.strip_prefix(root).unwrap_or(&file)))
}

/// The part of a plan that an edit replaces.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Item(usize),
    NewItem,
}

/// The plan with one part replaced. `list` is the key of its items, and is added if the plan lacks it.
pub fn edited(plan: &Value, list: &str, part: Part, written: Value) -> Result<Value> {
    if matches!(part, Part::Whole) {
        return Ok(written);
    }
    let mut items = match &plan[list] {
        Value::Null => Vec::new(),
        Value::Array(items) => items.clone(),
        _ => {
            return Err(Kind::InvalidArgs.because(format!(
                "`{list}` is not a list; edit the whole plan to mend it"
            )));
        }
    };
    match part {
        Part::Item(index) if index < items.len() => items[index] = written,
        _ => items.push(written),
    }
    let mut plan = plan.clone();
    plan[list] = items.into();
    Ok(plan)
}

/// The plan with a model's new summary and `list` of items. The rest is the user's, such as a budget, and stays.
pub fn revised(plan: &Value, proposed: &Value, list: &str) -> Value {
    let mut revised = proposed.clone();
    for (key, value) in plan.as_object().into_iter().flatten() {
        if key != "summary" && key != list {
            revised[key] = value.clone();
        }
    }
    revised
}

pub fn changes(old: &Value, new: &Value) -> Doc {
    let mut doc = Doc::default();
    doc.heading(if old == new {
        "The plan is as it was"
    } else {
        "What changed"
    })
    .diff(&to_yaml(old), &to_yaml(new));
    doc
}
