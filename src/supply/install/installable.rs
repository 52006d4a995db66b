//! A skill that may be installed, and the files that it becomes for one agent.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;

use crate::analysis::check::agents::Agent;
use crate::analysis::project::{Project, Roots, Snapshot};
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::{self, Trust};
use crate::base::diagnostic::audit_rules;
use crate::base::disk;
use crate::base::doc::Doc;
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::agent_folders::{AgentFolders, is_in_agent_folder};
use crate::supply::bundle::{Bundle, File};
use crate::supply::export::{Exported, export, shareable_files};
use crate::supply::vault::{Origin, Vault, VaultEntry};
use crate::supply::{audit, lock};

/// The extensions of files that an agent reads and does not run.
const DATA_EXTENSIONS: [&str; 12] = [
    "md", "txt", "json", "yaml", "yml", "csv", "png", "jpg", "jpeg", "gif", "pdf", "ttf",
];

#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Link to the skill as it is written, instead of exporting it.
    pub link: bool,
    /// Install into the user's folders instead of the project's.
    pub global: bool,
    /// Include the scripts of a skill from an unknown source.
    pub with_scripts: bool,
    /// Replace an installed copy of another of the project's skills that has the same name.
    pub replace_namesake: bool,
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
}

/// One of the project's own skills, or one from the vault. Nothing else can be installed.
pub struct Installable {
    snapshot: Snapshot,
    pub(super) skill: Arc<Skill>,
    vault_entry: Option<VaultEntry>,
}

impl Installable {
    pub fn from_vault(vault: &Vault, entry: VaultEntry) -> Result<Self> {
        let file = vault.verified_copy(&entry)?.file;
        let snapshot = Project::open(Roots::copy(disk::parent(&file))?).into_snapshot();
        Ok(Self {
            skill: snapshot.find(&disk::file_name(&file))?.clone(),
            snapshot,
            vault_entry: Some(entry),
        })
    }

    pub fn from_project(snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Self> {
        if skill.scope == Scope::Added && skill.path.is_absolute() {
            let path = skill.path.display();
            return Err(Kind::Denied.because(format!(
                "{path} lies outside the project; `skilldeck vault add` vets it first"
            )));
        }
        Ok(Self {
            snapshot: snapshot.clone(),
            skill: skill.clone(),
            vault_entry: None,
        })
    }

    /// The project's own skill comes first, then the vault's, then a copy in an agent's folder.
    pub fn find(job: &Job, snapshot: &Snapshot, reference: &str) -> Result<Self> {
        let own = snapshot
            .namesakes(reference)
            .iter()
            .find(|skill| !is_in_agent_folder(&skill.path) && skill.scope != Scope::User);
        if let Some(skill) = own {
            return Self::from_project(snapshot, skill);
        }
        let vault = Vault::of(&job.home);
        match vault.find(reference.trim_start_matches("vault:")) {
            Ok(entry) => Self::from_vault(&vault, entry),
            Err(not_in_vault) => {
                let skill = snapshot.find(reference).map_err(|_| not_in_vault)?;
                Self::from_project(snapshot, skill)
            }
        }
    }

    pub async fn export(&self, job: &Job, agent: Agent) -> Result<Exported> {
        export(job, &self.snapshot, &self.skill, agent).await
    }

    /// The skill's folder, to name to an agent that has no sandbox. `None` if that would lead the
    /// agent to scripts from an unknown source.
    pub fn folder_to_share(&self) -> Option<PathBuf> {
        if self.is_from_unknown_source() {
            let files = Bundle::of_skill(&self.file()).files;
            if files.iter().any(|(name, file)| may_be_run(name, file)) {
                return None;
            }
        }
        Some(disk::normalize(
            &self.snapshot.root().join(self.skill.folder()),
        ))
    }

    pub(super) fn file(&self) -> PathBuf {
        self.snapshot.root().join(&self.skill.path)
    }

    /// The other skills of its project that have the same name.
    pub(super) fn namesakes(&self) -> impl Iterator<Item = &Arc<Skill>> {
        let all = self.snapshot.namesakes(&self.skill.name);
        all.iter().filter(|other| other.path != self.skill.path)
    }

    fn is_from_unknown_source(&self) -> bool {
        self.vault_entry
            .as_ref()
            .is_some_and(|entry| entry.tier == Trust::Unknown)
    }

    /// Works out what an install would write, and writes nothing.
    pub(super) async fn prepare(
        &self,
        job: &Job,
        root: &Path,
        agent: Agent,
        options: Options,
    ) -> Result<Prepared> {
        let skills_folder = skills_folder(root, agent, options)?;
        let mut exported = self.export(job, agent).await?;
        if self.is_from_unknown_source() && !options.with_scripts {
            withhold_scripts(&mut exported);
            if options.link || runs_at_load(&exported.bundle) {
                return Err(Kind::Denied.because(format!(
                    "`{}` is from an unknown source, and this would let its code run outside \
                     the sandbox; --with-scripts allows that",
                    exported.name
                )));
            }
        }
        if options.link {
            exported.lost.clear();
            if !exported.is_plain {
                let all = "all that an export resolves, \
                           since a link shows the skill as it is written";
                exported.lost.push(all.into());
            }
        }

        let folder = skills_folder.join(&exported.name);
        let existing = Bundle::folder(&folder);
        let mut diff = Doc::default();
        let state = if folder.symlink_metadata().is_err() {
            State::Missing
        } else if existing.hash() == exported.bundle.hash() {
            State::Same
        } else {
            diff = existing.diff(&exported.bundle);
            State::Different
        };
        let path = match folder.strip_prefix(root) {
            Ok(relative) => disk::slashed(relative),
            Err(_) => config::abbreviate(&folder),
        };
        Ok(Prepared {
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

    pub(super) fn record_in_lock_file(&self, root: &Path, name: &str) -> Result<()> {
        if let Some(entry) = &self.vault_entry {
            let hash = Bundle::of_skill(&self.file()).lock_hash();
            return lock::record(root, name, &entry.origin, &hash);
        }
        let origin = Origin {
            url: local_address(&self.skill),
            ..Origin::default()
        };
        let hash = shareable_files(&self.snapshot, &self.skill).lock_hash();
        lock::record(root, name, &origin, &hash)
    }
}

/// How the lock file names one of the project's own skills.
pub(super) fn local_address(skill: &Skill) -> String {
    let path = if skill.form.owns_folder {
        skill.folder()
    } else {
        &skill.path
    };
    format!("./{}", disk::slashed(path))
}

fn skills_folder(root: &Path, agent: Agent, options: Options) -> Result<PathBuf> {
    let Some(folders) = AgentFolders::of(agent) else {
        return Err(Kind::Usage.because(format!("{} has no folder; use `export`", agent.name())));
    };
    let base = if options.global {
        config::expand_home(&Path::new("~").join(folders.user))
    } else {
        root.join(folders.project)
    };
    Ok(base.join("skills"))
}

/// Anything that is not plainly data counts as a script.
fn may_be_run(name: &str, file: &File) -> bool {
    let extension = Path::new(name).extension().unwrap_or_default();
    let is_data = name == "LICENSE" || DATA_EXTENSIONS.iter().any(|data| extension == *data);
    !is_data
        || name.ends_with("package.json")
        || file.is_executable
        || file.bytes.starts_with(b"#!")
}

fn withhold_scripts(exported: &mut Exported) {
    let files = &mut exported.bundle.files;
    for (name, _) in files.extract_if(.., |name, file| may_be_run(name, file)) {
        exported.lost.push(format!(
            "{name}, withheld: the agent would run it outside the sandbox \
             (--with-scripts allows that)"
        ));
    }
}

fn runs_at_load(bundle: &Bundle) -> bool {
    let findings = audit::of_bundle("", bundle).findings;
    findings
        .iter()
        .any(|finding| finding.rule == &audit_rules::AT_LOAD)
}
