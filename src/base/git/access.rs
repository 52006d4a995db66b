//! What git needs in order to commit from inside the sandbox, which hides the user's home.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::{command, output};
use crate::base::disk::RealPath;

#[derive(Clone, Default)]
pub struct CommitAccess {
    /// The variables that give git the user's name and address.
    pub identity: Vec<(&'static str, OsString)>,
    /// Where a linked worktree keeps its objects and branches: the main clone's `.git`.
    pub shared_folder: Option<PathBuf>,
}

impl CommitAccess {
    /// What git does not know is left out, and git then says so when it commits.
    pub async fn of(root: &Path) -> Self {
        let settings = [
            ("user.name", ["GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"]),
            ("user.email", ["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"]),
        ];
        let mut identity = Vec::new();
        for (key, variables) in settings {
            let configured = ask(root, &["config", "--get", key]).await;
            for variable in variables {
                let value = std::env::var_os(variable).or(configured.clone().map(OsString::from));
                identity.extend(value.map(|value| (variable, value)));
            }
        }
        Self {
            identity,
            shared_folder: shared_folder(root).await,
        }
    }
}

async fn shared_folder(root: &Path) -> Option<PathBuf> {
    let own = PathBuf::from(ask(root, &["rev-parse", "--absolute-git-dir"]).await?);
    // A `.git` file can name any repository. Only a real worktree is named by that one in turn.
    let link_back = own.join(fs::read_to_string(own.join("gitdir")).ok()?.trim_end());
    if link_back.real_path().ok()? != root.join(".git") {
        return None;
    }
    let worktrees = own
        .parent()
        .filter(|folder| folder.ends_with("worktrees"))?;
    worktrees.parent().map(Path::to_owned)
}

async fn ask(root: &Path, args: &[&str]) -> Option<String> {
    let answer = output(command(root).args(args)).await.ok()?;
    Some(answer.trim_end().to_owned())
}
