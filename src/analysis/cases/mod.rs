//! A skill's test cases, as they are written. Running them is the job of `eval`.
//!
//! Every file format is read into the one [`Case`] type; [`dialects`] has the readers, and says how
//! to add one. Reading never fails: a case that cannot be understood carries its fault, so that it
//! is reported rather than passed over.

mod constraint;
mod dialects;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

pub use constraint::{Constraint, Expectation, Subject};
pub use dialects::evals;

use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;
use crate::base::{disk, text};

/// The cases that the author wrote.
pub const EVALS_FILE: &str = "evals.json";
/// The cases that pin what the skill did at some time.
pub const BASELINE_FILE: &str = "baseline.json";
/// Prompts that should, and should not, make an agent choose the skill.
pub const TRIGGERS_FILE: &str = "triggers.json";
/// The model's recorded answers, for replay.
pub const RECORDINGS_FOLDER: &str = "recordings";

/// All that belongs to a skill's tests. [`file`] says where each lies.
pub const TEST_FILES: [&str; 4] = [EVALS_FILE, BASELINE_FILE, TRIGGERS_FILE, RECORDINGS_FOLDER];

/// One test of a skill: its input, its surroundings, and what must hold afterwards.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub id: String,
    /// The file that it is written in.
    pub path: Arc<Path>,
    pub at: Pos,
    /// Why the case cannot be run as it is written.
    pub fault: Option<String>,
    pub prompt: Option<String>,
    pub args: Value,
    /// Paths to copy into the scratch folder.
    pub files: Vec<String>,
    pub inline_files: Vec<InlineFile>,
    /// By a tool's name, the result to give instead of calling it.
    pub mocks: Map<String, Value>,
    /// What code checks.
    pub constraints: Vec<Constraint>,
    /// Sentences that a model judges to be true or false of the run.
    pub assertions: Vec<String>,
    /// What the judge holds the result against: `expected_output`, or a rubric's items.
    pub rubric: Vec<String>,
    pub plugin: Option<Plugin>,
}

/// A file to write into the scratch folder, whose text stands in the case itself.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct InlineFile {
    pub path: String,
    pub content: String,
}

/// What a `claude plugin eval` case adds. In such a case the model is offered all the plugin's
/// skills, and chooses among them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plugin {
    pub root: PathBuf,
    pub scaffold_script: Option<String>,
    pub allowed_tools: Option<Vec<String>>,
    pub max_turns: Option<usize>,
    pub timeout_seconds: Option<u64>,
}

impl Case {
    /// A case with no input, which checks nothing.
    pub fn new(id: impl Into<String>, path: &Arc<Path>) -> Self {
        Self {
            id: id.into(),
            path: path.clone(),
            at: Pos::START,
            fault: None,
            prompt: None,
            args: Value::Null,
            files: Vec::new(),
            inline_files: Vec::new(),
            mocks: Map::new(),
            constraints: Vec::new(),
            assertions: Vec::new(),
            rubric: Vec::new(),
            plugin: None,
        }
    }

    fn faulty(id: impl Into<String>, path: &Arc<Path>, at: Pos, fault: String) -> Self {
        Self {
            at,
            fault: Some(fault),
            ..Self::new(id, path)
        }
    }

    /// The case's own fault, and those of its constraints.
    pub fn faults(&self) -> impl Iterator<Item = &String> {
        let unreadable = self
            .constraints
            .iter()
            .filter_map(|constraint| match constraint {
                Constraint::Unreadable(why) => Some(why),
                _ => None,
            });
        self.fault.iter().chain(unreadable)
    }

    /// It would pass whatever the skill answered.
    fn checks_nothing(&self) -> bool {
        self.constraints.is_empty() && self.assertions.is_empty() && self.rubric.is_empty()
    }
}

/// All of a skill's cases, in every dialect. An installed copy leaves them to its source.
pub fn of(snapshot: &Snapshot, skill: &Skill) -> Vec<Case> {
    if snapshot.shadowed_by(skill).is_some() && snapshot.is_installed_copy(skill) {
        return Vec::new();
    }
    let mut cases: Vec<Case> = Vec::new();
    for mut case in dialects::read_all(snapshot, skill) {
        if let Some(first) = cases.iter().find(|earlier| earlier.id == case.id) {
            case.fault = Some(format!(
                "the case on line {} of {} has the same id",
                first.at.line,
                disk::file_name(&first.path)
            ));
        } else if case.fault.is_none() {
            let mut mocked = case.mocks.keys();
            case.fault = mocked.find_map(|tool| misspelt_mock(snapshot, skill, tool));
        }
        cases.push(case);
    }
    cases
}

/// A mock may stand for a tool that exists nowhere. But one whose name is a typo for a real tool
/// would let the real one run.
fn misspelt_mock(snapshot: &Snapshot, skill: &Skill, tool: &str) -> Option<String> {
    let near = text::near_miss(tool, snapshot.names())?;
    let is_separator = |c: char| !c.is_alphanumeric() && c != '-' && c != '_';
    if tools::callee(snapshot, tool).is_some()
        || skill.text.split(is_separator).any(|word| word == tool)
    {
        return None;
    }
    Some(format!(
        "the mock `{tool}` is for no tool here; did you mean `{near}`?"
    ))
}

/// Where one of a skill's [`TEST_FILES`] lies: `evals/NAME` in its folder, or `SKILL.NAME` beside a
/// one-file skill.
pub fn file(skill: &Skill, name: &str) -> PathBuf {
    let folder = skill.folder();
    if skill.form.owns_folder {
        folder.join("evals").join(name)
    } else {
        folder.join(format!("{}.{name}", skill.implied_name))
    }
}

/// Where a case's `files` are looked for, in order: the skill's folder, the folder of the file of
/// cases, and the project.
pub fn file_bases<'a>(skill: &'a Skill, cases: &'a Path) -> [&'a Path; 3] {
    [skill.folder(), disk::parent(cases), Path::new("")]
}

/// Files whose names suggest that they were meant to hold the skill's cases, and that nothing
/// reads.
pub fn misnamed(snapshot: &Snapshot, skill: &Skill) -> Vec<PathBuf> {
    let wrong_names = ["eval.json", "evals.yaml", "evals.yml", "evals.jsonc"];
    let mut paths = Vec::from(wrong_names.map(|name| file(skill, name)));
    if skill.form.owns_folder {
        let wrong_places = ["evals.json", "eval/evals.json"];
        paths.extend(wrong_places.map(|place| skill.folder().join(place)));
    }
    paths.retain(|path| snapshot.has(path) && !snapshot.has(&file(skill, EVALS_FILE)));
    paths
}

/// Whether one of a skill's files belongs to its tests rather than to the skill.
pub fn is_test_file(skill: &Skill, path: &Path) -> bool {
    if skill.form.owns_folder {
        return path.starts_with(skill.folder().join("evals"));
    }
    TEST_FILES
        .iter()
        .any(|name| path.starts_with(file(skill, name)))
}

/// Whether a file is the recording of some case.
pub fn is_recording(path: &Path) -> bool {
    let folder = disk::parent(path);
    let beside_one_file_skill = folder.extension().is_some_and(|it| it == RECORDINGS_FOLDER);
    beside_one_file_skill
        || (folder.ends_with(RECORDINGS_FOLDER) && disk::parent(folder).ends_with("evals"))
}
