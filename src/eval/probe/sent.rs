//! Finds the list of skills among the texts of an agent's request.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::analysis::agents::Agent;

pub struct SentListing {
    pub text: String,
    pub entries: Vec<Entry>,
}

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub description: String,
    /// Claude Code gives none.
    pub path: Option<PathBuf>,
}

pub fn listing(agent: Agent, texts: &[String]) -> Option<SentListing> {
    let read = match agent {
        Agent::ClaudeCode => of_claude_code,
        Agent::Codex => of_codex,
        _ => of_xml,
    };
    texts.iter().find_map(|text| read(text))
}

fn between<'a>(text: &'a str, opening: &str, closing: &str) -> Option<&'a str> {
    Some(text.split_once(opening)?.1.split_once(closing)?.0)
}

/// Entries of `- NAME (ALIAS): DESCRIPTION`, of which only the name is sure to be there. A built-in
/// skill's description may have several lines.
fn of_claude_code(text: &str) -> Option<SentListing> {
    let opening = "skills are available for use with the Skill tool:\n";
    let (_, rest) = text.split_once(opening)?;
    // It stands in a reminder of its own, or is one paragraph of a longer message.
    let ends = ["\n</system-reminder>", "\n\n"].map(|end| rest.find(end).unwrap_or(rest.len()));
    let inside = &rest[..ends[0].min(ends[1])];
    let mut entries = Vec::new();
    for entry in inside.split("\n- ").skip(1) {
        let (names, description) = entry.split_once(": ").unwrap_or((entry, ""));
        let without_alias = names.strip_suffix(')').and_then(|it| it.rsplit_once(" ("));
        entries.push(Entry {
            name: without_alias.map_or(names, |(name, _)| name).to_owned(),
            description: description.to_owned(),
            path: None,
        });
    }
    let text = inside.trim_start().to_owned();
    Some(SentListing { text, entries })
}

/// Lines of `- NAME: DESCRIPTION (file: r0/PATH)`, after a table that says what `r0` is.
fn of_codex(text: &str) -> Option<SentListing> {
    let inside = between(text, "<skills_instructions>\n", "</skills_instructions>")?;
    let mut roots = HashMap::new();
    let mut entries = Vec::new();
    for line in inside.lines().filter_map(|line| line.strip_prefix("- ")) {
        if let Some((alias, folder)) = line.trim_matches('`').split_once("` = `") {
            roots.insert(alias, Path::new(folder));
        } else if let Some((about, path)) = line.trim_end_matches(')').rsplit_once("(file: ")
            && let Some((name, description)) = about.split_once(": ")
        {
            let from_root = path
                .split_once('/')
                .and_then(|(alias, rest)| Some(roots.get(alias)?.join(rest)));
            entries.push(Entry {
                name: name.to_owned(),
                description: description
                    .strip_suffix(' ')
                    .unwrap_or(description)
                    .to_owned(),
                path: Some(from_root.unwrap_or(path.into())),
            });
        }
    }
    let text = inside.trim_end().to_owned();
    Some(SentListing { text, entries })
}

/// OpenCode's and Gemini CLI's. Neither escapes a description.
fn of_xml(text: &str) -> Option<SentListing> {
    let inside = between(text, "<available_skills>\n", "</available_skills>")?;
    let mut entries = Vec::new();
    for skill in inside.split("</location>\n") {
        if let Some(name) = between(skill, "<name>", "</name>")
            && let Some((about, location)) = skill.rsplit_once("</description>")
            && let Some((_, description)) = about.split_once("<description>")
            && let Some((_, path)) = location.split_once("<location>")
        {
            entries.push(Entry {
                name: name.to_owned(),
                description: description.to_owned(),
                path: Some(path.into()),
            });
        }
    }
    let text = inside.trim_end().to_owned();
    Some(SentListing { text, entries })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_form_is_read() {
        let cases = [
            (
                Agent::ClaudeCode,
                "Hi.\n\nskills are available for use with the Skill tool:\n\n\
                 - a:b (a:c): Use (when): so.\n- d\n\nToday:\n- is no skill",
                [None, None],
            ),
            (
                Agent::Codex,
                "<skills_instructions>\n- `r0` = `/x`\n- a:b: Use (when): so. (file: r0/b/SKILL.md)\n\
                 - d: (file: /y/SKILL.md)\n</skills_instructions>",
                [Some("/x/b/SKILL.md"), Some("/y/SKILL.md")],
            ),
            (
                Agent::Gemini,
                "<available_skills>\n<skill><name>a:b</name><description>Use (when): so.</description>\
                 <location>/x</location>\n</skill><skill><name>d</name><description></description>\
                 <location>/y</location>\n</skill></available_skills>",
                [Some("/x"), Some("/y")],
            ),
        ];
        for (agent, text, paths) in cases {
            let entry = |name: &str, description: &str, path: Option<&str>| Entry {
                name: name.into(),
                description: description.into(),
                path: path.map(PathBuf::from),
            };
            let expected = [
                entry("a:b", "Use (when): so.", paths[0]),
                entry("d", "", paths[1]),
            ];
            assert_eq!(listing(agent, &[text.into()]).unwrap().entries, expected);
        }
    }
}
