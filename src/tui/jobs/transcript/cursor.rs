//! Moving in a transcript: folding, searching and copying.
//!
//! An *index* counts all items, and a *row* counts only those that no folded span hides.

use std::borrow::Cow;
use std::mem;

use ratatui::layout::Position;
use regex::Regex;

use super::{Content, Item, Span, Transcript, is_branch, pieces};
use crate::base::event::{SpanId, SpanKind, Speaker};
use crate::tui::actions::Action;
use crate::tui::layers::scrolled;
use crate::tui::widgets::Click;

enum Fold {
    Open,
    Close,
    Toggle,
}

/// Where the view stands in the selected item, which may be taller than the pane.
#[derive(Clone, Copy, Default)]
pub(super) struct TallItem {
    /// How many of its rows have scrolled out at the top.
    pub rows_above: usize,
    /// The most that can.
    spare_rows: usize,
    page: usize,
    /// The cursor came from below, so its end is wanted once its size is known.
    wants_end: bool,
}

impl TallItem {
    pub fn note_sizes(&mut self, item_rows: usize, pane_rows: usize) {
        self.spare_rows = item_rows.saturating_sub(pane_rows);
        self.page = pane_rows.saturating_sub(1).max(1);
        self.rows_above = self.rows_above.min(self.spare_rows);
        if mem::take(&mut self.wants_end) {
            self.show_end();
        }
    }

    pub fn show_end(&mut self) {
        self.rows_above = self.spare_rows;
    }

    /// Returns whether the action moved within the item.
    fn scroll(&mut self, action: Action) -> bool {
        let target = scrolled(self.rows_above, action, self.page);
        let target = target.unwrap_or(self.rows_above).min(self.spare_rows);
        !matches!(action, Action::First | Action::Last)
            && mem::replace(&mut self.rows_above, target) != target
    }
}

impl Transcript {
    /// Has the view show the newest lines as they arrive.
    pub fn follow_end(&mut self) {
        self.is_scrolled = false;
    }

    pub fn act(&mut self, action: Action) {
        let rows = self.row_count();
        if self.tall_item.scroll(action) {
            self.is_scrolled = true;
            return;
        }
        let before = self.list.selected;
        self.list.go_to_edge_for(action);
        if self.list.navigate(action, rows) {
            let has_moved = self.list.selected != before;
            let is_upwards = matches!(action, Action::Up | Action::PageUp | Action::First);
            // The last item may be tall too, so the view follows only once its end is reached.
            self.is_scrolled = is_upwards || (has_moved && action != Action::Last);
            self.tall_item = TallItem {
                wants_end: has_moved && is_upwards && action != Action::First,
                ..TallItem::default()
            };
            return;
        }
        let Some(index) = self.selected_index() else {
            return;
        };
        let span = self.items[index].span;
        let opens = matches!(action, Action::Open | Action::Right);
        match action {
            _ if opens && matches!(self.items[index].content, Content::Folded { .. }) => {
                self.unfold_text(index)
            }
            _ if matches!(self.items[index].content, Content::Middleware) => {
                self.toggle_middleware(index)
            }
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
        match self.list.select_at(at) {
            Some(Click::SameItem) => self.act(Action::Open),
            Some(Click::NewItem) => self.tall_item = TallItem::default(),
            None => {}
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
        self.find_from(self.selected_index().map_or(0, |index| index + 1))
    }

    fn find_from(&mut self, from: usize) -> bool {
        let Some(found) = self.next_match(from) else {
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
        if let Content::Folded { .. } = self.items[found].content {
            self.unfold_text(found);
            return self.find_from(found);
        }
        self.select(found);
        true
    }

    fn next_match(&self, from: usize) -> Option<usize> {
        if self.query.is_empty() {
            return None;
        }
        let pattern = Regex::new(&format!("(?i){}", regex::escape(&self.query))).ok()?;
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
        let is_markdown = matches!(
            selected.content,
            Content::Answer(_) | Content::Question { .. }
        );
        Some(lines.join(if is_markdown { "" } else { "\n" }))
    }

    fn plain_text<'a>(&self, item: &'a Item) -> Cow<'a, str> {
        match &item.content {
            Content::Heading => match self.spans.get(&item.span) {
                Some(span) => format!("{} {}", span.name, span.details()).into(),
                None => "".into(),
            },
            Content::Middleware => self.middleware_names(item.span).into(),
            Content::Answer(block) | Content::Question { block, .. } => (&block.text).into(),
            Content::Text { text, .. }
            | Content::Folded { text, .. }
            | Content::Detail(text)
            | Content::Outcome { text, .. } => text.into(),
        }
    }

    fn middleware_of(&self, id: SpanId) -> impl Iterator<Item = &Span> {
        let steps = self
            .spans
            .get(&id)
            .into_iter()
            .flat_map(|span| &span.middleware);
        steps.filter_map(|step| self.spans.get(step))
    }

    pub(super) fn middleware_names(&self, id: SpanId) -> String {
        let names = self.middleware_of(id).map(|step| step.name.as_str());
        names.collect::<Vec<_>>().join(", ")
    }

    fn toggle_middleware(&mut self, index: usize) {
        let span = self.items[index].span;
        let following = self.items[index + 1..].iter();
        let open = following
            .take_while(|it| matches!(it.content, Content::Detail(_)))
            .count();
        self.items.drain(index + 1..index + 1 + open);
        if open == 0 {
            let steps: Vec<_> = self.middleware_of(span).map(Span::as_step).collect();
            self.insert(index + 1, span, steps.into_iter().map(Content::Detail));
        }
        self.select(index);
    }

    fn unfold_text(&mut self, index: usize) {
        let Item { span, content } = self.items.remove(index);
        if let Content::Folded { speaker, text, .. } = content {
            // The user's messages have space around them, which their lines must not have each.
            let speaker = if speaker == Speaker::User {
                Speaker::Model
            } else {
                speaker
            };
            self.insert_lines(index, span, speaker, &text);
        }
        self.select(index);
    }

    fn fold(&mut self, id: SpanId, fold: Fold) {
        let is_heading = |item: &Item| item.span == id && matches!(item.content, Content::Heading);
        let Some(heading) = self.items.iter().position(is_heading) else {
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
        self.tall_item = TallItem::default();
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
