//! Starting tests from the workbench.

use std::sync::Arc;

use super::{JobCallback, callback};
use crate::analysis::skill::{Scope, Skill};
use crate::base::doc::Doc;
use crate::base::failure::Result;
use crate::base::stage::Proposal;
use crate::eval::estimate::Estimate;
use crate::eval::record::Journal;
use crate::eval::spending::Approval;
use crate::eval::{baseline, compare, destination, report, store, suite, triggers};
use crate::tui::app::{App, Message};
use crate::tui::author::Pane;
use crate::tui::layers::{Pager, Prompt};
use crate::tui::screens::Screen;

const RUNS: usize = 3;

fn shown(title: &'static str, doc: Doc) -> Result<JobCallback> {
    callback(move |app| app.page(title, &doc))
}

impl App {
    pub fn page(&mut self, title: &str, doc: &Doc) {
        self.push(Pager::new(title, self.look.theme.doc(doc)));
    }

    /// The selected skill, or on the Tests screen all. With `records`, the model fills in what is stale.
    pub fn run_tests(&mut self, records: bool) {
        let skills: Vec<Arc<Skill>> = match self.screens.current {
            Screen::Tests => self
                .snapshot()
                .skills()
                .filter(|skill| skill.scope == Scope::Project)
                .cloned()
                .collect(),
            _ => match self.saved_subject(move |app| app.run_tests(records)) {
                Some(skill) => vec![skill],
                None => return,
            },
        };
        let snapshot = self.snapshot().clone();
        let start = move |app: &mut App| {
            let outbox = app.outbox.clone();
            app.start("tests", move |mut job| async move {
                job.model = job.model.filter(|_| records);
                let options = suite::Options {
                    only_stale: true,
                    records,
                    ..Default::default()
                };
                let chosen = suite::chosen_cases(&snapshot, &skills, None)?;
                let estimate =
                    suite::approve(&job, &Approval::of(&job), &snapshot, &chosen, &options).await?;
                // The transcript has the estimate too, but the Tests screen does not show the transcript.
                if estimate.conversations > 0 {
                    outbox.send(Message::Then(Box::new(move |app| {
                        app.say(format!("Recording: {estimate}"))
                    })));
                }
                let tested = suite::test_cases(&job, &snapshot, chosen, &options).await?;
                callback(move |app| {
                    let results: Vec<_> = tested.iter().flat_map(suite::Tested::results).collect();
                    let stale = tested
                        .iter()
                        .flat_map(suite::Tested::trials)
                        .filter(|trial| trial.is_stale)
                        .count();
                    let hint = (stale > 0).then(|| {
                        format!(
                            "; {} records the {stale} stale with a model",
                            app.look.key(crate::tui::actions::Action::Record)
                        )
                    });
                    app.say(
                        suite::summary(&results, false)
                            .to_string()
                            .lines()
                            .last()
                            .unwrap_or_default()
                            .to_owned()
                            + &hint.unwrap_or_default(),
                    );
                    // The last run's outputs are read for the diff before this run's replace them.
                    app.take_results(tested.clone());
                    let kept = tested
                        .iter()
                        .try_for_each(|tested| store::keep(snapshot.root(), tested));
                    app.attempt(kept);
                    app.take_results(tested);
                    if app.screens.current == Screen::Author
                        && app.author.has_focus(Pane::Transcript)
                    {
                        app.author.focus(Pane::Tests);
                    }
                })
            });
        };
        if records {
            self.with_model(start)
        } else {
            start(self)
        }
    }

    /// Shows what the work may cost, and does it on a key.
    fn after_estimate(
        &mut self,
        title: &str,
        estimate: Estimate,
        work: impl FnOnce(&mut App) + 'static,
    ) {
        let lines = vec![
            self.look
                .theme
                .plain(format!("This may take {estimate}."))
                .into(),
        ];
        self.push(Pager::new(title, lines).choice('y', "go on", work));
    }

    pub fn compare(&mut self) {
        let Some(skill) = self.saved_subject(Self::compare) else {
            return;
        };
        let (snapshot, cases) = (
            self.snapshot().clone(),
            crate::analysis::cases::of(self.snapshot(), &skill),
        );
        if cases.is_empty() {
            return self.say(format!(
                "{} has no cases to compare on; `: baseline` writes some.",
                skill.name
            ));
        }
        self.with_model(move |app| {
            app.push(Prompt::text(
                format!("Compare {} with", skill.name),
                "`none` for no skill at all, or a git revision such as HEAD.",
                "none",
                move |app, against| {
                    let estimate = Estimate::of_cases(
                        &app.job(),
                        &snapshot,
                        &[(skill.clone(), cases.clone())],
                        2 * RUNS,
                    );
                    app.after_estimate("With and without", estimate, move |app| {
                        app.start("comparison", move |job| async move {
                            let options = compare::Options {
                                against: &against,
                                harness: None,
                                runs: RUNS,
                                fresh: false,
                            };
                            let found =
                                compare::compare(&job, &snapshot, &skill, cases, &options).await?;
                            Journal::close_all([&found.finished]);
                            shown("With and without", found.doc())
                        })
                    });
                },
            ))
        });
    }

    /// With no queries yet, it drafts them.
    pub fn test_triggers(&mut self) {
        let Some(skill) = self.saved_subject(Self::test_triggers) else {
            return;
        };
        let snapshot = self.snapshot().clone();
        self.with_model(move |app| {
            if triggers::file(&snapshot, &skill).is_none() {
                return app.start("drafting queries", move |job| async move {
                    let changes = vec![triggers::draft(&job, &snapshot, &skill).await?];
                    callback(move |app| {
                        app.review(Proposal {
                            title: format!("queries for {}", skill.name),
                            notes: Vec::new(),
                            changes,
                        })
                    })
                });
            }
            let Some(queries) = app.attempt(triggers::read(&snapshot, &skill, None)) else {
                return;
            };
            let catalogue = triggers::catalogue(&snapshot);
            app.after_estimate(
                "Trigger eval",
                Estimate::of_queries(&app.job(), &catalogue, queries.len() * RUNS),
                move |app| {
                    app.start("trigger eval", move |job| async move {
                        let report =
                            triggers::measure(&job, None, &snapshot, &skill, &queries, RUNS, false)
                                .await?;
                        Journal::close_all([&report.finished]);
                        shown("Trigger eval", report.doc())
                    })
                },
            );
        });
    }

    pub fn take_baseline(&mut self) {
        let Some(skill) = self.saved_subject(Self::take_baseline) else {
            return;
        };
        let snapshot = self.snapshot().clone();
        self.start("baseline", move |job| async move {
            let changes = baseline::take(&job, &snapshot, &skill, RUNS).await?.changes;
            callback(move |app| {
                app.review(Proposal {
                    title: format!("baseline of {}", skill.name),
                    notes: Vec::new(),
                    changes,
                })
            })
        });
    }

    pub fn save_as_case(&mut self) {
        let Some(run) = self.author.session.last_run.clone() else {
            return self.say("Run a skill first; a finished run can be saved as a case.");
        };
        if let Some((id, change)) = self.attempt(store::as_case(
            self.snapshot(),
            &run.skill,
            &run.input,
            &run.answers,
            &run.result,
        )) {
            self.apply(&Proposal {
                title: format!("case {id}"),
                notes: Vec::new(),
                changes: vec![change],
            });
        }
    }

    pub fn write_report(&mut self) {
        let tested: Vec<_> = self
            .screens
            .tests
            .entries
            .values()
            .map(|entry| &entry.tested)
            .collect();
        let results: Vec<_> = tested.iter().flat_map(|tested| tested.results()).collect();
        let trials: Vec<_> = tested
            .iter()
            .flat_map(|tested| tested.trials())
            .map(|trial| (format!("{} · {}", trial.skill, trial.case), trial))
            .collect();
        let page = report::page(&suite::summary(&results, false), &trials);
        let root = self.snapshot().root();
        let written = crate::base::config::own_folder(root, "tests").and_then(|folder| {
            let file = folder.join(crate::base::text::stamped("report") + ".html");
            destination::write(root, &file, page.as_bytes()).map(|()| file)
        });
        if let Some(file) = self.attempt(written) {
            self.say(format!("Wrote {}", file.display()));
        }
    }
}
