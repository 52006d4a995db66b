//! The screens that a repository's maintainer starts from.

use super::assert_screen;
use super::bench::Bench;
use super::keys::*;
use crate::base::testing::{skill, write};

const CASES: &str = r#"{"evals": [
  {"id": 1, "prompt": "When is high water at Dover?", "assertions": ["It gives a time."]},
  {"id": 2, "prompt": "Is it a spring tide today?", "assertions": ["It says yes or no."]}
]}"#;

/// A plugin of two skills, a plugin of one, and faults of three causes.
fn repository(width: u16, height: u16) -> Bench {
    let moved_link = "\nSee [knots](../../old/knots/SKILL.md).\n";
    let tides = skill("tide-tables-of-the-channel", "") + moved_link;
    let sails = skill("sails", "") + moved_link + "[Rig](references/rig.md) it.\n";
    let files = [
        ("sea/.claude-plugin/plugin.json", r#"{"name": "sea"}"#),
        ("sea/skills/tide-tables-of-the-channel/SKILL.md", &tides),
        (
            "sea/skills/tide-tables-of-the-channel/evals/evals.json",
            CASES,
        ),
        ("sea/skills/sails/SKILL.md", &sails),
        ("rope/.claude-plugin/plugin.json", r#"{"name": "rope"}"#),
        ("rope/skills/knots/SKILL.md", &skill("knots", "")),
        ("sea/skills/sails/get.sh", "curl https://wind.invalid\n"),
        ("drafts/anchor/SKILL.md", "No frontmatter.\n"),
    ];
    Bench::open(width, height, &files)
}

#[test]
fn a_repository_opens_on_its_causes() {
    assert_screen("overview", "warns on", &mut repository(80, 24));
}

#[test]
fn enter_on_a_cause_lists_its_findings() {
    let mut bench = repository(80, 24);
    // The overview's parts arrive in any order, and the cursor follows their rows.
    bench.wait_for("warns on").settled("overview");
    bench.keys("<down>").keys(ENTER);
    assert_screen("problems", "one of 2", &mut bench);
}

#[test]
fn cases_are_listed_by_their_prompts_before_any_has_run() {
    let mut bench = repository(80, 24);
    bench
        .wait_for("2 not run")
        .keys(TESTS_SCREEN)
        .keys("<down>");
    assert_screen("unrun_cases", "trusts", &mut bench);
}

#[test]
fn search_shows_what_a_replacement_would_make() {
    let mut bench = repository(80, 24);
    bench.keys("sold/<tab>new/");
    assert_screen("search", "2 matches", &mut bench);
}

#[test]
fn a_panes_size_is_a_share_of_the_terminal() {
    let tree_width = |bench: &mut Bench| {
        let screen = bench.screen();
        screen.chars().position(|c| c == '╮').unwrap() + 1
    };
    let mut bench = repository(200, 50);
    let usual = tree_width(bench.keys(BACK));
    assert_eq!(tree_width(bench.keys(">>")), usual + 8);
    bench.resize(100, 30);
    assert_eq!(tree_width(&mut bench), (usual + 8).div_ceil(2));
    bench.resize(200, 50);
    assert_eq!(tree_width(bench.keys("=")), usual);
}

#[test]
fn the_trees_filter_follows_a_changed_description() {
    let mut bench = repository(80, 24);
    let screen = bench.keys("/bowline").screen();
    assert!(!screen.contains("knots"), "{screen}");
    let reworded = skill("knots", "").replace("Stands for", "Ties a bowline, among");
    write(&bench.root, "rope/skills/knots/SKILL.md", &reworded);
    bench.wait_for("knots");
}

#[test]
fn the_example_project_opens_on_a_fault_and_its_cases_replay() {
    let mut bench = Bench::example(120, 30);
    bench.wait_for("Codex, OpenCode and Gemini CLI drop the skill");
    bench.keys(TEST).wait_for("9 cases: 9 passed");
}
