//! A skill that looks like part of a plugin, and that installing the plugin does not bring along.

use std::path::PathBuf;

use super::{Lint, Subject};
use crate::analysis::project::is_within;
use crate::analysis::project::plugins::{CODEX_MANIFEST, Plugin};
use crate::base::diagnostic::{Findings, Pos, rules};
use crate::base::disk;

pub(super) const LINTS: &[Lint] = &[unloaded_skill];

/// A skill below a folder with one of these in its name is left out on purpose.
#[rustfmt::skip]
const SET_ASIDE: &[&str] = &[
    "archive", "deprecated", "draft", "template", "example", "test", "fixture", "internal",
];

fn unloaded_skill(subject: &Subject, findings: &mut Findings) {
    let plugins = subject.snapshot.plugins();
    if plugins.of(subject.skill).is_some() {
        return;
    }
    let mut around = plugins.around(subject.skill);
    let Some(plugin) = around.find(|it| !it.manifest.ends_with(CODEX_MANIFEST)) else {
        return;
    };
    if is_set_aside(subject, plugin) {
        return;
    }
    let Some(why) = why_unloaded(subject, plugin) else {
        return;
    };
    let message = format!("installing the plugin does not load this skill, because {why}");
    findings.add(&rules::UNLOADED_SKILL, Pos::START, message);
}

/// Whether its place says that it is a sample, a draft, or a part of another skill.
fn is_set_aside(subject: &Subject, plugin: &Plugin) -> bool {
    let folder = subject.skill.folder();
    let above = folder.ancestors().skip(1);
    let mut in_plugin =
        above.take_while(|it| is_within(it, &plugin.folder) && *it != plugin.folder);
    let name = disk::file_name(folder);
    if name.starts_with('_') || name.contains("template") {
        return true;
    }
    in_plugin.any(|group| {
        let name = disk::file_name(group).to_lowercase();
        let is_hidden = name.starts_with(['.', '_']) && name != ".claude-plugin";
        is_hidden
            || SET_ASIDE.iter().any(|word| name.contains(word))
            || (name != "skills" && subject.files.exists_in(group, "SKILL.md"))
    })
}

/// `None` where nothing suggests that the skill was meant to be in the plugin.
fn why_unloaded(subject: &Subject, plugin: &Plugin) -> Option<String> {
    let folder = subject.skill.folder();
    let usual_folder = plugin.folder.join("skills");
    if is_within(folder, &plugin.folder.join(".claude-plugin")) {
        return Some("its skills belong beside `.claude-plugin`, not in it".into());
    }
    let parent = disk::parent(folder);
    if parent == usual_folder && plugin.skill_paths.contains(&usual_folder) {
        let hiding = disk::slashed(&parent.join("SKILL.md"));
        return Some(format!("{hiding} makes that whole folder one skill"));
    }
    let is_sibling = |path: &PathBuf| disk::parent(path) == parent && *path != usual_folder;
    let mut around = subject.snapshot.plugins().around(subject.skill);
    if let Some(listing) = around.find(|it| it.skill_folders.iter().any(is_sibling)) {
        let manifest = disk::slashed(&listing.listed_in);
        return Some(format!(
            "{manifest} lists the skills beside it, and not this one"
        ));
    }
    let lists_none = plugin.skill_paths == [usual_folder.as_path()];
    if lists_none && is_within(folder, &usual_folder) {
        return Some(format!(
            "Claude Code looks only one folder deep in `skills`; move it up, or list its \
             folder in {}",
            disk::slashed(&plugin.manifest)
        ));
    }
    None
}
