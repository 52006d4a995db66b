//! Tests of the real binary. They are one crate, so that the suite links once.
#![cfg(unix)]

mod cases;
mod cli;
mod evals;
mod factory;
mod generation;
mod hardship;
mod harnesses;
mod ignoring;
mod layers;
mod lsp;
mod plans;
mod providers;
mod resuming;
mod sandbox;
mod security;
mod spending;
mod supply;
#[path = "../support/mod.rs"]
mod support;
mod tutorial;
mod workbench;

use std::time::{Duration, Instant};

use support::{BINARY, Scratch};

/// A markdown skill with these lines under `metadata`.
fn skill(name: &str, metadata: &[&str]) -> String {
    let metadata: String = metadata.iter().map(|line| format!("  {line}\n")).collect();
    format!(
        "---\nname: {name}\ndescription: Stands for {name}. Use when testing.\nmetadata:\n{metadata}---\nReply.\n"
    )
}

#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Scratch {
    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.project.join(path)).unwrap_or_default()
    }

    /// The exit status and the JSON of a command.
    fn json(&self, args: &[&str]) -> (i32, serde_json::Value) {
        let output = self.command(BINARY, args).arg("--json").output().unwrap();
        let json = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{args:?} gave no JSON: {output:?}"));
        (output.status.code().unwrap(), json)
    }

    fn git(&self, args: &[&str]) {
        let output = self
            .command(
                "git",
                &[
                    "-c",
                    "user.name=test",
                    "-c",
                    "user.email=test@example.invalid",
                ],
            )
            .args(args)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}
