//! Runs git so that nothing in a repository gets to run code.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

use crate::disk;
use crate::failure::{self, Kind, Result};

const MOST_IGNORED: usize = 2000;
const LARGEST_IGNORED: u64 = 8 << 20;

const INERT: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.autocrlf=false",
    "protocol.ext.allow=never",
    "submodule.recurse=false",
];

pub fn command(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(folder).args(INERT.iter().flat_map(|setting| ["-c", setting]));
    // A pre-commit hook sets these, and they would redirect every call.
    for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
        command.env_remove(name);
    }
    command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_LFS_SKIP_SMUDGE", "1").stdin(Stdio::null());
    crate::sandbox::detach(&mut command);
    command
}

/// Standard output, or git's own complaint.
pub async fn output(command: &mut Command) -> Result<String> {
    let output = command
        .output()
        .await
        .map_err(|error| Kind::Io.because(format!("cannot run git: {}", failure::cause(&error))))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(Kind::Usage
            .because(format!("git: {}", crate::text::excerpt(&String::from_utf8_lossy(&output.stderr), 240)))),
    }
}

async fn commit(root: &Path, revision: &str) -> Result<String> {
    let found =
        output(command(root).args(["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")]))
            .await;
    found
        .map(|id| id.trim().to_owned())
        .map_err(|why| Kind::Usage.because(format!("`{revision}` is no revision here ({why})")))
}

/// The files under `root` that differ from a revision, untracked ones included.
pub async fn changed_since(root: &Path, revision: &str) -> Result<Vec<PathBuf>> {
    let id = commit(root, revision).await?;
    let tracked =
        output(command(root).args(["diff", "--name-only", "--no-renames", "--relative", "-z", &id, "--"])).await?;
    let untracked = output(command(root).args(["ls-files", "--others", "--exclude-standard", "-z"])).await?;
    Ok((tracked + &untracked).split_terminator('\0').map(PathBuf::from).collect())
}

/// Writes the files of a revision under `into`, and gives the folder there that matches `root`.
pub async fn check_out(root: &Path, revision: &str, into: &Path) -> Result<PathBuf> {
    let (id, index) = (commit(root, revision).await?, into.join("index"));
    let prefix = output(command(root).args(["rev-parse", "--show-prefix"])).await?;
    output(command(root).env("GIT_INDEX_FILE", &index).args(["read-tree", &id])).await?;
    let target = format!("--prefix={}/", into.join("tree").display());
    output(command(root).env("GIT_INDEX_FILE", &index).args(["checkout-index", "--all", &target])).await?;
    let copy = into.join("tree").join(prefix.trim_end_matches('\n'));
    // No revision has what git ignores, so both sides get today's.
    let ignored =
        output(command(root).args(["ls-files", "--others", "--ignored", "--exclude-standard", "--directory", "-z"]))
            .await?;
    let paths = ignored
        .split_terminator('\0')
        .map(Path::new)
        .filter(|path| !path.iter().any(disk::is_skipped_folder) && !root.join(path).is_symlink());
    for file in paths.flat_map(|path| disk::plain_files(&root.join(path))).take(MOST_IGNORED) {
        let target = copy.join(file.strip_prefix(root).unwrap_or(&file));
        if copy.exists()
            && file.metadata().is_ok_and(|metadata| metadata.len() <= LARGEST_IGNORED)
            && target.symlink_metadata().is_err()
            && disk::refuse_outside(&copy, &target).is_ok()
        {
            disk::copy(&file, &target)?;
        }
    }
    Ok(copy)
}
