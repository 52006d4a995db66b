//! Whether a skill's cascade, schemas, middleware and tools resolve.

use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Role, Scope};
use crate::base::diagnostic::{Diagnostic, Findings, Pos, rules};
use crate::base::{schema, text};

/// The faults that keep the skill from running. Each is placed where it can be mended.
pub fn faults(cascade: &Cascade) -> Vec<Diagnostic> {
    let mut faults = cascade.faults.clone();
    for key in ["params", "returns"] {
        let Some(resolved) = cascade
            .values
            .get(key)
            .filter(|resolved| resolved.value.is_object())
        else {
            continue;
        };
        if let Some(fault) = schema::fault(&resolved.value) {
            faults.push(Diagnostic::new(
                &rules::INVALID_SCHEMA,
                &resolved.origin.path,
                resolved.origin.at,
                format!("`{key}` is not a valid JSON Schema: {fault}"),
            ));
        }
    }
    for step in &cascade.middleware {
        // Compiling a schema for each of the library's bare switches would dominate a large check.
        let is_bare_switch = step.origin.path == library::default().path;
        let Some(params) = step.skill.schema("params").filter(|_| !is_bare_switch) else {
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
                &step.origin.path,
                step.origin.at,
                message,
            ));
        }
    }
    faults
}

pub fn check(snapshot: &Snapshot, cascade: &Cascade, findings: &mut Findings) {
    let skill = cascade.skill();
    let place = |key| skill.field(key).map_or(Pos::START, |field| field.at);
    if skill.role == Some(Role::Main)
        && skill.scope != Scope::Library
        && snapshot
            .skills_within(skill.folder())
            .all(|other| other.path == skill.path)
    {
        findings.add(
            &rules::IDLE_MAIN,
            place("role"),
            format!(
                "`{}` is a main skill, but no other skill lies in or below its folder",
                skill.name
            ),
        );
    }
    if skill.scope != Scope::Library && library::sealed(&skill.name).is_some() {
        findings.add(
            &rules::RESERVED_NAME,
            skill.place_of("name"),
            format!(
                "`{}` is built in, so other skills cannot reach this one by name",
                skill.name
            ),
        );
    }
    let is_mirror =
        |other: &crate::analysis::skill::Skill| other.text.trim_end() == skill.text.trim_end();
    if let Some(winner) = snapshot
        .shadowed_by(skill)
        .filter(|winner| !is_mirror(winner) && !snapshot.is_installed_copy(skill))
    {
        findings.add(
            &rules::SHADOWED,
            skill.place_of("name"),
            format!(
                "a different skill, {}, has the name `{}` and comes first",
                crate::base::disk::slashed(&winner.path),
                skill.name
            ),
        );
    }
    if let Some(fault) = skill.compiled_fault() {
        findings.add(fault.rule, fault.at, fault.message.clone());
    }
    if let Some(module) = skill.compiled.as_ref().filter(|module| !module.fresh) {
        let message = format!(
            "{} was generated from an older version of this file, and no longer runs",
            crate::base::disk::file_name(&module.path)
        );
        findings.add(&rules::STALE_COMPILED, Pos::START, message);
    }
    for entry in tools::own_entries(skill, "denied") {
        let name = entry.split('(').next().unwrap_or_default();
        if let Some(near) = tools::slip(name)
            .filter(|_| snapshot.named(name).is_none() && !name.contains(['*', '?', '#']))
        {
            findings.add(
                &rules::UNKNOWN_TOOL,
                place("tools"),
                format!(
                    "`tools.denied` lists `{name}`, which denies nothing; did you mean `{near}`?"
                ),
            );
        }
    }
    for name in tools::own_entries(skill, "required") {
        let is_plain_name = name
            .chars()
            .all(|c| c.is_lowercase() || c.is_ascii_digit() || c == '-');
        if is_plain_name && tools::callee(snapshot, &name).is_none() {
            let hint = text::did_you_mean(&name, snapshot.names());
            findings.add(
                &rules::UNKNOWN_TOOL,
                place("tools"),
                format!("`tools.required` lists `{name}`, which is no tool or skill here{hint}"),
            );
        }
    }
}
