//! Works out, from a failed command's output, which permission it lacked.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::policy::Policy;
use super::{packages, system};
use crate::base::disk;

/// How much of the output is searched.
const MAX_SEARCHED: usize = 20_000;

/// What a write outside the writable folders fails with, where there is a mount namespace.
const READ_ONLY: &str = "read-only file system";
const NOT_PERMITTED: &str = "operation not permitted";
/// What common programs say, in lower case, when a file is refused.
const REFUSED_FILE: [&str; 4] = ["permission denied", "eacces", NOT_PERMITTED, READ_ONLY];
/// What they say when there is no network.
const NO_NETWORK: [&str; 16] = [
    "network is unreachable",
    "enetunreach",
    "resolve host",
    "name resolution",
    "name or service not known",
    "nodename nor servname",
    "dns error",
    "lookup address",
    "getaddrinfo",
    "eai_again",
    "couldn't connect",
    "failed to connect",
    "failed to establish",
    "urlopen error",
    "connect eperm",
    "unable to resolve",
];

/// What they say when nothing listens at a port.
const NO_SERVER: [&str; 3] = [
    "connection refused",
    "econnrefused",
    "err_connection_refused",
];
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// Signs that a socket was a local one.
const LOCAL_SOCKET: [&str; 5] = [
    "af_unix",
    ".sock",
    "forkserver",
    "multiprocessing",
    "unix socket",
];

/// A sentence for the agent on what the sandbox refused and how the user can grant it.
/// `environment` is the one that the script ran with.
pub fn grant_needed(
    script: &str,
    output: &str,
    policy: &Policy,
    environment: &BTreeMap<String, OsString>,
) -> Option<String> {
    let output = &output[..output.floor_char_boundary(MAX_SEARCHED)];
    let lowercase = output.to_lowercase();
    if !policy.granted.packages
        && let Some(name) = packages::missed_in(output)
    {
        return Some(format!(
            "the user has {name} installed outside the sandbox, and can grant it with --allow-packages"
        ));
    }
    let has_sockets = policy.granted.sockets || system::has_local_sockets();
    if !has_sockets && lowercase.contains(NOT_PERMITTED) && contains_any(&lowercase, &LOCAL_SOCKET)
    {
        return Some(
            "on this system the sandbox has no local sockets; the user can grant them with --allow-sockets".into(),
        );
    }
    if !policy.granted.net && missed_local_server(&lowercase) {
        return Some(
            "each command has a loopback of its own, so start a server in the command that uses it; \
             for one outside the sandbox, the user can grant --allow-net"
                .into(),
        );
    }
    if !policy.granted.net && lacked_network(&lowercase) {
        return Some("the sandbox has no network; the user can grant it with --allow-net".into());
    }
    let tried_to_write = lowercase.contains(READ_ONLY);
    if tried_to_write && lowercase.contains(".git") {
        return Some("the sandbox keeps .git read-only, except for a git step".into());
    }
    if let Some(path) = last_refused_path(output, policy) {
        let rule = "the sandbox writes only in the working folder and $TMPDIR";
        let shown = path.display();
        if path.exists() && !path.is_file() && !path.is_dir() {
            return Some(format!(
                "no grant opens {shown}: it is a device or another program's socket"
            ));
        }
        if !tried_to_write && path.exists() && !lies_in(&path, &policy.readable()) {
            return Some(format!(
                "{rule}; to read {shown}, the user can grant --allow-read {shown}"
            ));
        }
        return Some(format!(
            "{rule}, not {shown}; --cwd picks the working folder"
        ));
    }
    if output.trim().is_empty() {
        return None;
    }
    let name = withheld_variable(script, environment)
        .or_else(|| withheld_variable(output, environment))?;
    Some(format!(
        "the sandbox does not pass on {name}; the user can grant it with --allow-env {name}"
    ))
}

/// With no network, only the loopback can refuse a connection.
fn missed_local_server(lowercase: &str) -> bool {
    contains_any(lowercase, &NO_SERVER)
        || (contains_any(lowercase, &NO_NETWORK) && contains_any(lowercase, &LOOPBACK))
}

fn lacked_network(lowercase: &str) -> bool {
    let was_refused_a_socket = lowercase.contains("socket") && lowercase.contains(NOT_PERMITTED);
    was_refused_a_socket || contains_any(lowercase, &NO_NETWORK)
}

/// The last path outside the writable folders that stands in a line about a refusal.
fn last_refused_path(output: &str, policy: &Policy) -> Option<PathBuf> {
    let writable = policy.writable();
    for line in output.lines().rev() {
        if !contains_any(&line.to_lowercase(), &REFUSED_FILE) {
            continue;
        }
        let mut paths = paths_in(line, &policy.cwd).rev();
        if let Some(path) = paths.find(|path| !lies_in(path, &writable)) {
            return Some(path);
        }
    }
    None
}

/// Whether a line of output tells of a refused write, and names no place outside `cwd`. A command
/// that tries `/tmp` first, say, has lost nothing yet.
pub fn is_refused_write_in(cwd: &Path, line: &str) -> bool {
    contains_any(&line.to_lowercase(), &REFUSED_FILE)
        && paths_in(line, cwd).all(|path| path.starts_with(cwd))
}

pub fn is_read_only(line: &str) -> bool {
    line.to_lowercase().contains(READ_ONLY)
}

/// The words of a complaint that begin with a slash or a dot, made absolute.
fn paths_in<'a>(line: &'a str, cwd: &'a Path) -> impl DoubleEndedIterator<Item = PathBuf> + 'a {
    let is_separator = |c: char| c.is_whitespace() || "'\"`:,()‘’".contains(c);
    line.split(is_separator)
        .filter(|word| word.starts_with(['/', '.']) && word.len() > 1)
        .map(|word| disk::normalize(&cwd.join(word)))
        // The shell names itself at the start of its own complaints.
        .filter(|path| !path.ends_with("bin/bash") && !path.ends_with("bin/sh"))
}

/// The first word like `API_TOKEN` that is set for skilldeck, and was not passed to the script.
fn withheld_variable<'a>(text: &'a str, passed: &BTreeMap<String, OsString>) -> Option<&'a str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.contains('_') && !word.contains(char::is_lowercase))
        .find(|name| !passed.contains_key(*name) && std::env::var_os(name).is_some())
}

fn contains_any(text: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn lies_in(path: &Path, folders: &[PathBuf]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}
