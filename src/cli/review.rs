//! Shows a proposal as a diff and applies what the user accepts; `apply` and `undo`.

use std::io::IsTerminal;
use std::path::Path;

use serde_json::{Value, json};

use super::{Exit, Invocation};
use crate::base::disk::slashed;
use crate::base::event::Question;
use crate::base::failure::{Failure, Result};
use crate::base::stage::store::Store;
use crate::base::stage::{Change, Proposal};

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Consent {
    /// Accept without asking
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(clap::Args)]
pub struct Apply {
    #[command(flatten)]
    consent: Consent,
    /// Throw the waiting change away
    #[arg(long, conflicts_with = "yes")]
    discard: bool,
}

impl Invocation {
    pub fn is_attended(&self) -> bool {
        std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && !self.out.is_json
    }

    /// One of the choices; `None` if nobody is there to ask.
    pub fn choose(&self, message: &str, choices: &[&str]) -> Option<String> {
        let question = Question {
            asker: "skilldeck".into(),
            message: message.into(),
            choices: choices.iter().map(|choice| choice.to_string()).collect(),
            closed: true,
        };
        self.is_attended()
            .then(|| super::job::ask(&question, self.out))
            .flatten()
    }

    pub fn ask_text(&self, message: &str) -> Option<String> {
        super::job::ask(
            &Question {
                asker: "skilldeck".into(),
                message: message.into(),
                choices: Vec::new(),
                closed: false,
            },
            self.out,
        )
    }

    pub fn confirms(&self, message: &str) -> bool {
        self.choose(message, &["yes", "no"])
            .is_some_and(|answer| answer == "yes")
    }

    fn accepted(&self, change: &Change) -> Option<Change> {
        let hunks = change.hunks();
        self.out.doc(&change.doc());
        match self
            .choose(
                "Accept this file?",
                &["yes", "no", "hunk by hunk"][..if hunks.len() > 1 { 3 } else { 2 }],
            )?
            .as_str()
        {
            "yes" => Some(change.clone()),
            "no" => None,
            _ => change.only(
                &hunks
                    .iter()
                    .map(|hunk| {
                        self.out.doc(hunk);
                        self.confirms("Accept this hunk?")
                    })
                    .collect::<Vec<_>>(),
            ),
        }
    }

    /// Applies with consent, asks in a terminal, and otherwise keeps the proposal for `apply`. Prints the
    /// outcome, with `extra` in the JSON.
    pub fn settle(
        &self,
        root: &Path,
        proposal: &Proposal,
        yes: bool,
        mut extra: Value,
    ) -> Result<Exit> {
        let store = Store {
            home: &self.home,
            root,
        };
        proposal
            .notes
            .iter()
            .filter(|_| !self.out.is_json)
            .for_each(|note| self.out.line(note));
        let is_held = !yes && !self.is_attended() && !proposal.changes.is_empty();
        // Held first in any case, so that Ctrl-C at a question loses nothing.
        let held = (!proposal.changes.is_empty())
            .then(|| store.hold(proposal))
            .transpose()?;
        let changes: Vec<_> = proposal
            .changes
            .iter()
            .filter(|_| !is_held)
            .filter_map(|change| {
                if yes {
                    Some(change.clone())
                } else {
                    self.accepted(change)
                }
            })
            .collect();
        if !changes.is_empty() {
            let waits = |failure: Failure| {
                failure
                    .kind
                    .because(format!("{failure}; the change waits for `skilldeck apply`"))
            };
            store
                .apply(&Proposal {
                    changes: changes.clone(),
                    ..proposal.clone()
                })
                .map_err(waits)?;
        }
        held.filter(|_| !is_held).map(std::fs::remove_file);
        if self.out.is_json {
            proposal
                .json(!changes.is_empty())
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(key, value)| extra[key] = value.clone());
            self.out.json(&extra);
        } else if is_held {
            proposal
                .changes
                .iter()
                .for_each(|change| self.out.doc(&change.doc()));
            self.out
                .note("Nothing was written. `skilldeck apply --yes` accepts this.");
        } else {
            changes.iter().for_each(|change| {
                self.out
                    .line(format!("{} {}", change.verb(), slashed(&change.path)))
            });
            changes
                .first()
                .inspect(|_| self.out.note("`skilldeck undo` takes this back."));
        }
        Ok(Exit::findings_if(is_held))
    }
}

pub fn apply(args: &Apply, cx: &Invocation) -> Result<Exit> {
    let root = cx.roots()?.project;
    let (file, proposal) = Store {
        home: &cx.home,
        root: &root,
    }
    .pending()?;
    if !args.discard {
        return cx.settle(&root, &proposal, args.consent.yes, json!({}));
    }
    std::fs::remove_file(&file).map_err(|error| Failure::io("remove", &file, &error))?;
    Ok(cx.out.report(
        &json!({"discarded": proposal.title}),
        &format!("discarded: {}", proposal.title),
    ))
}

pub fn undo(cx: &Invocation) -> Result<Exit> {
    let undone = Store {
        home: &cx.home,
        root: &cx.roots()?.project,
    }
    .undo()?;
    let paths: Vec<_> = undone
        .changes
        .iter()
        .map(|change| slashed(&change.path))
        .collect();
    Ok(cx.out.report(
        &json!({"undone": undone.title, "paths": paths}),
        &format!("undid {}: {}", undone.title, paths.join(", ")),
    ))
}
