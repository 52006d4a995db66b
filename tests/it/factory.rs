//! The factory, on a model whose answers depend on the skill's text.

mod budgets;
mod builds;
mod model;
mod noise;
mod resuming;
mod scoring;
mod screen;

use serde_json::{Value, json};

use crate::support::Scratch;

/// A project with a brief of ten cases for the skill `poem`, which does not exist yet.
fn project() -> Scratch {
    let scratch = Scratch::new();
    let cases: Value = (0..10)
        .map(|n| {
            json!({
                "input": format!("Request number {n} of ten"),
                "reference": format!("Reference number {n} of ten"),
            })
        })
        .collect();
    let brief = json!({
        "name": "poem",
        "purpose": "Poems",
        "materials": ["notes"],
        "cases": cases,
        "rubric": {"rhyme": 1},
        "repeats": 2,
    });
    scratch.write("brief.json", brief.to_string());
    scratch.write("notes/style.md", "Short lines.");
    // These give the answers away, so the build must keep them from its agents.
    for n in 0..10 {
        scratch.write(
            format!("notes/{n}.txt"),
            format!("Reference number {n} of ten"),
        );
    }
    scratch
}

const STATE: &str = ".skilldeck/factory/poem/state.json";
const BUILD: [&str; 4] = ["factory", "--brief", "brief.json", "--yes"];

fn write_verse_queries(scratch: &Scratch, count: usize) {
    let query = |n| json!({"query": format!("verse {n}"), "should_trigger": true});
    let queries: Value = (0..count).map(query).collect();
    scratch.write("poem/evals/triggers.json", queries.to_string());
}
