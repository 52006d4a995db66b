//! Measuring time and memory. Times are in milliseconds, and memory is in MiB.

use std::env;
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::{Output, Scratch};

/// The argument that makes this benchmark print the peak memory of the command that follows.
pub const PEAK_OF: &str = "--peak-of";

/// Times, from the shortest to the longest.
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn new(mut times: Vec<f64>) -> Self {
        times.sort_by(f64::total_cmp);
        Self(times)
    }

    /// `measure` gets the number of the round.
    pub fn of(rounds: usize, measure: impl FnMut(usize) -> f64) -> Self {
        Self::new((0..rounds).map(measure).collect())
    }

    pub fn median(&self) -> f64 {
        self.0[self.0.len() / 2]
    }

    pub fn p95(&self) -> f64 {
        self.0[self.0.len() * 95 / 100]
    }
}

/// How long `work` takes. Dropping its result is not counted.
pub fn timed<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    let _result = work();
    started.elapsed().as_secs_f64() * 1000.0
}

/// The median time of a command.
pub fn wall_time(runs: usize, command: &mut Command) -> f64 {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let mut run = || {
        let status = command.status().unwrap();
        // A linter exits with 1 when it has findings.
        assert!(matches!(status.code(), Some(0 | 1)), "{command:?} failed");
    };
    Samples::of(runs, |_| timed(&mut run)).median()
}

/// The peak of a command's largest process. A child's peak starts at its parent's, so the command
/// is started from a new, small copy of this benchmark.
pub fn peak_memory(scratch: &Scratch, program: &str, args: &[&str]) -> f64 {
    let benchmark = env::current_exe().unwrap();
    let mut command = scratch.command(benchmark.to_str().unwrap(), &[PEAK_OF, program]);
    let output = Output::of(command.args(args));
    output.stdout.trim().parse().unwrap()
}

#[expect(clippy::zombie_processes, reason = "`wait4` reaps it")]
pub fn peak_of_child(command: &[String]) -> f64 {
    let child = Command::new(&command[0])
        .args(&command[1..])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // SAFETY: `rusage` is plain numbers, and both pointers are valid for the call.
    let peak = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut 0, 0, &raw mut usage);
        usage.ru_maxrss as f64
    };
    // macOS counts bytes, and Linux KiB.
    let units_per_mib = if cfg!(target_os = "macos") {
        1024.0 * 1024.0
    } else {
        1024.0
    };
    peak / units_per_mib
}
