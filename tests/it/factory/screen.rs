//! The Factory screen.

use super::model::Poet;
use super::{STATE, project};
use crate::support::pty::Pty;
use crate::{assert_contains, assert_lacks};

#[test]
fn the_interview_the_screen_and_the_review() {
    let mut scratch = project();
    scratch.use_model(&Poet::server());
    let mut pty = Pty::open(&scratch);
    pty.see("no skills").send("5B");
    pty.see("name of a new one").send("poem<enter>");
    pty.see("for?").send("Poems<enter>");
    pty.see("studied").send("<enter>");
    for number in 1..=2 {
        pty.see(&format!("Gold case {number}"))
            .send(&format!("Ask {number}<enter>"))
            .see("ideal result")
            .send("Ideal<enter>");
    }
    pty.see("Gold case 3").send("draft<enter>");
    pty.see("Input: Drafted one").send("no<enter>");
    pty.see("Input: Drafted two").send("yes<enter>");
    pty.see("Gold case 4").send("<enter>");
    pty.see("result good").send("<enter>");
    pty.see("target score").send("0.7<enter>");
    pty.see("most experiments").send("<enter>");
    pty.see("most tokens").send("<enter>");
    pty.see("This may take").see("poem/brief.yaml");
    let brief = scratch.read(".skilldeck/factory/poem/brief.yaml");
    assert_contains(&brief, "model-written by");
    assert_lacks(&brief, "Drafted one");
    assert_eq!(scratch.read(STATE), "", "nothing starts before the answer");
    pty.send("<esc>").wait_until("the estimate gone", |screen| {
        !screen.contents().contains("This may take")
    });
    pty.send("B")
        .see("name of a new one")
        .send(".skilldeck/factory/poem/brief.yaml<enter>")
        .see("This may take");
    pty.send("y")
        .see("The build is done")
        .see("░ noise")
        .see("On similar requests")
        .send("jjj")
        .see("+ RULES: GOOD")
        .send("A")
        .see("Review:")
        .send("A")
        .see("Wrote 1 file")
        .send("B")
        .see("name of a new one")
        .send("<ctrl-u>poem<enter>")
        .see("has a build already");
}
