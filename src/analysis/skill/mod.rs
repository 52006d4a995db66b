//! Reads one skill's file into values with positions.
//!
//! Reading never fails: it gives what it could understand, and diagnostics for the rest. Where the
//! meaning would be a guess, the skill is marked [`Skill::broken`], and cannot run.
//!
//! `read` takes a markdown file through these steps:
//!
//! 1. `frontmatter` finds the lines between the `---` fences.
//! 2. [`yaml`] parses them into a [`Node`], and [`repair`] steps in if they are not valid YAML.
//! 3. `pitfalls` flags valid YAML that does not say what its author meant.
//! 4. [`keys`] and [`tool_list`] pick out the keys that have a meaning.
//!
//! For a code skill, `module` takes the place of the first three.

pub mod directives;
mod form;
mod frontmatter;
pub mod keys;
mod module;
pub mod node;
mod pitfalls;
mod read;
pub mod repair;
#[cfg(test)]
mod tests;
pub mod tool_list;
pub mod typed;
pub mod yaml;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

pub use form::{Form, Kind, generated_from};
pub use frontmatter::frontmatter_lines;
pub use read::{Location, MAX_FILE, STRAY_LINK, is_stray_link};

use crate::base::diagnostic::{Diagnostic, Pos, rules};
use crate::base::disk;
use keys::Field;
use node::Node;

/// Where a skill was found. Names resolve in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Project,
    /// A folder that the top main skill's `paths` adds, or that the command line names.
    Added,
    /// One of the user's own skill folders.
    User,
    /// Built into the binary.
    Library,
}

/// What `metadata.role` makes of a skill. An ordinary skill has no role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The skills in its folder and below inherit its metadata.
    Main,
    /// It runs around each skill whose metadata has its name as a key.
    Middleware,
    /// The `include-context` middleware adds its text to the prompts of other skills.
    Context,
}

impl Role {
    const WORDS: [&str; 3] = ["main", "middleware", "context"];

    fn parse(word: &str) -> Option<Self> {
        match word {
            "main" => Some(Self::Main),
            "middleware" => Some(Self::Middleware),
            "context" => Some(Self::Context),
            _ => None,
        }
    }
}

/// A generated module beside a markdown skill, which runs in its place while it is fresh.
#[derive(Clone, Debug, PartialEq)]
pub struct Compiled {
    pub path: Arc<Path>,
    pub text: Arc<str>,
    /// The module was made from the markdown's present text.
    pub fresh: bool,
    /// Why a fresh one cannot run.
    pub fault: Option<Diagnostic>,
}

/// One skill as its own file describes it. What it inherits is in its `Cascade`.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    /// Relative to the project; absolute for the user's own folders.
    pub path: Arc<Path>,
    pub scope: Scope,
    pub form: Form,
    /// Its file is a symbolic link.
    pub is_link: bool,
    pub name: String,
    /// The name of its folder or file, which stands in for a missing `name`.
    pub implied_name: String,
    pub description: String,
    pub allowed_tools: Vec<String>,
    pub frontmatter: Node,
    /// Its own metadata, before the cascade, annotations included.
    pub metadata: Vec<Field>,
    pub role: Option<Role>,
    /// The whole file, with `\n` line ends.
    pub text: Arc<str>,
    /// The file's bytes, if they are not those of `text`.
    raw: Option<Arc<[u8]>>,
    body_offset: usize,
    pub compiled: Option<Compiled>,
    /// The real paths of the files that a code skill imports, or tried to.
    pub imports: Vec<PathBuf>,
    /// Why the file could not be understood. This is also among the diagnostics.
    pub broken: Option<Diagnostic>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Skill {
    pub fn folder(&self) -> &Path {
        disk::parent(&self.path)
    }

    pub fn kind(&self) -> Kind {
        self.form.kind
    }

    /// There is no text to show: the file is missing, forbidden or too large.
    pub fn is_unreadable(&self) -> bool {
        self.broken
            .as_ref()
            .is_some_and(|cause| cause.rule == &rules::UNREADABLE)
    }

    /// Whether its author wants only the user to load it.
    pub fn is_manual(&self) -> bool {
        let switch = self.frontmatter.entry("disable-model-invocation");
        switch.is_some_and(|entry| entry.node.is_switched_on())
    }

    /// Whether an agent would list the skill for its model.
    pub fn is_listed(&self) -> bool {
        let is_usable = self.role.is_none() && self.broken.is_none();
        is_usable && !self.description.is_empty() && !self.is_manual()
    }

    /// The file as it is saved, unless that is plain UTF-8 with `\n` line ends.
    pub fn raw_bytes(&self) -> Option<&[u8]> {
        self.raw.as_deref()
    }

    /// Whether the main skills above it govern it. `$inherit: false` opts out.
    pub fn inherits_from_mains(&self) -> bool {
        self.scope != Scope::Library && self.own("$inherit") != Some(&Value::Bool(false))
    }

    /// The markdown after the frontmatter.
    pub fn body(&self) -> &str {
        &self.text[self.body_offset..]
    }

    /// A key of its own metadata, with its position.
    pub fn field(&self, key: &str) -> Option<&Field> {
        self.metadata.iter().find(|field| field.key == key)
    }

    /// A value of its own metadata, without anything inherited.
    pub fn own(&self, key: &str) -> Option<&Value> {
        self.field(key).map(|field| &field.value)
    }

    /// Like [`Self::own`], for a string.
    pub fn own_text(&self, key: &str) -> Option<&str> {
        self.own(key)?.as_str()
    }

    /// Like [`Self::own`], for a list of strings.
    pub fn own_list(&self, key: &str) -> Vec<&str> {
        self.own(key).map(strings).unwrap_or_default()
    }

    /// Like [`Self::own`], for a JSON Schema: `params` or `returns`.
    pub fn schema(&self, key: &str) -> Option<&Value> {
        self.own(key).filter(|schema| schema.is_object())
    }

    /// A copy with one key of metadata set, such as a `returns` that is known only at run time.
    pub fn with_field(&self, key: &str, value: Value) -> Self {
        let mut copy = self.clone();
        copy.metadata.retain(|field| field.key != key);
        copy.metadata.push(Field {
            key: key.to_owned(),
            at: Pos::START,
            value,
            node: Node::empty_map(),
        });
        copy
    }

    /// Why the compiled form that would run in its place cannot.
    pub fn compiled_fault(&self) -> Option<&Diagnostic> {
        match &self.compiled {
            Some(module) if module.fresh => module.fault.as_ref(),
            _ => None,
        }
    }

    /// Where a top-level key of the frontmatter stands, or else the top of the file.
    pub fn place_of(&self, key: &str) -> Pos {
        self.frontmatter
            .entry(key)
            .map_or(Pos::START, |entry| entry.at)
    }
}

/// The strings of a list. A lone string counts as a list of one.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        Value::String(text) => vec![text],
        _ => Vec::new(),
    }
}
