//! The transcript pane: the foreground job's transcript, with its question underneath.

use crossterm::event::KeyEvent;
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{JobState, Transcript};
use crate::base::event::Event;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::App;
use crate::tui::layers::Prompt;
use crate::tui::widgets::{Canvas, Focus, split_top};

impl JobState {
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) {
        self.questions.drop_abandoned();
        let Some(mut question) = self.questions.lines(canvas.theme(), area) else {
            return self.draw_transcript(canvas, area, focus);
        };
        // The answer is typed on this last row.
        question.push(Line::default());
        let above = usize::from(area.height).saturating_sub(question.len());
        let (top, bottom) = split_top(area, above);
        self.draw_transcript(canvas, top, Focus::Unfocused);
        if let Some(last_row) = bottom.rows().next_back() {
            canvas.lines(bottom, question);
            self.questions.draw_answer(canvas, last_row, focus);
        }
    }

    fn draw_transcript(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) {
        if self.transcript.is_empty() && !self.is_running() {
            let text = format!(
                "Nothing has run yet. {} runs the selected skill; {} opens a saved run.",
                canvas.look.key(Action::Run),
                canvas.look.key(Action::OpenRun)
            );
            canvas.empty_state(area, text);
        }
        self.transcript.draw(canvas, area, focus);
    }

    /// Returns whether the key was part of an answer.
    pub fn answer_key(&mut self, key: KeyEvent) -> bool {
        let waiting_before = self.questions.count();
        let is_taken = self.questions.handle_key(key);
        if self.questions.count() < waiting_before {
            self.transcript.follow_end();
        }
        is_taken
    }

    /// What can be done with the job's result.
    pub fn result_hints(&self) -> Vec<ActionHint> {
        let mut hints = Vec::new();
        if let Some(run) = &self.finished_run {
            if run.can_reply() {
                hints.push(Action::Reply.hint("reply"));
            }
            hints.push(Action::SaveCase.hint("save as case"));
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
            Action::Run.hint("run"),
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

    /// Shows the events of an earlier run in place of the last job's.
    pub fn show_events(&mut self, events: Vec<Event>) {
        let job = self.shared.jobs.foreground_mut();
        if job.is_running() {
            return self.say("The transcript is in use until the job ends.");
        }
        job.finished_run = None;
        job.transcript = Transcript::default();
        for event in events {
            job.transcript.take(event);
        }
        self.show_transcript();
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
                self.say("Sent it to the terminal's clipboard.");
            }
            _ if action.is_movement() => self.transcript_mut().act(action),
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
