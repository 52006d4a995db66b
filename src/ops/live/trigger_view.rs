//! A skill's trigger queries while its description is being typed: which of them, and of its
//! siblings', the edit may move from one skill to another. It goes by words, and calls no model.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use crate::analysis::agents::claude_code::offered_description;
use crate::analysis::cases;
use crate::analysis::cases::queries::{self, Query};
use crate::analysis::check::catalogue;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::eval::state::CaseCounts;
use crate::eval::triggers::{self, ListedSkill, WordMatcher, recorded};

#[derive(Clone, Default)]
pub struct TriggerView {
    /// How the saved skill's queries stand, if they have been recorded.
    pub recorded: Option<CaseCounts>,
    /// How many queries were weighed. `None` while the description is as it is saved.
    pub weighed: Option<usize>,
    /// Those for the worse come first.
    pub shifts: Vec<Shift>,
}

/// A request that the edited skill would gain or lose.
#[derive(Clone)]
pub struct Shift {
    pub query: String,
    pub is_gained: bool,
    /// The skill that would have it instead, or that had it.
    pub other: Option<String>,
    pub is_for_the_better: bool,
}

/// Keeps the siblings' queries between keys, since reading them is most of the work.
#[derive(Default)]
pub struct TriggerViewer {
    before_edit: Option<BeforeEdit>,
}

struct BeforeEdit {
    saved: Arc<Skill>,
    listed: Vec<ListedSkill>,
    queries: Vec<WeighedQuery>,
}

struct WeighedQuery {
    text: String,
    /// Whether it should go to the edited skill.
    is_ours: bool,
    winner: Option<String>,
}

impl TriggerViewer {
    /// `snapshot` is the project as it is saved.
    pub fn view(&mut self, snapshot: &Snapshot, saved: &Arc<Skill>, edited: &Skill) -> TriggerView {
        let mut view = TriggerView::default();
        if snapshot.has_file(&recorded::path(saved)) {
            let report = triggers::replay(snapshot, saved, &queries_of(snapshot, saved));
            view.recorded = report.ok().map(|report| report.counts());
        }
        let description = offered_description(edited);
        if edited.broken.is_some() || description == offered_description(saved) {
            self.before_edit = None;
            return view;
        }
        self.before_edit
            .take_if(|known| !Arc::ptr_eq(&known.saved, saved));
        let before = self
            .before_edit
            .get_or_insert_with(|| BeforeEdit::new(snapshot, saved));

        let mut listed = before.listed.clone();
        for skill in listed.iter_mut().filter(|skill| skill.name == saved.name) {
            skill.description.clone_from(&description);
        }
        let matcher = WordMatcher::new(&listed);
        let ours = Some(saved.name.as_str());
        for query in &before.queries {
            let was = query.winner.as_deref();
            let now = matcher.best_for(&query.text);
            let is_gained = now == ours;
            if is_gained != (was == ours) {
                view.shifts.push(Shift {
                    query: query.text.clone(),
                    is_gained,
                    other: if is_gained { was } else { now }.map(str::to_owned),
                    is_for_the_better: is_gained == query.is_ours,
                });
            }
        }
        view.shifts.sort_by_key(|shift| shift.is_for_the_better);
        view.weighed = Some(before.queries.len());
        view
    }
}

impl BeforeEdit {
    fn new(snapshot: &Snapshot, saved: &Arc<Skill>) -> Self {
        let listed = triggers::listed_skills(snapshot, saved);
        let mut siblings = catalogue::listed_with(snapshot, saved);
        siblings.retain(|sibling| sibling.path != saved.path);
        let of_siblings: Vec<_> = siblings
            .par_iter()
            .flat_map_iter(|sibling| queries_of(snapshot, sibling))
            .filter(|query| query.should_trigger)
            .map(|query| Query::new(query.query, false))
            .collect();
        let matcher = WordMatcher::new(&listed);
        let mut seen = HashSet::new();
        let mut queries = Vec::new();
        for query in queries_of(snapshot, saved).into_iter().chain(of_siblings) {
            if seen.insert(query.query.clone()) {
                queries.push(WeighedQuery {
                    winner: matcher.best_for(&query.query).map(str::to_owned),
                    is_ours: query.should_trigger,
                    text: query.query,
                });
            }
        }
        Self {
            saved: saved.clone(),
            listed,
            queries,
        }
    }
}

/// The Tests screen reports a file of them that cannot be read.
fn queries_of(snapshot: &Snapshot, skill: &Skill) -> Vec<Query> {
    queries::of(snapshot, skill, &cases::of(snapshot, skill)).unwrap_or_default()
}
