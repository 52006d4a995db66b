//! Sorts the active middleware by the `$order` rules, among six fixed markers.
//!
//! This is a topological sort. Where the rules leave a choice, the key that appeared first in the
//! chain goes first.

use std::collections::{BTreeSet, HashMap};

use super::{Origin, Step};
use crate::analysis::project::library;
use crate::base::diagnostic::{Diagnostic, rules};

/// The points of a run that a rule can name, in order. The skill's body runs at `$execute`.
pub const MARKERS: [&str; 6] = [
    "$pre-configure",
    "$configure",
    POST_CONFIGURE,
    PRE_EXECUTE,
    EXECUTE,
    "$post-execute",
];
const POST_CONFIGURE: &str = "$post-configure";
const PRE_EXECUTE: &str = "$pre-execute";
const EXECUTE: &str = "$execute";

/// The middleware and markers that one middleware must run before, and after.
#[derive(Clone, Debug)]
pub struct OrderRule {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub origin: Origin,
}

impl OrderRule {
    fn names_a_marker(&self) -> bool {
        let mut names = self.before.iter().chain(&self.after);
        names.any(|name| MARKERS.contains(&name.as_str()))
    }
}

/// Gives the steps in the order in which they run, each with the reasons for its place. A cycle is
/// a fault, and the steps that it holds up come last.
pub fn sort(
    mut steps: Vec<Step>,
    order_rules: &HashMap<String, OrderRule>,
    faults: &mut Vec<Diagnostic>,
) -> Vec<Step> {
    let graph = Graph::new(&mut steps, order_rules);
    let mut order = graph.sort(&mut steps);
    if order.len() < graph.names.len() {
        let nodes = 0..graph.names.len();
        let stuck: Vec<_> = nodes.filter(|node| !order.contains(node)).collect();
        faults.extend(graph.cycle_fault(&stuck));
        order.extend(stuck);
    }
    graph.add_rules_to_reasons(&mut steps);

    let mut sorted = Vec::new();
    let mut after_body = false;
    for node in order {
        if let Some(step) = steps.get(node) {
            sorted.push(Step {
                after_body,
                ..step.clone()
            });
        } else if graph.names[node] == EXECUTE {
            after_body = true;
        }
    }
    sorted
}

/// An index into [`Graph::names`]. For a middleware, it is also the index of its step.
type NodeId = usize;

struct Graph<'a> {
    /// The middleware, in order of first appearance, and then the markers.
    names: Vec<String>,
    edges: Vec<Edge<'a>>,
}

/// `first` runs before `then`.
struct Edge<'a> {
    first: NodeId,
    then: NodeId,
    /// `None` between two markers, and for the default place of a middleware.
    cause: Option<Cause<'a>>,
}

/// The rule that asks for an edge, and the middleware whose rule it is.
#[derive(Clone, Copy)]
struct Cause<'a> {
    owner: NodeId,
    rule: &'a OrderRule,
}

impl<'a> Graph<'a> {
    fn new(steps: &mut [Step], order_rules: &'a HashMap<String, OrderRule>) -> Self {
        let middleware = steps.iter().map(|step| step.skill.name.clone());
        let mut graph = Self {
            names: middleware.chain(MARKERS.map(String::from)).collect(),
            edges: Vec::new(),
        };
        for marker in steps.len()..graph.names.len() - 1 {
            graph.add_edge(marker, marker + 1, None);
        }
        let post_configure = graph.marker(POST_CONFIGURE);
        let pre_execute = graph.marker(PRE_EXECUTE);
        for (node, step) in steps.iter_mut().enumerate() {
            let rule = order_rules.get(&step.skill.name);
            if let Some(rule) = rule {
                graph.add_rule(node, rule);
            }
            if !rule.is_some_and(OrderRule::names_a_marker) {
                graph.add_edge(post_configure, node, None);
                graph.add_edge(node, pre_execute, None);
                let reason =
                    "it names no marker, so it runs between $post-configure and $pre-execute";
                step.reasons.push(reason.into());
            }
        }
        graph
    }

    /// A rule may name middleware that is not active, which adds nothing.
    fn add_rule(&mut self, owner: NodeId, rule: &'a OrderRule) {
        let cause = Some(Cause { owner, rule });
        for name in &rule.before {
            if let Some(other) = self.node(name) {
                self.add_edge(owner, other, cause);
            }
        }
        for name in &rule.after {
            if let Some(other) = self.node(name) {
                self.add_edge(other, owner, cause);
            }
        }
    }

    fn add_edge(&mut self, first: NodeId, then: NodeId, cause: Option<Cause<'a>>) {
        self.edges.push(Edge { first, then, cause });
    }

    fn node(&self, name: &str) -> Option<NodeId> {
        self.names.iter().position(|known| known == name)
    }

    fn marker(&self, name: &str) -> NodeId {
        let node = self.names.iter().rposition(|known| known == name);
        node.expect("every marker is a node")
    }

    /// The nodes in order, without those that a cycle holds up. Notes each tie among the steps.
    fn sort(&self, steps: &mut [Step]) -> Vec<NodeId> {
        let mut waiting_on = vec![0; self.names.len()];
        for edge in &self.edges {
            waiting_on[edge.then] += 1;
        }
        let nodes = 0..self.names.len();
        let mut ready: BTreeSet<_> = nodes.filter(|&node| waiting_on[node] == 0).collect();
        let mut order = Vec::new();
        while let Some(next) = ready.pop_first() {
            if let Some(&tied) = ready.first()
                && tied < steps.len()
            {
                steps[next].reasons.push(format!(
                    "ahead of {}, because its key appears earlier in the chain",
                    self.names[tied]
                ));
            }
            order.push(next);
            for edge in self.edges.iter().filter(|edge| edge.first == next) {
                waiting_on[edge.then] -= 1;
                if waiting_on[edge.then] == 0 {
                    ready.insert(edge.then);
                }
            }
        }
        order
    }

    /// Puts the rules that bear on each step ahead of its other reasons.
    fn add_rules_to_reasons(&self, steps: &mut [Step]) {
        for edge in self.edges.iter().rev() {
            let Some(Cause { rule, .. }) = edge.cause else {
                continue;
            };
            let reason = |side: &str, other: NodeId| {
                format!("{side} {}, by $order in {}", self.names[other], rule.origin)
            };
            if let Some(step) = steps.get_mut(edge.first) {
                step.reasons.insert(0, reason("before", edge.then));
            }
            if let Some(step) = steps.get_mut(edge.then) {
                step.reasons.insert(0, reason("after", edge.first));
            }
        }
    }

    /// The edges of one cycle, in order. Every stuck node waits for another, so walking backwards
    /// from one must come round.
    fn find_cycle(&self, stuck: &[NodeId]) -> Option<Vec<&Edge<'a>>> {
        let mut walked: Vec<&Edge> = Vec::new();
        let mut current = *stuck.first()?;
        loop {
            if let Some(start) = walked.iter().position(|edge| edge.then == current) {
                return Some(walked.drain(start..).rev().collect());
            }
            let mut edges = self.edges.iter();
            let edge = edges.find(|edge| edge.then == current && stuck.contains(&edge.first))?;
            current = edge.first;
            walked.push(edge);
        }
    }

    fn cycle_fault(&self, stuck: &[NodeId]) -> Option<Diagnostic> {
        let cycle = self.find_cycle(stuck)?;
        let mut shown: Vec<&str> = cycle.iter().map(|edge| &*self.names[edge.first]).collect();
        shown.push(shown[0]);

        // Blame a rule that the user can edit, if there is one.
        let caused = cycle.iter().filter_map(|edge| Some((edge, edge.cause?)));
        let (edge, Cause { owner, rule }) =
            caused.max_by_key(|(_, cause)| !cause.rule.origin.path.starts_with(library::ROOT))?;
        let is_before = edge.first == owner && rule.before.contains(&self.names[edge.then]);
        let side = if is_before { "before" } else { "after" };
        let other = if is_before { edge.then } else { edge.first };

        let mut message = format!(
            "`$order` goes round in a cycle: {}; take `{}` out of `$order.{}.{side}`",
            shown.join(" → "),
            self.names[other],
            self.names[owner]
        );
        if let Some(name) = cycle.iter().find_map(|edge| self.placed_by_default(edge)) {
            message += &format!(", or name a marker in the rule for `{name}`");
        }
        let Origin { path, at, .. } = &rule.origin;
        Some(Diagnostic::new(&rules::ORDER_CYCLE, path, *at, message))
    }

    /// The middleware, if this edge is one of those that give it its default place.
    fn placed_by_default(&self, edge: &Edge) -> Option<&str> {
        // Middleware is numbered before the markers.
        let name = &self.names[edge.first.min(edge.then)];
        if edge.cause.is_some() || name.starts_with('$') {
            return None;
        }
        Some(name)
    }
}
