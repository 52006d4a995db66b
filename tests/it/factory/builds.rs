//! What a build keeps, and what each of its agents may see.

use std::collections::HashSet;
use std::fs;

use serde_json::Value;

use super::model::{Poet, system, user};
use super::{BUILD, STATE, project};
use crate::support::model::Server;
use crate::{assert_contains, assert_lacks, items};

/// All the requests of the agents whose instructions hold one of these phrases, as one text.
fn sent_to_agents(server: &Server, phrases: &[&str]) -> String {
    let mut requests = server.requests();
    requests.retain(|request| {
        phrases
            .iter()
            .any(|phrase| system(request).contains(phrase))
    });
    Value::from(requests).to_string()
}

#[test]
fn a_build_keeps_only_real_gains_and_nobody_sees_what_they_should_not() {
    let mut scratch = project();
    let server = Poet::server();
    scratch.use_model(&server);
    let built = scratch.expect_exit(0, &BUILD);
    let fates: Vec<_> = items(&built["experiments"])
        .iter()
        .map(|experiment| experiment["fate"].as_str().unwrap())
        .collect();
    assert_eq!(
        fates,
        ["kept", "worse", "noise", "overfit", "noise", "noise"],
        "{built}"
    );
    assert!(scratch.read("poem/SKILL.md").ends_with("RULES: GOOD\n"));
    assert_contains(
        scratch.read(".skilldeck/factory/poem/ledger.md"),
        "10. Stopped experimenting at 0.70: a plateau",
    );
    assert_eq!(
        fs::read_dir(scratch.project.join("poem")).unwrap().count(),
        1
    );
    assert_contains(
        &built["panel"]["findings"][0]["votes"][2]["Err"],
        "not in the work",
    );
    let over_draft = &built["comparisons"][1];
    assert_eq!(over_draft["on_these_cases"]["verdict"], "better");
    assert_eq!(over_draft["verdict"], "no verdict");
    assert_contains(&built["claim"], "1 unseen case; a claim needs 5");
    assert_eq!(built["panel"]["verdict"], "SHIP_WITH_CAVEATS");
    assert_contains(&built["decisions"][0], "Withheld from study");

    let state = scratch.read_json(STATE);
    let to_builder = sent_to_agents(&server, &["You study", "first draft", "one experiment"]);
    let to_panel = sent_to_agents(&server, &["panel", "in use for a month", "You score"]);
    let builder_saw = |split: &str| -> Vec<bool> {
        let was_seen = |case| to_builder.contains(&format!("number {case} of"));
        items(&state[split]).iter().map(was_seen).collect()
    };
    assert_eq!(builder_saw("train"), [true; 7]);
    assert_eq!(builder_saw("validation"), [false; 2]);
    assert_eq!(builder_saw("test"), [false]);
    assert_contains(&to_builder, "DOSSIER-NOTES");
    assert_contains(&to_panel, "RULES: GOOD");
    assert_lacks(&to_panel, "BUILDER-SECRET");
    assert_lacks(&to_panel, "DOSSIER-NOTES");
    let mut judged = server.requests();
    judged.retain(|request| system(request).contains("You score"));
    let distinct: HashSet<_> = judged.iter().map(user).collect();
    assert_eq!(distinct.len(), judged.len(), "no output is judged twice");
    let unseen = format!("Request number {} of ten", state["test"][0]);
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|request| user(request) == unseen)
            .count(),
        3,
        "once for each of no skill, the draft and the result"
    );
    let metrics = scratch.run(&["factory", "evaluate", "poem"]).stdout;
    assert!(
        metrics.ends_with("METRIC rhyme=0.7000\nMETRIC overall_score=0.7000\n"),
        "{metrics}"
    );
}
