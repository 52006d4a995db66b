//! From a failed command's words to the grant that it lacked.

use std::path::Path;

use super::Policy;

/// What a write outside the writable folders fails with, where there is a mount namespace.
const READ_ONLY: &str = "read-only file system";
const NO_NETWORK: [&str; 14] = [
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

pub fn grant_needed(
    script: &str,
    output: &str,
    policy: &Policy,
    is_passed: &dyn Fn(&str) -> bool,
) -> Option<String> {
    let output = &output[..output.floor_char_boundary(20_000)];
    let lower = output.to_lowercase();
    let refuses_a_socket = lower.contains("socket") && lower.contains("operation not permitted");
    if !policy.granted.net
        && (refuses_a_socket || NO_NETWORK.iter().any(|words| lower.contains(words)))
    {
        return Some("the sandbox has no network; the user can grant it with --allow-net".into());
    }
    if lower.contains(READ_ONLY) && lower.contains(".git") {
        return Some("the sandbox keeps .git read-only, except for a git step".into());
    }
    let refusals = output.lines().filter(|line| {
        [
            "permission denied",
            "eacces",
            "operation not permitted",
            READ_ONLY,
        ]
        .iter()
        .any(|words| line.to_lowercase().contains(words))
    });
    let words = refusals
        .flat_map(|line| line.split(|c: char| c.is_whitespace() || "'\"`:,()‘’".contains(c)));
    let (readable, writable) = (policy.readable(), policy.writable());
    let inside = |path: &Path, folders: &[std::path::PathBuf]| {
        folders.iter().any(|folder| path.starts_with(folder))
    };
    let paths = words
        .filter(|word| word.starts_with(['/', '.']) && word.len() > 1)
        .map(|word| crate::base::disk::normalize(&policy.cwd.join(word)));
    // The shell names itself at the start of its own complaints.
    if let Some(path) = paths.rev().find(|path| {
        !inside(path, &writable) && !path.ends_with("bin/bash") && !path.ends_with("bin/sh")
    }) {
        let only_here = "the sandbox writes only in the working folder and $TMPDIR";
        return Some(
            match path.exists() && !inside(&path, &readable) && !lower.contains(READ_ONLY) {
                true => format!(
                    "{only_here}; to read {0}, the user can grant --allow-read {0}",
                    path.display()
                ),
                false => format!(
                    "{only_here}, not {}; --cwd picks the working folder",
                    path.display()
                ),
            },
        );
    }
    let names = [script, output]
        .into_iter()
        .flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let mut withheld = names.filter(|name| {
        !output.trim().is_empty()
            && name.contains('_')
            && !name.contains(char::is_lowercase)
            && !is_passed(name)
    });
    withheld
        .find(|name| std::env::var_os(name).is_some())
        .map(|name| {
            format!(
                "the sandbox does not pass on {name}; the user can grant it with --allow-env {name}"
            )
        })
}
