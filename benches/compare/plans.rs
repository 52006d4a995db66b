//! Waiting steps side by side, and checking large plans.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{BINARY, Scratch};
use crate::wall_time;

pub fn run(_: &Path) {
    let scratch = Scratch::new();
    scratch.write(
        "wait.skill.js",
        "export const frontmatter = {};\nexport default () => new Promise((done) => setTimeout(done, 500));\n",
    );
    let time = |verb: &str, steps: Value| {
        scratch.write("plan.yaml", json!({"steps": steps}).to_string());
        wall_time(
            5,
            &mut scratch.command(BINARY, &["compose", verb, "plan.yaml", "--json"]),
        )
    };
    let [one, eight] = [1, 8].map(|count| {
        time(
            "--run",
            (0..count)
                .map(|id| json!({"id": id, "skill": "wait"}))
                .collect(),
        )
    });
    println!(
        "one step that waits 500 ms: {one:.0} ms; eight: {eight:.0} ms, {:.2} times as long",
        eight / one
    );
    for count in [100, 1000] {
        let step = |id: usize| json!({"id": id, "skill": "wait", "writes": [format!("src/{}/**", id % 40)], "after": (id > 6).then(|| id - 7), "kind": (id % 50 == 49).then_some("verification")});
        println!(
            "checking {count} steps: {:.0} ms",
            time("--check", (0..count).map(step).collect())
        );
    }
}
