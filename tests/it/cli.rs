use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::skill;
use crate::support::{BINARY, Scratch};

#[test]
fn watch_follows_edits_renames_deletions_and_checkouts() {
    let scratch = Scratch::new();
    scratch.write("base.skill.md", skill("base", &[]));
    scratch.write("team/child/SKILL.md", skill("child", &["$inherit: base"]));
    for args in [
        &["init", "-q"][..],
        &["add", "."],
        &["commit", "-qm", "first"],
    ] {
        scratch.git(args);
    }
    let mut watch = scratch
        .command("timeout", &["60", BINARY, "watch", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut updates = BufReader::new(watch.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut expect_child = |status: &str| {
        let is_wanted = |result: &Value| {
            json!([result["skill"], result["tier"], result["status"]])
                == json!(["child", "structural", status])
        };
        assert!(
            updates.any(|update| update["results"].as_array().unwrap().iter().any(is_wanted)),
            "child never came to {status}"
        );
    };
    expect_child("pass");
    std::fs::remove_file(scratch.project.join("base.skill.md")).unwrap();
    expect_child("fail");
    scratch.git(&["checkout", "-q", "."]);
    expect_child("pass");
    std::fs::rename(scratch.project.join("team"), scratch.project.join("crew")).unwrap();
    expect_child("pass");
    scratch.write("crew/child/SKILL.md", skill("child", &["$inherit: nobody"]));
    expect_child("fail");
    // The same folder again, as a new one: its old watch is gone.
    std::fs::remove_dir_all(scratch.project.join("crew")).unwrap();
    scratch.write("crew/child/SKILL.md", skill("child", &[]));
    expect_child("pass");
    scratch.write("crew/child/SKILL.md", skill("child", &["$inherit: nobody"]));
    expect_child("fail");
    scratch
        .command("kill", &[&watch.id().to_string()])
        .status()
        .unwrap();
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
        let output = scratch.command(BINARY, args).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            text.contains('a') && !text.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{args:?}: {text:?}"
        );
    }
}

#[test]
fn a_pipe_named_like_a_skill_is_broken_and_does_not_hang() {
    let scratch = Scratch::new();
    assert!(
        scratch
            .command("mkfifo", &["SKILL.md"])
            .status()
            .unwrap()
            .success()
    );
    assert!(
        scratch.json(&["list"]).1["skills"][0]["cause"]
            .as_str()
            .unwrap()
            .contains("not a regular file")
    );
}

#[test]
fn a_wrong_config_names_its_line() {
    let scratch = Scratch::new();
    scratch.write(
        "../home/config.toml",
        "\u{feff}mouse = false\r\ntheem = 'dark'\r\n",
    );
    let (status, json) = scratch.json(&["list", "--user"]);
    assert!(
        status == 2
            && json["error"]["message"]
                .as_str()
                .unwrap()
                .contains("config.toml:2:1: unknown field `theem`"),
        "{json}"
    );
}
