//! Resuming, the shipped workflows, and the Plans screen.

use std::process::Stdio;

use serde_json::json;

use crate::eventually;
use crate::support::model::Server;
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};

/// Each step adds its name to a file, and then waits for the file named `gate`, if it has one.
fn gated() -> Scratch {
    let scratch = Scratch::new();
    let code = "const call = ctx.manager.invoke;
        await call('file-write', {path: 'log/all', content: await call('file-read', {path: 'log/all'}) + name});
        while (gate && !await call('file-read', {path: gate}).catch(() => false)) await new Promise((done) => setTimeout(done, 5));";
    scratch.write("s.skill.js", format!("export const frontmatter = {{'allowed-tools': '#files'}};\nexport default async (ctx, {{name, gate}}) => {{ {code} }};"));
    scratch.write("log/all", "");
    let step = |name, gate: &str| json!({"id": name, "skill": "s", "args": {"name": name, "gate": gate}, "writes": ["log/**"]});
    scratch.write(
        "plan.yaml",
        json!({"steps": [step("A", ""), step("B", "open"), step("C", "")]}).to_string(),
    );
    scratch
}

#[test]
fn a_killed_plan_resumes_without_repeating_a_finished_step() {
    let scratch = gated();
    let mut child = scratch
        .command(BINARY, &["compose", "--run", "plan.yaml"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the second step", || scratch.read("log/all") == "AB");
    child.kill().and_then(|()| child.wait()).unwrap();
    scratch.write("open", "yes");
    assert_eq!(
        (
            scratch
                .json(&["compose", "--run", "plan.yaml", "--resume"])
                .0,
            scratch.read("log/all")
        ),
        (0, "ABBC".into())
    );
}

#[test]
fn the_screen_pauses_cancels_and_resumes() {
    let scratch = gated();
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("4o")
        .see("plan.yaml")
        .send("\r")
        .see("critical")
        .send("A")
        .see("EXECUTING");
    eventually("the second step", || scratch.read("log/all") == "AB");
    pty.send("p").see("Paused");
    scratch.write("open", "yes");
    pty.see("PAUSED")
        .send("\x1b")
        .see("topped")
        .send("A")
        .see("Every step is done");
    assert_eq!(scratch.read("log/all"), "ABC");
}

#[test]
fn the_example_plan_needs_no_model_and_every_workflow_runs() {
    let mut scratch = Scratch::new();
    scratch.json(&["init"]);
    assert_eq!(
        scratch.json(&["compose", "--run", "release.plan.yaml"]).1["steps"][1]["result"]["version"],
        "1.4.0"
    );
    let server = Server::answering(|_, number| json!({"text": format!("report {number}")}));
    scratch.use_model(&server);
    for name in [
        "plan_phase",
        "execute_phase",
        "new_project",
        "debug_issue",
        "verify_work",
    ] {
        assert_eq!(
            scratch
                .json(&[
                    "compose",
                    "the gate",
                    "--workflow",
                    name,
                    "--save-plan",
                    name
                ])
                .1["risks"],
            json!([])
        );
        assert_eq!(scratch.json(&["compose", "--run", name]).0, 0, "{name}");
    }
    let requests = server.requests();
    assert!(
        requests[2].to_string().contains("report 0")
            && !requests[0].to_string().contains("file-write")
            && requests[4].to_string().contains("file-write")
    );
}

const SAVE: &str = "\x13";

/// The workbench, with `plan.yaml` on the Plans screen.
fn open_plan(scratch: &Scratch) -> Pty {
    let mut pty = Pty::open(scratch);
    pty.see("Cascade")
        .send("4o")
        .see("plan.yaml")
        .send("\r")
        .see("version 1");
    pty
}

#[test]
fn adding_the_first_step_keeps_the_plan_and_saving_keeps_an_edit_made_elsewhere() {
    let scratch = gated();
    scratch.write("plan.yaml", "summary: Mine\nbudget: {max_tokens: 7}\n");
    let mut pty = open_plan(&scratch);
    pty.send("n")
        .see("id: new")
        .send(SAVE)
        .see("version 2")
        .send(SAVE)
        .see("Wrote 1 file");
    let saved: serde_json::Value = serde_yaml::from_str(&scratch.read("plan.yaml")).unwrap();
    assert_eq!(
        json!([
            saved["summary"],
            saved["budget"]["max_tokens"],
            saved["steps"][0]["id"]
        ]),
        json!(["Mine", 7, "new"])
    );

    scratch.write("plan.yaml", "summary: Edited elsewhere\n");
    pty.send(SAVE).see("edited since it was opened");
    assert_eq!(scratch.read("plan.yaml"), "summary: Edited elsewhere\n");
}

#[test]
fn steps_that_are_no_list_are_not_replaced() {
    let scratch = gated();
    scratch.write("plan.yaml", "steps: {id: a, skill: s}\n");
    open_plan(&scratch).send("n").see("`steps` is not a list");
}

#[test]
fn a_comment_keeps_the_plans_own_settings() {
    let mut scratch = Scratch::new();
    scratch.write("a/SKILL.md", crate::skill("a", &[]));
    let steps = |id: &str| json!([{"id": id, "skill": "a", "intent": "Reply"}]);
    scratch.write(
        "plan.yaml",
        json!({"budget": {"max_tokens": 765432}, "steps": steps("old")}).to_string(),
    );
    let revision =
        json!({"call": "skill-complete", "args": {"summary": "New", "steps": steps("renamed")}});
    scratch.use_model(&Server::scripted(vec![revision]));
    let mut pty = open_plan(&scratch);
    pty.send("a")
        .see("Comment on")
        .send("rename it\r")
        .see("version 2")
        .send(SAVE)
        .see("Wrote 1 file");
    let saved = scratch.read("plan.yaml");
    assert!(
        saved.contains("renamed") && saved.contains("765432"),
        "{saved}"
    );
}

#[test]
fn the_screen_shows_an_estimate_first_and_holds_a_plan_to_the_configured_limit() {
    let mut scratch = Scratch::new();
    let server = Server::scripted(vec![json!({"text": "Done."})]);
    scratch.use_model(&server);
    scratch.write("a/SKILL.md", crate::skill("a", &[]));
    scratch.write(
        "plan.yaml",
        json!({"steps": [{"id": "one", "skill": "a"}]}).to_string(),
    );

    scratch.write("../home/config.toml", "[limits]\nplan_tokens = 1000\n");
    open_plan(&scratch)
        .send("A")
        .see("Over the [limits] of your config");

    scratch.write("../home/config.toml", "[limits]\nplan_tokens = 200000\n");
    let mut pty = open_plan(&scratch);
    pty.send("A")
        .see("1 step can call the model")
        .see("200,000");
    assert_eq!(server.requests().len(), 0);
    pty.send("y").see("Every step is done");
    assert_eq!(server.requests().len(), 1);
}
