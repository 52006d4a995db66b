//! Flattens a skill to a plain `SKILL.md` folder, for agents that know nothing of the cascade.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::bundle::{Bundle, File};
use super::install::is_in_agent_folder;
use super::reader::{BundleReader, Selection};
use crate::analysis::cascade::Cascade;
use crate::analysis::check;
use crate::analysis::check::agents::{self, Agent};
use crate::analysis::profile::tools::{self, Selector};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::keys::{CLAUDE_KEYS, SPEC_KEYS};
use crate::analysis::skill::{self, Scope, Skill, strings, yaml};
use crate::base::diagnostic::Severity;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::{excerpt, flow};
use crate::base::{disk, schema};
use crate::runtime::{self, Input, Job, RunEnv};

pub struct Exported {
    pub name: String,
    pub bundle: Bundle,
    /// It needed no change, and is the same byte for byte.
    pub is_plain: bool,
    /// What could not carry over.
    pub lost: Vec<String>,
}

pub async fn export(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    target: Agent,
) -> Result<Exported> {
    let cascade = Cascade::resolve(snapshot, skill);
    if let Some(fault) = skill
        .broken
        .clone()
        .or_else(|| check::structure::faults(&cascade).into_iter().next())
    {
        return Err(Kind::InvalidSkill.because(fault.to_string()));
    }
    if skill.kind() == skill::Kind::Code || skill.description.is_empty() {
        return Err(Kind::InvalidSkill.because(format!(
            "other agents need markdown with a description; `{}` {}",
            skill.name,
            if skill.description.is_empty() {
                "has none"
            } else {
                "is code, so decompile it first"
            }
        )));
    }
    let mut bundle = shareable_files(snapshot, skill);
    let mut left_out = std::mem::take(&mut bundle.left_out);
    left_out.retain(|left| skill.form.owns_folder && left.path != ".skilldeck/");
    let mut lost: Vec<_> = bundle
        .links
        .drain(..)
        .map(|(link, _)| format!("the link {link}, which leaves the folder"))
        .collect();
    lost.extend(
        bundle
            .unread
            .drain(..)
            .map(|(file, why)| format!("{file}: {why}")),
    );
    bundle.files.retain(|name, _| {
        skill.form.owns_folder && !(skill.compiled.is_some() && name == "index.skill.js")
    });
    // A skill that is the whole project shares its folder with its own copies.
    if skill.folder() == Path::new("") {
        let own_export = format!("dist/{}/", skill.name);
        bundle.files.retain(|name, _| {
            !is_in_agent_folder(name.as_ref())
                && !name.starts_with(&own_export)
                && name != "skills-lock.json"
        });
    }
    lost.extend(
        skill
            .compiled
            .as_ref()
            .map(|_| "its compiled form".to_owned()),
    );
    let mut found = check::skill(snapshot, &cascade).diagnostics;
    found.retain(|found| found.rule.name != "name-mismatch");
    agents::aim(&mut found, &[target]);
    let is_native = |key: &str| {
        key.starts_with('$') || ["params", "returns", "tools", "budget", "outputs"].contains(&key)
    };
    let is_plain = bundle.files.contains_key("SKILL.md")
        && cascade.chain.len() == 2
        && !skill.metadata.iter().any(|field| is_native(&field.key))
        && !found.iter().any(|found| {
            found.severity == Severity::Error
                || ["needs-export", "encoding", "fence"].contains(&found.rule.name)
        });
    let name = if is_plain || check::spec::name_fault(&skill.name).is_none() {
        skill.name.clone()
    } else {
        crate::base::text::slug(&skill.name)
    };
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\']) {
        return Err(Kind::InvalidSkill.because(format!("`{name}` cannot be the name of a folder")));
    }
    if !is_plain {
        let text = format!(
            "---\n{}---\n\n{}\n",
            frontmatter(snapshot, &cascade, &name, target, &mut lost),
            body(job, snapshot, &cascade, &mut lost).await?
        );
        bundle.files.remove(&*disk::file_name(&skill.path));
        bundle.files.insert(
            "SKILL.md".into(),
            File {
                bytes: text.into_bytes(),
                is_executable: false,
            },
        );
    }
    lost.extend(left_out.iter().map(ToString::to_string));
    Ok(Exported {
        name,
        bundle,
        is_plain,
        lost,
    })
}

/// A skill's files, without those that must not leave with it.
pub fn shareable_files(snapshot: &Snapshot, skill: &Skill) -> Bundle {
    let select = |real: &Path| Selection::Shareable(snapshot.git_rules_in(real));
    BundleReader::default().skill(&snapshot.root().join(&skill.path), select)
}

/// A tool under the name that agents know, where there is one.
fn foreign_name(selector: &Selector, callee: Option<&Arc<Skill>>) -> Option<String> {
    let Some(tool) = callee.filter(|_| !selector.written.starts_with(char::is_uppercase)) else {
        return Some(selector.written.clone());
    };
    let alias = *tools::aliases(tool).first()?;
    Some(
        selector
            .pattern
            .as_ref()
            .map_or_else(|| alias.to_owned(), |pattern| format!("{alias}({pattern})")),
    )
}

fn frontmatter(
    snapshot: &Snapshot,
    cascade: &Cascade,
    name: &str,
    target: Agent,
    lost: &mut Vec<String>,
) -> String {
    let skill = cascade.skill();
    let description = if skill.description.chars().count() > 1024 {
        excerpt(&skill.description, 1024)
    } else {
        skill.description.clone()
    };
    lost.extend(
        (description != skill.description)
            .then(|| "the description past 1,024 characters".to_owned()),
    );
    let mut text = format!(
        "name: {}\ndescription: {}\n",
        yaml::scalar(name),
        yaml::scalar(&description)
    );
    let mut metadata = Map::new();
    for entry in skill
        .frontmatter
        .entries()
        .iter()
        .filter(|entry| skill.field(&entry.key).is_none() && entry.key != "allowedTools")
    {
        match entry.key.as_str() {
            key @ ("license" | "compatibility") => {
                text += &format!(
                    "{key}: {}\n",
                    yaml::scalar(&excerpt(&flow(&entry.node.to_json()), 500))
                )
            }
            key if SPEC_KEYS.contains(&key) => {}
            key if CLAUDE_KEYS.contains(&key) && target == Agent::ClaudeCode => {
                text += &format!("{key}: {}\n", entry.node.to_json())
            }
            key if CLAUDE_KEYS.contains(&key) => {
                lost.push(format!("`{key}`, which is Claude Code's own"))
            }
            key => _ = metadata.insert(key.to_owned(), entry.node.to_json()),
        }
    }
    let mut allowed = Vec::new();
    for grant in tools::grants(snapshot, cascade)
        .into_iter()
        .filter(|grant| grant.from != "markdown" && grant.status != tools::Status::Denied)
    {
        match foreign_name(&Selector::parse(&grant.written), grant.callee.as_ref()) {
            Some(name) => allowed.extend((!allowed.contains(&name)).then_some(name)),
            None => lost.push(format!("calling `{}` as a tool", grant.name)),
        }
    }
    text.extend(
        (!allowed.is_empty())
            .then(|| format!("allowed-tools: {}\n", yaml::scalar(&allowed.join(" ")))),
    );
    lost.extend(
        tools::denials(cascade)
            .iter()
            .map(|denial| format!("the denial of `{}`", denial.written)),
    );
    lost.extend(cascade.get("budget").map(|_| "its budget".to_owned()));
    let is_spent = |key: &str| {
        ["params", "returns", "tools", "budget", "role"].contains(&key)
            || snapshot
                .named(key)
                .is_some_and(|named| named.role == Some(skill::Role::Middleware))
    };
    metadata.extend(
        cascade
            .metadata()
            .into_iter()
            .filter(|(key, _)| !is_spent(key)),
    );
    let as_text = |value: &Value| {
        value
            .as_array()
            .filter(|items| items.iter().all(Value::is_string))
            .map_or_else(
                || crate::base::text::plain(value),
                |_| strings(value).join(", "),
            )
    };
    text.extend((!metadata.is_empty()).then_some("metadata:\n"));
    text.extend(metadata.iter().map(|(key, value)| {
        format!(
            "  {}: {}\n",
            yaml::scalar(key),
            yaml::scalar(&as_text(value))
        )
    }));
    text
}

async fn body(
    job: &Job,
    snapshot: &Snapshot,
    cascade: &Cascade,
    lost: &mut Vec<String>,
) -> Result<String> {
    let (skill, config) = (cascade.skill(), Value::from(cascade.metadata()));
    let mut text = directives::expand(skill.body().trim(), |directive| {
        Ok::<_, Failure>(match directive {
            Directive::Arg(name) => Some(format!("`<{name}>`")),
            Directive::Config(key) => Some(directives::look_up(&config, key)),
            Directive::Inline(file) => {
                let path = Some(skill.folder().join(file))
                    .filter(|path| snapshot.root().join(path).exists())
                    .unwrap_or_else(|| file.into());
                disk::refuse_outside(snapshot.root(), &snapshot.root().join(&path))?;
                Some(
                    snapshot
                        .read(&path)
                        .map_err(|why| Kind::InvalidSkill.because(why))?
                        .trim_end()
                        .to_owned(),
                )
            }
            _ => None,
        })
    })?;
    for step in cascade
        .middleware
        .iter()
        .filter(|step| step.origin.path != library::default().path)
    {
        match around(job, snapshot, skill, step).await {
            Some((before, after)) => text = format!("{before}{text}{after}"),
            None => lost.push(format!(
                "the middleware `{}`: {}",
                step.skill.name, step.skill.description
            )),
        }
    }
    let inputs: String = cascade
        .get("params")
        .map(schema::outline)
        .into_iter()
        .flatten()
        .map(|line| format!("\n- {line}"))
        .collect();
    text.extend((!inputs.is_empty()).then(|| {
        format!("\n\n## Inputs\n\nTake these from the request, and ask for a required one that is missing.\n{inputs}")
    }));
    text.extend(schema::of_result(&config).map(|schema| {
        format!(
            "\n\n## Result\n\nAnswer with JSON that fits this schema:\n\n```json\n{schema:#}\n```"
        )
    }));
    Ok(text)
}

/// The text that a built-in middleware puts around a prompt, found by letting it serve a stand-in. A
/// project's own middleware is never run for an export.
async fn around(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Skill,
    step: &crate::analysis::cascade::Step,
) -> Option<(String, String)> {
    const MARK: &str = "\u{1}body\u{1}";
    (step.skill.scope == Scope::Library).then_some(())?;
    let metadata = json!({"$inherit": false, step.skill.name.as_str(): step.args, "tools": {"denied": ["#files", "shell"]}});
    let stand_in = Arc::new(Skill::from_bytes(
        &skill.location(snapshot.root()),
        format!("---\nmetadata: {metadata}\n---\n{MARK}").into_bytes(),
    ));
    let prompt = runtime::preview(job, RunEnv::project(snapshot), &stand_in, Input::default())
        .await
        .ok()?
        .system;
    prompt
        .split_once(MARK)
        .filter(|_| prompt != MARK)
        .map(|(before, after)| (before.to_owned(), after.to_owned()))
}
