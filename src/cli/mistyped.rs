//! Tells a mistyped command from the folder that the workbench is to open.

use std::ffi::OsString;
use std::path::Path;

use clap::CommandFactory;

use super::commands::Cli;
use crate::base::failure::{Failure, Kind};
use crate::base::text::near_miss;

/// What other tools call some of the commands.
const OTHER_WORDS: [(&str, &str); 14] = [
    ("lint", "check"),
    ("validate", "check"),
    ("fix", "check --fix"),
    ("ls", "list"),
    ("mv", "rename"),
    ("move", "rename"),
    ("rm", "remove"),
    ("delete", "remove"),
    ("eval", "test"),
    ("create", "new"),
    ("search", "discover"),
    ("find", "discover"),
    ("show", "describe"),
    ("overview", "status"),
];

/// The failure, if the first argument that is no flag is a bare word that names nothing.
pub fn command(args: impl IntoIterator<Item = OsString>) -> Option<Failure> {
    let word = first_word(args)?;
    let cli = Cli::command();
    let commands = || {
        cli.get_subcommands()
            .map(clap::Command::get_name)
            .chain(["help"])
    };
    let is_path = word.contains(['/', '\\', '.']) || Path::new(&word).exists();
    if is_path || commands().any(|name| name == word) {
        return None;
    }
    let other_word = OTHER_WORDS.iter().find(|(other, _)| *other == word);
    let started: Vec<_> = commands().filter(|it| it.starts_with(&word)).collect();
    let meant = match (other_word, &started[..]) {
        (Some((_, command)), _) | (None, [command]) => Some(*command),
        _ => near_miss(&word, commands()),
    };
    let hint = match meant {
        Some(command) => format!("did you mean `{command}`?"),
        None => "`skilldeck --help` lists the commands".into(),
    };
    Some(Kind::Usage.because(format!("`{word}` is no command and no folder; {hint}")))
}

fn first_word(args: impl IntoIterator<Item = OsString>) -> Option<String> {
    let mut args = args.into_iter().skip(1);
    loop {
        let arg = args.next()?.into_string().ok()?;
        match arg.as_str() {
            "-C" => drop(args.next()),
            "--json" | "--user" | "--no-ignore" => {}
            _ if arg.starts_with('-') => return None,
            _ => return Some(arg),
        }
    }
}
