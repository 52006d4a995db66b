//! One open file: its text, its undo history, and how it stands to the file on disk.

use std::path::Path;
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tui_textarea::{CursorMove, TextArea};

use super::view::View;
use crate::analysis::project::library;
use crate::analysis::skill::{self, MAX_FILE};
use crate::base::diagnostic::Pos;
use crate::base::disk;
use crate::base::encoding::{Charset, Decoded};
use crate::base::failure::{self, Failure, Kind, Result};

/// What happened on disk while there were unsaved edits.
pub enum Outside {
    Changed(Decoded),
    Deleted,
    /// It is there, but cannot be read, for this cause.
    Unreadable(String),
}

pub struct Buffer {
    pub path: Arc<Path>,
    /// The file as it was when the edits began.
    pub base: Decoded,
    /// Holds the text, cursor, selection and history. It wraps nothing: it would wrap the whole file on
    /// every key, so [`View`] wraps just the lines on screen.
    pub area: TextArea<'static>,
    pub text: Arc<str>,
    /// How many edits there have been.
    pub revision: u64,
    /// How to write the text, when a fix has changed that from how `base` was written.
    recoded: Option<Decoded>,
    /// A replacement is two steps of the history. These are hashes of the texts between the two.
    halfway: Vec<String>,
    pub outside: Option<Outside>,
    /// Why the file cannot be edited.
    pub locked: Option<String>,
    pub view: View,
}

fn read(root: &Path, path: &Path) -> std::io::Result<Decoded> {
    if skill::is_stray_link(root, path) {
        return Err(std::io::Error::other(skill::STRAY_LINK));
    }
    disk::read_limited(&root.join(path), MAX_FILE).map(Decoded::new)
}

impl Buffer {
    pub fn open(root: &Path, path: Arc<Path>) -> Self {
        let (base, locked) = match library::at(&path).ok_or(()).map_err(|()| read(root, &path)) {
            Ok(skill) => (
                Some(Decoded::new(skill.text.as_bytes().to_vec())),
                Some("it is built in".into()),
            ),
            Err(Ok(decoded)) if decoded.text.contains('\0') => {
                (None, Some("it is not a text file".into()))
            }
            Err(Ok(decoded)) => (Some(decoded), None),
            Err(Err(error)) => (None, Some(failure::cause(&error))),
        };
        let base = base.unwrap_or_else(|| Decoded::new(Vec::new()));
        let mut area = TextArea::from(base.text.split('\n'));
        area.set_max_histories(1000);
        area.set_undo_coalescing(true);
        area.set_tab_length(2);
        Self {
            path,
            text: base.text.as_str().into(),
            base,
            area,
            revision: 0,
            recoded: None,
            halfway: Vec::new(),
            outside: None,
            locked,
            view: View::default(),
        }
    }

    pub fn is_dirty(&self) -> bool {
        *self.text != self.base.text
    }

    /// Saving would change the file, if only its encoding.
    pub fn needs_saving(&self) -> bool {
        self.is_dirty()
            || self.recoded.is_some()
            || matches!(self.base.charset, Charset::Guessed { .. })
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.recoded
            .as_ref()
            .unwrap_or(&self.base)
            .encode(&self.text)
    }

    pub fn cursor(&self) -> Pos {
        let (row, column) = self.area.cursor();
        Pos {
            line: row + 1,
            column: column + 1,
        }
    }

    /// Runs an edit, or a movement, and returns whether the text changed.
    pub fn edit(&mut self, edit: impl FnOnce(&mut TextArea<'static>) -> bool) -> bool {
        self.view.follow_cursor();
        let changed = self.locked.is_none() && edit(&mut self.area);
        if changed {
            (self.text, self.revision) = (self.area.lines().join("\n").into(), self.revision + 1);
        }
        changed
    }

    /// Undoes or redoes, taking a replacement whole.
    pub fn travel(&mut self, step: fn(&mut TextArea<'static>) -> bool) -> bool {
        let moved = self.edit(step);
        if moved
            && self
                .halfway
                .contains(&crate::base::text::short_hash(self.text.as_bytes()))
        {
            self.edit(step);
        }
        moved
    }

    pub fn go_to(&mut self, at: Pos) {
        self.area.cancel_selection();
        self.move_to(at.line.saturating_sub(1), at.column.saturating_sub(1));
    }

    /// Moves the cursor, keeping any selection.
    pub fn move_to(&mut self, row: usize, column: usize) {
        let row = row.min(self.area.lines().len() - 1);
        let column = column.min(self.area.lines()[row].chars().count());
        match (u16::try_from(row), u16::try_from(column)) {
            (Ok(row), Ok(column)) => self.area.move_cursor(CursorMove::Jump(row, column)),
            _ => self.step_to(row, column),
        }
        self.view.follow_cursor();
    }

    /// `Jump` reaches only 65,535 rows and columns. Past that, walk from the nearest place at hand.
    fn step_to(&mut self, row: usize, column: usize) {
        if self.area.cursor().0.abs_diff(row) > row.abs_diff(u16::MAX.into()) {
            self.area.move_cursor(CursorMove::Jump(u16::MAX, 0));
        }
        let from = self.area.cursor().0;
        (0..from.abs_diff(row)).for_each(|_| {
            self.area.move_cursor(if from < row {
                CursorMove::Down
            } else {
                CursorMove::Up
            })
        });
        if self.area.cursor().1.abs_diff(column) > 1000 {
            return self.area.move_cursor(if column < 1000 {
                CursorMove::Head
            } else {
                CursorMove::End
            });
        }
        let from = self.area.cursor().1;
        (0..from.abs_diff(column)).for_each(|_| {
            self.area.move_cursor(if from < column {
                CursorMove::Forward
            } else {
                CursorMove::Back
            })
        });
    }

    pub fn key(&mut self, key: KeyEvent) -> bool {
        let page = self.view.page() as isize;
        let rows = match (key.code, (key.modifiers - KeyModifiers::SHIFT).is_empty()) {
            (KeyCode::Up, true) => -1,
            (KeyCode::Down, true) => 1,
            (KeyCode::PageUp, _) => -page,
            (KeyCode::PageDown, _) => page,
            (KeyCode::Home, false) => isize::MIN,
            (KeyCode::End, false) => isize::MAX,
            // AltGr arrives as Ctrl and Alt together.
            (KeyCode::Char(c), _)
                if key
                    .modifiers
                    .contains(KeyModifiers::CONTROL | KeyModifiers::ALT)
                    && !c.is_ascii_alphabetic() =>
            {
                return self.edit(|area| area.insert_str(c.to_string()));
            }
            // A pasted line feed, from a terminal that does not bracket pastes.
            (KeyCode::Char('j'), false) => return self.edit(|area| area.insert_str("\n")),
            (KeyCode::Tab, true) => return self.indent(),
            // In YAML, a line that loses its indent changes its meaning.
            (KeyCode::Enter, _) => {
                let (row, column) = self.area.cursor();
                let indent: String = self.area.lines()[row]
                    .chars()
                    .take(column)
                    .take_while(|c| matches!(c, ' ' | '\t'))
                    .collect();
                return self.edit(|area| area.insert_str(format!("\n{indent}")));
            }
            _ => {
                self.view.goal = None;
                return self.edit(|area| area.input(key));
            }
        };
        match key.modifiers.contains(KeyModifiers::SHIFT) {
            true if self.area.is_selecting() => {}
            true => self.area.start_selection(),
            false => self.area.cancel_selection(),
        }
        match rows {
            isize::MIN => self.move_to(0, 0),
            isize::MAX => [CursorMove::Bottom, CursorMove::End]
                .into_iter()
                .for_each(|step| {
                    _ = self.edit(|area| {
                        area.move_cursor(step);
                        false
                    })
                }),
            _ => {
                let (row, column) = self.view.row_step(&self.area, rows);
                self.move_to(row, column);
            }
        }
        false
    }

    /// Indents the selected lines, or types an indent: a tab where the file uses them, which YAML never may.
    fn indent(&mut self) -> bool {
        let is_yaml = self
            .path
            .extension()
            .is_some_and(|end| ["md", "yaml", "yml"].iter().any(|known| end == *known));
        let uses_tabs = self.path.ends_with("Makefile") || (!is_yaml && self.text.contains("\n\t"));
        let unit = if uses_tabs { "\t" } else { "  " };
        let Some(((first, _), (last, column))) =
            self.area.selection_range().filter(|(from, to)| from != to)
        else {
            return self.edit(|area| area.insert_str(unit));
        };
        let rows = first..last + usize::from(column > 0);
        let lines = self.area.lines().iter().enumerate().map(|(row, line)| {
            if rows.contains(&row) && !line.is_empty() {
                format!("{unit}{line}")
            } else {
                line.clone()
            }
        });
        self.replace(&lines.collect::<Vec<_>>().join("\n"));
        self.move_to(first, 0);
        self.area.start_selection();
        self.move_to(last, if column > 0 { column + unit.len() } else { 0 });
        true
    }

    /// Replaces the whole text, as an edit that can be undone. Only the part that differs is touched.
    pub fn replace(&mut self, text: &str) {
        let (cursor, old) = (self.cursor(), self.text.clone());
        let same = |pairs: &mut dyn Iterator<Item = (char, char)>| {
            pairs
                .take_while(|(a, b)| a == b)
                .map(|(c, _)| c.len_utf8())
                .sum::<usize>()
        };
        // From the start of a line, which `Jump` can always reach.
        let head = old[..same(&mut old.chars().zip(text.chars()))]
            .rfind('\n')
            .map_or(0, |i| i + 1);
        let tail = same(&mut old[head..].chars().rev().zip(text[head..].chars().rev()));
        self.go_to(Pos::of_offset(&old, head));
        let removed =
            self.edit(|area| area.delete_str(old[head..old.len() - tail].chars().count()));
        let between = crate::base::text::short_hash(self.text.as_bytes());
        if self.edit(|area| area.insert_str(&text[head..text.len() - tail])) && removed {
            self.halfway.push(between);
        }
        self.go_to(cursor);
    }

    /// Takes a fixed file: its text, and its encoding.
    pub fn adopt(&mut self, fixed: Decoded) {
        self.replace(&fixed.text);
        self.recoded =
            (self.base.encode(&fixed.text) != fixed.encode(&fixed.text)).then_some(fixed);
        self.revision += 1;
    }

    /// Looks at the disk. A clean buffer follows it; one with edits notes the difference and keeps both.
    pub fn reconcile(&mut self, root: &Path) {
        if self.locked.is_some() {
            let view = std::mem::take(&mut self.view);
            *self = Self {
                view,
                ..Self::open(root, self.path.clone())
            };
            return;
        }
        self.outside = match read(root, &self.path) {
            Ok(disk) if disk == self.base => None,
            Ok(disk)
                if self.is_dirty() && *self.text != disk.text && disk.text != self.base.text =>
            {
                Some(Outside::Changed(disk))
            }
            Ok(disk) => {
                if !self.is_dirty() {
                    let view = self.view.clone();
                    self.replace(&disk.text);
                    self.view = view;
                }
                self.base = disk;
                None
            }
            Err(_) if !root.join(&self.path).exists() => Some(Outside::Deleted),
            Err(error) => Some(Outside::Unreadable(failure::cause(&error))),
        };
    }

    /// Refuses to write over a change that the user has not seen.
    pub fn save(&mut self, root: &Path) -> Result<()> {
        self.reconcile(root);
        if matches!(self.outside, Some(Outside::Changed(_))) {
            return Err(
                Kind::Denied.because(format!("{} changed on disk", disk::slashed(&self.path)))
            );
        }
        if let Some(Outside::Unreadable(cause)) = &self.outside {
            return Err(Kind::Denied.because(format!(
                "{} cannot be read, so it is not written over: {cause}",
                disk::slashed(&self.path)
            )));
        }
        let bytes = self.bytes();
        disk::write_atomic(&root.join(&self.path), &bytes).map_err(|failure| Failure {
            message: format!("{failure}; your edits are still here"),
            ..failure
        })?;
        (self.base, self.recoded, self.outside) = (Decoded::new(bytes), None, None);
        Ok(())
    }
}
