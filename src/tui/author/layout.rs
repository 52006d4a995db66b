//! Lays the Author screen out and draws it.

use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::text::Line;

use super::panes::{Entry, Place, Writer};
use super::tree::Focus;
use super::{Author, Pane, Typing};
use crate::analysis::skill::Scope;
use crate::base::diagnostic::Diagnostic;
use crate::base::encoding::Charset;
use crate::base::{config, text};
use crate::eval::{Status, TestResult};
use crate::tui::actions::{Action, Context};
use crate::tui::editor::buffer::{Buffer, Outside};
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, ellipsize_start, markdown, split_top, wrap};

/// Below this width the cascade and the middleware join the dock.
const WIDE: u16 = 110;
/// The most problems of other skills that a pane lists.
const MOST_ELSEWHERE: usize = 100;

impl Author {
    fn is_wide(&self) -> bool {
        self.areas
            .iter()
            .map(|(_, area)| area.right())
            .max()
            .is_none_or(|width| width >= WIDE)
    }

    pub(super) fn is_in_dock(&self, pane: Pane) -> bool {
        match pane {
            Pane::Tree | Pane::Editor => false,
            Pane::Cascade | Pane::Middleware => !self.is_wide(),
            _ => true,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.buffers.current().is_none()
            && self
                .analysis
                .snapshot
                .skills()
                .all(|skill| skill.scope == Scope::User)
    }

    pub(super) fn shows_preview(&self) -> bool {
        self.preview.is_some()
            && self.buffers.current().is_some_and(|buffer| {
                buffer
                    .path
                    .extension()
                    .is_some_and(|e| e.eq_ignore_ascii_case("md"))
            })
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, is_loading: bool) {
        self.areas = vec![(self.focus, area)];
        if is_loading {
            let inner = canvas.pane(area, canvas.title("Skills", false), false);
            return canvas.empty(inner, "Reading the project…");
        }
        let tabs: Vec<_> = Pane::ALL
            .into_iter()
            .filter(|pane| self.is_in_dock(*pane))
            .collect();
        let docked = [Some(self.focus), self.docked]
            .into_iter()
            .flatten()
            .find(|pane| tabs.contains(pane))
            .unwrap_or(tabs[0]);
        if !self.zoomed {
            let dock_height = if self.focus == Pane::Transcript {
                area.height * 3 / 5
            } else if self.is_wide() && self.focus != docked {
                (area.height / 5).clamp(5, 9)
            } else {
                area.height * 2 / 5
            };
            let [top, dock] =
                Layout::vertical([Constraint::Fill(1), Constraint::Length(dock_height)])
                    .areas(area);
            let side = if self.is_wide() {
                (area.width * 3 / 10).clamp(38, 64)
            } else {
                0
            };
            let widths = [
                Constraint::Length((area.width / 5).clamp(24, 40).min(area.width / 3 + 2)),
                Constraint::Fill(1),
                Constraint::Length(side),
            ];
            let [tree, editor, side] = Layout::horizontal(widths).areas(top);
            let steps = self.subject.cascade.as_ref().map_or(0, |cascade| {
                cascade.middleware.len() + cascade.inactive.len() * 2
            }) as u16;
            let lower = if self.focus == Pane::Middleware {
                side.height * 2 / 3
            } else {
                (steps.min(40) + 3).clamp(5, (side.height / 2).max(5))
            };
            let [cascade, middleware] =
                Layout::vertical([Constraint::Fill(1), Constraint::Length(lower)]).areas(side);
            self.areas = vec![
                (Pane::Tree, tree),
                (Pane::Editor, editor),
                (Pane::Cascade, cascade),
                (Pane::Middleware, middleware),
                (docked, dock),
            ];
        }
        for (pane, area) in self
            .areas
            .clone()
            .into_iter()
            .filter(|(_, area)| !area.is_empty())
        {
            let focused = self.focus == pane;
            let title = if tabs.contains(&pane) {
                self.tabs(canvas, area, &tabs, pane)
            } else {
                self.title(canvas, pane, area.width)
            };
            let inner = canvas.pane(area, title, focused);
            match pane {
                Pane::Tree => {
                    let focus = if matches!(self.typing, Typing::Filter) {
                        Focus::Filter
                    } else if focused {
                        Focus::Rows
                    } else {
                        Focus::Elsewhere
                    };
                    self.tree.draw(
                        canvas,
                        inner,
                        &self.analysis.snapshot,
                        &|path| self.buffers.is_unsaved(path),
                        focus,
                    );
                }
                Pane::Editor => self.draw_editor(canvas, inner),
                Pane::Transcript => self.session.draw(canvas, inner, focused),
                _ => self.draw_list(canvas, inner, pane),
            }
        }
    }

    fn name(&self, pane: Pane) -> String {
        let report = self.subject.report.as_deref();
        match (pane, report) {
            (Pane::Tree, _) => self.tree.title(&self.analysis.snapshot),
            (Pane::Problems, Some(report)) if !report.diagnostics.is_empty() => {
                format!("Problems {}", report.diagnostics.len())
            }
            (Pane::Tests, Some(_)) => format!(
                "Tests {}/{}",
                self.own_tests()
                    .filter(|test| test.status == Status::Pass)
                    .count(),
                self.own_tests().count()
            ),
            (Pane::Transcript, _) if self.session.waiting() > 0 => {
                format!("Transcript ? {}", self.session.waiting())
            }
            _ => format!("{pane:?}"),
        }
    }

    fn title(&self, canvas: &Canvas, pane: Pane, width: u16) -> Line<'static> {
        let (theme, focused) = (canvas.theme(), self.focus == pane);
        let Some(buffer) = self.buffers.current().filter(|_| pane == Pane::Editor) else {
            return canvas.title(self.name(pane), focused).into();
        };
        let mode = match buffer.cursor() {
            _ if self.shows_preview() => "preview ".to_owned(),
            _ if buffer.locked.is_some() => "read-only ".to_owned(),
            at if self.is_typing() => format!("editing {}:{} ", at.line, at.column),
            at if focused && buffer.view.is_following() => format!("line {} ", at.line),
            _ => String::new(),
        };
        let path = ellipsize_start(
            &config::abbreviate(&buffer.path),
            usize::from(width).saturating_sub(mode.len() + 7),
        );
        Line::from(vec![
            canvas.title(path, focused),
            theme.span("ui.changed", if buffer.is_dirty() { "● " } else { "" }),
            theme.dim(mode),
        ])
    }

    /// The dock's title. Each tab becomes a place to click.
    fn tabs(&mut self, canvas: &Canvas, area: Rect, tabs: &[Pane], shown: Pane) -> Line<'static> {
        let mut line = Line::default();
        for &tab in tabs {
            line.spans
                .extend((tab != tabs[0]).then(|| canvas.theme().span("ui.border", "│")));
            let name = self.name(tab);
            let span = if tab == shown {
                canvas.title(name, self.focus == tab)
            } else {
                canvas.theme().dim(format!(" {name} "))
            };
            self.areas.push((
                tab,
                Rect::new(
                    area.x + 1 + line.width() as u16,
                    area.y,
                    span.width() as u16,
                    1,
                )
                .intersection(area),
            ));
            line.spans.push(span);
        }
        line
    }

    fn draw_editor(&mut self, canvas: &mut Canvas, area: Rect) {
        let (theme, look) = (canvas.theme(), canvas.look);
        let Some(buffer) = self.buffers.current() else {
            let text = match self.is_empty() {
                true => format!(
                    "There are no skills in this folder yet. Press {} to create the starter project, or {} for one new skill.",
                    look.key(Action::Init),
                    look.key(Action::NewSkill)
                ),
                false => format!(
                    "Select a skill, or press {} to find one.",
                    look.key(Action::Filter)
                ),
            };
            return canvas.empty(area.inner(Margin::new(1, 1)), text);
        };
        if let Some(why) = buffer.locked.as_ref().filter(|_| buffer.text.is_empty()) {
            return canvas.empty(
                area.inner(Margin::new(1, 1)),
                format!("This file cannot be shown: {why}."),
            );
        }
        let key = |action| {
            look.keymap.hint(
                if self.is_typing() {
                    Context::Editor
                } else {
                    Context::Normal
                },
                action,
            )
        };
        let banner = match (&buffer.outside, buffer.base.charset) {
            (Some(Outside::Changed(_)), _) => Some(format!(
                "Changed on disk too. {} shows the diff; both versions are kept.",
                key(Action::Diff)
            )),
            (Some(Outside::Unreadable(cause)), _) => {
                Some(format!("On disk it cannot be read any more: {cause}."))
            }
            (Some(Outside::Deleted), _) => Some(format!(
                "Deleted or renamed on disk. {} writes it here again.",
                key(Action::Save)
            )),
            (None, Charset::Guessed { .. }) => Some(format!(
                "Shown as Windows-1252. If it reads right, {} saves it as UTF-8.",
                key(Action::Save)
            )),
            _ => None,
        };
        let banner = banner
            .map(|text| {
                wrap(
                    theme.span("ui.changed", format!(" ! {text}")).into(),
                    area.width.into(),
                    3,
                )
            })
            .unwrap_or_default();
        let (top, mut area) = split_top(area, banner.len());
        canvas.lines(top, banner);
        if self.shows_preview() {
            let area = area.inner(Margin::new(1, 0));
            let (top, height) = (self.preview.unwrap_or(0), usize::from(area.height));
            let skill = self
                .subject
                .cascade
                .as_ref()
                .map(|cascade| cascade.skill())
                .filter(|skill| skill.path == buffer.path);
            let lines = preview(
                buffer,
                skill.map(|skill| skill.description.as_str()),
                area.width.into(),
                top + height + 2,
                theme,
            );
            let top = top.min(lines.len().saturating_sub(height));
            self.preview = Some(top);
            return canvas.lines(area, lines.into_iter().skip(top));
        }
        if let Typing::Search { query, .. } = &self.typing {
            let bottom;
            (area, bottom) = split_top(area, usize::from(area.height).saturating_sub(1));
            let found = buffer
                .area
                .search_pattern()
                .map(|pattern| pattern.find_iter(&buffer.text).count());
            query.draw(
                canvas,
                bottom,
                theme.accent(found.map_or(" Search: ".into(), |found| {
                    format!(" Search ({}): ", text::grouped(found))
                })),
                "",
                true,
            );
        }
        let (path, report) = (buffer.path.clone(), self.subject.report.clone());
        let diagnostics: Vec<_> = report
            .iter()
            .flat_map(|report| &report.diagnostics)
            .filter(|diagnostic| diagnostic.path == path)
            .collect();
        let shows_cursor = self.focus == Pane::Editor
            && !matches!(self.typing, Typing::Search { .. })
            && (self.is_typing() || buffer.view.is_following());
        self.buffers.draw(canvas, area, &diagnostics, shows_cursor);
    }

    pub(super) fn problems_elsewhere(&self) -> impl Iterator<Item = &Diagnostic> {
        let own = self
            .subject
            .report
            .as_ref()
            .map_or(&[][..], |report| &report.diagnostics);
        self.problems.diagnostics.iter().filter(move |diagnostic| {
            Some(&diagnostic.path) != self.subject.path.as_ref() && !own.contains(diagnostic)
        })
    }

    fn own_tests(&self) -> impl Iterator<Item = &TestResult> {
        let of_cases = self
            .subject
            .path
            .iter()
            .filter_map(|path| self.case_results.get(path))
            .flatten();
        self.subject
            .report
            .iter()
            .flat_map(|report| &report.tests)
            .chain(of_cases)
    }

    fn entries(&self, pane: Pane, writer: Writer, most: usize) -> Vec<Entry> {
        let with_rest = |mut own: Vec<Entry>, none: &str, others: Vec<Entry>, total: usize| {
            own.extend(
                (own.is_empty() && self.subject.report.is_some()).then(|| writer.note(none)),
            );
            own.extend((total > 0).then(|| {
                writer.note(&format!(
                    "Elsewhere in the project: {}",
                    text::grouped(total)
                ))
            }));
            own.extend(others);
            own.extend((total > most).then(|| {
                writer.note(&format!(
                    "and {} more; `skilldeck check` lists them all",
                    total - most
                ))
            }));
            own
        };
        match pane {
            Pane::Cascade => writer.cascade(&self.subject),
            Pane::Middleware => writer.middleware(&self.subject),
            Pane::Problems => {
                let own = self
                    .subject
                    .report
                    .iter()
                    .flat_map(|report| &report.diagnostics);
                let own = own
                    .map(|diagnostic| {
                        writer.problem(
                            diagnostic,
                            Some(&diagnostic.path) != self.subject.path.as_ref(),
                        )
                    })
                    .collect();
                let others = self
                    .problems_elsewhere()
                    .take(most)
                    .map(|diagnostic| writer.problem(diagnostic, true))
                    .collect();
                with_rest(
                    own,
                    "No problems in this skill.",
                    others,
                    self.problems_elsewhere().count(),
                )
            }
            _ => {
                let elsewhere = || {
                    let of_cases = self
                        .case_results
                        .values()
                        .flatten()
                        .filter(|result| result.status == Status::Fail);
                    self.problems
                        .failures
                        .iter()
                        .chain(of_cases)
                        .filter(|failure| {
                            !self.own_tests().any(|own| own == *failure)
                                && Some(&failure.path) != self.subject.path.as_ref()
                        })
                };
                let others = elsewhere()
                    .take(most)
                    .map(|failure| writer.test(failure, true))
                    .collect();
                with_rest(
                    self.own_tests()
                        .map(|test| writer.test(test, false))
                        .collect(),
                    "No tests.",
                    others,
                    elsewhere().count(),
                )
            }
        }
    }

    /// Where each entry of a pane leads.
    pub(super) fn places(&self, pane: Pane) -> Vec<Option<Place>> {
        let writer = Writer {
            theme: &Theme::default(),
            width: 200,
        };
        self.entries(pane, writer, MOST_ELSEWHERE)
            .into_iter()
            .map(|entry| entry.place)
            .collect()
    }

    fn draw_list(&mut self, canvas: &mut Canvas, area: Rect, pane: Pane) {
        let (focused, selected) = (
            self.focus == pane,
            self.lists.entry(pane).or_default().selected,
        );
        // Entries past the bottom of the pane are never seen, so they are not built.
        let most = (selected + usize::from(area.height)).min(MOST_ELSEWHERE);
        let entries = self.entries(
            pane,
            Writer {
                theme: canvas.theme(),
                width: area.width.into(),
            },
            most,
        );
        if entries.is_empty() {
            return canvas.empty(
                area,
                match pane {
                    Pane::Problems => "No problems.",
                    _ if self.subject.report.is_none() => "No skill is selected.",
                    _ if self.subject.is_unreadable => {
                        "The file does not read; mend the problem marked in it."
                    }
                    _ => "No middleware runs around this skill.",
                },
            );
        }
        let list = self.lists.entry(pane).or_default();
        list.draw(
            canvas,
            area,
            entries.len(),
            if focused { "ui.cursor" } else { "" },
            |index| {
                let details = entries[index]
                    .details
                    .iter()
                    .filter(|_| focused && index == selected);
                entries[index]
                    .lines
                    .iter()
                    .chain(details)
                    .cloned()
                    .collect()
            },
        );
    }
}

/// The description that an agent chooses by, then the body.
fn preview(
    buffer: &Buffer,
    description: Option<&str>,
    width: usize,
    enough: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let fenced =
        crate::analysis::skill::frontmatter_lines(&buffer.text).map_or(0, |lines| *lines.end());
    let body = &buffer.text[crate::base::diagnostic::Pos::line(fenced + 1).offset(&buffer.text)..];
    let head = description.into_iter().flat_map(|text| {
        wrap(theme.dim(text).into(), width, 0)
            .into_iter()
            .chain([Line::default()])
    });
    head.chain(markdown::render(body, width, enough, theme))
        .collect()
}
