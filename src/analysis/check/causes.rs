//! Gathers findings by their cause, so that one mistake counts once, however many files show it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use indexmap::IndexMap;
use regex::Regex;

use crate::analysis::project::{Snapshot, is_in_project};
use crate::analysis::skill::Form;
use crate::base::diagnostic::{Diagnostic, Rule, Severity, effects_in_words, rules};
use crate::base::disk::{self, slashed};
use crate::base::text::with_commas;

/// The parts in which two messages of one kind differ: what is quoted, numbers and paths.
static DETAIL: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r"`[^`]*`|'.'";
    let path = r"[^ ]+/[^ ]*";
    let number = r"[0-9][0-9,]*";
    Regex::new(&[quoted, path, number].join("|")).expect("the pattern is valid")
});

pub struct Cause {
    pub title: String,
    pub rule: &'static Rule,
    /// That of its worst finding.
    pub severity: Severity,
    /// In order of place. There is at least one.
    pub findings: Vec<Diagnostic>,
    /// The one file that has them, or else the deepest folder that holds them all.
    pub place: PathBuf,
    /// How many skills have any of them.
    pub skills: usize,
    /// How many of them go away with the safe fixes.
    pub fixable: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    /// Symbolic links that lead nowhere, in this folder.
    DeadSymlinks(PathBuf),
    /// Links to files that lie elsewhere.
    Moved,
    /// Links to this file, or into this folder, which does not exist.
    Missing(PathBuf),
    /// Links to files that do not exist, and that nothing else links to.
    OtherMissing,
    /// One rule, and one message apart from its details.
    Alike {
        rule: &'static str,
        severity: Severity,
        shape: String,
    },
}

/// The most urgent comes first: errors before warnings, and many findings before few.
pub fn group<'a>(
    snapshot: &Snapshot,
    findings: impl IntoIterator<Item = &'a Diagnostic> + Clone,
) -> Vec<Cause> {
    let all = findings.clone().into_iter();
    let dead_links = all.filter(|found| is_dead_symlink(found));
    let dead_links: HashSet<_> = dead_links.map(|found| &found.path).collect();
    let mut groups = IndexMap::<Key, Vec<Diagnostic>>::new();
    for found in findings {
        // A skill that is a dead link is also unreadable.
        let key = if dead_links.contains(&found.path) {
            Key::DeadSymlinks(folder_of_link(&found.path).to_owned())
        } else {
            key_of(snapshot, found)
        };
        groups.entry(key).or_default().push(found.clone());
    }
    gather_lone_dead_links(&mut groups);
    let mut causes = Vec::new();
    for (key, findings) in groups {
        causes.push(Cause::new(snapshot, &key, findings));
    }
    causes.sort_by_key(|cause| Reverse((cause.severity, cause.findings.len())));
    causes
}

fn gather_lone_dead_links(groups: &mut IndexMap<Key, Vec<Diagnostic>>) {
    let is_lone = |key: &Key, findings: &mut Vec<Diagnostic>| matches!((key, &findings[..]), (Key::Missing(_), [only]) if only.rule == &rules::BROKEN_LINK);
    let lone = groups.extract_if(.., is_lone).flat_map(|(_, it)| it);
    let lone: Vec<_> = lone.collect();
    if !lone.is_empty() {
        groups.insert(Key::OtherMissing, lone);
    }
}

fn is_dead_symlink(found: &Diagnostic) -> bool {
    found.rule == &rules::BAD_SYMLINK && found.missing.is_some()
}

fn folder_of_link(link: &Path) -> &Path {
    match Form::of(link) {
        Some(form) if form.owns_folder => disk::parent(disk::parent(link)),
        _ => disk::parent(link),
    }
}

fn key_of(snapshot: &Snapshot, found: &Diagnostic) -> Key {
    match &found.missing {
        Some(missing) if missing.found_at.is_some() => Key::Moved,
        Some(missing) => Key::Missing(outermost_missing(snapshot, &missing.path).to_owned()),
        None => Key::Alike {
            rule: found.rule.name,
            severity: found.severity,
            shape: DETAIL.replace_all(general_part(found), "…").into_owned(),
        },
    }
}

fn outermost_missing<'a>(snapshot: &Snapshot, path: &'a Path) -> &'a Path {
    let is_missing = |it: &&Path| it.file_name().is_some() && !snapshot.has(it);
    if !is_in_project(path) {
        return path;
    }
    path.ancestors()
        .take_while(is_missing)
        .last()
        .unwrap_or(path)
}

/// The message, without the id of its case, or what the audit quotes.
fn general_part(found: &Diagnostic) -> &str {
    match found.message.split_once(": ") {
        Some((_id, fault)) if [&rules::BAD_CASE, &rules::INCOMPLETE_CASE].contains(&found.rule) => {
            fault
        }
        Some((fault, _quote)) if rules::is_of_audit(found.rule) => fault,
        _ => &found.message,
    }
}

impl Cause {
    /// The finding that shows it best: the first of its rule that has a fix, or else just the first.
    pub fn example(&self) -> &Diagnostic {
        let of_rule = self.findings.iter().filter(|found| found.rule == self.rule);
        let best = of_rule.min_by_key(|found| found.fix.is_none());
        best.unwrap_or(&self.findings[0])
    }

    /// What agents do to every skill that has it, such as "Codex drops these skills".
    pub fn effect_on_agents(&self) -> Option<String> {
        let mut shared = self.example().agents.clone();
        for found in self.findings.iter().filter(|found| found.rule == self.rule) {
            shared.retain(|effect| found.agents.contains(effect));
        }
        if shared.is_empty() {
            return None;
        }
        Some(effects_in_words(&shared, self.skills))
    }

    fn new(snapshot: &Snapshot, key: &Key, findings: Vec<Diagnostic>) -> Self {
        let mut files: Vec<&Arc<Path>> = findings.iter().map(|found| &found.path).collect();
        files.dedup();
        let skills = files.iter().filter_map(|file| snapshot.skill_of(file));
        let skills: HashSet<_> = skills.map(|skill| skill.path.as_os_str()).collect();
        let mut fixable = findings.iter().filter(|it| it.fix.is_some()).count();
        let mut rule = findings[0].rule;
        if let Key::DeadSymlinks(_) = key {
            rule = &rules::BAD_SYMLINK;
            let by_link = findings.chunk_by(|a, b| a.path == b.path);
            let mended = by_link.filter(|all| all.iter().any(|it| it.fix.is_some()));
            fixable = mended.map(<[_]>::len).sum();
        }
        let severities = findings.iter().map(|found| found.severity);
        Self {
            title: title(key, &findings, files.len()),
            rule,
            severity: severities.max().unwrap_or(Severity::Info),
            place: common_place(files.iter().map(|file| &***file)),
            skills: skills.len(),
            fixable,
            findings,
        }
    }
}

fn title(key: &Key, findings: &[Diagnostic], file_count: usize) -> String {
    if let [only] = findings {
        return only.message.clone();
    }
    match key {
        Key::DeadSymlinks(_) if file_count == 1 => "a dead symbolic link".into(),
        Key::DeadSymlinks(_) => format!("dead symbolic links, {} of them", with_commas(file_count)),
        Key::Moved => "dead links to files that lie elsewhere in the project".into(),
        Key::Missing(path) => {
            let mut wanted = findings.iter().filter_map(|it| it.missing.as_ref());
            let name = slashed(path);
            if wanted.any(|missing| missing.path != *path) {
                format!("dead links into {name}/, which does not exist")
            } else {
                format!("dead links to {name}, which does not exist")
            }
        }
        Key::OtherMissing => "dead links, each to another file that does not exist".into(),
        Key::Alike { .. } => shared_message(findings),
    }
}

/// The findings' message, with `…` for each detail in which they differ.
fn shared_message(findings: &[Diagnostic]) -> String {
    let first = general_part(&findings[0]);
    let mut details: Vec<_> = DETAIL.find_iter(first).map(|it| it.as_str()).collect();
    for other in findings.iter().map(general_part).filter(|it| *it != first) {
        for (shared, own) in details.iter_mut().zip(DETAIL.find_iter(other)) {
            if *shared != own.as_str() {
                *shared = "…";
            }
        }
    }
    let mut details = details.into_iter();
    let next_detail = |_: &regex::Captures| details.next().unwrap_or_default();
    DETAIL.replace_all(first, next_detail).into_owned()
}

/// The longest path that all of these start with.
pub fn common_place<'a>(mut paths: impl Iterator<Item = &'a Path>) -> PathBuf {
    let mut place = paths.next().unwrap_or(Path::new(""));
    for path in paths {
        while !disk::is_at_or_under(path, place) {
            place = disk::parent(place);
        }
    }
    place.to_owned()
}
