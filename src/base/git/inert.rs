//! The options that stop git from running a program that a repository's config or attributes name.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.autocrlf=false",
    "protocol.ext.allow=never",
    "submodule.recurse=false",
];

/// A pre-commit hook sets the first three, which would point every call at its own repository. The
/// last would make `git config` list another config than the one that applies.
const REDIRECTING_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG"];

/// A git command, still without its subcommand. It runs git once, to read the config.
pub fn command(folder: &Path) -> Command {
    let mut command = with_fixed_settings(folder);
    // No switch turns off all filters, or all hooks that a config defines. Each is turned off by
    // its name.
    for key in filter_and_hook_keys(folder) {
        let Some(dot) = key.iter().rposition(|byte| *byte == b'.') else {
            continue;
        };
        let (section, variable) = key.split_at(dot);
        match variable {
            b".clean" | b".smudge" | b".process" | b".required" => set_empty(&mut command, &key),
            b".command" if section.starts_with(b"hook.") => {
                // A hook runs on the events that it lists, so an empty list turns it off.
                set_empty(&mut command, &[section, b".event"].concat());
            }
            _ => {}
        }
    }
    command
}

fn with_fixed_settings(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .current_dir(folder)
        .stdin(Stdio::null())
        .arg("--no-pager");
    for setting in SETTINGS {
        command.args(["-c", setting]);
    }
    for name in REDIRECTING_VARIABLES {
        command.env_remove(name);
    }
    // Some of its complaints are recognised by their words.
    command.env("LC_ALL", "C");
    command.env("GIT_TERMINAL_PROMPT", "0");
    command.env("GIT_LFS_SKIP_SMUDGE", "1");
    // A partial clone fetches what it lacks, with the transport program that its config names.
    command.env("GIT_NO_LAZY_FETCH", "1");
    command
}

/// The names of those settings, from every level of config, since a repository's attributes can
/// also pick one of the user's own filters. Where git cannot read its config, the command that
/// follows fails too, and says why.
fn filter_and_hook_keys(folder: &Path) -> Vec<Vec<u8>> {
    let mut listing = with_fixed_settings(folder);
    listing.args(["config", "--null", "--name-only", "--list"]);
    let Ok(output) = listing.output() else {
        return Vec::new();
    };
    let keys = output.stdout.split(|byte| *byte == 0);
    keys.filter(|key| key.starts_with(b"filter.") || key.starts_with(b"hook."))
        .map(<[u8]>::to_vec)
        .collect()
}

/// Gives a key the empty value, which git reads as no program, an empty list or false.
fn set_empty(command: &mut Command, key: &[u8]) {
    if key.contains(&b'=') {
        // `-c` would end the key at its `=`. A git older than 2.31 refuses this option, and so runs
        // nothing.
        command.arg(argument(
            [b"--config-env=", key, b"=SKILLDECK_EMPTY"].concat(),
        ));
        command.env("SKILLDECK_EMPTY", "");
    } else {
        command.arg("-c").arg(argument([key, b"="].concat()));
    }
}

#[cfg(unix)]
fn argument(bytes: Vec<u8>) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes)
}

#[cfg(not(unix))]
fn argument(bytes: Vec<u8>) -> OsString {
    String::from_utf8_lossy(&bytes).into_owned().into()
}
