//! Metadata that contradicts itself, and directives and escalations that name nothing.

use serde_json::Value;

use super::schemas::forbids_property;
use super::{Lint, Subject};
use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools::{self, GrantSource, Status};
use crate::analysis::skill::directives::{self, Directive, Occurrence};
use crate::analysis::skill::{Scope, strings};
use crate::base::diagnostic::{Findings, rules};
use crate::base::text::did_you_mean;

pub(super) const LINTS: &[Lint] = &[
    empty_directive,
    optional_arg,
    unusable_required_tool,
    tag_is_anti_tag,
    output_not_returned,
    unknown_escalation,
];

fn empty_directive(subject: &Subject, findings: &mut Findings) {
    for Occurrence { range, directive } in &subject.directives {
        if let Some(message) = why_empty(subject.cascade, *directive) {
            findings.add(
                &rules::EMPTY_DIRECTIVE,
                subject.body_pos(range.start),
                message,
            );
        }
    }
}

fn optional_arg(subject: &Subject, findings: &mut Findings) {
    let Some(params) = subject.cascade.get("params") else {
        return;
    };
    for Occurrence { range, directive } in &subject.directives {
        if let Directive::Arg(name) = *directive
            && let Some(property) = params["properties"].get(name)
            && property.get("default").is_none()
            && !strings(&params["required"]).contains(&name)
            && !middleware_may_supply(subject.cascade, name)
            && directives::is_inside_sentence(subject.skill.body(), range)
        {
            let message = format!(
                "`{name}` is optional and has no default, so this sentence may have a hole"
            );
            findings.add(&rules::OPTIONAL_ARG, subject.body_pos(range.start), message);
        }
    }
}

fn why_empty(cascade: &Cascade, directive: Directive) -> Option<String> {
    match directive {
        Directive::Arg(name) => {
            let declared = cascade.get("params")?.get("properties")?.as_object()?;
            let known = declared.keys().map(String::as_str).collect();
            unknown_name(cascade, name, known, "argument in `params`")
        }
        Directive::Config(name) => {
            let known = cascade.values.keys().map(String::as_str).collect();
            unknown_name(cascade, name, known, "key of the cascade")
        }
        _ => None,
    }
}

/// `name` may be a dotted path, of which only the first part can be checked.
fn unknown_name(cascade: &Cascade, name: &str, known: Vec<&str>, kind: &str) -> Option<String> {
    let first = name.split('.').next().unwrap_or(name);
    if known.contains(&name) || known.contains(&first) || middleware_may_supply(cascade, first) {
        return None;
    }
    let hint = did_you_mean(first, known);
    Some(format!(
        "`{name}` is no {kind}, so nothing is filled in{hint}"
    ))
}

/// The user's own middleware can add any value as it runs, so one that mentions the name may.
fn middleware_may_supply(cascade: &Cascade, name: &str) -> bool {
    let mut steps = cascade.middleware.iter();
    steps.any(|step| step.skill.scope != Scope::Library && step.skill.text.contains(name))
}

fn unusable_required_tool(subject: &Subject, findings: &mut Findings) {
    let cascade = subject.cascade;
    if cascade.get("tools").is_none() {
        return;
    }
    let allows_no_call = cascade
        .get("budget")
        .is_some_and(|budget| budget["max_tool_calls"] == 0);
    for grant in tools::grants(subject.snapshot, cascade) {
        if grant.source != GrantSource::Required {
            continue;
        }
        if grant.status == Status::Denied {
            let message = format!("{} is both required and denied", grant.name);
            findings.add(
                &rules::CONTRADICTION,
                subject.metadata_pos("tools"),
                message,
            );
        } else if allows_no_call {
            let message = format!("{} is required, and the budget allows no call", grant.name);
            findings.add(
                &rules::CONTRADICTION,
                subject.metadata_pos("budget"),
                message,
            );
        }
    }
}

fn tag_is_anti_tag(subject: &Subject, findings: &mut Findings) {
    let anti_tags = subject.skill.own_list("anti_tags");
    for tag in subject.skill.own_list("tags") {
        if anti_tags.contains(&tag) {
            let message = format!("`{tag}` is both a tag and an anti-tag");
            findings.add(
                &rules::CONTRADICTION,
                subject.metadata_pos("anti_tags"),
                message,
            );
        }
    }
}

fn output_not_returned(subject: &Subject, findings: &mut Findings) {
    let Some(returns) = subject.skill.schema("returns") else {
        return;
    };
    let has_no_keys = returns["type"]
        .as_str()
        .is_some_and(|kind| kind != "object");
    for output in subject.skill.own_list("outputs") {
        if has_no_keys || forbids_property(returns, output) {
            let message = format!("`returns` has no room for the output `{output}`");
            findings.add(
                &rules::CONTRADICTION,
                subject.metadata_pos("outputs"),
                message,
            );
        }
    }
}

fn unknown_escalation(
    &Subject {
        snapshot, skill, ..
    }: &Subject,
    findings: &mut Findings,
) {
    let Some(field) = skill.field("escalation_path") else {
        return;
    };
    let Some(by_condition) = field.value.as_object() else {
        return;
    };
    for target in by_condition.values().filter_map(Value::as_str) {
        if snapshot.named(target).is_none() {
            let hint = did_you_mean(target, snapshot.names());
            let message = format!("`{target}` is no skill here{hint}");
            findings.add(&rules::UNKNOWN_ESCALATION, field.at, message);
        }
    }
}
