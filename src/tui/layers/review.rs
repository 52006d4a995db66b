//! A proposal's diff, to accept by file or by hunk.

use crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::{Input, Layer, Outcome, hints};
use crate::base::doc::{Doc, Tone, row};
use crate::base::stage::Proposal;
use crate::base::stage::store::Store;
use crate::base::text::{count, excerpt};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Panes, Split};

struct Review {
    proposal: Proposal,
    /// Where it waits until it is settled.
    held: Option<std::path::PathBuf>,
    hunks: Vec<Vec<Doc>>,
    accepted: Vec<Vec<bool>>,
    /// A file, or one of its hunks.
    rows: Vec<(usize, Option<usize>)>,
    split: Split,
}

impl App {
    pub fn review(&mut self, proposal: Proposal) {
        if proposal.changes.is_empty() {
            return self.say(format!("Nothing to change. {}", proposal.notes.join(" ")));
        }
        let held = Store {
            home: &self.home,
            root: self.snapshot().root(),
        }
        .hold(&proposal)
        .ok();
        self.show_review(proposal, held);
    }

    pub fn review_pending(&mut self) {
        let pending = Store {
            home: &self.home,
            root: self.snapshot().root(),
        }
        .pending();
        self.attempt(pending)
            .into_iter()
            .for_each(|(file, proposal)| self.show_review(proposal, Some(file)));
    }

    fn show_review(&mut self, proposal: Proposal, held: Option<std::path::PathBuf>) {
        let hunks: Vec<_> = proposal
            .changes
            .iter()
            .map(|change| change.hunks())
            .collect();
        let parts = |(file, hunks): (usize, &Vec<Doc>)| {
            [(file, None)].into_iter().chain(
                (0..if hunks.len() > 1 { hunks.len() } else { 0 })
                    .map(move |hunk| (file, Some(hunk))),
            )
        };
        let (rows, accepted) = (
            hunks.iter().enumerate().flat_map(parts).collect(),
            hunks.iter().map(|hunks| vec![true; hunks.len()]).collect(),
        );
        // Keys meant for a file must never accept a change.
        if self.author.takes_text() && held.is_some() {
            return self.say(format!(
                "The {} is ready; `: review` shows it.",
                proposal.title
            ));
        }
        self.push(Review {
            proposal,
            held,
            hunks,
            accepted,
            rows,
            split: Split::default(),
        });
    }

    /// Writes the changes so that they can be undone.
    pub fn apply(&mut self, proposal: &Proposal) -> Option<()> {
        let outcome = Store {
            home: &self.home,
            root: self.snapshot().root(),
        }
        .apply(proposal);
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
        let outcome = Store {
            home: &self.home,
            root: self.snapshot().root(),
        }
        .undo();
        self.attempt(outcome)
            .into_iter()
            .for_each(|undone| self.say(format!("Undid the {}.", undone.title)));
    }
}

impl Review {
    fn settle(&mut self, applies: bool) -> Outcome {
        let changes: Vec<_> = self
            .proposal
            .changes
            .iter()
            .zip(&self.accepted)
            .filter(|_| applies)
            .filter_map(|(change, accepted)| change.only(accepted))
            .collect();
        let (proposal, held) = (
            Proposal {
                changes,
                ..self.proposal.clone()
            },
            self.held.take(),
        );
        Outcome::Then(Box::new(move |app| {
            app.say("Rejected; nothing was written.");
            held.filter(|_| proposal.changes.is_empty() || app.apply(&proposal).is_some())
                .map(std::fs::remove_file);
        }))
    }
}

impl Layer for Review {
    fn input(&mut self, input: Input) -> Outcome {
        match input {
            Input::Key(key, _) if key.code == KeyCode::Char(' ') => {
                let (file, hunk) = self.rows[self.split.list.selected];
                let flags = &mut self.accepted[file];
                let chosen = hunk.map_or(0..flags.len(), |hunk| hunk..hunk + 1);
                let is_off = flags[chosen.clone()].contains(&false);
                flags[chosen].fill(is_off);
            }
            Input::Key(_, Some(Action::Approve)) => return self.settle(true),
            Input::Key(_, Some(Action::Drop)) => return self.settle(false),
            Input::Key(_, Some(action)) => _ = self.split.act(action),
            Input::Mouse(mouse) => self.split.mouse(mouse),
            _ => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let mark = |flags: &[bool]| match (flags.contains(&true), flags.contains(&false)) {
            (true, false) => "[x] ",
            (true, true) => "[~] ",
            _ => "[ ] ",
        };
        let rows = self.rows.iter().map(|&(file, hunk)| match (&self.proposal.changes[file], hunk) {
            (change, None) => row![Accent: mark(&self.accepted[file]), Plain: crate::base::disk::slashed(&change.path), Dim: format!("  {}", change.verb())],
            (_, Some(hunk)) => row![Plain: "  ", Accent: mark(&self.accepted[file][hunk..=hunk]), Dim: excerpt(&self.hunks[file][hunk].0[0][0].1, 40)],
        });
        let ((file, hunk), mut detail) = (self.rows[self.split.list.selected], Doc::default());
        self.proposal
            .notes
            .iter()
            .for_each(|note| _ = detail.text(Tone::Strong, note));
        self.hunks[file]
            .iter()
            .enumerate()
            .filter(|(index, _)| hunk.is_none_or(|hunk| hunk == *index))
            .for_each(|(_, doc)| _ = detail.append(doc.clone()));
        let panes = Panes {
            titles: [format!("Review: {}", self.proposal.title), "Diff".into()],
            rows: rows.collect(),
            detail,
            ..Panes::default()
        };
        canvas.clear(area);
        self.split.draw(canvas, area, panes, true);
    }

    fn hints(&self) -> Vec<(String, String)> {
        hints(&[
            ("A", "apply what is ticked"),
            ("space", "tick"),
            ("x", "reject all"),
            ("tab", "scroll the diff"),
            ("esc", "later"),
        ])
    }

    fn cancel(&mut self) -> Outcome {
        Outcome::Then(Box::new(|app| {
            app.say("Kept for later; `: review` brings it back.")
        }))
    }
}
