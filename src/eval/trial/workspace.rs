//! The scratch folder that a case runs in: the files put there first, and those that the run leaves.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::commands::AuthorsShell;
use super::outcome::OutputFile;
use crate::analysis::cases::{self, Case, FileCopy};
use crate::analysis::project::is_within;
use crate::analysis::skill::Skill;
use crate::base::disk::{self, RealPath, Scratch};
use crate::base::encoding::content_hash;
use crate::base::failure::{Kind, Result};
use crate::base::sandbox;
use crate::base::text::{excerpt, pretty, short_hash};
use crate::runtime::Job;

const MAX_FILE_BYTES: u64 = 64 << 20;
/// Folders that tools keep for themselves. A wildcard looks inside one only if it names it.
const TOOL_FOLDERS: [&str; 3] = [".git", "node_modules", ".venv"];

pub struct Workspace {
    scratch: Scratch,
    shell: AuthorsShell,
    setup: Vec<String>,
    /// The hash of each file that was there before the run.
    initial_hashes: BTreeMap<String, String>,
    /// Stands for the case's files.
    pub fingerprint: String,
}

impl Workspace {
    /// Makes a scratch folder with the case's files.
    pub fn with_files(job: &Job, root: &Path, skill: &Skill, case: &Case) -> Result<Self> {
        let fixtures = Fixtures::new(root, skill, case);
        let mut workspace = Self {
            scratch: Scratch::new()?,
            shell: AuthorsShell::new(job, root, &fixtures.skill_folder),
            initial_hashes: BTreeMap::new(),
            setup: case.setup.clone(),
            fingerprint: String::new(),
        };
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
        // Commands stand for their output, which may differ from run to run.
        workspace.fingerprint += &case.setup.join("\n");
        if let Some(plugin) = &case.plugin
            && let Some(written) = &plugin.scaffold_script
        {
            let script = fixtures.find(written)?;
            workspace.fingerprint += &content_hash(&fs::read(&script).unwrap_or_default());
            let path = disk::slashed(&script);
            let quoted = shlex::try_quote(&path).unwrap_or_default();
            workspace.setup.push(format!("bash {quoted}"));
        }
        Ok(workspace)
    }

    /// Runs the case's setup commands. What is there afterwards is not the run's work.
    pub async fn set_up(&mut self) -> Result<()> {
        for command in &self.setup {
            let outcome = self.shell.run(command, self.path(), "").await?;
            if outcome.exit_code != 0 {
                let stderr = excerpt(&outcome.stderr, 300);
                return Err(Kind::Threw.because(format!("`{command}` failed: {stderr}")));
            }
        }
        self.initial_hashes = self
            .files()
            .map(|file| (file.name, short_hash(&file.bytes)))
            .collect();
        Ok(())
    }

    pub async fn run_check(&self, command: &str, result: &Value) -> Result<sandbox::Outcome> {
        self.shell.run(command, self.path(), &pretty(result)).await
    }

    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    /// The files that have this path, or that fit it as a glob. No link is followed out.
    pub fn files_fitting(&self, pattern: &str) -> Vec<OutputFile> {
        let pattern = pattern.trim_start_matches("./");
        let glob = globset::Glob::new(pattern).map(|glob| glob.compile_matcher());
        let is_tool_folder = |part: &str| TOOL_FOLDERS.contains(&part) && !pattern.contains(part);
        let mut files = Vec::new();
        for file in disk::all_files_and_links(self.path()) {
            let name = disk::slashed(&disk::relative(self.path(), &file));
            let fits_glob = glob.as_ref().is_ok_and(|glob| glob.is_match(&name));
            let fits = name == pattern || (fits_glob && !name.split('/').any(is_tool_folder));
            if fits
                && self.holds(&file)
                && let Ok(bytes) = disk::read_limited(&file, MAX_FILE_BYTES)
            {
                files.push(OutputFile { name, bytes });
            }
        }
        files
    }

    /// `None` if there is no such folder.
    pub fn names_in_folder(&self, path: &str) -> Option<Vec<String>> {
        let folder = self.path().join(path);
        if !self.holds(&folder) || !folder.is_dir() {
            return None;
        }
        let files = disk::work_files(&folder);
        Some(
            files
                .map(|file| disk::slashed(&disk::relative(&folder, &file)))
                .collect(),
        )
    }

    fn holds(&self, path: &Path) -> bool {
        path.real_path()
            .is_ok_and(|real| real.starts_with(self.path()))
    }

    pub fn is_new(&self, name: &str) -> bool {
        !self.initial_hashes.contains_key(name)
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
        let skill_folder = root.join(skill.folder()).real_path();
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
            .find_map(|base| self.root.join(base).join(written).real_path().ok());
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
        for FileCopy { from, to } in &self.case.copies {
            let target = workspace.join(to);
            disk::refuse_outside(workspace, &target)?;
            self.copy(&self.find(from)?, &target)?;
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
                .real_path()
                .is_ok_and(|real| real.is_file() && self.is_allowed(&real));
            let target = disk::normalize(&to.join(file.strip_prefix(from).unwrap_or(&file)));
            if is_allowed && !target.exists() {
                disk::copy(&file, &target)?;
            }
        }
        Ok(())
    }
}
