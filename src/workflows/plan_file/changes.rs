//! What differs between two versions of a plan, in words.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::PlanDocument;
use crate::base::doc::{Doc, Tone, row};
use crate::base::text::{count, excerpt, plain, yaml_flow};

/// A longer value is said to have changed, and is not quoted.
const MAX_QUOTED: usize = 60;
/// What the user said to the agent. It is no change to the plan.
const CONVERSATION_KEYS: [&str; 2] = ["answers", "comments"];

#[derive(Clone, Default)]
pub struct Changes {
    /// By the item's name.
    items: IndexMap<String, ItemChange>,
    /// To the keys at the top.
    overall: Vec<String>,
}

#[derive(Clone)]
enum ItemChange {
    New,
    Dropped,
    Changed(Vec<String>),
}

impl PlanDocument {
    pub fn changes_since(&self, earlier: &Self) -> Changes {
        let old = earlier.items_by_name();
        let new = self.items_by_name();
        let mut items = IndexMap::new();
        for (name, item) in &new {
            match old.get(name) {
                None => items.insert(name.clone(), ItemChange::New),
                Some(old) if old != item => {
                    items.insert(name.clone(), ItemChange::Changed(differences(old, item)))
                }
                Some(_) => None,
            };
        }
        for name in old.keys().filter(|name| !new.contains_key(*name)) {
            items.insert(name.clone(), ItemChange::Dropped);
        }

        let mut overall = differences(&earlier.without_lists(), &self.without_lists());
        let kept_in_old = old.keys().filter(|name| new.contains_key(*name));
        if !kept_in_old.eq(new.keys().filter(|name| old.contains_key(*name))) {
            overall.push("the order changed".into());
        }
        Changes { items, overall }
    }

    fn items_by_name(&self) -> IndexMap<String, &Value> {
        let items = self.items(self.kind()).iter().enumerate();
        items
            .map(|(index, item)| (self.item_name(index), item))
            .collect()
    }

    fn without_lists(&self) -> Value {
        let mut rest = self.0.as_object().cloned().unwrap_or_default();
        rest.retain(|key, _| key != self.kind().list_key() && !CONVERSATION_KEYS.contains(&&**key));
        rest.into()
    }
}

impl Changes {
    /// A word for the item's row, if it is new or has changed.
    pub fn mark_of(&self, name: &str) -> Option<&'static str> {
        Some(self.items.get(name)?.word())
    }

    /// What has changed within the item.
    pub fn details_of(&self, name: &str) -> &[String] {
        self.items.get(name).map_or(&[], ItemChange::details)
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        if self.items.is_empty() && self.overall.is_empty() {
            doc.heading("The plan is as it was");
            return doc;
        }
        doc.heading("What changed");
        for (name, change) in &self.items {
            doc.row(row![Accent: change.word(), Plain: format!(" {name}")]);
            for detail in change.details() {
                doc.text(Tone::Dim, format!("  {detail}"));
            }
        }
        for detail in &self.overall {
            doc.text(Tone::Plain, detail);
        }
        doc
    }
}

impl ItemChange {
    fn word(&self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Dropped => "dropped",
            Self::Changed(_) => "changed",
        }
    }

    fn details(&self) -> &[String] {
        match self {
            Self::Changed(details) => details,
            Self::New | Self::Dropped => &[],
        }
    }
}

/// A phrase for each key of two mappings that differs.
fn differences(old: &Value, new: &Value) -> Vec<String> {
    let mappings = [new, old].into_iter().filter_map(Value::as_object);
    let keys: IndexSet<_> = mappings.flat_map(|mapping| mapping.keys()).collect();
    let mut phrases = Vec::new();
    for key in keys {
        let before = &old[key];
        let after = &new[key];
        if before == after {
            continue;
        }
        match key.as_str() {
            "frontmatter" | "metadata" => phrases.extend(differences(before, after)),
            "tests" => phrases.extend(list_differences(before, after, "case", "id")),
            "queries" => phrases.extend(list_differences(before, after, "trigger query", "query")),
            _ => phrases.push(value_difference(key, before, after)),
        }
    }
    phrases
}

fn value_difference(key: &str, before: &Value, after: &Value) -> String {
    let text = yaml_flow(after);
    if after.is_null() {
        format!("{key} is gone")
    } else if text.chars().count() <= MAX_QUOTED {
        format!("{key} is now {text}")
    } else if before.is_null() {
        format!("{key} is new")
    } else if after.is_string() {
        format!("{key} is reworded")
    } else {
        format!("{key} changed")
    }
}

/// For lists of mappings, which are told apart by the key `name_key`.
fn list_differences(before: &Value, after: &Value, noun: &str, name_key: &str) -> Vec<String> {
    let old = before.as_array().map_or(&[][..], Vec::as_slice);
    let new = after.as_array().map_or(&[][..], Vec::as_slice);
    let has_namesake =
        |list: &[Value], item: &Value| list.iter().any(|it| it[name_key] == item[name_key]);
    let phrase = |item: &Value, verb: &str| match &item[name_key] {
        Value::Null => format!("{} is {verb}", count(1, noun)),
        name => format!("{noun} “{}” is {verb}", excerpt(&plain(name), MAX_QUOTED)),
    };
    let mut phrases = Vec::new();
    for item in new.iter().filter(|item| !old.contains(item)) {
        phrases.push(phrase(
            item,
            if has_namesake(old, item) {
                "changed"
            } else {
                "new"
            },
        ));
    }
    for item in old.iter().filter(|item| !has_namesake(new, item)) {
        phrases.push(phrase(item, "gone"));
    }
    phrases
}
