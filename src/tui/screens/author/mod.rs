//! The Author screen: the tree of skills, the overview, the editor,
//! and the panes that explain the selected skill.
//!
//! It is the workbench's home: it holds the open files and the selected skill, which commands on
//! any screen ask for through the `App` methods in `requests`. An edit is never lost unasked, and
//! keys meant for one file never land in another.

mod agent_entries;
mod assist;
mod cascade_entries;
mod conflict;
mod create;
mod editor_pane;
mod entries;
mod file_commands;
mod files;
mod git;
mod hints;
mod keys;
mod layout;
mod list_panes;
mod memory;
mod mouse;
mod overview;
mod refresh;
mod requests;
mod selected;
mod sizes;
mod tree;
mod trigger_entries;
mod typing;
mod usage_entries;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crossterm::event::MouseEvent;
use ratatui::layout::Rect;

pub use selected::DraftReply;

use super::{ProjectChange, Response, Screen};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Scope;
use crate::base::config::Home;
use crate::base::diagnostic::Pos;
use crate::ops::live::Analysis;
use crate::tui::actions::{Action, ActionHint, Context};
use crate::tui::app::Outbox;
use crate::tui::editor::Buffers;
use crate::tui::editor::buffer::Buffer;
use crate::tui::layers::{Hint, Input};
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, List};
use git::Gutter;
use layout::PaneArea;
use selected::SelectedSkill;
use sizes::{Region, Sizes};
use tree::Tree;
use typing::Typing;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Pane {
    Tree,
    Editor,
    List(ListPane),
    Transcript,
}

/// A pane that lists entries about the selected skill.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum ListPane {
    Cascade,
    Middleware,
    Problems,
    Tests,
}

impl Pane {
    /// In the order that Tab visits them.
    const ALL: [Self; 7] = [
        Self::Tree,
        Self::Editor,
        Self::List(ListPane::Cascade),
        Self::List(ListPane::Middleware),
        Self::List(ListPane::Problems),
        Self::List(ListPane::Tests),
        Self::Transcript,
    ];
}

/// A position in a file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: Arc<Path>,
    pub at: Pos,
}

impl Place {
    pub fn new(path: &Arc<Path>, at: Pos) -> Self {
        Self {
            path: path.clone(),
            at,
        }
    }

    pub fn start_of(path: &Arc<Path>) -> Self {
        Self::new(path, Pos::START)
    }
}

/// Where a jump started.
enum Origin {
    Place(Place),
    Overview,
    /// Another screen, by the action that opens it.
    Screen(Action),
}

/// Why an action did nothing, in words for the user.
type Refusal = String;

pub struct Author {
    /// Unset until the project has been read.
    has_project: bool,
    buffers: Buffers,
    selected: SelectedSkill,
    tree: Tree,
    lists: HashMap<ListPane, List>,
    /// The overview's cursor. Until the user moves it, it stays on the first concern.
    overview: List,
    has_moved_in_overview: bool,
    gutter: Gutter,
    sizes: Sizes,
    /// The region whose border the mouse is dragging.
    dragged: Option<Region>,
    focus: Pane,
    typing: Typing,
    /// The dock's tab that was last chosen.
    dock_tab: Option<Pane>,
    is_zoomed: bool,
    /// The first row of the rendered Markdown, while it is shown instead of the source.
    preview_top: Option<usize>,
    /// Where each jump started, the latest last.
    jumps: Vec<Origin>,
    /// A file to show once the project has it.
    expected_file: Option<Arc<Path>>,

    // What the last frame looked like.
    is_wide: bool,
    /// Each pane, and then each of the dock's tabs.
    areas: Vec<PaneArea>,
    transcript_area: Option<Rect>,
}

impl Screen for Author {
    fn draw(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        self.draw_panes(canvas, area, shared);
    }

    fn hints(&self, shared: &Shared) -> Vec<ActionHint> {
        self.action_hints(shared)
    }

    fn act(&mut self, action: Action, shared: &Shared) -> Response {
        self.try_action(action, shared)
            .unwrap_or_else(Response::say)
    }

    fn mouse(&mut self, mouse: MouseEvent, shared: &Shared) -> Response {
        self.take_mouse(mouse, shared)
    }

    fn text_input(&mut self, input: Input, shared: &Shared) -> Response {
        self.take_text(input, &shared.analysis)
    }

    fn text_input_hints(&self) -> Option<Vec<Hint>> {
        self.typing.hints()
    }

    fn transcript_area(&self) -> Option<Rect> {
        self.transcript_area
    }

    fn leave(&mut self) {
        if !self.is_on_overview() {
            self.focus(Pane::Tree);
        }
    }

    fn project_changed(&mut self, change: &ProjectChange, _: &Shared) {
        self.has_project = true;
        self.follow_project(change);
    }
}

impl Author {
    pub fn new(root: &Path, home: &Home, outbox: &Outbox) -> Self {
        Self {
            has_project: false,
            buffers: Buffers::new(root, &home.project_data(root), outbox),
            selected: SelectedSkill::new(outbox.clone(), home.environment),
            tree: Tree::default(),
            lists: HashMap::new(),
            overview: List::default(),
            has_moved_in_overview: false,
            gutter: Gutter::new(outbox),
            sizes: Sizes::default(),
            dragged: None,
            focus: Pane::Tree,
            typing: Typing::Nothing,
            dock_tab: None,
            is_zoomed: false,
            preview_top: None,
            jumps: Vec::new(),
            expected_file: None,
            is_wide: true,
            areas: Vec::new(),
            transcript_area: None,
        }
    }

    /// Whether letters go into the file on screen.
    fn is_editing(&self) -> bool {
        matches!(self.typing, Typing::File)
    }

    fn key_context(&self) -> Context {
        if self.is_editing() {
            Context::Editor
        } else {
            Context::Normal
        }
    }

    /// Whether there is no file on screen, and no skill but those in the user's own folders.
    fn is_empty(&self, snapshot: &Snapshot) -> bool {
        self.buffers.current().is_none()
            && snapshot.skills().all(|skill| skill.scope == Scope::User)
    }

    /// With no file to show, the editor's place goes to the overview.
    fn shows_overview(&self) -> bool {
        self.buffers.current().is_none() && self.tree.has_overview()
    }

    /// Whether the overview has the keys.
    fn is_on_overview(&self) -> bool {
        self.focus == Pane::Editor && self.shows_overview()
    }

    /// The next pane in this order that is on screen, going round.
    fn focus_next(&mut self, order: impl Iterator<Item = Pane> + Clone) {
        let onwards = order.cycle().skip_while(|pane| *pane != self.focus).skip(1);
        let mut others = onwards.take(Pane::ALL.len());
        let next = others.find(|pane| self.is_reachable(*pane));
        self.focus(next.unwrap_or(self.focus));
    }

    fn focus(&mut self, pane: Pane) {
        self.focus = pane;
        self.typing = Typing::Nothing;
        if self.is_in_dock(pane) {
            self.dock_tab = Some(pane);
        }
    }

    fn file(&self) -> Result<&Buffer, Refusal> {
        self.buffers
            .current()
            .ok_or_else(|| "Select a skill first.".into())
    }

    fn editable_file(&self) -> Result<&Buffer, Refusal> {
        let buffer = self.file()?;
        match &buffer.locked {
            Some(why) => Err(format!("This file cannot be edited: {why}.")),
            None => Ok(buffer),
        }
    }

    fn unsaved_paths(&self) -> Vec<Arc<Path>> {
        let unsaved = self.buffers.unsaved();
        unsaved.map(|buffer| buffer.path.clone()).collect()
    }

    /// Where the editor's cursor is.
    fn cursor_place(&self) -> Option<Place> {
        let buffer = self.buffers.current()?;
        Some(Place::new(&buffer.path, buffer.cursor()))
    }

    /// Shows the skill and the file that the tree's cursor is on.
    fn follow_tree(&mut self, analysis: &Analysis) {
        let selection = self.tree.selection();
        let file = selection.as_ref().map(|selection| selection.path().clone());
        self.present(selection.map(|selection| selection.skill), file, analysis);
    }

    fn present(&mut self, skill: Option<Arc<Path>>, file: Option<Arc<Path>>, analysis: &Analysis) {
        if self.buffers.current().map(|buffer| &buffer.path) != file.as_ref() {
            if let Some(top) = &mut self.preview_top {
                *top = 0;
            }
            self.buffers.show(file);
        }
        if self.selected.path != skill {
            for list in self.lists.values_mut() {
                list.selected = 0;
            }
            self.selected.refresh(skill, analysis, &self.buffers);
        }
    }

    fn show_overview(&mut self, analysis: &Analysis) {
        self.tree.show_overview(&analysis.snapshot);
        self.follow_tree(analysis);
        self.focus(if self.shows_overview() {
            Pane::Editor
        } else {
            Pane::Tree
        });
    }

    /// Opens any file, with the tree's cursor on it if it belongs to a skill.
    fn show(&mut self, path: Arc<Path>, analysis: &Analysis) {
        let snapshot = &analysis.snapshot;
        let skill = snapshot.skill_of(&path).map(|skill| skill.path.clone());
        if let Some(skill) = &skill {
            let bundled_file = Some(path.clone()).filter(|path| path != skill);
            self.tree.reveal(snapshot, skill, bundled_file);
        }
        self.present(skill, Some(path), analysis);
        self.reanalyse(analysis);
    }

    /// Goes to a place, and remembers the way back.
    fn jump(&mut self, place: Place, analysis: &Analysis) {
        let here = self.cursor_place();
        self.jumps
            .push(here.map_or(Origin::Overview, Origin::Place));
        self.go_to(place, analysis);
    }

    fn go_to(&mut self, place: Place, analysis: &Analysis) {
        self.show(place.path, analysis);
        self.focus = Pane::Editor;
        self.preview_top = None;
        if let Some(buffer) = self.buffers.current_mut() {
            buffer.go_to(place.at);
            if buffer.locked.is_some() {
                self.typing = Typing::Nothing;
            }
        }
    }

    /// Brings the panes up to date with the project and the unsaved edits.
    fn reanalyse(&mut self, analysis: &Analysis) {
        let skill = self.selected.path.clone();
        self.selected.refresh(skill, analysis, &self.buffers);
    }

    /// Changes the file on screen, and brings the panes and the crash copy up to date. Returns
    /// what `edit` does, or `None` if there is no file.
    fn edit<T>(&mut self, analysis: &Analysis, edit: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let buffer = self.buffers.current_mut()?;
        let revision = buffer.revision;
        let was_dirty = buffer.is_dirty();
        let result = edit(buffer);
        if !buffer.is_dirty() && buffer.outside.is_some() {
            buffer.reconcile(analysis.snapshot.root());
        }
        if buffer.revision != revision || buffer.is_dirty() != was_dirty {
            self.buffers.keep_unsaved();
            self.reanalyse(analysis);
        }
        Some(result)
    }
}
