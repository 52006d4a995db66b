//! Conversations in the workbench, in a real terminal.

use std::fs;

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::model::{Server, call, hang, say, write_file};
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks, eventually};

fn write_skill(scratch: &Scratch, body: &str) {
    let head = "name: tea\ndescription: Brews. Use when asked for tea.\nallowed-tools: Write";
    scratch.write("tea/SKILL.md", format!("---\n{head}\n---\n{body}\n"));
}

fn project(server: &Server) -> Scratch {
    let mut scratch = Scratch::new();
    write_skill(&scratch, "First text.");
    scratch.use_model(server);
    scratch
}

/// Opens the workbench, and sends the skill a first request.
fn ask(scratch: &Scratch, request: &str) -> Pty {
    let mut pty = Pty::open(scratch);
    pty.see("Cascade")
        .send("r")
        .see("Ask tea")
        .send(request)
        .send("<enter>");
    pty
}

fn question(message: &str) -> Value {
    call("gateway-receive", json!({"message": message}))
}

/// Leaves the composer. A key that follows Esc at once would be read as Alt and that key.
fn leave_composer(pty: &mut Pty) -> &mut Pty {
    pty.see("other keys").send("<esc>").see("to write here")
}

fn last_message(server: &Server) -> Value {
    let request = server.requests().pop().unwrap();
    request["messages"].as_array().unwrap().last().unwrap()["content"].clone()
}

fn system_prompt(server: &Server) -> String {
    server.requests().pop().unwrap()["messages"][0]["content"].to_string()
}

#[test]
fn a_long_question_is_shown_once_as_markdown_and_scrolls_at_80_by_24() {
    let points: Vec<_> = (1..=40)
        .map(|number| format!("- point {number}."))
        .collect();
    let message = format!(
        "**Before** we start:\n\n{}\n\nWhich pot?",
        points.join("\n")
    );
    let server = Server::scripted(vec![
        call(
            "gateway-send",
            json!({"message": message, "choices": ["clay", "glass"]}),
        ),
        call("gateway-receive", json!({})),
        say("Done."),
    ]);
    let scratch = project(&server);
    let mut pty = Pty::spawn_at_size(&scratch, &[], 80, 24);
    pty.see("Cascade")
        .send("r")
        .see("Ask tea")
        .send("Brew<enter>");
    pty.see("pgdn for").see("Before we start:").see("2 glass");
    assert_eq!(pty.text().matches("Before we start").count(), 1);
    assert_lacks(pty.text(), "Which pot?");

    pty.send("<pagedown><pagedown><pagedown>")
        .see("Which pot?")
        .see("2 glass");
    pty.send("<down><enter>").see("Done.");
    assert_eq!(last_message(&server), "glass");
    assert_eq!(pty.text().matches("Which pot?").count(), 1);
    assert_lacks(pty.text(), "gateway");
}

#[test]
fn an_answer_has_several_lines_from_keys_a_paste_and_the_editor() {
    let server = Server::scripted(vec![question("Your notes?"), say("Noted.")]);
    let mut scratch = project(&server);
    scratch.install_program("append", "echo ' and more' >> \"$1\"");
    scratch.set_env("EDITOR", "append");
    let mut pty = ask(&scratch, "Brew");
    pty.see("Your answer").send("wrong<esc>").see("Your answer");
    pty.send("one<ctrl-j>two\\<enter><paste>three\r\nfour</paste>")
        .see("four");
    pty.send("<ctrl-g>")
        .see("four and more")
        .send("<enter>")
        .see("Noted.");
    assert_eq!(last_message(&server), "one\ntwo\nthree\nfour and more");

    pty.see("Reply").send("<up><up>").see("› wrong");
}

#[test]
fn a_question_has_parts_descriptions_and_several_choices() {
    let options = json!([{"label": "Mint", "description": "Cooling"}, "Honey", "Lemon"]);
    let questions = json!([
        {"question": "Add what?", "header": "Extras", "options": options, "multiSelect": true},
        {"question": "How hot?", "options": ["70", "90"]},
    ]);
    let server = Server::scripted(vec![
        call("gateway-receive", json!({"questions": questions})),
        say("Done."),
    ]);
    let scratch = project(&server);
    let mut pty = ask(&scratch, "Brew");
    pty.see("Extras, 1 of 2").see("[ ] Mint  Cooling");
    pty.send(" <down><down> ginger<enter>")
        .see("2 of 2")
        .send("2<enter>")
        .see("Done.");
    assert_eq!(last_message(&server), "Mint, Lemon, ginger\n90");
}

#[test]
fn a_branch_after_an_edit_has_the_new_skill_and_the_files_of_that_turn() {
    let server = Server::scripted(vec![
        write_file("early.txt", "sencha\n"),
        say("Good choice."),
        write_file("late.txt", "long\n"),
        say("Ten minutes."),
        call("file-list", json!({})),
        say("One minute."),
    ]);
    let scratch = project(&server);
    let mut pty = ask(&scratch, "I have sencha");
    pty.see("+ sencha")
        .see("Reply")
        .send("How long?<enter>")
        .see("2 files made");
    assert!(!scratch.exists("early.txt"));

    write_skill(&scratch, "Second text.");
    leave_composer(pty.see("Second text."))
        .send(",")
        .see("turn 2")
        .send("<enter>");
    pty.see("1 file made").send("<enter>").see("One minute.");
    pty.see("the skill changed here: tea/SKILL.md");
    assert_contains(system_prompt(&server), "Second text.");
    let sent = server.requests().pop().unwrap().to_string();
    for (text, is_sent) in [
        ("Good choice.", true),
        ("How long?", true),
        ("Ten minutes", false),
        ("late.txt", false),
    ] {
        assert_eq!(sent.contains(text), is_sent, "{text}");
    }
    assert_eq!(last_message(&server), "[\"early.txt\"]");

    leave_composer(&mut pty)
        .send("|")
        .see("Beside this")
        .send("<enter>");
    pty.see("Ten minutes.")
        .see("One minute.")
        .see("tea, branch");
    pty.send("Y")
        .see("Made in the scratch")
        .send("<enter>")
        .see("╭ early.txt");
    pty.send("s").see("keep 1 file").send("A");
    eventually("the file is kept", || {
        scratch.read("early.txt") == "sencha\n"
    });
}

#[test]
fn an_answer_goes_to_the_edited_skill_and_can_be_taken_back() {
    let server = Server::scripted(vec![
        question("Which pot?"),
        say("Clay it is."),
        say("Glass it is."),
    ]);
    let scratch = project(&server);
    let mut pty = ask(&scratch, "Brew");
    pty.see("? tea asks");
    write_skill(&scratch, "Second text.");
    pty.see("the skill changed here")
        .see("Your answer")
        .send("clay<enter>")
        .see("Clay it is.");
    assert_contains(system_prompt(&server), "Second text.");
    assert_eq!(server.request_count(), 2);

    leave_composer(pty.see("Reply"))
        .send(",")
        .see("an answer")
        .send("<enter>");
    pty.see("Your answer")
        .send("glass<enter>")
        .see("Glass it is.");
    assert_eq!(last_message(&server), "glass");
    assert_lacks(server.requests().pop().unwrap(), "clay");
}

#[test]
fn a_conversation_that_was_killed_at_a_question_goes_on_and_becomes_a_case() {
    let server = Server::scripted(vec![
        say("Good choice."),
        question("Which pot?"),
        say("One minute."),
    ]);
    let scratch = project(&server);
    scratch.write("leaves.csv", "sencha,2");
    let mut pty = ask(&scratch, "I have @lea<tab>");
    pty.see("attached leaves.csv")
        .see("Reply")
        .send("How long?<enter>")
        .see("? tea asks");
    drop(pty);

    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("o")
        .see("I have @leaves.csv")
        .send("good choice<enter>");
    pty.see("asked again")
        .see("Which pot?")
        .send("clay<enter>")
        .see("One minute.");
    assert_eq!(last_message(&server), "clay");
    assert_contains(server.requests().pop().unwrap(), "Good choice.");
    assert_eq!(scratch.json(&["runs"])["runs"].as_array().unwrap().len(), 1);

    leave_composer(pty.see("Reply"))
        .send("S")
        .see("Wrote 2 files");
    let cases: Value = serde_json::from_str(&scratch.read("tea/evals/evals.json")).unwrap();
    let case = &cases["evals"][0];
    assert_eq!(case["turns"], json!(["I have @leaves.csv ", "How long?"]));
    assert_eq!(
        case["mocks"]["gateway-receive"]["$sequence"],
        json!(["clay"])
    );
    let source = case["files"][0]["source"].as_str().unwrap();
    assert_eq!(scratch.read(&format!("tea/{source}")), "sencha,2");

    pty.send("r");
    eventually("the request is repeated", || server.request_count() == 4);
    assert_contains(last_message(&server), "I have @leaves.csv");
}

#[test]
fn tests_run_during_a_conversation_which_esc_leaves_running_and_a_stop_lets_go_on() {
    let server = Server::answering(|_, number| match number {
        0 => say("Recorded."),
        1 => {
            hang();
            Value::Null
        }
        _ => say("At last."),
    });
    let scratch = project(&server);
    scratch.write(
        "tea/evals/evals.json",
        r#"[{"prompt": "Go", "constraints": [{"contains": "Recorded"}]}]"#,
    );
    scratch.expect_exit(0, &["test"]);
    let mut pty = ask(&scratch, "Brew");
    eventually("the model is at work", || server.request_count() == 2);
    leave_composer(&mut pty).send("<esc>").see("/ find");
    pty.send("t")
        .see("1 case: 1 passed")
        .send("q")
        .see("Still running")
        .send("<esc>")
        .see("/ find");
    pty.send("v")
        .see("working…")
        .send("<ctrl-c>")
        .see("Stopped tea");
    pty.send("a")
        .see("Press enter to go on")
        .send("<enter>")
        .see("At last.");
    assert_eq!(last_message(&server), "Brew");
}

#[test]
fn a_request_for_permission_shows_its_diff_and_rings_when_nobody_looks() {
    let edit = json!({"path": "notes.txt", "old_text": "green", "new_text": "black"});
    let server = Server::scripted(vec![call("file-edit", edit), say("Edited.")]);
    let scratch = project(&server);
    fs::remove_dir_all(scratch.project.join("tea")).unwrap();
    scratch.skill_in("tea");
    scratch.write("notes.txt", "*green* tea\n");
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade").send("~r").see("in the project");
    assert!(!pty.has_rung_bell());
    pty.send("<unfocus>Brew<enter>")
        .see("- *green* tea")
        .see("+ *black* tea");
    assert!(pty.has_rung_bell());
    pty.send("<enter>").see("Edited.");
    assert_eq!(scratch.read("notes.txt"), "*black* tea\n");
}

#[test]
fn another_model_and_no_skill_answer_side_by_side() {
    let server = Server::answering(|request, _| {
        let has_skill = request.to_string().contains("First text.");
        say(format!("From {}, skill {has_skill}.", request["model"]))
    });
    let scratch = project(&server);
    let mut pty = ask(&scratch, "Brew");
    leave_composer(pty.see("Reply"))
        .send("|")
        .see("Beside this")
        .send("without<enter>");
    pty.see("skill false").see("skill true");
    pty.send("||")
        .see("Beside this")
        .send("another<enter>")
        .see("The other model");
    pty.send("compat/other<enter>")
        .see("From \"other\", skill true")
        .see("From \"m\", skill true");
}

#[test]
fn a_changed_attachment_comes_again_and_a_message_to_a_broken_skill_stays() {
    let server = Server::answering(|request, _| {
        let last = request["messages"].as_array().unwrap().last().unwrap();
        match last["role"].as_str() {
            Some("tool") => say(format!("It says {}.", last["content"])),
            _ => call("file-read", json!({"path": "a.txt"})),
        }
    });
    let scratch = project(&server);
    scratch.write("a.txt", "green");
    let mut pty = ask(&scratch, "Read @a.txt");
    pty.see("It says \"green\"").see("Reply");
    scratch.write("a.txt", "black");
    scratch.write("tea/SKILL.md", "broken");
    pty.see("1 broken")
        .send("Again @a.txt<enter>")
        .see("cannot run")
        .see("› Again @a.txt");
    write_skill(&scratch, "Second text.");
    pty.see("Second text.")
        .send("<enter>")
        .see("It says \"black\"");
    leave_composer(pty.see("Reply")).send(",").see("turn 2");
    assert_lacks(pty.text(), "turn 3");
}
