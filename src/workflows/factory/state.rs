//! All that a build knows. It is the one file that resuming reads; the other records are made from it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::brief::{Brief, Mode};
use super::panel::Panel;
use crate::analysis::project::Snapshot;
use crate::base::event::Usage;
use crate::base::failure::Result;
use crate::base::{config, disk};

/// A version of the skill: the text of each file, by its path in the project.
pub type Files = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Research,
    Draft,
    Autoresearch,
    Verify,
    Report,
    Done,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scored {
    /// From 0 to 1, like each dimension.
    pub overall: f64,
    pub dimensions: BTreeMap<String, f64>,
    pub output: String,
    pub reasons: String,
}

/// By the index of the case.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scores(pub Vec<(usize, Scored)>);

impl Scores {
    pub fn of(&self, case: usize) -> Option<&Scored> {
        self.0
            .iter()
            .find(|(own, _)| *own == case)
            .map(|(_, scored)| scored)
    }

    pub fn over(&self, cases: &[usize]) -> f64 {
        crate::eval::stats::mean(
            &cases
                .iter()
                .filter_map(|case| self.of(*case))
                .map(|scored| scored.overall)
                .collect::<Vec<_>>(),
        )
    }

    pub fn mean(&self) -> f64 {
        crate::eval::stats::mean(
            &self
                .0
                .iter()
                .map(|(_, scored)| scored.overall)
                .collect::<Vec<_>>(),
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ExperimentOutcome {
    Kept,
    Worse,
    Noise,
    Overfit,
    Invalid,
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
    pub finding: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Baselines {
    pub no_skill: Scores,
    pub draft: Scores,
    pub noise: f64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BuildState {
    /// Tells this build's journal from an earlier one's.
    pub id: String,
    pub brief: Brief,
    /// The brief's own file, which holds every case.
    pub brief_file: Option<String>,
    /// Of the skill's file.
    pub path: String,
    pub phase: Phase,
    pub stopped: Option<String>,
    pub spent: Usage,
    pub train: Vec<usize>,
    /// Both are empty under leave-one-out.
    pub validation: Vec<usize>,
    pub test: Vec<usize>,
    pub dossier: Vec<(String, String)>,
    pub original: Files,
    pub draft: Files,
    pub best: Files,
    pub baselines: Option<Baselines>,
    pub best_scores: Scores,
    pub experiments: Vec<Experiment>,
    /// The experiment with which the panel last sent the skill back.
    pub round_start: usize,
    pub panels: Vec<Panel>,
    /// On the test split: no skill, the draft, the result.
    pub unseen: Option<[Scores; 3]>,
    pub ledger: Vec<String>,
}

impl BuildState {
    pub fn load(root: &Path, name: &str) -> Result<Option<Self>> {
        config::read_json(
            &root
                .join(".skilldeck")
                .join(super::folder(name))
                .join("state.json"),
        )
    }

    pub fn all(root: &Path) -> Vec<Self> {
        let files = disk::plain_files(&root.join(".skilldeck/factory"))
            .filter(|file| file.ends_with("state.json"));
        files
            .filter_map(|file| config::read_json(&file).ok().flatten())
            .collect()
    }

    pub fn new(snapshot: &Snapshot, brief: Brief, brief_file: Option<&Path>) -> Result<Self> {
        let brief = brief.completed(snapshot)?;
        let (skill, mut train): (_, Vec<_>) = (
            snapshot.namesakes(&brief.name).first(),
            (0..brief.cases.len()).collect(),
        );
        let own = skill.into_iter().flat_map(|skill| {
            snapshot
                .files_of(skill)
                .into_iter()
                .filter(|file| !crate::analysis::cases::is_test_file(skill, file))
                .chain([skill.path.clone()])
        });
        let own = own.filter(|file| Some(&**file) != brief_file);
        let original: Files = own
            .filter_map(|file| {
                Some((
                    disk::slashed(&file),
                    String::from_utf8(
                        disk::read_limited(&snapshot.root().join(&file), 1 << 20).ok()?,
                    )
                    .ok()?,
                ))
            })
            .collect();
        // The builder must read the skill, so a case that the skill quotes cannot be held out. One that a material
        // quotes is held out last, since the material would be withheld with it.
        let known: BTreeSet<_> = original
            .values()
            .flat_map(|text| brief.quoted_in(text, &train))
            .collect();
        let materials = brief
            .materials
            .iter()
            .flat_map(|path| snapshot.files_within(path))
            .filter_map(|file| snapshot.read(file).ok());
        let studied: BTreeSet<_> = materials
            .flat_map(|text| brief.quoted_in(&text, &train))
            .collect();
        // Then by a hash, so that a seed gives the same split in every release.
        train.sort_by_cached_key(|case| {
            (
                known.contains(case),
                studied.contains(case),
                crate::base::text::short_hash(format!("{} {case}", brief.seed).as_bytes()),
            )
        });
        let known = known.len();
        let tenths = |share: usize| {
            if brief.cases.len() >= 10 {
                (brief.cases.len() * share + 5) / 10
            } else {
                0
            }
        };
        let validation_size = tenths(2).min(train.len() - known);
        let test = train
            .drain(..tenths(1).min(train.len() - known - validation_size))
            .collect();
        let validation = train.drain(..validation_size).collect();
        let ledger = (known > 0 && tenths(1) > 0).then(|| {
            format!(
                "1. Held out none of the {} that the skill itself quotes.",
                crate::base::text::count(known, "case")
            )
        });
        let path = skill.map_or_else(
            || format!("{}/SKILL.md", brief.name),
            |skill| disk::slashed(&skill.path),
        );
        if skill.is_some() && !original.contains_key(&path) {
            return Err(crate::base::failure::Kind::InvalidSkill.because(format!(
                "{path} is not UTF-8, or is larger than 1 MiB; `check --fix` mends the first"
            )));
        }
        Ok(Self {
            id: crate::base::text::stamped("build"),
            brief_file: brief_file.map(disk::slashed),
            path,
            phase: if brief.is_loop_only() {
                Phase::Autoresearch
            } else {
                Phase::Research
            },
            stopped: None,
            spent: Usage::default(),
            train,
            validation,
            test,
            dossier: Vec::new(),
            draft: original.clone(),
            best: original.clone(),
            original,
            baselines: None,
            best_scores: Scores::default(),
            experiments: Vec::new(),
            round_start: 0,
            panels: Vec::new(),
            unseen: None,
            ledger: ledger.into_iter().collect(),
            brief,
        })
    }

    /// The brief for another build like this one, and its file: read again, if it is still there.
    pub fn into_next_brief(self, root: &Path) -> Result<NextBrief> {
        let (brief, file) = self.next_brief(root)?;
        Ok(NextBrief { brief, file })
    }

    #[deprecated(note = "use into_next_brief")]
    pub fn next_brief(self, root: &Path) -> Result<(Brief, Option<PathBuf>)> {
        let file = self
            .brief_file
            .map(PathBuf::from)
            .filter(|file| root.join(file).exists());
        let brief = match &file {
            Some(file) => Brief {
                name: self.brief.name,
                ..Brief::read(&root.join(file))?
            },
            None => Brief {
                mode: Mode::Build,
                ..self.brief
            },
        };
        Ok((brief, file))
    }

    /// The skill on disk is neither what the build began with nor what it made.
    pub fn is_outdated(&self, root: &Path) -> bool {
        let now = std::fs::read_to_string(root.join(&self.path)).ok();
        [&self.original, &self.best]
            .iter()
            .all(|files| files.get(&self.path) != now.as_ref())
    }

    /// The cases that the builder may see now, and those that its edit is validated on. Under leave-one-out,
    /// each experiment leaves out the next case.
    pub fn folds(&self) -> (Vec<usize>, Vec<usize>) {
        let mut train = self.train.clone();
        let held = if self.validation.is_empty() {
            vec![train.remove(self.experiments.len() % train.len())]
        } else {
            self.validation.clone()
        };
        (train, held)
    }

    pub fn seen(&self) -> Vec<usize> {
        [&self.train[..], &self.validation].concat()
    }

    /// Whether a file is part of the skill.
    pub fn owns(&self, path: &Path) -> bool {
        let (own, is_folder) = (
            Path::new(&self.path),
            self.path.to_lowercase().ends_with("/skill.md")
                || self.path.eq_ignore_ascii_case("skill.md"),
        );
        let inside = path.strip_prefix(disk::parent(own)).is_ok_and(|inside| {
            is_folder
                && !inside.starts_with("evals")
                && crate::analysis::skill::Form::of(inside).is_none()
        });
        path == own || inside
    }

    pub fn decide(&mut self, decision: String) {
        self.ledger.push(format!(
            "{}. {}",
            self.ledger.len() + 1,
            decision.replace('\n', " ")
        ));
    }
}

#[derive(Default)]
pub struct NextBrief {
    pub brief: Brief,
    pub file: Option<PathBuf>,
}

#[deprecated(note = "use BuildState")]
pub type State = BuildState;
