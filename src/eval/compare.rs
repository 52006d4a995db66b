//! With and without: both arms several times, and the paired difference.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::journal::Journal;
pub use super::shims::compare::*; // shim
pub use super::stats::Verdict;
use super::stats::{Difference, mean, stddev};
use super::trial::{self, Check, TestSubject, Trial, TrialOptions};
use super::{Status, suite};
use crate::analysis::cases::{Case, Constraint};
use crate::analysis::project::{Project, Roots, Snapshot};
use crate::analysis::skill::Skill;
use crate::base::disk::{self, Scratch};
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::base::text::{count, duration, excerpt, grouped};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

#[derive(Clone, Serialize)]
pub struct CaseComparison {
    pub case: String,
    pub with: Vec<Trial>,
    pub without: Vec<Trial>,
}

impl CaseComparison {
    fn always_failed(&self) -> impl Iterator<Item = &Check> {
        let fails = |trial: &Trial, text: &str| {
            trial
                .scored()
                .any(|check| check.text == text && check.status == Status::Fail)
        };
        let first = self.with.iter().take(1).flat_map(Trial::scored);
        first.filter(move |check| {
            self.with
                .iter()
                .chain(&self.without)
                .all(|trial| fails(trial, &check.text))
        })
    }
}

#[derive(Clone, Serialize)]
pub struct Comparison {
    pub skill: String,
    /// `none`, or a git revision.
    pub against: String,
    pub difference: Difference,
    pub verdict: Verdict,
    /// The cases for which both arms have a verdict.
    pub paired_cases: usize,
    /// Runs that count for neither arm.
    pub errors: usize,
    /// Checks that passed in every run of both arms, and so say nothing about the skill.
    pub pass_either_way: Vec<String>,
    pub run_summary: Value,
    pub cases: Vec<CaseComparison>,
    /// Its journal, if every call was made.
    #[serde(skip)]
    pub finished: Option<Journal>,
}

fn rate(trials: &[Trial]) -> Option<f64> {
    let rates: Vec<_> = trials.iter().filter_map(Trial::pass_rate).collect();
    (!rates.is_empty()).then(|| mean(&rates))
}

/// What a skill is compared with.
#[derive(Clone, PartialEq, Eq)]
pub enum Against {
    NoSkill,
    Revision(String),
}

impl Against {
    pub fn parse(text: &str) -> Self {
        match text {
            "none" => Self::NoSkill,
            revision => Self::Revision(revision.to_owned()),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::NoSkill => "none",
            Self::Revision(revision) => revision,
        }
    }
}

pub struct CompareOptions<'a> {
    pub against: Against,
    pub runs: usize,
    pub harness: Option<&'a crate::model::harness::Harness>,
    pub fresh: bool,
}

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    mut cases: Vec<Case>,
    options: &CompareOptions<'_>,
) -> Result<Comparison> {
    if let Some(case) = cases.iter().find(|case| case.faults().next().is_some()) {
        return Err(Kind::InvalidSkill.because(format!(
            "{}:{}: {}",
            disk::slashed(&case.path),
            case.at.line,
            case.faults().cloned().collect::<Vec<_>>().join("; ")
        )));
    }
    // That the skill was loaded is true of one arm by construction, and is no gain.
    for case in &mut cases {
        case.constraints.retain(
            |constraint| !matches!(constraint, Constraint::Called { tool, min: 1.., .. } if tool == "skill-load"),
        );
    }
    let (with, checkout) = (TestSubject::new(snapshot, skill), Scratch::new()?);
    let without = if options.against.as_str() == "none" {
        if options.harness.is_none() {
            job.model("the arm without the skill")?;
        }
        TestSubject {
            is_present: false,
            ..with.clone()
        }
    } else {
        let absent = |_| {
            Kind::NotFound.because(format!(
                "`{}` did not exist at {}; use --compare none",
                skill.name,
                options.against.as_str()
            ))
        };
        let old = Project::open(
            Roots::project(
                &crate::base::git::check_out(
                    snapshot.root(),
                    options.against.as_str(),
                    checkout.path(),
                )
                .await?,
            )
            .map_err(absent)?,
        )
        .into_snapshot();
        TestSubject::new(
            &old,
            old.at(&skill.path)
                .map_or_else(|| old.find(&skill.name), Ok)
                .map_err(absent)?,
        )
    };
    let journal = suite::journal(
        job,
        options.harness,
        snapshot.root(),
        &format!("compare {:?} {}", skill.path, options.against.as_str()),
        options.fresh,
    );
    let mut tasks = Vec::new();
    for (case, run) in cases
        .iter()
        .flat_map(|case| (1..=options.runs).map(move |run| (case, run)))
    {
        for (arm, subject) in [("with", &with), ("without", &without)] {
            let name = format!("{} · {arm} · {run}", case.id);
            let plan = TrialOptions {
                project: snapshot.root().to_owned(),
                journal: journal.as_ref().map(|journal| journal.file(&name)),
                is_thorough: true,
                harness: options.harness.cloned(),
                ..TrialOptions::default()
            };
            tasks.push(Task::new(name, move |job| async move {
                trial::run(&job, subject, case, &plan).await
            }));
        }
    }
    let trials = pool::all(job, job.width, tasks).await?;
    if trials.iter().any(|trial| trial.is_stale) {
        return Err(crate::model::catalog::none_chosen("this comparison"));
    }
    let unstarted = trials
        .iter()
        .step_by(2)
        .find_map(|trial| Some((&trial.case, trial.why_unstarted()?)));
    if let Some((case, why)) = unstarted {
        return Err(Kind::InvalidSkill
            .because(format!("case {case} of `{}` cannot run: {why}", skill.name)));
    }
    let finished = suite::finished(journal, trials.iter());
    let arm =
        |trials: &[Trial], first: usize| trials.iter().skip(first).step_by(2).cloned().collect();
    let pairs = cases
        .iter()
        .zip(trials.chunks(2 * options.runs))
        .map(|(case, trials)| CaseComparison {
            case: case.id.clone(),
            with: arm(trials, 0),
            without: arm(trials, 1),
        });
    Ok(Comparison {
        finished,
        ..Comparison::of(&skill.name, options.against.as_str(), pairs.collect())
    })
}

impl Comparison {
    fn of(skill: &str, against: &str, cases: Vec<CaseComparison>) -> Self {
        let paired: Vec<_> = cases
            .iter()
            .filter(|pair| rate(&pair.with).and(rate(&pair.without)).is_some())
            .collect();
        let differences: Vec<_> = paired
            .iter()
            .filter_map(|pair| Some(rate(&pair.with)? - rate(&pair.without)?))
            .collect();
        let always = paired.iter().flat_map(|pair| {
            let valid: Vec<_> = pair
                .with
                .iter()
                .chain(&pair.without)
                .filter(|trial| trial.pass_rate().is_some())
                .collect();
            let always = |text: &str| {
                valid.iter().all(|trial| {
                    trial
                        .scored()
                        .any(|check| check.text == text && check.status == Status::Pass)
                })
            };
            valid[0]
                .scored()
                .filter(|check| always(&check.text))
                .map(|check| format!("{}: {}", pair.case, excerpt(&check.text, 160)))
                .collect::<Vec<_>>()
        });
        let summary = |arm: fn(&CaseComparison) -> &[Trial]| {
            let measure = |of: fn(&Trial) -> f64| {
                let each: Vec<Vec<_>> = paired
                    .iter()
                    .map(|pair| {
                        arm(pair)
                            .iter()
                            .filter(|trial| trial.pass_rate().is_some())
                            .map(of)
                            .collect()
                    })
                    .collect();
                json!({"mean": mean(&each.iter().map(|runs| mean(runs)).collect::<Vec<_>>()), "stddev": stddev(&each.concat())})
            };
            json!({
                "pass_rate": measure(|trial| trial.pass_rate().unwrap_or(0.0)),
                "time_seconds": measure(|trial| trial.ms as f64 / 1000.0),
                "tokens": measure(|trial| trial.usage.tokens() as f64),
            })
        };
        let (with, without, difference) = (
            summary(|pair| &pair.with),
            summary(|pair| &pair.without),
            Difference::paired(&differences),
        );
        let delta: Value = ["pass_rate", "time_seconds", "tokens"]
            .into_iter()
            .map(|key| {
                (
                    key,
                    with[key]["mean"].as_f64().unwrap_or(0.0)
                        - without[key]["mean"].as_f64().unwrap_or(0.0),
                )
            })
            .collect();
        Self {
            skill: skill.to_owned(),
            against: against.to_owned(),
            difference,
            verdict: if paired.is_empty() {
                Verdict::NoData
            } else {
                difference.verdict()
            },
            paired_cases: paired.len(),
            errors: cases
                .iter()
                .flat_map(|pair| pair.with.iter().chain(&pair.without))
                .filter(|trial| trial.pass_rate().is_none())
                .count(),
            pass_either_way: always.collect(),
            run_summary: json!({"with_skill": with, "without_skill": without, "delta": delta}),
            cases,
            finished: None,
        }
    }

    pub fn doc(&self) -> Doc {
        let (mut doc, other) = (
            Doc::default(),
            if self.against == "none" {
                "without"
            } else {
                &self.against
            },
        );
        let percent =
            |rate: Option<f64>| rate.map_or("error".into(), |rate| format!("{:.0}%", rate * 100.0));
        doc.heading(format!(
            "{}, against {}",
            self.skill,
            if self.against == "none" {
                "no skill"
            } else {
                other
            }
        ));
        let rows = self
            .cases
            .iter()
            .map(|pair| row![Plain: pair.case, Plain: percent(rate(&pair.with)), Plain: percent(rate(&pair.without))]);
        let total = |label: &str, key: &str, show: &dyn Fn(f64) -> String| {
            let [with, without] = ["with_skill", "without_skill"]
                .map(|arm| show(self.run_summary[arm][key]["mean"].as_f64().unwrap_or(0.0)));
            row![Strong: label, Plain: with, Plain: without]
        };
        let totals = [
            total("pass rate", "pass_rate", &|rate| percent(Some(rate))),
            total("tokens a run", "tokens", &|tokens| grouped(tokens as usize)),
            total("time a run", "time_seconds", &|seconds| {
                duration((seconds * 1000.0) as u64)
            }),
        ];
        doc.table(
            [row![Dim: "case", Dim: "with", Dim: other]]
                .into_iter()
                .chain(rows)
                .chain(totals.into_iter().filter(|_| self.paired_cases > 0)),
        );
        let tone = match self.verdict {
            Verdict::Better => Tone::Good,
            Verdict::Worse => Tone::Bad,
            _ => Tone::Strong,
        };
        doc.row(Vec::new());
        if self.paired_cases > 0 {
            doc.row(row![[tone]: self.verdict, Plain: format!(": {} over {}", self.difference, count(self.paired_cases, "case"))]);
        }
        let broken = self
            .cases
            .iter()
            .flat_map(|pair| pair.with.iter().chain(&pair.without))
            .flat_map(|trial| &trial.checks)
            .find(|check| check.status == Status::Error);
        if let Some(check) = broken {
            doc.text(
                Tone::Warning,
                format!(
                    "{} had errors and count for neither arm, as in: {}",
                    count(self.errors, "run"),
                    check.evidence
                ),
            );
        }
        let hopeless = self.cases.iter().flat_map(|pair| {
            pair.always_failed().map(|check| {
                format!(
                    "{}: {}: {}",
                    pair.case,
                    excerpt(&check.text, 80),
                    excerpt(&check.evidence, 160)
                )
            })
        });
        doc.section(
            "These fail either way, so the check itself may be wrong",
            hopeless.map(|text| row![Dim: text]),
        );
        doc.section(
            "These pass either way, so they say nothing about the skill",
            self.pass_either_way.iter().map(|text| row![Dim: text]),
        );
        doc
    }
}
