//! One line of typed text.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use tui_textarea::{CursorMove, TextArea};

use super::{Canvas, ellipsize_start};

const LINE_END: &str = "␤";

#[derive(Default)]
pub struct Field(Box<TextArea<'static>>);

impl Field {
    pub fn new(text: &str) -> Self {
        let mut area = TextArea::from([text]);
        area.move_cursor(CursorMove::End);
        Self(Box::new(area))
    }

    pub fn text(&self) -> &str {
        &self.0.lines()[0]
    }

    /// Returns whether the text changed.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        match (key.code, key.modifiers) {
            (KeyCode::Enter | KeyCode::Tab | KeyCode::Char('\n' | '\r'), _)
            | (KeyCode::Char('m' | 'j'), KeyModifiers::CONTROL) => false,
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.0.delete_line_by_head(),
            _ => self.0.input(key),
        }
    }

    pub fn paste(&mut self, text: &str) {
        self.0
            .insert_str(text.trim_end_matches('\n').replace('\n', " "));
    }

    /// Keeps the line ends, as marks that `lines` turns back.
    pub fn paste_lines(&mut self, text: &str) {
        self.0
            .insert_str(text.trim_end_matches('\n').replace('\n', LINE_END));
    }

    pub fn lines(&self) -> String {
        self.text().replace(LINE_END, "\n")
    }

    /// Draws `label` and the text, or `placeholder` while it is empty.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        label: Span<'static>,
        placeholder: &str,
        focused: bool,
    ) {
        let (theme, text) = (canvas.theme(), self.text());
        let (before, after) = text.split_at(
            text.char_indices()
                .nth(self.0.cursor().1)
                .map_or(text.len(), |(i, _)| i),
        );
        let before = theme.plain(ellipsize_start(
            before,
            usize::from(area.width).saturating_sub(label.width() + 2),
        ));
        if focused && !area.is_empty() {
            canvas.cursor = Some(Position::new(
                area.x + ((label.width() + before.width()) as u16).min(area.width - 1),
                area.y,
            ));
        }
        let after = if text.is_empty() {
            theme.dim(placeholder)
        } else {
            theme.plain(after)
        };
        canvas.line(area, Line::from(vec![label, before, after]));
    }
}
