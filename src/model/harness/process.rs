//! A harness at work. Dropping it ends its whole process tree and removes its files.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, fs, io};

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Split};
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tracing::debug;

use super::adapters::{LineReader, Support};
use super::{Harness, HarnessEvent, HarnessTask};
use crate::base::disk::{self, Scratch};
use crate::base::failure::{Failure, Kind, Result, cause};
use crate::base::sandbox::{ProcessTree, Supervised};
use crate::base::text::excerpt;
use crate::model::MAX_RESPONSE_BYTES;
use crate::model::http::is_out_of_money;

/// These would lead a harness back to the user's own folders.
const HOME_VARIABLES: [&str; 7] = [
    "CODEX_HOME",
    "GEMINI_CLI_HOME",
    "OPENCODE_CONFIG_DIR",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
];

/// Folders in the home folder, each with the variable by which a user can move it.
const MOVABLE_FOLDERS: [(&str, &str); 4] = [
    (".codex/", "CODEX_HOME"),
    (".config/", "XDG_CONFIG_HOME"),
    (".local/share/", "XDG_DATA_HOME"),
    (".cache/", "XDG_CACHE_HOME"),
];

/// How much of a harness's own words an error quotes.
const MAX_QUOTE_LENGTH: usize = 600;
/// How long a pipe is read after the harness has ended. What it left running may hold it open.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Process {
    _tree: ProcessTree,
    child: Child,
    lines: Split<BufReader<ChildStdout>>,
    stderr_tail: JoinHandle<String>,
    read_line: LineReader,
    /// Events that were read, and not yet handed out.
    queue: VecDeque<HarnessEvent>,
    name: String,
    support: Support,
    /// Its output has shown a result.
    is_done: bool,
    has_exited: bool,
    /// The longest that it may say nothing.
    silence: Duration,
    started: Instant,
    _temp: Scratch,
}

impl Process {
    pub fn start(
        harness: &Harness,
        task: &HarnessTask,
        cwd: &Path,
        silence: Duration,
    ) -> Result<Self> {
        let temp = Scratch::new()?;
        let launch = harness.launch(task, cwd, temp.path());
        for (path, text) in &launch.files {
            disk::write_atomic(Path::new(path), text.as_bytes())?;
        }

        let program = &launch.command[0];
        let mut process =
            Supervised::new(program).map_err(|error| cannot_start(program, &error))?;
        process
            .command
            .args(&launch.command[1..])
            .envs(launch.env)
            .env("PWD", cwd)
            .current_dir(cwd)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let login_files = harness.adapter.login_files;
        if task.is_isolated && !login_files.is_empty() {
            use_scratch_home(&mut process.command, login_files, &temp.path().join("home"))
                .map_err(|error| Failure::io("write in", temp.path(), &error))?;
        }
        let (mut child, tree) = process
            .spawn()
            .map_err(|error| cannot_start(program, &error))?;
        debug!(
            harness = harness.name,
            pid = child.id(),
            is_isolated = task.is_isolated,
            "harness started"
        );

        let no_pipes = || Kind::Io.because("the harness has no pipes");
        let mut stdin = child.stdin.take().ok_or_else(no_pipes)?;
        let stdout = child.stdout.take().ok_or_else(no_pipes)?;
        let stderr = child.stderr.take().ok_or_else(no_pipes)?;
        tokio::spawn(async move { stdin.write_all(launch.stdin.as_bytes()).await });
        Ok(Self {
            _tree: tree,
            child,
            lines: BufReader::new(stdout).split(b'\n'),
            stderr_tail: tokio::spawn(read_tail(stderr)),
            read_line: (harness.adapter.reader)(),
            queue: VecDeque::new(),
            name: harness.name.clone(),
            support: harness.adapter.support,
            is_done: false,
            has_exited: false,
            silence,
            started: Instant::now(),
            _temp: temp,
        })
    }

    /// `None` once it has ended well. Dropping the future loses no event.
    pub async fn next(&mut self) -> Result<Option<HarnessEvent>> {
        loop {
            match self.queue.pop_front() {
                Some(HarnessEvent::Failed(why)) => return Err(self.failure(&why)),
                Some(HarnessEvent::Done) => self.is_done = true,
                Some(event) => return Ok(Some(event)),
                None => {
                    let Some(line) = self.next_line().await? else {
                        self.wait_for_exit().await?;
                        return Ok(None);
                    };
                    self.queue_events(&line);
                }
            }
        }
    }

    /// `None` at the end of its output.
    async fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            let has_ended = self.has_exited && self.is_done;
            let patience = if has_ended {
                DRAIN_TIMEOUT
            } else {
                self.silence
            };
            let line = tokio::select! {
                biased;
                line = timeout(patience, self.lines.next_segment()) => line,
                _ = self.child.wait(), if !self.has_exited => {
                    self.has_exited = true;
                    continue;
                }
            };
            return match line {
                Ok(Ok(line)) => Ok(line),
                Err(_) if !self.has_exited => Err(self.timed_out()),
                Ok(Err(_)) | Err(_) => Ok(None),
            };
        }
    }

    fn queue_events(&mut self, line: &[u8]) {
        if self.support == Support::PromptOnly && !line.trim_ascii().is_empty() {
            self.is_done = true;
        }
        let line = String::from_utf8_lossy(line);
        self.queue.extend((self.read_line)(line.trim_end()));
    }

    /// Fails unless it gave a result and exits with success.
    async fn wait_for_exit(&mut self) -> Result<()> {
        let Ok(status) = timeout(self.silence, self.child.wait()).await else {
            return Err(self.timed_out());
        };
        let status = status.ok();
        if self.is_done && status.is_some_and(|status| status.success()) {
            return Ok(());
        }
        let status = status.map(|status| status.to_string()).unwrap_or_default();
        let stderr = match timeout(DRAIN_TIMEOUT, &mut self.stderr_tail).await {
            Ok(Ok(tail)) => tail,
            _ => String::new(),
        };
        Err(self.failure(&format!("it ended with no result ({status}) {stderr}")))
    }

    fn timed_out(&self) -> Failure {
        let seconds = self.silence.as_secs();
        Kind::Provider.because(format!(
            "{} said nothing for {seconds} s, and was stopped",
            self.name
        ))
    }

    fn failure(&self, why: &str) -> Failure {
        const LOGIN_WORDS: [&str; 6] = ["login", "log in", "logged in", "auth", "401", "api key"];
        let mut message = format!("{} failed: {}", self.name, excerpt(why, MAX_QUOTE_LENGTH));
        let why = why.to_lowercase();
        if LOGIN_WORDS.iter().any(|word| why.contains(word)) {
            message += "; start it once yourself, and log in";
        }
        Kind::Provider.because(message)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let harness = &self.name;
        let elapsed = self.started.elapsed();
        match self.child.try_wait() {
            Ok(Some(status)) => debug!(harness, code = status.code(), ?elapsed, "harness exited"),
            _ => debug!(harness, ?elapsed, "harness stopped"),
        }
    }
}

fn cannot_start(program: &str, error: &io::Error) -> Failure {
    let why = cause(error);
    Kind::Provider.because(format!(
        "cannot start {program}: {why}; is it installed, and on PATH?"
    ))
}

pub fn too_much_output(harness: &Harness) -> Failure {
    let mib = MAX_RESPONSE_BYTES >> 20;
    Kind::Provider.because(format!(
        "{} went on past {mib} MiB, and was stopped",
        harness.name
    ))
}

/// Whether every other run would fail alike: the program is missing, or its login or its quota is.
pub fn is_permanent(failure: &Failure) -> bool {
    const PHRASES: [&str; 9] = [
        "not logged in",
        "/login",
        "invalid api key",
        "api key not valid",
        "authentication",
        "unauthorized",
        "error: 401",
        "status 401",
        "model_not_found",
    ];
    let message = failure.message.to_lowercase();
    message.starts_with("cannot start")
        || PHRASES.iter().any(|phrase| message.contains(phrase))
        || is_out_of_money(&message)
}

/// Reads to the end, so that the harness never blocks on a full pipe.
async fn read_tail(mut stderr: ChildStderr) -> String {
    let mut tail = Vec::new();
    while let Ok(1..) = stderr.read_buf(&mut tail).await {
        tail.drain(..tail.len().saturating_sub(MAX_QUOTE_LENGTH));
    }
    String::from_utf8_lossy(&tail).into_owned()
}

/// Gives the command a home folder that holds only links to the user's login.
fn use_scratch_home(command: &mut Command, login_files: &[&str], home: &Path) -> io::Result<()> {
    for name in login_files {
        let original = in_real_home(name);
        let link = home.join(name);
        fs::create_dir_all(disk::parent(&link))?;
        if original.exists() {
            #[cfg(unix)]
            std::os::unix::fs::symlink(original, link)?;
            #[cfg(not(unix))]
            let _ = fs::hard_link(original, link);
        }
    }
    for variable in HOME_VARIABLES {
        command.env_remove(variable);
    }
    command.env("HOME", home).env("USERPROFILE", home);
    Ok(())
}

fn in_real_home(name: &str) -> PathBuf {
    for (folder, variable) in MOVABLE_FOLDERS {
        if let Some(rest) = name.strip_prefix(folder)
            && let Some(moved) = env::var_os(variable)
        {
            return Path::new(&moved).join(rest);
        }
    }
    env::home_dir().unwrap_or_default().join(name)
}
