//! The same commands with and without a great many files that git ignores.

use std::path::Path;
use std::thread;
use std::time::Duration;

use crate::copies;
use crate::measure::{Samples, peak_memory, timed, wall_time};
use crate::support::model::{Server, say};
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::workbench::{save_like_an_editor, settle};

const IGNORED_FILES: usize = 150_000;
const FILES_PER_FOLDER: usize = 8;
const COMMAND_ROUNDS: usize = 15;
const SAVE_ROUNDS: usize = 40;

fn probe(description: &str) -> String {
    format!("---\nname: probe\ndescription: {description}. Use when measuring.\n---\nReply.\n")
}

fn repository(corpus: &Path, server: &Server, ignored_files: usize) -> Scratch {
    let mut scratch = copies(corpus, 1);
    scratch.use_model(server);
    scratch.write(".gitignore", "build/\n");
    scratch.write("probe/SKILL.md", probe("A probe"));
    scratch.git(&["init", "-q"]);
    scratch.git(&["add", "-A"]);
    for number in 0..ignored_files {
        let folder = number / FILES_PER_FOLDER;
        scratch.write(format!("build/m{folder}/f{number}.py"), "deploy = 1\n");
    }
    scratch.run_program("sync", &[]);
    scratch
}

/// The median time for each of the two projects. `measure` gets the index of a project and the
/// number of the round. The projects take turns, so that a busy moment falls on both.
fn medians(rounds: usize, mut measure: impl FnMut(usize, usize) -> f64) -> [f64; 2] {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        for (side, times) in times.iter_mut().enumerate() {
            times.push(measure(side, round));
        }
    }
    times.map(|times| Samples::new(times).median())
}

fn print_row(label: &str, [without, with]: [f64; 2], memory: &str) {
    let ratio = with / without;
    println!("| {label} | {without:.1} | {with:.1} | {ratio:.2} | {memory} |");
}

pub fn run(corpus: &Path) {
    // The model ends `revise` at once, so what is timed is its start.
    let server = Server::scripted(vec![say("Nothing to change.")]);
    let projects = [0, IGNORED_FILES].map(|count| repository(corpus, &server, count));
    println!("| | without, ms | with {IGNORED_FILES} ignored files, ms | ratio | peak MiB |");
    println!("|---|---|---|---|---|");
    let commands: [&[&str]; 3] = [&["check"], &["introspect", "deploy"], &["revise", "probe"]];
    for args in commands {
        let times = medians(COMMAND_ROUNDS, |side, _| {
            wall_time(1, &mut projects[side].command(BINARY, args))
        });
        let [without, with] = projects
            .each_ref()
            .map(|project| peak_memory(project, BINARY, args));
        print_row(args[0], times, &format!("{without:.0}, {with:.0}"));
    }

    let mut screens = projects.each_ref().map(Pty::open);
    for pty in &mut screens {
        pty.see("Skills").send("/probe<enter>").see("A probe");
        settle(pty);
    }
    let saves = medians(SAVE_ROUNDS, |side, round| {
        thread::sleep(Duration::from_millis(50));
        let description = format!("Saved-{round}-");
        timed(|| {
            save_like_an_editor(&projects[side], "probe/SKILL.md", &probe(&description));
            screens[side].see(&description);
        })
    });
    print_row("save to repaint", saves, "");
}
