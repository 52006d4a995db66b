//! Holds `listing` to what the real agents sent, as `tests/agents/measure.py` recorded it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::cases::{Content, write_files};
use crate::support::Scratch;

/// Where the model of an agent is known to be wrong: the scene, the agent and the skill.
const KNOWN_DIFFERENCES: [&str; 4] = [
    // Of two namesakes in one folder, it takes whichever it happens to read last.
    "layout opencode linked-twice",
    "layout opencode outer",
    "layout opencode twin",
    // It does not know `<<`, which merges maps.
    "reading codex keys-merge-key",
];

/// Codex's cuts move by a few characters with the length of the scratch folder's path.
const CUT_TOLERANCE: usize = 8;

#[derive(Deserialize)]
#[serde(untagged)]
enum Record {
    Variable { variable: String, value: String },
    Plugin { plugin: String },
    File { file: String, content: Content },
    Listed(Listed),
}

/// One entry of a real agent's listing.
#[derive(Debug, Deserialize)]
struct Listed {
    agent: String,
    name: String,
    /// Set for a skill that comes with the agent: the length of its description.
    built_in: Option<usize>,
    #[serde(default)]
    description: String,
    path: Option<String>,
}

#[derive(Deserialize)]
struct Listing {
    skills: Vec<Row>,
}

#[derive(Debug, Deserialize)]
struct Row {
    name: String,
    alias: Option<String>,
    path: Option<String>,
    state: String,
    description: Option<String>,
    installed: bool,
    plugin: Option<String>,
}

impl Row {
    fn is_offered(&self) -> bool {
        ["listed", "shortened", "name_only"].contains(&self.state.as_str())
    }

    fn agrees_with(&self, real: &Listed) -> bool {
        let names = match &self.alias {
            Some(alias) => format!("{} ({alias})", self.name),
            None => self.name.clone(),
        };
        if names != real.name {
            return false;
        }
        let Some(path) = &self.path else {
            return real
                .built_in
                .is_some_and(|length| (length == 0) == (self.state == "name_only"));
        };
        let own = self.description.as_deref().unwrap_or_default();
        let is_cut_nearby = real.agent == "codex"
            && (own.starts_with(&real.description) || real.description.starts_with(own))
            && own.len().abs_diff(real.description.len()) <= CUT_TOLERANCE
            && self.state == "shortened";
        let is_same_file = real
            .path
            .as_ref()
            .is_none_or(|real| real.strip_prefix("project/") == Some(path) || path.ends_with(real));
        real.built_in.is_none() && is_same_file && (own == real.description || is_cut_nearby)
    }
}

fn own_folder(agent: &str) -> &'static str {
    match agent {
        "claude-code" => ".claude/skills",
        "codex" => ".agents/skills",
        "opencode" => ".opencode/skills",
        _ => ".gemini/skills",
    }
}

fn user_folder(agent: &str) -> String {
    format!(
        "home/{}",
        own_folder(agent).replace(".opencode", ".config/opencode")
    )
}

fn read_scene(name: &str) -> Vec<Record> {
    let file = format!(
        "{}/tests/agents/measured/{name}.jsonl",
        env!("CARGO_MANIFEST_DIR")
    );
    let text = fs::read_to_string(file).unwrap();
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn lay(scene: &str, agent: &str) -> Scratch {
    let mut scratch = Scratch::new();
    let root = scratch.project.parent().unwrap().display().to_string();
    let mut files = BTreeMap::new();
    for record in read_scene(scene) {
        match record {
            Record::Variable { variable, value } => {
                scratch.set_env(&variable, value.replace("ROOT", &root));
            }
            Record::File { file, mut content } => {
                if let Content::Text(text) = &mut content {
                    *text = text.replace("ROOT", &root);
                }
                files.insert(
                    format!(
                        "../{}",
                        file.replace("home/SKILLS", &user_folder(agent))
                            .replace("SKILLS", own_folder(agent))
                    ),
                    content,
                );
            }
            Record::Plugin { .. } | Record::Listed(_) => {}
        }
    }
    write_files(&scratch, &files);
    scratch
}

/// The skills on which `listing` and the real agents differ, each with both sides.
fn differences(scene: &str) -> BTreeMap<String, String> {
    let mut by_agent = BTreeMap::<String, Vec<Listed>>::new();
    let mut plugin_folders = Vec::new();
    for record in read_scene(scene) {
        match record {
            Record::Listed(listed) => by_agent
                .entry(listed.agent.clone())
                .or_default()
                .push(listed),
            Record::Plugin { plugin } => plugin_folders.push(plugin),
            _ => {}
        }
    }
    let mut differences = BTreeMap::<_, String>::new();
    for (agent, mut real) in by_agent {
        let output = lay(scene, &agent).expect_exit(0, &["listing", "--agent", &agent, "--user"]);
        let listing: Listing = serde_json::from_value(output).unwrap();
        let mut note = |name: &str, side: String| {
            *differences
                .entry(format!("{scene} {agent} {name}"))
                .or_default() += &side;
        };
        for row in listing.skills.iter().filter(|row| row.is_offered()) {
            let path = Path::new(row.path.as_deref().unwrap_or_default());
            let in_plugin = plugin_folders.iter().any(|folder| path.starts_with(folder));
            if !(row.installed || in_plugin && row.plugin.is_some()) {
                continue;
            }
            match real.iter().position(|listed| row.agrees_with(listed)) {
                Some(index) => drop(real.remove(index)),
                None => note(&row.name, format!("{} {:?} ", row.state, row.description)),
            }
        }
        for listed in real {
            note(
                &listed.name,
                format!("the agent: {:?} {:?}", listed.description, listed.built_in),
            );
        }
    }
    differences
}

#[test]
fn the_listing_agrees_with_the_real_agents() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/agents/measured");
    let mut all = BTreeMap::new();
    let mut scenes = 0;
    for file in fs::read_dir(folder).unwrap() {
        all.extend(differences(
            file.unwrap().path().file_stem().unwrap().to_str().unwrap(),
        ));
        scenes += 1;
    }
    assert!(scenes >= 15);
    all.retain(|skill, _| !KNOWN_DIFFERENCES.contains(&skill.as_str()));
    assert!(all.is_empty(), "{all:#?}");
}

/// `check --portability` must call a skill dropped exactly when the real agent left it out.
#[test]
fn portability_agrees_with_the_real_agents() {
    let mut listed = Vec::new();
    for record in read_scene("reading") {
        if let Record::Listed(entry) = record {
            let folder = match &entry.path {
                Some(path) => path.rsplit('/').nth(1).unwrap().to_owned(),
                None => entry.name.split(" (").next().unwrap().to_owned(),
            };
            listed.push((entry.agent, folder));
        }
    }
    // Outside any agent's folder, each judges it as if it were installed.
    let scratch = lay("reading", "claude-code");
    fs::rename(
        scratch.project.join(".claude"),
        scratch.project.join("source"),
    )
    .unwrap();
    let output = scratch.expect_exit(0, &["check", "--portability"]);
    let skills = output["portability"].as_array().unwrap();
    assert!(skills.len() > 200);
    let mut wrong = Vec::new();
    for skill in skills {
        let folder = skill["path"].as_str().unwrap().rsplit('/').nth(1).unwrap();
        for agent in ["claude-code", "codex", "opencode", "gemini"] {
            // Claude Code loads every one of them, though some only for the user.
            let loads = agent == "claude-code" || listed.contains(&(agent.into(), folder.into()));
            let label = format!("reading {agent} {folder}");
            let is_called_dropped = skill["agents"][agent]["severity"] == "error";
            // It loads this one, and then gives its empty name to `name-empty`.
            let is_shadowed = label == "reading gemini name-null";
            let is_known = is_shadowed || KNOWN_DIFFERENCES.contains(&label.as_str());
            if loads == is_called_dropped && !is_known {
                wrong.push(label);
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}
