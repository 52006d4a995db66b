//! What a project opens on, and what is remembered of it between starts: the layout, the folds and
//! the selection.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sizes::Sizes;
use super::tree::TreeMemory;
use super::{Author, Pane};
use crate::base::config;
use crate::ops::status::own_skills;
use crate::tui::app::App;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct View {
    sizes: Sizes,
    tree: TreeMemory,
}

impl App {
    fn view_file(&self) -> PathBuf {
        let project = self.home.project_data(self.snapshot().root());
        project.join("view.json")
    }

    /// Call once the project has been read. It opens where the user left it, or else on the
    /// overview. A project that is one skill opens on that skill.
    pub fn restore_view(&mut self) {
        let remembered = config::read_json::<View>(&self.view_file());
        let view = self.attempt(remembered).flatten().unwrap_or_default();
        let analysis = &self.shared.analysis;
        let snapshot = &analysis.snapshot;
        let author = self.screens.get_mut::<Author>();
        author.sizes = view.sizes;
        author.tree.restore(view.tree, snapshot);
        author.follow_tree(analysis);
        if !author.tree.is_on_overview() {
            return;
        }
        match own_skills(snapshot).take(2).collect::<Vec<_>>()[..] {
            [only] => author.show(only.path.clone(), analysis),
            _ => author.focus(Pane::Editor),
        }
    }

    /// For a file that the user named, or that has edits from last time.
    pub fn open_at_start(&mut self, file: Arc<Path>) {
        self.show_file(file);
        self.author_mut().focus(Pane::Tree);
    }

    pub fn remember_view(&self) {
        if self.startup.is_some() {
            return;
        }
        let author = self.author();
        let view = View {
            sizes: author.sizes.clone(),
            tree: author.tree.memory(),
        };
        // The workbench has closed by now, and a layout is not worth an error.
        if let Err(failure) = config::write_json(&self.view_file(), &view) {
            tracing::debug!(%failure, "did not remember the view");
        }
    }
}
