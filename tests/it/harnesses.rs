//! Harnesses, from what the real ones said to `tests/harnesses/run.py`; and the MCP server.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::{eventually, skill};

const HARNESSES: [&str; 4] = ["claude", "codex", "opencode", "gemini"];

/// A project with one skill, and a program of this name that runs `script`.
fn with_program(name: &str, script: &str) -> Scratch {
    let mut scratch = Scratch::new();
    scratch.write(
        "origami/SKILL.md",
        skill("origami", &[]).replace("Reply.", "Start from a square."),
    );
    scratch.write(
        "origami/evals/evals.json",
        r#"[{"prompt": "Fold", "constraints": [{"called": "skill-load"}, {"contains": "square"}]}]"#,
    );
    scratch.write(
        "origami/evals/triggers.json",
        r#"[{"query": "Fold", "should_trigger": true}]"#,
    );
    scratch.write(format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    scratch
        .command("chmod", &["+x", &format!("../bin/{name}")])
        .status()
        .unwrap();
    scratch.env.extend([
        (
            "PATH".into(),
            format!("{}/../bin:/usr/bin:/bin", scratch.project.display()),
        ),
        ("TMPDIR".into(), scratch.home.display().to_string()),
    ]);
    scratch
}

fn replaying(name: &str, recording: &str) -> Scratch {
    with_program(
        name,
        &format!(
            "cat '{}/tests/harnesses/recorded/{name}-{recording}.jsonl'",
            env!("CARGO_MANIFEST_DIR")
        ),
    )
}

#[test]
fn answers_failures_and_loading_are_read_from_each_stream() {
    for name in HARNESSES {
        let answer = replaying(name, "answer")
            .json(&["dispatch", "fold origami", "--harness", name])
            .1;
        assert_eq!(
            (&answer["result"], &answer["usage"]["output_tokens"]),
            (&json!("Folded."), &json!(5)),
            "{name}"
        );
        assert_eq!(
            replaying(name, "answer")
                .json(&["run", "origami", "-m", &format!("harness/{name}")])
                .1["result"],
            "Folded."
        );
        // These exit with 0, whatever they said.
        let (exit, failed) = replaying(name, "failure").json(&["test", "--harness", name]);
        assert!(
            exit == 3 && failed.to_string().contains("mock refuses"),
            "{name}: {failed}"
        );
        let loading = replaying(name, "load");
        assert_eq!(loading.json(&["test", "--harness", name]).0, 0, "{name}");
        assert_eq!(
            loading.json(&["test", "--harness", name, "--triggers"]).1["triggers"][0]["recall"],
            1.0
        );
        let (exit, compared) = loading.json(&[
            "test",
            "--harness",
            name,
            "--compare",
            "none",
            "--runs",
            "1",
        ]);
        assert!(
            exit == 3 && compared.to_string().contains("in the arm without it"),
            "{name}"
        );
    }
}

#[test]
fn a_harness_that_fails_half_way_repeats_no_finished_run() {
    for mode in [
        &[][..],
        &["--triggers", "--runs", "1"],
        &["--compare", "none", "--runs", "1"],
    ] {
        let script = format!(
            "log=$(dirname $0)/log; echo >> $log; [ $(wc -l < $log) = 2 ] && exit 1; echo kept > made.txt
            [ -d .claude/skills/origami ] && said=load || said=answer; cat '{}/tests/harnesses/recorded/claude-'$said.jsonl",
            env!("CARGO_MANIFEST_DIR")
        );
        let scratch = with_program("claude", &script);
        scratch.write("../home/config.toml", "limits.parallel = 1\n");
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
        let test = || {
            let exit = scratch
                .json(&[&["test", "--harness", "claude"], mode].concat())
                .0;
            (exit, scratch.read("../bin/log").len())
        };
        let (exit, runs) = test();
        assert_eq!(
            [(exit, runs), test(), test()],
            [(3, runs), (0, runs + 1), (0, 2 * runs + 1)],
            "{mode:?}"
        );
    }
}

#[test]
fn a_missing_or_mute_harness_is_an_error_and_a_dry_run_skips_no_permission() {
    let mute = with_program("mine", "echo 'not logged in' >&2");
    mute.write(
        "../home/config.toml",
        "[harnesses.mine]\ncommand = ['mine']\n",
    );
    let (exit, said) = mute.json(&["dispatch", "hi", "--harness", "mine"]);
    assert!(
        exit == 3 && said.to_string().contains("not logged in"),
        "{said}"
    );
    let scratch = with_program("claude", "true");
    let (exit, table) = scratch.json(&["test", "--harness", "claude,codex"]);
    assert!(
        exit == 3
            && table["harnesses"]["claude"]
                .to_string()
                .contains("no result")
            && table["harnesses"]["codex"]
                .to_string()
                .contains("installed"),
        "{table}"
    );
    for name in HARNESSES.into_iter().chain(["antigravity"]) {
        let launch = scratch
            .json(&["dispatch", "fold origami", "--harness", name, "--dry-run"])
            .1["launch"]
            .to_string();
        assert!(
            launch.contains("from a square")
                && !["dangerously", "yolo", "--auto"]
                    .iter()
                    .any(|flag| launch.contains(flag)),
            "{launch}"
        );
    }
}

#[test]
fn the_workbench_shows_the_skills_first_and_stopping_ends_the_whole_tree() {
    let scratch = with_program(
        "mine",
        "cat > got; setsid sleep 300 & echo $! > pid; echo working; wait",
    );
    scratch.write(
        "../home/config.toml",
        "[harnesses.mine]\ncommand = ['mine']\n",
    );
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("Dfold origami\r")
        .see("[x] origami")
        .send("\r")
        .see("[ ] origami")
        .send("send\r")
        .see("working")
        .send("\x1b")
        .see("Stopped");
    assert!(
        scratch.read("got").contains("fold origami") && !scratch.read("got").contains("square")
    );
    eventually("the end of its child", || {
        !std::fs::read_to_string(format!("/proc/{}/cmdline", scratch.read("pid").trim()))
            .is_ok_and(|line| line.contains("sleep"))
    });
    eventually("no temporary folder", || {
        std::fs::read_dir(&scratch.home)
            .unwrap()
            .flatten()
            .all(|entry| {
                !entry
                    .file_name()
                    .to_string_lossy()
                    .starts_with("skilldeck-")
            })
    });
}

#[test]
fn mcp_serves_reading_tools_and_passes_questions_on() {
    let scratch = with_program("unused", "");
    scratch.write("ask.skill.js", "export const frontmatter = {description: 'Asks.'};\nexport default (ctx) => ctx.manager.invoke('gateway-receive', {message: 'Who?'});\n");
    let mut server = scratch
        .command(BINARY, &["mcp", "--allow", "ask"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut lines) = (
        server.stdin.take().unwrap(),
        BufReader::new(server.stdout.take().unwrap()).lines(),
    );
    let mut exchange = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        writeln!(input, "{message}").unwrap();
        message.get("id").map_or(Value::Null, |_| {
            serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap()
        })
    };
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {"elicitation": {}}, "clientInfo": {"name": "test", "version": "1"}});
    exchange(json!({"id": 1, "method": "initialize", "params": hello}));
    exchange(json!({"method": "notifications/initialized"}));
    let tools = exchange(json!({"id": 2, "method": "tools/list"})).to_string();
    assert!(
        tools.contains("skill-audit")
            && !tools.contains("\"name\":\"shell\"")
            && !tools.contains("skill-compile"),
        "{tools}"
    );
    assert!(
        exchange(json!({"id": 3, "method": "prompts/get", "params": {"name": "origami"}}))
            .to_string()
            .contains("from a square")
    );
    let call = |name: &str| json!({"id": name, "method": "tools/call", "params": {"name": name, "arguments": {"ref": "origami"}}});
    assert_eq!(exchange(call("shell"))["result"]["isError"], true);
    assert!(
        exchange(call("skill-test"))
            .to_string()
            .contains("No case was run")
    );
    let question = exchange(call("ask"));
    assert_eq!(question["params"]["message"], "ask: Who?");
    assert_eq!(
        exchange(
            json!({"id": question["id"], "result": {"action": "accept", "content": {"answer": "Me"}}})
        )["result"]["content"][0]["text"],
        "Me"
    );
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_dispatched_skill_finds_its_folder_and_a_harness_may_leave_something_running() {
    let answer = format!(
        "sleep 600 & cat '{}/tests/harnesses/recorded/claude-answer.jsonl'",
        env!("CARGO_MANIFEST_DIR")
    );
    let scratch = with_program("claude", &answer);
    scratch.write(
        "deep/fold.skill.md",
        skill("fold", &[]).replace("Reply.", "Read ${CLAUDE_SKILL_DIR}/guide.md"),
    );
    let dispatch = |more: &[&str]| {
        scratch.json(
            &[
                &["dispatch", "x", "--harness", "claude", "--skill", "fold"],
                more,
            ]
            .concat(),
        )
    };
    assert!(
        dispatch(&["--dry-run"])
            .1
            .to_string()
            .contains("/project/deep/guide.md")
    );
    assert_eq!(
        (dispatch(&["--deny", "read"]).0, &dispatch(&[]).1["result"]),
        (2, &json!("Folded."))
    );
}
