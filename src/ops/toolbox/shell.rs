//! The `shell` tool.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::base::config::Permissions;
use crate::base::disk;
use crate::base::event::Speaker;
use crate::base::failure::Result;
use crate::base::sandbox::{self, Policy};
use crate::base::stage::Stage;
use crate::runtime::Frame;

/// The folders that a plan step's shell may write, if its `writes` are whole folders. The sandbox knows no globs.
fn writable_folders(caller: &Frame) -> Result<Option<Vec<PathBuf>>> {
    let Some(globs) = &caller.run.run_env.writes else {
        return Ok(Some(vec![caller.cwd().to_owned()]));
    };
    let folder = |glob: &String| {
        let stem = glob
            .strip_suffix("/**")
            .or(glob.strip_suffix('/'))
            .or((glob == "**").then_some(""))
            .or(Some(glob.as_str()).filter(|glob| caller.cwd().join(glob).is_dir()))?;
        (!stem.contains(['*', '?', '[', '{'])).then(|| caller.cwd().join(stem))
    };
    let Some(mut folders) = globs.iter().map(folder).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    for folder in &folders {
        disk::refuse_outside(caller.cwd(), folder)?;
        std::fs::create_dir_all(folder)
            .map_err(|error| crate::base::failure::Failure::io("create", folder, &error))?;
    }
    folders.extend(
        caller
            .run
            .run_env
            .may_write_git
            .then(|| caller.cwd().join(".git")),
    );
    Ok(Some(folders))
}

/// Brings over from the copy what the step may write, and names the rest.
fn bring_back(caller: &Frame, copy: &Stage) -> Result<Option<String>> {
    let (mut refused, mut removed) = (Vec::new(), Vec::new());
    for path in copy.touched() {
        let (made, name) = (copy.root().join(&path), disk::slashed(&path));
        // A link that the command made could name any file of the machine.
        let is_link = made.is_symlink() || disk::refuse_outside(copy.root(), &made).is_err();
        match caller.path_to_write(&name) {
            Err(_) => refused.push(format!("{name} (outside this step's `writes`)")),
            Ok(_) if copy.lacks(&path) => refused.push(format!(
                "{name} (not in the shell's copy; list its folder in `writes`)"
            )),
            Ok(real) if !is_link && made.is_file() => disk::copy(&made, &real)?,
            Ok(real) if !is_link && !caller.cwd().join(&path).is_symlink() => {
                removed.push((name, real))
            }
            Ok(_) => refused.push(format!("{name} (a link)")),
        }
    }
    // A file may be gone because it moved to a place that was refused.
    if refused.is_empty() {
        removed
            .iter()
            .for_each(|(_, real)| _ = std::fs::remove_file(real));
    } else {
        refused.extend(
            removed
                .iter()
                .map(|(name, _)| format!("{name} (not deleted, since the rest was refused)")),
        );
    }
    Ok((!refused.is_empty()).then(|| {
        format!(
            "these were not changed: {}",
            crate::base::text::excerpt(&refused.join(", "), 400)
        )
    }))
}

pub async fn run(caller: Frame, args: Value) -> Result<Value> {
    let (home, root, cwd) = (&caller.run.job.home, caller.project(), caller.cwd());
    let temp = match &mut caller.run.state().temp {
        Some(temp) => temp.path().to_owned(),
        none => none
            .insert(crate::base::disk::Scratch::new()?)
            .path()
            .to_owned(),
    };
    let folders = [
        ("CLAUDE_SKILL_DIR", caller.skill_folder()),
        ("CLAUDE_PLUGIN_ROOT", Some(caller.plugin_root())),
    ];
    let writable = writable_folders(&caller)?;
    // A git step works on the real repository, which a copy does not have.
    let copy = match writable.is_none() && !caller.run.run_env.may_write_git {
        true => Some(Stage::copy(
            cwd,
            disk::work_files_and_links(cwd)
                .collect::<Vec<_>>()
                .iter()
                .filter_map(|file| file.strip_prefix(cwd).ok()),
        )?),
        false => None,
    };
    let place: &Path = copy.as_ref().map_or(cwd, Stage::root);
    let named = || {
        let globs = caller.run.run_env.writes.iter().flatten();
        let matching =
            disk::work_files(cwd).filter(|file| caller.path_to_write(&disk::slashed(file)).is_ok());
        let literal = globs
            .map(|name| cwd.join(name.trim_end_matches("/**")))
            .chain([cwd.join(".git")]);
        literal
            .filter(|file| file.exists() && !file.is_symlink())
            .chain(matching)
            .collect()
    };
    let policy = Policy {
        cwd: place.to_owned(),
        read: caller.readable_folders(),
        write: writable.unwrap_or_else(|| {
            if copy.is_some() {
                vec![place.to_owned()]
            } else {
                named()
            }
        }),
        // A scratch folder's repository is the test's own.
        protect: caller
            .protected()
            .filter(|_| !caller.run.run_env.is_scratch)
            .flat_map(|name| {
                let nested = (name == ".git")
                    .then(|| disk::repositories(cwd))
                    .into_iter()
                    .flatten();
                nested.chain([cwd.join(name), root.join(name)])
            })
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect(),
        hide: caller.run.run_env.withheld.clone(),
        cache: home.project_data(root).join("sandbox-home"),
        temp,
        env: folders
            .into_iter()
            .filter_map(|(name, folder)| Some((name, folder?.into())))
            .collect(),
        granted: Permissions::load(home, root).map(|granted| Permissions {
            unsandboxed: granted.unsandboxed && !caller.run.job.must_confine,
            ..granted
        })?,
    };
    let mut outcome = sandbox::run(
        super::text(&args, "command"),
        &policy,
        Duration::from_secs_f64(args["timeout_seconds"].as_f64().unwrap_or(1.0)),
    )
    .await?;
    outcome.hint = copy
        .map_or(Ok(None), |copy| bring_back(&caller, &copy))?
        .or(outcome.hint);
    outcome
        .hint
        .as_ref()
        .inspect(|hint| caller.events.say(Speaker::Notice, hint));
    Ok(json!(outcome))
}
