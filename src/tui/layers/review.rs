//! A proposal's diff, to accept by file or by hunk, and the app's ways to open, apply and undo one.

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::{Hint, Input, Layer, Outcome};
use crate::base::disk;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::stage::{Change, Proposal};
use crate::base::text::{count, excerpt};
use crate::ops::review::{self, Pending};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Focus, Split, SplitContent};

const HUNK_LABEL_WIDTH: usize = 40;

impl App {
    /// Opens a proposal for review. It is stored first, so that closing the workbench keeps it.
    pub fn review(&mut self, proposal: Proposal) {
        if proposal.changes.is_empty() {
            self.say(format!("Nothing to change. {}", proposal.notes.join(" ")));
            return;
        }
        let held = review::hold(&self.home, self.snapshot().root(), &proposal);
        self.show_review(held.unwrap_or_else(|_| Pending::unsaved(proposal)));
    }

    /// Opens a stored proposal that has been neither applied nor rejected.
    pub fn review_pending(&mut self) {
        let newest = review::newest(&self.home, self.snapshot().root());
        if let Some(pending) = self.attempt(newest) {
            self.show_review(pending);
        }
    }

    fn show_review(&mut self, pending: Pending) {
        // Keys meant for a file must never accept a change.
        if self.takes_text() && pending.is_saved() {
            let title = &pending.proposal.title;
            self.say(format!("The {title} is ready; `: review` shows it."));
            return;
        }
        self.push(Review::new(pending));
    }

    /// Writes a change that needs no review. It can be undone.
    pub fn apply(&mut self, proposal: &Proposal) {
        let applied = review::apply(&self.home, self.snapshot().root(), proposal);
        if self.attempt(applied).is_some() {
            self.changes_written(&proposal.title, &proposal.changes);
        }
    }

    /// Writes the accepted changes, if there are any, and drops the rest.
    fn settle(&mut self, pending: &Pending, accepted: &[Change]) {
        let settled = pending.settle(&self.home, self.snapshot().root(), accepted);
        if self.attempt(settled).is_none() {
            return;
        }
        if accepted.is_empty() {
            self.say("Rejected; nothing was written.");
        } else {
            self.changes_written(&pending.proposal.title, accepted);
        }
    }

    fn changes_written(&mut self, title: &str, changes: &[Change]) {
        self.live.rescan();
        let files = count(changes.len(), "file");
        self.say(format!(
            "Wrote {files} for the {title}; `: undo-change` takes it back."
        ));
    }

    pub fn undo_change(&mut self) {
        let outcome = review::undo(&self.home, self.snapshot().root());
        if let Some(undone) = self.attempt(outcome) {
            self.say(format!("Undid the {}.", undone.title));
        }
    }
}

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

struct Review {
    pending: Pending,
    /// One for each of the proposal's changes.
    files: Vec<FileReview>,
    entries: Vec<Entry>,
    split: Split,
}

impl Review {
    fn new(pending: Pending) -> Self {
        let mut files = Vec::new();
        let mut entries = Vec::new();
        for (file, change) in pending.proposal.changes.iter().enumerate() {
            let hunks = change.hunks();
            entries.push(Entry { file, hunk: None });
            // A file's only hunk needs no row of its own.
            if hunks.len() > 1 {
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

    /// A file that is partly ticked becomes wholly ticked.
    fn toggle_selected(&mut self) {
        let entry = self.selected();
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
        Outcome::Then(Box::new(move |app| app.settle(&pending, &accepted)))
    }

    fn entry_row(&self, entry: Entry) -> Row {
        let change = &self.pending.proposal.changes[entry.file];
        let file = &self.files[entry.file];
        let Some(hunk) = entry.hunk else {
            return row![
                Accent: checkbox(&file.accepted),
                Plain: disk::slashed(&change.path),
                Dim: format!("  {}", change.verb()),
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

    /// The proposal's notes, and the diff of the selected file or hunk.
    fn detail(&self) -> Doc {
        let mut detail = Doc::default();
        for note in &self.pending.proposal.notes {
            detail.text(Tone::Strong, note);
        }
        let entry = self.selected();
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
            Input::Key(_, Some(action)) => {
                self.split.act(action);
            }
            Input::Mouse(mouse) => self.split.mouse(mouse),
            Input::Key(_, None) | Input::Paste(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let rows = self.entries.iter().map(|&entry| self.entry_row(entry));
        let content = SplitContent {
            list_title: format!("Review: {}", self.pending.proposal.title),
            detail_title: "Diff".into(),
            rows: rows.collect(),
            detail: self.detail(),
            ..SplitContent::default()
        };
        canvas.clear(area);
        self.split.draw(canvas, area, content, Focus::Focused);
    }

    fn key_hints(&self) -> Vec<Hint> {
        vec![
            Hint::new("A", "apply what is ticked"),
            Hint::new("space", "tick"),
            Hint::new("x", "reject all"),
            Hint::new("tab", "scroll the diff"),
            Hint::new("esc", "later"),
        ]
    }

    fn cancel(&mut self) -> Outcome {
        Outcome::Then(Box::new(|app| {
            app.say("Kept for later; `: review` brings it back.");
        }))
    }
}
