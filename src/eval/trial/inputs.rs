//! The things that may have shaped a case's run, going by the calls that it made.
//!
//! A change in one of them only puts a recording in doubt; the replay then shows whether the model
//! would be sent anything new. So this errs towards naming a file.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::subject::TestSubject;
use crate::analysis::cases::{self, Case};
use crate::analysis::profile::tools;
use crate::analysis::skill::{Kind, Skill, directives};
use crate::base::disk;
use crate::base::sync::lock;
use crate::base::text::short_hash;
use crate::eval::plain_agent::SKILL_LOAD;
use crate::eval::{affected, recording};
use crate::model::replay::{Inputs, RecordedConversation};

const SKILL_MARK: &str = "{{skill}}";
const PROJECT_MARK: &str = "{{project}}";
/// Files for people, by how their names start. A run reads one only by naming it.
const FOR_PEOPLE: [&str; 6] = [
    "readme",
    "changelog",
    "license",
    "licence",
    "notice",
    "contributing",
];

pub struct RunInputs {
    subject: TestSubject,
    /// Those that do not depend on the calls.
    fixed: Inputs,
    /// A file is hashed once, so that an edit during the run is not taken for what the run read.
    hashes: Mutex<HashMap<PathBuf, String>>,
}

/// What a run's calls say about the files that it reached.
#[derive(Default)]
struct Reach {
    /// The arguments of every call, and the skill's load-time commands.
    text: String,
    /// A command ran, which can open files that it does not name.
    ran_commands: bool,
    /// The skills that were loaded or called.
    skills: Vec<Arc<Skill>>,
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
            fixed,
            hashes: Mutex::default(),
        }
    }

    /// Hashes the skill's own files now, before a live run can be overtaken by an edit.
    pub fn take_stock(&self) {
        for file in self.files_of(&self.subject.skill) {
            self.hash_of(&file);
        }
    }

    pub fn of(&self, conversations: &[RecordedConversation]) -> Inputs {
        let mut inputs = self.fixed.clone();
        if !self.subject.is_present {
            return inputs;
        }
        let folder = self.subject.skill.folder();
        for file in self.files_in_reach(&self.reach(conversations)) {
            let name = disk::slashed(&disk::relative(folder, &file));
            inputs.insert(name, self.hash_of(&file));
        }
        inputs
    }

    fn reach(&self, conversations: &[RecordedConversation]) -> Reach {
        let TestSubject {
            snapshot, skill, ..
        } = &self.subject;
        let mut reach = Reach::default();
        let turns = conversations.iter().flat_map(|it| &it.turns);
        for call in turns.flat_map(|turn| &turn.calls) {
            reach.text += &format!("{}\n", call.arguments);
            let name = match tools::own_name(&call.name) {
                SKILL_LOAD => call
                    .args()
                    .ok()
                    .and_then(|it| Some(it["skill"].as_str()?.to_owned())),
                "shell" => {
                    reach.ran_commands = true;
                    None
                }
                other => Some(other.to_owned()),
            };
            let bare_name = name.as_deref().and_then(|it| it.rsplit(':').next());
            reach
                .skills
                .extend(bare_name.and_then(|it| snapshot.named(it)).cloned());
        }
        for loaded in reach.skills.iter().chain([skill]) {
            for found in directives::find_load_commands(loaded.body()) {
                reach.text += &format!("{} {SKILL_MARK}\n", found.command);
                reach.ran_commands = true;
            }
        }
        reach
    }

    fn files_in_reach(&self, reach: &Reach) -> BTreeSet<PathBuf> {
        let TestSubject {
            snapshot, skill, ..
        } = &self.subject;
        let mut files = self.files_named_by_path(reach);
        for start in reach.skills.iter().chain([skill]) {
            for used in affected::dependencies(snapshot, start) {
                let is_subject = used.path == skill.path;
                // Code makes calls of its own, which no recording shows.
                let is_code = used.kind() == Kind::Code || used.compiled.is_some();
                if reach.text.is_empty() && !is_code && is_subject {
                    continue;
                }
                if !is_subject || reach.skills.iter().any(|it| it.path == used.path) {
                    files.insert(used.path.to_path_buf());
                }
                for outside in affected::outside_files(snapshot, &used) {
                    files.insert(disk::relative(snapshot.root(), &outside));
                }
                let mut own = self.files_of(&used);
                if is_code {
                    own.retain(|file| !is_for_people(file) || reach.names(file));
                } else {
                    self.keep_reached(&mut own, reach);
                }
                files.extend(own);
            }
        }
        files
    }

    fn keep_reached(&self, files: &mut Vec<PathBuf>, reach: &Reach) {
        let mut scripts = String::new();
        if reach.ran_commands {
            for script in files.iter().filter(|it| !is_prose(it) && reach.names(it)) {
                scripts += &self.subject.snapshot.read(script).unwrap_or_default();
            }
        }
        files.retain(|file| {
            let name = disk::file_name(file);
            if reach.names(file) || scripts.contains(&*name) {
                return true;
            }
            let could_be_opened = reach.ran_commands && !is_prose(file);
            !is_for_people(file) && (could_be_opened || reach.names_folder_of(file))
        });
    }

    /// The files anywhere in the project whose path stands in a call.
    fn files_named_by_path(&self, reach: &Reach) -> BTreeSet<PathBuf> {
        let TestSubject {
            snapshot, skill, ..
        } = &self.subject;
        let is_separator = |c: char| c.is_whitespace() || "\"'`\\;|&<>()=,".contains(c);
        let words: BTreeSet<_> = reach.text.split(is_separator).collect();
        let mut files = BTreeSet::new();
        for word in words.into_iter().filter(|word| word.contains(['/', '.'])) {
            let path = word
                .trim_start_matches(SKILL_MARK)
                .trim_start_matches(PROJECT_MARK);
            for base in [skill.folder(), Path::new("")] {
                let file = disk::normalize(&base.join(path.trim_start_matches('/')));
                if snapshot.has_file(&file) && !cases::is_test_file(skill, &file) {
                    files.insert(file);
                }
            }
        }
        files
    }

    fn files_of(&self, skill: &Skill) -> Vec<PathBuf> {
        let files = self.subject.snapshot.files_of(skill).into_iter();
        let counts = |file: &Arc<Path>| {
            let name = disk::slashed(&disk::relative(skill.folder(), file));
            !cases::is_test_file(skill, file) && !recording::is_litter(&name)
        };
        files.filter(counts).map(|it| it.to_path_buf()).collect()
    }

    fn hash_of(&self, file: &Path) -> String {
        let root = self.subject.snapshot.root();
        let mut hashes = lock(&self.hashes);
        let hash = hashes.entry(file.to_owned());
        hash.or_insert_with(|| recording::hash_of(&root.join(file)))
            .clone()
    }
}

impl Reach {
    fn names(&self, file: &Path) -> bool {
        self.text.contains(&*disk::file_name(file))
    }

    /// As a search or a wildcard does: `references/*`, but not `references/other.md`.
    fn names_folder_of(&self, file: &Path) -> bool {
        let above = disk::parent(file).iter().filter_map(|name| name.to_str());
        above.chain([SKILL_MARK, PROJECT_MARK]).any(|folder| {
            self.text.match_indices(folder).any(|(start, _)| {
                let after = self.text[start + folder.len()..].trim_start_matches('/');
                let follows_word = self.text[..start].ends_with(char::is_alphanumeric);
                !follows_word && !after.starts_with(|c: char| c.is_alphanumeric() || c == '.')
            })
        })
    }
}

fn is_prose(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "md" || it == "txt")
}

fn is_for_people(file: &Path) -> bool {
    let name = disk::file_name(file).to_lowercase();
    FOR_PEOPLE.iter().any(|start| name.starts_with(start))
}

/// The names of the inputs that differ, were added or are gone.
pub fn changed_between(before: &Inputs, now: &Inputs) -> Vec<String> {
    let names: BTreeSet<_> = before.keys().chain(now.keys()).collect();
    let changed = names
        .into_iter()
        .filter(|it| before.get(*it) != now.get(*it));
    changed.cloned().collect()
}
