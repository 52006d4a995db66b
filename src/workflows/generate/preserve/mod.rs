//! What a revision may not lose: comments, keys, denied tools, and on request the body.
//!
//! Models drop these. Code puts back what it can (`restore`), and names the rest for the agent to
//! mend (`losses`).

mod restore;

use serde_json::{Map, Value};

pub use self::restore::{Body, restore};
use crate::analysis::profile::tools::ToolList;
use crate::analysis::skill::{Kind, Skill};

/// What a revision is there to change.
pub const REVISABLE_KEYS: [&str; 12] = [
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

/// The key under which `may_change` is asked whether a tool may leave `tools.denied`.
const DENIED: &str = "denied";

/// What lets a revision change more than the revisable keys.
#[derive(Clone, Copy)]
pub enum Mandate<'a> {
    /// They may ask for anything.
    UserInstructions,
    /// What `check` says. The keys that it names may change.
    LintAdvice(&'a str),
}

/// What a revision has lost without a mandate.
pub fn losses(old: &Skill, new: &Skill, mandate: Mandate) -> Vec<String> {
    let Mandate::LintAdvice(advice) = mandate else {
        return frontmatter_losses(old, new, &|_| true);
    };
    let may_change =
        |key: &str| REVISABLE_KEYS.contains(&key) || (key != DENIED && advice.contains(key));
    let mut losses = frontmatter_losses(old, new, &may_change);
    for comment in body_comments(old) {
        if !new.text.contains(comment) {
            losses.push(format!("`{comment}` is gone; put it back"));
        }
    }
    losses
}

/// The keys that are gone, and those whose value changed although `may_change` does not allow it.
pub fn frontmatter_losses(
    old: &Skill,
    new: &Skill,
    may_change: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let mut losses = Vec::new();
    let new_values = values_by_key(new);
    for (key, old_value) in values_by_key(old) {
        let Some(new_value) = new_values.get(&key) else {
            // The same values may be written in another form.
            let has_moved =
                key == "metadata" || (key == "allowed-tools" && new_values.contains_key("tools"));
            if !has_moved {
                losses.push(format!("`{key}` is gone; put it back"));
            }
            continue;
        };
        if *new_value != old_value && key != "name" && !may_change(&key) {
            losses.push(format!("`{key}` must stay {old_value}"));
        }
    }
    if !may_change(DENIED) {
        for tool in lifted_denials(old, new) {
            losses.push(format!("`tools.denied` must still list {tool}"));
        }
    }
    if old.name != new.name {
        losses.push(format!("the name must stay `{}`", old.name));
    }
    losses
}

/// A denial such as `shell(rm *)` still holds if the whole of `shell` is denied.
fn lifted_denials(old: &Skill, new: &Skill) -> Vec<String> {
    let still_denied = ToolList::Denied.own_entries(new);
    let mut lifted = ToolList::Denied.own_entries(old);
    lifted.retain(|tool| {
        let mut denials = still_denied.iter();
        !denials.any(|denial| denial == tool || tool.starts_with(&format!("{denial}(")))
    });
    lifted
}

/// Every key, at the top or under `metadata`.
fn values_by_key(skill: &Skill) -> Map<String, Value> {
    let mut values = Map::new();
    for entry in skill.frontmatter.entries() {
        values.insert(entry.key.clone(), entry.node.to_json());
    }
    for field in &skill.metadata {
        values.insert(field.key.clone(), field.value.clone());
    }
    values
}

/// The comment lines of a module, or of a markdown body. Only the agent knows where they belong in
/// its new text.
fn body_comments(skill: &Skill) -> Vec<&str> {
    match skill.kind() {
        Kind::Code => lines_starting_with(&skill.text, &["//", "/*"]),
        Kind::Markdown => lines_starting_with(skill.body(), &["<!--"]),
    }
}

fn lines_starting_with<'a>(text: &'a str, marks: &[&str]) -> Vec<&'a str> {
    text.lines()
        .map(str::trim)
        .filter(|line| marks.iter().any(|mark| line.starts_with(mark)))
        .collect()
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::analysis::project::Snapshot;

    fn skill(path: &str, text: &str) -> Arc<Skill> {
        Snapshot::of(&[(path, text)]).find("a").unwrap().clone()
    }

    #[test]
    fn a_revision_keeps_comments_keys_and_on_request_the_body() {
        let old = "---\n# Owned by ops\nname: a # short\ndescription: 'Old #1'\n\
                   x-team:\n  lead: b\n---\n\nOld  body";
        let new = "---\nname: a\ndescription: New\n---\nNew body\n";
        let restored = "---\n# Owned by ops\n# short\nname: a\ndescription: New\n\
                        x-team:\n  lead: b\n---\n\nOld  body";
        let old = skill("a/SKILL.md", old);
        let new = skill("a/SKILL.md", new);
        assert_eq!(restore(&old, &new, Body::Original), restored);
    }

    #[test]
    fn a_module_keeps_all_but_its_frontmatter() {
        let module = |rate: u8, description: &str| {
            format!(
                "/* Mine */\nexport default () => RATE;\n\
                 export const frontmatter = {{description: {description}}};\n\
                 const RATE = {rate};\n"
            )
        };
        let tricky = "'New }; it\\'s' /* ) */";
        let old = skill("a.skill.js", &module(2, "'Old'"));
        let new = skill("a.skill.js", &module(3, tricky));
        assert_eq!(restore(&old, &new, Body::Original), module(2, tricky));
    }

    #[test]
    fn a_revision_may_not_thin_out_a_key_a_denial_or_a_comment() {
        let with = |rest| {
            skill(
                "a/SKILL.md",
                &format!("---\nname: a\ndescription: A\n{rest}"),
            )
        };
        let old = with("owner: {team: a, pager: b}\ntools: {denied: [shell]}\n---\n<!-- Mine -->");
        let new = with("owner: {team: a}\ntools: {}\n---\nNew");

        let unasked = losses(&old, &new, Mandate::LintAdvice("")).join("\n");
        assert!(unasked.contains("`owner` must stay"), "{unasked}");
        assert!(unasked.contains("list shell"), "{unasked}");
        assert!(unasked.contains("<!-- Mine -->"), "{unasked}");

        let asked = losses(&old, &new, Mandate::UserInstructions).join("\n");
        assert!(!asked.contains("owner"));
    }
}
