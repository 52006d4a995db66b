//! The user's settings and folders. Nothing here ever comes from a project.

mod permissions;
mod sources;
mod workbench;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::{AppStrategy, AppStrategyArgs};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub use permissions::Permissions;
pub use sources::{Source, Trust};
pub use workbench::WorkbenchState;

use crate::base::diagnostic::Pos;
use crate::base::encoding::Decoded;
use crate::base::failure::{Failure, Kind, Result};

/// Where the common agents keep a user's skills, under the home folder.
const AGENT_FOLDERS: [&str; 10] = [
    ".claude",
    ".agents",
    ".codex",
    ".config/opencode",
    ".gemini",
    ".gemini/config",
    ".gemini/antigravity",
    ".gemini/antigravity-cli",
    ".cursor",
    ".copilot",
];

const PROVIDERS: [&str; 5] = ["anthropic", "openai", "ollama", "compat", "cohere"];
const HARNESSES: [&str; 5] = ["claude", "codex", "opencode", "gemini", "antigravity"];

/// The version of every stored format. A file with a higher one is refused, never guessed at.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Home {
    pub config: PathBuf,
    pub data: PathBuf,
}

impl Home {
    pub fn find() -> Self {
        let platform = || {
            etcetera::choose_app_strategy(AppStrategyArgs {
                top_level_domain: String::new(),
                author: String::new(),
                app_name: "skilldeck".into(),
            })
            .ok()
        };
        match std::env::var_os("SKILLDECK_HOME").filter(|home| !home.is_empty()) {
            Some(home) => Self::at(&std::path::absolute(&home).unwrap_or_else(|_| home.into())),
            None => platform().map_or_else(
                || Self::at(&std::env::temp_dir().join("skilldeck")),
                |dirs| Self {
                    config: dirs.config_dir(),
                    data: dirs.data_dir(),
                },
            ),
        }
    }

    pub fn at(folder: &Path) -> Self {
        Self {
            config: folder.to_owned(),
            data: folder.join("data"),
        }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    /// Where to keep what concerns one project but must not lie in it.
    pub fn project_data(&self, root: &Path) -> PathBuf {
        let hash = crate::base::text::short_hash(root.as_os_str().as_encoded_bytes());
        self.data
            .join("projects")
            .join(format!("{}-{hash}", crate::base::disk::file_name(root)))
    }

    /// Sets one top-level key of the config, keeping the user's comments and layout.
    pub fn remember(&self, key: &str, value: &str) -> Result<()> {
        let path = self.config_file();
        let decoded = read_text(&path)?.unwrap_or_else(|| Decoded::new(Vec::new()));
        let mut document: toml_edit::DocumentMut =
            decoded
                .text
                .parse()
                .map_err(|error: toml_edit::TomlError| {
                    invalid(&path, &decoded.text, error.span(), error.message())
                })?;
        let mut new = toml_edit::Value::from(value);
        if let Some(old) = document.get(key).and_then(toml_edit::Item::as_value) {
            *new.decor_mut() = old.decor().clone();
        }
        document[key] = new.into();
        crate::base::disk::write_atomic(&path, &decoded.encode(&document.to_string()))
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<u32>,
    pub model: Option<String>,
    pub embedder: Option<String>,
    /// Other models that a project's agent types may ask for.
    pub pool_models: Vec<String>,
    pub providers: BTreeMap<String, Provider>,
    /// By model name.
    pub prices: BTreeMap<String, Price>,
    pub limits: Limits,
    pub harnesses: BTreeMap<String, Harness>,
    sources: Option<Vec<Source>>,
    pub theme: Option<String>,
    /// Set to false to leave the mouse to the terminal.
    pub mouse: Option<bool>,
    /// More user-level skill folders.
    pub skill_folders: Vec<PathBuf>,
    /// For each context, a key to the name of an action.
    pub keys: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub base_url: Option<String>,
    pub api_key: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harness {
    /// The payload goes to its standard input, and `{prompt_file}` stands for a file that holds it.
    pub command: Vec<String>,
    /// The known harness whose flags and event stream it shares.
    pub like: Option<String>,
}

/// US dollars for a million tokens. Cached input costs as much as other input unless stated.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub js_seconds: u64,
    pub js_heap_mib: usize,
    pub agent_turns: usize,
    /// The most that one command, or one job of the workbench, may spend.
    pub max_tokens: Option<u64>,
    /// The same in US dollars.
    pub max_cost: Option<f64>,
    /// The most that the steps of a plan may come to.
    pub plan_tool_calls: Option<u64>,
    pub plan_tokens: Option<u64>,
    /// How many test cases, plan steps or roles run at once.
    pub parallel: usize,
    pub max_output_tokens: Option<u64>,
    pub model_timeout_seconds: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            js_seconds: 5,
            js_heap_mib: 256,
            agent_turns: 30,
            max_tokens: None,
            max_cost: None,
            plan_tool_calls: None,
            plan_tokens: None,
            parallel: 8,
            max_output_tokens: None,
            model_timeout_seconds: 600,
        }
    }
}

impl Config {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.config_file();
        let config: Self = read_text(&path)?.map_or_else(
            || Ok(Self::default()),
            |decoded| parse_toml(&path, &decoded.text),
        )?;
        refuse_newer(&path, config.version.unwrap_or(1))?;
        config.fault().map_or(Ok(config), |fault| {
            Err(Kind::Config.because(format!("{}: {fault}", path.display())))
        })
    }

    /// What the types alone let through.
    fn fault(&self) -> Option<String> {
        const YEAR: u64 = 365 * 24 * 3600;
        if self
            .limits
            .max_cost
            .is_some_and(|dollars| !is_amount(dollars))
        {
            return Some("limits.max_cost must be a number of dollars, 0 or more".into());
        }
        let unknown = |key: String, name: &str, known: &[&str]| {
            (!known.contains(&name))
                .then(|| format!("{key}: `{name}` is not one of {}", known.join(", ")))
        };
        let Limits {
            js_seconds,
            js_heap_mib,
            agent_turns,
            parallel,
            model_timeout_seconds,
            ..
        } = self.limits;
        let limits = [
            ("js_seconds", js_seconds),
            ("js_heap_mib", js_heap_mib as u64),
            ("agent_turns", agent_turns as u64),
            ("parallel", parallel as u64),
            ("model_timeout_seconds", model_timeout_seconds),
        ];
        let out_of_range = limits
            .into_iter()
            .find(|(_, value)| !(1..=YEAR).contains(value));
        let of_harness = |(name, harness): (&String, &Harness)| match harness.command.is_empty() {
            true => Some(format!("harnesses.{name}.command is empty")),
            false => unknown(
                format!("harnesses.{name}.like"),
                harness.like.as_ref()?,
                &HARNESSES,
            ),
        };
        out_of_range
            .map(|(key, _)| format!("limits.{key} must lie between 1 and {YEAR}"))
            .or_else(|| self.harnesses.iter().find_map(of_harness))
            .or_else(|| {
                self.providers
                    .keys()
                    .find_map(|name| unknown("providers".into(), name, &PROVIDERS))
            })
    }

    pub fn user_folders(&self) -> Vec<PathBuf> {
        let home = std::env::home_dir();
        let common = home
            .iter()
            .flat_map(|home| AGENT_FOLDERS.map(|agent| home.join(agent).join("skills")));
        common
            .chain(self.skill_folders.iter().map(|folder| expand_home(folder)))
            .collect()
    }
}

/// A limit or a price that is negative or not a number would never bind.
pub fn is_amount(dollars: f64) -> bool {
    dollars.is_finite() && dollars >= 0.0
}

pub fn refuse_newer(path: &Path, version: u32) -> Result<()> {
    if version > FORMAT_VERSION {
        return Err(Kind::Config.because(format!(
            "{} has format version {version}, from a newer skilldeck; upgrade to read it",
            path.display()
        )));
    }
    Ok(())
}

pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// `~/x` for a path under the home folder.
pub fn abbreviate(path: &Path) -> String {
    match std::env::home_dir()
        .filter(|home| home.parent().is_some())
        .and_then(|home| path.strip_prefix(home).ok())
    {
        Some(rest) => crate::base::disk::slashed(&Path::new("~").join(rest))
            .trim_end_matches('/')
            .to_owned(),
        None => crate::base::disk::slashed(path),
    }
}

/// A text file in whatever encoding it was saved, or `None` if there is none.
pub fn read_text(path: &Path) -> Result<Option<Decoded>> {
    match crate::base::disk::read_limited(path, 64 << 20) {
        Ok(bytes) => Ok(Some(Decoded::new(bytes))),
        Err(error)
            if matches!(
                error.kind(),
                std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(Failure::io("read", path, &error)),
    }
}

pub fn parse_toml<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| invalid(path, text, error.span(), error.message()))
}

fn invalid(path: &Path, text: &str, span: Option<std::ops::Range<usize>>, cause: &str) -> Failure {
    let at = Pos::of_offset(text, span.map_or(0, |span| span.start));
    Kind::Config.because(format!(
        "{}:{}:{}: {cause}",
        path.display(),
        at.line,
        at.column
    ))
}

/// One of skilldeck's own JSON files, or `None` if there is none.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(decoded) = read_text(path)? else {
        return Ok(None);
    };
    let wrong =
        |error: serde_json::Error| Kind::Config.because(format!("{}: {error}", path.display()));
    let value: serde_json::Value = serde_json::from_str(&decoded.text).map_err(wrong)?;
    refuse_newer(
        path,
        value["version"]
            .as_u64()
            .map_or(1, |version| version.try_into().unwrap_or(u32::MAX)),
    )?;
    serde_json::from_value(value).map(Some).map_err(wrong)
}

pub fn write_json(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    crate::base::disk::write_atomic(path, &versioned_json(value)?)
}

/// One of skilldeck's own JSON files, with the format's version first.
pub fn versioned_json(value: &impl serde::Serialize) -> Result<Vec<u8>> {
    #[derive(serde::Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        value: T,
    }
    let json = serde_json::to_string_pretty(&Versioned {
        version: FORMAT_VERSION,
        value,
    })
    .map_err(|error| Kind::Io.because(format!("cannot write JSON: {error}")))?;
    Ok((json + "\n").into_bytes())
}

/// A folder of a project's `.skilldeck`, made on demand and kept out of git.
pub fn own_folder(root: &Path, name: &str) -> Result<PathBuf> {
    let (own, folder) = (root.join(".skilldeck"), root.join(".skilldeck").join(name));
    // A stranger's repository could link it to anywhere.
    if crate::base::disk::resolve(&folder).is_ok_and(|real| real != folder) {
        return Err(Kind::Denied.because(format!(
            "{} is a link, so nothing is written there",
            folder.display()
        )));
    }
    std::fs::create_dir_all(&folder).map_err(|error| Failure::io("create", &folder, &error))?;
    let _ = std::fs::File::create_new(own.join(".gitignore"))
        .and_then(|mut file| std::io::Write::write_all(&mut file, b"*\n"));
    Ok(folder)
}

/// Writes a file of a project's `.skilldeck`, and never through a link that leaves it.
pub fn write_own(
    root: &Path,
    folder: &str,
    name: &str,
    value: &impl serde::Serialize,
) -> Result<()> {
    let folder = own_folder(root, folder)?;
    crate::base::disk::refuse_outside(&folder, &folder.join(name))
        .and_then(|()| write_json(&folder.join(name), value))
}
