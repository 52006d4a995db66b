//! Several lines of text to edit, in a pop-up.

use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use tui_textarea::TextArea;

use super::{Callback, Hint, Input, Layer, Outcome, Validator};
use crate::tui::actions::Action;
use crate::tui::widgets::{Canvas, split_top};

const WIDTH: u16 = 100;
const MIN_TEXT_ROWS: usize = 8;
const ERROR_ROWS: usize = 2;
const DISCARD_WARNING: &str = "This edit is not accepted yet. Esc again discards it.";

pub struct MultilinePrompt {
    title: String,
    area: TextArea<'static>,
    original: String,
    /// Shown until the next input.
    error: Option<String>,
    validate: Validator,
}

impl MultilinePrompt {
    /// `validate` turns the edited text into what to do next, or says what is wrong with it.
    pub fn new(
        title: impl Into<String>,
        text: &str,
        validate: impl Fn(&str) -> Result<Callback, String> + 'static,
    ) -> Self {
        let mut area = TextArea::from(text.split('\n'));
        area.set_cursor_line_style(Style::default());
        area.set_tab_length(2);
        Self {
            title: title.into(),
            area,
            original: text.to_owned(),
            error: None,
            validate: Box::new(validate),
        }
    }

    fn text(&self) -> String {
        self.area.lines().join("\n")
    }
}

impl Layer for MultilinePrompt {
    fn input(&mut self, input: Input) -> Outcome {
        self.error = None;
        match input {
            Input::Key(_, Some(Action::Save)) => match (self.validate)(&self.text()) {
                Ok(callback) => return Outcome::Then(callback),
                Err(error) => self.error = Some(error),
            },
            Input::Key(key, _) => {
                self.area.input(key);
            }
            Input::Paste(text) => {
                self.area.insert_str(text);
            }
            Input::Mouse(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let height = self.area.lines().len().max(MIN_TEXT_ROWS) + ERROR_ROWS;
        let inside = canvas.popup(area, &self.title, WIDTH, height);
        let text_rows = usize::from(inside.height).saturating_sub(ERROR_ROWS);
        let (text_area, error_area) = split_top(inside, text_rows);
        (&self.area).render(text_area, canvas.buffer);
        if let Some(error) = &self.error {
            canvas.paragraph(error_area, canvas.theme().error(error).into());
        }
    }

    fn cancel(&mut self) -> Outcome {
        let was_warned = self.error.as_deref() == Some(DISCARD_WARNING);
        if was_warned || self.text() == self.original {
            return Outcome::Close;
        }
        self.error = Some(DISCARD_WARNING.into());
        Outcome::Stay
    }

    fn key_hints(&self) -> Vec<Hint> {
        vec![
            Hint::new("ctrl-s", "accept"),
            Hint::new("ctrl-u", "undo"),
            Hint::new("esc", "cancel"),
        ]
    }
}
