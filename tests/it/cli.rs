//! The command line: watching, and input that must not hang it or reach the terminal.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::Value;

use crate::support::{BINARY, Scratch};
use crate::{CONTROL_CHARACTERS, assert_contains, items, skill};

/// Whether a line of `watch --json` gives the skill `child` this structural status.
fn reports_child(line: &str, status: &str) -> bool {
    let update: Value = serde_json::from_str(line).unwrap();
    items(&update["results"]).iter().any(|result| {
        result["skill"] == "child" && result["tier"] == "structural" && result["status"] == status
    })
}

#[test]
fn watch_follows_edits_renames_deletions_and_checkouts() {
    let scratch = Scratch::new();
    scratch.write("base.skill.md", skill("base", &[]));
    scratch.write("team/child/SKILL.md", skill("child", &["$inherit: base"]));
    scratch.commit_all();
    let mut watch = scratch
        .command("timeout", &["60", BINARY, "watch", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(watch.stdout.take().unwrap()).lines();
    let mut expect_child = |status: &str| {
        let is_reported = lines.any(|line| reports_child(&line.unwrap(), status));
        assert!(is_reported, "child never came to {status}");
    };
    expect_child("pass");
    fs::remove_file(scratch.project.join("base.skill.md")).unwrap();
    expect_child("fail");
    scratch.git(&["checkout", "-q", "."]);
    expect_child("pass");
    fs::rename(scratch.project.join("team"), scratch.project.join("crew")).unwrap();
    expect_child("pass");
    scratch.write("crew/child/SKILL.md", skill("child", &["$inherit: nobody"]));
    expect_child("fail");
    // The same folder again, as a new one: its old watch is gone.
    fs::remove_dir_all(scratch.project.join("crew")).unwrap();
    scratch.write("crew/child/SKILL.md", skill("child", &[]));
    expect_child("pass");
    scratch.write("crew/child/SKILL.md", skill("child", &["$inherit: nobody"]));
    expect_child("fail");
    scratch.signal("-TERM", watch.id());
    watch.wait().unwrap();
}

#[test]
fn no_control_sequence_reaches_the_terminal() {
    let scratch = Scratch::new();
    scratch.write(
        "a\x1b[2J/SKILL.md",
        "---\nname: \"a\\e]0;x\\a\"\ndescription: \"\\x9b2J \\u202e\"\nx: y: \u{202e}\n---\n",
    );
    for args in [
        &["list"][..],
        &["list", "--json"],
        &["check"],
        &["analyze", "a\x1b[2J"],
        &["describe", "\x1b"],
    ] {
        let text = scratch.printed(args);
        assert!(text.contains('a'), "{args:?}: {text:?}");
        assert!(!text.contains(CONTROL_CHARACTERS), "{args:?}: {text:?}");
    }
}

#[test]
fn a_pipe_named_like_a_skill_is_broken_and_does_not_hang() {
    let scratch = Scratch::new();
    scratch.run_program("mkfifo", &["SKILL.md"]);
    assert_contains(
        scratch.json(&["list"])["skills"][0]["cause"]
            .as_str()
            .unwrap(),
        "not a regular file",
    );
}

#[test]
fn a_wrong_config_names_its_line() {
    let scratch = Scratch::new();
    scratch.configure("\u{feff}mouse = false\r\ntheem = 'dark'\r\n");
    let json = scratch.expect_exit(2, &["list", "--user"]);
    assert_contains(
        json["error"]["message"].as_str().unwrap(),
        "config.toml:2:1: unknown field `theem`",
    );
}

#[test]
fn many_fixes_of_one_rule_are_all_made() {
    let scratch = Scratch::new();
    let links = |file: &str| {
        format!("é [one](references/{file}) and [two](references/{file})\n\n").repeat(400)
    };
    scratch.write("a/references/guide.md", "Text.");
    scratch.write("a/SKILL.md", skill("a", &[]) + &links("Guide.md"));
    assert_eq!(
        items(&scratch.json(&["check", "--fix"])["fixed"][0]["fixes"]).len(),
        800
    );
    assert_eq!(
        scratch.read("a/SKILL.md"),
        skill("a", &[]) + &links("guide.md")
    );
}
