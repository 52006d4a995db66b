//! The shell's sandbox in everyday use: what it refuses, and how the user grants more.
#![cfg(target_os = "linux")]

use serde_json::{Value, json};

use crate::assert_contains;
use crate::support::Scratch;
use crate::support::model::Server;

fn project() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.write(
        "sh.skill.js",
        "export const frontmatter = {'allowed-tools': 'shell'};
         export default (ctx, args) => ctx.manager.invoke('shell', args)",
    );
    scratch.write("../home/private.txt", "private");
    scratch.set_env("MY_TOKEN", "token");
    scratch
}

fn shell(scratch: &Scratch, command: &str, flags: &[&str]) -> Value {
    let args = json!({"command": command, "timeout_seconds": 2}).to_string();
    let mut outcome = scratch.json(&[&["run", "sh", "--args", &args], flags].concat());
    outcome["result"].take()
}

#[test]
fn a_refusal_names_its_grant_and_the_grant_is_remembered() {
    let scratch = project();
    let server = Server::scripted(Vec::new());
    let private = scratch.home.join("private.txt").display().to_string();
    let port = server.port;
    let cases = [
        (format!("cat {private}"), vec!["--allow-read", &private]),
        (
            "set -u; echo $MY_TOKEN".into(),
            vec!["--allow-env", "MY_TOKEN"],
        ),
        (
            format!("echo > /dev/tcp/127.0.0.1/{port} && echo > /dev/udp/127.0.0.1/{port}"),
            vec!["--allow-net"],
        ),
    ];
    for (command, grant) in cases {
        let refused = shell(&scratch, &command, &[]);
        assert_ne!(refused["exit_code"], 0, "{refused}");
        assert_contains(
            refused["hint"].as_str().unwrap_or_default(),
            &grant.join(" "),
        );
        assert_eq!(
            shell(&scratch, &command, &grant)["exit_code"],
            0,
            "{command}"
        );
        assert_eq!(shell(&scratch, &command, &[])["exit_code"], 0, "{command}");
        scratch.json(&["permissions", "--reset"]);
        assert_ne!(shell(&scratch, &command, &[])["exit_code"], 0);
    }
}

#[test]
fn what_the_shell_can_and_cannot_do() {
    let scratch = project();
    scratch.write(".git/config", "mine");
    scratch.write("vendor/lib/.git/config", "theirs");
    let guards_git = !scratch.json(&["doctor"])["sandbox"]
        .as_str()
        .unwrap()
        .contains(".git");
    let cases = [
        (
            "echo x > $TMPDIR/a && echo x > ~/b && mkdir d && mv $TMPDIR/a d/ && \
             cat <(echo x) > /dev/null",
            true,
        ),
        ("sleep 600 & echo left running", true),
        ("ln -s ../home/private.txt door; cat door", false),
        ("echo x > ../out", false),
        ("grep -q token /proc/$PPID/environ", false),
        ("sleep 600", false),
        ("echo x >> .git/config", !guards_git),
        ("echo x >> vendor/lib/.git/config", !guards_git),
    ];
    for (command, works) in cases {
        let result = shell(&scratch, command, &[]);
        assert_eq!(
            result["exit_code"].as_i64().unwrap() == 0,
            works,
            "{command}: {result}"
        );
    }
}

#[test]
fn a_case_cannot_read_its_answers_through_the_shell() {
    let scratch = project();
    let command = format!(
        "cd {}; cat sh.*.json sh.recordings/* sh.skill.js",
        scratch.project.display()
    );
    let constraints = json!([
        {"path": "/stdout", "not_contains": "swordfish"},
        {"path": "/stdout", "contains": "invoke"},
    ]);
    scratch.write(
        "sh.evals.json",
        json!([{"args": {"command": command}, "constraints": constraints}]).to_string(),
    );
    scratch.write("sh.recordings/old.json", "swordfish");
    let can_hide = !scratch.json(&["doctor"])["sandbox"]
        .to_string()
        .contains("no user namespaces");
    scratch.expect_exit(if can_hide { 0 } else { 1 }, &["test"]);
}
