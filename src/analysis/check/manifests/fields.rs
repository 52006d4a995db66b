//! The fields that describe a plugin, in its own manifest or in a marketplace's entry.

use jsonc_parser::ast::{Object, Value};

use super::{Checker, Source, field, text};
use crate::base::diagnostic::{Severity, rules};

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    Texts,
    Url,
    Person,
}

impl Shape {
    pub fn fits(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Text, Value::StringLit(_)) => true,
            (Self::Url, Value::StringLit(it)) => url::Url::parse(&it.value).is_ok(),
            (Self::Texts, Value::Array(list)) => list.elements.iter().all(|it| text(it).is_some()),
            (Self::Person, Value::Object(person)) => field(person, "name").and_then(text).is_some(),
            _ => false,
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Texts => "a list of strings",
            Self::Url => "a URL",
            Self::Person => "an object with a `name`",
        }
    }
}

/// Claude Code passes over a malformed one in `plugin.json`, and not in a marketplace.
const DESCRIPTIVE_FIELDS: [(&str, Shape); 6] = [
    ("description", Shape::Text),
    ("author", Shape::Person),
    ("homepage", Shape::Url),
    ("repository", Shape::Text),
    ("license", Shape::Text),
    ("keywords", Shape::Texts),
];

impl Checker<'_> {
    pub(super) fn check_fields(&mut self, plugin: &Object, source: Source) {
        match field(plugin, "name") {
            None => self.refuse_plugin(plugin, "there is no `name`"),
            Some(name) => {
                if let Some(fault) = name_fault(name) {
                    self.refuse_plugin(name, fault);
                } else if text(name).is_some_and(is_reserved) {
                    let message = "`claude plugin validate` keeps such names for Anthropic's own \
                                   plugins; the plugin installs all the same";
                    self.add(&rules::INVALID_MANIFEST, name, message).severity = Severity::Info;
                }
            }
        }
        if let Some(version) = field(plugin, "version")
            && !Shape::Text.fits(version)
        {
            self.refuse_plugin(version, "`version` is not a string");
        }
        for (key, shape) in DESCRIPTIVE_FIELDS {
            let Some(value) = field(plugin, key) else {
                continue;
            };
            if shape.fits(value) {
                continue;
            }
            let fault = format!("`{key}` is not {}", shape.in_words());
            if source == Source::MarketplaceEntry {
                self.refuse_plugin(value, &fault);
            } else {
                let effect =
                    "Claude Code 2.1.358 ignores it, and earlier versions refuse the plugin";
                self.warn(value, format!("{fault}; {effect}"));
            }
        }
    }
}

fn is_reserved(name: &str) -> bool {
    let first_word = name.split('-').next().unwrap_or(name);
    matches!(first_word, "claude" | "anthropic" | "anthropics") || name.starts_with("cc-plugin-")
}

pub(super) fn name_fault(name: &Value) -> Option<&'static str> {
    match text(name) {
        None => Some("`name` is not a string"),
        Some("") => Some("`name` is empty"),
        Some(name) if name.contains(' ') => Some("`name` has a space in it"),
        Some(_) => None,
    }
}
