//! Several texts to read, with a list of them beside the one that is selected.

use ratatui::layout::Rect;

use super::{Callback, Hint, Input, Layer, Outcome};
use crate::base::doc::{Doc, Row};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::widgets::{Canvas, Focus, Split, SplitContent};

struct Item {
    row: Row,
    doc: Doc,
    open: Callback,
}

pub struct Browser {
    title: String,
    items: Vec<Item>,
    split: Split,
}

impl Browser {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            items: Vec::new(),
            split: Split::default(),
        }
    }

    /// Enter closes the browser, and runs `open`.
    pub fn add(&mut self, row: Row, doc: Doc, open: impl FnOnce(&mut App) + 'static) {
        let open = Box::new(open);
        self.items.push(Item { row, doc, open });
    }
}

impl Layer for Browser {
    fn input(&mut self, input: Input) -> Outcome {
        let selected = self.split.list.selected;
        match input {
            Input::Key(_, Some(Action::Open)) if selected < self.items.len() => {
                return Outcome::Then(self.items.swap_remove(selected).open);
            }
            Input::Key(_, Some(Action::Quit)) => return Outcome::Close,
            Input::Key(_, Some(action)) => {
                self.split.act(action);
            }
            Input::Mouse(mouse) => self.split.mouse(mouse),
            Input::Key(_, None) | Input::Paste(_) => {}
        }
        Outcome::Stay
    }

    fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        let selected = self.items.get(self.split.list.selected);
        let content = SplitContent {
            list_title: self.title.clone(),
            detail_title: "Text".into(),
            rows: self.items.iter().map(|item| item.row.clone()).collect(),
            detail: selected.map(|item| item.doc.clone()).unwrap_or_default(),
            ..SplitContent::default()
        };
        canvas.clear(area);
        self.split.draw(canvas, area, content, Focus::Focused);
    }

    fn cancel(&mut self) -> Outcome {
        if self.split.act(Action::Back) {
            return Outcome::Stay;
        }
        Outcome::Close
    }

    fn key_hints(&self) -> Vec<Hint> {
        vec![
            Hint::new("enter", "open"),
            Hint::new("↑↓", "move"),
            Hint::new("tab", "scroll the text"),
            Hint::new("esc", "close"),
        ]
    }
}
