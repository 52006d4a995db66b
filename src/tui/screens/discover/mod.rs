//! The Discover screen: type a task, read a skill beside its audit, approve it, and install it.
//!
//! A skill from an outside source can be installed only after it has been approved into the vault.

mod commands;
mod view;

use std::collections::HashMap;
use std::path::PathBuf;

use crossterm::event::{KeyCode, MouseEvent};
use ratatui::layout::Rect;

use super::{Response, Screen};
use crate::analysis::search::discover::Candidate;
use crate::base::doc::Doc;
use crate::ops::discover::Catalog;
use crate::ops::install::Picked;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::App;
use crate::tui::input::cancels;
use crate::tui::layers::{Hint, Input};
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Field, Focus, Split, split_top};

const MAX_CANDIDATES: usize = 30;

enum Audit {
    UnderWay,
    Done(Doc),
}

#[derive(Default)]
pub struct Discover {
    split: Split,
    /// `None` until the skills have been read.
    catalog: Option<Catalog>,
    task: Field,
    is_typing: bool,
    /// The best first.
    candidates: Vec<Candidate>,
    /// By the skill's file.
    audits: HashMap<PathBuf, Audit>,
}

impl Screen for Discover {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let (top, rest) = split_top(area, 1);
        let label = canvas.theme().accent(" › ");
        let focus = Focus::when(self.is_typing);
        self.task
            .draw(canvas, top, label, "what do you need done?", focus);
        let content = self.content(canvas.look);
        self.split
            .draw(canvas, rest, content, shared.screen_focus());
    }

    fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let mut hints = shared.jobs.stop_hint();
        hints.push(Action::NewTask.hint("new task"));
        match self.selected() {
            Some(candidate) if candidate.place.approved => {
                hints.push(Action::Install.hint("install"))
            }
            Some(_) => hints.push(Action::Approve.hint("approve")),
            None => {}
        }
        hints.extend([
            Action::NextPane.hint("read"),
            Action::Dispatch.hint("dispatch"),
            Action::Refresh.hint("refresh"),
        ]);
        hints
    }

    fn act(&mut self, action: Action, _: &Shared) -> Response {
        match action {
            _ if self.split.act(action) => return Response::then(App::audit_candidate),
            Action::NewTask => {
                self.task = Field::default();
                self.is_typing = true;
                return Response::then(|app| app.last_task.clear());
            }
            Action::Edit => self.is_typing = true,
            Action::Open => {
                self.split.act(Action::Right);
            }
            Action::Approve | Action::Install => return self.approve_or_install(action),
            _ => return Response::Ignored,
        }
        Response::Done
    }

    fn mouse(&mut self, mouse: MouseEvent, _: &Shared) -> Response {
        self.split.mouse(mouse);
        Response::Done
    }

    fn text_input(&mut self, input: Input, _: &Shared) -> Response {
        if !self.is_typing {
            return Response::Ignored;
        }
        match input {
            // Someone who is stepping through the screens has not begun a task.
            Input::Key(key, Some(action))
                if action.opens_screen()
                    && !key.code.as_char().is_some_and(char::is_alphabetic)
                    && self.task.text().is_empty() =>
            {
                return Response::Ignored;
            }
            Input::Key(key, action) if cancels(key, action) || key.code == KeyCode::Tab => {
                self.is_typing = false;
            }
            Input::Key(key, _) if key.code == KeyCode::Enter => {
                self.is_typing = false;
                return Response::then(|app| {
                    app.rank_by_meaning();
                    app.audit_candidate();
                });
            }
            _ if let Some(movement) = input.action_while_typing() => {
                self.split.act(movement);
            }
            Input::Key(key, _) => {
                if self.task.key(key) {
                    self.rank_by_words();
                }
            }
            Input::Paste(text) => {
                self.task.paste(text);
                self.rank_by_words();
            }
            Input::Mouse(_) => {}
        }
        let task = self.task.text().to_owned();
        Response::then(|app| {
            app.last_task = task;
            app.audit_candidate();
        })
    }

    fn text_input_hints(&self) -> Option<Vec<Hint>> {
        if !self.is_typing {
            return None;
        }
        Some(vec![
            Hint::new("enter", "done"),
            Hint::new("↑↓", "move"),
            Hint::new("esc", "stop typing"),
        ])
    }

    /// Reads everything afresh, since the project, the vault or an index may have changed.
    fn open(&mut self) -> Response {
        self.is_typing = self.task.text().is_empty();
        Response::then(App::read_catalog)
    }
}

impl Discover {
    fn selected(&self) -> Option<&Candidate> {
        self.candidates.get(self.split.list.selected)
    }

    fn rank_by_words(&mut self) {
        self.candidates = match &self.catalog {
            Some(catalog) => catalog.finder.find(self.task.text(), MAX_CANDIDATES, None),
            None => Vec::new(),
        };
        self.split.select(0);
    }

    /// The cursor stays on its skill, if that is still among the candidates.
    fn set_catalog(&mut self, catalog: Catalog) {
        let selected = self.selected().map(|candidate| candidate.path.clone());
        self.catalog = Some(catalog);
        self.audits.clear();
        self.rank_by_words();
        let is_selected = |candidate: &Candidate| Some(&candidate.path) == selected.as_ref();
        self.split
            .select(self.candidates.iter().position(is_selected).unwrap_or(0));
    }

    fn approve_or_install(&self, action: Action) -> Response {
        let Some(candidate) = self.selected().cloned() else {
            return Response::Ignored;
        };
        if !candidate.place.approved {
            return Response::then(|app| app.fetch_for_approval(candidate));
        }
        if action == Action::Approve {
            return Response::say("It needs no approval: it is local, or in the vault.");
        }
        let path = match candidate.place.source.as_str() {
            "vault" => None,
            _ => Some(PathBuf::from(candidate.path)),
        };
        let name = candidate.name;
        Response::then(|app| app.ask_install(&Picked { name, path }))
    }
}
