//! What a build measures: the scores of a version of the skill, and its experiments.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Files;
use crate::eval::stats;

/// How one version of the skill did on one case.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CaseScore {
    /// From 0 to 1, like each dimension.
    pub overall: f64,
    pub dimensions: BTreeMap<String, f64>,
    pub output: String,
    /// The judge's, or why the run failed.
    pub reasons: String,
}

/// How one version did on several cases. It is stored as pairs of a case's index and its score.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scores(Vec<(usize, CaseScore)>);

impl Scores {
    pub fn new(cases: &[usize], scores: Vec<CaseScore>) -> Self {
        Self(cases.iter().copied().zip(scores).collect())
    }

    /// The first of several runs on the same cases, with each overall score averaged over all.
    pub fn averaged(runs: &[Self]) -> Self {
        let mut averaged = runs[0].clone();
        for (case, score) in &mut averaged.0 {
            let sum: f64 = runs.iter().map(|run| run.over(&[*case])).sum();
            score.overall = sum / runs.len() as f64;
        }
        averaged
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &CaseScore> {
        self.0.iter().map(|(_, score)| score)
    }

    pub fn of(&self, case: usize) -> Option<&CaseScore> {
        let (_, score) = self.0.iter().find(|(scored, _)| *scored == case)?;
        Some(score)
    }

    /// The mean over some of the cases.
    pub fn over(&self, cases: &[usize]) -> f64 {
        let scores = cases.iter().filter_map(|&case| self.of(case));
        stats::mean(&scores.map(|score| score.overall).collect::<Vec<_>>())
    }

    pub fn mean(&self) -> f64 {
        stats::mean(&self.iter().map(|score| score.overall).collect::<Vec<_>>())
    }
}

/// Taken before the first experiment, on the training and validation cases.
#[derive(Clone, Serialize, Deserialize)]
pub struct Baselines {
    pub no_skill: Scores,
    pub draft: Scores,
    /// How far the draft's score varies between runs. A smaller gain is not believed.
    pub noise: f64,
}

/// Taken at the end, on the test cases. It is stored as a list of the three.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "[Scores; 3]", into = "[Scores; 3]")]
pub struct UnseenScores {
    pub no_skill: Scores,
    pub draft: Scores,
    pub result: Scores,
}

impl From<[Scores; 3]> for UnseenScores {
    fn from([no_skill, draft, result]: [Scores; 3]) -> Self {
        Self {
            no_skill,
            draft,
            result,
        }
    }
}

impl From<UnseenScores> for [Scores; 3] {
    fn from(unseen: UnseenScores) -> Self {
        [unseen.no_skill, unseen.draft, unseen.result]
    }
}

/// The editor is told of earlier outcomes by the variants' names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExperimentOutcome {
    Kept,
    Worse,
    Noise,
    Overfit,
    Invalid,
}

impl fmt::Display for ExperimentOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kept => "Kept",
            Self::Worse => "Reverted: worse",
            Self::Noise => "Reverted: within the noise",
            Self::Overfit => "Reverted: overfit",
            Self::Invalid => "Reverted: not usable",
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Experiment {
    pub hypothesis: String,
    pub before: Files,
    pub after: Files,
    /// Over the training and validation cases together; `None` if the edit was never measured.
    pub score: Option<f64>,
    #[serde(rename = "fate")]
    pub outcome: ExperimentOutcome,
    /// The gains that were measured, or why the edit was not usable.
    pub finding: String,
}

impl Experiment {
    pub fn is_kept(&self) -> bool {
        self.outcome == ExperimentOutcome::Kept
    }
}
