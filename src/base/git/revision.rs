//! Compares a project with one of its revisions, and writes out a revision's files.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::Commit;
use super::run::{command, output};
use crate::base::disk::{self, RealPath};
use crate::base::failure::Result;
use crate::base::sync::blocking;

/// How many ignored files a checkout is given, and how large each may be.
const MAX_IGNORED_FILES: usize = 2000;
const MAX_IGNORED_SIZE: u64 = 8 << 20;

/// No transport is allowed, in case git is too old to know `GIT_NO_LAZY_FETCH`.
fn offline(folder: &Path, args: &[&str]) -> Command {
    let mut command = command(folder);
    command.env("GIT_ALLOW_PROTOCOL", "").args(args);
    command
}

async fn git(folder: &Path, args: &[&str]) -> Result<String> {
    output(&mut offline(folder, args)).await
}

async fn commit_id(root: &Path, revision: &str) -> Result<String> {
    let root = root.to_owned();
    let revision = revision.to_owned();
    blocking(move || Commit::resolve(&root, &revision)).await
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
    let id = commit_id(root, revision).await?;
    let diff = [
        "diff",
        "--no-ext-diff",
        "--no-textconv",
        // To look inside a submodule, git would start another git, with the filters of that
        // submodule's own config.
        "--ignore-submodules=dirty",
        "--name-only",
        "--no-renames",
        "--relative",
        "-z",
        &id,
        "--",
    ];
    let mut names = git(root, &diff).await?;
    names += &git(root, &["ls-files", "--others", "--exclude-standard", "-z"]).await?;
    Ok(names.split_terminator('\0').map(PathBuf::from).collect())
}

/// The submodules that are checked out under `root`, as paths from there.
async fn submodules(root: &Path) -> Result<Vec<PathBuf>> {
    const SUBMODULE_MODE: &str = "160000 ";

    let real_root = root.real_path().unwrap_or_else(|_| root.to_owned());
    let index = git(root, &["ls-files", "--stage", "-z"]).await?;
    let mut submodules = Vec::new();
    for entry in index
        .split_terminator('\0')
        .filter(|entry| entry.starts_with(SUBMODULE_MODE))
    {
        let Some((_, path)) = entry.split_once('\t') else {
            continue;
        };
        let Ok(real) = root.join(path).real_path() else {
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
    let id = commit_id(root, revision).await?;
    let root_in_repository = git(root, &["rev-parse", "--show-prefix"]).await?;
    let tree = into.join("tree");

    // An index of its own leaves the user's as it is.
    let index = into.join("index");
    let mut read_tree = offline(root, &["read-tree", &id]);
    output(read_tree.env("GIT_INDEX_FILE", &index)).await?;
    let prefix = format!("--prefix={}/", tree.display());
    let mut write_files = offline(root, &["checkout-index", "--all", &prefix]);
    output(write_files.env("GIT_INDEX_FILE", &index)).await?;

    let copy = tree.join(root_in_repository.trim_end_matches('\n'));
    copy_ignored_files(root, &copy).await?;
    Ok(copy)
}

/// No revision has the files that git ignores, so a checkout gets the present ones.
async fn copy_ignored_files(root: &Path, copy: &Path) -> Result<()> {
    let list_ignored = [
        "ls-files",
        "--others",
        "--ignored",
        "--exclude-standard",
        "--directory",
        "-z",
    ];
    let ignored = git(root, &list_ignored).await?;
    if !copy.exists() {
        return Ok(());
    }
    let files = ignored
        .split_terminator('\0')
        .map(Path::new)
        .filter(|path| !path.iter().any(disk::is_skipped_folder))
        .map(|path| root.join(path))
        .filter(|path| !path.is_symlink())
        .flat_map(|path| disk::plain_files(&path));
    for file in files.take(MAX_IGNORED_FILES) {
        let target = copy.join(file.strip_prefix(root).unwrap_or(&file));
        let is_small = file
            .metadata()
            .is_ok_and(|metadata| metadata.len() <= MAX_IGNORED_SIZE);
        let is_absent = target.symlink_metadata().is_err();
        if is_small && is_absent && disk::refuse_outside(copy, &target).is_ok() {
            disk::copy(&file, &target)?;
        }
    }
    Ok(())
}
