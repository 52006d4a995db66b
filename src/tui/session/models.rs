//! The model picker, and what else a run depends on.

use std::sync::{Arc, Mutex};

use crate::base::config::{Permissions, WorkbenchState, abbreviate};
use crate::base::doc::{Doc, row};
use crate::base::sync::lock;
use crate::model::catalog;
use crate::tui::app::App;
use crate::tui::layers::Picker;

type Next = Arc<Mutex<Option<Box<dyn FnOnce(&mut App) + Send>>>>;

impl App {
    /// Does `then` at once if a model is chosen, and otherwise after the user has chosen one.
    pub fn with_model(&mut self, then: impl FnOnce(&mut App) + Send + 'static) {
        if self.author.session.model.is_some() {
            then(self)
        } else {
            self.choose_model(then)
        }
    }

    pub fn choose_model(&mut self, then: impl FnOnce(&mut App) + Send + 'static) {
        self.say("Looking for models…");
        let (config, next): (_, Next) = (
            self.config.clone(),
            Arc::new(Mutex::new(Some(Box::new(then)))),
        );
        self.in_background(
            async move { catalog::survey(&config).await },
            move |app, providers| {
                let typed = next.clone();
                let mut picker = Picker::new("Model")
                    .or_typed(move |app, name| app.use_model(Some(name), &typed));
                for found in &providers {
                    for name in found.models.iter().cloned() {
                        let price = catalog::price(&name, &app.config).map(|price| {
                            format!(
                                "${} in, ${} out, a million tokens",
                                price.input, price.output
                            )
                        });
                        let next = next.clone();
                        picker.add(name.clone(), price.unwrap_or_default(), move |app| {
                            app.use_model(Some(name), &next)
                        });
                    }
                }
                picker.add(
                    "none",
                    "Spend nothing; code skills and recorded tests still run",
                    move |app| app.use_model(None, &Next::default()),
                );
                for (provider, why) in providers
                    .into_iter()
                    .filter_map(|found| Some((found.provider, found.problem?)))
                {
                    picker.add(format!("{provider}/…"), why.clone(), move |app| {
                        app.warn(why)
                    });
                }
                app.notice = None;
                app.push(picker);
            },
        );
    }

    pub fn show_doctor(&mut self) {
        let Some(granted) = self.attempt(Permissions::load(&self.home, self.snapshot().root()))
        else {
            return;
        };
        let (granted, mut doc) = (serde_json::json!(granted), Doc::default());
        doc.table([
            row![Strong: "model", Plain: self.author.session.model.as_deref().unwrap_or("none chosen")],
            row![Strong: "sandbox", Plain: crate::base::sandbox::describe().unwrap_or_else(|why| why)],
            row![Strong: "config", Plain: abbreviate(&self.home.config_file())],
        ]);
        let rows = granted
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| row![Plain: name, Plain: crate::base::text::flow(value)]);
        self.page(
            "Doctor",
            doc.section("Permissions; `skilldeck permissions` changes them", rows),
        );
    }

    fn use_model(&mut self, name: Option<String>, next: &Next) {
        let usable = name.as_ref().map_or(Ok(()), |name| {
            catalog::connect(name, &self.config).map(drop)
        });
        if self.attempt(usable).is_some() {
            let picked = name.clone().unwrap_or_else(|| "none".into());
            self.attempt(
                WorkbenchState {
                    model: Some(picked),
                }
                .save(&self.home),
            );
            self.author.session.model = name;
            let next = lock(next).take();
            next.into_iter().for_each(|next| next(self));
        }
    }
}
