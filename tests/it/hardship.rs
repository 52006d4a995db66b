//! Full disks, kills, floods and hostile text.

use std::process::Stdio;

use serde_json::json;

use crate::skill;
use crate::support::model::Server;
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};

#[test]
fn a_write_that_fails_or_is_killed_half_way_leaves_the_file_whole() {
    let (scratch, text) = (
        Scratch::new(),
        format!(
            "---\nname: a\ndescription: Use when: asked\n---\n{}",
            "line\n".repeat(4000)
        ),
    );
    scratch.write("a/SKILL.md", &text);
    // Past a file size limit a write fails, as on a full disk; or, by default, the process is killed in it.
    for (signal, code) in [("trap '' XFSZ;", Some(1)), ("", None)] {
        let output = scratch
            .command(
                "sh",
                &[
                    "-c",
                    &format!("{signal} ulimit -f 4; exec {BINARY} check --fix"),
                ],
            )
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), scratch.read("a/SKILL.md") == text),
            (code, true)
        );
    }
    assert_eq!(
        scratch.json(&["analyze", "a"]).1["project_files"],
        json!([])
    );
}

#[test]
fn no_command_lets_a_control_sequence_out_or_minds_a_closed_pipe() {
    let mut scratch = Scratch::new();
    scratch.write("a\x1b[2J/SKILL.md", "---\nname: a\ndescription: \"Paints \\e]0;x\\a \\u202e 日本語 שלום\"\n---\ncurl https://x.invalid \x1b[8m [x](\x1b.md)\n");
    scratch.write(
        "a\x1b[2J/evals/evals.json",
        r#"[{"id": "\u001b[1m", "prompt": "p", "constraints": [{"equals": "\u009b"}]}]"#,
    );
    scratch.write(
        "p.yaml",
        r#"{"summary": "\e[1m", "steps": [{"id": "\e[1m", "skill": "a"}]}"#,
    );
    scratch.use_model(&Server::scripted(vec![
        json!({"text": "\x1b]52;c;eA==\x07"}),
    ]));
    let commands = "list,describe a,analyze a,check --info,check --format github,check --catalogue,run a,runs 1,test,audit,discover paints,introspect paints,\
        export a,install --status,compose --check p.yaml,compose --run p.yaml,dispatch paints --harness codex --dry-run,completions man";
    for (command, json) in commands
        .split(',')
        .flat_map(|command| [(command, None), (command, Some("--json"))])
    {
        let args: Vec<_> = command.split(' ').chain(json).collect();
        let output = scratch.command(BINARY, &args).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            output.status.code() < Some(2)
                && !said.contains(['\x1b', '\x07', '\u{9b}', '\u{202e}']),
            "{args:?}: {said:?}"
        );
        let mut child = scratch
            .command(BINARY, &args)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop((child.stdout.take(), child.stderr.take()));
        assert!(
            matches!(child.wait().unwrap().code(), Some(0 | 1)),
            "{args:?}"
        );
    }
}

#[test]
fn two_workbenches_lose_neither_edit_and_outlive_a_flood() {
    let scratch = Scratch::new();
    scratch.write("a/SKILL.md", skill("a", &[]));
    let [mut first, mut second] = [(); 2].map(|()| Pty::open(&scratch));
    first.see("Reply.").send("e\x1b[1;5Fone").see("one");
    second.see("Reply.").send("e\x1b[B# two\r\x13").see("Saved");
    first
        .see("Changed on disk too")
        .send("\x13")
        .see("What changed on disk")
        .send("m\x13")
        .see("Saved");
    assert!(
        scratch.read("a/SKILL.md").contains("# two\n")
            && scratch.read("a/SKILL.md").ends_with("one")
    );
    (0..5000).for_each(|n| {
        scratch.write(
            format!("many/{}/s{n}.skill.md", n % 50),
            skill(&format!("s{n}"), &[]),
        )
    });
    first.see("Skills 5,001");
    std::fs::remove_dir_all(scratch.project.join("many")).unwrap();
    second.see("Skills 1 ");
    first.see("Skills 1 ");
}
