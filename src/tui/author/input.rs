//! Keys and the mouse on the Author screen.

use crossterm::event::{KeyCode, KeyEvent, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;
use tui_textarea::TextArea;

use super::{Author, Pane, Typing};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::tui::actions::Action;
use crate::tui::editor::buffer::{Buffer, Outside};
use crate::tui::layers::{Input, hints, scrolled};
use crate::tui::widgets::Field;

const WHEEL_ROWS: usize = 3;

/// Why nothing happened.
type Refusal = String;

impl Author {
    pub fn act(&mut self, action: Action) -> Result<(), Refusal> {
        match action {
            Action::Back => self.back(),
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::NextPane | Action::PreviousPane => {
                let step = if action == Action::NextPane {
                    1
                } else {
                    Pane::ALL.len() - 1
                };
                self.focus(Pane::ALL[(self.focus as usize + step) % Pane::ALL.len()]);
            }
            Action::ShowCascade => self.focus(Pane::Cascade),
            Action::ShowMiddleware => self.focus(Pane::Middleware),
            Action::ShowProblems => self.focus(Pane::Problems),

            Action::Filter => {
                self.focus(Pane::Tree);
                (self.tree.filter, self.typing) = (Some(Field::default()), Typing::Filter);
                self.tree.refilter(&self.analysis.snapshot);
            }
            Action::Regroup => {
                self.tree.grouping = self.tree.grouping.next();
                self.tree.rebuild(&self.analysis);
                self.follow_tree();
            }
            Action::FoldAll => self.in_tree(action),
            Action::NextProblem => self.next_problem()?,
            Action::JumpBack => self
                .jumps
                .pop()
                .map(|place| self.go_to(place))
                .ok_or("No jump to return from.")?,
            Action::Edit => self.start_editing()?,
            Action::Preview => {
                self.file()?
                    .path
                    .extension()
                    .filter(|extension| extension.eq_ignore_ascii_case("md"))
                    .ok_or("Only Markdown has a preview.")?;
                (self.preview, self.typing) = (self.preview.xor(Some(0)), Typing::Nothing);
            }
            Action::Search => {
                let (from, resumes) = (self.file()?.cursor(), self.is_typing());
                (self.focus, self.preview, self.typing) = (
                    Pane::Editor,
                    None,
                    Typing::Search {
                        query: Field::default(),
                        from,
                        resumes,
                    },
                );
            }
            Action::SearchNext if self.focus == Pane::Transcript => self
                .session
                .transcript
                .find_next()
                .then_some(())
                .ok_or("No match.")?,
            Action::SearchNext => self
                .buffers
                .current_mut()
                .is_some_and(|buffer| search(buffer, false))
                .then_some(())
                .ok_or("No match.")?,
            Action::Undo => self
                .change_text(|buffer| buffer.travel(TextArea::undo))
                .ok_or("Nothing to undo.")?,
            Action::Redo => self
                .change_text(|buffer| buffer.travel(TextArea::redo))
                .ok_or("Nothing to redo.")?,
            Action::Cut => self
                .change_text(|buffer| buffer.edit(TextArea::cut))
                .ok_or("Select text first, with Shift and the arrows.")?,
            Action::Paste => self
                .change_text(|buffer| buffer.edit(TextArea::paste))
                .ok_or("Nothing was cut or copied here; your terminal's paste works too.")?,
            _ => self.move_in(self.focus, action)?,
        }
        Ok(())
    }

    pub(super) fn file(&self) -> Result<&Buffer, Refusal> {
        self.buffers
            .current()
            .ok_or_else(|| "Select a skill first.".into())
    }

    pub(super) fn editable(&self) -> Result<&Buffer, Refusal> {
        let buffer = self.file()?;
        buffer.locked.as_ref().map_or(Ok(buffer), |why| {
            Err(format!("This file cannot be edited: {why}."))
        })
    }

    pub fn focus(&mut self, pane: Pane) {
        (self.focus, self.typing) = (pane, Typing::Nothing);
        if self.is_in_dock(pane) {
            self.docked = Some(pane);
        }
    }

    fn back(&mut self) {
        if let Some(buffer) = self.buffers.current_mut() {
            buffer.area.cancel_selection();
            let _ = buffer.area.set_search_pattern("");
        }
        if self.focus == Pane::Tree && !self.zoomed && self.tree.filter.take().is_some() {
            self.tree.refilter(&self.analysis.snapshot);
            self.follow_tree();
        }
        self.zoomed = false;
        self.focus(Pane::Tree);
    }

    fn start_editing(&mut self) -> Result<(), Refusal> {
        self.editable()?;
        (self.focus, self.typing, self.preview) = (Pane::Editor, Typing::Text, None);
        self.edit(|buffer| {
            // After scrolling, start where the user is looking.
            let visible = buffer.view.visible();
            if !visible.is_empty()
                && !visible.contains(&buffer.area.cursor().0)
                && !buffer.view.is_following()
            {
                buffer.move_to(visible.start + visible.len() / 4, 0);
            }
            buffer.view.follow_cursor();
        });
        Ok(())
    }

    fn change_text(&mut self, change: fn(&mut Buffer) -> bool) -> Option<()> {
        let mut changed = false;
        self.edit(|buffer| changed = change(buffer));
        changed.then_some(())
    }

    fn next_problem(&mut self) -> Result<(), Refusal> {
        let here = self
            .buffers
            .current()
            .map(|buffer| (buffer.path.clone(), buffer.cursor()));
        let own = self
            .subject
            .report
            .iter()
            .flat_map(|report| &report.diagnostics)
            .filter(|diagnostic| diagnostic.severity > Severity::Info);
        let place = |diagnostic: &Diagnostic| (diagnostic.path.clone(), diagnostic.at);
        let places: Vec<_> = own.chain(self.problems_elsewhere()).map(place).collect();
        let next = places
            .iter()
            .filter(|place| Some(*place) > here.as_ref())
            .min()
            .or(places.iter().min());
        self.jump(next.ok_or("No problems.")?.clone());
        Ok(())
    }

    fn in_tree(&mut self, action: Action) {
        self.tree.act(action, &self.analysis.snapshot);
        self.follow_tree();
    }

    fn move_in(&mut self, pane: Pane, action: Action) -> Result<(), Refusal> {
        match pane {
            Pane::Tree
                if action == Action::Open
                    && matches!(self.tree.selection(), Some((_, Some(_)))) =>
            {
                self.focus(Pane::Editor)
            }
            Pane::Tree => self.in_tree(action),
            Pane::Editor if action == Action::Open => self.start_editing()?,
            Pane::Editor => self.scroll_file(action),
            Pane::Transcript => self.session.transcript.act(action),
            _ => {
                let places = self.places(pane);
                let list = self.lists.entry(pane).or_default();
                if !list.navigate(action, places.len()) && action == Action::Open {
                    let place = places.into_iter().nth(list.selected).flatten();
                    place.into_iter().for_each(|place| self.jump(place));
                }
            }
        }
        Ok(())
    }

    fn scroll_file(&mut self, action: Action) {
        let shows_preview = self.shows_preview();
        let Some(buffer) = self.buffers.current_mut() else {
            return;
        };
        let page = buffer.view.page();
        if let Some(top) = self.preview.as_mut().filter(|_| shows_preview) {
            *top = scrolled(*top, action, page).unwrap_or(*top);
            return;
        }
        let rows = match action {
            Action::First => isize::MIN,
            Action::Last => isize::MAX,
            _ => scrolled(page, action, page).map_or(0, |to| to as isize - page as isize),
        };
        buffer.view.scroll(&buffer.area, rows);
    }

    /// Takes the key if the filter or the search is being typed.
    pub fn prompt_key(&mut self, key: KeyEvent, action: Option<Action>) -> bool {
        let cancels = key.code == KeyCode::Esc || action == Some(Action::Interrupt);
        match (&mut self.typing, &mut self.tree.filter) {
            (Typing::Filter, _) if cancels => self.back(),
            (Typing::Filter, filter) if key.code == KeyCode::Enter => {
                filter.take_if(|field| field.text().trim().is_empty());
                self.typing = Typing::Nothing;
            }
            (Typing::Filter, _)
                if let Some(action) = Input::Key(key, action).action_while_typing() =>
            {
                self.in_tree(action)
            }
            (Typing::Filter, Some(field)) => _ = field.key(key).then(|| self.prompt_changed()),
            (&mut Typing::Search { from, resumes, .. }, _)
                if cancels || key.code == KeyCode::Enter =>
            {
                self.typing = if resumes {
                    Typing::Text
                } else {
                    Typing::Nothing
                };
                if let Some(buffer) = self.buffers.current_mut().filter(|_| cancels) {
                    let _ = buffer.area.set_search_pattern("");
                    buffer.go_to(from);
                }
            }
            (Typing::Search { .. }, _)
                if matches!(key.code, KeyCode::Down) || action == Some(Action::SearchNext) =>
            {
                _ = self.act(Action::SearchNext)
            }
            (Typing::Search { .. }, _) if key.code == KeyCode::Up => {
                self.edit(|buffer| _ = buffer.area.search_back(false))
            }
            (Typing::Search { query, .. }, _) => _ = query.key(key).then(|| self.prompt_changed()),
            _ => return self.focus == Pane::Transcript && !cancels && self.session.answer_key(key),
        }
        true
    }

    fn prompt_changed(&mut self) {
        let (Typing::Search { query, from, .. }, Some(buffer)) =
            (&self.typing, self.buffers.current_mut())
        else {
            self.tree.refilter(&self.analysis.snapshot);
            return self.follow_tree();
        };
        let any_case = if query.text().is_empty() || query.text().contains(char::is_uppercase) {
            ""
        } else {
            "(?i)"
        };
        let _ = buffer
            .area
            .set_search_pattern(format!("{any_case}{}", regex::escape(query.text())));
        buffer.go_to(*from);
        search(buffer, true);
    }

    pub fn type_key(&mut self, key: KeyEvent) {
        if self.is_typing() {
            self.edit(|buffer| _ = buffer.key(key));
        }
    }

    pub fn paste(&mut self, text: &str) {
        match (&mut self.typing, &mut self.tree.filter) {
            (Typing::Text, _) => self.edit(|buffer| _ = buffer.edit(|area| area.insert_str(text))),
            (Typing::Search { query: field, .. }, _) | (Typing::Filter, Some(field)) => {
                field.paste(text);
                self.prompt_changed();
            }
            _ if self.focus == Pane::Transcript && self.session.waiting() > 0 => {
                self.session.paste(text)
            }
            _ => {}
        }
    }

    pub fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let Some(&(pane, _)) = self.areas.iter().rfind(|(_, area)| area.contains(at)) else {
            return;
        };
        match mouse.kind {
            _ if let Some(action) = Input::Mouse(mouse).action() => {
                if pane == Pane::Tree && self.is_typing() {
                    self.focus(pane);
                }
                (0..if pane == Pane::Editor { WHEEL_ROWS } else { 1 })
                    .for_each(|_| _ = self.move_in(pane, action));
            }
            MouseEventKind::Down(MouseButton::Left) | MouseEventKind::Drag(MouseButton::Left)
                if pane == Pane::Editor =>
            {
                self.point_in_text(at, matches!(mouse.kind, MouseEventKind::Drag(_)))
            }
            MouseEventKind::Down(MouseButton::Left) => {
                let had_focus = self.focus == pane;
                self.focus(pane);
                self.session.transcript.is_held |= pane == Pane::Transcript && had_focus;
                let list = match pane {
                    Pane::Tree => &mut self.tree.list,
                    Pane::Transcript => &mut self.session.transcript.list,
                    _ => self.lists.entry(pane).or_default(),
                };
                if list.click(at).is_some_and(|again| again && had_focus) {
                    let _ = self.move_in(pane, Action::Open);
                } else if pane == Pane::Tree {
                    self.follow_tree();
                }
            }
            _ => {}
        }
    }

    fn point_in_text(&mut self, at: Position, drags: bool) {
        if self.shows_preview() || self.start_editing().is_err() {
            return self.focus(Pane::Editor);
        }
        self.edit(|buffer| {
            let Some((row, column)) = buffer.view.hit(&buffer.area, at) else {
                return;
            };
            match drags {
                true if buffer.area.is_selecting() => {}
                true => buffer.area.start_selection(),
                false => buffer.area.cancel_selection(),
            }
            buffer.move_to(row, column);
            buffer.view.stay();
        });
    }

    pub fn prompt_hints(&self) -> Option<Vec<(String, String)>> {
        match self.typing {
            Typing::Filter => Some(hints(&[
                ("enter", "select"),
                ("↑↓", "move"),
                ("esc", "clear"),
            ])),
            Typing::Search { .. } => Some(hints(&[
                ("enter", "stay here"),
                ("↑↓", "previous, next"),
                ("esc", "go back"),
            ])),
            _ => self
                .session
                .answer_hints()
                .filter(|_| self.focus == Pane::Transcript),
        }
    }

    pub fn hints(&self) -> Vec<(Action, &'static str)> {
        let file = self.buffers.current();
        let can_fix = self
            .subject
            .report
            .iter()
            .flat_map(|report| &report.diagnostics)
            .any(|diagnostic| diagnostic.fix.is_some());
        let mut hints = Vec::new();
        hints.extend(
            file.is_some_and(|file| matches!(file.outside, Some(Outside::Changed(_))))
                .then_some((Action::Diff, "compare")),
        );
        hints.extend(
            (self.is_typing() || file.is_some_and(Buffer::needs_saving))
                .then_some((Action::Save, "save")),
        );
        hints.extend(
            (self.session.active.is_some() && !self.is_typing()).then_some((Action::Back, "stop")),
        );
        hints.extend(
            (self.focus == Pane::Transcript
                && self
                    .session
                    .last_run
                    .as_ref()
                    .is_some_and(|run| run.can_go_on()))
            .then_some((Action::Reply, "reply")),
        );
        hints.extend(
            (self.focus == Pane::Transcript && self.session.last_run.is_some())
                .then_some((Action::SaveCase, "save as case")),
        );
        hints.extend(can_fix.then_some((Action::Fix, "fix")));
        hints.extend_from_slice(match self.focus {
            _ if self.is_typing() => &[
                (Action::Complete, "complete"),
                (Action::Undo, "undo"),
                (Action::Search, "search"),
                (Action::Back, "done"),
                (Action::Palette, "commands"),
                (Action::Help, "help"),
            ],
            _ if self.is_empty() => &[
                (Action::Init, "starter project"),
                (Action::NewSkill, "new skill"),
            ],
            Pane::Tree => &[
                (Action::Filter, "find"),
                (Action::Edit, "edit"),
                (Action::Run, "run"),
                (Action::Test, "test"),
                (Action::Open, "files"),
                (Action::NextPane, "next pane"),
            ],
            Pane::Transcript => &[
                (Action::Open, "fold"),
                (Action::Search, "search"),
                (Action::Copy, "copy"),
                (Action::Zoom, "zoom"),
                (Action::Run, "run"),
            ],
            Pane::Editor => &[
                (Action::Edit, "edit"),
                (Action::Preview, "preview"),
                (Action::Search, "search"),
                (Action::NextPane, "next pane"),
            ],
            _ => &[
                (Action::Open, "go there"),
                (Action::Zoom, "zoom"),
                (Action::NextPane, "next pane"),
                (Action::Back, "back"),
            ],
        });
        hints.extend(
            (!self.jumps.is_empty() && self.focus == Pane::Editor && !self.is_typing())
                .then_some((Action::JumpBack, "return")),
        );
        hints
    }
}

fn search(buffer: &mut Buffer, here_too: bool) -> bool {
    buffer.view.follow_cursor();
    buffer.area.search_forward(here_too)
}
