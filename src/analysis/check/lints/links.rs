//! Links that lead to no file: in the body, and in the Markdown files that it leads an agent to.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Options, Parser, Tag};
use rustc_hash::FxHashSet;

use super::placeholders::is_placeholder;
use super::{Lint, Subject, mentions};
use crate::analysis::check::files::resolve;
use crate::analysis::check::markdown::{self, CodeBlocks, Lines};
use crate::analysis::project::is_within;
use crate::analysis::skill::Form;
use crate::analysis::skill::directives::Directive;
use crate::base::diagnostic::{Diagnostic, Findings, Fix, Pos, rules};
use crate::base::{disk, encoding};

pub(super) const LINTS: &[Lint] = &[missing_files, missing_inlined_file];

/// A file with one of these in its path is copied elsewhere, or shows what a result looks like. Its
/// links are not meant to work from where it lies.
const SAMPLE_MARKS: [&str; 5] = ["assets/", "template", "example", "sample", "fixture"];

fn missing_files(subject: &Subject, findings: &mut Findings) {
    let mut references = References::default();
    let body = Document {
        subject,
        file: &subject.skill.path,
        folder: "",
    };
    let mut broken_links = Vec::new();
    if body.scan(subject.skill.body().as_bytes(), &mut references) {
        broken_links = body.report(&subject.skill.text, subject.body_start(), findings);
    }
    for path in mentions::check(subject, &broken_links, findings) {
        references.add(subject, path);
    }

    let mut buffer = Vec::new();
    while let Some((path, file)) = references.pending.pop() {
        // `install` brought it along, and said then which of its links were lost.
        if path.starts_with("shared/") && subject.snapshot.is_installed_copy(subject.skill) {
            continue;
        }
        let bytes = match subject.files.read(file, &mut buffer) {
            Ok(bytes) => bytes,
            Err(error) => {
                tracing::debug!(?file, %error, "did not check a reference file's links");
                continue;
            }
        };
        let reference = Document {
            subject,
            file,
            folder: path.rsplit_once('/').map_or("", |(folder, _)| folder),
        };
        // The links in a linked file were written for the place where it really lies.
        if reference.scan(bytes, &mut references)
            && !subject.snapshot.root().join(file).is_symlink()
        {
            reference.report(&encoding::decode_lossy(bytes), 0, findings);
        }
    }
}

/// The skill's own Markdown files that an agent has been led to.
#[derive(Default)]
struct References<'a> {
    seen: FxHashSet<&'a str>,
    /// Those that are still to be read, each with its path from the skill's folder.
    pending: Vec<(&'a str, &'a Arc<Path>)>,
}

impl<'a> References<'a> {
    /// Returns whether the skill has such a file, of whatever kind.
    fn add(&mut self, subject: &'a Subject, path: &str) -> bool {
        let Some((path, file)) = subject.files.own_file(path) else {
            return false;
        };
        if path.ends_with(".md") && self.seen.insert(path) && is_reference(path) {
            self.pending.push((path, file));
        }
        true
    }
}

fn is_reference(path: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    let is_sample = SAMPLE_MARKS.iter().any(|mark| lower.contains(mark));
    // Another skill's file is checked as that skill.
    let is_skill = lower.ends_with("skill.md") && Form::of(Path::new(path)).is_some();
    !is_sample && !is_skill
}

/// The skill's own file, or one of its references.
struct Document<'a> {
    subject: &'a Subject<'a>,
    file: &'a Arc<Path>,
    /// Where the file lies in the skill's folder.
    folder: &'a str,
}

impl<'a> Document<'a> {
    /// Notes the files that the text links to. Returns whether any link may be broken.
    fn scan(&self, text: &[u8], references: &mut References<'a>) -> bool {
        let code_blocks = OnceCell::new();
        let mut may_be_broken = false;
        for (offset, target) in markdown::link_targets(text) {
            let Some(path) = local_path(target) else {
                continue;
            };
            if references.add(self.subject, &resolve(self.folder, &path)) || may_be_broken {
                continue;
            }
            let code_blocks = code_blocks.get_or_init(|| CodeBlocks::of(text));
            may_be_broken = code_blocks.around(offset).is_none() && self.is_broken(target);
        }
        may_be_broken
    }

    fn is_broken(&self, target: &str) -> bool {
        let Some(path) = local_path(target) else {
            return false;
        };
        let files = &self.subject.files;
        let exists = |path: &str| files.exists(&resolve(self.folder, path));
        // A file's name may really hold a `%`.
        if is_placeholder(&path) || exists(&path) || (path != target && exists(target)) {
            return false;
        }
        // The format has every path start from the skill's folder, also in a reference file.
        if !self.folder.is_empty() && files.exists(&resolve("", &path)) {
            return false;
        }
        if files.is_left_to_user(&resolve(self.folder, &path)) {
            return false;
        }
        let path = path.trim_start_matches("./");
        if path.starts_with("../") {
            return true;
        }
        // A hidden folder is taken to be in the project that the skill works on.
        !path.starts_with('.') && !files.exists_above(path)
    }

    /// Reports the broken links in the Markdown that begins at `start`, and gives their ranges from
    /// there.
    fn report(&self, text: &str, start: usize, findings: &mut Findings) -> Vec<Range<usize>> {
        let body = &text[start..];
        let code_blocks = CodeBlocks::of(body.as_bytes());
        let lines = Lines::of(text);
        let mut broken = Vec::new();
        let mut events = Parser::new_ext(body, Options::ENABLE_FOOTNOTES).into_offset_iter();
        while let Some((event, link)) = events.next() {
            if let Event::Start(Tag::Link { dest_url, id, .. } | Tag::Image { dest_url, id, .. }) =
                event
                && code_blocks.around(link.start).is_none()
                && self.is_broken(&dest_url)
            {
                let written = without_anchor(&dest_url);
                let in_link = path_offset(&body[link.clone()], written).map(|it| link.start + it);
                let in_definition = || {
                    let span = &events.reference_definitions().get(&id)?.span;
                    Some(span.start + path_offset(&body[span.clone()], written)?)
                };
                let place_of = |offset: usize| lines.pos(start + offset);
                let at = place_of(in_link.unwrap_or(link.start));
                let spelling = in_link.or_else(in_definition).map(|offset| {
                    let first = start_of_same_label(&body[..offset], written).unwrap_or(offset);
                    Spelling {
                        start: place_of(first),
                        text: &body[first..offset + written.len()],
                    }
                });
                findings.all.push(self.finding(written, at, spelling));
                broken.push(link);
            }
        }
        broken
    }

    /// With no `spelling` there is no fix.
    fn finding(&self, written: &str, at: Pos, spelling: Option<Spelling>) -> Diagnostic {
        let Subject { skill, files, .. } = self.subject;
        let mut message = format!("{} does not exist", written.replace("%20", " "));
        let decoded = decoded(written);
        let path = resolve(self.folder, &decoded);
        let meant = match files.spelt_differently(&path) {
            Some(meant) => {
                message += &format!("; the file is {meant}");
                Some(skill.folder().join(meant))
            }
            None => files.evident_target(&path),
        };
        if is_in_project(skill.folder()) && !is_in_project(&skill.folder().join(&*path)) {
            message += " (it would lie outside the project)";
        }
        let mut finding = Diagnostic::new(&rules::BROKEN_LINK, self.file, at, message);
        if let (Some(meant), Some(spelling)) = (&meant, spelling) {
            finding.fix = self.fix(written, spelling, meant);
        }
        let folder = files.real_folder();
        let missing = folder.as_deref().unwrap_or(skill.folder()).join(&*path);
        finding.set_missing(disk::normalize(&missing), meant);
        finding
    }

    fn fix(&self, written: &str, spelling: Spelling, meant: &Path) -> Option<Fix> {
        let Subject { skill, files, .. } = self.subject;
        let folder = match files.real_folder() {
            Some(real) if *self.file == skill.path => real,
            _ if meant.starts_with(skill.folder()) || is_in_project(skill.folder()) => {
                disk::parent(self.file).to_owned()
            }
            _ => return None,
        };
        let mut path = markdown::link_to(&disk::relative(&folder, meant));
        if written.ends_with('/') {
            path.push('/');
        }
        let Spelling { start, text } = spelling;
        let column = start.column + text.chars().count();
        let range = start..Pos { column, ..start };
        Some(Fix::replace(
            format!("link to {path}"),
            range,
            text.replace(written, &path),
        ))
    }
}

/// The text that spells a link's path out, from its label if that repeats the path.
struct Spelling<'a> {
    start: Pos,
    text: &'a str,
}

/// Where the path starts in a label that is only the path. `before` ends where the target starts.
fn start_of_same_label(before: &str, path: &str) -> Option<usize> {
    let label = before.strip_suffix("](")?.trim_end_matches('`');
    let opening = label.strip_suffix(path)?;
    let is_whole = opening.trim_end_matches('`').ends_with('[');
    if is_whole { Some(opening.len()) } else { None }
}

/// The file that a link's target names, unless it is an address, an anchor or a pattern.
fn local_path(target: &str) -> Option<Cow<'_, str>> {
    let path = without_anchor(target);
    let is_pattern = path.bytes().any(|byte| b"{<$*[:|".contains(&byte));
    if is_pattern || !path.contains('.') || path.starts_with(['/', '~']) {
        return None;
    }
    Some(decoded(path))
}

fn decoded(path: &str) -> Cow<'_, str> {
    if !path.contains('%') {
        return path.into();
    }
    percent_decode_str(path)
        .decode_utf8()
        .unwrap_or(path.into())
}

fn without_anchor(target: &str) -> &str {
    &target[..memchr::memchr2(b'#', b'?', target.as_bytes()).unwrap_or(target.len())]
}

/// In a link or in a definition. A label or a title may repeat the path.
fn path_offset(link: &str, path: &str) -> Option<usize> {
    ["](", "](<", "]: ", "]: <"].iter().find_map(|opening| {
        let offset = link.rfind(&format!("{opening}{path}"))?;
        Some(offset + opening.len())
    })
}

fn is_in_project(path: &Path) -> bool {
    is_within(&disk::normalize(path), Path::new(""))
}

fn missing_inlined_file(subject: &Subject, findings: &mut Findings) {
    for found in &subject.directives {
        if let Directive::Inline(file) = found.directive
            && !file.contains('{')
            && !subject.files.exists(file)
            && !subject.files.exists_in(Path::new(""), file)
        {
            let message = format!("{file} does not exist, so it cannot be inlined");
            let at = subject.body_pos(found.range.start);
            findings.add(&rules::BROKEN_LINK, at, message);
        }
    }
}
