//! Draws the Search screen: the two fields, the hits, and the selected one in its file.

use std::mem;

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Modifier;
use ratatui::text::Line;

use super::{MAX_HITS, SearchScreen, Typing};
use crate::base::config::abbreviate;
use crate::base::text::{count, with_commas};
use crate::ops::search::{Case, Hit, Syntax};
use crate::tui::screens::Place;
use crate::tui::screens::excerpt::excerpt_of;
use crate::tui::shared::Shared;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Focus, column, ellipsize_start, split_top, wrap};

/// From this many columns, the file stands beside the hits.
const SIDE_BY_SIDE_WIDTH: u16 = 150;
/// The two fields and their border.
const FIELDS_HEIGHT: usize = 4;

impl SearchScreen {
    pub(super) fn draw_search(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let (fields, rest) = split_top(area, FIELDS_HEIGHT);
        self.draw_fields(canvas, fields, shared.screen_focus());
        let [hits, file] = if self.hits.is_empty() {
            [rest, Rect::ZERO]
        } else if area.width >= SIDE_BY_SIDE_WIDTH {
            Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).areas(rest)
        } else {
            Layout::vertical([Constraint::Fill(3), Constraint::Fill(2)]).areas(rest)
        };
        self.draw_hits(canvas, hits);
        self.draw_file(canvas, file, shared);
    }

    fn draw_fields(&self, canvas: &mut Canvas, area: Rect, focus: Focus) {
        let theme = canvas.theme();
        let place = match abbreviate(&self.places[self.place_index]) {
            all if all.is_empty() => "the project".into(),
            place => ellipsize_start(&place, usize::from(area.width / 2)),
        };
        let mut title = Line::from(canvas.title(format!("Search {place}"), focus));
        if self.syntax == Syntax::Regex {
            title.push_span(theme.accent("regex "));
        }
        if self.case == Case::Exact {
            title.push_span(theme.accent("exact case "));
        }
        let inside = canvas.pane(area, title, focus).inner(Margin::new(1, 0));
        let (first, second) = split_top(inside, 1);
        let has_keys = |typing| Focus::when(focus == Focus::Focused && self.typing == typing);
        let label = theme.accent("Find     ");
        self.query
            .draw(canvas, first, label, "", has_keys(Typing::Query));
        let placeholder = match (self.typing, self.syntax) {
            (Typing::Query, _) => "tab",
            (Typing::Replacement, Syntax::Plain) => "nothing",
            (Typing::Replacement, Syntax::Regex) => "nothing; ${1} is the first group",
        };
        let label = theme.accent("Replace  ");
        (self.replacement).draw(
            canvas,
            second,
            label,
            placeholder,
            has_keys(Typing::Replacement),
        );
    }

    fn hits_title(&self) -> String {
        let files = self.hits.chunk_by(|a, b| a.path == b.path).count();
        let in_files = count(files, "file");
        match self.hits.len() {
            _ if self.compiled.is_none() => "Matches".into(),
            _ if self.is_searching => "Searching…".into(),
            MAX_HITS => format!("The first {} matches", with_commas(MAX_HITS)),
            0 => "No match".into(),
            1 => "1 match".into(),
            hits => format!("{} matches in {in_files}", with_commas(hits)),
        }
    }

    fn draw_hits(&mut self, canvas: &mut Canvas, area: Rect) {
        let theme = canvas.theme();
        let title = canvas.title(self.hits_title(), Focus::Unfocused);
        let inside = canvas.pane(area, title, Focus::Unfocused);
        match &self.compiled {
            None => {
                return canvas.empty_state(
                    inside,
                    "Type to search. Case counts once you type a capital.",
                );
            }
            Some(Err(why)) => return canvas.paragraph(inside, theme.error(why).into()),
            Some(Ok(_)) if self.hits.is_empty() => {
                let advice =
                    "Ctrl-S changes where to look, Ctrl-T the case, and Ctrl-R the syntax.";
                return canvas.empty_state(inside, advice);
            }
            Some(Ok(_)) => {}
        }
        let inside = inside.inner(Margin::new(1, 0));
        // Taken out, since it changes while it reads the hits from `self`.
        let mut list = mem::take(&mut self.list);
        list.draw(canvas, inside, self.hits.len(), "ui.cursor", |index| {
            vec![self.hit_line(&self.hits[index], inside.width.into(), theme)]
        });
        self.list = list;
    }

    /// While a replacement is being typed, the match is followed by what it would become.
    fn hit_line(&self, hit: &Hit, width: usize, theme: &Theme) -> Line<'static> {
        let place_width = (width * 2 / 5).min(56);
        let place = format!("{}:{}", abbreviate(&hit.path), hit.at.line);
        let place = theme.dim(ellipsize_start(&place, place_width));
        let before = hit.line[..hit.range.start].trim_start();
        let room_before = width.saturating_sub(place_width) / 3;
        let mut line = Line::from(vec![
            column(place, place_width + 2),
            theme.plain(ellipsize_start(before, room_before)),
        ]);
        let matched = &hit.line[hit.range.clone()];
        match &self.compiled {
            Some(Ok(query)) if self.typing == Typing::Replacement => {
                let old = theme.span("status.error", matched);
                line.push_span(old.patch_style(Modifier::CROSSED_OUT));
                line.push_span(theme.dim("→"));
                line.push_span(
                    theme.span("status.good", query.preview(hit, self.replacement.text())),
                );
            }
            _ => line.push_span(theme.span("ui.match", matched)),
        }
        line.push_span(theme.plain(&hit.line[hit.range.end..]));
        line
    }

    fn draw_file(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        if area.is_empty() {
            return;
        }
        let Some(hit) = self.hits.get(self.list.selected) else {
            return;
        };
        let theme = canvas.theme();
        let place = Place::new(&hit.path, hit.at);
        let inside = area.inner(Margin::new(2, 1));
        let height = usize::from(inside.height);
        let doc = match self.unsaved.get(&hit.path) {
            Some(text) => excerpt_of(text, &place, height / 2),
            None => self.excerpts.doc(&place, height / 2, shared),
        };
        let path = ellipsize_start(&abbreviate(&hit.path), usize::from(inside.width));
        canvas.pane(area, canvas.title(path, Focus::Unfocused), Focus::Unfocused);
        // Lines above the hit give way, so that it stays in the upper half when they wrap.
        let wrapped = doc.0[1..]
            .iter()
            .map(|row| wrap(theme.row(row), inside.width.into(), 6));
        let wrapped: Vec<_> = wrapped.collect();
        let lines_above = (hit.at.line - 1).min(height / 2).min(wrapped.len());
        let rows_above: usize = wrapped[..lines_above].iter().map(Vec::len).sum();
        let skipped = rows_above.saturating_sub(height.saturating_sub(1) / 2);
        canvas.lines(inside, wrapped.into_iter().flatten().skip(skipped));
    }
}
