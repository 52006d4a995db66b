//! Test cases that cannot run. These findings lie in the cases' file, not in the skill's.

use super::{Lint, Subject};
use crate::analysis::cases::{self, Case, EVALS_FILE};
use crate::base::diagnostic::{Diagnostic, Findings, Pos, rules};
use crate::base::disk;

pub(super) const LINTS: &[Lint] = &[misnamed_cases, bad_case];

fn misnamed_cases(subject: &Subject, findings: &mut Findings) {
    let Subject {
        snapshot, skill, ..
    } = subject;
    let mut own_files = subject.files.own();
    if skill.form.owns_folder && !own_files.any(|(path, _)| path.starts_with("eval")) {
        return;
    }
    for path in cases::misnamed(snapshot, skill) {
        let expected = disk::slashed(&cases::file(skill, EVALS_FILE));
        let message = format!("no test reads this file; cases go in {expected}");
        let diagnostic = Diagnostic::new(&rules::MISNAMED_CASES, &path.into(), Pos::START, message);
        findings.all.push(diagnostic);
    }
}

fn bad_case(subject: &Subject, findings: &mut Findings) {
    for case in cases::of(subject.snapshot, subject.skill) {
        let mut faults: Vec<String> = case.faults().cloned().collect();
        for file in &case.files {
            if !fixture_exists(subject, &case, file) {
                faults.push(format!("its file {file} does not exist"));
            }
        }
        for fault in faults {
            let message = format!("{}: {fault}", case.id);
            findings.all.push(Diagnostic::new(
                &rules::BAD_CASE,
                &case.path,
                case.at,
                message,
            ));
        }
    }
}

fn fixture_exists(subject: &Subject, case: &Case, file: &str) -> bool {
    let bases = cases::file_bases(subject.skill, &case.path);
    bases.iter().any(|base| subject.files.exists_in(base, file))
}
