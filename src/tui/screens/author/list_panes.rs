//! The Cascade, Middleware, Problems and Tests panes: what each lists, and its cursor.

use ratatui::layout::Rect;

use super::entries::{Entry, EntryBuilder, Owner};
use super::{Author, ListPane, Pane};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::eval::{Status, TestResult};
use crate::tui::actions::Action;
use crate::tui::screens::Response;
use crate::tui::shared::Shared;
use crate::tui::theme::{PLAIN, Theme};
use crate::tui::widgets::Canvas;

/// The most problems or failures of other skills that a pane lists.
const MAX_ELSEWHERE: usize = 100;
/// The width of entries that are built only for the places they lead to.
const ANY_WIDTH: usize = 200;

impl Author {
    pub(super) fn list_name(&self, pane: ListPane, shared: &Shared) -> String {
        match pane {
            ListPane::Cascade => "Cascade".into(),
            ListPane::Middleware => "Middleware".into(),
            ListPane::Problems => match self.selected.diagnostics().len() {
                0 => "Problems".into(),
                count => format!("Problems {count}"),
            },
            ListPane::Tests if self.selected.report.is_none() => "Tests".into(),
            ListPane::Tests => {
                let tests = self.own_tests(shared);
                let passed = tests.iter().filter(|test| test.status == Status::Pass);
                format!("Tests {}/{}", passed.count(), tests.len())
            }
        }
    }

    pub(super) fn move_in_list(
        &mut self,
        pane: ListPane,
        action: Action,
        shared: &Shared,
    ) -> Response {
        let builder = EntryBuilder {
            theme: &Theme::default(),
            width: ANY_WIDTH,
        };
        let entries = self.entries(pane, builder, MAX_ELSEWHERE, shared);
        let list = self.lists.entry(pane).or_default();
        if action != Action::Open {
            list.navigate(action, entries.len());
            return Response::Done;
        }
        let Some(entry) = entries.get(list.selected) else {
            return Response::Done;
        };
        if let Some(index) = entry.verdict {
            let verdict = &self.selected.agents.verdicts[index];
            let title = format!(
                "What {} sends of {}",
                verdict.model.title,
                verdict.row.name()
            );
            let doc = verdict.sent();
            return Response::then(move |app| app.show_doc(&title, &doc));
        }
        if let Some(place) = &entry.place {
            self.jump(place.clone(), &shared.analysis);
        }
        Response::Done
    }

    pub(super) fn draw_list(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        pane: ListPane,
        shared: &Shared,
    ) {
        let focused = self.focus == Pane::List(pane);
        let selected = self.lists.entry(pane).or_default().selected;
        let builder = EntryBuilder {
            theme: canvas.theme(),
            width: area.width.into(),
        };
        // Entries past the bottom of the pane are never seen, so they are not built.
        let limit = (selected + usize::from(area.height)).min(MAX_ELSEWHERE);
        let entries = self.entries(pane, builder, limit, shared);
        if entries.is_empty() {
            return canvas.empty_state(area, self.empty_list_text(pane));
        }
        let lines_of = |index: usize| {
            let mut lines = entries[index].lines.clone();
            if focused && index == selected {
                lines.extend_from_slice(&entries[index].details);
            }
            lines
        };
        let cursor = if focused { "ui.cursor" } else { PLAIN };
        let list = self.lists.entry(pane).or_default();
        list.draw(canvas, area, entries.len(), cursor, lines_of);
    }

    fn empty_list_text(&self, pane: ListPane) -> &'static str {
        if pane == ListPane::Problems {
            "No problems."
        } else if self.selected.report.is_none() {
            "No skill is selected."
        } else if self.selected.is_unreadable {
            "The file does not read; mend the problem marked in it."
        } else {
            "No middleware runs around this skill."
        }
    }

    /// `limit` is the most entries to build about other skills.
    fn entries(
        &self,
        pane: ListPane,
        builder: EntryBuilder,
        limit: usize,
        shared: &Shared,
    ) -> Vec<Entry> {
        match pane {
            ListPane::Cascade => builder.cascade(&self.selected),
            ListPane::Middleware => builder.middleware(&self.selected),
            ListPane::Problems => self.problem_entries(builder, limit, shared),
            ListPane::Tests => self.test_entries(builder, limit, shared),
        }
    }

    fn problem_entries(&self, builder: EntryBuilder, limit: usize, shared: &Shared) -> Vec<Entry> {
        let mut entries = Vec::new();
        for diagnostic in self.selected.diagnostics() {
            let owner = if self.selected.is_at(&diagnostic.path) {
                Owner::Implied
            } else {
                Owner::Named
            };
            entries.push(builder.problem(diagnostic, owner));
        }
        if entries.is_empty() && self.selected.report.is_some() {
            entries.push(builder.note("No problems in this skill."));
        }
        let listed = self.problems_elsewhere(shared).take(limit);
        let listed = listed.map(|diagnostic| builder.problem(diagnostic, Owner::Named));
        let total = self.problems_elsewhere(shared).count();
        entries.extend(elsewhere_section(builder, listed.collect(), total));
        entries
    }

    fn test_entries(&self, builder: EntryBuilder, limit: usize, shared: &Shared) -> Vec<Entry> {
        let own = self.own_tests(shared);
        let mut entries = Vec::new();
        for test in &own {
            entries.push(builder.test(test, Owner::Implied));
        }
        if entries.is_empty() && self.selected.report.is_some() {
            entries.push(builder.note("No tests."));
        }
        let all_failures = shared.problems.failures.iter();
        let others: Vec<_> = all_failures
            .chain(shared.test_results.failed_cases())
            .filter(|failure| !own.contains(failure) && !self.selected.is_at(&failure.path))
            .collect();
        let listed = others.iter().take(limit);
        let listed = listed.map(|failure| builder.test(failure, Owner::Named));
        entries.extend(elsewhere_section(builder, listed.collect(), others.len()));
        entries
    }

    /// The project's errors and warnings, less those of the selected skill.
    pub(super) fn problems_elsewhere<'a>(
        &'a self,
        shared: &'a Shared,
    ) -> impl Iterator<Item = &'a Diagnostic> {
        let own = self.selected.diagnostics();
        let all = shared.problems.diagnostics.iter();
        all.filter(move |problem| !self.selected.is_at(&problem.path) && !own.contains(problem))
    }

    /// The selected skill's tests that need no run, and then its cases as far as they have run.
    fn own_tests<'a>(&'a self, shared: &'a Shared) -> Vec<&'a TestResult> {
        let mut tests = Vec::new();
        if let Some(report) = &self.selected.report {
            tests.extend(&report.tests);
        }
        if let Some(path) = &self.selected.path {
            tests.extend(shared.test_results.of_cases(path));
        }
        tests
    }
}

/// The `listed` entries about other skills, out of `total`, under a heading.
fn elsewhere_section(builder: EntryBuilder, listed: Vec<Entry>, total: usize) -> Vec<Entry> {
    if total == 0 {
        return Vec::new();
    }
    let unlisted = total - listed.len();
    let heading = format!("Elsewhere in the project: {}", text::with_commas(total));
    let mut entries = vec![builder.note(&heading)];
    entries.extend(listed);
    if unlisted > 0 {
        let rest = format!("and {unlisted} more; `skilldeck check` lists them all");
        entries.push(builder.note(&rest));
    }
    entries
}
