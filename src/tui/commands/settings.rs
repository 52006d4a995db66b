//! The model, the theme, skills' questions, and what a run may do.

use std::cell::Cell;
use std::rc::Rc;

use crate::base::config::{Permissions, WorkbenchState, abbreviate, expand_home};
use crate::base::doc::{Doc, row};
use crate::base::sandbox;
use crate::model::catalog::{self, Availability};
use crate::ops::settings::{self, NO_MODEL, SandboxGrants, describe_permissions};
use crate::tui::app::{App, SendCallback};
use crate::tui::layers::{Picker, Prompt};
use crate::tui::theme::Theme;

/// What to do once a model is chosen. Each row of the picker holds it, and only one takes it.
type AfterChoice = Rc<Cell<Option<SendCallback>>>;

impl App {
    /// Does `then` at once if a model is chosen, and otherwise after the user has chosen one.
    pub fn with_model(&mut self, then: impl FnOnce(&mut App) + Send + 'static) {
        if self.model.is_some() {
            then(self);
        } else {
            self.choose_model(then);
        }
    }

    /// `then` is not done if the user chooses no model.
    pub(super) fn choose_model(&mut self, then: impl FnOnce(&mut App) + Send + 'static) {
        let then: SendCallback = Box::new(then);
        self.survey_models(|app, providers| {
            app.push(app.model_picker(providers, &Rc::new(Cell::new(Some(then)))));
        });
    }

    /// Asks the providers for their models, in the background.
    pub(super) fn survey_models(
        &mut self,
        then: impl FnOnce(&mut App, Vec<Availability>) + Send + 'static,
    ) {
        self.say("Looking for models…");
        let config = self.config.clone();
        let survey = async move { catalog::survey(&config).await };
        self.in_background(survey, |app, providers| {
            app.notice = None;
            then(app, providers);
        });
    }

    fn model_picker(&self, providers: Vec<Availability>, then: &AfterChoice) -> Picker {
        let after_typed = then.clone();
        let mut picker =
            Picker::new("Model").or_typed(move |app, name| app.use_model(name, &after_typed));
        for name in providers.iter().flat_map(|found| found.models.clone()) {
            let price = match catalog::price(&name, &self.config) {
                Some(price) => format!(
                    "${} in, ${} out, a million tokens",
                    price.input, price.output
                ),
                None => String::new(),
            };
            let then = then.clone();
            picker.add(name.clone(), price, move |app| app.use_model(name, &then));
        }
        let about = "Spend nothing; code skills and recorded tests still run";
        picker.add(NO_MODEL, about, |app| app.set_model(None));
        for found in providers {
            if let Some(why) = found.problem {
                let label = format!("{}/…", found.provider);
                picker.add(label, why.clone(), move |app| app.warn(why));
            }
        }
        picker
    }

    fn use_model(&mut self, name: String, then: &AfterChoice) {
        if self
            .attempt(catalog::connect(&name, &self.config))
            .is_none()
        {
            return;
        }
        self.set_model(Some(name));
        if let Some(then) = then.take() {
            then(self);
        }
    }

    /// The choice is remembered for the workbench alone, and not for the commands.
    fn set_model(&mut self, name: Option<String>) {
        let state = WorkbenchState {
            model: Some(name.clone().unwrap_or_else(|| NO_MODEL.into())),
        };
        self.attempt(state.save(&self.home));
        self.model = name;
    }

    pub(super) fn choose_theme(&mut self) {
        let mut picker = Picker::new("Theme");
        for name in Theme::names(&self.home) {
            picker.add(name.clone(), "", move |app| app.use_theme(&name));
        }
        self.push(picker);
    }

    fn use_theme(&mut self, name: &str) {
        if let Some(theme) = self.attempt(Theme::load(name, &self.home, self.depth)) {
            self.look.theme = theme;
            self.attempt(self.home.remember("theme", name));
        }
    }

    pub(super) fn toggle_questions(&mut self) {
        self.skills_may_ask = !self.skills_may_ask;
        self.say(if self.skills_may_ask {
            "Skills can ask you questions."
        } else {
            "Skills can no longer ask you questions."
        });
    }

    pub(super) fn ask_permissions(&mut self) {
        let mut picker = Picker::new("Let this project's shell");
        picker.add("use the network", "As --allow-net", |app| {
            app.grant(|grants| grants.net = true);
        });
        picker.add("read a path", "As --allow-read", |app| {
            let about = "A file or a folder.";
            app.push(Prompt::text("Let it read", about, "", |app, path| {
                app.grant(|grants| grants.read.push(expand_home(path.as_ref())));
            }));
        });
        picker.add("see a variable", "As --allow-env", |app| {
            let about = "The name of an environment variable.";
            app.push(Prompt::text("Let it see", about, "", |app, name| {
                app.grant(|grants| grants.env.push(name));
            }));
        });
        picker.add("use your packages", "As --allow-packages", |app| {
            app.grant(|grants| grants.packages = true);
        });
        let about = "On an older kernel, other programs' too; as --allow-sockets";
        picker.add("open local sockets", about, |app| {
            app.grant(|grants| grants.sockets = true);
        });
        let about = "Where the system has none; as --allow-unsandboxed";
        picker.add("run without a sandbox", about, |app| {
            app.grant(|grants| grants.unsandboxed = true);
        });
        picker.add("reset", "Take back all that was granted", |app| {
            let reset = settings::reset_permissions(&app.home, app.snapshot().root());
            if app.attempt(reset).is_some() {
                app.replay_all_tests();
                app.show_doctor();
            }
        });
        self.push(picker);
    }

    fn grant(&mut self, choose: impl FnOnce(&mut SandboxGrants)) {
        let mut grants = SandboxGrants::default();
        choose(&mut grants);
        let granted = settings::grant(&self.home, self.snapshot().root(), &grants);
        if self.attempt(granted).is_some() {
            self.show_doctor();
        }
    }

    pub(super) fn show_doctor(&mut self) {
        let permissions = Permissions::load(&self.home, self.snapshot().root());
        let Some(permissions) = self.attempt(permissions) else {
            return;
        };
        let mut doc = Doc::default();
        doc.table([
            row![Strong: "model", Plain: self.model.as_deref().unwrap_or("none chosen")],
            row![Strong: "sandbox", Plain: sandbox::describe().unwrap_or_else(|why| why)],
            row![Strong: "config", Plain: abbreviate(&self.home.config_file())],
        ]);
        let rows = describe_permissions(&permissions)
            .into_iter()
            .map(|(name, value)| row![Plain: name, Plain: value]);
        doc.section("Permissions; `: permissions` changes them", rows);
        self.show_doc("Doctor", &doc);
    }
}
