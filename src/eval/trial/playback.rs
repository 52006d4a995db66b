//! Sets up the replaying model of one trial, from its recording and its journal.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::TrialOptions;
use super::inputs::{RunInputs, changed_between};
use super::subject::TestSubject;
use super::workspace::Workspace;
use crate::analysis::cases::Case;
use crate::base::disk;
use crate::base::failure::Result;
use crate::eval::recording;
use crate::model::replay::{Placeholder, ReplayModel, ReplayOptions, ReplaySummary};
use crate::runtime::Job;

const MAX_NAMED_CHANGES: usize = 4;

pub struct Playback {
    pub model: ReplayModel,
    inputs: Arc<RunInputs>,
    /// There was something to replay, whether or not it matches.
    pub had_recording: bool,
    /// The names of the inputs that have changed since then.
    pub changed: Vec<String>,
}

impl Playback {
    pub fn new(
        job: &Job,
        subject: &TestSubject,
        case: &Case,
        workspace: &Workspace,
        options: &TrialOptions,
    ) -> Result<Self> {
        let inputs = Arc::new(RunInputs::new(subject, case, &workspace.fingerprint));
        if job.model.is_some() {
            inputs.take_stock();
        }
        let shared_inputs = inputs.clone();
        let mut replay = ReplayOptions {
            live: job.model.clone(),
            live_helper: options.grader.clone().map(Ok),
            context: subject.setting(case),
            inputs_of: Some(Arc::new(move |played| shared_inputs.of(played))),
            placeholders: placeholders(subject, workspace),
            journal: options.journal.clone(),
            ..ReplayOptions::default()
        };
        let mut changed = Vec::new();
        for file in options.journal.iter().chain(&options.recording) {
            let mut recording = recording::load_with_renamings(file)?;
            if recording.conversations.is_empty() {
                continue;
            }
            if recording.inputs.is_empty() {
                replay.context_without_inputs = Some(whole_fingerprint(subject, case, workspace));
                changed.clear();
            } else {
                changed = changed_between(&recording.inputs, &inputs.of(&recording.conversations));
            }
            for conversation in &mut recording.conversations {
                conversation.is_in_doubt |= !changed.is_empty();
            }
            replay.recorded.append(&mut recording.conversations);
            replay.renamings.append(&mut recording.renamings);
        }
        Ok(Self {
            had_recording: !replay.recorded.is_empty(),
            model: ReplayModel::new(replay),
            inputs,
            changed,
        })
    }

    /// All that was played, ready to be recorded.
    pub fn finish(&self) -> ReplaySummary {
        let mut played = self.model.summary();
        played.inputs = self.inputs.of(&played.conversations);
        played
    }

    /// "the instructions and references/a.md", or `None` if no input is known to have changed.
    pub fn changes_in_words(&self) -> Option<String> {
        let mut names = self.changed.clone();
        if names.len() > MAX_NAMED_CHANGES {
            let rest = names.split_off(MAX_NAMED_CHANGES - 1);
            names.push(format!("{} more", rest.len()));
        }
        let last = names.pop()?;
        if names.is_empty() {
            return Some(last);
        }
        Some(format!("{} and {last}", names.join(", ")))
    }
}

/// Changes with any file of the skill, and with anything that the case gives it.
pub fn whole_fingerprint(subject: &TestSubject, case: &Case, workspace: &Workspace) -> String {
    let skills = recording::fingerprint(&subject.snapshot, &subject.offered_skills(case));
    json!([
        skills,
        case.prompt,
        case.args,
        case.mocks,
        workspace.fingerprint
    ])
    .to_string()
}

/// The folders that differ between machines, and what stands for them in a recording.
fn placeholders(subject: &TestSubject, workspace: &Workspace) -> Vec<Placeholder> {
    let root = subject.snapshot.root();
    let skill_folder = disk::normalize(&root.join(subject.skill.folder()));
    let folders = [
        ("{{work}}", workspace.path()),
        ("{{skill}}", &skill_folder),
        ("{{project}}", root),
    ];
    let mut placeholders = Vec::new();
    for (mark, path) in folders {
        // A path as short as `/app` would be found in unrelated text.
        if path.parent().is_some_and(|parent| parent != Path::new("/")) {
            placeholders.push(Placeholder {
                mark,
                path: disk::slashed(path),
            });
        }
    }
    placeholders
}
