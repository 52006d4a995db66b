//! Fetches an outside skill into memory, audits it, and decides whether it may enter the vault.

use std::path::Path;

use serde::Serialize;

use super::audit::{self, Audit, Verdict};
use super::bundle::Bundle;
use super::choose::{self, Namesake, is_at};
use super::reader::{BundleReader, Selection};
use super::sources;
use super::vault::{Approver, Origin, Vault, VaultEntry};
use crate::analysis::search::discover::Entry;
use crate::base::config::{Config, Home, Trust};
use crate::base::disk::{self, Scratch};
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::base::gitignore::IgnoreRules;
use crate::base::text::slug;

/// A skill that was read once and audited, and is nowhere that an agent could find it.
pub struct QuarantinedSkill {
    pub name: String,
    pub origin: Origin,
    pub tier: Trust,
    pub audit: Audit,
    pub bundle: Bundle,
    previous_version: Option<PreviousVersion>,
    #[deprecated(note = "use diff_from_previous")]
    pub previous: Option<(VaultEntry, Bundle)>, // shim
}

/// The vault's newest copy of the same name, if it is intact.
struct PreviousVersion {
    entry: VaultEntry,
    bundle: Bundle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Blocked,
    NeedsConfirmation,
    Approved,
}

/// Whether the user has agreed to admit a skill.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Confirmation {
    Given,
    NotGiven,
}

/// A skill's files, before the audit.
struct Fetched {
    name: String,
    origin: Origin,
    bundle: Bundle,
}

impl QuarantinedSkill {
    /// `wanted` is an indexed skill (`NAME` or `SOURCE/NAME`), a folder, or a git URL. Each of
    /// `choices` is a name or a path that picks among several skills, and the first that fits wins.
    pub async fn fetch(
        home: &Home,
        config: &Config,
        root: &Path,
        wanted: &str,
        choices: &[&str],
    ) -> Result<Self> {
        let fetched = if let Some(indexed) = from_index(home, config, wanted, choices)? {
            indexed
        } else if let Ok(real) = root.join(wanted).canonicalize() {
            from_local_path(&real, choices)?
        } else if wanted.contains(':') {
            from_git(wanted, choices).await?
        } else {
            return Err(Kind::NotFound.because(format!(
                "`{wanted}` is no indexed skill, folder or git URL; \
                 `skilldeck refresh --confirm` builds the index"
            )));
        };
        Self::new(&Vault::of(home), config, fetched)
    }

    fn new(vault: &Vault, config: &Config, fetched: Fetched) -> Result<Self> {
        let Fetched {
            name,
            origin,
            bundle,
        } = fetched;
        // The name becomes a folder's, in the vault and in agents' folders.
        let is_allowed = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
        if name.starts_with('.') || !name.chars().all(is_allowed) {
            return Err(Kind::Denied.because(format!("`{name}` cannot be the name of a folder")));
        }
        Ok(Self {
            tier: config.trust(&origin.url, &origin.path),
            audit: audit::of_bundle(&name, &bundle),
            previous_version: previous_version(vault, &name),
            previous: previous_version(vault, &name).map(|old| (old.entry, old.bundle)), // shim
            name,
            origin,
            bundle,
        })
    }

    pub fn decision(&self) -> Decision {
        let changes_source = self
            .previous_version
            .as_ref()
            .is_some_and(|previous| previous.entry.origin.url != self.origin.url);
        match (self.audit.verdict, self.tier) {
            (Verdict::Fail, _) => Decision::Blocked,
            (Verdict::Pass, Trust::Trusted) if !changes_source => Decision::Approved,
            _ => Decision::NeedsConfirmation,
        }
    }

    /// What the user should know before confirming, as a clause.
    pub fn concern(&self) -> String {
        format!(
            "its source is {}, and the audit says {}",
            self.tier, self.audit.verdict
        )
    }

    /// Stores the skill in the vault. No confirmation admits a skill that failed the audit.
    pub fn admit(&self, vault: &Vault, confirmation: Confirmation) -> Result<VaultEntry> {
        let approved_by = match (self.decision(), confirmation) {
            (Decision::Approved, _) => Approver::Policy,
            (Decision::NeedsConfirmation, Confirmation::Given) => Approver::User,
            (Decision::NeedsConfirmation, Confirmation::NotGiven) => {
                return Err(Kind::Denied.because(format!(
                    "`{}` needs your confirmation: {}",
                    self.name,
                    self.concern()
                )));
            }
            (Decision::Blocked, _) => {
                return Err(Kind::Denied.because(format!(
                    "`{}` failed the audit, and cannot enter the vault",
                    self.name
                )));
            }
        };
        // Links and unread files are not stored, so they must not count in the hash.
        let bundle = Bundle {
            files: self.bundle.files.clone(),
            ..Bundle::default()
        };
        let entry = VaultEntry {
            name: self.name.clone(),
            hash: bundle.hash(),
            origin: self.origin.clone(),
            tier: self.tier,
            verdict: self.audit.verdict,
            approved_by,
            approved_at: format!("{:.0}", jiff::Timestamp::now()),
        };
        vault.store(&entry, &bundle)?;
        tracing::debug!(skill = %entry.name, hash = %entry.hash, "admitted to the vault");
        Ok(entry)
    }

    /// What it can do that the vault's version cannot. Empty if the vault has none.
    pub fn new_capabilities(&self) -> Vec<&'static str> {
        let Some(previous) = &self.previous_version else {
            return Vec::new();
        };
        let old = audit::of_bundle(&self.name, &previous.bundle).capabilities;
        let names = self
            .audit
            .capabilities
            .iter()
            .map(|capability| capability.name);
        names
            .filter(|name| old.iter().all(|known| known.name != *name))
            .collect()
    }

    /// The changes since the vault's version, if it has one.
    pub fn diff_from_previous(&self) -> Option<Doc> {
        let previous = self.previous_version.as_ref()?;
        Some(previous.bundle.diff(&self.bundle))
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        let commit = self.origin.commit.as_deref().unwrap_or_default();
        doc.text(
            Tone::Dim,
            format!("from {} ({}) {commit:.8}", self.origin.url, self.tier),
        );
        doc.append(self.audit.doc());
        if let Some(PreviousVersion { entry, bundle }) = &self.previous_version
            && bundle.files != self.bundle.files
        {
            let gained = self.new_capabilities();
            doc.section(
                "New capabilities",
                gained.iter().map(|name| row![Warning: name]),
            );
            doc.heading(format!(
                "Since the copy from {}, approved {}",
                entry.origin.url, entry.approved_at
            ));
            doc.append(bundle.diff(&self.bundle));
        }
        doc
    }
}

fn previous_version(vault: &Vault, name: &str) -> Option<PreviousVersion> {
    let entry = vault.find(name).ok()?;
    let bundle = vault.verified_copy(&entry).ok()?.bundle;
    Some(PreviousVersion { entry, bundle })
}

fn from_index(
    home: &Home,
    config: &Config,
    wanted: &str,
    choices: &[&str],
) -> Result<Option<Fetched>> {
    let known_origin = Vault::of(home).find(wanted).ok().map(|entry| entry.origin);
    let known_url = known_origin.as_ref().map(|origin| &origin.url);
    // An update comes from where the skill came from. Otherwise the most trusted source wins.
    let mut sources = config.sources();
    sources.sort_by_key(|source| (Some(&source.url) != known_url, source.tier));

    for source in &sources {
        let Some(index) = sources::index(home, source)? else {
            continue;
        };
        let is_wanted = |name: &str| name == wanted || format!("{}/{name}", source.name) == wanted;
        let namesakes: Vec<_> = index
            .skills
            .iter()
            .filter(|entry| is_wanted(&entry.name))
            .collect();
        let mut paths = choices.to_vec();
        if let Some(origin) = &known_origin
            && origin.url == index.url
        {
            paths.push(&origin.path);
        }
        if let Some(entry) = pick_entry(&namesakes, &paths, wanted)? {
            return Ok(Some(Fetched {
                name: entry.name.clone(),
                origin: Origin {
                    url: index.url.clone(),
                    commit: Some(index.commit.clone()),
                    path: entry.path.clone(),
                },
                bundle: Bundle::of_skill(&entry.place.file),
            }));
        }
    }
    Ok(None)
}

/// The entry at the first of `paths` that has one, or else the original.
fn pick_entry<'a>(entries: &[&'a Entry], paths: &[&str], name: &str) -> Result<Option<&'a Entry>> {
    for path in paths {
        if let Some(entry) = entries
            .iter()
            .find(|entry| is_at(entry.path.as_ref(), path))
        {
            return Ok(Some(entry));
        }
    }
    let namesakes: Vec<_> = entries
        .iter()
        .map(|entry| Namesake {
            path: entry.path.as_ref(),
            text: &entry.body,
        })
        .collect();
    Ok(choose::original_among(&namesakes, name)?.map(|position| entries[position]))
}

fn from_local_path(real: &Path, choices: &[&str]) -> Result<Fetched> {
    let folder = if real.is_dir() {
        real
    } else {
        disk::parent(real)
    };
    let origin = Origin {
        url: disk::slashed(folder),
        ..Origin::default()
    };
    let mut rules = IgnoreRules::at(folder);
    if !rules.is_in_repository() {
        rules = IgnoreRules::none();
    } else if rules.ignores_all_of(folder) {
        rules = rules.sparing_folder(folder);
    }
    from_folder(folder, &rules, origin, choices)
}

async fn from_git(url: &str, choices: &[&str]) -> Result<Fetched> {
    let scratch = Scratch::new()?;
    let repository = url
        .trim_end_matches(".git")
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let folder = scratch.path().join(slug(repository) + "-");
    let commit = sources::clone(url, &folder).await?;
    let origin = Origin {
        url: url.to_owned(),
        commit: Some(commit),
        path: String::new(),
    };
    // Git tracks all that a clone holds, so nothing in it is ignored.
    from_folder(&folder, &IgnoreRules::none(), origin, choices)
}

/// `rules` are those that apply in `folder`.
fn from_folder(
    folder: &Path,
    rules: &IgnoreRules,
    mut origin: Origin,
    choices: &[&str],
) -> Result<Fetched> {
    let mut found = sources::skills_in(folder, "", rules.clone());
    let has_a_choice = choices.iter().any(|choice| {
        found
            .iter()
            .any(|skill| skill.name == *choice || is_at(&skill.path, choice))
    });
    // What was asked for may be among the files that git ignores.
    if found.is_empty() || (!choices.is_empty() && !has_a_choice) {
        found = sources::skills_in(folder, "", IgnoreRules::none());
    }
    let chosen = choose::skill_among(&found, choices, &origin.url)?;
    if let Some(fault) = &chosen.broken {
        return Err(Kind::InvalidSkill.because(fault.to_string()));
    }
    origin.path = disk::slashed(&chosen.path);
    let select = |real: &Path| Selection::for_audit(rules.down_to(folder, real));
    Ok(Fetched {
        name: chosen.name.clone(),
        origin,
        bundle: BundleReader::default().skill(&folder.join(&chosen.path), select),
    })
}
