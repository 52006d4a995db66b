//! The workbench, timed from outside: from the byte sent to the changed screen.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::support::Scratch;
use crate::support::pty::Pty;
use crate::{Samples, copies, peer, timed, wall_time};

const IDLE: Duration = Duration::from_secs(3);

fn probe(name: &str, metadata: &str, body: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: A probe. Use when measuring.\nmetadata:\n  {metadata}\n---\n{body}"
    )
}

/// The sum of one field over every thread's `/proc` status.
fn thread_total(pid: u32, field: &str) -> u64 {
    fs::read_dir(format!("/proc/{pid}/task"))
        .unwrap()
        .map(|task| status(&task.unwrap().path(), field))
        .sum()
}

fn status(process: &Path, field: &str) -> u64 {
    let text = fs::read_to_string(process.join("status")).unwrap();
    text.lines()
        .filter(|line| line.contains(field))
        .map(|line| {
            line.split_whitespace()
                .nth(1)
                .unwrap()
                .parse::<u64>()
                .unwrap()
        })
        .sum()
}

fn cpu_ticks(pid: u32) -> u64 {
    fs::read_to_string(format!("/proc/{pid}/stat"))
        .unwrap()
        .split(' ')
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<u64>().unwrap())
        .sum()
}

/// Waits until the workbench has stopped working.
pub fn settle(pty: &Pty) {
    while {
        let before = cpu_ticks(pty.pid());
        std::thread::sleep(Duration::from_millis(300));
        cpu_ticks(pty.pid()) != before
    } {}
}

fn typing(pty: &mut Pty, at: &str) -> Samples {
    pty.send(&format!("e\x06{at}\r")).see("editing");
    settle(pty);
    let samples = Samples::of(100, |n| {
        std::thread::sleep(Duration::from_millis(30));
        let (key, shown) = if n % 2 == 0 {
            ("Q", format!("Q{at}"))
        } else {
            ("\x7f", format!(" {at}"))
        };
        timed(|| {
            _ = pty.send(key).wait_until(&shown, |screen| {
                screen.rows(24, 58).any(|row| row.contains(&shown))
            })
        })
    });
    pty.send("\x1b").see("find");
    samples
}

/// Prints a row, and gives the time from save to repaint.
fn measure(label: &str, scratch: &Scratch) -> f64 {
    let paragraph = "Some **steps** to follow, with `code` and [a link](https://example.com), in a line that is long enough to wrap.\n\n";
    scratch.write(
        "probe/probe-base.skill.md",
        probe("probe-base", "stamp: first", ""),
    );
    scratch.write(
        "probe/probe-child/SKILL.md",
        probe(
            "probe-child",
            "$inherit: probe-base\n  own: marker",
            "Reply.\n",
        ),
    );
    scratch.write(
        "probe/probe-large/SKILL.md",
        probe(
            "probe-large",
            "own: x",
            &format!(
                "{0}The middle\n{0}",
                paragraph.repeat(150_000 / paragraph.len() + 1)
            ),
        ),
    );
    let first_frame = Samples::of(5, |_| {
        let mut pty = None;
        timed(|| _ = pty.insert(Pty::open(scratch)).see("skilldeck"))
    });
    let ready = Samples::of(5, |_| {
        let mut pty = None;
        timed(|| _ = pty.insert(Pty::open(scratch)).see("Cascade"))
    });

    let mut pty = Pty::open(scratch);
    pty.see("Cascade").send("/probe-child\r").see("first");
    settle(&pty);
    let save = Samples::of(40, |n| {
        std::thread::sleep(Duration::from_millis(50));
        // As editors save: a new file, renamed over the old.
        timed(|| {
            scratch.write(
                "probe/new",
                probe("probe-base", &format!("stamp: saved-{n}-"), ""),
            );
            fs::rename(
                scratch.project.join("probe/new"),
                scratch.project.join("probe/probe-base.skill.md"),
            )
            .unwrap();
            pty.see(&format!("saved-{n}-"));
        })
    });
    let key = typing(&mut pty, "marker");
    let large_key = typing(pty.send("/probe-large\r"), "middle");
    settle(&pty);
    let before = (
        thread_total(pty.pid(), "ctxt_switches"),
        cpu_ticks(pty.pid()),
    );
    std::thread::sleep(IDLE);
    let (wakes, ticks) = (
        thread_total(pty.pid(), "ctxt_switches") - before.0,
        cpu_ticks(pty.pid()) - before.1,
    );
    let memory = status(Path::new(&format!("/proc/{}", pty.pid())), "VmHWM") / 1024;
    println!(
        "| {label} | {:.0} | {:.0} | {:.1} / {:.1} | {:.1} / {:.1} | {:.1} | {memory} | {wakes}, {ticks} |",
        first_frame.median(),
        ready.median(),
        key.median(),
        key.p95(),
        large_key.median(),
        large_key.p95(),
        save.median(),
    );
    save.median()
}

pub fn run(corpus: &Path) {
    let (hundred, one) = (Scratch::new(), copies(corpus, 1));
    let listed = one
        .command(crate::support::BINARY, &["list", "--json"])
        .output()
        .unwrap();
    let skills = serde_json::from_slice::<serde_json::Value>(&listed.stdout).unwrap()["skills"]
        .as_array()
        .unwrap()
        .clone();
    for path in skills
        .iter()
        .step_by((skills.len() / 100).max(1))
        .take(100)
        .map(|skill| skill["path"].as_str().unwrap())
    {
        hundred.write(path, fs::read(one.project.join(path)).unwrap());
    }
    println!(
        "| skills | first frame, ms | all read, ms | key to frame, ms (median / p95) | in a 300 kB file | save to repaint, ms | peak MiB | idle wake-ups, CPU ticks |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let small = measure("100", &hundred);
    let whole = measure(&skills.len().to_string(), &one);
    let large = measure(&(skills.len() * 10).to_string(), &copies(corpus, 10));
    println!(
        "\nsave to repaint, ten copies against 100 skills: {:.2} times, {:+.1} ms",
        large / small,
        large - small
    );
    if let Some(agnix) = peer("agnix") {
        let time = wall_time(3, &mut one.command(&agnix, &["."]));
        println!(
            "agnix checks the corpus in {time:.0} ms; save to repaint takes 1/{:.0} of that",
            time / whole
        );
    }
}
