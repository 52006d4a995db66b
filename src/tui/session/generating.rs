//! Starting the generation agents, and looking things up.

use std::sync::Arc;

use super::callback;
use crate::analysis::search::introspect;
use crate::analysis::search::vectors::Vectors;
use crate::tui::app::App;
use crate::tui::layers::{Picker, Prompt};
use crate::workflows::generate::{Kind, Options};

impl App {
    pub fn generate(&mut self, kind: Kind) {
        let Some(skill) = self.saved_subject(move |app| app.generate(kind)) else {
            return;
        };
        let ways = [
            (
                "go",
                "Check the result against the skill's own cases",
                Options::default(),
            ),
            (
                "live",
                "Take a baseline first, and hold the result to it; this costs more",
                Options {
                    live: true,
                    ..Options::default()
                },
            ),
            (
                "frontmatter only",
                "Leave the body byte for byte",
                Options {
                    frontmatter_only: true,
                    ..Options::default()
                },
            ),
            (
                "start over",
                "As go, but forget an interrupted run",
                Options {
                    fresh: true,
                    ..Options::default()
                },
            ),
        ];
        let title = format!("{kind:?} {}", skill.name);
        let mut picker = Picker::new(&title);
        for (label, about, options) in ways
            .into_iter()
            .filter(|(.., options)| kind == Kind::Revise || !options.frontmatter_only)
        {
            let (skill, title) = (skill.clone(), title.to_lowercase());
            picker.add(label, about, move |app| {
                app.with_model(move |app| {
                    let snapshot = app.snapshot().clone();
                    // The file may have been saved again while the picker was open.
                    let skill = snapshot.at(&skill.path).cloned().unwrap_or(skill);
                    app.start(title, move |job| async move {
                        let proposal = kind.run(&job, &snapshot, &skill, &options).await?;
                        callback(|app| app.review(proposal))
                    });
                });
            });
        }
        self.push(picker);
    }

    pub fn introspect(&mut self) {
        self.push(Prompt::text(
            "Look up",
            "A question about skilldeck or this project.",
            "",
            |app, query| {
                let (snapshot, request) = (
                    app.snapshot().clone(),
                    introspect::Request {
                        query: Some(query.clone()),
                        ..Default::default()
                    },
                );
                app.start("search", move |job| async move {
                    let vectors = Vectors::open(None, &job.home, &job.config, &job.events)?;
                    let answer = introspect::answer(
                        &snapshot,
                        &request,
                        vectors.as_ref(),
                        Arc::new(|_| true),
                    )
                    .await?;
                    callback(move |app| app.page(&query, &introspect::doc(&answer)))
                });
            },
        ));
    }
}
