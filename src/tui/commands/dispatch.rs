//! Sending a task to a coding harness, once the user has seen the skills that go with it.

use crate::model::harness::Harness;
use crate::ops::dispatch::{self, Request};
use crate::tui::app::App;
use crate::tui::layers::{Picker, Prompt};
use crate::workflows::dispatch::TaskBrief;

impl App {
    pub(super) fn ask_dispatch(&mut self) {
        let about = "The change to make, with its files and how to verify it.";
        self.push(Prompt::text(
            "Dispatch",
            about,
            &self.last_task,
            App::prepare_brief,
        ));
    }

    fn prepare_brief(&mut self, task: String) {
        let snapshot = self.snapshot().clone();
        let request = Request {
            task,
            ..Request::default()
        };
        let work = |job| async move { dispatch::prepare(&job, &snapshot, request).await };
        self.start_job("choosing skills", work, App::show_brief);
    }

    /// A picker closes on Enter, so each change to the brief opens it again.
    fn show_brief(&mut self, brief: TaskBrief) {
        let mut picker = Picker::new("Skills for the task; enter ticks");
        for (index, skill) in brief.skills.iter().enumerate() {
            let tick = if skill.is_injected { 'x' } else { ' ' };
            let label = format!("[{tick}] {}", skill.name);
            let about = format!("{} tokens; {}", skill.tokens, skill.why);
            let brief = brief.clone();
            picker.add(label, about, move |app| {
                app.toggle_brief_skill(brief, index)
            });
        }
        let to_extend = brief.clone();
        picker.add("add a skill", "A local or vaulted one, by name", |app| {
            let add = |app: &mut App, name| app.add_brief_skill(to_extend, name);
            app.push(Prompt::text("Add a skill", "Its name.", "", add));
        });
        let harnesses = Harness::installed(&self.config);
        if harnesses.is_empty() {
            self.warn("No harness is on PATH: install claude, codex, opencode or gemini.");
        }
        for harness in harnesses {
            let label = format!("send to {}", harness.name);
            let brief = brief.clone();
            picker.add(label, "It may edit this project", |app| {
                app.send_brief(brief, harness)
            });
        }
        self.push(picker);
    }

    fn toggle_brief_skill(&mut self, mut brief: TaskBrief, index: usize) {
        let skill = &mut brief.skills[index];
        // One that may not be sent has no text, and `why` gives the reason.
        if skill.text.is_empty() {
            self.warn(&skill.why);
        } else {
            skill.is_injected = !skill.is_injected;
        }
        self.show_brief(brief);
    }

    fn add_brief_skill(&mut self, mut brief: TaskBrief, name: String) {
        let job = self.side_job();
        let snapshot = self.snapshot().clone();
        let work = async move {
            let added = dispatch::add_skill(&job, &snapshot, &mut brief, name).await;
            (brief, added)
        };
        self.in_background(work, |app, (brief, added)| {
            app.attempt(added);
            app.show_brief(brief);
        });
    }

    fn send_brief(&mut self, brief: TaskBrief, harness: Harness) {
        let snapshot = self.snapshot().clone();
        self.start_job(
            harness.name.clone(),
            |job| async move { dispatch::send(&job, &snapshot, &brief, &harness).await },
            |app, _| app.say("The harness has finished."),
        );
        self.show_transcript();
    }
}
