//! Files that a body names outside links, as in "read `references/rates.md`", and that are not
//! there.
//!
//! A path is found by its form and not by the verb before it, so the body may be in any language.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Subject;
use super::placeholders::{is_made_up, may_be_absent};
use crate::analysis::check::files::resolve;
use crate::analysis::check::markdown::{line_after, line_before};
use crate::analysis::check::paths_in_text::{Base, FileKind, Mention, mentions};
use crate::base::diagnostic::{Findings, Fix, rules};
use crate::base::disk;

/// Folders in which a skill ships files. Others, such as `docs` or `src`, may as well be the
/// user's.
#[rustfmt::skip]
const BUNDLED_FOLDERS: &[&str] = &[
    "scripts", "references", "reference", "assets", "resources", "templates", "rules", "workflows",
    "prompts", "examples",
];
/// After a variable, the parts of a skill or a plugin may also be in these, or in no folder.
const PLUGIN_FOLDERS: &[&str] = &[
    "", "..", "skills", "agents", "commands", "hooks", "bin", "lib", "docs",
];
#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "python", "python3", "bash", "sh", "node", "bun", "tsx", "run", "ruby", "pwsh", "source", "$",
    "&&",
];
/// What lies in one of these is built, installed or written as the skill runs.
#[rustfmt::skip]
const GENERATED_FOLDERS: &[&str] = &[
    "dist", "build", "target", "node_modules", "venv", "out", "output", "tmp", "cache", "logs",
    "data",
];
/// Any project may have these, so a skill's `readme.md` need not be the one that is meant.
#[rustfmt::skip]
const COMMON_FILES: &[&str] = &[
    "README.md", "SKILL.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md", "CHANGELOG.md", "SECURITY.md",
    "CONTRIBUTING.md", "DESIGN.md",
];
/// In a sample command, these are the scripts of the user's project.
#[rustfmt::skip]
const COMMON_SCRIPTS: &[&str] = &[
    "build", "deploy", "train", "evaluate", "test", "lint", "release", "migrate", "seed",
    "health_check",
];
/// How many bytes before a command are searched for a `cd`.
const CD_REACH: usize = 2000;
const SHELL_LANGUAGES: &[&str] = &["", "sh", "bash", "shell", "zsh", "console", "powershell"];

/// Reports what is missing, except within `broken_links`. Gives the paths of the skill's own files
/// that the body names.
pub(super) fn check<'a>(
    subject: &'a Subject,
    broken_links: &[Range<usize>],
    findings: &mut Findings,
) -> Vec<&'a str> {
    let mut named = Vec::new();
    if !subject.skill.form.owns_folder {
        return named;
    }
    let mut bare_names = FxHashSet::default();
    let mut absent = FxHashMap::<_, Vec<Mention>>::default();
    for mention in mentions(subject.skill.body()) {
        let path = resolve("", mention.path);
        if mention.base != Base::PluginRoot
            && let Some((own, _)) = subject.files.own_file(&path)
        {
            named.push(own);
            continue;
        }
        if !path.contains('/') {
            bare_names.insert(mention.path);
        }
        absent
            .entry((mention.base, path))
            .or_default()
            .push(mention);
    }
    // An agent that is told to read `rates.md` will find `references/rates.md`.
    for (path, _) in subject.files.own() {
        if path
            .rsplit_once('/')
            .is_some_and(|(_, name)| bare_names.contains(name))
        {
            named.push(path);
        }
    }

    // In order, so that the same text always asks the same questions.
    let mut absent: Vec<_> = absent.into_iter().collect();
    absent.sort_by_key(|(_, all)| all[0].offset);
    for ((_, path), mut all) in absent {
        if all.iter().any(|it| is_in_any(broken_links, it.offset)) {
            continue;
        }
        // The links are judged with the rest of the Markdown's.
        all.retain(|it| it.base != Base::Unstated || !is_link_target(subject, it));
        if !all.is_empty() && !report_wrong_case(subject, &path, &all, findings) {
            report_missing(subject, &path, &all, findings);
        }
    }
    named
}

fn is_link_target(subject: &Subject, mention: &Mention) -> bool {
    subject.skill.body()[..mention.offset].ends_with("](")
}

/// The ranges are in order of their starts.
fn is_in_any(ranges: &[Range<usize>], offset: usize) -> bool {
    let after = ranges.partition_point(|range| range.start <= offset);
    ranges[..after]
        .last()
        .is_some_and(|it| it.contains(&offset))
}

/// Returns whether the skill has the file in another letter case.
fn report_wrong_case(
    subject: &Subject,
    path: &str,
    all: &[Mention],
    findings: &mut Findings,
) -> bool {
    let first = all[0];
    if first.base == Base::PluginRoot || COMMON_FILES.iter().any(|it| it.eq_ignore_ascii_case(path))
    {
        return false;
    }
    let Some(meant) = subject.files.spelt_differently(path) else {
        return false;
    };
    if subject.files.exists(path) || subject.files.exists_above(path) {
        return true;
    }
    let message = format!("the skill has no file {path}; on Linux that is not the same as {meant}");
    let at = subject.body_pos(first.offset);
    let finding = findings.add(&rules::MISSING_FILE, at, message);
    // A bare name may yet mean a file of the user's.
    if path.contains('/') {
        let end = subject.body_pos(first.offset + first.path.len());
        finding.fix = Some(Fix::replace(format!("write {meant}"), at..end, meant));
    }
    true
}

/// One mention that makes the file optional, or makes the file, excuses all the others.
fn report_missing(subject: &Subject, path: &str, all: &[Mention], findings: &mut Findings) {
    let Some(first) = all.iter().find(|it| means_bundled_file(subject, path, it)) else {
        return;
    };
    let body = subject.skill.body();
    let is_excused = |mention: &Mention| {
        let before = line_before(body, mention.offset);
        let after = line_after(body, mention.offset + mention.path.len());
        may_be_absent(before, after) || is_output(before) || is_excused_above(body, mention)
    };
    if is_made_up(path) || all.iter().any(is_excused) {
        return;
    }
    let files = &subject.files;
    let mut folder = subject.skill.folder();
    let message = if first.base == Base::PluginRoot {
        let plugins: Vec<_> = subject.snapshot.plugins().around(subject.skill).collect();
        if plugins.is_empty() || plugins.iter().any(|it| files.exists_in(&it.folder, path)) {
            return;
        }
        folder = &plugins[0].folder;
        format!("the plugin has no file {path}")
    } else {
        let may_be_elsewhere = first.base == Base::Unstated;
        if files.exists(path)
            || files.exists_above(path)
            || files.is_left_to_user(path)
            || (may_be_elsewhere && files.neighbour_has(path))
        {
            return;
        }
        format!("the skill has no file {path}")
    };
    let at = subject.body_pos(first.offset);
    let finding = findings.add(&rules::MISSING_FILE, at, message);
    finding.set_missing(disk::normalize(&folder.join(path)), None);
}

/// Whether the sentence began on the line above, with words that excuse the file.
fn is_excused_above(body: &str, mention: &Mention) -> bool {
    let before = line_before(body, mention.offset);
    let Some(above) = body[..mention.offset - before.len()].strip_suffix('\n') else {
        return false;
    };
    let starts_block = before.trim_start().starts_with(['-', '*', '|', '#', '>']);
    let above = line_before(body, above.len());
    let sentence = above.rsplit(". ").next().unwrap_or(above);
    let is_ended = above.ends_with(['.', '。']) || before.contains(". ");
    !starts_block && !is_ended && may_be_absent(sentence, "")
}

/// Whether the path follows a redirection, or a flag that names where to write.
fn is_output(before: &str) -> bool {
    let earlier_words = before
        .trim_end_matches(|c: char| !c.is_whitespace())
        .trim_end();
    [" >", ">>", " -o", " tee", "touch"]
        .iter()
        .any(|it| earlier_words.ends_with(it))
}

/// Whether the path is that of a file which is shipped with the skill or its plugin.
fn means_bundled_file(subject: &Subject, path: &str, mention: &Mention) -> bool {
    let top_folder = path.split_once('/').map_or("", |(folder, _)| folder);
    let is_in_bundled_folder = BUNDLED_FOLDERS.contains(&top_folder);
    if mention.base == Base::Unstated && !is_in_bundled_folder {
        return false;
    }
    let is_generated =
        |part: &str| GENERATED_FOLDERS.contains(&part) || (part.starts_with('.') && part != "..");
    if path.split('/').any(is_generated) {
        return false;
    }
    let body = subject.skill.body();
    let block = subject.code_blocks().around(mention.offset);
    let language = block.map(|opening| &body[opening.info.clone()]);
    // In any other language, the block is a sample of a file.
    if language.is_some_and(|language| !SHELL_LANGUAGES.contains(&language)) {
        return false;
    }
    if mention.base != Base::Unstated {
        // Settings and state are often kept beside a skill, and made on its first use.
        let is_for_parts = PLUGIN_FOLDERS.contains(&top_folder) && mention.kind != FileKind::Data;
        return is_in_bundled_folder || is_for_parts;
    }
    if has_others_paths(subject) || (top_folder == "scripts" && !is_own_script(subject, mention)) {
        return false;
    }
    // The other files in a command are usually sample arguments.
    if block.is_some() && top_folder != "scripts" {
        return false;
    }
    // A project may have any of these folders too, but hardly Markdown in `references`.
    let is_reference = top_folder == "references" && mention.kind == FileKind::Markdown;
    is_reference || subject.files.exists(top_folder)
}

/// Whether a path in `scripts` is the skill's, although most projects have such a folder too.
fn is_own_script(subject: &Subject, mention: &Mention) -> bool {
    let body = subject.skill.body();
    if mention.kind != FileKind::Script || subject.clones_repository() {
        return false;
    }
    let Some(opening) = subject.code_blocks().around(mention.offset) else {
        return true;
    };
    let file_name = mention.path.rsplit('/').next().unwrap_or_default();
    let stem = file_name.split('.').next().unwrap_or_default();
    let last_word = line_before(body, mention.offset)
        .split_whitespace()
        .next_back();
    let reach = body.ceil_char_boundary(mention.offset.saturating_sub(CD_REACH));
    let earlier_commands = &body[reach.max(opening.offset)..mention.offset];
    last_word.is_none_or(|word| RUNNERS.contains(&word))
        && !COMMON_SCRIPTS.contains(&stem)
        && !earlier_commands.contains("cd ")
}

/// A skill about writing skills is full of their paths, and a link has those of its target's place.
fn has_others_paths(subject: &Subject) -> bool {
    let mut words = subject.skill.name.split('-');
    subject.skill.is_link || words.any(|word| matches!(word, "skill" | "skills" | "plugin"))
}
