//! The things that may have shaped a case's run.
//!
//! A change in one of them only puts a recording in doubt. The replay then shows whether the model
//! would be sent anything new.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::json;

use super::reach::{self, Reach};
use super::subject::TestSubject;
use crate::analysis::cases::Case;
use crate::analysis::skill::Kind;
use crate::base::disk;
use crate::base::sync::lock;
use crate::base::text::short_hash;
use crate::eval::recording;
use crate::model::replay::{Inputs, RecordedConversation};

pub struct RunInputs {
    subject: TestSubject,
    setup: Vec<String>,
    /// Those that do not depend on the calls.
    fixed: Inputs,
    /// A file is hashed once, so that an edit during the run is not taken for what the run read.
    hashes: Mutex<HashMap<PathBuf, String>>,
}

impl RunInputs {
    /// `fixtures` stands for the files that the case puts in its folder.
    pub fn new(subject: &TestSubject, case: &Case, fixtures: &str) -> Self {
        let mut fixed = Inputs::new();
        let mut add = |name: &str, text: &str| {
            if !text.is_empty() {
                fixed.insert(name.to_owned(), short_hash(text.as_bytes()));
            }
        };
        let request = json!([case.prompt, case.args, case.replies]);
        add("the request", &format!("{request}{:?}", case.user));
        add("the case's files", fixtures);
        if !case.mocks.is_empty() {
            add("the mocks", &json!(case.mocks).to_string());
        }
        if subject.is_present {
            match subject.skill.kind() {
                Kind::Markdown => add("the instructions", subject.skill.body()),
                Kind::Code => add("the code", &subject.skill.text),
            }
        }
        if case.lets_model_choose() {
            add(
                "the skills on offer",
                &json!(subject.listing(case)).to_string(),
            );
        }
        Self {
            subject: subject.clone(),
            setup: case.setup.clone(),
            fixed,
            hashes: Mutex::default(),
        }
    }

    /// Hashes the skill's own files now, before a live run can be overtaken by an edit.
    pub fn take_stock(&self) {
        for file in reach::own_files(&self.subject.snapshot, &self.subject.skill) {
            self.hash_of(&file);
        }
    }

    pub fn of(&self, conversations: &[RecordedConversation]) -> Inputs {
        let mut inputs = self.fixed.clone();
        if !self.subject.is_present {
            return inputs;
        }
        let folder = self.subject.skill.folder();
        let turns = conversations.iter().flat_map(|it| &it.turns);
        let calls = turns.flat_map(|turn| &turn.calls);
        for file in Reach::new(&self.subject, &self.setup, calls).files() {
            let name = disk::slashed(&disk::relative(folder, &file));
            inputs.insert(name, self.hash_of(&file));
        }
        inputs
    }

    fn hash_of(&self, file: &Path) -> String {
        let root = self.subject.snapshot.root();
        let mut hashes = lock(&self.hashes);
        let hash = hashes.entry(file.to_owned());
        hash.or_insert_with(|| recording::hash_of(&root.join(file)))
            .clone()
    }
}

/// The names of the inputs that differ, were added or are gone.
pub fn changed_between(before: &Inputs, now: &Inputs) -> Vec<String> {
    let names: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    let changed = names
        .into_iter()
        .filter(|it| before.get(*it) != now.get(*it));
    changed.cloned().collect()
}
