//! What a plan's steps will need besides their skills' own tools: the shell and the network.
//!
//! It is known before the run, so that the user is asked once, and before any token is spent.

use std::fmt;

use serde::Serialize;

use super::PlanAnalysis;
use super::plan::{Resource, Step, StepKind};
use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools::{self, Status};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::Permissions;
use crate::base::disk::{self, slashed};
use crate::base::event::{Question, Speaker, Subject, User};
use crate::base::failure::{Kind, Result};
use crate::runtime::{self, Job};
use crate::supply::audit::{self, USES_THE_NETWORK};

const SCRIPT_EXTENSIONS: [&str; 8] = ["py", "sh", "bash", "js", "mjs", "ts", "rb", "ps1"];
const SHELL_FENCES: [&str; 5] = ["```bash", "```sh", "```shell", "```console", "```zsh"];

const ALLOW: &str = "allow for this run";
const GO_WITHOUT: &str = "run without";
const STOP: &str = "stop";

/// Something that one step needs, and that its skill does not grant it.
#[derive(Clone, Serialize)]
pub struct Need {
    #[serde(skip)]
    pub step: usize,
    #[serde(rename = "step")]
    id: String,
    pub resource: Resource,
    /// Otherwise the skill only shows signs of it, and this step may do without.
    #[serde(rename = "certain")]
    is_certain: bool,
    why: String,
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.is_certain { "needs" } else { "may need" };
        write!(f, "{} {verb} {}: {}", self.id, self.resource, self.why)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Shell => "the shell",
            Self::Network => "the network",
        })
    }
}

impl Resource {
    fn flag(self) -> &'static str {
        match self {
            Self::Shell => "--allow shell",
            Self::Network => "--allow-net",
        }
    }
}

/// The signs, in a skill's files, that it uses each resource.
#[derive(Default)]
pub(super) struct Signs {
    shell: Option<String>,
    network: Option<String>,
    lists_shell: bool,
    denies_shell: bool,
    is_followed_by_a_model: bool,
}

impl Signs {
    pub(super) fn in_skill(snapshot: &Snapshot, cascade: &Cascade) -> Self {
        let skill = cascade.skill();
        let grants = tools::grants(snapshot, cascade);
        let mut shell_grants = grants.iter().filter(|grant| grant.name == "shell");
        let shell = tools::builtin("shell");
        let denials = tools::denials(cascade);
        let mut signs = Self {
            lists_shell: shell_grants.any(|grant| grant.status == Status::Builtin),
            denies_shell: denials
                .iter()
                .any(|it| it.pattern.is_none() && shell.is_some_and(|shell| it.selects(shell))),
            is_followed_by_a_model: !runtime::runs_as_code(skill),
            ..Self::default()
        };
        if skill.scope == Scope::Library {
            return signs;
        }
        if signs.is_followed_by_a_model {
            signs.shell = sign_of_shell(snapshot, skill);
        }
        // Only the shell could reach the network.
        if signs.lists_shell || signs.shell.is_some() {
            signs.network = sign_of_network(snapshot, skill);
        }
        signs
    }

    pub(super) fn can_run_git(&self) -> bool {
        self.lists_shell || self.is_followed_by_a_model
    }

    pub(super) fn needs_of(&self, index: usize, step: &Step) -> Vec<Need> {
        let mut needs = Vec::new();
        if self.denies_shell {
            return needs;
        }
        let need = |resource, why: &str| Need {
            step: index,
            id: step.id.clone(),
            resource,
            is_certain: true,
            why: why.to_owned(),
        };
        let guess = |resource, why: &String| Need {
            is_certain: false,
            ..need(resource, why)
        };
        if let Some(stated) = &step.needs {
            const WHY: &str = "the plan says so";
            if !stated.is_empty() {
                needs.push(need(Resource::Shell, WHY));
            }
            if stated.contains(&Resource::Network) {
                needs.push(need(Resource::Network, WHY));
            }
        } else {
            if step.kind == Some(StepKind::Git) && self.is_followed_by_a_model {
                needs.push(need(Resource::Shell, "it is a git step"));
            } else {
                needs.extend(self.shell.iter().map(|why| guess(Resource::Shell, why)));
            }
            needs.extend(self.network.iter().map(|why| guess(Resource::Network, why)));
        }
        if self.lists_shell {
            needs.retain(|need| need.resource != Resource::Shell);
        }
        needs
    }
}

fn sign_of_shell(snapshot: &Snapshot, skill: &Skill) -> Option<String> {
    if skill.form.owns_folder {
        for file in snapshot.files_within(skill.folder()) {
            let extension = file.extension().unwrap_or_default();
            let is_script = SCRIPT_EXTENSIONS.iter().any(|known| extension == *known);
            if is_script && skill.body().contains(&*disk::file_name(file)) {
                let script = slashed(&disk::relative(skill.folder(), file));
                return Some(format!("`{}` runs {script}", skill.name));
            }
        }
    }
    let mut lines = skill.body().lines();
    if lines.any(|line| SHELL_FENCES.contains(&line.trim())) {
        return Some(format!("`{}` gives shell commands", skill.name));
    }
    None
}

fn sign_of_network(snapshot: &Snapshot, skill: &Skill) -> Option<String> {
    let capabilities = audit::of_skill(snapshot, skill).capabilities;
    let found = capabilities.iter().find(|it| it.name == USES_THE_NETWORK)?;
    Some(format!("{}:{} uses it", found.path, found.line))
}

impl PlanAnalysis {
    /// Asks the user for what these steps need and the job lacks, and gives what was granted. With
    /// nobody to ask, a certain need stops the plan, and a guessed one is only announced.
    pub(super) async fn ask_for_needs(
        &self,
        job: &Job,
        granted: &Permissions,
        steps: &[usize],
        user: Option<&User>,
    ) -> Result<Vec<Need>> {
        let mut missing = self.needs.clone();
        missing.retain(|need| steps.contains(&need.step) && !self.is_met(need, job, granted));
        let Some(user) = user else {
            refuse_or_announce(job, &missing)?;
            return Ok(Vec::new());
        };
        let mut allowed = Vec::new();
        for resource in [Resource::Shell, Resource::Network] {
            let mut needs = missing.clone();
            needs.retain(|need| need.resource == resource);
            if needs.is_empty() {
                continue;
            }
            match user(question(resource, &needs)).await.as_deref() {
                Some(ALLOW) => allowed.extend(needs),
                Some(GO_WITHOUT) => {}
                _ => return Err(Kind::Cancelled.because("nothing was run")),
            }
        }
        Ok(allowed)
    }

    fn is_met(&self, need: &Need, job: &Job, granted: &Permissions) -> bool {
        if need.resource == Resource::Network {
            return granted.net;
        }
        // A grant such as `Bash(git *)` shows that the user has thought about it.
        let shell = tools::builtin("shell");
        let mut selectors = job.allowed.iter();
        let is_allowed = selectors.any(|it| shell.is_some_and(|shell| it.selects(shell)));
        let path = self.skill(need.step).map(|skill| slashed(&skill.path));
        let remembered = path.and_then(|path| granted.tools.get(&path));
        is_allowed || remembered.is_some_and(|tools| tools.contains("shell"))
    }
}

fn question(resource: Resource, needs: &[Need]) -> Question {
    let lines: Vec<_> = needs.iter().map(Need::to_string).collect();
    Question {
        asker: "skilldeck".into(),
        message: format!("May these steps use {resource}?"),
        subject: Some(Subject::Text(lines.join("\n"))),
        choices: vec![ALLOW.into(), GO_WITHOUT.into(), STOP.into()],
        closed: true,
        ..Question::default()
    }
}

fn refuse_or_announce(job: &Job, missing: &[Need]) -> Result<()> {
    let advice = |need: &Need| format!("{need}; {} grants it", need.resource.flag());
    let certain = missing.iter().filter(|need| need.is_certain);
    let lines: Vec<_> = certain.map(advice).collect();
    if !lines.is_empty() {
        return Err(Kind::Denied.because(format!(
            "nothing was run. `needs: []` in a step lets it run without:\n{}",
            lines.join("\n")
        )));
    }
    for need in missing {
        job.events.say(Speaker::Notice, &advice(need));
    }
    Ok(())
}
