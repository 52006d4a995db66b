//! Live tests in the workbench.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{greeter, knows_only_what_it_is_told};
use crate::support::model::{Server, hang};
use crate::support::pty::Pty;
use crate::{eventually, skill_saying};

#[test]
fn a_save_runs_the_stale_cases_cancels_the_run_before_and_stops_at_the_limit() {
    let mut scratch = greeter(1);
    let is_hanging = Arc::new(AtomicBool::new(false));
    let hung = is_hanging.clone();
    let server = Server::answering(move |request, number| {
        if request.to_string().contains("Ponder") {
            hung.store(true, Ordering::SeqCst);
            hang();
        }
        knows_only_what_it_is_told(request, number)
    });
    scratch.use_model(&server);
    let save = |body| scratch.write("greet/SKILL.md", skill_saying("greet", body));
    save("Say hello.");
    scratch.expect_exit(1, &["test"]);

    let mut pty = Pty::open(&scratch);
    pty.see("Cascade").send("2").see("trusts this folder");
    pty.send("J")
        .see("Live tests")
        .send("\x1540\r")
        .see("live 0/40");
    assert_eq!(server.request_count(), 1);

    save("Ponder.");
    eventually("the first live call", || is_hanging.load(Ordering::SeqCst));
    save("Say swordfish.");
    pty.see("now passing: 1").see("mended").see("live 25/40");

    save("Say nothing.");
    pty.see("now failing: 1").see("limit is reached");
    save("Say swordfish again.");
    pty.see("stale, was ✗");
    assert_eq!(server.request_count(), 4);
}
