//! Which files a skill can reach. Links are resolved before anything is decided.

use std::path::{Path, PathBuf};

use super::Frame;
use crate::analysis::skill::{Scope, directives};
use crate::base::disk;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::globs::Pattern;

/// Writing in these would reach beyond the run: hooks, and skilldeck's own records.
const PROTECTED: [&str; 2] = [".git", ".skilldeck"];

impl Frame {
    /// The skill's own folder, absolute. Built-in skills have none.
    pub fn skill_folder(&self) -> Option<PathBuf> {
        let skill = self.skill();
        (skill.scope != Scope::Library)
            .then(|| disk::normalize(&self.snapshot().root().join(skill.folder())))
    }

    pub fn plugin_root(&self) -> PathBuf {
        directives::plugin_root(
            &self.skill_folder().unwrap_or_default(),
            self.snapshot().root(),
        )
        .to_owned()
    }

    pub fn project(&self) -> &Path {
        &self.run.run_env.project
    }

    pub fn cwd(&self) -> &Path {
        &self.run.run_env.cwd
    }

    /// Real paths, in the order in which a relative path is tried.
    pub fn readable_folders(&self) -> Vec<PathBuf> {
        let own = self
            .skill_folder()
            .and_then(|folder| folder.canonicalize().ok());
        [self.cwd().to_owned()]
            .into_iter()
            .chain(own)
            .chain([self.snapshot().root().to_owned()])
            .collect()
    }

    /// The real path of something to read. Skills name their own files relative to their folder, so
    /// what is not in the working folder is looked for there.
    pub fn path_to_read(&self, typed: &str) -> Result<PathBuf> {
        let (folders, typed_path) = (
            self.readable_folders(),
            crate::base::config::expand_home(Path::new(typed)),
        );
        let found = folders
            .iter()
            .map(|folder| folder.join(&typed_path))
            .find(|path| path.symlink_metadata().is_ok());
        let path = found.unwrap_or_else(|| self.cwd().join(&typed_path));
        let real = disk::resolve(&path).unwrap_or_else(|_| disk::normalize(&path));
        match folders.iter().any(|folder| real.starts_with(folder)) {
            true if self.is_withheld(&real) => {
                Err(Kind::Denied.because(format!("{typed} holds this test's answers")))
            }
            true => Ok(real),
            false => Err(Kind::Denied.because(format!(
                "{typed} lies outside the project, the working folder and the skill's folder"
            ))),
        }
    }

    pub(super) fn is_withheld(&self, real: &Path) -> bool {
        self.run
            .run_env
            .withheld
            .iter()
            .any(|withheld| real.starts_with(withheld))
    }

    pub fn path_to_write(&self, typed: &str) -> Result<PathBuf> {
        let path = self
            .cwd()
            .join(crate::base::config::expand_home(Path::new(typed)));
        let outside = || {
            Kind::Denied.because(format!(
                "{typed} lies outside the working folder, where all writing must stay"
            ))
        };
        let real = disk::resolve(&path).map_err(|error| {
            if disk::normalize(&path).starts_with(self.cwd()) {
                Failure::io("write", Path::new(typed), &error)
            } else {
                outside()
            }
        })?;
        let inside = real.strip_prefix(self.cwd()).map_err(|_| outside())?;
        if let Some(name) = self
            .protected_folders()
            .find(|name| inside.iter().any(|part| part.eq_ignore_ascii_case(name)))
        {
            return Err(
                Kind::Denied.because(format!("{typed} lies in {name}, which skills cannot write"))
            );
        }
        let path = disk::slashed(inside);
        match self.run.run_env.writes.as_deref().filter(|globs| {
            !inside.starts_with(".git")
                && !globs.iter().any(|glob| Pattern::new(glob).covers(&path))
        }) {
            Some([]) => Err(Kind::Denied.because(format!(
                "this step lists no `writes`, so it cannot write {typed}"
            ))),
            Some(globs) => Err(Kind::Denied.because(format!(
                "{typed} lies outside this step's `writes`: {}",
                globs.join(", ")
            ))),
            None => Ok(real),
        }
    }

    pub fn protected_folders(&self) -> impl Iterator<Item = &'static str> {
        PROTECTED
            .into_iter()
            .filter(|name| *name != ".git" || !self.run.run_env.may_write_git)
    }

    /// A real path as a result gives it: relative if it lies in the working folder.
    pub fn display_path(&self, real: &Path) -> String {
        disk::slashed(real.strip_prefix(self.cwd()).unwrap_or(real))
    }
}

impl Frame {
    #[deprecated(note = "use protected_folders")]
    pub fn protected(&self) -> impl Iterator<Item = &'static str> {
        self.protected_folders()
    }

    #[deprecated(note = "use display_path")]
    pub fn shown(&self, real: &Path) -> String {
        self.display_path(real)
    }
}
