//! What keys and the mouse do to a buffer: moving the cursor, selecting, and typing.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Position;
use tui_textarea::CursorMove;

use super::buffer::Buffer;
use crate::base::diagnostic::Pos;

/// The cursor walks at most this far along a line; beyond it, it goes to the line's start or end.
const MAX_COLUMN_STEPS: usize = 1000;

/// What a movement does with the selection.
#[derive(Clone, Copy)]
pub enum Selection {
    /// Extends it, or starts one.
    Extend,
    Drop,
}

/// The movements that the text area cannot make, because it knows nothing of wrapped rows.
enum Movement {
    Rows(isize),
    FileStart,
    FileEnd,
}

impl Buffer {
    /// Moves the cursor, and drops any selection.
    pub fn go_to(&mut self, at: Pos) {
        self.area.cancel_selection();
        self.move_to(at.line.saturating_sub(1), at.column.saturating_sub(1));
        self.view.follow_jump();
    }

    /// Moves the cursor to a line and column that count from 0, and keeps any selection.
    pub fn move_to(&mut self, row: usize, column: usize) {
        let row = row.min(self.area.lines().len() - 1);
        let column = column.min(self.area.lines()[row].chars().count());
        if let Ok(row) = u16::try_from(row)
            && let Ok(column) = u16::try_from(column)
        {
            self.area.move_cursor(CursorMove::Jump(row, column));
        } else {
            // `Jump` reaches only 65,535 rows and columns.
            self.walk_to_row(row);
            self.walk_to_column(column);
        }
        self.view.follow_cursor();
    }

    fn walk_to_row(&mut self, target: usize) {
        let (row, _) = self.area.cursor();
        if target.abs_diff(u16::MAX.into()) < target.abs_diff(row) {
            self.area.move_cursor(CursorMove::Jump(u16::MAX, 0));
        }
        let (row, _) = self.area.cursor();
        let step = if row < target {
            CursorMove::Down
        } else {
            CursorMove::Up
        };
        for _ in 0..row.abs_diff(target) {
            self.area.move_cursor(step);
        }
    }

    fn walk_to_column(&mut self, target: usize) {
        let (_, column) = self.area.cursor();
        let distance = column.abs_diff(target);
        if distance > MAX_COLUMN_STEPS {
            let end = if target < MAX_COLUMN_STEPS {
                CursorMove::Head
            } else {
                CursorMove::End
            };
            self.area.move_cursor(end);
            return;
        }
        let step = if column < target {
            CursorMove::Forward
        } else {
            CursorMove::Back
        };
        for _ in 0..distance {
            self.area.move_cursor(step);
        }
    }

    /// Puts the cursor where the mouse is, and keeps the text still under it.
    pub fn point_at(&mut self, at: Position, selection: Selection) {
        let Some(place) = self.view.place_at(self.area.lines(), at) else {
            return;
        };
        self.prepare_selection(selection);
        self.move_to(place.line, place.column);
        self.view.stay();
    }

    fn prepare_selection(&mut self, selection: Selection) {
        match selection {
            Selection::Extend if self.area.is_selecting() => {}
            Selection::Extend => self.area.start_selection(),
            Selection::Drop => self.area.cancel_selection(),
        }
    }

    /// Handles a key that is bound to no action. Returns whether the text changed.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let Some(movement) = self.movement_of(key) else {
            return self.type_key(key);
        };
        if key.modifiers.contains(KeyModifiers::SHIFT) {
            self.prepare_selection(Selection::Extend);
        } else {
            self.prepare_selection(Selection::Drop);
        }
        match movement {
            Movement::Rows(count) => {
                let place = self.view.place_rows_from_cursor(&self.area, count);
                self.move_to(place.line, place.column);
            }
            Movement::FileStart => self.move_to(0, 0),
            Movement::FileEnd => {
                self.area.move_cursor(CursorMove::Bottom);
                self.area.move_cursor(CursorMove::End);
                self.view.follow_cursor();
            }
        }
        false
    }

    fn movement_of(&self, key: KeyEvent) -> Option<Movement> {
        let page = self.view.page() as isize;
        match key.code {
            KeyCode::Up if !has_ctrl_or_alt(key) => Some(Movement::Rows(-1)),
            KeyCode::Down if !has_ctrl_or_alt(key) => Some(Movement::Rows(1)),
            KeyCode::PageUp => Some(Movement::Rows(-page)),
            KeyCode::PageDown => Some(Movement::Rows(page)),
            KeyCode::Home if has_ctrl_or_alt(key) => Some(Movement::FileStart),
            KeyCode::End if has_ctrl_or_alt(key) => Some(Movement::FileEnd),
            _ => None,
        }
    }

    fn type_key(&mut self, key: KeyEvent) -> bool {
        // AltGr arrives as Ctrl and Alt together.
        let is_alt_gr = key
            .modifiers
            .contains(KeyModifiers::CONTROL | KeyModifiers::ALT);
        match key.code {
            KeyCode::Char(symbol) if is_alt_gr && !symbol.is_ascii_alphabetic() => {
                self.insert(&symbol.to_string())
            }
            // Ctrl-J is a pasted line feed, from a terminal that does not bracket pastes.
            KeyCode::Char('j') if has_ctrl_or_alt(key) => self.insert("\n"),
            KeyCode::Tab if !has_ctrl_or_alt(key) => self.indent(),
            KeyCode::Enter => self.break_line(),
            _ => {
                self.view.forget_goal_cell();
                self.edit(|area| area.input(key))
            }
        }
    }

    fn insert(&mut self, text: &str) -> bool {
        self.edit(|area| area.insert_str(text))
    }

    /// The new line keeps the indent, since in YAML a line that loses it changes its meaning.
    fn break_line(&mut self) -> bool {
        let (row, column) = self.area.cursor();
        let before_cursor = self.area.lines()[row].chars().take(column);
        let indent: String = before_cursor
            .take_while(|c| matches!(c, ' ' | '\t'))
            .collect();
        self.insert(&format!("\n{indent}"))
    }

    /// A tab where the file uses them, which YAML never may.
    fn indent_unit(&self) -> &'static str {
        let extension = self.path.extension().and_then(|it| it.to_str());
        let has_yaml = matches!(extension, Some("md" | "yaml" | "yml"));
        let uses_tabs =
            self.path.ends_with("Makefile") || (!has_yaml && self.text.contains("\n\t"));
        if uses_tabs { "\t" } else { "  " }
    }

    /// Indents the selected lines, or types an indent if nothing is selected.
    fn indent(&mut self) -> bool {
        let unit = self.indent_unit();
        let Some((start, end)) = self
            .area
            .selection_range()
            .filter(|(start, end)| start != end)
        else {
            return self.insert(unit);
        };
        let (first_row, _) = start;
        let (last_row, last_column) = end;
        // A selection that ends at the start of a line holds nothing of that line.
        let includes_last_row = last_column > 0;

        let mut lines = self.area.lines().to_vec();
        for (row, line) in lines.iter_mut().enumerate().skip(first_row) {
            let is_selected = row < last_row || (row == last_row && includes_last_row);
            if is_selected && !line.is_empty() {
                line.insert_str(0, unit);
            }
        }
        self.replace(&lines.join("\n"));

        self.move_to(first_row, 0);
        self.area.start_selection();
        let end_column = if includes_last_row {
            last_column + unit.len()
        } else {
            0
        };
        self.move_to(last_row, end_column);
        true
    }
}

fn has_ctrl_or_alt(key: KeyEvent) -> bool {
    !(key.modifiers - KeyModifiers::SHIFT).is_empty()
}
