//! What may be claimed for a build. As in `test --compare`, two claims are kept apart: one about the
//! cases that the edits were tuned on, and one about similar requests, which only unseen cases bear.

use serde::Serialize;

use super::contest::Noise;
use super::state::{BuildState, Scores};
use crate::base::doc::{Doc, Tone, row};
use crate::base::text::count;
use crate::eval::stats::{Difference, Verdict};

/// With fewer test cases, nothing is claimed for similar requests.
const FEWEST_UNSEEN: usize = 5;
/// One point of a judge's ten.
const JUDGE_STEP: f64 = 0.1;
/// The standard errors of a 95% interval.
const SURE: f64 = 1.96;

/// The result against one other version. Its keys are those of `test --compare`.
#[derive(Serialize)]
pub struct Claim {
    against: &'static str,
    on_these_cases: OnTheseCases,
    /// On similar requests. `None` with too few unseen cases.
    difference: Option<Difference>,
    verdict: Verdict,
    unseen_cases: usize,
}

#[derive(Serialize)]
struct OnTheseCases {
    difference: f64,
    verdict: Verdict,
    cases: usize,
}

impl BuildState {
    /// Against no skill, and against the first draft if an edit was kept.
    pub(super) fn claims(&self) -> Vec<Claim> {
        let Some(baselines) = &self.baselines else {
            return Vec::new();
        };
        let unseen = self.unseen.as_ref();
        let mut claims = Vec::new();
        // With no skill, no query can load it, so that comparison would say nothing.
        if !self.brief.tunes_description() {
            claims.push(self.claim_over(
                "no skill",
                &baselines.no_skill,
                unseen.map(|it| &it.no_skill),
            ));
        }
        if self.best != self.draft {
            claims.push(self.claim_over(
                "the first draft",
                &baselines.draft,
                unseen.map(|it| &it.draft),
            ));
        }
        claims
    }

    fn claim_over(&self, against: &'static str, seen: &Scores, unseen: Option<&Scores>) -> Claim {
        let noise = Noise::estimate(
            self.brief.assumed_noise(),
            self.history.with(&self.best_scores),
        );
        let cases = seen.cases();
        let gain = noise.gain(&self.best_scores, seen, &cases);
        let on_these_cases = OnTheseCases {
            difference: gain.mean,
            verdict: if gain.exceeds(SURE) {
                Verdict::Better
            } else if gain.falls_below(SURE) {
                Verdict::Worse
            } else {
                Verdict::NoEvidence
            },
            cases: cases.len(),
        };
        let difference = unseen.and_then(|other| self.gain_on_unseen(other));
        Claim {
            against,
            on_these_cases,
            difference,
            verdict: difference.map_or(Verdict::NoData, Difference::verdict),
            unseen_cases: self.test.len(),
        }
    }

    fn gain_on_unseen(&self, other: &Scores) -> Option<Difference> {
        let result = &self.unseen.as_ref()?.result;
        if self.test.len() < FEWEST_UNSEEN {
            return None;
        }
        let gains = self
            .test
            .iter()
            .map(|&case| result.over(&[case]) - other.over(&[case]));
        Some(Difference::of_scores(
            &gains.collect::<Vec<_>>(),
            JUDGE_STEP,
        ))
    }

    /// All the claims, in one paragraph.
    pub fn claim(&self) -> String {
        let mut sentences: Vec<_> = self.claims().iter().map(Claim::sentence).collect();
        if self.best == self.draft {
            sentences.push("No edit was kept.".into());
        }
        sentences.join(" ")
    }

    pub(super) fn claims_doc(&self) -> Doc {
        let mut doc = Doc::default();
        for claim in self.claims() {
            let here = claim.on_these_cases.verdict;
            let rows = [
                row![Plain: "On these cases", [here.tone()]: here, Plain: claim.here()],
                row![Plain: "On similar requests", [claim.verdict.tone()]: claim.verdict, Plain: claim.elsewhere()],
            ];
            doc.section(&format!("Against {}", claim.against), rows);
        }
        if self.best == self.draft {
            doc.heading("No edit was kept.");
        }
        let drafted = self
            .brief
            .cases
            .iter()
            .filter(|case| case.is_model_written())
            .count();
        if drafted > 0 {
            let total = count(self.brief.cases.len(), "case");
            doc.text(
                Tone::Dim,
                format!("A model wrote {drafted} of the {total}."),
            );
        }
        doc
    }
}

impl Claim {
    fn here(&self) -> String {
        let points = self.on_these_cases.difference * 100.0;
        let cases = count(self.on_these_cases.cases, "case");
        format!("{points:+.0} points on {cases} that the loop worked with")
    }

    fn elsewhere(&self) -> String {
        let cases = count(self.unseen_cases, "unseen case");
        match self.difference {
            Some(difference) => format!("{difference} over {cases}"),
            None => format!("{cases}; a claim needs {FEWEST_UNSEEN}"),
        }
    }

    fn sentence(&self) -> String {
        format!(
            "Against {}, on these cases: {} ({}). On similar requests: {} ({}).",
            self.against,
            self.on_these_cases.verdict,
            self.here(),
            self.verdict,
            self.elsewhere()
        )
    }
}
