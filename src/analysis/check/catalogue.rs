//! The skills taken together: descriptions that compete, and what it costs to list them all.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::analysis::project::Snapshot;
use crate::analysis::search::terms::{self, Term};
use crate::analysis::skill::{Kind, Skill};
use crate::base::diagnostic::{Diagnostic, rules};
use crate::base::doc::{Doc, Row, Tone, bar, row};
use crate::base::text::{count, estimate_tokens, excerpt, with_commas};

/// Two descriptions compete if they have this share of their terms in common.
const MIN_SHARED: f32 = 0.75;
/// A description with fewer terms says too little to compare.
const MIN_TERMS: usize = 4;

/// How much room an agent gives to its list of skills, in characters.
struct ListingBudget {
    agent: &'static str,
    total: usize,
    per_description: usize,
}

const LISTING_BUDGETS: [ListingBudget; 2] = [
    ListingBudget {
        agent: "claude-code",
        // 1% of a context of 200,000 tokens.
        total: 8000,
        per_description: 1536,
    },
    ListingBudget {
        agent: "codex",
        total: 8000,
        per_description: 1024,
    },
];
/// The punctuation around a name and a description in a listing.
const CHARS_PER_ENTRY: usize = 4;
const CHARS_PER_TOKEN: usize = 4;

/// The skills that an agent would list, without those that a namesake shadows.
pub fn listed(snapshot: &Snapshot) -> Vec<&Arc<Skill>> {
    snapshot
        .skills()
        .filter(|skill| skill.is_listed() && snapshot.shadowed_by(skill).is_none())
        .collect()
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

/// What one skill takes of an agent's context.
#[derive(Serialize)]
pub struct Cost {
    pub name: String,
    /// Paid in every request, whether or not the skill is used.
    pub listing_tokens: usize,
    /// Paid when it is loaded.
    pub body_tokens: usize,
    /// The agents that would cut its description, if they list the skills in order of name.
    pub cut_by: Vec<&'static str>,
}

/// In order of name. Code skills are left out, since other agents cannot take them.
pub fn costs(snapshot: &Snapshot) -> Vec<Cost> {
    let by_name: BTreeMap<_, _> = listed(snapshot)
        .into_iter()
        .filter(|skill| skill.kind() == Kind::Markdown)
        .map(|skill| (&skill.name, skill))
        .collect();
    let mut used = [0; LISTING_BUDGETS.len()];
    let mut costs = Vec::new();
    for skill in by_name.into_values() {
        let length = skill.description.chars().count();
        let mut cut_by = Vec::new();
        for (budget, used) in LISTING_BUDGETS.iter().zip(&mut used) {
            *used += skill.name.len() + length.min(budget.per_description) + CHARS_PER_ENTRY;
            if length > budget.per_description || *used > budget.total {
                cut_by.push(budget.agent);
            }
        }
        costs.push(Cost {
            name: skill.name.clone(),
            listing_tokens: estimate_tokens(&skill.name) + estimate_tokens(&skill.description),
            body_tokens: estimate_tokens(skill.body()),
            cut_by,
        });
    }
    costs
}

/// The report of `check --catalogue`.
pub fn doc(snapshot: &Snapshot) -> Doc {
    let mut costs = costs(snapshot);
    costs.sort_by_key(|cost| Reverse(cost.listing_tokens));
    let total_tokens: usize = costs.iter().map(|cost| cost.listing_tokens).sum();
    let most_tokens = costs.first().map_or(1, |cost| cost.listing_tokens.max(1));

    let mut doc = Doc::default();
    doc.heading(format!(
        "Listing {} costs about {} tokens in every request",
        count(costs.len(), "skill"),
        with_commas(total_tokens)
    ));
    doc.table(
        LISTING_BUDGETS
            .iter()
            .map(|budget| budget_row(budget, &costs, total_tokens)),
    );
    doc.section(
        "Estimated tokens: listed, and loaded",
        costs.iter().map(|cost| cost_row(cost, most_tokens)),
    );
    doc.section(
        "Competing descriptions",
        competing(snapshot)
            .iter()
            .map(|diagnostic| row![Plain: diagnostic]),
    );
    doc
}

fn budget_row(budget: &ListingBudget, costs: &[Cost], total_tokens: usize) -> Row {
    let cut = costs
        .iter()
        .filter(|cost| cost.cut_by.contains(&budget.agent))
        .count();
    let tone = if cut > 0 { Tone::Warning } else { Tone::Good };
    let used = total_tokens * CHARS_PER_TOKEN;
    row![
        Plain: budget.agent,
        [tone]: bar(used as f64 / budget.total as f64, 20),
        Dim: format!("{}% of its budget; {cut} cut", used * 100 / budget.total),
    ]
}

fn cost_row(cost: &Cost, most_tokens: usize) -> Row {
    let cut_by = if cost.cut_by.is_empty() {
        String::new()
    } else {
        format!("cut by {}", cost.cut_by.join(", "))
    };
    row![
        Plain: excerpt(&cost.name, 30),
        Accent: bar(cost.listing_tokens as f64 / most_tokens as f64, 12),
        Plain: cost.listing_tokens,
        Dim: with_commas(cost.body_tokens),
        Warning: cut_by,
    ]
}
