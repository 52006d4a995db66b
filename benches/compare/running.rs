//! A cold run beside Node, and keys while a transcript streams.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use crate::support::model::{Server, events};
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::{Samples, peer, timed, wall_time};

pub fn run(_: &Path) {
    let mut scratch = Scratch::new();
    let module = "export const frontmatter = {name: 'one'};\nexport default async function () { return 1; }\n";
    scratch.write("one.skill.js", module);
    scratch.write("../one.mjs", module);
    scratch.write(
        "../main.mjs",
        "import run from './one.mjs'; console.log(await run({}, {}));",
    );
    let own = wall_time(41, &mut scratch.command(BINARY, &["run", "one"]));
    println!("cold run of a trivial code skill: {own:.1} ms");
    if let Some(node) = peer("node") {
        let time = wall_time(41, &mut scratch.command(&node, &["../main.mjs"]));
        println!(
            "node runs the same module in {time:.1} ms: {:.1} times as long",
            time / own
        );
    }

    // 10 MB in 250,000 pieces, as fast as loopback carries them.
    let piece = |n: usize| json!({"choices": [{"delta": {"content": format!("word {n:06} of a long streamed answer, a{}", if n % 3 == 2 { "\n" } else { " " })}}]});
    let chunks: Vec<_> = (0..250_000)
        .map(piece)
        .chain([json!({"choices": [{"delta": {"content": "THE END"}, "finish_reason": "stop"}]})])
        .collect();
    scratch.use_model(&Server::scripted(vec![json!({"stream": events(&chunks)})]));
    scratch.write(
        "long/SKILL.md",
        "---\nname: long\ndescription: Talks. Use when measuring.\n---\nTalk.\n",
    );
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade").send("/long\rr").see("streamed answer");
    let mut times = Vec::new();
    while !pty.text().contains("THE END") {
        times.push(timed(|| {
            _ = pty.send("z").wait_until("the zoom", |screen| {
                screen.contents().contains("Middleware") == (times.len() % 2 == 1)
            })
        }));
        std::thread::sleep(Duration::from_millis(5));
    }
    let keys = Samples::of(times.len(), |n| times[n]);
    println!(
        "{} keys during a 10 MB stream, each redrawing the whole screen: median {:.1} ms, p95 {:.1} ms",
        times.len(),
        keys.median(),
        keys.p95()
    );
}
