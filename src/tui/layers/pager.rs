//! Text to read, with single-key choices under it: the help, a diff, a question.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{Callback, Hint, Input, Layer, Outcome};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, split_top, wrap};

const MAX_TEXT_WIDTH: usize = 116;
/// Room beside the title, for how far the text has been scrolled.
const TITLE_SLACK: usize = 16;
/// A pop-up's border and margin, on both sides.
const FRAME_WIDTH: usize = 4;
const BORDER_ROWS: usize = 2;
/// Only this many lines are measured to choose the width, since it is done for every frame.
const MEASURED_LINES: usize = 500;
const NO_BREAK_SPACE: &str = "\u{a0}";
/// Past the end of any text, with room left to add a page to it.
const PAST_THE_END: usize = usize::MAX / 2;

/// The first row to show after a movement, or `None` for any other action. It may be past the end
/// of the text, so the caller clamps it as it draws.
pub fn scrolled(top: usize, action: Action, page: usize) -> Option<usize> {
    match action {
        Action::Up => Some(top.saturating_sub(1)),
        Action::Down => Some(top.saturating_add(1)),
        Action::PageUp => Some(top.saturating_sub(page)),
        Action::PageDown => Some(top.saturating_add(page)),
        Action::First => Some(0),
        Action::Last => Some(PAST_THE_END),
        _ => None,
    }
}

struct Choice {
    key: char,
    label: String,
    callback: Callback,
}

pub struct Pager {
    title: String,
    lines: Vec<Line<'static>>,
    /// `lines`, wrapped to `wrapped_width`.
    rows: Vec<Line<'static>>,
    wrapped_width: usize,
    /// The first row on screen.
    top: usize,
    /// How many rows were on screen in the last frame.
    page: usize,
    choices: Vec<Choice>,
}

impl Pager {
    pub fn new(title: impl Into<String>, lines: Vec<Line<'static>>) -> Self {
        Self {
            title: title.into(),
            lines,
            rows: Vec::new(),
            wrapped_width: 0,
            top: 0,
            page: 1,
            choices: Vec::new(),
        }
    }

    /// Adds a key that closes the pager and runs `callback`.
    pub fn choice(
        mut self,
        key: char,
        label: impl Into<String>,
        callback: impl FnOnce(&mut App) + 'static,
    ) -> Self {
        self.choices.push(Choice {
            key,
            label: label.into(),
            callback: Box::new(callback),
        });
        self
    }

    fn take_choice(&mut self, key: KeyEvent) -> Option<Choice> {
        if !(key.modifiers - KeyModifiers::SHIFT).is_empty() {
            return None;
        }
        let index = self
            .choices
            .iter()
            .position(|choice| key.code == KeyCode::Char(choice.key))?;
        Some(self.choices.swap_remove(index))
    }

    /// All the choices on one line, which can wrap only between them.
    fn choices_line(&self, theme: &Theme) -> Line<'static> {
        let mut line = Line::default();
        for choice in &self.choices {
            let label = choice.label.replace(' ', NO_BREAK_SPACE);
            line.push_span(theme.accent(format!("{}{NO_BREAK_SPACE}", choice.key)));
            line.push_span(theme.plain(format!("{label}   ")));
        }
        line
    }

    fn text_width(&self, area: Rect, choices: &Line) -> usize {
        let measured = self.lines.iter().take(MEASURED_LINES);
        let widest_line = measured.map(Line::width).max().unwrap_or(0);
        let wanted = widest_line
            .max(choices.width())
            .max(self.title.len() + TITLE_SLACK);
        let available = usize::from(area.width).saturating_sub(FRAME_WIDTH);
        wanted.min(MAX_TEXT_WIDTH).min(available)
    }

    fn rewrap(&mut self, width: usize) {
        if self.wrapped_width == width {
            return;
        }
        self.wrapped_width = width;
        self.rows.clear();
        for line in &self.lines {
            self.rows.extend(wrap(line.clone(), width, 2));
        }
    }

    fn title_with_progress(&self) -> String {
        if self.page >= self.rows.len() {
            return self.title.clone();
        }
        let percent = (self.top + self.page) * 100 / self.rows.len();
        format!("{} · {percent}%", self.title)
    }
}

impl Layer for Pager {
    fn input(&mut self, input: Input) -> Outcome {
        if let Input::Key(key, _) = input
            && let Some(choice) = self.take_choice(key)
        {
            return Outcome::Then(choice.callback);
        }
        match input.action() {
            Some(Action::Quit | Action::Help | Action::Back) => return Outcome::Close,
            Some(Action::Open) if self.choices.is_empty() => return Outcome::Close,
            Some(action) => self.top = scrolled(self.top, action, self.page).unwrap_or(self.top),
            None => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let choices = self.choices_line(canvas.theme());
        let width = self.text_width(area, &choices);
        self.rewrap(width);
        let mut footer = Vec::new();
        if !self.choices.is_empty() {
            footer.push(Line::default());
            footer.extend(wrap(choices, width, 0));
        }
        let room = usize::from(area.height).saturating_sub(BORDER_ROWS + footer.len());
        self.page = room.min(self.rows.len());
        self.top = self.top.min(self.rows.len() - self.page);

        let title = self.title_with_progress();
        let popup_width = (width + FRAME_WIDTH) as u16;
        let inside = canvas.popup(area, &title, popup_width, self.page + footer.len());
        let (text_area, footer_area) = split_top(inside, self.page);
        canvas.lines(text_area, self.rows[self.top..].iter().cloned());
        canvas.lines(footer_area, footer);
    }

    fn key_hints(&self) -> Vec<Hint> {
        let escape = if self.choices.is_empty() {
            "close"
        } else {
            "cancel"
        };
        vec![Hint::new("↑↓", "scroll"), Hint::new("esc", escape)]
    }
}
