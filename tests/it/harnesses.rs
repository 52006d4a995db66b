//! Harnesses, from what the real ones said to `tests/harnesses/run.py`.

use std::fs;

use serde_json::json;

use crate::support::Scratch;
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks, eventually, recorded_output, skill_saying};

const HARNESSES: [&str; 4] = ["claude", "codex", "opencode", "gemini"];

/// A project with one skill, and a program of this name that runs `script`.
fn with_program(name: &str, script: &str) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.write(
        "origami/SKILL.md",
        skill_saying("origami", "Start from a square."),
    );
    let constraints = json!([{"called": "skill-load"}, {"contains": "square"}]);
    let cases = json!([{"prompt": "Fold", "constraints": constraints}]);
    scratch.write("origami/evals/evals.json", cases.to_string());
    scratch.write(
        "origami/evals/triggers.json",
        r#"[{"query": "Fold", "should_trigger": true}]"#,
    );
    scratch.install_program(name, script);
    let temporary = scratch.home.clone();
    scratch.set_env("TMPDIR", temporary.display());
    scratch
}

fn replaying(name: &str, scenario: &str) -> Scratch {
    with_program(name, &recorded_output(name, scenario))
}

#[test]
fn answers_failures_and_loading_are_read_from_each_stream() {
    for name in HARNESSES {
        let answer =
            replaying(name, "answer").json(&["dispatch", "fold origami", "--harness", name]);
        assert_eq!(answer["result"], "Folded.", "{name}");
        assert_eq!(answer["usage"]["output_tokens"], 5, "{name}");
        let model = format!("harness/{name}");
        let run = replaying(name, "answer").json(&["run", "origami", "-m", &model]);
        assert_eq!(run["result"], "Folded.");
        // These exit with 0, whatever they said.
        let failed = replaying(name, "failure").expect_exit(3, &["test", "--harness", name]);
        assert!(
            failed.to_string().contains("mock refuses"),
            "{name}: {failed}"
        );
        let loading = replaying(name, "load");
        loading.expect_exit(0, &["test", "--harness", name]);
        assert_eq!(
            loading.json(&["test", "--harness", name, "--triggers"])["triggers"][0]["recall"],
            1.0
        );
        let compared = loading.expect_exit(
            3,
            &[
                "test",
                "--harness",
                name,
                "--compare",
                "none",
                "--runs",
                "1",
            ],
        );
        assert_contains(&compared, "in the arm without it");
    }
}

#[test]
fn a_harness_that_fails_half_way_repeats_no_finished_run() {
    for mode in [
        &[][..],
        &["--triggers", "--runs", "1"],
        &["--compare", "none", "--runs", "1"],
    ] {
        // It counts its runs in `log`, and fails the second.
        let script = format!(
            "log=$(dirname $0)/log; echo >> $log; [ $(wc -l < $log) = 2 ] && exit 1
            echo kept > made.txt
            if [ -d .claude/skills/origami ]; then {}; else {}; fi",
            recorded_output("claude", "load"),
            recorded_output("claude", "answer"),
        );
        let scratch = with_program("claude", &script);
        scratch.configure("limits.parallel = 1\n");
        let case =
            |n| json!({"prompt": n, "constraints": [{"file": "made.txt", "contains": "kept"}]});
        scratch.write(
            "origami/evals/evals.json",
            json!([case("one"), case("two")]).to_string(),
        );
        let query = |n| json!({"query": n, "should_trigger": true});
        scratch.write(
            "origami/evals/triggers.json",
            json!([query("one"), query("two")]).to_string(),
        );
        let command = [&["test", "--harness", "claude"], mode].concat();
        let runs = || scratch.read("../bin/log").lines().count();

        scratch.expect_exit(3, &command);
        let whole_test = runs();
        scratch.expect_exit(0, &command);
        assert_eq!(
            runs(),
            whole_test + 1,
            "only the failed run is repeated: {mode:?}"
        );
        scratch.expect_exit(0, &command);
        // A comparison keeps its runs without the skill.
        let kept = if mode.contains(&"--compare") {
            whole_test / 2
        } else {
            0
        };
        assert_eq!(
            runs(),
            2 * whole_test + 1 - kept,
            "a finished test starts over: {mode:?}"
        );
    }
}

#[test]
fn a_missing_or_mute_harness_is_an_error_and_a_dry_run_skips_no_permission() {
    let mute = with_program("mine", "echo 'not logged in' >&2");
    mute.configure("[harnesses.mine]\ncommand = ['mine']\n");
    let printed = mute.expect_exit(3, &["dispatch", "hi", "--harness", "mine"]);
    assert_contains(&printed, "not logged in");
    let scratch = with_program("claude", "true");
    let table = scratch.expect_exit(3, &["test", "--harness", "claude,codex"]);
    assert_contains(&table["harnesses"]["claude"], "no result");
    assert_contains(&table["harnesses"]["codex"], "installed");
    for name in HARNESSES.into_iter().chain(["antigravity"]) {
        let launch =
            scratch.json(&["dispatch", "fold origami", "--harness", name, "--dry-run"])["launch"]
                .to_string();
        assert_contains(&launch, "from a square");
        for flag in ["dangerously", "yolo", "--auto"] {
            assert_lacks(&launch, flag);
        }
    }
}

#[test]
fn the_workbench_shows_the_skills_first_and_stopping_ends_the_whole_tree() {
    let scratch = with_program(
        "mine",
        "cat > got; setsid sleep 300 & echo $! > pid; echo working; wait",
    );
    scratch.configure("[harnesses.mine]\ncommand = ['mine']\n");
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("Dfold origami<enter>")
        .see("[x] origami")
        .send("<enter>")
        .see("[ ] origami")
        .send("send<enter>")
        .see("working")
        .send("<ctrl-c>")
        .see("Stopped");
    assert_contains(scratch.read("got"), "fold origami");
    assert_lacks(scratch.read("got"), "square");
    let command_line = format!("/proc/{}/cmdline", scratch.read("pid").trim());
    eventually("the end of its child", || {
        !scratch.read(&command_line).contains("sleep")
    });
    eventually("no temporary folder", || {
        let mut entries = fs::read_dir(&scratch.home).unwrap().flatten();
        !entries.any(|entry| {
            entry
                .file_name()
                .to_string_lossy()
                .starts_with("skilldeck-")
        })
    });
}

#[test]
fn a_dispatched_skill_finds_its_folder_and_a_harness_may_leave_something_running() {
    let answer = format!("sleep 600 & {}", recorded_output("claude", "answer"));
    let scratch = with_program("claude", &answer);
    scratch.write(
        "deep/fold.skill.md",
        skill_saying("fold", "Read ${CLAUDE_SKILL_DIR}/guide.md"),
    );
    let dispatch = ["dispatch", "x", "--harness", "claude", "--skill", "fold"];
    let dry_run = scratch.json(&[&dispatch[..], &["--dry-run"]].concat());
    assert_contains(dry_run, "/project/deep/guide.md");
    scratch.expect_exit(2, &[&dispatch[..], &["--deny", "read"]].concat());
    assert_eq!(scratch.json(&dispatch)["result"], "Folded.");
}
