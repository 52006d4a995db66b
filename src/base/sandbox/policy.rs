//! What a confined process may read and write, and the environment that it gets.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use super::{packages, toolchains};
use crate::base::config::Permissions;

/// The user's variables that every command gets. All others are withheld unless granted.
const PASSED: [&str; 7] = [
    "PATH",
    "LANG",
    "LC_ALL",
    "TZ",
    "USER",
    "JAVA_HOME",
    "PYENV_VERSION",
];
/// What it takes to start a program on Windows. Without `SystemRoot`, Python and Node cannot even
/// make a random number.
pub const WINDOWS_VARIABLES: [&str; 5] =
    ["SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT"];
/// The proxies and certificates, for a command that may use the network.
const PASSED_WITH_NETWORK: [&str; 13] = [
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
];

/// What a confined process can reach, besides the system and the toolchains.
pub struct Policy {
    pub cwd: PathBuf,
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    /// Stay read-only although they lie in a writable folder.
    pub protect: Vec<PathBuf>,
    /// Read as empty although they lie in a readable folder.
    pub hide: Vec<PathBuf>,
    /// Stands in for the home folder, and lasts from one command to the next.
    pub cache: PathBuf,
    pub temp: PathBuf,
    /// More variables to set.
    pub env: Vec<(&'static str, OsString)>,
    pub granted: Permissions,
}

impl Policy {
    pub(super) fn readable(&self) -> Vec<PathBuf> {
        let mut paths = self.read.clone();
        paths.extend(self.granted.read.iter().cloned());
        paths.extend_from_slice(toolchains::readable());
        if self.granted.packages {
            paths.extend(packages::installed().into_iter().flat_map(|it| it.folders));
        }
        if self.granted.net {
            // Those that are paths name certificates.
            let values = PASSED_WITH_NETWORK.iter().filter_map(std::env::var_os);
            paths.extend(values.map(PathBuf::from).filter(|path| path.is_absolute()));
        }
        paths
    }

    pub(super) fn writable(&self) -> Vec<PathBuf> {
        let mut paths = self.write.clone();
        paths.push(self.cache.clone());
        paths.push(self.temp.clone());
        paths
    }

    /// The whole environment. A variable that the user passes on wins over one that is set here.
    pub(super) fn environment(&self) -> BTreeMap<String, OsString> {
        let mut environment = BTreeMap::from([
            ("HOME".into(), self.cache.clone().into()),
            ("TMPDIR".into(), self.temp.clone().into()),
            ("TERM".into(), "dumb".into()),
            ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
        ]);
        if cfg!(windows) {
            environment.insert("USERPROFILE".into(), self.cache.clone().into());
            environment.insert("TEMP".into(), self.temp.clone().into());
            environment.insert("TMP".into(), self.temp.clone().into());
        }
        for (name, value) in &self.env {
            environment.insert(name.to_string(), value.clone());
        }
        for manager in toolchains::version_managers() {
            environment.insert(manager.variable.to_owned(), manager.folder.into());
        }
        if self.granted.packages {
            for packages in packages::installed() {
                if let Ok(value) = std::env::join_paths(packages.value) {
                    environment.insert(packages.variable.to_owned(), value);
                }
            }
        }
        for name in self.passed_variables() {
            if let Some(value) = std::env::var_os(name) {
                environment.insert(name.to_owned(), value);
            }
        }
        environment
    }

    fn passed_variables(&self) -> Vec<&str> {
        let mut names = PASSED.to_vec();
        if cfg!(windows) {
            names.extend(WINDOWS_VARIABLES);
        }
        if self.granted.net {
            names.extend(PASSED_WITH_NETWORK);
        }
        names.extend(self.granted.env.iter().map(String::as_str));
        names
    }
}
