//! Test cases that cannot run as they are written. These findings lie in the cases' file, not in
//! the skill's.

use indexmap::IndexMap;

use super::{Lint, Subject};
use crate::analysis::cases::{self, Case, NO_CHECK, unread};
use crate::base::diagnostic::{Diagnostic, Findings, Pos, Severity, rules};
use crate::base::text::count;

pub(super) const LINTS: &[Lint] = &[test_cases];

/// One lint, so that the cases are read once.
fn test_cases(subject: &Subject, findings: &mut Findings) {
    let cases = cases::of(subject.snapshot, subject.skill);
    for case in &cases {
        let mut report = |rule, text: &str| {
            let message = format!("{}: {text}", case.id);
            findings
                .all
                .push(Diagnostic::new(rule, &case.path, case.at, message));
        };
        for fault in case.faults() {
            report(&rules::BAD_CASE, fault);
        }
        for file in case.fixtures() {
            if !fixture_exists(subject, case, file) {
                report(&rules::BAD_CASE, &format!("its file {file} does not exist"));
            }
        }
    }
    report_shortfalls(&cases, findings);

    let mut own_files = subject.files.own();
    if subject.skill.form.owns_folder && !own_files.any(|it| it.0.contains("eval")) {
        return;
    }
    for suite in unread::of_skill(subject.snapshot, subject.skill, &cases) {
        let rule = &rules::MISNAMED_CASES;
        findings.all.push(Diagnostic::new(
            rule,
            &suite.path,
            Pos::START,
            suite.message,
        ));
    }
}

/// A key that every case of a file has is one finding.
fn report_shortfalls(cases: &[Case], findings: &mut Findings) {
    let mut by_cause = IndexMap::<_, Vec<&Case>>::new();
    for case in cases {
        for shortfall in case.shortfalls() {
            by_cause
                .entry((&case.path, shortfall))
                .or_default()
                .push(case);
        }
    }
    for ((path, shortfall), cases) in by_cause {
        let message = match cases.len() - 1 {
            0 => format!("{}: {shortfall}", cases[0].id),
            more => format!(
                "{}, and {}: {shortfall}",
                cases[0].id,
                count(more, "more case")
            ),
        };
        let mut finding = Diagnostic::new(&rules::INCOMPLETE_CASE, path, cases[0].at, message);
        // Authors often write the requests first, and the checks once they have seen the answers.
        if shortfall == NO_CHECK {
            finding.severity = Severity::Info;
        }
        findings.all.push(finding);
    }
}

fn fixture_exists(subject: &Subject, case: &Case, file: &str) -> bool {
    let bases = cases::file_bases(subject.skill, &case.path);
    bases.iter().any(|base| subject.files.exists_in(base, file))
}
