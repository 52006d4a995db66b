//! `audit` beside Cisco's skill-scanner, and search as one types.

use std::path::Path;

use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::{Samples, copies, peer, timed, wall_time};

/// Give it a clone of anthropics/skills, with its scripts.
pub fn audit(folder: &Path) {
    let scratch = copies(folder, 1);
    let own = wall_time(15, &mut scratch.command(BINARY, &["audit"]));
    println!("audit: {own:.0} ms");
    if let Some(scanner) = peer("skill-scanner") {
        let time = wall_time(
            3,
            scratch
                .command(&scanner, &["scan-all", "copy0", "--recursive"])
                .env("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
        );
        println!(
            "skill-scanner, rules only: {time:.0} ms, {:.0} times as long",
            time / own
        );
    }
}

pub fn typing(corpus: &Path) {
    // Each copy's bodies differ, or the copies would be merged as mirrors.
    let scratch: Scratch = copies(corpus, 10);
    scratch
        .command(
            "find",
            &[
                ".",
                "-name",
                "SKILL.md",
                "-exec",
                "sh",
                "-c",
                "for f; do echo \"$f\" >> \"$f\"; done",
                "sh",
                "{}",
                "+",
            ],
        )
        .status()
        .unwrap();
    let mut pty = Pty::open(&scratch);
    println!(
        "index of ten copies: {:.0} ms",
        timed(|| _ = pty.see("Cascade").send("3").see("Describe a task"))
    );
    println!(
        "{}",
        pty.text()
            .lines()
            .find(|line| line.contains("Describe a task"))
            .unwrap_or_default()
            .trim_matches(['│', ' '])
    );
    let task = "deploy-a-container-to-the-cloud-and-test";
    let keys = Samples::of(task.len(), |n| {
        timed(|| _ = pty.send(&task[n..=n]).see(&format!("› {}", &task[..=n])))
    });
    println!(
        "key to ranked frame: median {:.1} ms, p95 {:.1} ms",
        keys.median(),
        keys.p95()
    );
}
