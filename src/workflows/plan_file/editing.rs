//! The user's edits to a plan: the whole of it, one item, or a new item, each as YAML.

use serde_json::{Value, json};

use super::storage::parse_mapping;
use super::{PlanDocument, PlanKind};
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::to_yaml;

/// The part of a plan that an edit replaces.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Item(usize),
    NewItem,
}

impl PlanDocument {
    /// The YAML of one part, for the user to edit. It fails at once where `with_part` would fail
    /// after the user has typed.
    pub fn part_text(&self, part: Part) -> Result<String> {
        let item = match part {
            Part::Whole => return Ok(self.to_yaml()),
            Part::Item(index) => self.editable_items()?.get(index),
            Part::NewItem => {
                self.editable_items()?;
                None
            }
        };
        Ok(to_yaml(item.unwrap_or(&self.kind().blank_item())))
    }

    /// The plan with one part replaced by this YAML. The list of items is added if it is missing.
    pub fn with_part(&self, part: Part, text: &str) -> Result<Self> {
        // A syntax error then reads as `line:3:1: …`.
        let written = parse_mapping("line", text)?;
        if matches!(part, Part::Whole) {
            return Ok(Self(written));
        }
        let mut items = self.editable_items()?.to_vec();
        match part {
            Part::Item(index) if index < items.len() => items[index] = written,
            _ => items.push(written),
        }
        Ok(self.with_items(items))
    }

    /// `None` if there is no such item.
    pub fn without_item(&self, index: usize) -> Option<Self> {
        let mut items = self.items(self.kind()).to_vec();
        if index >= items.len() {
            return None;
        }
        items.remove(index);
        Some(self.with_items(items))
    }

    pub(super) fn editable_items(&self) -> Result<&[Value]> {
        let key = self.kind().list_key();
        match self.field(key) {
            Value::Null => Ok(&[]),
            Value::Array(items) => Ok(items),
            _ => Err(Kind::InvalidArgs.because(format!(
                "`{key}` is not a list; edit the whole plan to mend it"
            ))),
        }
    }

    pub(super) fn with_items(&self, items: Vec<Value>) -> Self {
        let mut plan = self.clone();
        plan.set(self.kind().list_key(), items.into());
        plan
    }
}

impl PlanKind {
    /// What the user starts from when adding an item.
    fn blank_item(self) -> Value {
        match self {
            Self::Blueprint => json!({
                "path": "name/SKILL.md",
                "purpose": "",
                "frontmatter": {"name": "name", "description": ""},
            }),
            Self::Steps => json!({"id": "new", "skill": "", "intent": "", "after": []}),
        }
    }
}
