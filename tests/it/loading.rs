//! Loading a skill, where `tests/cases/loading.toml` cannot reach: with no sandbox, in a
//! conversation, and in a harness.

use serde_json::json;

use crate::security::shell::json_without;
use crate::support::Scratch;
use crate::support::model::{Server, say};
use crate::support::pty::Pty;
use crate::{assert_contains, recorded_output};

/// A project with the skill `tide`, which has this line of frontmatter and this body.
fn project(key: &str, body: &str) -> Scratch {
    let scratch = Scratch::new();
    let frontmatter = format!("name: tide\ndescription: Tells the tide. Use when asked.\n{key}");
    scratch.write(
        "tide/SKILL.md",
        format!("---\n{frontmatter}\n---\n{body}\n"),
    );
    scratch
}

#[test]
fn with_no_sandbox_a_command_is_skipped() {
    let mut scratch = project("allowed-tools: Bash", "!`touch made`");
    let server = Server::scripted(vec![say("Low.")]);
    scratch.use_model(&server);
    let outcome = json_without(
        libc::SYS_landlock_create_ruleset,
        &scratch,
        &["run", "tide"],
    );
    assert_eq!(outcome["result"], "Low.");
    assert_contains(&server.requests()[0], "skipped: the shell has no sandbox");
    assert!(!scratch.exists("made"));
}

#[test]
fn a_reply_keeps_the_prompt_and_runs_no_command_again() {
    let body = "${CLAUDE_SESSION_ID} !`echo ran >> log; cat log`";
    let mut scratch = project("allowed-tools: Bash", body);
    let server = Server::scripted(vec![say("It is low."), say("It is rising.")]);
    scratch.use_model(&server);
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("~r<enter>")
        .see("It is low.")
        .see("Reply");
    pty.send("And now?<enter>").see("It is rising.");
    let requests = server.requests();
    assert_eq!(requests[0]["messages"][0], requests[1]["messages"][0]);
    assert_eq!(scratch.read("log"), "ran\n");
}

#[test]
fn a_harness_is_asked_for_a_manual_skill_by_its_name() {
    for (harness, typed) in [("claude", "/tide Fold"), ("codex", "$tide Fold")] {
        let mut scratch = project("disable-model-invocation: true", "Look out.");
        let cases = json!([{"prompt": "Fold", "constraints": [{"called": "skill-load"}]}]);
        scratch.write("tide/evals/evals.json", cases.to_string());
        let asked = scratch.project.join("asked");
        let answer = recorded_output(harness, "answer");
        scratch.install_program(harness, &format!("cat > '{}'; {answer}", asked.display()));
        scratch.expect_exit(0, &["test", "tide", "--harness", harness]);
        assert_contains(scratch.read("asked"), typed);
    }
}
