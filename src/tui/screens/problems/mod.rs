//! The Problems screen: every finding of `check` and of the audit, in groups that can be fixed or
//! ignored as a whole.

mod groups;
mod view;

use std::collections::HashSet;
use std::slice;

use crossterm::event::{KeyCode, MouseEvent};
use ratatui::layout::Rect;

use super::excerpt::Excerpts;
use super::{Place, Response, Screen};
use crate::analysis::check::causes::Cause;
use crate::base::diagnostic::Diagnostic;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::App;
use crate::tui::commands::fix_label;
use crate::tui::input::cancels;
use crate::tui::layers::{Hint, Input};
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Field, Split};
use groups::{Finding, Group, Grouping};

/// A group's own row, or that of one of its findings.
#[derive(Clone, Copy, PartialEq)]
struct Row {
    group: usize,
    finding: Option<usize>,
}

#[derive(Default)]
pub struct Problems {
    grouping: Grouping,
    filter: Option<Field>,
    is_typing: bool,
    /// By the groups' keys.
    unfolded: HashSet<String>,
    groups: Vec<Group>,
    rows: Vec<Row>,
    /// The revision of the shared state that the groups were made from.
    built_from: Option<u64>,
    split: Split,
    excerpts: Excerpts,
}

impl Screen for Problems {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        self.refresh(shared);
        self.draw_groups(canvas, area, shared);
    }

    fn hints(&self, _: &Shared) -> Vec<ActionHint> {
        let mut hints = Vec::new();
        let selected = self.selected_findings().iter().map(Finding::get);
        hints.extend(fix_label(selected).map(|label| Action::Fix.hint(label)));
        hints.extend([
            Action::Open.hint("open"),
            Action::Ignore.hint("ignore"),
            Action::Regroup.hint("group by"),
            Action::Filter.hint("filter"),
            Action::Back.hint("back"),
        ]);
        hints
    }

    fn act(&mut self, action: Action, shared: &Shared) -> Response {
        self.refresh(shared);
        match action {
            Action::Open | Action::Edit => return self.open_selected(action),
            Action::Fix => {
                let findings = self.cloned_selection();
                return Response::then(|app| app.fix_findings(findings));
            }
            Action::Ignore => {
                let findings = self.cloned_selection();
                return Response::then(move |app| app.ask_ignore(&findings));
            }
            Action::Left if self.fold_selected() => {}
            Action::Right if self.unfold_selected() => {}
            Action::FoldAll => {
                if self.unfolded.is_empty() {
                    self.unfolded = self.groups.iter().map(|it| it.key.clone()).collect();
                } else {
                    self.unfolded.clear();
                }
                self.rebuild(shared);
            }
            Action::Regroup => {
                self.grouping = self.grouping.next();
                self.rebuild(shared);
            }
            Action::Filter => {
                self.filter.get_or_insert_default();
                self.is_typing = true;
            }
            _ if self.split.act(action) => {}
            Action::Back if self.filter.take().is_some() => self.rebuild(shared),
            _ => return Response::Ignored,
        }
        Response::Done
    }

    fn mouse(&mut self, mouse: MouseEvent, _: &Shared) -> Response {
        self.split.mouse(mouse);
        Response::Done
    }

    fn text_input(&mut self, input: Input, shared: &Shared) -> Response {
        if !self.is_typing {
            return Response::Ignored;
        }
        let Some(filter) = &mut self.filter else {
            return Response::Ignored;
        };
        if let Some(movement) = input.action_while_typing() {
            self.split.act(movement);
            return Response::Done;
        }
        match input {
            Input::Key(key, action) if cancels(key, action) => {
                self.filter = None;
                self.is_typing = false;
            }
            Input::Key(key, _) if key.code == KeyCode::Enter => {
                self.filter.take_if(|field| field.text().trim().is_empty());
                self.is_typing = false;
                return Response::Done;
            }
            Input::Key(key, _) => {
                filter.key(key);
            }
            Input::Paste(text) => filter.paste(text),
            Input::Mouse(_) => return Response::Ignored,
        }
        self.rebuild(shared);
        Response::Done
    }

    fn text_input_hints(&self) -> Option<Vec<Hint>> {
        self.is_typing.then(|| {
            vec![
                Hint::new("enter", "keep"),
                Hint::new("↑↓", "move"),
                Hint::new("esc", "clear"),
            ]
        })
    }

    fn leave(&mut self) {
        self.is_typing = false;
    }
}

impl Problems {
    fn refresh(&mut self, shared: &Shared) {
        if self.built_from != Some(shared.revision) {
            // Once a group is mended, the next one takes its place under the cursor.
            let group = self.selected_row().map_or(0, |row| row.group);
            self.rebuild_near(group, shared);
        }
    }

    fn rebuild(&mut self, shared: &Shared) {
        self.rebuild_near(0, shared);
    }

    /// The cursor stays in its group if that is still there, and else goes to the one at this index.
    fn rebuild_near(&mut self, group: usize, shared: &Shared) {
        let before = self
            .selected_row()
            .map(|row| (self.groups[row.group].key.clone(), row.finding));
        let filter = self.filter.as_ref().map_or("", Field::text).trim();
        self.groups = groups::build(shared.snapshot(), shared.overview(), self.grouping, filter);
        self.built_from = Some(shared.revision);
        self.update_rows();
        match before.and_then(|(key, finding)| self.row_of(&key, finding)) {
            Some(index) => self.split.list.selected = index,
            None => {
                let is_before = |row: &Row| row.finding.is_none() && row.group <= group;
                let index = self.rows.iter().rposition(is_before);
                self.split.select(index.unwrap_or(0));
            }
        }
    }

    fn update_rows(&mut self) {
        self.rows.clear();
        for (group, Group { key, findings, .. }) in self.groups.iter().enumerate() {
            self.rows.push(Row {
                group,
                finding: None,
            });
            if findings.len() > 1 && self.unfolded.contains(key) {
                let indices = (0..findings.len()).map(Some);
                self.rows
                    .extend(indices.map(|finding| Row { group, finding }));
            }
        }
    }

    /// The finding's row, or the last before it in that group.
    fn row_of(&self, key: &str, finding: Option<usize>) -> Option<usize> {
        let group = self.groups.iter().position(|group| group.key == key)?;
        (self.rows.iter()).rposition(|row| row.group == group && row.finding <= finding)
    }

    fn selected_row(&self) -> Option<Row> {
        self.rows.get(self.split.list.selected).copied()
    }

    fn selected_findings(&self) -> &[Finding] {
        let Some(row) = self.selected_row() else {
            return &[];
        };
        let all = &self.groups[row.group].findings;
        row.finding
            .map_or(all, |index| slice::from_ref(&all[index]))
    }

    fn cloned_selection(&self) -> Vec<Diagnostic> {
        let findings = self.selected_findings().iter();
        findings.map(|finding| finding.get().clone()).collect()
    }

    /// Enter folds or unfolds a group of several. Otherwise this goes to the first place.
    fn open_selected(&mut self, action: Action) -> Response {
        let place = match self.selected_findings() {
            [] => return Response::Done,
            [_, _, ..] if action == Action::Open => {
                if !self.unfold_selected() {
                    self.fold_selected();
                }
                return Response::Done;
            }
            [first, ..] => Place::new(&first.get().path, first.get().at),
        };
        Response::then(move |app| {
            app.jump_to(place);
            if action == Action::Edit {
                app.act(action);
            }
        })
    }

    /// Returns whether the group was folded.
    fn unfold_selected(&mut self) -> bool {
        let Some(group) = self.selected_row().map(|row| &self.groups[row.group]) else {
            return false;
        };
        let was_folded = group.findings.len() > 1 && self.unfolded.insert(group.key.clone());
        self.update_rows();
        was_folded
    }

    /// Returns whether the group was unfolded.
    fn fold_selected(&mut self) -> bool {
        let Some(key) = self
            .selected_row()
            .map(|row| self.groups[row.group].key.clone())
        else {
            return false;
        };
        let was_unfolded = self.unfolded.remove(&key);
        self.update_rows();
        if was_unfolded {
            self.split.select(self.row_of(&key, None).unwrap_or(0));
        }
        was_unfolded
    }
}

impl App {
    /// Goes to the Problems screen, with this cause's findings listed.
    pub fn show_cause(&mut self, cause: &Cause) {
        self.open_screen(Action::ProblemsScreen);
        let screen = self.screens.get_mut::<Problems>();
        let key = groups::key_of_cause(cause);
        screen.grouping = Grouping::Cause;
        screen.filter = None;
        screen.unfolded = HashSet::from([key.clone()]);
        screen.rebuild(&self.shared);
        screen.split.select(screen.row_of(&key, None).unwrap_or(0));
    }
}
