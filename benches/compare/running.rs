//! A cold run beside Node, and keys while a transcript streams.

use std::path::Path;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::measure::{Samples, timed, wall_time};
use crate::peer;
use crate::support::model::{Server, events, stream};
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};

const TRIVIAL_SKILL: &str = "\
export const frontmatter = {name: 'one'};
export default async function () { return 1; }
";
const OTHER_JOBS: usize = 2;
const COLD_RUNS: usize = 41;

pub fn run(_corpus: &Path) {
    let mut scratch = Scratch::new();
    cold_run(&scratch);
    keys_during_a_stream(&mut scratch);
}

fn cold_run(scratch: &Scratch) {
    scratch.write("one.skill.js", TRIVIAL_SKILL);
    scratch.write("../one.mjs", TRIVIAL_SKILL);
    scratch.write(
        "../main.mjs",
        "import run from './one.mjs'; console.log(await run({}, {}));",
    );
    let own_time = wall_time(COLD_RUNS, &mut scratch.command(BINARY, &["run", "one"]));
    println!("cold run of a trivial code skill: {own_time:.1} ms");
    if let Some(node) = peer("node") {
        let time = wall_time(COLD_RUNS, &mut scratch.command(&node, &["../main.mjs"]));
        let ratio = time / own_time;
        println!("node runs the same module in {time:.1} ms: {ratio:.1} times as long");
    }
}

/// 10 MB in 250,000 pieces, three to a line, as fast as loopback carries them.
fn long_answer() -> Value {
    let mut chunks = Vec::new();
    for number in 0..250_000 {
        let separator = if number % 3 == 2 { "\n" } else { " " };
        let piece = format!("word {number:06} of a long streamed answer, a{separator}");
        chunks.push(json!({"choices": [{"delta": {"content": piece}}]}));
    }
    chunks.push(json!({"choices": [{"delta": {"content": "THE END"}, "finish_reason": "stop"}]}));
    stream(&chunks)
}

fn keys_during_a_stream(scratch: &mut Scratch) {
    // The other jobs stream for as long as they are let.
    scratch.use_model(&Server::answering(|request, _| {
        if !request.to_string().contains("Go on for ever") {
            return long_answer();
        }
        let piece = json!({"choices": [{"delta": {"content": "and so on, and so on\n"}}]});
        json!({"stream": "", "endlessly": events(&[piece]), "pause_ms": 1})
    }));
    scratch.write(
        "long/SKILL.md",
        "---\nname: long\ndescription: Talks. Use when measuring.\n---\nTalk.\n",
    );
    let mut pty = Pty::open(scratch);
    pty.see("Skills").send("/long<enter>");
    for _ in 0..OTHER_JOBS {
        pty.send("R")
            .see("Ask long")
            .send("Go on for ever<enter>")
            .see("and so on");
        pty.send("<esc>").see("to write here");
    }
    pty.send("R")
        .see("Ask long")
        .send("Talk<enter>")
        .see("streamed answer");
    pty.send("<esc>")
        .see("to write here")
        .see(&format!("+{OTHER_JOBS}"));
    let mut times = Vec::new();
    let mut is_zoomed = false;
    while !pty.text().contains("THE END") {
        is_zoomed = !is_zoomed;
        // Zooming hides the other panes.
        let has_redrawn =
            |screen: &vt100::Screen| screen.contents().contains("Middleware") != is_zoomed;
        times.push(timed(|| {
            pty.send("z").wait_until("the zoom", has_redrawn);
        }));
        thread::sleep(Duration::from_millis(5));
    }
    let count = times.len();
    let keys = Samples::new(times);
    println!(
        "{count} keys during a 10 MB stream beside {OTHER_JOBS} other jobs, each redrawing the whole screen: \
         median {:.1} ms, p95 {:.1} ms",
        keys.median(),
        keys.p95()
    );
}
