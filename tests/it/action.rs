//! The scripts of the GitHub Action, with the variables that a runner would set.

use std::os::unix::fs::symlink;

use crate::support::{BINARY, Output, Scratch};
use crate::{assert_contains, assert_lacks};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn run_step(scratch: &Scratch, script: &str, variables: &[(&str, &str)]) -> Output {
    let mut command = scratch.command(&format!("{ROOT}/scripts/action/{script}"), &[]);
    Output::of(command.envs(variables.iter().copied()))
}

/// Runs the commands on the example project, which has one warning, with these inputs changed.
fn run_with(inputs: &[(&str, &str)]) -> Output {
    let mut scratch = Scratch::new();
    scratch.expect_exit(0, &["init", "my skills"]);
    scratch.commit_all();
    scratch.install_program("skilldeck", &format!("exec '{BINARY}' \"$@\""));
    let defaults = [
        ("INPUT_PATH", "my skills"),
        ("INPUT_COMMANDS", "check audit test"),
        ("INPUT_STRICT", "false"),
        ("INPUT_TARGET", ""),
        ("INPUT_JUNIT", ""),
    ];
    run_step(&scratch, "run.sh", &[&defaults, inputs].concat())
}

#[test]
fn it_annotates_and_goes_on_after_a_failure() {
    let lenient = run_with(&[]);
    assert_eq!(lenient.exit, 0, "{lenient}");
    assert_contains(
        &lenient,
        "::warning file=my skills/shipping/skills/changelog/SKILL.md",
    );
    for input in [
        ("INPUT_STRICT", "true"),
        ("INPUT_TARGET", "claude-code, codex"),
    ] {
        let failed = run_with(&[input]);
        assert_eq!(failed.exit, 1, "{failed}");
        assert_contains(&failed, "9 passed");
    }
}

#[test]
fn it_runs_only_the_commands_that_are_named() {
    let chosen = run_with(&[
        ("INPUT_COMMANDS", "audit,\ntest\n"),
        ("INPUT_STRICT", "true"),
    ]);
    assert_eq!(chosen.exit, 0, "{chosen}");
    assert_contains(&chosen, "9 passed");
    assert_lacks(&chosen, "fence");
    for input in [
        ("INPUT_COMMANDS", "lint"),
        ("INPUT_COMMANDS", " "),
        ("INPUT_STRICT", "yes"),
    ] {
        let refused = run_with(&[input]);
        assert_eq!(refused.exit, 2, "{refused}");
        assert_contains(&refused, "::error::the input");
    }
}

/// `gh` stands in for a repository whose only release is `v1`.
fn download(git_ref: &str) -> Scratch {
    let mut scratch = Scratch::new();
    let folder = "skilldeck-x86_64-unknown-linux-gnu";
    scratch.write(format!("{folder}/README.md"), "");
    symlink(BINARY, scratch.project.join(folder).join("skilldeck")).unwrap();
    let gh = format!(r#"[ "$3" = v1 ] && [ "$7" = {folder}.tar.gz ] && tar -czf "$9/$7" {folder}"#);
    scratch.install_program("gh", &gh);
    let project = scratch.project.to_str().unwrap();
    let variables = [
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
        ("RUNNER_TEMP", project),
        ("GITHUB_PATH", &format!("{project}/path")),
        ("GITHUB_OUTPUT", &format!("{project}/output")),
        ("GITHUB_ACTION_PATH", ROOT),
        ("ACTION_REPOSITORY", "example/skilldeck"),
        ("ACTION_REF", git_ref),
    ];
    let output = run_step(&scratch, "download.sh", &variables);
    assert_eq!(output.exit, 0, "{output}");
    scratch
}

#[test]
fn a_tag_is_downloaded_and_a_branch_is_left_to_be_built() {
    let tag = download("v1");
    let program = format!("{}/skilldeck", tag.read("path").trim_end());
    tag.run_program(&program, &["--version"]);
    assert_eq!(tag.read("output"), "");

    let branch = download("main");
    assert!(!branch.exists("skilldeck/bin/skilldeck"));
    assert_contains(branch.read("output"), "source-hash=");
}
