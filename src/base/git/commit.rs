//! The files of one commit, to compare the working folder with as it changes.
//!
//! Only plumbing commands are used. They never write the index, so they cannot get in the way of
//! the user's own git. Every call here blocks.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;

use super::inert;
use super::run::{cannot_run, stdout_of};
use crate::base::failure::{Kind, Result};

const LINK_MODE: &str = "120000";
const EXECUTABLE_MODE: &str = "100755";

pub struct Commit {
    root: PathBuf,
    pub id: String,
    /// Those under `root`, as paths from there.
    files: HashMap<PathBuf, Blob>,
    submodules: Vec<PathBuf>,
}

struct Blob {
    id: Box<str>,
    size: u64,
    is_link: bool,
    is_executable: bool,
}

impl Commit {
    /// The id of the commit that a revision names now.
    pub fn resolve(root: &Path, revision: &str) -> Result<String> {
        let commit = format!("{revision}^{{commit}}");
        match text_of(
            root,
            &["rev-parse", "--verify", "--end-of-options", &commit],
        ) {
            Ok(id) => Ok(id.trim().to_owned()),
            Err(why) if why.kind == Kind::Io => Err(why),
            Err(why) => {
                Err(Kind::Usage.because(format!("`{revision}` is no revision here ({why})")))
            }
        }
    }

    /// When each file that matches the pathspec was changed, in milliseconds, from `since` on.
    pub fn times_of_changes(
        root: &Path,
        pathspec: &str,
        since: i64,
    ) -> Result<HashMap<PathBuf, Vec<i64>>> {
        let since = format!("--max-age={}", since / 1000);
        let args = [
            "log",
            &since,
            "--format=/%ct",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "--relative",
            "-z",
            "--",
            pathspec,
        ];
        let mut times = HashMap::<_, Vec<_>>::new();
        let mut time = 0;
        for field in text_of(root, &args)?
            .split('\0')
            .map(|it| it.trim_start_matches('\n'))
        {
            // No path of git's begins with a slash.
            match field.strip_prefix('/') {
                Some(seconds) => time = seconds.parse::<i64>().unwrap_or(0).saturating_mul(1000),
                None => times.entry(field.into()).or_default().push(time),
            }
        }
        Ok(times)
    }

    /// The names of the branches and tags, the newest first.
    pub fn named_revisions(root: &Path) -> Result<Vec<String>> {
        let args = [
            "for-each-ref",
            "--sort=-creatordate",
            "--format=%(refname:short)",
        ];
        Ok(text_of(root, &args)?.lines().map(str::to_owned).collect())
    }

    pub fn read(root: &Path, id: String) -> Result<Self> {
        let listing = text_of(root, &["ls-tree", "-r", "--long", "-z", &id])?;
        let mut commit = Self {
            root: root.to_owned(),
            id,
            files: HashMap::new(),
            submodules: Vec::new(),
        };
        for entry in listing.split_terminator('\0') {
            let (facts, path) = entry.split_once('\t').unwrap_or_default();
            match facts.split_whitespace().collect::<Vec<_>>()[..] {
                [mode, "blob", id, size] => {
                    let blob = Blob {
                        id: id.into(),
                        size: size.parse().unwrap_or(0),
                        is_link: mode == LINK_MODE,
                        is_executable: mode == EXECUTABLE_MODE,
                    };
                    commit.files.insert(path.into(), blob);
                }
                _ => commit.submodules.push(path.into()),
            }
        }
        Ok(commit)
    }

    /// `None` if the commit has no such file.
    pub fn size_of(&self, file: &Path) -> Option<u64> {
        Some(self.files.get(file)?.size)
    }

    pub fn is_link(&self, file: &Path) -> bool {
        self.files.get(file).is_some_and(|blob| blob.is_link)
    }

    pub fn is_executable(&self, file: &Path) -> bool {
        self.files.get(file).is_some_and(|blob| blob.is_executable)
    }

    pub fn is_in_submodule(&self, path: &Path) -> bool {
        self.submodules.iter().any(|it| path.starts_with(it))
    }

    /// The files that may differ from the commit, untracked ones included. A file that was only
    /// touched is among them.
    pub fn possibly_changed(&self) -> Result<Vec<PathBuf>> {
        let diff = [
            "diff-index",
            "--ignore-submodules",
            "--name-only",
            "--no-renames",
            "--relative",
            "-z",
            &self.id,
            "--",
        ];
        let untracked = ["ls-files", "--others", "--exclude-standard", "-z"];
        let names = text_of(&self.root, &diff)? + &text_of(&self.root, &untracked)?;
        Ok(names.split_terminator('\0').map(PathBuf::from).collect())
    }

    /// The bytes of those of the files that the commit has. A link's bytes are its target.
    pub fn contents<'a>(&self, files: &[&'a Path]) -> Result<HashMap<&'a Path, Vec<u8>>> {
        let mut asked = Vec::new();
        let mut ids = String::new();
        for &file in files {
            if let Some(blob) = self.files.get(file) {
                asked.push(file);
                ids += &format!("{}\n", blob.id);
            }
        }
        let mut contents = HashMap::new();
        if asked.is_empty() {
            return Ok(contents);
        }
        let output = self.cat_files(&ids)?;
        let mut rest = &output[..];
        for file in asked {
            // Each answer is a line with the size, the bytes, and a line break. For an object
            // that a partial clone lacks, the line says "missing".
            let line_end = memchr::memchr(b'\n', rest).unwrap_or(rest.len());
            let size = String::from_utf8_lossy(&rest[..line_end]).parse::<usize>();
            rest = rest.get(line_end + 1..).unwrap_or_default();
            if let Some(bytes) = size.ok().and_then(|size| rest.get(..size)) {
                contents.insert(file, bytes.to_vec());
                rest = rest.get(bytes.len() + 1..).unwrap_or_default();
            }
        }
        Ok(contents)
    }

    fn cat_files(&self, ids: &str) -> Result<Vec<u8>> {
        let mut git = offline(&self.root, &["cat-file", "--batch=%(objectsize)"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(cannot_run)?;
        let stdin = git.stdin.take();
        let output = thread::scope(|scope| {
            // On a thread of its own, since git answers before it has read every question.
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(ids.as_bytes())));
            git.wait_with_output()
        });
        stdout_of(output.map_err(cannot_run)?)
    }
}

/// No transport is allowed, in case git is too old to know `GIT_NO_LAZY_FETCH`.
fn offline(root: &Path, args: &[&str]) -> Command {
    let mut command = inert::command(root);
    command.env("GIT_ALLOW_PROTOCOL", "").args(args);
    command
}

fn text_of(root: &Path, args: &[&str]) -> Result<String> {
    let output = offline(root, args).output().map_err(cannot_run)?;
    Ok(String::from_utf8_lossy(&stdout_of(output)?).into_owned())
}
