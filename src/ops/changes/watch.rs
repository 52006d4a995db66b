//! Notices a commit, a checkout or a reset, which the project's own watcher does not see.

use std::path::{Path, PathBuf};

use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use crate::base::gitignore::{git_folder, repository_root};

/// Dropping it ends the watch.
pub struct CommitWatcher {
    _watcher: RecommendedWatcher,
}

impl CommitWatcher {
    /// Calls `on_change` from another thread whenever HEAD may have moved. `None` outside a
    /// repository, or if the system will not watch.
    pub fn start(root: &Path, on_change: impl Fn() + Send + 'static) -> Option<Self> {
        let folder = git_folder(repository_root(root)?)?;
        // git takes `HEAD.lock` to move the current branch too, and lets go of it afterwards.
        let is_about_head = |path: &PathBuf| path.ends_with("HEAD") || path.ends_with("HEAD.lock");
        let handler = move |event: notify::Result<notify::Event>| {
            if event.is_ok_and(|event| event.paths.iter().any(is_about_head)) {
                on_change();
            }
        };
        let config = notify::Config::default().with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(handler, config).ok()?;
        watcher.watch(&folder, RecursiveMode::NonRecursive).ok()?;
        Some(Self { _watcher: watcher })
    }
}
