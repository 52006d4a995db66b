//! `factory`.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::job::{Detail, Finished, JobFlags};
use super::output::Output;
use super::review::Consent;
use super::{Exit, Invocation};
use crate::analysis::project::Snapshot;
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::workflows::factory::brief::{Brief, Budget, Mode};
use crate::workflows::factory::estimate::Forecast;
use crate::workflows::factory::state::{Phase, State};
use crate::workflows::factory::{self, Factory, Options, interview, panel};

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    part: Option<Part>,
    #[command(flatten)]
    build: Build,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Score the skill as it is, and print METRIC lines
    Evaluate(Build),
    /// Only the loop of experiments, on an existing skill
    Autoresearch(Build),
    /// The same loop on a description, against trigger queries
    TuneDescription(Build),
    /// List how a skill could fail
    Premortem(Build),
    /// Say where a build stands
    Handoff(Build),
}

#[derive(clap::Args)]
struct Build {
    /// The skill to improve, or the name of a new one. A build that was stopped goes on
    name: Option<String>,
    /// The interview's answers, as YAML or JSON
    #[arg(long, value_name = "FILE")]
    brief: Option<PathBuf>,
    /// The most experiments in this run
    #[arg(long, value_name = "N")]
    experiments: Option<usize>,
    /// The most tokens in the whole build, in place of the brief's; --max-tokens limits only this run
    #[arg(long, value_name = "N")]
    budget_tokens: Option<u64>,
    /// Start over
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    flags: JobFlags,
}

impl Build {
    /// Each new phase and decision goes to standard error.
    fn options(&self, start: &State, out: Output) -> Options {
        let shown = Mutex::new((
            None,
            start.ledger.len() * usize::from(start.spent.tokens() > 0),
        ));
        let watcher = move |state: &State| {
            let (phase, decisions) = &mut *crate::base::sync::lock(&shown);
            state
                .ledger
                .iter()
                .skip(std::mem::replace(decisions, state.ledger.len()))
                .for_each(|decision| out.note(format!("  {decision}")));
            if phase.replace(state.phase) != Some(state.phase) && state.phase != Phase::Done {
                out.note(format!("▸ {:?}", state.phase));
            }
        };
        Options {
            experiments: self.experiments,
            watcher: Arc::new(watcher),
        }
    }

    /// Shows the estimate of large work, and on a terminal asks before it.
    fn confirm(&self, forecast: &Forecast, job: &Job, cx: &Invocation) -> Result<()> {
        if job.model.is_none() || !forecast.is_large() {
            return Ok(());
        }
        cx.out.note(format!(
            "note: this may take {forecast}; --max-tokens and --max-cost set a limit"
        ));
        if !self.consent.yes && cx.is_attended() && !cx.confirms("Go on?") {
            return Err(Kind::Cancelled.because("nothing was run"));
        }
        Ok(())
    }

    /// The build to go on with, or a new one.
    async fn state(
        &self,
        job: &Job,
        snapshot: &Snapshot,
        part: Option<&Part>,
        written: Option<Brief>,
        name: &str,
    ) -> Result<State> {
        let (tunes, only_scores) = (
            matches!(part, Some(Part::TuneDescription(_))),
            matches!(part, Some(Part::Evaluate(_))),
        );
        let last = State::load(snapshot.root(), name)?;
        // With a build to replace, --fresh is also how its interview is taken up again.
        if self.fresh && last.is_none() {
            interview::forget(snapshot, name);
        }
        let saved = last.clone().filter(|saved| {
            !self.fresh && (saved.brief.tunes_description() == tunes || saved.phase != Phase::Done)
        });
        let mut file = self.brief.as_deref().map(|file| snapshot.locate(file));
        let mut like = |last: State| {
            last.next_brief(snapshot.root()).map(|(brief, its_file)| {
                file = its_file;
                brief
            })
        };
        let mut brief = match (saved, written) {
            (Some(saved), None) if only_scores && !saved.brief.tunes_description() => like(saved)?,
            (Some(saved), None) if only_scores => saved.brief,
            (Some(saved), _) if !only_scores && saved.brief.tunes_description() != tunes => {
                return Err(Kind::Usage.because(format!(
                    "another kind of build of `{name}` is unfinished; --fresh drops it"
                )));
            }
            (Some(saved), _)
                if !only_scores
                    && saved.phase == Phase::Done
                    && saved.is_outdated(snapshot.root()) =>
            {
                return Err(Kind::Usage.because(format!(
                    "the finished build of `{name}` is of an earlier version; --fresh starts a new one"
                )));
            }
            (Some(mut saved), written) if !only_scores => {
                let mut budget = saved.brief.budget.clone();
                // The budget and the target may move on the way. Other cases or scoring would make the scores incomparable.
                if let Some(written) = written
                    .map(|written| {
                        Brief {
                            mode: saved.brief.mode,
                            ..written
                        }
                        .completed(snapshot)
                    })
                    .transpose()?
                {
                    budget = Budget {
                        max_tokens: written.budget.max_tokens.or(budget.max_tokens),
                        ..written.budget
                    };
                    saved.brief.target = written.target;
                    if (Brief {
                        version: saved.brief.version,
                        budget: saved.brief.budget.clone(),
                        ..written
                    }) != saved.brief
                    {
                        return Err(Kind::Usage.because(
                            "the brief differs from that of the saved build in more than its budget and target; --fresh starts over",
                        ));
                    }
                }
                saved.set_budget(Budget {
                    max_tokens: self.budget_tokens.or(budget.max_tokens),
                    ..budget
                });
                if saved.phase == Phase::Done {
                    job.events.say(
                        crate::base::event::Speaker::Notice,
                        "this build is finished; --fresh starts a new one",
                    );
                }
                return Ok(saved);
            }
            _ if tunes => Brief::for_description(snapshot, snapshot.find(name)?, None)?,
            (_, Some(written)) => written,
            _ if let Some(user) = job.answers.as_ref().filter(|_| part.is_none()) => {
                let brief = interview::interview(user, snapshot, name).await?;
                let notice = format!(
                    "your answers are in {}, which --brief takes",
                    interview::kept_brief(name)
                );
                job.events.say(crate::base::event::Speaker::Notice, &notice);
                brief
            }
            _ if let Some(last) = last.filter(|last| !last.brief.tunes_description()) => {
                like(last)?
            }
            _ if snapshot.namesakes(name).is_empty() => {
                let hint = crate::base::text::did_you_mean(name, snapshot.names());
                return Err(Kind::Usage.because(format!(
                    "a new skill needs the interview (--elicit) or --brief FILE{hint}"
                )));
            }
            _ => Brief {
                name: name.to_owned(),
                ..Brief::default()
            },
        };
        brief.budget.max_tokens = self
            .budget_tokens
            .or(brief.budget.max_tokens.filter(|_| !only_scores));
        if part.is_some() && brief.mode == Mode::Build {
            brief.mode = Mode::Autoresearch;
        }
        State::new(snapshot, brief, file.as_deref())
    }
}

pub fn factory(args: &Args, cx: &Invocation) -> Result<Exit> {
    let (snapshot, part) = (cx.snapshot::<&str>(&[])?, args.part.as_ref());
    let build = part.map_or(
        &args.build,
        |(Part::Evaluate(build)
         | Part::Autoresearch(build)
         | Part::TuneDescription(build)
         | Part::Premortem(build)
         | Part::Handoff(build))| build,
    );
    let (root, written) = (
        snapshot.root(),
        build
            .brief
            .as_ref()
            .map(|file| Brief::read(&snapshot.root().join(file)))
            .transpose()?,
    );
    let name = build
        .name
        .clone()
        .or(written.as_ref().map(|brief| brief.name.clone()))
        .ok_or_else(|| Kind::Usage.because("name a skill, or give --brief FILE"))?;
    let name = snapshot
        .find(&name)
        .ok()
        .filter(|skill| skill.scope != crate::analysis::skill::Scope::Library)
        .map_or(name.clone(), |skill| skill.name.clone());
    if let Some(other) = written.as_ref().map(|brief| &brief.name).filter(|other| {
        !other.is_empty()
            && **other != name
            && snapshot
                .find(other)
                .ok()
                .is_none_or(|skill| skill.name != name)
    }) {
        cx.out.note(format!(
            "note: the brief is for `{other}`; using it for `{name}`"
        ));
    }
    let (written, flags) = (
        written.map(|brief| Brief {
            name: name.clone(),
            ..brief
        }),
        build.flags.clone().eliciting(cx.is_attended()),
    );
    match part {
        Some(Part::Premortem(_)) => {
            let risks = cx
                .logged(&flags, root, "premortem", async |job| {
                    panel::premortem(&job, snapshot.find(&name)?).await
                })?
                .0;
            Ok(cx.out.report(&json!({"premortem": risks}), &risks))
        }
        Some(Part::Handoff(_)) => {
            let state = State::load(root, &name)?.ok_or_else(|| {
                Kind::NotFound.because(format!(
                    "there is no build of `{name}`; for other work, run the `handoff` skill"
                ))
            })?;
            Ok(cx.out.report(
                &json!({"handoff": state.handoff(), "phase": state.phase}),
                &state.handoff(),
            ))
        }
        Some(Part::Evaluate(_)) => {
            let scoring = async |job: Job| {
                let state = build.state(&job, &snapshot, part, written, &name).await?;
                build.confirm(&Forecast::of_evaluation(&job, &snapshot, &state), &job, cx)?;
                let options = build.options(&state, cx.out);
                Factory::open(&job, &snapshot, state, options)?
                    .evaluate()
                    .await
            };
            let metrics = cx.job(&flags, root, Detail::Progress, scoring).outcome?;
            let lines: String = metrics
                .iter()
                .map(|(name, score)| {
                    format!(
                        "METRIC {}={score:.4}\n",
                        name.replace(char::is_whitespace, "_")
                    )
                })
                .collect();
            Ok(cx.out.report(
                &json!({"metrics": metrics.into_iter().collect::<Value>()}),
                &lines,
            ))
        }
        _ => {
            let title = format!("factory {name}");
            let Finished { outcome, usage, .. } =
                cx.recorded(&flags, root, &title, Detail::Progress, async |job| {
                    job.model("the factory").map(drop).or_else(|failure| {
                        State::load(root, &name)?
                            .filter(|saved| saved.phase == Phase::Done && !build.fresh)
                            .map(drop)
                            .ok_or(failure)
                    })?;
                    let state = build.state(&job, &snapshot, part, written, &name).await?;
                    build.confirm(
                        &Forecast::of_build(&job, &snapshot, &state, build.experiments),
                        &job,
                        cx,
                    )?;
                    let options = build.options(&state, cx.out);
                    Factory::open(&job, &snapshot, state, options)?.run().await
                });
            let state = outcome?;
            let experiments: Value = state.experiments.iter().map(|one| json!({"hypothesis": one.hypothesis, "score": one.score, "fate": one.outcome, "finding": one.finding})).collect();
            let json = json!({
                "phase": state.phase, "stopped": state.stopped, "score": state.best_scores.mean(), "experiments": experiments, "panel": state.panels.last(), "decisions": state.ledger,
                "claim": state.claim(), "usage": usage, "records": format!(".skilldeck/{}", factory::folder(&name)),
            });
            if state.phase != Phase::Done || state.is_blocked() {
                cx.out.show(&json, &state.report());
                return Ok(Exit::Findings);
            }
            if !cx.out.is_json {
                cx.out.doc(&state.report());
            }
            cx.settle(
                root,
                &crate::base::stage::Proposal {
                    notes: Vec::new(),
                    ..state.proposal(root)?
                },
                build.consent.yes,
                json,
            )
        }
    }
}
