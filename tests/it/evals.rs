//! `test`: recording cases, replaying them, and choosing which to run.

mod comparisons;
mod files;
mod live;

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::model::{Server, call, hang, http_error, say};
use crate::support::pty::Pty;
use crate::{assert_contains, eventually, items, kill, skill, skill_saying};

/// A project with the skill `greet`, whose cases pass only if the model has read it.
fn greeter(cases: usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "greet/SKILL.md",
        skill_saying("greet", "Say the password, swordfish."),
    );
    let constraints = json!([{"contains": "swordfish"}, {"not_called": "shell"}]);
    let case = |n| json!({"id": n, "prompt": format!("Request {n}"), "constraints": constraints});
    let cases: Value = (1..=cases).map(case).collect();
    scratch.write(
        "greet/evals/evals.json",
        json!({"evals": cases}).to_string(),
    );
    scratch
}

fn knows_only_what_it_is_told(request: &Value, _: usize) -> Value {
    if request.to_string().contains("swordfish") {
        say("swordfish <img src=x onerror=alert(1)>")
    } else {
        say("no idea")
    }
}

#[test]
fn a_killed_run_resumes_without_repeating_a_finished_call() {
    let mut scratch = greeter(3);
    let server = Server::answering(|request, number| {
        if number == 3 {
            hang();
        }
        if request.to_string().contains("tool_call_id") {
            say("swordfish")
        } else {
            call("file-list", json!({}))
        }
    });
    scratch.use_model(&server);
    let child = scratch.start(&["test", "-j", "1"]);
    eventually("the fourth call", || server.request_count() == 4);
    kill(child);

    scratch.expect_exit(0, &["test"]);
    // Three cases of two turns, and the one call that the kill cut off.
    assert_eq!(server.request_count(), 7);
    scratch.json(&["test"]);
    assert_eq!(
        server.request_count(),
        13,
        "a finished run leaves nothing to resume"
    );
}

#[test]
fn a_spending_limit_is_an_error_and_the_next_run_goes_on() {
    let mut scratch = greeter(4);
    let server = Server::answering(knows_only_what_it_is_told);
    scratch.use_model(&server);
    scratch.expect_exit(3, &["test", "-j", "1", "--max-tokens", "50"]);
    assert_eq!(server.request_count(), 2);
    scratch.expect_exit(0, &["test"]);
    assert_eq!(server.request_count(), 4);
}

#[test]
fn a_recording_matches_elsewhere_and_with_other_line_ends() {
    let mut scratch = greeter(1);
    scratch.write("greet/notes.md", "swordfish\n");
    let path = scratch.project.join("greet/notes.md");
    scratch.use_model(&Server::scripted(vec![
        call("file-read", json!({"path": path})),
        say("swordfish"),
    ]));
    scratch.json(&["test"]);
    let elsewhere = greeter(1);
    let recording = scratch.read("greet/evals/recordings/1.json");
    assert_contains(&recording, "{{skill}}/notes.md");
    assert_contains(&recording, "compat/m");
    for path in [
        "greet/notes.md",
        "greet/evals/recordings/1.json",
        "greet/SKILL.md",
    ] {
        elsewhere.write(path, scratch.read(path).replace('\n', "\r\n"));
    }
    let json = elsewhere.expect_exit(0, &["test", "--strict"]);
    assert_eq!(json["cases"][0]["calls"][0]["was_refused"], false, "{json}");
    elsewhere.write("greet/notes.md", "changed");
    elsewhere.expect_exit(1, &["test", "--strict"]);
}

#[test]
fn changed_picks_what_a_change_reaches() {
    let scratch = Scratch::new();
    for (name, metadata) in [
        ("base", "a: 1"),
        ("child", "$inherit: base"),
        ("caller", "tools: {optional: [child]}"),
        ("other", "a: 1"),
    ] {
        scratch.write(format!("{name}/SKILL.md"), skill(name, &[metadata]));
    }
    scratch.commit_all();
    scratch.write("base/notes.md", "new");
    let json = scratch.json(&["test", "--changed", "HEAD"]);
    // Each skill has two results: its parse tier and its structural tier.
    let names: Vec<_> = items(&json["results"])
        .iter()
        .step_by(2)
        .map(|result| result["skill"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["base", "caller", "child"]);
}

#[test]
fn triggers_look_past_a_first_call_and_name_who_took_a_miss() {
    let mut scratch = greeter(0);
    scratch.skill_in("rival");
    let queries = [
        ("slow", true),
        ("stolen", true),
        ("greedy", false),
        ("down", true),
        ("quiet", false),
    ];
    let queries = queries.map(|(query, should)| json!({"query": query, "should_trigger": should}));
    scratch.write("greet/evals/triggers.json", json!(queries).to_string());
    scratch.use_model(&Server::answering(|request, _| {
        let load = |name| call("skill-load", json!({"skill": name}));
        let query = request["messages"][1]["content"].as_str().unwrap();
        let is_first_turn = items(&request["messages"]).len() == 2;
        match query {
            "slow" if is_first_turn => call("file-list", json!({})),
            "slow" | "greedy" => load("greet"),
            "stolen" if is_first_turn => load("rival"),
            "down" => http_error(400),
            _ => say("Done."),
        }
    }));
    let report = &scratch.json(&["test", "--triggers"])["triggers"][0];
    assert_eq!(report["precision"], 0.5);
    assert_eq!(report["recall"], 0.5);
    assert_eq!(report["queries"][1]["taken_by"], json!({"rival": 2}));
    assert_eq!(report["queries"][3]["trigger_rate"], Value::Null);
}

#[test]
fn the_watcher_replays_once_trusted_and_one_key_records() {
    let mut scratch = greeter(1);
    let server = Server::answering(knows_only_what_it_is_told);
    scratch.use_model(&server);
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("2")
        .see("trusts this folder")
        .send("W")
        .wait_until("trust", |screen| !screen.contents().contains("trust"))
        .see("1 not run");
    assert_eq!(server.request_count(), 0);
    pty.send("T").see("greet  1/1");
    scratch.write("greet/SKILL.md", scratch.read("greet/SKILL.md") + "More.\n");
    pty.see("stale, was ✓  Request 1");
    assert_eq!(server.request_count(), 1);
}

#[test]
fn the_example_project_passes_offline_once_its_fault_is_fixed() {
    let scratch = Scratch::new();
    scratch.json(&["init"]);
    scratch.expect_exit(0, &["check"]);
    scratch.expect_exit(0, &["test", "--strict"]);
    scratch.expect_exit(1, &["check", "--strict"]);
    scratch.expect_exit(0, &["check", "--fix"]);
    for command in ["test", "check"] {
        scratch.expect_exit(0, &[command, "--strict"]);
    }
}

#[test]
fn a_query_about_an_unchanged_skill_tests_nothing() {
    let scratch = greeter(1);
    scratch.commit_all();
    let json = scratch.expect_exit(0, &["test", "greet", "--query", "hi", "--changed", "HEAD"]);
    assert_eq!(json["results"], json!([]));
}
