//! What a released skilldeck stored can still be used. `tests/released/README.md` describes the
//! samples.

use std::fs;
use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::support::Scratch;
use crate::support::model::{Server, call, say, write_file};
use crate::support::pty::Pty;
use crate::{assert_contains, items, skill_saying};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/f16f51a");

/// The hash by which skilldeck names the folder of a project or a source in the user's data.
fn short_hash(text: &str) -> String {
    let digest = Sha256::digest(text);
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

/// Copies a sample's project and home to a scratch folder, and fills in its placeholders.
fn open(name: &str) -> Scratch {
    let scratch = Scratch::new();
    let root = scratch.project.parent().unwrap().to_str().unwrap();
    let project_hash = short_hash(&format!("{root}/project"));
    let source_hash = short_hash(&format!("file://{root}/upstream "));

    let sample = Path::new(SAMPLES).join(name);
    for entry in WalkDir::new(&sample) {
        let file = entry.unwrap().into_path();
        if !file.is_file() {
            continue;
        }
        let stored_path = file.strip_prefix(&sample).unwrap().to_str().unwrap();
        let path = stored_path
            .replace("/dot-", "/.")
            .replace("@PROJECT_HASH@", &project_hash)
            .replace("@SOURCE_HASH@", &source_hash);
        let content = match fs::read_to_string(&file) {
            Ok(text) => text.replace("@ROOT@", root).into_bytes(),
            Err(_) => fs::read(&file).unwrap(),
        };
        scratch.write(format!("{root}/{path}"), content);
    }
    scratch
}

#[test]
fn the_released_starter_project_and_its_baseline_pass() {
    let scratch = open("starter");
    scratch.expect_exit(0, &["check", "--strict"]);
    let tested = scratch.expect_exit(0, &["test", "--strict"]);
    assert_contains(&tested["cases"], "baseline-1");
    let plan = scratch.expect_exit(0, &["compose", "--run", "release.plan.yaml"]);
    assert_eq!(plan["steps"][1]["result"]["version"], "1.4.0");
}

#[test]
fn released_run_logs_are_shown_with_every_event() {
    for sample in ["starter", "evals", "plans", "changes", "factory"] {
        let scratch = open(sample);
        let logs = scratch.files_in(".skilldeck/runs");
        assert!(!logs.is_empty(), "{sample}");
        for name in logs {
            let path = format!(".skilldeck/runs/{name}");
            // A line that cannot be read would be left out.
            let event_count = scratch.read(&path).lines().skip(1).count();
            let shown = scratch.expect_exit(0, &["runs", &path]);
            assert_eq!(items(&shown["events"]).len(), event_count, "{path}");
        }
    }
    assert_contains(open("starter").printed(&["runs", "1"]), "the gauge");
    assert_contains(open("evals").printed(&["runs", "1"]), "Two minutes");
}

#[test]
fn a_released_recording_replays_with_its_grader_and_the_history_goes_on() {
    let scratch = open("evals");
    let tested = scratch.expect_exit(0, &["test", "--strict"]);
    let mut results = items(&tested["results"]).iter();
    let graded = results.find(|result| result["tier"] == "assertion");
    assert_eq!(graded.unwrap()["status"], "pass");

    let kept = scratch.files_in(".skilldeck/tests");
    let history = kept.iter().find(|path| path.ends_with("history.json"));
    let history = scratch.read_json(&format!(".skilldeck/tests/{}", history.unwrap()));
    assert_eq!(history["pass_rates"], json!([1.0, 1.0]));
}

#[test]
fn released_trigger_queries_run() {
    let mut scratch = open("evals");
    let load = call("skill-load", json!({"skill": "tea"}));
    scratch.use_model(&Server::scripted(vec![load]));
    let tested = scratch.expect_exit(0, &["test", "--triggers"]);
    assert_eq!(tested["triggers"][0]["recall"], 1.0);
}

#[test]
fn a_released_journal_saves_its_finished_call() {
    let mut scratch = open("journal");
    let server = Server::scripted(vec![say("One minute")]);
    scratch.use_model(&server);
    // The case wants a tool call, which only the journal has.
    scratch.expect_exit(0, &["test"]);
    assert_eq!(server.request_count(), 1);
}

#[test]
fn a_released_plan_run_resumes_and_the_pools_history_goes_on() {
    let scratch = open("plans");
    // The first step would fail now, if it ran again.
    fs::remove_file(scratch.project.join("first.txt")).unwrap();
    scratch.write("second.txt", "Two.");
    let resumed = scratch.expect_exit(0, &["compose", "--run", "plan.json", "--resume"]);
    assert_eq!(resumed["steps"][0]["result"], "One.");
    assert_eq!(resumed["steps"][1]["result"], "Two.");
    let history = scratch.read_json(".skilldeck/pool/history.json");
    assert_eq!(history["agent_types"]["reader"]["tasks"], 3);
    assert_eq!(history["agent_types"]["reader"]["successes"], 2);
}

#[test]
fn released_plans_of_steps_and_of_files_are_carried_out() {
    let mut scratch = open("plans");
    scratch.use_model(&Server::scripted(vec![say("Done.")]));
    let run = scratch.expect_exit(0, &["compose", "--run", "debug.plan.yaml"]);
    assert_eq!(run["steps"][0]["status"], "done");

    let turns = vec![write_file("notes.txt", "Notes"), say("Done.")];
    scratch.use_model(&Server::scripted(turns));
    let saved = scratch.files_in(".skilldeck/plans").pop().unwrap();
    let plan = format!(".skilldeck/plans/{saved}");
    scratch.expect_exit(0, &["architect", "--plan", &plan, "--yes"]);
    assert_eq!(scratch.read("notes.txt"), "Notes");
}

#[test]
fn a_released_vault_verifies_and_its_lock_file_restores() {
    let scratch = open("supply");
    let verified = scratch.expect_exit(0, &["vault", "verify"]);
    assert_eq!(items(&verified["skills"]).len(), 1);
    assert_contains(scratch.printed(&["vault", "list"]), "knots");

    let status = scratch.expect_exit(0, &["install", "--status"]);
    assert_eq!(status["skills"][0]["name"], "knots");
    assert_eq!(status["skills"][0]["agent"], "claude-code");
    assert_eq!(status["skills"][0]["state"], "same");

    scratch.expect_exit(0, &["install", "--agent", "codex", "--yes"]);
    assert_contains(scratch.read(".agents/skills/knots/SKILL.md"), "Do the job.");
}

#[test]
fn a_released_install_is_known_to_be_unedited_and_is_replaced_unasked() {
    let scratch = open("supply");
    scratch.write("rope/SKILL.md", skill_saying("rope", "Coil it."));
    let install = ["install", "rope", "-a", "claude-code", "--global"];
    scratch.expect_exit(0, &install);
    assert_contains(
        scratch.read("../home/.claude/skills/rope/SKILL.md"),
        "Coil it.",
    );
}

#[test]
fn a_released_source_is_searched_with_its_stored_vectors() {
    let mut scratch = open("supply");
    let vector = json!({"index": 0, "embedding": [1, 0]});
    let embedder = Server::scripted(vec![json!({"status": 200, "body": {"data": [vector]}})]);
    scratch.set_env("SKILLDECK_BASE_URL", &embedder.url);
    let found = scratch.expect_exit(0, &["discover", "sails", "--embedder", "compat/e"]);
    assert_eq!(found["candidates"][0]["name"], "sails");
    assert_eq!(found["candidates"][0]["source"], "up");
    // Only the query is embedded.
    assert_eq!(embedder.request_count(), 1);
    assert_eq!(embedder.requests()[0]["input"], json!(["sails"]));

    scratch.expect_exit(0, &["vault", "add", "sails"]);
}

#[test]
fn released_changes_can_be_undone_and_applied() {
    let scratch = open("changes");
    assert_contains(scratch.read("applied/SKILL.md"), "Do it well.");
    scratch.expect_exit(0, &["undo"]);
    assert_contains(scratch.read("applied/SKILL.md"), "Do the job.");

    assert_contains(scratch.read("pending/SKILL.md"), "Do the job.");
    scratch.expect_exit(0, &["apply", "--yes"]);
    assert_contains(scratch.read("pending/SKILL.md"), "Do it well.");
}

#[test]
fn unsaved_edits_of_a_released_workbench_are_restored() {
    let scratch = open("changes");
    Pty::open(&scratch)
        .see("Restored unsaved edits")
        .see("Typed")
        .send("<ctrl-s>")
        .see("Saved");
    assert!(scratch.read("unsaved/SKILL.md").starts_with("Typed---"));
}

#[test]
fn a_released_config_gives_its_model_and_price() {
    let mut scratch = open("settings");
    let server = Server::scripted(vec![say("Done.")]);
    scratch.set_env("SKILLDECK_BASE_URL", &server.url);
    let run = scratch.expect_exit(0, &["run", "tea"]);
    assert_eq!(server.requests()[0]["model"], "kept");
    assert_eq!(run["usage"]["cost"], 0.25);
}

#[test]
fn released_permissions_and_a_check_baseline_hold() {
    let scratch = open("settings");
    let permissions = scratch.expect_exit(0, &["permissions"]);
    assert_eq!(permissions["trusted"], true);
    assert_eq!(permissions["env"], json!(["TIDE_STATION"]));

    scratch.expect_exit(1, &["check", "--strict"]);
    scratch.expect_exit(0, &["check", "--strict", "--baseline", "known.json"]);
}

#[test]
fn a_released_build_is_reported_if_finished_and_goes_on_if_stopped() {
    let mut scratch = open("factory");
    let server = Server::scripted(vec![say(r#"{"score": 5, "evidence": "ok"}"#)]);
    scratch.use_model(&server);

    let finished = scratch.expect_exit(0, &["factory", "finished"]);
    assert_eq!(finished["phase"], "done");
    assert_eq!(items(&finished["experiments"]).len(), 2);
    assert_eq!(server.request_count(), 0);

    let resumed = scratch.expect_exit(0, &["factory", "--brief", "stopped.brief.json"]);
    assert_eq!(resumed["phase"], "done");
    // The release had scored the first draft. Running its 3 cases again would add to these.
    assert_eq!(server.request_count(), 14);
}
