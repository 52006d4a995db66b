//! Which tools and skills a skill may call.

use std::sync::Arc;

use globset::{Glob, GlobMatcher};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::analysis::cascade::Cascade;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Kind, Scope, Skill, strings, tool_list};
use crate::base::text::near_miss;

/// The built-in tool with this name or alias, in upper or lower case.
pub fn builtin(name: &str) -> Option<&'static Arc<Skill>> {
    // An exact name is found without reading every tool's file.
    if let Some(skill) = library::named(name)
        && library::is_tool(skill)
    {
        return Some(skill);
    }
    library::tools().find(|tool| {
        tool.name.eq_ignore_ascii_case(name)
            || aliases(tool)
                .iter()
                .any(|alias| alias.eq_ignore_ascii_case(name))
    })
}

/// A built-in tool's own name, given any agent's name for it. Any other name stays as it is.
pub fn own_name(name: &str) -> &str {
    match name {
        "run_shell_command" | "powershell" => "shell",
        "read_file" | "view" => "file-read",
        "write_file" | "create_file" | "create" => "file-write",
        "replace" => "file-edit",
        "Skill" | "skill" => "skill-load",
        _ => builtin(name).map_or(name, |tool| &tool.name),
    }
}

/// The tool or skill that a call to `name` would reach.
pub fn callee<'a>(snapshot: &'a Snapshot, name: &str) -> Option<&'a Arc<Skill>> {
    builtin(name).or_else(|| snapshot.named(name))
}

/// What other agents call a built-in tool, such as `Bash` for `shell`.
pub fn aliases(tool: &Skill) -> Vec<&str> {
    tool_setting(tool, "aliases")
}

/// What Claude Code calls an argument of a built-in tool, if that differs: `file_path` for `path`.
pub fn foreign_argument<'a>(tool: &'a Skill, own: &str) -> Option<&'a str> {
    let renames = tool.own("tool")?.get("renames")?.as_object()?;
    let (foreign, _) = renames.iter().find(|(_, ours)| *ours == own)?;
    Some(foreign)
}

/// A list under `metadata.tool` in a built-in tool's file.
fn tool_setting<'a>(tool: &'a Skill, key: &str) -> Vec<&'a str> {
    let list = tool.own("tool").and_then(|settings| settings.get(key));
    list.map(strings).unwrap_or_default()
}

/// The name or alias of the built-in tool that `name` is probably a typo for.
pub fn suggest_builtin(name: &str) -> Option<&'static str> {
    let names =
        library::tools().flat_map(|tool| aliases(tool).into_iter().chain([tool.name.as_str()]));
    let suggestion = near_miss(name, names)?;
    if builtin(name).is_some() {
        return None;
    }
    Some(suggestion)
}

/// When a built-in tool is granted without being listed. A tool's file names these under
/// `metadata.tool.granted`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Situation {
    /// The skill is markdown, and so may read its own files.
    Markdown,
    /// The skill runs as its compiled form.
    Compiled,
    /// A model is running the skill.
    Agent,
    /// The model must end its run with a structured result.
    Contract,
    /// Someone is there to answer questions.
    Elicit,
    /// The run is in a scratch folder.
    Scratch,
    /// A markdown skill runs as a step of a plan.
    Step,
    /// The run is a step whose `writes` name some files.
    Writes,
}

impl Situation {
    fn word(self) -> &'static str {
        match self {
            Self::Markdown => "markdown",
            Self::Compiled => "compiled",
            Self::Agent => "agent",
            Self::Contract => "contract",
            Self::Elicit => "elicit",
            Self::Scratch => "scratch",
            Self::Step => "step",
            Self::Writes => "writes",
        }
    }
}

/// The built-in tools that are granted in this situation without being listed.
pub fn granted_in(situation: Situation) -> impl Iterator<Item = &'static Arc<Skill>> {
    library::tools().filter(move |tool| tool_setting(tool, "granted").contains(&situation.word()))
}

/// One of the lists under a skill's `metadata.tools`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolList {
    Required,
    Optional,
    Denied,
}

impl ToolList {
    /// The entries of this list in a value of `tools`.
    pub fn entries_in(self, tools: Option<&Value>) -> Vec<String> {
        let key = match self {
            Self::Required => "required",
            Self::Optional => "optional",
            Self::Denied => "denied",
        };
        let list = tools.and_then(|tools| tools.get(key));
        list.map(entries).unwrap_or_default()
    }

    /// The entries that a skill wrote itself, without those that it inherits.
    pub fn own_entries(self, skill: &Skill) -> Vec<String> {
        self.entries_in(skill.own("tools"))
    }
}

/// A list's entries. One string may hold several, as in `allowed-tools: Read Bash(git *)`.
pub fn entries(list: &Value) -> Vec<String> {
    match list {
        Value::String(text) => tool_list::split(text),
        _ => strings(list).into_iter().map(str::to_owned).collect(),
    }
}

/// An entry of a tool list: a name, an alias, a glob or `#tag`, with an optional `(pattern)`.
#[derive(Clone, Debug)]
pub struct Selector {
    pub written: String,
    target: Target,
    /// Narrows it to the calls whose command or path matches.
    pub pattern: Option<String>,
}

#[derive(Clone, Debug)]
enum Target {
    Name(String),
    Glob(GlobMatcher),
    Tag(String),
}

impl Target {
    fn parse(name: &str) -> Self {
        if let Some(tag) = name.strip_prefix('#') {
            return Self::Tag(tag.to_owned());
        }
        if name.contains(['*', '?', '[', '{'])
            && let Ok(glob) = Glob::new(name)
        {
            return Self::Glob(glob.compile_matcher());
        }
        match builtin(name) {
            Some(tool) => Self::Name(tool.name.clone()),
            None => Self::Name(name.to_owned()),
        }
    }
}

impl Selector {
    pub fn parse(written: &str) -> Self {
        let (name, rest) = written.split_once('(').unwrap_or((written, ""));
        let pattern = match rest.strip_suffix(')').unwrap_or(rest).trim() {
            "" | "*" => None,
            pattern => Some(pattern.to_owned()),
        };
        Self {
            written: written.to_owned(),
            target: Target::parse(name.trim()),
            pattern,
        }
    }

    /// Whether it names this tool or skill. The pattern plays no part.
    pub fn selects(&self, skill: &Skill) -> bool {
        match &self.target {
            Target::Name(name) => skill.name == *name,
            Target::Glob(glob) => glob.is_match(&skill.name),
            Target::Tag(tag) => skill.own_list("tags").contains(&tag.as_str()),
        }
    }

    /// All the tools and skills that it names. A glob or a tag passes over skills that are broken,
    /// are shadowed or have a role.
    pub fn selection<'a>(&self, snapshot: &'a Snapshot) -> Vec<&'a Arc<Skill>> {
        if let Target::Name(name) = &self.target {
            return snapshot.named(name).into_iter().collect();
        }
        let mut selected: Vec<&Arc<Skill>> =
            library::tools().filter(|tool| self.selects(tool)).collect();
        for skill in snapshot.skills() {
            if skill.role.is_none()
                && skill.broken.is_none()
                && self.selects(skill)
                && let Some(winner) = snapshot.named(&skill.name)
                && winner.path == skill.path
            {
                selected.push(skill);
            }
        }
        selected
    }
}

/// What a granted name turns out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Builtin,
    Skill,
    /// Only some other agent knows the name, which is no error.
    HarnessOnly,
    Denied,
}

impl Status {
    fn of(callee: &Skill, denials: &[Selector]) -> Self {
        // A denial with a pattern refuses only some calls.
        let denies_all = |denial: &Selector| denial.pattern.is_none() && denial.selects(callee);
        if denials.iter().any(denies_all) {
            Self::Denied
        } else if library::is_tool(callee) {
            Self::Builtin
        } else {
            Self::Skill
        }
    }
}

/// Why a tool is granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrantSource {
    AllowedTools,
    Required,
    Optional,
    /// No list names it: every markdown skill has it.
    Markdown,
}

impl GrantSource {
    /// The name that output gives it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AllowedTools => "allowed-tools",
            Self::Required => "tools.required",
            Self::Optional => "tools.optional",
            Self::Markdown => "markdown",
        }
    }

    fn entries(self, cascade: &Cascade) -> Vec<String> {
        let skill = cascade.skill();
        match self {
            Self::AllowedTools => skill.allowed_tools.clone(),
            Self::Required => ToolList::Required.entries_in(cascade.get("tools")),
            Self::Optional => ToolList::Optional.entries_in(cascade.get("tools")),
            Self::Markdown if skill.kind() == Kind::Markdown && skill.scope != Scope::Library => {
                let tools = granted_in(Situation::Markdown);
                tools.map(|tool| tool.name.clone()).collect()
            }
            Self::Markdown => Vec::new(),
        }
    }
}

impl Serialize for GrantSource {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// One tool or skill that a skill's lists name.
#[derive(Clone, Debug, Serialize)]
pub struct Grant {
    pub name: String,
    pub status: Status,
    #[serde(rename = "from")]
    pub source: GrantSource,
    /// The entry of the list, as it stands there.
    pub written: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pattern: Option<String>,
    /// `None` if the status is [`Status::HarnessOnly`].
    #[serde(skip)]
    pub callee: Option<Arc<Skill>>,
}

impl Grant {
    fn new(name: &str, status: Status, source: GrantSource, selector: &Selector) -> Self {
        Self {
            name: name.to_owned(),
            status,
            source,
            written: selector.written.clone(),
            pattern: selector.pattern.clone(),
            callee: None,
        }
    }
}

/// What any level of the chain denies. No merge or `$remove` can take a denial back.
pub fn denials(cascade: &Cascade) -> Vec<Selector> {
    let mut denied = Vec::new();
    for level in &cascade.chain {
        denied.extend(ToolList::Denied.own_entries(level));
    }
    if let Some(entry) = cascade.skill().frontmatter.entry("disallowed-tools") {
        denied.extend(entries(&entry.node.to_json()));
    }
    denied.iter().map(|entry| Selector::parse(entry)).collect()
}

/// The skill's tools in an ordinary run. A tool appears once for each pattern that it is granted
/// with.
pub fn grants(snapshot: &Snapshot, cascade: &Cascade) -> Vec<Grant> {
    const SOURCES: [GrantSource; 4] = [
        GrantSource::AllowedTools,
        GrantSource::Required,
        GrantSource::Optional,
        GrantSource::Markdown,
    ];
    let denials = denials(cascade);
    let mut grants = Vec::new();
    for source in SOURCES {
        for entry in source.entries(cascade) {
            let selector = Selector::parse(&entry);
            let selection = selector.selection(snapshot);
            if selection.is_empty() {
                let name = entry.split('(').next().unwrap_or_default();
                grants.push(Grant::new(name, Status::HarnessOnly, source, &selector));
            }
            for callee in selection {
                let is_same =
                    |known: &Grant| known.name == callee.name && known.pattern == selector.pattern;
                if grants.iter().any(is_same) {
                    continue;
                }
                let status = Status::of(callee, &denials);
                let mut grant = Grant::new(&callee.name, status, source, &selector);
                grant.callee = Some(callee.clone());
                grants.push(grant);
            }
        }
    }
    grants
}
