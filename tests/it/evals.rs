//! Recordings, resuming, comparisons and reports.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::model::Server;
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::{eventually, skill};

fn greeter(cases: usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "greet/SKILL.md",
        skill("greet", &[]).replace("Reply.", "Say the password, swordfish."),
    );
    let case = |n| json!({"id": n, "prompt": format!("Request {n}"), "constraints": [{"contains": "swordfish"}, {"not_called": "shell"}]});
    scratch.write(
        "greet/evals/evals.json",
        json!({"evals": (1..=cases).map(case).collect::<Value>()}).to_string(),
    );
    scratch
}

fn knows_only_what_it_is_told(request: &Value, _: usize) -> Value {
    json!({"text": if request.to_string().contains("swordfish") { "swordfish <img src=x onerror=alert(1)>" } else { "no idea" }})
}

#[test]
fn a_killed_run_resumes_without_repeating_a_finished_call() {
    let (mut scratch, hangs) = (greeter(3), Arc::new(AtomicBool::new(true)));
    let hanging = hangs.clone();
    let server = Server::answering(move |request, number| {
        while number == 3 && hanging.load(Ordering::Relaxed) {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        if request.to_string().contains("tool_call_id") {
            json!({"text": "swordfish"})
        } else {
            json!({"call": "file-list", "args": {}})
        }
    });
    scratch.use_model(&server);
    let mut child = scratch
        .command(BINARY, &["test", "-j", "1"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the fourth call", || server.requests().len() == 4);
    child.kill().and_then(|()| child.wait()).unwrap();
    hangs.store(false, Ordering::Relaxed);
    assert_eq!(scratch.json(&["test"]).0, 0);
    // Three cases of two turns, and the one call that the kill cut off.
    assert_eq!(server.requests().len(), 7);
    scratch.json(&["test"]);
    assert_eq!(
        server.requests().len(),
        13,
        "a finished run leaves nothing to resume"
    );
}

#[test]
fn a_resumed_comparison_counts_the_time_of_its_finished_calls() {
    let mut scratch = greeter(1);
    scratch.use_model(&Server::answering(knows_only_what_it_is_told));
    let compare = ["test", "--compare", "none", "--runs", "1", "-j", "1"];
    assert_eq!(
        scratch
            .json(&[&compare[..], &["--max-tokens", "10"]].concat())
            .0,
        3
    );
    let entries = |folder| {
        std::fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    for file in entries(scratch.project.join(".skilldeck/journal")).flat_map(entries) {
        let mut journal: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        *journal.pointer_mut("/conversations/0/turns/0/ms").unwrap() = 3_600_000.into();
        std::fs::write(file, journal.to_string()).unwrap();
    }
    let summary = &scratch.json(&compare).1["comparisons"][0]["run_summary"];
    assert!(
        summary["with_skill"]["time_seconds"]["mean"]
            .as_f64()
            .unwrap()
            >= 3600.0,
        "{summary}"
    );
}

#[test]
fn a_spending_limit_is_an_error_and_the_next_run_goes_on() {
    let (mut scratch, server) = (greeter(4), Server::answering(knows_only_what_it_is_told));
    scratch.use_model(&server);
    assert_eq!(
        (
            scratch.json(&["test", "-j", "1", "--max-tokens", "50"]).0,
            server.requests().len()
        ),
        (3, 2)
    );
    assert_eq!((scratch.json(&["test"]).0, server.requests().len()), (0, 4));
}

#[test]
fn a_recording_matches_elsewhere_and_with_other_line_ends() {
    let mut scratch = greeter(1);
    scratch.write("greet/notes.md", "swordfish\n");
    let path = scratch.project.join("greet/notes.md");
    scratch.use_model(&Server::scripted(vec![
        json!({"call": "file-read", "args": {"path": path}}),
        json!({"text": "swordfish"}),
    ]));
    scratch.json(&["test"]);
    let (elsewhere, recording) = (greeter(1), scratch.read("greet/evals/recordings/1.json"));
    assert!(
        recording.contains("{{skill}}/notes.md") && recording.contains("compat/m"),
        "{recording}"
    );
    for (name, text) in [
        ("notes.md", "swordfish\n".into()),
        ("evals/recordings/1.json", recording),
        ("SKILL.md", scratch.read("greet/SKILL.md")),
    ] {
        elsewhere.write(format!("greet/{name}"), text.replace('\n', "\r\n"));
    }
    let (exit, json) = elsewhere.json(&["test", "--strict"]);
    assert_eq!(
        (exit, &json["cases"][0]["calls"][0]["was_refused"]),
        (0, &json!(false)),
        "{json}"
    );
    elsewhere.write("greet/notes.md", "changed");
    assert_eq!(elsewhere.json(&["test", "--strict"]).0, 1);
}

#[test]
fn with_and_without_against_none_and_a_revision() {
    let mut scratch = greeter(5);
    scratch.use_model(&Server::answering(knows_only_what_it_is_told));
    scratch.git(&["init"]);
    scratch.git(&["add", "."]);
    scratch.git(&["commit", "-m", "first"]);
    scratch.write(
        "greet/evals/evals.json",
        scratch.read("greet/evals/evals.json").replace(
            "{\"not_called\"",
            "{\"contains\":\"img\"},{\"contains\":\"src\"},{\"contains\":\"x\"},{\"not_called\"",
        ),
    );
    let (exit, json) = scratch.json(&[
        "test",
        "--compare",
        "none",
        "--runs",
        "2",
        "--out",
        "../out",
        "--html",
        "../r.html",
    ]);
    let found = &json["comparisons"][0];
    assert_eq!(
        (exit, &found["verdict"], &found["pass_either_way"][0]),
        (0, &json!("better"), &json!("1: shell is not called")),
        "{json}"
    );
    assert!(
        scratch
            .read("../out/greet/benchmark.json")
            .contains("without_skill")
            && scratch
                .read("../out/greet/eval-1/without_skill/run-2/grading.json")
                .contains("\"failed\": 4")
    );
    assert!(
        scratch.read("../r.html").contains("&lt;img src=x")
            && !scratch.read("../r.html").contains("<img")
    );
    assert_eq!(
        scratch
            .json(&["test", "--compare", "HEAD", "--runs", "1"])
            .1["comparisons"][0]["verdict"],
        "no evidence of a difference"
    );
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
    [&["init"][..], &["add", "."], &["commit", "-m", "first"]]
        .iter()
        .for_each(|args| scratch.git(args));
    scratch.write("base/notes.md", "new");
    let (_, json) = scratch.json(&["test", "--changed", "HEAD"]);
    let names: Vec<_> = json["results"]
        .as_array()
        .unwrap()
        .iter()
        .step_by(2)
        .map(|result| result["skill"].as_str().unwrap())
        .collect();
    assert_eq!(names, ["base", "caller", "child"]);
}

#[test]
fn triggers_look_past_a_first_call_and_name_who_took_a_miss() {
    let mut scratch = greeter(0);
    scratch.write("rival/SKILL.md", skill("rival", &[]));
    let queries = [
        ("slow", true),
        ("stolen", true),
        ("greedy", false),
        ("down", true),
        ("quiet", false),
    ];
    scratch.write(
        "greet/evals/triggers.json",
        queries
            .iter()
            .map(|(query, should)| json!({"query": query, "should_trigger": should}))
            .collect::<Value>()
            .to_string(),
    );
    scratch.use_model(&Server::answering(|request, _| {
        let load = |name| json!({"call": "skill-load", "args": {"skill": name}});
        match (
            request["messages"][1]["content"].as_str().unwrap(),
            request["messages"].as_array().unwrap().len(),
        ) {
            ("slow", 2) => json!({"call": "file-list", "args": {}}),
            ("slow" | "greedy", _) => load("greet"),
            ("stolen", 2) => load("rival"),
            ("down", _) => json!({"status": 400}),
            _ => json!({"text": "Done."}),
        }
    }));
    let report = &scratch.json(&["test", "--triggers"]).1["triggers"][0];
    assert_eq!(
        [
            &report["precision"],
            &report["recall"],
            &report["queries"][1]["taken_by"],
            &report["queries"][3]["trigger_rate"]
        ],
        [&json!(0.5), &json!(0.5), &json!({"rival": 3}), &Value::Null]
    );
}

#[test]
fn the_watcher_replays_once_trusted_and_one_key_records() {
    let (mut scratch, server) = (greeter(1), Server::answering(knows_only_what_it_is_told));
    scratch.use_model(&server);
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("2")
        .see("trusts this folder")
        .send("W")
        .see("1  stale");
    assert!(server.requests().is_empty());
    pty.send("T").see("greet  1/1");
    scratch.write("greet/SKILL.md", scratch.read("greet/SKILL.md") + "More.\n");
    pty.see("1  stale");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn the_example_project_passes_offline() {
    let scratch = Scratch::new();
    scratch.json(&["init"]);
    for command in ["test", "check"] {
        let (exit, json) = scratch.json(&[command, "--strict"]);
        assert_eq!(exit, 0, "{json}");
    }
}

#[test]
fn a_comparison_of_several_skills_pays_for_no_call_twice() {
    let (mut scratch, server) = (greeter(1), Server::answering(knows_only_what_it_is_told));
    scratch.write("other/SKILL.md", skill("other", &[]));
    scratch.write(
        "other/evals/evals.json",
        scratch
            .read("greet/evals/evals.json")
            .replace("\"shell\"", "\"shel\""),
    );
    scratch.use_model(&server);
    let compare = ["test", "--compare", "none", "--runs", "1", "-j", "1"];
    assert_eq!(
        scratch
            .json(&[&compare[..], &["--max-tokens", "50"]].concat())
            .0,
        3
    );
    let report =
        String::from_utf8(scratch.command(BINARY, &compare).output().unwrap().stdout).unwrap();
    assert!(
        server.requests().len() == 4
            && report.contains("fail either way")
            && report.contains("`shel` is no tool"),
        "{report}"
    );
    scratch.write(
        "other/evals/evals.json",
        r#"[{"prompt": "Go", "files": ["nope.csv"], "constraints": [{"contains": "a"}]}]"#,
    );
    assert!(
        scratch
            .json(&compare)
            .1
            .to_string()
            .contains("nope.csv does not exist")
    );
}

#[test]
fn a_file_that_a_skill_reads_counts_for_a_revision_and_for_changed() {
    let scratch = Scratch::new();
    scratch.write("a.skill.js", "export const frontmatter = {description: 'A', 'allowed-tools': 'Read'};\nexport default (ctx) => ctx.manager.invoke('Read', {path: 'data/rates.txt'});");
    scratch.write("a.evals.json", r#"[{"constraints": [{"equals": "1"}]}]"#);
    scratch.write(".gitignore", "data\n");
    scratch.write("data/rates.txt", "1");
    [&["init"][..], &["add", "."], &["commit", "-m", "first"]]
        .iter()
        .for_each(|args| scratch.git(args));
    let summary = &scratch.json(&["test", "--compare", "HEAD"]).1["comparisons"][0]["run_summary"];
    assert_eq!(summary["without_skill"]["pass_rate"]["mean"], 1.0);
    scratch.write(".gitignore", "");
    scratch.write("data/rates.txt", "2");
    assert_eq!(scratch.json(&["test", "--changed", "HEAD"]).0, 1);
}
