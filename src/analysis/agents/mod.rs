//! What each coding agent does with a skill: where it looks, how it reads a file, which of two
//! namesakes it takes, and what it tells its model.
//!
//! Each agent has one [`AgentModel`], and all that skilldeck says about an agent comes from there.
//! A model that is marked as measured is held to the real agent by `tests/it/agents.rs`.
//!
//! - `reading` is what the agents' readers share, and `folders` says where they search.
//! - [`Setup`] finds an agent's settings and installed skills, and a [`Lister`] judges them.

mod candidate;
pub mod claude_code;
mod codex;
mod folders;
mod from_docs;
mod gemini;
mod lister;
pub mod listing;
mod opencode;
mod ordinary;
mod readers;
mod reading;
mod settings;
mod setup;

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::candidate::{Candidate, Origin};
pub use self::codex::policy::Policy;
use self::folders::{Folder, Place};
pub use self::folders::{is_in_project_folder, user_skill_folders};
pub use self::lister::Lister;
use self::listing::Row;
pub use self::ordinary::is_ordinary;
pub use self::reading::{Cause, Flaw, Reading};
use self::settings::{Settings, SettingsReader};
pub use self::setup::{Setup, SetupOptions};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config::Environment;

/// A reader of skills. `Spec` stands for one that follows the Agent Skills format to the letter.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Agent {
    Spec,
    #[value(alias = "claude")]
    ClaudeCode,
    ClaudeAi,
    Codex,
    Opencode,
    #[value(alias = "gemini-cli")]
    Gemini,
    Cursor,
    Copilot,
    Antigravity,
}

pub static MODELS: [&AgentModel; 7] = [
    &claude_code::MODEL,
    &codex::MODEL,
    &opencode::MODEL,
    &gemini::MODEL,
    &from_docs::CURSOR,
    &from_docs::COPILOT,
    &from_docs::ANTIGRAVITY,
];

impl Agent {
    pub const ALL: [Self; 9] = [
        Self::Spec,
        Self::ClaudeCode,
        Self::ClaudeAi,
        Self::Codex,
        Self::Opencode,
        Self::Gemini,
        Self::Cursor,
        Self::Copilot,
        Self::Antigravity,
    ];

    /// As it is written on the command line and in JSON.
    pub fn name(self) -> String {
        let value = clap::ValueEnum::to_possible_value(&self).expect("no agent is skipped");
        value.get_name().to_owned()
    }

    /// `None` for the format itself and for claude.ai, which have no folders.
    pub fn model(self) -> Option<&'static AgentModel> {
        MODELS.into_iter().find(|model| model.agent == self)
    }
}

pub struct AgentModel {
    pub agent: Agent,
    /// Its name in a sentence.
    pub title: &'static str,
    /// The version that was measured. With none, the model comes from the agent's docs.
    pub checked_against: Option<&'static str>,
    pub program: &'static str,
    /// The folder of a project in whose `skills` folder `install` puts a skill.
    pub project_home: &'static str,
    /// The same under the user's home folder.
    pub user_home: &'static str,
    /// Of two skills of one name, the one in the earlier folder wins.
    folders: &'static [Folder],
    namesakes: Namesakes,
    /// It also searches the folders above the project, up to the top of the repository.
    searches_upwards: bool,
    /// It installs plugins, and names their skills `PLUGIN:NAME`.
    has_plugins: bool,
    /// A plugin that lies in one of its folders also gives its name to the skills in it.
    names_by_nearest_manifest: bool,
    /// What the user types before a skill's name to load it, if there is a way.
    pub prefix: Option<char>,
    pub manual_switch: ManualSwitch,
    built_ins: &'static [BuiltIn],
    read: fn(&SkillFile) -> Result<Reading, Flaw>,
    read_settings: fn(&mut SettingsReader),
    /// A row as the model gets it.
    pub entry: fn(&Row) -> String,
    /// Cuts the rows that the model is offered down to the room that the agent gives them.
    fit: fn(&mut [&mut Row], &Settings) -> Option<listing::Room>,
}

/// What becomes of two skills of one name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Namesakes {
    /// Within one folder, the path that sorts first wins.
    FirstWins,
    LastWins,
    AllListed,
}

/// How a skill says that only the user may load it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ManualSwitch {
    /// `disable-model-invocation: true` in its frontmatter.
    Frontmatter,
    /// `policy.allow_implicit_invocation: false` in its [`POLICY_FILE`].
    PolicyFile,
    /// It cannot.
    None,
}

/// Codex's file of settings in a skill's folder.
pub const POLICY_FILE: &str = "agents/openai.yaml";

/// A skill that comes with the agent. Its text is the agent's own, and only its length bears on
/// the room that is left for others.
struct BuiltIn {
    name: &'static str,
    description_length: usize,
}

const fn built_in(name: &'static str, description_length: usize) -> BuiltIn {
    BuiltIn {
        name,
        description_length,
    }
}

/// What an agent's reader is given.
struct SkillFile<'a> {
    skill: &'a Skill,
    /// The name of its folder, or of a command's file.
    folder_name: &'a str,
    is_in_plugin: bool,
    /// The text of its [`POLICY_FILE`].
    policy: Option<&'a str>,
}

impl AgentModel {
    /// As in "checked against Codex 0.177.3".
    pub fn evidence(&self) -> String {
        match self.checked_against {
            Some(version) => format!("checked against {} {version}", self.title),
            None => format!("from the docs of {}, and not measured", self.title),
        }
    }

    /// What the agent makes of one file, whatever its settings and its other skills.
    pub fn read_skill(&self, snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Reading, Flaw> {
        Candidate::uninstalled(self, snapshot, skill).reading
    }

    /// Whether the user has the program, or has skills or settings for it.
    fn is_in_use(&self, root: &Path, environment: Environment) -> bool {
        let has_own_folder = |home: &Path| home.join(self.user_home).is_dir();
        environment.has_program(self.program)
            || root.join(self.project_home).join("skills").is_dir()
            || environment.home().is_some_and(|home| has_own_folder(&home))
    }
}

/// The agents that this user has. With none, they are the two that most people use.
pub fn in_use(root: &Path, environment: Environment) -> Vec<&'static AgentModel> {
    let mut models = Vec::from(MODELS);
    models.retain(|model| model.is_in_use(root, environment));
    if models.is_empty() {
        return vec![&claude_code::MODEL, &codex::MODEL];
    }
    models
}

/// The same, going by the project's folders alone.
pub fn of_project(root: &Path) -> Vec<Agent> {
    let models = in_use(root, Environment::Empty);
    models.iter().map(|model| model.agent).collect()
}

/// An entry of the listing, as OpenCode and Gemini CLI write it.
fn xml_entry(row: &Row) -> String {
    let location = row.candidate.real.as_deref().unwrap_or(Path::new(""));
    format!(
        "<skill>\n  <name>{}</name>\n  <description>{}</description>\n  \
         <location>{}</location>\n</skill>",
        row.name(),
        row.description,
        location.display()
    )
}

/// An entry of the listing, as Claude Code writes it.
fn line_entry(row: &Row) -> String {
    let mut entry = format!("- {}", row.name());
    if let Some(alias) = &row.alias {
        entry += &format!(" ({alias})");
    }
    if !row.description.is_empty() {
        entry += &format!(": {}", row.description);
    }
    entry
}

/// For an agent that sends every description whole.
fn no_limit(_: &mut [&mut Row], _: &Settings) -> Option<listing::Room> {
    None
}
