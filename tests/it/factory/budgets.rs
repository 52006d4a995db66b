//! The estimate before a build, and a build that runs out of tokens.

use serde_json::{Value, json};

use super::model::Poet;
use super::{BUILD, STATE, project, write_verse_queries};
use crate::support::model::{Server, http_error};
use crate::support::pty::Pty;
use crate::{assert_contains, items, skill_saying};

#[test]
fn large_work_shows_its_estimate_and_on_a_terminal_waits_for_a_yes() {
    let mut scratch = project();
    let server = Server::scripted(vec![http_error(400)]);
    scratch.use_model(&server);
    scratch.skill_in("poem");
    write_verse_queries(&scratch, 9);
    scratch.write(
        "brief.json",
        scratch
            .read("brief.json")
            .replace(r#""rhyme":1"#, r#""rhyme":1,"beat":1,"wit":1"#),
    );
    let commands: [&[&str]; 3] = [
        &["factory", "--brief", "brief.json"],
        &["factory", "evaluate", "--brief", "brief.json"],
        &["factory", "tune-description", "poem"],
    ];
    for command in commands {
        Pty::spawn(&scratch, command)
            .see("this may take")
            .see("Go on?")
            .send("no<enter>")
            .see("nothing was run");
    }
    assert_eq!(server.request_count(), 0);
    assert_eq!(scratch.read(STATE), "");

    let unattended = scratch.run(commands[1]);
    assert_contains(&unattended.stderr, "up to 36 conversations");
    assert!(!server.requests().is_empty());
}

#[test]
fn a_case_that_the_skill_quotes_is_not_held_out_and_a_spent_build_can_go_on() {
    let mut scratch = project();
    scratch.use_model(&Poet::server());
    scratch.write("poem/SKILL.md", skill_saying("poem", "RULES:"));
    scratch.write(
        "poem/examples.md",
        (0..7)
            .map(|n| format!("Request number {n} of ten\n"))
            .collect::<String>(),
    );
    let stopped = scratch.expect_exit(1, &[&BUILD[..], &["--budget-tokens", "60"]].concat());
    assert_contains(&stopped, "--budget-tokens");
    let state = scratch.read_json(STATE);
    let held: Vec<_> = ["test", "validation"]
        .iter()
        .flat_map(|split| items(&state[split]))
        .collect();
    assert_eq!(held.len(), 3, "{held:?}");
    assert!(held.iter().all(|case| case.as_u64() >= Some(7)), "{held:?}");
    // The limit outlasts the flag, and does not bind scoring.
    scratch.expect_exit(1, &BUILD);
    scratch.expect_exit(0, &["factory", "evaluate", "poem"]);
    let mut pty = Pty::open(&scratch);
    pty.see("poem")
        .send("5")
        .see("Factory: poem")
        .send("r")
        .see("used its tokens");
    pty.send("<ctrl-u>1000000<enter>")
        .see("its budget stops it")
        .send("y")
        .see("The build is done");
    scratch.skill_in("poem");
    assert_contains(
        &scratch.json(&["factory", "poem"])["error"]["message"],
        "--fresh",
    );
}

#[test]
fn a_raised_budget_goes_back_to_the_experiments_and_a_fresh_build_reads_the_brief_again() {
    let mut scratch = project();
    scratch.use_model(&Poet::server());
    scratch.expect_exit(1, &[&BUILD[..], &["--budget-tokens", "2500"]].concat());
    let report = scratch.json(&["factory", "poem", "--budget-tokens", "100000"]);
    assert!(items(&report["experiments"]).len() > 2, "{report}");

    // A classifier names its labels, which tell nothing about a case.
    let cases: Value = (0..20)
        .map(|n| json!({"input": format!("Another request, {n}."), "reference": "feature-request"}))
        .collect();
    scratch.write(
        "brief.json",
        json!({"name": "poem", "cases": cases}).to_string(),
    );
    scratch.write(
        "poem/SKILL.md",
        skill_saying("poem", "RULES: say feature-request"),
    );
    scratch.json(&["factory", "poem", "--fresh", "--budget-tokens", "1"]);
    let state = scratch.read_json(STATE);
    assert_eq!(items(&state["test"]).len(), 2);
    assert_eq!(state["brief_file"], "brief.json");
}
