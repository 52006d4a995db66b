//! `shell`: runs a command in the sandbox, which is set up from what the caller may do.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::search_files::WILDCARDS;
use crate::base::config::Permissions;
use crate::base::disk::{self, Scratch};
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Result};
use crate::base::sandbox::{self, Policy};
use crate::base::stage::Stage;
use crate::base::text::excerpt;
use crate::runtime::{FolderKind, Frame};

#[derive(Deserialize)]
pub struct Args {
    command: String,
    timeout_seconds: f64,
}

pub async fn run(caller: Frame, args: Args) -> Result<sandbox::Outcome> {
    let access = WriteAccess::of(&caller)?;
    let policy = policy(&caller, &access)?;
    let step = &caller.run.run_env.step;
    let timeout = Duration::from_secs_f64(args.timeout_seconds);
    let mut outcome = sandbox::run(&args.command, &policy, timeout).await?;
    if let WriteAccess::Copy(copy) = &access {
        let refused = copy_back(&caller, copy)?;
        if !refused.is_empty() {
            let names = excerpt(&refused.join(", "), 400).to_string();
            let hint = format!("these were not changed: {names}");
            step.note_refused_write(&hint);
            outcome.hint = Some(hint);
        }
    } else if let Some(complaint) = outcome.refused_write_in(caller.cwd()) {
        // A read-only step's command may well get by without its cache.
        let is_read_only = step.writes.as_ref().is_some_and(Vec::is_empty);
        if outcome.exit_code != 0 || !is_read_only {
            step.note_refused_write(complaint);
        }
        if let Some(globs) = &step.writes {
            outcome.hint = Some(match &globs[..] {
                [] => "this step lists no `writes`, so it can write only in $TMPDIR".into(),
                _ => format!("this step can write only {} and $TMPDIR", globs.join(", ")),
            });
        }
    }
    if let Some(hint) = &outcome.hint {
        caller.events.say(Speaker::Notice, hint);
    }
    Ok(outcome)
}

/// How the command is held to a plan step's `writes`. Those are globs, and the sandbox knows only
/// files and folders.
enum WriteAccess {
    /// It runs in the working folder, and may write these.
    Paths(Vec<PathBuf>),
    /// It runs in a copy of the working folder, from which the allowed changes are copied back.
    Copy(Stage),
}

impl WriteAccess {
    fn of(caller: &Frame) -> Result<Self> {
        let cwd = caller.cwd();
        let step = &caller.run.run_env.step;
        let Some(globs) = &step.writes else {
            return Ok(Self::Paths(vec![cwd.to_owned()]));
        };
        let folders: Option<Vec<_>> = globs.iter().map(|glob| whole_folder(cwd, glob)).collect();
        if let Some(mut folders) = folders {
            // The sandbox cannot both grant a folder and protect it. A git step gets `.git` below.
            let mut protected = protected_paths(caller);
            protected.push(cwd.join(".git"));
            folders.retain(|folder| !protected.iter().any(|it| folder.starts_with(it)));
            for folder in &folders {
                disk::refuse_outside(cwd, folder)?;
                std::fs::create_dir_all(folder)
                    .map_err(|error| Failure::io("create", folder, &error))?;
            }
            if step.git.is_some() {
                folders.push(cwd.join(".git"));
            }
            return Ok(Self::Paths(folders));
        }
        // A git step works on the real repository, which a copy does not have.
        if step.git.is_some() {
            return Ok(Self::Paths(existing_matches(caller, globs)));
        }
        let files: Vec<_> = disk::work_files_and_links(cwd).collect();
        let relative = files.iter().filter_map(|file| file.strip_prefix(cwd).ok());
        Ok(Self::Copy(Stage::copy(cwd, relative)?))
    }
}

/// The folder, if the glob means all that is in one.
fn whole_folder(cwd: &Path, glob: &str) -> Option<PathBuf> {
    let folder = if let Some(folder) = glob.strip_suffix("/**").or(glob.strip_suffix('/')) {
        folder
    } else if glob == "**" {
        ""
    } else if cwd.join(glob).is_dir() {
        glob
    } else {
        return None;
    };
    if folder.contains(WILDCARDS) {
        return None;
    }
    Some(cwd.join(folder))
}

/// The repository, and the files and folders that exist and that the globs allow.
fn existing_matches(caller: &Frame, globs: &[String]) -> Vec<PathBuf> {
    let cwd = caller.cwd();
    let named = |glob: &String| cwd.join(glob.trim_end_matches("/**"));
    let mut paths: Vec<_> = globs.iter().map(named).collect();
    paths.push(cwd.join(".git"));
    paths.retain(|path| path.exists() && !path.is_symlink());
    for file in disk::work_files(cwd) {
        if caller.path_to_write(&disk::slashed(&file)).is_ok() {
            paths.push(file);
        }
    }
    paths
}

fn policy(caller: &Frame, access: &WriteAccess) -> Result<Policy> {
    let job = &caller.run.job;
    let mut granted = Permissions::load(&job.home, caller.project())?;
    granted.net |= job.may_use_network;
    if job.requires_sandbox {
        granted.unsandboxed = false;
        granted.sockets = false;
    }
    let mut env = Vec::new();
    if let Some(folder) = caller.skill_folder() {
        env.push(("CLAUDE_SKILL_DIR", folder.into()));
    }
    env.push(("CLAUDE_PLUGIN_ROOT", caller.plugin_root().into()));
    let mut write = match access {
        WriteAccess::Paths(paths) => paths.clone(),
        WriteAccess::Copy(copy) => vec![copy.root().to_owned()],
    };
    if let Some(git) = &caller.run.run_env.step.git {
        env.extend(git.identity.iter().cloned());
        write.extend(git.shared_folder.clone());
    }
    Ok(Policy {
        cwd: match access {
            WriteAccess::Paths(_) => caller.cwd().to_owned(),
            WriteAccess::Copy(copy) => copy.root().to_owned(),
        },
        read: caller.readable_folders(),
        write,
        protect: protected_paths(caller),
        hide: caller.run.run_env.withheld.clone(),
        cache: job.home.project_data(caller.project()).join("sandbox-home"),
        temp: temp_folder(caller)?,
        env,
        granted,
    })
}

/// What stays read-only even inside a writable folder.
fn protected_paths(caller: &Frame) -> Vec<PathBuf> {
    // A scratch folder's repository is the test's own.
    if caller.run.run_env.folder_kind == FolderKind::Test {
        return Vec::new();
    }
    let mut paths = BTreeSet::new();
    for name in caller.protected_folders() {
        paths.insert(caller.cwd().join(name));
        paths.insert(caller.project().join(name));
        if name == ".git" {
            paths.extend(disk::repositories(caller.cwd()));
        }
    }
    paths.into_iter().collect()
}

/// All the commands of a run share one.
fn temp_folder(caller: &Frame) -> Result<PathBuf> {
    let mut state = caller.run.state();
    if let Some(temp) = &state.temp {
        return Ok(temp.path().to_owned());
    }
    Ok(state.temp.insert(Scratch::new()?).path().to_owned())
}

/// Brings over from the copy what the step may write. Gives the rest, each with the reason.
fn copy_back(caller: &Frame, copy: &Stage) -> Result<Vec<String>> {
    let mut refused = Vec::new();
    let mut deleted = Vec::new();
    for path in copy.touched() {
        let name = disk::slashed(&path);
        let Ok(target) = caller.path_to_write(&name) else {
            refused.push(format!("{name} (outside this step's `writes`)"));
            continue;
        };
        let made = copy.root().join(&path);
        // A link that the command made could name any file of the machine.
        let is_link = made.is_symlink() || disk::refuse_outside(copy.root(), &made).is_err();
        if copy.lacks(&path) {
            refused.push(format!(
                "{name} (not in the shell's copy; list its folder in `writes`)"
            ));
        } else if !is_link && made.is_file() {
            disk::copy(&made, &target)?;
        } else if is_link || caller.cwd().join(&path).is_symlink() {
            refused.push(format!("{name} (a link)"));
        } else {
            deleted.push((name, target));
        }
    }
    // A file may be gone because it moved to a place that was refused.
    let may_delete = refused.is_empty();
    for (name, target) in deleted {
        if may_delete {
            let _ = std::fs::remove_file(target);
        } else {
            refused.push(format!("{name} (not deleted, since the rest was refused)"));
        }
    }
    Ok(refused)
}
