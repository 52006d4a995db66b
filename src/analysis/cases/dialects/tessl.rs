//! Tessl's scenarios: a folder under `evals/` with `task.md` and a weighted `criteria.json`.

use std::path::Path;

use serde_json::{Value, json};

use super::Search;
use crate::analysis::cases::document::Document;
use crate::analysis::cases::{Case, FileCopy, Plugin, SimulatedUser, reader};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::strings;
use crate::base::diagnostic::Pos;
use crate::base::disk;

const TASK_FILE: &str = "task.md";
pub const CRITERIA_FILE: &str = "criteria.json";
/// How one runner's simulated user is to answer.
const ANSWERS_FILE: &str = "answers.md";
const MANIFESTS: [&str; 2] = ["tile.json", ".tessl-plugin/plugin.json"];
const SETUP_SCRIPT: &str = "setup.sh";
/// What these hold is put in the scratch folder: `fixture` at its top, the others as they are.
const FIXTURE_FOLDERS: [(&str, &str); 3] = [
    ("fixture", "."),
    ("inputs", "inputs"),
    ("resources", "resources"),
];

pub(super) fn cases(search: &Search) -> Vec<Case> {
    let mut cases = Vec::new();
    for root in &search.plugin_roots {
        let evals = root.join("evals");
        for path in search.snapshot.files_within(&evals) {
            if !path.ends_with(TASK_FILE)
                || !search.snapshot.has(&path.with_file_name(CRITERIA_FILE))
            {
                continue;
            }
            let id = disk::slashed(disk::parent(path).strip_prefix(&evals).unwrap_or(path));
            cases.push(
                match read_case(search.snapshot, root, Case::new(&id, path)) {
                    Ok(case) => case,
                    Err(why) => Case::faulty(id, path, Pos::START, why),
                },
            );
        }
    }
    cases
}

fn read_case(snapshot: &Snapshot, root: &Path, case: Case) -> Result<Case, String> {
    let folder = disk::parent(&case.path).to_owned();
    let task = snapshot.read(&case.path)?;
    let criteria = folder.join(CRITERIA_FILE);
    // A task with this section describes the test, and goes on to give away what is expected.
    let quoted_request = section(&task, "user prompt");
    let written = json!({
        "prompt": quoted_request.as_deref().map_or(task.trim(), unquoted),
        "assertions": checklist(snapshot, &criteria)?,
    });
    let mut case = reader::read_case(&written, case)?;
    case.other_sources.push(criteria);

    for (name, to) in FIXTURE_FOLDERS {
        if snapshot.has(&folder.join(name)) {
            case.copies.push(FileCopy {
                from: disk::slashed(&folder.join(name)),
                to: to.into(),
            });
        }
    }
    if quoted_request.is_some() && section(&task, "setup").is_some() && case.copies.is_empty() {
        let why = "its setup is described in words, and there is no `fixture` folder to start from";
        case.unsupported = Some(why.into());
    }
    let answers = folder.join(ANSWERS_FILE);
    if snapshot.has(&answers) {
        case.user = Some(SimulatedUser::new(snapshot.read(&answers)?));
        case.other_sources.push(answers);
    }
    if snapshot.has(&folder.join("scenario.json")) {
        case.note_unread("scenario.json");
    }
    let mut plugin = Plugin {
        root: root.to_owned(),
        system_note: rules(snapshot, root)?,
        ..Plugin::default()
    };
    if snapshot.has(&folder.join(SETUP_SCRIPT)) {
        plugin.scaffold_script = Some(disk::slashed(&folder.join(SETUP_SCRIPT)));
    }
    case.plugin = Some(plugin);
    Ok(case)
}

/// The rules of the plugin, which an agent has before it in every request.
fn rules(snapshot: &Snapshot, root: &Path) -> Result<Option<String>, String> {
    let mut named = Vec::new();
    for manifest in MANIFESTS.map(|name| root.join(name)) {
        if !snapshot.has_file(&manifest) {
            continue;
        }
        let json: Value = serde_json::from_str(&snapshot.read(&manifest)?)
            .map_err(|error| format!("{}: {error}", disk::slashed(&manifest)))?;
        let steering = json["steering"].as_object().into_iter().flatten();
        for holder in steering.map(|it| it.1).chain([&json]) {
            named.extend(
                strings(&holder["rules"])
                    .into_iter()
                    .map(|it| root.join(it)),
            );
        }
    }
    let mut texts = Vec::new();
    for place in &named {
        for file in snapshot.files_within(&disk::normalize(place)) {
            texts.push(snapshot.read(file)?);
        }
    }
    if texts.is_empty() {
        return Ok(None);
    }
    Ok(Some(texts.join("\n\n")))
}

fn checklist(snapshot: &Snapshot, path: &Path) -> Result<Value, String> {
    let name = disk::slashed(path);
    let Document { mut settings, .. } = Document::parse(&snapshot.read(path)?, path)
        .map_err(|error| format!("{name}:{}: {}", error.at.line, error.message))?;
    let list = settings.remove("checklist").or(settings.remove("criteria"));
    list.ok_or_else(|| format!("{name} has no `checklist`"))
}

/// The text under the second-level heading that starts so.
fn section(markdown: &str, title: &str) -> Option<String> {
    let is_heading = |line: &&str| line.starts_with("## ");
    let is_wanted = |line: &&str| is_heading(line) && line[3..].to_lowercase().starts_with(title);
    let mut lines = markdown.lines().skip_while(|line| !is_wanted(line));
    lines.next()?;
    let body: Vec<_> = lines.take_while(|line| !is_heading(line)).collect();
    Some(body.join("\n").trim().to_owned())
}

/// What stands between the quotation marks, if it starts with one. A remark may follow.
fn unquoted(text: &str) -> &str {
    let inner = text
        .strip_prefix('"')
        .and_then(|rest| rest.rsplit_once('"'));
    inner.map_or(text, |(inner, _)| inner)
}
