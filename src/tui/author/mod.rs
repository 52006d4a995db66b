//! The Author screen: the tree, the editor, and the panes that explain the selected skill.

mod assist;
mod create;
mod files;
mod input;
mod layout;
mod outline;
pub mod panes;
pub mod subject;
mod tree;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use ratatui::layout::Rect;

use super::app::Outbox;
use super::editor::Buffers;
use super::editor::buffer::Buffer;
use super::session::Session;
use super::widgets::{Field, List};
use crate::analysis::check::Tally;
use crate::analysis::project::Snapshot;
use crate::base::config::Home;
use crate::base::diagnostic::{Diagnostic, Pos, Severity};
use crate::base::failure::Result;
use crate::eval::{Status, TestResult};
use crate::ops::live::{Analysis, Update};
use panes::Place;
use subject::Subject;
use tree::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pane {
    Tree,
    Editor,
    Cascade,
    Middleware,
    Problems,
    Tests,
    Transcript,
}

impl Pane {
    const ALL: [Self; 7] = [
        Self::Tree,
        Self::Editor,
        Self::Cascade,
        Self::Middleware,
        Self::Problems,
        Self::Tests,
        Self::Transcript,
    ];
}

/// What typed characters go to.
enum Typing {
    Nothing,
    Filter,
    Text,
    /// A search of the file, from a place, and whether the text was being edited.
    Search {
        query: Field,
        from: Pos,
        resumes: bool,
    },
}

/// What is wrong anywhere in the project, as saved.
#[derive(Default)]
pub struct Problems {
    pub tally: Tally,
    diagnostics: Vec<Diagnostic>,
    failures: Vec<TestResult>,
}

pub struct Author {
    pub analysis: Analysis,
    pub buffers: Buffers,
    pub subject: Subject,
    pub problems: Problems,
    pub session: Session,
    /// The results of each skill's cases, as far as they have run.
    pub case_results: HashMap<Arc<Path>, Vec<TestResult>>,
    tree: Tree,
    focus: Pane,
    /// The pane in the dock; at first it depends on the terminal's width.
    docked: Option<Pane>,
    zoomed: bool,
    typing: Typing,
    /// The first row of the rendered Markdown, while it is shown instead of the source.
    preview: Option<usize>,
    lists: HashMap<Pane, List>,
    /// Where each pane and each of the dock's tabs was last drawn.
    areas: Vec<(Pane, Rect)>,
    jumps: Vec<Place>,
    /// A file to show once the project has it.
    expected: Option<Arc<Path>>,
}

impl Author {
    pub fn new(root: &Path, home: &Home, outbox: &Outbox) -> Self {
        Self {
            analysis: Analysis::new(Snapshot::empty(root)),
            buffers: Buffers::new(root, &home.project_data(root), outbox),
            subject: Subject::new(outbox.clone()),
            problems: Problems::default(),
            session: Session::default(),
            case_results: HashMap::new(),
            tree: Tree::default(),
            focus: Pane::Tree,
            docked: None,
            zoomed: false,
            typing: Typing::Nothing,
            preview: None,
            lists: HashMap::new(),
            areas: Vec::new(),
            jumps: Vec::new(),
            expected: None,
        }
    }

    pub fn is_typing(&self) -> bool {
        matches!(self.typing, Typing::Text)
    }

    /// Letters are text right now: in the file, the filter or the search.
    pub fn takes_text(&self) -> bool {
        !matches!(self.typing, Typing::Nothing)
    }

    pub fn has_focus(&self, pane: Pane) -> bool {
        self.focus == pane
    }

    pub fn project_changed(&mut self, update: Update) {
        let was_followed = self
            .buffers
            .current()
            .is_none_or(|buffer| self.selected_file().as_ref() == Some(&buffer.path));
        self.tree.project_changed(&self.analysis.snapshot, &update);
        let new = &update.analysis.snapshot;
        for gone in update
            .changes
            .skills
            .iter()
            .filter(|path| new.at(path).is_none())
            .filter_map(|path| self.analysis.snapshot.at(path))
        {
            if !self.buffers.has_open(if gone.form.owns_folder {
                gone.folder()
            } else {
                &gone.path
            }) {
                continue;
            }
            let mut arrived = update
                .changes
                .skills
                .iter()
                .filter(|path| self.analysis.snapshot.at(path).is_none())
                .filter_map(|path| new.at(path));
            let Some(same) = arrived
                .clone()
                .find(|skill| skill.text == gone.text)
                .or_else(|| {
                    arrived.find(|skill| {
                        !gone.body().is_empty()
                            && skill.body() == gone.body()
                            && skill.description == gone.description
                    })
                })
            else {
                continue;
            };
            let (from, to) = match gone.form.owns_folder
                && gone.path.file_name() == same.path.file_name()
                && !new.has(gone.folder())
            {
                true => (gone.folder(), same.folder()),
                false => (&*gone.path, &*same.path),
            };
            self.expected = self
                .buffers
                .follow_rename(from, to)
                .or(self.expected.take());
        }
        self.buffers.reconcile(|path| {
            update.changes.folders_listed > 0 || update.changes.files.contains(path)
        });
        self.analysis = update.analysis;
        let mut diagnostics = self.analysis.diagnostics();
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity != Severity::Error);
        let failures = self
            .analysis
            .troubled()
            .flat_map(|(_, report)| &report.tests)
            .filter(|test| test.status == Status::Fail)
            .cloned()
            .collect();
        self.problems = Problems {
            tally: Tally::of(&diagnostics),
            diagnostics,
            failures,
        };

        if let Some(path) = self
            .expected
            .take_if(|path| self.analysis.snapshot.has(path))
        {
            self.show(path);
        } else if was_followed
            && !self.is_typing()
            && !self.buffers.current().is_some_and(Buffer::is_dirty)
        {
            // Keys must never land in another file because this one vanished under them.
            self.follow_tree();
        }
        self.edited_or_changed();
    }

    /// Brings back unsaved edits from last time, and shows the first.
    pub fn recover(&mut self) -> Result<usize> {
        let count = self.buffers.recover()?;
        let first = self
            .buffers
            .unsaved()
            .next()
            .map(|buffer| buffer.path.clone());
        first.into_iter().for_each(|path| self.show(path));
        Ok(count)
    }

    fn selected_file(&self) -> Option<Arc<Path>> {
        self.tree
            .selection()
            .map(|(skill, file)| file.unwrap_or(skill).clone())
    }

    fn follow_tree(&mut self) {
        self.present(
            self.tree.selection().map(|(skill, _)| skill.clone()),
            self.selected_file(),
        );
    }

    fn present(&mut self, skill: Option<Arc<Path>>, file: Option<Arc<Path>>) {
        if self.buffers.current().map(|buffer| &buffer.path) != file.as_ref() {
            self.preview = self.preview.map(|_| 0);
            self.buffers.show(file);
        }
        if self.subject.path != skill {
            self.lists.values_mut().for_each(|list| list.selected = 0);
            self.subject.refresh(skill, &self.analysis, &self.buffers);
        }
    }

    /// Opens any file, with the tree's cursor on it if it belongs to a skill.
    pub fn show(&mut self, path: Arc<Path>) {
        let snapshot = &self.analysis.snapshot;
        let skill = snapshot
            .at(&path)
            .or_else(|| snapshot.owners(&path).first().copied())
            .map(|skill| skill.path.clone());
        if let Some(skill) = &skill {
            self.tree.reveal(
                snapshot,
                skill,
                Some(path.clone()).filter(|path| path != skill),
            );
        }
        self.present(skill, Some(path));
        self.edited_or_changed();
    }

    /// Shows a place, with the editor's cursor on it, and remembers the way back.
    pub fn jump(&mut self, (path, at): Place) {
        self.jumps.extend(
            self.buffers
                .current()
                .map(|buffer| (buffer.path.clone(), buffer.cursor())),
        );
        self.go_to((path, at));
    }

    fn go_to(&mut self, (path, at): Place) {
        self.show(path);
        (self.focus, self.preview) = (Pane::Editor, None);
        if let Some(buffer) = self.buffers.current_mut() {
            buffer.go_to(at);
            if buffer.locked.is_some() {
                self.typing = Typing::Nothing;
            }
        }
    }

    fn edited_or_changed(&mut self) {
        self.subject
            .refresh(self.subject.path.clone(), &self.analysis, &self.buffers);
    }

    /// Changes the file on screen, and brings the panes and the crash copy up to date.
    fn edit(&mut self, edit: impl FnOnce(&mut Buffer)) {
        let Some(buffer) = self.buffers.current_mut() else {
            return;
        };
        let before = (buffer.revision, buffer.is_dirty());
        edit(buffer);
        if !buffer.is_dirty() && buffer.outside.is_some() {
            buffer.reconcile(self.analysis.snapshot.root());
        }
        if (buffer.revision, buffer.is_dirty()) != before {
            self.buffers.keep_unsaved();
            self.edited_or_changed();
        }
    }
}
