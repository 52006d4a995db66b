//! Waiting steps side by side, and checking large plans.

use std::path::Path;

use serde_json::{Value, json};

use crate::measure::wall_time;
use crate::support::{BINARY, Scratch};

const WAITING_SKILL: &str = "\
export const frontmatter = {};
export default () => new Promise((done) => setTimeout(done, 500));
";

fn independent_step(id: usize) -> Value {
    json!({"id": id, "skill": "wait"})
}

/// A step of a plan in seven chains that write to forty folders, with a verification now and then.
fn entangled_step(id: usize) -> Value {
    let kind = if id % 50 == 49 {
        Some("verification")
    } else {
        None
    };
    json!({
        "id": id,
        "skill": "wait",
        "writes": [format!("src/{}/**", id % 40)],
        "after": id.checked_sub(7),
        "kind": kind,
    })
}

fn time_plan(scratch: &Scratch, flag: &str, step_count: usize, step: fn(usize) -> Value) -> f64 {
    let steps: Value = (0..step_count).map(step).collect();
    scratch.write("plan.yaml", json!({"steps": steps}).to_string());
    wall_time(
        5,
        &mut scratch.command(BINARY, &["compose", flag, "plan.yaml", "--json"]),
    )
}

pub fn run(_corpus: &Path) {
    let scratch = Scratch::new();
    scratch.write("wait.skill.js", WAITING_SKILL);
    let one = time_plan(&scratch, "--run", 1, independent_step);
    let eight = time_plan(&scratch, "--run", 8, independent_step);
    println!(
        "one step that waits 500 ms: {one:.0} ms; eight: {eight:.0} ms, {:.2} times as long",
        eight / one
    );
    for count in [100, 1000] {
        let time = time_plan(&scratch, "--check", count, entangled_step);
        println!("checking {count} steps: {time:.0} ms");
    }
}
