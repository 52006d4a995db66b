//! `completions`, and the command reference. Completions, the man page and the reference are all
//! made from the same definitions as `--help`.

use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;
use serde::Serialize;

use super::Cli;
use crate::base::failure::{Failure, Result};
use crate::cli::{Exit, Invocation};

#[derive(clap::Args)]
pub struct Args {
    /// The shell, or `man`
    #[arg(value_parser = ["bash", "elvish", "fish", "powershell", "zsh", "man"])]
    kind: String,
}

#[derive(Serialize)]
struct Json<'a> {
    text: &'a str,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let mut command = Cli::command();
    let mut bytes = Vec::new();
    match Shell::from_str(&args.kind, false) {
        Ok(shell) => clap_complete::generate(shell, &mut command, "skilldeck", &mut bytes),
        Err(_) => clap_mangen::Man::new(command)
            .render(&mut bytes)
            .map_err(|error| Failure::io("make", "the man page".as_ref(), &error))?,
    }
    let text = String::from_utf8_lossy(&bytes);
    cx.out.show_text(&Json { text: &text }, &text);
    Ok(Exit::Fine)
}

#[cfg(test)]
mod tests {
    use clap::{Arg, Command};

    use super::*;
    use crate::base::testing::assert_page;

    const INTRO: &str = "# Commands\n\nThis page is made from `src/cli/`. \
        [Formats](formats.md#json-output) has the exit statuses and the JSON.\n";

    fn row(arg: &Arg) -> String {
        let name = arg.to_string().replace('|', "\\|");
        let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
        let values = arg.get_possible_values();
        if !values.is_empty() {
            let names: Vec<_> = values.iter().map(|value| value.get_name()).collect();
            help += &format!(" ({})", names.join(", "));
        }
        format!("| `{name}` | {help} |\n")
    }

    /// The arguments that stand under this heading in the help.
    fn table(command: &Command, heading: Option<&str>) -> String {
        let mut rows = String::new();
        for arg in command.get_arguments() {
            let is_built_in = ["help", "version"].contains(&arg.get_id().as_str());
            if !is_built_in && !arg.is_hide_set() && arg.get_help_heading() == heading {
                rows += &row(arg);
            }
        }
        if rows.is_empty() {
            return rows;
        }
        format!("\n| | |\n|---|---|\n{rows}")
    }

    /// A section for each subcommand, at any depth. `prefix` is what is typed before it.
    fn sections(parent: &Command, prefix: &str) -> String {
        let mut text = String::new();
        for command in parent.get_subcommands() {
            if command.get_name() == "help" {
                continue;
            }
            let name = format!("{prefix}{}", command.get_name());
            text += &format!("\n## {name}\n\n{}.", command.get_about().unwrap());
            if !table(command, Some("Running")).is_empty() {
                text += " It takes the [running options](#running-options).";
            }
            text += "\n";
            text += &table(command, None);
            text += &sections(command, &format!("{name} "));
        }
        text
    }

    #[test]
    fn the_reference_is_current() {
        let mut cli = Cli::command();
        cli.build();
        let global = table(&cli, Some("Global options"));
        let running = table(cli.find_subcommand("run").unwrap(), Some("Running"));
        let commands = sections(&cli, "");
        let page = format!("{INTRO}{global}\n## Running options\n{running}{commands}");
        assert_page("commands.md", &page);
    }
}
