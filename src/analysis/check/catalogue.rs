//! The skills taken together: descriptions that compete, and what listing them all costs.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::analysis::project::Snapshot;
use crate::analysis::search::terms::{self, Term};
use crate::analysis::skill::{Kind, Skill};
use crate::base::diagnostic::{Diagnostic, rules};
use crate::base::doc::{Doc, Tone, bar, row};
use crate::base::text::{count, grouped, tokens};

/// The share of their words that two descriptions must have in common.
const ALIKE: f32 = 0.75;

/// An agent, the characters of its listing, and of one entry. Claude Code's is 1% of a 200,000-token context.
const LISTINGS: [(&str, usize, usize); 2] = [("claude-code", 8000, 1536), ("codex", 8000, 1024)];

/// The skills that hold their name and that an agent would list.
pub fn listed(snapshot: &Snapshot) -> Vec<&Arc<Skill>> {
    snapshot
        .skills()
        .filter(|skill| skill.is_listed() && snapshot.shadowed_by(skill).is_none())
        .collect()
}

/// Two sets that alike must share one of their rarest few words, so only those are indexed.
pub fn competing(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let skills = listed(snapshot);
    let mut sets: Vec<Vec<Term>> = skills
        .par_iter()
        .map(|skill| terms::distinct_terms(&skill.description))
        .collect();
    let mut uses = FxHashMap::<Term, usize>::default();
    sets.iter()
        .flatten()
        .for_each(|term| *uses.entry(*term).or_default() += 1);
    sets.par_iter_mut()
        .for_each(|set| set.sort_by_cached_key(|term| (uses[term], *term)));
    let (mut index, mut found) = (FxHashMap::<Term, Vec<usize>>::default(), Vec::new());
    for (number, set) in sets.iter().enumerate().filter(|(_, set)| set.len() >= 4) {
        let rarest = &set[..set.len() + 1 - (set.len() as f32 * ALIKE).ceil() as usize];
        let is_alike = |other: &&usize| {
            let shared = sets[**other]
                .iter()
                .filter(|term| set.contains(term))
                .count();
            shared as f32 >= ALIKE * (set.len() + sets[**other].len() - shared) as f32
        };
        match rarest
            .iter()
            .filter_map(|term| index.get(term))
            .flatten()
            .find(is_alike)
        {
            Some(&other) => {
                let (skill, message) = (
                    skills[number],
                    format!(
                        "this description is much like that of `{}`, so they compete for the same requests",
                        skills[other].name
                    ),
                );
                found.push(Diagnostic::new(
                    &rules::COMPETING,
                    &skill.path,
                    skill.place_of("description"),
                    message,
                ));
            }
            None => rarest
                .iter()
                .for_each(|term| index.entry(*term).or_default().push(number)),
        }
    }
    found
}

#[derive(Serialize)]
pub struct Cost {
    pub name: String,
    /// Paid in every request, whether or not the skill is used.
    pub listing_tokens: usize,
    /// Paid when it is loaded.
    pub body_tokens: usize,
    /// The agents whose listing would cut this description, taking the skills by name.
    pub cut_by: Vec<&'static str>,
}

/// Code skills cost nothing, since other agents cannot take them.
pub fn costs(snapshot: &Snapshot) -> Vec<Cost> {
    let by_name: BTreeMap<_, _> = listed(snapshot)
        .into_iter()
        .filter(|skill| skill.kind() == Kind::Markdown)
        .map(|skill| (&skill.name, skill))
        .collect();
    let mut used = [0; LISTINGS.len()];
    let cost = |skill: &Arc<Skill>| {
        let (length, mut cut_by) = (skill.description.chars().count(), Vec::new());
        for ((agent, whole, each), used) in LISTINGS.into_iter().zip(&mut used) {
            *used += skill.name.len() + length.min(each) + 4;
            cut_by.extend((length > each || *used > whole).then_some(agent));
        }
        Cost {
            name: skill.name.clone(),
            listing_tokens: tokens(&skill.name) + tokens(&skill.description),
            body_tokens: tokens(skill.body()),
            cut_by,
        }
    };
    by_name.into_values().map(cost).collect()
}

pub fn doc(snapshot: &Snapshot) -> Doc {
    let (mut costs, mut doc) = (costs(snapshot), Doc::default());
    costs.sort_by_key(|cost| std::cmp::Reverse(cost.listing_tokens));
    let total: usize = costs.iter().map(|cost| cost.listing_tokens).sum();
    doc.heading(format!(
        "Listing {} costs about {} tokens in every request",
        count(costs.len(), "skill"),
        grouped(total)
    ));
    doc.table(LISTINGS.map(|(agent, whole, _)| {
        let cut = costs.iter().filter(|cost| cost.cut_by.contains(&agent)).count();
        row![Plain: agent, [if cut > 0 { Tone::Warning } else { Tone::Good }]: bar(total as f64 * 4.0 / whole as f64, 20), Dim: format!("{}% of its budget; {cut} cut", total * 400 / whole)]
    }));
    let longest = costs.first().map_or(1, |cost| cost.listing_tokens.max(1)) as f64;
    doc.section("Estimated tokens: listed, and loaded", costs.iter().map(|cost| {
        let cut = if cost.cut_by.is_empty() { String::new() } else { format!("cut by {}", cost.cut_by.join(", ")) };
        row![Plain: crate::base::text::excerpt(&cost.name, 30), Accent: bar(cost.listing_tokens as f64 / longest, 12), Plain: cost.listing_tokens, Dim: grouped(cost.body_tokens), Warning: cut]
    }));
    doc.section(
        "Competing descriptions",
        competing(snapshot).iter().map(|found| row![Plain: found]),
    );
    doc
}
