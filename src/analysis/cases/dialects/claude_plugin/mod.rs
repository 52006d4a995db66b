//! The dialect of `claude plugin eval`. A case is a folder under `evals/`, which holds `prompt.md`
//! or `case.yaml` or both, and `graders/*.md`.

mod graders;
mod mocks;

use std::path::Path;

use serde_json::Value;

use super::Search;
use crate::analysis::cases::reader::{is_blank, keys};
use crate::analysis::cases::{Case, Plugin};
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{frontmatter_lines, strings, yaml};
use crate::base::diagnostic::Pos;
use crate::base::disk;
use graders::Grader;

pub const CASE_FILE: &str = "case.yaml";
const PROMPT_FILE: &str = "prompt.md";
const GRADERS_FOLDER: &str = "graders";

/// The settings that are read, and those that the command line decides here.
const KNOWN_SETTINGS: [&str; 15] = [
    "prompt",
    "execution",
    "context",
    "graders",
    "add_dirs",
    "scaffold_script",
    "history_file",
    "allowed_tools",
    "max_turns",
    "timeout_seconds",
    "append_system_prompt",
    "expected_outcome",
    "plugins",
    "runs",
    "model",
];

pub(super) fn cases(search: &Search) -> Vec<Case> {
    let snapshot = search.snapshot;
    let mut cases = Vec::new();
    for root in &search.plugin_roots {
        let evals = root.join("evals");
        let mut files: Vec<_> = snapshot
            .files_within(&evals)
            .filter(|path| is_case_file(snapshot, &evals, path))
            .collect();
        files.dedup_by_key(|path| disk::parent(path));
        for path in files {
            let id = disk::slashed(disk::parent(path).strip_prefix(&evals).unwrap_or(path));
            cases.push(match read_case(snapshot, root, Case::new(&id, path)) {
                Ok(case) => case,
                Err(why) => Case::faulty(id, path, Pos::START, why),
            });
        }
    }
    cases
}

fn is_case_file(snapshot: &Snapshot, evals: &Path, path: &Path) -> bool {
    match &*disk::file_name(path) {
        CASE_FILE => true,
        // Deeper down, a prompt.md with no graders is a fixture, or belongs to another runner.
        PROMPT_FILE => {
            disk::parent(disk::parent(path)) == evals
                || snapshot.has(&path.with_file_name(GRADERS_FOLDER))
        }
        _ => false,
    }
}

/// A prompt or a grader: settings, and the text that follows them.
#[derive(Default)]
struct Document {
    settings: Value,
    body: String,
}

impl Document {
    fn read_markdown(snapshot: &Snapshot, path: &Path) -> Result<Self, String> {
        let text = snapshot.read(path)?;
        let Some(fences) = frontmatter_lines(&text) else {
            return Ok(Self {
                settings: Value::Null,
                body: text.trim().to_owned(),
            });
        };
        let start_of = |line| Pos::line(line).offset(&text);
        let first_line = fences.start() + 1;
        let frontmatter = &text[start_of(first_line)..start_of(*fences.end())];
        Ok(Self {
            settings: parse_yaml(path, frontmatter, first_line)?,
            body: text[start_of(fences.end() + 1)..].trim().to_owned(),
        })
    }
}

fn parse_yaml(path: &Path, text: &str, first_line: usize) -> Result<Value, String> {
    match yaml::parse(text, first_line) {
        Ok(document) => Ok(document.root.to_json()),
        Err(fault) => {
            let name = disk::slashed(path);
            Err(format!("{name}:{}: {}", fault.at.line, fault.message))
        }
    }
}

/// The two files of a case's folder. One that is missing is empty.
#[derive(Default)]
struct CaseFiles {
    case_yaml: Value,
    prompt_md: Document,
}

impl CaseFiles {
    fn read(snapshot: &Snapshot, folder: &Path) -> Result<Self, String> {
        let mut files = Self::default();
        let case_yaml = folder.join(CASE_FILE);
        if snapshot.has(&case_yaml) {
            files.case_yaml = parse_yaml(&case_yaml, &snapshot.read(&case_yaml)?, 1)?;
        }
        let prompt_md = folder.join(PROMPT_FILE);
        if snapshot.has(&prompt_md) {
            files.prompt_md = Document::read_markdown(snapshot, &prompt_md)?;
        }
        Ok(files)
    }

    /// A setting may stand in any of four places, of which the first wins.
    fn places(&self) -> impl Iterator<Item = &Value> {
        let places = [
            Some(&self.prompt_md.settings),
            self.case_yaml.get("execution"),
            self.case_yaml.get("context"),
            Some(&self.case_yaml),
        ];
        places.into_iter().flatten()
    }

    fn setting(&self, key: &str) -> Option<&Value> {
        let mut values = self.places().filter_map(|place| place.get(key));
        values.find(|value| !value.is_null())
    }

    fn note_what_is_left_out(&self, case: &mut Case) {
        for (key, value) in self.places().filter_map(Value::as_object).flatten() {
            if !KNOWN_SETTINGS.contains(&key.as_str()) && !keys::is_label(key) && !is_blank(value) {
                case.note_unread(key);
            }
        }
        if self.setting("history_file").is_some() {
            let why = "it goes on from a `history_file`, which only Claude Code can resume";
            case.unsupported = Some(why.into());
        }
    }

    fn text(&self, key: &str) -> Option<String> {
        self.setting(key)?.as_str().map(str::to_owned)
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.setting(key)?.as_u64()
    }

    fn prompt(&self) -> Option<String> {
        if self.prompt_md.body.is_empty() {
            self.text("prompt")
        } else {
            Some(self.prompt_md.body.clone())
        }
    }
}

/// Fills a blank `case` from its folder.
fn read_case(snapshot: &Snapshot, plugin_root: &Path, mut case: Case) -> Result<Case, String> {
    let folder = disk::parent(&case.path).to_owned();
    let files = CaseFiles::read(snapshot, &folder)?;
    case.prompt = Some(files.prompt().ok_or("the case has no prompt")?);
    if let Some(folders) = files.setting("add_dirs") {
        case.files = strings(folders).into_iter().map(str::to_owned).collect();
    }
    case.plugin = Some(Plugin {
        root: plugin_root.to_owned(),
        scaffold_script: files.text("scaffold_script"),
        allowed_tools: files.setting("allowed_tools").map(tools::entries),
        max_turns: files.number("max_turns").map(|turns| turns as usize),
        system_note: files.text("append_system_prompt"),
    });
    case.timeout_seconds = files.number("timeout_seconds");
    case.other_sources.push(folder.join(GRADERS_FOLDER));
    files.note_what_is_left_out(&mut case);
    mocks::add_to(&mut case, snapshot, plugin_root)?;

    for path in snapshot.files_within(&folder.join(GRADERS_FOLDER)) {
        if path.extension().is_some_and(|extension| extension == "md") {
            let Document { settings, body } = &Document::read_markdown(snapshot, path)?;
            Grader { settings, body }
                .add_to(&mut case, snapshot)
                .map_err(|why| format!("{}: {why}", disk::slashed(path)))?;
        }
    }
    if let Some(Value::Array(graders)) = files.case_yaml.get("graders") {
        for settings in graders {
            Grader { settings, body: "" }.add_to(&mut case, snapshot)?;
        }
    }
    // Beside graders, the expected outcome is only a note for the reader.
    if case.checks_nothing() {
        case.rubric.extend(files.text("expected_outcome"));
    }
    Ok(case)
}
