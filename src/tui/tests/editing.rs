//! Editing and saving files, also while they change on disk.

use std::fs;

use super::bench::Bench;
use super::keys::*;
use crate::base::testing::write;

const FILE: &str = "a/SKILL.md";

/// Opens a file that holds `before`, presses the keys, saves, and expects `after` on disk.
#[track_caller]
fn check(before: &str, keys: &[&str], after: &str) {
    let mut bench = Bench::open(80, 24, &[(FILE, before)]);
    bench.keys(&keys.concat()).keys(SAVE);
    assert_eq!(bench.file(FILE), after, "{keys:?}");
}

#[test]
fn altgr_types_its_character_as_windows_reports_it() {
    let altgr = |character: char| format!("<ctrl-alt-{character}>");
    check("\n", &[EDIT, &altgr('@'), &altgr('ł')], "@ł\n");
    // The search is a field of one line.
    check(
        "a\n{\n",
        &[EDIT, SEARCH, &altgr('{'), ENTER, "X"],
        "a\nX{\n",
    );
}

#[test]
fn editing() {
    let undo = "<ctrl-u>";
    let cut_two = "<shift-right><shift-right><ctrl-x>";
    let paste = "<ctrl-v>";
    let next_match = "<down>";
    let diff_and_revert = "dr";

    check("one\ntwo\n", &[EDIT, "<down><end>s"], "one\ntwos\n");
    check("one\r\ntwo", &[EDIT, "<end><enter>x"], "one\r\nx\r\ntwo");
    check("one\n", &[EDIT, "ab", undo, "c"], "cone\n");
    check("one two\n", &[EDIT, cut_two, "<end>", paste], "e twoon\n");
    check(
        "a\nneedle\nneedle\n",
        &[EDIT, SEARCH, "need", next_match, ENTER, "X"],
        "a\nneedle\nXneedle\n",
    );
    check(
        "日本\n\tx\n",
        &[EDIT, "<right>é<ctrl-end>z"],
        "日é本\n\tx\nz",
    );
    check(
        "\u{feff}---\nname: a\ndescription: b: c\n---\n",
        &[FIX],
        "---\nname: a\ndescription: \"b: c\"\n---\n",
    );
    check(
        "---\nname: a\n---\n",
        &[EDIT, "<down><end><enter>desc", COMPLETE],
        "---\nname: a\ndescription: \n---\n",
    );
    check("one\n", &[EDIT, "x", BACK, diff_and_revert], "one\n");
}

/// The text of every version that was set aside in the data folder.
fn set_aside(bench: &Bench) -> String {
    let folder = bench.app.home.project_data(&bench.root).join("set-aside");
    let copies = fs::read_dir(folder).unwrap();
    copies
        .map(|copy| fs::read_to_string(copy.unwrap().path()).unwrap())
        .collect()
}

#[test]
fn an_outside_change_loses_neither_side() {
    let merge = "m";
    let keep_mine = "o";
    let take_disk = "t";
    for (choice, saved, losing_side) in [
        (merge, "Mine 1\n2\n3\n4 disk\n", "4 disk"),
        (keep_mine, "Mine 1\n2\n3\n4\n", "4 disk"),
        (take_disk, "1\n2\n3\n4 disk\n", "Mine"),
    ] {
        let mut bench = Bench::open(100, 30, &[(FILE, "1\n2\n3\n4\n")]);
        bench.keys(EDIT).keys("Mine ");
        write(&bench.root, FILE, "1\n2\n3\n4 disk\n");
        bench.wait_for("Changed on disk too");

        let diff = bench.keys(SAVE).screen();
        assert!(diff.contains("+ 4 disk"), "{diff}");
        assert!(diff.contains("+ Mine 1"), "{diff}");

        assert_eq!(bench.keys(choice).keys(SAVE).file(FILE), saved);
        let copies = set_aside(&bench);
        assert!(copies.contains(losing_side), "{copies}");
    }
}

#[test]
fn a_fix_is_undone_whole_and_a_new_line_keeps_its_indent() {
    let text =
        "---\nname: a\ndescription: Use when: asked\nmetadata:\n  tone: plain\n---\nReply.\n";
    let mut bench = Bench::open(120, 30, &[(FILE, text)]);
    bench.wait_for("invalid YAML");
    bench.keys(FIX).wait_for("\"Use when: asked\"");
    bench.keys(UNDO).wait_for("description: Use when: asked");

    let new_line_under_tone = "<ctrl-end><up><up><up><end><enter>";
    bench.keys(EDIT).keys(new_line_under_tone);
    bench.keys("$inh").keys(COMPLETE).keys("b");
    bench.keys(SAVE).wait_for("$inherit: b");
    assert_eq!(
        bench.file(FILE),
        text.replace("plain\n", "plain\n  $inherit: b\n")
    );
}

#[test]
fn unsaved_edits_follow_a_rename() {
    let mut bench = Bench::open(100, 30, &[(FILE, "text\n")]);
    bench.keys(EDIT).keys("my ");
    fs::rename(bench.root.join("a"), bench.root.join("b")).unwrap();
    bench.wait_for("b/SKILL.md ●");
    assert_eq!(bench.keys(SAVE).file("b/SKILL.md"), "my text\n");
}
