//! The Usage screen, in a pty.

use serde_json::{Value, json};

use super::{Transcript, project, whole_listing};
use crate::support::model::{Server, call, say};
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks};

const ESC: &str = "\x1b";
const SAVE: &str = "\x13";

#[test]
fn a_missed_request_becomes_a_query_that_an_edited_description_passes() {
    let mut scratch = project();
    Transcript::new("missed", 1)
        .lists(&whole_listing())
        .user("Write the changelog in /home/jo/app for jo@corp.io")
        .answers()
        .types("notes")
        .answers()
        .save(&scratch);
    // The model loads the skill only if its description speaks of a changelog.
    let server = Server::answering(|request, _| {
        let is_first_turn = request["messages"][2].is_null();
        if is_first_turn && request["messages"][0].to_string().contains("Changelogs") {
            return call("skill-load", json!({"skill": "notes"}));
        }
        say("Done.")
    });
    scratch.use_model(&server);

    let mut pty = Pty::open(&scratch);
    pty.see("Overview").send("6").see("No log has been read");
    pty.send("A")
        .see("1 likely miss")
        .send("\r")
        .see("the user typed the skill next");
    pty.send("+")
        .see("Trigger query for notes")
        .send(SAVE)
        .see("query “Write");
    let saved: Value = serde_json::from_str(&scratch.read("notes/evals/triggers.json")).unwrap();
    let query = "Write the changelog in ~/app for user@example.com";
    assert_eq!(saved, json!([{"query": query, "should_trigger": true}]));
    assert_eq!(server.request_count(), 0);
    scratch.expect_exit(1, &["test", "notes", "--triggers"]);

    pty.send("6")
        .see("Usage: notes")
        .send("e")
        .see("description: Drafts");
    pty.send("\x1b[F Changelogs too.").send(SAVE).see("Saved");
    assert_contains(
        scratch.read("notes/SKILL.md"),
        "release notes. Changelogs too.",
    );
    // Changes are read in order, so the save has been read once a later skill shows.
    scratch.skill_in("zebra");
    pty.see("zebra");
    pty.send(ESC).see("run").send("6").see("Usage: notes");
    pty.send(".")
        .see("Improve notes")
        .send("\r")
        .see("This may take")
        .send("y");
    pty.see("recall");
    let replayed = scratch.json(&["test", "notes", "--triggers", "--replay"]);
    assert_eq!(replayed["triggers"][0]["recall"], 1.0);
    assert_lacks(json!(server.requests()), "jo@corp.io");
}

#[test]
fn a_skill_that_fires_shows_at_once_and_its_moment_opens_and_becomes_a_case() {
    let scratch = project();
    scratch.json(&["usage", "--yes"]);
    let mut pty = Pty::open(&scratch);
    pty.see("no log names these skills")
        .send("6")
        .see("it shows here");

    let mut log = Transcript::new("live", 0);
    log.lists(&whole_listing())
        .user("Line these up")
        .loads("tables", "Keep the pipes.")
        .answers()
        .save(&scratch);
    pty.see("fired 1×");
    log.user("No, align the numbers right")
        .loads("tables", "Keep the pipes.")
        .save(&scratch);
    pty.see("fired 2×")
        .send("\r")
        .see("Usage: tables")
        .send("j\r");
    pty.see("the skill as it was loaded").see("Here you are.");
    pty.send("\x1b[Hjj\r").see("Keep the pipes.");
    pty.send(ESC)
        .see("to case")
        .send("n")
        .see("New case for tables")
        .send(SAVE)
        .see("case line-these-up");
    let cases: Value = serde_json::from_str(&scratch.read("tables/evals/evals.json")).unwrap();
    assert_eq!(cases["evals"][0]["prompt"], "Line these up");
    assert_contains(&cases["evals"][0], "No, align the numbers right");

    pty.send("1").see("Use      fired 2×").see("unused");
    pty.send(":forget-usage\r")
        .see("Forget usage?")
        .send("y")
        .see("The counts are gone.");
    scratch.expect_exit(2, &["usage"]);
}
