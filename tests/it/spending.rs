//! Nothing is spent unasked, a limit binds or is refused, and what was paid for is kept.

mod consent;
mod failures;
mod limits;
mod reports;

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::model::{Server, say};

/// A markdown skill, `greet`, with this many cases. Its model is at `server`, and is not chosen
/// yet.
fn project(cases: usize, server: &Server) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.set_env("SKILLDECK_BASE_URL", &server.url);
    scratch.skill_in("greet");
    let cases: Value = (1..=cases)
        .map(|n| json!({"id": n, "prompt": format!("Request {n}"), "constraints": [{"min_length": 1}]}))
        .collect();
    scratch.write("greet/evals/evals.json", cases.to_string());
    scratch
}

/// Each of its answers takes 20 tokens in and 5 out.
fn polite_server() -> Server {
    Server::scripted(vec![say("Hello.")])
}

/// Puts a shell script on the path. [`harness_runs`] counts its runs.
fn install_harness(scratch: &mut Scratch, name: &str, script: &str) {
    let count_run = r#"echo >> "$(dirname "$0")/runs""#;
    scratch.install_program(name, &format!("{count_run}\n{script}"));
}

fn harness_runs(scratch: &Scratch) -> usize {
    scratch.read("../bin/runs").len()
}
