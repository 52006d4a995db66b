//! JUnit XML, for CI servers: a test suite for each skill, and a test case for each result.

use super::markup::escaped;
use super::summary::count_with;
use crate::base::disk;
use crate::eval::{Status, TestResult};

/// Each skill's results must stand together.
pub fn junit(results: &[TestResult]) -> String {
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += "<testsuites name=\"skilldeck\">\n";
    for suite in results.chunk_by(|a, b| a.skill == b.skill) {
        xml += &format!(
            "  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
            escaped(&suite[0].skill),
            suite.len(),
            count_with(Status::Fail, suite),
            count_with(Status::Error, suite),
            count_with(Status::Skip, suite)
        );
        for result in suite {
            xml += &test_case(result);
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn test_case(result: &TestResult) -> String {
    let name = format!(
        "{} {}",
        result.case.as_deref().unwrap_or_default(),
        result.tier
    );
    format!(
        "    <testcase classname=\"{}\" name=\"{}\" file=\"{}\" line=\"{}\">{}</testcase>\n",
        escaped(&result.skill),
        escaped(name.trim()),
        escaped(&disk::slashed(&result.path)),
        result.at.line,
        status_element(result)
    )
}

fn status_element(result: &TestResult) -> String {
    let element = match result.status {
        Status::Pass => return String::new(),
        Status::Skip => "skipped",
        Status::Error => "error",
        Status::Fail => "failure",
    };
    format!("<{element} message=\"{}\"/>", escaped(&result.message))
}
