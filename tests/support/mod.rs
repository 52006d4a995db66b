//! Runs the real binary in a scratch project, for the tests and the benchmark.
//!
//! The binary gets an environment and a home of its own, so nothing of the developer's reaches it.

pub mod model;
pub mod pty;

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{fmt, fs};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_skilldeck");

const SYSTEM_PATH: &str = "/usr/bin:/bin";

/// How a command ended, and what it printed. It displays as both of its streams.
#[derive(Debug)]
pub struct Output {
    pub exit: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Runs a command to its end. Death by a signal fails the test.
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let Some(exit) = output.status.code() else {
            panic!("{command:?} was killed: {output:?}");
        };
        Self {
            exit,
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(json) => json,
            Err(error) => panic!("the output is not JSON ({error}): {self:?}"),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n{}", self.stdout, self.stderr)
    }
}

/// An empty project and an empty home, side by side in a temporary folder.
pub struct Scratch {
    pub project: PathBuf,
    pub home: PathBuf,
    /// The whole environment of the binary. A later entry replaces an earlier one.
    pub env: Vec<(String, String)>,
    _dir: TempDir,
}

impl Scratch {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(dir.path()).unwrap();
        let project = root.join("project");
        let home = root.join("home");
        fs::create_dir(&project).unwrap();
        fs::create_dir(&home).unwrap();
        let mut scratch = Self {
            project,
            home: home.clone(),
            env: Vec::new(),
            _dir: dir,
        };
        scratch.set_env("PATH", SYSTEM_PATH);
        scratch.set_env("HOME", home.display());
        scratch.set_env("SKILLDECK_HOME", home.display());
        scratch.set_env("LANG", "C.UTF-8");
        scratch.set_env("TERM", "xterm-256color");
        scratch.set_env("TMPDIR", std::env::temp_dir().display());
        // Keeps skilldeck from finding an Ollama that the developer is running.
        scratch.set_env("OLLAMA_HOST", "not a host");
        scratch
    }

    pub fn set_env(&mut self, name: &str, value: impl fmt::Display) {
        self.env.push((name.to_owned(), value.to_string()));
    }

    /// Chooses the scripted model.
    pub fn use_model(&mut self, server: &model::Server) {
        self.set_env("SKILLDECK_MODEL", "compat/m");
        self.set_env("SKILLDECK_BASE_URL", &server.url);
    }

    /// Writes a file, by its path from the project, and makes its folders.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// A file's text, by its path from the project. A missing file is empty.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap_or_default()
    }

    pub fn exists(&self, path: &str) -> bool {
        self.project.join(path).exists()
    }

    /// Replaces the user's settings.
    pub fn configure(&self, toml: impl AsRef<[u8]>) {
        self.write(self.home.join("config.toml"), toml);
    }

    /// Writes a shell script that can be run.
    pub fn write_script(&self, path: impl AsRef<Path>, script: &str) {
        let path = self.project.join(path);
        self.write(&path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Writes a shell script in `../bin`, and puts that folder first on the path.
    pub fn install_program(&mut self, name: &str, script: &str) {
        let folder = self.project.with_file_name("bin");
        self.write_script(folder.join(name), script);
        self.set_env("PATH", format!("{}:{SYSTEM_PATH}", folder.display()));
    }

    /// Any program, to run in the project with the scratch environment.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(args)
            .current_dir(&self.project)
            .env_clear()
            .envs(self.env.clone());
        command
    }

    /// Runs another program, which must succeed.
    #[track_caller]
    pub fn run_program(&self, program: &str, args: &[&str]) {
        let output = Output::of(&mut self.command(program, args));
        assert_eq!(output.exit, 0, "{program} {args:?}: {output}");
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
        ];
        self.run_program("git", &[&identity, args].concat());
    }

    /// Commits every file, making the project a repository if it is none.
    #[track_caller]
    pub fn commit_all(&self) {
        self.git(&["init", "-q"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "all"]);
    }

    /// Starts skilldeck with its output thrown away.
    pub fn start(&self, args: &[&str]) -> Child {
        let mut command = self.command(BINARY, args);
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// Runs skilldeck off a terminal.
    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(BINARY, args))
    }

    /// Like [`Self::run`], with the arguments split at spaces.
    #[track_caller]
    pub fn run_line(&self, line: &str) -> Output {
        self.run(&line.split(' ').collect::<Vec<_>>())
    }

    /// All that skilldeck prints on both streams, whatever its exit status.
    #[track_caller]
    pub fn printed(&self, args: &[&str]) -> String {
        self.run(args).to_string()
    }

    /// What skilldeck prints with `--json`, whatever its exit status.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).json()
    }

    /// Like [`Self::json`], and asserts the exit status.
    #[track_caller]
    pub fn expect_exit(&self, exit: i32, args: &[&str]) -> Value {
        let output = self.run(&[args, &["--json"]].concat());
        assert_eq!(output.exit, exit, "{args:?}: {output}");
        output.json()
    }
}
