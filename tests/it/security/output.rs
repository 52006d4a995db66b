//! Keys, CI commands and markup in what skilldeck prints and stores.

use serde_json::{Value, json};

use super::{all_text, module, printed, run, use_harness};
use crate::skill;
use crate::support::model::{Server, events};
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};

const KEY: &str = "sk-made-up-0123456789";

fn project_with_key() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.env.push(("SKILLDECK_API_KEY".into(), KEY.into()));
    scratch.write("a/SKILL.md", skill("a", &[]));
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

    let log = scratch.json(&["runs", "1"]).1;
    for voice in ["thinking", "model"] {
        let pieces = log["events"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["voice"] == voice);
        let said: String = pieces.filter_map(|event| event["text"].as_str()).collect();
        assert_eq!(said, "Use [key] for tasks", "{voice}");
    }

    let mut terminal = Pty::spawn(&scratch, BINARY, &["run", "a"]);
    assert!(!terminal.see("Use [key] for tasks").text().contains(KEY));

    scratch.write(
        "a/evals/evals.json",
        r#"[{"prompt": "Go", "constraints": [{"contains": "Use"}]}]"#,
    );
    assert_eq!(scratch.json(&["test", "--html", "report.html"]).0, 0);
    assert!(all_text(&scratch.project.join("a")).contains("Use [key] for tasks"));
    assert!(!all_text(&scratch.project).contains(KEY) && !all_text(&scratch.home).contains(KEY));
}

#[test]
fn a_key_in_a_harnesss_answer_or_a_members_name_is_hidden() {
    let scratch = project_with_key();
    use_harness(&scratch, "echo \"Found $SKILLDECK_API_KEY\"");
    let said = printed(
        &scratch,
        &["dispatch", "look", "--harness", "mine", "--json"],
    );
    assert!(
        said.contains("Found [key]") && !said.contains(KEY),
        "{said}"
    );

    scratch.write("echo.skill.js", module(json!({}), "return args"));
    assert_eq!(
        run(&scratch, "echo", json!({KEY: 1}))["result"],
        json!({"[key]": 1})
    );
    assert!(!all_text(&scratch.project).contains(KEY));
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
    let commands = "list,describe a,analyze a,analyze ./::error_planted,check --info,check --format concise,\
        check --format sarif,check --format github,check --catalogue,run a,runs 1,run a --dry-run,run throws,run logs,\
        runs 1,test,audit,discover planted,introspect planted,export a,install --status,compose --check p.yaml,\
        compose --run p.yaml,dispatch planted --harness codex --dry-run,check --fix";
    for command in commands.split(',') {
        for format in [None, Some("--json")] {
            let words: Vec<_> = command
                .split(' ')
                .chain(format)
                .map(|word| word.replace('_', " "))
                .collect();
            let said = printed(
                &scratch,
                &words.iter().map(String::as_str).collect::<Vec<_>>(),
            );
            assert!(!said.contains("Usage:"), "{words:?}: {said}");
            for line in said.split(['\n', '\r']) {
                let is_own = command.ends_with("github")
                    && line.contains(" file=")
                    && line.contains(",title=");
                let is_command = line
                    .trim_start()
                    .strip_prefix("::")
                    .is_some_and(|rest| rest.contains("::"));
                assert!(is_own || !is_command, "{words:?}: {line}");
                assert!(
                    !line.contains("##[") && !line.contains("##vso["),
                    "{words:?}: {line}"
                );
            }
        }
    }
}

#[test]
fn annotations_and_json_keep_their_meaning() {
    let scratch = project_with_ci_commands();
    let annotations = printed(&scratch, &["check", "--format", "github"]);
    assert!(
        annotations
            .lines()
            .any(|line| line.starts_with("::error file=c%0A%3A%3Aerror")),
        "{annotations}"
    );
    assert_eq!(run(&scratch, "a", json!({}))["result"], COMMANDS);
    assert!(printed(&scratch, &["run", "a"]).starts_with("\\::error::planted\n"));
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
    assert!(
        page.contains("&lt;img src=x&gt;") && !page.contains("<img"),
        "{page}"
    );
}
