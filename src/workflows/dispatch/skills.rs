//! Chooses the skills that go with a task, and turns each into text for the harness.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{MOST_SKILLS, TOKEN_BUDGET};
use crate::analysis::agents::Agent;
use crate::analysis::project::Snapshot;
use crate::analysis::search::vectors::Vectors;
use crate::analysis::skill::directives::{self, Directive};
use crate::base::disk;
use crate::base::encoding::decode_lossy;
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Result};
use crate::base::text::{estimate_tokens, with_commas};
use crate::runtime::Job;
use crate::supply::discovery::{LoadedFinder, load_finder};
use crate::supply::install::Installable;

/// How many more matches are looked at than can be injected. The user sees them as left out.
const SPARE_MATCHES: usize = 5;

/// A skill that was considered for a task.
#[derive(Clone, Serialize)]
pub struct SkillCandidate {
    pub name: String,
    pub source: String,
    pub tokens: usize,
    pub is_injected: bool,
    /// Why it matched, or why it is left out.
    pub why: String,
    /// Empty for one that may not be injected.
    #[serde(skip)]
    pub text: String,
    /// The folder of its references and scripts, if the harness may read them.
    #[serde(skip)]
    pub(super) folder: Option<PathBuf>,
}

/// The most that may be injected, in all.
#[derive(Clone, Copy)]
pub struct SkillLimits {
    pub skills: usize,
    pub tokens: usize,
}

impl Default for SkillLimits {
    fn default() -> Self {
        Self {
            skills: MOST_SKILLS,
            tokens: TOKEN_BUDGET,
        }
    }
}

/// The skills that the user named. No limit applies to them.
pub async fn named_skills(
    job: &Job,
    snapshot: &Snapshot,
    names: &[String],
) -> Result<Vec<SkillCandidate>> {
    let mut skills = Vec::new();
    for name in names {
        skills.push(load(job, snapshot, name, "named", "you named it".into()).await?);
    }
    Ok(skills)
}

/// The best matches for a task, injected as far as the limits allow. The rest are only mentioned.
pub async fn matching_skills(
    job: &Job,
    snapshot: &Snapshot,
    task: &str,
    limits: SkillLimits,
) -> Result<Vec<SkillCandidate>> {
    let LoadedFinder { finder, problems } = load_finder(snapshot, &job.home, &job.config);
    for problem in &problems {
        job.events.say(Speaker::Notice, problem);
    }
    let vectors = Vectors::open(None, &job.home, &job.config, &job.events)?;
    let matches = finder
        .search(task, limits.skills + SPARE_MATCHES, vectors.as_ref())
        .await?;
    let best_score = matches.first().map_or(0.0, |best| best.score);

    let mut skills = Vec::<SkillCandidate>::new();
    for found in matches {
        let name = &found.name;
        let source = &found.place.source;
        if !found.place.approved {
            let why = format!("not approved; `skilldeck vault add {source}/{name}` vets it");
            skills.push(SkillCandidate::unusable(name, source, why));
            continue;
        }
        let mut skill = match load(job, snapshot, name, source, found.why).await {
            Ok(skill) => skill,
            Err(failure) => {
                skills.push(SkillCandidate::unusable(name, source, failure.message));
                continue;
            }
        };

        let injected: Vec<_> = skills.iter().filter(|other| other.is_injected).collect();
        let tokens_used: usize = injected.iter().map(|other| other.tokens).sum();
        let is_weaker = injected.len() >= limits.skills
            || found.score < best_score / 2.0
            || injected.iter().any(|other| other.name == skill.name);
        if is_weaker {
            skill.leave_out("a weaker match".into());
        } else if tokens_used + skill.tokens > limits.tokens {
            let budget = with_commas(limits.tokens);
            skill.leave_out(format!("past the budget of {budget} tokens"));
        }
        skills.push(skill);
    }
    tracing::debug!(
        matches = skills.len(),
        injected = skills.iter().filter(|skill| skill.is_injected).count(),
        "skills chosen for dispatch"
    );
    Ok(skills)
}

impl SkillCandidate {
    /// A match that the user hears of, but cannot have injected.
    fn unusable(name: &str, source: &str, why: String) -> Self {
        Self {
            name: name.to_owned(),
            source: source.to_owned(),
            tokens: 0,
            is_injected: false,
            why,
            text: String::new(),
            folder: None,
        }
    }

    fn leave_out(&mut self, why: String) {
        self.is_injected = false;
        self.why = why;
    }
}

/// Exports a skill as plain markdown, ready to inject.
async fn load(
    job: &Job,
    snapshot: &Snapshot,
    name: &str,
    source: &str,
    why: String,
) -> Result<SkillCandidate> {
    let reference = if source == "vault" {
        format!("vault:{name}")
    } else {
        name.to_owned()
    };
    let skill = Installable::find(job, snapshot, &reference)?;
    let exported = skill.export(job, Agent::Spec).await?;
    let markdown = match exported.bundle.files.get("SKILL.md") {
        Some(file) => decode_lossy(&file.bytes),
        None => String::new(),
    };

    // A harness would run an unknown source's scripts outside the sandbox, so such a skill has no
    // folder to share.
    let needs_folder = exported.bundle.files.len() > 1 || mentions_its_folder(&markdown);
    let folder = if needs_folder {
        skill.folder_to_share()
    } else {
        None
    };

    let mut text = format!("## Skill: {}", exported.name);
    if let Some(folder) = &folder {
        text += &format!(
            "\nIts references and scripts are in {}; read them when it says to.",
            disk::slashed(folder)
        );
    }
    text += "\n\n";
    text += &expand_folders(&markdown, folder.as_deref(), snapshot.root())?;
    Ok(SkillCandidate {
        name: exported.name,
        source: source.to_owned(),
        tokens: estimate_tokens(&text),
        is_injected: true,
        why,
        text,
        folder,
    })
}

fn mentions_its_folder(markdown: &str) -> bool {
    directives::occurrences(markdown).any(|found| {
        matches!(
            found.directive,
            Directive::SkillFolder | Directive::PluginRoot
        )
    })
}

/// Fills in the directives that stand for the skill's folder and for its plugin's.
fn expand_folders(markdown: &str, folder: Option<&Path>, root: &Path) -> Result<String> {
    let plugin = folder.map(|folder| directives::plugin_root(folder, root));
    directives::expand(markdown, |directive| {
        let path = match directive {
            Directive::SkillFolder => folder,
            Directive::PluginRoot => plugin,
            _ => None,
        };
        Ok::<_, Failure>(path.map(disk::slashed))
    })
}
