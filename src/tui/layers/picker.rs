//! Choosing one of several things, narrowing them by typing.

use std::cmp::Reverse;

use crossterm::event::{KeyCode, MouseEventKind};
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;
use unicode_width::UnicodeWidthStr;

use super::{Callback, Hint, Input, Layer, Outcome};
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Field, Focus, List, column, split_top};

const WIDTH: u16 = 92;
const MAX_ROWS: usize = 18;
const LABEL_GAP: usize = 2;

pub struct Item {
    label: String,
    about: String,
    /// The key that does the same, shown at the right.
    pub key: String,
    /// More that a search finds it by, in lower case.
    pub hidden_words: String,
    callback: Callback,
}

impl Item {
    fn is_described_by(&self, query: &str) -> bool {
        let about = self.about.to_lowercase();
        query
            .split_whitespace()
            .all(|word| about.contains(word) || self.hidden_words.contains(word))
    }
}

/// How well an item matches the query. The fields are in order of weight, and the best sorts first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_exact: Reverse<bool>,
    label_score: Reverse<u32>,
    index: usize,
}

type TypedCallback = Box<dyn FnOnce(&mut App, String)>;

pub struct Picker {
    title: String,
    items: Vec<Item>,
    widest_label: usize,
    /// The indexes of the items that match the query, best first.
    matches: Vec<usize>,
    query: Field,
    list: List,
    /// What to do with the query itself, if it may be chosen.
    on_typed: Option<TypedCallback>,
}

impl Picker {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            items: Vec::new(),
            widest_label: 0,
            matches: Vec::new(),
            query: Field::default(),
            list: List::default(),
            on_typed: None,
        }
    }

    pub fn add(
        &mut self,
        label: impl Into<String>,
        about: impl Into<String>,
        callback: impl FnOnce(&mut App) + 'static,
    ) -> &mut Item {
        let label = label.into();
        self.widest_label = self.widest_label.max(label.width());
        self.matches.push(self.items.len());
        self.items.push_mut(Item {
            label,
            about: about.into(),
            key: String::new(),
            hidden_words: String::new(),
            callback: Box::new(callback),
        })
    }

    /// Also offers the typed text itself, as the last row.
    pub fn or_typed(mut self, callback: impl FnOnce(&mut App, String) + 'static) -> Self {
        self.on_typed = Some(Box::new(callback));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    fn typed(&self) -> &str {
        self.query.text().trim()
    }

    fn row_count(&self) -> usize {
        if self.on_typed.is_some() && !self.typed().is_empty() {
            return self.matches.len() + 1;
        }
        self.matches.len()
    }

    /// Keeps the items whose label matches fuzzily, or whose description has all the words.
    fn update_matches(&mut self) {
        let query = self.typed().to_lowercase();
        let pattern = Pattern::parse(&query, CaseMatching::Ignore, Normalization::Smart);
        let mut matcher = Matcher::default();
        let mut scratch = Vec::new();
        let mut ranks = Vec::new();
        for (index, item) in self.items.iter().enumerate() {
            let label = Utf32Str::new(&item.label, &mut scratch);
            let label_score = match pattern.score(label, &mut matcher) {
                Some(score) => score,
                None if item.is_described_by(&query) => 0,
                None => continue,
            };
            ranks.push(Rank {
                is_exact: Reverse(item.label == query),
                label_score: Reverse(label_score),
                index,
            });
        }
        ranks.sort_unstable();
        self.matches = ranks.into_iter().map(|rank| rank.index).collect();
        self.list.selected = 0;
    }

    fn choose(&mut self) -> Outcome {
        if let Some(&index) = self.matches.get(self.list.selected) {
            return Outcome::Then(self.items.swap_remove(index).callback);
        }
        let typed = self.typed().to_owned();
        if !typed.is_empty()
            && let Some(on_typed) = self.on_typed.take()
        {
            return Outcome::Then(Box::new(|app| on_typed(app, typed)));
        }
        Outcome::Stay
    }

    fn draw_rows(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme();
        let width = usize::from(area.width);
        let key_widths = self.items.iter().map(|item| item.key.len());
        let key_width = key_widths.max().unwrap_or(0);
        let has_descriptions = self.items.iter().any(|item| !item.about.is_empty());
        let room = if has_descriptions {
            width * 2 / 3
        } else {
            width.saturating_sub(LABEL_GAP + 1)
        };
        let label_width = self.widest_label.min(room) + LABEL_GAP;
        let about_width = width.saturating_sub(label_width + key_width + 1);

        let row_count = self.row_count();
        self.list.draw(canvas, area, row_count, "ui.cursor", |row| {
            let spans = match self.matches.get(row) {
                Some(&index) => {
                    let item = &self.items[index];
                    vec![
                        column(theme.plain(&item.label), label_width),
                        column(theme.dim(&item.about), about_width),
                        theme.accent(format!(" {:>key_width$}", item.key)),
                    ]
                }
                None => vec![theme.dim("use "), theme.plain(self.query.text().trim())],
            };
            vec![Line::from(spans)]
        });
    }
}

impl Layer for Picker {
    fn input(&mut self, input: Input) -> Outcome {
        if let Some(action) = input.action_while_typing() {
            self.list.navigate(action, self.row_count());
            return Outcome::Stay;
        }
        match input {
            Input::Key(key, _) if key.code == KeyCode::Enter => return self.choose(),
            Input::Key(key, _) => {
                if self.query.key(key) {
                    self.update_matches();
                }
            }
            Input::Paste(text) => {
                self.query.paste(text);
                self.update_matches();
            }
            Input::Mouse(mouse) => {
                let is_click = matches!(mouse.kind, MouseEventKind::Down(_));
                let at = Position::new(mouse.column, mouse.row);
                if is_click && self.list.select_at(at).is_some() {
                    return self.choose();
                }
            }
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        // The pop-up is sized for all the items, so that it keeps still while the user types.
        let mut most_rows = self.items.len();
        let mut placeholder = "type to narrow";
        if self.on_typed.is_some() {
            most_rows += 1;
            placeholder = "choose, or type your own";
        }
        let inside = canvas.popup(area, &self.title, WIDTH, 1 + most_rows.clamp(1, MAX_ROWS));
        let (query_area, rows_area) = split_top(inside, 1);
        let label = canvas.theme().accent("› ");
        self.query
            .draw(canvas, query_area, label, placeholder, Focus::Focused);
        if self.row_count() == 0 {
            let advice = if self.on_typed.is_some() {
                "There is none to pick, so type one."
            } else {
                "Nothing matches. Backspace widens the search."
            };
            canvas.empty_state(rows_area, advice);
        } else {
            self.draw_rows(canvas, rows_area);
        }
    }

    fn key_hints(&self) -> Vec<Hint> {
        vec![
            Hint::new("↑↓", "move"),
            Hint::new("enter", "choose"),
            Hint::new("esc", "cancel"),
        ]
    }
}
