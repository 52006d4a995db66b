//! A build or an evaluation that is cut off goes on where it stopped.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;

use super::model::{Poet, system};
use super::{BUILD, project};
use crate::support::model::{Server, hang};
use crate::{assert_contains, eventually, kill};

#[test]
fn a_build_resumes_after_a_kill_in_each_phase() {
    const STOPS: [&str; 6] = [
        "You study",
        "first draft",
        "You score",
        "one experiment",
        "in use for a month",
        "You sit on a panel",
    ];
    let mut scratch = project();
    let poet = Poet::default();
    let stopped = Arc::new(AtomicUsize::new(0));
    let count = stopped.clone();
    let server = Server::answering(move |request, _| {
        if STOPS
            .get(count.load(SeqCst))
            .is_some_and(|stop| system(request).contains(stop))
        {
            count.fetch_add(1, SeqCst);
            hang();
        }
        poet.answer(request)
    });
    scratch.use_model(&server);
    for (index, stop) in STOPS.into_iter().enumerate() {
        let child = scratch.start(&[&BUILD[..], &["-j", "1"]].concat());
        eventually(stop, || stopped.load(SeqCst) == index + 1);
        kill(child);
        assert_contains(
            scratch.read(".skilldeck/factory/poem/handoff.md"),
            "goes on",
        );
    }
    scratch.expect_exit(0, &BUILD);
    let mut whole = project();
    let uninterrupted = Poet::server();
    whole.use_model(&uninterrupted);
    assert_eq!(
        whole.json(&BUILD)["decisions"],
        scratch.json(&BUILD)["decisions"]
    );
    assert_eq!(
        server.request_count(),
        uninterrupted.request_count() + STOPS.len()
    );
}

#[test]
fn an_interrupted_evaluation_leaves_the_build_alone_and_resumes() {
    let mut scratch = project();
    let poet = Poet::default();
    let stall_at = Arc::new(AtomicUsize::new(usize::MAX));
    let stall = stall_at.clone();
    let server = Server::answering(move |request, number| {
        if number == stall.load(SeqCst) {
            hang();
        }
        poet.answer(request)
    });
    scratch.use_model(&server);
    scratch.expect_exit(0, &BUILD);
    let records = || {
        ["state.json", "report.txt", "panel.txt"]
            .map(|name| scratch.read(&format!(".skilldeck/factory/poem/{name}")))
    };
    let finished = records();
    let built = server.request_count();

    stall_at.store(built + 5, SeqCst);
    let evaluate = ["factory", "evaluate", "poem", "-j", "1"];
    let mut child = scratch.start(&evaluate);
    eventually("the sixth call", || server.request_count() == built + 6);
    scratch.signal("-INT", child.id());
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(records(), finished);
    assert!(!finished[1].is_empty());

    scratch.expect_exit(0, &evaluate);
    // A run and a grade for each of nine cases, and the call that was cut off.
    assert_eq!(server.request_count(), built + 19);
}

#[test]
fn an_answer_that_was_cut_off_is_asked_for_again() {
    let mut scratch = project();
    let poet = Poet::default();
    let premortems = AtomicUsize::new(0);
    scratch.use_model(&Server::answering(move |request, _| {
        if system(request).contains("in use for a month") && premortems.fetch_add(1, SeqCst) == 0 {
            return json!({"text": "It could", "finish": "length"});
        }
        poet.answer(request)
    }));
    let stopped = scratch.expect_exit(1, &BUILD);
    assert_contains(&stopped, "ran out of output tokens");
    scratch.expect_exit(0, &BUILD);
}
