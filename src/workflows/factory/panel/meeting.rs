//! Holds the panel: collects the votes, settles disputes, and decides where the build goes next.

use super::consensus::{self, Agreement, Verdict};
use super::{Ballot, Finding, GOOD_SCORE, MEMBERS, Panel, Vote, premortem_of, valid_votes};
use crate::analysis::project::library;
use crate::base::event::{Question, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, plain};
use crate::eval::grade::is_quoted;
use crate::eval::journal;
use crate::runtime::pool::{self, Task};
use crate::workflows::factory::Factory;
use crate::workflows::factory::roles::Consultation;
use crate::workflows::factory::score::Rating;
use crate::workflows::factory::state::Phase;

const MEMBER_ROLE: &str = "factory-panel";
const MOST_BYTES_PER_FILE: usize = 40_000;
const CASES_SHOWN: usize = 4;
/// A score as low as this, like one as high as `GOOD_SCORE`, must be backed by a quote.
const BAD_SCORE: f64 = 3.0;
/// Members whose scores lie this far apart vote again.
const DISPUTED_SPREAD: f64 = 2.0;
/// For a member who states none.
const DEFAULT_CONFIDENCE: f64 = 0.5;

/// What every member is shown.
struct Evidence {
    /// The skill's files, and some of its outputs.
    work: String,
    premortem: String,
}

impl Factory {
    /// Gives the next phase.
    pub(in crate::workflows::factory) async fn hold_panel(&mut self) -> Result<Phase> {
        let panel = self.convene().await?;
        let state = &mut self.state;
        // A round that changed nothing would only be sent back again.
        let goes_back =
            panel.verdict == Verdict::Iterate && state.has_budget() && state.is_new_to_panel();

        let headline = format!("{}.", panel.headline());
        self.job.events.say(Speaker::Skill, &headline);
        let mut decision = format!("The panel scored {:.2}: {}.", panel.overall, panel.verdict);
        if panel.verdict != Verdict::Ship {
            decision += &format!(" {}", excerpt(&panel.concerns().join(" "), 1000));
        }
        state.record_decision(&decision);
        state.panels.push(panel);
        state.round_start = state.experiments.len();
        Ok(if goes_back {
            Phase::Autoresearch
        } else {
            Phase::Report
        })
    }

    async fn convene(&self) -> Result<Panel> {
        let brief = &self.state.brief;
        let evidence = self.gather_evidence().await?;
        let dimensions: Vec<_> = brief.rubric.keys().map(String::as_str).collect();
        let ballots = self.poll(&evidence, &dimensions, "").await?;
        let mut findings = Vec::new();
        for (dimension, ballots) in dimensions.iter().zip(ballots.chunks(MEMBERS.len())) {
            findings.push(self.settle(&evidence, dimension, ballots.to_vec()).await?);
        }

        let mean = brief.weighted_mean(|dimension| {
            let finding = findings.iter().find(|one| one.dimension == dimension);
            finding.map_or(0.0, |finding| finding.score)
        });
        let overall = mean / Rating::BEST;
        let all_scores: Vec<_> = findings.iter().map(|one| scores(&one.votes)).collect();
        Ok(Panel {
            premortem: evidence.premortem,
            verdict: consensus::verdict(&all_scores, overall, brief.target),
            findings,
            overall,
        })
    }

    async fn gather_evidence(&self) -> Result<Evidence> {
        let state = &self.state;
        let mut work = String::new();
        for (path, text) in &state.best {
            let text = &text[..text.floor_char_boundary(MOST_BYTES_PER_FILE)];
            work += &format!("[file] {path}\n{text}\n");
        }
        let journal_name = format!("premortem {}", state.panels.len());
        let job = self.journalled(&self.job, &journal_name, None)?;
        let premortem = premortem_of(&job, &state.brief.purpose, &work).await?;

        for case in state.fold().training.into_iter().take(CASES_SHOWN) {
            if let Some(score) = state.best_scores.of(case) {
                let case = state.brief.cases[case].text();
                work += &format!("\n{case}\nOutput: {}\n", excerpt(&score.output, 3000));
            }
        }
        Ok(Evidence { work, premortem })
    }

    /// Asks every member about each of these dimensions, in parallel, each in a call of its own.
    /// The ballots come dimension by dimension. `addendum` ends each message.
    async fn poll(
        &self,
        evidence: &Evidence,
        dimensions: &[&str],
        addendum: &str,
    ) -> Result<Vec<Ballot>> {
        let brief = &self.state.brief;
        let meeting = self.state.panels.len();
        let mut tasks = Vec::new();
        for &dimension in dimensions {
            for member in MEMBERS {
                let message = format!(
                    "Your part: {}\nThe dimension: {dimension}. {}\nThe skill's purpose: {}\n\n\
                     {}\n\n{}{addendum}",
                    stance(member),
                    brief.rubric[dimension].about(),
                    brief.purpose,
                    fenced("work", &evidence.work),
                    fenced("premortem", &evidence.premortem)
                );
                // The addendum's length tells a second vote from the first.
                let name = format!("panel {meeting} {member} {dimension} {}", addendum.len());
                let title = format!("{member} · {dimension}");
                tasks.push(Task::new(title, move |job| async move {
                    let read = |answer: &str| read_vote(answer, &evidence.work);
                    self.ask(&job, Consultation::new(MEMBER_ROLE, &name, &message), read)
                        .await
                }));
            }
        }
        pool::all(&self.job, self.job.parallelism, tasks).await
    }

    /// From the first votes on a dimension to its score: by agreement, by a second vote, or by the
    /// user.
    async fn settle(
        &self,
        evidence: &Evidence,
        dimension: &str,
        mut votes: Vec<Ballot>,
    ) -> Result<Finding> {
        let was_disputed = consensus::spread(&scores(&votes)) >= DISPUTED_SPREAD;
        if was_disputed {
            let second_votes = self.poll(evidence, &[dimension], &views(&votes)).await?;
            for (vote, second) in votes.iter_mut().zip(second_votes) {
                if second.is_ok() {
                    *vote = second;
                }
            }
        }
        let mut note = String::new();
        let score = match consensus::agree(&scores(&votes)) {
            Agreement::All(score) => score,
            Agreement::Majority { score, dissent } => {
                for vote in valid_votes(&votes).filter(|vote| vote.score == dissent) {
                    note += &format!("Minority report, {dissent}: {}", vote.evidence);
                }
                score
            }
            Agreement::None => {
                note += "The user decided.";
                self.ask_user(dimension, &votes).await?
            }
        };
        Ok(Finding {
            dimension: dimension.to_owned(),
            votes,
            was_disputed,
            score,
            note,
        })
    }

    /// The answer is journalled, so that a resumed run does not ask again.
    async fn ask_user(&self, dimension: &str, ballots: &[Ballot]) -> Result<f64> {
        let mut message = format!("The panel cannot agree on {dimension}. Your score?");
        for ballot in ballots {
            message += &match ballot {
                Ok(vote) => format!("\n- {}: {}", vote.score, excerpt(&vote.evidence, 200)),
                Err(why) => format!("\n- rejected: {why}"),
            };
        }
        let meeting = self.state.panels.len();
        let file = self.journal.file(&format!("user {meeting} {dimension}"));
        if let Some(score) = journal::load_outcome(&file, &message) {
            return Ok(score);
        }

        let question = Question {
            asker: "factory".into(),
            message: message.clone(),
            choices: (1..=10).map(|score| score.to_string().into()).collect(),
            closed: true,
            ..Question::default()
        };
        let answer = match self.job.answerer.as_ref().or(self.job.approver.as_ref()) {
            Some(user) => user(question).await,
            None => None,
        };
        let Some(score) = answer.and_then(|answer| answer.parse::<f64>().ok()) else {
            return Err(Kind::Denied.because(format!(
                "{message}\nNobody answered; start it again where you can answer (--elicit)."
            )));
        };
        journal::save_outcome(&self.job, &file, &message, &score, None);
        Ok(score)
    }
}

fn stance(member: &str) -> String {
    match library::required(MEMBER_ROLE).own("stances") {
        Some(stances) => plain(&stances[member]),
        None => String::new(),
    }
}

fn scores(ballots: &[Ballot]) -> Vec<f64> {
    valid_votes(ballots).map(|vote| vote.score).collect()
}

/// A very high or very low score counts only with a quote that is really in the work.
fn read_vote(answer: &str, work: &str) -> Ballot {
    let rating = Rating::read(answer)?;
    let score = rating.score;
    let quote = excerpt(&rating.quote, 600);
    let is_extreme = score >= GOOD_SCORE || score <= BAD_SCORE;
    if is_extreme && !is_quoted(&rating.quote, work) {
        return Err(format!(
            "a score of {score} needs a verbatim quote, and “{quote}” is not in the work"
        ));
    }
    let confidence = rating.confidence.unwrap_or(DEFAULT_CONFIDENCE);
    Ok(Vote {
        score,
        confidence: confidence.clamp(0.0, 1.0),
        evidence: excerpt(&rating.evidence, 600),
        quote,
    })
}

/// What the members are told for a second vote. It is sorted by score, so that the order names
/// nobody.
fn views(ballots: &[Ballot]) -> String {
    let mut votes: Vec<_> = valid_votes(ballots).collect();
    votes.sort_by(|a, b| a.score.total_cmp(&b.score));
    let mut text =
        "\n\nThe panel disagrees. Weigh its views, yours among them, and score again:".to_owned();
    for vote in votes {
        text += &format!("\n- {}: {}", vote.score, vote.evidence);
    }
    text
}
