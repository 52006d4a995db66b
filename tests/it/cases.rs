//! Runs the cases in `tests/cases/`. `tests/cases/README.md` gives their format.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Stdio;

use base64::Engine;
use serde::Deserialize;
use serde_json::Value;

use crate::support::model::Server;
use crate::support::{BINARY, Scratch};

#[derive(Deserialize)]
struct File {
    case: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    #[serde(default)]
    files: BTreeMap<String, Content>,
    step: Vec<Step>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Bytes { base64: String },
    Link { link: String },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Step {
    run: Vec<String>,
    write: BTreeMap<String, Content>,
    stdin: String,
    exit: Option<Value>,
    json: Option<String>,
    says: Vec<String>,
    on_disk: BTreeMap<String, Value>,
    model: Vec<Value>,
    sent: Vec<String>,
    not_sent: Vec<String>,
    max_calls: Option<usize>,
}

fn lay(scratch: &Scratch, files: &BTreeMap<String, Content>) {
    for (path, content) in files {
        match content {
            Content::Text(text) => scratch.write(path, text),
            Content::Bytes { base64 } => scratch.write(
                path,
                base64::prelude::BASE64_STANDARD.decode(base64).unwrap(),
            ),
            Content::Link { link } => {
                let path = scratch.project.join(path);
                std::fs::create_dir_all(path.parent().unwrap()).unwrap();
                std::os::unix::fs::symlink(link, path).unwrap();
            }
        }
    }
}

/// `got` is `None` for a key that is absent.
fn fits(pattern: &Value, got: Option<&Value>) -> bool {
    let all_fit = |patterns: &Value, items: Vec<&Value>| {
        patterns.as_array().is_some_and(|patterns| {
            patterns.len() == items.len()
                && patterns
                    .iter()
                    .zip(items)
                    .all(|(pattern, item)| fits(pattern, Some(item)))
        })
    };
    let list = got.and_then(Value::as_array);
    let occurs = |pattern: &Value| {
        list.is_some_and(|list| list.iter().any(|item| fits(pattern, Some(item))))
    };
    match pattern {
        Value::Array(_) => list.is_some_and(|list| all_fit(pattern, list.iter().collect())),
        Value::Object(map) if map.is_empty() => got.is_some_and(Value::is_object),
        Value::Object(map) => map.iter().all(|(key, operand)| match key.as_str() {
            "@absent" => got.is_none(),
            "@exact" => got == Some(operand),
            "@text" => got
                .and_then(Value::as_str)
                .is_some_and(|text| text.contains(operand.as_str().unwrap())),
            "@any" => operand
                .as_array()
                .unwrap()
                .iter()
                .any(|choice| fits(choice, got)),
            "@has" => operand.as_array().unwrap().iter().all(occurs),
            "@lacks" => list.is_some() && !occurs(operand),
            "@where" => list.is_some_and(|list| {
                all_fit(
                    &map["@is"],
                    list.iter()
                        .filter(|item| fits(operand, Some(item)))
                        .collect(),
                )
            }),
            "@is" => true,
            _ => got
                .and_then(Value::as_object)
                .is_some_and(|object| fits(operand, object.get(key))),
        }),
        scalar => got == Some(scalar),
    }
}

fn run_step(scratch: &Scratch, step: &Step) -> Result<(), String> {
    lay(scratch, &step.write);
    let mut command = scratch.command(BINARY, &[]);
    let server = Server::scripted(step.model.clone());
    if !step.model.is_empty() {
        command
            .env("SKILLDECK_MODEL", "compat/m")
            .env("SKILLDECK_BASE_URL", &server.url);
    }
    let mut child = command
        .args(&step.run)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = child.stdin.take().unwrap().write_all(step.stdin.as_bytes());
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    let expect = |holds: bool, what: String| {
        if holds {
            Ok(())
        } else {
            Err(format!(
                "{:?}: wanted {what}, got {}: {said}",
                step.run, output.status
            ))
        }
    };

    let (exit, status) = (
        step.exit.clone().unwrap_or(0.into()),
        Value::from(output.status.code()),
    );
    expect(
        exit == status || exit.as_array().is_some_and(|any| any.contains(&status)),
        format!("exit {exit}"),
    )?;
    if let Some(pattern) = &step.json {
        expect(
            fits(
                &serde_json::from_str(pattern).unwrap(),
                serde_json::from_slice(&output.stdout).ok().as_ref(),
            ),
            pattern.clone(),
        )?;
    }
    step.says
        .iter()
        .try_for_each(|text| expect(said.contains(text), format!("{text:?} said")))?;
    let (calls, sent) = (
        server.requests().len(),
        Value::from(server.requests()).to_string(),
    );
    step.sent
        .iter()
        .try_for_each(|text| expect(sent.contains(text), format!("{text:?} sent, in {sent}")))?;
    step.not_sent
        .iter()
        .try_for_each(|text| expect(!sent.contains(text), format!("{text:?} not sent")))?;
    expect(
        step.max_calls.is_none_or(|max| calls <= max),
        format!("fewer than {calls} calls"),
    )?;
    step.on_disk.iter().try_for_each(|(path, want)| {
        let holds = want.as_str().map_or_else(
            || !scratch.project.join(path).exists(),
            |text| scratch.read(path).contains(text),
        );
        expect(holds, format!("{want} in {path}"))
    })
}

fn run_file(name: &str) {
    let text = std::fs::read_to_string(format!(
        "{}/tests/cases/{name}.toml",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap();
    let cases = toml::from_str::<File>(&text).unwrap().case;
    let failures = cases.iter().filter_map(|case| {
        let scratch = Scratch::new();
        lay(&scratch, &case.files);
        case.step
            .iter()
            .try_for_each(|step| run_step(&scratch, step))
            .err()
            .map(|why| format!("{}: {why}\n", case.name))
    });
    let failures: String = failures.collect();
    assert!(!cases.is_empty() && failures.is_empty(), "{failures}");
}

macro_rules! files {
    ($($name:ident),+) => { $(#[test] fn $name() { run_file(stringify!($name)) })+ };
}

files!(
    reading,
    cascade,
    finding,
    running,
    pipeline,
    testing,
    grading,
    linting,
    plans,
    composing,
    vetting,
    discovering,
    generating,
    safety
);
