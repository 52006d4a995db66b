//! The screens, and which of them has the keys.

mod composing;
mod discover;
mod factory;
mod plans;
pub mod test_matrix;

use ratatui::layout::Rect;

use super::actions::Action;
use super::app::App;
use super::author::{Author, Pane};
use super::widgets::{Canvas, Panes, Split, split_top};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Screen {
    #[default]
    Author,
    Tests,
    Discover,
    Plans,
    Factory,
}

impl Screen {
    pub const ALL: [Self; 5] = [
        Self::Author,
        Self::Tests,
        Self::Discover,
        Self::Plans,
        Self::Factory,
    ];
}

/// Any screen but Author.
pub trait View {
    fn split(&mut self) -> &mut Split;
    fn panes(&self, author: &Author, look: &super::app::Look) -> Panes;
    fn hints(&self) -> Vec<(Action, &'static str)>;
    /// A line to type in above the panes, and whether it has the keys.
    fn field(&self) -> Option<(&super::widgets::Field, bool)> {
        None
    }
}

#[derive(Default)]
pub struct Screens {
    pub current: Screen,
    pub tests: test_matrix::Tests,
    pub factory: factory::Builds,
    pub discover: discover::Discover,
    pub plans: plans::Plans,
}

impl Screens {
    pub fn view(&mut self) -> Option<&mut dyn View> {
        match self.current {
            Screen::Author => None,
            Screen::Tests => Some(&mut self.tests),
            Screen::Factory => Some(&mut self.factory),
            Screen::Discover => Some(&mut self.discover),
            Screen::Plans => Some(&mut self.plans),
        }
    }

    /// The transcript docks under any screen while it has the focus.
    pub fn draw(&mut self, author: &mut Author, canvas: &mut Canvas, area: Rect, is_loading: bool) {
        let Some(view) = self.view() else {
            return author.draw(canvas, area, is_loading);
        };
        let is_docked = author.has_focus(Pane::Transcript);
        let (mut top, dock) = split_top(
            area,
            if is_docked {
                area.height * 2 / 5
            } else {
                area.height
            }
            .into(),
        );
        if let Some((field, is_typing)) = view.field() {
            let line;
            (line, top) = split_top(top, 1);
            field.draw(
                canvas,
                line,
                canvas.theme().accent(" › "),
                "what do you need done?",
                is_typing,
            );
        }
        let panes = view.panes(author, canvas.look);
        view.split().draw(canvas, top, panes, !is_docked);
        if is_docked {
            let inner = canvas.pane(dock, canvas.title("Transcript", true), true);
            author.session.draw(canvas, inner, true);
        }
    }
}

impl App {
    pub fn go(&mut self, screen: Screen) {
        if self.screens.current != screen {
            self.screens.current = screen;
            self.author.focus(Pane::Tree);
        }
    }

    pub fn hide_transcript(&mut self) {
        if self.screens.current != Screen::Author {
            self.author.focus(Pane::Tree);
        }
    }

    /// Returns whether the screen took the action. One that only Author knows leads there.
    pub fn screen_act(&mut self, action: Action) -> bool {
        let (is_docked, screen) = (
            self.author.has_focus(Pane::Transcript),
            self.screens.current,
        );
        let is_running = self.author.session.active.is_some();
        let Some(view) = self.screens.view() else {
            return false;
        };
        match action {
            Action::Back if is_running => return false,
            Action::Back | Action::NextPane | Action::PreviousPane | Action::ShowTranscript
                if is_docked =>
            {
                self.author.focus(Pane::Tree)
            }
            _ if is_docked
                && (action.is_movement()
                    || matches!(action, Action::Search | Action::SearchNext | Action::Copy)) =>
            {
                return false;
            }
            _ if view.split().act(action) => self.audit_selected(),
            Action::Back => self.go(Screen::Author),
            _ if match screen {
                Screen::Author => false,
                Screen::Tests => self.tests_act(action),
                Screen::Factory => self.factory_act(action),
                Screen::Discover => self.discover_act(action),
                Screen::Plans => self.plans_act(action),
            } => {}
            _ if action.is_movement() => {}
            _ => {
                if action.belongs_to_author() {
                    self.go(Screen::Author);
                }
                return false;
            }
        }
        true
    }
}
