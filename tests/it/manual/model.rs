//! `example/model`: the scripted model of the manual's examples.

use serde_json::{Value, json};

use crate::items;
use crate::support::model::{call, say};

const RENAMED_FLAG: &str = "feat(cli): rename --out to --output\n\n\
    BREAKING CHANGE: --out is gone. Use --output wherever you passed --out.";

/// Words of a request, and what the `commit-message` or the `changelog` skill answers to it.
const ANSWERS: [(&str, &str); 7] = [
    (
        "APP-212",
        "### Added\n\n- You can now export a report as a CSV file.",
    ),
    ("CSV", "feat(reports): add CSV export"),
    ("empty file", "fix(importer): handle an empty file"),
    ("--out flag", RENAMED_FLAG),
    ("login", "fix(auth): keep the session after a login"),
    ("shorter", "fix(auth): keep the session"),
    ("README", "docs(readme): correct the install command"),
];

/// Tells which agent is asking by a phrase of its instructions.
pub fn answer(request: &Value) -> Value {
    let messages = items(&request["messages"]);
    let system = messages[0]["content"].as_str().unwrap();
    let last = messages.last().unwrap();
    let said = last["content"].as_str().unwrap_or_default();
    if system.contains("You grade the work") {
        grade(said)
    } else if system.contains("You score an output") {
        say(r#"{"score": 8}"#)
    } else if system.starts_with("# Commit message") || system.starts_with("# Changelog") {
        let (_, answer) = ANSWERS
            .iter()
            .find(|(words, _)| said.contains(words))
            .unwrap();
        say(answer)
    } else if system.contains("capable general assistant") {
        choose_or_answer(system, said)
    } else if last["role"] == "tool" {
        say("The description now names the words that people use.")
    } else {
        let edit = json!({
            "path": "shipping/skills/pr-summary/SKILL.md",
            "old_text": "Use when opening a pull request.",
            "new_text": "Use when opening a pull request, or asked for a PR description.",
        });
        call("file-edit", edit)
    }
}

fn grade(work: &str) -> Value {
    let quote = "Use --output wherever you passed --out";
    let reason = "Only a footer that names the new flag tells users what to type.";
    let grade = json!({"n": 1, "reason": reason, "basis": "quote", "quote": quote, "passed": work.contains(quote)});
    say(json!({"grades": [grade]}).to_string())
}

/// With no skill on offer, it knows nothing of the team's conventions.
fn choose_or_answer(system: &str, request: &str) -> Value {
    let load = |skill: &str| call("skill-load", json!({"skill": skill}));
    if !system.contains("- commit-message:") || request.contains("undo") {
        say("Update the code")
    } else if request.contains("changelog") {
        load("changelog")
    } else {
        load("commit-message")
    }
}
