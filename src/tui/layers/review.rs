//! A proposal's diff, to accept by file or by hunk.

use std::mem;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::{Hint, Input, Layer, Outcome};
use crate::base::disk;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::stage::Change;
use crate::base::text::{count, excerpt};
use crate::ops::review::Pending;
use crate::tui::actions::Action;
use crate::tui::widgets::{Canvas, Focus, LazyRows, Split, SplitContent, ellipsize_start};

const HUNK_LABEL_WIDTH: usize = 40;
const NO_CHECKBOX: &str = "    ";

/// The hunks of one changed file, and which of them are ticked.
struct FileReview {
    hunks: Vec<Doc>,
    accepted: Vec<bool>,
}

/// A row of the list.
#[derive(Clone, Copy)]
struct Entry {
    file: usize,
    /// `None` for the row of the whole file.
    hunk: Option<usize>,
}

pub struct Review {
    pending: Pending,
    /// One for each of the proposal's changes.
    files: Vec<FileReview>,
    entries: Vec<Entry>,
    split: Split,
}

impl Review {
    /// It works out every diff, which for many files is no work for the screen's thread.
    pub fn new(pending: Pending) -> Self {
        let mut files = Vec::new();
        let mut entries = Vec::new();
        for (file, change) in pending.proposal.changes.iter().enumerate() {
            let hunks = change.hunks();
            entries.push(Entry { file, hunk: None });
            // A file's only hunk needs no row of its own.
            if hunks.len() > 1 && !pending.proposal.is_indivisible {
                for hunk in 0..hunks.len() {
                    entries.push(Entry {
                        file,
                        hunk: Some(hunk),
                    });
                }
            }
            let accepted = vec![true; hunks.len()];
            files.push(FileReview { hunks, accepted });
        }
        Self {
            pending,
            files,
            entries,
            split: Split::default(),
        }
    }

    fn selected(&self) -> Entry {
        self.entries[self.split.list.selected]
    }

    /// The edits that follow a move make no sense without it.
    fn can_untick(&self, entry: Entry) -> bool {
        let proposal = &self.pending.proposal;
        !proposal.is_indivisible && proposal.changes[entry.file].transfer().is_none()
    }

    /// A file that is partly ticked becomes wholly ticked.
    fn toggle_selected(&mut self) {
        let entry = self.selected();
        if !self.can_untick(entry) {
            return;
        }
        let accepted = &mut self.files[entry.file].accepted;
        match entry.hunk {
            Some(hunk) => accepted[hunk] = !accepted[hunk],
            None => {
                let has_unticked = accepted.contains(&false);
                accepted.fill(has_unticked);
            }
        }
    }

    fn ticked_changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (change, file) in self.pending.proposal.changes.iter().zip(&self.files) {
            changes.extend(change.only(&file.accepted));
        }
        changes
    }

    fn close_accepting(&self, accepted: Vec<Change>) -> Outcome {
        let pending = self.pending.clone();
        Outcome::Then(Box::new(move |app| app.settle(pending, accepted)))
    }

    fn close_undecided(&self) -> Outcome {
        if !self.pending.is_saved() {
            return Outcome::Close;
        }
        Outcome::Then(Box::new(|app| {
            app.say("Kept for later; `: review` brings it back.");
        }))
    }

    fn entry_row(&self, entry: Entry, width: usize) -> Row {
        let change = &self.pending.proposal.changes[entry.file];
        let file = &self.files[entry.file];
        let Some(hunk) = entry.hunk else {
            let verb = change.verb();
            let first_word = verb.split(' ').next().unwrap_or_default();
            let checkbox = if self.can_untick(entry) {
                checkbox(&file.accepted)
            } else {
                NO_CHECKBOX
            };
            let room = width.saturating_sub(checkbox.len() + first_word.len() + 2);
            return row![
                Accent: checkbox,
                Plain: ellipsize_start(&disk::slashed(&change.path), room),
                Dim: format!("  {verb}"),
            ];
        };
        let first_row = &file.hunks[hunk].0[0];
        let (_, header) = &first_row[0];
        row![
            Plain: "  ",
            Accent: checkbox(&[file.accepted[hunk]]),
            Dim: excerpt(header, HUNK_LABEL_WIDTH),
        ]
    }

    /// The diff of the selected file or hunk. The proposal's notes go above the first.
    fn detail(&self) -> Doc {
        let mut detail = Doc::default();
        let entry = self.selected();
        if entry.file == 0 {
            for note in &self.pending.proposal.notes {
                let (summary, details) = note.split_once('\n').unwrap_or((note, ""));
                detail.text(Tone::Strong, summary).text(Tone::Dim, details);
            }
        }
        let hunks = &self.files[entry.file].hunks;
        let shown = match entry.hunk {
            Some(hunk) => &hunks[hunk..=hunk],
            None => hunks,
        };
        for hunk in shown {
            detail.append(hunk.clone());
        }
        detail
    }
}

fn checkbox(ticks: &[bool]) -> &'static str {
    if !ticks.contains(&true) {
        "[ ] "
    } else if ticks.contains(&false) {
        "[~] "
    } else {
        "[x] "
    }
}

impl Layer for Review {
    fn input(&mut self, input: Input) -> Outcome {
        match input {
            Input::Key(key, _) if key.code == KeyCode::Char(' ') => self.toggle_selected(),
            Input::Key(_, Some(Action::Approve)) => {
                return self.close_accepting(self.ticked_changes());
            }
            Input::Key(_, Some(Action::Drop)) => return self.close_accepting(Vec::new()),
            Input::Key(_, Some(Action::Quit)) => return self.close_undecided(),
            Input::Key(_, Some(action)) => {
                self.split.act(action);
            }
            Input::Mouse(mouse) => self.split.mouse(mouse),
            Input::Key(_, None) | Input::Paste(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let proposal = &self.pending.proposal;
        let mut list_title = format!("Review: {}", proposal.title);
        if proposal.changes.len() > 1 {
            list_title += &format!(" · {}", count(proposal.changes.len(), "change"));
        }
        let content = SplitContent {
            list_title,
            detail_title: "Diff".into(),
            detail: self.detail(),
            ..SplitContent::default()
        };
        canvas.clear(area);
        // Taken out, since it changes while it reads the rows from `self`.
        let mut split = mem::take(&mut self.split);
        let rows = LazyRows {
            count: self.entries.len(),
            row: &|index, width| self.entry_row(self.entries[index], width),
        };
        split.draw_lazily(canvas, area, &content, rows, Focus::Focused);
        self.split = split;
    }

    fn key_hints(&self) -> Vec<Hint> {
        vec![
            Hint::new("A", "apply what is ticked"),
            Hint::new("space", "tick"),
            Hint::new("x", "reject all"),
            Hint::new("tab", "scroll the diff"),
            Hint::new(
                "esc",
                if self.pending.is_saved() {
                    "later"
                } else {
                    "cancel"
                },
            ),
        ]
    }

    fn cancel(&mut self) -> Outcome {
        if self.split.act(Action::Back) {
            return Outcome::Stay;
        }
        self.close_undecided()
    }
}
