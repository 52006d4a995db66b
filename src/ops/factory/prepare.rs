//! Decides what a request to the factory means: going on with the saved build, or a new build,
//! and then from which brief.

use std::path::{Path, PathBuf};

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Scope;
use crate::base::event::{Speaker, User};
use crate::base::failure::{Kind, Result};
use crate::base::text::did_you_mean;
use crate::runtime::Job;
use crate::workflows::factory::brief::{Brief, DEFAULT_MAX_TOKENS, GoldCase, Mode};
use crate::workflows::factory::interview;
use crate::workflows::factory::state::{BuildState, NextBrief, Phase};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Every phase, from the interview to the report.
    Build,
    /// Only the loop of experiments, on an existing skill.
    Autoresearch,
    /// The same loop on the description, against trigger queries.
    TuneDescription,
    /// Only a score for the skill as it is.
    Evaluate,
}

/// A brief that the user wrote.
#[derive(Clone)]
pub struct WrittenBrief {
    pub brief: Brief,
    /// In the project.
    file: PathBuf,
}

impl WrittenBrief {
    pub fn read(snapshot: &Snapshot, file: &Path) -> Result<Self> {
        Ok(Self {
            brief: Brief::read(&snapshot.root().join(file))?,
            file: snapshot.locate(file),
        })
    }
}

#[derive(Clone)]
pub struct Request {
    /// Of the skill. A skill has one build at a time.
    pub name: String,
    pub goal: Goal,
    pub written: Option<WrittenBrief>,
    /// Who is interviewed for a new build that has no written brief.
    pub interviewee: Option<User>,
    /// The most tokens in the whole build, in place of the brief's.
    pub budget_tokens: Option<u64>,
    /// Drop the saved build, and start over.
    pub fresh: bool,
}

impl Request {
    /// `reference` is a skill's name or path, or the name of a new skill.
    pub fn new(snapshot: &Snapshot, reference: &str, goal: Goal) -> Self {
        let name = match snapshot.find(reference) {
            Ok(skill) if skill.scope != Scope::Library => &skill.name,
            _ => reference,
        };
        Self {
            name: name.to_owned(),
            goal,
            written: None,
            interviewee: None,
            budget_tokens: None,
            fresh: false,
        }
    }

    /// The other skill that the written brief names, if it does. The request's own name wins.
    pub fn other_skill_in_brief(&self, snapshot: &Snapshot) -> Option<&str> {
        let named = &self.written.as_ref()?.brief.name;
        let is_same = named.is_empty()
            || *named == self.name
            || snapshot
                .find(named)
                .is_ok_and(|skill| skill.name == self.name);
        if is_same { None } else { Some(named) }
    }

    fn written_brief(&self) -> Option<Brief> {
        Some(Brief {
            name: self.name.clone(),
            ..self.written.as_ref()?.brief.clone()
        })
    }

    /// Tuning a description and building a skill are scored differently, so neither goes on from
    /// the other.
    fn is_same_kind_as(&self, build: &BuildState) -> bool {
        build.brief.tunes_description() == (self.goal == Goal::TuneDescription)
    }

    /// A finished build of the other kind is simply replaced.
    fn is_bound_by(&self, saved: &BuildState) -> bool {
        !self.fresh && (self.is_same_kind_as(saved) || saved.phase != Phase::Done)
    }
}

/// The build to go on with, or a new one. It calls no model, but may interview the user.
pub async fn prepare(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<BuildState> {
    let last = BuildState::load(snapshot.root(), &request.name)?;
    // With a build to replace, starting over is also how its interview is taken up again.
    if request.fresh && last.is_none() {
        interview::forget(snapshot, &request.name);
    }
    let NextBrief { mut brief, file } = match last {
        Some(saved) if request.is_bound_by(&saved) && request.goal != Goal::Evaluate => {
            return resume(job, snapshot, request, saved);
        }
        Some(saved) if request.is_bound_by(&saved) && request.written.is_none() => {
            brief_for_scoring(snapshot, saved)?
        }
        last => new_brief(job, snapshot, request, last).await?,
    };
    // The brief's tokens are for the build, which may have spent them.
    if request.budget_tokens.is_some() || request.goal == Goal::Evaluate {
        brief.budget.max_tokens = request.budget_tokens;
    }
    if request.goal != Goal::Evaluate {
        brief.budget.max_tokens.get_or_insert(DEFAULT_MAX_TOKENS);
    }
    if request.goal != Goal::Build && brief.mode == Mode::Build {
        brief.mode = Mode::Autoresearch;
    }
    BuildState::new(snapshot, brief, file.as_deref())
}

fn resume(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request,
    mut saved: BuildState,
) -> Result<BuildState> {
    let name = &request.name;
    if !request.is_same_kind_as(&saved) {
        return Err(Kind::Usage.because(format!(
            "another kind of build of `{name}` is unfinished; --fresh drops it"
        )));
    }
    if saved.phase == Phase::Done && saved.is_outdated(snapshot.root()) {
        return Err(Kind::Usage.because(format!(
            "the finished build of `{name}` is of an earlier version; --fresh starts a new one"
        )));
    }
    let mut budget = saved.brief.budget.clone();
    if let Some(mut written) = request.written_brief() {
        written.mode = saved.brief.mode;
        let own_cases = written.cases.clone();
        let written = written.completed(snapshot)?;
        refuse_other_scoring(&saved.brief, &written, &own_cases)?;
        saved.brief.target = written.target;
        budget.experiments = written.budget.experiments;
        budget.max_tokens = written.budget.max_tokens.or(budget.max_tokens);
    }
    budget.max_tokens = request.budget_tokens.or(budget.max_tokens);
    saved.set_budget(budget);
    if saved.phase == Phase::Done {
        let notice = "this build is finished; --fresh starts a new one";
        job.events.say(Speaker::Notice, notice);
    }
    Ok(saved)
}

/// The budget and the target may move on the way. With other cases or another rubric, the scores
/// could not be compared. Cases that only the skill has gained meanwhile wait for the next build.
fn refuse_other_scoring(saved: &Brief, written: &Brief, own_cases: &[GoldCase]) -> Result<()> {
    let is_still_there = |old: &GoldCase| {
        let mut cases = written.cases.iter();
        cases.any(|case| {
            case.input == old.input && case.reference == old.reference && case.files == old.files
        })
    };
    let has_same_cases =
        saved.cases.starts_with(own_cases) && saved.cases.iter().all(is_still_there);
    let apart_from_those = Brief {
        version: saved.version,
        budget: saved.budget.clone(),
        target: saved.target,
        cases: saved.cases.clone(),
        ..written.clone()
    };
    if has_same_cases && apart_from_those == *saved {
        return Ok(());
    }
    Err(Kind::Usage.because(
        "the brief differs from that of the saved build in more than its budget and target; \
         --fresh starts over",
    ))
}

/// A skill is scored as its saved build scores it.
fn brief_for_scoring(snapshot: &Snapshot, saved: BuildState) -> Result<NextBrief> {
    if saved.brief.tunes_description() {
        return Ok(NextBrief {
            brief: saved.brief,
            file: None,
        });
    }
    saved.into_next_brief(snapshot.root())
}

/// The first that there is of: a written brief, an interview, the last build's brief, and the
/// skill's own cases.
async fn new_brief(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request,
    last: Option<BuildState>,
) -> Result<NextBrief> {
    let name = request.name.as_str();
    let brief = if request.goal == Goal::TuneDescription {
        Brief::for_description(snapshot, snapshot.find(name)?, None)?
    } else if let Some(written) = request.written_brief() {
        written
    } else if request.goal == Goal::Build
        && let Some(user) = &request.interviewee
    {
        let brief = interview::interview(job, user, snapshot, name).await?;
        let kept = interview::kept_brief(name);
        let notice = format!("your answers are in {kept}, which --brief takes");
        job.events.say(Speaker::Notice, &notice);
        brief
    } else if let Some(last) = last
        && !last.brief.tunes_description()
    {
        return last.into_next_brief(snapshot.root());
    } else if snapshot.namesakes(name).is_empty() {
        let hint = did_you_mean(name, snapshot.names());
        return Err(Kind::Usage.because(format!(
            "a new skill needs the interview (--elicit) or --brief FILE{hint}"
        )));
    } else {
        Brief {
            name: name.to_owned(),
            ..Brief::default()
        }
    };
    let file = request.written.as_ref().map(|written| written.file.clone());
    Ok(NextBrief { brief, file })
}
