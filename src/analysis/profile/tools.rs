//! Which tools and skills a skill may call.

use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use serde::Serialize;

use crate::analysis::cascade::Cascade;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Kind, Scope, Skill, strings, tool_list};

/// An entry of a tool list: a name, an alias, a glob or `#tag`, with an optional `(pattern)`.
#[derive(Clone, Debug)]
pub struct Selector {
    pub written: String,
    target: Target,
    /// Narrows it to calls whose command or path matches.
    pub pattern: Option<String>,
}

#[derive(Clone, Debug)]
enum Target {
    Name(String),
    Glob(GlobMatcher),
    Tag(String),
}

/// The built-in tool with this name or alias, in either case.
pub fn builtin(name: &str) -> Option<&'static Arc<Skill>> {
    let is_alias = |tool: &Skill| {
        aliases(tool)
            .iter()
            .any(|alias| alias.eq_ignore_ascii_case(name))
    };
    let exact = library::named(name).filter(|skill| library::is_tool(skill));
    exact.or_else(|| {
        library::tools().find(|tool| tool.name.eq_ignore_ascii_case(name) || is_alias(tool))
    })
}

/// What a call to `name` would reach.
pub fn callee<'a>(snapshot: &'a Snapshot, name: &str) -> Option<&'a Arc<Skill>> {
    builtin(name).or_else(|| snapshot.named(name))
}

/// What other agents call a built-in tool.
pub fn aliases(tool: &Skill) -> Vec<&str> {
    tool.own("tool")
        .map(|about| strings(&about["aliases"]))
        .unwrap_or_default()
}

/// The built-in tool that a name was probably meant to be, by its own name or another.
pub fn slip(name: &str) -> Option<&'static str> {
    let names =
        library::tools().flat_map(|tool| aliases(tool).into_iter().chain([tool.name.as_str()]));
    crate::base::text::near_miss(name, names).filter(|_| builtin(name).is_none())
}

impl Selector {
    pub fn parse(written: &str) -> Self {
        let (name, pattern) = match written.split_once('(') {
            Some((name, rest)) => (
                name.trim(),
                Some(rest.strip_suffix(')').unwrap_or(rest).trim()),
            ),
            None => (written.trim(), None),
        };
        let target = match name.strip_prefix('#') {
            Some(tag) => Target::Tag(tag.to_owned()),
            None if name.contains(['*', '?', '[', '{'])
                && let Ok(glob) = Glob::new(name) =>
            {
                Target::Glob(glob.compile_matcher())
            }
            None => Target::Name(builtin(name).map_or(name, |tool| &tool.name).to_owned()),
        };
        Self {
            written: written.to_owned(),
            target,
            pattern: pattern
                .filter(|p| !matches!(*p, "" | "*"))
                .map(str::to_owned),
        }
    }

    pub fn selects(&self, skill: &Skill) -> bool {
        match &self.target {
            Target::Name(name) => skill.name == *name,
            Target::Glob(glob) => glob.is_match(&skill.name),
            Target::Tag(tag) => skill.own_list("tags").contains(&tag.as_str()),
        }
    }

    pub fn selection<'a>(&self, snapshot: &'a Snapshot) -> Vec<&'a Arc<Skill>> {
        if let Target::Name(name) = &self.target {
            return snapshot.named(name).into_iter().collect();
        }
        let wins_its_name = |skill: &Skill| {
            snapshot
                .named(&skill.name)
                .is_some_and(|winner| winner.path == skill.path)
        };
        let skills = snapshot.skills().filter(|skill| {
            skill.role.is_none()
                && skill.broken.is_none()
                && self.selects(skill)
                && wins_its_name(skill)
        });
        library::tools()
            .map(|tool| -> &'a Arc<Skill> { tool })
            .filter(|tool| self.selects(tool))
            .chain(skills)
            .collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Builtin,
    Skill,
    /// Only some other agent knows the name. That fails nothing.
    HarnessOnly,
    Denied,
}

#[derive(Clone, Debug, Serialize)]
pub struct Grant {
    pub name: String,
    pub status: Status,
    /// The list that names it.
    pub from: &'static str,
    pub written: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    #[serde(skip)]
    pub callee: Option<Arc<Skill>>,
}

/// What any level of the chain denies. No merge or `$remove` can take a denial back.
pub fn denials(cascade: &Cascade) -> Vec<Selector> {
    let listed = cascade
        .chain
        .iter()
        .flat_map(|level| own_entries(level, "denied"));
    let disallowed = cascade
        .skill()
        .frontmatter
        .entry("disallowed-tools")
        .map(|entry| entries(&entry.node.to_json()));
    listed
        .chain(disallowed.unwrap_or_default())
        .map(|entry| Selector::parse(&entry))
        .collect()
}

/// The entries of one list under a skill's own `tools`.
pub fn own_entries(skill: &Skill, list: &str) -> Vec<String> {
    skill
        .own("tools")
        .map(|lists| entries(&lists[list]))
        .unwrap_or_default()
}

/// A list's entries; one string may hold several, as in `allowed-tools`.
pub fn entries(list: &serde_json::Value) -> Vec<String> {
    list.as_str().map_or_else(
        || strings(list).into_iter().map(str::to_owned).collect(),
        tool_list::split,
    )
}

/// The built-in tools whose frontmatter grants them in this situation without being listed.
pub fn granted_when(situation: &str) -> impl Iterator<Item = &'static Arc<Skill>> {
    library::tools().filter(move |tool| {
        tool.own("tool")
            .is_some_and(|about| strings(&about["granted"]).contains(&situation))
    })
}

/// The skill's tools in an ordinary run, one entry for each way that a tool is granted.
pub fn grants(snapshot: &Snapshot, cascade: &Cascade) -> Vec<Grant> {
    let skill = cascade.skill();
    let listed = |key: &str| {
        cascade
            .get("tools")
            .map(|tools| entries(&tools[key]))
            .unwrap_or_default()
    };
    let implied = granted_when("markdown")
        .filter(|_| skill.kind() == Kind::Markdown && skill.scope != Scope::Library)
        .map(|tool| tool.name.clone())
        .collect();
    let lists = [
        ("allowed-tools", skill.allowed_tools.clone()),
        ("tools.required", listed("required")),
        ("tools.optional", listed("optional")),
        ("markdown", implied),
    ];
    let denials = denials(cascade);
    let mut grants: Vec<Grant> = Vec::new();
    for (from, list) in lists {
        for selector in list.iter().map(|entry| Selector::parse(entry)) {
            let grant = |name: &str, status, callee| Grant {
                name: name.to_owned(),
                status,
                from,
                written: selector.written.clone(),
                pattern: selector.pattern.clone(),
                callee,
            };
            let selection = selector.selection(snapshot);
            if selection.is_empty() {
                grants.push(grant(
                    selector.written.split('(').next().unwrap_or_default(),
                    Status::HarnessOnly,
                    None,
                ));
            }
            for callee in selection {
                let status = match callee.scope {
                    _ if denials
                        .iter()
                        .any(|denial| denial.pattern.is_none() && denial.selects(callee)) =>
                    {
                        Status::Denied
                    }
                    Scope::Library if library::is_tool(callee) => Status::Builtin,
                    _ => Status::Skill,
                };
                if !grants
                    .iter()
                    .any(|known| known.name == callee.name && known.pattern == selector.pattern)
                {
                    grants.push(grant(&callee.name, status, Some(callee.clone())));
                }
            }
        }
    }
    grants
}
