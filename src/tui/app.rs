//! The workbench's state, and what it does with the messages of its workers.

use std::mem;
use std::path::PathBuf;
use std::sync::Arc;

use crossterm::event::Event;
use ratatui::text::Line;
use tokio::runtime::Handle;
use tokio::sync::mpsc::UnboundedSender;

use super::actions::{Action, Context};
use super::commands::{RunFolder, RunForms};
use super::editor::highlight::Highlighted;
use super::jobs::{JobId, Report};
use super::keymap::Keymap;
use super::layers::{Callback, Layer, Pager};
use super::screens::{DraftReply, ProjectChange, Screens};
use super::shared::{Problems, Shared};
use super::theme::{self, ColorDepth, Theme};
use crate::analysis::project::{Roots, Snapshot};
use crate::base::config::{Config, Home, WorkbenchState};
use crate::base::doc::Doc;
use crate::base::failure::{Kind, Result};
use crate::base::text;
use crate::model::choice::ModelChoice;
use crate::ops::job::JobSettings;
use crate::ops::live::{Live, Update};
use crate::ops::status::{Part, Survey};

/// Something for the app to do, which another thread hands over.
pub type SendCallback = Box<dyn FnOnce(&mut App) + Send>;

/// What other threads tell the app.
pub enum Message {
    /// The project has been read, or has changed on disk.
    Project(Box<Update>),
    /// A part of the project's status has been worked out.
    Status(Part),
    /// The selected skill has been analysed with its unsaved edits.
    Draft(DraftReply),
    Highlighted(Highlighted),
    Job(JobId, Report),
    Then(SendCallback),
    Warning(String),
    Effect(Effect),
}

/// What only the event loop can do, because it must give up the terminal for it.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Quit,
    Crash,
    Suspend,
    Redraw,
    EditExternally {
        file: PathBuf,
        line: usize,
    },
    /// Opens the composer's text in the user's editor.
    EditMessage,
}

/// Sends messages to the app from any thread.
#[derive(Clone)]
pub struct Outbox(UnboundedSender<Message>);

impl Outbox {
    pub fn new(sender: UnboundedSender<Message>) -> Self {
        Self(sender)
    }

    pub fn send(&self, message: Message) {
        // Once the workbench has closed, nobody needs the message.
        let _ = self.0.send(message);
    }

    /// Has the app run `callback` on its own thread.
    pub fn call(&self, callback: impl FnOnce(&mut App) + Send + 'static) {
        self.send(Message::Then(Box::new(callback)));
    }
}

/// A remark in the bottom line. It stays until the next key, so nothing needs a timer.
pub struct Notice {
    /// A key of the theme.
    pub style: &'static str,
    pub text: String,
}

/// The user's theme and keys, which every view needs in order to draw.
pub struct Look {
    pub theme: Theme,
    pub keymap: Keymap,
}

impl Look {
    /// The key to name for `action` in a sentence.
    pub fn key(&self, action: Action) -> String {
        self.key_in(Context::Normal, action)
    }

    pub fn key_in(&self, context: Context, action: Action) -> String {
        self.keymap.hint(context, self.key_owner(context, action))
    }

    /// Every key that does `action`.
    pub fn keys(&self, context: Context, action: Action) -> Vec<String> {
        self.keymap.keys(context, self.key_owner(context, action))
    }

    /// An action of one screen goes by the keys that it borrows, unless the user has bound it.
    fn key_owner(&self, context: Context, action: Action) -> Action {
        match action.borrowed_keys() {
            Some(borrowed) if self.keymap.keys(context, action).is_empty() => borrowed.from,
            _ => action,
        }
    }
}

/// What waits for the first reading of the project.
pub struct Startup {
    pub typed_ahead: Vec<Event>,
    file_to_open: Option<PathBuf>,
}

pub struct App {
    pub home: Home,
    pub config: Config,
    pub look: Look,
    /// How many colours the terminal has.
    pub depth: ColorDepth,
    /// Watches the project, and sends [`Message::Project`].
    pub live: Live,
    /// Sends [`Message::Status`].
    pub survey: Survey,
    pub outbox: Outbox,
    pub runtime: Handle,

    pub shared: Shared,
    pub screens: Screens,
    /// Pop-ups; the last one has the keys.
    pub layers: Vec<Box<dyn Layer>>,

    /// The model that jobs use, if one is chosen.
    pub model: Option<String>,
    /// Whether skills may ask the user questions.
    pub skills_may_ask: bool,
    pub run_forms: RunForms,
    pub run_folder: RunFolder,
    /// The task that the user last searched for, which a dispatch starts from.
    pub last_task: String,
    /// How many changes have been applied since the start, and not undone.
    pub undoable_changes: usize,

    pub notice: Option<Notice>,
    /// What the watcher last did.
    pub activity: String,
    /// For the event loop to carry out.
    pub effect: Option<Effect>,
    /// For the event loop to send to the terminal's clipboard.
    pub clipboard: Option<String>,
    /// For the event loop to ring the terminal's bell.
    pub rings_bell: bool,
    /// It stays set in a terminal that does not tell.
    pub is_terminal_in_front: bool,
    /// To do once the project has taken in a save.
    pub after_update: Option<Callback>,
    /// Set until the project has been read.
    pub startup: Option<Startup>,
}

impl App {
    /// Starts reading the project. It must be called inside a Tokio runtime.
    pub fn new(
        roots: Roots,
        file_to_open: Option<PathBuf>,
        home: Home,
        config: Config,
        depth: ColorDepth,
        outbox: Outbox,
    ) -> Result<Self> {
        let keymap = Keymap::new(&config).map_err(|why| {
            Kind::Config.because(format!("{}: {why}", home.config_file().display()))
        })?;
        let theme_name = config.theme.as_deref().unwrap_or(theme::DEFAULT);
        let theme = Theme::load(theme_name, &home, depth)?;
        let shared = Shared::new(&roots.project);
        let screens = Screens::new(&roots.project, &home, &outbox);
        let parts = outbox.clone();
        let offline = JobSettings::default().start(&home, Arc::new(config.clone()), drop);
        let survey = Survey::start(&roots.project, offline, move |part| {
            parts.send(Message::Status(part));
        });
        let updates = outbox.clone();
        let live = Live::start(roots, move |update| {
            updates.send(Message::Project(Box::new(update)));
        });
        let mut app = Self {
            home,
            config,
            look: Look { theme, keymap },
            depth,
            live,
            survey,
            outbox,
            runtime: Handle::current(),
            shared,
            screens,
            layers: Vec::new(),
            model: None,
            skills_may_ask: true,
            run_forms: RunForms::default(),
            run_folder: RunFolder::Scratch,
            last_task: String::new(),
            undoable_changes: 0,
            notice: None,
            activity: String::new(),
            effect: None,
            clipboard: None,
            rings_bell: false,
            is_terminal_in_front: true,
            after_update: None,
            startup: Some(Startup {
                typed_ahead: Vec::new(),
                file_to_open,
            }),
        };
        // If the last choice cannot be read, it may have been `none`, so no model is assumed.
        if let Some(remembered) = app.attempt(WorkbenchState::load(&app.home)) {
            let choice = ModelChoice::for_workbench(remembered.model, &app.config);
            app.model = choice.map(|choice| choice.name);
        }
        Ok(app)
    }

    pub fn snapshot(&self) -> &Snapshot {
        self.shared.snapshot()
    }

    /// Shows a remark in the bottom line.
    pub fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice {
            style: theme::PLAIN,
            text: text.into(),
        });
    }

    /// Shows an error in the bottom line.
    pub fn warn(&mut self, text: impl ToString) {
        self.notice = Some(Notice {
            style: "status.error",
            text: format!("✗ {}", text.to_string()),
        });
    }

    /// Returns the value of `outcome`, or shows its error.
    pub fn attempt<T>(&mut self, outcome: Result<T, impl ToString>) -> Option<T> {
        match outcome {
            Ok(value) => Some(value),
            Err(why) => {
                self.warn(why);
                None
            }
        }
    }

    /// Opens a pop-up.
    pub fn push(&mut self, layer: impl Layer + 'static) {
        self.layers.push(Box::new(layer));
    }

    /// Shows a report in a pop-up.
    pub fn show_doc(&mut self, title: &str, doc: &Doc) {
        self.push(self.doc_pager(title, doc));
    }

    /// A pop-up with a report, for the caller to add choices to.
    pub fn doc_pager(&self, title: impl Into<String>, doc: &Doc) -> Pager {
        Pager::new(title, self.look.theme.doc(doc))
    }

    /// A pop-up with one sentence, for the caller to add choices to.
    pub fn text_pager(&self, title: impl Into<String>, text: impl AsRef<str>) -> Pager {
        Pager::new(title, vec![Line::from(self.look.theme.plain(text))])
    }

    pub fn receive(&mut self, message: Message) {
        match message {
            Message::Project(update) => self.project_changed(&update),
            Message::Status(part) => self.status_changed(part),
            Message::Draft(reply) => self.draft_analysed(reply),
            Message::Highlighted(lines) => self.file_highlighted(lines),
            Message::Job(id, report) => self.job_reported(id, report),
            Message::Then(callback) => callback(self),
            Message::Warning(text) => self.warn(text),
            Message::Effect(effect) => self.effect = Some(effect),
        }
    }

    fn project_changed(&mut self, update: &Update) {
        tracing::debug!(
            revision = update.revision,
            rechecked = update.rechecked.len(),
            "the workbench takes in the project"
        );
        self.note_activity(update);
        let before = mem::replace(&mut self.shared.analysis, update.analysis.clone());
        if !before.has_same_problems(&update.analysis) {
            self.shared.problems = Problems::of(&update.analysis);
        }
        self.shared.note_change();
        self.survey.project_changed(update);
        let change = ProjectChange {
            before: &before.snapshot,
            update,
        };
        self.screens.project_changed(&change, &self.shared);
        if change.is_first_reading() {
            self.replay_all_tests();
            self.follow_logs();
        } else {
            let changed = update.changes.paths();
            self.note_changes_in_conversations(&changed);
            self.test_live(&changed);
            self.replay_tests_affected_by(changed);
        }
        if let Some(next) = self.after_update.take() {
            next(self);
        }
        if let Some(startup) = self.startup.take() {
            self.finish_startup(startup);
        }
    }

    fn status_changed(&mut self, part: Part) {
        match part {
            Part::Suites(suites) => self.set_suites_as_last_run(suites),
            Part::Changes(_) => {
                self.shared.status.set(part);
                self.git_changed();
            }
            _ => self.shared.status.set(part),
        }
        self.shared.note_change();
    }

    fn note_activity(&mut self, update: &Update) {
        let is_first_reading = update.revision == 0;
        if is_first_reading || !update.rechecked.is_empty() {
            let verb = if is_first_reading {
                "read"
            } else {
                "re-checked"
            };
            let skills = text::with_commas(update.rechecked.len());
            let milliseconds = update.took.as_millis().max(1);
            self.activity = format!("{verb} {skills} in {milliseconds} ms");
        }
        if let Some(why) = &update.degraded {
            self.activity = "polling for changes".into();
            self.warn(why);
        }
    }

    fn finish_startup(&mut self, startup: Startup) {
        self.restore_view();
        self.restore_unsaved_edits();
        if let Some(file) = startup.file_to_open {
            self.open_at_start(file.into());
        }
        for event in startup.typed_ahead {
            self.input(event);
        }
    }
}
