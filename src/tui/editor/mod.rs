//! The editor: the open files, how they are drawn, and the backup of their unsaved edits.
//!
//! One file is on screen; others stay open because they have edits or an undo history. No text is
//! ever lost: a save never replaces what the user has not seen, and unsaved edits survive a crash.

pub mod buffer;
pub mod highlight;
pub mod hunks;
mod keys;
mod recovery;
mod render;
#[cfg(test)]
mod tests;
mod view;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ratatui::layout::Rect;

use super::app::Outbox;
use super::widgets::Canvas;
use super::worker::Worker;
use crate::base::disk;
use crate::base::failure::Result;
use buffer::Buffer;
use highlight::{Colours, Highlighted};
pub use keys::Selection;
use recovery::Recovery;
pub use render::Overlay;
pub use view::Scroll;

/// What the highlighter was last asked for.
struct HighlightedPart {
    text: Arc<str>,
    lines: Range<usize>,
}

/// The open files, by their paths in the project.
pub struct Buffers {
    root: PathBuf,
    open: BTreeMap<Arc<Path>, Buffer>,
    /// The file on screen.
    current: Option<Arc<Path>>,
    /// The syntax colours of the file on screen.
    colours: Colours,
    highlighter: Worker<highlight::Request>,
    last_highlighted: Option<HighlightedPart>,
    pub recovery: Recovery,
}

impl Buffers {
    pub fn new(root: &Path, project_data: &Path, outbox: &Outbox) -> Self {
        Self {
            root: root.to_owned(),
            open: BTreeMap::new(),
            current: None,
            colours: Colours::default(),
            highlighter: highlight::spawn(outbox.clone()),
            last_highlighted: None,
            recovery: Recovery::new(project_data, outbox.clone()),
        }
    }

    pub fn current(&self) -> Option<&Buffer> {
        self.open.get(self.current.as_ref()?)
    }

    pub fn current_mut(&mut self) -> Option<&mut Buffer> {
        self.open.get_mut(self.current.as_ref()?)
    }

    pub fn has_open(&self, at_or_under: &Path) -> bool {
        self.open.keys().any(|path| path.starts_with(at_or_under))
    }

    pub fn is_unsaved(&self, path: &Path) -> bool {
        self.open.get(path).is_some_and(Buffer::is_dirty)
    }

    pub fn unsaved(&self) -> impl Iterator<Item = &Buffer> {
        self.open.values().filter(|buffer| buffer.is_dirty())
    }

    /// Puts a file on screen, and closes the files that were never edited.
    pub fn show(&mut self, path: Option<Arc<Path>>) {
        if self.current == path {
            return;
        }
        self.open.retain(|_, buffer| buffer.revision > 0);
        self.colours = Colours::default();
        self.last_highlighted = None;
        if let Some(path) = &path {
            self.open
                .entry(path.clone())
                .and_modify(|buffer| buffer.reconcile(&self.root))
                .or_insert_with(|| Buffer::open(&self.root, path.clone()));
        }
        self.current = path;
    }

    /// Looks at the disk again for the open files that `has_changed` picks.
    pub fn reconcile(&mut self, has_changed: impl Fn(&Path) -> bool) {
        let mut had_edits = false;
        for buffer in self.open.values_mut() {
            if has_changed(&buffer.path) {
                had_edits |= buffer.is_dirty();
                buffer.reconcile(&self.root);
            }
        }
        if had_edits {
            self.keep_unsaved();
        }
    }

    /// Moves edits along with their renamed file or folder. Returns the new path of the file on
    /// screen, if that is one that moved.
    pub fn follow_rename(&mut self, old: &Path, new: &Path) -> Option<Arc<Path>> {
        for mut buffer in std::mem::take(&mut self.open).into_values() {
            if let Some(path) = renamed(&buffer.path, old, new) {
                buffer.path = path;
            }
            self.open.insert(buffer.path.clone(), buffer);
        }
        let current = renamed(self.current.as_ref()?, old, new)?;
        self.current = Some(current.clone());
        Some(current)
    }

    /// Backs up the unsaved edits in the background. Call it after any edit or save.
    pub fn keep_unsaved(&self) {
        self.recovery
            .back_up(self.unsaved().map(Buffer::to_unsaved).collect());
    }

    pub fn discard_all(&mut self) {
        self.open.clear();
        self.keep_unsaved();
    }

    /// Opens the edits that an earlier workbench left unsaved. Returns how many files have edits.
    pub fn recover(&mut self) -> Result<usize> {
        let left_behind = self.recovery.adopt()?;
        for unsaved in &left_behind {
            let buffer = Buffer::from_unsaved(&self.root, unsaved);
            self.open.insert(buffer.path.clone(), buffer);
        }
        if !left_behind.is_empty() {
            self.keep_unsaved();
        }
        Ok(self.unsaved().count())
    }

    /// Takes the highlighter's answer, unless it is for a file that has left the screen.
    pub fn highlighted(&mut self, highlighted: Highlighted) {
        if self.current.as_ref() == Some(&highlighted.path) {
            self.colours = highlighted.colours;
        }
    }

    /// Draws the file on screen with the colours at hand, and asks for new ones if it needs them.
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, overlay: &Overlay) {
        let Some(path) = &self.current else { return };
        let Some(buffer) = self.open.get_mut(path) else {
            return;
        };
        render::draw(canvas, area, buffer, &self.colours, overlay);

        let lines = buffer.view.visible();
        if let Some(last) = &self.last_highlighted
            && Arc::ptr_eq(&last.text, &buffer.text)
            && last.lines == lines
        {
            return;
        }
        self.last_highlighted = Some(HighlightedPart {
            text: buffer.text.clone(),
            lines: lines.clone(),
        });
        self.highlighter.request(highlight::Request {
            path: buffer.path.clone(),
            text: buffer.text.clone(),
            lines,
        });
    }
}

/// Where `path` is once `old` has been renamed to `new`, if it is at or under `old`.
fn renamed(path: &Path, old: &Path, new: &Path) -> Option<Arc<Path>> {
    Some(disk::moved(path, old, new)?.into())
}
