//! Whether a skill is a plain one, which agents it is for, and how it stands among its neighbours.

use std::path::Path;
use std::sync::Arc;

use crate::analysis::agents::{self, Agent};
use crate::analysis::cascade::Cascade;
use crate::analysis::check::{self, catalogue, settings, spec};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::eval::triggers::{ListedSkill, WordMatcher};

/// The keys that change how skilldeck runs a skill, and that no other agent knows.
const RUNTIME_KEYS: [&str; 8] = [
    "role",
    "params",
    "returns",
    "outputs",
    "consumes",
    "tools",
    "budget",
    "escalation_path",
];
const MOST_RIVALS: usize = 3;
/// A rival fits a skill's description at least this well, next to how the skill itself does.
const MIN_RIVAL_SHARE: f32 = 0.12;

/// A `SKILL.md` that uses nothing of skilldeck's own, and so runs the same in any agent.
pub fn is_plain(cascade: &Cascade) -> bool {
    let skill = cascade.skill();
    let is_own_key = |key: &str| key.starts_with('$') || RUNTIME_KEYS.contains(&key);
    spec::is_portable(skill)
        && skill.compiled.is_none()
        && !skill.metadata.iter().any(|field| is_own_key(&field.key))
        && cascade.chain[1..]
            .iter()
            .all(|level| level.scope == Scope::Library)
        && cascade
            .middleware
            .iter()
            .all(|step| step.origin.path != skill.path)
}

/// Whether most of its skills are plain. So is a project with none.
pub fn is_plain_project(snapshot: &Snapshot) -> bool {
    let own: Vec<_> = snapshot
        .skills()
        .filter(|it| it.scope == Scope::Project)
        .collect();
    let plain = own
        .iter()
        .filter(|skill| is_plain(&Cascade::resolve(snapshot, skill)));
    plain.count() * 2 > own.len() || own.is_empty()
}

/// The agents that the project names, or else those whose folders or plugins it has.
pub fn target_agents(snapshot: &Snapshot) -> Vec<Agent> {
    let named = settings::targets(snapshot);
    if !named.is_empty() {
        return named;
    }
    let mut agents = agents::of_project(snapshot.root());
    if snapshot.plugins().all().next().is_some() && !agents.contains(&Agent::ClaudeCode) {
        agents.insert(0, Agent::ClaudeCode);
    }
    agents
}

/// The errors and warnings of the skill at `path`, as `check` gives them for the project's agents.
pub fn findings_for_agents(snapshot: &Snapshot, path: &Path) -> Vec<Diagnostic> {
    findings(snapshot, path, &target_agents(snapshot))
}

/// The same, for a reader that follows the Agent Skills format to the letter.
pub fn findings_for_format(snapshot: &Snapshot, path: &Path) -> Vec<Diagnostic> {
    findings(snapshot, path, &[Agent::Spec])
}

fn findings(snapshot: &Snapshot, path: &Path, targets: &[Agent]) -> Vec<Diagnostic> {
    let Some(skill) = snapshot.at(path) else {
        return Vec::new();
    };
    let mut findings = check::skills(snapshot, &[skill]);
    check::agents::apply_targets(&mut findings, targets);
    findings.retain(|found| found.severity > Severity::Info);
    findings
}

/// The other skills whose descriptions share the most telling words with its own.
pub fn rivals<'a>(snapshot: &'a Snapshot, skill: &Skill) -> Vec<&'a Arc<Skill>> {
    let offered = catalogue::listed(snapshot);
    let ranked = rank(&offered, &skill.description);
    let best_score = ranked.first().map_or(0.0, |best| best.score);
    let close = ranked
        .into_iter()
        .filter(|it| it.score >= best_score * MIN_RIVAL_SHARE);
    let others = close
        .map(|it| it.skill)
        .filter(|other| other.path != skill.path);
    others.take(MOST_RIVALS).collect()
}

pub struct Match<'a> {
    pub skill: &'a Arc<Skill>,
    score: f32,
}

/// The skills that share a word with the text, the best first.
pub fn rank<'a>(skills: &[&'a Arc<Skill>], text: &str) -> Vec<Match<'a>> {
    let listed: Vec<_> = skills.iter().map(|skill| ListedSkill::of(skill)).collect();
    let scores = WordMatcher::new(&listed).scores(text);
    let matches = skills
        .iter()
        .zip(scores)
        .map(|(skill, score)| Match { skill, score });
    let mut matches: Vec<_> = matches.filter(|it| it.score > 0.0).collect();
    matches.sort_by(|one, other| other.score.total_cmp(&one.score));
    matches
}
