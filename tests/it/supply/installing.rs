//! `install` and `export`: what they write, and what they leave alone.

use std::fs;
use std::os::unix::fs::symlink;

use super::with_source;
use crate::support::Scratch;
use crate::{assert_contains, assert_lacks, skill};

#[test]
fn install_withholds_unknown_scripts_keeps_edits_and_restores() {
    let (scratch, upstream) = with_source("trusted");
    // Spelt another way, it is not the source that the user trusts.
    let url = format!("file://{}/.", upstream.project.display());
    assert_eq!(
        scratch.json(&["vault", "add", &url, "--skill", "weather", "--yes"])["skill"]["tier"],
        "unknown"
    );
    scratch.write(
        "skills-lock.json",
        r#"{"version": 1, "note": "mine", "skills": {}}"#,
    );
    scratch.expect_exit(0, &["install", "weather", "-a", "claude-code"]);
    assert_eq!(
        scratch.read(".claude/skills/weather/SKILL.md"),
        upstream.read("skills/weather/SKILL.md")
    );
    assert!(!scratch.exists(".claude/skills/weather/get.sh"));
    assert_contains(scratch.read("skills-lock.json"), "mine");
    scratch.write(".claude/skills/weather/SKILL.md", "edited");
    scratch.expect_exit(1, &["install", "weather", "--yes"]);
    assert_eq!(
        scratch.json(&["install", "--status"])["skills"][0]["state"],
        "different"
    );

    let clone = Scratch::new();
    clone.write("skills-lock.json", scratch.read("skills-lock.json"));
    clone.expect_exit(1, &["install"]);
    clone.expect_exit(0, &["install", "--yes", "--with-scripts"]);
    assert!(clone.exists(".agents/skills/weather/get.sh"));
}

#[test]
fn install_and_export_destroy_nothing() {
    let scratch = Scratch::new();
    scratch.write("skills/a/SKILL.md", skill("a", &[]));
    fs::create_dir(scratch.project.join(".gemini")).unwrap();
    symlink("../skills", scratch.project.join(".gemini/skills")).unwrap();
    scratch.expect_exit(1, &["install", "a", "--link", "-a", "gemini"]);
    assert_eq!(scratch.read("skills/a/SKILL.md"), skill("a", &[]));

    let install = ["install", "a", "-a", "claude-code"];
    scratch.expect_exit(0, &install);
    scratch.write(".claude/skills/a/.git/HEAD", "mine");
    scratch.expect_exit(0, &install);
    assert_eq!(scratch.read(".claude/skills/a/.git/HEAD"), "mine");
    scratch.write(".claude/skills/a/node_modules/x.js", "mine");
    scratch.expect_exit(1, &install);
    scratch.write("dist/a", "mine");
    scratch.expect_exit(1, &["export", "a"]);
    assert_eq!(scratch.read("dist/a"), "mine");
    scratch.write("out/a/thesis.txt", "mine");
    scratch.expect_exit(1, &["export", "a", "--out", "out", "--yes"]);
    assert!(scratch.exists("out/a/thesis.txt"));
}

#[test]
fn a_skill_at_the_root_is_not_copied_into_itself() {
    let scratch = Scratch::new();
    scratch.write("SKILL.md", skill("a", &[]));
    scratch.write(".env", "KEY=1");
    for command in ["export", "install", "install"] {
        scratch.expect_exit(0, &[command, "a"]);
    }
    assert_eq!(
        fs::read_dir(scratch.project.join(".claude/skills/a"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn a_lock_file_tells_namesakes_apart_by_their_path() {
    let (scratch, upstream) = with_source("trusted");
    upstream.write("a/weather/SKILL.md", skill("weather", &[]));
    upstream.commit_all();
    let url = format!("file://{}", upstream.project.display());
    scratch.expect_exit(
        0,
        &[
            "vault",
            "add",
            &url,
            "--skill",
            "skills/weather/SKILL.md",
            "--yes",
        ],
    );
    scratch.expect_exit(0, &["install", "weather"]);
    let clone = Scratch::new();
    clone.write("skills-lock.json", scratch.read("skills-lock.json"));
    clone.expect_exit(0, &["install", "--yes"]);
}

#[test]
fn an_export_is_flat_and_valid() {
    let scratch = Scratch::new();
    scratch.json(&["init"]);
    scratch.write(
        "cascade/house.skill.md",
        skill("house", &["role: context"]).replace("Reply.", "We are called Acme."),
    );
    scratch.write(
        "cascade/writing/writer.skill.md",
        scratch
            .read("cascade/writing/writer.skill.md")
            .replace("metadata:\n", "metadata:\n  include-context: true\n"),
    );
    let lost = scratch.json(&["export", "release-notes"])["lost"].to_string();
    let text = scratch.read("dist/release-notes/SKILL.md");
    assert_contains(&lost, "`redact`");
    assert_contains(&text, "called Acme");
    assert_contains(&text, "a plain tone");
    assert_lacks(&text, ":inline");
    let frontmatter: serde_yaml::Value =
        serde_yaml::from_str(text.split("---\n").nth(1).unwrap()).unwrap();
    assert!(
        frontmatter["metadata"]
            .as_mapping()
            .unwrap()
            .values()
            .all(serde_yaml::Value::is_string)
    );
    scratch.expect_exit(
        0,
        &[
            "-C",
            "dist",
            "check",
            "--strict",
            "--target",
            "spec,claude-ai,codex",
        ],
    );
}

#[test]
fn parallel_installs_all_reach_the_lock_file() {
    let scratch = Scratch::new();
    let names: Vec<_> = (0..16).map(|number| format!("s{number}")).collect();
    for name in &names {
        scratch.skill_in(name);
    }
    let start = |name: &String| scratch.start(&["install", name, "-a", "codex"]);
    let children: Vec<_> = names.iter().map(start).collect();
    for mut child in children {
        assert_eq!(child.wait().unwrap().code(), Some(0));
    }
    let lock = scratch.read_json("skills-lock.json");
    assert_eq!(lock["skills"].as_object().unwrap().len(), names.len());
}
