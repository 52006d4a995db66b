//! From a file's bytes to a [`Skill`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::node::Node;
use super::{
    Compiled, Form, Kind, Role, Scope, Skill, frontmatter, generated_from, intent, keys, repair,
    tool_list,
};
use crate::base::diagnostic::{Diagnostic, Fault, Findings, Pos, rules};
use crate::base::encoding::Decoded;
use crate::base::{disk, failure, js, text};

pub const MAX_FILE: u64 = 4 << 20;

pub const STRAY_LINK: &str = "it is a link to a file outside the project that is no skill";

/// A skill file's place.
#[derive(Clone)]
pub struct Location<'a> {
    pub root: &'a Path,
    pub path: Arc<Path>,
    pub form: Form,
    pub scope: Scope,
}

/// What a file says, whichever kind it is.
struct Content {
    frontmatter: Node,
    body_offset: usize,
}

impl Skill {
    /// Reads the file. `module` is the file that may be its compiled form.
    pub fn load(location: &Location, module: Option<&Arc<Path>>) -> Self {
        let file = location.root.join(&location.path);
        let is_link = file.is_symlink();
        let mut skill = Self::read(location, module);
        if is_link && !skill.proves_to_be_a_skill() && leads_to_other_outside_file(location) {
            skill = Self::unreadable(location, STRAY_LINK);
        }
        Self { is_link, ..skill }
    }

    /// Notes and web pages have frontmatter too, but seldom both of these.
    fn proves_to_be_a_skill(&self) -> bool {
        self.frontmatter.entry("name").is_some() && !self.description.is_empty()
    }

    fn unreadable(location: &Location, cause: &str) -> Self {
        let fault = Fault::new(
            &rules::UNREADABLE,
            Pos::START,
            format!("cannot read the file: {cause}"),
        );
        assemble(
            location,
            "".into(),
            Err(fault),
            Findings::new(&location.path),
            Vec::new(),
        )
    }

    fn read(location: &Location, module: Option<&Arc<Path>>) -> Self {
        let bytes = match disk::read_limited(&location.root.join(&location.path), MAX_FILE) {
            Ok(bytes) => bytes,
            Err(error) => return Self::unreadable(location, &failure::cause(&error)),
        };
        let compiled = module.and_then(|path| {
            let module =
                Decoded::new(disk::read_limited(&location.root.join(path), MAX_FILE).ok()?).text;
            let fresh = generated_from(&module)? == text::short_hash(&bytes);
            let fault = fresh.then(|| unloadable(location, path, &module)).flatten();
            Some(Compiled {
                path: path.clone(),
                text: module.into(),
                fresh,
                fault,
            })
        });
        Self {
            compiled,
            ..Self::from_bytes(location, bytes)
        }
    }

    pub fn from_bytes(location: &Location, bytes: Vec<u8>) -> Self {
        let decoded = Decoded::new(bytes);
        let mut findings = Findings::new(&location.path);
        let mut imports = Vec::new();
        let content = decoded
            .vet(&mut findings)
            .and_then(|()| match location.form.kind {
                Kind::Markdown => markdown(&decoded.text, &mut findings),
                Kind::Code => module(location, &decoded.text, &mut imports, &mut findings),
            });
        assemble(location, decoded.text.into(), content, findings, imports)
    }

    pub fn location<'a>(&self, root: &'a Path) -> Location<'a> {
        Location {
            root,
            path: self.path.clone(),
            form: self.form,
            scope: self.scope,
        }
    }
}

/// Whether a file of the project is named like a skill, and leads to an outside file that is none.
pub fn is_stray_link(root: &Path, path: &Path) -> bool {
    let Some(form) = Form::of(path).filter(|_| path.is_relative()) else {
        return false;
    };
    let location = Location {
        root,
        path: path.into(),
        form,
        scope: Scope::Project,
    };
    leads_to_other_outside_file(&location) && Skill::load(&location, None).is_unreadable()
}

/// A stranger's project may link a skill's name to any file of the user's. The user's own folders are their choice.
fn leads_to_other_outside_file(location: &Location) -> bool {
    let Ok(target) = location.root.join(&location.path).canonicalize() else {
        return false;
    };
    location.scope != Scope::User
        && !target.starts_with(location.root)
        && Form::of(&target).is_none()
}

/// The line numbers of a markdown file's two fences, if it has them.
pub fn frontmatter_lines(text: &str) -> Option<std::ops::RangeInclusive<usize>> {
    let split = frontmatter::split(text, &mut Findings::new(&Path::new("").into())).ok()?;
    Some(split.first_line - 1..=split.first_line + split.yaml.len())
}

fn markdown(text: &str, findings: &mut Findings) -> Result<Content, Fault> {
    let frontmatter::Split {
        yaml,
        first_line,
        body_offset,
    } = frontmatter::split(text, findings)?;
    let (mut document, lines) = repair::parse(&yaml, first_line, findings)?;
    if !document.root.is_map() {
        return Err(Fault::new(
            &rules::INVALID_YAML,
            document.root.at,
            "the frontmatter must be `key: value` pairs",
        ));
    }
    keys::respell(&mut document.root, true, findings);
    let frontmatter = intent::review(
        document,
        &intent::Source {
            lines: &lines,
            first_line,
        },
        findings,
    );
    Ok(Content {
        frontmatter,
        body_offset,
    })
}

fn unloadable(location: &Location, compiled: &Path, text: &str) -> Option<Diagnostic> {
    let (name, folder) = (
        disk::slashed(compiled),
        location.root.join(disk::parent(compiled)),
    );
    let why = match js::read_exports(
        js::Modules::new(location.root, [folder]).with(&name, text.into()),
        &name,
    )
    .0
    {
        Ok(exports) if exports.runnable => return None,
        Ok(_) => "it has no default export to run".to_owned(),
        Err(thrown) => {
            thrown
                .places
                .first()
                .map(|(file, at)| format!("{file}:{}: ", at.line))
                .unwrap_or_default()
                + &thrown.message
        }
    };
    let message =
        format!("its compiled form does not load, so compile it again or delete {name}: {why}");
    Some(Diagnostic::new(
        &rules::INVALID_MODULE,
        &location.path,
        Pos::START,
        message,
    ))
}

fn module(
    location: &Location,
    text: &str,
    imports: &mut Vec<PathBuf>,
    findings: &mut Findings,
) -> Result<Content, Fault> {
    let name = disk::slashed(&location.path);
    let own_folder = location.root.join(disk::parent(&location.path));
    let (exports, read) = js::read_exports(
        js::Modules::new(location.root, [own_folder]).with(&name, text.into()),
        &name,
    );
    *imports = read;
    let exports = exports.map_err(|thrown| {
        let at = thrown
            .places
            .iter()
            .find(|(file, _)| *file == name)
            .map_or(Pos::START, |(_, at)| *at);
        let elsewhere = thrown
            .places
            .first()
            .filter(|(file, _)| *file != name)
            .map(|(file, at)| format!(" (in {file}:{})", at.line));
        Fault::new(
            &rules::INVALID_MODULE,
            at,
            format!(
                "the module does not load: {}{}",
                thrown.message,
                elsewhere.unwrap_or_default()
            ),
        )
    })?;
    let start = text.find("frontmatter").unwrap_or(0);
    if !exports.frontmatter.is_object() {
        let message =
            "no frontmatter: a code skill needs `export const frontmatter = {name, description}`";
        return Err(Fault::new(
            &rules::NO_FRONTMATTER,
            Pos::of_offset(text, start),
            message,
        ));
    }
    let mut frontmatter = Node::from_module(&exports.frontmatter, text, start);
    keys::respell(&mut frontmatter, false, findings);
    let versions = [
        Some(&frontmatter),
        frontmatter.entry("metadata").map(|entry| &entry.node),
    ]
    .into_iter()
    .flatten()
    .filter_map(|map| map.entry("version"));
    for version in versions.filter(|version| version.node.to_json().is_f64()) {
        findings.add(
            &rules::NOT_TEXT,
            version.at,
            "as a number, version 1.10 is the same as 1.1; quote it",
        );
    }
    if !exports.runnable && exports.frontmatter["metadata"]["role"] != "main" {
        findings.add(
            &rules::NO_DEFAULT_EXPORT,
            Pos::START,
            "the module's default export is not a function, so the skill cannot run",
        );
    }
    Ok(Content {
        frontmatter,
        body_offset: text.len(),
    })
}

/// A one-word value in a file that cannot be read, as far as its text shows one.
fn said(text: &str, key: &str) -> Option<String> {
    let head = text
        .split("\n---")
        .next()
        .unwrap_or_default()
        .replace(['"', '\'', ' '], "");
    head.split(['\n', ',', '{', '}', '#', '/'])
        .find_map(|part| Some(part.strip_prefix(key)?.strip_prefix(':')?.to_owned()))
}

fn assemble(
    location: &Location,
    text: Arc<str>,
    content: Result<Content, Fault>,
    mut findings: Findings,
    imports: Vec<PathBuf>,
) -> Skill {
    let (
        Content {
            frontmatter,
            body_offset,
        },
        broken,
    ) = match content {
        Ok(content) => (content, None),
        Err(fault) => {
            // A fix is only safe in a file that is understood.
            findings
                .all
                .iter_mut()
                .for_each(|diagnostic| diagnostic.fix = None);
            let cause = findings.add(fault.rule, fault.at, fault.message).clone();
            (
                Content {
                    frontmatter: Node::empty_map(),
                    body_offset: 0,
                },
                Some(cause),
            )
        }
    };
    let top_text = |key| {
        frontmatter
            .entry(key)
            .filter(|entry| !entry.node.is_null())
            .and_then(|entry| entry.node.text())
            .map(str::trim)
    };
    let implied_name = location
        .form
        .implied_name(&location.root.join(&location.path));
    let metadata = keys::metadata(&frontmatter, &mut findings);
    // A typo in a main skill or a middleware must not quietly lift a denial or a guard from those that rest on it.
    let guess = |key| broken.as_ref().and_then(|_| said(&text, key));
    let role = metadata
        .iter()
        .find(|field| field.key == "role")
        .and_then(|field| field.value.as_str());
    let role = match role.or(guess("role").as_deref()) {
        Some("main") => Some(Role::Main),
        Some("middleware") => Some(Role::Middleware),
        Some("context") => Some(Role::Context),
        _ => None,
    };
    let guessed_name = guess("name").filter(|_| role.is_some());
    Skill {
        path: location.path.clone(),
        scope: location.scope,
        form: location.form,
        is_link: false,
        name: top_text("name")
            .or(guessed_name.as_deref())
            .filter(|name| !name.is_empty())
            .unwrap_or(&implied_name)
            .to_owned(),
        implied_name,
        description: top_text("description").unwrap_or_default().to_owned(),
        allowed_tools: tool_list::allowed(&frontmatter, &mut findings),
        frontmatter,
        metadata,
        role,
        text,
        body_offset,
        compiled: None,
        imports,
        broken,
        diagnostics: findings.all,
    }
}
