//! What all the skills and tools of one run share.

use std::collections::{HashMap, HashSet, VecDeque};
use std::iter;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use super::permissions::Approval;
use super::{Job, PlanStep, Tools};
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
    pub folder_kind: FolderKind,
    /// These are called in place of the tools and skills of the same names.
    pub mocks: Tools,
    pub step: PlanStep,
    /// Real paths of files and folders that no tool may read: a test's own answers.
    pub withheld: Vec<PathBuf>,
    pub load_mode: LoadMode,
}

/// What the working folder is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FolderKind {
    /// One of the user's own.
    Own,
    /// A conversation's scratch folder.
    Scratch,
    /// It is thrown away afterwards, so a markdown skill may write and use the shell without listing
    /// those tools.
    Test,
}

/// What becomes of a skill's load-time commands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoadMode {
    /// They run, and one that fails ends the run.
    Live,
    /// They run for their effects. The answers are recorded, so one that fails is only reported.
    Replay,
    /// None runs.
    Preview,
}

impl RunEnv {
    /// An ordinary run, in the project's own folder.
    pub fn project(snapshot: &Snapshot) -> Self {
        Self {
            snapshot: snapshot.clone(),
            project: snapshot.root().to_owned(),
            cwd: snapshot.root().to_owned(),
            folder_kind: FolderKind::Own,
            mocks: Tools::default(),
            step: PlanStep::default(),
            withheld: Vec::new(),
            load_mode: LoadMode::Live,
        }
    }
}

/// One run: its first skill, and everything that the skill calls.
pub struct Run {
    pub job: Job,
    pub run_env: RunEnv,
    /// For `${CLAUDE_SESSION_ID}`.
    pub(super) session_id: String,
    state: Arc<Mutex<State>>,
}

/// What a run remembers from one tool call to the next, and a conversation from one run to the next.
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
    pub(super) fn new(job: Job, run_env: RunEnv, state: Arc<Mutex<State>>) -> Self {
        Self {
            session_id: session_id(&run_env),
            job,
            run_env,
            state,
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// A UUID. Every test gets the same one, because a recorded answer may name a file after it.
fn session_id(run_env: &RunEnv) -> String {
    if run_env.folder_kind == FolderKind::Test {
        return "00000000-0000-4000-8000-000000000000".into();
    }
    let digits = |count| {
        let random = iter::repeat_with(|| fastrand::digit(16));
        random.take(count).collect::<String>()
    };
    let groups = [
        digits(8),
        digits(4),
        format!("4{}", digits(3)),
        format!("8{}", digits(3)),
        digits(12),
    ];
    groups.join("-")
}
