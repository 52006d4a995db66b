//! A provider that cannot work is not tried again and again, and one that never ends is cut off.

use serde_json::json;

use super::{configure, harness_runs, install_harness, polite_server, project, run};
use crate::support::model::Server;

#[test]
fn only_an_error_that_no_other_case_would_escape_stops_the_calls() {
    let error = |status: u16, code: &str| json!({"status": status, "body": {"error": {"code": code, "message": "No"}}});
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
        let ran = run(&project(4, &server), "test -m compat/m -j 1");
        assert!(
            ran.exit == 3 && ran.says("3 more cases with the same error") && ran.says("4 errors"),
            "{ran:?}"
        );
        assert_eq!(server.requests().len(), calls, "{answer}");
    }
}

#[test]
fn a_bad_key_stops_comparisons_and_trigger_evals() {
    for mode in ["--compare none", "--triggers"] {
        let server = Server::scripted(vec![json!({"status": 401})]);
        let scratch = project(4, &server);
        scratch.write(
            "greet/evals/triggers.json",
            r#"[{"query": "Hi", "should_trigger": true}]"#,
        );
        assert_eq!(
            run(&scratch, &format!("test -m compat/m -j 1 {mode}")).exit,
            3
        );
        assert_eq!(server.requests().len(), 1, "{mode}");
    }
}

#[test]
fn a_harness_that_is_logged_out_is_started_once() {
    for role in ["--harness claude", "--model harness/claude"] {
        let mut scratch = project(4, &polite_server());
        install_harness(&mut scratch, "claude", "echo 'Not logged in' >&2; exit 1");
        assert_eq!(run(&scratch, &format!("test -j 1 {role}")).exit, 3);
        assert_eq!(harness_runs(&scratch), 1, "{role}");
    }
}

#[test]
fn an_endless_response_is_cut_off_and_not_asked_for_again() {
    let unending_line = "x".repeat(1 << 16);
    for status in [200, 400] {
        let server = Server::scripted(vec![
            json!({"status": status, "body": "data: ", "endlessly": unending_line}),
        ]);
        let ran = run(&project(0, &server), "run greet -m compat/m");
        assert!(
            ran.exit == 3
                && ran.says(if status == 200 {
                    "past 64 MiB"
                } else {
                    "HTTP 400"
                }),
            "{ran:?}"
        );
        assert_eq!(server.requests().len(), 1);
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
    configure(&scratch, "[harnesses.mine]\ncommand = ['mine']\n");
    let ran = run(&scratch, "test --harness mine");
    assert!(ran.exit == 3 && ran.says("past 64 MiB"), "{ran:?}");
}
