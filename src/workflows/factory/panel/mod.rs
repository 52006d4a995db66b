//! The review at the end of a build: a premortem, and three members who vote on each dimension.
//!
//! They are given the skill and its outputs on training cases, and nothing else. So their concerns
//! can go back to the editor without giving a held-out case away.

mod consensus;
mod meeting;

use serde::{Deserialize, Serialize};

pub use self::consensus::Verdict;
use super::score::Rating;
use crate::analysis::skill::Skill;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::failure::Result;
use crate::base::text::fenced;
use crate::runtime::{self, Job};

/// The keys of the `stances` in the library's `factory-panel`.
pub(super) const MEMBERS: [&str; 3] = ["quality", "utility", "against"];
/// A vote below this is a concern.
const GOOD_SCORE: f64 = 8.0;

/// One meeting of the panel.
#[derive(Clone, Serialize, Deserialize)]
pub struct Panel {
    pub premortem: String,
    pub findings: Vec<Finding>,
    /// From 0 to 1.
    pub overall: f64,
    pub verdict: Verdict,
}

/// What the panel made of one dimension.
#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub dimension: String,
    /// In the order of `MEMBERS`.
    pub votes: Vec<Ballot>,
    /// The members voted twice, the second time knowing each other's views.
    pub was_disputed: bool,
    /// From 1 to 10, like each vote's.
    pub score: f64,
    /// A minority report, or that the user decided.
    pub note: String,
}

/// A member's vote, or why it was rejected.
pub type Ballot = Result<Vote, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Vote {
    pub score: f64,
    /// From 0 to 1.
    pub confidence: f64,
    pub evidence: String,
    pub quote: String,
}

fn valid_votes(ballots: &[Ballot]) -> impl Iterator<Item = &Vote> {
    ballots.iter().filter_map(|ballot| ballot.as_ref().ok())
}

/// Asks how a skill could fail.
pub async fn premortem(job: &Job, skill: &Skill) -> Result<String> {
    premortem_of(job, &skill.description, &skill.text).await
}

async fn premortem_of(job: &Job, purpose: &str, skill_text: &str) -> Result<String> {
    let skill = fenced("skill", skill_text);
    let message = format!("The skill's purpose: {purpose}\n\n{skill}");
    runtime::consult(job, "premortem", message).await
}

impl Panel {
    /// The evidence of each low vote, as an item of a list. If none is low and the skill still
    /// misses its target, any vote short of the best counts.
    pub(super) fn concerns(&self) -> Vec<String> {
        let low = self.evidence_below(GOOD_SCORE);
        if low.is_empty() && self.verdict != Verdict::Ship {
            return self.evidence_below(Rating::BEST);
        }
        low
    }

    fn evidence_below(&self, score: f64) -> Vec<String> {
        let mut evidence = Vec::new();
        for finding in &self.findings {
            for vote in valid_votes(&finding.votes).filter(|vote| vote.score < score) {
                evidence.push(format!("- {}: {}", finding.dimension, vote.evidence));
            }
        }
        evidence
    }

    pub(super) fn headline(&self) -> String {
        format!("The panel: {}, at {:.2}", self.verdict, self.overall)
    }

    pub fn doc(&self) -> Doc {
        let mut header = row![Dim: ""];
        header.extend(MEMBERS.map(|member| (Tone::Dim, member.to_owned())));
        header.push((Tone::Dim, "agreed".into()));
        let mut table = vec![header];
        table.extend(self.findings.iter().map(Finding::row));

        let mut doc = Doc::default();
        doc.heading(self.headline()).table(table);
        for finding in &self.findings {
            for ballot in &finding.votes {
                if let Err(why) = ballot {
                    doc.text(Tone::Warning, why);
                }
            }
            doc.text(Tone::Warning, &finding.note);
        }
        let concerns = self.concerns().into_iter();
        doc.section("Concerns", concerns.map(|concern| row![Plain: concern]));
        doc.heading("Premortem").text(Tone::Plain, &self.premortem);
        doc
    }
}

impl Finding {
    fn row(&self) -> Row {
        let mut row = row![Plain: self.dimension];
        for ballot in &self.votes {
            row.push(match ballot {
                Ok(vote) => {
                    let percent = vote.confidence * 100.0;
                    (Tone::Plain, format!("{} ({percent:.0}%)", vote.score))
                }
                Err(_) => (Tone::Warning, "rejected".into()),
            });
        }
        let remark = if self.was_disputed {
            "after synthesis"
        } else {
            ""
        };
        row.extend(row![Strong: format!("{:.1}", self.score), Dim: remark]);
        row
    }
}
