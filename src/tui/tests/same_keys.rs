//! A key means the same on every screen, and reaches nothing that is out of sight.

use super::bench::Bench;
use super::keys::*;
use crate::base::stage::{Change, Proposal};

fn proposal() -> Proposal {
    Proposal {
        title: "revision".into(),
        changes: vec![Change::write("new.md", None, Some(b"New.".to_vec()))],
        ..Proposal::default()
    }
}

#[test]
fn help_and_the_palette_open_from_every_screen_and_field() {
    let mut bench = Bench::example(120, 30);
    for way_there in ["1", "2", "3", "4", "5", "X", "X/", "s", "w", "1/"] {
        bench.keys(way_there);
        bench.keys("<f1>").wait_for("Open the command palette");
        bench.keys(BACK).keys("<ctrl-p>").wait_for("╭ Commands");
        bench.keys(BACK).keys(BACK).keys(BACK);
    }
}

#[test]
fn undo_on_another_screen_leaves_the_open_file_alone() {
    let mut bench = Bench::example(120, 30);
    bench
        .select("pr-summary")
        .keys(EDIT)
        .keys("kept")
        .keys(BACK);
    bench
        .keys(PLANS_SCREEN)
        .keys(UNDO)
        .wait_for("for the open file");
    bench.keys(AUTHOR_SCREEN).wait_for("kept---");
}

#[test]
fn a_review_does_not_open_under_typing_hands() {
    let mut bench = Bench::example(120, 30);
    bench.keys(DISCOVER_SCREEN);
    bench.app.review(proposal());
    bench.wait_for("The revision is ready");
    // In a review, these would accept it and reject it.
    bench.keys("Ax").wait_for("Ax").keys(BACK);
    assert!(!bench.root.join("new.md").exists());

    bench
        .keys(PALETTE)
        .enter("review")
        .wait_for("Review: revision");
    // Esc leaves the diff first, as on a screen.
    bench.keys("<tab>").keys(BACK).wait_for("Review: revision");
    bench.keys(QUIT).wait_for("Kept for later");
}

#[test]
fn option_and_an_arrow_moves_by_a_word_in_a_field() {
    let mut bench = Bench::example(120, 30);
    bench.keys(DISCOVER_SCREEN).keys("one three<alt-b>two ");
    bench.wait_for("one two three");
}
