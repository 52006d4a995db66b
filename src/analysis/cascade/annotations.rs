//! Reads and checks one level's `$` keys, other than `$inherit`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::Origin;
use super::order::{MARKERS, OrderRule};
use crate::analysis::skill::Skill;
use crate::analysis::skill::node::{Entry, Node};
use crate::base::diagnostic::{Diagnostic, Pos, rules};
use crate::base::text;

/// How a level's value combines with the inherited one, as `$merge` says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    #[default]
    Replace,
    /// Two maps are merged at their top level.
    Shallow,
    /// Two maps are merged at every level.
    Deep,
    Append,
    Prepend,
}

/// A key that an annotation lists, and where.
pub struct ListedKey {
    pub key: String,
    pub origin: Origin,
}

/// The keys on which a level sets a mark, and those from which it takes an inherited mark away.
pub struct Marks {
    pub set: Vec<ListedKey>,
    pub cleared: Vec<ListedKey>,
}

pub struct Annotations {
    /// `$private` and `$public`: a private key's value is not inherited.
    pub private: Marks,
    /// `$static` and `$dynamic`: a static key is data, even if a middleware has its name.
    pub statics: Marks,
    /// `$merge`, by key.
    pub strategies: HashMap<String, Strategy>,
    /// `$order`, by the middleware's name.
    pub order_rules: HashMap<String, OrderRule>,
    /// `$remove`: keys, or dotted paths into their values.
    pub removals: Vec<ListedKey>,
}

impl Annotations {
    pub fn of(level: &Skill, faults: &mut Vec<Diagnostic>) -> Self {
        let mut reader = Reader { level, faults };
        Self {
            private: reader.marks("$private", "$public"),
            statics: reader.marks("$static", "$dynamic"),
            strategies: reader.strategies(),
            order_rules: reader.order_rules(),
            removals: reader.list("$remove"),
        }
    }
}

struct Reader<'a, 'b> {
    level: &'a Skill,
    faults: &'b mut Vec<Diagnostic>,
}

impl<'a> Reader<'a, '_> {
    fn marks(&mut self, setter: &str, clearer: &str) -> Marks {
        let set = self.list(setter);
        let cleared = self.list(clearer);
        for ListedKey { key, origin } in &cleared {
            if set.iter().any(|listed| listed.key == *key) {
                let message =
                    format!("`{key}` is in both `{setter}` and `{clearer}`; take it out of one");
                self.fault(origin.at, message);
            }
        }
        Marks { set, cleared }
    }

    fn strategies(&mut self) -> HashMap<String, Strategy> {
        let mut strategies = HashMap::new();
        for Entry { key, node, .. } in self.map("$merge", "a strategy") {
            let value = node.to_json();
            if let Ok(strategy) = Strategy::deserialize(&value) {
                strategies.insert(key.clone(), strategy);
                continue;
            }
            let message = format!(
                "`{}` is no merge strategy for `{key}`; use replace, shallow, deep, append or \
                 prepend",
                text::yaml_flow(&value)
            );
            self.fault(node.at, message);
        }
        strategies
    }

    fn order_rules(&mut self) -> HashMap<String, OrderRule> {
        let mut order_rules = HashMap::new();
        for entry in self.map("$order", "a rule") {
            self.check_rule_shape(entry);
            let rule = OrderRule {
                before: self.rule_side(&entry.node, "before"),
                after: self.rule_side(&entry.node, "after"),
                origin: Origin::new(self.level, entry.at),
            };
            order_rules.insert(entry.key.clone(), rule);
        }
        order_rules
    }

    fn check_rule_shape(&mut self, rule: &Entry) {
        let Entry { key, node, .. } = rule;
        let expected = || format!("the `$order` rule for `{key}` takes `before` and `after` lists");
        let is_stray = |side: &&Entry| !matches!(side.key.as_str(), "before" | "after");
        if let Some(stray) = node.entries().iter().find(is_stray) {
            self.fault(stray.at, format!("{}, not `{}`", expected(), stray.key));
        } else if !node.is_map() && !node.is_null() {
            self.fault(node.at, expected());
        }
    }

    /// The middleware and markers in a rule's `before` or `after`.
    fn rule_side(&mut self, rule: &Node, side: &str) -> Vec<String> {
        let Some(entry) = rule.entry(side) else {
            return Vec::new();
        };
        let mut names = Vec::new();
        for ListedKey { key, origin } in self.keys_in(&entry.node, side) {
            if key.starts_with('$') && !MARKERS.contains(&key.as_str()) {
                let message = format!("`{key}` is no marker; they are {}", MARKERS.join(", "));
                self.fault(origin.at, message);
            }
            names.push(key);
        }
        names
    }

    /// An annotation that is a list of keys.
    fn list(&mut self, annotation: &str) -> Vec<ListedKey> {
        match self.level.field(annotation) {
            Some(field) => self.keys_in(&field.node, annotation),
            None => Vec::new(),
        }
    }

    fn keys_in(&mut self, list: &Node, list_name: &str) -> Vec<ListedKey> {
        if list.texts().is_none() {
            self.fault(list.at, format!("`{list_name}` takes a list of keys"));
        }
        let keys = list.items().iter().filter_map(|item| {
            Some(ListedKey {
                key: item.text()?.to_owned(),
                origin: Origin::new(self.level, item.at),
            })
        });
        keys.collect()
    }

    /// An annotation that maps each key to something, which `value_kind` names.
    fn map(&mut self, annotation: &str, value_kind: &str) -> &'a [Entry] {
        let Some(field) = self.level.field(annotation) else {
            return &[];
        };
        if !field.node.is_map() && !field.node.is_null() {
            let message = format!("`{annotation}` takes a map from each key to {value_kind}");
            self.fault(field.at, message);
        }
        field.node.entries()
    }

    fn fault(&mut self, at: Pos, message: String) {
        let fault = Diagnostic::new(&rules::INVALID_ANNOTATION, &self.level.path, at, message);
        self.faults.push(fault);
    }
}
