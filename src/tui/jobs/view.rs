//! Draws a job: its transcript, its question, a line of figures and the composer.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::{JobState, Jobs};
use crate::base::text::{count, with_commas};
use crate::model::catalog;
use crate::ops::conversation::{Folder, Stage};
use crate::tui::actions::Action;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Focus, split_top};

/// A lower pane has no room for the line of figures.
const MIN_HEIGHT_FOR_FIGURES: usize = 7;
const PROMPT: &str = " › ";

impl Jobs {
    /// Draws the foreground job, and the one beside it if there is one.
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) {
        let Some(other) = self.beside else {
            return self.foreground_mut().draw(canvas, area, focus);
        };
        let halves = [
            Constraint::Fill(1),
            Constraint::Length(1),
            Constraint::Fill(1),
        ];
        let [left, divider, right] = Layout::horizontal(halves).areas(area);
        for row in divider.rows() {
            canvas.line(row, canvas.theme().span("ui.border", "│").into());
        }
        let foreground = self.foreground;
        for (id, area) in [
            (foreground.min(other), left),
            (foreground.max(other), right),
        ] {
            let Some(job) = self.all.get_mut(&id) else {
                continue;
            };
            let focus = if id == foreground {
                focus
            } else {
                Focus::Unfocused
            };
            let (heading, rest) = split_top(area, 1);
            let mut title = Line::from(canvas.title(&job.title, focus));
            title
                .spans
                .extend(job.figures.model.as_ref().map(|it| canvas.theme().dim(it)));
            canvas.line(heading, title);
            job.draw(canvas, rest, focus);
        }
    }
}

impl JobState {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) {
        self.questions.drop_abandoned();
        let height = usize::from(area.height);
        let text_width = area.width.saturating_sub(PROMPT.chars().count() as u16 + 1);
        let mut composer_rows = 0;
        if self.takes_messages() && (focus == Focus::Focused || !self.composer.text.is_empty()) {
            composer_rows = self.composer.text.rows(text_width).min((height / 3).max(1));
        }
        let figures = self.figures_line(canvas.theme(), area.width.into());
        let figure_rows = usize::from(figures.is_some() && height >= MIN_HEIGHT_FOR_FIGURES);
        let room = height.saturating_sub(composer_rows + figure_rows);
        let question_rows = self.questions.rows(area.width, canvas.theme()).min(room);

        let gap = usize::from(question_rows > 0 && room > question_rows);
        let (transcript, rest) = split_top(area, room - question_rows - gap);
        let (_, rest) = split_top(rest, gap);
        let (question, rest) = split_top(rest, question_rows);
        let (rule, composer) = split_top(rest, figure_rows);
        let is_typing = composer_rows > 0 && !self.composer.is_left;
        self.draw_transcript(
            canvas,
            transcript,
            if is_typing { Focus::Unfocused } else { focus },
        );
        self.questions.draw(canvas, question);
        canvas.line(rule, figures.unwrap_or_default());
        self.draw_composer(
            canvas,
            composer,
            if is_typing { focus } else { Focus::Unfocused },
        );
    }

    fn draw_transcript(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) {
        if self.transcript.is_empty() && !self.is_running() && self.chat.is_none() {
            let text = format!(
                "Nothing has run yet. {} runs the selected skill; {} opens a saved run.",
                canvas.look.key(Action::Run),
                canvas.look.key(Action::OpenRun)
            );
            canvas.empty_state(area, text);
        }
        if let Some(chat) = &self.chat
            && self.transcript.is_empty()
            && !self.is_running()
        {
            let key = canvas.look.key(Action::RunFolder);
            let text = match chat.conversation.folder() {
                Folder::Scratch(_) => format!(
                    "This run works in a scratch folder, with the files that you attach. \
                     Esc and then {key} has it work in the project."
                ),
                _ => "This run works in the project, and can change its files.".to_owned(),
            };
            canvas.empty_state(area, text);
        }
        let asked = self.questions.current().map(|it| it.message.as_str());
        self.transcript.draw(canvas, area, focus, asked);
    }

    fn draw_composer(&self, canvas: &mut Canvas, area: Rect, focus: Focus) {
        let prompt_width = Constraint::Length(PROMPT.chars().count() as u16);
        let columns = [prompt_width, Constraint::Fill(1), Constraint::Length(1)];
        let [prompt, text, _] = Layout::horizontal(columns).areas(area);
        let placeholder = match focus {
            Focus::Focused => self.placeholder(),
            Focus::Unfocused => format!("Press {} to write here", canvas.look.key(Action::Reply)),
        };
        let style = if focus == Focus::Focused {
            "ui.accent"
        } else {
            "ui.dim"
        };
        canvas.line(prompt, canvas.theme().span(style, PROMPT).into());
        self.composer.text.draw(canvas, text, &placeholder, focus);
    }

    fn placeholder(&self) -> String {
        let text = match (self.questions.current(), &self.chat) {
            (Some(question), _) if question.closed => "",
            (Some(question), _) if question.choices.is_empty() => "Your answer",
            (Some(_), _) => "Or an answer of your own",
            (None, Some(chat)) if !self.is_running() => match chat.conversation.stage() {
                Stage::New => {
                    return format!(
                        "Ask {} for something; @ attaches a file",
                        chat.conversation.title()
                    );
                }
                Stage::Answered => "Reply",
                Stage::Asking => "Answer, or press enter to be asked again",
                Stage::Stopped => "Press enter to go on, or say something else",
            },
            (None, _) => "",
        };
        text.to_owned()
    }

    /// A rule with what the job is doing, and what it has used.
    fn figures_line(&self, theme: &Theme, width: usize) -> Option<Line<'static>> {
        let figures = &self.figures;
        let mut parts = Vec::new();
        if let Some(chat) = &self.chat {
            parts.push(match (chat.conversation.folder(), chat.made_files) {
                (Folder::Scratch(_), 0) => "in scratch".to_owned(),
                (Folder::Scratch(_), made) => format!("{} made", count(made, "file")),
                (Folder::Project, _) => "in the project".to_owned(),
                (Folder::Chosen(folder), _) => format!("in {}", folder.display()),
            });
        }
        if figures.usage.tokens() > 0 {
            parts.insert(0, figures.usage.to_string());
        }
        if figures.context_tokens > 0 && self.chat.is_some() {
            let mut context = format!("context {}", with_commas(figures.context_tokens as usize));
            if let Some(limit) = figures.model.as_deref().and_then(catalog::context_tokens) {
                context += &format!(" ({}%)", figures.context_tokens * 100 / limit);
            }
            parts.insert(1, context);
        }
        if parts.is_empty() {
            return None;
        }
        let is_working = self.is_running() && self.questions.count() == 0;
        let state = theme.accent(if is_working { " working… " } else { "" });
        let figures = theme.dim(format!(" {} ", parts.join(" · ")));
        let rest = width.saturating_sub(state.width() + figures.width() + 2);
        let rule = |length: usize| theme.span("ui.border", "─".repeat(length));
        Some(vec![rule(1), state, rule(rest), figures, rule(1)].into())
    }
}
