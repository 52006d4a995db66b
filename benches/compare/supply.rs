//! `audit` beside Cisco's skill-scanner, and search as one types.

use std::path::Path;

use crate::measure::{Samples, timed, wall_time};
use crate::support::BINARY;
use crate::support::pty::Pty;
use crate::{copies, peer};

/// Give it a clone of anthropics/skills, with its scripts.
pub fn audit(folder: &Path) {
    let scratch = copies(folder, 1);
    let own_time = wall_time(15, &mut scratch.command(BINARY, &["audit"]));
    println!("audit: {own_time:.0} ms");
    if let Some(scanner) = peer("skill-scanner") {
        let mut command = scratch.command(&scanner, &["scan-all", "copy0", "--recursive"]);
        command.env("LITELLM_LOCAL_MODEL_COST_MAP", "True");
        let time = wall_time(3, &mut command);
        let ratio = time / own_time;
        println!("skill-scanner, rules only: {time:.0} ms, {ratio:.0} times as long");
    }
}

pub fn typing(corpus: &Path) {
    let scratch = copies(corpus, 10);
    // Each copy's bodies must differ, or the copies would be merged as mirrors.
    let append_own_path = r#"for f; do echo "$f" >> "$f"; done"#;
    let find_args = [
        ".",
        "-name",
        "SKILL.md",
        "-exec",
        "sh",
        "-c",
        append_own_path,
        "sh",
        "{}",
        "+",
    ];
    scratch.command("find", &find_args).status().unwrap();

    let mut pty = Pty::open(&scratch);
    let indexing = timed(|| {
        pty.see("Overview").send("3").see("Describe a task");
    });
    println!("index of ten copies: {indexing:.0} ms");
    // The prompt says how many skills were indexed.
    let screen = pty.text();
    let prompt = screen.lines().find(|line| line.contains("Describe a task"));
    println!("{}", prompt.unwrap_or_default().trim_matches(['│', ' ']));

    let task = "deploy-a-container-to-the-cloud-and-test";
    let keys = Samples::of(task.len(), |index| {
        let echo = format!("› {}", &task[..=index]);
        timed(|| {
            pty.send(&task[index..=index]).see(&echo);
        })
    });
    println!(
        "key to ranked frame: median {:.1} ms, p95 {:.1} ms",
        keys.median(),
        keys.p95()
    );
}
