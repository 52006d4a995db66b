//! The results of a plan's finished steps, kept in `.skilldeck/compose` for resuming.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Options;
use crate::base::config;
use crate::base::event::Speaker;
use crate::base::failure::Result;
use crate::base::sync::lock;
use crate::base::text::short_hash;
use crate::runtime::Job;
use crate::workflows::compose::PlanAnalysis;

const FOLDER: &str = "compose";

/// The file's content.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    finished: BTreeMap<String, Value>,
    /// The files that each step changed, in this run and in failed tries before it. They go by
    /// the step's id, since an edit to the step does not take them back.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    changed: BTreeMap<String, BTreeSet<String>>,
}

pub struct RunJournal<'a> {
    root: &'a Path,
    file_name: String,
    /// For each step, the key of its result.
    keys: Vec<String>,
    ids: Vec<String>,
    content: Mutex<Journal>,
}

impl<'a> RunJournal<'a> {
    pub fn open(root: &'a Path, analysis: &PlanAnalysis, options: &Options) -> Result<Self> {
        let file_name = format!("{}.json", short_hash(options.name.as_bytes()));
        let content = if options.resumes {
            let file = root.join(".skilldeck").join(FOLDER).join(&file_name);
            config::read_json(&file)?.unwrap_or_default()
        } else {
            Journal::default()
        };
        Ok(Self {
            root,
            file_name,
            keys: step_keys(analysis),
            ids: analysis.plan.steps.iter().map(|it| it.id.clone()).collect(),
            content: Mutex::new(content),
        })
    }

    /// A run that starts afresh must not be resumed from an older one's results.
    pub fn begin(&self) {
        let content = lock(&self.content);
        let _ = config::write_state(self.root, FOLDER, &self.file_name, &*content);
    }

    pub fn result(&self, step: usize) -> Option<Value> {
        lock(&self.content).finished.get(&self.keys[step]).cloned()
    }

    pub fn changed_files(&self, step: usize) -> Vec<String> {
        let content = lock(&self.content);
        let files = content.changed.get(&self.ids[step]);
        files.into_iter().flatten().cloned().collect()
    }

    pub fn record_changes(&self, job: &Job, step: usize, files: Vec<String>) {
        if files.is_empty() {
            return;
        }
        let mut content = lock(&self.content);
        let known = content.changed.entry(self.ids[step].clone()).or_default();
        known.extend(files);
        self.save(job, &content);
    }

    pub fn record(&self, job: &Job, step: usize, result: &Value) {
        let mut content = lock(&self.content);
        content
            .finished
            .insert(self.keys[step].clone(), result.clone());
        self.save(job, &content);
    }

    /// Later steps get a result as it is. In the file, secrets are hidden.
    fn save(&self, job: &Job, content: &Journal) {
        let mut redacted = Journal {
            finished: BTreeMap::new(),
            changed: content.changed.clone(),
        };
        for (key, result) in &content.finished {
            let result = job.events.secrets().hide_in(result);
            redacted.finished.insert(key.clone(), result);
        }
        if let Err(failure) = config::write_state(self.root, FOLDER, &self.file_name, &redacted) {
            let notice = format!("this step cannot be resumed from: {failure}");
            job.events.say(Speaker::Notice, &notice);
        }
    }
}

/// A key is a hash of the step and of its predecessors' keys. So editing a step makes it run again,
/// and everything after it.
fn step_keys(analysis: &PlanAnalysis) -> Vec<String> {
    let steps = &analysis.plan.steps;
    let mut keys = vec![String::new(); steps.len()];
    for &step in &analysis.sequence {
        let predecessors = analysis.graph.predecessors(step).iter();
        let earlier_keys: Vec<_> = predecessors.map(|&earlier| &keys[earlier]).collect();
        let identity = json!([steps[step], earlier_keys]).to_string();
        keys[step] = short_hash(identity.as_bytes());
    }
    keys
}
