//! Counts what became of each skill in each agent.

use std::collections::BTreeMap;

use jiff::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Serialize, Serializer};

use crate::analysis::agents::Agent;
use crate::analysis::skill::Skill;
use crate::eval::usage::{Ending, History, How, Key, LoggedUse, Millis};

/// One skill, under its logged name, in one agent.
#[derive(Clone, Serialize)]
pub struct AgentCounts {
    pub name: String,
    pub agent: Agent,
    /// The conversations that listed it. `None` if the logs that name it hold no listing.
    pub offered: Option<usize>,
    /// Those that listed it with its description cut or left out.
    pub cut: usize,
    /// The requests in those conversations, each of which paid for its entry.
    pub requests: usize,
    /// An estimate for that entry, as it was last listed.
    pub listing_tokens: usize,
    pub fired: usize,
    /// Those of `fired` that are inferred from a command.
    pub inferred: usize,
    /// The model read its file instead of loading it. That counts as no use.
    pub read: usize,
    pub typed: usize,
    pub failed: usize,
    /// The uses whose request ended that way.
    pub interrupted: usize,
    pub errors: usize,
    /// Of the replies from each load to the end of its request.
    pub tokens: Option<u64>,
    #[serde(serialize_with = "serialize_time")]
    pub last_used: Option<Millis>,
    /// Those that it is in.
    #[serde(skip)]
    pub listings: Vec<Key>,
}

pub fn serialize_time<S: Serializer>(
    time: &Option<Millis>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let time = time.and_then(|time| Timestamp::from_millisecond(time).ok());
    time.map(|time| time.to_string()).serialize(serializer)
}

/// The turns that had one listing in one agent.
#[derive(Default)]
pub struct ListingTurns {
    conversations: FxHashSet<Key>,
    pub times: Vec<Millis>,
    latest: Millis,
}

pub type Audiences = FxHashMap<(Key, Agent), ListingTurns>;

pub fn audiences(history: &History) -> Audiences {
    let mut audiences = Audiences::default();
    for turn in history.turns.values() {
        if let Some(listing) = turn.listing {
            let audience = audiences.entry((listing, turn.agent)).or_default();
            audience.conversations.insert(turn.conversation);
            audience.times.push(turn.time);
            audience.latest = audience.latest.max(turn.time);
        }
    }
    audiences
}

struct Tally {
    counts: AgentCounts,
    offered_in: FxHashSet<Key>,
    cut_in: FxHashSet<Key>,
}

/// By name, and then by agent. `skill_named` gives the project's skill that a logged name means.
pub fn of<'a>(
    history: &History,
    audiences: &Audiences,
    skill_named: impl Fn(&str) -> Option<&'a Skill>,
) -> Vec<AgentCounts> {
    let mut tallies = BTreeMap::<(&str, Agent), Tally>::new();
    let mut oldest_first: Vec<_> = audiences.iter().collect();
    oldest_first.sort_by_key(|(_, audience)| audience.latest);
    for (&(listing, agent), audience) in oldest_first {
        let mut seen = FxHashSet::default();
        for offer in history.listings[&listing]
            .iter()
            .filter(|it| seen.insert(&it.name))
        {
            let tally = tallies
                .entry((&offer.name, agent))
                .or_insert_with(|| Tally::new(&offer.name, agent));
            tally.offered_in.extend(&audience.conversations);
            if offer.is_cut(skill_named(&offer.name).map(|skill| &*skill.description)) {
                tally.cut_in.extend(&audience.conversations);
            }
            tally.counts.requests += audience.times.len();
            tally.counts.listing_tokens = offer.tokens();
            tally.counts.listings.push(listing);
        }
    }
    for load in &history.uses {
        let turn = &history.turns[&load.turn];
        let tally = tallies
            .entry((&load.skill, turn.agent))
            .or_insert_with(|| Tally::new(&load.skill, turn.agent));
        tally.counts.add(load, turn.ending);
        if turn.listing.is_some() {
            tally.counts.offered = Some(0);
        }
    }
    let mut all = Vec::new();
    for Tally {
        mut counts,
        offered_in,
        cut_in,
    } in tallies.into_values()
    {
        if !offered_in.is_empty() {
            counts.offered = Some(offered_in.len());
        }
        counts.cut = cut_in.len();
        all.push(counts);
    }
    all
}

impl Tally {
    fn new(name: &str, agent: Agent) -> Self {
        Self {
            counts: AgentCounts {
                name: name.to_owned(),
                agent,
                offered: None,
                cut: 0,
                requests: 0,
                listing_tokens: 0,
                fired: 0,
                inferred: 0,
                read: 0,
                typed: 0,
                failed: 0,
                interrupted: 0,
                errors: 0,
                tokens: None,
                last_used: None,
                listings: Vec::new(),
            },
            offered_in: FxHashSet::default(),
            cut_in: FxHashSet::default(),
        }
    }
}

impl AgentCounts {
    fn add(&mut self, load: &LoggedUse, ending: Option<Ending>) {
        match load.how {
            How::Fired => self.fired += 1,
            How::Inferred => {
                self.fired += 1;
                self.inferred += 1;
            }
            How::Read => self.read += 1,
            How::Typed => self.typed += 1,
            How::Failed => self.failed += 1,
        }
        if !load.how.is_use() {
            return;
        }
        self.last_used = self.last_used.max(Some(load.time));
        if let Some(tokens) = load.tokens {
            *self.tokens.get_or_insert(0) += u64::from(tokens);
        }
        match ending {
            Some(Ending::Interrupted) => self.interrupted += 1,
            Some(Ending::Error) => self.errors += 1,
            None => {}
        }
    }
}
