//! Holding a conversation with a skill: its turns, and taking it up again.

use std::path::{Path, PathBuf};

use crate::base::config::Trust;
use crate::base::failure::{Failure, Kind};
use crate::base::text::excerpt;
use crate::ops::conversation::{self, Conversation, Stage, Summary};
use crate::runtime::{Job, log, runs_as_code};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::jobs::{Chat, JobId, JobState, Transcript};
use crate::tui::layers::{FormValues, Picker};

/// The most saved runs that the picker lists.
const MAX_SAVED_RUNS: usize = 500;

impl App {
    /// Adds a job for it, which does not run yet.
    pub(super) fn add_conversation(&mut self, conversation: Conversation) -> JobId {
        let skill = conversation.skill(self.snapshot());
        let takes_replies = skill.is_ok_and(|skill| !runs_as_code(&skill));
        let events = conversation.events();
        let mut job = JobState::titled(&conversation.opening().name(&conversation.title()));
        job.figures.take_all(&events);
        job.transcript = if takes_replies || conversation.stage() != Stage::New {
            Transcript::of_conversation(events)
        } else {
            Transcript::default().with_past(events)
        };
        job.chat = Some(Chat {
            made_files: count_made_files(&conversation),
            conversation,
            takes_replies,
            own_model: None,
            is_outdated: false,
            is_restarting: false,
        });
        self.shared.jobs.add(job)
    }

    pub(super) fn chat_mut(&mut self, id: JobId) -> Option<&mut Chat> {
        self.shared.jobs.get_mut(id)?.chat.as_mut()
    }

    /// The foreground job's. If it has none, the user is told.
    pub(super) fn shown_conversation(&mut self) -> Option<Conversation> {
        let chat = self.shared.jobs.foreground().chat.as_ref();
        let conversation = chat.map(|chat| chat.conversation.clone());
        if conversation.is_none() {
            let [run, open] = [Action::Run, Action::OpenRun].map(|action| self.look.key(action));
            self.say(format!(
                "No conversation is open; {run} starts one, and {open} opens one."
            ));
        }
        conversation
    }

    pub fn start_composing(&mut self) {
        self.go_to_transcript();
        if self.shared.jobs.foreground().takes_messages() {
            self.composer_mut().is_left = false;
            self.transcript_mut().follow_end();
        } else if self.shown_conversation().is_some() {
            self.say("That run takes no reply: its skill is code, or is gone.");
        }
    }

    /// Sends what is in the composer, under the skill as it is saved.
    pub fn send_message(&mut self) {
        let Some(conversation) = self.shown_conversation() else {
            return;
        };
        let job = self.shared.jobs.foreground();
        if job.is_running() {
            return self
                .say("The model is still at work. Your message stays here until it is done.");
        }
        if job.composer.text.text().trim().is_empty() && conversation.stage() == Stage::Answered {
            return;
        }
        let id = self.shared.jobs.foreground_id();
        let send = move |app: &mut App| {
            app.show_job(id);
            let (job, history) = app.shared.jobs.foreground_and_history();
            let text = Some(job.composer.take(history));
            app.send_turn(id, text.filter(|text| !text.trim().is_empty()));
        };
        if let Ok(skill) = conversation.skill(self.snapshot())
            && self
                .selected_skill()
                .is_some_and(|it| it.path == skill.path)
        {
            self.with_saved_skill(move |app, _| send(app));
        } else {
            send(self);
        }
    }

    /// With no text, a turn that was cut short goes on.
    pub(super) fn send_turn(&mut self, id: JobId, text: Option<String>) {
        let snapshot = self.snapshot().clone();
        let Some(chat) = self.chat_mut(id) else {
            return;
        };
        chat.is_outdated = false;
        let conversation = chat.conversation.clone();
        if chat.takes_replies && chat.own_model.is_none() && self.model.is_none() {
            return self.choose_model_for(id, text);
        }
        let skill = match conversation.skill(&snapshot) {
            Ok(skill) => skill,
            Err(failure) => return self.hand_back(id, text, &failure),
        };
        if conversation.stage() == Stage::New {
            let opening = conversation.opening();
            let values = FormValues {
                args: opening.args,
                request: text.clone().or(opening.request),
            };
            self.run_forms.insert(skill.name.clone(), values);
        }
        if let Some(job) = self.shared.jobs.get_mut(id) {
            job.transcript.follow_end();
        }
        let is_code = runs_as_code(&skill);
        let work = move |job: Job| async move {
            let steps_before = conversation.steps();
            let outcome = conversation
                .send(&job, &snapshot, skill, Trust::Local, text.clone())
                .await;
            match outcome {
                Err(failure) if failure.kind == Kind::Cancelled => Err(failure),
                outcome => Ok(EndedTurn {
                    failure: outcome.err(),
                    was_sent: is_code || conversation.steps() > steps_before,
                    made_files: count_made_files(&conversation),
                    text,
                }),
            }
        };
        self.run_job(id, self.job_reporting_to(id), work, move |app, ended| {
            app.turn_ended(id, ended)
        });
    }

    /// The message waits in the composer, in case no model is chosen.
    fn choose_model_for(&mut self, id: JobId, text: Option<String>) {
        if let Some(job) = self.shared.jobs.get_mut(id) {
            job.composer.set(text.as_deref().unwrap_or_default());
        }
        self.choose_model(move |app| {
            if let Some(job) = app.shared.jobs.get_mut(id) {
                job.composer.set("");
            }
            app.send_turn(id, text);
        });
    }

    fn turn_ended(&mut self, id: JobId, ended: EndedTurn) {
        if let Some(chat) = self.chat_mut(id) {
            chat.made_files = ended.made_files;
            chat.is_restarting = false;
        }
        self.rings_bell |= !self.is_terminal_in_front;
        match ended.failure {
            Some(failure) if !ended.was_sent => self.hand_back(id, ended.text, &failure),
            // Code needs one only if it calls a markdown skill.
            Some(failure) if failure.kind == Kind::NoModel => self.choose_model_for(id, ended.text),
            // The transcript shows any other failure where it happened.
            _ => {}
        }
    }

    /// Puts a message that could not be sent back in the composer.
    fn hand_back(&mut self, id: JobId, text: Option<String>, failure: &Failure) {
        if let (Some(job), Some(text)) = (self.shared.jobs.get_mut(id), text) {
            job.composer.set(&(text + &job.composer.text.text()));
        }
        self.warn(failure);
    }

    /// A turn that is under way keeps the skill that it began with, up to its next question.
    pub fn note_changes_in_conversations(&mut self, changed: &[impl AsRef<Path>]) {
        let running = self.shared.jobs.all().filter(|(_, job)| job.is_running());
        for id in running.map(|(id, _)| id).collect::<Vec<_>>() {
            if let Some(chat) = self.chat_mut(id) {
                chat.is_outdated |= changed
                    .iter()
                    .any(|path| chat.conversation.depends_on(path.as_ref()));
            }
            self.restart_if_outdated(id);
        }
    }

    /// Has a waiting question asked again under the changed skill, so that the answer goes to that.
    /// No model is called for it.
    pub fn restart_if_outdated(&mut self, id: JobId) {
        if let Some(job) = self.shared.jobs.get_mut(id)
            && let Some(chat) = &mut job.chat
            && chat.is_outdated
            && job.questions.count() > 0
            && chat.conversation.stage() == Stage::Asking
        {
            chat.is_restarting = true;
            job.stop();
        }
    }

    /// Call when a job has been stopped. Returns whether it goes on.
    pub fn go_on_if_restarting(&mut self, id: JobId) -> bool {
        let Some(chat) = self.chat_mut(id) else {
            return false;
        };
        chat.made_files = count_made_files(&chat.conversation);
        let is_restarting = std::mem::take(&mut chat.is_restarting);
        if is_restarting {
            self.send_turn(id, None);
        }
        is_restarting
    }

    pub(super) fn choose_saved_run(&mut self) {
        let root = self.snapshot().root().to_owned();
        let listing = async move { conversation::list(&root, MAX_SAVED_RUNS) };
        self.in_background(listing, App::show_saved_runs);
    }

    fn show_saved_runs(&mut self, mut runs: Vec<Summary>) {
        if runs.is_empty() {
            let key = self.look.key(Action::Run);
            return self.say(format!(
                "No run has been saved in this project yet; {key} starts one."
            ));
        }
        // Conversations come before the logs of tests and the like.
        runs.sort_by_key(|run| run.opening.is_none());
        let mut picker = Picker::new("Saved runs");
        for run in runs {
            let label = match run.request.trim() {
                "" => run.title.clone(),
                request => excerpt(request, 48),
            };
            let name = run.name();
            let path = run.path.clone();
            let item = picker.add(label, name, move |app| app.open_saved_run(path));
            item.key = run.when();
            item.hidden_words = format!("{} {}", run.request, run.words).to_lowercase();
        }
        self.push(picker);
    }

    fn open_saved_run(&mut self, file: PathBuf) {
        let is_it = |job: &JobState| {
            job.chat
                .as_ref()
                .is_some_and(|it| it.conversation.is_all_of(&file))
        };
        let open = self
            .shared
            .jobs
            .all()
            .find(|(_, job)| is_it(job))
            .map(|(id, _)| id);
        if let Some(id) = open {
            return self.show_job(id);
        }
        let read = async move { Ok((log::load(&file)?, file)) };
        self.try_in_background(read, |app, (saved, file)| {
            if saved.header.opening.is_none() || !conversation::is_own(&app.home, &file) {
                return app.show_events(&saved.header.title, saved.events());
            }
            let resumed = Conversation::resume(&app.home, app.snapshot().root(), &file, saved);
            let Some(conversation) = app.attempt(resumed) else {
                return;
            };
            if let Ok(skill) = conversation.skill(app.snapshot())
                && app.is_on_author_screen()
            {
                app.show_file(skill.path.clone());
            }
            let id = app.add_conversation(conversation);
            app.show_job(id);
        });
    }
}

/// A turn that was not stopped. One that failed is no failed job.
struct EndedTurn {
    text: Option<String>,
    failure: Option<Failure>,
    /// Whether the message got as far as the model's history.
    was_sent: bool,
    made_files: usize,
}

fn count_made_files(conversation: &Conversation) -> usize {
    conversation.scratch().map_or(0, |it| it.made_files().len())
}
