//! Schemas, directives and contracts that say too little or contradict themselves.

use serde_json::Value;

use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools::{self, Status};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::node::Node;
use crate::analysis::skill::{Role, Scope, Skill, strings};
use crate::base::diagnostic::{Diagnostic, Findings, Pos, rules};
use crate::base::text::{did_you_mean, near_miss};

pub fn check(snapshot: &Snapshot, cascade: &Cascade, findings: &mut Findings) {
    let skill = cascade.skill();
    for field in ["params", "returns"]
        .into_iter()
        .filter_map(|key| skill.field(key))
    {
        schema(&field.key, &field.value, &field.node, field.at, findings);
    }
    if skill.role == Some(Role::Middleware)
        && ["params", "returns"].iter().all(|key| {
            skill
                .schema(key)
                .is_none_or(|schema| schema["description"].is_null())
        })
    {
        findings.add(
            &rules::UNEXPLAINED_MIDDLEWARE,
            skill.field("role").map_or(Pos::START, |field| field.at),
            "say in `params.description` what this middleware means for the skills that it serves",
        );
    }
    for field in skill
        .metadata
        .iter()
        .filter(|field| !field.key.starts_with('$') && snapshot.named(&field.key).is_none())
    {
        if let Some(near) = near_miss(
            &field.key,
            snapshot
                .middleware_names()
                .chain(library::middleware_names().map(|name| -> &str { name })),
        ) {
            findings.add(
                &rules::UNKNOWN_MIDDLEWARE,
                field.at,
                format!(
                    "`{}` is plain data; did you mean the middleware `{near}`?",
                    field.key
                ),
            );
        }
    }
    placeholders(cascade, findings);
    contradictions(snapshot, cascade, findings);
    for path in crate::analysis::cases::misnamed(snapshot, skill) {
        let message = format!(
            "no test reads this file; cases go in {}",
            crate::base::disk::slashed(&crate::analysis::cases::file(skill, "evals.json"))
        );
        findings.all.push(Diagnostic::new(
            &rules::MISNAMED_CASES,
            &path.into(),
            Pos::START,
            message,
        ));
    }
    for case in crate::analysis::cases::of(snapshot, skill) {
        let is_absent = |file: &&String| {
            crate::analysis::cases::file_bases(skill, &case.path)
                .map(|base| crate::base::disk::normalize(&base.join(file)))
                .iter()
                .all(|path| !snapshot.has(path) && !snapshot.has_unlisted(path))
        };
        let faults = case.faults().cloned().chain(
            case.files
                .iter()
                .filter(is_absent)
                .map(|file| format!("its file {file} does not exist")),
        );
        findings.all.extend(faults.map(|fault| {
            Diagnostic::new(
                &rules::BAD_CASE,
                &case.path,
                case.at,
                format!("{}: {fault}", case.id),
            )
        }));
    }
}

/// "The name string" tells nothing about `name` that its type does not.
fn only_restates(name: &str, about: &str) -> bool {
    const EMPTY: &str = "a an the of value string text number integer boolean array list object strings numbers items parameter argument field input";
    let name = name.to_lowercase();
    about
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .all(|word| {
            word.is_empty() || EMPTY.split(' ').any(|empty| empty == word) || name.contains(word)
        })
}

fn schema(name: &str, value: &Value, node: &Node, at: Pos, findings: &mut Findings) {
    let mut contradicts = |why: String| _ = findings.add(&rules::CONTRADICTION, at, why);
    for absent in strings(&value["required"]).into_iter().filter(|key| {
        value["additionalProperties"] == false && value["properties"].get(key).is_none()
    }) {
        contradicts(format!(
            "`{name}` requires `{absent}`, and allows no such property"
        ));
    }
    for (low, high) in [
        ("minimum", "maximum"),
        ("minLength", "maxLength"),
        ("minItems", "maxItems"),
    ] {
        if value[low]
            .as_f64()
            .zip(value[high].as_f64())
            .is_some_and(|(low, high)| low > high)
        {
            contradicts(format!("the {low} of `{name}` is above its {high}"));
        }
    }
    let is_checkable =
        || !value.to_string().contains("$ref") && crate::base::schema::fault(value).is_none();
    if let Some(fault) = value
        .get("default")
        .filter(|_| is_checkable())
        .and_then(|default| crate::base::schema::violations(value, default).pop())
    {
        contradicts(format!(
            "the default of `{name}` does not fit its own schema: {fault}"
        ));
    }
    for entry in node
        .entry("properties")
        .map_or(&[][..], |properties| properties.node.entries())
    {
        let (key, property) = (&entry.key, &value["properties"][&entry.key]);
        match property["description"].as_str() {
            None if property.get("$ref").is_none() => {
                _ = findings.add(
                    &rules::UNDESCRIBED,
                    entry.at,
                    format!("`{key}` has no description"),
                )
            }
            Some(about) if only_restates(key, about) => {
                _ = findings.add(
                    &rules::UNDESCRIBED,
                    entry.at,
                    format!("the description of `{key}` only restates its name or type"),
                )
            }
            _ => {}
        }
        schema(key, property, &entry.node, entry.at, findings);
    }
}

fn placeholders(cascade: &Cascade, findings: &mut Findings) {
    let skill = cascade.skill();
    let declared = cascade
        .get("params")
        .and_then(|params| params["properties"].as_object());
    let is_supplied = |name: &str| {
        cascade
            .middleware
            .iter()
            .any(|step| step.skill.scope != Scope::Library && step.skill.text.contains(name))
    };
    for (range, directive) in directives::find(skill.body()) {
        let (name, what, known): (_, _, Vec<_>) = match (directive, declared) {
            (Directive::Arg(name), Some(declared)) => (
                name,
                "argument in `params`",
                declared.keys().map(String::as_str).collect(),
            ),
            (Directive::Config(name), _) => (
                name,
                "key of the cascade",
                cascade.values.keys().map(String::as_str).collect(),
            ),
            _ => continue,
        };
        let first = name.split('.').next().unwrap_or(name);
        if !known.contains(&name) && !known.contains(&first) && !is_supplied(first) {
            let at = Pos::of_offset(
                &skill.text,
                skill.text.len() - skill.body().len() + range.start,
            );
            findings.add(
                &rules::EMPTY_DIRECTIVE,
                at,
                format!(
                    "`{name}` is no {what}, so nothing is filled in{}",
                    did_you_mean(first, known)
                ),
            );
        }
    }
}

fn contradictions(snapshot: &Snapshot, cascade: &Cascade, findings: &mut Findings) {
    let skill: &Skill = cascade.skill();
    let place = |key| skill.field(key).map_or(Pos::START, |field| field.at);
    let mut contradicts =
        |key, why: String| _ = findings.add(&rules::CONTRADICTION, place(key), why);
    for grant in cascade
        .get("tools")
        .map(|_| tools::grants(snapshot, cascade))
        .into_iter()
        .flatten()
        .filter(|grant| grant.from == "tools.required")
    {
        if grant.status == Status::Denied {
            contradicts(
                "tools",
                format!("{} is both required and denied", grant.name),
            );
        } else if cascade
            .get("budget")
            .is_some_and(|budget| budget["max_tool_calls"] == 0)
        {
            contradicts(
                "budget",
                format!("{} is required, and the budget allows no call", grant.name),
            );
        }
    }
    for tag in skill
        .own_list("tags")
        .into_iter()
        .filter(|tag| skill.own_list("anti_tags").contains(tag))
    {
        contradicts(
            "anti_tags",
            format!("`{tag}` is both a tag and an anti-tag"),
        );
    }
    for (returns, output) in skill.schema("returns").into_iter().flat_map(|returns| {
        skill
            .own_list("outputs")
            .into_iter()
            .map(move |output| (returns, output))
    }) {
        if returns["type"]
            .as_str()
            .is_some_and(|kind| kind != "object")
            || (returns["additionalProperties"] == false
                && returns["properties"].get(output).is_none())
        {
            contradicts(
                "outputs",
                format!("`returns` has no room for the output `{output}`"),
            );
        }
    }
    let targets = skill
        .own("escalation_path")
        .and_then(Value::as_object)
        .into_iter()
        .flatten()
        .filter_map(|(_, target)| target.as_str());
    for target in targets.filter(|target| snapshot.named(target).is_none()) {
        findings.add(
            &rules::UNKNOWN_ESCALATION,
            place("escalation_path"),
            format!(
                "`{target}` is no skill here{}",
                did_you_mean(target, snapshot.names())
            ),
        );
    }
}
