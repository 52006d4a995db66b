//! The screens, and which of them has the keys.
//!
//! A screen owns its state and keeps it private. It draws from [`Shared`], which it cannot change,
//! and asks for anything else by answering an action with [`Response::Then`]. What the rest of the
//! workbench may ask of a screen is an `App` method in that screen's module.
//!
//! To add one: implement [`Screen`] in a new file, add its row to [`Screens::new`], and give it a
//! key under "Screens" in `actions.rs`.

mod author;
mod changes;
mod discover;
mod excerpt;
mod factory;
mod plans;
mod problems;
mod search;
mod test_matrix;
mod usage;

use std::any::Any;
use std::path::Path;

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;

pub use author::{DraftReply, Place};

use super::actions::{Action, ActionHint};
use super::app::{App, Outbox};
use super::layers::{Callback, Hint, Input};
use super::shared::Shared;
use super::widgets::Canvas;
use crate::analysis::project::Snapshot;
use crate::base::config::Home;
use crate::ops::live::Update;

pub trait Screen: Any {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared);

    /// The actions for the bottom line, the most useful first.
    fn hints(&self, shared: &Shared) -> Vec<ActionHint>;

    /// An action that the screen ignores has its usual meaning.
    fn act(&mut self, action: Action, shared: &Shared) -> Response;

    fn mouse(&mut self, mouse: MouseEvent, shared: &Shared) -> Response;

    /// Sees each key and paste before the keymap does, to take what is typed into a field.
    fn text_input(&mut self, _input: Input, _shared: &Shared) -> Response {
        Response::Ignored
    }

    /// The keys for the bottom line, while a field is being typed in.
    fn text_input_hints(&self) -> Option<Vec<Hint>> {
        None
    }

    /// Where the last `draw` left room for the transcript, which the app draws.
    fn transcript_area(&self) -> Option<Rect> {
        None
    }

    /// Called whenever the screen is asked for, even if it is the current one.
    fn open(&mut self) -> Response {
        Response::Done
    }

    /// Called when another screen takes its place.
    fn leave(&mut self) {}

    /// Called for every screen, current or not. `shared` has the new analysis.
    fn project_changed(&mut self, _change: &ProjectChange, _shared: &Shared) {}
}

/// What a screen made of an action or an input.
pub enum Response {
    Ignored,
    Done,
    /// The app has this to do.
    Then(Callback),
}

impl Response {
    pub fn then(callback: impl FnOnce(&mut App) + 'static) -> Self {
        Self::Then(Box::new(callback))
    }

    /// Has the app show a remark.
    pub fn say(text: impl Into<String>) -> Self {
        let text = text.into();
        Self::then(|app| app.say(text))
    }
}

pub struct ProjectChange<'a> {
    pub before: &'a Snapshot,
    pub update: &'a Update,
}

impl ProjectChange<'_> {
    pub fn after(&self) -> &Snapshot {
        &self.update.analysis.snapshot
    }

    pub fn is_first_reading(&self) -> bool {
        self.update.revision == 0
    }
}

struct Tab {
    title: &'static str,
    opened_by: Action,
    screen: Box<dyn Screen>,
}

fn tab(title: &'static str, opened_by: Action, screen: impl Screen) -> Tab {
    Tab {
        title,
        opened_by,
        screen: Box::new(screen),
    }
}

pub struct Screens {
    tabs: Vec<Tab>,
    /// How many of them, from the first, have a number.
    numbered: usize,
    current: usize,
}

impl Screens {
    pub fn new(root: &Path, home: &Home, outbox: &Outbox) -> Self {
        let mut tabs = vec![
            tab(
                "Author",
                Action::AuthorScreen,
                author::Author::new(root, home, outbox),
            ),
            tab(
                "Tests",
                Action::TestsScreen,
                test_matrix::TestMatrix::default(),
            ),
            tab(
                "Discover",
                Action::DiscoverScreen,
                discover::Discover::default(),
            ),
            tab("Plans", Action::PlansScreen, plans::Plans::new(outbox)),
            tab(
                "Factory",
                Action::FactoryScreen,
                factory::FactoryScreen::default(),
            ),
            tab("Usage", Action::UsageScreen, usage::UsageScreen::default()),
        ];
        let numbered = tabs.len();
        tabs.extend([
            tab(
                "Problems",
                Action::ProblemsScreen,
                problems::Problems::default(),
            ),
            tab(
                "Search",
                Action::SearchScreen,
                search::SearchScreen::new(outbox),
            ),
            tab(
                "Changes",
                Action::ChangesScreen,
                changes::Changes::new(outbox),
            ),
        ]);
        Self {
            tabs,
            numbered,
            current: 0,
        }
    }

    /// Of the screens that always have a tab.
    pub fn titles(&self) -> impl Iterator<Item = &'static str> {
        self.tabs[..self.numbered].iter().map(|tab| tab.title)
    }

    /// The others have one only while they are open.
    pub fn unnumbered_title(&self) -> Option<&'static str> {
        if self.current < self.numbered {
            return None;
        }
        Some(self.tabs[self.current].title)
    }

    pub fn current_index(&self) -> usize {
        self.current
    }

    /// The action that opens the current screen, which also serves as its name.
    pub fn current_action(&self) -> Action {
        self.tabs[self.current].opened_by
    }

    pub fn current(&self) -> &dyn Screen {
        &*self.tabs[self.current].screen
    }

    pub fn current_mut(&mut self) -> &mut dyn Screen {
        &mut *self.tabs[self.current].screen
    }

    pub fn project_changed(&mut self, change: &ProjectChange, shared: &Shared) {
        for tab in &mut self.tabs {
            tab.screen.project_changed(change, shared);
        }
    }

    /// How a screen's own callbacks get back to its state.
    fn get<S: Screen>(&self) -> &S {
        self.tabs
            .iter()
            .find_map(|tab| (&*tab.screen as &dyn Any).downcast_ref())
            .expect("every screen is listed in `Screens::new`")
    }

    fn get_mut<S: Screen>(&mut self) -> &mut S {
        self.tabs
            .iter_mut()
            .find_map(|tab| (&mut *tab.screen as &mut dyn Any).downcast_mut())
            .expect("every screen is listed in `Screens::new`")
    }
}

impl App {
    /// Goes to the screen that the action `screen` opens.
    pub fn open_screen(&mut self, screen: Action) {
        let tabs = &self.screens.tabs;
        let Some(index) = tabs.iter().position(|tab| tab.opened_by == screen) else {
            return;
        };
        if index != self.screens.current {
            self.screens.current_mut().leave();
            self.screens.current = index;
            self.undock_transcript();
        }
        let response = self.screens.current_mut().open();
        self.carry_out(response);
    }

    pub fn is_on_author_screen(&self) -> bool {
        self.screens.current_action() == Action::AuthorScreen
    }

    /// Does what a screen asks for. Returns whether the screen took the action or input.
    pub fn carry_out(&mut self, response: Response) -> bool {
        match response {
            Response::Ignored => return false,
            Response::Done => {}
            Response::Then(callback) => callback(self),
        }
        true
    }
}
