//! The packages that the user has installed for themselves, which the sandbox's own home hides.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::base::disk;

/// What Python and Node say of a package that they cannot find.
static MISSING_PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?:No module named|Cannot find module) '?([\w@][\w-]*)")
        .expect("the pattern is valid")
});
/// What Playwright and Puppeteer say of a browser.
const MISSING_BROWSER: [&str; 2] = ["Executable doesn't exist", "Could not find Chrome"];

/// One kind of package, and the variable that tells its programs where to look.
pub struct Packages {
    pub variable: &'static str,
    pub value: Vec<PathBuf>,
    /// Those that hold the packages.
    pub folders: Vec<PathBuf>,
}

impl Packages {
    fn in_folders(variable: &'static str, folders: Vec<PathBuf>) -> Self {
        Self {
            variable,
            value: folders.clone(),
            folders,
        }
    }
}

/// The kinds that the user has any of.
pub fn installed() -> Vec<Packages> {
    let Some(home) = env::home_dir() else {
        return Vec::new();
    };
    let mut all = vec![
        python_user_site(&home),
        Packages::in_folders("PYTHONPATH", paths_in("PYTHONPATH")),
        Packages::in_folders("NODE_PATH", node_folders(&home)),
    ];
    all.extend(browsers(&home));
    for packages in &mut all {
        // A variable that holds `~` or `/` must not open all of it.
        packages
            .folders
            .retain(|it| it.is_dir() && !home.starts_with(it));
    }
    all.retain(|packages| !packages.folders.is_empty());
    all
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).unwrap_or_default();
    env::split_paths(&value)
        .filter(|it| it.is_absolute())
        .collect()
}

/// Where `pip install --user` puts them. Only `lib` is opened, as `share` beside it holds keyrings.
fn python_user_site(home: &Path) -> Packages {
    let base = paths_in("PYTHONUSERBASE").pop();
    let base = base.unwrap_or_else(|| home.join(".local"));
    let versions = std::fs::read_dir(base.join("lib"))
        .into_iter()
        .flatten()
        .flatten();
    Packages {
        variable: "PYTHONUSERBASE",
        folders: versions.map(|it| it.path().join("site-packages")).collect(),
        value: vec![base],
    }
}

/// Where `npm install -g` puts them: beside a folder of PATH, or under a prefix of the user's.
fn node_folders(home: &Path) -> Vec<PathBuf> {
    let mut prefixes = paths_in("NPM_CONFIG_PREFIX");
    prefixes.push(home.join(".npm-global"));
    prefixes.extend(
        paths_in("PATH")
            .iter()
            .map(|it| disk::parent(it).to_owned()),
    );
    let mut folders = paths_in("NODE_PATH");
    folders.extend(prefixes.iter().map(|it| it.join("lib/node_modules")));
    folders.retain(|it| it.is_dir());
    folders
}

fn browsers(home: &Path) -> [Packages; 2] {
    let cache = if cfg!(target_os = "macos") {
        "Library/Caches"
    } else {
        ".cache"
    };
    let in_folder = |variable, usual: PathBuf| {
        Packages::in_folders(variable, vec![paths_in(variable).pop().unwrap_or(usual)])
    };
    [
        in_folder(
            "PLAYWRIGHT_BROWSERS_PATH",
            home.join(cache).join("ms-playwright"),
        ),
        in_folder("PUPPETEER_CACHE_DIR", home.join(".cache/puppeteer")),
    ]
}

/// What a failed command says that it lacks, if the user has that installed.
pub fn missed_in(output: &str) -> Option<&str> {
    if let Some(found) = MISSING_PACKAGE.captures(output) {
        let name = found.get(1)?.as_str();
        let holds_it = |folder: &PathBuf| {
            folder.join(name).exists() || folder.join(format!("{name}.py")).exists()
        };
        if installed().iter().flat_map(|it| &it.folders).any(holds_it) {
            return Some(name);
        }
    }
    if MISSING_BROWSER.iter().any(|phrase| output.contains(phrase)) {
        let browsers = browsers(&env::home_dir()?);
        if browsers
            .iter()
            .flat_map(|it| &it.folders)
            .any(|it| it.is_dir())
        {
            return Some("a browser");
        }
    }
    None
}
