//! The skills that ship inside the binary.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use include_dir::{Dir, include_dir};

use crate::analysis::skill::{Form, Location, Role, Scope, Skill};

pub static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills/library");

/// The folder that library skills appear to lie in.
pub const ROOT: &str = "<library>";

/// A built-in skill. It is read when first asked for, so that a command pays only for those it uses.
struct Entry {
    name: String,
    path: Arc<Path>,
    skill: LazyLock<Arc<Skill>, Box<dyn FnOnce() -> Arc<Skill> + Send>>,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let files = FILES.files().chain(FILES.dirs().flat_map(Dir::files));
    let entries = files.filter_map(|file| {
        let (form, path) = (
            Form::of(file.path())?,
            Arc::<Path>::from(Path::new(ROOT).join(file.path())),
        );
        let location = Location {
            root: Path::new(ROOT),
            path: path.clone(),
            form,
            scope: Scope::Library,
        };
        let read = move || Arc::new(Skill::from_bytes(&location, file.contents().to_vec()));
        Some(Entry {
            name: form.implied_name(&path),
            path,
            skill: LazyLock::new(Box::new(read)),
        })
    });
    entries.collect()
});

pub fn all() -> impl Iterator<Item = &'static Arc<Skill>> {
    ENTRIES.iter().map(|entry| &*entry.skill)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    ENTRIES.iter().map(|entry| entry.name.as_str())
}

pub fn named(name: &str) -> Option<&'static Arc<Skill>> {
    ENTRIES
        .iter()
        .find(|entry| entry.name == name)
        .map(|entry| &*entry.skill)
}

pub fn at(path: &Path) -> Option<&'static Arc<Skill>> {
    // Nearly every path asked for is a project's, and comparing whole paths is slow.
    if !path
        .as_os_str()
        .as_encoded_bytes()
        .starts_with(ROOT.as_bytes())
    {
        return None;
    }
    ENTRIES
        .iter()
        .find(|entry| *entry.path == *path)
        .map(|entry| &*entry.skill)
}

pub fn middleware_names() -> impl Iterator<Item = &'static str> {
    static NAMES: LazyLock<Vec<&str>> = LazyLock::new(|| {
        ENTRIES
            .iter()
            .filter(|entry| lies_in(&entry.path, "middleware"))
            .map(|entry| entry.name.as_str())
            .collect()
    });
    NAMES.iter().copied()
}

/// The far end of every chain.
pub fn default() -> &'static Arc<Skill> {
    named("default").expect("the library has `default`")
}

/// A built-in skill that the code itself calls on.
pub fn role(name: &str) -> &'static Arc<Skill> {
    named(name).unwrap_or_else(|| unreachable!("the library has `{name}`"))
}

fn lies_in(path: &Path, folder: &str) -> bool {
    path.strip_prefix(ROOT)
        .is_ok_and(|rest| rest.starts_with(folder))
}

pub fn tools() -> impl Iterator<Item = &'static Arc<Skill>> {
    ENTRIES
        .iter()
        .filter(|entry| lies_in(&entry.path, "tools"))
        .map(|entry| &*entry.skill)
}

pub fn is_tool(skill: &Skill) -> bool {
    skill.scope == Scope::Library && lies_in(&skill.path, "tools")
}

/// The built-in skill of this name, if it is one that a project cannot replace.
pub fn sealed(name: &str) -> Option<&'static Arc<Skill>> {
    named(name).filter(|skill| match skill.role {
        Some(Role::Middleware) => default().field(name).is_some(),
        _ => !lies_in(&skill.path, "agents"),
    })
}
