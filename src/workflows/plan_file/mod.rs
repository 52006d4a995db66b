//! A plan as the user's own document: read, edited and saved as YAML or JSON, with nothing lost.
//!
//! `editing` replaces one part of a plan, `changes` compares two versions, and `storage` reads and writes its file.

mod changes;
mod editing;
mod storage;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::changes::Changes;
pub use self::editing::Part;
pub(super) use self::storage::read_text;
pub use self::storage::step_line;
use crate::base::stage::preview::to_yaml;
use crate::base::text::plain;
use crate::base::{config, disk};

/// What a plan describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanKind {
    /// The files that the architect will write.
    Blueprint,
    /// The steps that `compose` will run.
    Steps,
}

impl PlanKind {
    /// The key of the plan's list of items.
    fn list_key(self) -> &'static str {
        match self {
            Self::Blueprint => "files",
            Self::Steps => "steps",
        }
    }
}

/// A plan that the user sends back to its agent, and what should change in it.
#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub plan: &'a PlanDocument,
    pub comment: &'a str,
    /// The index of the one item that the comment is about.
    pub item: Option<usize>,
}

impl Revision<'_> {
    /// The comment as the agent gets it.
    pub(super) fn wish(&self) -> String {
        match self.item {
            Some(index) => format!("About {}: {}", self.plan.item_name(index), self.comment),
            None => self.comment.to_owned(),
        }
    }
}

/// A plan exactly as it was written. It may be half-finished or invalid, and keeps its unknown keys
/// and the order of its keys through every edit. `compose::PlanAnalysis` and `generate::blueprint`
/// read the typed plans from it, and say what is wrong.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PlanDocument(Value);

impl PlanDocument {
    /// A plan in the current format. The `summary` and the `items` are kept as an agent gave them.
    pub(super) fn new(kind: PlanKind, request: Option<&str>, summary: Value, items: Value) -> Self {
        let mut fields = Map::new();
        fields.insert("version".into(), config::FORMAT_VERSION.into());
        if let Some(request) = request {
            fields.insert("request".into(), request.into());
        }
        fields.insert("summary".into(), summary);
        fields.insert(kind.list_key().into(), items);
        Self(fields.into())
    }

    /// A plan is a blueprint if it has the key `files`, whatever that holds.
    pub fn kind(&self) -> PlanKind {
        if self.0.get(PlanKind::Blueprint.list_key()).is_some() {
            PlanKind::Blueprint
        } else {
            PlanKind::Steps
        }
    }

    /// What the user asked for; empty if the plan does not say.
    pub fn request(&self) -> &str {
        self.field("request").as_str().unwrap_or_default()
    }

    /// A workflow's plan has no request, and its summary stands in for one.
    pub fn request_or_summary(&self) -> String {
        plain(self.get("request").unwrap_or(self.field("summary")))
    }

    pub(super) fn summary(&self) -> Option<&str> {
        self.field("summary").as_str()
    }

    pub fn item_count(&self) -> usize {
        self.items(self.kind()).len()
    }

    /// The id of the step at this index, or the path of the file.
    pub fn item_name(&self, index: usize) -> String {
        let item = self.items(self.kind()).get(index).unwrap_or(&Value::Null);
        match self.kind() {
            PlanKind::Steps => plain(&item["id"]),
            PlanKind::Blueprint => disk::slashed(&disk::normalize(plain(&item["path"]).as_ref())),
        }
    }

    /// The index of the item with this name.
    pub fn find_item(&self, name: &str) -> Option<usize> {
        (0..self.item_count()).find(|&index| self.item_name(index) == name)
    }

    /// The files or the steps as they are written; none if they are not a list.
    pub(super) fn items(&self, kind: PlanKind) -> &[Value] {
        match self.field(kind.list_key()) {
            Value::Array(items) => items,
            _ => &[],
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.as_object().into_iter().flat_map(Map::keys)
    }

    pub(super) fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    /// The value of a top-level key, or null.
    pub(super) fn field(&self, key: &str) -> &Value {
        &self.0[key]
    }

    pub(super) fn set(&mut self, key: &str, value: Value) {
        self.0[key] = value;
    }

    /// Adds to a list at the top of the plan those of the `values` that it lacks.
    pub(super) fn extend_list(&mut self, key: &str, values: impl IntoIterator<Item = Value>) {
        let mut list = self.field(key).as_array().cloned().unwrap_or_default();
        for value in values {
            if !list.contains(&value) {
                list.push(value);
            }
        }
        if !list.is_empty() {
            self.set(key, list.into());
        }
    }

    /// An agent's revision brings a new summary and new items. The other keys of the `earlier`
    /// plan, such as a budget, are the user's, and this copies them over.
    pub(super) fn keep_user_keys(&mut self, earlier: &Self) {
        let list_key = self.kind().list_key();
        for key in earlier.keys() {
            if key != "summary" && key != list_key {
                self.set(key, earlier.field(key).clone());
            }
        }
    }

    pub fn to_yaml(&self) -> String {
        to_yaml(&self.0)
    }
}

/// For a plan that arrives as JSON: an agent's answer, or a tool's argument.
impl From<Value> for PlanDocument {
    fn from(written: Value) -> Self {
        Self(written)
    }
}

/// One line of JSON, as prompts quote it.
impl fmt::Display for PlanDocument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)
    }
}
