//! Which skill a name means, when several have it.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::Scratch;
use crate::support::pty::Pty;
use crate::{assert_contains, skill};

#[test]
fn a_name_means_the_authors_source() {
    let scratch = Scratch::new();
    let source = "plugins/sea/skills/deep/a/SKILL.md";
    scratch.write(
        "plugins/sea/.claude-plugin/plugin.json",
        r#"{"name": "sea"}"#,
    );
    scratch.write(source, skill("a", &[]));
    scratch.write("a/SKILL.md", "---\nname: a\n");
    scratch.skill_in("tests/a");
    symlink(source, scratch.project.join("a.skill.md")).unwrap();
    scratch.expect_exit(0, &["install", source, "-a", "claude-code"]);
    for reference in ["a", "sea:a"] {
        assert_eq!(scratch.json(&["describe", reference])["path"], source);
    }

    // After a typo in the source, its old copy does not run in its place.
    for other in ["a/SKILL.md", "a.skill.md", "tests/a/SKILL.md"] {
        fs::remove_file(scratch.project.join(other)).unwrap();
    }
    scratch.write(source, "---\nname: a\n");
    assert_contains(scratch.printed(&["run", "a", "--dry-run"]), source);
}

#[test]
fn an_export_does_not_take_the_name_of_its_source() {
    let scratch = Scratch::new();
    scratch.skill_in("skills/a");
    scratch.expect_exit(0, &["export", "a", "-o", "out"]);
    scratch.write("skills/a/SKILL.md", skill("a", &[]) + "New.");
    assert_eq!(
        scratch.json(&["describe", "a"])["path"],
        "skills/a/SKILL.md"
    );
    scratch.expect_exit(0, &["export", "a", "-o", "out", "--yes"]);
    assert!(scratch.read("out/a/SKILL.md").ends_with("New."));
}

#[test]
fn an_install_does_not_replace_a_namesake_unasked() {
    let scratch = Scratch::new();
    scratch.write("one/setup/SKILL.md", skill("setup", &[]) + "One.");
    scratch.write("two/setup/SKILL.md", skill("setup", &[]) + "Two.");
    for place in [&["-a", "codex"][..], &["-a", "codex", "--global"]] {
        let install = |args: &[&'static str]| [&["install"], args, place].concat();
        scratch.expect_exit(1, &install(&["one/setup", "two/setup", "--yes"]));
        scratch.expect_exit(0, &install(&["one/setup"]));
        scratch.expect_exit(1, &install(&["two/setup"]));
        scratch.expect_exit(0, &install(&["two/setup", "--yes"]));
    }
    assert!(
        scratch
            .read(".agents/skills/setup/SKILL.md")
            .ends_with("Two.")
    );
}

#[test]
fn the_vault_takes_the_real_skill_or_asks_which() {
    let scratch = Scratch::new();
    for folder in [
        "tests",
        "test-fixtures",
        "lint/evals/files",
        "examples",
        "__mocks__",
    ] {
        scratch.write(
            format!("kit/{folder}/a/SKILL.md"),
            skill("a", &[]) + "Fixture.",
        );
    }
    scratch.write(
        "kit/plugins/one/skills/a/SKILL.md",
        skill("a", &[]) + "One.",
    );
    let add = |choice: &str| {
        scratch.printed(&[
            "vault", "add", "./kit", "--skill", choice, "--yes", "--json",
        ])
    };
    assert_contains(add("a"), "plugins/one/skills/a/SKILL.md");
    scratch.write(
        "kit/plugins/two/skills/a/SKILL.md",
        skill("a", &[]) + "Two.",
    );
    assert_contains(add("a"), "several different skills are named");
    assert_contains(add("plugins/two/skills/a"), "plugins/two/skills/a/SKILL.md");
}

#[test]
fn discover_installs_the_row_that_is_selected() {
    let scratch = Scratch::new();
    scratch.write(
        "one/setup/SKILL.md",
        "---\nname: setup\ndescription: Warms the ovens.\n---\nOne.",
    );
    scratch.write(
        "two/setup/SKILL.md",
        "---\nname: setup\ndescription: Raises the ramp.\n---\nTwo.",
    );
    let mut pty = Pty::open(&scratch);
    pty.see("Skills 2")
        .send("3")
        .see("Describe a task")
        .send("raises the ramp<enter>")
        .see("two/setup/SKILL.md");
    pty.send("I")
        .see("Install setup for")
        .send("<enter>")
        .see("Installed");
    assert!(
        scratch
            .read(".claude/skills/setup/SKILL.md")
            .ends_with("Two.")
    );
}
