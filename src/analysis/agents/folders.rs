//! Where an agent looks for skills, and how far into each folder.

use std::path::{Path, PathBuf};

use super::reading::{Cause, Flaw};
use super::{AgentModel, Candidate, MODELS};
use crate::base::config::Environment;
use crate::base::disk;

#[derive(Clone, Copy)]
pub struct Folder {
    pub place: Place,
    /// From the place, such as `.claude/skills`.
    pub path: &'static str,
    pub(super) search: Search,
}

/// What a folder's path starts from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Project,
    Home,
    /// The folder that the variable names, or else `default` under the home folder.
    Movable {
        variable: &'static str,
        default: &'static str,
    },
    /// The folder that the variable names, if it is set.
    Variable(&'static str),
}

impl Place {
    /// `None` for the project, and where the user has no such folder.
    pub(super) fn for_user(self, environment: Environment) -> Option<PathBuf> {
        let named_by = |variable| environment.variable(variable).map(PathBuf::from);
        match self {
            Self::Project => None,
            Self::Home => environment.home(),
            Self::Variable(variable) => named_by(variable),
            Self::Movable { variable, default } => {
                named_by(variable).or_else(|| Some(environment.home()?.join(default)))
            }
        }
    }
}

/// Which files below a folder an agent takes for skills.
#[derive(Clone, Copy)]
pub(super) struct Search {
    /// How many folders may lie between this one and a `SKILL.md`, the skill's own included.
    pub min_depth: usize,
    pub max_depth: usize,
    pub enters_hidden: bool,
    pub enters_node_modules: bool,
    pub follows_linked_files: bool,
    /// Every Markdown file is a skill, named after its path.
    pub is_for_commands: bool,
}

impl Search {
    pub const EVERYWHERE: Self = Self {
        min_depth: 0,
        max_depth: usize::MAX,
        enters_hidden: true,
        enters_node_modules: true,
        follows_linked_files: true,
        is_for_commands: false,
    };

    pub const fn in_folder(self, place: Place, path: &'static str) -> Folder {
        Folder {
            place,
            path,
            search: self,
        }
    }

    /// Why the search passes over a file, given its path from the folder that is searched.
    pub fn passes_over(&self, file: &Path, is_link: bool) -> Option<Flaw> {
        if self.is_for_commands {
            return None;
        }
        let folders = disk::parent(file);
        let depth = folders.iter().count();
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        let (cause, why) = if !file.ends_with("SKILL.md") {
            (Cause::FileName, "the file is not named SKILL.md".into())
        } else if depth < self.min_depth {
            (Cause::Place, "the skill has no folder of its own".into())
        } else if depth > self.max_depth {
            let most = self.max_depth;
            let why = format!("it lies {depth} folders deep, and the search ends at {most}");
            (Cause::Place, why)
        } else if !self.enters_hidden && folders.iter().any(is_hidden) {
            (Cause::Place, "it lies in a hidden folder".into())
        } else if !self.enters_node_modules && folders.iter().any(|name| name == "node_modules") {
            (Cause::Place, "it lies in node_modules".into())
        } else if is_link && !self.follows_linked_files {
            let why = "SKILL.md is a link; link the skill's folder instead";
            (Cause::Link, why.into())
        } else {
            return None;
        };
        Some(Flaw::new(cause, why))
    }
}

/// Where a file of the project lies in one of an agent's folders.
pub(super) struct Within<'a> {
    pub folder: &'static Folder,
    /// The folder of the project that has the agent's folder. Empty for the project's own.
    pub below: &'a Path,
    /// From the agent's folder to the file.
    pub rest: &'a Path,
}

/// One of an agent's folders, where it lies unless a variable moves it.
pub struct UsualFolder {
    /// If not, it is in the home folder.
    pub is_in_project: bool,
    pub path: PathBuf,
}

impl AgentModel {
    /// The folder in which a candidate lies or would lie. `None` for a plugin's skill.
    pub fn usual_folder(&self, candidate: &Candidate) -> Option<UsualFolder> {
        // A folder that only a variable names stands next to the one that follows it.
        let mut folders = self.folders[candidate.folder?..].iter();
        let folder = folders.find(|folder| !matches!(folder.place, Place::Variable(_)))?;
        let above = match folder.place {
            Place::Movable { default, .. } => default,
            _ => "",
        };
        Some(UsualFolder {
            is_in_project: folder.place == Place::Project,
            path: Path::new(above).join(folder.path),
        })
    }

    /// The folder in which a skill is taken to lie when it is judged as if installed.
    pub(super) fn install_folder(&self) -> (usize, &'static Folder) {
        let mut folders = self.folders.iter().enumerate();
        let found = folders.find(|(_, folder)| {
            folder.place == Place::Project && Path::new(folder.path).starts_with(self.project_home)
        });
        found.expect("an agent searches the folder that skills are installed in")
    }

    pub(super) fn locate<'a>(&self, file: &'a Path) -> Option<Within<'a>> {
        // Every such folder starts with a dot, and most paths have none but in their file's name.
        if !disk::parent(file)
            .as_os_str()
            .as_encoded_bytes()
            .contains(&b'.')
        {
            return None;
        }
        for above in file.ancestors().skip(1) {
            for folder in self.folders {
                if folder.place == Place::Project && above.ends_with(folder.path) {
                    let depth = Path::new(folder.path).iter().count();
                    return Some(Within {
                        folder,
                        below: above.ancestors().nth(depth)?,
                        rest: file.strip_prefix(above).ok()?,
                    });
                }
            }
        }
        None
    }
}

/// Every folder in which some agent keeps the user's own skills.
pub fn user_skill_folders(environment: Environment) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for folder in MODELS.iter().flat_map(|model| model.folders) {
        if let Some(place) = folder.place.for_user(environment)
            && !folder.search.is_for_commands
            && !paths.contains(&place.join(folder.path))
        {
            paths.push(place.join(folder.path));
        }
    }
    paths
}

/// Whether a path, from the project, is in a folder that `install` writes to.
pub fn is_in_project_folder(path: &Path) -> bool {
    let is_in =
        |model: &&AgentModel| path.starts_with(Path::new(model.project_home).join("skills"));
    MODELS.iter().any(is_in)
}
