//! Create a skill from a template, or the example project.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::analysis::check::spec::name_fault;
use crate::analysis::skill::yaml;
use crate::base::disk::{self, RealPath};
use crate::base::failure::{Kind, Result};

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills/examples");
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills/templates");

const DEFAULT_TIER: &str = "GSD & Execution";

/// Offered for `tier`. Any other text is valid too.
pub const TIERS: [&str; 6] = [
    "PM & Orchestration",
    "Task & Roadmap",
    DEFAULT_TIER,
    "Audit & Proof",
    "Infrastructure",
    "Integration",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Template {
    /// A SKILL.md that any agent can read
    #[default]
    Plain,
    /// A JavaScript skill, with a test
    Code,
    /// Code that runs around other skills
    Middleware,
    /// Settings for every skill in and below its folder
    Main,
    /// A SKILL.md with a tier, triggers, required tools, workflow, verification and references
    Tier,
}

impl Template {
    /// Its files in `skills/templates`, each with what follows the skill's name in the new path.
    fn layout(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Plain => &[("plain.md", "/SKILL.md")],
            Self::Code => &[("code.js", ".skill.js"), ("code.json", ".evals.json")],
            Self::Middleware => &[("middleware.js", ".skill.js")],
            Self::Main => &[("main.md", ".skill.md")],
            Self::Tier => &[
                ("tier.md", "/SKILL.md"),
                ("tier-reference.md", "/references/details.md"),
            ],
        }
    }
}

pub struct NewSkill<'a> {
    pub name: &'a str,
    pub template: Template,
    pub description: Option<&'a str>,
    pub tier: Option<&'a str>,
    /// Relative to the project.
    pub folder: &'a Path,
}

/// Paths in the project, each with its content. The file to open comes first.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

impl NewSkill<'_> {
    pub fn files(&self) -> Result<Files> {
        if let Some(fault) = name_fault(self.name) {
            return Err(Kind::Usage.because(format!("the name `{}` {fault}", self.name)));
        }
        let mut files = Files::new();
        for (template, suffix) in self.template.layout() {
            let text = TEMPLATES
                .get_file(template)
                .and_then(|file| file.contents_utf8())
                .expect("the template is embedded");
            // JavaScript and JSON always need quotes, and YAML only for some text.
            let quote = if template.ends_with(".md") {
                yaml::scalar
            } else {
                yaml::quote
            };
            let path = self.folder.join(format!("{}{suffix}", self.name));
            files.push((disk::normalize(&path), self.fill(text, quote).into_bytes()));
        }
        Ok(files)
    }

    /// Fills `{{key}}` and `{{key|default}}` in one pass, so that the user's own text is never
    /// taken for a placeholder.
    fn fill(&self, template: &str, quote: fn(&str) -> String) -> String {
        let mut parts = template.split("{{");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (placeholder, rest) in parts.filter_map(|part| part.split_once("}}")) {
            let (key, default) = placeholder.split_once('|').unwrap_or((placeholder, ""));
            text += &match key {
                "title" => self.name.to_owned(),
                "name" => quote(self.name),
                "tier" => quote(self.tier.unwrap_or(DEFAULT_TIER)),
                "tiers" => TIERS.join(", "),
                _ => quote(self.description.unwrap_or(default)),
            };
            text += rest;
        }
        text
    }
}

/// The files of the example project, to be written in `root`.
pub fn example_project(root: &Path) -> Result<Files> {
    let mut files = Files::new();
    collect_files(&EXAMPLES, &mut files);
    // The user did not name these folders, so no link may lead them elsewhere.
    if let Ok(real_root) = root.real_path() {
        for (path, _) in &files {
            disk::refuse_redirected(&real_root, &real_root.join(path))?;
        }
    }
    Ok(files)
}

fn collect_files(folder: &Dir, files: &mut Files) {
    for file in folder.files() {
        files.push((file.path().to_owned(), file.contents().to_vec()));
    }
    for inner in folder.dirs() {
        if !inner.path().ends_with(".skilldeck") {
            collect_files(inner, files);
        }
    }
}

/// Writes the files, or none of them if any is already there.
pub fn create(root: &Path, files: &Files) -> Result<()> {
    for (path, _) in files {
        if root.join(path).symlink_metadata().is_ok() {
            let taken = disk::slashed(path);
            let message = format!("{taken} already exists, so nothing was written");
            return Err(Kind::Denied.because(message));
        }
    }
    for (path, bytes) in files {
        disk::write_atomic(&root.join(path), bytes)?;
    }
    Ok(())
}
