//! Keep approved copies of outside skills.

use std::path::{Path, PathBuf};

use super::consent::Consent;
use crate::base::config::{Config, Home};
use crate::base::failure::{Kind, Result};
use crate::supply::install;
use crate::supply::quarantine::{Confirmation, Decision, QuarantinedSkill};
use crate::supply::vault::{InspectedEntry, Vault, VaultEntry};

pub struct AddRequest {
    /// An indexed skill (`NAME` or `SOURCE/NAME`), a folder or a repository.
    pub source: String,
    /// The skill's name or path, where the source has several.
    pub skill: Option<String>,
}

/// Fetches and audits a skill, for the user to read before [`add`]. The vault is not touched.
pub async fn fetch(
    home: &Home,
    config: &Config,
    root: &Path,
    request: &AddRequest,
) -> Result<QuarantinedSkill> {
    let skill = request.skill.as_deref();
    QuarantinedSkill::fetch(home, config, root, &request.source, skill.as_slice()).await
}

/// Keeps the skill if the audit allows it, and where that is called for, the user too.
pub async fn add(home: &Home, fetched: &QuarantinedSkill, consent: &Consent) -> Result<VaultEntry> {
    let confirmed = match fetched.decision() {
        Decision::NeedsConfirmation => {
            let question = format!("Approve {}? {}.", fetched.name, fetched.concern());
            consent.confirms(question).await
        }
        Decision::Approved | Decision::Blocked => consent.is_given(),
    };
    if confirmed {
        return add_confirmed(home, fetched);
    }
    match fetched.admit(&Vault::of(home), Confirmation::NotGiven) {
        Err(failure) if fetched.decision() == Decision::NeedsConfirmation => {
            Err(failure.kind.because(format!("{failure}; --yes gives it")))
        }
        admitted => admitted,
    }
}

/// The same, for a user who has read the audit and agreed. A blocked skill is still refused.
pub fn add_confirmed(home: &Home, fetched: &QuarantinedSkill) -> Result<VaultEntry> {
    fetched.admit(&Vault::of(home), Confirmation::Given)
}

/// Admits a skill that failed the audit. Call it only for a person who was shown its failing
/// passages, and typed the reason.
pub fn overrule(home: &Home, fetched: &QuarantinedSkill, reason: &str) -> Result<VaultEntry> {
    let reason = reason.trim().to_owned();
    if reason.is_empty() {
        return Err(Kind::Denied.because(format!(
            "`{}` failed the audit, and no reason was given to overrule that",
            fetched.name
        )));
    }
    fetched.admit(&Vault::of(home), Confirmation::Overruled { reason })
}

/// The newest version of each skill.
pub fn list(home: &Home, config: &Config) -> Result<Vec<InspectedEntry>> {
    let vault = Vault::of(home);
    vault.inspect(vault.current()?, home, config)
}

/// Every version of every skill, checked against its hash.
pub fn verify(home: &Home, config: &Config) -> Result<Vec<InspectedEntry>> {
    let vault = Vault::of(home);
    vault.inspect(vault.all()?, home, config)
}

/// Removes every version of a skill. Gives the installed links that now lead nowhere.
pub fn remove(home: &Home, name: &str) -> Result<Vec<PathBuf>> {
    Vault::of(home).remove(name)?;
    Ok(install::dangling_links(home))
}
