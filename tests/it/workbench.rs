//! The workbench in a real terminal.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::model::Server;
use crate::support::pty::Pty;
use crate::support::{BINARY, Scratch};
use crate::{eventually, skill};

pub const ESC: &str = "\x1b";
const SAVE: &str = "\x13";
const SEARCH: &str = "\x06";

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
            .rows(82, 38)
            .any(|row| words.iter().all(|word| row.contains(word)))
    })
}

fn signal(scratch: &Scratch, name: &str, pty: &Pty) {
    assert!(
        scratch
            .command("kill", &[name, &pty.pid().to_string()])
            .status()
            .unwrap()
            .success()
    );
}

fn see_terminal_restored(pty: &mut Pty) {
    pty.wait_until("the terminal restored", |screen| {
        !screen.alternate_screen()
            && !screen.hide_cursor()
            && !screen.bracketed_paste()
            && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
    });
    eventually("echo is back on", || {
        format!("{:?}", pty.master.get_termios().unwrap().local_flags).contains("ICANON")
    });
}

#[test]
fn filter_edit_save_and_follow_a_parent() {
    let scratch = family();
    let mut pty = Pty::open(&scratch);
    pty.see("Middleware")
        .send("/chld\r")
        .see("team/child/SKILL.md");
    see_in_cascade(&mut pty, &["formal", "top (replaced)"]).send(&format!("e{SEARCH}plain\rvery-"));
    see_in_cascade(&mut pty, &["•tone", "very-plain"]);
    assert!(!scratch.read("team/child/SKILL.md").contains("very"));
    pty.send(SAVE).see("Saved");
    assert_eq!(
        scratch.read("team/child/SKILL.md"),
        skill("child", &["tone: very-plain"])
    );
    scratch.write(
        "main.skill.md",
        skill("top", &["role: main", "lang: basque"]),
    );
    see_in_cascade(&mut pty, &["•lang", "basque", "top"]).send(&format!("{ESC}q"));
    assert!(pty.child.wait().unwrap().success());
    see_terminal_restored(&mut pty);
}

#[test]
fn unsaved_edits_survive_a_kill_and_a_hang_up() {
    for name in ["-KILL", "-HUP"] {
        let scratch = family();
        let mut pty = Pty::open(&scratch);
        pty.see("Cascade")
            .send("/child\re\x1b[200~# pasted\r\x1b[201~")
            .see("# pasted");
        eventually("the copy is written", || {
            scratch
                .command(
                    "grep",
                    &[
                        "-rq",
                        "--include=*.json",
                        "pasted",
                        scratch.home.to_str().unwrap(),
                    ],
                )
                .status()
                .unwrap()
                .success()
        });
        // A second workbench leaves the first one's edits alone.
        assert!(
            !Pty::open(&scratch)
                .see("Cascade")
                .see("q quit")
                .text()
                .contains("unsaved")
        );
        signal(&scratch, name, &pty);
        pty.child.wait().unwrap();
        Pty::open(&scratch)
            .see("Restored unsaved edits")
            .see("# pasted")
            .send(SAVE)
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
    see_terminal_restored(pty.see("Cascade").send("\x1a"));
    eventually("it continues", || {
        signal(&scratch, "-CONT", &pty);
        !format!("{:?}", pty.master.get_termios().unwrap().local_flags).contains("ICANON")
    });
    signal(&scratch, "-TERM", pty.see("Cascade"));
    see_terminal_restored(&mut pty);
}

#[test]
fn the_users_editor_keys_and_no_color_are_honoured() {
    let mut scratch = family();
    let editor = scratch.home.join("my editor");
    scratch.write(
        &editor,
        "#!/bin/sh\necho Type:; read line; echo \"$line\" >> \"$1\"\n",
    );
    std::fs::set_permissions(&editor, PermissionsExt::from_mode(0o755)).unwrap();
    scratch.write(
        "../home/config.toml",
        "theme = 'dark'\n[keys.normal]\nctrl-e = 'external-editor'\n",
    );
    scratch.env.extend([
        ("EDITOR".into(), editor.to_str().unwrap().into()),
        ("NO_COLOR".into(), "1".into()),
    ]);
    let mut pty = Pty::spawn(&scratch, BINARY, &["team/child/SKILL.md"]);
    pty.see("Cascade")
        .send("\x05")
        .see("Type:")
        .send("From outside.\r")
        .see("8 From outside.");
    pty.send("\x05").wait_until("the editor again", |screen| {
        screen.contents().matches("Type:").count() == 2
    });
    pty.send("\x03").see("ended with");
    let is_plain = |cell: &vt100::Cell| {
        cell.fgcolor() == vt100::Color::Default && cell.bgcolor() == vt100::Color::Default
    };
    pty.wait_until("no colour", |screen| {
        (0..40).all(|row| (0..120).all(|column| screen.cell(row, column).is_some_and(is_plain)))
    });
}

#[test]
fn answer_a_question_grant_a_tool_reply_and_stop_a_run() {
    let mut scratch = Scratch::new();
    scratch.write("ask/SKILL.md", skill("ask", &[]));
    let server = Server::scripted(vec![
        json!({"call": "gateway-send", "args": {"message": "Which colour?", "choices": ["teal", "rust"]}}),
        json!({"call": "gateway-receive"}),
        json!({"text": "Painted \x1b]0;title\x07it."}),
        json!({"call": "shell", "args": {"command": "setsid sleep 600 & echo $! > pid; wait"}}),
    ]);
    scratch.use_model(&server);
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("r")
        .see("? ask asks: Which colour?")
        .send("2\r")
        .see("Painted ␛]0;title␇it.")
        .see("75 tokens");
    assert_eq!(server.requests()[2]["messages"][5]["content"], "rust");
    pty.see("reply")
        .send("aOnce more\r")
        .see("Allow shell")
        .send("\r");
    assert_eq!(server.requests()[3]["messages"][7]["content"], "Once more");
    eventually("the command starts", || scratch.read("pid").ends_with('\n'));
    pty.send(ESC).see("Stopped ask");
    let status = format!("/proc/{}/cmdline", scratch.read("pid").trim());
    eventually("its child ends", || {
        std::fs::read(&status).unwrap_or_default().is_empty()
    });
}

#[test]
fn a_run_with_no_model_offers_the_picker_and_leaves_the_config_alone() {
    let mut scratch = Scratch::new();
    scratch.write("a/SKILL.md", skill("a", &[]));
    let server = Server::scripted(vec![json!({"text": "Hello there."})]);
    scratch
        .env
        .push(("SKILLDECK_BASE_URL".into(), server.url.clone()));
    scratch.write("../home/config.toml", "# mine\nmouse = false\n");
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade").send("r").see("compat/m");
    assert!(server.requests().is_empty());
    pty.send("\r").see("Hello there.");
    assert_eq!(
        scratch.read("../home/config.toml"),
        "# mine\nmouse = false\n"
    );
}

#[test]
fn edits_follow_a_renamed_folder_and_a_run_asks_to_save_what_it_imports() {
    let scratch = Scratch::new();
    scratch.write("a/index.skill.js", "import word from './lib.js';\nexport const frontmatter = {name: 'a', description: 'A'};\nexport default () => `got ${word}`;");
    scratch.write("a/lib.js", "export default 'old';\n");
    let mut pty = Pty::open(&scratch);
    pty.see("Cascade")
        .send("lj")
        .see("a/lib.js")
        .send(&format!("e{SEARCH}old\rnot-"))
        .see("not-old");
    std::fs::rename(scratch.project.join("a"), scratch.project.join("b")).unwrap();
    pty.see("b/lib.js")
        .send(ESC)
        .see("quit")
        .send("r")
        .see("uses b/lib.js")
        .send("s")
        .see("got not-old");
    assert!(!scratch.project.join("a").exists());
}

#[test]
fn tab_indents_a_selection_and_a_file_that_cannot_be_read_is_not_written_over() {
    let scratch = family();
    let mut pty = Pty::spawn(&scratch, BINARY, &["team/child/SKILL.md"]);
    pty.see("Cascade")
        .send(&format!("e{SEARCH}Reply\r\x1b[1;2C\t{SAVE}"))
        .see("Saved");
    assert!(scratch.read("team/child/SKILL.md").contains("\n  Reply."));
    pty.send("new").see("new");
    scratch.write("team/child/SKILL.md", "a".repeat(5 << 20));
    pty.see("cannot be read any more")
        .send(SAVE)
        .see("not written over");
    assert_eq!(scratch.read("team/child/SKILL.md").len(), 5 << 20);
}

#[test]
fn a_project_that_is_moved_away_is_picked_up_when_it_returns() {
    let scratch = family();
    let mut pty = Pty::open(&scratch);
    pty.see("child");
    let away = scratch.project.with_file_name("away");
    std::fs::rename(&scratch.project, &away).unwrap();
    pty.see("no skills");
    std::fs::rename(&away, &scratch.project).unwrap();
    pty.see("child");
    scratch.write("team/late/SKILL.md", skill("late", &[]));
    pty.see("late");
}
