//! Runs every example in the guides that the agents are given, with the real tools.

use std::fs;
use std::path::Path;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde::Deserialize;
use serde_json::Value;

use super::toolbox;
use crate::analysis::check;
use crate::analysis::project::{Project, Roots, Snapshot, library};
use crate::base::config::Home;
use crate::base::disk::Scratch;
use crate::base::testing;
use crate::base::text::short_hash;
use crate::eval::{Status, suite};
use crate::runtime::{self, Input, Job, RunEnv};
use crate::workflows::generate::briefing::{self, Focus};

/// The rules that the examples break on purpose.
const ALLOWED_RULES: [&str; 3] = ["not-skill-md", "needs-export", "nested-metadata"];

/// A fenced block is a file (```` ```js path ````), or one call a line (```` ```json call ````).
struct Block {
    label: String,
    text: String,
}

#[derive(Debug, Deserialize)]
struct Call {
    tool: String,
    #[serde(default)]
    args: Value,
}

#[tokio::test]
async fn every_example_in_the_guides_works() {
    let no_project = Snapshot::of::<&str, &str>(&[]);
    let agent = library::required("architect-agent");
    let guides = briefing::guides(&no_project, agent, &Focus::default()).unwrap();
    let folder = Scratch::new().unwrap();
    let mut calls = Vec::<Call>::new();
    for Block { label, text } in fenced_blocks(&guides) {
        if label == "call" {
            calls.extend(text.lines().map(|line| serde_json::from_str(line).unwrap()));
        } else {
            write_example(folder.path(), &label, &text);
        }
    }
    let snapshot = Project::open(Roots::project(folder.path()).unwrap()).into_snapshot();
    let home = Home::at(Path::new("/nowhere"));
    let job = Job::new(&home, Default::default(), toolbox::all(), drop);

    let mut diagnostics = check::skills(&snapshot, &snapshot.skills().collect::<Vec<_>>());
    diagnostics.retain(|diagnostic| !ALLOWED_RULES.contains(&diagnostic.rule.name));
    assert_eq!(diagnostics, []);

    let skills: Vec<_> = snapshot.skills().cloned().collect();
    let options = suite::Options::default();
    let tested = suite::test(&job, &snapshot, &skills, &options).await;
    let tested = tested.unwrap();
    let results: Vec<_> = tested.iter().flat_map(|skill| skill.results()).collect();
    for result in &results {
        // The portable example's case needs a model.
        let is_prose = result.skill == "tides" && result.case.is_some();
        let expected = if is_prose { Status::Skip } else { Status::Pass };
        assert_eq!(result.status, expected, "{result:#?}");
    }
    let case_results = results.iter().filter(|result| result.case.is_some());
    assert!(case_results.count() >= 6);

    assert!(calls.len() >= 5);
    for call in calls {
        let input = Input {
            args: call.args.clone(),
            ..Input::default()
        };
        let tool = library::required(&call.tool);
        let result = runtime::run(&job, RunEnv::project(&snapshot), tool, input).await;
        let result = result.unwrap();
        assert!(result.to_string().len() > 30, "{call:?} gave {result}");
    }
}

fn fenced_blocks(markdown: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut events = Parser::new(markdown);
    while let Some(event) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = event else {
            continue;
        };
        let mut text = String::new();
        while let Some(Event::Text(more)) = events.next() {
            text += &more;
        }
        let Some((_language, label)) = info.split_once(' ') else {
            panic!("this block is no file and no call: {text}");
        };
        let label = label.to_owned();
        blocks.push(Block { label, text });
    }
    blocks
}

/// A module beside a `SKILL.md` is its compiled form, and gets the stamp that `compile` would add.
fn write_example(root: &Path, path: &str, text: &str) {
    let mut content = String::new();
    if path.ends_with("index.skill.js")
        && let Ok(source) = fs::read(root.join(path).with_file_name("SKILL.md"))
    {
        content = format!("// @generated source-hash:{}\n", short_hash(&source));
    }
    testing::write(root, path, &(content + text));
}
