//! Asks for one line of text.

use std::cell::Cell;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::{Callback, Hint, Input, Layer, Outcome, Validator};
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Field, Focus, split_top, wrap};

const MAX_WIDTH: u16 = 76;
/// A pop-up's border and margin, on both sides.
const FRAME_WIDTH: usize = 4;

pub struct Prompt {
    title: String,
    /// What to type, shown under the field.
    about: String,
    field: Field,
    /// Takes the place of `about` until the next input.
    error: Option<String>,
    validate: Validator,
}

impl Prompt {
    /// `validate` turns the trimmed text into what to do next, or says what is wrong with it.
    pub fn new(
        title: impl Into<String>,
        about: impl Into<String>,
        initial: &str,
        validate: impl Fn(&str) -> Result<Callback, String> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            about: about.into(),
            field: Field::new(initial),
            error: None,
            validate: Box::new(validate),
        }
    }

    /// A prompt that takes any text that is not empty.
    pub fn text(
        title: impl Into<String>,
        about: impl Into<String>,
        initial: &str,
        on_accept: impl FnOnce(&mut App, String) + 'static,
    ) -> Self {
        // A validator may run many times, but it succeeds once, because the prompt then closes.
        let on_accept = Cell::new(Some(on_accept));
        Self::new(title, about, initial, move |text| {
            if !text.is_empty()
                && let Some(on_accept) = on_accept.take()
            {
                let text = text.to_owned();
                return Ok(Box::new(|app| on_accept(app, text)));
            }
            Err("Type something, or press esc.".into())
        })
    }
}

impl Layer for Prompt {
    fn input(&mut self, input: Input) -> Outcome {
        self.error = None;
        match input {
            Input::Key(key, _) if key.code == KeyCode::Enter => {
                match (self.validate)(self.field.text().trim()) {
                    Ok(callback) => return Outcome::Then(callback),
                    Err(error) => self.error = Some(error),
                }
            }
            Input::Key(key, _) => {
                self.field.key(key);
            }
            Input::Paste(text) => self.field.paste(text),
            Input::Mouse(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme();
        let width = area.width.min(MAX_WIDTH);
        let note = match &self.error {
            Some(error) => theme.error(error),
            None => theme.dim(&self.about),
        };
        let note = wrap(
            note.into(),
            usize::from(width).saturating_sub(FRAME_WIDTH),
            0,
        );
        let inside = canvas.popup(area, &self.title, width, 1 + note.len());
        let (field_area, note_area) = split_top(inside, 1);
        self.field
            .draw(canvas, field_area, theme.accent("› "), "", Focus::Focused);
        canvas.lines(note_area, note);
    }

    fn key_hints(&self) -> Vec<Hint> {
        vec![Hint::new("enter", "accept"), Hint::new("esc", "cancel")]
    }
}
