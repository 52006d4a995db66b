//! One level's `$` keys, read and checked.

use serde::{Deserialize, Serialize};

use super::Origin;
use super::order::{MARKERS, Rule};
use crate::analysis::skill::Skill;
use crate::analysis::skill::node::{Entry, Node};
use crate::base::diagnostic::{Diagnostic, Pos, rules};
use crate::base::text;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    #[default]
    Replace,
    Shallow,
    Deep,
    Append,
    Prepend,
}

/// Keys, each with the place that lists it.
type Listed = Vec<(String, Origin)>;

/// Two lists, of which one marks keys and the other unmarks them.
pub struct Pair {
    pub mark: Listed,
    pub unmark: Listed,
}

pub struct Annotations {
    pub private: Pair,
    pub statics: Pair,
    pub merge: Vec<(String, Strategy)>,
    pub order: Vec<(String, Rule)>,
    pub remove: Listed,
}

impl Annotations {
    pub fn of(level: &Skill, faults: &mut Vec<Diagnostic>) -> Self {
        let mut reader = Reader { level, faults };
        Self {
            private: reader.pair("$private", "$public"),
            statics: reader.pair("$static", "$dynamic"),
            merge: reader
                .per_key("$merge", "a strategy")
                .iter()
                .filter_map(|entry| Some((entry.key.clone(), reader.strategy(entry)?)))
                .collect(),
            order: reader
                .per_key("$order", "a rule")
                .iter()
                .map(|entry| (entry.key.clone(), reader.rule(entry)))
                .collect(),
            remove: reader.listed("$remove"),
        }
    }
}

struct Reader<'a, 'b> {
    level: &'a Skill,
    faults: &'b mut Vec<Diagnostic>,
}

impl<'a> Reader<'a, '_> {
    fn fault(&mut self, at: Pos, message: String) {
        self.faults.push(Diagnostic::new(
            &rules::INVALID_ANNOTATION,
            &self.level.path,
            at,
            message,
        ));
    }

    fn names(&mut self, node: &Node, what: &str) -> Listed {
        if node.texts().is_none() {
            self.fault(node.at, format!("`{what}` takes a list of keys"));
        }
        node.items()
            .iter()
            .filter_map(|item| Some((item.text()?.to_owned(), Origin::new(self.level, item.at))))
            .collect()
    }

    fn listed(&mut self, annotation: &str) -> Listed {
        self.level
            .field(annotation)
            .map(|field| self.names(&field.node, annotation))
            .unwrap_or_default()
    }

    fn pair(&mut self, marking: &str, unmarking: &str) -> Pair {
        let pair = Pair {
            mark: self.listed(marking),
            unmark: self.listed(unmarking),
        };
        for (key, origin) in pair
            .unmark
            .iter()
            .filter(|(key, _)| pair.mark.iter().any(|(marked, _)| marked == key))
        {
            self.fault(
                origin.at,
                format!("`{key}` is in both `{marking}` and `{unmarking}`; take it out of one"),
            );
        }
        pair
    }

    fn per_key(&mut self, annotation: &str, what: &str) -> &'a [Entry] {
        let Some(field) = self.level.field(annotation) else {
            return &[];
        };
        if !field.node.is_map() && !field.node.is_null() {
            self.fault(
                field.at,
                format!("`{annotation}` takes a map from each key to {what}"),
            );
        }
        field.node.entries()
    }

    fn strategy(&mut self, entry: &Entry) -> Option<Strategy> {
        let value = entry.node.to_json();
        let strategy = Strategy::deserialize(&value).ok();
        if strategy.is_none() {
            let message = format!(
                "`{}` is no merge strategy for `{}`; use replace, shallow, deep, append or prepend",
                text::flow(&value),
                entry.key
            );
            self.fault(entry.node.at, message);
        }
        strategy
    }

    fn rule(&mut self, entry: &Entry) -> Rule {
        let stray = entry
            .node
            .entries()
            .iter()
            .find(|side| !matches!(side.key.as_str(), "before" | "after"));
        if stray.is_some() || !(entry.node.is_map() || entry.node.is_null()) {
            let found = stray
                .map(|side| format!(", not `{}`", side.key))
                .unwrap_or_default();
            self.fault(
                stray.map_or(entry.node.at, |side| side.at),
                format!(
                    "the `$order` rule for `{}` takes `before` and `after` lists{found}",
                    entry.key
                ),
            );
        }
        let mut side = |name: &str| {
            let listed = entry
                .node
                .entry(name)
                .map(|side| self.names(&side.node, name))
                .unwrap_or_default();
            for (marker, origin) in listed
                .iter()
                .filter(|(key, _)| key.starts_with('$') && !MARKERS.contains(&key.as_str()))
            {
                self.fault(
                    origin.at,
                    format!("`{marker}` is no marker; they are {}", MARKERS.join(", ")),
                );
            }
            listed.into_iter().map(|(key, _)| key).collect()
        };
        Rule {
            before: side("before"),
            after: side("after"),
            origin: Origin::new(self.level, entry.at),
        }
    }
}
