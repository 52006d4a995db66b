//! `check` beside agnix: wall time and peak memory, with no cache on either side.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{BINARY, Scratch};
use crate::{copies, peer, wall_time};

/// In MiB, of the largest process. A child's peak starts at its parent's, so a new, small process does the asking.
pub fn peak_memory(scratch: &Scratch, program: &str, args: &[&str]) -> f64 {
    let mut asker = scratch.command(
        std::env::current_exe().unwrap().to_str().unwrap(),
        &[PEAK_OF, program],
    );
    String::from_utf8(asker.args(args).output().unwrap().stdout)
        .unwrap()
        .trim()
        .parse()
        .unwrap()
}

pub const PEAK_OF: &str = "--peak-of";

#[expect(clippy::zombie_processes, reason = "`wait4` reaps it")]
pub fn peak_of_child(command: &[String]) -> f64 {
    let child = Command::new(&command[0])
        .args(&command[1..])
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // SAFETY: `rusage` is plain numbers, and both pointers are valid for the call.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, &mut 0, 0, &raw mut usage);
        usage.ru_maxrss as f64
            / if cfg!(target_os = "macos") {
                1024.0 * 1024.0
            } else {
                1024.0
            }
    }
}

pub fn run(corpus: &Path) {
    let (one, ten) = (copies(corpus, 1), copies(corpus, 10));
    let own = wall_time(15, &mut one.command(BINARY, &["check"]));
    println!(
        "check: {own:.0} ms, {:.0} MiB",
        peak_memory(&one, BINARY, &["check"])
    );
    let larger = wall_time(5, &mut ten.command(BINARY, &["check"]));
    println!(
        "ten copies: {larger:.0} ms, {:.1} times as long",
        larger / own
    );
    let reading = wall_time(
        15,
        &mut one.command(
            "find",
            &[".", "-name", "SKILL.md", "-exec", "cat", "{}", "+"],
        ),
    );
    println!("find and cat of every SKILL.md: {reading:.0} ms");
    if let Some(agnix) = peer("agnix") {
        let time = wall_time(5, &mut one.command(&agnix, &["."]));
        println!(
            "agnix: {time:.0} ms, {:.0} MiB; {:.1} times as long",
            peak_memory(&one, &agnix, &["."]),
            time / own
        );
    }
}
