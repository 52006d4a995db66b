//! Measures skilldeck beside its peers, in one run. `docs/measurements.md` has the method.
//!
//! usage: cargo bench -- CORPUS [PART…]

mod checking;
mod ignored;
mod maintaining;
mod measure;
mod plans;
mod running;
mod supply;
#[path = "../../tests/support/mod.rs"]
#[allow(dead_code, reason = "the tests use the rest")]
mod support;
mod usage;
mod workbench;

use std::env;
use std::path::Path;

use support::Scratch;

/// Measures something, given the corpus, and prints its results as Markdown.
type Part = fn(&Path);

const PARTS: [(&str, Part); 9] = [
    ("workbench", workbench::run),
    ("maintaining", maintaining::run),
    ("running", running::run),
    ("checking", checking::run),
    ("ignored", ignored::run),
    ("plans", plans::run),
    ("usage", usage::run),
    ("audit", supply::audit),
    ("typing", supply::typing),
];

const USAGE: &str = "usage: cargo bench -- CORPUS [PART…], where CORPUS is a folder of real skills";

fn main() {
    // Cargo adds `--bench`.
    let args: Vec<_> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    let Some((first, rest)) = args.split_first() else {
        println!("{USAGE}");
        return;
    };
    if first == measure::PEAK_OF {
        println!("{}", measure::peak_of_child(rest));
        return;
    }
    let Ok(corpus) = dunce::canonicalize(first) else {
        println!("{USAGE}");
        return;
    };
    for (name, run) in PARTS {
        if rest.is_empty() || rest.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            run(&corpus);
        }
    }
}

/// The path of another tool on the caller's PATH. If it is missing, says so.
fn peer(name: &str) -> Option<String> {
    for folder in env::split_paths(&env::var_os("PATH")?) {
        let program = folder.join(name);
        if program.is_file() {
            return Some(program.to_string_lossy().into_owned());
        }
    }
    println!("{name} is not on PATH, so there is no ratio to it");
    None
}

/// A scratch project with this many copies of the corpus.
fn copies(corpus: &Path, count: usize) -> Scratch {
    let scratch = Scratch::new();
    for copy in 0..count {
        scratch.run_program(
            "cp",
            &["-R", corpus.to_str().unwrap(), &format!("copy{copy}")],
        );
    }
    // Otherwise the disk would still be busy with the copies during the measurement.
    scratch.run_program("sync", &[]);
    scratch
}
