//! The agents that write skills: architect, revise, compile and decompile.

use std::fs;
use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::model::{Server, call, say, write_file};
use crate::support::pty::Pty;
use crate::{assert_contains, items, skill};

#[test]
fn a_plan_goes_through_comment_edit_and_approval_to_a_project_that_passes() {
    let mut scratch = Scratch::new();
    let frontmatter = json!({"name": "twice", "description": "Doubles. Use when doubling."});
    let twice = json!({
        "path": "twice.skill.js",
        "purpose": "Doubles n",
        "frontmatter": frontmatter,
        "tests": [{"id": "a", "args": {"n": 2}, "constraints": [{"equals": 4}]}],
    });
    let main = json!({
        "path": "main.skill.md",
        "purpose": "Shares",
        "frontmatter": {
            "name": "top",
            "description": "Top.",
            "metadata": {"role": "main", "auto-retry": true},
        },
    });
    let plan = |files: Value| {
        call(
            "skill-complete",
            json!({"summary": "Arithmetic", "files": files}),
        )
    };
    let module = |code| {
        format!(
            "export const frontmatter = {frontmatter};\n\
             export default async (ctx, {{n}}) => {code};\n"
        )
    };
    let server = Server::scripted(vec![
        plan(json!([twice])),
        plan(json!([twice, main, {"path": "junk.txt", "purpose": "None"}])),
        say("Done."),
        write_file("twice.skill.js", &module("n + 1")),
        write_file("twice.evals.json", "{\"evals\": []}"),
        say("Done."),
        write_file("twice.skill.js", &module("n * 2")),
        say("Done."),
    ]);
    scratch.use_model(&server);
    let mut pty = Pty::open(&scratch);
    pty.see("no skills")
        .send(":architect<enter>")
        .see("What should")
        .send("double numbers<enter>")
        .see("twice.skill.js");
    pty.send("a")
        .see("Comment on")
        .send("retry too<enter>")
        .see("What changed")
        .send("j")
        .see("twice ‹ top")
        .see("auto-retry");
    pty.send("je")
        .see("purpose: Shares")
        .send("<down><end> settings<ctrl-s>")
        .see("version 3")
        .send("jx")
        .see("version 4");
    assert!(!scratch.exists("twice.skill.js"));
    pty.send("A")
        .see("Review:")
        .see("1 case passed")
        .send("A")
        .see("Wrote 3 files");
    let sent = Value::from(server.requests()).to_string();
    assert_contains(&sent, "retry too");
    assert_contains(&sent, "Shares settings");
    assert_contains(&sent, "got 3");
    scratch.expect_exit(0, &["check", "--strict"]);
    assert_eq!(
        scratch.json(&["test"])["cases"][0]["checks"][1]["status"],
        "pass"
    );
    scratch.json(&["undo"]);
    assert!(!scratch.exists("twice.skill.js"));
}

#[test]
fn what_a_person_wrote_is_safe() {
    let mut scratch = Scratch::new();
    let original = skill("a", &["# why", "k: 1"]).replace('\n', "\r\n");
    scratch.write("a/SKILL.md", &original);
    scratch.write("docs/discovery/core-concepts.md", "House rules.");
    let stray = format!("echo x > {}/stray", scratch.project.display());
    let revised = skill("a", &["k: 1", "tags: [t]"]).replace("Reply.", "Other.");
    let server = Server::answering(move |request, _| match items(&request["messages"]).len() {
        2 => call("shell", json!({"command": stray})),
        4 => write_file("a/SKILL.md", &revised),
        _ => say("Done."),
    });
    scratch.use_model(&server);
    scratch.expect_exit(1, &["revise", "a"]);
    assert_eq!(scratch.read("a/SKILL.md"), original);
    scratch.expect_exit(0, &["revise", "a", "--frontmatter-only", "--yes"]);
    assert_eq!(
        scratch.read("a/SKILL.md"),
        original.replace("k: 1\r\n", "k: 1\r\n  tags: [t]\r\n")
    );
    assert_contains(&server.requests()[0], "House rules.");
    assert!(!scratch.exists("stray"));
    scratch.write("a/index.skill.js", "// mine");
    assert_eq!(
        scratch.json(&["compile", "a", "--yes"])["error"]["kind"],
        "denied"
    );
}

#[test]
fn decompile_is_held_to_the_same_cases() {
    for (answer, exit, keeps_module) in [("eight", 0, false), ("nine", 1, true)] {
        let mut scratch = Scratch::new();
        scratch.write(
            "a.skill.js",
            "export const frontmatter = {name: 'a', description: 'A.'};\n\
             export default async () => 'eight';\n",
        );
        scratch.write(
            "a.evals.json",
            r#"[{"constraints": [{"equals": "eight"}]}]"#,
        );
        scratch.use_model(&Server::scripted(vec![
            write_file("a.skill.md", &skill("a", &[])),
            say(answer),
        ]));
        scratch.expect_exit(exit, &["decompile", "a", "--yes", "--replace"]);
        assert_eq!(scratch.exists("a.skill.js"), keeps_module);
    }
}

fn utf_16(text: &str) -> Vec<u8> {
    let with_mark = format!("\u{feff}{text}");
    with_mark
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn a_change_that_a_tool_applies_keeps_the_encoding_and_can_be_undone() {
    let mut scratch = Scratch::new();
    let old = skill("a", &[]);
    scratch.write("a/SKILL.md", utf_16(&old));
    scratch.use_model(&Server::scripted(vec![
        write_file("a/SKILL.md", &skill("a", &["tags: [é]"])),
        say("Done."),
    ]));
    scratch.write(
        "b.skill.js",
        "export const frontmatter = {
           description: 'B', 'allowed-tools': 'skill-revise file-write',
         };
         export default (ctx) => ctx.manager.invoke('skill-revise', {ref: 'a', yes: true});",
    );
    let on_disk = || fs::read(scratch.project.join("a/SKILL.md")).unwrap();
    scratch.expect_exit(0, &["run", "b"]);
    assert_eq!(on_disk(), utf_16(&skill("a", &["tags: [é]"])));
    scratch.expect_exit(0, &["undo"]);
    assert_eq!(on_disk(), utf_16(&old));
}

#[test]
fn a_change_that_was_refused_once_can_still_be_discarded() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    scratch.use_model(&Server::scripted(vec![
        write_file("a/SKILL.md", &skill("a", &["tags: [new]"])),
        say("Done."),
    ]));
    scratch.expect_exit(1, &["revise", "a"]);
    scratch.expect_exit(1, &["apply"]);
    scratch.write("a/SKILL.md", skill("a", &["tags: [mine]"]));
    scratch.expect_exit(1, &["apply", "--yes"]);
    scratch.expect_exit(0, &["apply", "--discard"]);
    scratch.expect_exit(2, &["apply", "--yes"]);
}

#[test]
fn architect_writes_callees_first_adds_nothing_unapproved_and_names_what_it_breaks() {
    let module = |frontmatter: Value, body: &str| {
        format!("export const frontmatter = {frontmatter};\nexport default async (ctx) => {body};")
    };
    let mut scratch = Scratch::new();
    scratch.write(
        "old.skill.js",
        module(
            json!({"description": "Old"}),
            "ctx.locals.config.tone ?? 'none'",
        ),
    );
    scratch.write(
        "old.evals.json",
        r#"[{"id": 1, "constraints": [{"equals": "none"}]}]"#,
    );
    let caller = json!({"description": "Caller", "allowed-tools": "callee"});
    let callee = json!({"description": "Callee"});
    let main =
        json!({"name": "top", "description": "Top", "metadata": {"role": "main", "tone": "dry"}});
    let files = [
        json!({
            "path": "caller.skill.js",
            "purpose": "Calls",
            "frontmatter": caller,
            "tests": [{"constraints": [{"equals": 7}]}],
        }),
        json!({"path": "callee.skill.js", "purpose": "Answers", "frontmatter": callee}),
        json!({"path": "main.skill.md", "purpose": "Sets the tone.", "frontmatter": main}),
    ];
    scratch.write(
        "plan.json",
        json!({"summary": "All", "files": files}).to_string(),
    );

    let server = Server::scripted(vec![
        say("Done."),
        write_file(
            "callee.skill.js",
            &module(
                json!({"description": "Callee", "metadata": {"validate-args": false}}),
                "7",
            ),
        ),
        say("Done."),
        write_file("callee.skill.js", &module(callee, "7")),
        say("Done."),
        write_file(
            "caller.skill.js",
            &module(caller, "ctx.manager.invoke('callee')"),
        ),
        say("Done."),
    ]);
    scratch.use_model(&server);
    let built = scratch.expect_exit(0, &["architect", "--plan", "plan.json", "--yes"]);
    assert_contains(&built["notes"], "breaks a test of old");
    assert_contains(&server.requests()[3], "`validate-args` is not in the plan");
    assert!(scratch.read("main.skill.md").ends_with("Sets the tone.\n"));

    scratch.write(
        "old.skill.js",
        module(
            json!({"description": "Old", "metadata": {"$inherit": "callee"}}),
            "1",
        ),
    );
    let renamed = json!({
        "path": "callee.skill.js",
        "frontmatter": {"name": "other", "description": "Callee"},
    });
    scratch.write("plan.json", json!({"files": [renamed]}).to_string());
    assert_contains(
        scratch.json(&["architect", "--plan", "plan.json", "--yes"]),
        "old.skill.js would break",
    );
}

#[test]
fn the_screen_follows_a_build_keeps_what_passed_and_lands_on_the_new_skill() {
    let mut scratch = Scratch::new();
    let frontmatter =
        json!({"name": "tides", "description": "Stands for tides. Use when testing."});
    let files = json!([
        {"path": "tides/SKILL.md", "purpose": "Reads a log.", "frontmatter": frontmatter},
        {"path": "tides/references/a.md", "purpose": "Explains."},
        {"path": "tides/scripts/b.sh", "purpose": "Counts."},
    ]);
    scratch.write(
        "plan.yaml",
        json!({"summary": "Tides", "files": files}).to_string(),
    );
    let (release, released) = mpsc::channel();
    let released = Mutex::new(released);
    let server = Server::answering(move |request, _| {
        let messages = items(&request["messages"]);
        let task = messages[1]["content"].as_str().unwrap();
        if messages.len() > 2 {
            say("Done.")
        } else if task.contains("file-write: tides/references") {
            released.lock().unwrap().recv().unwrap();
            write_file("tides/references/a.md", "Tides turn.")
        } else if task.contains("file-write: tides/scripts") {
            write_file("tides/scripts/b.sh", "if then")
        } else {
            write_file("tides/SKILL.md", &skill("tides", &[]))
        }
    });
    scratch.use_model(&server);

    let mut pty = Pty::open(&scratch);
    pty.see("no skills")
        .send("4o")
        .see("plan.yaml")
        .send("<enter>");
    pty.see("Cost of building")
        .see("○ tides/SKILL.md")
        .send("A");
    pty.see("▸ writing tides/references/a.md")
        .see("○ waiting tides/SKILL.md");
    release.send(()).unwrap();
    pty.see("Review:").send("A").see("Wrote 1 file");
    pty.see("✓ done    tides/references/a.md")
        .see("✗ failed  tides/scripts/b.sh");
    pty.send("jjj")
        .see("has a syntax error")
        .send("x")
        .see("version 2");

    let calls = server.request_count();
    pty.send("A")
        .see("Review:")
        .send("A")
        .see("Reply.")
        .see("Cascade");
    assert_eq!(
        server.request_count(),
        calls + 2,
        "only the skill is written"
    );
}
