//! Which skills match the tree's filter, and in what order.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use regex::Regex;

use super::outline::Entry;
use crate::analysis::skill::{Scope, Skill};
use crate::base::disk::slashed;

/// The smallest is the best match. The fields count in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_inexact: bool,
    is_built_in: bool,
    name_score: Reverse<u32>,
    name_length: usize,
    scope: Scope,
    path_length: usize,
}

/// Fuzzy matches of the name, the best first; then skills whose path or description has every word.
/// It gives indices into `entries`, one for each skill.
pub fn matching_entries(entries: &[Entry], query: &str) -> Vec<usize> {
    let pattern = Pattern::parse(query, CaseMatching::Ignore, Normalization::Smart);
    let words: Vec<_> = query
        .split_whitespace()
        .filter_map(|word| Regex::new(&format!("(?i){}", regex::escape(word))).ok())
        .collect();
    let mut matcher = Matcher::default();
    let mut scratch = Vec::new();
    let mut matches = Vec::new();
    for (index, entry) in entries
        .iter()
        .enumerate()
        .filter(|(_, it)| it.is_first_place)
    {
        let skill = &entry.skill;
        let name = Utf32Str::new(&skill.name, &mut scratch);
        let name_score = match pattern.score(name, &mut matcher) {
            Some(score) => score,
            None if has_every_word(skill, &words) => 0,
            None => continue,
        };
        let rank = Rank {
            is_inexact: skill.name != query,
            is_built_in: skill.scope == Scope::Library,
            name_score: Reverse(name_score),
            name_length: skill.name.len(),
            scope: skill.scope,
            path_length: skill.path.as_os_str().len(),
        };
        matches.push((rank, index));
    }
    matches.sort_by_key(|(rank, _)| *rank);
    matches.into_iter().map(|(_, index)| index).collect()
}

fn has_every_word(skill: &Skill, words: &[Regex]) -> bool {
    words
        .iter()
        .all(|word| word.is_match(&skill.description) || word.is_match(&slashed(&skill.path)))
}
