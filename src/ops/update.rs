//! Bring installed copies up to date with their sources, or remove them.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::consent::Consent;
use super::{restore, vault};
use crate::analysis::agents::{Agent, is_in_project_folder};
use crate::analysis::project::Snapshot;
use crate::base::config::Home;
use crate::base::disk::RealPath;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::Proposal;
use crate::runtime::Job;
use crate::supply::address::is_same_repository;
use crate::supply::install::{CopyChanges, Installable, InstalledCopy, Records, copies_of};
use crate::supply::lock::LockedSkill;
use crate::supply::quarantine::QuarantinedSkill;
use crate::supply::vault::Vault;

pub struct Request<'a> {
    /// With none, every skill that is installed in the project, or from it.
    pub references: &'a [String],
    /// With no references, every skill that is installed for the user too.
    pub includes_global: bool,
    /// To fetching from a source that is new to the user, and to a version that needs confirmation.
    pub consent: Consent,
    /// Shows a fetched version's audit and changes, before the user is asked about it.
    pub show_audit: &'a (dyn Fn(&QuarantinedSkill) + Sync),
}

#[derive(Default, Serialize)]
pub struct Outcome {
    #[serde(skip)]
    pub proposal: Proposal,
    /// The outside skills that have changed at their source.
    pub upstream: Vec<Upstream>,
    /// The copies whose edits could not be merged, and the skills that could not be updated.
    pub kept: Vec<String>,
}

#[derive(Serialize)]
pub struct Upstream {
    name: String,
    new_capabilities: Vec<&'static str>,
    diff: String,
}

/// One skill that fails does not hold up the others.
pub async fn propose(job: &Job, snapshot: &Snapshot, request: &Request<'_>) -> Result<Outcome> {
    let root = snapshot.root();
    let records = Records::read(&job.home, root)?;
    let mut names: BTreeSet<_> = request
        .references
        .iter()
        .map(|it| name_of(snapshot, it))
        .collect();
    if names.is_empty() {
        names = records.names(|folder, source| {
            request.includes_global || folder.starts_with(root) || source.starts_with(root)
        });
    }
    let mut changes = CopyChanges::new("update", root, &records)?;
    let mut outcome = Outcome::default();
    let mut updater = Updater {
        job,
        snapshot,
        request,
        records: &records,
        upstream: Vec::new(),
    };
    for name in names {
        let mut copies = copies_of(&name, &job.home, root, &records);
        if copies.is_empty() {
            if !request.references.is_empty() {
                return Err(not_installed(&name));
            }
            if records.locked_skill(&name).is_some() {
                changes.note(format!(
                    "{name} has no copy here; `skilldeck install` restores it."
                ));
            }
            continue;
        }
        let updated = match updater.newest(&name, &copies).await {
            Ok(source) => {
                // The user's copy of that name may be another project's skill.
                copies.retain(|copy| {
                    !copy.is_global
                        || records
                            .source_of(&copy.folder)
                            .is_some_and(|it| source.succeeds(it))
                });
                changes.update(job, &source, &copies).await
            }
            Err(failure) => Err(failure),
        };
        if let Err(failure) = updated {
            changes.note(format!("{name} is not updated: {failure}"));
            outcome.kept.push(name);
        }
    }
    outcome.upstream = updater.upstream;
    outcome.kept.append(&mut changes.kept);
    outcome.proposal = changes.finish();
    if outcome.proposal.changes.is_empty() && outcome.proposal.notes.is_empty() {
        outcome
            .proposal
            .notes
            .push("Every copy is up to date.".into());
    }
    Ok(outcome)
}

struct Updater<'a> {
    job: &'a Job,
    snapshot: &'a Snapshot,
    request: &'a Request<'a>,
    records: &'a Records,
    upstream: Vec<Upstream>,
}

impl Updater<'_> {
    /// What the skill's source is now. A new version of an outside one goes through the vault.
    async fn newest(&mut self, name: &str, copies: &[InstalledCopy]) -> Result<Installable> {
        let snapshot = self.snapshot;
        let vault = Vault::of(&self.job.home);
        let vaulted = vault.find(name).ok();
        let source = match self.records.locked_skill(name) {
            Some(locked) => locked.clone(),
            None => {
                let mut files = copies
                    .iter()
                    .filter_map(|it| self.records.source_of(&it.folder));
                let own =
                    files.find_map(|file| snapshot.at(file.strip_prefix(snapshot.root()).ok()?));
                if let Some(skill) = own {
                    return Installable::from_project(snapshot, skill);
                }
                let elsewhere = || {
                    Kind::NotFound.because("it was installed from another project; update it there")
                };
                LockedSkill::of(vaulted.as_ref().ok_or_else(elsewhere)?)
            }
        };
        if source.is_local
            && let Ok(skill) = snapshot.find(&source.address)
            && skill.path.is_relative()
        {
            return Installable::from_project(snapshot, skill);
        }
        let real_address = snapshot.root().join(&source.address).real_path();
        if source.address.starts_with('.') && real_address.is_err() {
            return Err(Kind::NotFound.because(format!("its source, {}, is gone; if it has a new name or place, uninstall it and install that", source.address)));
        }
        let is_its_origin = |url: &str| {
            is_same_repository(url, &source.address)
                || real_address.as_deref().is_ok_and(|it| it == Path::new(url))
        };
        let vaulted = vaulted.filter(|entry| is_its_origin(&entry.origin.url));
        let consent = if vaulted.is_some() {
            &Consent::Given
        } else {
            &self.request.consent
        };
        let mut fetched = restore::fetch(self.job, snapshot, &source, consent).await?;
        if let Some(entry) = vaulted.filter(|entry| entry.hash == fetched.stored_hash()) {
            return Ok(Installable::from_vault(&vault, entry)?.keeping_locked_source());
        }
        // A teammate has no earlier version in the vault.
        if let Some(copy) = copies
            .iter()
            .find(|copy| is_in_project_folder(Path::new(&copy.shown)))
        {
            fetched.compare_with_installed(&copy.folder);
        }
        (self.request.show_audit)(&fetched);
        self.upstream.push(Upstream {
            name: name.to_owned(),
            new_capabilities: fetched.new_capabilities(),
            diff: fetched.diff_from_previous().unwrap_or_default().to_string(),
        });
        let entry = vault::add(&self.job.home, &fetched, &self.request.consent).await?;
        Ok(Installable::from_vault(&vault, entry)?.keeping_locked_source())
    }
}

pub struct UninstallRequest {
    pub references: Vec<String>,
    /// With none, every agent.
    pub agents: Vec<Agent>,
    /// The user's copies, instead of the project's.
    pub is_global: bool,
}

/// The source stays, and so does the vault's copy. The lock's entry goes with the last copy.
pub fn uninstall(home: &Home, snapshot: &Snapshot, request: &UninstallRequest) -> Result<Proposal> {
    let root = snapshot.root();
    let records = Records::read(home, root)?;
    let names: BTreeSet<_> = request
        .references
        .iter()
        .map(|it| name_of(snapshot, it))
        .collect();
    let title = format!(
        "uninstalling of {}",
        Vec::from_iter(names.clone()).join(", ")
    );
    let mut changes = CopyChanges::new(&title, root, &records)?;
    for name in &names {
        let (copies, others): (Vec<_>, Vec<_>) = copies_of(name, home, root, &records)
            .into_iter()
            .partition(|copy| copy.is_global == request.is_global);
        let is_wanted = |copy: &&InstalledCopy| {
            request.agents.is_empty() || request.agents.contains(&copy.agent)
        };
        let wanted: Vec<_> = copies.iter().filter(is_wanted).collect();
        let leaves_lock = !request.is_global
            && wanted.len() == copies.len()
            && records.locked_skill(name).is_some();
        if let Some(other) = others.first() {
            let flag = if other.is_global { "with" } else { "without" };
            changes.note(format!(
                "{} stays; uninstall it {flag} --global.",
                other.shown
            ));
        } else if wanted.is_empty() && !leaves_lock {
            return Err(not_installed(name));
        }
        for copy in wanted {
            changes.remove(copy);
        }
        if leaves_lock {
            changes.remove_from_lock(name);
        }
    }
    Ok(changes.finish())
}

/// A skill whose source is gone can still be named.
fn name_of(snapshot: &Snapshot, reference: &str) -> String {
    let reference = reference.trim_start_matches("vault:");
    snapshot
        .find(reference)
        .map_or(reference, |skill| &skill.name)
        .to_owned()
}

fn not_installed(name: &str) -> Failure {
    Kind::NotFound.because(format!(
        "neither skilldeck nor skills-lock.json knows of such a copy of `{name}`"
    ))
}
