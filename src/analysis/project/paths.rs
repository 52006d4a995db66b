//! The top main skill's `metadata.paths`: folders to add, and globs to ignore.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Pos, rules};
use crate::base::disk;

#[derive(Default, PartialEq)]
pub struct Paths {
    pub added: Vec<PathBuf>,
    ignored: Vec<globset::Glob>,
    pub problems: Vec<Diagnostic>,
}

impl Paths {
    pub fn of(main: Option<&Skill>, root: &Path) -> Self {
        let mut paths = Self::default();
        let Some((main, field)) = main.and_then(|main| Some((main, main.field("paths")?))) else {
            return paths;
        };
        let mut problems = Vec::new();
        let mut warn = |at: Pos, message: String| {
            problems.push(Diagnostic::new(&rules::BAD_PATHS, &main.path, at, message))
        };
        for item in field.node.items() {
            if let Some(text) = item.text() {
                let folder = match (text.strip_prefix("~/"), std::env::home_dir()) {
                    (Some(rest), Some(home)) => home.join(rest),
                    _ => disk::normalize(&main.folder().join(text)),
                };
                match root.join(&folder).is_dir() {
                    true => paths.added.push(folder),
                    false => warn(
                        item.at,
                        format!("`paths` adds `{text}`, which is not a folder"),
                    ),
                }
            } else if let Some(globs) = item.entry("ignore").and_then(|entry| entry.node.texts()) {
                for glob in globs {
                    match patterns(main.folder(), glob)
                        .iter()
                        .map(|p| GlobBuilder::new(p).literal_separator(true).build())
                        .collect::<Result<Vec<_>, _>>()
                    {
                        Ok(built) => paths.ignored.extend(built),
                        Err(error) => {
                            warn(item.at, format!("`{glob}` is not a glob: {}", error.kind()))
                        }
                    }
                }
            } else {
                warn(
                    item.at,
                    "an entry of `paths` is a folder or `{ignore: GLOB}`".into(),
                );
            }
        }
        Self { problems, ..paths }
    }

    pub fn ignore(&self) -> GlobSet {
        let mut set = GlobSetBuilder::new();
        for glob in &self.ignored {
            set.add(glob.clone());
        }
        set.build().unwrap_or_default()
    }
}

/// As in `.gitignore`: a glob with no slash matches at any depth.
fn patterns(base: &Path, glob: &str) -> Vec<String> {
    let glob = glob.trim_end_matches('/');
    let base = if base.as_os_str().is_empty() {
        String::new()
    } else {
        globset::escape(&disk::slashed(base)) + "/"
    };
    let anywhere = if glob.contains('/') { "" } else { "**/" };
    let pattern = format!(
        "{base}{anywhere}{}",
        glob.trim_start_matches("./").trim_start_matches('/')
    );
    // `build/**` leaves nothing in `build`, so the folder need not be listed or watched.
    pattern
        .strip_suffix("/**")
        .map(str::to_owned)
        .into_iter()
        .chain([pattern.clone()])
        .collect()
}
