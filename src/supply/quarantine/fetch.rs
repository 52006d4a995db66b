//! Reads an outside skill into memory, from a source's index, a folder or a git URL.

use std::path::Path;

use super::choose::{self, Namesake, is_at};
use crate::analysis::search::discover::Entry;
use crate::base::config::{Config, Home};
use crate::base::disk::{self, RealPath, Scratch};
use crate::base::failure::{Kind, Result};
use crate::base::gitignore::IgnoreRules;
use crate::base::text::slug;
use crate::supply::address::{Address, is_same_repository};
use crate::supply::bundle::Bundle;
use crate::supply::reader::BundleReader;
use crate::supply::selection::Selection;
use crate::supply::sources;
use crate::supply::vault::{Origin, Vault};

/// A skill's files, before the audit.
pub struct Fetched {
    pub name: String,
    pub origin: Origin,
    pub bundle: Bundle,
}

/// Tries `wanted` as an indexed skill, then as a path from `root`, then as a repository's [`Address`].
pub async fn fetch(
    home: &Home,
    config: &Config,
    root: &Path,
    wanted: &str,
    choices: &[&str],
) -> Result<Fetched> {
    if let Some(indexed) = from_index(home, config, wanted, choices)? {
        return Ok(indexed);
    }
    if let Ok(real) = root.join(wanted).real_path() {
        return from_local_path(&real, choices);
    }
    let (path, mut address) = Address::split(wanted);
    if let Ok(real) = root.join(path).real_path()
        && !path.is_empty()
    {
        if address.reference.is_none() {
            return from_local_path(&real, &address.with_its_skill(choices));
        }
        address.url = disk::slashed(&real);
        return from_git(address, choices).await;
    }
    // A slip in the name of a source or of a folder is not to be looked for on GitHub.
    let (first, _) = wanted.split_once('/').unwrap_or_default();
    let sources = config.sources();
    let is_slip = !first.contains(':')
        && (root.join(first).is_dir() || sources.iter().any(|it| it.name == first));
    if let Some(mut address) = Address::parse(wanted) {
        let listed = sources
            .iter()
            .find(|it| is_same_repository(&it.url, &address.url));
        if let Some(source) = listed {
            address.url = source.url.clone();
        }
        if !is_slip || listed.is_some() || (first.is_empty() && wanted.contains(':')) {
            return from_git(address, choices).await;
        }
    }
    Err(Kind::NotFound.because(format!(
        "`{wanted}` is no indexed skill, folder or git URL; \
         `skilldeck refresh --confirm` builds the index"
    )))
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
                    reference: None,
                },
                bundle: Bundle::of_skill(&entry.place.file),
            }));
        }
    }
    Ok(None)
}

/// The entry at the first of `paths` that has one, or else the one that the others are copies of.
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
        // A downloaded `.gitignore` must not hide files from the audit.
        rules = IgnoreRules::none();
    } else if rules.ignores_all_of(folder) {
        // The user asked for this folder, although git ignores it.
        rules = rules.sparing_folder(folder);
    }
    from_folder(folder, "", &rules, origin, choices)
}

async fn from_git(address: Address, choices: &[&str]) -> Result<Fetched> {
    let url = &address.url;
    let choices = address.with_its_skill(choices);
    let scratch = Scratch::new()?;
    let repository = url
        .trim_end_matches(".git")
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let folder = scratch.path().join(slug(repository) + "-");
    let commit = sources::clone(url, address.reference.as_deref(), &folder).await?;
    let origin = Origin {
        url: url.to_owned(),
        commit: Some(commit),
        path: String::new(),
        reference: address.reference.clone(),
    };
    // Git tracks all that a clone holds, so nothing in it is ignored.
    from_folder(
        &folder,
        &address.subfolder,
        &IgnoreRules::none(),
        origin,
        &choices,
    )
}

/// `rules` are those that apply in `folder`.
fn from_folder(
    folder: &Path,
    under: &str,
    rules: &IgnoreRules,
    mut origin: Origin,
    choices: &[&str],
) -> Result<Fetched> {
    let mut found = sources::skills_in(folder, under, rules.clone());
    // What was asked for may be among the files that git ignores.
    if found.is_empty() || (!choices.is_empty() && !choose::fits_any(&found, choices)) {
        found = sources::skills_in(folder, under, IgnoreRules::none());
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
