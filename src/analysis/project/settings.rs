//! `skilldeck.toml`: what a repository decides for itself.
//!
//! It can leave things out of what is reported here, and nothing more. It has no key for a model,
//! an endpoint, a source or a grant, and the audit that guards the vault never reads it.

use std::path::Path;
use std::sync::Arc;

use globset::{Glob, GlobSet};
use serde::Deserialize;
use toml::Spanned;

use super::is_in_project;
use super::path_settings::{glob_set, globs};
use crate::base::config::FORMAT_VERSION;
use crate::base::diagnostic::{Diagnostic, Findings, Pos, rules};
use crate::base::text::did_you_mean;
use crate::base::{disk, encoding, failure};

pub const FILE: &str = "skilldeck.toml";
const MAX_BYTES: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    version: Option<Spanned<u32>>,
    exclude: Vec<Spanned<String>>,
    targets: Vec<Spanned<String>>,
    ignore: Vec<Spanned<WrittenIgnore>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenIgnore {
    rules: Vec<Spanned<String>>,
    paths: Vec<Spanned<String>>,
    reason: String,
}

#[derive(Debug, Default)]
pub struct ProjectSettings {
    /// The file's text, by which two readings are compared.
    text: String,
    pub(super) excluded: Vec<Glob>,
    /// The agents whose quirks count. `check` knows their names.
    pub targets: Vec<Target>,
    ignores: Vec<Ignore>,
    pub faults: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct Target {
    pub name: String,
    pub at: Pos,
}

#[derive(Debug)]
struct Ignore {
    /// Empty for every rule.
    rules: Vec<String>,
    /// `None` for the whole project.
    paths: Option<GlobSet>,
    reason: String,
}

impl PartialEq for ProjectSettings {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text && self.faults == other.faults
    }
}

impl ProjectSettings {
    /// With no file, nothing is set. A file that does not read sets nothing either, and has a fault.
    pub(super) fn read(root: &Path) -> Self {
        let mut reader = Reader {
            text: String::new(),
            findings: Findings::new(&file()),
        };
        let mut settings = reader.read(root).unwrap_or_default();
        settings.text = reader.text;
        settings.faults = reader.findings.all;
        settings
    }

    /// Whether the repository has chosen not to see this finding.
    pub fn ignores(&self, finding: &Diagnostic) -> bool {
        self.reason_to_ignore(finding).is_some()
    }

    /// It is empty if the file gives none.
    pub fn reason_to_ignore(&self, finding: &Diagnostic) -> Option<&str> {
        let covers = |ignore: &&Ignore| {
            let mut rules = ignore.rules.iter();
            let has_rule = ignore.rules.is_empty() || rules.any(|name| name == finding.rule.name);
            let mut places = finding.path.ancestors();
            has_rule && (ignore.paths.as_ref()).is_none_or(|set| places.any(|it| set.is_match(it)))
        };
        let ignore = self.ignores.iter().find(covers)?;
        if !is_in_project(&finding.path) || finding.rule == &rules::BAD_SETTINGS {
            return None;
        }
        Some(&ignore.reason)
    }
}

pub fn file() -> Arc<Path> {
    Path::new(FILE).into()
}

struct Reader {
    text: String,
    findings: Findings,
}

impl Reader {
    fn read(&mut self, root: &Path) -> Option<ProjectSettings> {
        self.read_text(root)?;
        let written: Written = match toml::from_str(&self.text) {
            Ok(written) => written,
            Err(error) => {
                self.fault(error.span().unwrap_or_default().start, error.message());
                return None;
            }
        };
        if let Some(version) = written.version.filter(|it| *it.get_ref() > FORMAT_VERSION) {
            let message = "this version is from a newer skilldeck; upgrade to read it";
            self.fault(version.span().start, message);
            return None;
        }
        let target_of = |name: &Spanned<String>| Target {
            name: name.get_ref().clone(),
            at: Pos::of_offset(&self.text, name.span().start),
        };
        Some(ProjectSettings {
            targets: written.targets.iter().map(target_of).collect(),
            excluded: self.globs(&written.exclude),
            ignores: (written.ignore.iter().filter_map(|it| self.ignore(it))).collect(),
            ..ProjectSettings::default()
        })
    }

    fn read_text(&mut self, root: &Path) -> Option<()> {
        let file = root.join(FILE);
        file.symlink_metadata().ok()?;
        // A fault quotes the file, which a link must not make one of the user's.
        if disk::refuse_outside(root, &file).is_err() {
            self.fault(0, "this is a link that leads outside the project");
            return None;
        }
        match disk::read_limited(&file, MAX_BYTES).map(|bytes| encoding::decode(&bytes)) {
            Ok(Ok(decoded)) => {
                self.text = decoded.text;
                return Some(());
            }
            Ok(Err(invalid)) => {
                let fault = invalid.fault();
                self.findings
                    .add(&rules::BAD_SETTINGS, fault.at, fault.message);
            }
            Err(error) => self.fault(0, format!("cannot read it: {}", failure::cause(&error))),
        }
        None
    }

    fn ignore(&mut self, entry: &Spanned<WrittenIgnore>) -> Option<Ignore> {
        let WrittenIgnore {
            rules,
            paths,
            reason,
        } = entry.get_ref();
        if rules.is_empty() && paths.is_empty() {
            self.fault(
                entry.span().start,
                "an `ignore` needs `rules`, `paths` or both",
            );
            return None;
        }
        for rule in rules {
            self.check_rule(rule);
        }
        Some(Ignore {
            rules: rules.iter().map(|it| it.get_ref().clone()).collect(),
            paths: (!paths.is_empty()).then(|| glob_set(&self.globs(paths))),
            reason: reason.clone(),
        })
    }

    fn check_rule(&mut self, written: &Spanned<String>) {
        let name = written.get_ref();
        if !rules::all().any(|rule| rule.name == name) {
            let hint = did_you_mean(name, rules::all().map(|rule| rule.name));
            let message = format!("there is no rule `{name}`{hint}");
            self.fault(written.span().start, message);
        }
    }

    fn globs(&mut self, patterns: &[Spanned<String>]) -> Vec<Glob> {
        let mut all = Vec::new();
        for pattern in patterns {
            match globs(Path::new(""), pattern.get_ref()) {
                Ok(globs) => all.extend(globs),
                Err(error) => {
                    let message = format!("`{pattern}` is not a glob: {}", error.kind());
                    self.fault(pattern.span().start, message);
                }
            }
        }
        all
    }

    fn fault(&mut self, offset: usize, message: impl Into<String>) {
        let at = Pos::of_offset(&self.text, offset);
        self.findings.add(&rules::BAD_SETTINGS, at, message);
    }
}
