//! The files that a run may have read, going by the calls that it made.
//!
//! A command can open any file, so this is a guess, and it errs towards naming one. It follows the
//! paths in calls and in the scripts that they run.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::subject::TestSubject;
use crate::analysis::cases;
use crate::analysis::profile::tools;
use crate::analysis::project::{Snapshot, is_within};
use crate::analysis::skill::{Kind, Skill, directives};
use crate::base::disk;
use crate::eval::affected;
use crate::eval::plain_agent::SKILL_LOAD;
use crate::model::Call;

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
/// With one of these, a command may read every file of a folder that it has only entered.
const SIGNS_OF_A_SEARCH: [&str; 5] = ["*", " -r", " -R", "find ", "rg "];
/// The most scripts that are read for the paths in them, and the most files taken from one folder.
const MAX_FOLLOWED: usize = 200;

pub struct Reach<'a> {
    snapshot: &'a Snapshot,
    skill: &'a Arc<Skill>,
    /// The paths that tools were given, and the words of commands.
    words: BTreeSet<String>,
    /// A command can open files that it does not name.
    ran_commands: bool,
    /// The skills that were loaded or called.
    other_skills: Vec<Arc<Skill>>,
}

impl<'a> Reach<'a> {
    /// `setup` holds the commands that prepared the run's folder.
    pub fn new<'c>(
        subject: &'a TestSubject,
        setup: &[String],
        calls: impl Iterator<Item = &'c Call>,
    ) -> Self {
        let mut reach = Self {
            snapshot: &subject.snapshot,
            skill: &subject.skill,
            words: BTreeSet::new(),
            ran_commands: false,
            other_skills: Vec::new(),
        };
        for call in calls {
            reach.add_call(call);
        }
        for loaded in reach.other_skills.clone().iter().chain([&subject.skill]) {
            for found in directives::find_load_commands(loaded.body()) {
                reach.add_command(found.command);
            }
        }
        for command in setup {
            reach.add_command(command);
        }
        reach
    }

    fn add_call(&mut self, call: &Call) {
        let args = call.args().unwrap_or_default();
        let text = |key| args.get(key).and_then(Value::as_str).unwrap_or_default();
        let name = match tools::own_name(&call.name) {
            SKILL_LOAD => text("skill").rsplit(':').next().unwrap_or_default(),
            "shell" => return self.add_command(text("command")),
            "file-write" | "file-edit" => {
                // It may be a script that is run later.
                self.words.extend(words_of(text("content")));
                return;
            }
            other => other,
        };
        let paths = ["path", "file_path", "pattern"].map(text);
        self.words.extend(paths.map(str::to_owned));
        self.other_skills.extend(self.snapshot.named(name).cloned());
    }

    fn add_command(&mut self, command: &str) {
        let command = &command
            .replace("${CLAUDE_SKILL_DIR}", SKILL_MARK)
            .replace("$CLAUDE_SKILL_DIR", SKILL_MARK);
        self.ran_commands = true;
        let is_search = SIGNS_OF_A_SEARCH.iter().any(|sign| command.contains(sign));
        let mut words = words_of(command);
        if !is_search {
            words.retain(|word| {
                !command.contains(&format!("cd {word}"))
                    && !command.contains(&format!("cd \"{word}"))
            });
        }
        self.words.extend(words);
    }

    pub fn files(&self) -> BTreeSet<PathBuf> {
        let mut files = BTreeSet::new();
        for word in &self.words {
            files.extend(self.files_meant_by(word, self.skill.folder()));
        }
        for start in self.other_skills.iter().chain([self.skill]) {
            for used in affected::dependencies(self.snapshot, start) {
                self.add_files_of(&used, &mut files);
            }
        }
        if self.ran_commands {
            self.follow_scripts(&mut files);
        }
        files
    }

    fn add_files_of(&self, used: &Skill, files: &mut BTreeSet<PathBuf>) {
        let was_called = self.other_skills.iter().any(|it| it.path == used.path);
        if used.path != self.skill.path || was_called {
            files.insert(used.path.to_path_buf());
        }
        for outside in affected::outside_files(self.snapshot, used) {
            files.insert(disk::relative(self.snapshot.root(), &outside));
        }
        // Code makes calls of its own, which no recording shows.
        let is_code = used.kind() == Kind::Code || used.compiled.is_some();
        for file in own_files(self.snapshot, used) {
            let name = disk::file_name(&file);
            let is_named = self.words.iter().any(|word| word.ends_with(&*name));
            let could_be_opened = is_code || (self.ran_commands && !is_prose(&file));
            if is_named || (could_be_opened && !is_for_people(&file)) {
                files.insert(file);
            }
        }
    }

    /// Adds what the scripts among these files name, and so on. A script that names a folder of its
    /// skill, as in `templates/$1.md`, may read all of it.
    fn follow_scripts(&self, files: &mut BTreeSet<PathBuf>) {
        let mut pending: Vec<_> = files.iter().filter(|it| is_script(it)).cloned().collect();
        for _ in 0..MAX_FOLLOWED {
            let Some(script) = pending.pop() else {
                return;
            };
            let text = self.snapshot.read(&script).unwrap_or_default();
            let owner = self.snapshot.skill_of(&script).unwrap_or(self.skill);
            let mut named = Vec::new();
            for word in words_of(&text)
                .iter()
                .filter(|it| it.contains(char::is_alphanumeric))
            {
                named.extend(self.files_meant_by(word, disk::parent(&script)));
            }
            for file in own_files(self.snapshot, owner)
                .into_iter()
                .filter(|it| is_prose(it))
            {
                let relative = disk::relative(owner.folder(), &file);
                if relative
                    .iter()
                    .any(|name| text.contains(&*name.to_string_lossy()))
                {
                    named.push(file);
                }
            }
            for file in named {
                if files.insert(file.clone()) && is_script(&file) {
                    pending.push(file);
                }
            }
        }
    }

    /// The file with this path, or those in the folder or under the wildcard that it names.
    fn files_meant_by(&self, word: &str, near: &Path) -> Vec<PathBuf> {
        let (bases, path) = match (
            word.strip_prefix(SKILL_MARK),
            word.strip_prefix(PROJECT_MARK),
        ) {
            (Some(rest), _) => (vec![self.skill.folder()], rest),
            (_, Some(rest)) => (vec![Path::new("")], rest),
            // Bare, these mean the folder that the case runs in.
            _ if !word.contains(char::is_alphanumeric) => return Vec::new(),
            _ => (vec![near, self.skill.folder(), Path::new("")], word),
        };
        let whole = Path::new(path.trim_start_matches('/'));
        let fixed: PathBuf = whole
            .iter()
            .take_while(|it| !it.to_string_lossy().contains(['*', '?']))
            .collect();
        if fixed.as_os_str().is_empty() && bases.len() > 1 {
            return Vec::new();
        }
        let mut files = Vec::new();
        for base in bases {
            let place = disk::normalize(&base.join(&fixed));
            // A file that git ignores is not in the snapshot, and can be read all the same.
            let is_file =
                is_within(&place, Path::new("")) && self.snapshot.root().join(&place).is_file();
            if is_file || self.snapshot.has_file(&place) {
                files.push(place);
            } else if word.contains('/') || base == self.skill.folder() || self.words.contains(word)
            {
                let within = self
                    .snapshot
                    .files_within(&place)
                    .filter(|it| self.counts(it));
                files.extend(within.take(MAX_FOLLOWED).map(|it| it.to_path_buf()));
            }
        }
        files.retain(|file| !cases::is_recording(file));
        files
    }

    /// Among the files of a folder that is read whole.
    fn counts(&self, file: &Path) -> bool {
        let is_test = self
            .snapshot
            .skill_of(file)
            .is_some_and(|it| cases::is_test_file(it, file));
        !is_test && !is_for_people(file) && !is_litter(file) && *file != *self.skill.path
    }
}

/// A skill's references and scripts.
pub fn own_files(snapshot: &Snapshot, skill: &Skill) -> Vec<PathBuf> {
    let mut files = snapshot.files_of(skill);
    files.retain(|file| !cases::is_test_file(skill, file) && !is_litter(file));
    files.iter().map(|it| it.to_path_buf()).collect()
}

/// Split at spaces and punctuation, and also as a shell would, which keeps a quoted path whole.
fn words_of(text: &str) -> BTreeSet<String> {
    const MAX_PATH_BYTES: usize = 300;
    let is_separator = |c: char| c.is_whitespace() || "\"'`\\;|&<>()=,:".contains(c);
    let mut words: BTreeSet<_> = text.split(is_separator).map(str::to_owned).collect();
    words.extend(text.lines().flat_map(shlex::split).flatten());
    let after_variables: Vec<_> = words.iter().filter_map(|it| without_variable(it)).collect();
    words.extend(after_variables);
    words.retain(|word| !word.is_empty() && word.len() <= MAX_PATH_BYTES);
    words
}

/// The rest of a path that starts with a variable: `lib/a.sh` of `$HERE/lib/a.sh`.
fn without_variable(word: &str) -> Option<String> {
    Some(word.strip_prefix('$')?.split_once('/')?.1.to_owned())
}

fn is_prose(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "md" || it == "txt")
}

fn is_script(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default().to_string_lossy();
    [
        "", "sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "ps1",
    ]
    .contains(&&*extension)
        && !is_for_people(file)
}

fn is_for_people(file: &Path) -> bool {
    let name = disk::file_name(file).to_lowercase();
    let is_text = is_prose(file) || file.extension().is_none();
    is_text && FOR_PEOPLE.iter().any(|start| name.starts_with(start))
}

/// These differ from one machine to the next.
fn is_litter(file: &Path) -> bool {
    let is_cache = file.iter().any(|name| name == "__pycache__");
    let name = disk::file_name(file);
    is_cache || name.ends_with('~') || matches!(&*name, ".DS_Store" | "Thumbs.db")
}
