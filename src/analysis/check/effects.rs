//! Ties what the agents' models make of a skill to the findings that are its cause.

use std::path::Path;
use std::sync::Arc;

use super::spec::is_portable;
use crate::analysis::agents::{Agent, AgentModel, Cause, Flaw, MODELS, is_ordinary};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{AgentEffect, Diagnostic, Effect, Pos, Rule, Severity, rules};
use crate::base::disk;

/// Marks each finding for which a measured agent drops or misreads the skill. Where no finding is
/// the cause, it adds one.
pub fn add(snapshot: &Snapshot, skill: &Arc<Skill>, diagnostics: &mut Vec<Diagnostic>) {
    if !is_portable(skill) || skill.is_unreadable() || is_ordinary(snapshot, skill) {
        return;
    }
    for model in MODELS
        .iter()
        .filter(|model| model.checked_against.is_some())
    {
        let (flaw, effect) = match model.read_skill(snapshot, skill) {
            Err(flaw) => (flaw, Effect::Dropped),
            Ok(reading) => match reading.misread {
                Some(flaw) => (flaw, Effect::Misread),
                None => continue,
            },
        };
        let index = match cause_among(diagnostics, flaw.cause, skill) {
            Some(index) => index,
            None => add_finding(model, snapshot, skill, &flaw, diagnostics),
        };
        diagnostics[index].agents.push(AgentEffect {
            agent: model.agent.name(),
            title: model.title,
            effect,
        });
    }
}

fn cause_among(diagnostics: &[Diagnostic], cause: Cause, skill: &Skill) -> Option<usize> {
    let is_about = |found: &Diagnostic, key| found.at.line == skill.place_of(key).line;
    let of_rule = |rule: &Rule| {
        diagnostics.iter().position(|found| {
            // These two may be about any key.
            let is_general = [&rules::NOT_TEXT, &rules::LOST_TEXT].contains(&rule);
            let is_about_key = match cause {
                Cause::Name => is_about(found, "name"),
                Cause::Description => is_about(found, "description"),
                _ => true,
            };
            found.rule == rule && found.path == skill.path && (is_about_key || !is_general)
        })
    };
    let likely = likely_rules(cause).into_iter().find_map(of_rule);
    let is_in_text = !matches!(cause, Cause::FileName | Cause::Link | Cause::Place);
    match &skill.broken {
        Some(broken) if is_in_text => of_rule(broken.rule),
        _ => likely,
    }
}

/// The likeliest first.
fn likely_rules(cause: Cause) -> Vec<&'static Rule> {
    let of_yaml = [&rules::REPAIRED_YAML, &rules::NOT_TEXT, &rules::LOST_TEXT];
    let of_key = [&rules::MISSPELT_KEY, &rules::WRONG_SHAPE];
    match cause {
        Cause::Encoding => vec![&rules::ENCODING],
        Cause::Fences => vec![&rules::FENCE, &rules::ENCODING],
        Cause::Yaml => [&of_yaml[..], &[&rules::FENCE]].concat(),
        Cause::RepeatedKey => vec![&rules::DUPLICATE_KEY],
        Cause::Name => [
            &[&rules::MISSING_NAME],
            &of_yaml[..],
            &of_key,
            &[&rules::INVALID_NAME],
        ]
        .concat(),
        Cause::Description => [&[&rules::MISSING_DESCRIPTION], &of_yaml[..], &of_key].concat(),
        Cause::Shape => vec![&rules::WRONG_SHAPE],
        Cause::FileName => vec![&rules::FILE_NAME],
        Cause::Link | Cause::Place | Cause::Other => Vec::new(),
    }
}

/// Gives the index of the finding, which several agents may share.
fn add_finding(
    model: &AgentModel,
    snapshot: &Snapshot,
    skill: &Skill,
    flaw: &Flaw,
    diagnostics: &mut Vec<Diagnostic>,
) -> usize {
    let (rule, at) = match flaw.cause {
        Cause::Link => (&rules::LINKED_SKILL_FILE, Pos::START),
        Cause::Place if model.agent == Agent::Codex => (&rules::DEEP_SKILL, Pos::START),
        Cause::Place => (&rules::NESTED_SKILL, Pos::START),
        Cause::Name => (&rules::AGENT_READING, skill.place_of("name")),
        Cause::Description => (&rules::AGENT_READING, skill.place_of("description")),
        _ => (&rules::AGENT_READING, Pos::START),
    };
    let is_same = |found: &Diagnostic| found.rule == rule && found.message == flaw.why;
    let index = diagnostics.iter().position(is_same).unwrap_or_else(|| {
        diagnostics.push(Diagnostic::new(rule, &skill.path, at, &flaw.why));
        diagnostics.len() - 1
    });
    // Elsewhere it is only advice, until `--target` names the agent.
    let own_folder = Path::new(model.project_home).join("skills");
    // A skill's folder may hold samples of skills, which nobody means to be found.
    let is_sample = !snapshot.owners(disk::parent(skill.folder())).is_empty();
    if skill.path.starts_with(own_folder) && !is_sample {
        diagnostics[index].severity = Severity::Warning;
    }
    index
}
