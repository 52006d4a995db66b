//! Files that a body points to and that are not there: in links, in `:inline` and in plain text.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;
use pulldown_cmark::{Event, Parser, Tag};

use super::{Lint, Subject};
use crate::analysis::project::is_within;
use crate::analysis::skill::Skill;
use crate::analysis::skill::directives::{self, Directive, Occurrence};
use crate::base::diagnostic::{Findings, Fix, Pos, rules};
use crate::base::disk;

pub(super) const LINTS: &[Lint] = &[missing_files];

/// The folders that the format has for a skill's own files.
const BUNDLED_FOLDERS: [&str; 3] = ["scripts/", "references/", "assets/"];
/// A path after one of these lies in the skill's folder.
const SKILL_FOLDER_VARIABLES: [&str; 2] = ["{baseDir}/", "${CLAUDE_SKILL_DIR}/"];
/// With one of these, a line tells the agent to use the file that it mentions.
const USING_WORDS: &[&str] = &[
    "see", "read", "load", "run", "python", "python3", "bash", "sh", "node", "uv",
];
/// With one of these, the file is optional, an example, or still to be made.
const HEDGING_WORDS: &[&str] = &[
    "if", "example", "create", "write", "save", "generate", "delete", "your",
];

/// The paths outside the skill's folder that its body may link to, whether or not they exist.
pub fn paths_linked_outside(skill: &Skill) -> impl Iterator<Item = PathBuf> {
    let body = skill.body();
    memmem::find_iter(body.as_bytes(), "../").filter_map(|offset| {
        if !body[..offset].ends_with(['(', '<', '[']) {
            return None;
        }
        let target = up_to(&body[offset..], &[')', '>', ']', ' ', '\n']);
        Some(disk::normalize(&skill.folder().join(local_path(target)?)))
    })
}

/// The file that a link's target names, unless it is an address, an anchor or a placeholder.
fn local_path(target: &str) -> Option<String> {
    let path = up_to(target, &['#', '?']);
    let is_placeholder = path.contains(['{', '<', '$', '*', '[', ':', '…'])
        || path.contains("...")
        || path.starts_with(['/', '~'])
        || path.contains("path/to");
    if is_placeholder || !path.contains('.') {
        return None;
    }
    Some(path.replace("%20", " "))
}

/// The text before the first of `ends`, or all of it.
fn up_to<'a>(text: &'a str, ends: &[char]) -> &'a str {
    &text[..text.find(ends).unwrap_or(text.len())]
}

fn missing_files(subject: &Subject, findings: &mut Findings) {
    let mut checker = FileChecker {
        subject,
        body: subject.skill.body(),
        broken_links: BTreeMap::new(),
        line_starts: OnceCell::new(),
        files_by_lower_case: OnceCell::new(),
    };
    checker.check_links(findings);
    checker.check_inlined_files(findings);
    checker.check_mentions(findings);
}

/// All offsets are in the body.
struct FileChecker<'a> {
    subject: &'a Subject<'a>,
    body: &'a str,
    /// From the start to the end of each link that was reported.
    broken_links: BTreeMap<usize, usize>,
    // Few skills have a broken link and some have hundreds, so these two are made on first use.
    line_starts: OnceCell<Vec<usize>>,
    files_by_lower_case: OnceCell<HashMap<String, String>>,
}

impl FileChecker<'_> {
    fn check_links(&mut self, findings: &mut Findings) {
        // Parsing the Markdown is the costly part.
        if !self.may_have_broken_link() {
            return;
        }
        for (event, link) in Parser::new(self.body).into_offset_iter() {
            if let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event
                && let Some(path) = self.missing_target(&dest_url)
            {
                self.report_link(&link, &path, findings);
                self.broken_links.insert(link.start, link.end);
            }
        }
    }

    fn may_have_broken_link(&self) -> bool {
        memmem::find_iter(self.body.as_bytes(), "](").any(|offset| {
            let in_parentheses = up_to(&self.body[offset + "](".len()..], &[')', '\n']);
            let target = up_to(in_parentheses.trim_start_matches('<'), &[' ', '>']);
            self.missing_target(target).is_some()
        })
    }

    fn missing_target(&self, target: &str) -> Option<String> {
        local_path(target).filter(|path| !self.exists(path))
    }

    fn report_link(&self, link: &Range<usize>, path: &str, findings: &mut Findings) {
        let path_offset = self.path_offset(link, path);
        let mut message = format!("{path} does not exist");
        let mut fix = None;
        if let Some(meant) = self.file_spelt_differently(path) {
            message += &format!("; the file is {meant}");
            if let Some(offset) = path_offset
                && !meant.contains(' ')
            {
                let range = self.pos(offset)..self.pos(offset + path.len());
                fix = Some(Fix::replace(format!("link to {meant}"), range, meant));
            }
        }
        let folder = self.subject.skill.folder();
        if is_in_project(folder) && !is_in_project(&folder.join(path)) {
            message += " (it would lie outside the project)";
        }
        let at = self.pos(path_offset.unwrap_or(link.start));
        findings.add(&rules::BROKEN_LINK, at, message).fix = fix;
    }

    /// A label or a title may repeat the path, and a reference link has it elsewhere.
    fn path_offset(&self, link: &Range<usize>, path: &str) -> Option<usize> {
        ["](", "](<"].iter().find_map(|opening| {
            let in_link = self.body[link.clone()].rfind(&format!("{opening}{path}"))?;
            Some(link.start + in_link + opening.len())
        })
    }

    /// The skill's file that differs from `path` only in case or in its slashes.
    fn file_spelt_differently(&self, path: &str) -> Option<&String> {
        let files = self.files_by_lower_case.get_or_init(|| {
            let folder = self.subject.skill.folder();
            let mut files = HashMap::new();
            for file in self.subject.snapshot.files_within(folder) {
                let name = disk::slashed(file.strip_prefix(folder).unwrap_or(file));
                files.entry(name.to_ascii_lowercase()).or_insert(name);
            }
            files
        });
        files.get(
            &path
                .replace('\\', "/")
                .trim_start_matches("./")
                .to_ascii_lowercase(),
        )
    }

    fn check_inlined_files(&self, findings: &mut Findings) {
        for Occurrence { range, directive } in directives::occurrences(self.body) {
            if let Directive::Inline(file) = directive
                && !file.contains('{')
                && !self.exists(file)
                && !self.subject.snapshot.has(Path::new(file))
            {
                let message = format!("{file} does not exist, so it cannot be inlined");
                findings.add(&rules::BROKEN_LINK, self.pos(range.start), message);
            }
        }
    }

    /// Each path is judged by its first mention.
    fn check_mentions(&self, findings: &mut Findings) {
        if !self.subject.skill.form.owns_folder {
            return;
        }
        let mut seen = HashSet::new();
        for mention in mentions(self.body) {
            let Mention { offset, path } = mention;
            if !self.is_in_broken_link(offset)
                && seen.insert(path)
                && !self.exists(path)
                && self.means_own_file(mention)
                && is_needed(self.body, mention)
                && !self.neighbour_has(path)
            {
                let message = format!("the skill has no file {path}");
                findings.add(&rules::MISSING_FILE, self.pos(offset), message);
            }
        }
    }

    fn is_in_broken_link(&self, offset: usize) -> bool {
        let last_before = self.broken_links.range(..=offset).next_back();
        last_before.is_some_and(|(_, &end)| offset < end)
    }

    /// A bare `scripts/x` may as well be in the user's repository, unless the skill has `scripts`.
    fn means_own_file(&self, mention: Mention) -> bool {
        let before = &self.body[..mention.offset];
        if SKILL_FOLDER_VARIABLES
            .iter()
            .any(|variable| before.ends_with(variable))
        {
            return true;
        }
        let ends_longer_path = before
            .trim_end_matches("./")
            .ends_with(|c: char| c.is_alphanumeric() || "/._-}>\\".contains(c));
        let folder = self
            .subject
            .skill
            .folder()
            .join(up_to(mention.path, &['/']));
        !ends_longer_path && self.subject.snapshot.has(&folder)
    }

    /// The file may belong to another skill nearby, or to the plugin that holds this one.
    fn neighbour_has(&self, path: &str) -> bool {
        let two_up = disk::parent(disk::parent(self.subject.skill.folder()));
        self.subject
            .snapshot
            .files_within(two_up)
            .any(|file| file.ends_with(path))
    }

    /// `path` is relative to the skill's folder.
    fn exists(&self, path: &str) -> bool {
        let Subject {
            snapshot, skill, ..
        } = self.subject;
        let path = disk::normalize(&skill.folder().join(path));
        // What lies outside the project, or in a skipped or linked folder, is not in the snapshot.
        snapshot.has(&path) || snapshot.has_unlisted(&path)
    }

    /// As `Subject::body_pos`, without counting the lines again for each finding.
    fn pos(&self, offset: usize) -> Pos {
        let text = &self.subject.skill.text;
        let line_starts = self.line_starts.get_or_init(|| {
            let after_breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
            std::iter::once(0).chain(after_breaks).collect()
        });
        let in_text = self.subject.body_start() + offset;
        let line = line_starts.partition_point(|&start| start <= in_text);
        let line_start = line_starts[line - 1];
        let column = Pos::of_offset(&text[line_start..], in_text - line_start).column;
        Pos { line, column }
    }
}

fn is_in_project(path: &Path) -> bool {
    is_within(&disk::normalize(path), Path::new(""))
}

/// A path such as `scripts/name.ext`, anywhere in the text.
#[derive(Clone, Copy)]
struct Mention<'a> {
    offset: usize,
    path: &'a str,
}

fn mentions(body: &str) -> impl Iterator<Item = Mention<'_>> {
    BUNDLED_FOLDERS
        .into_iter()
        .flat_map(|folder| memmem::find_iter(body.as_bytes(), folder))
        .filter_map(|offset| mention_at(body, offset))
}

fn mention_at(body: &str, offset: usize) -> Option<Mention<'_>> {
    let text = &body[offset..];
    let after = text.trim_start_matches(|c: char| c.is_alphanumeric() || "/._-".contains(c));
    let path = text[..text.len() - after.len()].trim_end_matches('.');
    let is_pattern = after.starts_with(['*', '{', '<', '[', '$']);
    if is_pattern || Path::new(path).extension().is_none() {
        return None;
    }
    Some(Mention { offset, path })
}

/// Whether the line tells the agent to use the file, in words that expect it to be there.
fn is_needed(body: &str, mention: Mention) -> bool {
    let before = &body[..mention.offset];
    let line_start = before.rfind('\n').map_or(0, |end| end + 1);
    let line = body[line_start..].lines().next().unwrap_or_default();
    let rest = line
        .to_lowercase()
        .replace(&mention.path.to_lowercase(), "");
    let has_any = |words: &[&str]| {
        rest.split(|c: char| !c.is_alphanumeric())
            .any(|word| words.contains(&word))
    };
    // Without the path, the list item "- `scripts/x.py`" starts like this.
    let heads_list_item = rest.trim_start().starts_with("- ``");
    let stands_alone = rest.trim().is_empty();
    let is_used = has_any(USING_WORDS) || heads_list_item || stands_alone || before.ends_with('/');
    is_used && !has_any(HEDGING_WORDS) && !rest.contains("e.g.")
}
