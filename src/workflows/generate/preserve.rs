//! What a revision may not lose: comments, keys, and on request the body. Models drop these, so code puts
//! them back.

use std::ops::Range;

use serde_json::Value;

use crate::analysis::skill::{Kind, Skill, frontmatter_lines};

/// What a revision is there to change.
pub const REVISED: [&str; 12] = [
    "version",
    "description",
    "metadata",
    "allowed-tools",
    "tools",
    "params",
    "returns",
    "tags",
    "anti_tags",
    "triggers",
    "consumes",
    "outputs",
];

/// The frontmatter, with its fences, and the rest.
fn halves(skill: &Skill) -> (&str, &str) {
    skill.text.split_at(skill.text.len() - skill.body().len())
}

/// Where a module's frontmatter is written: from its name to the bracket that closes its value.
fn declaration(module: &str) -> Option<Range<usize>> {
    let start = regex::Regex::new(r"(?m)^\s*(export\s+)?(const|let|var)\s+frontmatter\b")
        .ok()?
        .find(module)?
        .end();
    let tokens = regex::Regex::new(
        r#"(?s)"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`(\\.|[^`\\])*`|//[^\n]*|/\*.*?\*/|[;{}()]"#,
    )
    .ok()?;
    let mut depth = 0;
    tokens.find_iter(&module[start..]).find_map(|token| {
        match token.as_str() {
            "{" | "(" => depth += 1,
            "}" | ")" => depth -= 1,
            ";" => {}
            _ => return None,
        }
        (depth == 0).then(|| start..start + token.end())
    })
}

/// The comment on a YAML line, unless the `#` is part of some value.
fn comment<'a>(line: &'a str, values: &str) -> Option<&'a str> {
    let starts = line
        .match_indices('#')
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || line[..at].ends_with([' ', '\t']));
    starts
        .map(|at| line[at..].trim_end())
        .find(|text| !values.contains(text.trim_end_matches(['"', '\'', ']', '}'])))
}

pub fn restored(old: &Skill, new: &Skill, keeps_body: bool) -> String {
    if old.kind() == Kind::Code {
        return match (keeps_body, declaration(&old.text), declaration(&new.text)) {
            (false, ..) => new.text.to_string(),
            (true, Some(was), Some(is)) => {
                [&old.text[..was.start], &new.text[is], &old.text[was.end..]].concat()
            }
            (true, ..) => old.text.to_string(),
        };
    }
    let ((old_head, old_body), (new_head, new_body)) = (halves(old), halves(new));
    let mut lines: Vec<String> = new_head.lines().map(str::to_owned).collect();
    if let (Some(old_fences), Some(new_fences)) =
        (frontmatter_lines(&old.text), frontmatter_lines(&new.text))
    {
        let (old_lines, entries): (Vec<_>, _) =
            (old_head.lines().collect(), old.frontmatter.entries());
        let ends = entries
            .iter()
            .skip(1)
            .map(|next| next.at.line)
            .chain([*old_fences.end()]);
        let lost = entries.iter().zip(ends).filter(|(entry, _)| {
            new.frontmatter.entry(&entry.key).is_none() && new.field(&entry.key).is_none()
        });
        let fence = new_fences.end() - 1;
        lines.splice(
            fence..fence,
            lost.flat_map(|(entry, end)| &old_lines[entry.at.line - 1..end - 1])
                .map(|line| line.to_string()),
        );
        let values = crate::base::text::flow(&old.frontmatter.to_json());
        let mut kept: Vec<_> = lines
            .iter()
            .filter_map(|line| comment(line, &values))
            .map(str::to_owned)
            .collect();
        for (index, line) in old_lines.iter().enumerate() {
            let Some(text) = comment(line, &values) else {
                continue;
            };
            if let Some(at) = kept.iter().position(|known| known == text) {
                kept.swap_remove(at);
                continue;
            }
            // It goes above the key that it stood on, or above.
            let key = old_lines[index..]
                .iter()
                .find(|line| !line.trim_start().starts_with('#'))
                .and_then(|line| line.split_inclusive(':').next());
            let place = lines
                .iter()
                .position(|line| key.is_some_and(|key| key.ends_with(':') && line.starts_with(key)))
                .unwrap_or(*new_fences.start());
            let indent = " ".repeat(lines[place].len() - lines[place].trim_start().len());
            lines.insert(place, indent + text);
        }
    }
    lines.join("\n") + "\n" + if keeps_body { old_body } else { new_body }
}

/// The comments that only the agent can put back in their place.
fn loose_comments(skill: &Skill) -> Vec<&str> {
    let (text, marks): (_, &[_]) = match skill.kind() {
        Kind::Code => (&*skill.text, &["//", "/*"]),
        Kind::Markdown => (skill.body(), &["<!--"]),
    };
    text.lines()
        .map(str::trim)
        .filter(|line| marks.iter().any(|mark| line.starts_with(mark)))
        .collect()
}

/// Every key, at the top or under `metadata`.
fn values(skill: &Skill) -> serde_json::Map<String, Value> {
    let outer = skill
        .frontmatter
        .entries()
        .iter()
        .map(|entry| (entry.key.clone(), entry.node.to_json()));
    outer
        .chain(
            skill
                .metadata
                .iter()
                .map(|field| (field.key.clone(), field.value.clone())),
        )
        .collect()
}

/// The keys that are gone, and those whose value changed although `may_change` does not allow it.
pub fn departures(old: &Skill, new: &Skill, may_change: impl Fn(&str) -> bool) -> Vec<String> {
    let now = values(new);
    let fault = |(key, was): (String, Value)| match now.get(&key) {
        None if key == "metadata" || (key == "allowed-tools" && now.contains_key("tools")) => None,
        None => Some(format!("`{key}` is gone; put it back")),
        Some(is) if *is != was && key != "name" && !may_change(&key) => {
            Some(format!("`{key}` must stay {was}"))
        }
        _ => None,
    };
    let [was_denied, is_denied] =
        [old, new].map(|skill| crate::analysis::profile::tools::own_entries(skill, "denied"));
    let allowed = was_denied
        .iter()
        .filter(|tool| {
            !may_change("denied")
                && !is_denied
                    .iter()
                    .any(|still| still == *tool || tool.starts_with(&format!("{still}(")))
        })
        .map(|tool| format!("`tools.denied` must still list {tool}"));
    let renamed = (old.name != new.name).then(|| format!("the name must stay `{}`", old.name));
    values(old)
        .into_iter()
        .filter_map(fault)
        .chain(allowed)
        .chain(renamed)
        .collect()
}

/// What is still missing, for the agent to mend. The user's own wishes may change anything, and `check`'s advice the keys that it names.
pub fn losses(old: &Skill, new: &Skill, has_wishes: bool, advice: &str) -> Vec<String> {
    let comments = loose_comments(old)
        .into_iter()
        .filter(|line| !new.text.contains(line) && !has_wishes)
        .map(|line| format!("`{line}` is gone; put it back"));
    departures(old, new, |key| {
        REVISED.contains(&key) || has_wishes || (key != "denied" && advice.contains(key))
    })
    .into_iter()
    .chain(comments)
    .collect()
}
