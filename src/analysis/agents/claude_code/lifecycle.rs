//! What Claude Code runs around a skill: hooks, load-time commands and a forked context.

use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::Plugin;
use crate::analysis::skill::{Skill, directives};
use crate::base::diagnostic::Pos;
use crate::base::disk;

const AT_LOAD: &str = "at load";
const FORK: &str = "fork";

/// In the order in which they come about. Any other event goes before `Stop`.
const MOMENTS: [&str; 14] = [
    "Setup",
    "SessionStart",
    "UserPromptSubmit",
    "UserPromptExpansion",
    AT_LOAD,
    FORK,
    "SubagentStart",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStop",
    "Stop",
    "SessionEnd",
];

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AgentStep {
    /// A hook's event, `at load` or `fork`.
    pub when: String,
    /// The tools or occasions that a hook is for.
    pub matcher: Option<String>,
    /// A command, a prompt or an address; for a fork, the kind of subagent.
    pub runs: String,
    pub source: Source,
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: Arc<Path>,
    #[serde(flatten)]
    pub at: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// It runs while the plugin is on, whether or not the skill is loaded.
    PluginHook,
    /// It runs once the skill has been loaded.
    SkillHook,
    Body,
    Frontmatter,
}

impl Source {
    pub fn words(self) -> &'static str {
        match self {
            Self::PluginHook => "plugin hook",
            Self::SkillHook => "skill hook",
            Self::Body => "in the body",
            Self::Frontmatter => "subagent",
        }
    }
}

#[derive(Deserialize)]
struct HookGroup {
    matcher: Option<String>,
    hooks: Vec<Hook>,
}

#[derive(Deserialize)]
struct Hook {
    #[serde(alias = "command", alias = "prompt", alias = "url", alias = "tool")]
    runs: String,
}

/// The steps in order. It reads the plugin's file of hooks, so it is for one skill at a time.
pub fn steps(snapshot: &Snapshot, skill: &Skill) -> Vec<AgentStep> {
    let mut steps = Vec::new();
    if let Some(plugin) = snapshot.plugins().of(skill) {
        add_plugin_hooks(snapshot, plugin, &mut steps);
    }
    let own_step = |when: &str, runs: &str, source, at| AgentStep {
        when: when.to_owned(),
        matcher: None,
        runs: runs.trim().to_owned(),
        source,
        path: skill.path.clone(),
        at,
    };
    if let Some(entry) = skill.frontmatter.entry("hooks") {
        let blank = own_step("", "", Source::SkillHook, entry.at);
        add_hooks(&entry.node.to_json(), &blank, &mut steps);
    }
    let body_start = skill.text.len() - skill.body().len();
    for found in directives::find_load_commands(skill.body()) {
        let at = Pos::of_offset(&skill.text, body_start + found.offset);
        steps.push(own_step(AT_LOAD, found.command, Source::Body, at));
    }
    let text_of = |key| skill.frontmatter.entry(key)?.node.text();
    if text_of("context") == Some(FORK) {
        let agent = text_of("agent").unwrap_or("general-purpose");
        steps.push(own_step(
            FORK,
            agent,
            Source::Frontmatter,
            skill.place_of("context"),
        ));
    }
    steps.sort_by_key(|step| moment(&step.when));
    steps
}

fn moment(when: &str) -> usize {
    let position = |name| MOMENTS.iter().position(|moment| *moment == name);
    position(when)
        .or(position("SubagentStop"))
        .unwrap_or_default()
}

fn add_plugin_hooks(snapshot: &Snapshot, plugin: &Plugin, steps: &mut Vec<AgentStep>) {
    let in_file = |path: Arc<Path>| AgentStep {
        when: String::new(),
        matcher: None,
        runs: String::new(),
        source: Source::PluginHook,
        path,
        at: Pos::START,
    };
    let mut files = vec![plugin.folder.join("hooks/hooks.json")];
    let declared = match &plugin.hooks {
        Value::Array(items) => &items[..],
        one => std::slice::from_ref(one),
    };
    for item in declared {
        match item.as_str() {
            Some(path) => files.push(disk::normalize(&plugin.folder.join(path))),
            None => add_hooks(item, &in_file(plugin.manifest.clone()), steps),
        }
    }
    files.dedup();
    for file in files.into_iter().filter(|file| snapshot.has(file)) {
        if let Ok(text) = snapshot.read(&file)
            && let Ok(hooks) = serde_json::from_str(&text)
        {
            add_hooks(&hooks, &in_file(file.into()), steps);
        }
    }
}

/// `hooks` maps events to groups of hooks, perhaps under a key `hooks`. `blank` gives their place.
fn add_hooks(hooks: &Value, blank: &AgentStep, steps: &mut Vec<AgentStep>) {
    let events = hooks.get("hooks").unwrap_or(hooks);
    for (event, groups) in IndexMap::<String, Value>::deserialize(events).unwrap_or_default() {
        for group in Vec::<HookGroup>::deserialize(groups).unwrap_or_default() {
            for hook in group.hooks {
                steps.push(AgentStep {
                    when: event.clone(),
                    matcher: group.matcher.clone().filter(|it| !it.is_empty()),
                    runs: hook.runs,
                    ..blank.clone()
                });
            }
        }
    }
}
