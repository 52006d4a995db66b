//! Every case of some skills, on the pool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::estimate::Estimate;
use super::record::{self, Journal};
use super::spending::Approval;
use super::trial::{self, Plan, Subject, Trial};
use super::{Status, TestResult, Tier, destination, own_tiers};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case};
use crate::analysis::check;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::doc::{Doc, Tone, row};
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::base::{config, disk};
use crate::model::harness::Harness;
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

#[derive(Clone, Default)]
pub struct Options {
    /// Even with a model, replay what matches, and call it only for the rest.
    pub only_stale: bool,
    /// Write recordings, and a journal to resume from.
    pub records: bool,
    /// Forget an interrupted run.
    pub fresh: bool,
    pub case: Option<String>,
    pub harness: Option<Harness>,
    /// The real project, when the snapshot is of a copy.
    pub project: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Tested {
    pub skill: Arc<Skill>,
    pub own: Vec<TestResult>,
    pub cases: Vec<(Case, Trial)>,
}

impl Tested {
    pub fn results(&self) -> Vec<TestResult> {
        self.own
            .iter()
            .cloned()
            .chain(
                self.cases
                    .iter()
                    .flat_map(|(case, trial)| trial.results(case)),
            )
            .collect()
    }

    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.cases.iter().map(|(_, trial)| trial)
    }
}

pub fn chosen_cases(
    snapshot: &Snapshot,
    skills: &[Arc<Skill>],
    only: Option<&str>,
) -> Result<Vec<(Arc<Skill>, Vec<Case>)>> {
    let of = |skill: &Arc<Skill>| {
        cases::of(snapshot, skill)
            .into_iter()
            .filter(|case| only.is_none_or(|id| case.id == id))
            .collect()
    };
    let all: Vec<(_, Vec<_>)> = skills
        .iter()
        .map(|skill| (skill.clone(), of(skill)))
        .collect();
    match only.filter(|_| all.iter().all(|(_, cases)| cases.is_empty())) {
        Some(id) => Err(Kind::NotFound.because(format!("no case has the id `{id}`"))),
        None => Ok(all),
    }
}

/// Opens the journal for a run, and says so if it goes on from an earlier one.
pub fn journal(
    job: &Job,
    harness: Option<&Harness>,
    root: &Path,
    purpose: &str,
    fresh: bool,
) -> Option<Journal> {
    let journal = Journal::open(job, harness, root, purpose)?;
    if fresh {
        journal.discard();
    } else if journal.is_resuming() {
        job.events.say(
            Speaker::Notice,
            "resuming an interrupted run; its finished calls are not made again (--fresh starts over)",
        );
    }
    Some(journal)
}

/// The journal, unless a call was refused or failed: then it must outlive the run, so that running again finishes the rest.
pub fn finished<'a>(
    journal: Option<Journal>,
    mut trials: impl Iterator<Item = &'a Trial>,
) -> Option<Journal> {
    journal.filter(|_| trials.all(|trial| trial.played.broke.is_none()))
}

pub async fn test(
    job: &Job,
    snapshot: &Snapshot,
    skills: &[Arc<Skill>],
    options: &Options,
) -> Result<Vec<Tested>> {
    test_cases(
        job,
        snapshot,
        chosen_cases(snapshot, skills, options.case.as_deref())?,
        options,
    )
    .await
}

/// Shows what [`test_cases`] would cost with these options, and gets the user's approval. Gives the estimate.
pub async fn approve(
    job: &Job,
    approval: &Approval,
    snapshot: &Snapshot,
    chosen: &[(Arc<Skill>, Vec<Case>)],
    options: &Options,
) -> Result<Estimate> {
    if let Some(harness) = &options.harness {
        let estimate = Estimate::of_cases(job, snapshot, chosen, 1);
        approval
            .before_harness(job, &harness.model_name(), estimate)
            .await?;
        return Ok(estimate);
    }
    let estimate = match &job.model {
        None => Estimate::default(),
        Some(_) if options.only_stale => Estimate::of_stale(job, snapshot, chosen, options).await?,
        Some(_) => Estimate::of_cases(job, snapshot, chosen, 1),
    };
    approval.before(job, estimate).await?;
    Ok(estimate)
}

/// Runs a case with the job's model, and records it.
async fn run_and_record(
    mut job: Job,
    subject: &Subject,
    case: &Case,
    plan: &Plan,
) -> Result<Trial> {
    let root = subject.snapshot.root();
    let recording = root.join(record::path(&subject.skill, case));
    let home = root
        .join(subject.skill.folder())
        .canonicalize()
        .unwrap_or_default();
    let check = || {
        disk::refuse_outside(&home, &recording)
            .and_then(|()| destination::check_writable(&recording))
    };
    // Only a live call is refused: a case that replays, or that needs no model, has nothing to write.
    if let Err(failure) = check() {
        let message = format!("it could not be recorded, so the model was not called: {failure}");
        job.model = Some(Err(failure.kind.because(message)));
    }
    let mut trial = trial::run(&job, subject, case, plan).await?;
    if trial.played.broke.is_some() || trial.played.takes.is_empty() {
        return Ok(trial);
    }
    // An unreadable grade is no verdict. Left out, it is stale, and a refresh asks for it again.
    let mut played = trial.played.clone();
    played.takes.pop_if(|_| trial.status() == Status::Error);
    let bytes = record::bytes(&played)?;
    let is_unchanged = config::read_text(&recording)
        .is_ok_and(|old| old.is_some_and(|old| old.text.replace("\r\n", "\n").as_bytes() == bytes));
    if !is_unchanged
        && let Err(failure) = check().and_then(|()| disk::write_atomic(&recording, &bytes))
    {
        let is_journalled = plan.journal.as_ref().is_some_and(|file| file.exists());
        let comfort = if is_journalled {
            "; its calls are kept, so running again is free"
        } else {
            ""
        };
        trial.unrecorded(
            failure
                .kind
                .because(format!("not recorded: {failure}{comfort}")),
        );
    }
    Ok(trial)
}

pub async fn test_cases(
    job: &Job,
    snapshot: &Snapshot,
    chosen: Vec<(Arc<Skill>, Vec<Case>)>,
    options: &Options,
) -> Result<Vec<Tested>> {
    let root = snapshot.root();
    let purpose = format!(
        "test {:?} {:?}",
        chosen
            .iter()
            .map(|(skill, _)| &skill.path)
            .collect::<Vec<_>>(),
        options.case
    );
    let journal = options
        .records
        .then(|| journal(job, options.harness.as_ref(), root, &purpose, options.fresh))
        .flatten();
    let own = |skill: &Arc<Skill>| {
        own_tiers(
            skill,
            check::structure::faults(&Cascade::resolve(snapshot, skill)).first(),
        )
    };
    let mut tested: Vec<_> = chosen
        .iter()
        .map(|(skill, _)| Tested {
            skill: skill.clone(),
            own: own(skill),
            cases: Vec::new(),
        })
        .collect();
    let mut tasks = Vec::new();
    for ((skill, cases), Tested { own, .. }) in chosen.iter().zip(&tested) {
        let is_sound = own.iter().all(|result| result.status == Status::Pass);
        for case in cases {
            let (subject, recording) = (
                Subject::new(snapshot, skill),
                root.join(record::path(skill, case)),
            );
            let plan = Plan {
                project: options.project.clone().unwrap_or_else(|| root.to_owned()),
                harness: options.harness.clone(),
                recording: (options.harness.is_none()
                    && (job.model.is_none() || options.only_stale))
                    .then_some(recording),
                journal: journal.as_ref().map(|journal| {
                    journal.file(&format!("{} {}", disk::slashed(&skill.path), case.id))
                }),
                ..Plan::default()
            };
            tasks.push(Task::new(
                format!("{} · {}", skill.name, case.id),
                move |job| async move {
                    if !is_sound {
                        return Ok(Trial::unstarted(
                            &subject,
                            case,
                            Tier::Structural,
                            Status::Skip,
                            "the skill itself does not pass",
                        ));
                    }
                    if options.records && options.harness.is_none() && job.model.is_some() {
                        run_and_record(job, &subject, case, &plan).await
                    } else {
                        trial::run(&job, &subject, case, &plan).await
                    }
                },
            ));
        }
    }
    let mut trials = pool::all(job, job.width, tasks).await?.into_iter();
    for (tested, (_, cases)) in tested.iter_mut().zip(chosen) {
        tested.cases = cases.into_iter().zip(&mut trials).collect();
    }
    finished(journal, tested.iter().flat_map(Tested::trials)).inspect(Journal::discard);
    Ok(tested)
}

/// Leaves the first of the errors that share a cause, such as a bad key. Gives a line for the rest of each.
fn fold_repeated_errors(shown: &mut Vec<&TestResult>) -> Vec<String> {
    let mut repeats = indexmap::IndexMap::<String, usize>::new();
    shown.retain(|result| {
        if result.status != Status::Error {
            return true;
        }
        let more = repeats
            .entry(result.message.clone())
            .and_modify(|more| *more += 1)
            .or_insert(0);
        *more == 0
    });
    repeats.retain(|_, more| *more > 0);
    let line = |(message, more): (String, usize)| {
        format!(
            "{} with the same error: {}",
            crate::base::text::count(more, "more case"),
            crate::base::text::excerpt(&message, 80)
        )
    };
    repeats.into_iter().map(line).collect()
}

/// What needs attention, and the totals. A case that was skipped is named once.
pub fn summary(results: &[TestResult], in_full: bool) -> Doc {
    let mut shown: Vec<_> = results.iter().collect();
    shown.dedup_by(|later, first| {
        later.status == Status::Skip
            && first.status != Status::Pass
            && (&later.skill, &later.case) == (&first.skill, &first.case)
            && !in_full
    });
    let repeats = if in_full {
        Vec::new()
    } else {
        fold_repeated_errors(&mut shown)
    };
    let rows = shown.into_iter().filter(|result| in_full || result.status != Status::Pass).map(|result| {
        let name =
            [Some(result.skill.as_str()), result.case.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(" · ");
        let place = if result.status == Status::Fail {
            format!("{}:{}: ", disk::slashed(&result.path), result.at.line)
        } else {
            String::new()
        };
        row![[result.status.mark().1]: result.status, Strong: name, Dim: result.tier, Plain: place + &result.message]
    });
    let with = |status| {
        results
            .iter()
            .filter(|result| result.status == status)
            .count()
    };
    let tone = if with(Status::Fail) > 0 {
        Tone::Bad
    } else if with(Status::Error) > 0 {
        Tone::Warning
    } else {
        Tone::Good
    };
    let errors = if with(Status::Error) > 0 {
        format!(
            ", {}",
            crate::base::text::count(with(Status::Error), "error")
        )
    } else {
        String::new()
    };
    let mut doc = Doc::default();
    doc.table(rows);
    for line in repeats {
        doc.text(Tone::Warning, line);
    }
    doc.text(
        tone,
        format!(
            "{} passed, {} failed, {} skipped{errors}",
            with(Status::Pass),
            with(Status::Fail),
            with(Status::Skip)
        ),
    );
    doc
}
