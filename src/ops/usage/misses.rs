//! Requests that a skill should perhaps have fired for. Each is only a suggestion.

use std::cmp::Reverse;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::counts::serialize_time;
use crate::analysis::agents::{self, Agent};
use crate::analysis::search::discover::{Entry, Finder};
use crate::analysis::search::terms;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::eval::usage::{History, How, Key, LoggedRequest, LoggedTurn, LoggedUse, Millis, Store};

/// Only so many of the latest requests are ranked.
const MAX_RANKED: usize = 500;
/// `discover` shows weaker matches, to someone who knows that they want a skill.
const MIN_SCORE: f64 = 0.3;
/// A short request fits many a skill by chance. A word of the skill's name counts double.
const MIN_SHARED_WORDS: usize = 3;
/// A skill that is typed later than this after a request is for something else.
const MAX_PAUSE: Millis = 30 * 60 * 1000;

#[derive(Clone, Serialize)]
pub struct Miss {
    pub skill: String,
    pub agent: Agent,
    #[serde(serialize_with = "serialize_time")]
    pub time: Option<Millis>,
    /// Its beginning.
    pub request: String,
    #[serde(flatten)]
    pub reason: Reason,
    /// What suggests it, in words.
    pub evidence: String,
    #[serde(skip)]
    pub turn: Key,
    #[serde(skip)]
    pub path: Option<Arc<Path>>,
}

#[derive(Clone, Serialize)]
#[serde(tag = "reason", content = "sibling", rename_all = "snake_case")]
pub enum Reason {
    Cut,
    Sibling(String),
    PassedOver,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cut => f.write_str("cut from the listing"),
            Self::Sibling(name) => write!(f, "taken by {name}"),
            Self::PassedOver => f.write_str("passed over"),
        }
    }
}

pub struct Search<'a> {
    history: &'a History,
    root: &'a Path,
    /// The project's skill that each logged name means.
    named: &'a FxHashMap<&'a str, &'a Arc<Skill>>,
    uses_by_conversation: FxHashMap<Key, Vec<&'a LoggedUse>>,
}

/// A skill, which may be none of the project's.
#[derive(Clone, Copy)]
struct Subject<'a> {
    name: &'a str,
    skill: Option<&'a Arc<Skill>>,
}

impl<'a> Search<'a> {
    pub fn new(
        history: &'a History,
        root: &'a Path,
        named: &'a FxHashMap<&'a str, &'a Arc<Skill>>,
    ) -> Self {
        let mut uses_by_conversation = FxHashMap::<_, Vec<_>>::default();
        for load in &history.uses {
            let conversation = history.turns[&load.turn].conversation;
            uses_by_conversation
                .entry(conversation)
                .or_default()
                .push(load);
        }
        Self {
            history,
            root,
            named,
            uses_by_conversation,
        }
    }

    /// The latest first. `skills` are those to rank.
    pub fn misses(&self, store: &Store, skills: &[&'a Arc<Skill>]) -> Result<Vec<Miss>> {
        let mut misses = self.typed_afterwards(store)?;
        for miss in self.fitting(store, skills)? {
            if !misses
                .iter()
                .any(|it| it.turn == miss.turn && it.path == miss.path)
            {
                misses.push(miss);
            }
        }
        misses.sort_by_key(|miss| Reverse(miss.time));
        Ok(misses)
    }

    fn typed_afterwards(&self, store: &Store) -> Result<Vec<Miss>> {
        let turns = &self.history.turns;
        let mut suspects = Vec::new();
        for load in self
            .history
            .uses
            .iter()
            .rev()
            .filter(|it| it.how == How::Typed)
            .take(MAX_RANKED)
        {
            let skill = self.named.get(&*load.skill).copied();
            let subject = Subject {
                name: &load.skill,
                skill,
            };
            if let Some(before) = turns[&load.turn].previous
                && let Some(turn) = turns.get(&before)
                && load.time - turn.time <= MAX_PAUSE
                && !self.was_loaded(subject, turn, before)
                // A skill that is never listed is one that only the user may load.
                && skill.map_or(self.is_listed(subject, turn) != Some(false), |it| !it.is_manual())
            {
                suspects.push((before, subject));
            }
        }
        let requests = store.requests(suspects.iter().map(|(turn, _)| *turn))?;
        let mut misses = Vec::new();
        for (turn, subject) in suspects {
            if let Some(request) = requests.get(&turn).filter(|it| !is_command(it)) {
                misses.push(self.miss(
                    subject,
                    turn,
                    request,
                    "the user typed the skill next".into(),
                ));
            }
        }
        Ok(misses)
    }

    fn fitting(&self, store: &Store, skills: &[&'a Arc<Skill>]) -> Result<Vec<Miss>> {
        if skills.is_empty() {
            return Ok(Vec::new());
        }
        let mut latest: Vec<_> = self
            .history
            .turns
            .iter()
            .map(|(key, turn)| (Reverse(turn.time), *key))
            .collect();
        if latest.len() > MAX_RANKED {
            latest.select_nth_unstable(MAX_RANKED);
            latest.truncate(MAX_RANKED);
        }
        // A model chooses by name and description.
        let entries = skills.iter().map(|skill| Entry {
            body: String::new(),
            ..Entry::of(skill)
        });
        let finder = Finder::new(entries.collect());
        let mut misses = Vec::new();
        for (key, request) in store.requests(latest.iter().map(|(_, key)| *key))? {
            let Some(best) = finder.find(&request.text, 1, None).pop() else {
                continue;
            };
            if best.score < MIN_SCORE || is_command(&request) {
                continue;
            }
            let Some(skill) = skills.iter().find(|it| *it.path == *Path::new(&best.path)) else {
                continue;
            };
            let subject = Subject {
                name: &skill.name,
                skill: Some(skill),
            };
            let turn = &self.history.turns[&key];
            let is_offered = self
                .is_listed(subject, turn)
                .unwrap_or_else(|| self.was_at_hand(skill, turn, &request));
            if is_offered
                && shared_words(&request.text, skill) >= MIN_SHARED_WORDS
                && !self.was_loaded(subject, turn, key)
            {
                misses.push(self.miss(subject, key, &request, format!("it fits by {}", best.why)));
            }
        }
        Ok(misses)
    }

    fn means(&self, logged: &str, subject: Subject) -> bool {
        match subject.skill {
            Some(skill) => self
                .named
                .get(logged)
                .is_some_and(|it| Arc::ptr_eq(it, skill)),
            None => logged == subject.name,
        }
    }

    /// `None` if the log does not say.
    fn is_listed(&self, subject: Subject, turn: &LoggedTurn) -> Option<bool> {
        let mut offers = self.history.listings[&turn.listing?].iter();
        Some(offers.any(|offer| self.means(&offer.name, subject)))
    }

    /// For an agent that logs no listing: it has loaded the skill before, or works where it lies.
    fn was_at_hand(&self, skill: &Arc<Skill>, turn: &LoggedTurn, request: &LoggedRequest) -> bool {
        let subject = Subject {
            name: &skill.name,
            skill: Some(skill),
        };
        let earlier = self
            .history
            .uses
            .iter()
            .take_while(|load| load.time <= turn.time);
        let mut own = earlier.filter(|load| load.how.is_use() && self.means(&load.skill, subject));
        (agents::is_in_project_folder(&skill.path)
            && Path::new(&request.folder).starts_with(self.root))
            || own.any(|load| self.history.turns[&load.turn].agent == turn.agent)
    }

    fn uses_around(&self, turn: &LoggedTurn) -> impl Iterator<Item = &'a LoggedUse> {
        self.uses_by_conversation
            .get(&turn.conversation)
            .into_iter()
            .flatten()
            .copied()
    }

    /// In this turn, or earlier in its conversation, after which the model still has it.
    fn was_loaded(&self, subject: Subject, turn: &LoggedTurn, key: Key) -> bool {
        self.uses_around(turn).any(|load| {
            let is_earlier = load.time < turn.time && load.how != How::Failed;
            (load.turn == key || is_earlier) && self.means(&load.skill, subject)
        })
    }

    fn miss(&self, subject: Subject, key: Key, request: &LoggedRequest, evidence: String) -> Miss {
        let turn = &self.history.turns[&key];
        let whole = subject.skill.map(|skill| &*skill.description);
        let is_cut = turn.listing.is_some_and(|listing| {
            let mut offers = self.history.listings[&listing].iter();
            let own = offers.find(|offer| self.means(&offer.name, subject));
            own.is_none_or(|offer| offer.is_cut(whole))
        });
        let sibling = self
            .uses_around(turn)
            .find(|load| load.turn == key && load.how.is_use());
        Miss {
            skill: subject.name.to_owned(),
            agent: turn.agent,
            time: Some(turn.time),
            request: request.text.clone(),
            reason: match sibling {
                _ if is_cut => Reason::Cut,
                Some(load) => Reason::Sibling(load.skill.clone()),
                None => Reason::PassedOver,
            },
            evidence,
            turn: key,
            path: subject.skill.map(|skill| skill.path.clone()),
        }
    }
}

/// With such a request the user chose, and not the model.
fn is_command(request: &LoggedRequest) -> bool {
    let first = request.text.split_whitespace().next().unwrap_or_default();
    first
        .strip_prefix(['/', '$'])
        .is_some_and(|name| !name.contains('/'))
}

fn shared_words(request: &str, skill: &Skill) -> usize {
    let in_name = terms::distinct_terms(&skill.name);
    let in_description = terms::distinct_terms(&Entry::of(skill).description);
    let mut shared = 0;
    for term in terms::distinct_terms(request) {
        if in_name.contains(&term) {
            shared += 2;
        } else if in_description.contains(&term) {
            shared += 1;
        }
    }
    shared
}
