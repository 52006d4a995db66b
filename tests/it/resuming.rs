//! Work that was paid for survives a failure, a limit and a kill.

use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use crate::support::model::{Server, events};
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::{eventually, skill};

const REVISE: [&str; 3] = ["revise", "a", "--yes"];

fn write(path: &str, content: &str) -> Value {
    json!({"call": "file-write", "args": {"path": path, "content": content}})
}

fn read() -> Value {
    json!({"call": "file-list", "args": {}})
}

fn done() -> Value {
    json!({"text": "Done."})
}

/// A failure that is not tried again.
fn refusal() -> Value {
    json!({"status": 400})
}

fn revised() -> String {
    skill("a", &["tags: [new]"])
}

/// A project with the skill `a`, and a model that plays these turns.
fn project(turns: Vec<Value>) -> (Scratch, Server) {
    let mut scratch = Scratch::new();
    let server = Server::scripted(turns);
    scratch.write("a/SKILL.md", skill("a", &[]));
    scratch.use_model(&server);
    (scratch, server)
}

/// The paths of the change that waits for review.
fn waiting(scratch: &Scratch) -> Vec<String> {
    let (_, shown) = scratch.json(&["apply"]);
    shown["changes"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|change| change["path"].as_str().unwrap().into())
        .collect()
}

#[test]
fn after_a_provider_failure_the_edit_waits_and_the_same_command_goes_on() {
    let (scratch, server) = project(vec![
        write("a/SKILL.md", &revised()),
        read(),
        refusal(),
        done(),
    ]);
    let (exit, failed) = scratch.json(&REVISE);
    let message = failed["error"]["message"].as_str().unwrap();
    assert!(
        exit == 3 && message.contains("skilldeck apply") && message.contains("same command"),
        "{failed}"
    );
    assert_eq!(
        scratch.read("a/SKILL.md"),
        skill("a", &[]),
        "--yes does not accept unfinished work"
    );
    assert_eq!(waiting(&scratch), ["a/SKILL.md"]);
    Pty::open(&scratch)
        .see("Cascade")
        .send(":review\r")
        .see("unfinished revision of a")
        .see("tags: [new]");

    scratch.write(
        "unrelated.txt",
        "This is listed in the agent's first message.",
    );
    assert_eq!(scratch.json(&REVISE).0, 0);
    assert_eq!(server.requests().len(), 4);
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
            write("a/SKILL.md", &revised()),
            read(),
            read(),
            done(),
        ]);
        scratch.write("../home/config.toml", config);
        let command = [&REVISE[..], flags].concat();
        let (exit, failed) = scratch.json(&command);
        assert!(exit == 1 && failed["error"]["kind"] == kind, "{failed}");
        assert_eq!(waiting(&scratch), ["a/SKILL.md"]);
        assert_eq!(scratch.json(&command).0, 0);
        assert_eq!(server.requests().len(), 4);
    }
}

#[test]
fn a_killed_run_is_replayed_in_a_new_copy() {
    let mut scratch = Scratch::new();
    scratch.write("a/SKILL.md", skill("a", &[]));
    let text = revised().replace("Reply.", "Reply in {{work}}.");
    let content = text.clone();
    let server = Server::answering(move |request, number| {
        if number == 1 {
            std::thread::sleep(std::time::Duration::from_secs(600));
        }
        let system = request["messages"][0]["content"].as_str().unwrap();
        let copy = system
            .split("The working folder is ")
            .nth(1)
            .unwrap()
            .lines()
            .next()
            .unwrap()
            .trim_end_matches('.');
        if number == 0 {
            write(&format!("{copy}/a/SKILL.md"), &content)
        } else {
            done()
        }
    });
    scratch.use_model(&server);
    scratch
        .env
        .push(("TMPDIR".into(), scratch.home.to_str().unwrap().into()));
    let mut child = scratch
        .command(BINARY, &REVISE)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the second call", || server.requests().len() == 2);
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(scratch.json(&REVISE).0, 0);
    assert_eq!(server.requests().len(), 3);
    assert_eq!(scratch.read("a/SKILL.md"), text);
}

#[test]
fn an_edit_of_the_skill_or_the_fresh_flag_starts_over() {
    for is_edited in [true, false] {
        let (scratch, _server) = project(vec![write("a/SKILL.md", &revised()), refusal(), done()]);
        assert_eq!(scratch.json(&REVISE).0, 3);
        let mut command = REVISE.to_vec();
        if is_edited {
            scratch.write("a/SKILL.md", skill("a", &["tags: [mine]"]));
        } else {
            command.push("--fresh");
        }
        let (exit, outcome) = scratch.json(&command);
        assert!(exit == 0 && outcome["changes"] == json!([]), "{outcome}");
    }
}

#[test]
fn an_agent_that_gave_up_is_asked_anew_and_leaves_nothing() {
    let (scratch, server) = project(vec![done()]);
    for calls in [3, 6] {
        assert_eq!(
            scratch.json(&["compile", "a", "--yes"]).1["error"]["kind"],
            "invalid_result"
        );
        assert_eq!(server.requests().len(), calls);
    }
    assert_eq!(waiting(&scratch), [""; 0]);
}

#[test]
fn a_module_that_was_not_written_again_is_not_offered_for_deletion() {
    let (scratch, _server) = project(vec![read(), refusal()]);
    scratch.write(
        "a/index.skill.js",
        "// @generated source-hash:0000000000000000\nexport default () => 1;\n",
    );
    assert_eq!(scratch.json(&["compile", "a", "--yes"]).0, 3);
    assert_eq!(waiting(&scratch), [""; 0]);
}

#[test]
fn the_cases_that_check_the_work_are_not_paid_for_twice() {
    let mut scratch = Scratch::new();
    scratch.write(
        "a.skill.js",
        "export const frontmatter = {name: 'a', description: 'A.'};\nexport default () => 'x';",
    );
    let case = |id: u8| json!({"id": id, "prompt": format!("Case {id}"), "constraints": [{"equals": "x"}]});
    scratch.write("a.evals.json", json!([case(1), case(2)]).to_string());
    let x = || json!({"text": "x"});
    let server = Server::scripted(vec![
        write("a.skill.md", &skill("a", &[])),
        done(),
        x(),
        refusal(),
        x(),
    ]);
    scratch.use_model(&server);
    let command = ["decompile", "a", "--replace", "--yes", "-j", "1"];
    assert_eq!(scratch.json(&command).0, 3);
    assert_eq!(
        waiting(&scratch),
        ["a.skill.md"],
        "the module stays until the markdown has passed"
    );
    assert_eq!(scratch.json(&command).0, 0);
    assert_eq!(server.requests().len(), 5);
}

#[test]
fn a_baseline_is_taken_once() {
    let mut scratch = Scratch::new();
    scratch.write("a/SKILL.md", skill("a", &[]));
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
    assert_eq!(scratch.json(&command).0, 3);
    let paid = server.requests().len();
    is_down.store(false, SeqCst);
    assert_eq!(scratch.json(&command).0, 0);
    assert!(
        paid > 3
            && server.requests()[paid]
                .to_string()
                .contains("You revise a skill")
    );
}

#[test]
fn architect_keeps_its_plan_and_the_files_that_it_wrote() {
    let about = "Stands for b. Use when testing.";
    let files = json!([
        {"path": "notes.txt", "purpose": "Notes"},
        {"path": "b/SKILL.md", "purpose": "Replies", "frontmatter": {"name": "b", "description": about}},
    ]);
    let plan = json!({"call": "skill-complete", "args": {"summary": "Two", "files": files}});
    let b = format!("---\nname: b\ndescription: {about}\n---\nReply.\n");
    let (scratch, server) = project(vec![
        plan,
        write("notes.txt", "Notes"),
        done(),
        refusal(),
        write("b/SKILL.md", &b),
        done(),
    ]);
    let command = ["architect", "two files", "--yes"];
    assert_eq!(scratch.json(&command).0, 3);
    assert_eq!(
        waiting(&scratch),
        ["notes.txt"],
        "an outline is not the agent's work"
    );
    assert_eq!(scratch.json(&command).0, 0);
    assert_eq!(server.requests().len(), 6);
    assert_eq!(
        [scratch.read("notes.txt"), scratch.read("b/SKILL.md")],
        ["Notes", &b]
    );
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
        scratch.write("a/SKILL.md", skill("a", &[]));
        let file = scratch.project.join(path);
        scratch.use_model(&Server::answering(move |_, number| {
            std::fs::write(&file, "Mine").unwrap();
            if number == 0 {
                write(path, &content)
            } else {
                done()
            }
        }));
        let (exit, refused) = scratch.json(&[command, "a", "--yes"]);
        assert!(
            exit == 1 && refused.to_string().contains("has changed since"),
            "{refused}"
        );
        assert_eq!(scratch.read(path), "Mine");
    }
}

/// A turn in a provider's own protocol: reasoning that only its maker can read, some words, and perhaps a call.
fn turn_of(model: &str, makes_call: bool) -> Value {
    let stream = if model.starts_with("anthropic") {
        let mut blocks = vec![
            json!({"type": "redacted_thinking", "data": "SEALED"}),
            json!({"type": "text", "text": "Hm."}),
        ];
        if makes_call {
            blocks.push(
                json!({"type": "tool_use", "id": "toolu_1", "name": "file-list", "input": {}}),
            );
        }
        let start = |(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block});
        blocks
            .into_iter()
            .enumerate()
            .map(start)
            .chain([json!({"type": "message_stop"})])
            .collect()
    } else if model.starts_with("openai") {
        let mut output = vec![
            json!({"type": "reasoning", "encrypted_content": "SEALED"}),
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hm."}]}),
        ];
        if makes_call {
            output.push(json!({"type": "function_call", "call_id": "call_1", "name": "file-list", "arguments": "{}"}));
        }
        vec![json!({"type": "response.completed", "response": {"output": output}})]
    } else {
        let call = json!({"index": 0, "id": "functions.file-list:0", "function": {"name": "file-list", "arguments": ""}});
        let calls = if makes_call { json!([call]) } else { json!([]) };
        vec![
            json!({"choices": [{"delta": {"content": "Hm.", "tool_calls": calls}, "finish_reason": "stop"}]}),
        ]
    };
    json!({"stream": events(&stream)})
}

/// The ids of the call and of its result, from the places where the provider's protocol wants them.
fn call_and_result<'a>(model: &str, request: &'a Value) -> [&'a Value; 2] {
    let last =
        |list: &'a Value, back: usize| list.as_array().unwrap().iter().rev().nth(back).unwrap();
    let messages = &request["messages"];
    if model.starts_with("anthropic") {
        [
            &last(&last(messages, 1)["content"], 0)["id"],
            &last(messages, 0)["content"][0]["tool_use_id"],
        ]
    } else if model.starts_with("openai") {
        [
            &last(&request["input"], 1)["call_id"],
            &last(&request["input"], 0)["call_id"],
        ]
    } else {
        [
            &last(messages, 1)["tool_calls"][0]["id"],
            &last(messages, 0)["tool_call_id"],
        ]
    }
}

#[test]
fn any_provider_can_take_over_from_any_other() {
    const MODELS: [&str; 4] = ["anthropic/m", "openai/m", "openai/other", "compat/m"];
    for (first, second) in MODELS
        .into_iter()
        .flat_map(|first| MODELS.map(|second| (first, second)))
    {
        let (mut scratch, server) = project(vec![
            turn_of(first, true),
            refusal(),
            turn_of(second, false),
        ]);
        for provider in ["ANTHROPIC", "OPENAI"] {
            scratch
                .env
                .push((format!("{provider}_BASE_URL"), server.url.clone()));
            scratch.env.push((
                format!("{provider}_API_KEY"),
                "sk-made-up-0123456789".into(),
            ));
        }
        assert_eq!(scratch.json(&["revise", "a", "--model", first]).0, 3);
        assert_eq!(scratch.json(&["revise", "a", "--model", second]).0, 0);
        let request = &server.requests()[2];
        let [call, result] = call_and_result(second, request);
        assert!(
            call.is_string() && call == result,
            "{first} to {second}: {call} and {result}"
        );
        assert!(
            second == "compat/m" || !call.to_string().contains(['.', ':']),
            "{first} to {second}: {call}"
        );
        let is_own = first == second && first != "compat/m";
        assert_eq!(
            request.to_string().contains("SEALED"),
            is_own,
            "{first} to {second}"
        );
    }
}
