//! The debug log, which `SKILLDECK_LOG` turns on.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::Scratch;
use crate::support::model::{Server, say};
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks, skill_saying};

const LOG: &str = "../debug.log";

#[test]
fn the_log_is_private_grows_with_each_run_and_changes_no_output() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    scratch.configure("mouse = false\n");
    let without_log = scratch.printed(&["list", "--user"]);

    scratch.set_env("SKILLDECK_LOG", LOG);
    for runs in [1, 2] {
        assert_eq!(scratch.printed(&["list", "--user"]), without_log);
        let log = scratch.read(LOG);
        assert_eq!(log.matches("read the config").count(), runs, "{log}");
    }
    let mode = fs::metadata(scratch.project.join(LOG)).unwrap().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn the_log_holds_no_key_prompt_or_answer() {
    let mut scratch = Scratch::new();
    scratch.write("a/SKILL.md", skill_saying("a", "PRIVATE instructions"));
    scratch.write("a/evals/evals.json", r#"[{"prompt": "PRIVATE request"}]"#);
    scratch.use_model(&Server::scripted(vec![say("PRIVATE answer")]));
    scratch.set_env("SKILLDECK_API_KEY", "sk-PRIVATE-0123456789");
    scratch.set_env("SKILLDECK_LOG", LOG);
    scratch.expect_exit(0, &["run", "a", "--prompt", "PRIVATE request"]);
    scratch.expect_exit(0, &["test"]);

    let log = scratch.read(LOG);
    assert_contains(&log, "case recorded");
    assert_lacks(&log, "PRIVATE");
    // Libraries log whole requests, so none of their lines may be there.
    for line in log.lines() {
        assert_contains(line, " skilldeck::");
    }
}

#[test]
fn an_empty_variable_means_no_log() {
    let mut scratch = Scratch::new();
    scratch.set_env("SKILLDECK_LOG", "");
    scratch.expect_exit(0, &["list"]);
    assert_eq!(scratch.files_in(".."), [""; 0]);
}

#[test]
fn a_log_that_cannot_be_opened_or_is_a_terminal_is_refused() {
    let mut scratch = Scratch::new();
    scratch.set_env("SKILLDECK_LOG", "missing/debug.log");
    let output = scratch.run(&["list"]);
    assert_eq!(output.exit, 2, "{output}");
    assert_contains(&output, "SKILLDECK_LOG: cannot open missing/debug.log");

    scratch.set_env("SKILLDECK_LOG", "/dev/tty");
    let mut terminal = Pty::spawn(&scratch, &["list"]);
    terminal.see("it is a terminal");
    assert_eq!(terminal.wait_for_exit(), Some(2));
}
