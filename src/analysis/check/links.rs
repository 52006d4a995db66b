//! Files that a body points to, and that are not there.

use std::cell::LazyCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use memchr::memmem;
use pulldown_cmark::{Event, Parser, Tag};

use crate::analysis::project::{Snapshot, is_within};
use crate::analysis::skill::Skill;
use crate::analysis::skill::directives::{self, Directive};
use crate::base::diagnostic::{Findings, Fix, Pos, rules};
use crate::base::disk;

const BUNDLED: [&str; 3] = ["scripts/", "references/", "assets/"];

/// The file that a link's target names, unless it is an address, an anchor or a placeholder.
pub fn local_target(target: &str) -> Option<String> {
    let path = target.split(['#', '?']).next()?;
    let is_placeholder = path.contains(['{', '<', '$', '*', '[', ':', '…'])
        || path.contains("...")
        || path.starts_with(['/', '~'])
        || path.contains("path/to");
    (!is_placeholder && path.contains('.')).then(|| path.replace("%20", " "))
}

/// The project's files outside the skill's folder that its body may link to.
pub fn outside(skill: &Skill) -> impl Iterator<Item = PathBuf> {
    let body = skill.body();
    memmem::find_iter(body.as_bytes(), "../")
        .filter(|&offset| body[..offset].ends_with(['(', '<', '[']))
        .filter_map(|offset| local_target(body[offset..].split([')', '>', ']', ' ', '\n']).next()?))
        .map(|path| disk::normalize(&skill.folder().join(path)))
}

fn exists(snapshot: &Snapshot, skill: &Skill, path: &str) -> bool {
    let path = disk::normalize(&skill.folder().join(path));
    // What lies outside the project, or in a skipped or linked folder, is not in the snapshot.
    snapshot.has(&path) || snapshot.has_unlisted(&path)
}

pub fn check(snapshot: &Snapshot, skill: &Skill, findings: &mut Findings) {
    let (body, start) = (skill.body(), skill.text.len() - skill.body().len());
    // Few skills have a dead link, and some have hundreds.
    let line_starts = LazyCell::new(|| {
        let after_breaks = memchr::memchr_iter(b'\n', skill.text.as_bytes()).map(|end| end + 1);
        [0].into_iter().chain(after_breaks).collect::<Vec<_>>()
    });
    let place = |offset: usize| {
        let line = line_starts.partition_point(|&line_start| line_start <= start + offset);
        let line_start = line_starts[line - 1];
        Pos {
            line,
            ..Pos::of_offset(&skill.text[line_start..], start + offset - line_start)
        }
    };
    let by_lower_case = LazyCell::new(|| {
        let mut files = HashMap::new();
        for file in snapshot.files_within(skill.folder()) {
            let name = disk::slashed(file.strip_prefix(skill.folder()).unwrap_or(file));
            files.entry(name.to_ascii_lowercase()).or_insert(name);
        }
        files
    });
    let target_at = |offset: usize| {
        body[offset + 2..]
            .split([')', '\n'])
            .next()
            .unwrap_or_default()
            .trim_start_matches('<')
            .split([' ', '>'])
            .next()
            .unwrap_or_default()
    };
    let is_dead = |target: &str| local_target(target).filter(|path| !exists(snapshot, skill, path));
    // The start and end of each dead link.
    let mut reported = BTreeMap::new();
    // Parsing is the costly part, so it waits until something looks like a dead link.
    if memmem::find_iter(body.as_bytes(), "](").any(|offset| is_dead(target_at(offset)).is_some()) {
        for (event, range) in Parser::new(body).into_offset_iter() {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
            else {
                continue;
            };
            let Some(path) = is_dead(&dest_url) else {
                continue;
            };
            let plain = path.replace('\\', "/");
            let near = by_lower_case
                .get(&plain.trim_start_matches("./").to_ascii_lowercase())
                .cloned();
            // A label or a title may repeat the path, and a reference link has it elsewhere.
            let offset = ["](", "](<"].iter().find_map(|open| {
                Some(
                    range.start + body[range.clone()].rfind(&format!("{open}{path}"))? + open.len(),
                )
            });
            let hint = near
                .as_ref()
                .map(|near| format!("; the file is {near}"))
                .unwrap_or_default();
            let diagnostic = findings.add(
                &rules::BROKEN_LINK,
                place(offset.unwrap_or(range.start)),
                format!("{path} does not exist{hint}"),
            );
            diagnostic.fix = near
                .zip(offset)
                .filter(|(near, _)| !near.contains(' '))
                .map(|(near, offset)| {
                    Fix::replace(
                        format!("link to {near}"),
                        place(offset)..place(offset + path.len()),
                        near,
                    )
                });
            let in_project = |path: &Path| is_within(&disk::normalize(path), Path::new(""));
            if in_project(skill.folder()) && !in_project(&skill.folder().join(&path)) {
                diagnostic.message += " (it would lie outside the project)";
            }
            reported.insert(range.start, range.end);
        }
    }
    for (range, directive) in directives::find(body) {
        if let Directive::Inline(file) = directive
            && !file.contains('{')
            && !exists(snapshot, skill, file)
            && !snapshot.has(Path::new(file))
        {
            findings.add(
                &rules::BROKEN_LINK,
                place(range.start),
                format!("{file} does not exist, so it cannot be inlined"),
            );
        }
    }
    let mut seen = HashSet::new();
    let is_reported = |offset: usize| {
        reported
            .range(..=offset)
            .next_back()
            .is_some_and(|(_, end)| offset < *end)
    };
    for (offset, path) in mentions(body).filter(|(offset, _)| !is_reported(*offset)) {
        let is_anchored = ["{baseDir}/", "${CLAUDE_SKILL_DIR}/"]
            .iter()
            .any(|anchor| body[..offset].ends_with(anchor));
        let is_bare = !body[..offset]
            .trim_end_matches("./")
            .ends_with(|c: char| c.is_alphanumeric() || "/._-}>\\".contains(c));
        // `scripts/x` may as well mean the user's repository, unless the skill bundles such a folder.
        let is_own = || {
            is_anchored
                || (is_bare
                    && snapshot.has(
                        &skill
                            .folder()
                            .join(path.split('/').next().unwrap_or_default()),
                    ))
        };
        if skill.form.owns_folder
            && seen.insert(path)
            && !exists(snapshot, skill, path)
            && is_own()
            && !is_explained(snapshot, skill, body, offset, path)
        {
            findings.add(
                &rules::MISSING_FILE,
                place(offset),
                format!("the skill has no file {path}"),
            );
        }
    }
}

/// Each `scripts/name.ext` and the like, with its offset.
fn mentions(body: &str) -> impl Iterator<Item = (usize, &str)> {
    BUNDLED
        .into_iter()
        .flat_map(move |folder| memmem::find_iter(body.as_bytes(), folder))
        .filter_map(move |offset| {
            let length = body[offset..]
                .find(|c: char| !c.is_alphanumeric() && !"/._-".contains(c))
                .unwrap_or(body.len() - offset);
            let path = body[offset..offset + length].trim_end_matches('.');
            let is_whole = !body[offset + length..].starts_with(['*', '{', '<', '[', '$']);
            (is_whole && Path::new(path).extension().is_some()).then_some((offset, path))
        })
}

/// The line does not tell the agent to use the file, or the file is an example, one to create, or a neighbour's.
fn is_explained(snapshot: &Snapshot, skill: &Skill, body: &str, offset: usize, path: &str) -> bool {
    let line = body[body[..offset].rfind('\n').map_or(0, |end| end + 1)..]
        .lines()
        .next()
        .unwrap_or_default()
        .to_lowercase()
        .replace(&path.to_lowercase(), "");
    let is_elsewhere = || {
        snapshot
            .files_within(disk::parent(disk::parent(skill.folder())))
            .any(|file| file.ends_with(path))
    };
    let says = |words: &[&str]| {
        line.split(|c: char| !c.is_alphanumeric())
            .any(|word| words.contains(&word))
    };
    let is_used = says(&[
        "see", "read", "load", "run", "python", "python3", "bash", "sh", "node", "uv",
    ]) || line.trim_start().starts_with("- ``")
        || body[..offset].ends_with('/')
        || line.trim().is_empty();
    !is_used
        || says(&[
            "if", "example", "create", "write", "save", "generate", "delete", "your",
        ])
        || line.contains("e.g.")
        || is_elsewhere()
}
