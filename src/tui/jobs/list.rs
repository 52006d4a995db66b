//! The list of jobs, and stopping them.

use super::JobState;
use crate::base::text::{count, excerpt};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::Picker;

impl JobState {
    /// What it is doing, and what it is about.
    pub fn state_in_words(&self) -> String {
        let mut parts = vec![match (self.questions.current(), self.progress) {
            (Some(question), _) => format!("? {}", excerpt(&question.message, 60)),
            (None, _) if !self.is_running() => "ended".to_owned(),
            (None, Some(progress)) => format!("▶ {} of {}", progress.done, progress.total),
            (None, None) => "▶ running".to_owned(),
        }];
        // Branches differ only in their later turns.
        let last_turn = self
            .chat
            .as_ref()
            .and_then(|chat| chat.conversation.user_turns().pop());
        parts.extend(
            last_turn
                .map(|turn| excerpt(&turn.text, 40))
                .filter(|text| !text.is_empty()),
        );
        if self.figures.usage.tokens() > 0 {
            parts.push(self.figures.usage.to_string());
        }
        parts.join(" · ")
    }

    /// Whether ending it now would lose something that was paid for. A conversation that waits at a
    /// question can go on from there.
    fn has_paid_work_under_way(&self) -> bool {
        match &self.chat {
            Some(chat) if chat.takes_replies => self.questions.count() == 0,
            _ => self.figures.usage.tokens() > 0,
        }
    }
}

impl App {
    pub fn list_jobs(&mut self) {
        let mut jobs: Vec<_> = self.shared.jobs.all().collect();
        if jobs.is_empty() {
            let key = self.look.key(Action::Run);
            return self.say(format!(
                "Nothing has run yet; {key} runs the selected skill."
            ));
        }
        jobs.sort_by_key(|(_, job)| (job.questions.count() == 0, !job.is_running()));
        let mut picker = Picker::new("Jobs");
        for (id, job) in jobs {
            picker.add(&job.title, job.state_in_words(), move |app| {
                app.look_at_job(id)
            });
        }
        self.push(picker);
    }

    /// Stops the foreground job, or else asks which to stop. Returns false if none is running.
    pub fn interrupt_job(&mut self) -> bool {
        let jobs = &mut self.shared.jobs;
        if jobs.foreground().is_running() {
            jobs.foreground_mut().stop();
            return true;
        }
        if jobs.running().next().is_none() {
            return false;
        }
        let mut picker = Picker::new("Stop");
        for (id, job) in jobs.all().filter(|(_, job)| job.is_running()) {
            picker.add(&job.title, job.state_in_words(), move |app| {
                if let Some(job) = app.shared.jobs.get_mut(id) {
                    job.stop();
                }
            });
        }
        self.push(picker);
        true
    }

    /// Does `quit` at once, or after asking if that would end paid work.
    pub fn unless_work_is_lost(&mut self, quit: fn(&mut App)) {
        let running = self.shared.jobs.running();
        let paid = running.filter(|job| job.has_paid_work_under_way()).count();
        if paid == 0 {
            return quit(self);
        }
        let list = self.look.key(Action::Jobs);
        let text = format!(
            "Quitting stops {} with a model at work; {list} lists the jobs.",
            count(paid, "job")
        );
        self.push(
            self.text_pager("Still running", text)
                .choice('q', "stop and quit", quit),
        );
    }
}
