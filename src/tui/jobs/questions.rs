//! The questions that a job has asked, and the answer that is being typed.

use std::collections::VecDeque;
use std::mem;

use crossterm::event::{KeyCode, KeyEvent};
use ratatui::layout::Rect;
use ratatui::text::Line;
use tokio::sync::oneshot;

use crate::base::event::Question;
use crate::base::text;
use crate::tui::layers::Hint;
use crate::tui::theme::{PLAIN, Theme};
use crate::tui::widgets::{Canvas, Field, Focus, wrap};

const INDENT: &str = "   ";

/// A question that has no answer yet, and the channel on which its asker waits.
struct Waiting {
    question: Question,
    reply: oneshot::Sender<String>,
}

#[derive(Default)]
pub struct Questions {
    /// The first is on screen.
    waiting: VecDeque<Waiting>,
    typed: Field,
    /// The index of the choice under the cursor. Enter sends that choice if nothing is typed.
    selected_choice: usize,
}

impl Questions {
    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    pub(super) fn push(&mut self, question: Question, reply: oneshot::Sender<String>) {
        self.waiting.push_back(Waiting { question, reply });
    }

    /// Drops every question. Its closed channel tells the asker that no answer will come.
    pub(super) fn clear(&mut self) {
        *self = Self::default();
    }

    /// Drops the questions whose asker has gone, as after a time limit.
    pub(super) fn drop_abandoned(&mut self) {
        // What was chosen or typed for one question must not answer the next, which may be a grant.
        if self.waiting.front().is_some_and(|it| it.reply.is_closed()) {
            self.typed = Field::default();
            self.selected_choice = 0;
        }
        self.waiting.retain(|waiting| !waiting.reply.is_closed());
    }

    fn current(&self) -> Option<&Question> {
        self.waiting.front().map(|waiting| &waiting.question)
    }

    /// Returns whether the key was part of an answer.
    pub(super) fn handle_key(&mut self, key: KeyEvent) -> bool {
        let Some(question) = self.current() else {
            return false;
        };
        let choice_count = question.choices.len();
        match key.code {
            KeyCode::Up if choice_count > 0 => {
                self.selected_choice = (self.selected_choice + choice_count - 1) % choice_count;
            }
            KeyCode::Down if choice_count > 0 => {
                self.selected_choice = (self.selected_choice + 1) % choice_count;
            }
            KeyCode::Enter => self.submit(),
            // These keep their usual meaning, so that the user can stop the run, change panes or
            // scroll the transcript before answering.
            KeyCode::Esc
            | KeyCode::Tab
            | KeyCode::BackTab
            | KeyCode::Up
            | KeyCode::Down
            | KeyCode::PageUp
            | KeyCode::PageDown => return false,
            _ => {
                self.typed.key(key);
            }
        }
        true
    }

    pub fn paste(&mut self, text: &str) {
        if !self.waiting.is_empty() {
            self.typed.paste_lines(text);
        }
    }

    /// Sends the typed text or, if there is none, the selected choice. A closed question stays on
    /// screen if the text matches none of its choices. The text is cleared either way.
    fn submit(&mut self) {
        let typed = mem::take(&mut self.typed).text_with_line_ends();
        let Some(question) = self.current() else {
            return;
        };
        let answer = match question.choices.get(self.selected_choice) {
            Some(choice) if typed.is_empty() => Some(choice.clone()),
            _ => question.interpret(&typed),
        };
        if let Some(answer) = answer
            && let Some(waiting) = self.waiting.pop_front()
        {
            // The asker may have gone since the last frame.
            let _ = waiting.reply.send(answer);
            self.selected_choice = 0;
        }
    }

    /// The keys for answering, if there is a question.
    pub fn hints(&self) -> Option<Vec<Hint>> {
        let question = self.current()?;
        let mut hints = vec![Hint::new("enter", "answer")];
        if !question.choices.is_empty() {
            hints.push(Hint::new("↑↓", "choose"));
        }
        hints.push(Hint::new("tab", "look around"));
        hints.push(Hint::new("esc", "stop the run"));
        Some(hints)
    }

    /// The current question and its choices. The message is cut, with a warning, to leave room in
    /// `area` for all the choices and one row for the answer.
    pub(super) fn lines(&self, theme: &Theme, area: Rect) -> Option<Vec<Line<'static>>> {
        let question = self.current()?;
        let width = usize::from(area.width);
        let mut lines = self.message_lines(question, theme, width);
        let choices = self.choice_lines(question, theme, width);
        let room = usize::from(area.height).saturating_sub(choices.len() + 1);
        if lines.len() > room {
            // The warning takes the last row.
            let kept = room.saturating_sub(1);
            let hidden = text::count(lines.len() - kept, "more line");
            let warning = format!("{INDENT}… and {hidden} not shown; enlarge the terminal");
            lines.truncate(kept);
            lines.push(theme.span("status.warning", warning).into());
        }
        lines.extend(choices);
        Some(lines)
    }

    /// `? ASKER asks (2 more waiting): MESSAGE`, wrapped to `width`.
    fn message_lines(
        &self,
        question: &Question,
        theme: &Theme,
        width: usize,
    ) -> Vec<Line<'static>> {
        let others = match self.count() - 1 {
            0 => String::new(),
            more => format!(" ({more} more waiting)"),
        };
        let mut message = question.message.lines().map(|line| theme.strong(line));
        let mut first = vec![
            theme.span("ui.changed", format!(" ? {} asks", question.asker)),
            theme.dim(format!("{others}: ")),
        ];
        first.extend(message.next());
        let mut lines = wrap(first.into(), width, INDENT.len());
        for line in message {
            lines.extend(wrap(vec![INDENT.into(), line].into(), width, INDENT.len()));
        }
        lines
    }

    /// The numbered choices side by side, wrapped to `width`.
    fn choice_lines(&self, question: &Question, theme: &Theme, width: usize) -> Vec<Line<'static>> {
        if question.choices.is_empty() {
            return Vec::new();
        }
        let mut spans = Vec::new();
        for (index, choice) in question.choices.iter().enumerate() {
            let is_chosen = index == self.selected_choice && self.typed.text().is_empty();
            let style = if is_chosen { "ui.cursor" } else { PLAIN };
            // No-break spaces keep each choice on one row.
            let label = format!("{} {choice}", index + 1).replace(' ', "\u{a0}");
            spans.extend([INDENT.into(), theme.span(style, label)]);
        }
        wrap(spans.into(), width, INDENT.len())
    }

    pub(super) fn draw_answer(&self, canvas: &mut Canvas, row: Rect, focus: Focus) {
        let label = canvas.theme().accent(" › ");
        self.typed.draw(canvas, row, label, "", focus);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(questions: &mut Questions) -> oneshot::Receiver<String> {
        let question = Question {
            asker: "a".into(),
            message: "May it?".into(),
            choices: vec!["no".into(), "always".into()],
            closed: true,
        };
        let (reply, answer) = oneshot::channel();
        questions.push(question, reply);
        answer
    }

    #[test]
    fn the_choice_for_an_abandoned_question_does_not_answer_the_next() {
        let mut questions = Questions::default();
        let first = ask(&mut questions);
        let mut second = ask(&mut questions);
        questions.handle_key(KeyCode::Down.into());
        drop(first);
        questions.drop_abandoned();
        questions.handle_key(KeyCode::Enter.into());
        assert_eq!(second.try_recv().unwrap(), "no");
    }
}
