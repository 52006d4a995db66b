//! The faults that keep a skill from running. Whatever runs or exports a skill asks here first.

use crate::analysis::cascade::Cascade;
use crate::analysis::project::library;
use crate::base::diagnostic::{Diagnostic, rules};
use crate::base::schema;

/// What is wrong with the cascade, the schemas and the arguments to middleware. Each fault is
/// placed where it can be mended, which may be in another skill's file.
pub fn faults(cascade: &Cascade) -> Vec<Diagnostic> {
    let mut faults = cascade.faults.clone();
    add_invalid_schemas(cascade, &mut faults);
    add_invalid_middleware_args(cascade, &mut faults);
    faults
}

fn add_invalid_schemas(cascade: &Cascade, faults: &mut Vec<Diagnostic>) {
    for key in ["params", "returns"] {
        if let Some(resolved) = cascade.values.get(key)
            && resolved.value.is_object()
            && let Some(fault) = schema::why_invalid(&resolved.value)
        {
            let origin = &resolved.origin;
            let message = format!("`{key}` is not a valid JSON Schema: {fault}");
            faults.push(Diagnostic::new(
                &rules::INVALID_SCHEMA,
                &origin.path,
                origin.at,
                message,
            ));
        }
    }
}

fn add_invalid_middleware_args(cascade: &Cascade, faults: &mut Vec<Diagnostic>) {
    for step in &cascade.middleware {
        let origin = &step.origin;
        // Every skill has the default middleware, and checking those would dominate a large check.
        if origin.path == library::default().path {
            continue;
        }
        let Some(params) = step.skill.schema("params") else {
            continue;
        };
        let mut args = step.args.clone();
        schema::fill_defaults(params, &mut args);
        let violations = schema::violations(params, &args);
        if !violations.is_empty() {
            let message = format!(
                "the arguments for the middleware `{}` do not fit its params: {}",
                step.skill.name,
                violations.join("; ")
            );
            faults.push(Diagnostic::new(
                &rules::MIDDLEWARE_ARGS,
                &origin.path,
                origin.at,
                message,
            ));
        }
    }
}
