//! Where a file names a skill.

use std::ops::Range;
use std::path::Path;

use super::values::{entries, is_whole_scalar};
use crate::analysis::skill::{Kind, Role, Skill, frontmatter_lines};
use crate::base::diagnostic::Pos;
use crate::base::text::find_word;

/// In frontmatter, these take a skill or a list of them, however that is punctuated.
#[rustfmt::skip]
const FRONTMATTER_KEYS: &[&str] = &[
    "$inherit", "tools", "allowed-tools", "allowedTools", "disallowed-tools", "escalation_path",
    "include-context", "skills",
];
/// These take a middleware's key.
const ANNOTATIONS: &[&str] = &[
    "$order", "$remove", "$private", "$public", "$static", "$dynamic", "$merge",
];
/// In plans, briefs, indexes and eval files, these take a skill.
#[rustfmt::skip]
const DATA_KEYS: &[&str] = &[
    "skill", "skills", "skill_name", "expected_skill", "expected_skills", "escalation_path",
    "called", "not_called", "order",
];
const DATA_EXTENSIONS: [&str; 5] = ["json", "jsonl", "yaml", "yml", "toml"];

/// A skill under the name that others know it by.
pub struct Named<'a> {
    pub skill: &'a Skill,
    pub name: &'a str,
    pub plugin: Option<&'a str>,
}

impl Named<'_> {
    /// The places in any file that mean this skill if its bare name does.
    pub fn bare_references(&self, file: &Path, text: &str) -> Vec<Range<usize>> {
        let extension = file.extension().unwrap_or_default();
        let mut found = Vec::new();
        if extension == "js" {
            found.extend(self.in_frontmatter(text));
            found.extend(self.words(text, |before, _| is_invoked(before)));
        } else if extension.eq_ignore_ascii_case("md") {
            let frontmatter = &text[..frontmatter_end(text)];
            found.extend(self.in_frontmatter(frontmatter));
            found.extend(self.in_data(frontmatter));
        } else if DATA_EXTENSIONS.iter().any(|known| extension == *known) {
            found.extend(self.in_data(text));
        }
        // Codex's sample prompt calls the skill by `$NAME`.
        if file.ends_with("agents/openai.yaml") {
            found.extend(self.words(text, |before, _| before.ends_with('$')));
        }
        found
    }

    /// Each `PLUGIN:NAME`, which can mean nothing else.
    pub fn qualified_references(&self, text: &str) -> Vec<Range<usize>> {
        let Some(plugin) = self.plugin else {
            return Vec::new();
        };
        let qualified = format!("{plugin}:{}", self.name);
        let ranges = find_word(text, &qualified);
        ranges.map(|it| it.end - self.name.len()..it.end).collect()
    }

    /// The name as the whole label of the link whose target has this offset, as in
    /// `[NAME](../NAME/SKILL.md)`.
    pub fn label_of_link_at(&self, text: &str, offset: usize) -> Option<Range<usize>> {
        let emphasis = ['`', '*'];
        let (before, target) = text[..offset].rsplit_once("](")?;
        let label = before.trim_end_matches(emphasis);
        let opening = label.strip_suffix(self.name)?;
        let is_label = opening.trim_end_matches(emphasis).ends_with('[');
        if !is_label || target.contains([')', '\n']) {
            return None;
        }
        Some(opening.len()..label.len())
    }

    /// The name, wherever `fits` takes the text before it and after it.
    fn words(&self, text: &str, fits: impl Fn(&str, &str) -> bool) -> Vec<Range<usize>> {
        let all = find_word(text, self.name);
        all.filter(|it| fits(&text[..it.start], &text[it.end..]))
            .collect()
    }

    /// The name in the values of these keys, wherever `fits` takes its place in the value.
    fn under(
        &self,
        text: &str,
        keys: &[&str],
        fits: impl Fn(&str, &Range<usize>) -> bool,
    ) -> Vec<Range<usize>> {
        let mut found = Vec::new();
        for entry in keys.iter().flat_map(|key| entries(text, key)) {
            let start = entry.value.start;
            let value = &text[entry.value];
            let ranges = find_word(value, self.name).filter(|range| fits(value, range));
            found.extend(ranges.map(|range| start + range.start..start + range.end));
        }
        found
    }

    fn in_frontmatter(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = self.under(text, FRONTMATTER_KEYS, is_list_entry);
        if self.skill.role == Some(Role::Middleware) {
            found.extend(self.under(text, ANNOTATIONS, is_list_entry));
            found.extend(self.under(text, &["metadata"], is_key));
        }
        found
    }

    fn in_data(&self, text: &str) -> Vec<Range<usize>> {
        let mut found = self.under(text, DATA_KEYS, is_whole_scalar);
        found.extend(self.under(text, &["mocks"], is_key));
        // A pattern for the arguments of the call that loads the skill.
        found.extend(self.under(text, &["input_match"], |value, _| value.contains("skill")));
        found
    }
}

/// The text of the skill's own `name`, without any quotes.
pub fn own_name(skill: &Skill, text: &str) -> Option<Range<usize>> {
    let value = match skill.kind() {
        Kind::Markdown => {
            let frontmatter = &text[..frontmatter_end(text)];
            let outermost = entries(frontmatter, "name").min_by_key(|entry| entry.column);
            outermost?.value
        }
        Kind::Code => return name_in_module(text, &skill.name),
    };
    let written = &text[value.clone()];
    let start = value.start + written.find(skill.name.as_str())?;
    Some(start..start + skill.name.len())
}

/// The first `name: "…"` that has this name.
pub fn name_in_module(text: &str, name: &str) -> Option<Range<usize>> {
    entries(text, "name").find_map(|entry| {
        let inside = entry.value.start + 1..entry.value.end.checked_sub(1)?;
        if text.get(inside.clone())? != name {
            return None;
        }
        Some(inside)
    })
}

fn frontmatter_end(text: &str) -> usize {
    frontmatter_lines(text).map_or(0, |lines| Pos::line(*lines.end()).offset(text))
}

/// Not a path, a tag, another plugin's skill, or an argument as in `Bash(NAME *)`.
fn is_list_entry(value: &str, range: &Range<usize>) -> bool {
    let before = &value[..range.start];
    let open_bracket = before.rfind(['(', ')']).map(|at| before.split_at(at));
    let is_argument =
        open_bracket.is_some_and(|(tool, rest)| rest.starts_with('(') && !tool.ends_with("Skill"));
    !is_argument
        && !before.ends_with(['/', '.', '#', ':'])
        && !value[range.end..].starts_with(['/', '.', '*'])
}

fn is_key(value: &str, range: &Range<usize>) -> bool {
    let before = value[..range.start].trim_end_matches(['"', '\'']);
    let line_before = before.rsplit('\n').next().unwrap_or_default().trim();
    let after = value[range.end..].trim_start_matches(['"', '\'']);
    (line_before.is_empty() || line_before.ends_with(['{', ','])) && after.starts_with(':')
}

/// As in `ctx.manager.invoke("NAME", …)`.
fn is_invoked(before: &str) -> bool {
    let call = before.strip_suffix(['"', '\'', '`']);
    call.is_some_and(|call| call.trim_end().ends_with("invoke("))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::project::Snapshot;
    use crate::base::testing::{jumbles, skill};

    /// In each text, `«w»` is a reference to the skill `w`, and any other `w` is none.
    const CASES: &[(&str, &str)] = &[
        (
            "a.md",
            "---\nname: a\nmetadata:\n  $inherit: «w»\n  tags: [w]\n---\nw",
        ),
        (
            "a.md",
            "---\nmetadata: {$inherit: [b, «w»], note: w}\n---\n",
        ),
        (
            "a.md",
            "---\nallowed-tools: Read «w» Bash(w *) Skill(«w») w-2 p:w\n---\n",
        ),
        (
            "a.md",
            "---\ntools:\n  required:\n  - «w»\n  denied: ['#w']\nx: w\n---\n",
        ),
        (
            "a.js",
            "{$inherit: '«w»', tags: ['w']}; ctx.manager.invoke(\"«w»\", 'w')",
        ),
        (
            "p.yaml",
            "steps:\n  - {id: w, skill: «w», intent: w}\n  - skill: «w»\n    id: w\n",
        ),
        (
            "e.json",
            r#"{"skill_name": "«w»", "prompt": "a, w, b", "mocks": {"«w»": "w"}}"#,
        ),
        (
            "i.json",
            r#"{"skills": [{"name": "«w»", "about": "a, w, b"}]}"#,
        ),
        ("agents/openai.yaml", "default_prompt: Use $«w» as a w"),
        ("notes.txt", "skill: w"),
    ];

    fn references(file: &str, text: &str) -> Vec<Range<usize>> {
        let snapshot = Snapshot::of(&[("w/SKILL.md", skill("w", ""))]);
        let named = Named {
            skill: snapshot.find("w").unwrap(),
            name: "w",
            plugin: None,
        };
        let mut found = named.bare_references(Path::new(file), text);
        found.sort_by_key(|range| range.start);
        found.dedup();
        found
    }

    #[test]
    fn a_name_counts_only_where_a_skill_is_meant() {
        for (file, expected) in CASES {
            let mut text = expected.replace(['«', '»'], "");
            for range in references(file, &text).into_iter().rev() {
                text.replace_range(range, "«w»");
            }
            assert_eq!(text, *expected);
        }
    }

    #[test]
    fn what_is_found_is_always_the_name() {
        let pieces = [
            "---\n", "skill", "tools", ": ", "w", "\"", "'", "\\", "[", "}", "{", "é", "\n", "- ",
        ];
        for text in jumbles(&pieces) {
            for file in ["a.md", "a.js", "a.json"] {
                for range in references(file, &text) {
                    assert_eq!(&text[range], "w");
                }
            }
        }
    }
}
