//! Runs the tutorial's commands, and holds them to the output that it shows.

use crate::support::{BINARY, Scratch};

#[test]
fn the_tutorial_works() {
    let (scratch, mut commands) = (Scratch::new(), 0);
    for block in include_str!("../../docs/tutorial.md")
        .split("```")
        .skip(1)
        .step_by(2)
    {
        let (info, text) = block.split_once('\n').unwrap();
        match info.split_once(' ') {
            Some((_, path)) => scratch.write(path, text),
            None => {
                for (command, shown) in format!("\n{text}")
                    .split("\n$ ")
                    .skip(1)
                    .map(|part| part.split_once('\n').unwrap_or((part, "")))
                {
                    let output = scratch
                        .command(
                            "sh",
                            &[
                                "-c",
                                &format!("{} 2>&1", command.replace("skilldeck", BINARY)),
                            ],
                        )
                        .output()
                        .unwrap();
                    let said = String::from_utf8_lossy(&output.stdout)
                        .split_whitespace()
                        .collect::<Vec<_>>()
                        .join(" ");
                    let is_said = |line: &str| {
                        said.contains(&line.split_whitespace().collect::<Vec<_>>().join(" "))
                    };
                    assert!(
                        shown.lines().all(|line| line == "…" || is_said(line))
                            && output.status.code() < Some(2),
                        "{command}\n{said}"
                    );
                    commands += 1;
                }
            }
        }
    }
    assert!(commands > 10);
}
