//! The Cascade, Middleware, Problems and Tests panes: what each lists, and its cursor.

use std::path::Path;

use ratatui::layout::Rect;

use super::entries::{Entry, EntryBuilder, Owner};
use super::selected::SelectedSkill;
use super::{Author, ListPane, Pane};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::eval::Status;
use crate::tui::actions::Action;
use crate::tui::screens::Response;
use crate::tui::shared::Shared;
use crate::tui::theme::{PLAIN, Theme};
use crate::tui::widgets::Canvas;

/// The width of entries that are built only for the places they lead to.
const ANY_WIDTH: usize = 200;

/// The selected skill's findings, with its unsaved edits. Then come those about the file on screen
/// that belong to no skill, as in a manifest, and the audit's.
pub fn findings<'a>(
    selected: &'a SelectedSkill,
    file: Option<&Path>,
    shared: &'a Shared,
) -> Vec<&'a Diagnostic> {
    let analysis = &shared.analysis;
    let audited = shared.status.audits.iter().flat_map(|it| &it.causes);
    let others = (analysis.project_findings().iter())
        .chain(analysis.manifest_findings())
        .chain(audited.flat_map(|cause| &cause.findings));
    let is_here =
        |found: &&Diagnostic| file.is_some_and(|it| it.as_os_str() == found.path.as_os_str());
    selected
        .diagnostics()
        .iter()
        .chain(others.filter(is_here))
        .collect()
}

impl Author {
    pub(super) fn findings<'a>(&'a self, shared: &'a Shared) -> Vec<&'a Diagnostic> {
        let file = self.buffers.current().map(|buffer| &*buffer.path);
        findings(&self.selected, file, shared)
    }

    /// The one under the cursor of the Problems pane or of the editor, or else all of them.
    pub(super) fn findings_at_cursor(&self, shared: &Shared) -> Vec<Diagnostic> {
        let all = self.findings(shared);
        let mut chosen = Vec::new();
        if self.focus == Pane::List(ListPane::Problems) {
            let index = self
                .lists
                .get(&ListPane::Problems)
                .map_or(0, |it| it.selected);
            chosen.extend(all.get(index));
        } else if self.focus == Pane::Editor
            && let Some(here) = self.cursor_place()
        {
            chosen.extend(
                all.iter()
                    .filter(|it| it.path == here.path && it.at.line == here.at.line),
            );
        }
        if chosen.is_empty() {
            chosen = all;
        }
        chosen.into_iter().cloned().collect()
    }

    pub(super) fn list_name(&self, pane: ListPane, shared: &Shared) -> String {
        match pane {
            ListPane::Cascade => "Cascade".into(),
            ListPane::Middleware => "Middleware".into(),
            ListPane::Problems => match self.findings(shared).len() {
                0 => "Problems".into(),
                count => format!("Problems {count}"),
            },
            ListPane::Tests => match self
                .selected
                .path
                .as_ref()
                .and_then(|it| shared.case_counts_of(it))
            {
                Some(counts) if counts.state().has_verdict() => format!("Tests {}", counts.label()),
                Some(counts) => format!("Tests: {}", counts.label()),
                None => "Tests".into(),
            },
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
        let entries = self.entries(pane, builder, shared);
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
        let entries = self.entries(pane, builder, shared);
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
            "Select a skill in the tree."
        } else if self.selected.is_unreadable {
            "The file does not read; mend the problem marked in it."
        } else {
            "No hook, load-time command or middleware runs around this skill. A new skill from the \
             template `middleware` would."
        }
    }

    fn entries(&self, pane: ListPane, builder: EntryBuilder, shared: &Shared) -> Vec<Entry> {
        match pane {
            ListPane::Cascade => builder.cascade(&self.selected, shared.status.usage.as_deref()),
            ListPane::Middleware => builder.middleware(&self.selected),
            ListPane::Problems => self.problem_entries(builder, shared),
            ListPane::Tests => self.test_entries(builder, shared),
        }
    }

    fn problem_entries(&self, builder: EntryBuilder, shared: &Shared) -> Vec<Entry> {
        let mut entries = Vec::new();
        let on_screen = self.buffers.current().map(|buffer| &buffer.path);
        for diagnostic in self.findings(shared) {
            let owner = if on_screen == Some(&diagnostic.path) {
                Owner::Implied
            } else {
                Owner::Named
            };
            entries.push(builder.problem(diagnostic, owner));
        }
        if entries.is_empty() && self.selected.report.is_some() {
            entries.push(builder.note("No problems in this skill."));
        }
        let elsewhere = self.problems_elsewhere(shared).count();
        if elsewhere > 0 {
            let text = format!("Elsewhere in the project: {}", text::with_commas(elsewhere));
            entries.push(builder.note(&text));
        }
        entries
    }

    /// A fault of the skill itself, and then its cases: by tier if they have run.
    fn test_entries(&self, builder: EntryBuilder, shared: &Shared) -> Vec<Entry> {
        let (Some(path), Some(report)) = (&self.selected.path, &self.selected.report) else {
            return Vec::new();
        };
        let faults = report.tests.iter().filter(|it| it.status == Status::Fail);
        let results = shared.test_results.of_cases(path);
        let mut entries: Vec<_> = faults.chain(results).map(|it| builder.test(it)).collect();
        match shared.suite_of(path) {
            Some(suite) if results.is_empty() => {
                entries.extend(suite.cases.iter().map(|known| builder.case(known)));
            }
            Some(_) => {}
            None => entries.push(
                builder.note("No cases. `: new-case` adds one, and `: draft-cases` drafts some."),
            ),
        }
        entries
    }

    /// The project's errors and warnings, less those of the selected skill.
    pub(super) fn problems_elsewhere<'a>(
        &'a self,
        shared: &'a Shared,
    ) -> impl Iterator<Item = &'a Diagnostic> {
        let own = self.selected.diagnostics().iter().map(|it| &*it.path);
        let mut own_files: Vec<_> = own
            .chain(self.selected.path.as_deref())
            .map(Path::as_os_str)
            .collect();
        own_files.dedup();
        let all = shared.problems.diagnostics.iter();
        all.filter(move |problem| !own_files.contains(&problem.path.as_os_str()))
    }
}
