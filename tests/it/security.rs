//! The promises of docs/security.md. `security/promises.toml` says which tests hold each.

mod bounds;
mod files;
mod git;
mod output;
#[cfg(target_os = "linux")]
mod processes;
mod projects;
#[cfg(target_os = "linux")]
pub mod shell;

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::Scratch;

/// A code skill. `body` is that of an async function of `ctx` and `args`.
fn module(frontmatter: Value, body: &str) -> String {
    format!(
        "export const frontmatter = {frontmatter};\n\
         export default async (ctx, args) => {{ {body} }};\n"
    )
}

/// A code skill that passes its arguments on to one tool.
fn caller_of(tool: &str) -> String {
    module(
        json!({"allowed-tools": tool}),
        &format!("return ctx.manager.invoke('{tool}', args)"),
    )
}

/// What `skilldeck run --json` prints.
fn run(scratch: &Scratch, skill: &str, args: Value) -> Value {
    scratch.json(&["run", skill, "--args", &args.to_string()])
}

/// Configures the harness `mine`, which runs `script`.
fn use_harness(scratch: &Scratch, script: &str) {
    scratch.write_script("../bin/mine", script);
    let program = scratch.project.join("../bin/mine");
    scratch.configure(format!(
        "[harnesses.mine]\ncommand = ['{}']\n",
        program.display()
    ));
}

/// The text of every file under a folder.
fn all_text(folder: &Path) -> String {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    files
        .filter_map(|file| fs::read_to_string(file.path()).ok())
        .collect()
}

#[derive(Deserialize)]
struct Promises {
    promise: Vec<Promise>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Promise {
    text: String,
    tests: Vec<String>,
}

#[test]
fn every_promise_on_the_page_names_its_tests() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let sources = ["tests/it", "tests/cases", "src"]
        .map(|folder| all_text(&root.join(folder)))
        .concat();
    let promises: Promises = toml::from_str(include_str!("security/promises.toml")).unwrap();

    let page = include_str!("../../docs/security.md");
    let promised = &page[page.find("\n## ").unwrap()..page.find("\n## Limits").unwrap()];
    let lines = promised.lines().filter(|line| !line.starts_with("## "));
    let mut unclaimed = lines
        .flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ");

    for Promise { text, tests } in promises.promise {
        assert!(
            unclaimed.contains(&text),
            "docs/security.md does not say: {text}"
        );
        unclaimed = unclaimed.replacen(&text, "", 1);
        assert!(!tests.is_empty(), "no test for: {text}");
        for test in tests {
            let exists = sources.contains(&format!("fn {test}("))
                || sources.contains(&format!("name = \"{test}\""));
            assert!(exists, "there is no test or case named {test}");
        }
    }
    assert_eq!(
        unclaimed.trim_matches(['-', ' ']),
        "",
        "add this to promises.toml, or move it under Limits"
    );
}
