//! Install the skills that `skills-lock.json` lists.
//!
//! The lock file is the project's word and not the user's. So it never decides alone what is
//! fetched, and what is fetched is vetted like any outside skill.

use serde_json::Value;

use super::consent::Consent;
use super::install::Destination;
use super::vault;
use crate::analysis::project::Snapshot;
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::install::{Placed, Subject};
use crate::supply::lock;
use crate::supply::vault::{Applicant, Kept, Vault};

pub struct Request<'a> {
    pub destination: Destination,
    /// To fetching from an unlisted source, and to a skill that needs confirmation.
    pub consent: Consent,
    /// Shows the audit of a fetched skill, before the user is asked about it.
    pub show_audit: &'a (dyn Fn(&Applicant) + Sync),
}

/// One skill that is refused does not keep the others out, but the outcome is then a failure.
pub async fn run(job: &Job, snapshot: &Snapshot, request: &Request<'_>) -> Result<Vec<Placed>> {
    let lock = lock::read(snapshot.root())?;
    let entries: Vec<_> = lock["skills"].as_object().into_iter().flatten().collect();
    if entries.is_empty() {
        let message = "name a skill to install; skills-lock.json lists none to restore";
        return Err(Kind::Usage.because(message));
    }
    let mut installed = Vec::new();
    let mut failures = Vec::new();
    for (name, entry) in &entries {
        match restore_one(job, snapshot, request, name, entry).await {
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
    name: &str,
    entry: &Value,
) -> Result<Vec<Placed>> {
    let vault = Vault::of(&job.home);
    let address = lock::address(entry);
    let subject = if let Some(kept) = vaulted_copy(&vault, name, entry)? {
        Subject::vaulted(&vault, kept)?
    } else if entry["sourceType"] == "local" && snapshot.find(&address).is_ok() {
        Subject::find(job, snapshot, &address)?
    } else {
        let kept = fetch_and_vet(job, snapshot, request, name, entry).await?;
        Subject::vaulted(&vault, kept)?
    };
    let agents = request.destination.agents(snapshot);
    subject
        .install(job, snapshot.root(), &agents, request.destination.options)
        .await
}

/// The newest version in the vault that has the locked hash.
fn vaulted_copy(vault: &Vault, name: &str, entry: &Value) -> Result<Option<Kept>> {
    for kept in vault.all()?.into_iter().rev() {
        if kept.name == name
            && let Ok((_, bundle)) = vault.open(&kept)
            && entry["computedHash"] == bundle.lock_hash()
        {
            return Ok(Some(kept));
        }
    }
    Ok(None)
}

async fn fetch_and_vet(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request<'_>,
    name: &str,
    entry: &Value,
) -> Result<Kept> {
    let address = lock::address(entry);
    let sources = job.config.sources();
    let is_listed = sources.iter().any(|source| source.url == address);
    let question = format!("Fetch {name} from {address}?");
    if !is_listed && !request.consent.confirms(question).await {
        return Err(Kind::Denied.because(format!(
            "the lock file takes `{name}` from {address}, which is none of your sources; --yes \
             fetches and vets it"
        )));
    }
    let mut choices = Vec::from_iter(entry["skillPath"].as_str());
    choices.push(name);
    let root = snapshot.root();
    let applicant = Applicant::fetch(&job.home, &job.config, root, &address, &choices).await?;
    if entry["computedHash"] != applicant.bundle.lock_hash() {
        return Err(Kind::Denied.because(format!(
            "`{name}` at {address} is no longer what the lock file names; `vault add` and \
             `install` take the new one"
        )));
    }
    (request.show_audit)(&applicant);
    vault::add(&job.home, &applicant, &request.consent).await
}
