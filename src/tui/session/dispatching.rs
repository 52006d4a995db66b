//! Sending a task to a coding harness, once the user has seen the skills that go with it.

use super::callback;
use crate::model::harness::Harness;
use crate::tui::app::App;
use crate::tui::layers::{Picker, Prompt};
use crate::workflows::dispatch::{self, Brief};

impl App {
    pub fn dispatch(&mut self) {
        self.push(Prompt::text(
            "Dispatch",
            "The change to make, with its files and how to verify it.",
            self.screens.discover.task(),
            |app, task| {
                let snapshot = app.snapshot().clone();
                app.start("choosing skills", move |job| async move {
                    let knowledge = dispatch::choose(
                        &job,
                        &snapshot,
                        &task,
                        &[],
                        (dispatch::MOST_SKILLS, dispatch::TOKEN_BUDGET),
                    )
                    .await?;
                    callback(|app| {
                        app.show_brief(Brief {
                            task,
                            knowledge,
                            role: "implement".into(),
                            ..Brief::default()
                        })
                    })
                });
            },
        ));
    }

    fn show_brief(&mut self, brief: Brief) {
        let (mut picker, harnesses) = (
            Picker::new("Skills for the task; enter ticks"),
            Harness::installed(&self.config),
        );
        for (index, known) in brief.knowledge.iter().enumerate() {
            let (mut brief, label) = (
                brief.clone(),
                format!(
                    "[{}] {}",
                    if known.is_injected { 'x' } else { ' ' },
                    known.name
                ),
            );
            picker.add(
                label,
                format!("{} tokens; {}", known.tokens, known.why),
                move |app| {
                    let known = &mut brief.knowledge[index];
                    if known.text.is_empty() {
                        app.warn(&known.why)
                    } else {
                        known.is_injected ^= true
                    }
                    app.show_brief(brief);
                },
            );
        }
        let mut longer = brief.clone();
        picker.add("add a skill", "A local or vaulted one, by name", |app| {
            app.push(Prompt::text("Add a skill", "Its name.", "", |app, name| {
                let (job, snapshot) = (app.job(), app.snapshot().clone());
                app.in_background(
                    async move { dispatch::choose(&job, &snapshot, "", &[name], (1, 0)).await },
                    |app, found| {
                        longer
                            .knowledge
                            .extend(app.attempt(found).into_iter().flatten());
                        app.show_brief(longer);
                    },
                );
            }))
        });
        if harnesses.is_empty() {
            self.warn("No harness is on PATH: install claude, codex, opencode or gemini.");
        }
        for harness in harnesses {
            let brief = brief.clone();
            picker.add(
                format!("send to {}", harness.name),
                "It may edit this project",
                move |app| {
                    let snapshot = app.snapshot().clone();
                    app.start(harness.name.clone(), move |job| async move {
                        brief
                            .send(&job, &snapshot, &harness)
                            .await
                            .and_then(|_| callback(|app| app.say("The harness has finished.")))
                    });
                    app.show_transcript();
                },
            );
        }
        self.push(picker);
    }
}
