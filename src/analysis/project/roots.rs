//! Where to look for skills.

use std::path::{Path, PathBuf};

use crate::base::disk::{self, RealPath};
use crate::base::failure::{self, Kind, Result};

#[derive(Clone, Debug, Default)]
pub struct Roots {
    /// The real path of the project's folder.
    pub project: PathBuf,
    /// Files and folders that count although a walk of the project would not meet them: absolute if
    /// they lie outside it, and relative if they are ignored or skipped.
    pub named: Vec<PathBuf>,
    /// The command concerns `named` alone, so the project need not be read.
    pub only_named: bool,
    /// The user's own skill folders, which count in every project.
    pub user: Vec<PathBuf>,
    pub ignored: Ignored,
}

/// What becomes of the files that git ignores.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ignored {
    #[default]
    LeftOut,
    /// They count, with `--no-ignore`, but are still not exported.
    Included,
    /// The folder is a copy of chosen files, so its `.gitignore` has no more to say.
    NotApplicable,
}

impl Roots {
    /// A project in this folder, and nothing besides.
    pub fn project(folder: &Path) -> Result<Self> {
        let shown = folder.display();
        match folder.real_path() {
            Ok(project) if project.is_dir() => Ok(Self {
                project,
                ..Self::default()
            }),
            Ok(_) => Err(Kind::NotFound.because(format!(
                "{shown} is a file; give the folder that holds your skills"
            ))),
            Err(error) => Err(Kind::NotFound.because(format!(
                "cannot open the folder {shown}: {}",
                failure::cause(&error)
            ))),
        }
    }

    /// A copy of a project, which holds only the files that were chosen for it.
    pub fn copy(folder: &Path) -> Result<Self> {
        Ok(Self {
            ignored: Ignored::NotApplicable,
            ..Self::project(folder)?
        })
    }

    /// The real path of a typed one, if it exists and lies outside the project.
    pub fn outside(&self, typed: &Path) -> Option<PathBuf> {
        let written = disk::normalize(&self.project.join(typed));
        let real = written.real_path().ok()?;
        let is_inside = written.starts_with(&self.project) || real.starts_with(&self.project);
        if is_inside { None } else { Some(real) }
    }

    /// The folder to walk for each named path: itself, or a file's parent.
    pub(super) fn named_folders(&self) -> impl Iterator<Item = &Path> {
        self.named.iter().map(|path| {
            if self.project.join(path).is_dir() {
                path
            } else {
                disk::parent(path)
            }
        })
    }
}
