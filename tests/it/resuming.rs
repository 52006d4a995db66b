//! Work that was paid for survives a failure, a limit and a kill.

mod takeover;

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::model::{Server, call, hang, http_error, say, write_file};
use crate::support::pty::Pty;
use crate::{assert_contains, eventually, kill, skill};

const REVISE: [&str; 3] = ["revise", "a", "--yes"];

fn list_files() -> Value {
    call("file-list", json!({}))
}

fn done() -> Value {
    say("Done.")
}

/// A failure that is not tried again.
fn refusal() -> Value {
    http_error(400)
}

fn revised() -> String {
    skill("a", &["topic: new"])
}

/// A project with the skill `a`, and a model that plays these turns.
fn project(turns: Vec<Value>) -> (Scratch, Server) {
    let mut scratch = Scratch::new();
    let server = Server::scripted(turns);
    scratch.skill_in("a");
    scratch.use_model(&server);
    (scratch, server)
}

/// The paths of the change that waits for review.
fn waiting(scratch: &Scratch) -> Vec<String> {
    let shown = scratch.json(&["apply"]);
    let Some(changes) = shown["changes"].as_array() else {
        return Vec::new();
    };
    changes
        .iter()
        .map(|change| change["path"].as_str().unwrap().into())
        .collect()
}

#[test]
fn after_a_provider_failure_the_edit_waits_and_the_same_command_goes_on() {
    let (scratch, server) = project(vec![
        write_file("a/SKILL.md", &revised()),
        list_files(),
        refusal(),
        done(),
    ]);
    let failed = scratch.expect_exit(3, &REVISE);
    let message = failed["error"]["message"].as_str().unwrap();
    assert_contains(message, "skilldeck apply");
    assert_contains(message, "same command");
    assert_eq!(
        scratch.read("a/SKILL.md"),
        skill("a", &[]),
        "--yes does not accept unfinished work"
    );
    assert_eq!(waiting(&scratch), ["a/SKILL.md"]);
    Pty::open(&scratch)
        .see("Cascade")
        .send(":review<enter>")
        .see("unfinished revision of a")
        .see("topic: new");

    scratch.write(
        "unrelated.txt",
        "This is listed in the agent's first message.",
    );
    scratch.expect_exit(0, &REVISE);
    assert_eq!(server.request_count(), 4);
    assert_eq!(scratch.read("a/SKILL.md"), revised());
    assert_eq!(
        waiting(&scratch),
        [""; 0],
        "the result replaces the unfinished change"
    );
}

#[test]
fn the_turn_limit_and_a_spending_limit_lose_nothing() {
    for (config, flags, kind) in [
        ("[limits]\nagent_turns = 2\n", &[][..], "limit"),
        ("", &["--max-tokens", "50"][..], "budget"),
    ] {
        let (scratch, server) = project(vec![
            write_file("a/SKILL.md", &revised()),
            list_files(),
            list_files(),
            done(),
        ]);
        scratch.configure(config);
        let command = [&REVISE[..], flags].concat();
        let failed = scratch.expect_exit(1, &command);
        assert_eq!(failed["error"]["kind"], kind, "{failed}");
        assert_eq!(waiting(&scratch), ["a/SKILL.md"]);
        scratch.expect_exit(0, &command);
        assert_eq!(server.request_count(), 4);
    }
}

#[test]
fn a_killed_run_is_replayed_in_a_new_copy() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    let text = revised().replace("Reply.", "Reply in {{work}}.");
    let content = text.clone();
    let server = Server::answering(move |request, number| {
        if number == 1 {
            hang();
        }
        let system = request["messages"][0]["content"].as_str().unwrap();
        let (_, from_folder) = system.split_once("The working folder is ").unwrap();
        let copy = from_folder.lines().next().unwrap().trim_end_matches('.');
        if number == 0 {
            write_file(&format!("{copy}/a/SKILL.md"), &content)
        } else {
            done()
        }
    });
    scratch.use_model(&server);
    let temporary = scratch.home.clone();
    scratch.set_env("TMPDIR", temporary.display());
    let child = scratch.start(&REVISE);
    eventually("the second call", || server.request_count() == 2);
    kill(child);
    scratch.expect_exit(0, &REVISE);
    assert_eq!(server.request_count(), 3);
    assert_eq!(scratch.read("a/SKILL.md"), text);
}

#[test]
fn an_edit_of_the_skill_or_the_fresh_flag_starts_over() {
    for is_edited in [true, false] {
        let (scratch, _server) = project(vec![
            write_file("a/SKILL.md", &revised()),
            refusal(),
            done(),
        ]);
        scratch.expect_exit(3, &REVISE);
        let mut command = REVISE.to_vec();
        if is_edited {
            scratch.write("a/SKILL.md", skill("a", &["tags: [mine]"]));
        } else {
            command.push("--fresh");
        }
        let outcome = scratch.expect_exit(0, &command);
        assert_eq!(outcome["changes"], json!([]), "{outcome}");
    }
}

#[test]
fn an_agent_that_gave_up_is_asked_anew_and_leaves_nothing() {
    let (scratch, server) = project(vec![done()]);
    for calls in [3, 6] {
        assert_eq!(
            scratch.json(&["compile", "a", "--yes"])["error"]["kind"],
            "invalid_result"
        );
        assert_eq!(server.request_count(), calls);
    }
    assert_eq!(waiting(&scratch), [""; 0]);
}

#[test]
fn a_module_that_was_not_written_again_is_not_offered_for_deletion() {
    let (scratch, _server) = project(vec![list_files(), refusal()]);
    scratch.write(
        "a/index.skill.js",
        "// @generated source-hash:0000000000000000\nexport default () => 1;\n",
    );
    scratch.expect_exit(3, &["compile", "a", "--yes"]);
    assert_eq!(waiting(&scratch), [""; 0]);
}

#[test]
fn the_cases_that_check_the_work_are_not_paid_for_twice() {
    let mut scratch = Scratch::new();
    scratch.write(
        "a.skill.js",
        "export const frontmatter = {name: 'a', description: 'A.'};\nexport default () => 'x';",
    );
    let case = |id: u8| {
        json!({
            "id": id,
            "prompt": format!("Case {id}"),
            "constraints": [{"equals": "x"}],
        })
    };
    scratch.write("a.evals.json", json!([case(1), case(2)]).to_string());
    let x = || say("x");
    let server = Server::scripted(vec![
        write_file("a.skill.md", &skill("a", &[])),
        done(),
        x(),
        refusal(),
        x(),
    ]);
    scratch.use_model(&server);
    let command = ["decompile", "a", "--replace", "--yes", "-j", "1"];
    scratch.expect_exit(3, &command);
    assert_eq!(
        waiting(&scratch),
        ["a.skill.md"],
        "the module stays until the markdown has passed"
    );
    scratch.expect_exit(0, &command);
    assert_eq!(server.request_count(), 5);
}

#[test]
fn a_baseline_is_taken_once() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    let is_down = Arc::new(AtomicBool::new(true));
    let down = is_down.clone();
    let server = Server::answering(move |request, _| {
        let is_agent = request.to_string().contains("You revise a skill");
        if is_agent && down.load(SeqCst) {
            refusal()
        } else {
            done()
        }
    });
    scratch.use_model(&server);
    let command = ["revise", "a", "--live", "--yes"];
    scratch.expect_exit(3, &command);
    let paid = server.request_count();
    is_down.store(false, SeqCst);
    scratch.expect_exit(0, &command);
    assert!(paid > 3);
    assert_contains(&server.requests()[paid], "You revise a skill");
}

#[test]
fn architect_keeps_its_plan_and_the_files_that_it_wrote() {
    let about = "Stands for b. Use when testing.";
    let frontmatter = json!({"name": "b", "description": about});
    let files = json!([
        {"path": "notes.txt", "purpose": "Notes"},
        {"path": "b/SKILL.md", "purpose": "Replies", "frontmatter": frontmatter},
    ]);
    let plan = call("skill-complete", json!({"summary": "Two", "files": files}));
    let b = format!("---\nname: b\ndescription: {about}\n---\nReply.\n");
    let (scratch, server) = project(vec![
        plan,
        write_file("notes.txt", "Notes"),
        done(),
        refusal(),
        write_file("b/SKILL.md", &b),
        done(),
    ]);
    let command = ["architect", "two files", "--yes"];
    scratch.expect_exit(3, &command);
    assert_eq!(
        waiting(&scratch),
        ["notes.txt"],
        "an outline is not the agent's work"
    );
    scratch.expect_exit(0, &command);
    assert_eq!(server.request_count(), 6);
    assert_eq!(scratch.read("notes.txt"), "Notes");
    assert_eq!(scratch.read("b/SKILL.md"), b);
}

#[test]
fn a_file_that_the_user_writes_meanwhile_is_a_conflict() {
    let module =
        "export const frontmatter = {name: 'a', description: 'A.'};\nexport default () => 1;\n";
    for (command, path, content) in [
        ("revise", "a/SKILL.md", revised()),
        ("compile", "a/index.skill.js", module.into()),
    ] {
        let mut scratch = Scratch::new();
        scratch.skill_in("a");
        let file = scratch.project.join(path);
        scratch.use_model(&Server::answering(move |_, number| {
            fs::write(&file, "Mine").unwrap();
            if number == 0 {
                write_file(path, &content)
            } else {
                done()
            }
        }));
        let refused = scratch.expect_exit(1, &[command, "a", "--yes"]);
        assert_contains(&refused, "has changed since");
        assert_eq!(scratch.read(path), "Mine");
    }
}
