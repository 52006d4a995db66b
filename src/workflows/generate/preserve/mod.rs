//! What a revision may not lose: comments, keys, denied tools, and on request the body.
//!
//! Models drop these. Code puts back what it can (`restore`), and names the rest for the agent to
//! mend (`losses`).

mod mandate;
mod restore;

use serde_json::{Map, Value};

pub use self::mandate::Mandate;
pub use self::restore::{Body, restore};
use crate::analysis::profile::tools::{self, ToolList};
use crate::analysis::skill::{Kind, Skill};

/// What a revision has lost without a mandate. `moved` is the text that went to other files.
pub fn losses(old: &Skill, new: &Skill, moved: &str, mandate: &Mandate) -> Vec<String> {
    let mut losses = frontmatter_losses(old, new, mandate);
    if mandate.may_drop_comments() {
        return losses;
    }
    for comment in body_comments(old) {
        if !new.text.contains(comment) && !moved.contains(comment) {
            losses.push(format!("`{comment}` is gone; put it back"));
        }
    }
    losses
}

/// The keys and denials that are gone, and the values that changed, without a mandate.
pub fn frontmatter_losses(old: &Skill, new: &Skill, mandate: &Mandate) -> Vec<String> {
    let mut losses = Vec::new();
    let new_values = values_by_key(new);
    for (key, old_value) in values_by_key(old) {
        let Some(new_value) = new_values.get(&key) else {
            // The same values may be written in another form.
            let has_moved =
                key == "metadata" || (key == "allowed-tools" && new_values.contains_key("tools"));
            if !has_moved && !mandate.may_drop(&key) {
                losses.push(format!("`{key}` is gone; put it back"));
            }
            continue;
        };
        if *new_value != old_value && key != "name" && !mandate.may_change(&key) {
            losses.push(format!("`{key}` must stay {old_value}"));
        }
    }
    for entry in lifted_denials(old, new) {
        if !mandate.may_lift_denial(&entry) {
            losses.push(format!("the denied tools must still list {entry}"));
        }
    }
    if old.name != new.name {
        losses.push(format!("the name must stay `{}`", old.name));
    }
    losses
}

/// A denial such as `shell(rm *)` still holds if the whole of `shell` is denied.
fn lifted_denials(old: &Skill, new: &Skill) -> Vec<String> {
    let still_denied = own_denials(new);
    let mut lifted = own_denials(old);
    lifted.retain(|tool| {
        let mut denials = still_denied.iter();
        !denials.any(|denial| denial == tool || tool.starts_with(&format!("{denial}(")))
    });
    lifted
}

fn own_denials(skill: &Skill) -> Vec<String> {
    let mut denials = ToolList::Denied.own_entries(skill);
    if let Some(entry) = skill.frontmatter.entry("disallowed-tools") {
        denials.extend(tools::entries(&entry.node.to_json()));
    }
    denials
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
        assert_eq!(
            restore(&old, &new, Body::Original, &Mandate::new("", "")),
            restored
        );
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
        assert_eq!(
            restore(&old, &new, Body::Original, &Mandate::new("", "")),
            module(2, tricky)
        );
    }

    #[test]
    fn an_everyday_word_names_a_key_only_if_it_is_shown_as_one() {
        let may_drop = |instructions| Mandate::new("", instructions).may_drop("context");
        assert!(!may_drop("Remove needless context for the model"));
        assert!(may_drop("Remove `context`"));
        assert!(may_drop("Drop context from the frontmatter"));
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

        let all = ["`owner` must stay", "list shell", "<!-- Mine -->"];
        let cases = [
            ("", &all[..]),
            ("Make it shorter, and explain the shell commands", &all[..]),
            ("Shorter, but keep the comments", &all[..]),
            ("Explain what to do when access is denied", &all[..]),
            ("Shorter. Keep the denials exactly as they are", &all[..]),
            ("Shorter. Never allow Bash", &all[..]),
            ("Say who the owner is, and add comments", &all[..]),
            ("Drop the pager from Owner", &all[1..]),
            ("Allow Bash again, and drop the owner's pager", &all[2..]),
            ("Remove the comments", &all[..2]),
        ];
        for (instructions, expected) in cases {
            let found = losses(&old, &new, "", &Mandate::new("", instructions));
            assert_eq!(found.len(), expected.len(), "{instructions}: {found:?}");
            for (found, expected) in found.iter().zip(expected) {
                assert!(found.contains(expected), "{instructions}: {found}");
            }
        }
    }
}
