//! Works out an agent's listing: which skills are there, which are hidden, and which names win.
//!
//! A skill in one of the agent's folders is judged where it lies, among the others there. Any other
//! is judged as if it were installed too: with the rest of its plugin, or else with the project's
//! other skills that are in no plugin. Nobody installs all of a marketplace's plugins at once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::candidate::{Candidate, Origin};
use super::listing::{Catalogue, Group, Row, State};
use super::settings::Target;
use super::{Agent, Namesakes, Setup};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::abbreviate;

/// Makes an agent's listings, and keeps what it has read of the skills that have not changed.
pub struct Lister {
    pub setup: Setup,
    uninstalled: HashMap<Arc<Path>, Arc<Candidate>>,
}

impl Lister {
    pub fn new(setup: Setup) -> Self {
        Self {
            setup,
            uninstalled: HashMap::new(),
        }
    }

    /// The installed skills' catalogue, and then that of each other group.
    pub fn catalogues(&mut self, snapshot: &Snapshot) -> Vec<Catalogue> {
        let installed = self.setup.installed(snapshot);
        let mut groups = BTreeMap::<Group, Vec<_>>::from([(Group::Installed, Vec::new())]);
        for candidate in self.read(snapshot, &installed, |_| true) {
            let skill = candidate
                .skill
                .as_ref()
                .expect("it comes from the snapshot");
            let group = group_of(snapshot, skill);
            groups.entry(group).or_default().push(candidate);
        }
        let groups = groups.into_par_iter();
        groups
            .map(|(group, added)| self.catalogue(snapshot, group, &installed, added))
            .collect()
    }

    /// One skill's row, from the catalogue that judges it.
    pub fn judge(&mut self, snapshot: &Snapshot, skill: &Skill) -> Option<Row> {
        let installed = self.setup.installed(snapshot);
        let is_it = |candidate: &Candidate| {
            let own = candidate.skill.as_ref();
            own.is_some_and(|own| own.path == skill.path)
        };
        let mut group = Group::Installed;
        let mut added = Vec::new();
        if !installed.iter().any(|candidate| is_it(candidate)) {
            group = group_of(snapshot, skill);
            added = self.read(snapshot, &installed, |other| {
                group_of(snapshot, other) == group
            });
        }
        let catalogue = self.catalogue(snapshot, group, &installed, added);
        catalogue.rows.into_iter().find(|row| is_it(&row.candidate))
    }

    /// The wanted skills of the project that are not installed.
    fn read(
        &mut self,
        snapshot: &Snapshot,
        installed: &[Arc<Candidate>],
        is_wanted: impl Fn(&Skill) -> bool + Sync,
    ) -> Vec<Arc<Candidate>> {
        let model = self.setup.model;
        let installed_skills = installed
            .iter()
            .filter_map(|candidate| candidate.skill.as_ref());
        let installed_paths: HashSet<_> = installed_skills
            .map(|skill| skill.path.as_os_str())
            .collect();
        let skills: Vec<_> = snapshot.skills().collect();
        let candidates: Vec<_> = skills
            .par_iter()
            .filter(|skill| skill.scope != Scope::User && skill.role.is_none())
            .filter(|skill| !installed_paths.contains(skill.path.as_os_str()) && is_wanted(skill))
            .map(|skill| match self.uninstalled.get(&skill.path) {
                Some(known) if known.is_still(snapshot, skill) => known.clone(),
                _ => Arc::new(Candidate::uninstalled(model, snapshot, skill)),
            })
            .collect();
        for candidate in &candidates {
            if let Some(path) = &candidate.path {
                self.uninstalled.insert(path.clone(), candidate.clone());
            }
        }
        candidates
    }

    fn catalogue(
        &self,
        snapshot: &Snapshot,
        group: Group,
        installed: &[Arc<Candidate>],
        mut added: Vec<Arc<Candidate>>,
    ) -> Catalogue {
        if let Some(plugin) = added.first().and_then(|first| first.plugin.clone()) {
            added.extend(self.setup.commands_of(&plugin, snapshot));
        }
        let mut rows: Vec<_> = installed
            .iter()
            .cloned()
            .chain(added)
            .map(Row::new)
            .collect();
        replace_installed_copies(&mut rows);
        for row in &mut rows {
            self.apply_overrides(row);
        }
        self.settle_names(&mut rows, snapshot);
        let mut offered: Vec<_> = rows
            .iter_mut()
            .filter(|row| row.state.is_offered())
            .collect();
        let room = (self.setup.model.fit)(&mut offered, &self.setup.settings);
        for row in rows.iter_mut().filter(|row| row.is_built_in()) {
            row.description.clear();
        }
        Catalogue { group, rows, room }
    }

    fn apply_overrides(&self, row: &mut Row) {
        let candidate = &row.candidate;
        // Claude Code's overrides do not reach a plugin's skills.
        let is_exempt =
            candidate.origin == Origin::Plugin && self.setup.model.agent == Agent::ClaudeCode;
        let mut overrides = self.setup.settings.overrides.iter().rev();
        let found = overrides.find(|it| {
            it.target
                .matches(&candidate.name, candidate.real.as_deref())
        });
        if let Some(found) = found
            && found.state > row.state
            && !is_exempt
        {
            row.withhold(found.state, &found.why);
            row.is_hidden_by_path = matches!(found.target, Target::File(_));
        }
    }

    /// Of the skills that are offered under one name, leaves only the one that wins.
    fn settle_names(&self, rows: &mut [Row], snapshot: &Snapshot) {
        let namesakes = self.setup.model.namesakes;
        let mut by_name = HashMap::<String, Vec<usize>>::new();
        for (index, row) in rows.iter().enumerate() {
            // An agent that lists all namesakes still cannot have two installed in one place.
            let key = match namesakes {
                Namesakes::AllListed if row.candidate.is_installed => continue,
                Namesakes::AllListed => row.candidate.within.to_string_lossy().into_owned(),
                Namesakes::FirstWins | Namesakes::LastWins => row.name().to_owned(),
            };
            if row.state.is_offered() {
                by_name.entry(key).or_default().push(index);
            }
        }
        for mut rivals in by_name.into_values().filter(|rivals| rivals.len() > 1) {
            match namesakes {
                Namesakes::LastWins => {
                    rivals.sort_by_key(|&index| Reverse(&rows[index].candidate.within))
                }
                _ => rivals.sort_by_key(|&index| &rows[index].candidate.within),
            }
            rivals.sort_by_key(|&index| precedence(&rows[index].candidate, snapshot));
            let winner = rows[rivals[0]].candidate.clone();
            let place = winner
                .path
                .as_deref()
                .map_or("a built-in skill".into(), abbreviate);
            for &loser in &rivals[1..] {
                rows[loser].withhold(State::Shadowed, format!("{place} has the same name"));
                rows[loser].shadowed_by = Some(winner.clone());
            }
        }
    }
}

/// The lesser wins.
fn precedence(candidate: &Candidate, snapshot: &Snapshot) -> impl Ord + use<> {
    let skill = candidate.skill.as_ref();
    let is_second_source =
        !candidate.is_installed && skill.is_some_and(|skill| snapshot.shadowed_by(skill).is_some());
    (
        candidate.origin == Origin::BuiltIn,
        candidate.folder.unwrap_or(usize::MAX),
        is_second_source,
    )
}

/// Installing a skill would take the place of its older copy in the project, or of the copy of its
/// plugin that the user has.
fn replace_installed_copies(rows: &mut Vec<Row>) {
    let is_replaceable = |row: &&Row| {
        let candidate = &row.candidate;
        candidate.is_installed && matches!(candidate.origin, Origin::Project | Origin::Plugin)
    };
    let copies: HashMap<_, _> = rows
        .iter()
        .filter(is_replaceable)
        .map(|row| (row.name().to_owned(), row.candidate.clone()))
        .collect();
    let mut replaced = HashSet::new();
    for row in rows.iter_mut().filter(|row| !row.candidate.is_installed) {
        let (Some(copy), Some(skill)) = (copies.get(row.name()), &row.candidate.skill) else {
            continue;
        };
        replaced.insert(copy.path.clone());
        let is_same = copy
            .skill
            .as_ref()
            .is_some_and(|copy| copy.text == skill.text);
        if !is_same {
            row.outdated_copy = Some(copy.clone());
        }
    }
    if !replaced.is_empty() {
        rows.retain(|row| !replaced.contains(&row.candidate.path));
    }
}

fn group_of(snapshot: &Snapshot, skill: &Skill) -> Group {
    match snapshot.plugins().of(skill) {
        Some(plugin) => Group::Plugin(plugin.name.clone()),
        None => Group::Loose,
    }
}
