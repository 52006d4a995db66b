//! Files for a new skill or a starter project.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::analysis::check::spec::name_fault;
use crate::analysis::skill::yaml;
use crate::base::disk;
use crate::base::failure::{Kind, Result};

static EXAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills/examples");
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills/templates");

/// Offered for `tier`. Any other text is valid too.
pub const TIERS: [&str; 6] = [
    "PM & Orchestration",
    "Task & Roadmap",
    "GSD & Execution",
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
        let layout: &[_] = match self.template {
            Template::Plain => &[("plain.md", "/SKILL.md")],
            Template::Code => &[("code.js", ".skill.js"), ("code.json", ".evals.json")],
            Template::Middleware => &[("middleware.js", ".skill.js")],
            Template::Main => &[("main.md", ".skill.md")],
            Template::Tier => &[
                ("tier.md", "/SKILL.md"),
                ("tier-reference.md", "/references/details.md"),
            ],
        };
        let files = layout.iter().map(|(template, suffix)| {
            let text = TEMPLATES
                .get_file(template)
                .and_then(|file| file.contents_utf8())
                .expect("the template is embedded");
            (
                disk::normalize(&self.folder.join(format!("{}{suffix}", self.name))),
                self.fill(text, template.ends_with(".md")).into_bytes(),
            )
        });
        Ok(files.collect())
    }

    /// Fills `{{key}}` and `{{key|default}}` in one pass, so that the user's own text is never a placeholder.
    fn fill(&self, template: &str, is_yaml: bool) -> String {
        let quote = if is_yaml { yaml::scalar } else { yaml::quote };
        let mut parts = template.split("{{");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (placeholder, rest) in parts.filter_map(|part| part.split_once("}}")) {
            let (key, default) = placeholder.split_once('|').unwrap_or((placeholder, ""));
            text += &match key {
                "title" => self.name.to_owned(),
                "name" => quote(self.name),
                "tier" => quote(self.tier.unwrap_or(TIERS[2])),
                "tiers" => TIERS.join(", "),
                _ => quote(self.description.unwrap_or(default)),
            };
            text += rest;
        }
        text
    }
}

/// The example project, to be written in `root`. The user did not name its folders, so no link may lead them away.
pub fn starter(root: &Path) -> Result<Files> {
    fn collect(folder: &Dir, files: &mut Files) {
        files.extend(
            folder
                .files()
                .map(|file| (file.path().to_owned(), file.contents().to_vec())),
        );
        folder
            .dirs()
            .filter(|inner| !inner.path().ends_with(".skilldeck"))
            .for_each(|inner| collect(inner, files));
    }
    let mut files = Files::new();
    collect(&EXAMPLES, &mut files);
    if let Ok(real_root) = root.canonicalize() {
        for (path, _) in &files {
            disk::refuse_redirected(&real_root, &real_root.join(path))?;
        }
    }
    Ok(files)
}

/// Writes the files, or none of them if any is already there.
pub fn create(root: &Path, files: &Files) -> Result<()> {
    if let Some((taken, _)) = files
        .iter()
        .find(|(path, _)| root.join(path).symlink_metadata().is_ok())
    {
        return Err(Kind::Denied.because(format!(
            "{} already exists, so nothing was written",
            disk::slashed(taken)
        )));
    }
    files
        .iter()
        .try_for_each(|(path, bytes)| disk::write_atomic(&root.join(path), bytes))
}
