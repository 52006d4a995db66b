//! Puts the counts, the misses and the timeline of each skill together.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::counts::{self, AgentCounts};
use super::misses::{Miss, Search};
use super::timeline::{Span, Timeline, TimelineInput};
use crate::analysis::agents::Agent;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::failure::Result;
use crate::base::git::Commit;
use crate::eval::usage::{
    Coverage, Ending, History, How, Key, LoggedUse, Millis, Store, opening_of,
};

/// Of one skill, only so many of the latest uses are listed.
const MAX_OCCASIONS: usize = 100;
/// A body with one of these differs from load to load without an edit.
const FILLED_AT_LOAD: [&str; 3] = ["!`", "```!", "${CLAUDE_"];

pub struct Request {
    pub since: Millis,
    pub detail: Detail,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Counts,
    /// With each skill's latest uses, and its edits in git.
    Full,
}

pub struct Report {
    /// Every skill in any log, the most used first.
    pub skills: Vec<SkillUsage>,
    /// The project's skills that no log names.
    pub unseen: Vec<Arc<Skill>>,
    pub coverage: Vec<Coverage>,
    /// Each names a file that could not be read, and why.
    pub problems: Vec<String>,
    pub span: Span,
    by_path: HashMap<Arc<Path>, usize>,
}

pub struct SkillUsage {
    pub name: String,
    /// `None` if it is not the project's.
    pub skill: Option<Arc<Skill>>,
    pub agents: Vec<AgentCounts>,
    /// Both the latest first.
    pub misses: Vec<Miss>,
    pub occasions: Vec<SkillLoad>,
    pub timeline: Timeline,
}

/// One time that a skill was loaded, or was asked for.
#[derive(Clone)]
pub struct SkillLoad {
    pub turn: Key,
    pub agent: Agent,
    pub time: Millis,
    pub how: How,
    pub ending: Option<Ending>,
    /// Its beginning. `None` for a subagent's, and once the log is gone.
    pub request: Option<String>,
}

impl Report {
    pub(super) fn of(
        store: &Store,
        snapshot: &Snapshot,
        request: &Request,
        problems: Vec<String>,
    ) -> Result<Self> {
        let own = own_skills(snapshot);
        let history = store.history(request.since, &openings(&own))?;
        let named = skills_by_logged_name(snapshot, &history);
        let audiences = counts::audiences(&history);
        let first = history.turns.values().map(|turn| turn.time).min();
        let now = jiff::Timestamp::now().as_millisecond();
        let span = Span::reaching_back_to(first.unwrap_or(now), now);

        // A skill may be logged under several names, such as with and without its plugin's.
        let mut skills = IndexMap::<Identity, SkillUsage>::new();
        let identity = |name: &str| match named.get(name) {
            Some(skill) => Identity::Own(skill.path.clone()),
            None => Identity::Other(name.to_owned()),
        };
        for counts in counts::of(&history, &audiences, |name| {
            named.get(name).map(|it| &***it)
        }) {
            let new = || SkillUsage::new(&counts.name, named.get(&*counts.name).copied());
            skills
                .entry(identity(&counts.name))
                .or_insert_with(new)
                .agents
                .push(counts);
        }
        let mut rankable = own.clone();
        rankable.retain(|skill| !skill.is_manual());
        for miss in Search::new(&history, snapshot.root(), &named).misses(store, &rankable)? {
            let skill = miss.path.as_ref().and_then(|path| snapshot.at(path));
            let identity = miss
                .path
                .clone()
                .map_or_else(|| identity(&miss.skill), Identity::Own);
            skills
                .entry(identity)
                .or_insert_with(|| SkillUsage::new(&miss.skill, skill))
                .misses
                .push(miss);
        }

        let mut uses = HashMap::<Identity, Vec<&LoggedUse>>::new();
        for load in &history.uses {
            uses.entry(identity(&load.skill)).or_default().push(load);
        }
        let mut commits = HashMap::new();
        if request.detail == Detail::Full {
            // Outside a repository there are only the edits that the logs show.
            commits = Commit::times_of_changes(snapshot.root(), "*SKILL.md", span.start)
                .unwrap_or_default();
        }
        for (identity, usage) in &mut skills {
            let uses = uses.get(identity).map_or(&[][..], Vec::as_slice);
            let committed = usage
                .skill
                .as_ref()
                .and_then(|skill| commits.remove(&*skill.path));
            let edits = edits(
                &history,
                uses,
                usage.skill.as_deref(),
                committed.unwrap_or_default(),
            );
            let input = TimelineInput {
                uses,
                agents: &usage.agents,
                audiences: &audiences,
            };
            usage.timeline = Timeline::of(span, &input, edits);
            if request.detail == Detail::Full {
                usage.occasions = occasions(store, &history, uses)?;
            }
        }

        let is_unseen =
            |skill: &&Arc<Skill>| !skills.contains_key(&Identity::Own(skill.path.clone()));
        let unseen = own.into_iter().filter(is_unseen).cloned().collect();
        let mut skills: Vec<_> = skills.into_values().collect();
        skills.sort_by_key(|usage| Reverse(usage.uses()));
        let paths = skills
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((it.skill.as_ref()?.path.clone(), index)));
        Ok(Self {
            by_path: paths.collect(),
            skills,
            unseen,
            coverage: store.coverage()?,
            problems,
            span,
        })
    }

    pub fn of_skill(&self, path: &Path) -> Option<&SkillUsage> {
        Some(&self.skills[*self.by_path.get(path)?])
    }

    pub fn of_project(&self) -> impl Iterator<Item = &SkillUsage> {
        self.skills.iter().filter(|usage| usage.skill.is_some())
    }

    /// Whether nothing could be read of some agent that has logs.
    pub fn is_incomplete(&self) -> bool {
        let is_unread = |it: &Coverage| it.not_understood.len() >= it.logs;
        !self.problems.is_empty() || self.coverage.iter().any(is_unread)
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Own(Arc<Path>),
    Other(String),
}

impl SkillUsage {
    fn new(name: &str, skill: Option<&Arc<Skill>>) -> Self {
        Self {
            name: skill.map_or(name, |skill| &skill.name).to_owned(),
            skill: skill.cloned(),
            agents: Vec::new(),
            misses: Vec::new(),
            occasions: Vec::new(),
            timeline: Timeline::default(),
        }
    }

    /// Over all agents.
    pub fn total(&self, of: fn(&AgentCounts) -> usize) -> usize {
        self.agents.iter().map(of).sum()
    }

    pub fn uses(&self) -> usize {
        self.total(|it| it.fired + it.typed)
    }

    pub fn last_used(&self) -> Option<Millis> {
        self.agents
            .iter()
            .filter_map(|counts| counts.last_used)
            .max()
    }

    /// It costs context in every request, and nobody has loaded it.
    pub fn never_fires(&self) -> bool {
        self.uses() == 0 && self.total(|it| it.requests) > 0
    }

    pub fn is_only_typed(&self) -> bool {
        let is_meant_to_be = self.skill.as_ref().is_some_and(|skill| skill.is_manual());
        self.uses() > 0 && self.total(|it| it.fired) == 0 && !is_meant_to_be
    }
}

/// Those that an agent could load, each once.
fn own_skills(snapshot: &Snapshot) -> Vec<&Arc<Skill>> {
    let is_own = |skill: &&Arc<Skill>| {
        skill.kind() == Kind::Markdown
            && skill.role.is_none()
            && snapshot.shadowed_by(skill).is_none()
    };
    snapshot.skills().filter(is_own).collect()
}

/// The skills that can be told by how their bodies begin.
fn openings<'a>(skills: &[&'a Arc<Skill>]) -> HashMap<Key, &'a str> {
    /// A shorter body could be anyone's request.
    const MIN_BODY_BYTES: usize = 20;
    let mut names = HashMap::<_, Vec<&str>>::new();
    for skill in skills
        .iter()
        .filter(|skill| skill.body().trim().len() >= MIN_BODY_BYTES)
    {
        names
            .entry(opening_of(skill.body()))
            .or_default()
            .push(&skill.name);
    }
    names.retain(|_, names| names.len() == 1);
    names
        .into_iter()
        .map(|(opening, names)| (opening, names[0]))
        .collect()
}

/// Claude Code names a skill after its folder, and the others by its `name`.
fn skills_by_logged_name<'a>(
    snapshot: &'a Snapshot,
    history: &'a History,
) -> FxHashMap<&'a str, &'a Arc<Skill>> {
    let renamed = snapshot
        .skills()
        .filter(|skill| skill.name != skill.implied_name);
    let by_folder: HashMap<_, _> = renamed.map(|skill| (&*skill.implied_name, skill)).collect();
    let by_folder = |logged: &str| match logged.split_once(':') {
        Some((plugin, folder)) => {
            let skill = *by_folder.get(folder)?;
            snapshot.by_qualified_name(&format!("{plugin}:{}", skill.name))
        }
        None => by_folder.get(logged).copied(),
    };
    let offers = history.listings.values().flat_map(|offers| offers.iter());
    let mut names: rustc_hash::FxHashSet<&str> = offers.map(|offer| &*offer.name).collect();
    names.extend(history.uses.iter().map(|load| &*load.skill));
    let mut named = FxHashMap::default();
    for name in names {
        named.extend(
            snapshot
                .by_qualified_name(name)
                .or_else(|| by_folder(name))
                .map(|skill| (name, skill)),
        );
    }
    named
}

/// The commits, and each load whose text differs from the one before it with no commit between.
fn edits(
    history: &History,
    uses: &[&LoggedUse],
    skill: Option<&Skill>,
    mut edits: Vec<Millis>,
) -> Vec<Millis> {
    if skill.is_some_and(|skill| {
        FILLED_AT_LOAD
            .iter()
            .any(|mark| skill.body().contains(mark))
    }) {
        return edits;
    }
    // Each agent wraps the text in its own way.
    let mut latest = std::collections::BTreeMap::<Agent, &LoggedUse>::new();
    for load in uses.iter().filter(|load| load.version.is_some()) {
        let turn = &history.turns[&load.turn];
        if let Some(before) = latest.insert(turn.agent, load)
            && before.version != load.version
            && !edits
                .iter()
                .any(|time| (before.time..=load.time).contains(time))
        {
            edits.push(turn.time);
        }
    }
    edits
}

fn occasions(store: &Store, history: &History, uses: &[&LoggedUse]) -> Result<Vec<SkillLoad>> {
    let latest = uses.iter().rev().take(MAX_OCCASIONS);
    let requests = store.requests(latest.clone().map(|load| load.turn))?;
    let occasion = |load: &&LoggedUse| {
        let turn = &history.turns[&load.turn];
        SkillLoad {
            turn: load.turn,
            agent: turn.agent,
            time: load.time,
            how: load.how,
            ending: turn.ending,
            request: requests.get(&load.turn).map(|request| request.text.clone()),
        }
    };
    Ok(latest.map(occasion).collect())
}
