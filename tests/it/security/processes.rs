//! What is left when skilldeck is stopped or killed: no process, and no temporary folder.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::process::Child;

use serde_json::json;

use super::{caller_of, run, use_harness};
use crate::eventually;
use crate::support::Scratch;
use crate::support::model::{Server, hang, say};

/// Starts a child, a grandchild, and an orphan that asks for a session of its own. Each writes its
/// id in `pids`.
const FAMILY: &str = "sleep 300 & echo $! >> pids
    sh -c 'sleep 300 & echo $! >> pids; wait' &
    (setsid sh -c 'echo $$ >> pids; exec sleep 300' &)
    until [ $(wc -l < pids) = 3 ]; do sleep 0.01; done";

/// A skilldeck that is killed if the test fails.
struct Running(Child);

impl Running {
    fn start(scratch: &Scratch, args: &[&str]) -> Self {
        Self(scratch.start(args))
    }

    fn end_with(mut self, signal: libc::c_int) {
        // SAFETY: `kill` takes no pointers.
        unsafe { libc::kill(self.0.id() as libc::pid_t, signal) };
        eventually("its exit", || self.0.try_wait().unwrap().is_some());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A project with the skill `sh`, and an empty folder for temporary files.
fn project() -> Scratch {
    let mut scratch = Scratch::new();
    scratch.write("sh.skill.js", caller_of("shell"));
    let temp = scratch.project.with_file_name("temp");
    fs::create_dir(&temp).unwrap();
    scratch.set_env("TMPDIR", temp.display());
    scratch
}

fn temporary_folders(scratch: &Scratch) -> Vec<PathBuf> {
    fs::read_dir(scratch.project.with_file_name("temp"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

fn living_count(scratch: &Scratch) -> usize {
    let sleeps = |id: &&str| {
        fs::read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|line| line.contains("sleep"))
    };
    scratch.read("pids").lines().filter(sleeps).count()
}

fn assert_family_ends_on_kill(scratch: &Scratch, args: &[&str]) {
    let skilldeck = Running::start(scratch, args);
    eventually("three processes", || living_count(scratch) == 3);
    skilldeck.end_with(libc::SIGKILL);
    eventually("their end", || living_count(scratch) == 0);
}

#[test]
fn the_shells_processes_end_with_it_and_with_skilldeck() {
    let scratch = project();
    assert_eq!(
        run(
            &scratch,
            "sh",
            json!({"command": format!("{FAMILY}; exit 7")})
        )["result"]["exit_code"],
        7
    );
    assert_eq!(scratch.read("pids").lines().count(), 3);
    eventually("their end", || living_count(&scratch) == 0);
    assert_eq!(
        run(&scratch, "sh", json!({"command": "kill -9 $$"}))["result"]["exit_code"],
        137
    );

    scratch.write("pids", "");
    let args = json!({"command": format!("{FAMILY}; wait")}).to_string();
    assert_family_ends_on_kill(&scratch, &["run", "sh", "--args", &args]);
}

#[test]
fn a_harnesss_processes_end_with_skilldeck() {
    let scratch = project();
    use_harness(&scratch, &format!("{FAMILY}; wait"));
    assert_family_ends_on_kill(&scratch, &["dispatch", "work", "--harness", "mine"]);
}

/// Whether a file of this name lies in one of the temporary folders.
fn has_temporary_file(scratch: &Scratch, name: &str) -> bool {
    temporary_folders(scratch)
        .iter()
        .any(|folder| folder.join(name).exists())
}

#[test]
fn temporary_folders_are_private_and_go_with_a_signal() {
    let mut scratch = project();
    scratch.use_model(&Server::answering(|_, _| {
        hang();
        say("Too late.")
    }));
    scratch.skill_in("a");
    let keeps_writing =
        "mkdir -p shut/in; chmod 0 shut; touch started; while :; do : > file-$RANDOM; done";
    scratch.write(
        "sh.evals.json",
        json!([{"args": {"command": keeps_writing}}]).to_string(),
    );
    scratch.json(&["permissions", "--trust"]);
    // `test` and `revise` handle signals themselves, and `watch` does not.
    for (args, sign) in [
        (&["test", "sh"][..], "started"),
        (&["watch"], "started"),
        (&["revise", "a"], "a/SKILL.md"),
    ] {
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
            let skilldeck = Running::start(&scratch, args);
            eventually("a temporary folder in use", || {
                has_temporary_file(&scratch, sign)
            });
            for metadata in temporary_folders(&scratch)
                .iter()
                .filter_map(|folder| folder.metadata().ok())
            {
                assert_eq!(metadata.mode() & 0o077, 0, "{args:?}");
            }
            skilldeck.end_with(signal);
            assert_eq!(
                temporary_folders(&scratch),
                Vec::<PathBuf>::new(),
                "{args:?}, signal {signal}"
            );
        }
    }
}

#[test]
fn a_later_run_removes_only_abandoned_folders() {
    let scratch = project();
    let start = |name: &str| {
        let args = json!({"command": format!("touch $TMPDIR/{name}; sleep 300")}).to_string();
        let skilldeck = Running::start(&scratch, &["run", "sh", "--args", &args]);
        eventually(name, || has_temporary_file(&scratch, name));
        skilldeck
    };
    let _still_running = start("in-use");
    start("abandoned").end_with(libc::SIGKILL);
    scratch.write("../temp/skilldeck-scratch-notes/mine", "");
    scratch.write("../kept/linked", "");
    symlink(
        "../kept",
        scratch.project.join("../temp/skilldeck-scratch-0123456789"),
    )
    .unwrap();
    assert!(has_temporary_file(&scratch, "abandoned"));

    run(&scratch, "sh", json!({"command": ":"}));
    assert!(!has_temporary_file(&scratch, "abandoned"));
    for name in ["in-use", "mine", "linked"] {
        assert!(has_temporary_file(&scratch, name), "{name}");
    }
}
