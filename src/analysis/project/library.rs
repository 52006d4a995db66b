//! The skills that ship inside the binary, from `skills/library/`.

use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use include_dir::{Dir, File, include_dir};

use crate::analysis::skill::{Form, Location, Role, Scope, Skill};

pub static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills/library");

/// The folder that library skills appear to lie in.
pub const ROOT: &str = "<library>";

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let files = FILES.files().chain(FILES.dirs().flat_map(Dir::files));
    files.filter_map(Entry::new).collect()
});

/// A built-in skill. It is parsed when first asked for, so that a command pays only for those that
/// it uses.
struct Entry {
    name: String,
    location: Location<'static>,
    bytes: &'static [u8],
    parsed: OnceLock<Arc<Skill>>,
}

impl Entry {
    fn new(file: &'static File<'static>) -> Option<Self> {
        let form = Form::of(file.path())?;
        let root = Path::new(ROOT);
        let location = Location {
            root,
            path: root.join(file.path()).into(),
            form,
            scope: Scope::Library,
        };
        Some(Self {
            name: form.implied_name(&location.path),
            location,
            bytes: file.contents(),
            parsed: OnceLock::new(),
        })
    }

    fn skill(&self) -> &Arc<Skill> {
        self.parsed
            .get_or_init(|| Arc::new(Skill::from_bytes(&self.location, self.bytes.to_vec())))
    }
}

fn entries_in(folder: &'static str) -> impl Iterator<Item = &'static Entry> {
    ENTRIES
        .iter()
        .filter(move |entry| lies_in(&entry.location.path, folder))
}

fn lies_in(path: &Path, folder: &str) -> bool {
    path.strip_prefix(ROOT)
        .is_ok_and(|rest| rest.starts_with(folder))
}

pub fn all() -> impl Iterator<Item = &'static Arc<Skill>> {
    ENTRIES.iter().map(Entry::skill)
}

pub fn tools() -> impl Iterator<Item = &'static Arc<Skill>> {
    entries_in("tools").map(Entry::skill)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    ENTRIES.iter().map(|entry| entry.name.as_str())
}

pub fn middleware_names() -> impl Iterator<Item = &'static str> {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let entries = entries_in("middleware");
        entries.map(|entry| entry.name.as_str()).collect()
    });
    NAMES.iter().copied()
}

pub fn named(name: &str) -> Option<&'static Arc<Skill>> {
    let entry = ENTRIES.iter().find(|entry| entry.name == name)?;
    Some(entry.skill())
}

pub fn at(path: &Path) -> Option<&'static Arc<Skill>> {
    // Nearly every path asked for is a project's, and comparing whole paths is slow.
    let bytes = path.as_os_str().as_encoded_bytes();
    if !bytes.starts_with(ROOT.as_bytes()) {
        return None;
    }
    let entry = ENTRIES.iter().find(|entry| *entry.location.path == *path)?;
    Some(entry.skill())
}

/// A built-in skill that skilldeck's own code depends on. Panics if there is none of this name.
pub fn required(name: &str) -> &'static Arc<Skill> {
    named(name).unwrap_or_else(|| unreachable!("the library has `{name}`"))
}

/// The skill that every other inherits from, last in every chain.
pub fn default() -> &'static Arc<Skill> {
    required("default")
}

pub fn is_tool(skill: &Skill) -> bool {
    skill.scope == Scope::Library && lies_in(&skill.path, "tools")
}

/// The built-in skill of this name, if it is one that a project cannot replace. A project may
/// replace the agents, and the middleware that `default` does not switch on.
pub fn sealed(name: &str) -> Option<&'static Arc<Skill>> {
    named(name).filter(|skill| match skill.role {
        Some(Role::Middleware) => default().field(name).is_some(),
        _ => !lies_in(&skill.path, "agents"),
    })
}
