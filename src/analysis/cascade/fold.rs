//! Merges the levels' metadata, from the far end of the chain to the skill.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::annotations::{Annotations, ListedKey, Marks, Strategy};
use super::order::OrderRule;
use super::{Excluded, LevelValue, Origin, Resolved};
use crate::analysis::skill::Skill;
use crate::analysis::skill::keys::ANNOTATIONS;
use crate::base::diagnostic::Diagnostic;

pub struct Folded {
    pub values: IndexMap<String, Resolved>,
    pub missing: Vec<Excluded>,
    /// The keys that are `$static`, each with the place that says so.
    pub statics: HashMap<String, Origin>,
    pub order_rules: HashMap<String, OrderRule>,
}

/// `levels` has the nearest first.
pub fn fold(levels: &[Arc<Skill>], faults: &mut Vec<Diagnostic>) -> Folded {
    let mut fold = Fold::default();
    for level in levels.iter().rev() {
        fold.drop_private_values();
        fold.add_level(level, Annotations::of(level, faults));
    }
    fold.finish()
}

/// What the levels so far come to. Annotations are inherited too, so they add up here.
#[derive(Default)]
struct Fold {
    /// A dropped key keeps its slot, because the order of first appearance sorts the middleware.
    slots: IndexMap<String, Option<Resolved>>,
    /// By key or dotted path, the latest reason for which it was dropped.
    dropped: IndexMap<String, Excluded>,
    private: HashMap<String, Origin>,
    statics: HashMap<String, Origin>,
    strategies: HashMap<String, Strategy>,
    order_rules: HashMap<String, OrderRule>,
}

impl Fold {
    /// Drops what the next level does not inherit. `role` is always private.
    fn drop_private_values(&mut self) {
        for (key, slot) in &mut self.slots {
            let marked = self.private.get(key);
            if marked.is_none() && key != "role" {
                continue;
            }
            let Some(Resolved { origin, .. }) = slot.take() else {
                continue;
            };
            let reason = match marked {
                Some(marked) if marked.path != origin.path => {
                    format!("private to {origin}, as {marked} says")
                }
                _ => format!("private to {origin}"),
            };
            let excluded = Excluded {
                key: key.clone(),
                reason,
                origin,
            };
            self.dropped.insert(key.clone(), excluded);
        }
    }

    fn add_level(&mut self, level: &Skill, annotations: Annotations) {
        apply_marks(annotations.private, &mut self.private);
        apply_marks(annotations.statics, &mut self.statics);
        self.strategies.extend(annotations.strategies);
        self.order_rules.extend(annotations.order_rules);

        for field in &level.metadata {
            if ANNOTATIONS.contains(&field.key.as_str()) {
                continue;
            }
            let own = LevelValue {
                value: field.value.clone(),
                origin: Origin::new(level, field.at),
            };
            let strategy = self.strategies.get(&field.key).copied().unwrap_or_default();
            let slot = self.slots.entry(field.key.clone()).or_default();
            *slot = Some(match slot.take() {
                Some(inherited) => merge(inherited, own, strategy),
                None => unmerged(own, strategy, Vec::new()),
            });
        }

        for ListedKey { key, origin } in annotations.removals {
            if self.remove(&key) {
                let excluded = Excluded {
                    key: key.clone(),
                    reason: format!("removed by {origin}"),
                    origin,
                };
                self.dropped.insert(key, excluded);
            }
        }
    }

    /// Removes a key, or else what a dotted path leads to. Returns whether there was anything.
    fn remove(&mut self, path: &str) -> bool {
        if let Some(slot) = self.slots.get_mut(path)
            && slot.take().is_some()
        {
            return true;
        }
        let Some((key, rest)) = path.split_once('.') else {
            return false;
        };
        match self.slots.get_mut(key) {
            Some(Some(resolved)) => remove_within(&mut resolved.value, rest),
            _ => false,
        }
    }

    fn finish(self) -> Folded {
        let values: IndexMap<_, _> = self
            .slots
            .into_iter()
            .filter_map(|(key, slot)| Some((key, slot?)))
            .collect();
        // A nearer level may have written a dropped key again.
        let missing = self
            .dropped
            .into_values()
            .filter(|excluded| !has_value_at(&values, &excluded.key))
            .collect();
        Folded {
            values,
            missing,
            statics: self.statics,
            order_rules: self.order_rules,
        }
    }
}

fn apply_marks(marks: Marks, marked: &mut HashMap<String, Origin>) {
    for listed in marks.set {
        marked.insert(listed.key, listed.origin);
    }
    for listed in marks.cleared {
        marked.remove(&listed.key);
    }
}

/// A value that is one level's alone.
fn unmerged(own: LevelValue, strategy: Strategy, replaced: Vec<LevelValue>) -> Resolved {
    Resolved {
        value: own.value,
        origin: own.origin,
        strategy,
        merged: Vec::new(),
        replaced,
    }
}

fn merge(inherited: Resolved, own: LevelValue, strategy: Strategy) -> Resolved {
    let mut merged = inherited.merged;
    let mut replaced = inherited.replaced;
    let old = LevelValue {
        value: inherited.value,
        origin: inherited.origin,
    };
    let Some(value) = combine(&old.value, &own.value, strategy) else {
        replaced.insert(0, old);
        return unmerged(own, strategy, replaced);
    };
    // If the old value was itself merged, its parts are listed already.
    if merged.is_empty() {
        merged.push(old);
    }
    let origin = own.origin.clone();
    merged.insert(0, own);
    Resolved {
        value,
        origin,
        strategy,
        merged,
        replaced,
    }
}

/// `None` if the new value simply replaces the old.
fn combine(old: &Value, new: &Value, strategy: Strategy) -> Option<Value> {
    match (strategy, old, new) {
        (Strategy::Shallow, Value::Object(old), Value::Object(new)) => {
            let mut merged = old.clone();
            merged.extend(new.clone());
            Some(merged.into())
        }
        (Strategy::Deep, Value::Object(_), Value::Object(_)) => Some(merge_deep(old.clone(), new)),
        (Strategy::Append, ..) => Some([as_list(old), as_list(new)].concat().into()),
        (Strategy::Prepend, ..) => Some([as_list(new), as_list(old)].concat().into()),
        _ => None,
    }
}

fn as_list(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn merge_deep(old: Value, new: &Value) -> Value {
    let (Value::Object(mut merged), Value::Object(new_map)) = (old, new) else {
        return new.clone();
    };
    for (key, value) in new_map {
        let slot = merged.entry(key).or_insert(Value::Null);
        *slot = merge_deep(slot.take(), value);
    }
    merged.into()
}

/// A key that itself holds a dot is tried before the path that it could be.
fn remove_within(value: &mut Value, path: &str) -> bool {
    let Value::Object(map) = value else {
        return false;
    };
    if map.shift_remove(path).is_some() {
        return true;
    }
    let Some((key, rest)) = path.split_once('.') else {
        return false;
    };
    map.get_mut(key)
        .is_some_and(|inner| remove_within(inner, rest))
}

fn has_value_at(values: &IndexMap<String, Resolved>, path: &str) -> bool {
    if values.contains_key(path) {
        return true;
    }
    let Some((key, rest)) = path.split_once('.') else {
        return false;
    };
    let pointer = format!("/{}", rest.replace('.', "/"));
    values
        .get(key)
        .is_some_and(|resolved| resolved.value.pointer(&pointer).is_some())
}
