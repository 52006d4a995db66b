//! Where skilldeck keeps the user's config and data, and paths that start with `~`.

use std::path::{Path, PathBuf};

use etcetera::{AppStrategy, AppStrategyArgs};
use toml_edit::{DocumentMut, Item};

use super::Environment;
use super::files::{invalid_toml, read_text};
use crate::base::failure::Result;
use crate::base::{disk, text};

/// skilldeck's own folders for this user.
#[derive(Clone, Debug)]
pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
    /// Where to look for the user's coding agents.
    pub environment: Environment,
}

impl Home {
    /// `SKILLDECK_HOME`, or else the platform's usual folders.
    pub fn find() -> Self {
        Self {
            environment: Environment::OfProcess,
            ..Self::find_folders()
        }
    }

    fn find_folders() -> Self {
        let chosen = PathBuf::from(std::env::var_os("SKILLDECK_HOME").unwrap_or_default());
        if !chosen.as_os_str().is_empty() {
            return Self::at(&std::path::absolute(&chosen).unwrap_or(chosen));
        }
        let platform = etcetera::choose_app_strategy(AppStrategyArgs {
            top_level_domain: String::new(),
            author: String::new(),
            app_name: "skilldeck".into(),
        });
        match platform {
            Ok(folders) => Self {
                config: folders.config_dir(),
                data: folders.data_dir(),
                environment: Environment::Empty,
            },
            Err(_) => Self::at(&std::env::temp_dir().join("skilldeck")),
        }
    }

    /// Everything under one folder, for a user with no agents.
    pub fn at(folder: &Path) -> Self {
        Self {
            config: folder.to_owned(),
            data: folder.join("data"),
            environment: Environment::Empty,
        }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Where to keep what concerns one project but must not lie in it.
    pub fn project_data(&self, root: &Path) -> PathBuf {
        let hash = text::short_hash(root.as_os_str().as_encoded_bytes());
        let name = format!("{}-{hash}", disk::file_name(root));
        self.data.join("projects").join(name)
    }

    /// Sets one top-level key of the config, keeping the user's comments and layout.
    pub fn remember(&self, key: &str, value: &str) -> Result<()> {
        let path = self.config_file();
        let file = read_text(&path)?.unwrap_or_default();
        let mut document = file
            .text
            .parse::<DocumentMut>()
            .map_err(|error| invalid_toml(&path, &file.text, error.span(), error.message()))?;
        let mut new = toml_edit::Value::from(value);
        if let Some(old) = document.get(key).and_then(Item::as_value) {
            // The decor is the spacing and the comment around a value.
            *new.decor_mut() = old.decor().clone();
        }
        document[key] = new.into();
        disk::write_atomic(&path, &file.encode(&document.to_string()))
    }
}

/// Turns a leading `~` into the user's home folder.
pub fn expand_home(path: &Path) -> PathBuf {
    if let Ok(rest) = path.strip_prefix("~")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(rest);
    }
    path.to_owned()
}

/// A path for people to read: `~/x` if it lies under the user's home folder, unless that is `/`.
pub fn abbreviate(path: &Path) -> String {
    if let Some(home) = std::env::home_dir()
        && home.parent().is_some()
        && let Ok(rest) = path.strip_prefix(home)
    {
        let short = disk::slashed(&Path::new("~").join(rest));
        return short.trim_end_matches('/').to_owned();
    }
    disk::slashed(path)
}
