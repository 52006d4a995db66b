//! Which files a skill can reach. Links are resolved before anything is decided.
//!
//! A `typed` path is as a skill or a model wrote it. A `real` one is absolute, with no links.

use std::path::{Path, PathBuf};

use crate::analysis::skill::{MAX_FILE, Scope, directives};
use crate::base::config::expand_home;
use crate::base::disk::{self, RealPath};
use crate::base::encoding::decode_lossy;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::globs::Pattern;
use crate::runtime::Frame;

const GIT: &str = ".git";
/// Writing in these would reach beyond the run: git's hooks, and skilldeck's own records.
const PROTECTED: [&str; 2] = [GIT, ".skilldeck"];

impl Frame {
    /// The skill's own folder, absolute. Built-in skills have none.
    pub fn skill_folder(&self) -> Option<PathBuf> {
        let skill = self.skill();
        if skill.scope == Scope::Library {
            return None;
        }
        let folder = self.snapshot().root().join(skill.folder());
        Some(disk::normalize(&folder))
    }

    /// The folder of the skill's plugin, or else of the project.
    pub fn plugin_root(&self) -> PathBuf {
        let folder = self.skill_folder().unwrap_or_default();
        directives::plugin_root(&folder, self.snapshot().root()).to_owned()
    }

    pub fn project(&self) -> &Path {
        &self.run.run_env.project
    }

    pub fn cwd(&self) -> &Path {
        &self.run.run_env.cwd
    }

    /// Real paths, in the order in which a relative path is tried.
    pub fn readable_folders(&self) -> Vec<PathBuf> {
        let mut folders = vec![self.cwd().to_owned()];
        if let Some(own) = self.skill_folder()
            && let Ok(real) = own.real_path()
        {
            folders.push(real);
        }
        folders.push(self.snapshot().root().to_owned());
        folders
    }

    /// The real path of something to read. Skills name their own files relative to their folder, so
    /// what is not in the working folder is looked for there.
    pub fn path_to_read(&self, typed: &str) -> Result<PathBuf> {
        let folders = self.readable_folders();
        let wanted = expand_home(Path::new(typed));
        let existing = folders
            .iter()
            .map(|folder| folder.join(&wanted))
            .find(|path| path.symlink_metadata().is_ok());
        let path = existing.unwrap_or_else(|| self.cwd().join(&wanted));
        let real = disk::resolve(&path).unwrap_or_else(|_| disk::normalize(&path));

        if !folders.iter().any(|folder| real.starts_with(folder)) {
            return Err(Kind::Denied.because(format!(
                "{typed} lies outside the project, the working folder and the skill's folder"
            )));
        }
        if self.is_withheld(&real) {
            return Err(Kind::Denied.because(format!("{typed} holds this test's answers")));
        }
        Ok(real)
    }

    pub(super) fn is_withheld(&self, real: &Path) -> bool {
        let withheld = &self.run.run_env.withheld;
        withheld.iter().any(|path| real.starts_with(path))
    }

    /// The real path of something to write, which must lie in the working folder.
    pub fn path_to_write(&self, typed: &str) -> Result<PathBuf> {
        let outside = || {
            Kind::Denied.because(format!(
                "{typed} lies outside the working folder, where all writing must stay"
            ))
        };
        let path = self.cwd().join(expand_home(Path::new(typed)));
        let real = match disk::resolve(&path) {
            Ok(real) => real,
            Err(error) if disk::normalize(&path).starts_with(self.cwd()) => {
                return Err(Failure::io("write", Path::new(typed), &error));
            }
            Err(_) => return Err(outside()),
        };
        let relative = real.strip_prefix(self.cwd()).map_err(|_| outside())?;

        for folder in self.protected_folders() {
            // On some file systems, `.GIT` is `.git`.
            if relative
                .iter()
                .any(|part| part.eq_ignore_ascii_case(folder))
            {
                let message = format!("{typed} lies in {folder}, which skills cannot write");
                return Err(Kind::Denied.because(message));
            }
        }
        self.refuse_unlisted_write(typed, relative)?;
        Ok(real)
    }

    /// The old side of a diff. It is empty for a new file, and for one that may not be read.
    pub fn text_before_writing(&self, real: &Path) -> String {
        match disk::read_limited(real, MAX_FILE) {
            Ok(bytes) if !self.is_hidden(real) => decode_lossy(&bytes),
            _ => String::new(),
        }
    }

    /// A step of a plan may write only what its `writes` cover.
    fn refuse_unlisted_write(&self, typed: &str, relative: &Path) -> Result<()> {
        let Some(globs) = &self.run.run_env.step.writes else {
            return Ok(());
        };
        let path = disk::slashed(relative);
        // Only the kind of step decides about `.git`.
        if relative.starts_with(GIT) || globs.iter().any(|glob| Pattern::new(glob).covers(&path)) {
            return Ok(());
        }
        let message = if globs.is_empty() {
            format!("this step lists no `writes`, so it cannot write {typed}")
        } else {
            let listed = globs.join(", ");
            format!("{typed} lies outside this step's `writes`: {listed}")
        };
        Err(Kind::Denied.because(message))
    }

    /// The names of the folders that this run may not write in, at any depth.
    pub fn protected_folders(&self) -> impl Iterator<Item = &'static str> {
        PROTECTED
            .into_iter()
            .filter(|name| *name != GIT || self.run.run_env.step.git.is_none())
    }

    /// A real path as a result gives it: relative if it lies in the working folder.
    pub fn display_path(&self, real: &Path) -> String {
        disk::slashed(real.strip_prefix(self.cwd()).unwrap_or(real))
    }
}
