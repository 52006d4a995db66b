//! Measures skilldeck beside its peers, in one run. `docs/measurements.md` has the method.
//!
//! usage: cargo bench -- CORPUS [PART…]

mod checking;
mod ignored;
mod plans;
mod running;
mod supply;
#[path = "../../tests/support/mod.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod support;
mod workbench;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use support::Scratch;

/// Times, in milliseconds.
struct Samples(Vec<f64>);

impl Samples {
    fn of(count: usize, mut measure: impl FnMut(usize) -> f64) -> Self {
        let mut samples: Vec<_> = (0..count).map(&mut measure).collect();
        samples.sort_by(f64::total_cmp);
        Self(samples)
    }

    fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }

    fn p95(&self) -> f64 {
        self.0[self.0.len() * 95 / 100]
    }
}

fn timed(work: impl FnOnce()) -> f64 {
    let started = Instant::now();
    work();
    started.elapsed().as_secs_f64() * 1000.0
}

/// A peer on the caller's PATH; its absence is reported and its ratio left out.
fn peer(name: &str) -> Option<String> {
    let found = std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file());
    found
        .map(|path| path.to_string_lossy().into_owned())
        .or_else(|| {
            println!("{name} is not on PATH, so there is no ratio to it");
            None
        })
}

fn wall_time(runs: usize, command: &mut Command) -> f64 {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    Samples::of(runs, |_| {
        timed(|| {
            assert!(
                command
                    .status()
                    .unwrap()
                    .code()
                    .is_some_and(|code| code <= 1),
                "{command:?} failed"
            )
        })
    })
    .median()
}

/// A scratch project with this many copies of the corpus.
fn copies(corpus: &Path, count: usize) -> Scratch {
    let scratch = Scratch::new();
    for copy in 0..count {
        assert!(
            scratch
                .command(
                    "cp",
                    &["-R", corpus.to_str().unwrap(), &format!("copy{copy}")]
                )
                .status()
                .unwrap()
                .success()
        );
    }
    scratch.command("sync", &[]).status().unwrap();
    scratch
}

fn main() {
    let mut args = std::env::args()
        .skip(1)
        .filter(|arg| arg != "--bench")
        .peekable();
    if args.next_if_eq(checking::PEAK_OF).is_some() {
        return println!("{}", checking::peak_of_child(&args.collect::<Vec<_>>()));
    }
    let Some(corpus) = args
        .next()
        .and_then(|path| PathBuf::from(path).canonicalize().ok())
    else {
        return println!(
            "usage: cargo bench -- CORPUS [PART…], where CORPUS is a folder of real skills"
        );
    };
    let wanted: Vec<_> = args.collect();
    let parts: [(_, fn(&Path)); _] = [
        ("workbench", workbench::run),
        ("running", running::run),
        ("checking", checking::run),
        ("ignored", ignored::run),
        ("plans", plans::run),
        ("audit", supply::audit),
        ("typing", supply::typing),
    ];
    for (name, run) in parts
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|part| part == name))
    {
        println!("\n## {name}\n");
        run(&corpus);
    }
}
