//! Damaged files and random keys, for the real binary. `scripts/fuzz.sh` runs them at length.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use fastrand::Rng;

use crate::cases::{projects_in, write_files};
use crate::support::model::{Server, say};
use crate::support::pty::Pty;
use crate::support::{BINARY, Output, Scratch};
use crate::usage::add_real_logs;

/// Between them, these have a sample of every kind of file that is read from a project.
const CASE_FILES: [&str; 12] = [
    "dialects",
    "conversations",
    "grading",
    "linting_files",
    "linting_plugins",
    "linting_text",
    "listing",
    "loading",
    "repository",
    "exporting",
    "shipping",
    "vetting",
];
/// None of them calls a model, or writes anything but its own state.
const READING_COMMANDS: [&str; 9] = [
    "status",
    "check --info --portability",
    "check --diff",
    "audit",
    "listing --agent claude-code",
    "listing --agent codex",
    "test --replay",
    "install --status",
    "manifests",
];
const SPLINTERS: [&str; 30] = [
    "\"",
    "'",
    "`",
    "\\",
    "\n",
    "\r",
    "\t",
    "\0",
    "{",
    "}",
    "[",
    "]",
    ": ",
    "- ",
    "#",
    "*",
    "&a ",
    "!`",
    "$(",
    "${",
    "$1",
    "../",
    "%",
    "é",
    "日",
    "\u{feff}",
    "null",
    "-1",
    "1e999",
    "99999999999999999999",
];

fn runs(quick: usize) -> usize {
    let factor = std::env::var("SKILLDECK_FUZZ").unwrap_or_default();
    quick * factor.parse().unwrap_or(1)
}

fn damage(random: &mut Rng, bytes: &mut Vec<u8>) {
    let start = random.usize(..=bytes.len());
    let end = bytes.len().min(start + random.usize(..12));
    let splinter = SPLINTERS[random.usize(..SPLINTERS.len())].bytes();
    match random.usize(..8) {
        0 => bytes.truncate(start),
        1 => drop(bytes.drain(start..end)),
        2 => drop(bytes.splice(start..start, bytes[start..end].repeat(40))),
        3 => bytes.insert(start, random.u8(..)),
        4 => drop(bytes.splice(start..end, splinter)),
        // Between two quotes it often leaves the syntax sound, and so reaches further.
        _ => {
            let quote = bytes[start..].iter().position(|byte| *byte == b'"');
            let inside = quote.map_or(start, |offset| start + offset + 1);
            bytes.splice(inside..inside, splinter);
        }
    }
}

/// Damages some of the files under this folder of the project, and says what each has become.
fn damage_files(random: &mut Rng, scratch: &Scratch, folder: &str) -> String {
    let files = scratch.files_in(folder);
    let mut damaged = String::new();
    for _ in 0..random.usize(1..6) {
        let Some(name) = random.choice(&files) else {
            break;
        };
        let path = scratch.project.join(folder).join(name);
        let mut bytes = fs::read(&path).unwrap();
        damage(random, &mut bytes);
        fs::write(path, &bytes).unwrap();
        bytes.truncate(2000);
        damaged += &format!("{name}: {:?}\n", String::from_utf8_lossy(&bytes));
    }
    damaged
}

/// Any verdict will do, as long as it comes in good time and as JSON.
fn assert_answers(scratch: &Scratch, line: &str, damaged: &str) {
    let mut command = scratch.command("timeout", &["120", BINARY, "--json"]);
    let output = Output::of(command.args(line.split(' ')));
    let is_json = serde_json::from_str::<serde_json::Value>(&output.stdout).is_ok();
    let is_sound = output.exit <= 3 && is_json && !output.stderr.contains("panicked");
    assert!(
        is_sound,
        "`{line}` exited {}: {output}\n{damaged}",
        output.exit
    );
}

#[test]
fn a_damaged_project_gets_an_answer() {
    let projects: Vec<_> = CASE_FILES.into_iter().flat_map(projects_in).collect();
    let mut random = Rng::with_seed(23);
    for _ in 0..runs(4) {
        let scratch = Scratch::new();
        write_files(&scratch, random.choice(&projects).unwrap());
        let damaged = damage_files(&mut random, &scratch, ".");
        for line in READING_COMMANDS {
            assert_answers(&scratch, line, &damaged);
        }
    }
}

#[test]
fn damaged_recordings_locks_and_settings_get_an_answer() {
    let mut random = Rng::with_seed(24);
    for _ in 0..runs(1) {
        let scratch = Scratch::new();
        scratch.expect_exit(0, &["init"]);
        scratch.expect_exit(0, &["install", "commit-message"]);
        for agent in ["claude-code", "codex", "opencode", "gemini"] {
            scratch.expect_exit(0, &["disable", "commit-message", "--yes", "--agent", agent]);
        }
        // The project and the home, side by side.
        let mut damaged = String::new();
        for _ in 0..5 {
            damaged += &damage_files(&mut random, &scratch, "..");
        }
        for line in [
            "status",
            "test --replay",
            "test --triggers --replay",
            "listing --agent opencode",
            "listing --agent gemini",
            "enable commit-message --yes --agent claude-code,codex,opencode,gemini",
            "rename commit-message subject --yes",
            "update --yes",
            "undo",
        ] {
            assert_answers(&scratch, line, &damaged);
        }
    }
}

#[test]
fn damaged_logs_get_an_answer() {
    let mut random = Rng::with_seed(25);
    for _ in 0..runs(2) {
        let scratch = Scratch::new();
        add_real_logs(&scratch);
        let mut damaged = String::new();
        for _ in 0..20 {
            damaged += &damage_files(&mut random, &scratch, "../home");
        }
        assert_answers(&scratch, "usage --all --yes", &damaged);
    }
}

/// Besides the printable characters. Ctrl-Z would stop the workbench, and Ctrl-Q end it.
const NAMED_KEYS: &str = "enter enter enter enter esc esc esc tab up down down down left right \
    ctrl-c ctrl-d ctrl-f ctrl-g ctrl-l ctrl-n ctrl-o ctrl-p ctrl-r ctrl-s ctrl-t ctrl-u ctrl-x";

/// So that jobs get under way between the keys.
const KEY_PAUSE: Duration = Duration::from_millis(10);

fn random_key(random: &mut Rng) -> String {
    match random.usize(..10) {
        0..4 => {
            let names: Vec<_> = NAMED_KEYS.split_whitespace().collect();
            format!("<{}>", random.choice(names).unwrap())
        }
        // Many actions have no key, so the palette is asked for whatever fits two letters.
        4 => format!(
            "<ctrl-p>{}{}<enter>",
            random.lowercase(),
            random.lowercase()
        ),
        _ => random.char(' '..='~').to_string().replace('<', "é"),
    }
}

/// The palette can suspend the workbench.
fn resume(pty: &Pty) {
    // SAFETY: `kill` takes no pointers, and the child has not been reaped.
    unsafe { libc::kill(pty.pid() as libc::pid_t, libc::SIGCONT) };
}

/// Whether the palette opens, once any pop-ups are closed. Work that ends may open more.
fn still_answers(pty: &mut Pty) -> bool {
    for _ in 0..50 {
        resume(pty);
        for key in ["<esc>", "<esc>", "<esc>", "<ctrl-p>"] {
            let _ = pty.try_send(key);
            std::thread::sleep(KEY_PAUSE * 20);
        }
        if pty.has_exited() || pty.text().contains("╭ Commands") {
            return true;
        }
    }
    false
}

#[test]
#[ignore = "random keys can fetch sources and write anywhere; scripts/fuzz.sh shuts them in"]
fn the_workbench_survives_any_key() {
    let routes = fs::read_to_string("/proc/net/route").unwrap();
    assert!(
        routes.lines().count() <= 1,
        "this needs an empty network namespace"
    );
    let server = Server::answering(|_, _| say("Done."));
    let mut random = Rng::with_seed(26);
    for _ in 0..runs(1) {
        let mut scratch = Scratch::new();
        scratch.expect_exit(0, &["init"]);
        scratch.commit_all();
        add_real_logs(&scratch);
        scratch.use_model(&server);
        // With only git on PATH, no key can start an editor or a coding agent.
        symlink("/usr/bin/git", scratch.home.join("git")).unwrap();
        scratch.set_env("PATH", scratch.home.clone().display());
        scratch.configure("[keys.normal]\nq = 'none'\n");

        let mut pty = Pty::open(&scratch);
        let mut pressed = String::new();
        for _ in 0..400 {
            let key = random_key(&mut random);
            // While it starts or leaves, Ctrl-C would be a signal and not a key.
            if pty.is_in_raw_mode() {
                pressed += &key;
                let _ = pty.try_send(&key);
            } else {
                resume(&pty);
            }
            std::thread::sleep(KEY_PAUSE);
            if pty.has_exited() {
                assert_eq!(pty.wait_for_exit(), Some(0), "{pressed}\n{}", pty.text());
                pty = Pty::open(&scratch);
            }
        }
        assert!(still_answers(&mut pty), "{pressed}\n{}", pty.text());
        if pty.has_exited() {
            assert_eq!(pty.wait_for_exit(), Some(0), "{pressed}\n{}", pty.text());
        }
    }
}
