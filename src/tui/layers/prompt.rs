//! Ask for one line of text.

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::{Callback, Input, Layer, Outcome, hints};
use crate::tui::widgets::{Canvas, Field, split_top, wrap};

/// Turns the text into what to do next, or says what is wrong with it.
type Accept = Box<dyn Fn(&str) -> Result<Callback, String>>;

pub struct Prompt {
    title: String,
    about: String,
    field: Field,
    fault: Option<String>,
    accept: Accept,
}

impl Prompt {
    pub fn new(
        title: impl Into<String>,
        about: impl Into<String>,
        initial: &str,
        accept: impl Fn(&str) -> Result<Callback, String> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            about: about.into(),
            field: Field::new(initial),
            fault: None,
            accept: Box::new(accept),
        }
    }
}

impl Prompt {
    /// Takes any text that is not empty.
    pub fn text(
        title: impl Into<String>,
        about: impl Into<String>,
        initial: &str,
        then: impl FnOnce(&mut crate::tui::app::App, String) + 'static,
    ) -> Self {
        let then = std::cell::Cell::new(Some(then));
        Self::new(title, about, initial, move |text| {
            let (text, then) = Some(text.to_owned())
                .filter(|text| !text.is_empty())
                .and_then(|text| Some((text, then.take()?)))
                .ok_or("Type something, or press esc.")?;
            Ok(Box::new(|app| then(app, text)))
        })
    }
}

impl Layer for Prompt {
    fn input(&mut self, input: Input) -> Outcome {
        self.fault = None;
        match input {
            Input::Key(key, _) if key.code == KeyCode::Enter => {
                match (self.accept)(self.field.text().trim()) {
                    Ok(then) => return Outcome::Then(then),
                    Err(fault) => self.fault = Some(fault),
                }
            }
            Input::Key(key, _) => _ = self.field.key(key),
            Input::Paste(text) => self.field.paste(text),
            Input::Mouse(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, width) = (canvas.theme(), area.width.min(76));
        let note = self.fault.as_ref().map_or_else(
            || theme.dim(&self.about),
            |fault| theme.span("status.error", format!("✗ {fault}")),
        );
        let note = wrap(note.into(), usize::from(width).saturating_sub(4), 0);
        let (top, rest) = split_top(canvas.popup(area, &self.title, width, 1 + note.len()), 1);
        self.field.draw(canvas, top, theme.accent("› "), "", true);
        canvas.lines(rest, note);
    }

    fn hints(&self) -> Vec<(String, String)> {
        hints(&[("enter", "accept"), ("esc", "cancel")])
    }
}
