//! What a coding agent tells its model of each skill: by skilldeck's model of the agent, and if
//! asked by the real agent too.

pub mod costs;
mod report;

use serde::Serialize;

use crate::analysis::agents::listing::{Catalogue, Group, Room, Row, State};
use crate::analysis::agents::{Agent, AgentModel, Lister, Setup, SetupOptions};
use crate::analysis::check::manifests;
use crate::analysis::project::Snapshot;
use crate::base::config::Config;
use crate::base::diagnostic::{Severity, rules};
use crate::base::disk::slashed;
use crate::base::doc::Tone;
use crate::base::failure::{Kind, Result};
use crate::base::text::did_you_mean;
use crate::eval::probe::{self, Probe};

pub struct Request {
    pub agent: Agent,
    pub options: SetupOptions,
    /// Of the skills that are not installed, only this plugin's are judged.
    pub plugin: Option<String>,
}

pub struct Listing {
    setup: Setup,
    catalogues: Vec<Catalogue>,
    /// One for each catalogue that has skills to judge, or none.
    probes: Vec<Probe>,
}

pub fn run(snapshot: &Snapshot, request: &Request) -> Result<Listing> {
    let Some(model) = request.agent.model() else {
        let name = request.agent.name();
        let message = format!("`{name}` lists no skills; `check --target {name}` checks for it");
        return Err(Kind::Usage.because(message));
    };
    let mut lister = Lister::new(Setup::read(model, snapshot, request.options));
    let mut catalogues = lister.catalogues(snapshot);
    if let Some(name) = &request.plugin {
        let wanted = Group::Plugin(name.clone());
        if !snapshot.plugins().all().any(|plugin| plugin.name == *name) {
            let hint = did_you_mean(name, snapshot.plugins().all().map(|it| it.name.as_str()));
            return Err(Kind::NotFound.because(format!("there is no plugin `{name}`{hint}")));
        }
        catalogues.retain(|it| it.group == Group::Installed || it.group == wanted);
    }
    for finding in manifests::all(snapshot) {
        if finding.rule == &rules::INVALID_MANIFEST && finding.severity == Severity::Error {
            lister.setup.settings.problems.push(finding.to_string());
        }
    }
    Ok(Listing {
        setup: lister.setup,
        catalogues,
        probes: Vec::new(),
    })
}

impl Listing {
    fn model(&self) -> &'static AgentModel {
        self.setup.model
    }

    /// Settings and manifests that could not be read, and folders that were not wholly searched.
    pub fn problems(&self) -> &[String] {
        &self.setup.settings.problems
    }

    /// Starts the user's own agent once for each catalogue, and tells `starting` each time. What
    /// it sends takes the place of what the model of it said.
    pub async fn probe(&mut self, config: &Config, starting: impl Fn(&Group)) -> Result<()> {
        let is_alone = self.catalogues.len() == 1;
        for catalogue in &mut self.catalogues {
            if !is_alone && catalogue.own_rows().all(Row::is_built_in) {
                continue;
            }
            starting(&catalogue.group);
            let probe = probe::run(&self.setup, catalogue, config).await?;
            self.probes.push(probe);
        }
        Ok(())
    }

    pub fn json(&self, snapshot: &Snapshot) -> Json<'_> {
        let mut skills = Vec::new();
        let mut catalogues = Vec::new();
        for catalogue in &self.catalogues {
            skills.extend(
                catalogue
                    .own_rows()
                    .map(|row| SkillJson::new(row, snapshot)),
            );
            catalogues.push(CatalogueJson {
                name: catalogue.group.to_string(),
                room: catalogue.room,
            });
        }
        Json {
            agent: self.model().agent,
            checked_against: self.model().checked_against,
            skills,
            catalogues,
            problems: self.problems(),
            probes: &self.probes,
        }
    }
}

#[derive(Serialize)]
pub struct Json<'a> {
    agent: Agent,
    checked_against: Option<&'static str>,
    skills: Vec<SkillJson<'a>>,
    catalogues: Vec<CatalogueJson>,
    problems: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    probes: &'a [Probe],
}

#[derive(Serialize)]
struct CatalogueJson {
    name: String,
    room: Option<Room>,
}

#[derive(Serialize)]
struct SkillJson<'a> {
    name: &'a str,
    path: Option<String>,
    state: State,
    description: Option<&'a str>,
    why: String,
    /// False if it is judged as if it were.
    installed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    alias: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plugin: Option<&'a str>,
    /// Where a link leads.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

impl<'a> SkillJson<'a> {
    fn new(row: &'a Row, snapshot: &Snapshot) -> Self {
        let candidate = &row.candidate;
        let real = candidate.real.as_deref();
        let source = real.map(|real| real.strip_prefix(snapshot.root()).unwrap_or(real));
        Self {
            name: row.name(),
            path: candidate.path.as_deref().map(slashed),
            state: row.state,
            description: Some(row.description.as_str()).filter(|text| !text.is_empty()),
            why: row.explanation(),
            installed: candidate.is_installed,
            alias: row.alias.as_deref(),
            plugin: candidate.plugin.as_ref().map(|plugin| plugin.name.as_str()),
            source: source
                .filter(|&it| Some(it) != candidate.path.as_deref())
                .map(slashed),
        }
    }
}

/// Green while all fits, and a warning when it does not.
fn tone_of(room: Room) -> Tone {
    if room.wanted > room.budget {
        Tone::Warning
    } else {
        Tone::Good
    }
}
