//! The premortem and the panel. They are given the skill and its outputs on training cases, and nothing
//! else that the builder wrote; so their concerns can go back to it without giving a held-out case away.

use serde::{Deserialize, Serialize};

use super::Factory;
use super::consensus::{self, Agreement, Verdict};
use super::score::read_score;
use super::state::Phase;
use crate::analysis::project::library;
use crate::base::event::{Question, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, plain};
use crate::eval::grade::is_quoted;
use crate::eval::record;
use crate::runtime::pool::{self, Task};
use crate::runtime::{self, Job};

pub const MEMBERS: [&str; 3] = ["quality", "utility", "against"];

#[derive(Clone, Serialize, Deserialize)]
pub struct Vote {
    pub score: f64,
    pub confidence: f64,
    pub evidence: String,
    pub quote: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub dimension: String,
    /// One for each member, or why theirs was rejected.
    pub votes: Vec<Result<Vote, String>>,
    pub was_disputed: bool,
    pub score: f64,
    /// A minority report, or that the user decided.
    pub note: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Panel {
    pub premortem: String,
    pub findings: Vec<Finding>,
    pub overall: f64,
    pub verdict: Verdict,
}

impl Panel {
    pub fn concerns(&self) -> Vec<String> {
        let low = |finding: &Finding| {
            finding
                .votes
                .iter()
                .flatten()
                .filter(|vote| vote.score < 8.0)
                .map(|vote| format!("- {}: {}", finding.dimension, vote.evidence))
                .collect::<Vec<_>>()
        };
        self.findings.iter().flat_map(low).collect()
    }
}

fn scores(votes: &[Result<Vote, String>]) -> Vec<f64> {
    votes.iter().flatten().map(|vote| vote.score).collect()
}

pub fn premortem_message(purpose: &str, skill: &str) -> String {
    format!(
        "The skill's purpose: {purpose}\n\n{}",
        fenced("skill", skill)
    )
}

pub async fn premortem(job: &Job, skill: &crate::analysis::skill::Skill) -> Result<String> {
    runtime::consult(
        job,
        "premortem",
        premortem_message(&skill.description, &skill.text),
    )
    .await
}

impl Factory {
    /// Every member on each of these dimensions, in parallel, each in a call of its own.
    async fn poll(
        &self,
        work: &str,
        risks: &str,
        dimensions: &[(&String, String)],
    ) -> Result<Vec<Result<Vote, String>>> {
        let read = move |answer: &str| {
            let (score, json) = read_score(answer)?;
            let [evidence, quote] = ["evidence", "quote"]
                .map(|key| excerpt(json[key].as_str().unwrap_or_default(), 600));
            match (score >= 8.0 || score <= 3.0)
                && !is_quoted(json["quote"].as_str().unwrap_or_default(), work)
            {
                true => Err(format!(
                    "a score of {score} needs a verbatim quote, and “{quote}” is not in the work"
                )),
                false => Ok(Vote {
                    score,
                    confidence: json["confidence"].as_f64().unwrap_or(0.5).clamp(0.0, 1.0),
                    evidence,
                    quote,
                }),
            }
        };
        let (brief, mut tasks) = (&self.state.brief, Vec::new());
        for ((dimension, others), member) in dimensions
            .iter()
            .flat_map(|dimension| MEMBERS.map(|member| (dimension, member)))
        {
            let stance = library::role("factory-panel")
                .own("stances")
                .map(|stances| plain(&stances[member]))
                .unwrap_or_default();
            let message = format!(
                "Your part: {stance}\nThe dimension: {dimension}. {}\nThe skill's purpose: {}\n\n{}\n\n{}{others}",
                brief.rubric[*dimension].about(),
                brief.purpose,
                fenced("work", work),
                fenced("premortem", risks)
            );
            let name = format!(
                "panel {} {member} {dimension} {}",
                self.state.panels.len(),
                others.len()
            );
            tasks.push(Task::new(format!("{member} · {dimension}"), move |job| async move {
                self.ask(&job, "factory-panel", &name, &message, read).await
            }));
        }
        pool::all(&self.job, self.job.width, tasks).await
    }

    async fn ask_user(&self, dimension: &str, votes: &[Result<Vote, String>]) -> Result<f64> {
        let said: String = votes
            .iter()
            .map(|vote| {
                vote.as_ref().map_or_else(
                    |why| format!("\n- rejected: {why}"),
                    |vote| format!("\n- {}: {}", vote.score, excerpt(&vote.evidence, 200)),
                )
            })
            .collect();
        let message = format!("The panel cannot agree on {dimension}. Your score?{said}");
        let file = self
            .journal
            .file(&format!("user {} {dimension}", self.state.panels.len()));
        if let Some(score) = record::recall(&file, &message) {
            return Ok(score);
        }
        let user = self.job.answers.as_ref().or(self.job.approves.as_ref());
        let question = Question {
            asker: "factory".into(),
            message: message.clone(),
            choices: (1..=10).map(|score| score.to_string()).collect(),
            closed: true,
        };
        let answer = match user {
            Some(user) => user(question).await,
            None => None,
        };
        answer
            .and_then(|answer| answer.parse().ok())
            .inspect(|score| record::keep(&self.job, &file, &message, score, None))
            .ok_or_else(|| {
                Kind::Denied.because(format!(
                    "{message}\nNobody answered; start it again where you can answer (--elicit)."
                ))
            })
    }

    pub(super) async fn verify(&mut self) -> Result<Phase> {
        let (state, brief) = (&self.state, &self.state.brief);
        let skill: String = state
            .best
            .iter()
            .map(|(path, text)| {
                format!(
                    "[file] {path}\n{}\n",
                    &text[..text.floor_char_boundary(40_000)]
                )
            })
            .collect();
        let job = self.journalled(
            &self.job,
            &format!("premortem {}", state.panels.len()),
            None,
        )?;
        let premortem =
            runtime::consult(&job, "premortem", premortem_message(&brief.purpose, &skill)).await?;
        let shown = state.folds().0.into_iter().take(4).filter_map(|case| {
            Some(format!(
                "\n{}\nOutput: {}\n",
                brief.cases[case].text(),
                excerpt(&state.best_scores.of(case)?.output, 3000)
            ))
        });
        let work = skill + &shown.collect::<String>();
        let first = self
            .poll(
                &work,
                &premortem,
                &brief
                    .rubric
                    .keys()
                    .map(|dimension| (dimension, String::new()))
                    .collect::<Vec<_>>(),
            )
            .await?;
        let mut findings = Vec::new();
        for (dimension, votes) in brief.rubric.keys().zip(first.chunks(MEMBERS.len())) {
            let (mut votes, was_disputed) =
                (votes.to_vec(), consensus::spread(&scores(votes)) >= 2.0);
            if was_disputed {
                // Sorted by score, so that the order names nobody.
                let mut views: Vec<_> = votes.iter().flatten().collect();
                views.sort_by(|a, b| a.score.total_cmp(&b.score));
                let views: String = views
                    .iter()
                    .map(|vote| format!("\n- {}: {}", vote.score, vote.evidence))
                    .collect();
                let again = self
                    .poll(
                        &work,
                        &premortem,
                        &[(
                            dimension,
                            format!(
                                "\n\nThe panel disagrees. Weigh its views, yours among them, and score again:{views}"
                            ),
                        )],
                    )
                    .await?;
                votes = again
                    .into_iter()
                    .zip(votes)
                    .map(|(again, first)| again.or(first))
                    .collect();
            }
            let (score, note) = match consensus::agree(&scores(&votes)) {
                Agreement::All(score) => (score, String::new()),
                Agreement::Majority(score, dissent) => (
                    score,
                    votes
                        .iter()
                        .flatten()
                        .filter(|vote| vote.score == dissent)
                        .map(|vote| format!("Minority report, {dissent}: {}", vote.evidence))
                        .collect(),
                ),
                Agreement::None => (
                    self.ask_user(dimension, &votes).await?,
                    "The user decided.".into(),
                ),
            };
            findings.push(Finding {
                dimension: dimension.clone(),
                votes,
                was_disputed,
                score,
                note,
            });
        }
        let overall = brief.weigh(|dimension| {
            findings
                .iter()
                .find(|finding| finding.dimension == dimension)
                .map_or(0.0, |finding| finding.score)
        }) / 10.0;
        let verdict = consensus::verdict(
            &findings
                .iter()
                .map(|finding| scores(&finding.votes))
                .collect::<Vec<_>>(),
            overall,
            brief.target,
        );
        // A round that changed nothing would only be sent back again.
        let has_moved = state.panels.is_empty()
            || state.experiments[state.round_start..]
                .iter()
                .any(|experiment| experiment.outcome == super::state::ExperimentOutcome::Kept);
        let goes_back = verdict == Verdict::Iterate && state.has_budget() && has_moved;
        self.job.events.say(
            Speaker::Skill,
            &format!("The panel: {verdict}, at {overall:.2}."),
        );
        self.state
            .decide(format!("The panel scored {overall:.2}: {verdict}."));
        self.state.panels.push(Panel {
            premortem,
            findings,
            overall,
            verdict,
        });
        self.state.round_start = self.state.experiments.len();
        Ok(if goes_back {
            Phase::Autoresearch
        } else {
            Phase::Report
        })
    }
}
