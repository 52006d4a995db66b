//! What is known of a skill's cases without running them: each one's last verdict, and whether that
//! still holds.
//!
//! A verdict is kept with a hash of all that its case depends on. Once the hash differs, the case
//! is stale.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::recording::{self, hash_of};
use super::state::{CaseCounts, TestState};
use super::suite::{CaseTrial, TestedSkill};
use super::trial::{RunInputs, TestSubject};
use super::{Status, affected, store};
use crate::analysis::cases::{self, Case, Constraint};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::diagnostic::Pos;
use crate::base::failure::Result;
use crate::base::text::short_hash;
use crate::base::{config, disk};

const FILE: &str = "verdicts.json";

/// A skill's cases, each with its state.
pub struct Suite {
    pub skill: Arc<Skill>,
    pub cases: Vec<KnownCase>,
    pub counts: CaseCounts,
}

pub struct KnownCase {
    pub case: Case,
    pub state: TestState,
    /// If it is stale, whether it last passed or failed.
    pub last_verdict: Option<TestState>,
    /// It can be replayed, or could before it went stale.
    pub has_recording: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Saved {
    /// By id.
    cases: BTreeMap<String, Verdict>,
}

#[derive(Serialize, Deserialize)]
struct Verdict {
    state: TestState,
    inputs: String,
    /// If `state` is stale, the one before that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    before: Option<TestState>,
}

impl Verdict {
    fn last_decided(&self) -> Option<TestState> {
        if self.state.has_verdict() {
            Some(self.state)
        } else {
            self.before
        }
    }
}

impl Suite {
    fn new(skill: &Arc<Skill>, cases: Vec<KnownCase>) -> Self {
        let mut counts = CaseCounts::default();
        for known in &cases {
            counts.add(known.state);
        }
        Self {
            skill: skill.clone(),
            cases,
            counts,
        }
    }

    pub fn empty(skill: &Arc<Skill>) -> Self {
        Self::new(skill, Vec::new())
    }

    pub fn of_run(tested: &TestedSkill) -> Self {
        let known = |CaseTrial { case, trial }: &CaseTrial| KnownCase {
            case: case.clone(),
            state: TestState::of(trial),
            last_verdict: match trial.last_status {
                Some(Status::Pass) => Some(TestState::Passing),
                Some(Status::Fail) => Some(TestState::Failing),
                _ => None,
            },
            has_recording: trial.has_recording,
        };
        Self::new(
            &tested.skill,
            tested.case_trials.iter().map(known).collect(),
        )
    }

    /// Runs nothing.
    pub fn as_last_run(snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        let cases = cases::of(snapshot, skill);
        if cases.is_empty() {
            return Self::empty(skill);
        }
        let saved = load(snapshot.root(), skill);
        let inputs = (!saved.cases.is_empty()).then(|| Inputs::of(snapshot, skill));
        let mut known = Vec::new();
        for case in cases {
            let state = match (saved.cases.get(&case.id), &inputs) {
                _ if case.faults().next().is_some() => TestState::Failing,
                (Some(last), Some(inputs)) if last.inputs == inputs.hash(&case) => last.state,
                (Some(_), _) => TestState::Stale,
                (None, _) => TestState::Untested,
            };
            let last = saved.cases.get(&case.id);
            known.push(KnownCase {
                last_verdict: match state {
                    TestState::Stale => last.and_then(Verdict::last_decided),
                    _ => None,
                },
                has_recording: snapshot.has_file(&recording::path(skill, &case)),
                case,
                state,
            });
        }
        Self::new(skill, known)
    }

    /// Whether an edit elsewhere could change a case's state.
    pub fn has_verdicts(&self) -> bool {
        let mut ran = self.cases.iter().filter(|it| it.case.fault.is_none());
        ran.any(|known| known.state != TestState::Untested)
    }
}

fn load(root: &Path, skill: &Skill) -> Saved {
    let folder = root.join(".skilldeck").join(store::skill_folder(skill));
    let saved = config::read_json(&folder.join(FILE));
    saved.ok().flatten().unwrap_or_default()
}

/// A case that did not run, or whose model failed, keeps its earlier verdict.
pub fn save(snapshot: &Snapshot, tested: &TestedSkill) -> Result<()> {
    if tested
        .trials()
        .all(|it| TestState::of(it) == TestState::Untested)
    {
        return Ok(());
    }
    let inputs = Inputs::of(snapshot, &tested.skill);
    let mut saved = load(snapshot.root(), &tested.skill);
    for CaseTrial { case, trial } in &tested.case_trials {
        let state = TestState::of(trial);
        if state != TestState::Untested {
            let last = saved.cases.get(&case.id);
            let verdict = Verdict {
                state,
                inputs: inputs.hash(case),
                before: match state {
                    TestState::Stale => last.and_then(Verdict::last_decided),
                    _ => None,
                },
            };
            saved.cases.insert(case.id.clone(), verdict);
        }
    }
    let folder = store::skill_folder(&tested.skill);
    config::write_state(snapshot.root(), &folder, FILE, &saved)
}

/// Keys that say who made a skill, and when to use it. They never reach a run of it.
const INERT_KEYS: [&str; 6] = [
    "description",
    "when_to_use",
    "version",
    "author",
    "license",
    "tags",
];

/// What a skill's cases depend on.
struct Inputs {
    subject: TestSubject,
    /// The part that all of them share.
    shared: String,
    /// Of every file that a run could read, for a case whose recording does not say which it did.
    all_files: OnceCell<String>,
}

impl Inputs {
    fn of(snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        // With the root in it, verdicts that came with a stranger's repository never match.
        let mut shared = disk::slashed(snapshot.root());
        for used in affected::dependencies(snapshot, skill) {
            if used.path == skill.path && used.kind() == Kind::Markdown && used.broken.is_none() {
                shared += &(settings_of(&used) + used.body());
            } else {
                shared += &used.text;
            }
            for file in affected::outside_files(snapshot, &used) {
                shared += &hash_of(&file);
            }
        }
        Self {
            subject: TestSubject::new(snapshot, skill),
            shared,
            all_files: OnceCell::new(),
        }
    }

    fn hash(&self, case: &Case) -> String {
        let TestSubject {
            snapshot, skill, ..
        } = &self.subject;
        let wherever_it_stands = Case {
            at: Pos::START,
            ..case.clone()
        };
        let mut text = format!("{}{wherever_it_stands:?}", self.shared);
        let file = snapshot.root().join(recording::path(skill, case));
        text += &hash_of(&file);
        let recording = recording::load_with_renamings(&file).unwrap_or_default();
        let is_command = |it: &Constraint| matches!(it.bare(), Constraint::Command(_));
        if recording.inputs.is_empty() || case.constraints.iter().any(is_command) {
            text += self.all_files.get_or_init(|| {
                recording::fingerprint(snapshot, &affected::dependencies(snapshot, skill))
            });
        }
        let inputs = RunInputs::new(&self.subject, case, "").of(&recording.conversations);
        text += &format!("{inputs:?}");

        let mut places = Vec::new();
        for base in cases::file_bases(skill, &case.path) {
            places.extend(case.fixtures().map(|it| disk::normalize(&base.join(it))));
        }
        // A command's script lies beside the cases.
        if case.plugin.is_some() || case.constraints.iter().any(is_command) {
            places.push(disk::parent(&case.path).to_owned());
        }
        for place in &places {
            for file in snapshot
                .files_within(place)
                .filter(|it| !cases::is_recording(it))
            {
                text += &hash_of(&snapshot.root().join(file));
            }
        }
        short_hash(text.as_bytes())
    }
}

/// The frontmatter, without the keys that cannot change a run.
fn settings_of(skill: &Skill) -> String {
    let mut settings = skill.frontmatter.to_json();
    for pointer in ["", "/metadata"] {
        if let Some(Value::Object(keys)) = settings.pointer_mut(pointer) {
            keys.retain(|key, _| {
                !INERT_KEYS.contains(&key.as_str())
                    || skill.text.contains(&format!(":config[{key}"))
            });
        }
    }
    settings.to_string()
}
