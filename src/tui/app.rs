//! The workbench's state, and what it does with the messages of its workers.

use std::path::PathBuf;

use crossterm::event::Event;
use tokio::sync::mpsc::UnboundedSender;

use super::actions::{Action, Context};
use super::author::{self, Author};
use super::editor::highlight::Highlighted;
use super::keymap::Keymap;
use super::layers::Layer;
use super::session::{JobCallback, Report};
use super::theme::{self, Depth, Theme};
use crate::analysis::project::{Roots, Snapshot};
use crate::base::config::{Config, Home, WorkbenchState};
use crate::base::failure::{Kind, Result};
use crate::model::choice::ModelChoice;
use crate::ops::live::{Live, Update};

pub enum Message {
    Project(Box<Update>),
    Draft(author::subject::Reply),
    Highlighted(Highlighted),
    /// From the job with this number.
    Job(u64, Report),
    Then(JobCallback),
    Warning(String),
    Effect(Effect),
}

/// What only the loop can do, because it takes the terminal.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Quit,
    Crash,
    Suspend,
    Redraw,
    EditExternally(PathBuf, usize),
}

#[derive(Clone)]
pub struct Outbox(UnboundedSender<Message>);

impl Outbox {
    pub fn new(sender: UnboundedSender<Message>) -> Self {
        Self(sender)
    }

    /// Once the workbench has closed, nobody needs the message.
    pub fn send(&self, message: Message) {
        let _ = self.0.send(message);
    }
}

/// A remark in the bottom line. It stays until the next key, so nothing needs a timer.
pub struct Notice {
    pub style: &'static str,
    pub text: String,
}

/// What every view needs in order to draw.
pub struct Look {
    pub theme: Theme,
    pub keymap: Keymap,
}

impl Look {
    pub fn key(&self, action: Action) -> String {
        self.keymap.hint(Context::Normal, action)
    }
}

pub struct App {
    pub home: Home,
    pub config: Config,
    pub look: Look,
    pub depth: Depth,
    pub live: Live,
    pub outbox: Outbox,
    pub runtime: tokio::runtime::Handle,
    /// To do once the project has taken in a save.
    pub after_update: Option<super::layers::Callback>,
    pub author: Author,
    pub screens: super::screens::Screens,
    /// Pop-ups; the last one has the keys.
    pub layers: Vec<Box<dyn Layer>>,
    pub notice: Option<Notice>,
    /// What the watcher last did.
    pub activity: String,
    pub effect: Option<Effect>,
    pub clipboard: Option<String>,
    /// Until the project has been read: the keys typed ahead, and the file to open.
    pub waiting: Option<(Vec<Event>, Option<PathBuf>)>,
}

impl App {
    pub fn new(
        roots: Roots,
        file: Option<PathBuf>,
        home: Home,
        config: Config,
        depth: Depth,
        outbox: Outbox,
    ) -> Result<Self> {
        let keymap = Keymap::new(&config).map_err(|why| {
            Kind::Config.because(format!("{}: {why}", home.config_file().display()))
        })?;
        let theme = Theme::load(
            config.theme.as_deref().unwrap_or(theme::DEFAULT),
            &home,
            depth,
        )?;
        let (root, updates) = (roots.project.clone(), outbox.clone());
        let author = Author::new(&root, &home, &outbox);
        let mut app = Self {
            live: Live::start(roots, move |update| {
                updates.send(Message::Project(Box::new(update)))
            }),
            author,
            outbox,
            runtime: tokio::runtime::Handle::current(),
            after_update: None,
            screens: Default::default(),
            look: Look { theme, keymap },
            home,
            config,
            depth,
            layers: Vec::new(),
            notice: None,
            activity: String::new(),
            effect: None,
            clipboard: None,
            waiting: Some((Vec::new(), file)),
        };
        // If what was picked cannot be read, it may have been `none`, so no model is assumed.
        if let Some(remembered) = app.attempt(WorkbenchState::load(&app.home)) {
            let choice = ModelChoice::for_workbench(remembered.model, &app.config);
            app.author.session.model = choice.map(|choice| choice.name);
        }
        Ok(app)
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.author.analysis.snapshot
    }

    /// Whether letters are text right now, so that nothing may take the keys unasked.
    pub fn takes_text(&self) -> bool {
        self.author.takes_text()
    }

    pub fn say(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice {
            style: "",
            text: text.into(),
        });
    }

    pub fn warn(&mut self, text: impl ToString) {
        self.notice = Some(Notice {
            style: "status.error",
            text: format!("✗ {}", text.to_string()),
        });
    }

    /// Shows a failure; gives the value otherwise.
    pub fn attempt<T>(&mut self, outcome: Result<T, impl ToString>) -> Option<T> {
        outcome.map_err(|why| self.warn(why)).ok()
    }

    pub fn push(&mut self, layer: impl Layer + 'static) {
        self.layers.push(Box::new(layer));
    }

    pub fn receive(&mut self, message: Message) {
        match message {
            Message::Project(update) => self.project_changed(*update),
            Message::Draft(reply) => self.author.subject.receive(reply),
            Message::Highlighted(lines) => self.author.buffers.highlighted(lines),
            Message::Job(number, report) => self.job_reported(number, report),
            Message::Then(callback) => callback(self),
            Message::Warning(text) => self.warn(text),
            Message::Effect(effect) => self.effect = Some(effect),
        }
    }

    fn project_changed(&mut self, update: Update) {
        if update.revision == 0 || !update.rechecked.is_empty() {
            let verb = if update.revision == 0 {
                "read"
            } else {
                "re-checked"
            };
            self.activity = format!(
                "{verb} {} in {} ms",
                crate::base::text::grouped(update.rechecked.len()),
                update.took.as_millis().max(1)
            );
        }
        if let Some(why) = &update.degraded {
            self.activity = "polling for changes".into();
            self.warn(why);
        }
        let changed = (update.revision > 0).then(|| update.changes.paths());
        self.author.project_changed(update);
        self.replay_after(changed);
        self.screens.plans.refresh(&self.author.analysis.snapshot);
        self.after_update
            .take()
            .into_iter()
            .for_each(|next| next(self));
        let Some((typed, file)) = self.waiting.take() else {
            return;
        };
        let recovered = self.author.recover();
        if let Some(count) = self.attempt(recovered).filter(|&count| count > 0) {
            self.say(format!(
                "Restored unsaved edits to {}; {} shows them",
                crate::base::text::count(count, "file"),
                self.look.key(Action::Diff)
            ));
        }
        if let Some(file) = file {
            self.author.show(file.into());
        }
        typed.into_iter().for_each(|event| self.input(event));
    }

    pub fn back_from_editor(&mut self, file: PathBuf, outcome: Result<(), String>) {
        self.attempt(outcome);
        self.live.touched(file);
    }
}
