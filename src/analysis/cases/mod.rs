//! Test cases, read from the files that the ecosystem keeps them in. Reading never fails: a case that
//! cannot be understood carries its fault.

mod constraint;
pub mod evals;
mod plugin;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

pub use constraint::{Constraint, Expectation, Subject};

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub id: String,
    pub path: Arc<Path>,
    pub at: Pos,
    /// Why the case cannot be run as it is written.
    pub fault: Option<String>,
    pub prompt: Option<String>,
    pub args: Value,
    /// Paths to copy into the scratch folder.
    pub files: Vec<String>,
    /// Files to write there, with their text.
    pub inline_files: Vec<(String, String)>,
    pub mocks: Map<String, Value>,
    pub constraints: Vec<Constraint>,
    pub assertions: Vec<String>,
    /// What the judge holds the result against: `expected_output`, or a rubric's items.
    pub rubric: Vec<String>,
    pub plugin: Option<Plugin>,
}

/// What a `claude plugin eval` case adds. There the model is offered the plugin's skills, and chooses.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plugin {
    pub root: PathBuf,
    pub scaffold_script: Option<String>,
    pub allowed_tools: Option<Vec<String>>,
    pub max_turns: Option<usize>,
    pub timeout_seconds: Option<u64>,
}

impl Case {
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

    /// Everything in it that cannot be read.
    pub fn faults(&self) -> impl Iterator<Item = &String> {
        self.fault
            .iter()
            .chain(self.constraints.iter().filter_map(|constraint| {
                if let Constraint::Unreadable(why) = constraint {
                    Some(why)
                } else {
                    None
                }
            }))
    }

    fn faulty(id: impl Into<String>, path: &Arc<Path>, at: Pos, fault: impl Into<String>) -> Self {
        Self {
            at,
            fault: Some(fault.into()),
            ..Self::new(id, path)
        }
    }
}

pub const TEST_FILES: [&str; 4] = ["evals.json", "baseline.json", "triggers.json", "recordings"];

/// `evals/NAME` in a skill's folder, or `SKILL.NAME` beside a one-file skill.
pub fn file(skill: &Skill, name: &str) -> PathBuf {
    match skill.form.owns_folder {
        true => skill.folder().join("evals").join(name),
        false => skill
            .folder()
            .join(format!("{}.{name}", skill.implied_name)),
    }
}

/// Where a case's `files` are looked for, in order: the skill's folder, that of the cases, and the project.
pub fn file_bases<'a>(skill: &'a Skill, cases: &'a Path) -> [&'a Path; 3] {
    [
        skill.folder(),
        crate::base::disk::parent(cases),
        Path::new(""),
    ]
}

/// Files that were meant to hold the skill's cases, by their names, and that nothing reads.
pub fn misnamed(snapshot: &Snapshot, skill: &Skill) -> Vec<PathBuf> {
    let mut cascade_mistakes = ["eval.json", "evals.yaml", "evals.yml", "evals.jsonc"]
        .map(|name| file(skill, name))
        .to_vec();
    cascade_mistakes.extend(
        ["evals.json", "eval/evals.json"]
            .map(|name| skill.folder().join(name))
            .into_iter()
            .filter(|_| skill.form.owns_folder),
    );
    cascade_mistakes.retain(|path| snapshot.has(path) && !snapshot.has(&file(skill, "evals.json")));
    cascade_mistakes
}

/// Whether one of a skill's files belongs to its tests rather than to the skill.
pub fn is_test_file(skill: &Skill, path: &Path) -> bool {
    TEST_FILES
        .iter()
        .any(|name| path.starts_with(file(skill, name)))
        || (skill.form.owns_folder && path.starts_with(skill.folder().join("evals")))
}

/// All of a skill's cases: its own, its baseline's, and its plugin's. An installed copy leaves them to its source.
pub fn of(snapshot: &Snapshot, skill: &Skill) -> Vec<Case> {
    if snapshot.shadowed_by(skill).is_some() && snapshot.is_installed_copy(skill) {
        return Vec::new();
    }
    let files = ["evals.json", "baseline.json"]
        .map(|name| file(skill, name))
        .into_iter()
        .filter(|path| snapshot.has(path));
    let mut cases: Vec<_> = files
        .flat_map(|path| match (snapshot.read(&path), Arc::from(path)) {
            (Ok(text), path) => evals::parse(&text, &path),
            (Err(why), path) => vec![Case::faulty(
                crate::base::disk::file_name(&path),
                &path,
                Pos::START,
                why,
            )],
        })
        .collect();
    for case in &mut cases {
        case.fault = case.fault.take().or_else(|| {
            case.mocks
                .keys()
                .find_map(|tool| misspelt_mock(snapshot, skill, tool))
        });
    }
    cases.extend(plugin::cases(snapshot, skill));
    for index in 0..cases.len() {
        if let Some(first) = cases[..index]
            .iter()
            .find(|earlier| earlier.id == cases[index].id)
        {
            cases[index].fault = Some(format!(
                "the case on line {} of {} has the same id",
                first.at.line,
                crate::base::disk::file_name(&first.path)
            ));
        }
    }
    cases
}

/// A mock may stand for a tool that exists nowhere. One letter from a real tool, it would let that tool run.
fn misspelt_mock(snapshot: &Snapshot, skill: &Skill, tool: &str) -> Option<String> {
    let mut words = skill
        .text
        .split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
    let near = crate::base::text::near_miss(tool, snapshot.names())?;
    (crate::analysis::profile::tools::callee(snapshot, tool).is_none()
        && !words.any(|word| word == tool))
    .then(|| format!("the mock `{tool}` is for no tool here; did you mean `{near}`?"))
}
