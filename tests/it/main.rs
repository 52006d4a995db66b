//! Tests of the real binary. They are one crate, so that the suite links once.
//!
//! They need Linux. `tests/smoke.py` walks through the main commands on any system.
#![cfg(target_os = "linux")]

mod action;
mod agents;
mod audit;
mod cases;
mod cli;
mod conversations;
mod debug_log;
mod evals;
mod factory;
mod fuzz;
mod generation;
mod hardship;
mod harnesses;
mod ignoring;
mod introspect;
mod layers;
mod links;
mod loading;
mod lsp;
mod maintaining;
mod manual;
mod mcp;
mod namesakes;
mod plans;
mod probe;
mod providers;
mod released;
mod resuming;
mod sandbox;
mod security;
mod spending;
mod supply;
#[path = "../support/mod.rs"]
mod support;
mod usage;
mod workbench;

use std::fmt::Display;
use std::process::Child;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use walkdir::WalkDir;

use support::Scratch;

/// Characters that steer a terminal, or turn its text around.
const CONTROL_CHARACTERS: [char; 4] = ['\x1b', '\x07', '\u{9b}', '\u{202e}'];

/// A markdown skill with these lines under `metadata`.
fn skill(name: &str, metadata: &[&str]) -> String {
    let metadata: String = metadata.iter().map(|line| format!("  {line}\n")).collect();
    format!(
        "---\nname: {name}\ndescription: Stands for {name}. Use when testing.\n\
         metadata:\n{metadata}---\nReply.\n"
    )
}

/// A markdown skill with these instructions.
fn skill_saying(name: &str, body: &str) -> String {
    skill(name, &[]).replace("Reply.", body)
}

/// A shell command that prints what a real harness said, from `tests/harnesses/recorded`.
fn recorded_output(harness: &str, scenario: &str) -> String {
    let root = env!("CARGO_MANIFEST_DIR");
    format!("cat '{root}/tests/harnesses/recorded/{harness}-{scenario}.jsonl'")
}

/// The items of a JSON array.
#[track_caller]
fn items(list: &Value) -> &[Value] {
    match list {
        Value::Array(items) => items,
        other => panic!("this is no array: {other}"),
    }
}

#[track_caller]
fn assert_contains(text: impl Display, wanted: &str) {
    let text = text.to_string();
    assert!(text.contains(wanted), "{wanted:?} is not in: {text}");
}

#[track_caller]
fn assert_lacks(text: impl Display, unwanted: &str) {
    let text = text.to_string();
    assert!(!text.contains(unwanted), "{unwanted:?} is in: {text}");
}

/// Waits until `holds` is true. `what` names it if it never is.
#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Ends a process with SIGKILL, which gives it no time to tidy up.
fn kill(mut child: Child) {
    child.kill().unwrap();
    child.wait().unwrap();
}

impl Scratch {
    /// Writes a skill in this folder, named after it.
    fn skill_in(&self, folder: &str) {
        let name = folder.rsplit('/').next().unwrap();
        self.write(format!("{folder}/SKILL.md"), skill(name, &[]));
    }

    /// The paths of all the files under a folder, from that folder and in order.
    fn files_in(&self, folder: &str) -> Vec<String> {
        let top = self.project.join(folder);
        let mut files = Vec::new();
        for entry in WalkDir::new(&top).sort_by_file_name().into_iter().flatten() {
            if entry.file_type().is_file() {
                let path = entry.path().strip_prefix(&top).unwrap();
                files.push(path.to_string_lossy().into_owned());
            }
        }
        files
    }

    #[track_caller]
    fn read_json(&self, path: &str) -> Value {
        serde_json::from_str(&self.read(path)).unwrap()
    }

    /// Sends a signal, such as `-INT`.
    #[track_caller]
    fn signal(&self, signal: &str, pid: u32) {
        self.run_program("kill", &[signal, &pid.to_string()]);
    }
}
