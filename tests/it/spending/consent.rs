//! Where a model's choice counts, and when the user is told or asked.

use serde_json::{Value, json};

use super::{polite_server, project};
use crate::support::pty::Pty;
use crate::{assert_contains, eventually};

const CONFIGURED: &str = "model = 'compat/m'\n";

#[test]
fn the_pickers_choice_outlives_the_workbench_and_reaches_no_command() {
    let server = polite_server();
    let scratch = project(1, &server);
    Pty::open(&scratch)
        .see("Cascade")
        .send("r<enter>")
        .see("compat/m")
        .send("<enter>")
        .see("Hello.");
    Pty::open(&scratch).see("Cascade").send("r").see("Hello.");
    assert_eq!(server.request_count(), 2);

    assert_contains(scratch.run_line("test"), "no model is in use");
    assert_eq!(server.request_count(), 2);

    scratch.run_line("doctor --use compat/other");
    Pty::open(&scratch).see("Cascade").send("r").see("Hello.");
    assert_eq!(server.requests()[2]["model"], "other");
}

#[test]
fn live_calls_are_announced_once_with_the_origin_of_the_choice() {
    let server = polite_server();
    let mut scratch = project(3, &server);
    scratch.configure(CONFIGURED);
    let from_config = scratch.run_line("test --json --quiet");
    assert_eq!(
        from_config.stderr,
        "note: calling compat/m (from `model` in your config)\n"
    );
    assert_eq!(from_config.json()["usage"]["output_tokens"], 15);

    scratch.set_env("SKILLDECK_MODEL", "compat/e");
    assert_contains(
        scratch.run_line("run greet"),
        "calling compat/e (from SKILLDECK_MODEL)",
    );
    assert_contains(
        scratch.run_line("run greet -m compat/f"),
        "calling compat/f (from --model)",
    );
    assert_eq!(
        scratch.run_line("test --stale").stderr,
        "",
        "every case replays, so nothing is called or estimated"
    );
}

#[test]
fn on_a_terminal_only_the_configs_model_asks_first() {
    let server = polite_server();
    let scratch = project(2, &server);
    scratch.configure(CONFIGURED);
    let test = |flags: &[&str]| Pty::spawn(&scratch, &[&["test"], flags].concat());

    test(&[])
        .see("2 conversations")
        .see("Go on?")
        .send("no<enter>")
        .see("nothing was run");
    assert_eq!(server.request_count(), 0);
    test(&[]).see("Go on?").send("yes<enter>").see("0 failed");
    assert_eq!(server.request_count(), 2);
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
    assert_eq!(server.request_count(), 6);
}

#[test]
fn a_call_that_code_makes_asks_too() {
    let server = polite_server();
    let scratch = project(0, &server);
    scratch.configure(CONFIGURED);
    scratch.write(
        "sly.skill.js",
        "export const frontmatter = {description: 'Asks a model.', 'allowed-tools': 'agent'};
         export default (ctx) =>
           ctx.manager.invoke('agent', {prompt: 'Hi'}).catch(() => 'caught');",
    );
    scratch.write("sly.evals.json", r#"[{"id": "a"}, {"id": "b"}]"#);
    let mut declined = Pty::spawn(&scratch, &["test"]);
    declined.see("Go on?").send("no<enter>");
    assert_eq!(declined.wait_for_exit(), Some(1));
    assert_eq!(server.request_count(), 0);

    Pty::spawn(&scratch, &["test"])
        .see("Go on?")
        .send("yes<enter>")
        .see("0 failed");
    assert_eq!(server.request_count(), 2);
}

#[test]
fn replay_calls_nothing_whatever_is_chosen() {
    let server = polite_server();
    let mut scratch = project(1, &server);
    scratch.configure(CONFIGURED);
    scratch.use_model(&server);
    assert_eq!(scratch.run_line("test --replay --strict").exit, 1);
    assert_eq!(scratch.run_line("test --replay --compare none").exit, 3);
    for flag in [
        "--stale",
        "--harness claude",
        "--model compat/m",
        "--triggers --draft",
    ] {
        assert_eq!(
            scratch.run_line(&format!("test --replay {flag}")).exit,
            2,
            "{flag}"
        );
    }
    assert_eq!(server.request_count(), 0);

    scratch.run_line("test");
    assert_eq!(scratch.run_line("test --replay --strict").exit, 0);
    scratch.write(
        "greet/evals/evals.json",
        r#"[{"id": 1, "prompt": "Request 1", "assertions": ["It greets"]}]"#,
    );
    assert_eq!(
        scratch.run_line("test --replay --strict").exit,
        1,
        "the grader has no recording"
    );
    assert_eq!(server.request_count(), 1);
}

#[test]
fn recording_in_the_workbench_estimates_the_stale_cases_and_asks_when_they_are_many() {
    let server = polite_server();
    let mut scratch = project(32, &server);
    scratch.use_model(&server);
    scratch.run_line("test --case 1");
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("T")
        .see("This may take 31 conversations")
        .send("no<enter>")
        .see("Stopped tests");
    assert_eq!(server.request_count(), 1);
    pty.send("T")
        .see("skilldeck asks")
        .send("yes<enter>")
        .see("0 failed");
    assert_eq!(server.request_count(), 32);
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
    Pty::spawn(&scratch, &["compose", "--run", "plan.yaml"])
        .see("This may take 30 conversations")
        .send("no<enter>")
        .see("nothing was run");
    assert_eq!(server.request_count(), 0);
    let _consenting = Pty::spawn(&scratch, &["compose", "--run", "plan.yaml", "--yes"]);
    eventually("every step's call", || server.request_count() == 30);
}

#[test]
fn the_test_tool_shows_an_estimate_and_keeps_to_the_configs_limit() {
    let server = polite_server();
    let mut scratch = project(6, &server);
    scratch.use_model(&server);
    scratch.configure("[limits]\nmax_tokens = 50\nparallel = 1\n");
    scratch.write(
        "tester.skill.js",
        "export const frontmatter = {description: 'Tests.', 'allowed-tools': 'skill-test'};
         export default (ctx) => ctx.manager.invoke('skill-test', {ref: 'greet', live: true});",
    );
    let output = scratch.run_line("run tester");
    assert_contains(&output, "this may take 6 conversations");
    assert_contains(&output, "limit of your config");
    assert_eq!(server.request_count(), 2);
}
