//! The commands that score a skill outside a build: `evaluate` and `tune-description`.

use serde_json::{Value, json};

use super::model::{Poet, system, user};
use super::{project, write_verse_queries};
use crate::support::model::{Server, call, say};
use crate::{assert_contains, items, skill, skill_saying};

/// Proposes a description that takes every request and, told that it is invalid, a narrow one.
fn tune_description(request: &Value) -> Value {
    let system = system(request);
    let user = user(request);
    if system.contains("reword the description") {
        let description = if user.contains("Invalid") {
            "For any: verse"
        } else {
            "For everything"
        };
        return say(json!({"description": description}).to_string());
    }
    let is_about_verse = system.contains("verse") && user.contains("verse");
    if system.contains("For everything") || is_about_verse {
        return call("skill-load", json!({"skill": "poem"}));
    }
    say("No skill.")
}

#[test]
fn a_script_can_judge_and_a_description_may_not_take_a_siblings_requests() {
    let mut scratch = project();
    scratch.skill_in("poem");
    scratch.skill_in("song");
    scratch.write(
        "evaluate.sh",
        "grep -q Reply \"$1/SKILL.md\" && grep -q reference \"$2\" &&\r\n\
         echo METRIC overall_score=0.25\r\n",
    );
    scratch.write(
        "brief.json",
        scratch
            .read("brief.json")
            .replace("\"repeats\"", "\"evaluate\":\"evaluate.sh\",\"repeats\""),
    );
    assert_eq!(
        scratch.json(&["factory", "evaluate", "--brief", "brief.json"])["metrics"],
        json!({"overall_score": 0.25})
    );

    write_verse_queries(&scratch, 3);
    scratch.use_model(&Server::answering(|request, _| tune_description(request)));
    let tuned = scratch.json(&["factory", "tune-description", "poem", "--yes"]);
    assert_contains(&tuned["experiments"][0]["finding"], "sibling's request");
    assert_eq!(
        scratch.read("poem/SKILL.md"),
        skill("poem", &[]).replace("Stands for poem. Use when testing.", "\"For any: verse\"")
    );
}

#[test]
fn tuning_starts_from_the_recorded_runs_and_hears_who_took_a_miss() {
    let mut scratch = project();
    scratch.skill_in("poem");
    scratch.skill_in("song");
    write_verse_queries(&scratch, 3);
    scratch.use_model(&Server::scripted(vec![call(
        "skill-load",
        json!({"skill": "song"}),
    )]));
    scratch.json(&["test", "poem", "--triggers"]);

    let server = Server::scripted(vec![say("No JSON.")]);
    scratch.use_model(&server);
    scratch.json(&["factory", "tune-description", "poem", "--experiments", "1"]);
    assert_contains(user(&server.requests()[0]), "`song` was chosen instead");
}

/// The first case is as a conversation is saved. The run calls a tool, which the judge must see.
#[test]
fn saved_and_drafted_cases_count_and_a_cheaper_judge_sees_the_calls() {
    let mut scratch = project();
    scratch.write("poem/SKILL.md", skill_saying("poem", "RULES:"));
    scratch.write("poem/evals/files/run-1/theme.txt", "The sea at dawn");
    let saved = json!({
        "id": "run-1",
        "turns": ["Read my theme", "Now the poem"],
        "files": [{"path": "theme.txt", "source": "evals/files/run-1/theme.txt"}],
        "setup": {"commands": ["echo ' in May' >> theme.txt"]},
        "expected_output": "A sea poem",
    });
    scratch.write(
        "poem/evals/evals.json",
        json!({"evals": [saved, {"id": "bare", "prompt": "Hm"}]}).to_string(),
    );
    let poet = Poet::default();
    let server = Server::answering(move |request, _| {
        if user(request).starts_with("Read my theme") && items(&request["messages"]).len() == 2 {
            return call("file-read", json!({"path": "theme.txt"}));
        }
        poet.answer(request)
    });
    scratch.use_model(&server);
    let command = "factory autoresearch poem --draft --yes --experiments 0 --grader compat/cheap";
    let output = scratch.run_line(command);
    assert_contains(&output.stderr, "this may take about");
    assert_contains(&output.stderr, "stops it after 2,000,000 tokens");
    assert_contains(&output.stderr, "Left out the cases");
    assert_contains(scratch.read("poem/evals/evals.json"), "model-written by");

    let requests = server.requests();
    for request in &requests {
        let is_judge = system(request).contains("You score");
        assert_eq!(request["model"] == "cheap", is_judge, "{request}");
    }
    let shows_the_call = |request: &&Value| user(request).contains("[tool call] file-read");
    let judged = user(requests.iter().find(shows_the_call).unwrap());
    assert_contains(judged, "The sea at dawn in May");
    assert_contains(judged, "Now the poem");
}
