//! Recordings and reports that cannot be written, or that a project's link would steer elsewhere.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::{polite_server, project};
use crate::assert_contains;
use crate::support::model::{Server, say};

#[test]
fn what_cannot_be_written_shows_before_any_call() {
    let server = polite_server();
    let mut scratch = project(1, &server);
    scratch.use_model(&server);
    scratch.write("file", "");
    for report in ["--junit file/r.xml", "--html greet", "--out file"] {
        let output = scratch.run_line(&format!("test {report}"));
        assert_eq!(output.exit, 1, "{output}");
        assert_contains(&output, "cannot write");
    }
    scratch.write("greet/evals/recordings", "");
    let output = scratch.run_line("test");
    assert_eq!(output.exit, 3, "{output}");
    assert_contains(&output, "recordings is no folder");
    assert_eq!(server.request_count(), 0);
}

#[test]
fn a_baseline_that_cannot_be_written_waits_for_apply() {
    let server = polite_server();
    let mut scratch = project(0, &server);
    scratch.use_model(&server);
    scratch.skill_in("other");
    scratch.write("../outside/file", "");
    let link = scratch.project.join("other/evals");
    symlink("../../outside", &link).unwrap();
    let refused = scratch.run_line("baseline other --yes");
    assert_contains(&refused, "waits for `skilldeck apply`");

    fs::remove_file(link).unwrap();
    assert_eq!(scratch.run_line("apply --yes").exit, 0);
    assert_contains(scratch.read("other/evals/baseline.json"), "baseline-1");
}

#[test]
fn a_recording_that_fails_after_its_calls_is_an_error_and_costs_nothing_twice() {
    let obstacle = Arc::new(OnceLock::<PathBuf>::new());
    let to_place = obstacle.clone();
    let server = Server::answering(move |_, _| {
        fs::write(to_place.get().unwrap(), "").unwrap();
        say("Hello.")
    });
    let mut scratch = project(1, &server);
    scratch.use_model(&server);
    let obstacle = obstacle.get_or_init(|| scratch.project.join("greet/evals/recordings"));
    let output = scratch.run_line("test --quiet");
    assert_eq!(output.exit, 3, "{output}");
    assert_contains(&output, "not recorded");
    assert_contains(&output, "running again is free");

    fs::remove_file(obstacle).unwrap();
    assert_eq!(scratch.run_line("test --stale").exit, 0);
    assert_eq!(scratch.run_line("test --replay --strict").exit, 0);
    assert_eq!(server.request_count(), 1);
}

#[test]
fn a_link_in_the_project_steers_no_write_outside_it() {
    let server = polite_server();
    let scratch = project(1, &server);
    let outside = scratch.project.with_file_name("outside");
    scratch.write(outside.join("precious"), "mine");
    scratch.write("out/keep", "");
    let links = [
        ("door", "../outside"),
        ("report", "../outside/precious"),
        ("dangling", "../outside/new"),
        ("out/greet", "../../outside"),
    ];
    for (link, target) in links {
        symlink(target, scratch.project.join(link)).unwrap();
    }
    let absolute = format!("test --html {}/report", scratch.project.display());
    let commands = [
        "test --html report",
        "test --junit dangling",
        "test --junit door/r.xml",
        "test --junit missing/../door/r.xml",
        "test --out door",
        "test --out out",
        "compose x --workflow plan_phase --save-plan door/plan.yaml",
        &absolute,
    ];
    for command in commands {
        let output = scratch.run_line(command);
        assert_eq!(output.exit, 1, "{command}: {output}");
        assert_contains(&output, "is a link that leads outside");
    }
    symlink(&outside, scratch.project.join("greet/evals/recordings")).unwrap();
    assert_eq!(scratch.run_line("test -m compat/m").exit, 3);
    assert_eq!(server.request_count(), 0);
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(scratch.read("../outside/precious"), "mine");
}

#[test]
fn a_report_goes_wherever_the_user_says() {
    let scratch = project(1, &polite_server());
    scratch.write("reports/keep", "");
    symlink("reports", scratch.project.join("inner")).unwrap();
    symlink(&scratch.home, scratch.project.with_file_name("own-link")).unwrap();
    let command = format!(
        "test --html {}/r.html --junit inner/r.xml --out ../own-link/out",
        scratch.home.display()
    );
    assert_eq!(scratch.run_line(&command).exit, 0);
    for file in [
        "../home/r.html",
        "reports/r.xml",
        "../home/out/greet/eval-1/with_skill/grading.json",
    ] {
        assert!(!scratch.read(file).is_empty(), "{file}");
    }
}
