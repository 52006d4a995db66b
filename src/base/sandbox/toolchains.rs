//! The folders that the programs on PATH need, without the secrets that lie beside them.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::base::disk::{self, RealPath};

/// For each version manager, the variable that names its folder, and where that lies by default
/// under the real home folder.
const VERSION_MANAGERS: [(&str, &str); 4] = [
    ("RUSTUP_HOME", ".rustup"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
    ("ASDF_DATA_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
];
/// These are often links into another prefix, as in a virtual environment.
const LINKED_PROGRAMS: [&str; 7] = ["python3", "python", "node", "npm", "uv", "ruby", "java"];

/// A version manager that is installed. The sandbox replaces the home folder, so each is told
/// where its own folder is.
pub struct VersionManager {
    pub variable: &'static str,
    pub folder: PathBuf,
}

pub fn version_managers() -> Vec<VersionManager> {
    let mut installed = Vec::new();
    for (variable, default) in VERSION_MANAGERS {
        let folder = match std::env::var_os(variable) {
            Some(chosen) => Some(PathBuf::from(chosen)),
            None => std::env::home_dir().map(|home| home.join(default)),
        };
        if let Some(folder) = folder
            && folder.is_dir()
        {
            installed.push(VersionManager { variable, folder });
        }
    }
    installed
}

/// The folders that every command may read. Some may not exist.
pub fn readable() -> &'static [PathBuf] {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(find_readable);
    &FOLDERS
}

fn find_readable() -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for folder in program_folders() {
        folders.extend(support_folders(&folder));
        folders.push(folder);
    }
    folders.extend(version_managers().into_iter().map(|manager| manager.folder));
    // A PATH that holds `~` or `/` must not open all of it.
    let home = std::env::home_dir().unwrap_or_else(|| "/".into());
    folders.retain(|folder| !home.starts_with(folder));
    folders
}

/// The folders on PATH, and those that the linked programs in them lead to.
fn program_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path: Vec<_> = std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .collect();
    let mut folders = on_path.clone();
    for folder in &on_path {
        for program in LINKED_PROGRAMS {
            if let Ok(real) = folder.join(program).real_path()
                && let Some(real_folder) = real.parent()
            {
                folders.push(real_folder.to_owned());
            }
        }
    }
    folders
}

/// Where the programs in `folder` keep their libraries and data.
fn support_folders(folder: &Path) -> Vec<PathBuf> {
    let prefix = disk::parent(folder);
    let beside: &[&str] = match &*disk::file_name(folder) {
        // Shims start programs from anywhere in their manager's folder.
        "shims" => return vec![prefix.to_owned()],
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
    beside.iter().map(|name| prefix.join(name)).collect()
}
