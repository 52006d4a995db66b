//! The dialect of `claude plugin eval`. A case is a folder under `evals/`, which holds `prompt.md`
//! or `case.yaml` or both, and `graders/*.md`.

use std::path::Path;

use serde_json::Value;

use crate::analysis::cases::constraint::valid_regex;
use crate::analysis::cases::{Case, Constraint, Expectation, Plugin, Subject};
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Skill, frontmatter_lines, strings, yaml};
use crate::base::diagnostic::Pos;
use crate::base::disk;

const CASE_FILE: &str = "case.yaml";
const PROMPT_FILE: &str = "prompt.md";
const GRADERS_FOLDER: &str = "graders";

/// The cases in the skill's own folder, and those of a plugin above it. A plugin's cases go to its
/// first skill alone, so that they run once.
pub(super) fn cases(snapshot: &Snapshot, skill: &Skill) -> Vec<Case> {
    if !can_have_cases(skill) {
        return Vec::new();
    }
    let mut cases = Vec::new();
    for root in skill.folder().ancestors() {
        let evals = root.join("evals");
        let mut files: Vec<_> = snapshot
            .files_within(&evals)
            .filter(|path| is_case_file(snapshot, &evals, path))
            .collect();
        files.dedup_by_key(|path| disk::parent(path));
        if files.is_empty() {
            continue;
        }
        if root != skill.folder() && !is_first_skill(snapshot, root, skill) {
            continue;
        }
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

fn can_have_cases(skill: &Skill) -> bool {
    skill.form.owns_folder && skill.role.is_none()
}

fn is_first_skill(snapshot: &Snapshot, root: &Path, skill: &Skill) -> bool {
    let evals = root.join("evals");
    let first = snapshot
        .skills_within(root)
        .find(|other| can_have_cases(other) && !other.path.starts_with(&evals));
    first.is_some_and(|first| first.path == skill.path)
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
    fn setting(&self, key: &str) -> Option<&Value> {
        let places = [
            Some(&self.prompt_md.settings),
            self.case_yaml.get("execution"),
            self.case_yaml.get("context"),
            Some(&self.case_yaml),
        ];
        places
            .into_iter()
            .filter_map(|place| place?.get(key))
            .find(|value| !value.is_null())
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
        timeout_seconds: files.number("timeout_seconds"),
    });

    for path in snapshot.files_within(&folder.join(GRADERS_FOLDER)) {
        if path.extension().is_some_and(|extension| extension == "md") {
            let Document { settings, body } = &Document::read_markdown(snapshot, path)?;
            Grader { settings, body }
                .add_to(&mut case)
                .map_err(|why| format!("{}: {why}", disk::slashed(path)))?;
        }
    }
    if let Some(Value::Array(graders)) = files.case_yaml.get("graders") {
        for settings in graders {
            Grader { settings, body: "" }.add_to(&mut case)?;
        }
    }
    // Beside graders, the expected outcome is only a note for the reader.
    if case.checks_nothing() {
        case.rubric.extend(files.text("expected_outcome"));
    }
    Ok(case)
}

/// One check of a case. Its `type` decides which other settings it has.
struct Grader<'a> {
    settings: &'a Value,
    /// Empty for a grader in `case.yaml`.
    body: &'a str,
}

impl Grader<'_> {
    fn add_to(&self, case: &mut Case) -> Result<(), String> {
        match self.required("type")? {
            "regex" => case.constraints.push(self.regex()?),
            "tool_used" => case.constraints.push(self.tool_used()?),
            "tool_order" => case.constraints.push(self.tool_order()?),
            "file_exists" => case.constraints.push(self.file_exists()?),
            "llm" => case.assertions.push(self.criteria()?),
            "baseline" => case.rubric.push(self.criteria()?),
            other => return Err(format!("`{other}` is no type of grader")),
        }
        Ok(())
    }

    fn regex(&self) -> Result<Constraint, String> {
        let subject = match (self.path_under("target"), self.text("target")) {
            (Some(path), _) => Subject::File(path.to_owned()),
            (None, Some("files")) => Subject::FileNames,
            (None, Some("trace")) => Subject::Calls,
            (None, _) => Subject::Result(String::new()),
        };
        let expectation = match self.text("match") {
            None | Some("contains") => Expectation::Matches(self.pattern()?, true),
            Some("not_contains") => Expectation::Matches(self.pattern()?, false),
            Some(other) => {
                return Err(format!(
                    "`match: {other}` is not supported; use contains or not_contains"
                ));
            }
        };
        Ok(Constraint::Holds(subject, expectation))
    }

    /// The pattern, with those of its JavaScript flags that affect whether it matches.
    fn pattern(&self) -> Result<String, String> {
        let pattern = self.body_or("pattern")?;
        let mut flags = self.text("flags").unwrap_or_default().to_owned();
        flags.retain(|flag| "ims".contains(flag));
        if flags.is_empty() {
            valid_regex(pattern)
        } else {
            valid_regex(&format!("(?{flags}){pattern}"))
        }
    }

    fn tool_used(&self) -> Result<Constraint, String> {
        let with = self.text("input_match").map(valid_regex).transpose()?;
        let tool = self.tool("tool")?;
        let min = self.number("min");
        let max = self.number("max");
        Ok(Constraint::called(tool, with, min, max))
    }

    fn tool_order(&self) -> Result<Constraint, String> {
        let tools = vec![self.tool("before")?, self.tool("after")?];
        Ok(Constraint::Order(tools))
    }

    fn file_exists(&self) -> Result<Constraint, String> {
        let file = Subject::File(self.required("path")?.to_owned());
        let expectation = match self.settings.get("exists") {
            Some(Value::Bool(false)) => Expectation::Exists(false),
            _ => Expectation::Exists(true),
        };
        Ok(Constraint::Holds(file, expectation))
    }

    /// What a model is to judge.
    fn criteria(&self) -> Result<String, String> {
        let criteria = self.body_or("criteria")?;
        Ok(match self.path_under("focus") {
            Some(path) => format!("In the file {path}: {criteria}"),
            None => criteria.to_owned(),
        })
    }

    /// A tool is given by its name, or as `{tool: NAME}`.
    fn tool(&self, key: &str) -> Result<String, String> {
        let setting = self.settings.get(key);
        let name = setting.and_then(|tool| tool.get("tool").unwrap_or(tool).as_str());
        match name {
            Some("Skill") => Ok("skill-load".to_owned()),
            Some(name) => Ok(name.to_owned()),
            None => Err("the grader names no tool".into()),
        }
    }

    /// The path of a setting that is written `{path: PATH}`.
    fn path_under(&self, key: &str) -> Option<&str> {
        self.settings.get(key)?.get("path")?.as_str()
    }

    /// A grader's main text is its body if it has one, and otherwise this setting.
    fn body_or(&self, key: &str) -> Result<&str, String> {
        if self.body.is_empty() {
            self.required(key)
        } else {
            Ok(self.body)
        }
    }

    fn required(&self, key: &str) -> Result<&str, String> {
        self.text(key)
            .ok_or_else(|| format!("the grader has no `{key}`"))
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.settings.get(key)?.as_str()
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.settings.get(key)?.as_u64()
    }
}
