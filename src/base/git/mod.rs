//! Runs git so that nothing in a repository gets to run code.

mod inert;

use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::base::disk;
use crate::base::failure::{self, Kind, Result};

const MOST_IGNORED: usize = 2000;
const LARGEST_IGNORED: u64 = 8 << 20;

/// It runs no hook, filter or file monitor. A caller that shows a diff must add `--no-ext-diff
/// --no-textconv`.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::from(inert::command(folder));
    crate::base::sandbox::detach(&mut command);
    command
}

/// For work in an existing repository. No transport is allowed, in case git is too old to know
/// `GIT_NO_LAZY_FETCH`.
fn offline(folder: &Path) -> Command {
    let mut command = command(folder);
    command.env("GIT_ALLOW_PROTOCOL", "");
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
        false => Err(Kind::Usage.because(format!(
            "git: {}",
            crate::base::text::excerpt(&String::from_utf8_lossy(&output.stderr), 240)
        ))),
    }
}

async fn commit(root: &Path, revision: &str) -> Result<String> {
    let found = output(offline(root).args([
        "rev-parse",
        "--verify",
        "--end-of-options",
        &format!("{revision}^{{commit}}"),
    ]))
    .await;
    found
        .map(|id| id.trim().to_owned())
        .map_err(|why| Kind::Usage.because(format!("`{revision}` is no revision here ({why})")))
}

/// The files under `root` that differ from a revision, untracked ones included.
pub async fn changed_since(root: &Path, revision: &str) -> Result<Vec<PathBuf>> {
    let mut changed = changed_in_repository(root, revision).await?;
    let mut pending = submodules(root).await?;
    while let Some(submodule) = pending.pop() {
        let folder = root.join(&submodule);
        for file in changed_in_repository(&folder, "HEAD").await? {
            changed.push(submodule.join(file));
        }
        for nested in submodules(&folder).await? {
            pending.push(submodule.join(nested));
        }
    }
    Ok(changed)
}

async fn changed_in_repository(root: &Path, revision: &str) -> Result<Vec<PathBuf>> {
    let id = commit(root, revision).await?;
    let mut diff = offline(root);
    // To look inside a submodule, git would start another git, with the filters of that submodule's
    // own config.
    diff.args([
        "diff",
        "--no-ext-diff",
        "--no-textconv",
        "--ignore-submodules=dirty",
    ]);
    diff.args(["--name-only", "--no-renames", "--relative", "-z", &id, "--"]);
    let tracked = output(&mut diff).await?;
    let untracked =
        output(offline(root).args(["ls-files", "--others", "--exclude-standard", "-z"])).await?;
    Ok((tracked + &untracked)
        .split_terminator('\0')
        .map(PathBuf::from)
        .collect())
}

/// The submodules that are checked out under `root`, as paths from there.
async fn submodules(root: &Path) -> Result<Vec<PathBuf>> {
    const SUBMODULE_MODE: &str = "160000 ";

    let real_root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    let index = output(offline(root).args(["ls-files", "--stage", "-z"])).await?;
    let mut submodules = Vec::new();
    for entry in index
        .split_terminator('\0')
        .filter(|entry| entry.starts_with(SUBMODULE_MODE))
    {
        let Some((_, path)) = entry.split_once('\t') else {
            continue;
        };
        let Ok(real) = root.join(path).canonicalize() else {
            continue;
        };
        // A link that led back up would make the search endless.
        if real != real_root && real.starts_with(&real_root) && real.join(".git").exists() {
            submodules.push(PathBuf::from(path));
        }
    }
    Ok(submodules)
}

/// Writes the files of a revision under `into`, and gives the folder there that matches `root`.
pub async fn check_out(root: &Path, revision: &str, into: &Path) -> Result<PathBuf> {
    let (id, index) = (commit(root, revision).await?, into.join("index"));
    let prefix = output(offline(root).args(["rev-parse", "--show-prefix"])).await?;
    output(
        offline(root)
            .env("GIT_INDEX_FILE", &index)
            .args(["read-tree", &id]),
    )
    .await?;
    let target = format!("--prefix={}/", into.join("tree").display());
    output(
        offline(root)
            .env("GIT_INDEX_FILE", &index)
            .args(["checkout-index", "--all", &target]),
    )
    .await?;
    let copy = into.join("tree").join(prefix.trim_end_matches('\n'));
    // No revision has what git ignores, so both sides get today's.
    let ignored = output(offline(root).args([
        "ls-files",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
        "-z",
    ]))
    .await?;
    let paths = ignored
        .split_terminator('\0')
        .map(Path::new)
        .filter(|path| !path.iter().any(disk::is_skipped_folder) && !root.join(path).is_symlink());
    for file in paths
        .flat_map(|path| disk::plain_files(&root.join(path)))
        .take(MOST_IGNORED)
    {
        let target = copy.join(file.strip_prefix(root).unwrap_or(&file));
        if copy.exists()
            && file
                .metadata()
                .is_ok_and(|metadata| metadata.len() <= LARGEST_IGNORED)
            && target.symlink_metadata().is_err()
            && disk::refuse_outside(&copy, &target).is_ok()
        {
            disk::copy(&file, &target)?;
        }
    }
    Ok(copy)
}
