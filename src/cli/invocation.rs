//! What every command gets, and what it gives back.

use std::path::{Path, PathBuf};

use super::flags::GlobalFlags;
use super::output::Output;
use crate::analysis::agents::{self, SetupOptions};
use crate::analysis::project::{Project, Roots, Snapshot};
use crate::base::config::{Config, Home};
use crate::base::disk::slashed;
use crate::base::failure::Result;
use crate::model::spend_limit::Spent;

/// The exit status of a command that ran to its end. A failure's status comes from its kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Fine = 0,
    /// Something is wrong with the skills, or waits for the user.
    Findings = 1,
    /// A model, a harness or a source failed, so the answer is not whole.
    Degraded = 3,
}

impl Exit {
    pub fn findings_if(found: bool) -> Self {
        if found { Self::Findings } else { Self::Fine }
    }

    pub fn degraded_if(is_incomplete: bool) -> Self {
        if is_incomplete {
            Self::Degraded
        } else {
            Self::Fine
        }
    }

    /// The status of two parts together. A finding counts for more than a missing answer.
    pub fn and(self, other: Self) -> Self {
        if self == Self::Fine || other == Self::Findings {
            other
        } else {
            self
        }
    }
}

pub struct Invocation {
    pub global: GlobalFlags,
    pub home: Home,
    pub out: Output,
    /// By all the jobs of this command, since a limit covers the command.
    pub spent: Spent,
}

impl Invocation {
    /// The project folder, as the user gave it.
    pub fn folder(&self) -> &Path {
        self.global.project.as_deref().unwrap_or(Path::new("."))
    }

    pub fn config(&self) -> Result<Config> {
        Config::load(&self.home)
    }

    /// The folders that may hold the user's own skills, outside any project.
    pub fn user_folders(&self, config: &Config) -> Vec<PathBuf> {
        let mut folders = agents::user_skill_folders(self.home.environment);
        folders.extend(config.added_skill_folders());
        folders
    }

    /// How to find an agent's settings and skills.
    pub fn setup_options(&self) -> SetupOptions {
        SetupOptions {
            environment: self.home.environment,
            includes_user: self.global.user,
            context: None,
        }
    }

    pub fn roots(&self) -> Result<Roots> {
        let user = if self.global.user {
            self.user_folders(&self.config()?)
        } else {
            Vec::new()
        };
        Ok(Roots {
            user,
            ignored: self.global.ignored(),
            ..Roots::project(self.folder())?
        })
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        self.snapshot_with::<&Path>(&[])
    }

    /// Reads the project, with any `references` that lie outside it or in what git ignores.
    pub fn snapshot_with<R: AsRef<Path>>(&self, references: &[R]) -> Result<Snapshot> {
        let mut roots = self.roots()?;
        roots.named = references
            .iter()
            .filter_map(|reference| roots.outside(reference.as_ref()))
            .collect();
        // The current folder then has nothing to do with the command, and may be huge.
        let all_are_outside = !references.is_empty() && roots.named.len() == references.len();
        roots.only_named = all_are_outside && self.global.project.is_none();
        let mut project = Project::open(roots);
        project.include(references);
        let snapshot = project.into_snapshot();
        for reference in references {
            self.note_other_namesake(&snapshot, &reference.as_ref().to_string_lossy());
        }
        Ok(snapshot)
    }

    /// Says which skill a name was taken to mean, if the user may have meant another.
    fn note_other_namesake(&self, snapshot: &Snapshot, name: &str) {
        let Some((chosen, others)) = snapshot.namesakes(name).split_first() else {
            return;
        };
        let mut different = others.iter().filter(|other| other.text != chosen.text);
        if let Some(other) = different.find(|other| !snapshot.is_installed_copy(other)) {
            self.out.note(format!(
                "note: `{name}` means {}; for {}, give its path",
                slashed(&chosen.path),
                slashed(&other.path)
            ));
        }
    }
}
