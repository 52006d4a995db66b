//! Finds out which files a step changed.
//!
//! Steps that run side by side never write the same files, so a change within a step's `writes` is
//! that step's own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::base::disk::{self, slashed};
use crate::base::globs::Pattern;
use crate::base::stage::Stamp;
use crate::workflows::compose::plan::{Step, StepKind};

/// Any commit, checkout or staging writes one of these.
const GIT_STATE: [&str; 3] = [".git/HEAD", ".git/index", ".git/logs/HEAD"];

/// The files that a step may write, at one moment.
pub struct Writable {
    files: BTreeMap<String, Stamp>,
    repository: Vec<Option<Stamp>>,
}

impl Writable {
    pub fn now(root: &Path, step: &Step) -> Self {
        let everything = ["**".to_owned()];
        let mut files = BTreeMap::new();
        for glob in step.write_limit().unwrap_or(&everything) {
            let pattern = Pattern::new(glob);
            for file in disk::work_files_and_links(&root.join(fixed_start(glob))) {
                let path = slashed(&disk::relative(root, &file));
                if pattern.covers(&path)
                    && !path.starts_with(".git/")
                    && let Some(stamp) = Stamp::of(&file)
                {
                    files.insert(path, stamp);
                }
            }
        }
        let mut repository = Vec::new();
        if step.kind == Some(StepKind::Git) {
            repository.extend(GIT_STATE.map(|file| Stamp::of(&root.join(file))));
        }
        Self { files, repository }
    }

    /// The paths that are new, written or gone.
    pub fn changed_since(&self, before: &Self) -> Vec<String> {
        let paths: BTreeSet<_> = self.files.keys().chain(before.files.keys()).collect();
        let changed = paths
            .into_iter()
            .filter(|path| self.files.get(*path) != before.files.get(*path));
        changed.cloned().collect()
    }

    pub fn is_as(&self, before: &Self) -> bool {
        self.files == before.files && self.repository == before.repository
    }
}

/// The folders of a glob, up to its first wildcard.
fn fixed_start(glob: &str) -> PathBuf {
    let parts = glob.split('/').filter(|part| *part != ".");
    parts
        .take_while(|part| !part.contains(['*', '?', '[', '{']))
        .collect()
}
