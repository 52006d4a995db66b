//! The folders that the programs on PATH need, without the secrets that lie beside them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// Where version managers keep their toolchains, under the real home folder.
const MANAGED: [(&str, &str); 4] = [
    ("RUSTUP_HOME", ".rustup"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
];
/// These are often links into another prefix, as in a virtual environment.
const LINKED: [&str; 7] = ["python3", "python", "node", "npm", "uv", "ruby", "java"];

/// The home folder is replaced, so the managers are told where theirs are.
pub fn variables() -> Vec<(&'static str, OsString)> {
    let found = |(name, usual): (&'static str, &str)| {
        let folder = std::env::var_os(name)
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(usual)))?;
        folder.is_dir().then(|| (name, folder.into()))
    };
    MANAGED.into_iter().filter_map(found).collect()
}

pub fn readable() -> &'static [PathBuf] {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let on_path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .collect();
        let linked = on_path
            .iter()
            .flat_map(|folder| LINKED.map(|name| folder.join(name)))
            .filter_map(|program| Some(program.canonicalize().ok()?.parent()?.to_owned()));
        let mut folders: Vec<_> = on_path
            .iter()
            .cloned()
            .chain(linked)
            .flat_map(|folder| with_support(&folder))
            .collect();
        folders.extend(variables().into_iter().map(|(_, folder)| folder.into()));
        // A PATH that holds `~` or `/` must not open all of it.
        let home = std::env::home_dir().unwrap_or_else(|| "/".into());
        folders.retain(|folder| !home.starts_with(folder));
        folders
    });
    &FOLDERS
}

fn with_support(folder: &Path) -> Vec<PathBuf> {
    let prefix = crate::base::disk::parent(folder);
    let beside: &[&str] = match &*crate::base::disk::file_name(folder) {
        "shims" => &[""],
        // `~/.local/share` holds keyrings, and `~/.cargo` a token, so a prefix is never opened
        // whole.
        "bin" if prefix.ends_with(".local") => &["lib", "share/uv/tools", "share/pipx", "pipx"],
        "bin" => &[
            "lib",
            "lib64",
            "libexec",
            "include",
            "share",
            "pkg",
            "src",
            "conf",
            "ssl",
            "pyvenv.cfg",
        ],
        _ => &[],
    };
    beside
        .iter()
        .map(|name| prefix.join(name))
        .chain([folder.to_owned()])
        .collect()
}
