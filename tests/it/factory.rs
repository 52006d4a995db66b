//! The factory, on a model whose answers depend on the skill's text.

use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::model::Server;
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::{eventually, skill};

/// What the builder adds in each experiment, and what that does to the score out of 10.
const EDITS: [&str; 7] = ["GOOD", "BAD", "TINY", "MEMORISE", "IDLE1", "IDLE2", "IDLE3"];

fn system(request: &Value) -> &str {
    request["messages"][0]["content"].as_str().unwrap()
}

fn user(request: &Value) -> &str {
    request["messages"][1]["content"].as_str().unwrap()
}

/// `shown` collects the cases that the builder was given, which is all that it could memorise.
fn answer(request: &Value, shown: &Mutex<String>) -> Value {
    let (system, user, turn) = (
        system(request),
        user(request),
        request["messages"].as_array().unwrap().len() / 2,
    );
    let say = |text: &str| json!({"text": text});
    match () {
        () if system.contains("You study") && turn == 1 => {
            json!({"call": "file-grep", "args": {"pattern": "."}})
        }
        () if system.contains("You study") => say("DOSSIER-NOTES"),
        () if system.contains("first draft") && turn == 1 => {
            *shown.lock().unwrap() += user;
            json!({"call": "file-write", "args": {"path": "poem/SKILL.md", "content": skill("poem", &[]).replace("Reply.", "RULES:")}})
        }
        () if system.contains("one experiment") && turn == 1 => {
            json!({"call": "file-read", "args": {"path": "brief.json"}})
        }
        () if system.contains("one experiment") && turn == 2 => {
            let edit = EDITS[user.matches("BUILDER-SECRET").count()];
            json!({"call": "file-edit", "args": {"path": "poem/SKILL.md", "old_text": "RULES:", "new_text": format!("RULES: {edit}")}})
        }
        () if system.contains("first draft") || system.contains("one experiment") => {
            say("BUILDER-SECRET")
        }
        () if system.contains("You score an output") => say(&format!(
            "{{\"score\": {}}}",
            user.split("worth ")
                .nth(1)
                .unwrap()
                .split(' ')
                .next()
                .unwrap()
        )),
        () if system.contains("in use for a month") => say("It could rhyme badly."),
        () if user.contains("Argue against") => {
            say(r#"{"score": 2, "quote": "words that are nowhere", "evidence": "bad"}"#)
        }
        () if system.contains("panel") => {
            say(r#"{"score": 8, "quote": "RULES: GOOD", "evidence": "fine"}"#)
        }
        () => {
            let memorised = if shown.lock().unwrap().contains(user) {
                2.0
            } else {
                -2.0
            };
            let effects = [
                ("RULES", 2.0),
                ("GOOD", 2.0),
                ("BAD", -3.0),
                ("TINY", 0.05),
                ("MEMORISE", memorised),
            ];
            say(&format!(
                "worth {} points",
                3.0 + effects
                    .iter()
                    .filter(|(word, _)| system.contains(word))
                    .map(|(_, effect)| effect)
                    .sum::<f64>()
            ))
        }
    }
}

fn project() -> Scratch {
    let scratch = Scratch::new();
    let cases: Value = (0..10).map(|n| json!({"input": format!("Request number {n} of ten"), "reference": format!("Reference number {n} of ten")})).collect();
    scratch.write("brief.json", json!({"name": "poem", "purpose": "Poems", "materials": ["notes"], "cases": cases, "rubric": {"rhyme": 1}, "repeats": 2}).to_string());
    scratch.write("notes/style.md", "Short lines.");
    (0..10).for_each(|n| {
        scratch.write(
            format!("notes/{n}.txt"),
            format!("Reference number {n} of ten"),
        )
    });
    scratch
}

const BUILD: [&str; 4] = ["factory", "--brief", "brief.json", "--yes"];

#[test]
fn a_build_keeps_only_real_gains_and_nobody_sees_what_they_should_not() {
    let (mut scratch, shown) = (project(), Mutex::default());
    let server = Server::answering(move |request, _| answer(request, &shown));
    scratch.use_model(&server);
    let (exit, built) = scratch.json(&BUILD);
    let fates: Vec<_> = built["experiments"]
        .as_array()
        .expect("experiments")
        .iter()
        .map(|experiment| experiment["fate"].as_str().unwrap())
        .collect();
    assert_eq!(
        (exit, fates),
        (
            0,
            vec!["kept", "worse", "noise", "overfit", "noise", "noise"]
        ),
        "{built}"
    );
    assert!(
        scratch.read("poem/SKILL.md").ends_with("RULES: GOOD\n")
            && scratch
                .read(".skilldeck/factory/poem/ledger.md")
                .contains("10. Stopped experimenting at 0.70: a plateau")
    );
    assert_eq!(
        std::fs::read_dir(scratch.project.join("poem"))
            .unwrap()
            .count(),
        1
    );
    assert!(
        built["panel"]["findings"][0]["votes"][2]["Err"]
            .to_string()
            .contains("not in the work")
            && built["claim"].to_string().contains("prove nothing")
    );
    assert_eq!(built["panel"]["verdict"], "SHIP_WITH_CAVEATS");
    assert!(
        built["decisions"][0]
            .to_string()
            .contains("Withheld from study")
    );

    let state: Value =
        serde_json::from_str(&scratch.read(".skilldeck/factory/poem/state.json")).unwrap();
    let to = |words: [&str; 3]| {
        Value::from_iter(
            server
                .requests()
                .into_iter()
                .filter(|request| words.iter().any(|word| system(request).contains(word))),
        )
        .to_string()
    };
    let (to_builder, to_panel) = (
        to(["You study", "first draft", "one experiment"]),
        to(["panel", "in use for a month", "You score"]),
    );
    let has = |split: &str| {
        state[split]
            .as_array()
            .unwrap()
            .iter()
            .map(|case| to_builder.contains(&format!("number {case} of")))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (has("train"), has("validation"), has("test")),
        (vec![true; 7], vec![false; 2], vec![false])
    );
    assert!(
        to_builder.contains("DOSSIER-NOTES")
            && to_panel.contains("RULES: GOOD")
            && !to_panel.contains("BUILDER-SECRET")
            && !to_panel.contains("DOSSIER-NOTES")
    );
    let unseen = format!("Request number {} of ten", state["test"][0]);
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|request| user(request) == unseen)
            .count(),
        3,
        "once for each of no skill, the draft and the result"
    );
    assert!(
        String::from_utf8(
            scratch
                .command(BINARY, &["factory", "evaluate", "poem"])
                .output()
                .unwrap()
                .stdout
        )
        .unwrap()
        .ends_with("METRIC rhyme=0.7000\nMETRIC overall_score=0.7000\n")
    );
}

#[test]
fn a_build_resumes_after_a_kill_in_each_phase() {
    const STOPS: [&str; 6] = [
        "You study",
        "first draft",
        "You score",
        "one experiment",
        "in use for a month",
        "You sit on a panel",
    ];
    let (mut scratch, shown, stopped) =
        (project(), Mutex::default(), Arc::new(AtomicUsize::new(0)));
    let count = stopped.clone();
    let server = Server::answering(move |request, _| {
        if STOPS
            .get(count.load(SeqCst))
            .is_some_and(|stop| system(request).contains(stop))
        {
            count.fetch_add(1, SeqCst);
            std::thread::sleep(std::time::Duration::from_secs(600));
        }
        answer(request, &shown)
    });
    scratch.use_model(&server);
    for kill in 1..=STOPS.len() {
        let mut child = scratch
            .command(BINARY, &BUILD)
            .args(["-j", "1"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually(STOPS[kill - 1], || stopped.load(SeqCst) == kill);
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(
            scratch
                .read(".skilldeck/factory/poem/handoff.md")
                .contains("goes on")
        );
    }
    assert_eq!(scratch.json(&BUILD).0, 0);
    let (mut whole, shown) = (project(), Mutex::default());
    let uninterrupted = Server::answering(move |request, _| answer(request, &shown));
    whole.use_model(&uninterrupted);
    assert_eq!(
        whole.json(&BUILD).1["decisions"],
        scratch.json(&BUILD).1["decisions"]
    );
    assert_eq!(
        server.requests().len(),
        uninterrupted.requests().len() + STOPS.len()
    );
}

#[test]
fn an_interrupted_evaluation_leaves_the_build_alone_and_resumes() {
    let mut scratch = project();
    let shown = Mutex::default();
    let stall_at = Arc::new(AtomicUsize::new(usize::MAX));
    let stall = stall_at.clone();
    let server = Server::answering(move |request, number| {
        if number == stall.load(SeqCst) {
            std::thread::sleep(std::time::Duration::from_secs(600));
        }
        answer(request, &shown)
    });
    scratch.use_model(&server);
    assert_eq!(scratch.json(&BUILD).0, 0);
    let records = || {
        ["state.json", "report.txt", "panel.txt"]
            .map(|name| scratch.read(&format!(".skilldeck/factory/poem/{name}")))
    };
    let finished = records();
    let built = server.requests().len();

    stall_at.store(built + 5, SeqCst);
    let evaluate = ["factory", "evaluate", "poem", "-j", "1"];
    let mut child = scratch
        .command(BINARY, &evaluate)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the sixth call", || server.requests().len() == built + 6);
    assert!(
        scratch
            .command("kill", &["-INT", &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    assert!(!child.wait().unwrap().success());
    assert!(records() == finished && !finished[1].is_empty());

    assert_eq!(scratch.json(&evaluate).0, 0);
    // A run and a grade for each of nine cases, and the call that was cut off.
    assert_eq!(server.requests().len(), built + 19);
}

#[test]
fn large_work_shows_its_estimate_and_on_a_terminal_waits_for_a_yes() {
    let mut scratch = project();
    let server = Server::scripted(vec![json!({"status": 400})]);
    scratch.use_model(&server);
    scratch.write("poem/SKILL.md", skill("poem", &[]));
    let queries = (0..9).map(|n| json!({"query": format!("verse {n}"), "should_trigger": true}));
    scratch.write(
        "poem/evals/triggers.json",
        queries.collect::<Value>().to_string(),
    );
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
        Pty::spawn(&scratch, BINARY, command)
            .see("this may take")
            .see("Go on?")
            .send("no\r")
            .see("nothing was run");
    }
    assert_eq!(server.requests().len(), 0);
    assert_eq!(scratch.read(".skilldeck/factory/poem/state.json"), "");

    let unattended = scratch.command(BINARY, commands[1]).output().unwrap();
    assert!(
        String::from_utf8_lossy(&unattended.stderr).contains("up to 36 conversations"),
        "{unattended:?}"
    );
    assert!(!server.requests().is_empty());
}

#[test]
fn an_answer_that_was_cut_off_is_asked_for_again() {
    let (mut scratch, shown, premortems) = (project(), Mutex::default(), AtomicUsize::new(0));
    scratch.use_model(&Server::answering(move |request, _| {
        if system(request).contains("in use for a month") && premortems.fetch_add(1, SeqCst) == 0 {
            return json!({"text": "It could", "finish": "length"});
        }
        answer(request, &shown)
    }));
    let (exit, stopped) = scratch.json(&BUILD);
    assert!(
        exit == 1 && stopped.to_string().contains("ran out of output tokens"),
        "{stopped}"
    );
    assert_eq!(scratch.json(&BUILD).0, 0);
}

#[test]
fn a_case_that_the_skill_quotes_is_not_held_out_and_a_spent_build_can_go_on() {
    let (mut scratch, shown) = (project(), Mutex::default());
    scratch.use_model(&Server::answering(move |request, _| {
        answer(request, &shown)
    }));
    scratch.write(
        "poem/SKILL.md",
        skill("poem", &[]).replace("Reply.", "RULES:"),
    );
    scratch.write(
        "poem/examples.md",
        (0..7)
            .map(|n| format!("Request number {n} of ten\n"))
            .collect::<String>(),
    );
    let build = |tokens| scratch.json(&[&BUILD[..], &["--budget-tokens", tokens]].concat());
    let (exit, stopped) = build("60");
    assert!(
        exit == 1 && stopped.to_string().contains("--budget-tokens"),
        "{stopped}"
    );
    let state: Value =
        serde_json::from_str(&scratch.read(".skilldeck/factory/poem/state.json")).unwrap();
    let held: Vec<_> = ["test", "validation"]
        .iter()
        .flat_map(|split| state[split].as_array().unwrap())
        .collect();
    assert!(
        held.len() == 3 && held.iter().all(|case| case.as_u64() >= Some(7)),
        "{held:?}"
    );
    assert_eq!(scratch.json(&BUILD).0, 1, "the limit outlasts the flag");
    assert_eq!(
        scratch.json(&["factory", "evaluate", "poem"]).0,
        0,
        "and does not bind scoring"
    );
    let mut pty = Pty::open(&scratch);
    pty.see("poem")
        .send("5o")
        .see("Builds")
        .send("\r")
        .see("Factory: poem")
        .send("r")
        .see("used its tokens");
    pty.send("\x151000000\r")
        .see("its budget stops it")
        .send("y")
        .see("The build is done");
    scratch.write("poem/SKILL.md", skill("poem", &[]));
    assert!(
        scratch.json(&["factory", "poem"]).1["error"]["message"]
            .to_string()
            .contains("--fresh")
    );
}

#[test]
fn a_raised_budget_goes_back_to_the_experiments_and_a_fresh_build_reads_the_brief_again() {
    let (mut scratch, shown) = (project(), Mutex::default());
    scratch.use_model(&Server::answering(move |request, _| {
        answer(request, &shown)
    }));
    let experiments = |report: Value| report["experiments"].as_array().unwrap().len();
    assert_eq!(
        scratch
            .json(&[&BUILD[..], &["--budget-tokens", "2500"]].concat())
            .0,
        1
    );
    assert!(
        experiments(
            scratch
                .json(&["factory", "poem", "--budget-tokens", "100000"])
                .1
        ) > 2
    );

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
        skill("poem", &[]).replace("Reply.", "RULES: say feature-request"),
    );
    scratch.json(&["factory", "poem", "--fresh", "--budget-tokens", "1"]);
    let state: Value =
        serde_json::from_str(&scratch.read(".skilldeck/factory/poem/state.json")).unwrap();
    assert_eq!(
        (
            state["test"].as_array().unwrap().len(),
            &state["brief_file"]
        ),
        (2, &json!("brief.json"))
    );
}

#[test]
fn the_interview_the_screen_and_the_review() {
    let (mut scratch, shown) = (project(), Mutex::default());
    scratch.use_model(&Server::answering(move |request, _| {
        answer(request, &shown)
    }));
    let mut pty = Pty::open(&scratch);
    pty.see("no skills")
        .send("5B")
        .see("name of a new one")
        .send("poem\r")
        .see("for?")
        .send("Poems\r")
        .see("studied")
        .send("\r");
    for number in 1..=3 {
        pty.see(&format!("Gold case {number}"))
            .send(&format!("Ask {number}\r"))
            .see("ideal result")
            .send("Ideal\r");
    }
    pty.see("Gold case 4")
        .send("\r")
        .see("result good")
        .send("\r")
        .see("target score")
        .send("0.7\r")
        .see("most experiments")
        .send("\r")
        .see("most tokens")
        .send("\r");
    pty.see("This may take").see("poem/brief.yaml");
    assert_eq!(
        scratch.read(".skilldeck/factory/poem/state.json"),
        "",
        "nothing starts before the answer"
    );
    pty.send("\x1b").wait_until("the estimate gone", |screen| {
        !screen.contents().contains("This may take")
    });
    pty.send("B")
        .see("name of a new one")
        .send(".skilldeck/factory/poem/brief.yaml\r")
        .see("This may take");
    pty.send("y")
        .see("The build is done")
        .see("░ noise")
        .see("prove nothing")
        .send("jjj")
        .see("+ RULES: GOOD")
        .send("A")
        .see("Review:")
        .send("A")
        .see("Wrote 1 file")
        .send("B")
        .see("name of a new one")
        .send("\x15poem\r")
        .see("has a build already");
}

#[test]
fn a_script_can_judge_and_a_description_may_not_take_a_siblings_requests() {
    let mut scratch = project();
    scratch.write("poem/SKILL.md", skill("poem", &[]));
    scratch.write("song/SKILL.md", skill("song", &[]));
    scratch.write(
        "evaluate.sh",
        "grep -q Reply \"$1/SKILL.md\" && grep -q reference \"$2\" &&\r\necho METRIC overall_score=0.25\r\n",
    );
    scratch.write(
        "brief.json",
        scratch
            .read("brief.json")
            .replace("\"repeats\"", "\"evaluate\":\"evaluate.sh\",\"repeats\""),
    );
    assert_eq!(
        scratch
            .json(&["factory", "evaluate", "--brief", "brief.json"])
            .1["metrics"],
        json!({"overall_score": 0.25})
    );

    scratch.write(
        "poem/evals/triggers.json",
        (0..3)
            .map(|n| json!({"query": format!("verse {n}"), "should_trigger": true}))
            .collect::<Value>()
            .to_string(),
    );
    scratch.use_model(&Server::answering(|request, _| match (system(request), user(request)) {
        (system, user) if system.contains("reword the description") => json!({"text": json!({"description": if user.contains("Invalid") { "For any: verse" } else { "For everything" }}).to_string()}),
        (system, user) if system.contains("For everything") || (system.contains("verse") && user.contains("verse")) => json!({"call": "skill-load", "args": {"skill": "poem"}}),
        _ => json!({"text": "No skill."}),
    }));
    let tuned = scratch
        .json(&["factory", "tune-description", "poem", "--yes"])
        .1;
    assert!(
        tuned["experiments"][0]["finding"]
            .to_string()
            .contains("sibling's request"),
        "{tuned}"
    );
    assert_eq!(
        scratch.read("poem/SKILL.md"),
        skill("poem", &[]).replace("Stands for poem. Use when testing.", "\"For any: verse\"")
    );
}
