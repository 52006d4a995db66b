//! Approved copies of outside skills, stored under the hash of their content.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::audit::{self, Audit, Verdict};
use super::bundle::Bundle;
use super::choose::{self, Namesake, is_at};
use super::reader::{BundleReader, Selection};
use super::sources;
use crate::analysis::skill::{Form, Location, Scope, Skill};
use crate::base::config::{self, Config, Home, Trust};
use crate::base::disk::{self, Scratch};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::base::gitignore::IgnoreRules;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    /// A git URL, or a folder.
    pub url: String,
    pub commit: Option<String>,
    /// Of the skill's file, from there.
    pub path: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Kept {
    pub name: String,
    pub hash: String,
    pub origin: Origin,
    pub tier: Trust,
    pub verdict: Verdict,
    /// `policy` or `user`.
    pub approved_by: String,
    pub approved_at: String,
}

/// Every version that was approved, the newest last.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    skills: Vec<Kept>,
}

/// A vaulted skill, and what has become of it since.
#[derive(Serialize)]
pub struct Inspected {
    #[serde(flatten)]
    kept: Kept,
    pub intact: bool,
    changed_upstream: bool,
}

impl Inspected {
    pub fn table(stock: &[Self]) -> Doc {
        let mut doc = Doc::default();
        if stock.is_empty() {
            doc.text(
                Tone::Dim,
                "The vault is empty; `skilldeck vault add` vets a skill for it.",
            );
        }
        doc.table(stock.iter().map(Self::row));
        doc
    }

    fn row(&self) -> Row {
        let Kept {
            name,
            hash,
            tier,
            verdict,
            origin,
            ..
        } = &self.kept;
        let (tone, state) = match (self.intact, self.changed_upstream) {
            (false, _) => (Tone::Bad, "tampered with"),
            (_, true) => (Tone::Warning, "changed upstream"),
            _ => (Tone::Good, "intact"),
        };
        row![Strong: name, [tone]: state, Dim: format!("{hash:.12}"), Plain: format!("{tier}, {verdict}"), Dim: origin.url]
    }
}

pub struct Vault(PathBuf);

/// A skill in quarantine: read once, audited, and nowhere that an agent could find it.
pub struct Applicant {
    pub name: String,
    pub origin: Origin,
    pub tier: Trust,
    pub audit: Audit,
    pub bundle: Bundle,
    /// The version that it would follow.
    pub previous: Option<(Kept, Bundle)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Blocked,
    NeedsConfirmation,
    Approved,
}

impl Vault {
    pub fn of(home: &Home) -> Self {
        Self(home.data.join("vault"))
    }

    pub fn all(&self) -> Result<Vec<Kept>> {
        Ok(config::read_json::<Ledger>(&self.0.join("vault.json"))?
            .unwrap_or_default()
            .skills)
    }

    /// The newest version of each.
    pub fn current(&self) -> Result<Vec<Kept>> {
        Ok(self
            .all()?
            .into_iter()
            .map(|kept| (kept.name.clone(), kept))
            .collect::<std::collections::BTreeMap<_, _>>()
            .into_values()
            .collect())
    }

    pub fn find(&self, name: &str) -> Result<Kept> {
        let absent = || {
            Kind::NotFound.because(format!(
                "`{name}` is not in the vault; `skilldeck vault add {name}` vets it"
            ))
        };
        self.all()?
            .into_iter()
            .rfind(|kept| kept.name == name)
            .ok_or_else(absent)
    }

    fn folder(&self, kept: &Kept) -> PathBuf {
        self.0.join("objects").join(&kept.hash).join(&kept.name)
    }

    /// Every use goes through here, and so checks the hash.
    pub fn open(&self, kept: &Kept) -> Result<(PathBuf, Bundle)> {
        match Bundle::folder(&self.folder(kept)) {
            bundle if bundle.hash() == kept.hash => Ok((self.folder(kept).join(disk::file_name(kept.origin.path.as_ref()).as_ref()), bundle)),
            _ => Err(Kind::Denied.because(format!("the vault's copy of `{}` was changed after its approval, and is not used; `vault add` fetches it again", kept.name))),
        }
    }

    pub fn skill(&self, kept: &Kept) -> Result<Skill> {
        let file = self.open(kept)?.0;
        let form = Form::of(&file)
            .ok_or_else(|| Kind::Config.because(format!("{} is no skill file", file.display())))?;
        Ok(Skill::load(
            &Location {
                root: disk::parent(&file),
                path: file.as_path().into(),
                form,
                scope: Scope::User,
            },
            None,
        ))
    }

    fn change(&self, change: impl FnOnce(&mut Vec<Kept>) -> Result<()>) -> Result<()> {
        let _lock = disk::lock(&self.0)?;
        let mut skills = self.all()?;
        change(&mut skills)?;
        config::write_json(&self.0.join("vault.json"), &Ledger { skills })
    }

    /// `confirmed` is the user's word. No word admits a skill that failed.
    pub fn admit(&self, applicant: &Applicant, confirmed: bool) -> Result<Kept> {
        let approved_by = match applicant.decision() {
            Decision::Blocked => {
                return Err(Kind::Denied.because(format!(
                    "`{}` failed the audit, and cannot enter the vault",
                    applicant.name
                )));
            }
            Decision::NeedsConfirmation if !confirmed => {
                return Err(Kind::Denied.because(format!(
                    "`{}` needs your confirmation: {}",
                    applicant.name,
                    applicant.concern()
                )));
            }
            Decision::NeedsConfirmation => "user",
            Decision::Approved => "policy",
        };
        let Applicant {
            name,
            origin,
            tier,
            audit,
            bundle,
            ..
        } = applicant;
        let bundle = Bundle {
            files: bundle.files.clone(),
            ..Bundle::default()
        };
        let kept = Kept {
            name: name.clone(),
            hash: bundle.hash(),
            origin: origin.clone(),
            tier: *tier,
            verdict: audit.verdict,
            approved_by: approved_by.into(),
            approved_at: format!("{:.0}", jiff::Timestamp::now()),
        };
        self.change(|skills| {
            skills.retain(|old| (&old.name, &old.hash) != (&kept.name, &kept.hash));
            bundle.write(&self.folder(skills.push_mut(kept.clone())), false)
        })?;
        Ok(kept)
    }

    pub fn inspect(
        &self,
        skills: Vec<Kept>,
        home: &Home,
        config: &Config,
    ) -> Result<Vec<Inspected>> {
        let changed = self.changed_upstream(home, config)?;
        let inspect = |kept: Kept| Inspected {
            intact: self.open(&kept).is_ok(),
            changed_upstream: changed.contains(&kept.name),
            kept,
        };
        Ok(skills.into_iter().map(inspect).collect())
    }

    /// Every version of it.
    pub fn remove(&self, name: &str) -> Result<()> {
        let mut gone = vec![self.find(name)?];
        self.change(|skills| {
            gone = skills.extract_if(.., |kept| kept.name == name).collect();
            Ok(())
        })?;
        gone.iter().for_each(|kept| {
            _ = std::fs::remove_dir_all(self.folder(kept))
                .and_then(|()| std::fs::remove_dir(disk::parent(&self.folder(kept))))
        });
        Ok(())
    }

    pub fn changed_upstream(&self, home: &Home, config: &Config) -> Result<Vec<String>> {
        let (current, mut changed) = (self.current()?, Vec::new());
        for source in config
            .sources()
            .iter()
            .filter(|source| current.iter().any(|kept| kept.origin.url == source.url))
        {
            let Ok(Some(index)) = sources::index(home, source) else {
                continue;
            };
            let differs = |kept: &&Kept| {
                kept.origin.url == source.url
                    && !index
                        .skills
                        .iter()
                        .any(|entry| entry.path == kept.origin.path && entry.hash == kept.hash)
            };
            changed.extend(current.iter().filter(differs).map(|kept| kept.name.clone()));
        }
        Ok(changed)
    }
}

impl Applicant {
    fn new(
        home: &Home,
        config: &Config,
        name: &str,
        bundle: Bundle,
        origin: Origin,
    ) -> Result<Self> {
        // It becomes a folder's name, here and in agents' folders.
        if name.starts_with('.')
            || !name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_. ".contains(c))
        {
            return Err(Kind::Denied.because(format!("`{name}` cannot be the name of a folder")));
        }
        let vault = Vault::of(home);
        let previous = vault
            .find(name)
            .ok()
            .and_then(|kept| Some((kept.clone(), vault.open(&kept).ok()?.1)));
        Ok(Self {
            name: name.to_owned(),
            tier: config.trust(&origin.url, &origin.path),
            audit: audit::audit(name, Path::new(""), &bundle, None),
            origin,
            bundle,
            previous,
        })
    }

    /// `wanted` is an indexed skill (`NAME` or `SOURCE/NAME`), a folder, or a git URL. Each of `choices` is a name or
    /// a path that picks among several skills, and the first that fits wins.
    pub async fn fetch(
        home: &Home,
        config: &Config,
        root: &Path,
        wanted: &str,
        choices: &[&str],
    ) -> Result<Self> {
        if let Some(applicant) = Self::indexed(home, config, wanted, choices)? {
            return Ok(applicant);
        }
        if let Ok(real) = root.join(wanted).canonicalize() {
            let folder = if real.is_dir() {
                &real
            } else {
                disk::parent(&real)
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
            return Self::from_folder(home, config, folder, &rules, origin, choices);
        }
        if !wanted.contains(':') {
            return Err(Kind::NotFound.because(format!(
                "`{wanted}` is no indexed skill, folder or git URL; `skilldeck refresh --confirm` builds the index"
            )));
        }
        let scratch = Scratch::new()?;
        let repository = wanted
            .trim_end_matches(".git")
            .rsplit('/')
            .next()
            .unwrap_or_default();
        let folder = scratch
            .path()
            .join(crate::base::text::slug(repository) + "-");
        let commit = sources::clone(wanted, &folder).await?;
        let origin = Origin {
            url: wanted.to_owned(),
            commit: Some(commit),
            path: String::new(),
        };
        // Git tracks all that a clone holds.
        Self::from_folder(home, config, &folder, &IgnoreRules::none(), origin, choices)
    }

    fn indexed(
        home: &Home,
        config: &Config,
        wanted: &str,
        choices: &[&str],
    ) -> Result<Option<Self>> {
        let mut listed = config.sources();
        // An update comes from where the skill came from.
        let known = Vault::of(home).find(wanted).ok().map(|kept| kept.origin);
        listed.sort_by_key(|source| {
            (
                Some(&source.url) != known.as_ref().map(|origin| &origin.url),
                source.tier,
            )
        });
        for source in &listed {
            let Some(index) = sources::index(home, source)? else {
                continue;
            };
            let is_wanted =
                |name: &str| name == wanted || format!("{}/{name}", source.name) == wanted;
            let namesakes: Vec<_> = index
                .skills
                .iter()
                .filter(|entry| is_wanted(&entry.name))
                .collect();
            let known_path = known
                .iter()
                .filter(|origin| origin.url == index.url)
                .map(|origin| origin.path.as_str());
            let mut paths = choices.iter().copied().chain(known_path);
            let by_path = paths.find_map(|path| {
                namesakes
                    .iter()
                    .position(|entry| is_at(entry.path.as_ref(), path))
            });
            let copies: Vec<_> = namesakes
                .iter()
                .map(|entry| Namesake {
                    path: entry.path.as_ref(),
                    text: &entry.body,
                })
                .collect();
            let chosen = match by_path {
                Some(position) => Some(position),
                None => choose::source_among(&copies, wanted)?,
            };
            if let Some(entry) = chosen.map(|position| namesakes[position]) {
                let origin = Origin {
                    url: index.url.clone(),
                    commit: Some(index.commit.clone()),
                    path: entry.path.clone(),
                };
                return Self::new(
                    home,
                    config,
                    &entry.name,
                    Bundle::of_skill(&entry.place.file),
                    origin,
                )
                .map(Some);
            }
        }
        Ok(None)
    }

    /// `rules` are those in `folder`.
    fn from_folder(
        home: &Home,
        config: &Config,
        folder: &Path,
        rules: &IgnoreRules,
        mut origin: Origin,
        choices: &[&str],
    ) -> Result<Self> {
        let mut found = sources::skills_in(folder, "", rules.clone());
        let is_missing = |choice: &&str| {
            !found
                .iter()
                .any(|skill| skill.name == *choice || is_at(&skill.path, choice))
        };
        if choices.iter().all(is_missing) && (found.is_empty() || !choices.is_empty()) {
            found = sources::skills_in(folder, "", IgnoreRules::none());
        }
        let chosen = choose::skill_among(&found, choices, &origin.url)?;
        if let Some(cause) = &chosen.broken {
            return Err(Kind::InvalidSkill.because(cause.to_string()));
        }
        origin.path = disk::slashed(&chosen.path);
        let select = |real: &Path| Selection::for_audit(rules.down_to(folder, real));
        let bundle = BundleReader::default().skill(&folder.join(&chosen.path), select);
        Self::new(home, config, &chosen.name, bundle, origin)
    }

    pub fn decision(&self) -> Decision {
        let changes_hands = self
            .previous
            .as_ref()
            .is_some_and(|(kept, _)| kept.origin.url != self.origin.url);
        match (self.audit.verdict, self.tier) {
            (Verdict::Fail, _) => Decision::Blocked,
            (Verdict::Pass, Trust::Trusted) if !changes_hands => Decision::Approved,
            _ => Decision::NeedsConfirmation,
        }
    }

    pub fn concern(&self) -> String {
        format!(
            "its source is {}, and the audit says {}",
            self.tier, self.audit.verdict
        )
    }

    pub fn new_capabilities(&self) -> Vec<&'static str> {
        let old = self
            .previous
            .as_ref()
            .map(|(_, bundle)| audit::audit(&self.name, Path::new(""), bundle, None));
        let is_new = |name: &&str| {
            old.as_ref()
                .is_some_and(|old| old.capabilities.iter().all(|known| known.name != *name))
        };
        self.audit
            .capabilities
            .iter()
            .map(|capability| capability.name)
            .filter(is_new)
            .collect()
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.text(
            Tone::Dim,
            format!(
                "from {} ({}) {:.8}",
                self.origin.url,
                self.tier,
                self.origin.commit.as_deref().unwrap_or_default()
            ),
        )
        .append(self.audit.doc());
        if let Some((kept, old)) = self
            .previous
            .as_ref()
            .filter(|(_, old)| old.files != self.bundle.files)
        {
            doc.section(
                "New capabilities",
                self.new_capabilities()
                    .into_iter()
                    .map(|name| row![Warning: name]),
            );
            doc.heading(format!(
                "Since the copy from {}, approved {}",
                kept.origin.url, kept.approved_at
            ))
            .append(old.diff(&self.bundle));
        }
        doc
    }
}
