//! A list of cases in one file, as in `evals.json` and `baseline.json`, or a file for each case, as
//! in `evaluations/`. The [`reader`] knows their keys, so little is left to adapt.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Search, read_document};
use crate::analysis::cases::document::{self, Document, FileError, Item};
use crate::analysis::cases::reader::{self, keys};
use crate::analysis::cases::{BASELINE_FILE, Case, EVALS_FILE, file, queries};
use crate::base::disk;
use crate::base::text::plain;

/// The skill's own cases, and then its baseline's.
pub(super) fn cases(search: &Search) -> Vec<Case> {
    let Search {
        snapshot, skill, ..
    } = search;
    let mut paths = vec![file(skill, EVALS_FILE), file(skill, BASELINE_FILE)];
    for folder in search.own_folders.iter().chain(&search.suite_folders) {
        let path = folder.join(EVALS_FILE);
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths.extend_from_slice(&search.suite_files);
    let mut cases = Vec::new();
    for path in paths.into_iter().filter(|path| snapshot.has(path)) {
        let path = Arc::from(path);
        let document = read_document(snapshot, &path);
        // Other tools keep their scores in a `baseline.json`.
        let has_no_list = document.as_ref().is_ok_and(|it| it.items.is_none());
        if !(has_no_list && path.ends_with(BASELINE_FILE)) {
            cases.extend(cases_in(document, &path));
        }
    }
    cases
}

/// An `evals.json` at the top of a plugin is for the skill that it names, or for the only one.
pub(super) fn of_plugin(search: &Search) -> Vec<Case> {
    let Search {
        snapshot, skill, ..
    } = search;
    let mut cases = Vec::new();
    for path in &search.plugins_files {
        let document = read_document(snapshot, path);
        let settings = document.as_ref().ok().map(|it| &it.settings);
        let named = settings.and_then(|it| it.get("skill_name").or(it.get("skill"))?.as_str());
        let plugin = snapshot.plugins().of(skill);
        let is_only_skill =
            plugin.is_some_and(|it| snapshot.skills_within(&it.folder).count() == 1);
        if is_only_skill || named == Some(&skill.name) {
            cases.extend(cases_in(document, path));
        }
    }
    cases
}

/// `evaluations/NAME.json` and `evals/scenarios/NAME.json`. So is `evals/NAME.json`, unless there is
/// an `evals.json`, beside which another file is most likely a longer suite that is seldom run. A
/// file that holds no case is somebody else's.
pub(super) fn under_any_name(search: &Search) -> Vec<Case> {
    let Search {
        snapshot, skill, ..
    } = search;
    let mut cases = Vec::new();
    if !search.own_folders.iter().any(|it| it == skill.folder()) {
        return cases;
    }
    let mut folders = vec!["evaluations", "evals/scenarios", "evals/cases"];
    if !snapshot.has(&file(skill, EVALS_FILE)) {
        folders.push("evals");
    }
    let folders: Vec<_> = folders
        .iter()
        .map(|name| skill.folder().join(name))
        .collect();
    let files = folders.iter().flat_map(|folder| {
        let within = snapshot.files_within(folder);
        within.filter(move |path| disk::parent(path) == folder)
    });
    for path in files {
        if path.extension().is_none_or(|it| it != "json") || path.ends_with(BASELINE_FILE) {
            continue;
        }
        let document = read_document(search.snapshot, path);
        let holds_case = |it: &Document| {
            let mut items = it.items.iter().flatten();
            items.any(|item| reader::is_case(&item.value) && !queries::is_query(&item.value))
        };
        if document.as_ref().is_ok_and(|it| !holds_case(it)) {
            continue;
        }
        let mut own = cases_in(document, path);
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        match &mut own[..] {
            [only] => only.id = stem.into_owned(),
            several => {
                for case in several {
                    case.id = format!("{stem}/{}", case.id);
                }
            }
        }
        cases.append(&mut own);
    }
    cases
}

/// The cases in the text of a file.
pub fn parse(text: &str, path: &Arc<Path>) -> Vec<Case> {
    cases_in(Document::parse(text, path), path)
}

/// A file that cannot be read gives one faulty case, so that it is reported.
pub(super) fn cases_in(document: Result<Document, FileError>, path: &Arc<Path>) -> Vec<Case> {
    let unreadable = |error: FileError| {
        vec![Case::faulty(
            disk::file_name(path),
            path,
            error.at,
            error.message,
        )]
    };
    let Document { settings, items } = match document {
        Ok(document) => document,
        Err(error) => return unreadable(error),
    };
    let Some(items) = items else {
        return unreadable(document::no_list());
    };
    let mut cases = Vec::new();
    for (item, number) in items.iter().zip(1..) {
        let mut case = read_item(item, number, path);
        note_unread_settings(&settings, &mut case);
        cases.push(case);
    }
    cases
}

/// A case with no `id` or `name` goes by its number.
pub(super) fn read_item(item: &Item, number: usize, path: &Arc<Path>) -> Case {
    let Item { value, at } = item;
    let mut names = ["id", "name"].iter().filter_map(|key| value.get(key));
    let id = names
        .find(|name| !name.is_null())
        .map_or_else(|| number.to_string(), plain);
    match reader::read_case(value, Case::new(&id, path)) {
        Ok(case) => Case { at: *at, ..case },
        Err(why) => Case::faulty(id, path, *at, why),
    }
}

pub(super) fn note_unread_settings(settings: &Map<String, Value>, case: &mut Case) {
    for (key, value) in settings {
        if !keys::is_label(key) && !reader::is_blank(value) {
            case.caveats.push(format!("the file's `{key}` is not read"));
        }
    }
}
