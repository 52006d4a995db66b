//! Sorts the active middleware among the six markers.

use std::collections::{BTreeSet, HashMap};

use super::{Origin, Step};
use crate::base::diagnostic::{Diagnostic, rules};

pub const MARKERS: [&str; 6] = [
    "$pre-configure",
    "$configure",
    "$post-configure",
    "$pre-execute",
    "$execute",
    "$post-execute",
];

#[derive(Clone, Debug)]
pub struct Rule {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub origin: Origin,
}

/// `first` runs before `then`. Nodes are the keys, in order of first appearance, and then the markers.
struct Edge<'a> {
    first: usize,
    then: usize,
    /// The key whose rule asks for it.
    asked_by: Option<(usize, &'a Rule)>,
}

pub fn sort(
    mut steps: Vec<Step>,
    rules: &HashMap<String, Rule>,
    faults: &mut Vec<Diagnostic>,
) -> Vec<Step> {
    let keys = steps.len();
    let names: Vec<String> = steps
        .iter()
        .map(|step| step.skill.name.clone())
        .chain(MARKERS.map(String::from))
        .collect();
    let node = |name: &str| names.iter().position(|known| known == name);
    let [.., post_configure, pre_execute, execute, _] =
        std::array::from_fn::<_, 6, _>(|i| keys + i);

    let mut edges: Vec<_> = (keys..keys + 5)
        .map(|first| Edge {
            first,
            then: first + 1,
            asked_by: None,
        })
        .collect();
    for (key, step) in steps.iter_mut().enumerate() {
        let rule = rules.get(&names[key]);
        if let Some(rule) = rule {
            let asked_by = Some((key, rule));
            edges.extend(
                rule.before
                    .iter()
                    .filter_map(|name| node(name))
                    .map(|then| Edge {
                        first: key,
                        then,
                        asked_by,
                    }),
            );
            edges.extend(
                rule.after
                    .iter()
                    .filter_map(|name| node(name))
                    .map(|first| Edge {
                        first,
                        then: key,
                        asked_by,
                    }),
            );
        }
        if !rule.is_some_and(|rule| {
            rule.before
                .iter()
                .chain(&rule.after)
                .any(|name| MARKERS.contains(&name.as_str()))
        }) {
            edges.extend(
                [(post_configure, key), (key, pre_execute)].map(|(first, then)| Edge {
                    first,
                    then,
                    asked_by: None,
                }),
            );
            step.reasons.push(
                "it names no marker, so it runs between $post-configure and $pre-execute".into(),
            );
        }
    }

    let mut waiting_on = vec![0; names.len()];
    edges.iter().for_each(|edge| waiting_on[edge.then] += 1);
    let mut ready: BTreeSet<_> = (0..names.len()).filter(|&n| waiting_on[n] == 0).collect();
    let mut sorted = Vec::new();
    while let Some(next) = ready.pop_first() {
        if let Some(&tied) = ready.first().filter(|&&tied| tied < keys) {
            steps[next].reasons.push(format!(
                "ahead of {}, because its key appears earlier in the chain",
                names[tied]
            ));
        }
        sorted.push(next);
        for edge in edges.iter().filter(|edge| edge.first == next) {
            waiting_on[edge.then] -= 1;
            if waiting_on[edge.then] == 0 {
                ready.insert(edge.then);
            }
        }
    }
    if sorted.len() < names.len() {
        faults.extend(cycle(&edges, &names, &waiting_on));
        sorted.extend((0..names.len()).filter(|&n| waiting_on[n] > 0));
    }

    for edge in edges.iter().rev() {
        let Some((_, rule)) = edge.asked_by else {
            continue;
        };
        for (key, relation, other) in [
            (edge.first, "before", edge.then),
            (edge.then, "after", edge.first),
        ] {
            if let Some(step) = steps.get_mut(key) {
                step.reasons.insert(
                    0,
                    format!("{relation} {}, by $order in {}", names[other], rule.origin),
                );
            }
        }
    }
    let body = sorted.iter().position(|&n| n == execute);
    let placed = sorted.iter().enumerate().filter_map(|(place, &n)| {
        Some(Step {
            after_body: Some(place) > body,
            ..steps.get(n)?.clone()
        })
    });
    placed.collect()
}

/// Every node that still waits has a waiting predecessor, so walking backwards must come round.
fn cycle(edges: &[Edge], names: &[String], waiting_on: &[usize]) -> Option<Diagnostic> {
    let mut path: Vec<&Edge> = Vec::new();
    let mut current = waiting_on.iter().position(|&count| count > 0)?;
    let start = loop {
        if let Some(start) = path.iter().position(|edge| edge.then == current) {
            break start;
        }
        let edge = edges
            .iter()
            .find(|edge| edge.then == current && waiting_on[edge.first] > 0)?;
        current = edge.first;
        path.push(edge);
    };
    let ring: Vec<_> = path[start..].iter().copied().rev().collect();
    let shown: Vec<_> = ring
        .iter()
        .map(|edge| edge.first)
        .chain([ring[0].first])
        .map(|n| names[n].as_str())
        .collect();
    // Blame a rule that the user can edit.
    let asked = ring.iter().filter_map(|edge| Some((edge, edge.asked_by?)));
    let (edge, (key, rule)) = asked.max_by_key(|(_, (_, rule))| {
        !rule
            .origin
            .path
            .starts_with(crate::analysis::project::library::ROOT)
    })?;
    let (side, other) = if edge.first == key && rule.before.contains(&names[edge.then]) {
        ("before", edge.then)
    } else {
        ("after", edge.first)
    };
    let is_unplaced = |edge: &&Edge| {
        edge.asked_by.is_none() && !names[edge.first.min(edge.then)].starts_with('$')
    };
    let or_place = ring.iter().copied().find(is_unplaced).map(|edge| {
        format!(
            ", or name a marker in the rule for `{}`",
            names[edge.first.min(edge.then)]
        )
    });
    let mend = format!(
        "take `{}` out of `$order.{}.{side}`{}",
        names[other],
        names[key],
        or_place.unwrap_or_default()
    );
    Some(Diagnostic::new(
        &rules::ORDER_CYCLE,
        &rule.origin.path,
        rule.origin.at,
        format!(
            "`$order` goes round in a cycle: {}; {mend}",
            shown.join(" → ")
        ),
    ))
}
