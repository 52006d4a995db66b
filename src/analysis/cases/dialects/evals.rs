//! A list of cases in one file, as in `evals.json` and `baseline.json`, or a file for each case, as
//! in `evaluations/`. The [`reader`] knows their keys, so little is left to adapt.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Search, read_document};
use crate::analysis::cases::document::{self, Document, FileError, Item};
use crate::analysis::cases::reader::{self, keys};
use crate::analysis::cases::{BASELINE_FILE, Case, EVALS_FILE, file};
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
    let mut cases = Vec::new();
    for path in paths.into_iter().filter(|path| snapshot.has(path)) {
        let path = Arc::from(path);
        cases.extend(cases_in(read_document(snapshot, &path), &path));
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

/// `evaluations/NAME.json`. A file there that holds no case is somebody else's.
pub(super) fn one_in_each_file(search: &Search) -> Vec<Case> {
    let mut cases = Vec::new();
    if !search.skill.form.owns_folder {
        return cases;
    }
    let folder = search.skill.folder().join("evaluations");
    for path in search.snapshot.files_within(&folder) {
        if disk::parent(path) != folder || path.extension().is_none_or(|it| it != "json") {
            continue;
        }
        let document = read_document(search.snapshot, path);
        let holds_case = |it: &Document| {
            let mut items = it.items.iter().flatten();
            items.any(|item| reader::has_request(&item.value))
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
