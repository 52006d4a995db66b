//! Finds the keys of the folded metadata that switch a middleware on.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::fold::Folded;
use super::{Excluded, Origin, Resolved, Step};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Role, Scope, Skill};
use crate::base::diagnostic::{Diagnostic, rules};
use crate::base::disk;

#[derive(Default)]
pub struct Selected {
    /// In the order of their keys.
    pub active: Vec<Step>,
    pub inactive: Vec<Excluded>,
}

/// Looks at each key that is the name of a skill. All other keys are just data.
pub fn select(
    snapshot: &Snapshot,
    skill: &Skill,
    folded: &Folded,
    faults: &mut Vec<Diagnostic>,
) -> Selected {
    let mut selected = Selected::default();
    for (key, resolved) in &folded.values {
        let Some(named) = snapshot.named(key) else {
            continue;
        };
        let origin = &resolved.origin;
        if named.role != Some(Role::Middleware) {
            if let Some(reason) = why_no_middleware(key, named) {
                selected.exclude(key, reason, origin);
            }
        } else if skill.role == Some(Role::Middleware) {
            let reason = "middleware has no middleware of its own";
            selected.exclude(key, reason.into(), origin);
        } else if let Some(marked) = folded.statics.get(key) {
            let reason = format!("{marked} marks it $static, so it is data");
            selected.exclude(key, reason, marked);
        } else if matches!(resolved.value, Value::Null | Value::Bool(false)) {
            selected.exclude(key, format!("{origin} switches it off"), origin);
        } else if let Some(cause) = &named.broken {
            let message = format!("the middleware `{key}` is broken: {cause}");
            let rule = &rules::BROKEN_MIDDLEWARE;
            faults.push(Diagnostic::new(rule, &origin.path, origin.at, message));
        } else {
            selected.active.push(unsorted_step(named, resolved));
        }
    }
    selected
}

impl Selected {
    fn exclude(&mut self, key: &str, reason: String, origin: &Origin) {
        self.inactive.push(Excluded {
            key: key.to_owned(),
            reason,
            origin: origin.clone(),
        });
    }
}

/// `None` if the key shares its name with a built-in skill, which is mere chance.
fn why_no_middleware(key: &str, named: &Skill) -> Option<String> {
    if named.broken.is_some() {
        let path = disk::slashed(&named.path);
        Some(format!("{path} is broken, so its role is unknown"))
    } else if named.scope == Scope::Library {
        None
    } else {
        Some(format!(
            "the skill `{key}` lacks `role: middleware`, so this is data"
        ))
    }
}

fn unsorted_step(middleware: &Arc<Skill>, resolved: &Resolved) -> Step {
    let args = match &resolved.value {
        Value::Bool(true) => Map::new().into(),
        args => args.clone(),
    };
    Step {
        skill: middleware.clone(),
        args,
        origin: resolved.origin.clone(),
        after_body: false,
        reasons: Vec::new(),
    }
}
