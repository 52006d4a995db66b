//! Runs one script under a policy, and collects what it printed.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde::Serialize;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Child;

use super::policy::Policy;
use super::process::{ProcessTree, Supervised};
use super::{hints, system};
use crate::base::failure::{Failure, Kind, Result};

/// Past this, the middle of a command's output is left out.
const MAX_OUTPUT: usize = 4 << 20;
/// How much of the start, and of the end, is then kept.
const KEPT_END: usize = MAX_OUTPUT / 4;
/// How long past a command's time limit its pipes are still read.
const PIPE_GRACE: Duration = Duration::from_secs(1);

/// As the `timeout` program exits.
const EXIT_TIMED_OUT: i32 = 124;
/// As a shell reports SIGKILL. It stands for any signal.
const EXIT_KILLED: i32 = 137;
const EXIT_NOT_EXECUTABLE: i32 = 126;

/// How a script ended. It serializes as the shell tool's result.
#[derive(Serialize)]
pub struct Outcome {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: i32,
    /// The permission that the script seems to have lacked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Outcome {
    /// The script's complaint, if it could not write in its working folder.
    pub fn refused_write_in(&self, cwd: &Path) -> Option<&str> {
        // With these, "permission denied" is seldom about a write.
        if [0, EXIT_NOT_EXECUTABLE].contains(&self.exit_code) {
            let mut lines = self.stderr.lines();
            return lines
                .find(|line| hints::is_read_only(line) && hints::is_refused_write_in(cwd, line));
        }
        let mut lines = self.stderr.lines().chain(self.stdout.lines());
        lines.find(|line| hints::is_refused_write_in(cwd, line))
    }
}

/// Runs the script with bash, or else sh. A script that fails or runs out of time is no error.
pub async fn run(script: &str, policy: &Policy, timeout: Duration) -> Result<Outcome> {
    std::fs::create_dir_all(&policy.cache)
        .map_err(|error| Failure::io("create", &policy.cache, &error))?;
    let shell = &find_shell()?;
    let environment = policy.environment();
    let mut process = confine(shell, policy)?;
    process
        .command
        .args(["-c", script])
        .current_dir(&policy.cwd)
        .env_clear()
        .envs(&environment)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());

    let started = Instant::now();
    let (child, tree) = process
        .spawn()
        .map_err(|error| Failure::io("start", shell, &error))?;
    let pid = child.id();
    tracing::debug!(pid, cwd = ?policy.cwd, network = policy.granted.net, "started a shell");
    let mut outcome = wait_for(child, tree, timeout)
        .await
        .map_err(|error| Failure::io("wait for", shell, &error))?;
    let ms = started.elapsed().as_millis();
    tracing::debug!(pid, exit_code = outcome.exit_code, ms, "the shell ended");

    // The standard output of a script that went well may quote any error.
    let mut complaints = outcome.stderr.clone();
    if outcome.exit_code != 0 {
        complaints.push('\n');
        complaints.push_str(&outcome.stdout);
    }
    outcome.hint = hints::grant_needed(script, &complaints, policy, &environment);
    Ok(outcome)
}

#[cfg(not(windows))]
fn find_shell() -> Result<PathBuf> {
    let shells = ["/bin/bash", "/usr/bin/bash", "/bin/sh"].map(PathBuf::from);
    let found = shells.into_iter().find(|shell| shell.exists());
    Ok(found.unwrap_or_else(|| "sh".into()))
}

/// The bash of Git for Windows, as Claude Code uses. The one on PATH is often WSL's, which runs in
/// another system.
#[cfg(windows)]
fn find_shell() -> Result<PathBuf> {
    let git = crate::base::disk::find_program("git").unwrap_or_default();
    // git is in `cmd`, `bin` or `mingw64\bin` of the installation.
    let installations = git.ancestors().skip(2).take(2);
    let mut shells = installations.map(|folder| folder.join("bin").join("bash.exe"));
    shells.find(|shell| shell.is_file()).ok_or_else(|| {
        Kind::Io.because("the shell needs the bash of Git for Windows; put its git on PATH")
    })
}

/// The shell in the sandbox, or without one if there is none and the user has allowed that.
fn confine(shell: &Path, policy: &Policy) -> Result<Supervised> {
    let why = match system::confined(shell, policy) {
        Ok(process) => return Ok(process),
        Err(why) => why,
    };
    if !policy.granted.unsandboxed {
        return Err(Kind::Denied.because(format!(
            "the shell has no sandbox here ({why}); --allow-unsandboxed runs it without one"
        )));
    }
    tracing::debug!(why, "the shell runs without a sandbox");
    Supervised::new(shell).map_err(|error| Failure::io("start", shell, &error))
}

async fn wait_for(
    mut child: Child,
    tree: ProcessTree,
    timeout: Duration,
) -> std::io::Result<Outcome> {
    let stdout = read_output(child.stdout.take(), timeout);
    let stderr = read_output(child.stderr.take(), timeout);
    let exit = async {
        let status = tokio::time::timeout(timeout, child.wait()).await;
        // What the command left running would hold its pipes open.
        drop(tree);
        status
    };
    let (status, stdout, mut stderr) = tokio::join!(exit, stdout, stderr);
    let exit_code = match status {
        Ok(status) => status?.code().unwrap_or(EXIT_KILLED),
        Err(_elapsed) => {
            stderr += &format!("\n[killed after {} s]", timeout.as_secs_f32());
            EXIT_TIMED_OUT
        }
    };
    Ok(Outcome {
        stdout,
        stderr,
        exit_code,
        hint: None,
    })
}

/// Reads a pipe to its end. Of a very long output, it keeps the start and the end.
async fn read_output(pipe: Option<impl AsyncRead + Unpin>, timeout: Duration) -> String {
    let Some(mut pipe) = pipe else {
        return String::new();
    };
    let mut kept = Vec::new();
    let mut left_out = 0;
    let reading = async {
        while let Ok(1..) = pipe.read_buf(&mut kept).await {
            if kept.len() > MAX_OUTPUT {
                let middle = KEPT_END..kept.len() - KEPT_END;
                left_out += middle.len();
                kept.drain(middle);
            }
        }
    };
    let _ = tokio::time::timeout(timeout + PIPE_GRACE, reading).await;
    if left_out > 0 {
        let notice = format!("\n[{left_out} bytes left out]\n");
        kept.splice(KEPT_END..KEPT_END, notice.into_bytes());
    }
    String::from_utf8_lossy(&kept).into_owned()
}
