//! What can be told of a case only beside its skill: how the skill reaches the model, and what the
//! case lacks.

use std::collections::HashSet;

use super::{BASELINE_FILE, Case, Constraint, file};
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::text;

pub const NO_CHECK: &str = "it has no check, so it passes whatever the answer is";

pub fn complete(snapshot: &Snapshot, skill: &Skill, case: &mut Case) {
    if case.fault.is_some() {
        return;
    }
    let mut mocked = case.mocks.keys();
    case.fault = mocked.find_map(|tool| misspelt_mock(snapshot, skill, tool));
    if !case.replies.is_empty() && skill.kind() != Kind::Markdown {
        case.fault = Some("a code skill holds no conversation, so it takes no `turns`".into());
    }
    settle_trigger(snapshot, skill, case);

    let has_unread_parts = !case.caveats.is_empty();
    let has_request = case.prompt.is_some() || !case.args.is_null();
    if !has_request && skill.kind() == Kind::Markdown {
        let caveat = "it has no request; write `prompt`, or `\"args\": {}` if it needs none";
        case.caveats.push(caveat.into());
    }
    let has_contract = skill.own("returns").is_some() || *case.path == file(skill, BASELINE_FILE);
    if case.checks_nothing() && !has_contract && has_unread_parts && case.prompt.is_some() {
        let why = "none of its checks can be read";
        case.unsupported.get_or_insert_with(|| why.into());
    } else if case.checks_nothing() && !has_contract {
        let caveat = NO_CHECK;
        case.caveats.push(caveat.into());
    }
    let mut seen = HashSet::new();
    case.caveats.retain(|caveat| seen.insert(caveat.clone()));
}

/// A negative case must leave the choice to the model. So must one that is only about the choice.
fn settle_trigger(snapshot: &Snapshot, skill: &Skill, case: &mut Case) {
    let means_this = |name: &String| means(snapshot, name, skill);
    if !case.expected_skills.is_empty() && case.should_trigger != Some(false) {
        case.should_trigger = Some(case.expected_skills.iter().any(means_this));
    }
    let name = skill.name.clone();
    match case.should_trigger {
        Some(false) => {
            let mut others = case.expected_skills.clone();
            others.retain(|name| !means_this(name));
            case.offers_catalogue = true;
            case.constraints.insert(0, Constraint::DoesNotLoad(name));
            // A skill that is not here could never be loaded.
            if !others.is_empty() && others.iter().all(|it| snapshot.named(it).is_some()) {
                case.constraints.insert(1, Constraint::Loads(others));
            }
        }
        Some(true) if case.checks_nothing() => {
            case.offers_catalogue = true;
            case.constraints.push(Constraint::Loads(vec![name]));
        }
        Some(true) | None => {}
    }
}

/// A suite keeps the old name when a collection puts its prefix before a skill's.
fn means(snapshot: &Snapshot, name: &str, skill: &Skill) -> bool {
    let bare = name.rsplit([':', '/']).next().unwrap_or(name);
    let has_gained_prefix = skill.name.ends_with(&format!("-{bare}"));
    bare == skill.name
        || bare == skill.implied_name
        || (has_gained_prefix && snapshot.named(bare).is_none())
}

/// A mock may stand for a tool that exists nowhere. But one whose name is a typo for a real tool
/// would let the real one run.
fn misspelt_mock(snapshot: &Snapshot, skill: &Skill, tool: &str) -> Option<String> {
    let near = text::near_miss(tool, snapshot.names())?;
    let is_separator = |c: char| !c.is_alphanumeric() && c != '-' && c != '_';
    if tools::callee(snapshot, tool).is_some()
        || skill.text.split(is_separator).any(|word| word == tool)
    {
        return None;
    }
    Some(format!(
        "the mock `{tool}` is for no tool here; did you mean `{near}`?"
    ))
}
