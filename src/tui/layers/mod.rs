//! Pop-ups. Each is a [`Layer`] on a stack, and ends by handing the app something to do.

mod form;
mod pager;
mod picker;
mod prompt;
mod review;
mod sheet;

use crossterm::event::{KeyEvent, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;

pub use form::Form;
pub use pager::{Pager, scrolled};
pub use picker::Picker;
pub use prompt::Prompt;
pub use sheet::Sheet;

use super::actions::Action;
use super::app::App;
use super::widgets::Canvas;

pub type Callback = Box<dyn FnOnce(&mut App)>;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// With what the key would do outside typed text.
    Key(KeyEvent, Option<Action>),
    Paste(&'a str),
    Mouse(MouseEvent),
}

impl Input<'_> {
    /// The action of a key, or of the wheel.
    pub fn action(self) -> Option<Action> {
        match self {
            Self::Key(_, action) => action,
            Self::Mouse(MouseEvent {
                kind: MouseEventKind::ScrollUp,
                ..
            }) => Some(Action::Up),
            Self::Mouse(MouseEvent {
                kind: MouseEventKind::ScrollDown,
                ..
            }) => Some(Action::Down),
            _ => None,
        }
    }

    /// Like [`Self::action`], where letters are text.
    pub fn action_while_typing(self) -> Option<Action> {
        use crossterm::event::KeyCode::{Down, PageDown, PageUp, Up};
        self.action()
            .filter(|_| !matches!(self, Self::Key(key, _) if ![Up, Down, PageUp, PageDown].contains(&key.code)))
    }
}

pub enum Outcome {
    Stay,
    Close,
    /// Close, then do this.
    Then(Callback),
}

pub trait Layer {
    fn input(&mut self, input: Input) -> Outcome;
    fn draw(&mut self, canvas: &mut Canvas, area: Rect);
    /// Keys and what they do, for the bottom line.
    fn hints(&self) -> Vec<(String, String)>;

    /// Esc or Ctrl-C.
    fn cancel(&mut self) -> Outcome {
        Outcome::Close
    }
}

pub fn hints(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs
        .iter()
        .map(|&(key, label)| (key.to_owned(), label.to_owned()))
        .collect()
}
