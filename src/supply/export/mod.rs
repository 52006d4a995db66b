//! Flattens a skill to a plain `SKILL.md` folder, for agents that know nothing of the cascade.
//!
//! A skill that is already plain is copied byte for byte, but for a switch that keeps it manual-only
//! and links to files that are brought along.
//! Whatever cannot carry over is listed.

mod archive;
mod body;
mod edit;
mod frontmatter;
mod manual;
mod outside_files;
mod policy_file;
mod when_to_use;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

pub use self::manual::{Switches, before_switches};
use super::bundle::{Bundle, File};
use super::lock;
use super::reader::BundleReader;
use super::selection::Selection;
use crate::analysis::agents::Agent;
use crate::analysis::agents::is_in_project_folder;
use crate::analysis::cascade::Cascade;
use crate::analysis::check;
use crate::analysis::check::agents;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::diagnostic::Severity;
use crate::base::failure::{Kind, Result};
use crate::base::text::slug;
use crate::base::{disk, encoding};
use crate::runtime::Job;

const SKILL_FILE: &str = "SKILL.md";

/// Metadata that only skilldeck acts on, besides the keys that start with `$`.
const SKILLDECK_KEYS: [&str; 5] = ["params", "returns", "tools", "budget", "outputs"];

/// Findings of these rules mean that the skill must be rewritten, even when they are not errors.
const REWRITE_RULES: [&str; 3] = ["needs-export", "encoding", "fence"];

pub struct Exported {
    /// The name of the skill and of its folder, which may differ from the original's.
    pub name: String,
    pub bundle: Bundle,
    /// Its `SKILL.md` was written anew from the cascade.
    is_rewritten: bool,
    /// The files that were then adapted to the target, as they were before. `None` for a new one.
    unadapted: BTreeMap<String, Option<File>>,
    /// The project's files that it links to outside its folder, and now holds.
    pub brought: Vec<String>,
    /// What could not carry over.
    pub lost: Vec<String>,
    /// What would not carry over in a link to the skill.
    pub lost_in_link: Vec<String>,
}

impl Exported {
    /// Whether it needed no change, and is the same byte for byte.
    pub fn is_plain(&self) -> bool {
        !self.is_rewritten && self.unadapted.is_empty()
    }

    /// The content hash of the files before they were adapted, which is how earlier versions installed them.
    pub fn unadapted_hash(&self) -> Option<String> {
        if self.unadapted.is_empty() {
            return None;
        }
        let mut bundle = self.bundle.clone();
        for (name, file) in &self.unadapted {
            match file {
                Some(file) => bundle.files.insert(name.clone(), file.clone()),
                None => bundle.files.remove(name),
            };
        }
        Some(bundle.content_hash())
    }

    /// Leaves out its cases and recordings, but for any file that its instructions name.
    pub fn drop_tests(&mut self) {
        let files = &mut self.bundle.files;
        let instructions = files
            .get(SKILL_FILE)
            .map(|file| encoding::decode_lossy(&file.bytes));
        let is_needed = |name: &str| {
            !name.ends_with(".json") && instructions.as_ref().is_some_and(|it| it.contains(name))
        };
        files.retain(|name, _| !name.starts_with("evals/") || is_needed(name));
    }

    /// Changes a file's text, and keeps its line ends. A file that is not there counts as empty.
    fn adapt(&mut self, name: &str, edit: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let before = self.bundle.files.get(name).cloned();
        let mut file = before.clone().unwrap_or_default();
        let decoded = encoding::decode(&file.bytes)
            .map_err(|invalid| Kind::InvalidSkill.because(invalid.in_file(name)))?
            .portable();
        let bytes = decoded.encode(&edit(&decoded.text)?);
        if bytes != file.bytes {
            file.bytes = bytes;
            self.bundle.files.insert(name.into(), file);
            self.unadapted.entry(name.into()).or_insert(before);
        }
        Ok(())
    }
}

pub async fn export(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    target: Agent,
) -> Result<Exported> {
    let cascade = Cascade::resolve(snapshot, skill);
    check_exportable(skill, &cascade)?;
    let switches = Switches::of(snapshot, skill);
    let mut exported = flatten(job, snapshot, &cascade, &switches, target).await?;
    when_to_use::apply(skill, &mut exported, target)?;
    switches.apply(&mut exported, target)?;
    outside_files::bring_along(snapshot, skill, &mut exported)?;
    Ok(exported)
}

async fn flatten(
    job: &Job,
    snapshot: &Snapshot,
    cascade: &Cascade,
    switches: &Switches<'_>,
    target: Agent,
) -> Result<Exported> {
    let skill = cascade.skill();
    let shareable = shareable_files(snapshot, skill);
    let mut lost = describe_unread(&shareable);
    if skill.compiled.is_some() {
        lost.push("its compiled form".into());
    }
    let mut bundle = Bundle {
        files: shareable.files,
        ..Bundle::default()
    };
    bundle.files.retain(|name, _| is_exported_file(skill, name));

    let is_rewritten = !bundle.files.contains_key(SKILL_FILE)
        || needs_rewriting(snapshot, cascade, target)
        || (switches.lacks_key_for(target) && !has_keys_at_margin(skill));
    let name = if !is_rewritten || check::spec::name_fault(&skill.name).is_none() {
        skill.name.clone()
    } else {
        slug(&skill.name)
    };
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\']) {
        return Err(Kind::InvalidSkill.because(format!("`{name}` cannot be the name of a folder")));
    }
    let mut lost_in_link = Vec::new();
    if is_rewritten {
        let all = "all that an export resolves, since a link shows the skill as it is written";
        lost_in_link.push(all.into());
        let frontmatter = frontmatter::render(snapshot, cascade, &name, target, &mut lost);
        let body = body::render(job, snapshot, cascade, &mut lost).await?;
        let text = format!("---\n{frontmatter}---\n\n{body}\n");
        bundle.files.remove(&*disk::file_name(&skill.path));
        bundle
            .files
            .insert(SKILL_FILE.into(), File::non_executable(text.into_bytes()));
    }

    for left_out in &shareable.left_out {
        if skill.form.owns_folder && left_out.path != ".skilldeck/" {
            lost.push(left_out.to_string());
        }
    }
    Ok(Exported {
        name,
        bundle,
        is_rewritten,
        unadapted: BTreeMap::new(),
        brought: Vec::new(),
        lost,
        lost_in_link,
    })
}

/// Only then can a key be added as a line of its own.
fn has_keys_at_margin(skill: &Skill) -> bool {
    let entries = skill.frontmatter.entries();
    entries.iter().all(|entry| entry.at.column == 1)
}

/// A skill's files, without what git ignores, caches, and files that may hold secrets.
pub fn shareable_files(snapshot: &Snapshot, skill: &Skill) -> Bundle {
    let select = |real: &Path| Selection::Shareable(snapshot.git_rules_in(real));
    BundleReader::default().skill(&snapshot.root().join(&skill.path), select)
}

fn describe_unread(bundle: &Bundle) -> Vec<String> {
    let mut lost = Vec::new();
    for link in &bundle.links {
        lost.push(format!("the link {}, which leaves the folder", link.name));
    }
    for file in &bundle.unread {
        lost.push(format!("{}: {}", file.name, file.why));
    }
    lost
}

fn check_exportable(skill: &Skill, cascade: &Cascade) -> Result<()> {
    if let Some(fault) = &skill.broken {
        return Err(Kind::InvalidSkill.because(fault.to_string()));
    }
    if let Some(fault) = check::structure::faults(cascade).first() {
        return Err(Kind::InvalidSkill.because(fault.to_string()));
    }
    let problem = if skill.description.is_empty() {
        "has none"
    } else if skill.kind() == skill::Kind::Code {
        "is code, so decompile it first"
    } else {
        return Ok(());
    };
    Err(Kind::InvalidSkill.because(format!(
        "other agents need markdown with a description; `{}` {problem}",
        skill.name
    )))
}

fn is_exported_file(skill: &Skill, name: &str) -> bool {
    let is_compiled_form = skill.compiled.is_some() && name == "index.skill.js";
    if !skill.form.owns_folder || is_compiled_form {
        return false;
    }
    if skill.folder() != Path::new("") {
        return true;
    }
    // A skill that is the whole project shares its folder with its own exports and installs.
    !is_in_project_folder(name.as_ref())
        && !name.starts_with(&format!("dist/{}/", skill.name))
        && name != format!("dist/{}.zip", skill.name)
        && name != lock::FILE
}

/// Whether the target would misread the skill as it is written.
fn needs_rewriting(snapshot: &Snapshot, cascade: &Cascade, target: Agent) -> bool {
    // Every chain holds the skill itself and the built-in defaults. Any more are inherited from.
    let inherits = cascade.chain.len() != 2;
    let uses_skilldeck_keys =
        cascade.skill().metadata.iter().any(|field| {
            field.key.starts_with('$') || SKILLDECK_KEYS.contains(&field.key.as_str())
        });
    if inherits || uses_skilldeck_keys {
        return true;
    }
    let mut diagnostics = check::skill(snapshot, cascade).diagnostics;
    // The exported folder gets the skill's name, whatever its folder is called here.
    // A link becomes a file.
    let is_mended = |rule: &str| ["name-mismatch", "linked-skill-file"].contains(&rule);
    diagnostics.retain(|diagnostic| !is_mended(diagnostic.rule.name));
    agents::apply_targets(&mut diagnostics, &[target]);
    diagnostics.iter().any(|diagnostic| {
        diagnostic.severity == Severity::Error || REWRITE_RULES.contains(&diagnostic.rule.name)
    })
}
