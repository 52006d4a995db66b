//! Folds the levels' metadata from the far end to the skill.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::annotations::{Annotations, Pair, Strategy};
use super::order::Rule;
use super::{Excluded, Origin, Resolved, Written};
use crate::analysis::skill::Skill;
use crate::analysis::skill::keys::ANNOTATIONS;
use crate::base::diagnostic::Diagnostic;

pub struct Folded {
    pub values: IndexMap<String, Resolved>,
    pub missing: Vec<Excluded>,
    pub statics: HashMap<String, Origin>,
    pub order: HashMap<String, Rule>,
}

pub fn fold(levels: &[Arc<Skill>], faults: &mut Vec<Diagnostic>) -> Folded {
    // A dropped key keeps its slot, because first appearance orders the middleware.
    let mut slots = IndexMap::<String, Option<Resolved>>::new();
    let mut missing = IndexMap::<String, (String, Origin)>::new();
    let (mut private, mut statics) = (HashMap::new(), HashMap::new());
    let (mut strategies, mut order) = (HashMap::new(), HashMap::new());

    for level in levels.iter().rev() {
        for (key, slot) in &mut slots {
            let marked: Option<&Origin> = private.get(key);
            if let Some(dropped) = slot.take_if(|_| marked.is_some() || key == "role") {
                let reason = match marked {
                    Some(marked) if marked.path != dropped.origin.path => {
                        format!("private to {}, as {marked} says", dropped.origin)
                    }
                    _ => format!("private to {}", dropped.origin),
                };
                missing.insert(key.clone(), (reason, dropped.origin));
            }
        }

        let annotations = Annotations::of(level, faults);
        apply(annotations.private, &mut private);
        apply(annotations.statics, &mut statics);
        strategies.extend(annotations.merge);
        order.extend(annotations.order);

        for field in level
            .metadata
            .iter()
            .filter(|field| !ANNOTATIONS.contains(&field.key.as_str()))
        {
            let own = Written {
                value: field.value.clone(),
                origin: Origin::new(level, field.at),
            };
            let slot = slots.entry(field.key.clone()).or_default();
            *slot = Some(merge(
                slot.take(),
                own,
                strategies.get(&field.key).copied().unwrap_or_default(),
            ));
        }

        for (path, origin) in annotations.remove {
            if remove(&mut slots, &path) {
                missing.insert(path, (format!("removed by {origin}"), origin));
            }
        }
    }

    let values: IndexMap<_, _> = slots
        .into_iter()
        .filter_map(|(key, slot)| Some((key, slot?)))
        .collect();
    let is_back = |path: &str| {
        values.contains_key(path)
            || path
                .split_once('.')
                .and_then(|(key, rest)| {
                    values
                        .get(key)?
                        .value
                        .pointer(&format!("/{}", rest.replace('.', "/")))
                })
                .is_some()
    };
    let missing = missing
        .into_iter()
        .filter(|(path, _)| !is_back(path))
        .map(|(key, (reason, origin))| Excluded {
            key,
            reason,
            origin,
        })
        .collect();
    Folded {
        values,
        missing,
        statics,
        order,
    }
}

fn apply(pair: Pair, marked: &mut HashMap<String, Origin>) {
    marked.extend(pair.mark);
    for (key, _) in pair.unmark {
        marked.remove(&key);
    }
}

fn merge(inherited: Option<Resolved>, own: Written, strategy: Strategy) -> Resolved {
    let alone = |replaced| Resolved {
        value: own.value.clone(),
        origin: own.origin.clone(),
        strategy,
        merged: Vec::new(),
        replaced,
    };
    let Some(Resolved {
        value: old,
        origin,
        mut merged,
        replaced,
        ..
    }) = inherited
    else {
        return alone(Vec::new());
    };
    let value = match (strategy, &old, &own.value) {
        (Strategy::Shallow, Value::Object(old), Value::Object(new)) => {
            old.clone().into_iter().chain(new.clone()).collect()
        }
        (Strategy::Deep, Value::Object(_), Value::Object(_)) => deep(old.clone(), &own.value),
        (Strategy::Append, ..) => [as_list(&old), as_list(&own.value)].concat().into(),
        (Strategy::Prepend, ..) => [as_list(&own.value), as_list(&old)].concat().into(),
        _ => {
            return alone(
                [Written { value: old, origin }]
                    .into_iter()
                    .chain(replaced)
                    .collect(),
            );
        }
    };
    if merged.is_empty() {
        merged.push(Written { value: old, origin });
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

fn as_list(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn deep(old: Value, new: &Value) -> Value {
    let (Value::Object(mut merged), Value::Object(new)) = (old, new) else {
        return new.clone();
    };
    for (key, value) in new {
        let slot = merged.entry(key).or_insert(Value::Null);
        *slot = deep(slot.take(), value);
    }
    merged.into()
}

/// Returns whether there was something to remove. A key that itself holds a dot is tried first.
fn remove(slots: &mut IndexMap<String, Option<Resolved>>, path: &str) -> bool {
    fn within(value: &mut Value, path: &str) -> bool {
        let Value::Object(map) = value else {
            return false;
        };
        map.shift_remove(path).is_some()
            || path.split_once('.').is_some_and(|(key, rest)| {
                map.get_mut(key).is_some_and(|inner| within(inner, rest))
            })
    }
    slots.get_mut(path).and_then(Option::take).is_some()
        || path.split_once('.').is_some_and(|(key, rest)| {
            slots
                .get_mut(key)
                .and_then(Option::as_mut)
                .is_some_and(|resolved| within(&mut resolved.value, rest))
        })
}
