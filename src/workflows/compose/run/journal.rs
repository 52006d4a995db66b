//! The results of a plan's finished steps, kept in `.skilldeck/compose` for resuming.

use std::collections::BTreeMap;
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
}

pub struct RunJournal<'a> {
    root: &'a Path,
    file_name: String,
    /// For each step, the key of its result.
    keys: Vec<String>,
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
        // A run that starts afresh must not be resumed from an older one's results.
        let _ = config::write_state(root, FOLDER, &file_name, &content);
        Ok(Self {
            root,
            file_name,
            keys: step_keys(analysis),
            content: Mutex::new(content),
        })
    }

    pub fn result(&self, step: usize) -> Option<Value> {
        lock(&self.content).finished.get(&self.keys[step]).cloned()
    }

    /// Later steps get the result as it is. In the file, secrets are hidden.
    pub fn record(&self, job: &Job, step: usize, result: &Value) {
        let mut content = lock(&self.content);
        content
            .finished
            .insert(self.keys[step].clone(), result.clone());

        let mut redacted = Journal::default();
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
