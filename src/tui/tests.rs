//! The workbench on an in-memory screen. The integration tests drive the real binary.

mod agents;
mod bench;
mod cases;
mod editing;
mod jobs;
mod keys;
mod overview;
mod plans;
mod same_keys;

use crossterm::event::{Event, MouseButton, MouseEventKind};

use super::keymap::Key;
use super::theme::{ColorDepth, Theme};
use crate::base::config::Home;
use crate::base::testing::{runs, skill, write};
use bench::Bench;
use keys::*;

/// Compares the screen with its stored snapshot, once `ready` is on it.
fn assert_screen(name: &str, ready: &str, bench: &mut Bench) {
    bench.wait_for(ready);
    insta::assert_snapshot!(name, bench.settled(name));
}

#[test]
fn screens() {
    let example = Bench::example;
    assert_screen(
        "wide",
        "writer",
        example(120, 40).select("release-n").keys(BACK),
    );
    assert_screen("small", "Cascade", example(80, 24).select("triage"));

    let mut bench = example(120, 30);
    bench.select("acme").keys(EDIT).keys(SEARCH).enter("formal");
    assert_screen("main_edit", "affects", bench.keys("in"));

    assert_screen(
        "middleware",
        "Effect",
        example(120, 30).select("writer").keys(MIDDLEWARE),
    );
    assert_screen(
        "preview",
        "preview",
        example(100, 30).select("release-n").keys(PREVIEW),
    );
    assert_screen(
        "palette",
        "Commands",
        example(80, 24).keys(PALETTE).keys("edit"),
    );
    assert_screen("by_tag", "by tag", example(80, 24).keys(GROUP_BY_TAG));
    assert_screen("empty", "no skills", &mut Bench::open(80, 24, &[]));
}

#[test]
fn enter_on_a_value_jumps_to_its_origin_and_back() {
    let mut bench = Bench::example(120, 40);
    bench.select("release-n").keys(CASCADE).keys("<down><down>");
    bench.keys(ENTER).wait_for("main.skill.md line 7");
    bench.keys(JUMP_BACK).wait_for("release-notes/SKILL.md");
}

#[test]
fn a_click_selects_and_a_new_skill_opens() {
    let mut bench = Bench::example(120, 40);
    let screen = bench.wait_for("Deal with first").screen();
    let below_top_line = screen
        .lines()
        .position(|line| line.contains(" triage "))
        .unwrap();
    bench.mouse(
        MouseEventKind::Down(MouseButton::Left),
        6,
        below_top_line as u16 + 1,
    );
    bench.wait_for("commits/triage.skill.js");

    bench
        .keys(NEW_SKILL)
        .enter("tier")
        .enter("audit")
        .enter("proof");
    bench.wait_for("commits/proof/SKILL.md");
    assert!(
        bench
            .file("cascade/commits/proof/SKILL.md")
            .contains("tier: Audit & Proof")
    );
}

#[test]
fn every_theme_loads_and_a_wrong_one_says_where() {
    let dir = tempfile::tempdir().unwrap();
    let home = Home::at(dir.path());
    let colour =
        |name: &str, depth, style| Theme::load(name, &home, depth).unwrap().style(style).fg;

    write(
        dir.path(),
        "themes/dark.toml",
        "inherits = 'dark'\n[palette]\naccent = '#010203'",
    );
    assert_eq!(
        Theme::names(&home),
        ["terminal", "dark", "high-contrast", "light"]
    );
    for name in Theme::names(&home) {
        assert_eq!(colour(&name, ColorDepth::None, "status.error"), None);
        assert!(colour(&name, ColorDepth::Indexed, "status.error").is_some());
    }
    assert_eq!(
        colour("dark", ColorDepth::True, "ui.accent.any"),
        Some((1, 2, 3).into())
    );

    write(dir.path(), "themes/odd.toml", "[styles]\nui = 'blurple'");
    let failure = Theme::load("odd", &home, ColorDepth::True).err().unwrap();
    assert!(
        failure
            .message
            .contains("odd.toml: in the style `ui`, `blurple`")
    );
}

/// A key that is listed twice is pressed twice as often.
const RANDOM_KEYS: &str = "e e e r v o P / : ? g - n p d f u U z c m ! t ] x é 日 [ enter enter \
    esc esc tab shift-tab up down down left right pageup pagedown home end ctrl-end backspace \
    delete shift-down shift-left ctrl-f ctrl-g ctrl-u ctrl-r ctrl-x ctrl-v ctrl-o ctrl-d ctrl-s \
    ctrl-w ctrl-k space 0 0 1 2 X s w . + b f2 delete A A Z # } H V % L > < _ = \
    a , | ; Y ~ Q \\ @ ctrl-j";

/// A project with escape codes, wide and right-to-left text, a binary file and an empty skill.
fn hostile_project() -> Bench {
    let odd = skill("odd", "k: \"\\e[2J\\u202e\", 👨‍👩‍👧: שלום")
        + "| a | b |\n|---|---|\n| 日本語 | \u{200b}\x07 |\n\n> - x\n>   ```\n>   y\n"
        + &"long ".repeat(90);
    // Windows allows no escape code in a name.
    let folder = if cfg!(windows) { "odd" } else { "odd\x1b[31m" };
    let files = [
        (&*format!("{folder}/SKILL.md"), odd.as_str()),
        (&format!("{folder}/x.bin"), "\0"),
        ("top.skill.md", &skill("top", "role: main, v: 1")),
        ("bad/SKILL.md", ""),
    ];
    Bench::open(100, 30, &files)
}

#[test]
fn random_keys_clicks_and_sizes_never_panic() {
    let keys: Vec<Key> = RANDOM_KEYS
        .split_whitespace()
        .map(|key| key.parse().unwrap())
        .collect();
    let drag_or_scroll = [
        MouseEventKind::Drag(MouseButton::Left),
        MouseEventKind::ScrollDown,
    ];
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..runs(3) {
        let mut bench = hostile_project();
        for _ in 0..400 {
            let column = random.u16(..130);
            let row = random.u16(..45);
            match random.usize(..20) {
                0 => bench.resize(column + 1, row + 1),
                1 => bench.mouse(MouseEventKind::Down(MouseButton::Left), column, row),
                2 => bench.mouse(drag_or_scroll[random.usize(..2)], column, row),
                3 => bench.app.input(Event::Paste("a:\r\n\t\x1bb".into())),
                _ => bench
                    .app
                    .input(Event::Key(keys[random.usize(..keys.len())].into())),
            }
            let screen = bench.screen();
            assert!(!screen.contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}
