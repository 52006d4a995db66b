//! The workbench on an in-memory screen. `tests/it/workbench.rs` drives the real binary.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::app::{App, Message, Outbox};
use super::keymap::Key;
use super::theme::{Depth, Theme};
use crate::analysis::project::Roots;
use crate::base::config::{Config, Home};
use crate::base::testing::{runs, skill, write};

struct Bench {
    app: App,
    inbox: UnboundedReceiver<Message>,
    terminal: Terminal<TestBackend>,
    root: PathBuf,
    _runtime: tokio::runtime::Runtime,
    _dir: tempfile::TempDir,
}

impl Bench {
    fn open(width: u16, height: u16, files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap().join("acme");
        std::fs::create_dir(&root).unwrap();
        files
            .iter()
            .for_each(|(path, text)| write(&root, path, text));
        let ((sender, inbox), runtime) =
            (unbounded_channel(), tokio::runtime::Runtime::new().unwrap());
        let entered = runtime.enter();
        let app = App::new(
            Roots::project(&root).unwrap(),
            None,
            Home::at(&dir.path().join("home")),
            Config::default(),
            Depth::True,
            Outbox::new(sender),
        )
        .unwrap();
        drop(entered);
        let mut bench = Self {
            app,
            inbox,
            terminal: Terminal::new(TestBackend::new(width, height)).unwrap(),
            root,
            _runtime: runtime,
            _dir: dir,
        };
        bench.wait_for("help");
        bench.wait_until("the project", |screen| !screen.contains("Reading"));
        bench
    }

    fn example(width: u16, height: u16) -> Self {
        let mut bench = Self::open(width, height, &[]);
        bench.keys("i").wait_for("Skills 6");
        bench
    }

    fn screen(&mut self) -> String {
        while let Ok(message) = self.inbox.try_recv() {
            self.app.receive(message);
        }
        self.app.activity.clear();
        self.terminal
            .draw(|frame| super::draw::draw(&mut self.app, frame))
            .unwrap();
        let buffer = self.terminal.backend().buffer();
        let rows = buffer
            .content
            .chunks(buffer.area.width.into())
            .map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>());
        // The top line names a temporary folder.
        rows.skip(1)
            .map(|row| row.trim_end().to_owned())
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn wait_until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + Duration::from_secs(30);
        loop {
            let screen = self.screen();
            if holds(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "never saw {what}:\n{screen}");
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Workers answer in their own time, so this waits for the stored snapshot, or until nothing has moved for long.
    fn settled(&mut self, snapshot: &str) -> String {
        let file = format!(
            "{}/src/tui/snapshots/skilldeck__tui__tests__{snapshot}.snap",
            env!("CARGO_MANIFEST_DIR")
        );
        let stored = std::fs::read_to_string(file).unwrap_or_default();
        let (mut screen, mut since) = (self.screen(), Instant::now());
        while !stored.contains(screen.trim()) && since.elapsed() < Duration::from_secs(5) {
            std::thread::sleep(Duration::from_millis(10));
            let next = self.screen();
            if next != screen {
                (screen, since) = (next, Instant::now());
            }
        }
        screen
    }

    fn wait_for(&mut self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Plain characters are typed; `<ctrl-s>` names a key.
    fn keys(&mut self, keys: &str) -> &mut Self {
        let mut rest = keys;
        while let Some(first) = rest.chars().next() {
            let (name, after) = rest
                .strip_prefix('<')
                .and_then(|rest| rest.split_once('>'))
                .unwrap_or(rest.split_at(first.len_utf8()));
            self.app
                .input(Event::Key(KeyEvent::from(name.parse::<Key>().unwrap())));
            self.screen();
            rest = after;
        }
        self
    }

    fn file(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }
}

#[test]
fn screens() {
    let cases = [
        ("wide", (120, 40), "/release-n<enter><esc>", "writer"),
        ("small", (80, 24), "/triage<enter>", "Cascade"),
        (
            "main_edit",
            (120, 30),
            "/acme<enter>e<ctrl-f>formal<enter>in",
            "affects",
        ),
        ("middleware", (120, 30), "/writer<enter>m", "Effect"),
        ("preview", (100, 30), "/release-n<enter>p", "preview"),
        ("palette", (80, 24), ":edit", "Commands"),
        ("by_tag", (80, 24), "ggg", "by tag"),
    ];
    for (name, (width, height), keys, ready) in cases {
        let mut bench = Bench::example(width, height);
        bench.keys(keys).wait_for(ready);
        insta::assert_snapshot!(name, bench.settled(name));
    }
    insta::assert_snapshot!("empty", Bench::open(80, 24, &[]).settled("empty"));
}

#[test]
fn editing() {
    let cases = [
        ("one\ntwo\n", "e<down><end>s<ctrl-s>", "one\ntwos\n"),
        ("one\r\ntwo", "e<end><enter>x<ctrl-s>", "one\r\nx\r\ntwo"),
        ("one\n", "eab<ctrl-u>c<ctrl-s>", "cone\n"),
        (
            "one two\n",
            "e<shift-right><shift-right><ctrl-x><end><ctrl-v><ctrl-s>",
            "e twoon\n",
        ),
        (
            "a\nneedle\nneedle\n",
            "e<ctrl-f>need<down><enter>X<ctrl-s>",
            "a\nneedle\nXneedle\n",
        ),
        (
            "日本\n\tx\n",
            "e<right>é<ctrl-end>z<ctrl-s>",
            "日é本\n\tx\nz",
        ),
        (
            "\u{feff}---\nname: a\ndescription: b: c\n---\n",
            "f<ctrl-s>",
            "---\nname: a\ndescription: \"b: c\"\n---\n",
        ),
        (
            "---\nname: a\n---\n",
            "e<down><end><enter>desc<ctrl-n><ctrl-s>",
            "---\nname: a\ndescription: \n---\n",
        ),
        ("one\n", "ex<esc>dr<ctrl-s>", "one\n"),
    ];
    for (before, keys, after) in cases {
        assert_eq!(
            Bench::open(80, 24, &[("a/SKILL.md", before)])
                .keys(keys)
                .file("a/SKILL.md"),
            after,
            "{keys}"
        );
    }
}

#[test]
fn an_outside_change_loses_neither_side() {
    for (choice, saved, set_aside) in [
        ("m", "Mine 1\n2\n3\n4 disk\n", "4 disk"),
        ("o", "Mine 1\n2\n3\n4\n", "4 disk"),
        ("t", "1\n2\n3\n4 disk\n", "Mine"),
    ] {
        let mut bench = Bench::open(100, 30, &[("a/SKILL.md", "1\n2\n3\n4\n")]);
        bench.keys("eMine ");
        write(&bench.root, "a/SKILL.md", "1\n2\n3\n4 disk\n");
        bench.wait_for("Changed on disk too");
        let diff = bench.keys("<ctrl-s>").screen();
        assert!(
            diff.contains("+ 4 disk") && diff.contains("+ Mine 1"),
            "{diff}"
        );
        assert_eq!(
            bench.keys(choice).keys("<ctrl-s>").file("a/SKILL.md"),
            saved
        );
        let copies = std::fs::read_dir(bench.app.home.project_data(&bench.root).join("set-aside"))
            .into_iter()
            .flatten()
            .flatten();
        let copies: String = copies
            .map(|copy| std::fs::read_to_string(copy.path()).unwrap())
            .collect();
        assert!(copies.contains(set_aside), "{copies}");
    }
}

#[test]
fn a_fix_is_undone_whole_and_a_new_line_keeps_its_indent() {
    let text =
        "---\nname: a\ndescription: Use when: asked\nmetadata:\n  tone: plain\n---\nReply.\n";
    let mut bench = Bench::open(120, 30, &[("a/SKILL.md", text)]);
    bench.wait_for("invalid YAML");
    bench.keys("f").wait_for("\"Use when: asked\"");
    bench.keys("u").wait_for("description: Use when: asked");
    bench
        .keys("e<ctrl-end><up><up><up><end><enter>$inh<ctrl-n>b<ctrl-s>")
        .wait_for("$inherit: b");
    assert_eq!(
        bench.file("a/SKILL.md"),
        text.replace("plain\n", "plain\n  $inherit: b\n")
    );
}

#[test]
fn an_edited_plan_is_saved_to_its_file_or_kept() {
    let mut bench = Bench::example(120, 30);
    bench.keys("34o").wait_for("release.plan.yaml");
    bench.keys("<enter>e<end>X<esc>").wait_for("Esc again");
    bench.keys("<ctrl-s>").wait_for("version 2 ●");
    bench
        .keys("<ctrl-s>")
        .wait_until("the save", |screen| !screen.contains('●'));
    assert!(bench.file("release.plan.yaml").contains("next versionX"));
    bench.keys("e<end>Y<ctrl-s>q");
    let kept: Vec<_> =
        crate::base::disk::plain_files(&bench.root.join(".skilldeck/plans")).collect();
    assert!(
        std::fs::read_to_string(&kept[0])
            .unwrap()
            .contains("versionXY")
    );
}

#[test]
fn a_plan_that_cannot_be_kept_is_not_lost() {
    let mut bench = Bench::example(120, 30);
    bench.keys("4o").wait_for("release.plan.yaml");
    std::fs::remove_dir_all(bench.root.join(".skilldeck")).ok();
    write(&bench.root, ".skilldeck", "in the way");
    bench
        .keys("<enter>e<end>X<ctrl-s>x")
        .wait_for("next versionX");
    bench.keys("q").wait_for("Unsaved plan");
    assert!(bench.app.effect.is_none());
    bench.keys("<esc>o<enter>").wait_for("version 3");
    bench.keys("u").wait_for("version 2");
    bench.wait_for("next versionX");
}

#[test]
fn a_saved_case_replays_the_answers() {
    let asks = "export const frontmatter = {description: 'Asks.'};\nexport default (ctx) => ctx.manager.invoke('gateway-receive', {message: 'Who?'});\n";
    let mut bench = Bench::open(120, 30, &[("ask.skill.js", asks)]);
    bench.keys("r").wait_for("Who?");
    bench.wait_for("enter answer");
    bench.keys("Ada<enter>").wait_for("save as case");
    bench.keys("S").wait_for("Wrote 1 file");
    assert!(bench.file("ask.evals.json").contains("$sequence"));
    while !bench.app.snapshot().has("ask.evals.json".as_ref()) {
        bench.screen();
    }
    bench.keys("2t").wait_for("1/1");
}

#[test]
fn unsaved_edits_follow_a_rename() {
    let mut bench = Bench::open(100, 30, &[("a/SKILL.md", "text\n")]);
    bench.keys("emy ");
    std::fs::rename(bench.root.join("a"), bench.root.join("b")).unwrap();
    bench.wait_for("b/SKILL.md ●");
    assert_eq!(bench.keys("<ctrl-s>").file("b/SKILL.md"), "my text\n");
}

#[test]
fn a_code_skill_runs_from_its_form_and_its_transcript_folds_and_reopens() {
    let mut bench = Bench::example(100, 30);
    bench
        .keys("/triage<enter>r")
        .wait_for("Commit subjects, one for each");
    bench
        .keys("fix: mail a@b.org, feat: x<enter>")
        .wait_for("mail [hidden]");
    bench.wait_until("the job's end", |screen| !screen.contains("esc stop"));
    assert!(
        !bench
            .keys("<home><enter>")
            .screen()
            .contains("mail [hidden]")
    );
    bench
        .keys("<ctrl-f>validate-args<enter>")
        .wait_for("validate-args ✓");
    bench.keys("<home><left>o<enter>").wait_for("mail [hidden]");
    bench
        .keys("/release-n<enter>P<tab><tab><enter>")
        .wait_for("Write the notes for version 1.4.0");
}

#[test]
fn enter_on_a_value_jumps_to_its_origin_and_back() {
    let mut bench = Bench::example(120, 40);
    bench
        .keys("/release-n<enter>c<down><down><enter>")
        .wait_for("main.skill.md line 7");
    bench.keys("<ctrl-o>").wait_for("release-notes/SKILL.md");
}

#[test]
fn a_click_selects_and_a_new_skill_opens() {
    let mut bench = Bench::example(120, 40);
    let row = bench
        .screen()
        .lines()
        .position(|line| line.contains("✓ triage"))
        .unwrap() as u16
        + 1;
    bench.app.input(Event::Mouse(MouseEvent {
        kind: MouseEventKind::Down(MouseButton::Left),
        column: 6,
        row,
        modifiers: KeyModifiers::NONE,
    }));
    bench.wait_for("commits/triage.skill.js");
    bench
        .keys("ntier<enter>audit<enter>proof<enter>")
        .wait_for("commits/proof/SKILL.md");
    assert!(
        bench
            .file("commits/proof/SKILL.md")
            .contains("tier: Audit & Proof")
    );
}

#[test]
fn every_theme_loads_and_a_wrong_one_says_where() {
    let dir = tempfile::tempdir().unwrap();
    let home = Home::at(dir.path());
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
        assert_eq!(
            Theme::load(&name, &home, Depth::None)
                .unwrap()
                .style("status.error")
                .fg,
            None
        );
        assert!(
            Theme::load(&name, &home, Depth::Indexed)
                .unwrap()
                .style("status.error")
                .fg
                .is_some()
        );
    }
    assert_eq!(
        Theme::load("dark", &home, Depth::True)
            .unwrap()
            .style("ui.accent.any")
            .fg,
        Some((1, 2, 3).into())
    );
    write(dir.path(), "themes/odd.toml", "[styles]\nui = 'blurple'");
    assert!(
        Theme::load("odd", &home, Depth::True)
            .err()
            .unwrap()
            .message
            .contains("odd.toml: in the style `ui`, `blurple`")
    );
}

#[test]
fn random_keys_clicks_and_sizes_never_panic() {
    let keys = "e e e r v o P / : ? g - n p d f u U z c m ! t ] x é 日 [ enter enter esc esc tab shift-tab up down down left right pageup pagedown home end ctrl-end \
                backspace delete shift-down shift-left ctrl-f ctrl-g ctrl-u ctrl-r ctrl-x ctrl-v ctrl-o ctrl-d ctrl-s ctrl-w ctrl-k space";
    let keys: Vec<Key> = keys
        .split_whitespace()
        .map(|key| key.parse().unwrap())
        .collect();
    let odd = skill("odd", "k: \"\\e[2J\\u202e\", 👨‍👩‍👧: שלום")
        + "| a | b |\n|---|---|\n| 日本語 | \u{200b}\x07 |\n\n> - x\n>   ```\n>   y\n"
        + &"long ".repeat(90);
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..runs(3) {
        let mut bench = Bench::open(
            100,
            30,
            &[
                ("odd\x1b[31m/SKILL.md", &odd),
                ("odd\x1b[31m/x.bin", "\0"),
                ("top.skill.md", &skill("top", "role: main, v: 1")),
                ("bad/SKILL.md", ""),
            ],
        );
        for _ in 0..400 {
            let (column, row) = (random.u16(..130), random.u16(..45));
            let mouse = |kind| {
                Event::Mouse(MouseEvent {
                    kind,
                    column,
                    row,
                    modifiers: KeyModifiers::NONE,
                })
            };
            match random.usize(..20) {
                0 => bench.terminal.backend_mut().resize(column + 1, row + 1),
                1 => bench
                    .app
                    .input(mouse(MouseEventKind::Down(MouseButton::Left))),
                2 => bench.app.input(mouse(
                    [
                        MouseEventKind::Drag(MouseButton::Left),
                        MouseEventKind::ScrollDown,
                    ][random.usize(..2)],
                )),
                3 => bench.app.input(Event::Paste("a:\r\n\t\x1bb".into())),
                _ => bench
                    .app
                    .input(Event::Key(keys[random.usize(..keys.len())].into())),
            }
            assert!(
                !bench
                    .screen()
                    .contains(|c: char| c.is_control() && c != '\n')
            );
        }
    }
}
