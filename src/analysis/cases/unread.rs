//! Files that hold test cases, and that nothing reads.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use super::dialects::{FOLDER_CASE_FILES, read_document};
use super::{Case, EVALS_FILE, queries, reader};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk;
use crate::base::text::count;

/// A data file in a folder of such a name, or up to two below it, is looked into.
const SUITE_FOLDERS: [&str; 7] = [
    "evals",
    "eval",
    "evaluations",
    "evaluation",
    "benchmark",
    "testing",
    "tests",
];
/// Under `evals/`, such a file is the request of a case that is a folder.
const PROMPT_FILES: [&str; 2] = ["prompt.txt", "prompt.md"];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UnreadSuite {
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: Arc<Path>,
    /// What it holds, and where that would be read.
    pub message: String,
}

/// Those in the skill's folder. `cases` are the ones that were read.
pub fn of_skill(snapshot: &Snapshot, skill: &Skill, cases: &[Case]) -> Vec<UnreadSuite> {
    let mut files = snapshot.files_of(skill);
    files.retain(|file| may_be_suite(file));
    if files.is_empty() || super::leaves_tests_to_source(snapshot, skill) {
        return Vec::new();
    }
    let mut read = sources(snapshot, skill, cases);
    // A plugin that is itself a skill may hold suites of the skills in it.
    for file in &files {
        for other in super::skills_tested_by(snapshot, file) {
            if other.path != skill.path {
                read.extend(sources(snapshot, other, &super::of(snapshot, other)));
            }
        }
    }
    let home = disk::slashed(&super::file(skill, EVALS_FILE));
    let unread = files.iter().filter(|file| !read.contains(*file));
    unread
        .filter_map(|file| examine(snapshot, file, &home))
        .collect()
}

/// Those that lie in no skill's folder.
pub fn outside_skills(snapshot: &Snapshot) -> Vec<UnreadSuite> {
    let mut files: Vec<_> = snapshot.files_within(Path::new("")).collect();
    files.retain(|file| may_be_suite(file) && snapshot.owners(file).is_empty());
    if files.is_empty() {
        return Vec::new();
    }
    let skills: Vec<_> = snapshot.skills().collect();
    let read: HashSet<_> = skills
        .par_iter()
        .flat_map_iter(|skill| sources(snapshot, skill, &super::of(snapshot, skill)))
        .collect();
    files.retain(|file| !read.contains(*file));
    let home = "a skill's evals/evals.json";
    files
        .iter()
        .filter_map(|file| examine(snapshot, file, home))
        .collect()
}

fn sources(snapshot: &Snapshot, skill: &Skill, cases: &[Case]) -> HashSet<Arc<Path>> {
    let mut sources = HashSet::new();
    sources.extend(queries::file(snapshot, skill).map(Arc::from));
    for case in cases {
        sources.insert(case.path.clone());
        sources.extend(case.other_sources.iter().map(|it| Arc::from(&**it)));
        if case.plugin.is_some() {
            sources.extend(snapshot.files_within(disk::parent(&case.path)).cloned());
        }
        for fixture in case.fixtures() {
            for base in super::file_bases(skill, &case.path) {
                let place = disk::normalize(&base.join(fixture));
                sources.extend(snapshot.files_within(&place).cloned());
            }
        }
    }
    sources
}

/// Goes by the path alone.
fn may_be_suite(file: &Path) -> bool {
    let name = disk::file_name(file);
    let mut folders = file.ancestors().skip(1).take(3).map(disk::file_name);
    let is_among_suites = folders.any(|it| SUITE_FOLDERS.contains(&&*it) || it.ends_with("-evals"));
    if FOLDER_CASE_FILES.contains(&&*name) || (is_among_suites && PROMPT_FILES.contains(&&*name)) {
        return true;
    }
    let Some((stem, "json" | "jsonc" | "jsonl" | "yaml" | "yml")) = name.rsplit_once('.') else {
        return false;
    };
    let mut words = stem.split(['.', '-', '_']);
    is_among_suites || words.any(|word| matches!(word, "eval" | "evals"))
}

fn examine(snapshot: &Snapshot, file: &Arc<Path>, home: &str) -> Option<UnreadSuite> {
    let held = match count_cases(snapshot, file) {
        _ if is_folder_case(snapshot, file) => "1 case".to_owned(),
        Some(0) => return None,
        Some(number) => count(number, "case"),
        None if is_named_as_suite(file) => "cases".to_owned(),
        None => return None,
    };
    Some(UnreadSuite {
        path: file.clone(),
        message: format!(
            "no test reads the {held} in this file; cases go in {home}, and trigger queries in \
             triggers.json beside it"
        ),
    })
}

/// Such as `eval.json`, or `NAME.evals.yaml`.
fn is_named_as_suite(file: &Path) -> bool {
    let name = disk::file_name(file);
    matches!(name.rsplit('.').nth(1), Some("eval" | "evals"))
}

fn is_folder_case(snapshot: &Snapshot, file: &Path) -> bool {
    let has = |name: &str| snapshot.has(&file.with_file_name(name));
    let is_case_file = FOLDER_CASE_FILES.contains(&&*disk::file_name(file));
    let is_lone_prompt = PROMPT_FILES.contains(&&*disk::file_name(file))
        && file.iter().any(|folder| folder == "evals")
        && !FOLDER_CASE_FILES.iter().any(|name| has(name));
    is_lone_prompt || (is_case_file && (has("task.md") || has("prompt.md") || has("graders")))
}

/// `None` if that cannot be told.
fn count_cases(snapshot: &Snapshot, file: &Path) -> Option<usize> {
    let is_case = |item: &&Value| reader::is_case(item);
    if file.extension().is_some_and(|it| it == "jsonl") {
        let text = snapshot.read(file).ok()?;
        let lines = text.lines().filter_map(|it| serde_json::from_str(it).ok());
        return Some(lines.collect::<Vec<Value>>().iter().filter(is_case).count());
    }
    let document = read_document(snapshot, file).ok()?;
    let listed = document.items.iter().flatten().map(|item| &item.value);
    let under_other_keys = document.settings.values().flat_map(reader::items);
    let number = listed.chain(under_other_keys).filter(is_case).count();
    let is_waza =
        document.settings.contains_key("tasks") && document.settings.contains_key("skill");
    // The cases of a code skill have no request.
    let has_items = document.items.is_some_and(|items| !items.is_empty());
    let may_hold_cases = number == 0 && has_items && is_named_as_suite(file);
    if is_waza || may_hold_cases {
        return None;
    }
    Some(number)
}
