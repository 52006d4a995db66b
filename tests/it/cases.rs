//! Runs the cases in `tests/cases/`. `tests/cases/README.md` gives their format.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::{Output, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::items;
use crate::support::model::Server;
use crate::support::{BINARY, Scratch};

#[derive(Deserialize)]
struct CaseFile {
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    #[serde(default)]
    files: BTreeMap<String, Content>,
    step: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Bytes { base64: String },
    Link { link: String },
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Exit {
    Exactly(i32),
    AnyOf(Vec<i32>),
}

impl Default for Exit {
    fn default() -> Self {
        Self::Exactly(0)
    }
}

impl Exit {
    fn allows(&self, code: i32) -> bool {
        match self {
            Self::Exactly(wanted) => code == *wanted,
            Self::AnyOf(allowed) => allowed.contains(&code),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    run: Vec<String>,
    write: BTreeMap<String, Content>,
    stdin: String,
    exit: Exit,
    json: Option<String>,
    says: Vec<String>,
    /// Text that each file must hold, or `false` for a file that must not exist.
    on_disk: BTreeMap<String, Value>,
    model: Vec<Value>,
    sent: Vec<String>,
    not_sent: Vec<String>,
    max_calls: Option<usize>,
}

/// The files that each case of `tests/cases/NAME.toml` starts with.
pub fn projects_in(name: &str) -> Vec<BTreeMap<String, Content>> {
    let path = format!("{}/tests/cases/{name}.toml", env!("CARGO_MANIFEST_DIR"));
    let file: CaseFile = toml::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    file.case.into_iter().map(|case| case.files).collect()
}

pub fn write_files(scratch: &Scratch, files: &BTreeMap<String, Content>) {
    for (path, content) in files {
        match content {
            Content::Text(text) => scratch.write(path, text),
            Content::Bytes { base64 } => {
                scratch.write(path, BASE64_STANDARD.decode(base64).unwrap())
            }
            Content::Link { link } => {
                let path = scratch.project.join(path);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                symlink(link, path).unwrap();
            }
        }
    }
}

/// Whether JSON fits a pattern. `got` is `None` for a key that is absent.
fn fits(pattern: &Value, got: Option<&Value>) -> bool {
    match pattern {
        Value::Array(patterns) => got
            .and_then(Value::as_array)
            .is_some_and(|list| all_fit(patterns, list)),
        Value::Object(members) if members.is_empty() => got.is_some_and(Value::is_object),
        Value::Object(members) => members.keys().all(|key| member_fits(members, key, got)),
        scalar => got == Some(scalar),
    }
}

fn all_fit(patterns: &[Value], list: &[Value]) -> bool {
    let mut pairs = patterns.iter().zip(list);
    patterns.len() == list.len() && pairs.all(|(pattern, item)| fits(pattern, Some(item)))
}

/// One member of an object pattern: an operator such as `@has`, or a key to look up.
fn member_fits(pattern: &Map<String, Value>, key: &str, got: Option<&Value>) -> bool {
    let operand = &pattern[key];
    let list = got.and_then(Value::as_array);
    let is_in_list =
        |wanted: &Value| list.is_some_and(|list| list.iter().any(|item| fits(wanted, Some(item))));
    match key {
        "@absent" => got.is_none(),
        "@exact" => got == Some(operand),
        "@text" => got
            .and_then(Value::as_str)
            .is_some_and(|text| text.contains(operand.as_str().unwrap())),
        "@any" => items(operand).iter().any(|choice| fits(choice, got)),
        "@has" => items(operand).iter().all(is_in_list),
        "@lacks" => list.is_some() && !is_in_list(operand),
        "@where" => {
            let Some(mut chosen) = list.cloned() else {
                return false;
            };
            chosen.retain(|item| fits(operand, Some(item)));
            all_fit(items(&pattern["@is"]), &chosen)
        }
        // It is checked with its `@where`.
        "@is" => true,
        _ => got
            .and_then(Value::as_object)
            .is_some_and(|object| fits(operand, object.get(key))),
    }
}

impl Step {
    fn run(&self, scratch: &Scratch) -> Result<(), String> {
        write_files(scratch, &self.write);
        let server = Server::scripted(self.model.clone());
        let output = self.execute(scratch, &server);
        let printed = [&output.stdout[..], &output.stderr].concat();
        let printed = String::from_utf8_lossy(&printed);
        self.check_output(&output, &printed)
            .and_then(|()| self.check_requests(&server))
            .and_then(|()| self.check_files(scratch))
            .map_err(|wanted| {
                format!(
                    "{:?}: wanted {wanted}, got {}: {printed}",
                    self.run, output.status
                )
            })
    }

    fn execute(&self, scratch: &Scratch, server: &Server) -> Output {
        let mut command = scratch.command(BINARY, &[]);
        command.args(&self.run);
        if !self.model.is_empty() {
            command.env("SKILLDECK_MODEL", "compat/m");
            command.env("SKILLDECK_BASE_URL", &server.url);
        }
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A command need not read its input.
        let _ = child.stdin.take().unwrap().write_all(self.stdin.as_bytes());
        child.wait_with_output().unwrap()
    }

    /// Like the other checks, it fails with what was wanted.
    fn check_output(&self, output: &Output, printed: &str) -> Result<(), String> {
        if !output
            .status
            .code()
            .is_some_and(|code| self.exit.allows(code))
        {
            return Err(format!("exit {:?}", self.exit));
        }
        if let Some(pattern) = &self.json {
            let got = serde_json::from_slice(&output.stdout).ok();
            if !fits(&serde_json::from_str(pattern).unwrap(), got.as_ref()) {
                return Err(pattern.clone());
            }
        }
        match self.says.iter().find(|text| !printed.contains(*text)) {
            Some(text) => Err(format!("{text:?} said")),
            None => Ok(()),
        }
    }

    fn check_requests(&self, server: &Server) -> Result<(), String> {
        let sent = Value::from(server.requests()).to_string();
        if let Some(text) = self.sent.iter().find(|text| !sent.contains(*text)) {
            return Err(format!("{text:?} sent, in {sent}"));
        }
        if let Some(text) = self.not_sent.iter().find(|text| sent.contains(*text)) {
            return Err(format!("{text:?} not sent"));
        }
        let calls = server.request_count();
        if self.max_calls.is_some_and(|max| calls > max) {
            return Err(format!("fewer than {calls} calls"));
        }
        Ok(())
    }

    fn check_files(&self, scratch: &Scratch) -> Result<(), String> {
        for (path, wanted) in &self.on_disk {
            let holds = match wanted.as_str() {
                Some(text) => scratch.read(path).contains(text),
                None => !scratch.exists(path),
            };
            if !holds {
                return Err(format!("{wanted} in {path}"));
            }
        }
        Ok(())
    }
}

impl Case {
    fn run(&self) -> Result<(), String> {
        let scratch = Scratch::new();
        write_files(&scratch, &self.files);
        for step in &self.step {
            step.run(&scratch)?;
        }
        Ok(())
    }
}

/// Runs every case of a file, and reports all that fail.
fn run_file(name: &str) {
    let path = format!("{}/tests/cases/{name}.toml", env!("CARGO_MANIFEST_DIR"));
    let file: CaseFile = toml::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    assert!(!file.case.is_empty());
    let mut failures = Vec::new();
    for case in &file.case {
        if let Err(why) = case.run() {
            failures.push(format!("{}: {why}", case.name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! test_for_each_file {
    ($($name:ident),+) => {
        $(
            #[test]
            fn $name() {
                run_file(stringify!($name));
            }
        )+
    };
}

test_for_each_file!(
    reading,
    cascade,
    finding,
    running,
    loading,
    exporting,
    pipeline,
    repository,
    testing,
    grading,
    dialects,
    staleness,
    continuing,
    conversations,
    linting,
    linting_files,
    linting_text,
    linting_plugins,
    listing,
    plans,
    authoring,
    composing,
    shipping,
    vetting,
    discovering,
    generating,
    safety
);
