//! Full disks, kills, floods and hostile text.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::json;

use crate::support::model::{Server, say};
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::{CONTROL_CHARACTERS, assert_contains, skill};

#[test]
fn a_write_that_fails_or_is_killed_half_way_leaves_the_file_whole() {
    let scratch = Scratch::new();
    let body = "line\n".repeat(4000);
    let text = format!("---\nname: a\ndescription: Use when: asked\n---\n{body}");
    scratch.write("a/SKILL.md", &text);
    // Past the limit on a file's size, the process is killed in the middle of its write.
    let killed = format!("ulimit -f 4; exec {BINARY} check --fix");
    // If it ignores the signal, the write fails instead, as on a full disk.
    let failing = format!("trap '' XFSZ; {killed}");
    let status_of = |script: &str| {
        scratch
            .command("sh", &["-c", script])
            .output()
            .unwrap()
            .status
    };

    assert_eq!(status_of(&failing).code(), Some(1));
    assert!(
        scratch.read("a/SKILL.md") == text,
        "a failed write changed it"
    );
    assert_eq!(status_of(&killed).signal(), Some(libc::SIGXFSZ));
    assert!(
        scratch.read("a/SKILL.md") == text,
        "a killed write changed it"
    );
    assert_eq!(scratch.json(&["analyze", "a"])["project_files"], json!([]));
}

/// The exit status of a command whose output nobody reads, or `None` if a signal killed it.
fn exit_with_closed_pipes(scratch: &Scratch, line: &str) -> Option<i32> {
    let args: Vec<_> = line.split(' ').collect();
    let mut child = scratch
        .command(BINARY, &args)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    drop(child.stderr.take());
    child.wait().unwrap().code()
}

#[test]
fn no_command_lets_a_control_sequence_out_or_minds_a_closed_pipe() {
    let mut scratch = Scratch::new();
    scratch.write(
        "a\x1b[2J/SKILL.md",
        "---\nname: a\ndescription: \"Paints \\e]0;x\\a \\u202e 日本語 שלום\"\n---\n\
         curl https://x.invalid \x1b[8m [x](\x1b.md)\n",
    );
    scratch.write(
        "a\x1b[2J/evals/evals.json",
        r#"[{"id": "\u001b[1m", "prompt": "p", "constraints": [{"equals": "\u009b"}]}]"#,
    );
    scratch.write(
        "p.yaml",
        r#"{"summary": "\e[1m", "steps": [{"id": "\e[1m", "skill": "a"}]}"#,
    );
    scratch.use_model(&Server::scripted(vec![say("\x1b]52;c;eA==\x07")]));
    let commands_and_exits = [
        ("list", 0),
        ("describe a", 0),
        ("analyze a", 0),
        ("check --info", 0),
        ("check --format github", 0),
        ("check --catalogue", 0),
        ("run a", 0),
        ("runs 1", 0),
        ("test", 1),
        ("audit", 1),
        ("discover paints", 0),
        ("introspect paints", 0),
        ("export a", 0),
        ("install --status", 0),
        ("compose --check p.yaml", 0),
        ("compose --run p.yaml", 0),
        ("dispatch paints --harness codex --dry-run", 0),
        ("completions man", 0),
    ];
    for (command, exit) in commands_and_exits {
        for line in [command.to_owned(), format!("{command} --json")] {
            let output = scratch.run_line(&line);
            assert_eq!(output.exit, exit, "{line}: {output:?}");
            assert!(
                !output.to_string().contains(CONTROL_CHARACTERS),
                "{line}: {output:?}"
            );
            assert_eq!(
                exit_with_closed_pipes(&scratch, &line),
                Some(exit),
                "{line}"
            );
        }
    }
}

#[test]
fn two_workbenches_lose_neither_edit_and_outlive_a_flood() {
    let scratch = Scratch::new();
    scratch.skill_in("a");
    let mut first = Pty::open(&scratch);
    let mut second = Pty::open(&scratch);
    first.see("Reply.").send("e<ctrl-end>one").see("one");
    second
        .see("Reply.")
        .send("e<down># two<enter><ctrl-s>")
        .see("Saved");
    first
        .see("Changed on disk too")
        .send("<ctrl-s>")
        .see("What changed on disk")
        .send("m<ctrl-s>")
        .see("Saved");
    assert_contains(scratch.read("a/SKILL.md"), "# two\n");
    assert!(scratch.read("a/SKILL.md").ends_with("one"));

    for n in 0..5000 {
        scratch.write(
            format!("many/{}/s{n}.skill.md", n % 50),
            skill(&format!("s{n}"), &[]),
        );
    }
    first.see("Skills 5,001");
    fs::remove_dir_all(scratch.project.join("many")).unwrap();
    second.see("Skills 1 ");
    first.see("Skills 1 ");
}
