//! Pop-ups: prompts, pickers, forms, pagers and the review of a change.
//!
//! Each is a [`Layer`] on the app's stack, and the top one gets all input. A layer never touches
//! the app while it is open: it ends by returning a [`Callback`], which runs once it has closed.

mod browser;
mod form;
mod multiline_prompt;
mod pager;
mod picker;
mod prompt;
mod review;
mod text_form;

use crossterm::event::{KeyCode, KeyEvent, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;

pub use browser::Browser;
pub use form::{Form, FormSpec, FormValues};
pub use multiline_prompt::MultilinePrompt;
pub use pager::{Pager, scrolled};
pub use picker::Picker;
pub use prompt::Prompt;
pub use review::Review;
pub use text_form::{TextField, TextForm};

use super::actions::Action;
use super::app::App;
use super::widgets::Canvas;

/// What to do once a layer has closed.
pub type Callback = Box<dyn FnOnce(&mut App)>;

/// Turns typed text into what to do next, or says what is wrong with it.
type Validator = Box<dyn Fn(&str) -> Result<Callback, String>>;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A key, and the action that it is bound to outside typed text.
    Key(KeyEvent, Option<Action>),
    Paste(&'a str),
    Mouse(MouseEvent),
}

impl Input<'_> {
    /// The action of a key, or of the wheel.
    pub fn action(self) -> Option<Action> {
        match self {
            Self::Key(_, action) => action,
            Self::Paste(_) => None,
            Self::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => Some(Action::Up),
                MouseEventKind::ScrollDown => Some(Action::Down),
                _ => None,
            },
        }
    }

    /// Like [`Self::action`], but only for the wheel and the keys that move up and down. The other
    /// keys belong to the text that is being typed.
    pub fn action_while_typing(self) -> Option<Action> {
        let Self::Key(key, action) = self else {
            return self.action();
        };
        match key.code {
            KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown => action,
            _ => None,
        }
    }
}

/// What becomes of a layer after an input.
pub enum Outcome {
    Stay,
    Close,
    /// Close, then do this.
    Then(Callback),
}

/// A key and what it does, for the bottom line.
pub struct Hint {
    pub key: String,
    pub label: String,
}

impl Hint {
    pub fn new(key: impl Into<String>, label: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            label: label.into(),
        }
    }
}

pub trait Layer {
    fn input(&mut self, input: Input) -> Outcome;
    fn draw(&mut self, canvas: &mut Canvas, area: Rect);
    fn key_hints(&self) -> Vec<Hint>;

    /// Called for Esc or Ctrl-C, in place of [`Self::input`].
    fn cancel(&mut self) -> Outcome {
        Outcome::Close
    }
}
