//! A few lines of typed text, which wrap.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::widgets::Widget;
use tui_textarea::{CursorMove, CursorRenderMode, TextArea, WrapMode};

use super::{Canvas, Focus};

pub struct TextBox {
    area: Box<TextArea<'static>>,
}

impl Default for TextBox {
    fn default() -> Self {
        Self::new("")
    }
}

impl TextBox {
    /// With the cursor at the end.
    pub fn new(text: &str) -> Self {
        let mut area = Box::new(TextArea::from(text.split('\n')));
        area.set_wrap_mode(WrapMode::WordOrGlyph);
        area.set_cursor_line_style(Style::default());
        area.set_cursor_render_mode(CursorRenderMode::Hidden);
        area.move_cursor(CursorMove::Bottom);
        area.move_cursor(CursorMove::End);
        Self { area }
    }

    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn key(&mut self, key: KeyEvent) {
        match (key.code, key.modifiers) {
            (KeyCode::Char('u'), KeyModifiers::CONTROL) => self.area.delete_line_by_head(),
            _ => self.area.input(key),
        };
    }

    /// Moves the cursor a row up or down. Returns false if there is no such row.
    pub fn move_vertically(&mut self, key: KeyEvent) -> bool {
        let before = self.area.cursor();
        self.area.input(key);
        self.area.cursor() != before
    }

    pub fn paste(&mut self, text: &str) {
        self.area.insert_str(text);
    }

    pub fn is_empty(&self) -> bool {
        self.area.is_empty()
    }

    /// From the last space before the cursor, or the start of its line, up to the cursor.
    pub fn word_before_cursor(&self) -> String {
        let (row, column) = self.area.cursor();
        let before: String = self.area.lines()[row].chars().take(column).collect();
        before
            .rsplit(char::is_whitespace)
            .next()
            .unwrap_or_default()
            .to_owned()
    }

    /// Puts `text` in the place of the `count` characters before the cursor.
    pub fn replace_before_cursor(&mut self, count: usize, text: &str) {
        for _ in 0..count {
            self.area.delete_char();
        }
        self.area.insert_str(text);
    }

    /// How many rows it takes at this width.
    pub fn rows(&mut self, width: u16) -> usize {
        self.area.measure(width).content_rows.max(1).into()
    }

    pub fn draw(&self, canvas: &mut Canvas, area: Rect, placeholder: &str, focus: Focus) {
        if area.is_empty() {
            return;
        }
        (&*self.area).render(area, canvas.buffer);
        if self.area.is_empty() {
            canvas.line(area, canvas.theme().dim(placeholder).into());
        }
        if focus == Focus::Focused {
            canvas.cursor = self
                .area
                .rendered_cursor_position()
                .or(Some(area.as_position()));
        }
    }
}
