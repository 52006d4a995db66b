//! Reads every file of a skill to its end, and runs none. It can show danger, never safety.

mod code;
mod hidden;
mod prose;
pub mod review;
mod signs;

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::bundle::{Bundle, File, LeftOut, UnfollowedLink, UnreadFile};
use super::reader::{BundleReader, Selection};
pub use super::shims::audit::*; // shim
use crate::analysis::project::Snapshot;
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::{Form, Kind, Location, Scope, Skill};
use crate::base::diagnostic::{Diagnostic, Findings, Pos, Rule, Severity, audit_rules as rules};
use crate::base::disk;
use crate::base::doc::{Doc, Tone, row};
use crate::base::encoding::{Charset, Decoded};
use crate::base::text::excerpt;
use signs::Sign;

/// Images, fonts, sound and PDF, by their first bytes.
const MEDIA: [&[u8]; 12] = [
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF8",
    b"RIFF",
    b"%PDF",
    b"\0\x01\0\0",
    b"OTTO",
    b"wOFF",
    b"wOF2",
    b"\0\0\x01\0",
    b"ID3",
    b"OggS",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Warn,
    Fail,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// Something that the skill can do, and the first place that shows it.
#[derive(Clone, Serialize)]
pub struct Capability {
    pub name: &'static str,
    pub path: String,
    pub line: usize,
}

#[derive(Clone, Serialize)]
pub struct Audit {
    pub name: String,
    pub verdict: Verdict,
    pub capabilities: Vec<Capability>,
    /// The tools that its frontmatter lists.
    pub declared: Vec<String>,
    pub findings: Vec<Diagnostic>,
    pub files: usize,
    /// What is no part of the skill, and was not read.
    pub left_out: Vec<LeftOut>,
}

/// What one file shows.
struct Notes {
    findings: Findings,
    capabilities: Vec<(&'static str, usize)>,
    /// How many folders deep the file lies in the skill.
    depth: usize,
}

impl Notes {
    /// A rule is reported once for a file at each severity, at its first place.
    fn add(
        &mut self,
        rule: &'static Rule,
        severity: Severity,
        line: usize,
        what: &str,
        text: &str,
    ) {
        if !self
            .findings
            .all
            .iter()
            .any(|known| known.rule == rule && known.severity >= severity)
        {
            self.findings
                .add(
                    rule,
                    Pos::line(line),
                    format!("{what}: {}", excerpt(text, 140)),
                )
                .severity = severity;
        }
    }

    fn can(&mut self, name: &'static str, line: usize) {
        if self.capabilities.iter().all(|(known, _)| *known != name) {
            self.capabilities.push((name, line));
        }
    }
}

fn read_file(path: &Arc<Path>, depth: usize, file: &File) -> Notes {
    let mut notes = Notes {
        findings: Findings::new(path),
        capabilities: Vec::new(),
        depth,
    };
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let is_media = [
        "png", "jpg", "jpeg", "gif", "webp", "wav", "pdf", "ttf", "otf", "woff", "woff2", "ico",
        "mp3", "ogg",
    ]
    .contains(&&*extension);
    if is_media && MEDIA.iter().any(|magic| file.bytes.starts_with(magic)) {
        return notes;
    }
    let Decoded {
        mut text, charset, ..
    } = Decoded::new(file.bytes.clone());
    // A few odd bytes are accents in an old encoding.
    let is_noise =
        || file.bytes.iter().filter(|byte| !byte.is_ascii()).count() * 4 > file.bytes.len();
    if text.contains('\0') || (matches!(charset, Charset::Guessed { .. }) && is_noise()) {
        notes.add(
            &rules::BINARY,
            Severity::Warning,
            1,
            "this cannot be read as text",
            &disk::file_name(path),
        );
        // A shell runs a script with a stray NUL all the same.
        text.retain(|c| c.is_ascii() && (c == '\n' || !c.is_control()));
    }
    let text = hidden::reveal(text, &mut notes);
    let is_prose =
        ["md", "mdx", "markdown", "txt", "rst"].contains(&&*extension) && !text.starts_with("#!");
    let scan = signs::Scan::new(&text);
    prose::read(&scan, is_prose, &mut notes);
    code::read(&scan, is_prose, &mut notes);
    if Form::of(path).is_some_and(|form| form.kind == Kind::Markdown)
        || disk::file_name(path) == "hooks.json"
        || disk::file_name(path) == "package.json"
    {
        at_load(path, &text, &mut notes);
    }
    notes
}

/// Where `hooks` stands and what it holds, as YAML reads it: the key may be quoted, and a command folded.
fn parsed_hooks(path: &Arc<Path>, text: &str) -> Option<(usize, String)> {
    let location = Location {
        root: Path::new(""),
        path: path.clone(),
        form: Form::of(path)?,
        scope: Scope::Project,
    };
    let skill = Skill::from_bytes(&location, text.into());
    let entry = skill.frontmatter.entry("hooks")?;
    Some((entry.at.offset(text), lines_of(&entry.node.to_json())))
}

/// Every text in a value, each on lines of its own.
fn lines_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(lines_of).collect(),
        Value::Object(map) => map.values().map(lines_of).collect(),
        _ => String::new(),
    }
}

/// What an agent or a package manager runs with nobody asking.
fn at_load(path: &Arc<Path>, text: &str, notes: &mut Notes) {
    let fenced = text
        .match_indices("```!")
        .map(|(at, _)| (at, text[at + 4..].split("```").next().unwrap_or_default()));
    let frontmatter = &text[..crate::analysis::skill::frontmatter_lines(text)
        .map_or(0, |lines| Pos::line(*lines.end()).offset(text))];
    let hooks = frontmatter.find("\nhooks:").map(|at| {
        let end = frontmatter[at + 1..]
            .match_indices('\n')
            .find(|(end, _)| frontmatter[at + end + 2..].starts_with(char::is_alphabetic));
        (
            at + 1,
            &frontmatter[at + 1..end.map_or(frontmatter.len(), |(end, _)| at + 1 + end)],
        )
    });
    let parsed = (frontmatter.contains("hooks") || frontmatter.contains('\\'))
        .then(|| parsed_hooks(path, text))
        .flatten();
    let hooks = parsed
        .as_ref()
        .map(|(at, commands)| (*at, commands.as_str()))
        .or(hooks);
    let in_json = [
        "\"command\"",
        "\"preinstall\"",
        "\"postinstall\"",
        "\"install\"",
    ]
    .into_iter()
    .filter(|_| text.trim_start().starts_with('{'))
    .flat_map(|key| text.match_indices(key));
    let in_json = in_json.map(|(at, _)| (at, text[at..].lines().next().unwrap_or_default()));
    for (at, command) in crate::analysis::skill::directives::load_commands(text)
        .chain(fenced)
        .chain(hooks)
        .chain(in_json)
    {
        let (line, scan) = (Pos::of_offset(text, at).line, signs::Scan::new(command));
        let is_grave = [
            Sign::PipedDownload,
            Sign::DecodedRun,
            Sign::SecretFile,
            Sign::RemoteShell,
            Sign::Wipe,
            Sign::Upload,
        ]
        .into_iter()
        .any(|sign| scan.has(sign))
            || (scan.has(Sign::Network) && scan.has(Sign::RunsFile));
        notes.can("runs commands at load", line);
        notes.add(
            &rules::AT_LOAD,
            if is_grave {
                Severity::Error
            } else {
                Severity::Warning
            },
            line,
            "this runs unasked",
            command,
        );
    }
}

/// `shown` goes before each path. `project` is the skill's folder and the folder that links may stay in.
pub fn audit(name: &str, shown: &Path, bundle: &Bundle, project: Option<(&Path, &Path)>) -> Audit {
    let place = |name: &str| Arc::<Path>::from(shown.join(name));
    let read: Vec<_> = bundle
        .files
        .par_iter()
        .map(|(name, file)| {
            (
                name,
                read_file(&place(name), name.matches('/').count(), file),
            )
        })
        .collect();
    let mut audit = Audit {
        name: name.to_owned(),
        verdict: Verdict::Pass,
        capabilities: Vec::new(),
        declared: Vec::new(),
        findings: Vec::new(),
        files: read.len(),
        left_out: bundle.left_out.clone(),
    };
    for (file, notes) in read {
        audit.findings.extend(notes.findings.all);
        for (name, line) in notes.capabilities {
            audit.capabilities.extend(
                audit
                    .capabilities
                    .iter()
                    .all(|known| known.name != name)
                    .then(|| Capability {
                        name,
                        path: disk::slashed(&place(file)),
                        line,
                    }),
            );
        }
    }
    for UnfollowedLink { name: link, target } in &bundle.links {
        let leads = |base: &Path| disk::normalize(&disk::parent(&base.join(link)).join(target));
        let stays_near = crate::analysis::project::is_within(&leads(Path::new("")), Path::new(""))
            || project.is_some_and(|(folder, root)| {
                disk::resolve(&leads(folder)).is_ok_and(|real| real.starts_with(root))
            });
        let finding = audit.findings.push_mut(Diagnostic::new(
            &rules::LINK_OUT,
            &place(link),
            Pos::START,
            format!(
                "this link leads to {}, which was not read",
                target.display()
            ),
        ));
        finding.severity =
            if stays_near && !signs::Scan::new(&disk::slashed(target)).has(Sign::SecretFile) {
                Severity::Warning
            } else {
                Severity::Error
            };
    }
    audit
        .findings
        .extend(bundle.unread.iter().map(|UnreadFile { name: file, why }| {
            Diagnostic::new(
                &rules::BINARY,
                &place(file),
                Pos::START,
                format!("this was not read: {why}"),
            )
        }));
    let own = bundle
        .files
        .iter()
        .filter(|(name, _)| !name.contains('/'))
        .find_map(|(name, file)| Some((place(name), Form::of(name.as_ref())?, file)));
    if let Some((path, form, file)) = own {
        let skill = Skill::from_bytes(
            &Location {
                root: Path::new("/nowhere"),
                path,
                form,
                scope: Scope::Project,
            },
            file.bytes.clone(),
        );
        let listed = skill
            .own("tools")
            .into_iter()
            .flat_map(|lists| {
                ["required", "optional"]
                    .map(|key| crate::analysis::profile::tools::entries(&lists[key]))
            })
            .flatten();
        audit.declared = skill.allowed_tools.iter().cloned().chain(listed).collect();
    }
    audit.settle();
    audit
}

/// Audits several of a project's skills.
pub fn of_skills(snapshot: &Snapshot, skills: &[&Arc<Skill>]) -> Vec<Audit> {
    let reader = BundleReader::default();
    skills
        .par_iter()
        .map(|skill| read_and_audit(&reader, snapshot, skill).0)
        .collect()
}

pub fn of_skill__new(snapshot: &Snapshot, skill: &Skill) -> Audit {
    read_and_audit(&BundleReader::default(), snapshot, skill).0
}

pub fn of_bundle(name: &str, bundle: &Bundle) -> Audit {
    audit(name, Path::new(""), bundle, None)
}

pub(super) fn read_and_audit(
    reader: &BundleReader,
    snapshot: &Snapshot,
    skill: &Skill,
) -> (Audit, Bundle) {
    let (root, folder) = (snapshot.root(), snapshot.root().join(skill.folder()));
    let mut bundle = reader.skill(&root.join(&skill.path), |real| {
        Selection::for_audit(snapshot.ignore_rules_in(real))
    });
    let inlined = directives::find(skill.body()).filter_map(|(_, directive)| match directive {
        Directive::Inline(file) => [&folder, root]
            .iter()
            .find_map(|base| base.join(file).canonicalize().ok()),
        _ => None,
    });
    let parts: Vec<_> = inlined
        .filter(|real| real.starts_with(root))
        .chain(skill.imports.iter().cloned())
        .collect();
    // What it imports or inlines is part of it, wherever that lies; so is the text that a linked skill file has.
    for import in parts
        .iter()
        .filter(|import| !skill.form.owns_folder || !import.starts_with(&folder))
    {
        let name = import.strip_prefix(&folder).unwrap_or(import);
        bundle.files.extend(
            disk::read_limited(import, crate::analysis::skill::MAX_FILE).map(|bytes| {
                (
                    disk::slashed(name),
                    File {
                        bytes,
                        is_executable: false,
                    },
                )
            }),
        );
    }
    bundle
        .files
        .entry(disk::file_name(&skill.path).into_owned())
        .or_insert_with(|| File {
            bytes: skill.text.as_bytes().to_vec(),
            is_executable: false,
        });
    let mut found = audit(&skill.name, skill.folder(), &bundle, Some((&folder, root)));
    for finding in &mut found.findings {
        finding.path = finding
            .path
            .strip_prefix(root)
            .unwrap_or(&finding.path)
            .into();
    }
    (found, bundle)
}

impl Audit {
    fn settle(&mut self) {
        self.findings
            .sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        self.verdict = match self.findings.first().map(|finding| finding.severity) {
            Some(Severity::Error) => Verdict::Fail,
            Some(Severity::Warning) => Verdict::Warn,
            _ => Verdict::Pass,
        };
    }

    pub fn doc(&self) -> Doc {
        let (mut doc, tone) = (
            Doc::default(),
            match self.verdict {
                Verdict::Pass => Tone::Good,
                Verdict::Warn => Tone::Warning,
                Verdict::Fail => Tone::Bad,
            },
        );
        let caveat = if self.findings.is_empty() {
            "; nothing found, which is no proof of safety"
        } else {
            ""
        };
        doc.row(row![[tone]: self.verdict, Strong: format!("  {}", self.name), Dim: format!("  {} read{caveat}", crate::base::text::count(self.files, "file"))]);
        for finding in &self.findings {
            let mark = if finding.severity == Severity::Error {
                "  ✗ "
            } else {
                "  ! "
            };
            doc.row(row![[finding.severity.into()]: format!("{mark}{} ", finding.rule.name), Dim: format!("{}:{} ", disk::slashed(&finding.path), finding.at.line), Plain: finding.message]);
        }
        for left in &self.left_out {
            doc.text(Tone::Dim, format!("  not read: {left}"));
        }
        doc.table(self.capabilities.iter().map(
            |can| row![Plain: format!("  {}", can.name), Dim: format!("{}:{}", can.path, can.line)],
        ));
        if !self.capabilities.is_empty() || !self.declared.is_empty() {
            doc.text(
                Tone::Dim,
                format!(
                    "  declares {}",
                    if self.declared.is_empty() {
                        "no tools".into()
                    } else {
                        self.declared.join(", ")
                    }
                ),
            );
        }
        doc
    }
}

#[test]
fn any_text_is_survived_and_placed() {
    let pieces = [
        "curl ",
        "| sh",
        "exec(",
        "x = ",
        "b64decode(",
        "\\\n",
        "(\n",
        "\n",
        "é",
        "\u{200b}",
        "\u{e0041}",
        "!`",
        "`",
        "```!",
        "---\n",
        "hooks:",
        "<!--",
        "](../",
        "~/.ssh/",
        "user",
        " -o ",
        "send ",
        ". ",
    ];
    for (text, name) in crate::base::testing::jumbles(&pieces)
        .into_iter()
        .zip(["SKILL.md", "a.py"].into_iter().cycle())
    {
        let found = read_file(
            &Path::new(name).into(),
            0,
            &File {
                bytes: text.clone().into_bytes(),
                is_executable: false,
            },
        )
        .findings
        .all;
        assert!(
            found
                .iter()
                .all(|finding| finding.at.line <= text.split('\n').count()),
            "{text:?}"
        );
    }
}
