//! An agent as it is set up on this machine: its settings, and the skills in its folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use walkdir::WalkDir;

use super::candidate::{Candidate, Origin, Site};
use super::folders::{Place, Search};
use super::settings::{Settings, SettingsReader};
use super::{AgentModel, claude_code};
use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::{CLAUDE_MANIFEST, CODEX_MANIFEST, Manifest, Plugin};
use crate::analysis::skill::{Form, Kind, Location, Scope, Skill};
use crate::base::config::{self, Environment};
use crate::base::disk::{self, RealPath};

/// A link in a stranger's project could lead the search over the whole disk.
const MAX_ENTRIES_PER_FOLDER: usize = 200_000;

const SKILL_FILE: Form = Form {
    kind: Kind::Markdown,
    owns_folder: true,
};

#[derive(Clone, Copy)]
pub struct SetupOptions {
    pub environment: Environment,
    /// The user's own skills and plugins count. Their settings always do.
    pub includes_user: bool,
    /// The model's context in tokens, in place of what the settings imply.
    pub context: Option<usize>,
}

pub struct Setup {
    pub model: &'static AgentModel,
    pub settings: Settings,
    /// What the agent's search meets, each with the skill as it was on disk.
    found: Vec<(Site, Arc<Skill>)>,
}

/// A folder to search, and what holds for all that is in it.
struct Root {
    path: PathBuf,
    search: Search,
    origin: Origin,
    folder: Option<usize>,
    plugin: Option<Arc<Plugin>>,
}

impl Setup {
    pub fn read(model: &'static AgentModel, snapshot: &Snapshot, options: SetupOptions) -> Self {
        let mut reader = SettingsReader {
            settings: Settings::default(),
            snapshot,
            environment: options.environment,
        };
        (model.read_settings)(&mut reader);
        let mut settings = reader.settings;
        settings.context = options.context.or(settings.context);

        let mut sites = Vec::new();
        for root in roots(model, snapshot.root(), &settings, options) {
            sites.extend(root.search(model, snapshot, &mut settings.problems));
        }
        // A skill that two paths lead to is loaded once, by one that the agent takes.
        sites.sort_by_key(|site| site.passed_over.is_some());
        let mut seen = HashSet::new();
        sites.retain(|site| seen.insert(site.real.clone()));
        let found = sites.into_par_iter().map(|site| {
            let skill = in_snapshot(snapshot, &site).cloned();
            let skill = skill.unwrap_or_else(|| load(snapshot, &site));
            (site, skill)
        });
        Self {
            model,
            settings,
            found: found.collect(),
        }
    }

    /// The commands that would come with a plugin of the project, and take room in the listing.
    pub(super) fn commands_of(
        &self,
        plugin: &Arc<Plugin>,
        snapshot: &Snapshot,
    ) -> Vec<Arc<Candidate>> {
        let folder = plugin.folder.join("commands");
        if !self.model.has_commands() || !snapshot.has(&folder) {
            return Vec::new();
        }
        let root = Root {
            path: snapshot.root().join(folder),
            search: claude_code::COMMANDS,
            origin: Origin::Plugin,
            folder: None,
            plugin: Some(plugin.clone()),
        };
        let mut candidates = Vec::new();
        for mut site in root.search(self.model, snapshot, &mut Vec::new()) {
            site.is_installed = false;
            let command = load(snapshot, &site);
            candidates.push(Arc::new(Candidate::new(
                self.model, snapshot, &command, site,
            )));
        }
        candidates
    }

    /// The installed skills and the built-in ones. A skill's text is the snapshot's where it has
    /// one, so that unsaved edits count.
    pub(super) fn installed(&self, snapshot: &Snapshot) -> Vec<Arc<Candidate>> {
        let found = self.found.par_iter().map(|(site, on_disk)| {
            let skill = in_snapshot(snapshot, site).unwrap_or(on_disk);
            Arc::new(Candidate::new(self.model, snapshot, skill, site.clone()))
        });
        let mut candidates: Vec<_> = found.collect();
        if !self.settings.hides_built_ins {
            let built_ins = self
                .model
                .built_ins
                .iter()
                .map(|it| Candidate::built_in(it.name, it.description_length));
            candidates.extend(built_ins.map(Arc::new));
        }
        candidates
    }
}

fn in_snapshot<'a>(snapshot: &'a Snapshot, site: &Site) -> Option<&'a Arc<Skill>> {
    let source = site
        .real
        .strip_prefix(snapshot.root())
        .unwrap_or(&site.real);
    snapshot.at(source).or_else(|| snapshot.at(&site.path))
}

fn load(snapshot: &Snapshot, site: &Site) -> Arc<Skill> {
    // The scope decides whether a link may lead anywhere.
    let is_users_own = site.origin == Origin::User;
    let location = Location {
        root: snapshot.root(),
        path: site.path.clone(),
        form: SKILL_FILE,
        scope: if is_users_own {
            Scope::User
        } else {
            Scope::Project
        },
    };
    Arc::new(Skill::load(&location, None))
}

/// In order of precedence.
fn roots(
    model: &AgentModel,
    project: &Path,
    settings: &Settings,
    options: SetupOptions,
) -> Vec<Root> {
    let mut roots = Vec::new();
    let mut add = |path, search: Search, origin, folder, plugin| {
        roots.push(Root {
            path,
            search,
            origin,
            folder,
            plugin,
        });
    };
    for path in &settings.folders {
        if options.includes_user || path.starts_with(project) {
            add(
                path.clone(),
                Search::EVERYWHERE,
                Origin::Project,
                Some(0),
                None,
            );
        }
    }
    let user_home = options.environment.home();
    for (index, folder) in model.folders.iter().enumerate() {
        let (places, origin) = match folder.place {
            Place::Project => (
                project_places(model, project, user_home.as_deref()),
                Origin::Project,
            ),
            place if options.includes_user => (
                Vec::from_iter(place.for_user(options.environment)),
                Origin::User,
            ),
            _ => continue,
        };
        let origin = if folder.search.is_for_commands {
            Origin::Command
        } else {
            origin
        };
        for place in places {
            add(
                place.join(folder.path),
                folder.search,
                origin,
                Some(index),
                None,
            );
        }
    }
    if options.includes_user {
        let (_, install_folder) = model.install_folder();
        let search = Search {
            min_depth: 0,
            ..install_folder.search
        };
        for plugin in &settings.plugins {
            for path in &plugin.skill_paths {
                add(
                    path.clone(),
                    search,
                    Origin::Plugin,
                    None,
                    Some(plugin.clone()),
                );
            }
            if model.has_commands() {
                let path = plugin.folder.join("commands");
                add(
                    path,
                    claude_code::COMMANDS,
                    Origin::Plugin,
                    None,
                    Some(plugin.clone()),
                );
            }
        }
    }
    roots
}

/// The project, and for an agent that searches upwards the folders above it in its repository.
fn project_places(model: &AgentModel, project: &Path, user_home: Option<&Path>) -> Vec<PathBuf> {
    let mut places = Vec::new();
    for above in project.ancestors() {
        if above != project && Some(above) == user_home {
            break;
        }
        places.push(above.to_owned());
        if !model.searches_upwards || above.join(".git").exists() {
            return places;
        }
    }
    vec![project.to_owned()]
}

impl AgentModel {
    fn has_commands(&self) -> bool {
        self.folders
            .iter()
            .any(|folder| folder.search.is_for_commands)
    }
}

impl Root {
    /// Also gives the skills that the agent would pass over, so that the listing can say why.
    fn search(
        &self,
        model: &AgentModel,
        snapshot: &Snapshot,
        problems: &mut Vec<String>,
    ) -> Vec<Site> {
        // What the agent would not take is searched only as far as people put skills by mistake.
        let walk = WalkDir::new(&self.path)
            .follow_links(true)
            .max_depth(self.search.max_depth.saturating_add(8))
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| {
                let name = entry.file_name();
                let is_beyond_reach = entry.depth() > self.search.max_depth;
                name != ".git" && !(is_beyond_reach && disk::is_skipped_folder(name))
            });
        let mut sites = Vec::new();
        for (number, entry) in walk.flatten().enumerate() {
            if number == MAX_ENTRIES_PER_FOLDER {
                let folder = config::abbreviate(&self.path);
                problems.push(format!(
                    "{folder} holds too many files, and only some were searched"
                ));
                break;
            }
            if entry.file_type().is_file() && self.takes(entry.path(), snapshot.root()) {
                sites.extend(self.site(model, snapshot, entry.path(), entry.path_is_symlink()));
            }
        }
        sites
    }

    fn takes(&self, file: &Path, project: &Path) -> bool {
        if !self.search.is_for_commands {
            return Form::of(file) == Some(SKILL_FILE);
        }
        // Any Markdown file is a command, so a link in a project must not lead to the user's own.
        let leaves_project = || {
            file.real_path()
                .is_ok_and(|real| !real.starts_with(project))
        };
        file.extension().is_some_and(|extension| extension == "md")
            && !(file.starts_with(project) && leaves_project())
    }

    fn site(
        &self,
        model: &AgentModel,
        snapshot: &Snapshot,
        file: &Path,
        is_link: bool,
    ) -> Option<Site> {
        let within = file.strip_prefix(&self.path).ok()?;
        let mut plugin = self.plugin.clone();
        if plugin.is_none() && model.names_by_nearest_manifest {
            plugin = self.nearest_plugin(snapshot, file);
        }
        Some(Site {
            path: file.strip_prefix(snapshot.root()).unwrap_or(file).into(),
            real: file.real_path().ok()?,
            is_installed: true,
            origin: self.origin,
            plugin,
            folder: self.folder,
            within: within.to_owned(),
            is_command: self.search.is_for_commands,
            is_link,
            passed_over: self.search.passes_over(within, is_link),
        })
    }

    /// The plugin whose manifest lies between the root and the file.
    fn nearest_plugin(&self, snapshot: &Snapshot, file: &Path) -> Option<Arc<Plugin>> {
        let inside = file
            .ancestors()
            .skip(1)
            .take_while(|above| *above != self.path);
        for folder in inside {
            for manifest in [CODEX_MANIFEST, CLAUDE_MANIFEST].map(|name| folder.join(name)) {
                if manifest.is_file()
                    && let Ok(text) = snapshot.read(&manifest)
                    && let Ok(read) = serde_json::from_str::<Manifest>(&text)
                {
                    return Some(Arc::new(Plugin::new(read, &manifest.into(), folder)));
                }
            }
        }
        None
    }
}
