//! The suites of microsoft/waza: an `eval.yaml` whose `tasks` name a file for each case, with
//! `fixtures/` beside it. A task is rewritten under the keys that the reader knows.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Search, evals, read_document};
use crate::analysis::cases::Case;
use crate::analysis::cases::document::{FileError, Item};
use crate::analysis::cases::reader::items;
use crate::base::diagnostic::Pos;
use crate::base::disk;
use crate::base::text::plain;

/// These say how waza runs and reports, which the command line decides here.
const RUN_SETTINGS: [&str; 5] = ["tasks", "graders", "config", "metrics", "baseline"];

pub(super) fn cases(
    search: &Search,
    suite: &Arc<Path>,
    settings: &Map<String, Value>,
) -> Vec<Case> {
    let folder = disk::parent(suite);
    let shared_graders = settings.get("graders").map(items).unwrap_or_default();
    let mut other_settings = settings.clone();
    other_settings.retain(|key, _| !RUN_SETTINGS.contains(&key.as_str()));

    let mut cases = Vec::new();
    let mut add = |task: Result<Map<String, Value>, FileError>, path: &Arc<Path>| {
        let mut case = match task {
            Ok(task) => {
                let value = adapt(task, shared_graders, folder);
                let at = Pos::START;
                evals::read_item(&Item { value, at }, cases.len() + 1, path)
            }
            Err(error) => Case::faulty(disk::file_name(path), path, error.at, error.message),
        };
        case.other_sources.push(suite.to_path_buf());
        evals::note_unread_settings(&other_settings, &mut case);
        cases.push(case);
    };
    for task in items(&settings["tasks"]) {
        if let Value::Object(task) = task {
            add(Ok(task.clone()), suite);
            continue;
        }
        let pattern = plain(task);
        let files = task_files(search, folder, &pattern);
        if files.is_empty() {
            let message = format!("no task's file fits `{pattern}`");
            let at = Pos::START;
            add(Err(FileError { at, message }), suite);
        }
        for path in files {
            add(
                read_document(search.snapshot, path).map(|it| it.settings),
                path,
            );
        }
    }
    cases
}

fn task_files<'a>(search: &Search<'a>, folder: &'a Path, pattern: &str) -> Vec<&'a Arc<Path>> {
    let Ok(glob) = globset::Glob::new(pattern.trim_start_matches("./")) else {
        return Vec::new();
    };
    let glob = glob.compile_matcher();
    let fits = |path: &&Arc<Path>| path.strip_prefix(folder).is_ok_and(|it| glob.is_match(it));
    search.snapshot.files_within(folder).filter(fits).collect()
}

/// The keys of `inputs`, `expected` and `behavior` move to the top, so an unknown one is reported.
fn adapt(mut task: Map<String, Value>, shared_graders: &[Value], folder: &Path) -> Value {
    for section in ["inputs", "expected", "behavior"] {
        if let Some(Value::Object(entries)) = task.get(section).cloned() {
            task.shift_remove(section);
            task.extend(entries);
        }
    }
    // It is handed to graders, and not to the agent.
    task.shift_remove("context");

    let fixtures = task
        .shift_remove("context_dir")
        .unwrap_or("fixtures".into());
    if let Some(Value::Array(files)) = task.get_mut("files") {
        for file in files.iter_mut().filter_map(Value::as_object_mut) {
            let path = file.get("path").map(plain).unwrap_or_default();
            let source = folder.join(plain(&fixtures)).join(path);
            file.insert("source".into(), disk::slashed(&source).into());
        }
    }

    let mut checks = Vec::new();
    for key in ["assertions", "outcomes"] {
        checks.extend_from_slice(items(&task.shift_remove(key).unwrap_or_default()));
    }
    if let Some(phrases) = task.shift_remove("output_contains_any") {
        checks.push(json!({"type": "icontains_any", "value": phrases}));
    }
    let own_graders = task.shift_remove("graders").unwrap_or_default();
    for grader in shared_graders.iter().chain(items(&own_graders)) {
        add_grader(grader, &mut checks, &mut task);
    }
    task.insert("assertions".into(), checks.into());
    task.into()
}

/// A setting that has no counterpart gets a type that the reader does not know, and so reports.
fn add_grader(grader: &Value, checks: &mut Vec<Value>, task: &mut Map<String, Value>) {
    let kind = plain(&grader["type"]);
    let Value::Object(config) = &grader["config"] else {
        return checks.push(json!({"type": format!("{kind} grader")}));
    };
    for (setting, value) in config {
        let each = |kind: &str| {
            let values = items(value).iter();
            values
                .map(|it| json!({"type": kind, "value": it}))
                .collect()
        };
        checks.append(&mut match (kind.as_str(), setting.as_str()) {
            ("text", "contains") => each("icontains"),
            ("text", "not_contains") => each("not_icontains"),
            ("text", "contains_cs") => each("contains"),
            ("text", "not_contains_cs") => each("not_contains"),
            ("text", "regex_match") | ("regex", "must_match") => each("matches"),
            ("text", "regex_not_match") | ("regex", "must_not_match") => each("not_matches"),
            ("file", "must_exist") => each("file_exists"),
            ("file", "must_not_exist") => each("file_not_exists"),
            ("file", "content_patterns") => items(value).iter().flat_map(file_checks).collect(),
            ("prompt", "prompt") => each("llm"),
            ("prompt", "model") => Vec::new(),
            ("behavior", _) => {
                task.insert(setting.clone(), value.clone());
                Vec::new()
            }
            _ => vec![json!({"type": format!("{kind} grader")})],
        });
    }
}

fn file_checks(patterns: &Value) -> Vec<Value> {
    let mut checks = Vec::new();
    for (key, kind) in [("must_match", "matches"), ("must_not_match", "not_matches")] {
        for pattern in items(&patterns[key]) {
            checks.push(json!({"type": kind, "path": patterns["path"], "pattern": pattern}));
        }
    }
    checks
}
