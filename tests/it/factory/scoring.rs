//! The commands that score a skill outside a build: `evaluate` and `tune-description`.

use serde_json::{Value, json};

use super::model::{system, user};
use super::{project, write_verse_queries};
use crate::support::model::{Server, call, say};
use crate::{assert_contains, skill};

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
