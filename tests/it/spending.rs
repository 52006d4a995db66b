//! Nothing is spent unasked, a limit binds or is refused, and what was paid for is kept.

mod consent;
mod failures;
mod limits;
mod reports;

use serde_json::{Value, json};

use crate::skill;
use crate::support::model::Server;
use crate::support::{BINARY, Scratch};

/// A markdown skill, `greet`, with this many cases. Its model is at `server`, and is not chosen yet.
fn project(cases: usize, server: &Server) -> Scratch {
    let mut scratch = Scratch::new();
    scratch
        .env
        .push(("SKILLDECK_BASE_URL".into(), server.url.clone()));
    scratch.write("greet/SKILL.md", skill("greet", &[]));
    let cases: Value = (1..=cases)
        .map(|n| json!({"id": n, "prompt": format!("Request {n}")}))
        .collect();
    scratch.write("greet/evals/evals.json", cases.to_string());
    scratch
}

/// Each of its answers takes 20 tokens in and 5 out.
fn polite_server() -> Server {
    Server::scripted(vec![json!({"text": "Hello."})])
}

fn configure(scratch: &Scratch, toml: &str) {
    scratch.write("../home/config.toml", toml);
}

/// Puts a shell script on the path. [`harness_runs`] counts its runs.
fn install_harness(scratch: &mut Scratch, name: &str, script: &str) {
    let file = format!("../bin/{name}");
    scratch.write(
        &file,
        format!("#!/bin/sh\necho >> \"$(dirname \"$0\")/runs\"\n{script}\n"),
    );
    assert!(
        scratch
            .command("chmod", &["+x", &file])
            .status()
            .unwrap()
            .success()
    );
    scratch.env.push((
        "PATH".into(),
        format!("{}/../bin:/usr/bin:/bin", scratch.project.display()),
    ));
}

fn harness_runs(scratch: &Scratch) -> usize {
    scratch.read("../bin/runs").len()
}

/// A script that says what the real harness said. Its answer takes 20 tokens in and 5 out.
fn recorded_answer(harness: &str) -> String {
    format!(
        "cat '{}/tests/harnesses/recorded/{harness}-answer.jsonl'",
        env!("CARGO_MANIFEST_DIR")
    )
}

#[derive(Debug)]
struct Ran {
    exit: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    fn says(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }
}

/// Runs skilldeck off a terminal. The arguments are split at spaces.
fn run(scratch: &Scratch, line: &str) -> Ran {
    let output = scratch
        .command(BINARY, &line.split(' ').collect::<Vec<_>>())
        .output()
        .unwrap();
    Ran {
        exit: output.status.code().unwrap(),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}
