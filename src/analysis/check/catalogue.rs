//! The skills taken together: which are offered side by side, and whose descriptions compete.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analysis::project::Snapshot;
use crate::analysis::search::terms::{self, Term};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, rules};

/// Two descriptions compete if they have this share of their terms in common.
const MIN_SHARED: f32 = 0.75;
/// A description with fewer terms says too little to compare.
const MIN_TERMS: usize = 4;

/// The skills that can be offered to a model under their bare names.
pub fn listed(snapshot: &Snapshot) -> Vec<&Arc<Skill>> {
    snapshot
        .skills()
        .filter(|skill| skill.is_listed() && snapshot.name_taken_by(skill).is_none())
        .collect()
}

/// The skills that a user of this one would be offered: those of its plugin, and those that are in
/// no plugin. Of several with one name, it is this one.
pub fn listed_with<'a>(snapshot: &'a Snapshot, skill: &Skill) -> Vec<&'a Arc<Skill>> {
    let plugins = snapshot.plugins();
    let mut names = HashSet::new();
    let mut skills = Vec::new();
    for other in snapshot.skills().filter(|other| other.is_listed()) {
        let is_installed_too = plugins
            .of(other)
            .is_none_or(|its| Some(its) == plugins.of(skill));
        let has_its_name = if other.name == skill.name {
            other.path == skill.path
        } else {
            snapshot.shadowed_by(other).is_none()
        };
        if is_installed_too && has_its_name && names.insert(&other.name) {
            skills.push(other);
        }
    }
    skills
}

/// A finding for each skill whose description is much like that of an earlier one.
pub fn competing(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let skills = listed(snapshot);
    let descriptions = terms_rarest_first(&skills);
    // Comparing every pair would be quadratic. Two descriptions that are alike must share one of
    // their rarest few terms, so only those that do are compared.
    let mut by_rare_term = FxHashMap::<Term, Vec<usize>>::default();
    let mut diagnostics = Vec::new();
    for (number, terms) in descriptions.iter().enumerate() {
        if terms.len() < MIN_TERMS {
            continue;
        }
        let must_share = (terms.len() as f32 * MIN_SHARED).ceil() as usize;
        let rarest = &terms[..=terms.len() - must_share];
        let mut earlier = rarest
            .iter()
            .filter_map(|term| by_rare_term.get(term))
            .flatten();
        if let Some(&rival) = earlier.find(|&&other| are_alike(terms, &descriptions[other])) {
            diagnostics.push(competes_with(skills[number], skills[rival]));
        } else {
            for term in rarest {
                by_rare_term.entry(*term).or_default().push(number);
            }
        }
    }
    diagnostics
}

/// The terms of each skill's description, ordered by how few descriptions use them.
fn terms_rarest_first(skills: &[&Arc<Skill>]) -> Vec<Vec<Term>> {
    let mut descriptions: Vec<_> = skills
        .par_iter()
        .map(|skill| terms::distinct_terms(&skill.description))
        .collect();
    let mut uses = FxHashMap::<Term, usize>::default();
    for term in descriptions.iter().flatten() {
        *uses.entry(*term).or_default() += 1;
    }
    descriptions
        .par_iter_mut()
        .for_each(|terms| terms.sort_by_cached_key(|term| (uses[term], *term)));
    descriptions
}

fn are_alike(a: &[Term], b: &[Term]) -> bool {
    // Most pairs differ too much in length alone.
    if (a.len().min(b.len()) as f32) < MIN_SHARED * a.len().max(b.len()) as f32 {
        return false;
    }
    let shared = b.iter().filter(|term| a.contains(term)).count();
    let in_either = a.len() + b.len() - shared;
    shared as f32 >= MIN_SHARED * in_either as f32
}

fn competes_with(skill: &Skill, rival: &Skill) -> Diagnostic {
    let message = format!(
        "this description is much like that of `{}`, so they compete for the same requests",
        rival.name
    );
    Diagnostic::new(
        &rules::COMPETING,
        &skill.path,
        skill.place_of("description"),
        message,
    )
}
