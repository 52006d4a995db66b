//! The scratch folder that a case runs in: the files put there first, and those that the run leaves.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::outcome::OutputFile;
use crate::analysis::cases::{self, Case};
use crate::analysis::profile::tools;
use crate::analysis::project::is_within;
use crate::analysis::skill::Skill;
use crate::base::config::Permissions;
use crate::base::disk::{self, Scratch};
use crate::base::encoding::content_hash;
use crate::base::failure::{Kind, Result};
use crate::base::sandbox;
use crate::base::text::{excerpt, short_hash};
use crate::runtime::Job;

const MAX_FILE_BYTES: u64 = 64 << 20;
const SCAFFOLD_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Workspace {
    scratch: Scratch,
    /// The hash of each file that was there before the run.
    initial_hashes: BTreeMap<String, String>,
    /// Stands for the case's files in a recording's key.
    pub fingerprint: String,
}

impl Workspace {
    /// Makes a scratch folder with the case's files, and runs the case's scaffold script in it.
    pub async fn prepare(job: &Job, root: &Path, skill: &Skill, case: &Case) -> Result<Self> {
        let mut workspace = Self {
            scratch: Scratch::new()?,
            initial_hashes: BTreeMap::new(),
            fingerprint: String::new(),
        };
        let fixtures = Fixtures::new(root, skill, case);
        fixtures.copy_all_to(workspace.path())?;
        for file in &case.inline_files {
            let target = workspace.path().join(&file.path);
            disk::refuse_outside(workspace.path(), &target)?;
            disk::write_atomic(&target, file.content.as_bytes())?;
        }
        workspace.fingerprint = workspace
            .files()
            .map(|file| file.name + &content_hash(&file.bytes))
            .collect();

        if let Some(plugin) = &case.plugin
            && let Some(written) = &plugin.scaffold_script
        {
            let script = fixtures.find(written)?;
            // The script stands for its output, which may differ from run to run.
            workspace.fingerprint += &content_hash(&fs::read(&script).unwrap_or_default());
            workspace.run_scaffold(job, root, &script).await?;
        }
        workspace.initial_hashes = workspace
            .files()
            .map(|file| (file.name, short_hash(&file.bytes)))
            .collect();
        Ok(workspace)
    }

    async fn run_scaffold(&self, job: &Job, root: &Path, script: &Path) -> Result<()> {
        if let Some(shell) = tools::builtin("shell")
            && job.denied.iter().any(|denial| denial.selects(shell))
        {
            let why = "the case's scaffold script needs the shell, which is denied here";
            return Err(Kind::Denied.because(why));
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
        let outcome = sandbox::run("bash \"$SCAFFOLD\"", &policy, SCAFFOLD_TIMEOUT).await?;
        if outcome.exit_code != 0 {
            let stderr = excerpt(&outcome.stderr, 300);
            return Err(
                Kind::Threw.because(format!("{} failed: {stderr}", disk::file_name(script)))
            );
        }
        Ok(())
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// The bytes of the first file, at any depth, whose relative path is accepted. No link is
    /// followed out of the workspace.
    pub fn read_first(&self, accepts: impl Fn(&str) -> bool) -> Option<Vec<u8>> {
        let is_wanted = |file: &PathBuf| {
            file.strip_prefix(self.path())
                .is_ok_and(|path| accepts(&disk::slashed(path)))
                && file
                    .canonicalize()
                    .is_ok_and(|real| real.starts_with(self.path()))
        };
        disk::all_files_and_links(self.path())
            .filter(is_wanted)
            .find_map(|file| disk::read_limited(&file, MAX_FILE_BYTES).ok())
    }

    /// The files that the run made or changed.
    pub fn produced_files(&self) -> Vec<OutputFile> {
        self.files()
            .filter(|file| self.initial_hashes.get(&file.name) != Some(&short_hash(&file.bytes)))
            .collect()
    }

    fn files(&self) -> impl Iterator<Item = OutputFile> {
        disk::work_files(self.path()).filter_map(|file| {
            let name = disk::slashed(file.strip_prefix(self.path()).ok()?);
            let bytes = disk::read_limited(&file, MAX_FILE_BYTES).ok()?;
            Some(OutputFile { name, bytes })
        })
    }
}

/// The files that a case names. They must lie in the project or in the skill's folder.
struct Fixtures<'a> {
    root: &'a Path,
    /// With its links resolved.
    skill_folder: PathBuf,
    skill: &'a Skill,
    case: &'a Case,
}

impl<'a> Fixtures<'a> {
    fn new(root: &'a Path, skill: &'a Skill, case: &'a Case) -> Self {
        let skill_folder = root.join(skill.folder()).canonicalize();
        Self {
            root,
            skill_folder: skill_folder.unwrap_or_else(|_| root.to_owned()),
            skill,
            case,
        }
    }

    fn is_allowed(&self, real: &Path) -> bool {
        real.starts_with(self.root) || real.starts_with(&self.skill_folder)
    }

    /// The real path of a file or folder, given as the case writes it.
    fn find(&self, written: &str) -> Result<PathBuf> {
        let found = cases::file_bases(self.skill, &self.case.path)
            .iter()
            .find_map(|base| self.root.join(base).join(written).canonicalize().ok());
        match found {
            Some(real) if self.is_allowed(&real) => Ok(real),
            Some(_) => Err(Kind::Denied.because(format!(
                "the case's file {written} lies outside the project and the skill's folder"
            ))),
            None => {
                Err(Kind::NotFound.because(format!("the case's file {written} does not exist")))
            }
        }
    }

    /// Prompts name a file by its path or by its name alone, so each is copied under both. Where
    /// the two collide, the path wins.
    fn copy_all_to(&self, workspace: &Path) -> Result<()> {
        let mut real_paths = Vec::new();
        for written in &self.case.files {
            real_paths.push(self.find(written)?);
        }
        for (written, real) in self.case.files.iter().zip(&real_paths) {
            let relative = disk::normalize(Path::new(written));
            if is_within(&relative, Path::new("")) {
                self.copy(real, &workspace.join(relative))?;
            }
        }
        for real in &real_paths {
            if let Some(name) = real.file_name() {
                self.copy(real, &workspace.join(name))?;
            }
        }
        Ok(())
    }

    /// Copies a file or a folder, and replaces nothing.
    fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        for file in disk::work_files_and_links(from) {
            let is_allowed = file
                .canonicalize()
                .is_ok_and(|real| real.is_file() && self.is_allowed(&real));
            let target = disk::normalize(&to.join(file.strip_prefix(from).unwrap_or(&file)));
            if is_allowed && !target.exists() {
                disk::copy(&file, &target)?;
            }
        }
        Ok(())
    }
}
