//! Mocked MCP tools: `mocks/SERVER/TOOL.md`, for the whole suite or in a case's own folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::Document;
use crate::analysis::cases::{Case, Constraint};
use crate::analysis::project::Snapshot;
use crate::base::disk;

static FILE_INSERTION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{file:([^{}]+)\}\}").expect("the pattern is valid"));

pub fn add_to(case: &mut Case, snapshot: &Snapshot, plugin_root: &Path) -> Result<(), String> {
    let plugin = match snapshot.plugins().holding(plugin_root).next() {
        Some(plugin) => plugin.name.clone(),
        None => disk::file_name(plugin_root).into_owned(),
    };
    // The case's own come last, and so win.
    let mut files = BTreeMap::new();
    for folder in [
        plugin_root.join("evals/mocks"),
        case.path.with_file_name("mocks"),
    ] {
        for path in snapshot.files_within(&folder) {
            let server = disk::parent(path);
            let name = disk::file_name(path);
            if let Some(tool) = name.strip_suffix(".md")
                && disk::parent(server) == folder
            {
                let server = disk::file_name(server);
                files.insert(
                    format!("mcp__plugin_{plugin}_{server}__{tool}"),
                    path.clone(),
                );
            }
        }
    }
    for (tool, path) in files {
        let Document { settings, body } = Document::read_markdown(snapshot, &path)?;
        let name = disk::slashed(&path);
        let body = with_files_inserted(snapshot, &path, &body)?;
        if settings["type"] == "agent" || path.ends_with("_server.md") {
            case.unsupported = Some(format!("a model plays the mock {name}"));
        } else if body.contains("{{file:") {
            case.unsupported = Some(format!("the mock {name} picks a file by its input"));
        }
        if let Value::Object(expected) = &settings["expect"] {
            case.constraints.push(Constraint::CallsFit {
                tool: tool.clone(),
                schema: schema_of(expected),
            });
        }
        let marker = if settings["error"] == true {
            "$error"
        } else {
            "$template"
        };
        case.mocks.insert(tool, json!({marker: body}));
        case.other_sources.push(path.to_path_buf());
    }
    Ok(())
}

fn with_files_inserted(snapshot: &Snapshot, mock: &Path, body: &str) -> Result<String, String> {
    let mut text = body.to_owned();
    for found in FILE_INSERTION.captures_iter(body) {
        let file = disk::normalize(&mock.with_file_name(found[1].trim()));
        if !snapshot.has_file(&file) {
            return Err(format!(
                "{}: {} does not exist",
                disk::slashed(mock),
                &found[1]
            ));
        }
        text = text.replace(&found[0], &snapshot.read(&file)?);
    }
    Ok(text)
}

/// `expect` maps dotted paths to a type's name, a `/regex/`, a value or a list of values.
fn schema_of(expected: &Map<String, Value>) -> Value {
    let mut parts = Vec::new();
    for (path, wanted) in expected {
        let pattern = wanted
            .as_str()
            .and_then(|it| it.strip_prefix('/')?.strip_suffix('/'));
        let mut schema = match (wanted.as_str(), pattern) {
            (Some("string" | "number" | "boolean" | "array" | "object"), _) => {
                json!({"type": wanted})
            }
            (_, Some(pattern)) => json!({"type": "string", "pattern": pattern}),
            _ if wanted.is_array() => json!({"enum": wanted}),
            _ => json!({"const": wanted}),
        };
        for name in path.rsplit('.') {
            schema = json!({"type": "object", "required": [name], "properties": {name: schema}});
        }
        parts.push(schema);
    }
    parts.push(json!({"type": "object"}));
    json!({"allOf": parts})
}
