//! The Tests screen: cases by tiers, with the evidence for each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::View;
use crate::base::config::Permissions;
use crate::base::doc::{Doc, Tone, row, sparkline};
use crate::base::text::excerpt;
use crate::eval::suite::Tested;
use crate::eval::{Status, Tier, store};
use crate::tui::actions::Action;
use crate::tui::app::{App, Look};
use crate::tui::author::Author;
use crate::tui::widgets::{Panes, Split};

pub struct Entry {
    pub tested: Tested,
    history: Vec<f64>,
    /// For each case, the last result that differed.
    previous: Vec<Option<Value>>,
}

#[derive(Default)]
pub struct Tests {
    split: Split,
    pub entries: BTreeMap<Arc<Path>, Entry>,
    is_untrusted: bool,
    /// The changes that no finished replay has covered; `None` for everything.
    uncovered: Option<Vec<PathBuf>>,
    /// Dropping it stops the replay under way.
    replay: Option<DropGuard>,
}

impl Tests {
    /// A skill's own row, then one for each case.
    fn rows(&self) -> impl Iterator<Item = (&Entry, Option<usize>)> {
        self.entries.values().flat_map(|entry| {
            [None]
                .into_iter()
                .chain((0..entry.tested.cases.len()).map(Some))
                .map(move |case| (entry, case))
        })
    }

    pub fn selected(&self) -> Option<(&Entry, Option<usize>)> {
        self.rows().nth(self.split.list.selected)
    }
}

impl View for Tests {
    fn split(&mut self) -> &mut Split {
        &mut self.split
    }

    fn panes(&self, _: &Author, look: &Look) -> Panes {
        let rows = self.rows().map(|(Entry { tested, history, .. }, case)| match case.map(|case| &tested.cases[case].1) {
            None => {
                let passed = tested.trials().filter(|trial| trial.status() == Status::Pass).count();
                row![Strong: tested.skill.name, Dim: format!("  {passed}/{}  ", tested.cases.len()), Accent: sparkline(&history[history.len().saturating_sub(16)..])]
            }
            Some(trial) => {
                let status = |tier| trial.tier(tier).or_else(|| tested.own.iter().find(|own| own.tier == tier).map(|own| own.status));
                let marks = Tier::ALL.map(|tier| status(tier).map_or(("·", Tone::Dim), Status::mark)).map(|(mark, tone)| (tone, format!(" {mark}")));
                [marks.into(), row![Plain: format!("  {}", excerpt(&trial.case, 60)), Warning: if trial.is_stale { "  stale" } else { "" }]].concat()
            }
        });
        let (mut head, mut detail, mut title) = (Doc::default(), Doc::default(), String::new());
        if let Some((entry, case)) = self.selected() {
            head.text(Tone::Dim, " P S C A J");
            title = case
                .map_or(&entry.tested.skill.name, |case| {
                    &entry.tested.cases[case].0.id
                })
                .clone();
            match case {
                Some(case) => detail.append(entry.tested.cases[case].1.doc(entry.previous[case].as_ref())),
                None => detail
                    .text(Tone::Dim, "P S C A J: the parse, structural, constraint, assertion and judge tiers.")
                    .table(entry.tested.results().into_iter().map(|result| {
                        let (mark, tone) = result.status.mark();
                        row![[tone]: mark, Strong: excerpt(result.case.as_deref().unwrap_or("the skill"), 20), Dim: result.tier, Plain: result.message]
                    })),
            };
        }
        let trust = format!(
            "{} trusts this folder, so that its cases re-run on every save. ",
            look.key(Action::Trust)
        );
        let empty = format!(
            "No case has run yet. {}{} runs them once, for free. A skill's cases lie in evals/evals.json; `: baseline` writes the first ones.",
            if self.is_untrusted { &trust } else { "" },
            look.key(Action::Test)
        );
        Panes {
            titles: ["Cases".into(), title],
            head,
            rows: rows.collect(),
            empty,
            detail,
        }
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        let is_stale = self
            .entries
            .values()
            .flat_map(|entry| entry.tested.trials())
            .any(|trial| trial.is_stale);
        let first = [
            is_stale.then_some((Action::Record, "record stale")),
            self.is_untrusted.then_some((Action::Trust, "trust")),
        ];
        first
            .into_iter()
            .flatten()
            .chain([
                (Action::Test, "test all"),
                (Action::Compare, "with and without"),
                (Action::Open, "open"),
                (Action::ShowTranscript, "transcript"),
            ])
            .collect()
    }
}

impl App {
    pub fn take_results(&mut self, all: Vec<Tested>) {
        let root = self.snapshot().root().to_owned();
        for tested in all {
            let old = self.screens.tests.entries.remove(&tested.skill.path);
            let previous = tested.trials().map(|trial| {
                let known = old.as_ref().and_then(|old| {
                    old.tested
                        .trials()
                        .zip(&old.previous)
                        .find(|(other, _)| other.case == trial.case)
                });
                match known.filter(|(other, _)| !other.result.is_null()) {
                    Some((other, earlier)) => {
                        if other.result == trial.result {
                            earlier.clone()
                        } else {
                            Some(other.result.clone())
                        }
                    }
                    None => store::last(&root, &tested.skill, &trial.case).map(|last| last.result),
                }
            });
            let entry = Entry {
                previous: previous.collect(),
                history: store::history(&root, &tested.skill),
                tested,
            };
            if !entry.tested.cases.is_empty() {
                self.screens
                    .tests
                    .entries
                    .insert(entry.tested.skill.path.clone(), entry);
            }
        }
        let (entries, snapshot) = (
            &mut self.screens.tests.entries,
            &self.author.analysis.snapshot,
        );
        entries.retain(|path, _| snapshot.at(path).is_some());
        let of_cases = |entry: &Entry| {
            entry
                .tested
                .results()
                .into_iter()
                .filter(|result| result.case.is_some())
                .collect()
        };
        self.author.case_results = entries
            .iter()
            .map(|(path, entry)| (path.clone(), of_cases(entry)))
            .collect();
    }

    /// Replays what a change affects, in place of any replay under way.
    pub fn replay_after(&mut self, changed: Option<Vec<PathBuf>>) {
        let (tests, cancel) = (&mut self.screens.tests, CancellationToken::new());
        // Results from before a change must not pass for current ones while the folder is untrusted.
        let shown: Vec<_> = tests
            .entries
            .values()
            .map(|entry| entry.tested.skill.clone())
            .filter(|_| tests.is_untrusted)
            .collect();
        let changed_cases: Vec<_> = changed
            .iter()
            .flatten()
            .filter(|path| {
                !path
                    .iter()
                    .any(|part| part.to_string_lossy().ends_with("recordings"))
            })
            .cloned()
            .collect();
        for skill in
            crate::eval::affected::among(&self.author.analysis.snapshot, &shown, &changed_cases)
        {
            tests.entries.remove(&skill.path);
            self.author.case_results.remove(&skill.path);
        }
        tests.uncovered = tests
            .uncovered
            .take()
            .zip(changed)
            .map(|(old, new)| [old, new].concat());
        tests.replay = Some(cancel.clone().drop_guard());
        let job = crate::runtime::Job {
            cancel: cancel.clone(),
            ..crate::ops::toolbox::job(&self.home, Arc::new(self.config.clone()), None, drop)
        };
        let work = crate::ops::live::replay::run(
            job,
            self.author.analysis.snapshot.clone(),
            tests.uncovered.clone(),
        );
        self.in_background(work, move |app, outcome| {
            if let Some(tested) = Some(outcome)
                .filter(|_| !cancel.is_cancelled())
                .and_then(|outcome| app.attempt(outcome))
            {
                (app.screens.tests.is_untrusted, app.screens.tests.uncovered) =
                    (tested.is_none(), tested.as_ref().map(|_| Vec::new()));
                app.take_results(tested.unwrap_or_default());
            }
        });
    }

    pub fn toggle_trust(&mut self) {
        let changed = Permissions::change(&self.home, self.snapshot().root(), |permissions| {
            permissions.trusted ^= true
        });
        if let Some(permissions) = self.attempt(changed) {
            self.say(if permissions.trusted {
                "Trusted: this folder's test cases now run on every save."
            } else {
                "No longer trusted: saving runs none of this folder's code."
            });
            self.replay_after(None);
        }
    }

    pub(super) fn tests_act(&mut self, action: Action) -> bool {
        let Some((entry, case)) = self.screens.tests.selected() else {
            return false;
        };
        let (skill, case) = (
            entry.tested.skill.clone(),
            case.map(|case| entry.tested.cases[case].clone()),
        );
        match (action, case) {
            (Action::ShowTranscript, Some((_, trial))) if self.author.session.active.is_none() => {
                self.show_events(trial.events)
            }
            (Action::Open | Action::Edit, case) => {
                self.go(super::Screen::Author);
                self.author.jump(case.map_or(
                    (skill.path.clone(), crate::base::diagnostic::Pos::START),
                    |(case, _)| (case.path, case.at),
                ));
            }
            (
                Action::Compare
                | Action::Triggers
                | Action::Baseline
                | Action::Run
                | Action::RunWith,
                _,
            ) => {
                self.author.show(skill.path.clone());
                return false;
            }
            _ => return false,
        }
        true
    }
}
