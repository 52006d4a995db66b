//! ZIPs for upload, and the manifests of a plugin and its marketplace.

use std::fs::File;

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::{assert_contains, assert_lacks, skill, skill_saying};

#[test]
fn a_zip_and_an_install_hold_what_the_skill_needs_and_no_tests() {
    let scratch = Scratch::new();
    let body = "Read [the rules](../../docs/rules.md#tens) and [the rest](../../docs/gone.md).";
    scratch.write("skills/tally/SKILL.md", skill_saying("tally", body));
    scratch.write("skills/tally/evals/evals.json", "[]");
    scratch.write("skills/tally/evals/recordings/one.json", "{}");
    scratch.write("docs/rules.md", "Count in [tens](tens.md).\n");
    scratch.write("docs/tens.md", "Ten, twenty.\n");

    let exported = scratch.expect_exit(0, &["export", "tally", "--zip"]);
    assert_contains(exported["lost"].to_string(), "gone.md");
    assert_contains(exported["lost"].to_string(), "docs/tens.md");
    let zip =
        zip::ZipArchive::new(File::open(scratch.project.join("dist/tally.zip")).unwrap()).unwrap();
    assert_eq!(zip.len(), 2);
    assert!(zip.index_for_name("tally/SKILL.md").is_some());
    assert!(zip.index_for_name("tally/shared/docs/rules.md").is_some());

    scratch.expect_exit(0, &["install", "tally", "-a", "claude-code"]);
    assert_contains(
        scratch.read(".claude/skills/tally/SKILL.md"),
        "shared/docs/rules.md#tens",
    );
    assert!(!scratch.exists(".claude/skills/tally/evals"));
    assert_lacks(scratch.json(&["check"]).to_string(), "tens.md");
}

#[test]
fn an_earlier_install_with_its_tests_does_not_look_edited() {
    let scratch = Scratch::new();
    for folder in ["skills/a", ".claude/skills/a"] {
        scratch.write(format!("{folder}/SKILL.md"), skill("a", &[]));
        scratch.write(format!("{folder}/evals/evals.json"), "[]");
    }
    let status = scratch.json(&["install", "skills/a", "--status", "-a", "claude-code"]);
    assert_eq!(status["skills"][0]["state"], "same");
}

#[test]
fn manifests_are_made_and_then_follow_the_skills() {
    let scratch = Scratch::new();
    let read = |name: &str| -> Value {
        serde_json::from_str(&scratch.read(&format!(".claude-plugin/{name}.json"))).unwrap()
    };
    scratch.write("skills/a/SKILL.md", skill("a", &[]));
    scratch.expect_exit(
        0,
        &["manifests", "--name", "kit", "--owner", "Team", "--yes"],
    );
    assert_eq!(read("plugin")["name"], "kit");
    assert_eq!(
        read("marketplace")["plugins"],
        json!([{"name": "kit", "source": "./"}])
    );
    assert_eq!(scratch.json(&["manifests"])["changes"], json!([]));

    scratch.write("more/b/SKILL.md", skill("b", &[]));
    scratch.expect_exit(0, &["manifests", "--set-version", "0.2.0", "--yes"]);
    assert_eq!(read("plugin")["skills"], json!(["./more/b"]));
    assert_eq!(read("plugin")["version"], "0.2.0");
    assert_eq!(read("marketplace")["owner"]["name"], "Team");
    scratch.expect_exit(0, &["check", "--strict"]);
}
