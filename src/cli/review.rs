//! Shows a proposal as a diff, and applies what the user accepts.

use std::path::Path;

use serde::Serialize;

use super::flags::YesFlag;
use super::invocation::{Exit, Invocation};
use crate::base::failure::Result;
use crate::base::stage::{Change, Proposal, ProposalReport, ProposalState};
use crate::ops::review;

/// How a review ended.
pub struct Reviewed<'a> {
    proposal: &'a Proposal,
    /// `None` if nobody was there to decide, so that the proposal waits for `apply`.
    applied: Option<Vec<Change>>,
}

#[derive(Clone, Copy)]
enum FileAnswer {
    Accept,
    Reject,
    HunkByHunk,
}

impl Invocation {
    /// Applies all with `--yes`, asks on a terminal, and otherwise leaves the proposal waiting.
    pub fn review<'a>(
        &self,
        root: &Path,
        proposal: &'a Proposal,
        flag: YesFlag,
    ) -> Result<Reviewed<'a>> {
        if !self.out.is_json() {
            for note in &proposal.notes {
                self.out.line(note);
            }
        }
        let pending = review::hold(&self.home, root, proposal)?;
        let accepted = if flag.yes || proposal.changes.is_empty() {
            proposal.changes.clone()
        } else if self.is_attended() && (proposal.is_indivisible || proposal.has_transfers()) {
            self.ask_about_whole(proposal)
        } else if self.is_attended() {
            let changes = proposal.changes.iter();
            changes
                .filter_map(|change| self.ask_about(change))
                .collect()
        } else {
            return Ok(Reviewed {
                proposal,
                applied: None,
            });
        };
        if let Err(failure) = pending.settle(&self.home, root, &accepted) {
            let message = format!("{failure}; the change waits for `skilldeck apply`");
            return Err(failure.kind.because(message));
        }
        Ok(Reviewed {
            proposal,
            applied: Some(accepted),
        })
    }

    /// All of the changes, or none.
    fn ask_about_whole(&self, proposal: &Proposal) -> Vec<Change> {
        for change in &proposal.changes {
            self.out.doc(&change.doc());
        }
        if self.confirms(&format!("Accept the {}?", proposal.title)) {
            proposal.changes.clone()
        } else {
            Vec::new()
        }
    }

    /// The part of the change that the user accepts.
    fn ask_about(&self, change: &Change) -> Option<Change> {
        self.out.doc(&change.doc());
        let hunks = change.hunks();
        let mut choices = vec![("yes", FileAnswer::Accept), ("no", FileAnswer::Reject)];
        if hunks.len() > 1 {
            choices.push(("hunk by hunk", FileAnswer::HunkByHunk));
        }
        match self.choose("Accept this file?", &choices)? {
            FileAnswer::Accept => Some(change.clone()),
            FileAnswer::Reject => None,
            FileAnswer::HunkByHunk => {
                let mut accepted = Vec::new();
                for hunk in &hunks {
                    self.out.doc(hunk);
                    accepted.push(self.confirms("Accept this hunk?"));
                }
                change.only(&accepted)
            }
        }
    }
}

impl Reviewed<'_> {
    /// Nobody was there to decide.
    pub fn is_waiting(&self) -> bool {
        self.applied.is_none()
    }

    pub fn show(&self, cx: &Invocation) -> Exit {
        self.show_with(cx, &())
    }

    /// The JSON has the keys of `details` too.
    pub fn show_with(&self, cx: &Invocation, details: &impl Serialize) -> Exit {
        #[derive(Serialize)]
        struct Json<'a, T> {
            #[serde(flatten)]
            details: &'a T,
            #[serde(flatten)]
            report: ProposalReport,
        }

        if cx.out.is_json() {
            let report = self.proposal.report(self.state());
            cx.out.json(&Json { details, report });
        } else {
            self.show_text(cx);
        }
        Exit::findings_if(self.is_waiting())
    }

    fn state(&self) -> ProposalState {
        match &self.applied {
            Some(changes) if !changes.is_empty() => ProposalState::Applied,
            _ => ProposalState::NotApplied,
        }
    }

    fn show_text(&self, cx: &Invocation) {
        let Some(applied) = &self.applied else {
            for change in &self.proposal.changes {
                cx.out.doc(&change.doc());
            }
            cx.out
                .note("Nothing was written. `skilldeck apply --yes` accepts this.");
            return;
        };
        for change in applied {
            cx.out.line(change.summary());
        }
        if !applied.is_empty() {
            cx.out.note("`skilldeck undo` takes this back.");
        }
    }
}
