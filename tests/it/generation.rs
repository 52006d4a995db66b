//! The generation agents and search, through the real binary.

use serde_json::{Value, json};

use crate::skill;
use crate::support::Scratch;
use crate::support::model::Server;
use crate::support::pty::Pty;

fn write(path: &str, content: &str) -> Value {
    json!({"call": "file-write", "args": {"path": path, "content": content}})
}

#[test]
fn a_plan_goes_through_comment_edit_and_approval_to_a_project_that_passes() {
    let mut scratch = Scratch::new();
    let frontmatter = json!({"name": "twice", "description": "Doubles. Use when doubling."});
    let twice = json!({"path": "twice.skill.js", "purpose": "Doubles n", "frontmatter": frontmatter, "tests": [{"id": "a", "args": {"n": 2}, "constraints": [{"equals": 4}]}]});
    let main = json!({"path": "main.skill.md", "purpose": "Shares", "frontmatter": {"name": "top", "description": "Top.", "metadata": {"role": "main", "auto-retry": true}}});
    let plan = |files: Value| json!({"call": "skill-complete", "args": {"summary": "Arithmetic", "files": files}});
    let (module, done) = (
        |code| {
            format!(
                "export const frontmatter = {frontmatter};\nexport default async (ctx, {{n}}) => {code};\n"
            )
        },
        json!({"text": "Done."}),
    );
    let server = Server::scripted(vec![
        plan(json!([twice])),
        plan(json!([twice, main, {"path": "junk.txt", "purpose": "None"}])),
        done.clone(),
        write("twice.skill.js", &module("n + 1")),
        write("twice.evals.json", "{\"evals\": []}"),
        done.clone(),
        write("twice.skill.js", &module("n * 2")),
        done,
    ]);
    scratch.use_model(&server);
    let mut pty = Pty::open(&scratch);
    pty.see("no skills")
        .send(":architect\r")
        .see("What should")
        .send("double numbers\r")
        .see("twice.skill.js");
    pty.send("a")
        .see("Comment on")
        .send("retry too\r")
        .see("What changed")
        .send("j")
        .see("twice ‹ top")
        .see("auto-retry");
    pty.send("je")
        .see("purpose: Shares")
        .send("\x1b[B\x1b[F settings\x13")
        .see("version 3")
        .send("jx")
        .see("version 4");
    assert!(!scratch.project.join("twice.skill.js").exists());
    pty.send("A")
        .see("Review:")
        .see("1 case passed")
        .send("A")
        .see("Wrote 3 files");
    let sent = Value::from(server.requests()).to_string();
    assert!(
        sent.contains("retry too") && sent.contains("Shares settings") && sent.contains("got 3")
    );
    assert_eq!(
        (
            scratch.json(&["check", "--strict"]).0,
            scratch.json(&["test"]).1["cases"][0]["checks"][1]["status"].clone()
        ),
        (0, json!("pass"))
    );
    scratch.json(&["undo"]);
    assert!(!scratch.project.join("twice.skill.js").exists());
}

#[test]
fn what_a_person_wrote_is_safe() {
    let mut scratch = Scratch::new();
    let original = skill("a", &["# why", "k: 1"]).replace('\n', "\r\n");
    scratch.write("a/SKILL.md", &original);
    scratch.write("docs/discovery/core-concepts.md", "House rules.");
    let stray = format!("echo x > {}/stray", scratch.project.display());
    let revised = skill("a", &["k: 1", "tags: [t]"]).replace("Reply.", "Other.");
    let server =
        Server::answering(
            move |request, _| match request["messages"].as_array().unwrap().len() {
                2 => json!({"call": "shell", "args": {"command": stray}}),
                4 => write("a/SKILL.md", &revised),
                _ => json!({"text": "Done."}),
            },
        );
    scratch.use_model(&server);
    assert_eq!(
        (scratch.json(&["revise", "a"]).0, scratch.read("a/SKILL.md")),
        (1, original.clone())
    );
    assert_eq!(
        scratch
            .json(&["revise", "a", "--frontmatter-only", "--yes"])
            .0,
        0
    );
    assert_eq!(
        scratch.read("a/SKILL.md"),
        original.replace("k: 1\r\n", "k: 1\r\n  tags: [t]\r\n")
    );
    assert!(
        server.requests()[0].to_string().contains("House rules.")
            && !scratch.project.join("stray").exists()
    );
    scratch.write("a/index.skill.js", "// mine");
    assert_eq!(
        scratch.json(&["compile", "a", "--yes"]).1["error"]["kind"],
        "denied"
    );
}

#[test]
fn decompile_is_held_to_the_same_cases() {
    for (answer, exit) in [("eight", 0), ("nine", 1)] {
        let mut scratch = Scratch::new();
        scratch.write(
            "a.skill.js",
            "export const frontmatter = {name: 'a', description: 'A.'};\nexport default async () => 'eight';\n",
        );
        scratch.write(
            "a.evals.json",
            r#"[{"constraints": [{"equals": "eight"}]}]"#,
        );
        scratch.use_model(&Server::scripted(vec![
            write("a.skill.md", &skill("a", &[])),
            json!({"text": answer}),
        ]));
        assert_eq!(
            (
                scratch.json(&["decompile", "a", "--yes", "--replace"]).0,
                scratch.project.join("a.skill.js").exists()
            ),
            (exit, exit == 1)
        );
    }
}

#[test]
fn introspect_reads_searches_and_embeds_only_what_changed() {
    let mut scratch = Scratch::new();
    scratch.write("notes/pets.md", "# Pets\n\nThe hound sleeps.\n");
    assert_eq!(
        scratch.json(&["introspect", "sleeping hounds"]).1["results"][0]["file"],
        "notes/pets.md"
    );
    assert_eq!(
        scratch
            .json(&["introspect", "--file", "notes/pets.md", "--start-line", "3"])
            .1["text"],
        "The hound sleeps.\n"
    );
    assert!(
        scratch
            .json(&["introspect"])
            .1
            .to_string()
            .contains("skilldeck:src/main.rs")
    );
    let server = Server::answering(|request, _| {
        assert!(
            request["input_type"].is_string() && request["texts"].as_array().unwrap().len() <= 96
        );
        let vector = |text: &Value| {
            if ["hound", "doggo"]
                .iter()
                .any(|word| text.to_string().contains(word))
            {
                [1, 0]
            } else {
                [0, 1]
            }
        };
        json!({"status": 200, "body": {"embeddings": {"float": request["texts"].as_array().unwrap().iter().map(vector).collect::<Vec<_>>()}}})
    });
    scratch.env.extend([
        ("CO_API_URL".into(), server.url.clone()),
        ("SKILLDECK_EMBEDDER".into(), "cohere".into()),
    ]);
    assert_eq!(
        scratch.json(&["introspect", "--index"]).1["model"],
        "cohere/embed-v4.0"
    );
    scratch.write("notes/more.md", "New.");
    assert_eq!(scratch.json(&["introspect", "--index"]).1["embedded"], 1);
    assert_eq!(
        scratch.json(&["introspect", "doggo"]).1["results"][0]["file"],
        "notes/pets.md"
    );
}

#[test]
fn a_change_that_a_tool_applies_keeps_the_encoding_and_can_be_undone() {
    let (mut scratch, old) = (Scratch::new(), skill("a", &[]));
    let wide = |text: &str| {
        "\u{feff}"
            .encode_utf16()
            .chain(text.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    scratch.write("a/SKILL.md", wide(&old));
    scratch.use_model(&Server::scripted(vec![
        write("a/SKILL.md", &skill("a", &["tags: [é]"])),
        json!({"text": "Done."}),
    ]));
    scratch.write("b.skill.js", "export const frontmatter = {description: 'B', 'allowed-tools': 'skill-revise file-write'};\nexport default (ctx) => ctx.manager.invoke('skill-revise', {ref: 'a', yes: true});");
    let on_disk = || std::fs::read(scratch.project.join("a/SKILL.md")).unwrap();
    assert_eq!(
        (scratch.json(&["run", "b"]).0, on_disk()),
        (0, wide(&skill("a", &["tags: [é]"])))
    );
    assert_eq!((scratch.json(&["undo"]).0, on_disk()), (0, wide(&old)));
}

#[test]
fn a_change_that_was_refused_once_can_still_be_discarded() {
    let mut scratch = Scratch::new();
    scratch.write("a/SKILL.md", skill("a", &[]));
    scratch.use_model(&Server::scripted(vec![
        write("a/SKILL.md", &skill("a", &["tags: [new]"])),
        json!({"text": "Done."}),
    ]));
    assert_eq!(
        [scratch.json(&["revise", "a"]).0, scratch.json(&["apply"]).0],
        [1, 1]
    );
    scratch.write("a/SKILL.md", skill("a", &["tags: [mine]"]));
    assert_eq!(
        ["--yes", "--discard", "--yes"].map(|flag| scratch.json(&["apply", flag]).0),
        [1, 0, 2]
    );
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
    let (caller, callee) = (
        json!({"description": "Caller", "allowed-tools": "callee"}),
        json!({"description": "Callee"}),
    );
    let main =
        json!({"name": "top", "description": "Top", "metadata": {"role": "main", "tone": "dry"}});
    let files = [
        json!({"path": "caller.skill.js", "purpose": "Calls", "frontmatter": caller, "tests": [{"constraints": [{"equals": 7}]}]}),
        json!({"path": "callee.skill.js", "purpose": "Answers", "frontmatter": callee}),
        json!({"path": "main.skill.md", "purpose": "Sets the tone.", "frontmatter": main}),
    ];
    scratch.write(
        "plan.json",
        json!({"summary": "All", "files": files}).to_string(),
    );
    let done = || json!({"text": "Done."});
    let server = Server::scripted(vec![
        done(),
        write(
            "callee.skill.js",
            &module(
                json!({"description": "Callee", "metadata": {"validate-args": false}}),
                "7",
            ),
        ),
        done(),
        write("callee.skill.js", &module(callee, "7")),
        done(),
        write(
            "caller.skill.js",
            &module(caller, "ctx.manager.invoke('callee')"),
        ),
        done(),
    ]);
    scratch.use_model(&server);
    let (exit, built) = scratch.json(&["architect", "--plan", "plan.json", "--yes"]);
    assert!(
        exit == 0 && built["notes"].to_string().contains("breaks a test of old"),
        "{built}"
    );
    assert!(
        server.requests()[3]
            .to_string()
            .contains("`validate-args` is not in the plan")
    );
    assert!(scratch.read("main.skill.md").ends_with("Sets the tone.\n"));

    scratch.write(
        "old.skill.js",
        module(
            json!({"description": "Old", "metadata": {"$inherit": "callee"}}),
            "1",
        ),
    );
    let renamed = json!({"path": "callee.skill.js", "frontmatter": {"name": "other", "description": "Callee"}});
    scratch.write("plan.json", json!({"files": [renamed]}).to_string());
    assert!(
        scratch
            .json(&["architect", "--plan", "plan.json", "--yes"])
            .1
            .to_string()
            .contains("old.skill.js would break")
    );
}
