//! A proposal's diff, to accept by file or by hunk, and the app's ways to open, apply and undo one.

use std::fs;
use std::path::PathBuf;

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::{Hint, Input, Layer, Outcome};
use crate::base::disk;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::stage::Proposal;
use crate::base::stage::store::Store;
use crate::base::text::{count, excerpt};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Focus, Split, SplitContent};

const HUNK_LABEL_WIDTH: usize = 40;

impl App {
    fn change_store(&self) -> Store<'_> {
        Store {
            home: &self.home,
            root: self.snapshot().root(),
        }
    }

    /// Opens a proposal for review. It is stored first, so that closing the workbench keeps it.
    pub fn review(&mut self, proposal: Proposal) {
        if proposal.changes.is_empty() {
            self.say(format!("Nothing to change. {}", proposal.notes.join(" ")));
            return;
        }
        let pending_file = self.change_store().hold(&proposal).ok();
        self.show_review(proposal, pending_file);
    }

    /// Opens a stored proposal that has been neither applied nor rejected.
    pub fn review_pending(&mut self) {
        let pending = self.change_store().pending();
        if let Some((file, proposal)) = self.attempt(pending) {
            self.show_review(proposal, Some(file));
        }
    }

    fn show_review(&mut self, proposal: Proposal, pending_file: Option<PathBuf>) {
        // Keys meant for a file must never accept a change.
        if self.takes_text() && pending_file.is_some() {
            self.say(format!(
                "The {} is ready; `: review` shows it.",
                proposal.title
            ));
            return;
        }
        self.push(Review::new(proposal, pending_file));
    }

    /// Writes the changes so that they can be undone. On failure, shows why and returns `None`.
    pub fn apply(&mut self, proposal: &Proposal) -> Option<()> {
        let outcome = self.change_store().apply(proposal);
        self.attempt(outcome)?;
        self.live.rescan();
        self.say(format!(
            "Wrote {} for the {}; `: undo-change` takes it back.",
            count(proposal.changes.len(), "file"),
            proposal.title
        ));
        Some(())
    }

    pub fn undo_change(&mut self) {
        let outcome = self.change_store().undo();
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
    proposal: Proposal,
    /// Where the proposal is stored until it is applied or rejected.
    pending_file: Option<PathBuf>,
    /// One for each of the proposal's changes.
    files: Vec<FileReview>,
    entries: Vec<Entry>,
    split: Split,
}

impl Review {
    fn new(proposal: Proposal, pending_file: Option<PathBuf>) -> Self {
        let mut files = Vec::new();
        let mut entries = Vec::new();
        for (file, change) in proposal.changes.iter().enumerate() {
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
            proposal,
            pending_file,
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

    fn apply_ticked(&mut self) -> Outcome {
        let mut changes = Vec::new();
        for (change, file) in self.proposal.changes.iter().zip(&self.files) {
            changes.extend(change.only(&file.accepted));
        }
        if changes.is_empty() {
            return self.reject();
        }
        let ticked = Proposal {
            changes,
            ..self.proposal.clone()
        };
        let pending_file = self.pending_file.take();
        Outcome::Then(Box::new(move |app| {
            // A proposal that could not be written stays pending.
            if app.apply(&ticked).is_some() {
                remove_pending(pending_file);
            }
        }))
    }

    fn reject(&mut self) -> Outcome {
        let pending_file = self.pending_file.take();
        Outcome::Then(Box::new(move |app| {
            app.say("Rejected; nothing was written.");
            remove_pending(pending_file);
        }))
    }

    fn entry_row(&self, entry: Entry) -> Row {
        let change = &self.proposal.changes[entry.file];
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
        for note in &self.proposal.notes {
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

fn remove_pending(file: Option<PathBuf>) {
    if let Some(file) = file {
        let _ = fs::remove_file(file);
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
            Input::Key(_, Some(Action::Approve)) => return self.apply_ticked(),
            Input::Key(_, Some(Action::Drop)) => return self.reject(),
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
            list_title: format!("Review: {}", self.proposal.title),
            detail_title: "Diff".into(),
            rows: rows.collect(),
            detail: self.detail(),
            ..SplitContent::default()
        };
        canvas.clear(area);
        self.split.draw__new(canvas, area, content, Focus::Focused);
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
