//! The guides that an agent is given, cut down to the sections that bear on its job.

use std::path::Path;

use serde::Deserialize;

use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::Snapshot;
use crate::analysis::search::introspect;
use crate::analysis::skill::{self, Role, Skill};
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::workflows::generate::portability::is_plain;

pub const GUIDES_FOLDER: &str = "docs/discovery/";

/// What a section of a guide is about. The line under its heading says so: `<!-- topic: code -->`.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Portable,
    Scripts,
    /// Those of a portable skill.
    Cases,
    Writing,
    /// skilldeck's own frontmatter.
    Contracts,
    Cascade,
    Middleware,
    Code,
    Compiled,
    Tools,
    /// Those of a skill with arguments and a result.
    Tests,
    Exploring,
}

/// The part of an agent's guides and tools that one job needs. Each turn sends them all again.
#[derive(Clone, Default)]
pub struct Focus {
    /// `None` stands for all.
    topics: Option<Vec<Topic>>,
    withheld_tools: Vec<&'static str>,
}

impl Focus {
    pub fn on(topics: &[Topic]) -> Self {
        Self {
            topics: Some(topics.to_vec()),
            withheld_tools: Vec::new(),
        }
    }

    /// For writing this skill. The message has its profile, so the tools that give one are left out.
    pub fn on_skill(cascade: &Cascade) -> Self {
        let skill = cascade.skill();
        if is_plain(cascade) {
            return Self::on(&[Topic::Portable, Topic::Writing]).without(&["skill-*"]);
        }
        let mut topics = vec![Topic::Contracts];
        topics.push(match skill.kind() {
            skill::Kind::Code => Topic::Code,
            skill::Kind::Markdown => Topic::Writing,
        });
        if skill.kind() == skill::Kind::Code || !skill.allowed_tools.is_empty() {
            topics.push(Topic::Tools);
        }
        let has_annotations = skill
            .metadata
            .iter()
            .any(|field| field.key.starts_with('$'));
        if has_annotations || skill.role == Some(Role::Main) {
            topics.push(Topic::Cascade);
        }
        if skill.role == Some(Role::Middleware) {
            topics.push(Topic::Middleware);
        }
        Self::on(&topics).without(&["skill-list", "skill-analyze"])
    }

    pub fn without(mut self, tools: &[&'static str]) -> Self {
        self.withheld_tools.extend(tools);
        self
    }

    pub fn denials(&self) -> impl Iterator<Item = Selector> {
        self.withheld_tools.iter().copied().map(Selector::parse)
    }

    /// A section with no topic, as in a project's own guide, is always given.
    fn includes(&self, topic: Option<Topic>) -> bool {
        match (&self.topics, topic) {
            (Some(topics), Some(topic)) => topics.contains(&topic),
            _ => true,
        }
    }
}

/// The sections in focus, of the guides that an agent's frontmatter names.
pub fn guides(project: &Snapshot, agent: &Skill, focus: &Focus) -> Result<String> {
    let mut text = String::new();
    for name in agent.own_list("guides") {
        for section in sections(&guide(project, agent, name)?) {
            let is_only_a_title =
                section.text.trim().lines().count() == 1 && section.text.starts_with("# ");
            if focus.includes(section.topic) && !is_only_a_title {
                text += &section.text;
            }
        }
    }
    Ok(text)
}

#[derive(Default)]
struct Section {
    topic: Option<Topic>,
    text: String,
}

fn sections(guide: &str) -> Vec<Section> {
    let mut done = Vec::new();
    let mut current = Section::default();
    let mut is_in_code = false;
    for line in guide.lines() {
        is_in_code ^= line.starts_with("```");
        if line.starts_with("## ") && !is_in_code {
            done.push(std::mem::take(&mut current));
        }
        match topic_in(line) {
            Some(topic) => current.topic = Some(topic),
            None => current.text += &format!("{line}\n"),
        }
    }
    done.push(current);
    done
}

fn topic_in(line: &str) -> Option<Topic> {
    let word = line.strip_prefix("<!-- topic: ")?.strip_suffix(" -->")?;
    serde_json::from_value(word.into()).ok()
}

/// A project's own guide replaces the built-in one of the same name.
fn guide(project: &Snapshot, agent: &Skill, name: &str) -> Result<String> {
    let path = format!("{GUIDES_FOLDER}{name}.md");
    let own = Path::new(&path);
    if project.has(own) {
        disk::refuse_outside(project.root(), &project.root().join(own))?;
        return project.read(own).map_err(|why| Kind::Io.because(why));
    }
    match introspect::page(path.trim_start_matches("docs/")) {
        Some(built_in) => Ok(built_in.to_owned()),
        None => Err(Kind::NotFound.because(format!(
            "`{}` names the guide {path}, which does not exist",
            agent.name
        ))),
    }
}
