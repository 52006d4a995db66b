//! Runs the tutorial's commands, and holds them to the output that it shows.

use crate::assert_contains;
use crate::support::{BINARY, Output, Scratch};

/// A command of a console block, and the output that the tutorial shows under it.
struct Example<'a> {
    command: &'a str,
    shown: Vec<&'a str>,
}

fn examples_in(block: &str) -> Vec<Example<'_>> {
    let mut examples: Vec<Example> = Vec::new();
    for line in block.lines() {
        if let Some(command) = line.strip_prefix("$ ") {
            examples.push(Example {
                command,
                shown: Vec::new(),
            });
        } else if let Some(example) = examples.last_mut() {
            example.shown.push(line);
        }
    }
    examples
}

fn with_single_spaces(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn check(scratch: &Scratch, example: &Example) {
    let script = format!("{} 2>&1", example.command.replace("skilldeck", BINARY));
    let output = Output::of(&mut scratch.command("sh", &["-c", &script]));
    let shows_an_error = example.shown.iter().any(|line| line.starts_with("error"));
    let exit = if shows_an_error { 1 } else { 0 };
    assert_eq!(output.exit, exit, "{}\n{output}", example.command);

    let printed = with_single_spaces(&output.stdout);
    for line in example.shown.iter().filter(|line| **line != "…") {
        assert_contains(&printed, &with_single_spaces(line));
    }
}

#[test]
fn the_tutorial_works() {
    let scratch = Scratch::new();
    let mut commands = 0;
    let code_blocks = include_str!("../../docs/tutorial.md")
        .split("```")
        .skip(1)
        .step_by(2);
    for block in code_blocks {
        let (info, text) = block.split_once('\n').unwrap();
        // A block that names a path after its language is a file to write.
        if let Some((_language, path)) = info.split_once(' ') {
            scratch.write(path, text);
            continue;
        }
        for example in examples_in(text) {
            check(&scratch, &example);
            commands += 1;
        }
    }
    assert!(commands > 10);
}
