//! Writing cases and queries in forms, marking results, and the estimate of triggers.

use serde_json::{Value, json};

use super::bench::Bench;

const TEA: &str = "---\nname: tea\ndescription: Brews green leaves.\n---\nBrew.\n";
const COFFEE: &str = "---\nname: coffee\ndescription: Grinds beans for espresso.\n---\nGrind.\n";

fn json_in(bench: &Bench, path: &str) -> Value {
    serde_json::from_str(&bench.file(path)).unwrap()
}

#[test]
fn a_case_and_a_query_are_added_and_edited_in_forms() {
    let mut bench = Bench::open(80, 24, &[("tea/SKILL.md", TEA)]);
    bench
        .select("tea")
        .keys("<ctrl-n>")
        .wait_for("New case for tea");
    bench
        .keys("How long?<ctrl-s>")
        .wait_for("needs something to check");
    bench
        .keys("<tab>Gives a time<enter>Is brief<ctrl-s>")
        .wait_for("Wrote 1 file");
    bench
        .keys("2")
        .wait_for("How long?")
        .keys("<down>e")
        .wait_for("Case of tea");
    bench.keys("<tab><tab>minute<ctrl-s>").wait_for("minute");
    let expected = json!([{
        "id": "how-long", "prompt": "How long?", "assertions": ["Gives a time", "Is brief"],
        "must_contain": ["minute"],
    }]);
    assert_eq!(json_in(&bench, "tea/evals/evals.json")["evals"], expected);

    bench
        .keys("+")
        .wait_for("Trigger query")
        .keys("Fix my bike<ctrl-s>");
    bench
        .wait_for("should Fix my bike")
        .keys("<end>e")
        .wait_for("Trigger query");
    bench
        .keys("<tab><ctrl-u>no<ctrl-s>")
        .wait_for("not    Fix my bike");
    let expected = json!([{"query": "Fix my bike", "should_trigger": false}]);
    assert_eq!(json_in(&bench, "tea/evals/triggers.json"), expected);
}

#[test]
fn a_note_on_a_result_becomes_an_assertion() {
    let code = "export const frontmatter = {description: 'Counts.'};\nexport default () => 3;\n";
    let cases = r#"[{"id": "three", "constraints": [{"equals": 3}]}]"#;
    let mut bench = Bench::open(100, 24, &[("n.skill.js", code), ("n.evals.json", cases)]);
    bench
        .keys("2")
        .wait_for("three")
        .keys("t")
        .wait_for("1 passed");
    bench
        .keys("<down>x")
        .wait_for("Bad result")
        .enter("Names its unit");
    bench
        .wait_for("Make it an assertion?")
        .keys("<esc>")
        .wait_for("Marked bad. Names its unit");
    bench
        .keys("x")
        .enter("Is even")
        .wait_for("Make it an assertion?")
        .keys("<enter>");
    bench.wait_for("Wrote 1 file");
    assert_eq!(
        json_in(&bench, "n.evals.json")[0]["assertions"],
        json!(["Is even"])
    );
}

#[test]
fn typing_a_description_shows_the_queries_that_may_change_hands() {
    let queries = r#"[{"query": "Make a cold latte", "should_trigger": true}]"#;
    let files = [
        ("tea/SKILL.md", TEA),
        ("coffee/SKILL.md", COFFEE),
        ("coffee/evals/triggers.json", queries),
    ];
    let mut bench = Bench::open(160, 30, &files);
    bench.select("tea").keys("e<down><down><end> Hot.");
    bench.wait_for("Estimate, by words: no query changes");
    bench
        .keys(" Or cold.")
        .wait_for("! wrongly take “Make a cold latte”");
}
