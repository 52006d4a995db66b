//! Runs a shell command confined by the operating system.

mod hints;
#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(not(target_os = "linux"))]
#[path = "seatbelt.rs"]
mod system;
mod toolchains;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

pub use system::describe;

use crate::config::Permissions;
use crate::failure::{Failure, Kind, Result};

/// Past this, the middle of a command's output is left out.
const MAX_OUTPUT: usize = 4 << 20;
const PASSED: [&str; 7] = ["PATH", "LANG", "LC_ALL", "TZ", "USER", "JAVA_HOME", "PYENV_VERSION"];
const PASSED_WITH_NETWORK: [&str; 13] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
];

/// What a confined process can reach, besides the system and the toolchains.
pub struct Policy {
    pub cwd: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Stay read-only although they lie in a writable folder.
    pub protect: Vec<PathBuf>,
    /// Read as empty although they lie in a readable folder.
    pub hide: Vec<PathBuf>,
    /// Stands in for the home folder, and lasts from one command to the next.
    pub cache: PathBuf,
    pub temp: PathBuf,
    pub env: Vec<(&'static str, OsString)>,
    pub granted: Permissions,
}

#[derive(Serialize)]
pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Policy {
    fn readable(&self) -> Vec<PathBuf> {
        let certificates = PASSED_WITH_NETWORK
            .iter()
            .filter(|_| self.granted.net)
            .filter_map(std::env::var_os)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute());
        self.read.iter().chain(&self.granted.read).chain(toolchains::readable()).cloned().chain(certificates).collect()
    }

    fn writable(&self) -> Vec<PathBuf> {
        self.write.iter().chain([&self.cache, &self.temp]).cloned().collect()
    }

    fn environment(&self) -> BTreeMap<String, OsString> {
        let own = [
            ("HOME", self.cache.clone().into()),
            ("TMPDIR", self.temp.clone().into()),
            ("TERM", "dumb".into()),
            ("PYTHONDONTWRITEBYTECODE", "1".into()),
        ];
        let names = PASSED
            .into_iter()
            .chain(PASSED_WITH_NETWORK.into_iter().filter(|_| self.granted.net))
            .chain(self.granted.env.iter().map(String::as_str));
        let passed = names.filter_map(|name| Some((name.to_owned(), std::env::var_os(name)?)));
        own.into_iter()
            .chain(self.env.clone())
            .chain(toolchains::variables())
            .map(|(name, value)| (name.to_owned(), value))
            .chain(passed)
            .collect()
    }
}

/// Ends a child and all that it started, when dropped.
pub struct ProcessGroup(pub Option<u32>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(leader) = self.0.and_then(|id| i32::try_from(id).ok()) {
            // SAFETY: `killpg` takes no pointers.
            unsafe { libc::killpg(leader, libc::SIGKILL) };
        }
    }
}

/// Like [`ProcessGroup`], for a program outside the sandbox, whose children may start groups of their own.
pub struct ProcessTree(pub Option<u32>);

impl Drop for ProcessTree {
    fn drop(&mut self) {
        let parent_of = |entry: std::fs::DirEntry| {
            let stat = std::fs::read_to_string(entry.path().join("stat")).ok()?;
            Some((
                entry.file_name().to_str()?.parse::<u32>().ok()?,
                stat.rsplit(')').next()?.split_whitespace().nth(1)?.parse::<u32>().ok()?,
            ))
        };
        let (mut parents, mut doomed): (Vec<_>, Vec<_>) = (
            std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent_of).collect(),
            self.0.into_iter().collect(),
        );
        while let Some(leader) = doomed.pop() {
            doomed.extend(parents.extract_if(.., |(_, parent)| *parent == leader).map(|(child, _)| child));
            drop(ProcessGroup(Some(leader)));
        }
    }
}

/// Makes the command lead a session of its own: it has no terminal to type into, and can be ended whole.
pub fn detach(command: &mut Command) {
    command.kill_on_drop(true);
    #[cfg(unix)]
    // SAFETY: both calls are async-signal-safe.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

pub async fn run(script: &str, policy: &Policy, timeout: Duration) -> Result<Outcome> {
    std::fs::create_dir_all(&policy.cache).map_err(|error| Failure::io("create", &policy.cache, &error))?;
    let shell =
        ["/bin/bash", "/usr/bin/bash", "/bin/sh"].into_iter().find(|shell| Path::new(shell).exists()).unwrap_or("sh");
    let mut command = match system::confined(shell, policy) {
        Ok(command) => command,
        Err(_) if policy.granted.unsandboxed => {
            let mut command = Command::new(shell);
            detach(&mut command);
            command
        }
        Err(why) => {
            return Err(Kind::Denied
                .because(format!("the shell has no sandbox here ({why}); --allow-unsandboxed runs it without one")));
        }
    };
    let environment = policy.environment();
    command.args(["-c", script]).current_dir(&policy.cwd).env_clear().envs(&environment);
    let mut child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|error| Failure::io("start", Path::new(shell), &error))?;
    let (group, pipes) = (ProcessGroup(child.id()), (child.stdout.take(), child.stderr.take()));
    let wait = async {
        let status = tokio::time::timeout(timeout, child.wait()).await;
        // What the command left running would hold its pipes open.
        drop(group);
        status.ok()
    };
    let (status, stdout, mut stderr) = tokio::join!(wait, drain(pipes.0, timeout), drain(pipes.1, timeout));
    let exit_code = match status.transpose().map_err(|error| Failure::io("wait for", Path::new(shell), &error))? {
        Some(status) => status.code().unwrap_or(137),
        None => {
            stderr += &format!("\n[killed after {} s]", timeout.as_secs_f32());
            124
        }
    };
    let evidence = if exit_code == 0 { stderr.clone() } else { format!("{stderr}\n{stdout}") };
    let hint = hints::grant_needed(script, &evidence, policy, &|name| environment.contains_key(name));
    Ok(Outcome { stdout, stderr, exit_code, hint })
}

/// Reads a pipe to its end, keeping the start and the end of a flood.
async fn drain(pipe: Option<impl AsyncRead + Unpin>, timeout: Duration) -> String {
    let (Some(mut pipe), mut kept, mut dropped) = (pipe, Vec::new(), 0) else { return String::new() };
    let reading = async {
        while pipe.read_buf(&mut kept).await.is_ok_and(|length| length > 0) {
            if kept.len() > MAX_OUTPUT {
                dropped += kept.drain(MAX_OUTPUT / 4..kept.len() - MAX_OUTPUT / 4).len();
            }
        }
    };
    let _ = tokio::time::timeout(timeout + Duration::from_secs(1), reading).await;
    if dropped > 0 {
        kept.splice(MAX_OUTPUT / 4..MAX_OUTPUT / 4, format!("\n[{dropped} bytes left out]\n").into_bytes());
    }
    String::from_utf8_lossy(&kept).into_owned()
}
