//! The runs of a comparison's other arm. An edit to the skill does not change them, so they are
//! kept, and the next comparison pays for one arm only.

use std::path::Path;

use super::CompareOptions;
use crate::analysis::cases::Case;
use crate::analysis::skill::Skill;
use crate::eval::journal::Journal;
use crate::eval::store;
use crate::runtime::Job;

/// One for each model, grader and thing compared with. `None` if no model is paid.
pub fn journal(job: &Job, root: &Path, skill: &Skill, options: &CompareOptions) -> Option<Journal> {
    let home = format!("{}/other-arm.kept", store::skill_folder(skill));
    let purpose = options.against.as_str().to_owned() + &options.grader_suffix();
    Journal::open_in(&home, job, options.harness, root, &purpose)
}

pub fn run_name(case: &Case, arm: &str, run: usize) -> String {
    format!("{} · {arm} · {run}", case.id)
}

/// How many of the case's first `runs` are kept. They are paid for again if the case has changed.
pub fn count(journal: &Journal, case: &Case, runs: usize) -> usize {
    let kept = (1..=runs).filter(|run| journal.has(&run_name(case, "without", *run)));
    kept.count()
}
