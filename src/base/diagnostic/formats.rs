//! Findings as SARIF, and as GitHub's annotations.

use serde_json::{Value, json};

use super::{Diagnostic, Rule, Severity};
use crate::base::disk::slashed;

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}

fn uri(path: &std::path::Path) -> String {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/._-~".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    format!(
        "{}{}",
        if path.is_absolute() { "file://" } else { "" },
        slashed(path).bytes().map(encode).collect::<String>()
    )
}

pub fn sarif(diagnostics: &[Diagnostic]) -> Value {
    let mut rules: Vec<&Rule> = diagnostics.iter().map(|found| found.rule).collect();
    rules.sort_by_key(|rule| rule.name);
    rules.dedup();
    let rules = rules.iter().map(|rule| json!({"id": rule.name, "fullDescription": {"text": rule.explanation()}, "defaultConfiguration": {"level": level(rule.severity)}}));
    let results = diagnostics.iter().map(|found| {
        let place = json!({"artifactLocation": {"uri": uri(&found.path)}, "region": {"startLine": found.at.line, "startColumn": found.at.column}});
        json!({"ruleId": found.rule.name, "level": level(found.severity), "message": {"text": found.message}, "locations": [{"physicalLocation": place}]})
    });
    let driver = json!({"name": "skilldeck", "version": env!("CARGO_PKG_VERSION"), "rules": rules.collect::<Value>()});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results.collect::<Value>()}],
    })
}

pub fn github(found: &Diagnostic) -> String {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let (command, file) = (
        level(found.severity).replace("note", "notice"),
        data(&slashed(&found.path))
            .replace(':', "%3A")
            .replace(',', "%2C"),
    );
    format!(
        "::{command} file={file},line={},col={},title={}::{}",
        found.at.line,
        found.at.column,
        found.rule.name,
        data(&found.message)
    )
}
