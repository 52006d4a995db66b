//! Where a model's choice counts, and when the user is told or asked.

use serde_json::{Value, json};

use super::{configure, polite_server, project, run};
use crate::eventually;
use crate::support::BINARY;
use crate::support::pty::Pty;

const CONFIGURED: &str = "model = 'compat/m'\n";

#[test]
fn the_pickers_choice_outlives_the_workbench_and_reaches_no_command() {
    let server = polite_server();
    let scratch = project(1, &server);
    Pty::open(&scratch)
        .see("Cascade")
        .send("r")
        .see("compat/m")
        .send("\r")
        .see("Hello.");
    Pty::open(&scratch).see("Cascade").send("r").see("Hello.");
    assert_eq!(server.requests().len(), 2);

    assert!(run(&scratch, "test").says("no model is in use"));
    assert_eq!(server.requests().len(), 2);

    run(&scratch, "doctor --use compat/other");
    Pty::open(&scratch).see("Cascade").send("r").see("Hello.");
    assert_eq!(server.requests()[2]["model"], "other");
}

#[test]
fn live_calls_are_announced_once_with_the_origin_of_the_choice() {
    let server = polite_server();
    let mut scratch = project(3, &server);
    configure(&scratch, CONFIGURED);
    let from_config = run(&scratch, "test --json --quiet");
    assert_eq!(
        from_config.stderr,
        "note: calling compat/m (from `model` in your config)\n"
    );
    assert_eq!(from_config.json()["usage"]["output_tokens"], 15);

    scratch
        .env
        .push(("SKILLDECK_MODEL".into(), "compat/e".into()));
    assert!(run(&scratch, "run greet").says("calling compat/e (from SKILLDECK_MODEL)"));
    assert!(run(&scratch, "run greet -m compat/f").says("calling compat/f (from --model)"));
    assert_eq!(
        run(&scratch, "test --stale").stderr,
        "",
        "every case replays, so nothing is called or estimated"
    );
}

#[test]
fn on_a_terminal_only_the_configs_model_asks_first() {
    let server = polite_server();
    let scratch = project(2, &server);
    configure(&scratch, CONFIGURED);
    let test = |flags: &[&str]| Pty::spawn(&scratch, BINARY, &[&["test"], flags].concat());

    test(&[])
        .see("2 conversations")
        .see("Go on?")
        .send("no\r")
        .see("nothing was run");
    assert!(server.requests().is_empty());
    test(&[]).see("Go on?").send("yes\r").see("0 failed");
    assert_eq!(server.requests().len(), 2);
    for flags in [
        &["--yes"][..],
        &["--model", "compat/m"],
        &["--stale"],
        &["--replay"],
    ] {
        assert!(
            !test(flags).see("0 failed").text().contains("Go on?"),
            "{flags:?}"
        );
    }
    assert_eq!(server.requests().len(), 6);
}

#[test]
fn a_call_that_code_makes_asks_too() {
    let server = polite_server();
    let scratch = project(0, &server);
    configure(&scratch, CONFIGURED);
    scratch.write(
        "sly.skill.js",
        "export const frontmatter = {description: 'Asks a model.', 'allowed-tools': 'agent'};
         export default (ctx) => ctx.manager.invoke('agent', {prompt: 'Hi'}).catch(() => 'caught');",
    );
    scratch.write("sly.evals.json", r#"[{"id": "a"}, {"id": "b"}]"#);
    let mut declined = Pty::spawn(&scratch, BINARY, &["test"]);
    declined.see("Go on?").send("no\r");
    assert!(!declined.child.wait().unwrap().success());
    assert!(server.requests().is_empty());

    Pty::spawn(&scratch, BINARY, &["test"])
        .see("Go on?")
        .send("yes\r")
        .see("0 failed");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn replay_calls_nothing_whatever_is_chosen() {
    let server = polite_server();
    let mut scratch = project(1, &server);
    configure(&scratch, CONFIGURED);
    scratch.use_model(&server);
    assert_eq!(run(&scratch, "test --replay --strict").exit, 1);
    assert_eq!(run(&scratch, "test --replay --compare none").exit, 3);
    for flag in [
        "--stale",
        "--harness claude",
        "--model compat/m",
        "--triggers --draft",
    ] {
        assert_eq!(
            run(&scratch, &format!("test --replay {flag}")).exit,
            2,
            "{flag}"
        );
    }
    assert!(server.requests().is_empty());

    run(&scratch, "test");
    assert_eq!(run(&scratch, "test --replay --strict").exit, 0);
    scratch.write(
        "greet/evals/evals.json",
        r#"[{"id": 1, "prompt": "Request 1", "assertions": ["It greets"]}]"#,
    );
    assert_eq!(
        run(&scratch, "test --replay --strict").exit,
        1,
        "the grader has no recording"
    );
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn recording_in_the_workbench_estimates_the_stale_cases_and_asks_when_they_are_many() {
    let server = polite_server();
    let mut scratch = project(32, &server);
    scratch.use_model(&server);
    run(&scratch, "test --case 1");
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("T")
        .see("This may take 31 conversations")
        .send("no\r")
        .see("Stopped tests");
    assert_eq!(server.requests().len(), 1);
    pty.send("T")
        .see("skilldeck asks")
        .send("yes\r")
        .see("0 failed");
    assert_eq!(server.requests().len(), 32);
}

#[test]
fn a_large_plan_asks_before_it_runs() {
    let server = polite_server();
    let mut scratch = project(0, &server);
    scratch.use_model(&server);
    let steps: Value = (0..30)
        .map(|n| json!({"id": format!("s{n}"), "skill": "greet"}))
        .collect();
    scratch.write("plan.yaml", json!({"steps": steps}).to_string());
    Pty::spawn(&scratch, BINARY, &["compose", "--run", "plan.yaml"])
        .see("This may take 30 conversations")
        .send("no\r")
        .see("nothing was run");
    assert!(server.requests().is_empty());
    let _consenting = Pty::spawn(
        &scratch,
        BINARY,
        &["compose", "--run", "plan.yaml", "--yes"],
    );
    eventually("every step's call", || server.requests().len() == 30);
}

#[test]
fn the_test_tool_shows_an_estimate_and_keeps_to_the_configs_limit() {
    let server = polite_server();
    let mut scratch = project(6, &server);
    scratch.use_model(&server);
    configure(&scratch, "[limits]\nmax_tokens = 50\nparallel = 1\n");
    scratch.write(
        "tester.skill.js",
        "export const frontmatter = {description: 'Tests.', 'allowed-tools': 'skill-test'};
         export default (ctx) => ctx.manager.invoke('skill-test', {ref: 'greet', live: true});",
    );
    let ran = run(&scratch, "run tester");
    assert!(
        ran.says("this may take 6 conversations") && ran.says("limit of your config"),
        "{ran:?}"
    );
    assert_eq!(server.requests().len(), 2);
}
