//! A provider that cannot work is not tried again and again, and one that never ends is cut off.

use serde_json::json;

use super::{harness_runs, install_harness, polite_server, project};
use crate::assert_contains;
use crate::support::model::{Server, http_error};

#[test]
fn only_an_error_that_no_other_case_would_escape_stops_the_calls() {
    let error = |status: u16, code: &str| {
        json!({
            "status": status,
            "body": {"error": {"code": code, "message": "No"}},
        })
    };
    let cases = [
        (error(401, "x"), 1),
        (error(403, "x"), 1),
        (error(404, "x"), 1),
        (error(400, "model_not_found"), 1),
        (error(400, "API_KEY_INVALID"), 1),
        (error(429, "insufficient_quota"), 1),
        (error(400, "context_length_exceeded"), 4),
        (error(403, "flagged"), 4),
    ];
    for (answer, calls) in cases {
        let server = Server::scripted(vec![answer.clone()]);
        let output = project(4, &server).run_line("test -m compat/m -j 1");
        assert_eq!(output.exit, 3, "{output}");
        assert_contains(&output, "3 more cases with the same error");
        assert_contains(&output, "4 errors");
        assert_eq!(server.request_count(), calls, "{answer}");
    }
}

#[test]
fn a_bad_key_stops_comparisons_and_trigger_evals() {
    for mode in ["--compare none", "--triggers"] {
        let server = Server::scripted(vec![http_error(401)]);
        let scratch = project(4, &server);
        scratch.write(
            "greet/evals/triggers.json",
            r#"[{"query": "Hi", "should_trigger": true}]"#,
        );
        assert_eq!(
            scratch
                .run_line(&format!("test -m compat/m -j 1 {mode}"))
                .exit,
            3
        );
        assert_eq!(server.request_count(), 1, "{mode}");
    }
}

#[test]
fn a_harness_that_is_logged_out_is_started_once() {
    for role in ["--harness claude", "--model harness/claude"] {
        let mut scratch = project(4, &polite_server());
        install_harness(&mut scratch, "claude", "echo 'Not logged in' >&2; exit 1");
        assert_eq!(scratch.run_line(&format!("test -j 1 {role}")).exit, 3);
        assert_eq!(harness_runs(&scratch), 1, "{role}");
    }
}

#[test]
fn an_endless_response_is_cut_off_and_not_asked_for_again() {
    let unending_line = "x".repeat(1 << 16);
    for (status, message) in [(200, "past 64 MiB"), (400, "HTTP 400")] {
        let server = Server::scripted(vec![
            json!({"status": status, "body": "data: ", "endlessly": unending_line}),
        ]);
        let output = project(0, &server).run_line("run greet -m compat/m");
        assert_eq!(output.exit, 3, "{output}");
        assert_contains(&output, message);
        assert_eq!(server.request_count(), 1);
    }
}

#[test]
fn a_harness_that_never_stops_talking_is_stopped() {
    let mut scratch = project(1, &polite_server());
    install_harness(
        &mut scratch,
        "mine",
        "while :; do head -c 1000000 /dev/zero | tr '\\0' x; echo; done",
    );
    scratch.configure("[harnesses.mine]\ncommand = ['mine']\n");
    let output = scratch.run_line("test --harness mine");
    assert_eq!(output.exit, 3, "{output}");
    assert_contains(&output, "past 64 MiB");
}
