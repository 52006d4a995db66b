//! Puts skills into other agents' folders, and tells how the copies there stand.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::bundle::Bundle;
use super::export::{export, shareable_files};
use super::vault::{Kept, Origin, Vault};
use super::{audit, lock};
use crate::analysis::check::agents::Agent;
use crate::analysis::project::{Project, Roots, Snapshot};
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::{self, Trust};
use crate::base::disk;
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Failure, Kind, Result};
use crate::runtime::Job;

/// Each agent's folder in a project, and under the home folder.
pub const FOLDERS: [(Agent, &str, &str); 7] = [
    (Agent::ClaudeCode, ".claude", ".claude"),
    (Agent::Codex, ".agents", ".agents"),
    (Agent::Opencode, ".opencode", ".config/opencode"),
    (Agent::Gemini, ".gemini", ".gemini"),
    (Agent::Cursor, ".cursor", ".cursor"),
    (Agent::Copilot, ".github", ".copilot"),
    (Agent::Antigravity, ".agent", ".gemini/antigravity"),
];

/// What an agent reads and does not run.
const INERT: [&str; 12] = [
    "md", "txt", "json", "yaml", "yml", "csv", "png", "jpg", "jpeg", "gif", "pdf", "ttf",
];

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub link: bool,
    /// Into the user's folders instead of the project's.
    pub global: bool,
    /// An unknown source's scripts too.
    pub with_scripts: bool,
    /// Another of the project's skills that has the same name may be replaced.
    pub replace_namesake: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Same,
    Different,
    Missing,
}

#[derive(Serialize)]
pub struct Placed {
    pub name: String,
    pub agent: Agent,
    pub path: String,
    pub state: State,
    /// What did not carry over.
    pub lost: Vec<String>,
    #[serde(skip)]
    pub diff: Doc,
}

/// The hash of what skilldeck last wrote in each folder. Anything else there is a person's work.
#[derive(Default, Serialize, Deserialize)]
struct Written {
    folders: BTreeMap<PathBuf, String>,
    /// The file of the skill that each folder was made from.
    #[serde(default)]
    sources: BTreeMap<PathBuf, PathBuf>,
}

/// A skill as it would be placed for one agent.
struct Prepared {
    placed: Placed,
    folder: PathBuf,
    bundle: Bundle,
}

/// A skill that may be installed: one of the project's own, or one from the vault.
pub struct Subject {
    snapshot: Snapshot,
    skill: Arc<Skill>,
    kept: Option<Kept>,
}

fn is_inert(name: &str, file: &super::bundle::File) -> bool {
    let is_data = name == "LICENSE"
        || Path::new(name)
            .extension()
            .is_some_and(|end| INERT.iter().any(|inert| end == *inert));
    is_data
        && !name.ends_with("package.json")
        && !file.is_executable
        && !file.bytes.starts_with(b"#!")
}

pub fn is_in_agent_folder(path: &Path) -> bool {
    FOLDERS
        .iter()
        .any(|(_, folder, _)| path.starts_with(Path::new(folder).join("skills")))
}

impl Subject {
    pub fn vaulted(vault: &Vault, kept: Kept) -> Result<Self> {
        let file = vault.open(&kept)?.0;
        let snapshot = Project::open(Roots::copy(disk::parent(&file))?).into_snapshot();
        Ok(Self {
            skill: snapshot.find(&disk::file_name(&file))?.clone(),
            snapshot,
            kept: Some(kept),
        })
    }

    /// The project's own skill comes first, then the vault's, then a copy in an agent's folder.
    pub fn find(job: &Job, snapshot: &Snapshot, reference: &str) -> Result<Self> {
        let (vault, own) = (
            Vault::of(&job.home),
            snapshot
                .namesakes(reference)
                .iter()
                .find(|skill| !is_in_agent_folder(&skill.path) && skill.scope != Scope::User),
        );
        let skill = match (own, vault.find(reference.trim_start_matches("vault:"))) {
            (Some(skill), _) => skill,
            (None, Ok(kept)) => return Self::vaulted(&vault, kept),
            (None, Err(absent)) => snapshot.find(reference).map_err(|_| absent)?,
        };
        Self::own(snapshot, skill)
    }

    pub fn own(snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Self> {
        if skill.scope == Scope::Added && skill.path.is_absolute() {
            let path = skill.path.display();
            return Err(Kind::Denied.because(format!(
                "{path} lies outside the project; `skilldeck vault add` vets it first"
            )));
        }
        Ok(Self {
            snapshot: snapshot.clone(),
            skill: skill.clone(),
            kept: None,
        })
    }

    fn file(&self) -> PathBuf {
        self.snapshot.root().join(&self.skill.path)
    }

    pub async fn export(&self, job: &Job, agent: Agent) -> Result<super::export::Exported> {
        export(job, &self.snapshot, &self.skill, agent).await
    }

    /// Its folder, unless an agent with no sandbox should not be led to its scripts.
    pub fn folder_to_share(&self) -> Option<PathBuf> {
        let has_scripts = || {
            Bundle::of_skill(&self.file())
                .files
                .iter()
                .any(|(name, file)| !is_inert(name, file))
        };
        (!self.is_unknown() || !has_scripts())
            .then(|| disk::normalize(&self.snapshot.root().join(self.skill.folder())))
    }

    fn is_unknown(&self) -> bool {
        self.kept
            .as_ref()
            .is_some_and(|kept| kept.tier == Trust::Unknown)
    }

    async fn prepare(
        &self,
        job: &Job,
        root: &Path,
        agent: Agent,
        options: Options,
    ) -> Result<Prepared> {
        let (_, local, global) = FOLDERS
            .into_iter()
            .find(|(known, ..)| *known == agent)
            .ok_or_else(|| {
                Kind::Usage.because(format!("{} has no folder; use `export`", agent.name()))
            })?;
        let mut exported = self.export(job, agent).await?;
        if self.is_unknown() && !options.with_scripts {
            let withheld = exported
                .bundle
                .files
                .extract_if(.., |name, file| !is_inert(name, file));
            exported.lost.extend(withheld.map(|(name, _)| {
                format!("{name}, withheld: the agent would run it outside the sandbox (--with-scripts allows that)")
            }));
            let runs_unasked = audit::audit("", Path::new(""), &exported.bundle, None)
                .findings
                .iter()
                .any(|finding| finding.rule.name == "runs-at-load");
            if runs_unasked || options.link {
                return Err(Kind::Denied.because(format!("`{}` is from an unknown source, and this would let its code run outside the sandbox; --with-scripts allows that", exported.name)));
            }
        }
        let base = if options.global {
            config::expand_home(&Path::new("~").join(global))
        } else {
            root.join(local)
        };
        let folder = base.join("skills").join(&exported.name);
        let there = Bundle::folder(&folder);
        let state = if folder.symlink_metadata().is_err() {
            State::Missing
        } else if there.hash() == exported.bundle.hash() {
            State::Same
        } else {
            State::Different
        };
        let path = folder
            .strip_prefix(root)
            .map_or_else(|_| config::abbreviate(&folder), disk::slashed);
        let diff = if state == State::Different {
            there.diff(&exported.bundle)
        } else {
            Doc::default()
        };
        if options.link {
            exported.lost.clear();
        }
        if options.link && !exported.is_plain {
            exported.lost.push(
                "all that an export resolves, since a link shows the skill as it is written".into(),
            );
        }
        let placed = Placed {
            name: exported.name,
            agent,
            path,
            state,
            lost: exported.lost,
            diff,
        };
        Ok(Prepared {
            placed,
            folder,
            bundle: exported.bundle,
        })
    }

    pub async fn install(
        &self,
        job: &Job,
        root: &Path,
        agents: &[Agent],
        options: Options,
    ) -> Result<Vec<Placed>> {
        install_all(job, root, std::slice::from_ref(self), agents, options).await
    }

    /// Refuses to put the skill where that would lose something.
    fn check_place(
        &self,
        root: &Path,
        next: &Prepared,
        records: &Records,
        options: Options,
    ) -> Result<()> {
        let Prepared {
            placed,
            folder,
            bundle,
        } = next;
        let refuse = |why: &str| Err(Kind::Denied.because(format!("{} {why}", placed.path)));
        if !options.global {
            disk::refuse_outside(root, disk::parent(folder))?;
        }
        if options.link && !self.skill.form.owns_folder {
            return Err(Kind::Usage.because("only a skill with a folder of its own can be linked"));
        }
        if options.link && !folder.is_symlink() && folder.join(".git").exists() {
            return refuse("is a git repository, which a link would replace");
        }
        // The agent's whole folder may be a link to where the skill lives.
        let place = disk::resolve(disk::parent(folder))
            .map_or_else(|_| folder.clone(), |real| real.join(&placed.name));
        if disk::parent(&self.file())
            .canonicalize()
            .is_ok_and(|real| real.starts_with(&place))
        {
            return refuse("is itself the only copy here; `vault add` takes it from its source");
        }
        let there = Bundle::folder(folder);
        if folder.symlink_metadata().is_err() || there.hash() == bundle.hash() {
            return Ok(());
        }
        let locked = &records.lock["skills"][&placed.name];
        let is_ours = records.written.folders.get(folder) == Some(&there.hash())
            || (there.is_all_in_lock_hash(bundle) && locked["computedHash"] == there.lock_hash())
            || folder.is_symlink();
        if !is_ours {
            return refuse(
                "has edits that skilldeck did not make, so nothing was installed; `install --status` shows them",
            );
        }
        let is_its_source = |other: &&Arc<Skill>| match records.written.sources.get(folder) {
            Some(source) => *source == root.join(&other.path),
            None => !options.global && lock::address(locked) == local_address(other),
        };
        let mut namesakes = self
            .snapshot
            .namesakes(&self.skill.name)
            .iter()
            .filter(|other| other.path != self.skill.path);
        match namesakes.find(is_its_source) {
            Some(other) if !options.replace_namesake => refuse(&format!(
                "holds another skill of that name, from {}; rename one of them, or replace it with --yes",
                disk::slashed(&other.path)
            )),
            _ => Ok(()),
        }
    }

    fn note_in_lock(&self, root: &Path, name: &str) -> Result<()> {
        match &self.kept {
            Some(kept) => lock::note(
                root,
                name,
                &kept.origin,
                &Bundle::of_skill(&self.file()).lock_hash(),
            ),
            None => {
                let origin = Origin {
                    url: local_address(&self.skill),
                    ..Origin::default()
                };
                lock::note(
                    root,
                    name,
                    &origin,
                    &shareable_files(&self.snapshot, &self.skill).lock_hash(),
                )
            }
        }
    }
}

/// How the lock file names one of the project's own skills.
fn local_address(skill: &Skill) -> String {
    format!(
        "./{}",
        disk::slashed(if skill.form.owns_folder {
            skill.folder()
        } else {
            &skill.path
        })
    )
}

/// What earlier installs left on record.
struct Records {
    written: Written,
    lock: serde_json::Value,
}

/// Installs all of them, or none if one is refused.
pub async fn install_all(
    job: &Job,
    root: &Path,
    subjects: &[Subject],
    agents: &[Agent],
    options: Options,
) -> Result<Vec<Placed>> {
    let mut plan: Vec<(&Subject, Prepared)> = Vec::new();
    for subject in subjects {
        for agent in agents {
            let next = subject.prepare(job, root, *agent, options).await?;
            let rival = plan.iter().find(|(other, taken)| {
                taken.folder == next.folder && other.file() != subject.file()
            });
            if let Some((other, _)) = rival {
                return Err(Kind::Denied.because(format!(
                    "{} and {} are both named `{}`, and one would replace the other; rename one, or install only one",
                    disk::slashed(&other.skill.path),
                    disk::slashed(&subject.skill.path),
                    next.placed.name,
                )));
            }
            plan.push((subject, next));
        }
    }

    // Both records are read, changed and written whole, so installs take turns.
    let _turn = wait_for_other_installs(&job.home)?;
    let record = job.home.data.join("installed.json");
    let mut records = Records {
        written: config::read_json(&record)?.unwrap_or_default(),
        lock: lock::read(root)?,
    };
    for (subject, next) in &plan {
        subject.check_place(root, next, &records, options)?;
    }
    let mut rows: Vec<Placed> = Vec::new();
    for (
        subject,
        Prepared {
            placed,
            folder,
            bundle,
        },
    ) in plan
    {
        if options.link {
            link(disk::parent(&subject.file()), &folder, root)
                .map_err(|error| Failure::io("link", &folder, &error))?;
        } else {
            bundle.write(&folder, true)?;
        }
        records
            .written
            .folders
            .insert(folder.clone(), bundle.hash());
        records.written.sources.insert(folder, subject.file());
        config::write_json(&record, &records.written)?;
        let is_noted = rows.last().is_some_and(|last| last.name == placed.name);
        if !options.global && !is_noted {
            subject.note_in_lock(root, &placed.name)?;
        }
        rows.push(Placed {
            state: State::Same,
            ..placed
        });
    }
    Ok(rows)
}

fn wait_for_other_installs(home: &config::Home) -> Result<std::fs::File> {
    let path = home.data.join("install.lock");
    let opened = std::fs::create_dir_all(&home.data).and_then(|()| std::fs::File::create(&path));
    let file = opened.map_err(|error| Failure::io("write", &path, &error))?;
    // A file system with no locks should not stop the work.
    let _ = file.lock();
    Ok(file)
}

/// Inside a project the link is relative, so that it survives a clone.
fn link(source: &Path, folder: &Path, root: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(disk::parent(folder))?;
    let target = match (
        source.strip_prefix(root),
        disk::parent(folder).canonicalize()?.strip_prefix(root),
    ) {
        (Ok(inside), Ok(depth)) => depth.iter().map(|_| "..").collect::<PathBuf>().join(inside),
        _ => source.to_owned(),
    };
    if folder.symlink_metadata().is_ok() {
        std::fs::remove_dir_all(folder)?;
    }
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, folder);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_dir(target, folder);
}

/// The links that skilldeck made, and that now lead nowhere.
pub fn dangling(home: &config::Home) -> Vec<PathBuf> {
    let written: Written = config::read_json(&home.data.join("installed.json"))
        .ok()
        .flatten()
        .unwrap_or_default();
    written
        .folders
        .into_keys()
        .filter(|folder| folder.is_symlink() && !folder.exists())
        .collect()
}

/// The agents that already have a folder here; with none, Claude Code and the shared `.agents`.
pub fn usual_agents(root: &Path) -> Vec<Agent> {
    let present: Vec<_> = FOLDERS
        .into_iter()
        .filter(|(_, folder, _)| root.join(folder).join("skills").is_dir())
        .map(|(agent, ..)| agent)
        .collect();
    if present.is_empty() {
        vec![Agent::ClaudeCode, Agent::Codex]
    } else {
        present
    }
}

/// With no names, every skill that could be installed.
pub async fn status(
    job: &Job,
    snapshot: &Snapshot,
    names: &[String],
    agents: &[Agent],
    options: Options,
) -> Result<Vec<Placed>> {
    let own = snapshot.skills().filter(|skill| {
        skill.is_listed()
            && skill.kind() == crate::analysis::skill::Kind::Markdown
            && skill.scope == Scope::Project
            && !is_in_agent_folder(&skill.path)
    });
    let all: std::collections::BTreeSet<_> = own
        .map(|skill| skill.name.clone())
        .chain(
            Vault::of(&job.home)
                .current()?
                .into_iter()
                .map(|kept| kept.name),
        )
        .collect();
    let mut rows = Vec::new();
    for name in if names.is_empty() {
        all.into_iter().collect()
    } else {
        names.to_vec()
    } {
        for agent in agents {
            let compare = async |with_scripts| {
                Subject::find(job, snapshot, &name)?
                    .prepare(
                        job,
                        snapshot.root(),
                        *agent,
                        Options {
                            with_scripts,
                            link: false,
                            ..options
                        },
                    )
                    .await
            };
            match (compare(false).await, compare(true).await) {
                (_, Ok(Prepared { placed, .. })) if placed.state == State::Same => {
                    rows.push(placed)
                }
                (Ok(Prepared { placed, .. }), _) | (_, Ok(Prepared { placed, .. })) => {
                    rows.push(placed)
                }
                (Err(failure), _) => job.events.say(
                    crate::base::event::Speaker::Notice,
                    &format!("{name}: {failure}"),
                ),
            }
        }
    }
    Ok(rows)
}

pub fn doc(rows: &[Placed]) -> Doc {
    let mut doc = Doc::default();
    doc.table(rows.iter().map(|placed| {
        let (tone, state) = match placed.state {
            State::Same => (Tone::Good, "same"),
            State::Different => (Tone::Warning, "different"),
            State::Missing => (Tone::Dim, "missing"),
        };
        row![Strong: placed.name, Plain: placed.agent.name(), [tone]: state, Dim: placed.path]
    }));
    let lost: std::collections::BTreeSet<_> = rows
        .iter()
        .filter(|placed| placed.state != State::Missing)
        .flat_map(|placed| {
            placed
                .lost
                .iter()
                .map(|what| format!("{}: {what}", placed.name))
        })
        .collect();
    doc.section(
        "Not carried over",
        lost.into_iter().map(|what| row![Warning: what]),
    );
    for placed in rows
        .iter()
        .filter(|placed| placed.state == State::Different)
    {
        doc.heading(format!("From {} to what would be installed", placed.path))
            .append(placed.diff.clone());
    }
    doc
}
