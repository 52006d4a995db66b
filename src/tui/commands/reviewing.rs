//! Opening a proposal for review, writing what the user accepts, and taking it back.

use std::collections::BTreeSet;

use crate::analysis::project::Snapshot;
use crate::base::doc::{Doc, Tone};
use crate::base::failure::Result;
use crate::base::stage::{Change, Proposal};
use crate::base::sync::blocking;
use crate::base::text::count;
use crate::ops::review::{self, Pending};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::Review;
use crate::workflows::generate::architect;

impl App {
    /// Opens a proposal for review. It is stored first, so that closing the workbench keeps it.
    pub fn review(&mut self, proposal: Proposal) {
        if proposal.changes.is_empty() {
            self.say(format!("Nothing to change. {}", proposal.notes.join(" ")));
            return;
        }
        let held = review::hold(&self.home, self.snapshot().root(), &proposal);
        let pending = held.unwrap_or_else(|_| Pending::unsaved(proposal));
        // Keys meant for something else must never accept or reject a change.
        if pending.is_saved() && (self.is_typing() || !self.layers.is_empty()) {
            let title = &pending.proposal.title;
            self.say(format!("The {title} is ready; `: review` shows it."));
            return;
        }
        self.push(Review::new(pending));
    }

    /// Works a proposal out from the saved files, in the background, and opens it. It cost nothing,
    /// so it is not stored.
    pub fn propose(&mut self, plan: impl FnOnce(&Snapshot) -> Result<Proposal> + Send + 'static) {
        self.once_all_is_saved(Box::new(|app| {
            app.stop_typing();
            app.say("Working out the change…");
            let snapshot = app.snapshot().clone();
            let work = blocking(move || {
                let proposal = plan(&snapshot)?;
                let review = Review::new(Pending::unsaved(proposal.clone()));
                Ok((proposal, review))
            });
            app.try_in_background(work, |app, (proposal, review)| {
                app.notice = None;
                if proposal.changes.is_empty() || app.takes_text() {
                    app.review(proposal);
                } else {
                    app.push(review);
                }
            });
        }));
    }

    /// Opens a stored proposal that has been neither applied nor rejected.
    pub fn review_pending(&mut self) {
        let newest = review::newest(&self.home, self.snapshot().root());
        if let Some(pending) = self.attempt(newest) {
            self.push(Review::new(pending));
        }
    }

    /// Writes a change that needs no review. It can be undone.
    pub fn apply(&mut self, proposal: &Proposal) {
        let applied = review::apply(&self.home, self.snapshot().root(), proposal);
        if self.attempt(applied).is_some() {
            self.changes_written(&proposal.title, &proposal.changes);
        }
    }

    /// Writes the accepted changes, if there are any, and drops the rest.
    pub fn settle(&mut self, pending: Pending, accepted: Vec<Change>) {
        let home = self.home.clone();
        let root = self.snapshot().root().to_owned();
        self.follow_moves(&accepted);
        self.say("Writing…");
        let work = blocking(move || {
            pending.settle(&home, &root, &accepted)?;
            Ok((pending.proposal.title, accepted))
        });
        self.try_in_background(work, |app, (title, accepted)| {
            if accepted.is_empty() {
                app.say("Rejected; nothing was written.");
            } else {
                app.changes_written(&title, &accepted);
            }
        });
    }

    fn changes_written(&mut self, title: &str, changes: &[Change]) {
        self.undoable_changes += 1;
        self.look_again_at(changes);
        if title == architect::TITLE {
            self.leave_built_plan(changes);
        }
        let mut undo = self.look.key(Action::UndoChange);
        if self.is_typing() {
            undo = format!("esc and then {undo}");
        }
        if changes.iter().any(|change| change.transfer().is_some()) {
            self.say(format!("Applied the {title}; {undo} takes it back."));
        } else {
            let files = count(changes.len(), "file");
            self.say(format!(
                "Wrote {files} for the {title}; {undo} takes it back."
            ));
        }
    }

    /// A network drive may send no events.
    fn look_again_at(&self, changes: &[Change]) {
        let snapshot = self.snapshot();
        let mut places = BTreeSet::new();
        for change in changes.iter().filter(|it| it.path.is_relative()) {
            let source = change.transfer().map(|transfer| transfer.from);
            for path in source.into_iter().chain([&*change.path]) {
                let unknown = path.ancestors().take_while(|it| !snapshot.has(it));
                places.insert(unknown.last().unwrap_or(path));
            }
        }
        for place in places {
            self.live.touched(snapshot.root().join(place));
        }
    }

    /// It asks first about a change from before this start, which the user may not have in mind.
    pub fn undo_change(&mut self) {
        let last = review::last_applied(&self.home, self.snapshot().root());
        let Some(proposal) = self.attempt(last) else {
            return;
        };
        if self.undoable_changes > 0 {
            return self.undo_now(&proposal);
        }
        let mut doc = Doc::default();
        for change in &proposal.changes {
            doc.text(Tone::Plain, change.summary());
        }
        let pager = self.doc_pager(format!("Undo the {}?", proposal.title), &doc);
        self.push(pager.choice('y', "undo it", move |app| app.undo_now(&proposal)));
    }

    fn undo_now(&mut self, last: &Proposal) {
        let reversed: Vec<_> = last.changes.iter().rev().map(Change::reversed).collect();
        self.follow_moves(&reversed);
        let home = self.home.clone();
        let root = self.snapshot().root().to_owned();
        self.try_in_background(
            blocking(move || review::undo(&home, &root)),
            |app, undone| {
                app.undoable_changes = app.undoable_changes.saturating_sub(1);
                app.look_again_at(&undone.changes);
                app.say(format!("Undid the {}.", undone.title));
            },
        );
    }
}
