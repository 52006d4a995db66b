//! What a revision may not lose: comments, keys, and on request the body. Models drop these, so code puts
//! them back.

use crate::skill::{Kind, Skill, frontmatter_lines};

/// The frontmatter, with its fences, and the rest. A module's code starts at its default export.
fn halves(skill: &Skill) -> (&str, &str) {
    skill.text.split_at(match skill.kind() {
        Kind::Markdown => skill.text.len() - skill.body().len(),
        Kind::Code => skill.text.find("export default").unwrap_or(skill.text.len()),
    })
}

/// The comment on a YAML line, unless the `#` is part of some value.
fn comment<'a>(line: &'a str, values: &str) -> Option<&'a str> {
    let starts = line.match_indices('#').map(|(at, _)| at).filter(|&at| at == 0 || line[..at].ends_with([' ', '\t']));
    starts.map(|at| line[at..].trim_end()).find(|text| !values.contains(text.trim_end_matches(['"', '\'', ']', '}'])))
}

pub fn restored(old: &Skill, new: &Skill, keeps_body: bool) -> String {
    let ((old_head, old_body), (new_head, new_body)) = (halves(old), halves(new));
    let mut lines: Vec<String> = new_head.lines().map(str::to_owned).collect();
    if let (Kind::Markdown, Some(old_fences), Some(new_fences)) =
        (old.kind(), frontmatter_lines(&old.text), frontmatter_lines(&new.text))
    {
        let (old_lines, entries): (Vec<_>, _) = (old_head.lines().collect(), old.frontmatter.entries());
        let ends = entries.iter().skip(1).map(|next| next.at.line).chain([*old_fences.end()]);
        let lost = entries
            .iter()
            .zip(ends)
            .filter(|(entry, _)| new.frontmatter.entry(&entry.key).is_none() && new.field(&entry.key).is_none());
        let fence = new_fences.end() - 1;
        lines.splice(
            fence..fence,
            lost.flat_map(|(entry, end)| &old_lines[entry.at.line - 1..end - 1]).map(|line| line.to_string()),
        );
        let values = crate::text::flow(&old.frontmatter.to_json());
        for (index, line) in old_lines.iter().enumerate() {
            let Some(text) = comment(line, &values).filter(|text| !lines.iter().any(|line| line.contains(text))) else {
                continue;
            };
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
    let (head, body) = (
        if old.kind() == Kind::Code { new_head.to_owned() } else { lines.join("\n") + "\n" },
        if keeps_body { old_body } else { new_body },
    );
    head + body
}

/// What is still missing, for the agent to mend.
pub fn losses(old: &Skill, new: &Skill) -> Vec<String> {
    let inner = old.metadata.iter().map(|field| &field.key).filter(|key| new.field(key).is_none());
    let outer = old
        .frontmatter
        .entries()
        .iter()
        .map(|entry| &entry.key)
        .filter(|key| new.frontmatter.entry(key).is_none() && new.field(key).is_none());
    let comments = old
        .text
        .lines()
        .filter(|_| old.kind() == Kind::Code)
        .map(str::trim)
        .filter(|line| line.starts_with("//") && !new.text.contains(line));
    let lost =
        inner.chain(outer).map(String::as_str).chain(comments).map(|what| format!("`{what}` is gone; put it back"));
    lost.chain((old.name != new.name).then(|| format!("the name must stay `{}`", old.name))).collect()
}
