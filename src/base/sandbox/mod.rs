//! Runs a shell command confined by the operating system.

mod hints;
#[cfg(target_os = "linux")]
mod mounts;
mod process;
#[cfg(target_os = "linux")]
mod supervisor;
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

pub use process::{ProcessTree, Supervised, detach};
pub use system::describe;

use crate::base::config::Permissions;
use crate::base::failure::{Failure, Kind, Result};

/// Past this, the middle of a command's output is left out.
const MAX_OUTPUT: usize = 4 << 20;
const PASSED: [&str; 7] = [
    "PATH",
    "LANG",
    "LC_ALL",
    "TZ",
    "USER",
    "JAVA_HOME",
    "PYENV_VERSION",
];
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
        self.read
            .iter()
            .chain(&self.granted.read)
            .chain(toolchains::readable())
            .cloned()
            .chain(certificates)
            .collect()
    }

    fn writable(&self) -> Vec<PathBuf> {
        self.write
            .iter()
            .chain([&self.cache, &self.temp])
            .cloned()
            .collect()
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

pub async fn run(script: &str, policy: &Policy, timeout: Duration) -> Result<Outcome> {
    std::fs::create_dir_all(&policy.cache)
        .map_err(|error| Failure::io("create", &policy.cache, &error))?;
    let shell = ["/bin/bash", "/usr/bin/bash", "/bin/sh"]
        .into_iter()
        .find(|shell| Path::new(shell).exists())
        .unwrap_or("sh");
    let cannot_start = |error| Failure::io("start", Path::new(shell), &error);
    let mut process = match system::confined(shell, policy) {
        Ok(process) => process,
        Err(_) if policy.granted.unsandboxed => Supervised::new(shell).map_err(cannot_start)?,
        Err(why) => {
            return Err(Kind::Denied.because(format!(
                "the shell has no sandbox here ({why}); --allow-unsandboxed runs it without one"
            )));
        }
    };
    let environment = policy.environment();
    process
        .command
        .args(["-c", script])
        .current_dir(&policy.cwd)
        .env_clear()
        .envs(&environment);
    process
        .command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let (mut child, tree) = process.spawn().map_err(cannot_start)?;
    let stdout = drain(child.stdout.take(), timeout);
    let stderr = drain(child.stderr.take(), timeout);
    let wait = async {
        let status = tokio::time::timeout(timeout, child.wait()).await;
        // What the command left running would hold its pipes open.
        drop(tree);
        status.ok()
    };
    let (status, stdout, mut stderr) = tokio::join!(wait, stdout, stderr);
    let exit_code = match status
        .transpose()
        .map_err(|error| Failure::io("wait for", Path::new(shell), &error))?
    {
        Some(status) => status.code().unwrap_or(137),
        None => {
            stderr += &format!("\n[killed after {} s]", timeout.as_secs_f32());
            124
        }
    };
    let evidence = if exit_code == 0 {
        stderr.clone()
    } else {
        format!("{stderr}\n{stdout}")
    };
    let hint = hints::grant_needed(script, &evidence, policy, &|name| {
        environment.contains_key(name)
    });
    Ok(Outcome {
        stdout,
        stderr,
        exit_code,
        hint,
    })
}

/// Reads a pipe to its end, keeping the start and the end of a flood.
async fn drain(pipe: Option<impl AsyncRead + Unpin>, timeout: Duration) -> String {
    let (Some(mut pipe), mut kept, mut dropped) = (pipe, Vec::new(), 0) else {
        return String::new();
    };
    let reading = async {
        while pipe
            .read_buf(&mut kept)
            .await
            .is_ok_and(|length| length > 0)
        {
            if kept.len() > MAX_OUTPUT {
                dropped += kept
                    .drain(MAX_OUTPUT / 4..kept.len() - MAX_OUTPUT / 4)
                    .len();
            }
        }
    };
    let _ = tokio::time::timeout(timeout + Duration::from_secs(1), reading).await;
    if dropped > 0 {
        kept.splice(
            MAX_OUTPUT / 4..MAX_OUTPUT / 4,
            format!("\n[{dropped} bytes left out]\n").into_bytes(),
        );
    }
    String::from_utf8_lossy(&kept).into_owned()
}
