//! All that a build knows.
//!
//! Its JSON, `state.json`, is the one file that resuming reads. The other process files are made
//! from it.

mod measurements;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use serde::{Deserialize, Serialize};

pub use self::measurements::{
    Baselines, CaseScore, Experiment, ExperimentOutcome, History, Run, Scores, UnseenScores,
};
use super::brief::{Brief, Mode, unusable_cases};
use super::folder;
use super::panel::{Panel, Verdict};
use super::split::Split;
use crate::analysis::cases;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Form, Skill};
use crate::base::config;
use crate::base::disk::{self, slashed};
use crate::base::event::Usage;
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::text::{count, excerpt, timestamped_name};

pub(super) const FILE: &str = "state.json";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A version of the skill: the text of each file, by its path in the project.
pub type Files = BTreeMap<String, String>;

/// In the order of a build. The panel may send it back from `Verify` to `Autoresearch`.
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

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

/// What one researcher found. It is stored as a pair.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "(String, String)", into = "(String, String)")]
pub struct ResearchNotes {
    /// The paths of the materials.
    pub subject: String,
    pub notes: String,
}

impl From<(String, String)> for ResearchNotes {
    fn from((subject, notes): (String, String)) -> Self {
        Self { subject, notes }
    }
}

impl From<ResearchNotes> for (String, String) {
    fn from(research: ResearchNotes) -> Self {
        (research.subject, research.notes)
    }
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
    /// Why the last run ended before the build did.
    pub stopped: Option<String>,
    pub spent: Usage,
    /// The indices of the training cases.
    pub train: Vec<usize>,
    /// Both are empty with few cases, when each experiment leaves out one training case instead.
    pub validation: Vec<usize>,
    pub test: Vec<usize>,
    pub dossier: Vec<ResearchNotes>,
    /// The skill before the build; empty for a new one.
    pub original: Files,
    pub draft: Files,
    pub best: Files,
    pub baselines: Option<Baselines>,
    pub best_scores: Scores,
    #[serde(default)]
    pub history: History,
    pub experiments: Vec<Experiment>,
    /// How many experiments had been made when the panel last met.
    pub round_start: usize,
    pub panels: Vec<Panel>,
    pub unseen: Option<UnseenScores>,
    /// Every decision so far, numbered, as in `ledger.md`.
    pub ledger: Vec<String>,
}

/// The cases of one experiment.
pub(super) struct Fold {
    /// The editor may see these.
    pub training: Vec<usize>,
    /// The edit must not do much worse on these.
    pub validation: Vec<usize>,
}

/// The brief for another build, and the file that it was read from.
#[derive(Default)]
pub struct NextBrief {
    pub brief: Brief,
    pub file: Option<PathBuf>,
}

impl BuildState {
    /// The saved build of a skill, if it has one.
    pub fn load(root: &Path, name: &str) -> Result<Option<Self>> {
        config::read_json(&root.join(".skilldeck").join(folder(name)).join(FILE))
    }

    /// Every saved build that can be read, the one last worked on first.
    pub fn all(root: &Path) -> Vec<Self> {
        let files = disk::plain_files(&root.join(".skilldeck/factory"));
        let mut files: Vec<_> = files.filter(|file| file.ends_with(FILE)).collect();
        files.sort_by_cached_key(|file| Reverse(file.metadata().and_then(|it| it.modified()).ok()));
        let builds = files
            .iter()
            .filter_map(|file| config::read_json(file).ok()?);
        builds.collect()
    }

    /// A build that has not begun. It fails if the brief cannot be built from.
    pub fn new(snapshot: &Snapshot, brief: Brief, brief_file: Option<&Path>) -> Result<Self> {
        let brief = brief.completed(snapshot)?;
        let mut path = format!("{}/SKILL.md", brief.name);
        let mut original = Files::new();
        let mut left_out = Vec::new();
        if let Some(skill) = snapshot.namesakes(&brief.name).first() {
            path = slashed(&skill.path);
            original = read_skill(snapshot, skill, brief_file)?;
            left_out = unusable_cases(snapshot, skill);
        }
        let split = Split::new(snapshot, &brief, &Vec::from_iter(original.values()));
        let phase = if brief.is_loop_only() {
            Phase::Autoresearch
        } else {
            Phase::Research
        };
        let mut state = Self {
            id: timestamped_name("build"),
            brief,
            brief_file: brief_file.map(slashed),
            path,
            phase,
            stopped: None,
            spent: Usage::default(),
            train: split.train,
            validation: split.validation,
            test: split.test,
            dossier: Vec::new(),
            draft: original.clone(),
            best: original.clone(),
            original,
            baselines: None,
            best_scores: Scores::default(),
            history: History::default(),
            experiments: Vec::new(),
            round_start: 0,
            panels: Vec::new(),
            unseen: None,
            ledger: Vec::new(),
        };
        if split.quoted_by_skill > 0 {
            let quoted = count(split.quoted_by_skill, "case");
            let decision = format!("Held out none of the {quoted} that the skill itself quotes.");
            state.record_decision(&decision);
        }
        if !left_out.is_empty() && !state.brief.tunes_description() {
            state.record_decision(&format!(
                "Left out the cases that cannot run here, check nothing, or test the choice of a \
                 skill: {}.",
                excerpt(&left_out.join(", "), 300)
            ));
        }
        Ok(state)
    }

    /// The brief for another build like this one. Its file is read again, if it is still there.
    pub fn into_next_brief(self, root: &Path) -> Result<NextBrief> {
        let file = self.brief_file.map(PathBuf::from);
        let file = file.filter(|file| root.join(file).exists());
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
        Ok(NextBrief { brief, file })
    }

    /// The skill on disk is neither what the build began with nor what it made.
    pub fn is_outdated(&self, root: &Path) -> bool {
        let on_disk = fs::read_to_string(root.join(&self.path)).ok();
        self.original.get(&self.path) != on_disk.as_ref()
            && self.best.get(&self.path) != on_disk.as_ref()
    }

    pub fn is_blocked(&self) -> bool {
        let last_panel = self.panels.last();
        last_panel.is_some_and(|panel| panel.verdict == Verdict::Block)
    }

    /// The skill's own files, and none of the process. Each change starts from `original`, so a
    /// file that a person has changed since is not overwritten.
    pub fn proposal(&self, root: &Path) -> Result<Proposal> {
        let name = &self.brief.name;
        if self.is_blocked() {
            return Err(Kind::InvalidResult.because(format!(
                "the panel blocked `{name}`; its report is in .skilldeck/{}",
                folder(name)
            )));
        }
        let paths: BTreeSet<_> = self.original.keys().chain(self.best.keys()).collect();
        let mut changes = Vec::new();
        for path in paths {
            let old = self.original.get(path).cloned().map(String::into_bytes);
            let new = self.best.get(path).cloned().map(String::into_bytes);
            if old != new && fs::read(root.join(path)).ok() != new {
                changes.push(Change::write(path, old, new));
            }
        }
        Ok(Proposal {
            title: format!("factory's {name}"),
            notes: vec![self.claim()],
            changes,
            ..Proposal::default()
        })
    }

    /// The cases of the next experiment. With no validation cases, each experiment leaves out the
    /// next training case.
    pub(super) fn fold(&self) -> Fold {
        let mut training = self.train.clone();
        let mut validation = self.validation.clone();
        if validation.is_empty() {
            validation.push(training.remove(self.experiments.len() % training.len()));
        }
        Fold {
            training,
            validation,
        }
    }

    /// The cases that experiments are measured on: all but the test cases.
    pub(super) fn seen(&self) -> Vec<usize> {
        [&self.train[..], &self.validation].concat()
    }

    /// Whether a file is part of the skill: its own file, or one in its folder that is neither a
    /// test nor another skill.
    pub(super) fn owns(&self, path: &Path) -> bool {
        let own_file = Path::new(&self.path);
        if path == own_file {
            return true;
        }
        let lowercase = self.path.to_lowercase();
        let has_folder =
            lowercase.ends_with("/skill.md") || self.path.eq_ignore_ascii_case("skill.md");
        let Ok(inside) = path.strip_prefix(disk::parent(own_file)) else {
            return false;
        };
        has_folder && !inside.starts_with("evals") && Form::of(inside).is_none()
    }

    pub(super) fn record_decision(&mut self, decision: &str) {
        let number = self.ledger.len() + 1;
        let one_line = decision.replace('\n', " ");
        self.ledger.push(format!("{number}. {one_line}"));
    }
}

/// The text files of an existing skill, without its tests and without the brief.
fn read_skill(snapshot: &Snapshot, skill: &Skill, brief_file: Option<&Path>) -> Result<Files> {
    let mut paths = snapshot.files_of(skill);
    paths.retain(|path| !cases::is_test_file(skill, path));
    paths.push(skill.path.clone());
    paths.retain(|path| Some(&**path) != brief_file);

    let mut files = Files::new();
    for path in paths {
        if let Ok(bytes) = disk::read_limited(&snapshot.root().join(&path), MAX_FILE_BYTES)
            && let Ok(text) = String::from_utf8(bytes)
        {
            files.insert(slashed(&path), text);
        }
    }
    let path = slashed(&skill.path);
    if !files.contains_key(&path) {
        return Err(Kind::InvalidSkill.because(format!(
            "{path} is not UTF-8, or is larger than 1 MiB; `check --fix` mends the first"
        )));
    }
    Ok(files)
}
