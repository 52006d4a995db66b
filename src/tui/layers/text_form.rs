//! A form whose fields each hold some lines of text.

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;

use super::{Callback, Hint, Input, Layer, Outcome};
use crate::tui::actions::Action;
use crate::tui::theme::PLAIN;
use crate::tui::widgets::{Canvas, Focus, TextBox, split_top, wrap};

const WIDTH: u16 = 100;
/// A pop-up's border and margin, on both sides.
const FRAME_WIDTH: u16 = 4;
const LABEL_GAP: usize = 2;
/// A blank row, and two for the note about the current field.
const NOTE_ROWS: usize = 3;
const DISCARD_WARNING: &str = "This is not saved yet. Esc again discards it.";

pub struct TextField {
    label: &'static str,
    about: &'static str,
    original: String,
    text: TextBox,
}

impl TextField {
    pub fn new(label: &'static str, about: &'static str, text: &str) -> Self {
        Self {
            label,
            about,
            original: text.to_owned(),
            text: TextBox::new(text),
        }
    }
}

/// Turns the fields' texts, in order, into what to do next, or says what is wrong with them.
type OnSubmit = Box<dyn Fn(&[String]) -> Result<Callback, String>>;

pub struct TextForm {
    title: String,
    /// Never empty.
    fields: Vec<TextField>,
    current: usize,
    /// Shown until the next input.
    error: Option<String>,
    on_submit: OnSubmit,
}

impl TextForm {
    pub fn new<const N: usize>(
        title: impl Into<String>,
        fields: [TextField; N],
        on_submit: impl Fn([String; N]) -> Result<Callback, String> + 'static,
    ) -> Self {
        Self {
            title: title.into(),
            fields: fields.into(),
            current: 0,
            error: None,
            on_submit: Box::new(move |texts| {
                on_submit(std::array::from_fn(|it| texts[it].clone()))
            }),
        }
    }

    fn key(&mut self, key: KeyEvent) {
        let count = self.fields.len();
        let next = (self.current + 1) % count;
        let previous = (self.current + count - 1) % count;
        let text = &mut self.fields[self.current].text;
        match key.code {
            KeyCode::Tab => self.current = next,
            KeyCode::BackTab => self.current = previous,
            KeyCode::Down | KeyCode::Up if text.move_vertically(key) => {}
            KeyCode::Down => self.current = next,
            KeyCode::Up => self.current = previous,
            _ => text.key(key),
        }
    }

    /// Each field's rows. Where they do not all fit, the tallest of the others give way first.
    fn heights(&mut self, text_width: u16, room: usize) -> Vec<usize> {
        let fields = self.fields.iter_mut();
        let mut heights: Vec<_> = fields
            .map(|it| it.text.rows(text_width).min(room))
            .collect();
        while heights.iter().sum::<usize>() > room {
            let shrinkable = (0..heights.len()).filter(|index| heights[*index] > 1);
            match shrinkable.max_by_key(|index| (*index != self.current, heights[*index])) {
                Some(index) => heights[index] -= 1,
                None => break,
            }
        }
        heights
    }
}

impl Layer for TextForm {
    fn input(&mut self, input: Input) -> Outcome {
        self.error = None;
        match input {
            Input::Key(_, Some(Action::Save)) => {
                let texts: Vec<_> = self.fields.iter().map(|field| field.text.text()).collect();
                match (self.on_submit)(&texts) {
                    Ok(callback) => return Outcome::Then(callback),
                    Err(error) => self.error = Some(error),
                }
            }
            Input::Key(key, _) => self.key(key),
            Input::Paste(text) => self.fields[self.current].text.paste(text),
            Input::Mouse(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let labels = self.fields.iter().map(|field| field.label.len());
        let label_width = (labels.max().unwrap_or(0) + LABEL_GAP) as u16;
        let text_width = WIDTH
            .min(area.width)
            .saturating_sub(2 * FRAME_WIDTH + label_width);
        let room = usize::from(area.height.saturating_sub(FRAME_WIDTH)).saturating_sub(NOTE_ROWS);
        let heights = self.heights(text_width, room.max(1));
        let rows: usize = heights.iter().sum();
        let mut rest = canvas.popup(area, &self.title, WIDTH, rows + NOTE_ROWS);
        for (index, (field, height)) in self.fields.iter().zip(heights).enumerate() {
            let (own, below) = split_top(rest, height);
            rest = below;
            let focus = Focus::when(index == self.current);
            let style = match focus {
                Focus::Focused => "ui.title.focus",
                Focus::Unfocused => PLAIN,
            };
            canvas.line(own, canvas.theme().span(style, field.label).into());
            let text_area = Rect::new(own.x + label_width, own.y, text_width, own.height);
            field
                .text
                .draw(canvas, text_area.intersection(own), "", focus);
        }
        let (_blank_row, note_area) = split_top(rest, 1);
        let note = match &self.error {
            Some(error) => canvas.theme().error(error),
            None => canvas.theme().dim(self.fields[self.current].about),
        };
        canvas.lines(note_area, wrap(note.into(), note_area.width.into(), 0));
    }

    fn cancel(&mut self) -> Outcome {
        let was_warned = self.error.as_deref() == Some(DISCARD_WARNING);
        if was_warned || self.fields.iter().all(|it| it.text.text() == it.original) {
            return Outcome::Close;
        }
        self.error = Some(DISCARD_WARNING.into());
        Outcome::Stay
    }

    fn key_hints(&self) -> Vec<Hint> {
        vec![
            Hint::new("ctrl-s", "save"),
            Hint::new("tab", "next field"),
            Hint::new("enter", "new line"),
            Hint::new("esc", "cancel"),
        ]
    }
}
