//! From a file's bytes to a [`Skill`].

use std::path::Path;
use std::sync::Arc;

use super::frontmatter::Frontmatter;
use super::node::Node;
use super::pitfalls::{self, Source};
use super::{Form, Kind, Role, Scope, Skill, keys, module, repair, tool_list};
use crate::base::diagnostic::{Fault, Findings, Pos, rules};
use crate::base::disk::RealPath;
use crate::base::{disk, encoding, failure};

/// The largest file that is read as a skill, or as part of one.
pub const MAX_FILE: u64 = 4 << 20;

/// Why a file for which [`is_stray_link`] holds is not read.
pub const STRAY_LINK: &str = "it is a link to a file outside the project that is no skill";

/// All that is known of a skill before its file is read.
#[derive(Clone)]
pub struct Location<'a> {
    /// The project's folder.
    pub root: &'a Path,
    pub path: Arc<Path>,
    pub form: Form,
    pub scope: Scope,
}

/// What a file of either kind holds.
struct Content {
    frontmatter: Node,
    body_offset: usize,
}

impl Skill {
    /// Reads the file. `module` is the file that may be its compiled form.
    pub fn load(location: &Location, module: Option<&Arc<Path>>) -> Self {
        let file = location.root.join(&location.path);
        let is_link = file.is_symlink();
        let mut skill = match disk::read_limited(&file, MAX_FILE) {
            Ok(bytes) => {
                let compiled =
                    module.and_then(|path| module::read_compiled(location, path, &bytes));
                Self {
                    compiled,
                    ..Self::from_bytes(location, bytes)
                }
            }
            Err(error) => Self::unreadable(location, &failure::cause(&error)),
        };
        if is_link && !skill.is_evidently_a_skill() && leads_to_other_outside_file(location) {
            skill = Self::unreadable(location, STRAY_LINK);
        }
        skill.is_link = is_link;
        skill
    }

    /// The skill that a file with these bytes would be. It has no compiled form.
    pub fn from_bytes(location: &Location, bytes: Vec<u8>) -> Self {
        let mut findings = Findings::new(&location.path);
        let decoded = match encoding::decode(&bytes) {
            Ok(decoded) => decoded,
            Err(invalid) => {
                let mut skill = Self::blank(location, &invalid.lossy_text);
                skill.raw = Some(bytes.into());
                return skill.broken_by(invalid.fault(), findings);
            }
        };
        decoded.check_portability(&mut findings);

        let text = &decoded.text;
        let mut skill = Self::blank(location, text);
        if bytes != text.as_bytes() {
            skill.raw = Some(bytes.into());
        }
        let content = match location.form.kind {
            Kind::Markdown => read_markdown(text, &mut findings),
            Kind::Code => {
                let loaded = module::read(location, text, &mut findings);
                skill.imports = loaded.imports;
                loaded.frontmatter.map(|frontmatter| Content {
                    frontmatter,
                    body_offset: text.len(),
                })
            }
        };
        match content {
            Ok(content) => skill.filled_from(content, findings),
            Err(fault) => skill.broken_by(fault, findings),
        }
    }

    pub fn location<'a>(&self, root: &'a Path) -> Location<'a> {
        Location {
            root,
            path: self.path.clone(),
            form: self.form,
            scope: self.scope,
        }
    }

    /// A skill whose text has not been looked at.
    fn blank(location: &Location, text: &str) -> Self {
        let file = location.root.join(&location.path);
        Self {
            path: location.path.clone(),
            scope: location.scope,
            form: location.form,
            is_link: false,
            name: String::new(),
            implied_name: location.form.implied_name(&file),
            description: String::new(),
            allowed_tools: Vec::new(),
            frontmatter: Node::empty_map(),
            metadata: Vec::new(),
            role: None,
            text: text.into(),
            raw: None,
            body_offset: 0,
            compiled: None,
            imports: Vec::new(),
            broken: None,
            diagnostics: Vec::new(),
        }
    }

    fn filled_from(mut self, content: Content, mut findings: Findings) -> Self {
        let frontmatter = content.frontmatter;
        self.set_name(text_of(&frontmatter, "name"));
        self.description = text_of(&frontmatter, "description").to_owned();
        self.metadata = keys::metadata(&frontmatter, &mut findings);
        self.role = self.own_text("role").and_then(Role::parse);
        self.allowed_tools = tool_list::allowed(&frontmatter, &mut findings);
        self.frontmatter = frontmatter;
        self.body_offset = content.body_offset;
        self.diagnostics = findings.all;
        self
    }

    fn broken_by(mut self, fault: Fault, mut findings: Findings) -> Self {
        // A fix is only safe in a file that is understood.
        for diagnostic in &mut findings.all {
            diagnostic.fix = None;
        }
        self.broken = Some(findings.add(fault.rule, fault.at, fault.message).clone());
        self.diagnostics = findings.all;

        // A broken main skill or middleware keeps its role and its name. Otherwise a typo in it
        // would silently lift its denials and guards from the skills that rest on it.
        self.role = Role::parse(&guess_word(&self.text, "role"));
        match self.role {
            Some(_) => self.set_name(&guess_word(&self.text, "name")),
            None => self.name = self.implied_name.clone(),
        }
        self
    }

    fn unreadable(location: &Location, cause: &str) -> Self {
        let message = format!("cannot read the file: {cause}");
        let fault = Fault::new(&rules::UNREADABLE, Pos::START, message);
        Self::blank(location, "").broken_by(fault, Findings::new(&location.path))
    }

    fn set_name(&mut self, written: &str) {
        self.name = match written {
            "" => self.implied_name.clone(),
            name => name.to_owned(),
        };
    }

    /// Notes and web pages have frontmatter too, but seldom both of these keys.
    fn is_evidently_a_skill(&self) -> bool {
        self.frontmatter.entry("name").is_some() && !self.description.is_empty()
    }
}

fn read_markdown(text: &str, findings: &mut Findings) -> Result<Content, Fault> {
    let found = Frontmatter::find(text)?;
    found.check_fences(text, findings);
    let first_line = found.first_line();
    let repaired = repair::parse(&found.yaml, first_line, findings)?;
    let mut document = repaired.document;
    if !document.root.is_map() {
        let message = "the frontmatter must be `key: value` pairs";
        return Err(Fault::new(&rules::INVALID_YAML, document.root.at, message));
    }
    keys::respell(&mut document.root, Kind::Markdown, findings);
    let source = Source {
        lines: &repaired.lines,
        first_line,
    };
    Ok(Content {
        frontmatter: pitfalls::review(document, &source, findings),
        body_offset: found.body_offset(),
    })
}

/// The text of a top-level key, or nothing.
fn text_of<'a>(frontmatter: &'a Node, key: &str) -> &'a str {
    match frontmatter.entry(key) {
        Some(entry) if !entry.node.is_null() => entry.node.text().unwrap_or_default().trim(),
        _ => "",
    }
}

/// The one word that seems to follow `key:` in YAML or JavaScript that does not parse, or nothing.
fn guess_word(text: &str, key: &str) -> String {
    let before_body = text.split("\n---").next().unwrap_or_default();
    let bare = before_body.replace(['"', '\'', ' '], "");
    let mut pairs = bare.split(['\n', ',', '{', '}', '#', '/']);
    let word = pairs.find_map(|pair| pair.strip_prefix(key)?.strip_prefix(':'));
    word.unwrap_or_default().to_owned()
}

/// Whether a file of the project is named like a skill, and links to an outside file that is none.
pub fn is_stray_link(root: &Path, path: &Path) -> bool {
    if !path.is_relative() {
        return false;
    }
    let Some(form) = Form::of(path) else {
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

/// Whether it leads out of the project, to a file that is not named like a skill. A stranger's
/// project could link to any file of the user's, but links in the user's own folders are trusted.
fn leads_to_other_outside_file(location: &Location) -> bool {
    let Ok(target) = location.root.join(&location.path).real_path() else {
        return false;
    };
    location.scope != Scope::User
        && !target.starts_with(location.root)
        && Form::of(&target).is_none()
}
