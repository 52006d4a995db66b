//! The transcript pane: where it is, which job it shows, and what its keys do.

use super::{JobId, JobState, Transcript};
use crate::base::event::Event;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::App;
use crate::tui::layers::Prompt;

impl JobState {
    /// What can be done with the job's conversation.
    pub fn conversation_hints(&self) -> Vec<ActionHint> {
        let mut hints = Vec::new();
        if self.takes_messages() {
            let label = if self.questions.count() > 0 {
                "answer"
            } else {
                "reply"
            };
            hints.push(Action::Reply.hint(label));
        }
        let Some(chat) = &self.chat else {
            return hints;
        };
        if chat.made_files > 0 {
            hints.push(Action::MadeFiles.hint("files"));
        }
        if chat.takes_replies && !self.transcript.is_empty() {
            hints.push(Action::Branch.hint("go back"));
        }
        if chat.conversation.has_result() {
            hints.push(Action::SaveCase.hint("save as case"));
        }
        if chat.takes_replies {
            hints.push(Action::SideBySide.hint("compare"));
        }
        hints
    }

    /// What can be done in any transcript.
    pub fn transcript_hints() -> Vec<ActionHint> {
        vec![
            Action::Open.hint("fold"),
            Action::Search.hint("search"),
            Action::Copy.hint("copy"),
            Action::Zoom.hint("zoom"),
            Action::Run.hint("run again"),
        ]
    }
}

impl App {
    /// The foreground job's transcript.
    pub fn transcript_mut(&mut self) -> &mut Transcript {
        &mut self.shared.jobs.foreground_mut().transcript
    }

    pub fn transcript_has_focus(&self) -> bool {
        self.shared.is_transcript_docked || self.is_in_transcript_pane()
    }

    /// Gives the keys to the transcript: in its pane on the Author screen, or docked under another.
    pub fn show_transcript(&mut self) {
        if self.is_on_author_screen() {
            self.focus_transcript_pane();
        } else {
            self.shared.is_transcript_docked = true;
            self.select_transcript_tab();
        }
    }

    pub fn undock_transcript(&mut self) {
        self.shared.is_transcript_docked = false;
    }

    /// Goes to a question that waits, whichever job has it, or else to the foreground job.
    pub fn go_to_transcript(&mut self) {
        let jobs = &mut self.shared.jobs;
        if jobs.foreground().questions.count() == 0
            && let Some((id, _)) = jobs.asking()
        {
            jobs.show(id);
        }
        if jobs.foreground().questions.count() > 0 {
            jobs.foreground_mut().composer.is_left = false;
        }
        self.show_transcript();
    }

    /// Shows the events of an earlier run.
    pub fn show_events(&mut self, title: &str, events: Vec<Event>) {
        let mut job = JobState::titled(title);
        job.figures.take_all(&events);
        job.transcript = Transcript::default().with_past(events);
        let id = self.shared.jobs.add(job);
        self.show_job(id);
    }

    /// Puts a job in the foreground, and gives the keys to its transcript.
    pub fn show_job(&mut self, id: JobId) {
        self.shared.jobs.show(id);
        self.show_transcript();
    }

    /// The same, with the keys in its composer only if a question waits.
    pub fn look_at_job(&mut self, id: JobId) {
        self.show_job(id);
        let job = self.shared.jobs.foreground_mut();
        job.composer.is_left = job.questions.count() == 0;
    }

    /// Scrolls a long question, or else moves in the transcript.
    pub fn move_in_transcript(&mut self, action: Action) {
        let job = self.shared.jobs.foreground_mut();
        if !job.questions.scroll(action) {
            job.transcript.act(action);
        }
    }

    /// Returns whether the action means something in the transcript, which must have the focus.
    pub fn act_in_transcript(&mut self, action: Action) -> bool {
        match action {
            Action::Back | Action::NextPane | Action::PreviousPane | Action::ShowTranscript => {
                if !self.shared.is_transcript_docked {
                    return false;
                }
                self.undock_transcript();
            }
            Action::Search => self.ask_transcript_search(),
            Action::SearchNext => self.find_in_transcript(),
            Action::Copy => {
                self.clipboard = self.transcript_mut().selected_text();
                self.say(match self.clipboard {
                    Some(_) => "Sent it to the terminal's clipboard.",
                    None => "Select a line to copy first.",
                });
            }
            Action::Reply if self.shared.jobs.foreground().takes_messages() => {
                self.start_composing()
            }
            _ if action.is_movement() => self.move_in_transcript(action),
            _ => return false,
        }
        true
    }

    fn ask_transcript_search(&mut self) {
        self.push(Prompt::new(
            "Search the transcript",
            "Arguments and results of folded calls are searched too.",
            "",
            |text| {
                let query = text.to_owned();
                Ok(Box::new(|app| {
                    app.transcript_mut().query = query;
                    app.find_in_transcript();
                }))
            },
        ));
    }

    fn find_in_transcript(&mut self) {
        if !self.transcript_mut().find_next() {
            self.say("No match.");
        }
    }
}
