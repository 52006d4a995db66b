//! The same commands with and without a great many files that git ignores.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::checking::peak_memory;
use crate::support::model::Server;
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::workbench::settle;
use crate::{Samples, copies, timed, wall_time};

const IGNORED_FILES: usize = 150_000;
const FILES_PER_FOLDER: usize = 8;
const ROUNDS: usize = 15;

fn probe(description: &str) -> String {
    format!("---\nname: probe\ndescription: {description}. Use when measuring.\n---\nReply.\n")
}

fn repository(corpus: &Path, server: &Server, ignored_files: usize) -> Scratch {
    let mut scratch = copies(corpus, 1);
    scratch.use_model(server);
    scratch.write(".gitignore", "build/\n");
    scratch.write("probe/SKILL.md", probe("A probe"));
    for args in [&["init", "-q"][..], &["add", "-A"]] {
        assert!(scratch.command("git", args).status().unwrap().success());
    }
    for number in 0..ignored_files {
        scratch.write(
            format!("build/m{}/f{number}.py", number / FILES_PER_FOLDER),
            "deploy = 1\n",
        );
    }
    scratch.command("sync", &[]).status().unwrap();
    scratch
}

/// Takes turns, so that a busy moment of the machine falls on both.
fn medians(rounds: usize, mut measure: impl FnMut(usize, usize) -> f64) -> [f64; 2] {
    let times: Vec<_> = (0..rounds)
        .map(|round| [measure(0, round), measure(1, round)])
        .collect();
    [0, 1].map(|side| Samples::of(rounds, |round| times[round][side]).median())
}

fn print_row(label: &str, [without, with]: [f64; 2], memory: &str) {
    println!(
        "| {label} | {without:.1} | {with:.1} | {:.2} | {memory} |",
        with / without
    );
}

pub fn run(corpus: &Path) {
    // The model ends `revise` at once, so what is timed is its start.
    let server = Server::scripted(vec![json!({"text": "Nothing to change."})]);
    let projects = [0, IGNORED_FILES].map(|count| repository(corpus, &server, count));
    println!("| | without, ms | with {IGNORED_FILES} ignored files, ms | ratio | peak MiB |");
    println!("|---|---|---|---|---|");
    for args in [
        &["check"][..],
        &["introspect", "deploy"],
        &["revise", "probe"],
    ] {
        let times = medians(ROUNDS, |side, _| {
            wall_time(1, &mut projects[side].command(BINARY, args))
        });
        let [without, with] = projects
            .each_ref()
            .map(|project| peak_memory(project, BINARY, args));
        print_row(args[0], times, &format!("{without:.0}, {with:.0}"));
    }

    let mut screens = projects.each_ref().map(Pty::open);
    for pty in &mut screens {
        pty.see("Cascade").send("/probe\r").see("A probe");
        settle(pty);
    }
    let saves = medians(40, |side, round| {
        std::thread::sleep(Duration::from_millis(50));
        let project = &projects[side];
        timed(|| {
            project.write("probe/new", probe(&format!("Saved-{round}-")));
            fs::rename(
                project.project.join("probe/new"),
                project.project.join("probe/SKILL.md"),
            )
            .unwrap();
            screens[side].see(&format!("Saved-{round}-"));
        })
    });
    print_row("save to repaint", saves, "");
}
