//! Runs the shell commands that a case's author wrote, in the sandbox: those that prepare its
//! folder, and those that check it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::analysis::profile::tools;
use crate::base::config::{Home, Permissions};
use crate::base::disk::{self, Scratch};
use crate::base::failure::{Kind, Result};
use crate::base::sandbox;
use crate::base::text::excerpt;
use crate::runtime::Job;

const TIMEOUT: Duration = Duration::from_secs(120);
/// The shell's exit status for a program that it cannot find.
const NOT_FOUND: i32 = 127;

pub struct AuthorsShell {
    home: Home,
    root: PathBuf,
    skill_folder: PathBuf,
    is_denied: bool,
}

impl AuthorsShell {
    pub fn new(job: &Job, root: &Path, skill_folder: &Path) -> Self {
        let shell = tools::builtin("shell");
        Self {
            home: job.home.clone(),
            root: root.to_owned(),
            skill_folder: skill_folder.to_owned(),
            is_denied: shell.is_some_and(|it| job.denied.iter().any(|denial| denial.selects(it))),
        }
    }

    /// `input` is on its standard input, and in the file `$RESULT`. It is an error if the command
    /// could not be tried, as when a program is not installed.
    pub async fn run(&self, command: &str, folder: &Path, input: &str) -> Result<sandbox::Outcome> {
        if self.is_denied {
            return Err(Kind::Denied.because("the case needs the shell, which is denied here"));
        }
        let temp = Scratch::new()?;
        let input_file = temp.path().join("result.txt");
        disk::write_atomic(&input_file, input.as_bytes())?;
        let policy = sandbox::Policy {
            cwd: folder.to_owned(),
            read: vec![self.root.clone(), self.skill_folder.clone()],
            write: vec![folder.to_owned()],
            protect: Vec::new(),
            hide: Vec::new(),
            cache: temp.path().to_owned(),
            temp: temp.path().to_owned(),
            env: vec![
                ("RESULT", input_file.into()),
                ("SKILL_DIR", self.skill_folder.clone().into()),
            ],
            granted: Permissions::load(&self.home, &self.root)?,
        };
        let script = format!(
            "exec < \"$RESULT\"\n{}",
            self.with_skills_files(command, folder)
        );
        let outcome = sandbox::run(&script, &policy, TIMEOUT).await?;
        if outcome.exit_code == NOT_FOUND {
            let why = format!("a program is missing: {}", excerpt(&outcome.stderr, 200));
            return Err(Kind::Provider.because(why));
        }
        Ok(outcome)
    }

    /// Authors write `python scripts/check.py out.csv`, and mean the skill's own script. A bare
    /// name is left alone, since `test -f report.md` must not find the skill's template.
    fn with_skills_files(&self, command: &str, folder: &Path) -> String {
        let words = command.split(' ').map(|word| {
            let is_plain = word
                .chars()
                .all(|c| c.is_alphanumeric() || "/._-".contains(c));
            let is_skills = is_plain
                && Path::new(word).is_relative()
                && word.trim_start_matches("./").contains('/')
                && self.skill_folder.join(word).is_file()
                && !folder.join(word).exists();
            if is_skills {
                format!("\"$SKILL_DIR\"/{word}")
            } else {
                word.to_owned()
            }
        });
        words.collect::<Vec<_>>().join(" ")
    }
}
