//! What the user asks the factory for: a skill's purpose, gold cases, a rubric and a budget.
//!
//! A brief is read from a file or settled in the interview. It is only built from after
//! `Brief::completed` has filled it in and checked it.

mod completion;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) use self::completion::{existing_cases, refuse_unbuildable, unusable_cases};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::analysis::skill::typed::parse_yaml;
use crate::base::failure::Result;
use crate::base::text::plain;
use crate::base::{config, disk};
use crate::eval::triggers;
use crate::workflows::plan_file;

pub(super) const FEWEST_CASES: usize = 3;
/// The one dimension on which a description is tuned.
pub(super) const TRIGGERING: &str = "triggering";

/// An input, and an ideal result for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "struct Gold")]
pub struct GoldCase {
    /// A request in words, a map of arguments, or a list of the two.
    pub input: Value,
    /// The ideal result. For a trigger query, whether the skill should be chosen.
    pub reference: Value,
    /// As the `files` of a case in `evals.json`.
    #[serde(default)]
    pub files: Value,
    /// Further keys of a case in `evals.json`: its `turns`, `mocks` and `setup`.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub setting: Map<String, Value>,
    /// Says so if a model wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl GoldCase {
    pub(super) fn new(input: impl Into<Value>, reference: impl Into<Value>) -> Self {
        Self {
            input: input.into(),
            reference: reference.into(),
            files: Value::Null,
            setting: Map::new(),
            source: None,
        }
    }

    pub(super) fn is_model_written(&self) -> bool {
        self.source
            .as_ref()
            .is_some_and(|source| source.starts_with("model-"))
    }

    /// As prompts quote it.
    pub(super) fn text(&self) -> String {
        let input = plain(self.setting.get("turns").unwrap_or(&self.input));
        let reference = plain(&self.reference);
        format!("Input: {input}\nReference: {reference}")
    }
}

/// One thing that results are judged on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a weight, or `weight` and `about`")]
pub enum Dimension {
    Weight(f64),
    Described {
        weight: f64,
        #[serde(default)]
        about: String,
    },
}

impl Dimension {
    pub fn weight(&self) -> f64 {
        match self {
            Self::Weight(weight) | Self::Described { weight, .. } => *weight,
        }
    }

    pub fn about(&self) -> &str {
        match self {
            Self::Weight(_) => "",
            Self::Described { about, .. } => about,
        }
    }
}

/// For the whole build, over all its runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub experiments: usize,
    pub max_tokens: Option<u64>,
}

/// For a new build that is given no limit at all.
pub const DEFAULT_MAX_TOKENS: u64 = 2_000_000;

impl Default for Budget {
    fn default() -> Self {
        Self {
            experiments: 20,
            max_tokens: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Every phase.
    Build,
    /// Only the loop of experiments: no research, draft or panel.
    Autoresearch,
    /// That loop too, but the cases are trigger queries, and only the description changes.
    TuneDescription,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Brief {
    pub version: u32,
    /// Of the skill.
    pub name: String,
    pub purpose: String,
    /// Files and folders of the project, for the researchers to study.
    pub materials: Vec<PathBuf>,
    pub cases: Vec<GoldCase>,
    pub rubric: IndexMap<String, Dimension>,
    /// The score, from 0 to 1, at which the experiments stop.
    pub target: f64,
    pub budget: Budget,
    /// Decides which cases are held out.
    pub seed: u64,
    /// The most runs of one case on one version.
    pub repeats: usize,
    /// A script that prints METRIC lines, in place of the judge.
    pub evaluate: Option<PathBuf>,
    pub mode: Mode,
}

impl Default for Brief {
    fn default() -> Self {
        Self {
            version: config::FORMAT_VERSION,
            name: String::new(),
            purpose: String::new(),
            materials: Vec::new(),
            cases: Vec::new(),
            rubric: IndexMap::new(),
            target: 0.85,
            budget: Budget::default(),
            seed: 1,
            repeats: 3,
            evaluate: None,
            mode: Mode::Build,
        }
    }
}

impl Brief {
    pub fn read(file: &Path) -> Result<Self> {
        let brief: Self = parse_yaml(&disk::file_name(file), &plan_file::read_text(file)?)?;
        config::refuse_newer(file, brief.version)?;
        Ok(brief)
    }

    /// For tuning a skill's description against its own trigger queries, or those in a file.
    pub fn for_description(
        snapshot: &Snapshot,
        skill: &Skill,
        queries: Option<&Path>,
    ) -> Result<Self> {
        let queries = triggers::read(snapshot, skill, queries)?;
        let cases = queries.into_iter().map(|query| GoldCase {
            source: query.source,
            ..GoldCase::new(query.query, query.should_trigger)
        });
        Ok(Self {
            name: skill.name.clone(),
            cases: cases.collect(),
            rubric: [(TRIGGERING.to_owned(), Dimension::Weight(1.0))].into(),
            target: 0.95,
            mode: Mode::TuneDescription,
            ..Self::default()
        })
    }

    pub fn is_loop_only(&self) -> bool {
        self.mode != Mode::Build
    }

    pub fn tunes_description(&self) -> bool {
        self.mode == Mode::TuneDescription
    }

    /// The weighted mean over the rubric, given the score of each dimension by its name.
    pub(super) fn weighted_mean(&self, score_of: impl Fn(&str) -> f64) -> f64 {
        let weighted: f64 = self
            .rubric
            .iter()
            .map(|(name, dimension)| dimension.weight() * score_of(name))
            .sum();
        let total_weight: f64 = self.rubric.values().map(Dimension::weight).sum();
        weighted / total_weight
    }
}
