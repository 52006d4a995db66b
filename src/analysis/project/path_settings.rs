//! The top main skill's `metadata.paths`: folders to add, and globs to ignore.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

use crate::analysis::skill::Skill;
use crate::analysis::skill::node::Node;
use crate::base::diagnostic::{Diagnostic, rules};
use crate::base::disk;

#[derive(Default, PartialEq)]
pub struct PathSettings {
    pub added: Vec<PathBuf>,
    pub ignored: Vec<Glob>,
    pub problems: Vec<Diagnostic>,
}

impl PathSettings {
    pub fn of(main: &Skill, root: &Path) -> Self {
        let mut settings = Self::default();
        if let Some(field) = main.field("paths") {
            for item in field.node.items() {
                settings.read_item(item, main, root);
            }
        }
        settings
    }

    fn read_item(&mut self, item: &Node, main: &Skill, root: &Path) {
        let mut warn = |message: String| {
            let problem = Diagnostic::new(&rules::BAD_PATHS, &main.path, item.at, message);
            self.problems.push(problem);
        };
        if let Some(written) = item.text() {
            let folder = resolve_folder(main.folder(), written);
            if root.join(&folder).is_dir() {
                self.added.push(folder);
            } else {
                warn(format!("`paths` adds `{written}`, which is not a folder"));
            }
            return;
        }
        let Some(patterns) = item.entry("ignore").and_then(|entry| entry.node.texts()) else {
            warn("an entry of `paths` is a folder or `{ignore: GLOB}`".into());
            return;
        };
        for pattern in patterns {
            match globs(main.folder(), pattern) {
                Ok(globs) => self.ignored.extend(globs),
                Err(error) => warn(format!("`{pattern}` is not a glob: {}", error.kind())),
            }
        }
    }
}

pub fn glob_set<'a>(globs: impl IntoIterator<Item = &'a Glob>) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for glob in globs {
        set.add(glob.clone());
    }
    set.build().unwrap_or_default()
}

fn resolve_folder(base: &Path, written: &str) -> PathBuf {
    if let Some(rest) = written.strip_prefix("~/")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(rest);
    }
    disk::normalize(&base.join(written))
}

/// The globs for a pattern that is relative to `base`. As in `.gitignore`, one with no slash
/// matches at any depth.
pub fn globs(base: &Path, pattern: &str) -> Result<Vec<Glob>, globset::Error> {
    let pattern = pattern.trim_end_matches('/');
    let mut full = String::new();
    if !base.as_os_str().is_empty() {
        full = globset::escape(&disk::slashed(base)) + "/";
    }
    if !pattern.contains('/') {
        full += "**/";
    }
    full += pattern.trim_start_matches("./").trim_start_matches('/');

    let build = |text: &str| GlobBuilder::new(text).literal_separator(true).build();
    match full.strip_suffix("/**") {
        // `build/**` leaves nothing in `build`, so the folder need not be listed or watched.
        Some(folder) => Ok(vec![build(folder)?, build(&full)?]),
        None => Ok(vec![build(&full)?]),
    }
}
