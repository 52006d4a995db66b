//! The workbench in a real terminal.

use std::fs;

use serde_json::json;

use crate::support::Scratch;
use crate::support::model::{Server, call, say};
use crate::support::pty::{COLUMNS, Pty, ROWS};
use crate::{assert_contains, assert_lacks, eventually, skill};

/// Where the cascade pane is, at the size of the test's terminal.
const CASCADE_LEFT: u16 = 82;
const CASCADE_WIDTH: u16 = 38;

/// A main skill, `top`, and a `child` that overrides one of its settings.
fn family() -> Scratch {
    let scratch = Scratch::new();
    scratch.write(
        "main.skill.md",
        skill("top", &["role: main", "tone: formal", "lang: welsh"]),
    );
    scratch.write("team/child/SKILL.md", skill("child", &["tone: plain"]));
    scratch
}

/// Some row of the cascade pane has all these words.
fn see_in_cascade<'a>(pty: &'a mut Pty, words: &[&str]) -> &'a mut Pty {
    pty.wait_until(&words.join(" "), |screen| {
        screen
            .rows(CASCADE_LEFT, CASCADE_WIDTH)
            .any(|row| words.iter().all(|word| row.contains(word)))
    })
}

fn see_terminal_restored(pty: &mut Pty) {
    pty.wait_until("the terminal restored", |screen| {
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    });
    eventually("echo is back on", || !pty.is_in_raw_mode());
}

#[test]
fn filter_edit_save_and_follow_a_parent() {
    let scratch = family();
    let mut pty = Pty::open(&scratch);
    pty.see("Overview")
        .send("/chld<enter>")
        .see("team/child/SKILL.md");
    see_in_cascade(&mut pty, &["formal", "top (replaced)"]).send("e<ctrl-f>plain<enter>very-");
    see_in_cascade(&mut pty, &["•tone", "very-plain"]);
    assert_lacks(scratch.read("team/child/SKILL.md"), "very");
    pty.send("<ctrl-s>").see("Saved");
    assert_eq!(
        scratch.read("team/child/SKILL.md"),
        skill("child", &["tone: very-plain"])
    );
    scratch.write(
        "main.skill.md",
        skill("top", &["role: main", "lang: basque"]),
    );
    see_in_cascade(&mut pty, &["•lang", "basque", "top"]).send("<esc>q");
    assert_eq!(pty.wait_for_exit(), Some(0));
    see_terminal_restored(&mut pty);
}

#[test]
fn unsaved_edits_survive_a_kill_and_a_hang_up() {
    for name in ["-KILL", "-HUP"] {
        let scratch = family();
        let mut pty = Pty::open(&scratch);
        pty.see("Overview")
            .send("/child<enter>e<paste># pasted<enter></paste>")
            .see("# pasted");
        eventually("the copy is written", || {
            let files = scratch.files_in("../home");
            let mut backups = files.iter().filter(|name| name.ends_with(".json"));
            backups.any(|name| scratch.read(&format!("../home/{name}")).contains("pasted"))
        });
        // A second workbench leaves the first one's edits alone.
        assert_lacks(
            Pty::open(&scratch).see("Skills 2").see("q quit").text(),
            "unsaved",
        );
        scratch.signal(name, pty.pid());
        pty.wait_for_exit();
        Pty::open(&scratch)
            .see("Restored unsaved edits")
            .see("# pasted")
            .send("<ctrl-s>")
            .see("Saved");
        assert!(
            scratch
                .read("team/child/SKILL.md")
                .starts_with("# pasted\n---")
        );
    }
}

#[test]
fn the_terminal_is_restored_on_a_signal_and_on_suspend() {
    let scratch = family();
    let mut pty = Pty::open(&scratch);
    see_terminal_restored(pty.see("Overview").send("<ctrl-z>"));
    eventually("it continues", || {
        scratch.signal("-CONT", pty.pid());
        pty.is_in_raw_mode()
    });
    pty.see("Overview");
    scratch.signal("-TERM", pty.pid());
    see_terminal_restored(&mut pty);
}

#[test]
fn the_users_editor_keys_and_no_color_are_honoured() {
    let mut scratch = family();
    let editor = scratch.home.join("my editor");
    scratch.write_script(&editor, r#"echo Type:; read line; echo "$line" >> "$1""#);
    scratch.configure("theme = 'dark'\n[keys.normal]\nctrl-e = 'external-editor'\n");
    scratch.set_env("EDITOR", editor.display());
    scratch.set_env("NO_COLOR", "1");
    let mut pty = Pty::spawn(&scratch, &["team/child/SKILL.md"]);
    pty.see("Cascade")
        .send("<ctrl-e>")
        .see("Type:")
        .send("From outside.<enter>")
        .see("8 From outside.");
    pty.send("<ctrl-e>")
        .wait_until("the editor again", |screen| {
            screen.contents().matches("Type:").count() == 2
        });
    pty.send("<ctrl-c>").see("ended with");
    let is_plain = |cell: &vt100::Cell| {
        cell.fgcolor() == vt100::Color::Default && cell.bgcolor() == vt100::Color::Default
    };
    pty.wait_until("no colour", |screen| {
        (0..ROWS)
            .all(|row| (0..COLUMNS).all(|column| screen.cell(row, column).is_some_and(is_plain)))
    });
}

#[test]
fn answer_a_question_grant_a_tool_reply_and_stop_a_run() {
    let mut scratch = Scratch::new();
    scratch.skill_in("ask");
    let server = Server::scripted(vec![
        call(
            "gateway-send",
            json!({"message": "Which colour?", "choices": ["teal", "rust"]}),
        ),
        json!({"call": "gateway-receive"}),
        say("Painted \x1b]0;title\x07it."),
        call(
            "shell",
            json!({"command": "setsid sleep 600 & echo $! > pid; wait"}),
        ),
    ]);
    scratch.use_model(&server);
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("~r<enter>")
        .see("? ask asks")
        .see("Which colour?")
        .send("2<enter>")
        .see("Painted ␛]0;title␇it.")
        .see("75 tokens");
    assert_eq!(server.requests()[2]["messages"][5]["content"], "rust");
    // The file on screen has the word "Reply" too, so only the hint shows that the turn is over.
    pty.wait_until("the turn's end", |screen| {
        !screen.contents().contains("stop")
    })
    .send("Once more<enter>")
    .see("Allow shell")
    .send("<enter>");
    assert_eq!(server.requests()[3]["messages"][7]["content"], "Once more");
    eventually("the command starts", || scratch.read("pid").ends_with('\n'));
    pty.send("<ctrl-c>").see("Stopped ask");
    let status = format!("/proc/{}/cmdline", scratch.read("pid").trim());
    eventually("its child ends", || {
        fs::read(&status).unwrap_or_default().is_empty()
    });
}

#[test]
fn a_run_with_no_model_offers_the_picker_and_leaves_the_config_alone() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    let server = Server::scripted(vec![say("Hello there.")]);
    scratch.set_env("SKILLDECK_BASE_URL", &server.url);
    scratch.configure("# mine\nmouse = false\n");
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade").send("r<enter>").see("compat/m");
    assert_eq!(server.request_count(), 0);
    pty.send("<enter>").see("Hello there.");
    assert_eq!(
        scratch.read("../home/config.toml"),
        "# mine\nmouse = false\n"
    );
}

#[test]
fn edits_follow_a_renamed_folder_and_a_run_asks_to_save_what_it_imports() {
    let scratch = Scratch::new();
    scratch.write(
        "a/index.skill.js",
        "import word from './lib.js';\n\
         export const frontmatter = {name: 'a', description: 'A'};\n\
         export default () => `got ${word}`;",
    );
    scratch.write("a/lib.js", "export default 'old';\n");
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("lj")
        .see("a/lib.js")
        .send("e<ctrl-f>old<enter>not-")
        .see("not-old");
    fs::rename(scratch.project.join("a"), scratch.project.join("b")).unwrap();
    pty.see("b/lib.js")
        .send("<esc>")
        .see("quit")
        .send("r")
        .see("uses b/lib.js")
        .send("s")
        .see("got not-old");
    assert!(!scratch.exists("a"));
}

#[test]
fn tab_indents_a_selection_and_a_file_that_cannot_be_read_is_not_written_over() {
    let scratch = family();
    let mut pty = Pty::spawn(&scratch, &["team/child/SKILL.md"]);
    pty.see("Cascade")
        .send("e<ctrl-f>Reply<enter><shift-right><tab><ctrl-s>")
        .see("Saved");
    assert_contains(scratch.read("team/child/SKILL.md"), "\n  Reply.");
    pty.send("new").see("new");
    scratch.write("team/child/SKILL.md", "a".repeat(5 << 20));
    pty.see("cannot be read any more")
        .send("<ctrl-s>")
        .see("not written over");
    assert_eq!(scratch.read("team/child/SKILL.md").len(), 5 << 20);
}

#[test]
fn a_project_that_is_moved_away_is_picked_up_when_it_returns() {
    let scratch = family();
    let mut pty = Pty::open(&scratch);
    pty.see("child");
    let away = scratch.project.with_file_name("away");
    fs::rename(&scratch.project, &away).unwrap();
    pty.see("no skills");
    fs::rename(&away, &scratch.project).unwrap();
    pty.see("child");
    scratch.write("team/late/SKILL.md", skill("late", &[]));
    pty.see("late");
}
