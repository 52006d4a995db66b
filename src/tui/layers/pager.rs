//! Text to read, with single-key choices under it: the help, a diff, a question.

use crossterm::event::{KeyCode, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{Callback, Input, Layer, Outcome};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, split_top, wrap};

pub struct Pager {
    title: String,
    lines: Vec<Line<'static>>,
    /// The lines, wrapped for one width.
    rows: (usize, Vec<Line<'static>>),
    top: usize,
    page: usize,
    choices: Vec<(char, String, Callback)>,
}

impl Pager {
    pub fn new(title: impl Into<String>, lines: Vec<Line<'static>>) -> Self {
        Self {
            title: title.into(),
            lines,
            rows: (0, Vec::new()),
            top: 0,
            page: 1,
            choices: Vec::new(),
        }
    }

    pub fn choice(
        mut self,
        key: char,
        label: impl Into<String>,
        then: impl FnOnce(&mut App) + 'static,
    ) -> Self {
        self.choices.push((key, label.into(), Box::new(then)));
        self
    }
}

/// The new first row after a movement, or `None` for another action.
pub fn scrolled(top: usize, action: Action, page: usize) -> Option<usize> {
    Some(match action {
        Action::Up => top.saturating_sub(1),
        Action::Down => top.saturating_add(1),
        Action::PageUp => top.saturating_sub(page),
        Action::PageDown => top.saturating_add(page),
        Action::First => 0,
        Action::Last => usize::MAX / 2,
        _ => return None,
    })
}

impl Layer for Pager {
    fn input(&mut self, input: Input) -> Outcome {
        if let Input::Key(key, _) = input
            && (key.modifiers - KeyModifiers::SHIFT).is_empty()
            && let Some(index) = self
                .choices
                .iter()
                .position(|(c, ..)| key.code == KeyCode::Char(*c))
        {
            return Outcome::Then(self.choices.swap_remove(index).2);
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
        let theme = canvas.theme();
        let choices = self.choices.iter().flat_map(|(key, label, _)| {
            [
                theme.accent(format!("{key}\u{a0}")),
                theme.plain(format!("{}   ", label.replace(' ', "\u{a0}"))),
            ]
        });
        let choices: Line = choices.collect();
        let widest = self
            .lines
            .iter()
            .take(500)
            .chain([&choices])
            .map(Line::width)
            .max()
            .unwrap_or(0);
        let width = widest
            .clamp(self.title.len().min(100) + 16, 116)
            .min(usize::from(area.width).saturating_sub(4));
        if self.rows.0 != width {
            self.rows = (
                width,
                self.lines
                    .iter()
                    .flat_map(|line| wrap(line.clone(), width, 2))
                    .collect(),
            );
        }
        let footer = if self.choices.is_empty() {
            Vec::new()
        } else {
            [Line::default()]
                .into_iter()
                .chain(wrap(choices, width, 0))
                .collect()
        };
        let rows = &self.rows.1;
        self.page = usize::from(area.height)
            .saturating_sub(2 + footer.len())
            .min(rows.len());
        self.top = self.top.min(rows.len() - self.page);
        let title = if self.page < rows.len() {
            format!(
                "{} · {}%",
                self.title,
                (self.top + self.page) * 100 / rows.len()
            )
        } else {
            self.title.clone()
        };
        let (text, bottom) = split_top(
            canvas.popup(area, &title, width as u16 + 4, self.page + footer.len()),
            self.page,
        );
        canvas.lines(text, rows[self.top..].iter().cloned());
        canvas.lines(bottom, footer);
    }

    fn hints(&self) -> Vec<(String, String)> {
        super::hints(&[
            ("↑↓", "scroll"),
            (
                "esc",
                if self.choices.is_empty() {
                    "close"
                } else {
                    "cancel"
                },
            ),
        ])
    }
}
