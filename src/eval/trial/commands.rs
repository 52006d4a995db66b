//! Runs the shell commands that a case's author wrote, in the sandbox: those that prepare its
//! folder, and those that check it.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};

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

const SCRIPT_EXTENSIONS: [&str; 8] = ["py", "sh", "js", "mjs", "cjs", "ts", "rb", "pl"];

static RELATIVE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let parts = [
        // The start of a word, perhaps after a flag of `test`.
        r"(?<before>^|(?<test>-[efsx])?[\s<(])",
        r#"(?<open>["']?)"#,
        r"(?<path>[\w.-]+(?:/[\w.-]+)+)",
        r#"(?<close>["']?)"#,
    ];
    Regex::new(&parts.concat()).expect("the pattern is valid")
});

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

    /// Authors write `python scripts/check.py out.csv`, and mean the skill's own script. Only
    /// scripts and the tests' files are found so, or `test -f references/report.md` would pass on
    /// the skill's file where the run wrote none.
    fn with_skills_files(&self, command: &str, folder: &Path) -> String {
        let replace = |found: &Captures| {
            let path = &found["path"];
            let is_for_tests = path.trim_start_matches("./").starts_with("evals/");
            let extension = path.rsplit('.').next().unwrap_or_default();
            let is_run = SCRIPT_EXTENSIONS.contains(&extension) && found.name("test").is_none();
            let is_skills = (is_for_tests || is_run)
                && found["open"] == found["close"]
                && self.skill_folder.join(path).is_file()
                && !folder.join(path).exists();
            if is_skills {
                format!("{}\"$SKILL_DIR\"/{path}", &found["before"])
            } else {
                found[0].to_owned()
            }
        };
        RELATIVE_PATH.replace_all(command, replace).into_owned()
    }
}
