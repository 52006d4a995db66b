//! Draws the editor's pane: the file or its Markdown preview, under any warning about it.

use std::path::Path;

use ratatui::layout::{Margin, Rect};
use ratatui::text::Line;

use super::list_panes::findings;
use super::typing::Search;
use super::{Author, Pane, Typing};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::frontmatter_lines;
use crate::base::diagnostic::Pos;
use crate::base::{config, text};
use crate::ops::search::Syntax;
use crate::tui::actions::Action;
use crate::tui::app::Look;
use crate::tui::editor::Overlay;
use crate::tui::editor::buffer::{Buffer, ExternalChange};
use crate::tui::shared::Shared;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, Focus, ellipsize_start, markdown, split_top, wrap};

/// The columns of the title that go to its corners, its padding and the mark for unsaved edits.
const TITLE_TRIMMINGS: usize = 7;

pub fn is_markdown(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("md"))
}

impl Author {
    /// The preview stays switched on while other kinds of file are shown as they are.
    pub(super) fn shows_preview(&self) -> bool {
        let file = self.buffers.current();
        self.preview_top.is_some() && file.is_some_and(|buffer| is_markdown(&buffer.path))
    }

    pub(super) fn editor_title(
        &self,
        canvas: &Canvas,
        buffer: &Buffer,
        width: u16,
    ) -> Line<'static> {
        let theme = canvas.theme();
        let focused = self.focus == Pane::Editor;
        let cursor = buffer.cursor();
        let mode = if self.shows_preview() {
            "preview ".to_owned()
        } else if buffer.locked.is_some() {
            "read-only ".to_owned()
        } else if self.is_editing() {
            format!("editing {}:{} ", cursor.line, cursor.column)
        } else if focused && buffer.view.is_following() {
            format!("line {} ", cursor.line)
        } else {
            String::new()
        };
        let room = usize::from(width).saturating_sub(mode.len() + TITLE_TRIMMINGS);
        let path = ellipsize_start(&config::abbreviate(&buffer.path), room);
        Line::from(vec![
            canvas.title(path, Focus::when(focused)),
            theme.span("ui.changed", if buffer.is_dirty() { "● " } else { "" }),
            theme.dim(mode),
        ])
    }

    pub(super) fn draw_editor(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let snapshot = shared.snapshot();
        let padded = area.inner(Margin::new(1, 1));
        let Some(buffer) = self.buffers.current() else {
            return canvas.empty_state(padded, self.no_file_text(canvas.look, snapshot));
        };
        if let Some(why) = &buffer.locked
            && buffer.text.is_empty()
        {
            let findings = self.findings(shared);
            let dead_link = findings.iter().find(|it| it.missing.is_some());
            let why = dead_link.map_or(why, |found| &found.message);
            return canvas.empty_state(padded, format!("This file cannot be shown: {why}."));
        }
        let mut area = area;
        if let Some(warning) = self.disk_warning(buffer, canvas.look) {
            area = draw_banner(canvas, area, &warning);
        }
        if self.shows_preview() {
            return self.draw_preview(canvas, area.inner(Margin::new(1, 0)));
        }
        let mut shows_cursor =
            self.focus == Pane::Editor && (self.is_editing() || buffer.view.is_following());
        if let Typing::Search(search) = &self.typing {
            area = draw_search_line(canvas, area, search, buffer);
            shows_cursor = false;
        }
        let mut diagnostics = findings(&self.selected, Some(&buffer.path), shared);
        diagnostics.retain(|problem| problem.path == buffer.path);
        let overlay = Overlay {
            diagnostics: &diagnostics,
            hunks: self.gutter.hunks_of(buffer, shared.status.change_set()),
            shows_cursor,
        };
        self.buffers.draw(canvas, area, &overlay);
    }

    fn no_file_text(&self, look: &Look, snapshot: &Snapshot) -> String {
        if !self.is_empty(snapshot) {
            let filter = look.key(Action::Filter);
            return format!("Select a skill, or press {filter} to find one.");
        }
        format!(
            "There are no skills in this folder yet. Press {} to create the example project, or \
             {} for one new skill.",
            look.key(Action::Init),
            look.key(Action::NewSkill)
        )
    }

    /// What has happened to the file on disk since it was opened.
    fn disk_warning(&self, buffer: &Buffer, look: &Look) -> Option<String> {
        let context = self.key_context();
        Some(match buffer.outside.as_ref()? {
            ExternalChange::Changed(_) => format!(
                "Changed on disk too. {} shows the diff; both versions are kept.",
                look.key_in(context, Action::Diff)
            ),
            ExternalChange::Unreadable(cause) => {
                format!("On disk it cannot be read any more: {cause}.")
            }
            ExternalChange::Deleted => format!(
                "Deleted or renamed on disk. {} writes it here again.",
                look.key_in(context, Action::Save)
            ),
        })
    }

    fn draw_preview(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some(buffer) = self.buffers.current() else {
            return;
        };
        let skill = self
            .selected
            .cascade
            .as_ref()
            .map(|cascade| cascade.skill());
        let description = skill
            .filter(|skill| skill.path == buffer.path)
            .map(|skill| skill.description.as_str());
        let top = self.preview_top.unwrap_or(0);
        let height = usize::from(area.height);
        let enough = top + height + 2;
        let lines = preview(
            &buffer.text,
            description,
            area.width.into(),
            enough,
            canvas.theme(),
        );
        let top = top.min(lines.len().saturating_sub(height));
        self.preview_top = Some(top);
        canvas.lines(area, lines.into_iter().skip(top));
    }
}

/// Draws a warning at the top of `area`, and returns the rest.
fn draw_banner(canvas: &mut Canvas, area: Rect, warning: &str) -> Rect {
    let text = canvas.theme().span("ui.changed", format!(" ! {warning}"));
    let lines = wrap(text.into(), area.width.into(), 3);
    let (top, rest) = split_top(area, lines.len());
    canvas.lines(top, lines);
    rest
}

/// Draws the query at the bottom of `area`, and returns the rest.
fn draw_search_line(canvas: &mut Canvas, area: Rect, search: &Search, buffer: &Buffer) -> Rect {
    let (rest, bottom) = split_top(area, usize::from(area.height).saturating_sub(1));
    let name = match search.syntax {
        Syntax::Plain => "Search",
        Syntax::Regex => "Regex",
    };
    let label = match buffer.area.search_pattern() {
        Some(pattern) => {
            let matches = pattern.find_iter(&buffer.text).count();
            format!(" {name} ({}): ", text::with_commas(matches))
        }
        None => format!(" {name}: "),
    };
    let label = canvas.theme().accent(label);
    search.query.draw(canvas, bottom, label, "", Focus::Focused);
    rest
}

/// The description that an agent chooses by, and then `enough` lines of the body.
fn preview(
    text: &str,
    description: Option<&str>,
    width: usize,
    enough: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    if let Some(description) = description {
        lines.extend(wrap(theme.dim(description).into(), width, 0));
        lines.push(Line::default());
    }
    let frontmatter_end = frontmatter_lines(text).map_or(0, |lines| *lines.end());
    let body = &text[Pos::line(frontmatter_end + 1).offset(text)..];
    lines.extend(markdown::render(body, width, enough, theme));
    lines
}
