//! The files around one skill, as its lints see them.
//!
//! Whatever a lint asks about a file outside the skill's folder, and whatever it reads, is noted in
//! [`Inputs`]. That is how the live analysis knows when the skill must be checked again.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustc_hash::FxHashMap;

use super::moved;
use super::spec::composed;
use crate::analysis::project::{Snapshot, is_in_project, is_within};
use crate::analysis::skill::{MAX_FILE, Skill};
use crate::base::disk::{self, RealPath};
use crate::base::gitignore::{self, EntryKind, IgnoreRules};

/// What a skill's findings depend on, besides the skills of its cascade.
#[derive(Debug, Default)]
pub struct Inputs {
    /// Files and folders, which need not exist. A change anywhere in a folder counts.
    pub paths: Vec<PathBuf>,
    /// The names of files that were searched for in more than one place.
    pub file_names: Vec<PathBuf>,
    /// The names of skills that were looked for.
    pub skill_names: Vec<String>,
    pub read: Vec<ReadFile>,
}

/// A file whose content was checked, and how it looked then.
#[derive(Clone, Debug, PartialEq)]
pub struct ReadFile {
    pub path: Arc<Path>,
    size: u64,
    modified: Option<SystemTime>,
}

impl ReadFile {
    fn new(path: &Arc<Path>, metadata: &Metadata) -> Self {
        Self {
            path: path.clone(),
            size: metadata.len(),
            modified: metadata.modified().ok(),
        }
    }

    pub fn has_changed(&self, root: &Path) -> bool {
        let now = fs::metadata(root.join(&self.path));
        !now.is_ok_and(|metadata| Self::new(&self.path, &metadata) == *self)
    }
}

/// Every path that is a `&str` here is relative to the skill's folder, and has forward slashes.
pub(super) struct Files<'a> {
    snapshot: &'a Snapshot,
    skill: &'a Skill,
    /// All that is in the skill's folder, if it has one of its own. Most look-ups end here, which
    /// is several times faster than asking the snapshot.
    own: FxHashMap<Cow<'a, str>, &'a Arc<Path>>,
    /// From the folded form of a path to the path.
    by_folded_path: OnceCell<FxHashMap<String, String>>,
    ignore_rules: OnceCell<IgnoreRules>,
    inputs: RefCell<Inputs>,
}

impl<'a> Files<'a> {
    pub fn new(snapshot: &'a Snapshot, skill: &'a Skill) -> Self {
        let mut own = FxHashMap::default();
        let mut inputs = Inputs::default();
        if skill.form.owns_folder {
            let folder = skill.folder();
            for file in snapshot.files_within(folder) {
                own.insert(relative(file, folder), file);
            }
            inputs.paths.push(folder.to_owned());
        }
        Self {
            snapshot,
            skill,
            own,
            by_folded_path: OnceCell::new(),
            ignore_rules: OnceCell::new(),
            inputs: RefCell::new(inputs),
        }
    }

    pub fn into_inputs(self) -> Inputs {
        let mut inputs = self.inputs.into_inner();
        // The order of look-ups follows that of a hash map.
        inputs
            .read
            .sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        inputs
    }

    /// The files in the skill's own folder, in no particular order.
    pub fn own(&self) -> impl Iterator<Item = (&str, &'a Arc<Path>)> {
        self.own.iter().map(|(path, file)| (&**path, *file))
    }

    /// The file in the skill's own folder, given a path without `.` or `..` in it.
    pub fn own_file(&self, path: &str) -> Option<(&str, &'a Arc<Path>)> {
        let (path, file) = self.own.get_key_value(path)?;
        Some((path, file))
    }

    /// Whether there is such a file or folder, with its accents in either of their Unicode forms.
    pub fn exists(&self, path: &str) -> bool {
        if self.own.contains_key(path) || self.exists_in(self.skill.folder(), path) {
            return true;
        }
        if !path.is_ascii() {
            let meant = self.spelt_differently(path);
            if meant.is_some_and(|meant| composed(meant) == composed(path)) {
                return true;
            }
        }
        self.skill.is_link && self.exists_beside_link_target(path)
    }

    /// As [`Self::exists`], for a path that is relative to another folder of the project.
    pub fn exists_in(&self, folder: &Path, path: &str) -> bool {
        let path = disk::normalize(&folder.join(path));
        // What lies outside the project, or in a skipped or linked folder, is not in the snapshot.
        let exists = self.snapshot.has(&path) || self.snapshot.has_unlisted(&path);
        self.inputs.borrow_mut().paths.push(path);
        exists
    }

    /// The author wrote the paths for the place where the file really lies.
    fn exists_beside_link_target(&self, path: &str) -> bool {
        let root = self.snapshot.root();
        let Ok(target) = root.join(&self.skill.path).real_path() else {
            return false;
        };
        let folder = disk::parent(&target);
        self.exists_in(folder.strip_prefix(root).unwrap_or(folder), path)
    }

    /// Whether the path leads somewhere from a folder above the skill's, up to the repository's
    /// root. An agent usually works there.
    pub fn exists_above(&self, path: &str) -> bool {
        let mut in_project = self.skill.folder().ancestors().skip(1);
        if in_project.any(|folder| self.exists_in(folder, path)) {
            return true;
        }
        let root = self.snapshot.root();
        let Some(repository) = gitignore::repository_root(root) else {
            return false;
        };
        let mut above_project = root.ancestors().skip(1);
        above_project.any(|folder| is_within(folder, repository) && folder.join(path).exists())
    }

    /// Whether each user makes this file: the skill has an example of it, or git ignores it.
    pub fn is_left_to_user(&self, path: &str) -> bool {
        let Some((stem, extension)) = path.rsplit_once('.') else {
            return false;
        };
        let examples = [
            format!("{stem}.example.{extension}"),
            format!("{path}.example"),
        ];
        if examples.iter().any(|it| self.own.contains_key(it.as_str())) {
            return true;
        }
        if path.starts_with("../") {
            return false;
        }
        self.inputs
            .borrow_mut()
            .file_names
            .push(".gitignore".into());
        let folder = self.snapshot.root().join(self.skill.folder());
        let rules = self
            .ignore_rules
            .get_or_init(|| self.snapshot.git_rules_in(&folder));
        !rules.ignores_all_of(&folder) && rules.ignores(&folder.join(path), EntryKind::File)
    }

    /// Whether another skill of the project, or a plugin, has a file with this path.
    pub fn neighbour_has(&self, path: &str) -> bool {
        let name = Path::new(path).file_name().unwrap_or_default();
        self.inputs.borrow_mut().file_names.push(name.into());
        let mut searched = Path::new("");
        if !is_within(self.skill.folder(), searched) {
            searched = disk::parent(disk::parent(self.skill.folder()));
        }
        self.snapshot.files_within(searched).any(|file| {
            // Comparing bytes first is much faster than comparing paths.
            let bytes = file.as_os_str().as_encoded_bytes();
            bytes.ends_with(name.as_encoded_bytes()) && file.ends_with(path)
        })
    }

    /// The one file that a dead link was evidently meant for, as the project names it. `path` has
    /// `..` only at its start.
    pub fn evident_target(&self, path: &str) -> Option<PathBuf> {
        let names = moved::names_in(Path::new(path));
        let folder = self.skill.folder();
        if let Some(found) = self.in_named_skill(&names) {
            return Some(found);
        }
        if !path.starts_with("../") {
            let own = self.own.keys().map(|path| &**path);
            return Some(folder.join(moved::among_own_files(own, &names)?));
        }
        // The right path, after the wrong number of `..`.
        let rest = names.join("/");
        let above = folder.ancestors().filter(|above| is_within(folder, above));
        let holders: Vec<_> = above.filter(|it| self.exists_in(it, &rest)).collect();
        match holders[..] {
            [only] if names.len() > 1 => Some(only.join(rest)),
            _ => None,
        }
    }

    fn in_named_skill(&self, names: &[&str]) -> Option<PathBuf> {
        let mut inputs = self.inputs.borrow_mut();
        for (name, rest) in moved::readings(names) {
            inputs.skill_names.push(name.to_owned());
            for skill in self.snapshot.namesakes(name) {
                inputs
                    .paths
                    .push(disk::normalize(&skill.folder().join(&rest)));
            }
        }
        moved::in_named_skill(self.snapshot, names)
    }

    /// The folder that the author wrote the skill's paths for, unless it lies outside the project.
    pub fn real_folder(&self) -> Option<PathBuf> {
        if !self.skill.is_link {
            let folder = self.skill.folder();
            return is_in_project(folder).then(|| folder.to_owned());
        }
        let root = self.snapshot.root();
        let target = root.join(&self.skill.path).real_path().ok()?;
        Some(disk::parent(&target).strip_prefix(root).ok()?.to_owned())
    }

    /// The skill's file that differs from `path` only in letter case, slashes or Unicode form.
    pub fn spelt_differently(&self, path: &str) -> Option<&str> {
        let files = self.by_folded_path.get_or_init(|| {
            let folder = self.skill.folder();
            let mut files = FxHashMap::default();
            for file in self.snapshot.files_within(folder) {
                let path = relative(file, folder);
                files.entry(folded(&path)).or_insert(path.into_owned());
            }
            files
        });
        if !self.skill.form.owns_folder {
            let folder = self.skill.folder().to_owned();
            self.inputs.borrow_mut().paths.push(folder);
        }
        files.get(&folded(path)).map(String::as_str)
    }

    /// Reads a file of the skill into `buffer`, which saves an allocation for each file.
    pub fn read<'b>(&self, file: &Arc<Path>, buffer: &'b mut Vec<u8>) -> io::Result<&'b [u8]> {
        let real = self.snapshot.root().join(file);
        let Ok(mut opened) = open_unless_link(&real) else {
            // The snapshot knows which links may be followed.
            self.note_read(file, &fs::metadata(&real)?);
            *buffer = self.snapshot.read_bytes(file).map_err(io::Error::other)?;
            return Ok(buffer);
        };
        let metadata = opened.metadata()?;
        self.note_read(file, &metadata);
        if !metadata.is_file() || metadata.len() > MAX_FILE {
            return Err(io::Error::other("it is too large, or no regular file"));
        }
        let size = metadata.len() as usize;
        if buffer.len() < size {
            *buffer = vec![0; size];
        }
        opened.read_exact(&mut buffer[..size])?;
        Ok(&buffer[..size])
    }

    fn note_read(&self, file: &Arc<Path>, metadata: &Metadata) {
        let read = ReadFile::new(file, metadata);
        self.inputs.borrow_mut().read.push(read);
    }
}

/// Opening with these flags needs no look at the file beforehand, and does not wait on a pipe.
#[cfg(unix)]
fn open_unless_link(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::OpenOptionsExt;

    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    File::options().read(true).custom_flags(flags).open(path)
}

#[cfg(not(unix))]
fn open_unless_link(path: &Path) -> io::Result<File> {
    if path.is_symlink() {
        return Err(io::Error::other("it is a link"));
    }
    File::open(path)
}

/// `file` must lie in `folder`.
fn relative<'a>(file: &'a Path, folder: &Path) -> Cow<'a, str> {
    if cfg!(unix)
        && let (Some(file), Some(folder)) = (file.to_str(), folder.to_str())
        && let Some(rest) = file.strip_prefix(folder)
    {
        return rest.trim_start_matches('/').into();
    }
    disk::slashed(file.strip_prefix(folder).unwrap_or(file)).into()
}

/// The form in which two spellings of a path are equal on macOS and Windows.
fn folded(path: &str) -> String {
    let lower = composed(path).to_lowercase();
    if !lower.contains('\\') && !lower.starts_with("./") {
        return lower;
    }
    lower.replace('\\', "/").trim_start_matches("./").to_owned()
}

/// `path` as seen from the skill's folder, given that it was written in `folder` below that. The
/// result has no `.`, and `..` only at its start.
pub(super) fn resolve<'a>(folder: &str, path: &'a str) -> Cow<'a, str> {
    let path = path.trim_start_matches("./");
    if folder.is_empty() && !path.contains("./") && !path.contains("//") {
        return path.into();
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/").into()
}
