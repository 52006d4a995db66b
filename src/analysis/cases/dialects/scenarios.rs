//! `eval.yaml`: the `scenarios` of dotnet/skills' validator, or a suite of [`waza`]'s.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Search, evals, read_document, waza};
use crate::analysis::cases::Case;
use crate::analysis::cases::document::Document;
use crate::analysis::project::Snapshot;
use crate::base::disk;

const FILE_NAMES: [&str; 4] = ["eval.yaml", "eval.yml", "evals.yaml", "evals.yml"];

pub(super) fn cases(search: &Search) -> Vec<Case> {
    let mut cases = Vec::new();
    for folder in search.own_folders.iter().chain(&search.suite_folders) {
        for name in FILE_NAMES {
            let path = folder.join(name);
            if search.snapshot.has_file(&path) {
                cases.extend(cases_in(search, &path.into()));
            }
        }
    }
    cases
}

fn cases_in(search: &Search, path: &Arc<Path>) -> Vec<Case> {
    let mut document = read_document(search.snapshot, path);
    match &mut document {
        Ok(Document {
            settings,
            items: None,
        }) if settings.contains_key("tasks") => {
            return waza::cases(search, path, settings);
        }
        Ok(Document { items, .. }) => {
            for item in items.iter_mut().flatten() {
                ignore_case_in_output(&mut item.value);
                expand_copy_test_files(search.snapshot, path, &mut item.value);
            }
        }
        Err(_) => {}
    }
    evals::cases_in(document, path)
}

/// The validator ignores case in the output, and not in files.
fn ignore_case_in_output(scenario: &mut Value) {
    let Some(Value::Array(assertions)) = scenario.get_mut("assertions") else {
        return;
    };
    for assertion in assertions.iter_mut().filter_map(Value::as_object_mut) {
        let kind = assertion.get("type").and_then(Value::as_str);
        if kind.is_some_and(|kind| kind.starts_with("output_")) {
            assertion.entry("ignore_case").or_insert(true.into());
        }
    }
}

/// `copy_test_files` stands for all that lies beside `eval.yaml`. The listed `files` win over those.
fn expand_copy_test_files(snapshot: &Snapshot, suite: &Path, scenario: &mut Value) {
    let Some(Value::Object(setup)) = scenario.get_mut("setup") else {
        return;
    };
    if setup.shift_remove("copy_test_files") != Some(Value::Bool(true)) {
        return;
    }
    let folder = disk::parent(suite);
    let mut names = BTreeSet::new();
    for file in snapshot.files_within(folder).filter(|it| ***it != *suite) {
        names.extend(
            file.strip_prefix(folder)
                .ok()
                .and_then(|it| it.iter().next()),
        );
    }
    if let Value::Array(files) = setup.entry("files").or_insert(json!([])) {
        for name in names {
            let source = disk::slashed(&folder.join(name));
            files.push(json!({"path": name.to_string_lossy(), "source": source}));
        }
    }
}
