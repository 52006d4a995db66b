//! What all the skills and tools of one run share.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use super::permissions::Approval;
use super::{Job, Tools};
use crate::analysis::project::Snapshot;
use crate::base::disk::Scratch;
use crate::base::event::Question;
use crate::base::sync::lock;

/// Where a run takes place.
#[derive(Clone)]
pub struct RunEnv {
    pub snapshot: Snapshot,
    /// The user's own project, whose permissions apply. The snapshot may be of a copy.
    pub project: PathBuf,
    /// The working folder: absolute, with links resolved.
    pub cwd: PathBuf,
    /// The working folder is thrown away afterwards, so a markdown skill may write and use the
    /// shell without listing those tools.
    pub is_scratch: bool,
    /// These are called in place of the tools and skills of the same names.
    pub mocks: Tools,
    /// If set, only the paths that these globs cover may be written.
    pub writes: Option<Vec<String>>,
    pub may_write_git: bool,
    /// Real paths of files and folders that no tool may read: a test's own answers.
    pub withheld: Vec<PathBuf>,
}

impl RunEnv {
    /// An ordinary run, in the project's own folder.
    pub fn project(snapshot: &Snapshot) -> Self {
        Self {
            snapshot: snapshot.clone(),
            project: snapshot.root().to_owned(),
            cwd: snapshot.root().to_owned(),
            is_scratch: false,
            mocks: Tools::default(),
            writes: None,
            may_write_git: false,
            withheld: Vec::new(),
        }
    }
}

/// One run: its first skill, and everything that the skill calls.
pub struct Run {
    pub job: Job,
    pub run_env: RunEnv,
    state: Mutex<State>,
}

/// What a run remembers from one tool call to the next.
#[derive(Default)]
pub struct State {
    /// What the user approved for the rest of this run.
    pub(super) approved: HashSet<Approval>,
    /// Results that were too long to give a model whole. A result's id is its index plus one.
    pub cut_results: Vec<Arc<str>>,
    /// For each skill, the questions that await `gateway-receive`.
    pub questions: HashMap<String, VecDeque<Question>>,
    /// The shell's `$TMPDIR`.
    pub temp: Option<Scratch>,
}

impl Run {
    pub(super) fn new(job: Job, run_env: RunEnv) -> Self {
        Self {
            job,
            run_env,
            state: Mutex::default(),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}
