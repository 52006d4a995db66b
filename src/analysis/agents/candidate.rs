//! A skill that an agent could list, with what the agent reads in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::reading::{Cause, Flaw, Reading};
use super::{AgentModel, ManualSwitch, POLICY_FILE, SkillFile};
use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::Plugin;
use crate::analysis::skill::{Kind, Skill};
use crate::base::config::abbreviate;
use crate::base::disk;

/// Where a skill comes from. Claude Code lists them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    User,
    Project,
    /// A file in `.claude/commands`.
    Command,
    Plugin,
    BuiltIn,
}

pub struct Candidate {
    /// `None` for a built-in skill.
    pub skill: Option<Arc<Skill>>,
    /// Where the agent finds it: from the project, or absolute. A link is not resolved.
    pub path: Option<Arc<Path>>,
    pub real: Option<PathBuf>,
    /// False if it is only judged as if it were.
    pub is_installed: bool,
    pub origin: Origin,
    pub plugin: Option<Arc<Plugin>>,
    /// The agent's folder that it lies in, as an index of the model's. `None` for any other.
    pub(super) folder: Option<usize>,
    /// Its path from the folder that the agent searches.
    pub within: PathBuf,
    /// It is a file in a `commands` folder.
    pub is_command: bool,
    /// Its file is a symbolic link.
    pub is_link: bool,
    /// It lies in an agent's folder of some folder of the project, such as `app/.claude/skills`.
    pub lies_in_subproject: bool,
    /// The text of its `agents/openai.yaml`, for an agent that reads that.
    pub policy: Option<String>,
    /// As the agent lists it, with its plugin's.
    pub name: String,
    pub reading: Result<Reading, Flaw>,
}

/// Where a candidate lies, or would lie.
#[derive(Clone)]
pub(super) struct Site {
    pub path: Arc<Path>,
    pub real: PathBuf,
    pub is_installed: bool,
    pub origin: Origin,
    pub plugin: Option<Arc<Plugin>>,
    pub folder: Option<usize>,
    pub within: PathBuf,
    pub is_command: bool,
    pub is_link: bool,
    /// Why the agent's search does not come to it.
    pub passed_over: Option<Flaw>,
}

impl Candidate {
    pub(super) fn new(
        model: &AgentModel,
        snapshot: &Snapshot,
        skill: &Arc<Skill>,
        site: Site,
    ) -> Self {
        let folder_name = if site.is_command {
            command_name(&site.within)
        } else {
            disk::file_name(disk::parent(&snapshot.root().join(&site.path))).into_owned()
        };
        let policy = policy_text(model, snapshot, &site);
        let reading = match site.passed_over {
            Some(flaw) => Err(flaw),
            None => model.read_file(&SkillFile {
                skill,
                folder_name: &folder_name,
                is_in_plugin: site.plugin.is_some(),
                policy: policy.as_deref(),
            }),
        };
        let own_name = reading
            .as_ref()
            .map_or(&folder_name, |reading| &reading.name);
        let name = match &site.plugin {
            Some(plugin) if model.has_plugins => format!("{}:{own_name}", plugin.name),
            _ => own_name.clone(),
        };
        Self {
            skill: Some(skill.clone()),
            path: Some(site.path),
            real: Some(site.real),
            is_installed: site.is_installed,
            origin: site.origin,
            plugin: site.plugin,
            folder: site.folder,
            within: site.within,
            is_command: site.is_command,
            is_link: site.is_link,
            lies_in_subproject: false,
            policy,
            name,
            reading,
        }
    }

    /// A skill of the project that the search of the agent's folders did not meet.
    pub(super) fn uninstalled(model: &AgentModel, snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        let site = Site::of_skill(model, snapshot, skill);
        let mut candidate = Self::new(model, snapshot, skill, site);
        if let Some(within) = model.locate(&skill.path)
            && within.below != Path::new("")
            && skill.path.is_relative()
            && let Ok(reading) = &mut candidate.reading
        {
            let below = abbreviate(within.below);
            reading.condition = Some(format!("it counts only for work in {below}"));
            candidate.lies_in_subproject = true;
        }
        candidate
    }

    /// Whether it was made from this very skill.
    pub(super) fn is_still(&self, snapshot: &Snapshot, skill: &Arc<Skill>) -> bool {
        let is_same_text = self
            .skill
            .as_ref()
            .is_some_and(|own| Arc::ptr_eq(own, skill));
        // A policy file may have changed though the skill did not.
        let has_policy = self.policy.is_some() || snapshot.has(&skill.folder().join(POLICY_FILE));
        is_same_text && !has_policy && self.plugin.as_ref() == snapshot.plugins().of(skill)
    }

    /// A skill that the real agent has, and that its model does not know of.
    pub fn unknown(name: &str) -> Self {
        Self::built_in(name, 0)
    }

    pub(super) fn built_in(name: &str, description_length: usize) -> Self {
        let reading = Reading {
            name: name.to_owned(),
            // It stands in for the text, which never leaves the listing.
            description: "x".repeat(description_length),
            ..Reading::default()
        };
        Self {
            skill: None,
            path: None,
            real: None,
            is_installed: true,
            origin: Origin::BuiltIn,
            plugin: None,
            folder: None,
            within: Path::new(name).join("SKILL.md"),
            is_command: false,
            is_link: false,
            lies_in_subproject: false,
            policy: None,
            name: name.to_owned(),
            reading: Ok(reading),
        }
    }
}

impl Site {
    /// From the skill's path alone: where it lies if that is in a folder like the agent's, and
    /// otherwise where it would be installed.
    fn of_skill(model: &AgentModel, snapshot: &Snapshot, skill: &Skill) -> Self {
        let (index, folder) = model.install_folder();
        let file_name = skill.path.file_name().unwrap_or_default();
        let within = Path::new(&skill.implied_name).join(file_name);
        let passed_over = if skill.kind() == Kind::Code || !skill.form.owns_folder {
            let why = "it is no NAME/SKILL.md; `skilldeck export` makes one of it";
            Some(Flaw::new(Cause::FileName, why))
        } else if let Some(found) = model.locate(&skill.path) {
            found.folder.search.passes_over(found.rest, skill.is_link)
        } else {
            folder.search.passes_over(&within, skill.is_link)
        };
        let plugin = snapshot.plugins().of(skill).cloned();
        let is_plugin = plugin.is_some() && model.has_plugins;
        Self {
            path: skill.path.clone(),
            real: snapshot.root().join(&skill.path),
            is_installed: false,
            origin: if is_plugin {
                Origin::Plugin
            } else {
                Origin::Project
            },
            plugin,
            folder: if is_plugin { None } else { Some(index) },
            within,
            is_command: false,
            is_link: skill.is_link,
            passed_over,
        }
    }
}

impl AgentModel {
    pub(super) fn read_file(&self, file: &SkillFile) -> Result<Reading, Flaw> {
        match &file.skill.broken {
            Some(cause) if file.skill.is_unreadable() && file.skill.text.is_empty() => {
                Err(Flaw::new(Cause::Other, &cause.message))
            }
            _ => (self.read)(file),
        }
    }
}

/// `git/push.md` is `git:push`, and `deploy/SKILL.md` is `deploy`.
fn command_name(within: &Path) -> String {
    let named = if within.ends_with("SKILL.md") {
        disk::parent(within).to_owned()
    } else {
        within.with_extension("")
    };
    disk::slashed(&named).replace('/', ":")
}

fn policy_text(model: &AgentModel, snapshot: &Snapshot, site: &Site) -> Option<String> {
    if model.manual_switch != ManualSwitch::PolicyFile {
        return None;
    }
    let file = site.path.with_file_name(POLICY_FILE);
    // What is installed may lie where the snapshot does not reach.
    if !site.is_installed && !snapshot.has(&file) {
        return None;
    }
    snapshot.read(&file).ok()
}
