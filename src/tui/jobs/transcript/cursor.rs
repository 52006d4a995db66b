//! Moving in a transcript: folding, searching and copying.
//!
//! An *index* counts all items, and a *row* counts only those that no folded span hides.

use std::borrow::Cow;
use std::mem;

use ratatui::layout::Position;
use regex::Regex;

use super::{Content, Item, Span, Transcript, is_branch, pieces};
use crate::base::event::{SpanId, SpanKind};
use crate::tui::actions::Action;
use crate::tui::widgets::Click;

enum Fold {
    Open,
    Close,
    Toggle,
}

impl Transcript {
    /// Has the view show the newest lines as they arrive.
    pub fn follow_end(&mut self) {
        self.is_scrolled = false;
    }

    pub fn act(&mut self, action: Action) {
        let rows = self.row_count();
        if self.list.navigate(action, rows) {
            self.is_scrolled = self.list.selected + 1 < rows;
            return;
        }
        let Some(index) = self.selected_index() else {
            return;
        };
        let span = self.items[index].span;
        match action {
            Action::Open => self.fold(span, Fold::Toggle),
            Action::Left => self.fold(span, Fold::Close),
            Action::Right => self.fold(span, Fold::Open),
            _ => {}
        }
    }

    /// The click that gives the pane the focus. The view goes on following the end.
    pub fn click_to_focus(&mut self, at: Position) {
        self.list.select_at(at);
    }

    /// Selects the row at `at`, or folds it if it was selected.
    pub fn click(&mut self, at: Position) {
        self.is_scrolled = true;
        if self.list.select_at(at) == Some(Click::SameItem) {
            self.act(Action::Open);
        }
    }

    /// Puts the cursor on the task of this name, if it has begun.
    pub fn show_task(&mut self, name: &str) {
        let is_of_task = |item: &Item| {
            let span = self.spans.get(&item.span);
            span.is_some_and(|span| span.kind == SpanKind::Task && span.name == name)
        };
        if let Some(heading) = self.items.iter().position(is_of_task) {
            self.select(heading);
        }
    }

    /// Goes to the next item that holds the query, unfolding what hides it. Returns whether there
    /// is one.
    pub fn find_next(&mut self) -> bool {
        let Some(found) = self.next_match() else {
            return false;
        };
        let ancestors = self.ancestors(self.items[found].span);
        let around: Vec<_> = ancestors.map(|(id, _)| id).collect();
        for id in around {
            if let Some(span) = self.spans.get_mut(&id)
                && is_branch(span.kind)
            {
                span.is_open = true;
            }
        }
        self.select(found);
        true
    }

    fn next_match(&self) -> Option<usize> {
        if self.query.is_empty() {
            return None;
        }
        let pattern = Regex::new(&format!("(?i){}", regex::escape(&self.query))).ok()?;
        let from = self.selected_index().map_or(0, |index| index + 1);
        (from..self.items.len())
            .chain(0..from)
            .find(|&index| pattern.is_match(&self.plain_text(&self.items[index])))
    }

    /// The call under the cursor, or the whole passage that the cursor is in.
    pub fn selected_text(&self) -> Option<String> {
        let index = self.selected_index()?;
        let selected = &self.items[index];
        let is_same_passage = |item: &&Item| {
            item.span == selected.span
                && mem::discriminant(&item.content) == mem::discriminant(&selected.content)
        };
        let before = self.items[..index].iter().rev().take_while(is_same_passage);
        let start = index - before.count();
        let passage = self.items[start..].iter().take_while(is_same_passage);
        let lines: Vec<_> = passage.map(|item| self.plain_text(item)).collect();
        Some(lines.join("\n"))
    }

    fn plain_text<'a>(&self, item: &'a Item) -> Cow<'a, str> {
        match &item.content {
            Content::Heading => match self.spans.get(&item.span) {
                Some(span) => format!("{} {}", span.name, span.details()).into(),
                None => "".into(),
            },
            Content::Text { text, .. } | Content::Detail(text) | Content::Outcome { text, .. } => {
                text.into()
            }
        }
    }

    fn fold(&mut self, id: SpanId, fold: Fold) {
        let Some(heading) = self.items.iter().position(|item| item.span == id) else {
            return;
        };
        let Some(span) = self.spans.get_mut(&id) else {
            return;
        };
        span.is_open = match fold {
            Fold::Open => true,
            Fold::Close => false,
            Fold::Toggle => !span.is_open,
        };
        self.items
            .retain(|item| item.span != id || !matches!(item.content, Content::Detail(_)));
        if span.is_open && !is_branch(span.kind) {
            let details = span.details();
            let lines = details.lines().flat_map(pieces);
            let contents = lines.map(|line| Content::Detail(line.to_owned()));
            self.insert(heading + 1, id, contents);
        }
        self.select(heading);
    }

    fn select(&mut self, index: usize) {
        self.update_rows();
        self.list.selected = match &self.shown {
            Some(shown) => shown.partition_point(|&other| other < index),
            None => index,
        };
        self.is_scrolled = true;
    }

    /// Works out again which items are shown.
    pub(super) fn update_rows(&mut self) {
        if !self.spans.values().any(Span::hides_its_items) {
            self.shown = None;
            return;
        }
        let shown = (0..self.items.len()).filter(|&index| !self.is_hidden(&self.items[index]));
        self.shown = Some(shown.collect());
    }

    fn is_hidden(&self, item: &Item) -> bool {
        let mut ancestors = self.ancestors(item.span);
        if matches!(item.content, Content::Heading) {
            // A folded span still shows its own heading.
            ancestors.next();
        }
        ancestors.any(|(_, span)| span.hides_its_items())
    }

    pub(super) fn row_count(&self) -> usize {
        self.shown.as_ref().map_or(self.items.len(), Vec::len)
    }

    pub(super) fn index_of_row(&self, row: usize) -> Option<usize> {
        match &self.shown {
            Some(shown) => shown.get(row).copied(),
            None if row < self.items.len() => Some(row),
            None => None,
        }
    }

    fn selected_index(&self) -> Option<usize> {
        self.index_of_row(self.list.selected)
    }
}
