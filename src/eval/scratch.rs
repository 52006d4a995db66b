//! The folder that a case runs in: what is laid there first, and what the run leaves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::analysis::cases::{self, Case};
use crate::analysis::project::is_within;
use crate::analysis::skill::Skill;
use crate::base::config::Permissions;
use crate::base::disk::{self, Scratch};
use crate::base::encoding::Decoded;
use crate::base::failure::{Kind, Result};
use crate::base::{sandbox, text};
use crate::runtime::Job;

const MAX_FILE: u64 = 64 << 20;

pub struct Folder {
    scratch: Scratch,
    /// The hash of each file that was there before the run.
    laid: BTreeMap<String, String>,
    /// Stands for the case's files in a recording's key.
    pub identity: String,
}

/// The same on every machine, whatever git did to line ends.
pub fn content_hash(bytes: Vec<u8>) -> String {
    text::short_hash(Decoded::new(bytes).text.as_bytes())
}

impl Folder {
    pub async fn lay(job: &Job, root: &Path, skill: &Skill, case: &Case) -> Result<Self> {
        let mut folder = Self {
            scratch: Scratch::new()?,
            laid: BTreeMap::new(),
            identity: String::new(),
        };
        let own = root
            .join(skill.folder())
            .canonicalize()
            .unwrap_or_else(|_| root.to_owned());

        let find = |written: &str| {
            let found = cases::file_bases(skill, &case.path)
                .iter()
                .find_map(|base| root.join(base).join(written).canonicalize().ok());
            match found.ok_or_else(|| {
                Kind::NotFound.because(format!("the case's file {written} does not exist"))
            })? {
                real if real.starts_with(root) || real.starts_with(&own) => Ok(real),
                _ => Err(Kind::Denied.because(format!(
                    "the case's file {written} lies outside the project and the skill's folder"
                ))),
            }
        };
        // Prompts name a file by its path or by its name alone, so it is laid under both. Paths come first.
        let (mut paths, mut names) = (Vec::new(), Vec::new());
        for written in &case.files {
            let (real, as_written) = (find(written)?, disk::normalize(Path::new(written)));
            names.extend(
                real.file_name()
                    .map(|name| (PathBuf::from(name), real.clone())),
            );
            paths.extend(is_within(&as_written, Path::new("")).then_some((as_written, real)));
        }
        let is_in_reach = |file: &PathBuf| {
            file.canonicalize().is_ok_and(|real| {
                real.is_file() && (real.starts_with(root) || real.starts_with(&own))
            })
        };
        for (name, real) in paths.into_iter().chain(names) {
            for file in disk::work_files_and_links(&real).filter(is_in_reach) {
                let target = disk::normalize(
                    &folder
                        .path()
                        .join(&name)
                        .join(file.strip_prefix(&real).unwrap_or(&file)),
                );
                if !target.exists() {
                    disk::copy(&file, &target)?;
                }
            }
        }
        for (name, text) in &case.inline_files {
            disk::refuse_outside(folder.path(), &folder.path().join(name))?;
            disk::write_atomic(&folder.path().join(name), text.as_bytes())?;
        }
        folder.identity = folder
            .files()
            .map(|(name, bytes)| name + &content_hash(bytes))
            .collect();
        if let Some(written) = case
            .plugin
            .as_ref()
            .and_then(|plugin| plugin.scaffold_script.as_ref())
        {
            let script = find(written)?;
            folder.identity += &content_hash(std::fs::read(&script).unwrap_or_default());
            folder.scaffold(job, root, &script).await?;
        }
        folder.laid = folder
            .files()
            .map(|(name, bytes)| (name, text::short_hash(&bytes)))
            .collect();
        Ok(folder)
    }

    async fn scaffold(&self, job: &Job, root: &Path, script: &Path) -> Result<()> {
        if job.denied.iter().any(|denial| {
            crate::analysis::profile::tools::builtin("shell")
                .is_some_and(|shell| denial.selects(shell))
        }) {
            return Err(Kind::Denied
                .because("the case's scaffold script needs the shell, which is denied here"));
        }
        let temp = Scratch::new()?;
        let policy = sandbox::Policy {
            cwd: self.path().to_owned(),
            read: vec![root.to_owned(), disk::parent(script).to_owned()],
            write: vec![self.path().to_owned()],
            protect: Vec::new(),
            hide: Vec::new(),
            cache: temp.path().to_owned(),
            temp: temp.path().to_owned(),
            env: vec![("SCAFFOLD", script.into())],
            granted: Permissions::load(&job.home, root)?,
        };
        match sandbox::run("bash \"$SCAFFOLD\"", &policy, Duration::from_secs(120)).await? {
            outcome if outcome.exit_code == 0 => Ok(()),
            outcome => Err(Kind::Threw.because(format!(
                "{} failed: {}",
                disk::file_name(script),
                text::excerpt(&outcome.stderr, 300)
            ))),
        }
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// The first file whose path fits, in whatever folder.
    pub fn find(&self, fits: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
        let is_wanted = |file: &PathBuf| {
            file.strip_prefix(self.path())
                .is_ok_and(|path| fits(&disk::slashed(path)))
                && file
                    .canonicalize()
                    .is_ok_and(|real| real.starts_with(self.path()))
        };
        disk::all_files_and_links(self.path())
            .filter(is_wanted)
            .find_map(|file| disk::read_limited(&file, MAX_FILE).ok())
    }

    fn files(&self) -> impl Iterator<Item = (String, Vec<u8>)> {
        disk::work_files(self.path()).filter_map(|file| {
            Some((
                disk::slashed(file.strip_prefix(self.path()).ok()?),
                disk::read_limited(&file, MAX_FILE).ok()?,
            ))
        })
    }

    /// The files that the run made or changed.
    pub fn produced(&self) -> Vec<(String, Vec<u8>)> {
        self.files()
            .filter(|(name, bytes)| self.laid.get(name) != Some(&text::short_hash(bytes)))
            .collect()
    }
}
