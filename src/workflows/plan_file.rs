//! A plan as the user's own document: read, edited and saved as YAML or JSON, with nothing lost.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::analysis::skill::node::{Node, Shape};
use crate::analysis::skill::repair;
use crate::base::doc::Doc;
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::to_yaml;
use crate::base::text::{plain, stamped};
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

/// The part of a plan that an edit replaces.
#[derive(Clone, Copy)]
pub enum Part {
    Whole,
    Item(usize),
    NewItem,
}

/// A plan that the user sends back to its agent, and what should change in it.
#[derive(Clone, Copy)]
pub struct Revision<'a> {
    pub plan: &'a PlanDocument,
    pub comment: &'a str,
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

    pub fn read(file: &Path) -> Result<Self> {
        let plan = Self(parse_mapping(&disk::file_name(file), &read_text(file)?)?);
        let version = plan.field("version").as_u64().unwrap_or(1);
        config::refuse_newer(file, version as u32)?;
        Ok(plan)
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

    /// The id of the step at this index, as text.
    pub fn step_id(&self, index: usize) -> String {
        let step = self.items(PlanKind::Steps).get(index);
        plain(step.and_then(|step| step.get("id")).unwrap_or(&Value::Null))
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

    fn editable_items(&self) -> Result<&[Value]> {
        let key = self.kind().list_key();
        match self.field(key) {
            Value::Null => Ok(&[]),
            Value::Array(items) => Ok(items),
            _ => Err(Kind::InvalidArgs.because(format!(
                "`{key}` is not a list; edit the whole plan to mend it"
            ))),
        }
    }

    fn with_items(&self, items: Vec<Value>) -> Self {
        let mut plan = self.clone();
        plan.set(self.kind().list_key(), items.into());
        plan
    }

    /// An agent's revision brings a new summary and new items. The other keys of the `earlier` plan,
    /// such as a budget, are the user's, and this copies them over.
    pub(super) fn keep_user_keys(&mut self, earlier: &Self) {
        let list_key = self.kind().list_key();
        for key in earlier.keys() {
            if key != "summary" && key != list_key {
                self.set(key, earlier.field(key).clone());
            }
        }
    }

    /// A diff from an earlier version to this one.
    pub fn changes_since(&self, earlier: &Self) -> Doc {
        let heading = if self == earlier {
            "The plan is as it was"
        } else {
            "What changed"
        };
        let mut doc = Doc::default();
        doc.heading(heading);
        doc.diff(&earlier.to_yaml(), &self.to_yaml());
        doc
    }

    pub fn to_yaml(&self) -> String {
        to_yaml(&self.0)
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
                let name = stamped(self.summary().unwrap_or("plan")) + ".yaml";
                config::own_folder(root, "plans")?.join(name)
            }
        };
        if file.exists() {
            let instead = self.save(root, None)?;
            return Err(Kind::Denied.because(format!(
                "{} exists already; the plan is in {instead} instead",
                file.display()
            )));
        }
        disk::write_atomic(&file, self.text_for(&file).as_bytes())?;
        Ok(disk::slashed(file.strip_prefix(root).unwrap_or(&file)))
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

/// The line of a plan file on which the step at this index begins.
pub fn step_line(file: &Path, index: usize) -> Option<usize> {
    let parsed = repair::parse_lenient(&read_text(file).ok()?).ok()?;
    let steps = parsed.root.entry(PlanKind::Steps.list_key())?;
    Some(steps.node.items().get(index)?.at.line)
}

/// The text of a file that the user named, which must exist.
pub(super) fn read_text(file: &Path) -> Result<String> {
    match config::read_text(file)? {
        Some(decoded) => Ok(decoded.text),
        None => Err(Kind::NotFound.because(format!("there is no file {}", file.display()))),
    }
}

/// Reads YAML or JSON whose top is a mapping. Errors begin with `name`.
fn parse_mapping(name: &str, text: &str) -> Result<Value> {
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

// SHIMS
impl PlanDocument {
    #[deprecated(note = "for the shims only")]
    pub(super) fn into_value(self) -> Value {
        self.0
    }
}

#[deprecated(note = "use PlanDocument::with_part")]
pub fn parse(name: &str, text: &str) -> Result<Value> {
    parse_mapping(name, text)
}

#[deprecated(note = "use plan_file::step_line")]
pub fn text(file: &Path) -> Result<String> {
    read_text(file)
}

#[deprecated(note = "use PlanDocument::read")]
pub fn read(file: &Path) -> Result<Value> {
    Ok(PlanDocument::read(file)?.0)
}

#[deprecated(note = "use PlanDocument::text_for")]
pub fn to_text(file: &Path, plan: &Value) -> String {
    PlanDocument(plan.clone()).text_for(file)
}

#[deprecated(note = "use PlanDocument::save")]
pub fn save(root: &Path, wanted: Option<&Path>, plan: &Value) -> Result<String> {
    PlanDocument(plan.clone()).save(root, wanted)
}

#[deprecated(note = "use PlanDocument::part_text and with_part")]
pub fn edited(plan: &Value, _list: &str, part: Part, written: Value) -> Result<Value> {
    if matches!(part, Part::Whole) {
        return Ok(written);
    }
    let plan = PlanDocument(plan.clone());
    let mut items = plan.editable_items()?.to_vec();
    match part {
        Part::Item(index) if index < items.len() => items[index] = written,
        _ => items.push(written),
    }
    Ok(plan.with_items(items).0)
}

#[deprecated(note = "use PlanDocument::changes_since")]
pub fn changes(old: &Value, new: &Value) -> Doc {
    PlanDocument(new.clone()).changes_since(&PlanDocument(old.clone()))
}
