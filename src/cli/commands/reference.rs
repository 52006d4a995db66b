//! Makes `docs/commands.md`, and holds the manual's command lines to the real flags.

use std::fs;
use std::path::Path;

use clap::{Arg, Command};

use super::help;
use crate::base::testing::assert_page;

const INTRO: &str = "# Commands\n\nThis page is made from `src/cli/`. \
    [Formats](formats.md#json-output) has the exit statuses and the JSON.\n\n## Global options\n";
const RUNNING: Option<&str> = Some("Running");

fn row(arg: &Arg) -> String {
    let name = arg.to_string().replace('|', "\\|");
    let mut help = arg.get_help().map(ToString::to_string).unwrap_or_default();
    let mut values = arg.get_possible_values();
    values.retain(|value| !value.is_hide_set());
    if !values.is_empty() {
        let names: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        help += &format!(" ({})", names.join(", "));
    }
    format!("| `{name}` | {help} |\n")
}

/// The arguments that stand under this heading in the help.
fn shown_under<'a>(command: &'a Command, heading: Option<&str>) -> Vec<&'a Arg> {
    command
        .get_arguments()
        .filter(|arg| !["help", "version"].contains(&arg.get_id().as_str()))
        .filter(|arg| !arg.is_hide_set() && arg.get_help_heading() == heading)
        .collect()
}

fn table(args: &[&Arg]) -> String {
    if args.is_empty() {
        return String::new();
    }
    let rows: String = args.iter().map(|arg| row(arg)).collect();
    format!("\n| | |\n|---|---|\n{rows}")
}

/// The command's section, and those of its subcommands. `prefix` is what is typed before it.
fn section(command: &Command, prefix: &str, all_running: &[&Arg]) -> String {
    let name = format!("{prefix}{}", command.get_name());
    let mut text = format!("\n### {name}\n\n{}.", command.get_about().unwrap());
    let running = shown_under(command, RUNNING);
    if running.len() == all_running.len() {
        text += " It takes the [running options](#running-options).";
    } else if !running.is_empty() {
        let names = running.iter().filter_map(|arg| arg.get_long());
        let names: Vec<_> = names.map(|name| format!("`--{name}`")).collect();
        let names = names.join(", ");
        text += &format!(" Of the [running options](#running-options), it takes {names}.");
    }
    text += "\n";
    text += &table(&shown_under(command, None));
    for inner in command.get_subcommands() {
        if inner.get_name() != "help" {
            text += &section(inner, &format!("{name} "), all_running);
        }
    }
    text
}

#[test]
fn the_reference_is_current() {
    let mut cli = help::command();
    cli.build();
    let global = shown_under(&cli, Some("Global options"));
    let running = shown_under(cli.find_subcommand("run").unwrap(), RUNNING);
    let mut page = format!("{INTRO}{}", table(&global));
    page += &format!("\n## Running options\n{}", table(&running));
    for task in &help::TASKS {
        page += &format!("\n## {}\n", task.title);
        for name in task.commands {
            page += &section(cli.find_subcommand(name).unwrap(), "", &running);
        }
    }
    assert_page("commands.md", &page);
}

/// The words of a line of the manual that runs skilldeck, up to any pipe or redirection.
fn command_line(line: &str) -> Option<Vec<String>> {
    let line = line.trim_start_matches("$ ");
    let line = line.trim_start_matches("- run: ");
    if !line.starts_with("skilldeck ") {
        return None;
    }
    let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is open: {line}"));
    let is_argument = |word: &String| !["|", ">", "&&"].contains(&word.as_str());
    Some(words.into_iter().take_while(is_argument).collect())
}

/// `tests/it/manual.rs` runs those that it can. The others need a network, or a real agent.
#[test]
fn every_command_line_in_the_manual_parses() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap();
    let pages = docs.map(|entry| entry.unwrap().path());
    let mut parsed = 0;
    for page in pages.chain([root.join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap_or_default();
        let code_blocks = text.split("\n```").skip(1).step_by(2);
        for words in code_blocks.flat_map(str::lines).filter_map(command_line) {
            if let Err(error) = help::command().try_get_matches_from(&words) {
                assert!(
                    !error.use_stderr(),
                    "{}: {words:?}: {error}",
                    page.display()
                );
            }
            parsed += 1;
        }
    }
    assert!(parsed > 50, "only {parsed} command lines were found");
}
