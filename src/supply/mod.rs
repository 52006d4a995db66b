//! Outside skills: where they come from, the audit, the vault, and getting skills to other agents.

pub mod audit;
pub mod bundle;
mod choose;
pub mod export;
pub mod install;
pub mod lock;
pub mod reader;
pub mod sources;
pub mod vault;

use crate::analysis::project::Snapshot;
use crate::analysis::search::discover::{Candidate, Entry, Finder, Place};
use crate::base::config::{Config, Home, Trust};
use crate::base::doc::{Row, Tone, row};

/// All that can be found: local skills, the vault, and each source's index. Also gives what could not be read.
pub fn finder(snapshot: &Snapshot, home: &Home, config: &Config) -> (Finder, Vec<String>) {
    let mut usable: Vec<_> = snapshot
        .skills()
        .filter(|skill| skill.role.is_none() && skill.broken.is_none())
        .collect();
    // Of identical skills the first stands for all, and that should be the source.
    usable.sort_by_key(|skill| snapshot.shadowed_by(skill).is_some());
    let local = usable.into_iter().map(|skill| {
        let place = Place {
            source: "local".into(),
            tier: Trust::Local,
            approved: true,
            indexed_at: None,
            file: snapshot.root().join(&skill.path),
        };
        Entry {
            place,
            ..Entry::of(skill)
        }
    });
    let (mut entries, mut problems): (Vec<_>, _) = (local.collect(), Vec::new());
    let vault = vault::Vault::of(home);
    for kept in vault
        .current()
        .map_err(|failure| problems.push(failure.message))
        .unwrap_or_default()
    {
        match vault.skill(&kept) {
            Ok(skill) => {
                let place = Place {
                    source: "vault".into(),
                    tier: kept.tier,
                    approved: true,
                    indexed_at: None,
                    file: skill.path.to_path_buf(),
                };
                entries.push(Entry {
                    place,
                    path: kept.origin.path,
                    ..Entry::of(&skill)
                });
            }
            Err(failure) => problems.push(failure.message),
        }
    }
    let mut sources = config.sources();
    sources.sort_by_key(|source| source.tier);
    for source in sources {
        entries.extend(
            sources::index(home, &source)
                .map_err(|failure| problems.push(failure.message))
                .into_iter()
                .flatten()
                .flat_map(|index| index.skills),
        );
    }
    (Finder::new(entries), problems)
}

pub fn row(candidate: &Candidate) -> Row {
    let Place {
        source,
        tier,
        indexed_at,
        ..
    } = &candidate.place;
    let age =
        indexed_at.map(
            |then| match (jiff::Timestamp::now().as_second() - then).max(0) / 3600 {
                hours @ ..48 => format!(", {hours} h old"),
                hours => format!(", {} days old", hours / 24),
            },
        );
    let origin = if *tier == Trust::Local {
        source.clone()
    } else {
        format!("{source}, {tier}{}", age.unwrap_or_default())
    };
    row![Strong: candidate.name, Dim: format!("{:.2}", candidate.score), [if *tier == Trust::Unknown { Tone::Warning } else { Tone::Dim }]: origin]
}
