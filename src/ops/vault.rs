//! Keep approved copies of outside skills.

use std::path::{Path, PathBuf};

use super::consent::Consent;
use crate::base::config::{Config, Home};
use crate::base::failure::Result;
use crate::supply::install;
use crate::supply::vault::{Applicant, Decision, Inspected, Kept, Vault};

pub struct AddRequest {
    /// An indexed skill (`NAME` or `SOURCE/NAME`), a folder or a git URL.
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
) -> Result<Applicant> {
    let skill = request.skill.as_deref();
    Applicant::fetch(home, config, root, &request.source, skill.as_slice()).await
}

/// Keeps the skill if the audit allows it, and where that is called for, the user too.
pub async fn add(home: &Home, applicant: &Applicant, consent: &Consent) -> Result<Kept> {
    let vault = Vault::of(home);
    if applicant.decision() != Decision::NeedsConfirmation {
        return vault.admit(applicant, consent.is_given());
    }
    let question = format!("Approve {}? {}.", applicant.name, applicant.concern());
    if consent.confirms(question).await {
        return vault.admit(applicant, true);
    }
    vault
        .admit(applicant, false)
        .map_err(|failure| failure.kind.because(format!("{failure}; --yes gives it")))
}

/// The same, for a user who has read the audit and agreed. A blocked skill is still refused.
pub fn add_confirmed(home: &Home, applicant: &Applicant) -> Result<Kept> {
    Vault::of(home).admit(applicant, true)
}

/// The newest version of each skill.
pub fn list(home: &Home, config: &Config) -> Result<Vec<Inspected>> {
    let vault = Vault::of(home);
    vault.inspect(vault.current()?, home, config)
}

/// Every version of every skill, checked against its hash.
pub fn verify(home: &Home, config: &Config) -> Result<Vec<Inspected>> {
    let vault = Vault::of(home);
    vault.inspect(vault.all()?, home, config)
}

/// Removes every version of a skill. Gives the installed links that now lead nowhere.
pub fn remove(home: &Home, name: &str) -> Result<Vec<PathBuf>> {
    Vault::of(home).remove(name)?;
    Ok(install::dangling(home))
}
