//! The questions that a job has asked, and what is chosen of the first.

use std::collections::{BTreeSet, VecDeque};

use ratatui::layout::Rect;
use ratatui::text::Line;
use tokio::sync::oneshot;

use super::transcript::diff_line;
use crate::base::event::{Question, Subject};
use crate::base::text::count;
use crate::tui::actions::Action;
use crate::tui::layers::scrolled;
use crate::tui::theme::{PLAIN, Theme};
use crate::tui::widgets::{Canvas, List, markdown, split_top, wrap};

/// The choices leave the message this many rows, if it needs them.
const MIN_MESSAGE_ROWS: usize = 3;

/// A question that has no answer yet, and the channel on which its asker waits. What is chosen
/// belongs to it alone, so that it can never answer the next, which may be a grant.
struct Waiting {
    question: Question,
    reply: oneshot::Sender<String>,
    /// Enter sends the choice under its cursor, if nothing is typed or ticked.
    choices: List,
    ticked: BTreeSet<usize>,
    /// The message as it was last laid out, and for what width.
    lines: Vec<Line<'static>>,
    width: usize,
    /// The first of those lines that is in view, and how many are.
    top: usize,
    page: usize,
}

#[derive(Default)]
pub struct Questions {
    /// The first is on screen.
    waiting: VecDeque<Waiting>,
}

impl Questions {
    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    pub fn current(&self) -> Option<&Question> {
        self.waiting.front().map(|waiting| &waiting.question)
    }

    pub(super) fn push(&mut self, question: Question, reply: oneshot::Sender<String>) {
        self.waiting.push_back(Waiting {
            question,
            reply,
            choices: List::default(),
            ticked: BTreeSet::new(),
            lines: Vec::new(),
            width: 0,
            top: 0,
            page: 0,
        });
    }

    /// For a job that is being stopped.
    pub(super) fn clear(&mut self) {
        self.waiting.clear();
    }

    /// Drops the questions whose asker has gone, as after a time limit.
    pub(super) fn drop_abandoned(&mut self) {
        self.waiting.retain(|waiting| !waiting.reply.is_closed());
    }

    /// Moves among the choices, round the ends. Returns whether there are any.
    pub(super) fn choose(&mut self, step: isize) -> bool {
        match self.waiting.front_mut() {
            Some(Waiting {
                question, choices, ..
            }) if !question.choices.is_empty() => {
                let total = question.choices.len();
                choices.selected = (choices.selected + total).wrapping_add_signed(step) % total;
                true
            }
            _ => false,
        }
    }

    /// Ticks the choice under the cursor, or unticks it. Returns whether the question takes that.
    pub(super) fn tick(&mut self) -> bool {
        let Some(waiting) = self.waiting.front_mut() else {
            return false;
        };
        let takes_it = waiting.question.takes_several && !waiting.question.choices.is_empty();
        if takes_it && !waiting.ticked.remove(&waiting.choices.selected) {
            waiting.ticked.insert(waiting.choices.selected);
        }
        takes_it
    }

    /// Scrolls a long message. Returns whether it moved.
    pub(super) fn scroll(&mut self, action: Action) -> bool {
        let Some(waiting) = self.waiting.front_mut() else {
            return false;
        };
        let before = waiting.top;
        let wanted = scrolled(before, action, waiting.page.saturating_sub(1).max(1));
        waiting.top = wanted.unwrap_or(before).min(waiting.last_top());
        waiting.top != before
    }

    /// Sends what is ticked and typed or, if there is nothing, the choice under the cursor. Returns
    /// false, and sends nothing, if the question is closed and the text is none of its choices.
    pub(super) fn answer(&mut self, typed: &str) -> bool {
        let Some(answer) = self.waiting.front().and_then(|it| it.answer_for(typed)) else {
            return false;
        };
        if let Some(waiting) = self.waiting.pop_front() {
            // The asker may have gone since the last frame.
            let _ = waiting.reply.send(answer);
        }
        true
    }

    /// How many rows the question would fill at this width, with its heading.
    pub(super) fn rows(&mut self, width: u16, theme: &Theme) -> usize {
        let Some(waiting) = self.waiting.front_mut() else {
            return 0;
        };
        waiting.lay_out(width.into(), theme);
        1 + waiting.lines.len() + waiting.choice_rows(theme)
    }

    /// Call [`Self::rows`] first.
    pub(super) fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let others = self.count().saturating_sub(1);
        let Some(waiting) = self.waiting.front_mut() else {
            return;
        };
        let theme = canvas.theme();
        let (heading, rest) = split_top(area, 1);
        let room = usize::from(rest.height);
        // A long message and many choices share the room.
        let least = (room / 2).max(MIN_MESSAGE_ROWS).min(room.saturating_sub(1));
        waiting.page = room
            .saturating_sub(waiting.choice_rows(theme))
            .max(least)
            .min(waiting.lines.len());
        waiting.top = waiting.top.min(waiting.last_top());
        let (message, below) = split_top(rest, waiting.page);
        canvas.left_and_right(
            heading,
            waiting.heading(others, theme),
            waiting.scroll_note(theme),
        );
        canvas.lines(
            message,
            waiting
                .lines
                .iter()
                .skip(waiting.top)
                .take(waiting.page)
                .cloned(),
        );

        let mut list = std::mem::take(&mut waiting.choices);
        let selected = list.selected;
        let total = waiting.question.choices.len();
        list.draw(canvas, below, total, PLAIN, |index| {
            waiting.choice_lines(index, selected, theme)
        });
        waiting.choices = list;
    }
}

impl Waiting {
    fn last_top(&self) -> usize {
        self.lines.len().saturating_sub(self.page)
    }

    fn answer_for(&self, typed: &str) -> Option<String> {
        let labels = self.question.labels();
        let mut parts: Vec<_> = self
            .ticked
            .iter()
            .map(|index| labels[*index].to_owned())
            .collect();
        if !typed.trim().is_empty() || labels.is_empty() {
            parts.push(self.question.interpret(typed)?);
        } else if parts.is_empty() {
            parts.push(labels[self.choices.selected].to_owned());
        }
        Some(parts.join(", "))
    }

    fn lay_out(&mut self, width: usize, theme: &Theme) {
        if width == self.width {
            return;
        }
        self.width = width;
        let room = width.saturating_sub(2);
        self.lines = markdown::render_message(&self.question.message, room, theme);
        match &self.question.subject {
            Some(Subject::Text(text)) => {
                for line in text.lines() {
                    self.lines.extend(wrap(
                        vec![theme.dim("│ "), theme.strong(line)].into(),
                        room,
                        2,
                    ));
                }
            }
            Some(Subject::Diff { path, hunks }) => {
                self.lines.extend(wrap(theme.strong(path).into(), room, 0));
                self.lines
                    .extend(hunks.lines().flat_map(|line| diff_line(line, room, theme)));
            }
            None => {}
        }
        for line in &mut self.lines {
            line.spans.insert(0, " ".into());
        }
    }

    fn heading(&self, others: usize, theme: &Theme) -> Line<'static> {
        let mut line =
            Line::from(theme.span("ui.changed", format!(" ? {} asks", self.question.asker)));
        if let Some(part) = &self.question.part {
            line.spans.push(theme.dim(format!("  {part}")));
        }
        if others > 0 {
            line.spans
                .push(theme.dim(format!("  ({others} more waiting)")));
        }
        line
    }

    fn scroll_note(&self, theme: &Theme) -> Line<'static> {
        match self.last_top() - self.top {
            0 if self.top > 0 => theme.dim(" pgup for the start ").into(),
            0 => Line::default(),
            below => theme
                .span(
                    "status.warning",
                    format!(" pgdn for {} ", count(below, "more line")),
                )
                .into(),
        }
    }

    fn choice_rows(&self, theme: &Theme) -> usize {
        let indices = 0..self.question.choices.len();
        indices
            .map(|index| self.choice_lines(index, 0, theme).len())
            .sum()
    }

    fn choice_lines(&self, index: usize, selected: usize, theme: &Theme) -> Vec<Line<'static>> {
        let choice = &self.question.choices[index];
        let tick = match (self.question.takes_several, self.ticked.contains(&index)) {
            (false, _) => "",
            (true, true) => "[x] ",
            (true, false) => "[ ] ",
        };
        let style = if index == selected {
            "ui.cursor"
        } else {
            PLAIN
        };
        let mut spans = vec![
            theme.accent(format!("   {} ", index + 1)),
            theme.span(style, format!("{tick}{}", choice.label)),
        ];
        if !choice.description.is_empty() {
            spans.push(theme.dim(format!("  {}", choice.description)));
        }
        wrap(spans.into(), self.width.saturating_sub(1), 5)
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
            ..Question::default()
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
        questions.choose(1);
        drop(first);
        questions.drop_abandoned();
        questions.answer("");
        assert_eq!(second.try_recv().unwrap(), "no");
    }
}
