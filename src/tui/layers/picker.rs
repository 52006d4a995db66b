//! Choose one of several things, narrowing them by typing.

use crossterm::event::{KeyCode, MouseEventKind};
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::{Callback, Input, Layer, Outcome, hints};
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Field, List, column, split_top};

pub struct Item {
    label: String,
    about: String,
    /// Shown at the right.
    pub key: String,
    then: Callback,
}

type Fallback = Box<dyn FnOnce(&mut App, String)>;

pub struct Picker {
    title: String,
    items: Vec<Item>,
    shown: Vec<usize>,
    query: Field,
    list: List,
    other: Option<Fallback>,
}

impl Picker {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            items: Vec::new(),
            shown: Vec::new(),
            query: Field::default(),
            list: List::default(),
            other: None,
        }
    }

    pub fn add(
        &mut self,
        label: impl Into<String>,
        about: impl Into<String>,
        then: impl FnOnce(&mut App) + 'static,
    ) -> &mut Item {
        self.shown.push(self.items.len());
        self.items.push_mut(Item {
            label: label.into(),
            about: about.into(),
            key: String::new(),
            then: Box::new(then),
        })
    }

    /// Also offers the typed text itself, as the last row.
    pub fn or_typed(mut self, then: impl FnOnce(&mut App, String) + 'static) -> Self {
        self.other = Some(Box::new(then));
        self
    }

    fn len(&self) -> usize {
        self.shown.len() + usize::from(self.other.is_some() && !self.query.text().trim().is_empty())
    }

    fn narrow(&mut self) {
        let query = self.query.text().trim().to_lowercase();
        let pattern = Pattern::parse(&query, CaseMatching::Ignore, Normalization::Smart);
        let (mut matcher, mut scratch) = (Matcher::default(), Vec::new());
        let ranks = self.items.iter().enumerate().filter_map(|(index, item)| {
            let by_label = pattern.score(Utf32Str::new(&item.label, &mut scratch), &mut matcher);
            let by_words = query
                .split_whitespace()
                .all(|word| item.about.to_lowercase().contains(word))
                .then_some(0);
            Some((
                item.label != query,
                std::cmp::Reverse(by_label.or(by_words)?),
                index,
            ))
        });
        let mut ranks: Vec<_> = ranks.collect();
        ranks.sort_unstable();
        (self.shown, self.list.selected) =
            (ranks.into_iter().map(|(.., index)| index).collect(), 0);
    }

    fn choose(&mut self) -> Outcome {
        let typed = self.query.text().trim().to_owned();
        match self.shown.get(self.list.selected) {
            Some(&index) => Outcome::Then(self.items.swap_remove(index).then),
            None => self
                .other
                .take_if(|_| !typed.is_empty())
                .map_or(Outcome::Stay, |then| {
                    Outcome::Then(Box::new(|app| then(app, typed)))
                }),
        }
    }
}

impl Layer for Picker {
    fn input(&mut self, input: Input) -> Outcome {
        match input {
            _ if let Some(action) = input.action_while_typing() => {
                _ = self.list.navigate(action, self.len())
            }
            Input::Key(key, _) if key.code == KeyCode::Enter => return self.choose(),
            Input::Key(key, _) if self.query.key(key) => self.narrow(),
            Input::Paste(text) => {
                self.query.paste(text);
                self.narrow();
            }
            Input::Mouse(mouse)
                if matches!(mouse.kind, MouseEventKind::Down(_))
                    && self.list.click((mouse.column, mouse.row).into()).is_some() =>
            {
                return self.choose();
            }
            _ => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, len) = (canvas.theme(), self.len());
        let inner = canvas.popup(
            area,
            &self.title,
            92,
            (self.items.len() + usize::from(self.other.is_some())).clamp(1, 18) + 1,
        );
        let (top, rest) = split_top(inner, 1);
        self.query.draw(
            canvas,
            top,
            theme.accent("› "),
            if self.other.is_some() {
                "choose, or type your own"
            } else {
                "type to narrow"
            },
            true,
        );
        if len == 0 {
            return canvas.empty(rest, "Nothing matches.");
        }
        let width = usize::from(rest.width);
        let label_width = self
            .items
            .iter()
            .map(|item| theme.plain(&item.label).width())
            .max()
            .unwrap_or(0)
            .min(width * 2 / 3)
            + 2;
        let key_width = self
            .items
            .iter()
            .map(|item| item.key.len())
            .max()
            .unwrap_or(0);
        self.list.draw(canvas, rest, len, "ui.cursor", |row| {
            let Some(item) = self.shown.get(row).map(|&index| &self.items[index]) else {
                return vec![Line::from(vec![
                    theme.dim("use "),
                    theme.plain(self.query.text().trim()),
                ])];
            };
            let about = column(
                theme.dim(&item.about),
                width.saturating_sub(label_width + key_width + 1),
            );
            vec![Line::from(vec![
                column(theme.plain(&item.label), label_width),
                about,
                theme.accent(format!(" {:>key_width$}", item.key)),
            ])]
        });
    }

    fn hints(&self) -> Vec<(String, String)> {
        hints(&[("↑↓", "move"), ("enter", "choose"), ("esc", "cancel")])
    }
}
