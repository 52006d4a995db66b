//! The open files. One is on screen; the others are kept because they have edits or a history.

pub mod buffer;
pub mod highlight;
mod recovery;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ratatui::layout::Rect;

use super::app::Outbox;
use super::widgets::Canvas;
use super::worker::Worker;
use crate::base::diagnostic::{Diagnostic, Pos};
use crate::base::encoding::Decoded;
use crate::base::failure::Result;
use buffer::Buffer;
use highlight::{Colours, Highlighted};
use recovery::{Recovery, Unsaved};

pub struct Buffers {
    root: PathBuf,
    open: BTreeMap<Arc<Path>, Buffer>,
    current: Option<Arc<Path>>,
    colours: Colours,
    highlighter: Worker<highlight::Request>,
    /// What the highlighter was last asked for.
    asked: Option<(Arc<str>, std::ops::Range<usize>)>,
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
            asked: None,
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

    pub fn show(&mut self, path: Option<Arc<Path>>) {
        if self.current == path {
            return;
        }
        self.open.retain(|_, buffer| buffer.revision > 0);
        (self.colours, self.asked) = (Colours::default(), None);
        if let Some(path) = &path {
            self.open
                .entry(path.clone())
                .and_modify(|buffer| buffer.reconcile(&self.root))
                .or_insert_with(|| Buffer::open(&self.root, path.clone()));
        }
        self.current = path;
    }

    /// Looks at the disk again for the files that `changed` picks.
    pub fn reconcile(&mut self, changed: impl Fn(&Path) -> bool) {
        let mut had_edits = false;
        for buffer in self
            .open
            .values_mut()
            .filter(|buffer| changed(&buffer.path))
        {
            had_edits |= buffer.is_dirty();
            buffer.reconcile(&self.root);
        }
        if had_edits {
            self.keep_unsaved();
        }
    }

    /// Edits move with their file or its folder. Gives the new path of the file on screen, if it moved.
    pub fn follow_rename(&mut self, old: &Path, new: &Path) -> Option<Arc<Path>> {
        let moved = |path: &Path| {
            Some(Arc::from(crate::base::disk::normalize(
                &new.join(path.strip_prefix(old).ok()?),
            )))
        };
        for (path, mut buffer) in std::mem::take(&mut self.open) {
            buffer.path = moved(&path).unwrap_or(path);
            self.open.insert(buffer.path.clone(), buffer);
        }
        self.current = Some(moved(self.current.as_ref()?)?);
        self.current.clone()
    }

    /// Call after any edit or save.
    pub fn keep_unsaved(&self) {
        let copy = |buffer: &Buffer| Unsaved {
            path: buffer.path.to_path_buf(),
            base: buffer.base.text.clone(),
            is_crlf: buffer.base.is_crlf(),
            text: buffer.text.clone(),
        };
        self.recovery.keep(self.unsaved().map(copy).collect());
    }

    pub fn discard_all(&mut self) {
        self.open.clear();
        self.keep_unsaved();
    }

    /// Opens the edits that an earlier workbench left unsaved.
    pub fn recover(&mut self) -> Result<usize> {
        let left = self.recovery.adopt()?;
        for unsaved in &left {
            let mut buffer = Buffer::open(&self.root, unsaved.path.as_path().into());
            buffer.locked = None;
            buffer.replace(&unsaved.text);
            if buffer.base.text != unsaved.base {
                buffer.base = Decoded::new(
                    unsaved
                        .base
                        .replace('\n', if unsaved.is_crlf { "\r\n" } else { "\n" })
                        .into_bytes(),
                );
                buffer.reconcile(&self.root);
            }
            let same = unsaved
                .base
                .bytes()
                .zip(unsaved.text.bytes())
                .take_while(|(a, b)| a == b)
                .count();
            buffer.go_to(Pos::of_offset(&unsaved.text, same));
            self.open.insert(buffer.path.clone(), buffer);
        }
        if !left.is_empty() {
            self.keep_unsaved();
        }
        Ok(self.unsaved().count())
    }

    pub fn highlighted(&mut self, highlighted: Highlighted) {
        if self.current.as_ref() == Some(&highlighted.path) {
            self.colours = highlighted.colours;
        }
    }

    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        diagnostics: &[&Diagnostic],
        shows_cursor: bool,
    ) {
        let Some(buffer) = self
            .current
            .as_ref()
            .and_then(|path| self.open.get_mut(path))
        else {
            return;
        };
        buffer.view.draw(
            canvas,
            area,
            &buffer.area,
            &view::Decor {
                colours: &self.colours,
                diagnostics,
                shows_cursor,
            },
        );
        let lines = buffer.view.visible();
        if !self
            .asked
            .as_ref()
            .is_some_and(|(text, asked)| Arc::ptr_eq(text, &buffer.text) && *asked == lines)
        {
            self.asked = Some((buffer.text.clone(), lines.clone()));
            self.highlighter.request(highlight::Request {
                path: buffer.path.clone(),
                text: buffer.text.clone(),
                lines,
            });
        }
    }
}
