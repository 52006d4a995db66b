//! `completions`, and the command reference. All three are made from the same definitions as `--help`.

use clap::{CommandFactory, ValueEnum};
use clap_complete::Shell;

use super::{Cli, Exit, Invocation};
use crate::base::failure::{Failure, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The shell, or `man`
    #[arg(value_parser = ["bash", "elvish", "fish", "powershell", "zsh", "man"])]
    kind: String,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let (mut command, mut bytes) = (Cli::command(), Vec::new());
    match Shell::from_str(&args.kind, false) {
        Ok(shell) => clap_complete::generate(shell, &mut command, "skilldeck", &mut bytes),
        Err(_) => clap_mangen::Man::new(command)
            .render(&mut bytes)
            .map_err(|error| Failure::io("make", "the man page".as_ref(), &error))?,
    }
    let text = String::from_utf8_lossy(&bytes);
    Ok(cx.out.report(&serde_json::json!({"text": text}), &text))
}

#[test]
fn the_reference_is_current() {
    fn rows(command: &clap::Command, heading: Option<&str>) -> String {
        let own = command.get_arguments().filter(|arg| {
            !arg.is_hide_set()
                && arg.get_help_heading() == heading
                && !["help", "version"].contains(&arg.get_id().as_str())
        });
        let row = |arg: &clap::Arg| {
            let choices: Vec<_> = arg
                .get_possible_values()
                .iter()
                .map(|value| value.get_name().to_owned())
                .collect();
            let choices = if choices.is_empty() {
                String::new()
            } else {
                format!(" ({})", choices.join(", "))
            };
            format!(
                "| `{}` | {}{choices} |\n",
                arg.to_string().replace('|', "\\|"),
                arg.get_help().map(ToString::to_string).unwrap_or_default()
            )
        };
        Some(own.map(row).collect::<String>())
            .filter(|rows| !rows.is_empty())
            .map(|rows| format!("\n| | |\n|---|---|\n{rows}"))
            .unwrap_or_default()
    }
    fn section(command: &clap::Command, path: &str) -> String {
        let runs = if command
            .get_arguments()
            .any(|arg| arg.get_help_heading() == Some("Running"))
        {
            " It takes the [running options](#running-options)."
        } else {
            ""
        };
        let inner: String = command
            .get_subcommands()
            .filter(|inner| inner.get_name() != "help")
            .map(|inner| section(inner, &format!("{path} {}", inner.get_name())))
            .collect();
        format!(
            "\n## {path}\n\n{}.{runs}\n{}{inner}",
            command
                .get_about()
                .map(ToString::to_string)
                .unwrap_or_default(),
            rows(command, None)
        )
    }
    let mut cli = Cli::command();
    cli.build();
    let commands: String = cli
        .get_subcommands()
        .filter(|command| command.get_name() != "help")
        .map(|command| section(command, command.get_name()))
        .collect();
    let page = format!(
        "# Commands\n\nThis page is made from `src/cli/`. [Formats](formats.md#json-output) has the exit statuses and the JSON.\n{}\n## Running options\n{}{commands}",
        rows(&cli, Some("Global options")),
        rows(cli.find_subcommand("run").unwrap(), Some("Running"))
    );
    crate::base::testing::assert_page("commands.md", &page);
}
