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
    /// `overall` is their mean, and the rest is of the first. If there are none, there was one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub score: f64,
    /// A hash of what the judge saw. The same output gets the same score again, which is no further
    /// evidence. `None` if no judge scored it.
    pub judged: Option<String>,
}

impl CaseScore {
    pub fn all_runs(&self) -> Vec<Run> {
        if !self.runs.is_empty() {
            return self.runs.clone();
        }
        vec![Run {
            score: self.overall,
            judged: None,
        }]
    }

    /// The scores of its runs, without those that only repeat a judged output.
    pub fn independent_scores(&self) -> Vec<f64> {
        let runs = self.all_runs();
        let is_repeat =
            |index: usize| runs[index].judged.is_some() && runs[..index].contains(&runs[index]);
        let first_times = (0..runs.len()).filter(|&index| !is_repeat(index));
        first_times.map(|index| runs[index].score).collect()
    }

    /// Whether both versions always gave one and the same output.
    pub fn is_same_output_as(&self, other: &Self) -> bool {
        let runs = [self.all_runs(), other.all_runs()].concat();
        runs[0].judged.is_some() && runs.iter().all(|run| *run == runs[0])
    }
}

/// How one version did on several cases. It is stored as pairs of a case's index and its score.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scores(Vec<(usize, CaseScore)>);

impl Scores {
    pub fn new(cases: &[usize], scores: Vec<CaseScore>) -> Self {
        Self(cases.iter().copied().zip(scores).collect())
    }

    /// Adds further runs of the same version.
    pub fn add(&mut self, more: Self) {
        for (case, new) in more.0 {
            let Some((_, known)) = self.0.iter_mut().find(|(scored, _)| *scored == case) else {
                self.0.push((case, new));
                continue;
            };
            known.runs = [known.all_runs(), new.all_runs()].concat();
            let scores: Vec<_> = known.runs.iter().map(|run| run.score).collect();
            known.overall = stats::mean(&scores);
        }
    }

    /// In the order in which they were first measured.
    pub fn cases(&self) -> Vec<usize> {
        self.0.iter().map(|(case, _)| *case).collect()
    }

    pub fn run_count(&self, case: usize) -> usize {
        self.of(case).map_or(0, |score| score.runs.len().max(1))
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
    /// Of only as many cases as it took to tell it from the draft.
    pub no_skill: Scores,
    pub draft: Scores,
    /// About the least gain that one measurement of all the cases can show.
    pub noise: f64,
}

impl Baselines {
    /// What no skill would score on all of the draft's cases, going by those that it was run on.
    pub fn no_skill_mean(&self) -> f64 {
        let gap = self.draft.over(&self.no_skill.cases()) - self.no_skill.mean();
        (self.draft.mean() - gap).clamp(0.0, 1.0)
    }
}

/// What the measurements of discarded versions have shown and cost.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct History {
    /// Of the runs' scores around the mean of their case.
    pub squares: f64,
    pub degrees_of_freedom: usize,
    pub runs: usize,
}

impl History {
    pub fn with(mut self, scores: &Scores) -> Self {
        for case in scores.iter() {
            let independent = case.independent_scores();
            self.squares += stats::sum_of_squares(&independent);
            self.degrees_of_freedom += independent.len() - 1;
            self.runs += independent.len();
        }
        self
    }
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
    /// Over the training and validation cases together, or estimated from a few of them if the edit
    /// was dropped early. `None` if it was never measured.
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
