//! Checks the commands that an agent or a package manager runs without being asked.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::file_report::FileReport;
use super::rules;
use super::scan::Scan;
use super::signatures::{
    DECODED_RUN, NETWORK_CALL, PIPED_DOWNLOAD, REMOTE_SHELL, RUNS_FILE, SECRET_FILE, UPLOAD, WIPE,
};
use crate::analysis::skill::{Form, Kind, Location, Scope, Skill, directives, frontmatter_lines};
use crate::base::diagnostic::{Pos, Severity};
use crate::base::disk;

/// A hook's command in `hooks.json`, and npm's install scripts in `package.json`.
const JSON_COMMAND_KEYS: [&str; 4] = [
    r#""command""#,
    r#""preinstall""#,
    r#""postinstall""#,
    r#""install""#,
];

struct Command {
    /// Where it stands in the file.
    offset: usize,
    text: String,
}

impl Command {
    fn new(offset: usize, text: &str) -> Self {
        Self {
            offset,
            text: text.to_owned(),
        }
    }
}

pub fn check(path: &Arc<Path>, text: &str, report: &mut FileReport) {
    if !may_hold_commands(path) {
        return;
    }
    let inline = directives::find_possible_inline_commands(text)
        .map(|found| Command::new(found.offset, found.command));
    let commands = inline
        .chain(fenced_commands(text))
        .chain(frontmatter_hooks(path, text))
        .chain(json_commands(text));
    for command in commands {
        let line = Pos::of_offset(text, command.offset).line;
        let severity = severity_of(&command.text);
        report.add_capability("runs commands at load", line);
        report.add(
            &rules::AT_LOAD,
            severity,
            line,
            "this runs unasked",
            &command.text,
        );
    }
}

fn may_hold_commands(path: &Path) -> bool {
    let is_markdown_skill = Form::of(path).is_some_and(|form| form.kind == Kind::Markdown);
    is_markdown_skill || matches!(&*disk::file_name(path), "hooks.json" | "package.json")
}

fn severity_of(command: &str) -> Severity {
    let dangers = [
        &PIPED_DOWNLOAD,
        &DECODED_RUN,
        &SECRET_FILE,
        &REMOTE_SHELL,
        &WIPE,
        &UPLOAD,
    ];
    let scan = Scan::new(command);
    let may_run_download = scan.has(&NETWORK_CALL) && scan.has(&RUNS_FILE);
    if scan.has_any(&dangers) || may_run_download {
        Severity::Error
    } else {
        Severity::Warning
    }
}

/// Claude Code runs a code block whose opening fence is followed by `!`.
fn fenced_commands(text: &str) -> impl Iterator<Item = Command> {
    text.match_indices("```!").map(|(offset, fence)| {
        let rest = &text[offset + fence.len()..];
        Command::new(offset, rest.split("```").next().unwrap_or_default())
    })
}

/// The rest of each line that has one of the command keys, if the text is a JSON object.
fn json_commands(text: &str) -> impl Iterator<Item = Command> {
    let is_json = text.trim_start().starts_with('{');
    let keys: &[&str] = if is_json { &JSON_COMMAND_KEYS } else { &[] };
    let matches = keys.iter().flat_map(|key| text.match_indices(*key));
    matches
        .map(|(offset, _)| Command::new(offset, text[offset..].lines().next().unwrap_or_default()))
}

/// All of the frontmatter's `hooks`, as one command.
fn frontmatter_hooks(path: &Arc<Path>, text: &str) -> Option<Command> {
    let closing_line = *frontmatter_lines(text)?.end();
    let frontmatter = &text[..Pos::line(closing_line).offset(text)];
    // Parsing is slow, so first see if the key can be there. Escapes could spell it too.
    if !frontmatter.contains("hooks") && !frontmatter.contains('\\') {
        return None;
    }
    parsed_hooks(path, text).or_else(|| unparsed_hooks(frontmatter))
}

/// `hooks` as YAML reads it: the key may be quoted, and a command folded over lines.
fn parsed_hooks(path: &Arc<Path>, text: &str) -> Option<Command> {
    let location = Location {
        root: Path::new(""),
        path: path.clone(),
        form: Form::of(path)?,
        scope: Scope::Project,
    };
    let skill = Skill::from_bytes(&location, text.into());
    let entry = skill.frontmatter.entry("hooks")?;
    Some(Command {
        offset: entry.at.offset(text),
        text: strings_as_lines(&entry.node.to_json()),
    })
}

/// The lines from `hooks:` to the next key, for YAML that only another agent may be able to parse.
fn unparsed_hooks(frontmatter: &str) -> Option<Command> {
    let start = frontmatter.find("\nhooks:")? + 1;
    let rest = &frontmatter[start..];
    for (newline, _) in rest.match_indices('\n') {
        if rest[newline + 1..].starts_with(char::is_alphabetic) {
            return Some(Command::new(start, &rest[..newline]));
        }
    }
    Some(Command::new(start, rest))
}

/// Every string in a value, each on a line of its own.
fn strings_as_lines(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings_as_lines).collect(),
        Value::Object(map) => map.values().map(strings_as_lines).collect(),
        _ => String::new(),
    }
}
