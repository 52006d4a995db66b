//! Install the skills that `skills-lock.json` lists.
//!
//! The lock file is the project's word and not the user's. So it never decides alone what is
//! fetched, and what is fetched is vetted like any outside skill.

use super::consent::Consent;
use super::install::Destination;
use super::vault;
use crate::analysis::project::Snapshot;
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::address::is_same_repository;
use crate::supply::install::{Installable, Placement};
use crate::supply::lock::{self, LockedSkill};
use crate::supply::quarantine::QuarantinedSkill;
use crate::supply::vault::{Vault, VaultEntry};

pub struct Request<'a> {
    pub destination: Destination,
    /// To fetching from an unlisted source, and to a skill that needs confirmation.
    pub consent: Consent,
    /// Shows the audit of a fetched skill, before the user is asked about it.
    pub show_audit: &'a (dyn Fn(&QuarantinedSkill) + Sync),
}

/// One skill that is refused does not keep the others out, but the outcome is then a failure.
pub async fn run(job: &Job, snapshot: &Snapshot, request: &Request<'_>) -> Result<Vec<Placement>> {
    let entries = lock::locked_skills(snapshot.root())?;
    if entries.is_empty() {
        let message = "name a skill to install; skills-lock.json lists none to restore";
        return Err(Kind::Usage.because(message));
    }
    let mut installed = Vec::new();
    let mut failures = Vec::new();
    for entry in &entries {
        match restore_one(job, snapshot, request, entry).await {
            Ok(placed) => installed.extend(placed),
            Err(failure) => failures.push(failure),
        }
    }
    let Some(first) = failures.first() else {
        return Ok(installed);
    };
    let restored = entries.len() - failures.len();
    let mut message = format!("{restored} of {} skills were restored:", entries.len());
    for failure in &failures {
        message += &format!("\n{failure}");
    }
    Err(first.kind.because(message))
}

async fn restore_one(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request<'_>,
    entry: &LockedSkill,
) -> Result<Vec<Placement>> {
    let vault = Vault::of(&job.home);
    let skill = if let Some(vaulted) = vaulted_copy(&vault, entry)? {
        Installable::from_vault(&vault, vaulted)?
    } else if entry.is_local && snapshot.find(&entry.address).is_ok() {
        Installable::find(job, snapshot, &entry.address)?
    } else {
        let vaulted = fetch_and_vet(job, snapshot, request, entry).await?;
        Installable::from_vault(&vault, vaulted)?
    };
    let agents = request.destination.agents(snapshot);
    skill
        .keeping_locked_source()
        .install(job, snapshot.root(), &agents, request.destination.options)
        .await
}

/// The newest version in the vault that has the locked hash.
fn vaulted_copy(vault: &Vault, entry: &LockedSkill) -> Result<Option<VaultEntry>> {
    for vaulted in vault.all()?.into_iter().rev() {
        if vaulted.name == entry.name
            && let Ok(copy) = vault.verified_copy(&vaulted)
            && entry.is_of(&copy.bundle)
        {
            return Ok(Some(vaulted));
        }
    }
    Ok(None)
}

async fn fetch_and_vet(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request<'_>,
    entry: &LockedSkill,
) -> Result<VaultEntry> {
    let LockedSkill { name, address, .. } = entry;
    let fetched = fetch(job, snapshot, entry, &request.consent).await?;
    if !entry.is_of(&fetched.bundle) {
        return Err(Kind::Denied.because(format!(
            "`{name}` at {address} is no longer what the lock file names; `update`, or `vault add` \
             and `install`, take the new one"
        )));
    }
    (request.show_audit)(&fetched);
    vault::add(&job.home, &fetched, &request.consent).await
}

/// The skill as its source has it now, on the branch or at the tag that the entry names.
pub(super) async fn fetch(
    job: &Job,
    snapshot: &Snapshot,
    entry: &LockedSkill,
    consent: &Consent,
) -> Result<QuarantinedSkill> {
    let LockedSkill { name, address, .. } = entry;
    let sources = job.config.sources();
    let is_listed = sources
        .iter()
        .any(|source| is_same_repository(&source.url, address));
    let question = format!("Fetch {name} from {address}?");
    if !is_listed && !consent.confirms(question).await {
        return Err(Kind::Denied.because(format!(
            "the lock file takes `{name}` from {address}, which is none of your sources; --yes \
             fetches and vets it"
        )));
    }
    let mut choices = Vec::from_iter(entry.skill_path.as_deref());
    choices.push(name);
    let wanted = match &entry.reference {
        Some(reference) => format!("{address}#{reference}"),
        None => address.clone(),
    };
    QuarantinedSkill::fetch(&job.home, &job.config, snapshot.root(), &wanted, &choices).await
}
