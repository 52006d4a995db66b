//! A harness's command line, environment and files, worked out before anything is started.

use std::path::Path;

use serde::Serialize;

use super::{Ability, Harness, HarnessTask};
use crate::base::disk::slashed;

/// Whether a program can be given this text as an argument. If not, it goes on standard input or in
/// a file.
pub fn fits_an_argument(text: &str) -> bool {
    if cfg!(windows) {
        // A `.cmd` file gets a command line of at most 8,191 characters, on one line.
        text.len() <= 3_000 && !text.contains(['\0', '\r', '\n'])
    } else {
        // Linux allows 128 KiB.
        text.len() <= 120_000 && !text.contains('\0')
    }
}

/// `dispatch --dry-run` prints it.
#[derive(Clone, Default, Serialize)]
pub struct Launch {
    pub command: Vec<String>,
    /// Names and values.
    pub env: Vec<(String, String)>,
    pub stdin: String,
    /// The absolute paths and the texts of the files to write first.
    pub files: Vec<(String, String)>,
    /// Restrictions that this harness cannot enforce.
    pub caveats: Vec<String>,
}

/// What an adapter fills in a [`Launch`] with.
pub struct LaunchBuilder<'a> {
    /// Begins with the harness's command, and with the task's prompt on standard input.
    pub launch: Launch,
    pub harness_name: &'a str,
    pub cwd: &'a Path,
    temp: &'a Path,
}

impl LaunchBuilder<'_> {
    pub fn args(&mut self, args: &[&str]) {
        self.launch
            .command
            .extend(args.iter().map(|&arg| arg.to_owned()));
    }

    pub fn env(&mut self, name: &str, value: &str) {
        self.launch.env.push((name.to_owned(), value.to_owned()));
    }

    /// Adds a file in the temporary folder, and gives its path.
    pub fn temp_file(&mut self, name: &str, text: &str) -> String {
        let path = slashed(&self.temp.join(name));
        self.launch.files.push((path.clone(), text.to_owned()));
        path
    }

    pub fn caveat(&mut self, text: &str) {
        self.launch.caveats.push(text.to_owned());
    }
}

impl Harness {
    /// How it would be started for this task. `temp` is a folder for its files.
    pub fn launch(&self, task: &HarnessTask, cwd: &Path, temp: &Path) -> Launch {
        let mut builder = LaunchBuilder {
            launch: Launch {
                command: self.command.clone(),
                stdin: task.prompt.clone(),
                ..Launch::default()
            },
            harness_name: &self.name,
            cwd,
            temp,
        };
        (self.adapter.configure)(&mut builder, task);
        if let Some(model) = &self.model {
            builder.args(&["--model", model]);
        }
        builder.args(self.adapter.last_args);
        if task.can(Ability::Shell) && !task.can(Ability::Write) && !self.adapter.sandboxes_shell {
            builder.caveat("its shell can still write files; --deny shell stops that");
        }
        builder.launch
    }
}
