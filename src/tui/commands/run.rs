//! Starting a run of a skill, and previewing its prompt.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::text::Line;
use serde_json::Value;

use crate::analysis::cascade::Cascade;
use crate::analysis::skill::directives;
use crate::analysis::skill::{self, Skill};
use crate::model;
use crate::ops::conversation::{self, Conversation, Folder, Opening, Stage};
use crate::ops::run::{self, Request};
use crate::runtime::{Input, runs_as_code};
use crate::tui::app::App;
use crate::tui::layers::{Form, FormSpec, FormValues, Pager};

/// What each skill was last asked, by its name.
pub type RunForms = HashMap<String, FormValues>;

/// Where new runs work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RunFolder {
    Scratch,
    Project,
}

impl RunFolder {
    fn for_new_run(self) -> Folder {
        match self {
            Self::Scratch => conversation::new_folder(),
            Self::Project => Folder::Project,
        }
    }
}

impl App {
    /// Repeats the selected skill's last request, or asks for a first one.
    pub(super) fn run_again(&mut self) {
        self.with_saved_skill(|app, skill| match app.last_input_of(&skill) {
            Some(values) => app.start_run(&skill, values),
            None if runs_as_code(&skill) && !has_properties(&app.params_of(&skill)) => {
                app.start_run(&skill, FormValues::default());
            }
            None => app.ask_for_run(skill),
        });
    }

    pub(super) fn run_anew(&mut self) {
        self.with_saved_skill(App::ask_for_run);
    }

    /// From this sitting, or else from the skill's last saved conversation.
    fn last_input_of(&self, skill: &Skill) -> Option<FormValues> {
        if let Some(values) = self.run_forms.get(&skill.name) {
            return Some(values.clone());
        }
        let reference = conversation::reference_of(skill);
        let last = conversation::last_with(&self.home, self.snapshot().root(), Some(&reference));
        let Opening { args, request, .. } = last.ok()?.opening;
        Some(FormValues { args, request })
    }

    fn params_of(&self, skill: &Arc<Skill>) -> Value {
        let cascade = Cascade::resolve(self.snapshot(), skill);
        cascade.get("params").cloned().unwrap_or_default()
    }

    /// A request in words is written in the composer, and arguments in a form.
    fn ask_for_run(&mut self, skill: Arc<Skill>) {
        if runs_as_code(&skill) || has_properties(&self.params_of(&skill)) {
            return self.ask_for_input(skill, "Run", App::start_run);
        }
        let last = self.last_input_of(&skill).and_then(|values| values.request);
        self.open_conversation(&skill, Value::Null);
        // Up brings the last request back.
        self.shared.jobs.add_to_history(last.unwrap_or_default());
    }

    fn ask_for_input(
        &mut self,
        skill: Arc<Skill>,
        verb: &str,
        then: fn(&mut App, &Arc<Skill>, FormValues),
    ) {
        let spec = FormSpec {
            title: format!("{verb} {}", skill.name),
            params: self.params_of(&skill),
            asks_for_request: skill.kind() == skill::Kind::Markdown,
            initial: self.last_input_of(&skill).unwrap_or_default(),
        };
        self.push(Form::new(spec, move |app, values| {
            then(app, &skill, values)
        }));
    }

    fn start_run(&mut self, skill: &Arc<Skill>, values: FormValues) {
        self.open_conversation(skill, values.args);
        self.send_turn(self.shared.jobs.foreground_id(), values.request);
    }

    fn open_conversation(&mut self, skill: &Skill, args: Value) {
        let opening = Opening {
            reference: conversation::reference_of(skill),
            args,
            folder: self.run_folder.for_new_run(),
            ..Opening::default()
        };
        let conversation =
            Conversation::new(&self.home, self.snapshot().root(), &skill.name, opening);
        let id = self.add_conversation(conversation);
        self.show_job(id);
    }

    /// A conversation that has begun stays where it is.
    pub(super) fn toggle_run_folder(&mut self) {
        let (folder, remark) = match self.run_folder {
            RunFolder::Scratch => (
                RunFolder::Project,
                "New runs work in the project, and can change its files.",
            ),
            RunFolder::Project => (RunFolder::Scratch, "New runs work in a scratch folder."),
        };
        self.run_folder = folder;
        let job = self.shared.jobs.foreground();
        if let Some(chat) = &job.chat
            && job.transcript.is_empty()
            && !job.is_running()
            && chat.conversation.stage() == Stage::New
        {
            chat.conversation.work_in(folder.for_new_run());
        }
        self.say(remark);
    }

    pub(super) fn show_prompt(&mut self, skill: Arc<Skill>) {
        let takes_request =
            skill.kind() == skill::Kind::Markdown && directives::takes_request(&skill);
        if takes_request || has_properties(&self.params_of(&skill)) {
            self.ask_for_input(skill, "The prompt of", App::preview_prompt);
        } else {
            self.preview_prompt(&skill, FormValues::default());
        }
    }

    fn preview_prompt(&mut self, skill: &Arc<Skill>, values: FormValues) {
        let input = Input {
            args: values.args,
            request: values.request,
            ..Input::default()
        };
        let request = Request::new(skill.clone(), input);
        let job = self.side_job();
        let snapshot = self.snapshot().clone();
        let preview = async move { run::preview(&job, &snapshot, request).await };
        self.try_in_background(preview, |app, prompt| app.show_model_request(&prompt));
    }

    fn show_model_request(&mut self, request: &model::Request) {
        let theme = &self.look.theme;
        let mut lines = Vec::new();
        for section in request.sections() {
            lines.push(theme.accent(&section.title).into());
            for line in section.text.lines() {
                lines.push(theme.plain(line).into());
            }
            lines.push(Line::default());
        }
        self.push(Pager::new("What the model would get", lines));
    }
}

fn has_properties(params: &Value) -> bool {
    let properties = params.get("properties").and_then(Value::as_object);
    properties.is_some_and(|properties| !properties.is_empty())
}
