//! A skill's test cases and trigger queries, as they are written. Running them is the job of `eval`.
//!
//! Every file format is read into the one [`Case`] type: [`dialects`] has an adapter for each, and
//! [`reader`] the keys that they share. Reading never fails and hides nothing. A case that cannot
//! be understood carries its fault or its caveats, and [`unread`] finds the files that were missed.

mod case;
mod completion;
mod constraint;
mod dialects;
mod document;
pub mod edit;
mod fields;
mod places;
pub mod queries;
mod reader;
pub mod unread;

use std::path::{Path, PathBuf};

pub use case::{Case, FileCopy, InlineFile, Plugin, SimulatedUser};
pub use completion::NO_CHECK;
pub use constraint::{Bounds, CallFilter, Constraint, Expectation, Resource, Subject, Unit};
pub use dialects::evals::parse;
pub use fields::{CaseFields, write_query};
pub use places::skills_tested_by;
pub use reader::read_case;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk;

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

/// All of a skill's cases, in every dialect. An installed copy leaves them to its source.
pub fn of(snapshot: &Snapshot, skill: &Skill) -> Vec<Case> {
    if leaves_tests_to_source(snapshot, skill) {
        return Vec::new();
    }
    let mut cases: Vec<Case> = Vec::new();
    for mut case in dialects::read_all(&places::Search::new(snapshot, skill)) {
        if let Some(first) = cases.iter().find(|earlier| earlier.id == case.id) {
            case.fault = Some(format!(
                "the case on line {} of {} has the same id",
                first.at.line,
                disk::file_name(&first.path)
            ));
        }
        completion::complete(snapshot, skill, &mut case);
        cases.push(case);
    }
    cases
}

fn leaves_tests_to_source(snapshot: &Snapshot, skill: &Skill) -> bool {
    snapshot.shadowed_by(skill).is_some() && snapshot.is_installed_copy(skill)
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
/// cases, the project, and the folder above that of the cases, which may be a plugin's.
pub fn file_bases<'a>(skill: &'a Skill, cases: &'a Path) -> [&'a Path; 4] {
    let folder = disk::parent(cases);
    [skill.folder(), folder, Path::new(""), disk::parent(folder)]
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
