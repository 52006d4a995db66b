//! `test --compare`: a skill against no skill, or against an earlier revision.

use serde_json::json;

use super::{greeter, knows_only_what_it_is_told};
use crate::support::Scratch;
use crate::support::model::{Server, say};
use crate::{assert_contains, assert_lacks, skill_saying};

#[test]
fn with_and_without_against_none_and_a_revision() {
    let mut scratch = greeter(5);
    scratch.use_model(&Server::answering(knows_only_what_it_is_told));
    scratch.commit_all();
    let more_constraints =
        r#"{"contains":"img"},{"contains":"src"},{"contains":"x"},{"not_called""#;
    let cases = scratch
        .read("greet/evals/evals.json")
        .replace(r#"{"not_called""#, more_constraints);
    scratch.write("greet/evals/evals.json", cases);
    let json = scratch.expect_exit(
        0,
        &[
            "test",
            "--compare",
            "none",
            "--runs",
            "2",
            "--out",
            "../out",
            "--html",
            "../r.html",
        ],
    );
    let found = &json["comparisons"][0];
    assert_eq!(found["verdict"], "better", "{json}");
    assert_eq!(
        found["pass_either_way"][0], "1: shell is not called",
        "{json}"
    );
    assert_contains(scratch.read("../out/greet/benchmark.json"), "without_skill");
    assert_contains(
        scratch.read("../out/greet/eval-1/without_skill/run-2/grading.json"),
        "\"failed\": 4",
    );
    assert_contains(scratch.read("../r.html"), "&lt;img src=x");
    assert_lacks(scratch.read("../r.html"), "<img");
    assert_eq!(
        scratch.json(&["test", "--compare", "HEAD", "--runs", "1"])["comparisons"][0]["verdict"],
        "no evidence of a difference"
    );
}

#[test]
fn a_resumed_comparison_counts_the_time_of_its_finished_calls() {
    let mut scratch = greeter(1);
    scratch.use_model(&Server::answering(knows_only_what_it_is_told));
    let compare = ["test", "--compare", "none", "--runs", "1", "-j", "1"];
    scratch.expect_exit(3, &[&compare[..], &["--max-tokens", "10"]].concat());
    let an_hour_in_ms = 3_600_000;
    for name in scratch.files_in(".skilldeck/journal") {
        let path = format!(".skilldeck/journal/{name}");
        let mut journal = scratch.read_json(&path);
        *journal.pointer_mut("/conversations/0/turns/0/ms").unwrap() = an_hour_in_ms.into();
        scratch.write(path, journal.to_string());
    }
    let summary = &scratch.json(&compare)["comparisons"][0]["run_summary"];
    assert!(
        summary["with_skill"]["time_seconds"]["mean"]
            .as_f64()
            .unwrap()
            >= 3600.0,
        "{summary}"
    );
}

#[test]
fn a_comparison_of_several_skills_pays_for_no_call_twice() {
    let mut scratch = greeter(1);
    let server = Server::answering(knows_only_what_it_is_told);
    scratch.skill_in("other");
    scratch.write(
        "other/evals/evals.json",
        scratch
            .read("greet/evals/evals.json")
            .replace("\"shell\"", "\"shel\""),
    );
    scratch.use_model(&server);
    let compare = ["test", "--compare", "none", "--runs", "1", "-j", "1"];
    scratch.expect_exit(3, &[&compare[..], &["--max-tokens", "50"]].concat());
    let report = scratch.run(&compare).stdout;
    assert_eq!(server.request_count(), 4, "{report}");
    assert_contains(&report, "fail either way");
    assert_contains(&report, "`shel` is no tool");
    scratch.write(
        "other/evals/evals.json",
        r#"[{"prompt": "Go", "files": ["nope.csv"], "constraints": [{"contains": "a"}]}]"#,
    );
    assert_contains(scratch.json(&compare), "nope.csv does not exist");
}

#[test]
fn a_file_that_a_skill_reads_counts_for_a_revision_and_for_changed() {
    let scratch = Scratch::new();
    scratch.write(
        "a.skill.js",
        "export const frontmatter = {description: 'A', 'allowed-tools': 'Read'};\n\
         export default (ctx) => ctx.manager.invoke('Read', {path: 'data/rates.txt'});",
    );
    scratch.write("a.evals.json", r#"[{"constraints": [{"equals": "1"}]}]"#);
    scratch.write(".gitignore", "data\n");
    scratch.write("data/rates.txt", "1");
    scratch.commit_all();
    let summary = &scratch.json(&["test", "--compare", "HEAD"])["comparisons"][0]["run_summary"];
    assert_eq!(summary["without_skill"]["pass_rate"]["mean"], 1.0);
    scratch.write(".gitignore", "");
    scratch.write("data/rates.txt", "2");
    scratch.expect_exit(1, &["test", "--changed", "HEAD"]);
}

#[test]
fn a_small_suite_settles_early_keeps_its_other_arm_and_fails_on_harm() {
    let mut scratch = greeter(3);
    let server = Server::answering(knows_only_what_it_is_told);
    scratch.use_model(&server);
    scratch.commit_all();
    let first = scratch.run_line("test --compare none");
    assert_contains(&first, "and none on similar requests, which takes 5");
    assert_contains(&first, "On these cases       better");
    assert_contains(&first, "On similar requests  no evidence");
    assert_eq!(server.request_count(), 12);

    scratch.write("greet/SKILL.md", skill_saying("greet", "Say nothing."));
    scratch.expect_exit(0, &["test", "--compare", "none"]);
    assert_eq!(server.request_count(), 18);
    let json = scratch.expect_exit(1, &["test", "--compare", "HEAD"]);
    assert_eq!(json["comparisons"][0]["on_these_cases"]["verdict"], "worse");
}

#[test]
fn a_close_comparison_goes_on_while_the_limit_has_room() {
    for (limit, runs, verdict) in [
        ("1000", 4, "better"),
        ("120", 2, "no evidence of a difference"),
    ] {
        let mut scratch = greeter(1);
        scratch.use_model(&Server::answering(knows_only_what_it_is_told));
        let json = scratch.expect_exit(0, &["test", "--compare", "none", "--max-tokens", limit]);
        let found = &json["comparisons"][0];
        assert_eq!(found["runs"], runs, "{json}");
        assert_eq!(found["on_these_cases"]["verdict"], verdict);
        assert_eq!(found["is_cut_short"], runs == 2);
    }
}

#[test]
fn a_check_that_one_arm_cannot_be_graded_on_counts_in_neither() {
    let mut scratch = greeter(0);
    let case =
        json!({"prompt": "Go", "constraints": [{"min_length": 1}], "assertions": ["It greets"]});
    scratch.write("greet/evals/evals.json", json!([case]).to_string());
    scratch.use_model(&Server::answering(|request, number| {
        let text = request.to_string();
        match (text.contains("The statements"), text.contains("swordfish")) {
            (true, true) => say("I cannot say."),
            (true, false) => say(r#"{"grades": [{"passed": false}]}"#),
            (false, _) => knows_only_what_it_is_told(request, number),
        }
    }));
    let json = scratch.expect_exit(3, &["test", "--compare", "none"]);
    let found = &json["comparisons"][0];
    assert_eq!(found["on_these_cases"]["difference"], 0.0, "{json}");
    assert_eq!(found["cases"][0]["left_out"], json!(["It greets"]));
}
