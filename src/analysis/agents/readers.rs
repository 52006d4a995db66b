//! Which agents see a skill that was installed for one of them. Several search each other's folders.

use std::path::{Path, PathBuf};

use crate::base::config::Environment;

use super::folders::Place;
use super::{AgentModel, MODELS};

impl AgentModel {
    /// The agents that search the project folder which `install` fills for this one, itself included.
    pub fn project_folder_readers(&self) -> Vec<&'static AgentModel> {
        let installed = Path::new(self.project_home).join("skills");
        let mut readers = Vec::from(MODELS);
        readers.retain(|model| {
            let mut folders = model.folders.iter();
            folders
                .any(|folder| folder.place == Place::Project && installed == Path::new(folder.path))
        });
        readers
    }

    /// Its folder of the user's skills, if a variable such as `CLAUDE_CONFIG_DIR` has moved it.
    pub fn moved_skills_folder(&self, environment: Environment) -> Option<PathBuf> {
        let usual = Path::new(self.user_home).join("skills");
        self.folders.iter().find_map(|folder| {
            let Place::Movable { variable, default } = folder.place else {
                return None;
            };
            // Codex's usual folder is the one that all agents share, and its own lies in its home.
            let is_own = folder.path == "skills" || usual == Path::new(default).join(folder.path);
            let moved = environment.variable(variable)?;
            if !is_own {
                return None;
            }
            std::path::absolute(Path::new(&moved).join(folder.path)).ok()
        })
    }

    /// As [`Self::project_folder_readers`], for its folder in the user's home.
    pub fn user_folder_readers(&self) -> Vec<&'static AgentModel> {
        let installed = Path::new(self.user_home).join("skills");
        let mut readers = Vec::from(MODELS);
        readers.retain(|model| {
            model.folders.iter().any(|folder| match folder.place {
                Place::Home => installed == Path::new(folder.path),
                Place::Movable { default, .. } => installed == Path::new(default).join(folder.path),
                Place::Project | Place::Variable(_) => false,
            })
        });
        readers
    }
}
