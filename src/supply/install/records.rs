//! What earlier installs left on record, which tells skilldeck's own copies from a person's work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::config::{self, Home};
use crate::base::disk;
use crate::base::failure::{Failure, Result};
use crate::base::text::short_hash;
use crate::supply::bundle::Bundle;
use crate::supply::lock::{self, LockedSkill};

/// The content of the user's `installed.json`. Both maps are keyed by the installed folder.
#[derive(Default, Serialize, Deserialize)]
struct Installed {
    /// The hash of what skilldeck last wrote there.
    #[serde(rename = "folders")]
    hashes: BTreeMap<PathBuf, String>,
    /// The file of the skill that it was made from.
    #[serde(default)]
    sources: BTreeMap<PathBuf, PathBuf>,
}

/// `installed.json` and the project's lock file. Both are read, changed and written whole.
pub struct Records {
    installed_file: PathBuf,
    installed: Installed,
    locked_skills: Vec<LockedSkill>,
    /// Holds each version that was installed, under its content hash, to merge edits against.
    versions: PathBuf,
    _install_lock: Option<File>,
}

impl Records {
    /// Other installs wait until this is dropped.
    pub fn lock(home: &Home, root: &Path) -> Result<Self> {
        let install_lock = wait_for_other_installs(home)?;
        Ok(Self {
            _install_lock: Some(install_lock),
            ..Self::read(home, root)?
        })
    }

    pub fn read(home: &Home, root: &Path) -> Result<Self> {
        let installed_file = installed_file(home);
        Ok(Self {
            installed: config::read_json(&installed_file)?.unwrap_or_default(),
            installed_file,
            locked_skills: lock::locked_skills(root)?,
            versions: home.data.join("versions"),
            _install_lock: None,
        })
    }

    /// Those in the lock file, and those of the installs that `is_wanted` picks by folder and source.
    pub fn names(&self, is_wanted: impl Fn(&Path, &Path) -> bool) -> BTreeSet<String> {
        let mut names: BTreeSet<_> = self
            .locked_skills
            .iter()
            .map(|it| it.name.clone())
            .collect();
        for (folder, source) in &self.installed.sources {
            if is_wanted(folder, source) {
                names.insert(disk::file_name(folder).into_owned());
            }
        }
        names
    }

    pub fn keep_version(&self, files: &Bundle) -> Result<()> {
        let hash = files.content_hash();
        if self.has_version(&hash) {
            return Ok(());
        }
        files.write_to(&self.versions.join(hash))
    }

    pub fn has_version(&self, content_hash: &str) -> bool {
        // The hash may be a lock file's word.
        content_hash.chars().all(|c| c.is_ascii_hexdigit())
            && self.versions.join(content_hash).join("SKILL.md").exists()
    }

    pub fn version(&self, content_hash: &str) -> Option<Bundle> {
        if !self.has_version(content_hash) {
            return None;
        }
        Some(Bundle::folder(&self.versions.join(content_hash)))
    }

    /// The file that holds the content hash of a folder's last update. An update writes it along
    /// with the copy, so that `undo` takes both back.
    pub fn update_file(&self, folder: &Path) -> PathBuf {
        let name = short_hash(folder.as_os_str().as_encoded_bytes());
        self.versions.join("updated").join(name)
    }

    /// After [`Self::add`]. A version's hash ignores line ends, so for a file with CRLF it is not the
    /// hash of what was written.
    pub fn note_version(&self, folder: &Path, content_hash: &str) -> Result<()> {
        if self.wrote(folder, content_hash) {
            return Ok(());
        }
        disk::write_atomic(&self.update_file(folder), content_hash.as_bytes())
    }

    pub fn updated_to(&self, folder: &Path) -> Option<String> {
        fs::read_to_string(self.update_file(folder)).ok()
    }

    /// What `install` or `update` last wrote there.
    pub fn version_in(&self, folder: &Path) -> Option<Bundle> {
        if let Some(hash) = self.updated_to(folder) {
            return self.version(&hash);
        }
        self.version(self.installed.hashes.get(folder)?)
    }

    pub fn locked_skill(&self, name: &str) -> Option<&LockedSkill> {
        self.locked_skills.iter().find(|locked| locked.name == name)
    }

    /// Whether files with this hash are what skilldeck last wrote in the folder.
    pub fn wrote(&self, folder: &Path, hash: &str) -> bool {
        self.installed
            .hashes
            .get(folder)
            .is_some_and(|written| written == hash)
    }

    /// The file of the skill that was last installed in the folder.
    pub fn source_of(&self, folder: &Path) -> Option<&Path> {
        self.installed.sources.get(folder).map(PathBuf::as_path)
    }

    /// Notes an install, and saves `installed.json`.
    pub fn add(&mut self, folder: PathBuf, hash: String, source: PathBuf) -> Result<()> {
        // Most folders have had no update.
        let _ = fs::remove_file(self.update_file(&folder));
        self.installed.hashes.insert(folder.clone(), hash);
        self.installed.sources.insert(folder, source);
        config::write_json(&self.installed_file, &self.installed)
    }
}

/// The links that skilldeck made, and that lead nowhere any more.
pub fn dangling_links(home: &Home) -> Vec<PathBuf> {
    let Ok(Some(installed)) = config::read_json::<Installed>(&installed_file(home)) else {
        return Vec::new();
    };
    installed
        .hashes
        .into_keys()
        .filter(|folder| folder.is_symlink() && !folder.exists())
        .collect()
}

/// The folders that skilldeck installed into from a skill under `root`, each with that skill's file.
pub fn installed_from(home: &Home, root: &Path) -> BTreeMap<PathBuf, PathBuf> {
    let Ok(Some(mut installed)) = config::read_json::<Installed>(&installed_file(home)) else {
        return BTreeMap::new();
    };
    installed.sources.retain(|_, file| file.starts_with(root));
    installed.sources
}

fn installed_file(home: &Home) -> PathBuf {
    home.data.join("installed.json")
}

fn wait_for_other_installs(home: &Home) -> Result<File> {
    let path = home.data.join("install.lock");
    let opened = fs::create_dir_all(&home.data).and_then(|()| File::create(&path));
    let file = opened.map_err(|error| Failure::io("write", &path, &error))?;
    // A file system with no locks should not stop the work.
    let _ = file.lock();
    Ok(file)
}
