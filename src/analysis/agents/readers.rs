//! Which agents see a skill that was installed for one of them. Several search each other's folders.

use std::path::Path;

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

    /// The same for its folder in the user's home.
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
