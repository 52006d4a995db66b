//! The case folders of `claude plugin eval`: `evals/**/prompt.md` or `case.yaml`, with `graders/*.md`.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::constraint::pattern;
use super::{Case, Constraint, Expectation, Plugin, Subject};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill, strings};
use crate::base::diagnostic::Pos;
use crate::base::disk;

/// The skill's own, and those of a plugin above it. A plugin's cases go to its first skill, so that they run once.
pub fn cases(snapshot: &Snapshot, skill: &Skill) -> Vec<Case> {
    let mut all = Vec::new();
    for root in skill
        .folder()
        .ancestors()
        .filter(|_| skill.form.owns_folder && skill.role.is_none())
    {
        let evals = root.join("evals");
        // Deeper down, a bare prompt.md is a fixture, or belongs to another runner.
        let is_case = |path: &&Arc<Path>| match &*disk::file_name(path) {
            "case.yaml" => true,
            "prompt.md" => {
                disk::parent(disk::parent(path)) == evals
                    || snapshot
                        .files_within(&path.with_file_name("graders"))
                        .next()
                        .is_some()
            }
            _ => false,
        };
        let mut files: Vec<_> = snapshot.files_within(&evals).filter(is_case).collect();
        files.dedup_by_key(|path| disk::parent(path));
        let first = || {
            snapshot.skills_within(root).find(|other| {
                other.form.owns_folder && other.role.is_none() && !other.path.starts_with(&evals)
            })
        };
        if files.is_empty()
            || (root != skill.folder() && first().is_none_or(|first| first.path != skill.path))
        {
            continue;
        }
        all.extend(files.into_iter().map(|path| {
            let id = disk::slashed(disk::parent(path).strip_prefix(&evals).unwrap_or(path));
            read(snapshot, root, Case::new(&*id, path))
                .unwrap_or_else(|why| Case::faulty(id, path, Pos::START, why))
        }));
    }
    all
}

fn yaml(path: &Path, text: &str, first_line: usize) -> Result<Value, String> {
    let parsed = skill::yaml::parse(text, first_line).map_err(|fault| {
        format!(
            "{}:{}: {}",
            disk::slashed(path),
            fault.at.line,
            fault.message
        )
    })?;
    Ok(parsed.root.to_json())
}

/// Frontmatter, if there is any, and the body.
fn markdown(snapshot: &Snapshot, path: &Path) -> Result<(Value, String), String> {
    let text = snapshot.read(path)?;
    let Some(fences) = skill::frontmatter_lines(&text) else {
        return Ok((Value::Null, text.trim().to_owned()));
    };
    let [start, end, body] = [fences.start() + 1, *fences.end(), fences.end() + 1]
        .map(|line| Pos::line(line).offset(&text));
    Ok((
        yaml(path, &text[start..end], fences.start() + 1)?,
        text[body..].trim().to_owned(),
    ))
}

fn read(snapshot: &Snapshot, root: &Path, mut case: Case) -> Result<Case, String> {
    let folder = disk::parent(&case.path).to_owned();
    let [described, prompted] = ["case.yaml", "prompt.md"]
        .map(|name| Some(folder.join(name)).filter(|path| snapshot.has(path)));
    let written = described.map_or(Ok(Value::Null), |path| {
        yaml(&path, &snapshot.read(&path)?, 1)
    })?;
    let (head, body) = prompted.map_or(Ok((Value::Null, String::new())), |path| {
        markdown(snapshot, &path)
    })?;
    let setting = |key: &str| {
        [
            &head[key],
            &written["execution"][key],
            &written["context"][key],
            &written[key],
        ]
        .into_iter()
        .find(|value| !value.is_null())
    };
    case.prompt = Some(body)
        .filter(|body| !body.is_empty())
        .or_else(|| setting("prompt")?.as_str().map(str::to_owned));
    case.prompt.as_ref().ok_or("the case has no prompt")?;
    case.files = setting("add_dirs")
        .map(strings)
        .unwrap_or_default()
        .into_iter()
        .map(str::to_owned)
        .collect();
    case.plugin = Some(Plugin {
        root: root.to_owned(),
        scaffold_script: setting("scaffold_script")
            .and_then(Value::as_str)
            .map(str::to_owned),
        allowed_tools: setting("allowed_tools").map(crate::analysis::profile::tools::entries),
        max_turns: setting("max_turns")
            .and_then(Value::as_u64)
            .map(|turns| turns as usize),
        timeout_seconds: setting("timeout_seconds").and_then(Value::as_u64),
    });
    let graders = folder.join("graders");
    for path in snapshot
        .files_within(&graders)
        .filter(|path| path.extension().is_some_and(|end| end == "md"))
    {
        let (head, body) = markdown(snapshot, path)?;
        add_grader(&mut case, &head, &body)
            .map_err(|why| format!("{}: {why}", disk::slashed(path)))?;
    }
    for grader in written["graders"].as_array().into_iter().flatten() {
        add_grader(&mut case, grader, "")?;
    }
    // Beside graders, the expected outcome is only a note for the reader.
    if case.constraints.is_empty() && case.assertions.is_empty() && case.rubric.is_empty() {
        case.rubric.extend(
            setting("expected_outcome")
                .and_then(Value::as_str)
                .map(str::to_owned),
        );
    }
    Ok(case)
}

fn add_grader(case: &mut Case, grader: &Value, body: &str) -> Result<(), String> {
    let text = |key: &str| {
        grader[key]
            .as_str()
            .map(str::to_owned)
            .ok_or(format!("the grader has no `{key}`"))
    };
    let main = |key: &str| {
        if body.is_empty() {
            text(key)
        } else {
            Ok(body.to_owned())
        }
    };
    let tool = |named: &Value| match named.as_str().or(named["tool"].as_str()) {
        Some("Skill") => Ok("skill-load".to_owned()),
        name => name.map(str::to_owned).ok_or("the grader names no tool"),
    };
    let constraint = match text("type")?.as_str() {
        "regex" => {
            let subject = match (grader["target"].as_str(), grader["target"]["path"].as_str()) {
                (_, Some(path)) => Subject::File(path.to_owned()),
                (Some("files"), _) => Subject::FileNames,
                (Some("trace"), _) => Subject::Calls,
                _ => Subject::Result(String::new()),
            };
            let flags: String = text("flags")
                .unwrap_or_default()
                .chars()
                .filter(|flag| "ims".contains(*flag))
                .collect();
            let flags = if flags.is_empty() {
                flags
            } else {
                format!("(?{flags})")
            };
            let wanted = match text("match").as_deref() {
                Ok("not_contains") => false,
                Ok("contains") | Err(_) => true,
                Ok(other) => {
                    return Err(format!(
                        "`match: {other}` is not supported; use contains or not_contains"
                    ));
                }
            };
            Constraint::Holds(
                subject,
                Expectation::Matches(pattern(&(flags + &main("pattern")?))?, wanted),
            )
        }
        "tool_used" => {
            let (with, max) = (
                text("input_match")
                    .ok()
                    .as_deref()
                    .map(pattern)
                    .transpose()?,
                grader["max"].as_u64(),
            );
            Constraint::Called {
                tool: tool(&grader["tool"])?,
                with,
                min: grader["min"].as_u64().unwrap_or(u64::from(max != Some(0))),
                max,
            }
        }
        "tool_order" => Constraint::Order(vec![tool(&grader["before"])?, tool(&grader["after"])?]),
        "file_exists" => Constraint::Holds(
            Subject::File(text("path")?),
            Expectation::Exists(grader["exists"] != false),
        ),
        kind @ ("llm" | "baseline") => {
            let focus = grader["focus"]["path"]
                .as_str()
                .map(|path| format!("In the file {path}: "))
                .unwrap_or_default();
            if kind == "llm" {
                &mut case.assertions
            } else {
                &mut case.rubric
            }
            .push(focus + &main("criteria")?);
            return Ok(());
        }
        other => return Err(format!("`{other}` is no type of grader")),
    };
    case.constraints.push(constraint);
    Ok(())
}
