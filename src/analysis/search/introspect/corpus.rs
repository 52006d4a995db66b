//! The files that `introspect` may read: the project's, and skilldeck's own, which are built in.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::Filter;
use super::chunks::{self, Chunk};
use crate::analysis::project::{Snapshot, exceptions, library, litter};
use crate::base::config::Home;
use crate::base::disk::{self, RealPath};
use crate::base::encoding::decode_lossy;
use crate::base::gitignore::EntryKind;

static DOCS: Dir = include_dir!("$CARGO_MANIFEST_DIR/docs");
static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src");

/// Starts the name of each built-in file, to set it apart from the project's.
pub const BUILT_IN_PREFIX: &str = "skilldeck:";
const MAX_FILE_BYTES: u64 = 512 << 10;

/// A page of the built-in docs, by its path within `docs/`.
pub fn page(path: &str) -> Option<&'static str> {
    DOCS.get_file(path)?.contents_utf8()
}

/// How much of the project to read.
#[derive(Clone, Copy)]
pub struct Limits {
    files: usize,
    bytes: usize,
}

impl Limits {
    pub const SEARCH: Self = Self {
        files: 20_000,
        bytes: 32 << 20,
    };
    pub const LISTING: Self = Self {
        files: 300,
        bytes: usize::MAX,
    };
}

pub struct TextFile {
    pub name: String,
    pub text: String,
}

#[derive(Default)]
pub struct Corpus {
    /// The project's files by path, and then the built-in ones.
    pub files: Vec<TextFile>,
    /// How many of the project's files lay beyond the limits.
    pub omitted: usize,
}

impl Corpus {
    /// Reads the text files that have `path_part` in their path.
    pub fn read(snapshot: &Snapshot, path_part: &str, limits: Limits, may_see: &Filter) -> Self {
        let mut paths: Vec<_> = snapshot
            .files_within(Path::new(""))
            .filter(|path| is_searchable(path) && disk::slashed(path).contains(path_part))
            .collect();
        // The very file that was asked for comes first, then the skills' files, then the rest.
        paths.sort_by_cached_key(|path| {
            let is_asked_for = ***path == *Path::new(path_part);
            (!is_asked_for, snapshot.owners(path).is_empty())
        });

        let reader = ProjectReader::new(snapshot, may_see);
        let mut corpus = Self::default();
        let mut bytes = 0;
        for path in paths {
            if corpus.files.len() >= limits.files || bytes >= limits.bytes {
                corpus.omitted += 1;
            } else if let Some(text) = reader.read(path) {
                bytes += text.len();
                let name = disk::slashed(path);
                corpus.files.push(TextFile { name, text });
            }
        }
        corpus
            .files
            .sort_by(|a, b| Path::new(&a.name).cmp(Path::new(&b.name)));

        corpus.add_built_in("docs", &DOCS, path_part);
        corpus.add_built_in("skills/library", &library::FILES, path_part);
        corpus.add_built_in("src", &SOURCE, path_part);
        corpus
    }

    /// `root` is where the top of the embedded folder lies in skilldeck's repository.
    fn add_built_in(&mut self, root: &str, folder: &Dir, path_part: &str) {
        for file in folder.files() {
            let path = file.path();
            let is_test = path
                .iter()
                .any(|part| part == "snapshots" || part == "tests" || part == "tests.rs");
            let name = format!("{BUILT_IN_PREFIX}{root}/{}", disk::slashed(path));
            if !is_test
                && name.contains(path_part)
                && let Some(text) = file.contents_utf8()
            {
                let text = text.to_owned();
                self.files.push(TextFile { name, text });
            }
        }
        for inner in folder.dirs() {
            self.add_built_in(root, inner, path_part);
        }
    }

    pub fn chunks(&self) -> Vec<Chunk> {
        let files = self.files.iter();
        files
            .flat_map(|file| chunks::cut(&file.name, &file.text))
            .collect()
    }
}

/// Passages go to a model unasked, so dot files and dot folders, where keys are kept, stay out. The
/// skills in an agent's folder, such as `.claude/skills`, are no secret.
fn is_searchable(path: &Path) -> bool {
    let is_hidden = |part: &OsStr| {
        let part = part.to_string_lossy();
        part.starts_with('.') || part.ends_with("recordings")
    };
    let path = exceptions::within_agent_skills(path).unwrap_or(path);
    !path.iter().any(is_hidden)
}

/// Reads a project's files, judging each by where it really lies, since it may be a link.
struct ProjectReader<'a> {
    snapshot: &'a Snapshot,
    may_see: &'a Filter,
    /// Where skilldeck keeps the user's config and data, unless the project itself lies there.
    private_folders: Vec<PathBuf>,
}

impl<'a> ProjectReader<'a> {
    fn new(snapshot: &'a Snapshot, may_see: &'a Filter) -> Self {
        let home = Home::find();
        let private_folders = [home.config, home.data]
            .iter()
            .filter_map(|folder| folder.real_path().ok())
            .filter(|folder| !snapshot.root().starts_with(folder))
            .collect();
        Self {
            snapshot,
            may_see,
            private_folders,
        }
    }

    /// `None` for a file that is off limits, too large or not text.
    fn read(&self, path: &Path) -> Option<String> {
        let listed = self.snapshot.root().join(path);
        let real = listed.real_path().ok()?;
        let in_project = real.strip_prefix(self.snapshot.root()).ok()?;
        let is_off_limits = !is_searchable(in_project)
            || self
                .private_folders
                .iter()
                .any(|folder| real.starts_with(folder))
            || litter::is_secret(&real)
            || (real != listed && self.is_ignored(in_project, &real))
            || !(self.may_see)(&real);
        if is_off_limits {
            return None;
        }
        let text = decode_lossy(&disk::read_limited(&real, MAX_FILE_BYTES).ok()?);
        if text.contains('\0') {
            None
        } else {
            Some(text)
        }
    }

    /// Whether git ignores the target of a link. The walk judged only the link itself.
    fn is_ignored(&self, in_project: &Path, real: &Path) -> bool {
        if self.snapshot.has(in_project) {
            return false;
        }
        let rules = self.snapshot.ignore_rules_in(disk::parent(real));
        rules.ignores(real, EntryKind::File)
    }
}
