//! The workbench, timed from outside: from the byte sent to the changed screen.

use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use crate::measure::{Samples, timed, wall_time};
use crate::support::Scratch;
use crate::support::pty::Pty;
use crate::{copies, peer};

const IDLE: Duration = Duration::from_secs(3);
/// Where the tree and the editor end, at the size of the benchmark's terminal.
const EDITOR_RIGHT: u16 = 82;
const LARGE_FILE_BYTES: usize = 300_000;
const PARENT_FILE: &str = "probe/probe-base.skill.md";

pub fn probe(name: &str, metadata: &str, body: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: A probe. Use when measuring.\n\
         metadata:\n  {metadata}\n---\n{body}"
    )
}

/// Adds a parent, a child that inherits its `stamp`, and a large skill.
fn add_probes(scratch: &Scratch) {
    scratch.write(PARENT_FILE, probe("probe-base", "stamp: first", ""));
    let child = probe(
        "probe-child",
        "$inherit: probe-base\n  own: marker",
        "Reply.\n",
    );
    scratch.write("probe/probe-child/SKILL.md", child);
    let paragraph = "Some **steps** to follow, with `code` and [a link](https://example.com), \
                     in a line that is long enough to wrap.\n\n";
    let half = paragraph.repeat(LARGE_FILE_BYTES / 2 / paragraph.len() + 1);
    let large = probe(
        "probe-large",
        "own: x",
        &format!("{half}The middle\n{half}"),
    );
    scratch.write("probe/probe-large/SKILL.md", large);
}

/// Writes a new file, and renames it over the old.
pub fn save_like_an_editor(scratch: &Scratch, path: &str, text: &str) {
    let file = scratch.project.join(path);
    let new = file.with_file_name("new");
    scratch.write(&new, text);
    fs::rename(new, file).unwrap();
}

/// The sum of the fields whose names hold `field`, in the `status` of a folder of `/proc`.
fn status_total(process: &Path, field: &str) -> u64 {
    let status = fs::read_to_string(process.join("status")).unwrap();
    let mut total = 0;
    for line in status.lines().filter(|line| line.contains(field)) {
        let number = line.split_whitespace().nth(1).unwrap();
        total += number.parse::<u64>().unwrap();
    }
    total
}

/// How often any of the threads has been switched in.
fn wake_ups(pid: u32) -> u64 {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap();
    threads
        .map(|task| status_total(&task.unwrap().path(), "ctxt_switches"))
        .sum()
}

pub fn peak_mib(pid: u32) -> u64 {
    status_total(Path::new(&format!("/proc/{pid}")), "VmHWM") / 1024
}

pub fn cpu_ticks(pid: u32) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    // The 14th and 15th fields are the user's time and the system's.
    let times = stat.split(' ').skip(13).take(2);
    times.map(|ticks| ticks.parse::<u64>().unwrap()).sum()
}

/// Waits until the workbench has stopped working.
pub fn settle(pty: &Pty) {
    loop {
        let before = cpu_ticks(pty.pid());
        thread::sleep(Duration::from_millis(300));
        if cpu_ticks(pty.pid()) == before {
            return;
        }
    }
}

/// The median time from starting the workbench until it shows `text`.
fn time_to_show(scratch: &Scratch, text: &str) -> f64 {
    let open = || {
        let mut pty = Pty::open(scratch);
        pty.see(text);
        pty
    };
    Samples::of(5, |_| timed(open)).median()
}

/// Saves the parent again and again, and waits for the child's cascade to show it.
fn time_saves(scratch: &Scratch, pty: &mut Pty) -> Samples {
    Samples::of(40, |round| {
        thread::sleep(Duration::from_millis(50));
        let stamp = format!("saved-{round}-");
        let parent = probe("probe-base", &format!("stamp: {stamp}"), "");
        timed(|| {
            save_like_an_editor(scratch, PARENT_FILE, &parent);
            pty.see(&stamp);
        })
    })
}

/// Types a letter before `word` in the open file and deletes it, again and again.
fn time_keys(pty: &mut Pty, word: &str) -> Samples {
    pty.send(&format!("e<ctrl-f>{word}<enter>")).see("editing");
    settle(pty);
    let samples = Samples::of(100, |round| {
        thread::sleep(Duration::from_millis(30));
        if round % 2 == 0 {
            time_key(pty, "Q", &format!("Q{word}"))
        } else {
            time_key(pty, "<backspace>", &format!(" {word}"))
        }
    });
    pty.send("<esc>").see("find");
    samples
}

fn time_key(pty: &mut Pty, key: &str, expected: &str) -> f64 {
    let is_in_editor = |screen: &vt100::Screen| {
        screen
            .rows(0, EDITOR_RIGHT)
            .any(|row| row.contains(expected))
    };
    timed(|| {
        pty.send(key).wait_until(expected, is_in_editor);
    })
}

/// Prints a row of the table, and returns the time from save to repaint.
fn measure(skill_count: usize, scratch: &Scratch) -> f64 {
    add_probes(scratch);
    let first_frame = time_to_show(scratch, "skilldeck");
    let all_read = time_to_show(scratch, "Overview");

    let mut pty = Pty::open(scratch);
    pty.see("Overview").send("/probe-child<enter>").see("first");
    settle(&pty);
    let save = time_saves(scratch, &mut pty).median();
    let keys = time_keys(&mut pty, "marker");
    pty.send("/probe-large<enter>");
    let keys_in_large_file = time_keys(&mut pty, "middle");

    settle(&pty);
    let pid = pty.pid();
    let wake_ups_before = wake_ups(pid);
    let ticks_before = cpu_ticks(pid);
    thread::sleep(IDLE);
    let idle_wake_ups = wake_ups(pid) - wake_ups_before;
    let idle_ticks = cpu_ticks(pid) - ticks_before;

    println!(
        "| {skill_count} | {first_frame:.0} | {all_read:.0} | {:.1} / {:.1} | {:.1} / {:.1} \
         | {save:.1} | {} | {idle_wake_ups}, {idle_ticks} |",
        keys.median(),
        keys.p95(),
        keys_in_large_file.median(),
        keys_in_large_file.p95(),
        peak_mib(pid),
    );
    save
}

pub fn run(corpus: &Path) {
    let one_copy = copies(corpus, 1);
    let listing = one_copy.json(&["list"]);
    let skills = listing["skills"].as_array().unwrap();
    // A hundred skills, spread evenly over the corpus.
    let hundred = Scratch::new();
    for skill in skills.iter().step_by((skills.len() / 100).max(1)).take(100) {
        let path = skill["path"].as_str().unwrap();
        hundred.write(path, fs::read(one_copy.project.join(path)).unwrap());
    }

    println!(
        "| skills | first frame, ms | all read, ms | key to frame, ms (median / p95) \
         | in a 300 kB file | save to repaint, ms | peak MiB | idle wake-ups, CPU ticks |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    let small = measure(100, &hundred);
    let whole = measure(skills.len(), &one_copy);
    let large = measure(skills.len() * 10, &copies(corpus, 10));
    println!(
        "\nsave to repaint, ten copies against 100 skills: {:.2} times, {:+.1} ms",
        large / small,
        large - small
    );
    if let Some(agnix) = peer("agnix") {
        let time = wall_time(3, &mut one_copy.command(&agnix, &["."]));
        println!(
            "agnix checks the corpus in {time:.0} ms; save to repaint takes 1/{:.0} of that",
            time / whole
        );
    }
}
