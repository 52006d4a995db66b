//! A harness at work. Dropping it ends its whole process tree and removes its files.

use std::collections::{HashMap, VecDeque};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Split};
use tokio::process::{Child, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::stream::Reader;
use super::{Harness, HarnessEvent, HarnessKind, HarnessTask};
use crate::base::disk::{self, Scratch};
use crate::base::event::{Events, SpanKind, Speaker};
use crate::base::failure::{Failure, Kind, Result, cause};
use crate::base::sandbox::{ProcessTree, Supervised};
use crate::base::text::excerpt;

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

pub struct Process {
    _tree: ProcessTree,
    child: Child,
    lines: Split<BufReader<ChildStdout>>,
    stderr: JoinHandle<String>,
    reader: Reader,
    queue: VecDeque<HarnessEvent>,
    name: String,
    is_done: bool,
    has_exited: bool,
    /// Its stream has no known last event, so any output counts as a result.
    has_no_ending: bool,
    silence: Duration,
    _temp: Scratch,
}

/// A home folder with only the login in it.
fn stand_in_home(command: &mut Command, kept: &[&str], home: &Path) -> std::io::Result<()> {
    let moved = [
        (".codex/", "CODEX_HOME"),
        (".config/", "XDG_CONFIG_HOME"),
        (".local/share/", "XDG_DATA_HOME"),
        (".cache/", "XDG_CACHE_HOME"),
    ];
    for name in kept {
        let elsewhere = moved.iter().find_map(|(folder, variable)| {
            Some(Path::new(&std::env::var_os(variable)?).join(name.strip_prefix(folder)?))
        });
        let real = elsewhere.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(name));
        std::fs::create_dir_all(disk::parent(&home.join(name)))?;
        if real.exists() {
            #[cfg(unix)]
            std::os::unix::fs::symlink(real, home.join(name))?;
            #[cfg(not(unix))]
            let _ = std::fs::hard_link(real, home.join(name));
        }
    }
    HOME_VARIABLES
        .into_iter()
        .for_each(|name| _ = command.env_remove(name));
    command.env("HOME", home).env("USERPROFILE", home);
    Ok(())
}

impl Process {
    /// `silence` is the longest that it may say nothing.
    pub fn start(
        harness: &Harness,
        order: &HarnessTask,
        cwd: &Path,
        silence: Duration,
    ) -> Result<Self> {
        let temp = Scratch::new()?;
        let launch = harness.launch(order, cwd, temp.path());
        launch
            .files
            .iter()
            .try_for_each(|(path, text)| disk::write_atomic(Path::new(path), text.as_bytes()))?;
        let program = &launch.command[0];
        let absent = |error| {
            Kind::Provider.because(format!(
                "cannot start {program}: {}; is it installed, and on PATH?",
                cause(&error)
            ))
        };
        let mut process = Supervised::new(program).map_err(absent)?;
        process
            .command
            .args(&launch.command[1..])
            .envs(launch.env)
            .env("PWD", cwd)
            .current_dir(cwd)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if !launch.kept.is_empty() {
            stand_in_home(&mut process.command, launch.kept, &temp.path().join("home"))
                .map_err(|error| Failure::io("write in", temp.path(), &error))?;
        }
        let (mut child, tree) = process.spawn().map_err(absent)?;
        let pipes = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .zip(child.stderr.take());
        let ((mut stdin, stdout), mut stderr) =
            pipes.ok_or_else(|| Kind::Io.because("the harness has no pipes"))?;
        tokio::spawn(async move { stdin.write_all(launch.stdin.as_bytes()).await });
        let stderr = tokio::spawn(async move {
            let mut tail = Vec::new();
            while stderr
                .read_buf(&mut tail)
                .await
                .is_ok_and(|length| length > 0)
            {
                tail.drain(..tail.len().saturating_sub(600));
            }
            String::from_utf8_lossy(&tail).into_owned()
        });
        Ok(Self {
            _tree: tree,
            child,
            lines: BufReader::new(stdout).split(b'\n'),
            stderr,
            reader: Reader::new(harness.kind),
            queue: VecDeque::new(),
            name: harness.name.clone(),
            is_done: false,
            has_exited: false,
            has_no_ending: matches!(harness.kind, HarnessKind::Antigravity | HarnessKind::Other),
            silence,
            _temp: temp,
        })
    }

    fn failure(&self, why: &str) -> Failure {
        let is_login = ["login", "log in", "logged in", "auth", "401", "api key"]
            .iter()
            .any(|sign| why.to_lowercase().contains(sign));
        Kind::Provider.because(format!(
            "{} failed: {}{}",
            self.name,
            excerpt(why, 600),
            if is_login {
                "; start it once yourself, and log in"
            } else {
                ""
            }
        ))
    }

    /// `None` once it has ended well. It is safe to cancel.
    pub async fn next(&mut self) -> Result<Option<HarnessEvent>> {
        loop {
            match self.queue.pop_front() {
                Some(HarnessEvent::Failed(why)) => return Err(self.failure(&why)),
                Some(HarnessEvent::Done) => self.is_done = true,
                Some(said) => return Ok(Some(said)),
                None => {
                    let silent = |name: &str, silence: Duration| {
                        Kind::Provider.because(format!(
                            "{name} said nothing for {} s, and was stopped",
                            silence.as_secs()
                        ))
                    };
                    // What it left running may keep the pipe open.
                    let patience = if self.has_exited && self.is_done {
                        Duration::from_secs(1)
                    } else {
                        self.silence
                    };
                    let line = tokio::select! {
                        biased;
                        line = tokio::time::timeout(patience, self.lines.next_segment()) => line,
                        _ = self.child.wait(), if !self.has_exited => {
                            self.has_exited = true;
                            continue;
                        }
                    };
                    if line.is_err() && !self.has_exited {
                        return Err(silent(&self.name, self.silence));
                    }
                    if let Ok(Ok(Some(line))) = line {
                        self.is_done |= self.has_no_ending && !line.trim_ascii().is_empty();
                        self.queue
                            .extend(self.reader.line(String::from_utf8_lossy(&line).trim_end()));
                        continue;
                    }
                    let status = tokio::time::timeout(self.silence, self.child.wait())
                        .await
                        .map_err(|_| silent(&self.name, self.silence))?
                        .ok();
                    if self.is_done && status.is_some_and(|status| status.success()) {
                        return Ok(None);
                    }
                    let stderr = tokio::time::timeout(Duration::from_secs(1), &mut self.stderr)
                        .await
                        .ok()
                        .and_then(Result::ok)
                        .unwrap_or_default();
                    return Err(self.failure(&format!(
                        "it ended with no result ({}) {stderr}",
                        status.map(|status| status.to_string()).unwrap_or_default()
                    )));
                }
            }
        }
    }

    /// Shows all that it does, and gives its last words. `heard` gets each event, and can end the run.
    pub async fn follow(
        mut self,
        events: &Events,
        mut heard: impl FnMut(&HarnessEvent) -> std::ops::ControlFlow<()>,
    ) -> Result<String> {
        let (mut answer, mut calls) = (String::new(), HashMap::new());
        while let Some(said) = self.next().await?.filter(|said| heard(said).is_continue()) {
            match said {
                HarnessEvent::Call { id, name, args } => {
                    answer.clear();
                    calls.insert(id, events.begin(SpanKind::Tool, &name, &args));
                }
                HarnessEvent::Result { id, text, is_error } => {
                    calls.remove(&id).into_iter().for_each(|mut span| {
                        span.end(&if is_error {
                            Err(Kind::Threw.because(&text))
                        } else {
                            Ok(text.as_str().into())
                        })
                    })
                }
                HarnessEvent::Used(usage) => events.used(&format!("harness/{}", self.name), usage),
                other => answer += other.show(events),
            }
        }
        Ok(events.secrets().hide(&answer))
    }
}

impl HarnessEvent {
    /// Passes words on to the transcript, and gives those that are part of the answer.
    pub fn show(&self, events: &Events) -> &str {
        match self {
            Self::Text(text) => {
                events.say(Speaker::Model, text);
                return text;
            }
            Self::Thinking(text) => events.say(Speaker::Thinking, text),
            Self::Remark(text) => {
                events.say(Speaker::Notice, &excerpt(&events.secrets().hide(text), 300))
            }
            _ => {}
        }
        ""
    }
}
