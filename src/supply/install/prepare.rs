//! Works out the files that a skill becomes for one agent, and compares them with what is there.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::copies::is_unedited;
use super::installable::Installable;
use super::records::Records;
use super::scripts::{has_scripts_of, runs_at_load, withhold_scripts};
use crate::analysis::agents::{self, Agent, ManualSwitch};
use crate::base::config::Home;
use crate::base::doc::Doc;
use crate::base::failure::{Kind, Result};
use crate::base::{config, disk};
use crate::runtime::Job;
use crate::supply::bundle::Bundle;
use crate::supply::export::Exported;

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Link to the skill as it is written, instead of exporting it.
    pub link: bool,
    /// Install into the user's folders instead of the project's.
    pub global: bool,
    /// Include the scripts of a skill from an unknown source.
    pub with_scripts: bool,
    /// Replace a link of the user's, or a copy of another of the project's skills of the same name.
    pub may_replace: bool,
}

/// How an agent's copy compares with what an install would write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Same,
    Different,
    Missing,
}

/// How one skill stands in one agent's folder.
#[derive(Serialize)]
pub struct Placement {
    pub name: String,
    pub agent: Agent,
    /// The installed folder, as it is shown to the user.
    pub path: String,
    pub state: State,
    /// What did not carry over.
    pub lost: Vec<String>,
    /// From the copy that was there to the new one.
    #[serde(skip)]
    pub diff: Doc,
}

/// The files that an install would write for one agent, and where.
pub(super) struct Prepared {
    pub placement: Placement,
    pub folder: PathBuf,
    pub bundle: Bundle,
    /// The content hashes of what earlier releases installed for this same source.
    earlier_forms: Vec<String>,
}

impl Prepared {
    /// Whether `existing`, the files in its folder, are as some install left them.
    pub fn replaces_no_edits(&self, existing: &Bundle, root: &Path, records: &Records) -> bool {
        is_unedited(&self.folder, existing, &self.bundle, root, records)
            || self.earlier_forms.contains(&existing.content_hash())
    }
}

impl Installable {
    /// Works out what an install would write, and writes nothing.
    pub(super) async fn prepare(
        &self,
        job: &Job,
        root: &Path,
        agent: Agent,
        options: Options,
    ) -> Result<Prepared> {
        let skills_folder = skills_folder(&job.home, root, agent, options)?;
        let mut exported = self
            .export_for_install(job, agent, &skills_folder, options)
            .await?;
        let with_tests = exported.bundle.content_hash();
        let mut earlier_forms = Vec::from_iter(exported.unadapted_hash());
        earlier_forms.push(with_tests.clone());
        exported.drop_tests();
        if self.is_manual() {
            exported
                .lost
                .extend(shared_folder_note(job, root, agent, options));
        }
        let folder = skills_folder.join(&exported.name);
        let existing = Bundle::folder(&folder).without_litter();
        let state = if folder.symlink_metadata().is_err() {
            State::Missing
        } else if [exported.bundle.content_hash(), with_tests].contains(&existing.content_hash()) {
            State::Same
        } else {
            State::Different
        };
        let diff = match state {
            State::Different => existing.diff(&exported.bundle),
            State::Same | State::Missing => Doc::default(),
        };
        let path = shown_path(root, &folder);
        Ok(Prepared {
            earlier_forms,
            placement: Placement {
                name: exported.name,
                agent,
                path,
                state,
                lost: exported.lost,
                diff,
            },
            folder,
            bundle: exported.bundle,
        })
    }

    async fn export_for_install(
        &self,
        job: &Job,
        agent: Agent,
        skills_folder: &Path,
        options: Options,
    ) -> Result<Exported> {
        let mut exported = self.export(job, agent).await?;
        let copy = skills_folder.join(&exported.name);
        if self.is_from_unknown_source()
            && !options.with_scripts
            && !has_scripts_of(&copy, &exported.bundle)
        {
            withhold_scripts(&mut exported);
            // Nothing can be withheld from a link, nor can a command in `SKILL.md` itself.
            if options.link || runs_at_load(&exported.bundle) {
                return Err(Kind::Denied.because(format!(
                    "`{}` is from an unknown source, and this would let its code run outside \
                     the sandbox; --with-scripts allows that",
                    exported.name
                )));
            }
        }
        if options.link {
            exported.lost = exported.lost_in_link.clone();
        }
        Ok(exported)
    }
}

/// Names the other agents that will find a manual-only skill, and that have no switch to obey.
fn shared_folder_note(job: &Job, root: &Path, agent: Agent, options: Options) -> Option<String> {
    const COMMON_HOME: &str = ".agents";
    let model = agent.model()?;
    let mut readers = if options.global {
        model.user_folder_readers()
    } else {
        model.project_folder_readers()
    };
    readers.retain(|reader| reader.agent != agent && reader.manual_switch == ManualSwitch::None);
    // The common folder is meant for every agent. Another is of concern only to who has the reader.
    if model.project_home != COMMON_HOME {
        let in_use = agents::in_use(root, job.home.environment);
        readers.retain(|reader| in_use.iter().any(|used| used.agent == reader.agent));
    }
    if readers.is_empty() {
        return None;
    }
    let titles: Vec<_> = readers.iter().map(|reader| reader.title).collect();
    Some(format!(
        "being manual-only in agents that search {}'s folder too and have no such switch: {}",
        model.title,
        titles.join(", ")
    ))
}

pub(super) fn shown_path(root: &Path, folder: &Path) -> String {
    match folder.strip_prefix(root) {
        Ok(relative) => disk::slashed(relative),
        Err(_) => config::abbreviate(folder),
    }
}

pub(super) fn skills_folder(
    home: &Home,
    root: &Path,
    agent: Agent,
    options: Options,
) -> Result<PathBuf> {
    let Some(model) = agent.model() else {
        return Err(Kind::Usage.because(format!("{} has no folder; use `export`", agent.name())));
    };
    if options.global
        && let Some(moved) = model.moved_skills_folder(home.environment)
    {
        return Ok(moved);
    }
    let base = if options.global {
        config::expand_home(&Path::new("~").join(model.user_home))
    } else {
        root.join(model.project_home)
    };
    Ok(base.join("skills"))
}
