//! One line of typed text.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Position, Rect};
use ratatui::text::{Line, Span};
use tui_textarea::{CursorMove, TextArea};

use super::{Canvas, Focus, byte_offset, ellipsize_start};

/// Cells kept free to the right of the cursor, when the text is too long to show whole.
const CURSOR_MARGIN: usize = 2;

#[derive(Default)]
pub struct Field {
    area: Box<TextArea<'static>>,
}

impl Field {
    pub fn new(text: &str) -> Self {
        let mut area = Box::new(TextArea::from([text]));
        area.move_cursor(CursorMove::End);
        Self { area }
    }

    pub fn text(&self) -> &str {
        &self.area.lines()[0]
    }

    /// Handles a key, and returns whether the text changed.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        match (key.code, key.modifiers) {
            // The text area would start a second line, or indent.
            (KeyCode::Enter | KeyCode::Tab | KeyCode::Char('\n' | '\r'), _)
            | (KeyCode::Char('m' | 'j'), KeyModifiers::CONTROL) => false,
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.area.delete_line_by_head(),
            _ => self.area.input(key),
        }
    }

    /// Inserts text, with spaces in place of its line ends.
    pub fn paste(&mut self, text: &str) {
        self.area
            .insert_str(text.trim_end_matches('\n').replace('\n', " "));
    }

    /// Draws `label` and the text, or `placeholder` while it is empty.
    pub fn draw(
        &self,
        canvas: &mut Canvas,
        area: Rect,
        label: Span<'static>,
        placeholder: &str,
        focus: Focus,
    ) {
        let theme = canvas.theme();
        let text = self.text();
        let (_, cursor_column) = self.area.cursor();
        let (before_cursor, after_cursor) = text.split_at(byte_offset(text, cursor_column));

        let room = usize::from(area.width).saturating_sub(label.width() + CURSOR_MARGIN);
        let before_cursor = theme.plain(ellipsize_start(before_cursor, room));
        let after_cursor = if text.is_empty() {
            theme.dim(placeholder)
        } else {
            theme.plain(after_cursor)
        };
        if focus == Focus::Focused && !area.is_empty() {
            let cell = (label.width() + before_cursor.width()) as u16;
            canvas.cursor = Some(Position::new(area.x + cell.min(area.width - 1), area.y));
        }
        canvas.line(area, Line::from(vec![label, before_cursor, after_cursor]));
    }
}
