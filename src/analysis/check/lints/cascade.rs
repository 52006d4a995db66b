//! A skill's place among the others, and metadata that resolves but does not do what was meant.

use std::path::Path;

use super::{Lint, Subject};
use crate::analysis::cascade::MARKERS;
use crate::analysis::check::suppress::LINT_IGNORE;
use crate::analysis::profile::tools::{self, ToolList};
use crate::analysis::project::exceptions::within_agent_skills;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::keys::Field;
use crate::analysis::skill::{Role, Scope, Skill, strings};
use crate::base::diagnostic::{Findings, Pos, Severity, rules};
use crate::base::disk;
use crate::base::text::{did_you_mean, near_miss};

pub(super) const LINTS: &[Lint] = &[
    idle_main,
    paths_below_top_main,
    reserved_name,
    shadowed,
    compiled_module,
    unknown_denied_tool,
    unknown_required_tool,
    unknown_ignored_rule,
    misspelt_middleware,
    cascade_slip,
];

fn idle_main(subject: &Subject, findings: &mut Findings) {
    let &Subject {
        snapshot, skill, ..
    } = subject;
    if skill.role != Some(Role::Main) || skill.scope == Scope::Library {
        return;
    }
    if snapshot
        .skills_within(skill.folder())
        .all(|other| other.path == skill.path)
    {
        let message = format!(
            "`{}` is a main skill, but no other skill lies in or below its folder",
            skill.name
        );
        findings.add(&rules::IDLE_MAIN, subject.metadata_pos("role"), message);
    }
}

fn paths_below_top_main(
    &Subject {
        snapshot, skill, ..
    }: &Subject,
    findings: &mut Findings,
) {
    if skill.role == Some(Role::Main)
        && skill.scope == Scope::Project
        && let Some(paths) = skill.field("paths")
        && let Some(top) = snapshot.top_main()
        && top.path != skill.path
    {
        let message = format!(
            "only the top main skill's `paths` count, and that is `{}`",
            top.name
        );
        findings.add(&rules::BAD_PATHS, paths.at, message);
    }
}

fn reserved_name(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if skill.scope != Scope::Library && library::sealed(&skill.name).is_some() {
        let message = format!(
            "`{}` is built in, so other skills cannot reach this one by name",
            skill.name
        );
        findings.add(&rules::RESERVED_NAME, skill.place_of("name"), message);
    }
}

fn shadowed(
    &Subject {
        snapshot, skill, ..
    }: &Subject,
    findings: &mut Findings,
) {
    let Some(winner) = snapshot.shadowed_by(skill) else {
        return;
    };
    let is_copy =
        winner.text.trim_end() == skill.text.trim_end() || snapshot.is_installed_copy(skill);
    if is_copy {
        return;
    }
    let mut message = format!(
        "a different skill, {}, has the name `{}` and comes first",
        disk::slashed(&winner.path),
        skill.name
    );
    let mut severity = rules::SHADOWED.severity;
    // Repositories often keep a version of a skill for each agent, and another in a plugin.
    let is_in_plugin = |it| snapshot.plugins().of(it).is_some();
    let is_for_other_agent = match (agent_folder(skill), agent_folder(winner)) {
        (Some(own), Some(other)) => own != other,
        _ => false,
    };
    if is_for_other_agent || is_in_plugin(winner) != is_in_plugin(skill) {
        message += " in skilldeck's commands";
        severity = Severity::Info;
    }
    findings
        .add(&rules::SHADOWED, skill.place_of("name"), message)
        .severity = severity;
}

/// The folder such as `.claude/skills` that the skill lies in.
fn agent_folder(skill: &Skill) -> Option<&Path> {
    let inside = within_agent_skills(&skill.path)?;
    skill.path.ancestors().nth(inside.components().count())
}

fn compiled_module(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if let Some(fault) = skill.compiled_fault() {
        findings.add(fault.rule, fault.at, fault.message.clone());
    }
    if let Some(module) = &skill.compiled
        && !module.fresh
    {
        let message = format!(
            "{} was generated from an older version of this file, and no longer runs",
            disk::file_name(&module.path)
        );
        findings.add(&rules::STALE_COMPILED, Pos::START, message);
    }
}

fn unknown_denied_tool(subject: &Subject, findings: &mut Findings) {
    for entry in ToolList::Denied.own_entries(subject.skill) {
        let name = entry.split('(').next().unwrap_or_default();
        let is_glob_or_tag = name.contains(['*', '?', '#']);
        if !is_glob_or_tag
            && subject.snapshot.named(name).is_none()
            && let Some(meant) = tools::suggest_builtin(name)
        {
            let message = format!(
                "`tools.denied` lists `{name}`, which denies nothing; did you mean `{meant}`?"
            );
            findings.add(&rules::UNKNOWN_TOOL, subject.metadata_pos("tools"), message);
        }
    }
}

fn unknown_required_tool(subject: &Subject, findings: &mut Findings) {
    for name in ToolList::Required.own_entries(subject.skill) {
        // Any other entry is a pattern, or a tool that only some harness has.
        let is_skill_name = name
            .chars()
            .all(|c| c.is_lowercase() || c.is_ascii_digit() || c == '-');
        if is_skill_name && tools::callee(subject.snapshot, &name).is_none() {
            let hint = did_you_mean(&name, subject.snapshot.names());
            let message =
                format!("`tools.required` lists `{name}`, which is no tool or skill here{hint}");
            findings.add(&rules::UNKNOWN_TOOL, subject.metadata_pos("tools"), message);
        }
    }
}

fn unknown_ignored_rule(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    let Some(field) = skill.field(LINT_IGNORE) else {
        return;
    };
    for name in tools::entries(&field.value) {
        if !rules::all().any(|rule| rule.name == name) {
            let hint = did_you_mean(&name, rules::all().map(|rule| rule.name));
            let message = format!("there is no rule `{name}`{hint}");
            findings.add(&rules::WRONG_SHAPE, field.at, message);
        }
    }
}

fn misspelt_middleware(
    &Subject {
        snapshot, skill, ..
    }: &Subject,
    findings: &mut Findings,
) {
    for Field { key, at, .. } in &skill.metadata {
        if key.starts_with('$') || snapshot.named(key).is_some() {
            continue;
        }
        // The closure shortens the built-in names' lifetime to that of the project's.
        let built_in = library::middleware_names().map(|name| -> &str { name });
        if let Some(meant) = near_miss(key, snapshot.middleware_names().chain(built_in)) {
            let message = format!("`{key}` is plain data; did you mean the middleware `{meant}`?");
            findings.add(&rules::UNKNOWN_MIDDLEWARE, *at, message);
        }
    }
}

fn cascade_slip(
    &Subject {
        snapshot, skill, ..
    }: &Subject,
    findings: &mut Findings,
) {
    for field in &skill.metadata {
        if let Some(message) = slip_in(snapshot, field) {
            findings.add(&rules::CASCADE_SLIP, field.at, message);
        }
    }
}

fn slip_in(snapshot: &Snapshot, field: &Field) -> Option<String> {
    let key = field.key.as_str();
    let text = field.value.as_str().unwrap_or_default();
    if means_off(text) && is_middleware(snapshot, key) {
        return Some(format!(
            "“{text}” is text, so it switches the middleware `{key}` on; write false, unquoted"
        ));
    }
    match key {
        "inherit" | "inherits" if names_a_skill(snapshot, field) => {
            Some(format!("`{key}` is plain data; did you mean `$inherit`?"))
        }
        "$private" | "$public" | "$static" | "$dynamic" | "$remove" if text.contains(',') => {
            Some(format!("`{key}` takes this for one key; write [{text}]"))
        }
        "$order" => {
            let name = marker_without_dollar(snapshot, field)?;
            Some(format!(
                "`{name}` is no middleware, so it orders nothing; did you mean `${name}`?"
            ))
        }
        _ => None,
    }
}

fn means_off(text: &str) -> bool {
    let words = ["off", "no", "false", "disabled"];
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

fn is_middleware(snapshot: &Snapshot, name: &str) -> bool {
    snapshot
        .named(name)
        .is_some_and(|skill| skill.role == Some(Role::Middleware))
}

fn names_a_skill(snapshot: &Snapshot, field: &Field) -> bool {
    let names = strings(&field.value);
    names.iter().any(|name| snapshot.named(name).is_some())
}

/// `$order` maps each middleware to lists of names under `before` and `after`.
fn marker_without_dollar<'a>(snapshot: &Snapshot, order: &'a Field) -> Option<&'a str> {
    let lists = order
        .node
        .entries()
        .iter()
        .flat_map(|middleware| middleware.node.entries());
    let mut names = lists
        .flat_map(|list| list.node.items())
        .filter_map(|item| item.text());
    names.find(|&name| {
        let is_marker = MARKERS
            .iter()
            .any(|marker| marker.strip_prefix('$') == Some(name));
        is_marker && !is_middleware(snapshot, name)
    })
}
