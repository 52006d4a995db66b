//! What is wrong with a plugin's `plugin.json` and with a `marketplace.json`.
//!
//! Each severity follows what Claude Code 2.1.358 does on an install from a local marketplace: an
//! error if it refuses the plugin, and a warning if it loads the plugin without some part.

mod fields;
mod marketplace;
mod paths;

use std::path::Path;
use std::sync::Arc;

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

use super::markdown::Lines;
use super::settings;
use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::{CODEX_MANIFEST, MARKETPLACE, folder_of_manifest};
use crate::base::diagnostic::{Diagnostic, Findings, Pos, Rule, Severity, rules};

/// A manifest below a folder with one of these in its name is a sample, and may be faulty on
/// purpose.
const SAMPLE_FOLDERS: [&str; 4] = ["fixtures", "testdata", "templates", "assets"];

/// The findings for every manifest of the project, as it is saved.
pub fn all(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let files = snapshot.plugins().manifests().keys();
    files.flat_map(|file| as_saved(snapshot, file)).collect()
}

/// The findings for one manifest of the project, as it is saved.
pub fn as_saved(snapshot: &Snapshot, file: &Arc<Path>) -> Vec<Diagnostic> {
    let why = match snapshot.plugins().manifests().get(file) {
        Some(Ok(text)) => return of(snapshot, file, text),
        Some(Err(why)) => why,
        None => return Vec::new(),
    };
    let unreadable = Diagnostic::new(&rules::INVALID_MANIFEST, file, Pos::START, why);
    let mut diagnostics = vec![unreadable];
    settings::apply(snapshot, &mut diagnostics);
    diagnostics
}

/// The findings for one manifest, whose text may be unsaved.
pub fn of(snapshot: &Snapshot, file: &Arc<Path>, text: &str) -> Vec<Diagnostic> {
    let mut folders = folder_of_manifest(file).iter();
    if folders.any(|name| SAMPLE_FOLDERS.iter().any(|sample| name == *sample)) {
        return Vec::new();
    }
    let mut checker = Checker {
        snapshot,
        lines: Lines::of(text),
        findings: Findings::new(file),
    };
    match parse(text) {
        Ok(Value::Object(top)) => checker.check(file, &top),
        Ok(other) => checker.refuse(&other, "a manifest must be a JSON object"),
        Err(SyntaxError { at, cause }) => {
            let message = format!("this is not valid JSON: {cause}");
            checker.findings.add(&rules::INVALID_MANIFEST, at, message);
        }
    }
    settings::apply(snapshot, &mut checker.findings.all);
    Diagnostic::sort_and_dedup(&mut checker.findings.all);
    checker.findings.all
}

struct SyntaxError {
    at: Pos,
    cause: String,
}

/// serde_json is as strict as Claude Code and limits the depth, and jsonc-parser keeps positions.
fn parse(text: &str) -> Result<Value<'_>, SyntaxError> {
    if let Err(error) = serde_json::from_str::<serde_json::Value>(text) {
        let line_start = Pos::line(error.line()).offset(text);
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or(&message);
        return Err(SyntaxError {
            at: Pos::of_offset(text, line_start + error.column().saturating_sub(1)),
            cause: cause.to_owned(),
        });
    }
    let parsed =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
    let at = Pos::START;
    match parsed {
        Ok(parsed) => parsed.value.ok_or_else(|| SyntaxError {
            at,
            cause: "it is empty".into(),
        }),
        Err(error) => Err(SyntaxError {
            at,
            cause: error.to_string(),
        }),
    }
}

/// What an object describes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    PluginManifest,
    MarketplaceEntry,
    /// Only its paths are checked, and nothing is said of what Codex does.
    CodexManifest,
}

struct Checker<'a> {
    snapshot: &'a Snapshot,
    lines: Lines<'a>,
    findings: Findings,
}

impl Checker<'_> {
    fn check(&mut self, file: &Path, top: &Object) {
        let folder = folder_of_manifest(file);
        if file.ends_with(MARKETPLACE) {
            self.check_marketplace(top, folder);
        } else if file.ends_with(CODEX_MANIFEST) {
            self.check_paths(top, Some(folder), Source::CodexManifest);
        } else {
            self.check_fields(top, Source::PluginManifest);
            self.check_paths(top, Some(folder), Source::PluginManifest);
        }
    }

    fn add(
        &mut self,
        rule: &'static Rule,
        node: &impl Ranged,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.findings
            .add(rule, self.lines.pos(node.start()), message)
    }

    fn refuse(&mut self, node: &impl Ranged, fault: &str) {
        self.add(&rules::INVALID_MANIFEST, node, fault);
    }

    fn refuse_plugin(&mut self, node: &impl Ranged, fault: &str) {
        self.refuse(
            node,
            &format!("{fault}, so Claude Code does not install the plugin"),
        );
    }

    fn warn(&mut self, node: &impl Ranged, message: String) {
        self.add(&rules::INVALID_MANIFEST, node, message).severity = Severity::Warning;
    }

    fn exists(&self, path: &Path) -> bool {
        self.snapshot.has(path) || self.snapshot.has_unlisted(path)
    }
}

/// Of a key that stands twice, the last counts.
fn field<'a>(object: &'a Object, key: &str) -> Option<&'a Value<'a>> {
    let mut properties = object.properties.iter();
    Some(&properties.rfind(|it| it.name.as_str() == key)?.value)
}

fn text<'a>(value: &'a Value) -> Option<&'a str> {
    Some(&value.as_string_lit()?.value)
}
