//! A program in a pseudo-terminal, and the screen that a user would see.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{BINARY, Scratch};

pub const ROWS: u16 = 40;
pub const COLUMNS: u16 = 120;
const BELL: u8 = 7;
const TIMEOUT: Duration = Duration::from_secs(60);

/// What a terminal sends for the key with this name.
fn bytes_of_key(name: &str) -> String {
    if let Some(&[letter]) = name.strip_prefix("ctrl-").map(str::as_bytes) {
        return char::from(letter - b'a' + 1).into();
    }
    let bytes = match name {
        "enter" => "\r",
        "tab" => "\t",
        "esc" => "\x1b",
        "backspace" => "\x7f",
        "down" => "\x1b[B",
        "up" => "\x1b[A",
        "right" => "\x1b[C",
        "left" => "\x1b[D",
        "f2" => "\x1bOQ",
        "delete" => "\x1b[3~",
        "end" => "\x1b[F",
        "ctrl-end" => "\x1b[1;5F",
        "shift-right" => "\x1b[1;2C",
        "pagedown" => "\x1b[6~",
        "unfocus" => "\x1b[O",
        "paste" => "\x1b[200~",
        "/paste" => "\x1b[201~",
        _ => panic!("no key is named <{name}>"),
    };
    bytes.into()
}

struct SharedScreen {
    parser: Mutex<vt100::Parser>,
    changed: Condvar,
    has_rung_bell: AtomicBool,
}

impl SharedScreen {
    /// Follows the program's output until it ends.
    fn follow(&self, mut output: impl Read) {
        let mut bytes = [0; 64 * 1024];
        while let Ok(length @ 1..) = output.read(&mut bytes) {
            if bytes[..length].contains(&BELL) {
                self.has_rung_bell.store(true, Ordering::SeqCst);
            }
            self.parser.lock().unwrap().process(&bytes[..length]);
            self.changed.notify_all();
        }
    }
}

/// The program is killed when this is dropped.
pub struct Pty {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty>,
    keyboard: Box<dyn Write + Send>,
    screen: Arc<SharedScreen>,
}

impl Pty {
    /// Opens the workbench.
    pub fn open(scratch: &Scratch) -> Self {
        Self::spawn(scratch, &[])
    }

    /// Runs skilldeck with these arguments.
    pub fn spawn(scratch: &Scratch, args: &[&str]) -> Self {
        Self::spawn_at_size(scratch, args, COLUMNS, ROWS)
    }

    pub fn spawn_at_size(scratch: &Scratch, args: &[&str], columns: u16, rows: u16) -> Self {
        let mut command = CommandBuilder::new(BINARY);
        command.args(args);
        command.cwd(&scratch.project);
        command.env_clear();
        for (name, value) in &scratch.env {
            command.env(name, value);
        }
        let size = PtySize {
            rows,
            cols: columns,
            ..PtySize::default()
        };
        let pair = portable_pty::native_pty_system().openpty(size).unwrap();
        let child = pair.slave.spawn_command(command).unwrap();

        let parser = vt100::Parser::new(rows.try_into().unwrap(), columns.try_into().unwrap(), 0);
        let screen = Arc::new(SharedScreen {
            parser: Mutex::new(parser),
            changed: Condvar::new(),
            has_rung_bell: AtomicBool::new(false),
        });
        let output = pair.master.try_clone_reader().unwrap();
        let follower = screen.clone();
        thread::spawn(move || follower.follow(output));

        let keyboard = pair.master.take_writer().unwrap();
        Self {
            child,
            master: pair.master,
            keyboard,
            screen,
        }
    }

    /// Types the characters, all at once. A name in angle brackets is a key: `yes<enter>`.
    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.try_send(keys).unwrap();
        self
    }

    /// For a program that may have ended.
    pub fn try_send(&mut self, keys: &str) -> std::io::Result<()> {
        let mut bytes = String::new();
        let mut rest = keys;
        while let Some((typed, from_name)) = rest.split_once('<') {
            let (name, after_name) = from_name.split_once('>').unwrap();
            bytes.push_str(typed);
            bytes.push_str(&bytes_of_key(name));
            rest = after_name;
        }
        bytes.push_str(rest);
        self.keyboard.write_all(bytes.as_bytes())
    }

    /// Waits for a screen of which `holds` is true. `what` names it if it never comes.
    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&vt100::Screen) -> bool) -> &mut Self {
        let parser = self.screen.parser.lock().unwrap();
        let is_waiting = |parser: &mut vt100::Parser| !holds(parser.screen());
        let (parser, wait) = self
            .screen
            .changed
            .wait_timeout_while(parser, TIMEOUT, is_waiting)
            .unwrap();
        drop(parser);
        assert!(!wait.timed_out(), "never saw {what}:\n{}", self.text());
        self
    }

    /// Waits until the text is on the screen.
    #[track_caller]
    pub fn see(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| screen.contents().contains(text))
    }

    pub fn text(&self) -> String {
        self.screen.parser.lock().unwrap().screen().contents()
    }

    #[allow(dead_code, reason = "only the benchmark uses it")]
    pub fn screen(&self) -> vt100::Screen {
        self.screen.parser.lock().unwrap().screen().clone()
    }

    /// Whether the terminal passes on each key, and not whole lines as it does for a shell.
    pub fn is_in_raw_mode(&self) -> bool {
        let flags = self.master.get_termios().unwrap().local_flags;
        flags.bits() & libc::ICANON == 0
    }

    pub fn has_rung_bell(&self) -> bool {
        self.screen.has_rung_bell.load(Ordering::SeqCst)
    }

    pub fn pid(&self) -> u32 {
        self.child.process_id().unwrap()
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for the program to end. Returns its exit status, or `None` if a signal killed it.
    pub fn wait_for_exit(&mut self) -> Option<u32> {
        let status = self.child.wait().unwrap();
        match status.signal() {
            Some(_) => None,
            None => Some(status.exit_code()),
        }
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
