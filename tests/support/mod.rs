//! Runs the real binary in a scratch project, for the tests and the benchmark.

pub mod model;
pub mod pty;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const BINARY: &str = env!("CARGO_BIN_EXE_skilldeck");

/// An empty project and an empty home.
pub struct Scratch {
    pub project: PathBuf,
    pub home: PathBuf,
    /// The whole environment of the binary.
    pub env: Vec<(String, String)>,
    _dir: tempfile::TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let [project, home] =
            ["project", "home"].map(|name| dir.path().canonicalize().unwrap().join(name));
        [&project, &home]
            .map(fs::create_dir)
            .into_iter()
            .for_each(Result::unwrap);
        let home_text = home.to_str().unwrap();
        let env = [
            ("PATH", "/usr/bin:/bin"),
            ("HOME", home_text),
            ("SKILLDECK_HOME", home_text),
            ("LANG", "C.UTF-8"),
            ("TERM", "xterm-256color"),
            ("OLLAMA_HOST", "not a host"),
        ];
        Self {
            env: env.map(|(name, value)| (name.into(), value.into())).into(),
            project,
            home,
            _dir: dir,
        }
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Chooses the scripted model.
    pub fn use_model(&mut self, server: &model::Server) {
        self.env.extend([
            ("SKILLDECK_MODEL".into(), "compat/m".into()),
            ("SKILLDECK_BASE_URL".into(), server.url.clone()),
        ]);
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(&self.project)
            .env_clear()
            .envs(self.env.clone());
        command
    }
}
