//! Gathers all that `discover` can find: local skills, the vault, and each source's index.

use super::sources;
use super::vault::{Vault, VaultEntry};
use crate::analysis::project::Snapshot;
use crate::analysis::search::discover::{Candidate, Entry, Finder, Place};
use crate::base::config::{Config, Home, Trust};
use crate::base::doc::{Row, Tone, row};
use crate::base::failure::Result;

pub struct LoadedFinder {
    pub finder: Finder,
    /// A message for each index or vault entry that could not be read, and is left out.
    pub problems: Vec<String>,
}

pub fn load_finder(snapshot: &Snapshot, home: &Home, config: &Config) -> LoadedFinder {
    let mut entries = local_entries(snapshot);
    let mut problems = Vec::new();

    let vault = Vault::of(home);
    match vault.current() {
        Ok(current) => {
            for stored in current {
                match vaulted_entry(&vault, stored) {
                    Ok(entry) => entries.push(entry),
                    Err(failure) => problems.push(failure.message),
                }
            }
        }
        Err(failure) => problems.push(failure.message),
    }

    let mut sources = config.sources();
    sources.sort_by_key(|source| source.tier);
    for source in sources {
        match sources::index(home, &source) {
            Ok(Some(index)) => entries.extend(index.skills),
            Ok(None) => {}
            Err(failure) => problems.push(failure.message),
        }
    }
    LoadedFinder {
        finder: Finder::new(entries),
        problems,
    }
}

fn local_entries(snapshot: &Snapshot) -> Vec<Entry> {
    let mut usable: Vec<_> = snapshot
        .skills()
        .filter(|skill| skill.role.is_none() && skill.broken.is_none())
        .collect();
    // Only the first of identical skills is shown, and that should be the original, not a copy.
    usable.sort_by_key(|skill| snapshot.name_taken_by(skill).is_some());
    let entries = usable.into_iter().map(|skill| Entry {
        place: Place {
            source: "local".into(),
            tier: Trust::Local,
            approved: true,
            indexed_at: None,
            file: snapshot.root().join(&skill.path),
        },
        ..Entry::of(skill)
    });
    entries.collect()
}

fn vaulted_entry(vault: &Vault, stored: VaultEntry) -> Result<Entry> {
    let skill = vault.skill(&stored)?;
    Ok(Entry {
        place: Place {
            source: "vault".into(),
            tier: stored.tier,
            approved: true,
            indexed_at: None,
            file: skill.path.to_path_buf(),
        },
        path: stored.origin.path,
        ..Entry::of(&skill)
    })
}

/// A search result's name, its score, and where it comes from.
pub fn candidate_row(candidate: &Candidate) -> Row {
    let place = &candidate.place;
    let mut origin = place.source.clone();
    if place.tier != Trust::Local {
        origin += &format!(", {}", place.tier);
        if let Some(indexed_at) = place.indexed_at {
            origin += &format!(", {} old", age(indexed_at));
        }
    }
    let tone = if place.tier == Trust::Unknown {
        Tone::Warning
    } else {
        Tone::Dim
    };
    row![Strong: candidate.name, Dim: format!("{:.2}", candidate.score), [tone]: origin]
}

fn age(unix_seconds: i64) -> String {
    let hours = (jiff::Timestamp::now().as_second() - unix_seconds).max(0) / 3600;
    if hours < 48 {
        format!("{hours} h")
    } else {
        format!("{} days", hours / 24)
    }
}
