//! An app on an in-memory screen, in a temporary project, with ways to press keys and to wait.

use std::fs;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use crate::analysis::project::Roots;
use crate::base::config::{Config, Home};
use crate::base::disk::RealPath;
use crate::base::testing::write;
use crate::tui::app::{App, Message, Outbox};
use crate::tui::draw::draw;
use crate::tui::keymap::Key;
use crate::tui::theme::ColorDepth;

const PATIENCE: Duration = Duration::from_secs(30);
/// After this long with no change, the screen is taken to be final.
const STILLNESS: Duration = Duration::from_secs(5);

pub struct Bench {
    pub app: App,
    inbox: UnboundedReceiver<Message>,
    terminal: Terminal<TestBackend>,
    pub root: PathBuf,
    _runtime: Runtime,
    _dir: TempDir,
}

impl Bench {
    /// Opens a project of these files, each a path and its text, and waits until it is read.
    pub fn open(width: u16, height: u16, files: &[(&str, &str)]) -> Self {
        Self::with_config(width, height, files, Config::default())
    }

    pub fn with_config(width: u16, height: u16, files: &[(&str, &str)], config: Config) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().real_path().unwrap().join("acme");
        fs::create_dir(&root).unwrap();
        for (path, text) in files {
            write(&root, path, text);
        }
        let (sender, inbox) = unbounded_channel();
        let runtime = Runtime::new().unwrap();
        let app = {
            let _inside_runtime = runtime.enter();
            let roots = Roots::project(&root).unwrap();
            let home = Home::at(&dir.path().join("home"));
            App::new(
                roots,
                None,
                home,
                config,
                ColorDepth::True,
                Outbox::new(sender),
            )
            .unwrap()
        };
        let mut bench = Self {
            app,
            inbox,
            terminal: Terminal::new(TestBackend::new(width, height)).unwrap(),
            root,
            _runtime: runtime,
            _dir: dir,
        };
        bench.wait_for("help");
        bench.wait_until_gone("Reading");
        bench
    }

    /// Opens the example project.
    pub fn example(width: u16, height: u16) -> Self {
        let mut bench = Self::open(width, height, &[]);
        bench.keys("i").wait_for("Skills 9");
        bench
    }

    /// Takes in the workers' messages, draws, and returns every row but the top line, which names
    /// a temporary folder.
    pub fn screen(&mut self) -> String {
        while let Ok(message) = self.inbox.try_recv() {
            self.app.receive(message);
        }
        // It holds a timing.
        self.app.activity.clear();
        self.terminal
            .draw(|frame| draw(&mut self.app, frame))
            .unwrap();
        let buffer = self.terminal.backend().buffer();
        let mut rows = Vec::new();
        for cells in buffer.content.chunks(buffer.area.width.into()).skip(1) {
            let row: String = cells.iter().map(|cell| cell.symbol()).collect();
            rows.push(row.trim_end().to_owned());
        }
        rows.join("\n")
    }

    fn wait_until(&mut self, what: &str, holds: impl Fn(&App, &str) -> bool) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let screen = self.screen();
            if holds(&self.app, &screen) {
                return self;
            }
            assert!(Instant::now() < deadline, "never saw {what}:\n{screen}");
            thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |_, screen| screen.contains(text))
    }

    pub fn wait_until_gone(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("the end of {text}"), |_, screen| {
            !screen.contains(text)
        })
    }

    pub fn wait_for_state(&mut self, what: &str, holds: impl Fn(&App) -> bool) -> &mut Self {
        self.wait_until(what, |app, _| holds(app))
    }

    /// Workers answer in their own time, so this waits until the screen is the stored snapshot, or
    /// has stopped changing.
    pub fn settled(&mut self, snapshot: &str) -> String {
        let file = format!(
            "{}/src/tui/snapshots/skilldeck__tui__tests__{snapshot}.snap",
            env!("CARGO_MANIFEST_DIR")
        );
        let stored = fs::read_to_string(file).unwrap_or_default();
        let mut screen = self.screen();
        let mut changed_at = Instant::now();
        while !stored.contains(screen.trim()) && changed_at.elapsed() < STILLNESS {
            thread::sleep(Duration::from_millis(10));
            let next = self.screen();
            if next != screen {
                screen = next;
                changed_at = Instant::now();
            }
        }
        screen
    }

    /// Plain characters are typed; `<ctrl-s>` names a key.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        let mut rest = keys;
        while let Some(first) = rest.chars().next() {
            let named = rest.strip_prefix('<').and_then(|rest| rest.split_once('>'));
            let (name, after) = named.unwrap_or(rest.split_at(first.len_utf8()));
            let key: Key = name.parse().unwrap();
            self.app.input(Event::Key(KeyEvent::from(key)));
            self.screen();
            rest = after;
        }
        self
    }

    /// Selects the best match for `query` in the tree.
    pub fn select(&mut self, query: &str) -> &mut Self {
        self.keys("/").enter(query)
    }

    /// Types into whatever has the keys, and presses Enter.
    pub fn enter(&mut self, text: &str) -> &mut Self {
        self.keys(text).keys("<enter>")
    }

    pub fn mouse(&mut self, kind: MouseEventKind, column: u16, row: u16) {
        self.app.input(Event::Mouse(MouseEvent {
            kind,
            column,
            row,
            modifiers: KeyModifiers::NONE,
        }));
    }

    pub fn resize(&mut self, width: u16, height: u16) {
        self.terminal.backend_mut().resize(width, height);
    }

    pub fn file(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }
}
