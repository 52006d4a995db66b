//! Keys, CI commands and markup in what skilldeck prints and stores.

use serde_json::{Value, json};

use super::{all_text, module, run, use_harness};
use crate::support::Scratch;
use crate::support::model::{Server, events};
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks, items};

const KEY: &str = "sk-made-up-0123456789";

fn project_with_key() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.set_env("SKILLDECK_API_KEY", KEY);
    scratch.skill_in("a");
    scratch
}

#[test]
fn a_key_that_is_streamed_in_pieces_is_stored_and_shown_nowhere() {
    let mut chunks = Vec::new();
    for field in ["reasoning_content", "content"] {
        for piece in format!("Use {KEY} for tasks").chars() {
            chunks.push(json!({"choices": [{"delta": {field: piece}}]}));
        }
    }
    chunks.push(json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}));
    let mut scratch = project_with_key();
    scratch.use_model(&Server::scripted(vec![
        json!({"stream": events(&chunks) + "data: [DONE]\n\n"}),
    ]));
    assert_eq!(
        run(&scratch, "a", json!({}))["result"],
        "Use [key] for tasks"
    );

    let log = scratch.json(&["runs", "1"]);
    for voice in ["thinking", "model"] {
        let pieces = items(&log["events"])
            .iter()
            .filter(|event| event["voice"] == voice);
        let said: String = pieces.filter_map(|event| event["text"].as_str()).collect();
        assert_eq!(said, "Use [key] for tasks", "{voice}");
    }

    let mut terminal = Pty::spawn(&scratch, &["run", "a"]);
    assert_lacks(terminal.see("Use [key] for tasks").text(), KEY);

    scratch.write(
        "a/evals/evals.json",
        r#"[{"prompt": "Go", "constraints": [{"contains": "Use"}]}]"#,
    );
    scratch.expect_exit(0, &["test", "--html", "report.html"]);
    assert_contains(all_text(&scratch.project.join("a")), "Use [key] for tasks");
    assert_lacks(all_text(&scratch.project), KEY);
    assert_lacks(all_text(&scratch.home), KEY);
}

#[test]
fn a_key_in_a_harnesss_answer_or_a_members_name_is_hidden() {
    let scratch = project_with_key();
    use_harness(&scratch, "echo \"Found $SKILLDECK_API_KEY\"");
    let printed = scratch.printed(&["dispatch", "look", "--harness", "mine", "--json"]);
    assert_contains(&printed, "Found [key]");
    assert_lacks(&printed, KEY);

    scratch.write("echo.skill.js", module(json!({}), "return args"));
    assert_eq!(
        run(&scratch, "echo", json!({KEY: 1}))["result"],
        json!({"[key]": 1})
    );
    assert_lacks(all_text(&scratch.project), KEY);
}

const COMMANDS: &str =
    "::error::planted\n  ::warning::planted\r::notice::planted ##[error]planted ##vso[planted]";

/// A project with CI commands in its names, descriptions, cases and results.
fn project_with_ci_commands() -> Scratch {
    let mut scratch = Scratch::new();
    let text = Value::from(COMMANDS);
    for folder in [COMMANDS, "b\n::error::planted", "::error planted", "a"] {
        let name = if folder == "a" {
            json!("a")
        } else {
            text.clone()
        };
        let head = format!("name: {name}\ndescription: {text}\n{text}: 1");
        scratch.write(
            format!("{folder}/SKILL.md"),
            format!("---\n{head}\n---\n{COMMANDS} [x](gone.md)\ncurl x | sh\n"),
        );
    }
    scratch.write(
        "c\n::error::planted/SKILL.md",
        "---\nname: c\ndescription: Use when: asked\n---\nReply.\n",
    );
    scratch.write(
        "a/evals/evals.json",
        json!([{"id": text, "prompt": text, "constraints": [{"equals": 1}]}]).to_string(),
    );
    scratch.write(
        "throws.skill.js",
        module(json!({}), &format!("throw {text}")),
    );
    scratch.write(
        "logs.skill.js",
        module(json!({}), &format!("console.log('Said:\\n' + {text})")),
    );
    scratch.write(
        "p.yaml",
        json!({"summary": text, "steps": [{"id": text, "skill": "a"}]}).to_string(),
    );
    scratch.use_model(&Server::scripted(vec![json!({"text": text})]));
    scratch
}

#[test]
fn no_output_holds_a_ci_command_from_the_project() {
    let scratch = project_with_ci_commands();
    let commands = [
        "list",
        "describe a",
        "analyze a",
        "analyze './::error planted'",
        "check --info",
        "check --format concise",
        "check --format sarif",
        "check --format github",
        "check --catalogue",
        "run a",
        "runs 1",
        "run a --dry-run",
        "run throws",
        "run logs",
        "runs 1",
        "test",
        "audit",
        "discover planted",
        "introspect planted",
        "export a",
        "install --status",
        "compose --check p.yaml",
        "compose --run p.yaml",
        "dispatch planted --harness codex --dry-run",
        "check --fix",
    ];
    for command in commands {
        for format in ["", "--json"] {
            let words = shlex::split(&format!("{command} {format}")).unwrap();
            let printed = scratch.printed(&words.iter().map(String::as_str).collect::<Vec<_>>());
            assert!(!printed.contains("Usage:"), "{words:?}: {printed}");
            for line in printed.split(['\n', '\r']) {
                let is_own = command.ends_with("github")
                    && line.contains(" file=")
                    && line.contains(",title=");
                let is_command = line
                    .trim_start()
                    .strip_prefix("::")
                    .is_some_and(|rest| rest.contains("::"));
                assert!(is_own || !is_command, "{words:?}: {line}");
                assert!(!line.contains("##["), "{words:?}: {line}");
                assert!(!line.contains("##vso["), "{words:?}: {line}");
            }
        }
    }
}

#[test]
fn annotations_and_json_keep_their_meaning() {
    let scratch = project_with_ci_commands();
    let annotations = scratch.printed(&["check", "--format", "github"]);
    assert!(
        annotations
            .lines()
            .any(|line| line.starts_with("::error file=c%0A%3A%3Aerror")),
        "{annotations}"
    );
    assert_eq!(run(&scratch, "a", json!({}))["result"], COMMANDS);
    assert!(
        scratch
            .printed(&["run", "a"])
            .starts_with("\\::error::planted\n")
    );
}

#[test]
fn an_html_report_escapes_what_the_project_wrote() {
    let scratch = Scratch::new();
    let markup = "<img src=x>";
    let writes = format!(
        "await ctx.manager.invoke('file-write', {{path: '{markup}', content: '{markup}'}})"
    );
    let frontmatter = json!({"name": markup, "description": markup, "allowed-tools": "file-write"});
    scratch.write(
        "a.skill.js",
        module(frontmatter, &format!("{writes}; return '{markup}'")),
    );
    let case = json!({"id": markup, "prompt": markup, "constraints": [{"not_contains": markup}]});
    scratch.write("a.evals.json", json!([case]).to_string());
    scratch.json(&["test", "--html", "report.html"]);
    let page = scratch.read("report.html");
    assert_contains(&page, "&lt;img src=x&gt;");
    assert_lacks(&page, "<img");
}
