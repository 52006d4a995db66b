//! One skill's files, read to values with positions. Reading never fails: it gives what it could
//! understand, and diagnostics for the rest.

pub mod directives;
mod form;
mod frontmatter;
mod intent;
pub mod keys;
pub mod node;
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
pub use read::{Location, MAX_FILE, STRAY_LINK, frontmatter_lines, is_stray_link};

use crate::base::diagnostic::{Diagnostic, Pos};
use crate::base::disk;
use keys::Field;
use node::Node;

/// Where a skill was found. Names resolve in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Project,
    /// A folder that the top main skill's `paths` adds.
    Added,
    User,
    Library,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Main,
    Middleware,
    Context,
}

/// A generated module beside a markdown skill.
#[derive(Clone, Debug, PartialEq)]
pub struct Compiled {
    pub path: Arc<Path>,
    pub text: Arc<str>,
    /// The module was made from the markdown as it is now.
    pub fresh: bool,
    /// Why a fresh one cannot run.
    pub fault: Option<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    /// Relative to the project; absolute for the user's own folders.
    pub path: Arc<Path>,
    pub scope: Scope,
    pub form: Form,
    /// Its file is a link to another.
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
    body_offset: usize,
    pub compiled: Option<Compiled>,
    /// The real paths of the files that a code skill imports, or tried to.
    pub imports: Vec<PathBuf>,
    /// Why reading it would be a guess. Also among the diagnostics.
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
            .is_some_and(|cause| cause.rule == &crate::base::diagnostic::rules::UNREADABLE)
    }

    /// Whether an agent would list the skill for its model.
    pub fn is_listed(&self) -> bool {
        let is_hidden = self
            .frontmatter
            .entry("disable-model-invocation")
            .is_some_and(|entry| entry.node.to_json() == true);
        self.role.is_none() && self.broken.is_none() && !self.description.is_empty() && !is_hidden
    }

    /// The markdown after the frontmatter.
    pub fn body(&self) -> &str {
        &self.text[self.body_offset..]
    }

    pub fn field(&self, key: &str) -> Option<&Field> {
        self.metadata.iter().find(|field| field.key == key)
    }

    /// A copy with one more key of metadata, for a role whose contract depends on the occasion.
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

    pub fn own(&self, key: &str) -> Option<&Value> {
        self.field(key).map(|field| &field.value)
    }

    /// Why the compiled form that would run in its place cannot.
    pub fn compiled_fault(&self) -> Option<&Diagnostic> {
        self.compiled
            .as_ref()
            .filter(|module| module.fresh)?
            .fault
            .as_ref()
    }

    pub fn own_text(&self, key: &str) -> Option<&str> {
        self.own(key)?.as_str()
    }

    /// A schema of its own: `params` or `returns`.
    pub fn schema(&self, key: &str) -> Option<&Value> {
        self.own(key).filter(|schema| schema.is_object())
    }

    pub fn own_list(&self, key: &str) -> Vec<&str> {
        self.own(key).map(strings).unwrap_or_default()
    }

    /// Where a top-level key stands, or the top of the file.
    pub fn place_of(&self, key: &str) -> Pos {
        self.frontmatter
            .entry(key)
            .map_or(Pos::START, |entry| entry.at)
    }
}

/// The strings of a list; a lone string counts as a list of one.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        other => other.as_str().into_iter().collect(),
    }
}
