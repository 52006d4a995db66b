//! Findings for CI: as a SARIF 2.1.0 log, and as GitHub's annotations.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::finding::Diagnostic;
use super::fingerprint::line_hashes;
use super::rule::{Rule, Severity};
use crate::base::disk::{self, slashed};

/// Where the findings' paths start from, and where GitHub wants them to.
pub struct Checkout<'a> {
    pub project: &'a Path,
    /// The project's own folder, if it is in no repository.
    pub repository: &'a Path,
}

impl Checkout<'_> {
    /// The path from the repository's root. One outside the repository is absolute.
    fn path_of(&self, finding: &Diagnostic) -> PathBuf {
        let absolute = disk::normalize(&self.project.join(&finding.path));
        match absolute.strip_prefix(self.repository) {
            Ok(inside) if inside.as_os_str().is_empty() => ".".into(),
            Ok(inside) => inside.to_owned(),
            Err(_) => absolute,
        }
    }
}

/// A workflow command that makes GitHub Actions show the finding on its line.
pub fn github(finding: &Diagnostic, checkout: &Checkout) -> String {
    let command = match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "notice",
    };
    format!(
        "::{command} file={},line={},col={},title={}::{}",
        escape_property(&slashed(&checkout.path_of(finding))),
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

/// A log with one run, which describes only the rules that have findings. It has every property
/// that GitHub's code scanning requires, for which it needs the text that `read` gives for a path.
pub fn sarif(
    findings: &[Diagnostic],
    checkout: &Checkout,
    read: impl Fn(&Path) -> Option<String>,
) -> SarifLog {
    let mut files = HashMap::new();
    let mut results = Vec::new();
    for finding in findings {
        let lines = files
            .entry(&finding.path)
            .or_insert_with(|| Line::all(&read(&finding.path).unwrap_or_default()));
        let line = &lines[finding.at.line.clamp(1, lines.len()) - 1];
        results.push(SarifResult::new(finding, &checkout.path_of(finding), line));
    }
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
            results,
        }],
    }
}

/// What a result tells of the line that it is on.
struct Line {
    characters: usize,
    hash: String,
}

impl Line {
    /// Even an empty text has one.
    fn all(text: &str) -> Vec<Self> {
        let lines = text.split('\n').zip(line_hashes(text));
        lines
            .map(|(line, hash)| Self {
                characters: line.chars().count(),
                hash,
            })
            .collect()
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
    short_description: Message,
    full_description: Message,
    help: Message,
    default_configuration: Configuration,
}

impl RuleDescriptor {
    fn new(rule: &Rule) -> Self {
        let explanation = rule.explanation();
        let first_sentence = explanation
            .split_inclusive(". ")
            .next()
            .unwrap_or(explanation);
        Self {
            id: rule.name,
            short_description: Message::new(first_sentence.trim_end()),
            full_description: Message::new(explanation),
            help: Message::new(explanation),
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

impl Message {
    fn new(text: &str) -> Self {
        let text = text.to_owned();
        Self { text }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult {
    rule_id: &'static str,
    level: &'static str,
    message: Message,
    locations: [Location; 1],
    partial_fingerprints: Fingerprints,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Fingerprints {
    primary_location_line_hash: String,
}

impl SarifResult {
    fn new(finding: &Diagnostic, path: &Path, line: &Line) -> Self {
        let physical_location = PhysicalLocation {
            artifact_location: ArtifactLocation { uri: uri(path) },
            region: Region {
                start_line: finding.at.line,
                start_column: finding.at.column,
                end_line: finding.at.line,
                end_column: finding.at.column.max(line.characters + 1),
            },
        };
        Self {
            rule_id: finding.rule.name,
            level: sarif_level(finding.severity),
            message: Message {
                text: finding.full_message(),
            },
            locations: [Location { physical_location }],
            partial_fingerprints: Fingerprints {
                primary_location_line_hash: line.hash.clone(),
            },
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
    end_line: usize,
    end_column: usize,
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
