//! Findings for CI: as a SARIF 2.1.0 log, and as GitHub's annotations.

use std::path::Path;

use serde::Serialize;

use super::finding::Diagnostic;
use super::rule::{Rule, Severity};
use crate::base::disk::slashed;

/// A workflow command that makes GitHub Actions show the finding on its line.
pub fn github(finding: &Diagnostic) -> String {
    let command = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    format!(
        "::{command} file={},line={},col={},title={}::{}",
        escape_property(&slashed(&finding.path)),
        finding.at.line,
        finding.at.column,
        finding.rule.name,
        escape_message(&finding.full_message())
    )
}

fn escape_message(text: &str) -> String {
    text.replace('%', "%25")
        .replace('\r', "%0D")
        .replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_message(text).replace(':', "%3A").replace(',', "%2C")
}

/// A log with one run, which describes only the rules that have findings.
pub fn sarif(findings: &[Diagnostic]) -> SarifLog {
    let mut rules: Vec<&Rule> = findings.iter().map(|finding| finding.rule).collect();
    rules.sort_by_key(|rule| rule.name);
    rules.dedup();
    let driver = Driver {
        name: "skilldeck",
        version: env!("CARGO_PKG_VERSION"),
        rules: rules.into_iter().map(RuleDescriptor::new).collect(),
    };
    SarifLog {
        schema: "https://json.schemastore.org/sarif-2.1.0.json",
        version: "2.1.0",
        runs: [Run {
            tool: Tool { driver },
            column_kind: "unicodeCodePoints",
            results: findings.iter().map(SarifResult::new).collect(),
        }],
    }
}

#[derive(Serialize)]
pub struct SarifLog {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Tool,
    column_kind: &'static str,
    results: Vec<SarifResult>,
}

#[derive(Serialize)]
struct Tool {
    driver: Driver,
}

#[derive(Serialize)]
struct Driver {
    name: &'static str,
    version: &'static str,
    rules: Vec<RuleDescriptor>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RuleDescriptor {
    id: &'static str,
    full_description: Message,
    default_configuration: Configuration,
}

impl RuleDescriptor {
    fn new(rule: &Rule) -> Self {
        Self {
            id: rule.name,
            full_description: Message {
                text: rule.explanation().to_owned(),
            },
            default_configuration: Configuration {
                level: sarif_level(rule.severity),
            },
        }
    }
}

#[derive(Serialize)]
struct Configuration {
    level: &'static str,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult {
    rule_id: &'static str,
    level: &'static str,
    message: Message,
    locations: [Location; 1],
}

impl SarifResult {
    fn new(finding: &Diagnostic) -> Self {
        let physical_location = PhysicalLocation {
            artifact_location: ArtifactLocation {
                uri: uri(&finding.path),
            },
            region: Region {
                start_line: finding.at.line,
                start_column: finding.at.column,
            },
        };
        Self {
            rule_id: finding.rule.name,
            level: sarif_level(finding.severity),
            message: Message {
                text: finding.full_message(),
            },
            locations: [Location { physical_location }],
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    physical_location: PhysicalLocation,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: ArtifactLocation,
    region: Region,
}

#[derive(Serialize)]
struct ArtifactLocation {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: usize,
    start_column: usize,
}

fn sarif_level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}

/// The path, percent-encoded. A relative path stays a relative reference.
fn uri(path: &Path) -> String {
    let mut uri = String::new();
    if path.is_absolute() {
        uri.push_str("file://");
    }
    for byte in slashed(path).bytes() {
        if byte.is_ascii_alphanumeric() || b"/._-~".contains(&byte) {
            uri.push(char::from(byte));
        } else {
            uri += &format!("%{byte:02X}");
        }
    }
    uri
}
