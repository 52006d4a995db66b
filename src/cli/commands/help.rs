//! How `--help` is laid out: the commands by task, and for each only the flags that it heeds.

use clap::builder::StyledStr;
use clap::{Arg, Command, CommandFactory};

use super::Cli;

pub struct Task {
    pub title: &'static str,
    pub commands: &'static [&'static str],
}

/// In the manual's order. A test holds this to the list of commands.
pub const TASKS: [Task; 8] = [
    Task {
        title: "Find and mend what is wrong",
        commands: &["status", "check", "list", "rename", "remove", "watch"],
    },
    Task {
        title: "See what your agent sees",
        commands: &["listing", "usage"],
    },
    Task {
        title: "Write and run a skill",
        commands: &["init", "new", "run", "runs", "describe", "analyze"],
    },
    Task {
        title: "Test and improve it",
        commands: &["test", "baseline", "revise", "factory", "architect"],
    },
    Task {
        title: "Get it to your team",
        commands: &[
            "install",
            "update",
            "uninstall",
            "disable",
            "enable",
            "export",
            "manifests",
        ],
    },
    Task {
        title: "Find and vet other people's skills",
        commands: &["discover", "refresh", "audit", "vault"],
    },
    Task {
        title: "Code skills, plans and coding agents",
        commands: &["compile", "decompile", "compose", "dispatch", "mcp"],
    },
    Task {
        title: "Changes, settings and help",
        commands: &[
            "apply",
            "undo",
            "doctor",
            "permissions",
            "lsp",
            "introspect",
            "completions",
        ],
    },
];

const SANDBOX: &str =
    "allow_net allow_read allow_env allow_packages allow_sockets allow_unsandboxed";
const FINDING_SKILLS: &str = "user no_ignore";

/// Commands share groups of flags, and some have no use for part of a group. Those flags are left
/// out of the help, and still accepted, since a script may pass them.
const UNUSED_FLAGS: [(&str, &[&str]); 20] = [
    ("init", &[FINDING_SKILLS]),
    ("runs", &[FINDING_SKILLS]),
    ("refresh", &[FINDING_SKILLS]),
    ("apply", &[FINDING_SKILLS]),
    ("undo", &[FINDING_SKILLS]),
    ("permissions", &[FINDING_SKILLS]),
    ("doctor", &[FINDING_SKILLS, "project"]),
    ("completions", &[FINDING_SKILLS, "project"]),
    ("vault list", &[FINDING_SKILLS, "project"]),
    ("vault verify", &[FINDING_SKILLS, "project"]),
    ("vault remove", &[FINDING_SKILLS, "project"]),
    ("lsp", &["json"]),
    ("mcp", &["json elicit"]),
    ("test", &["elicit"]),
    ("audit", &[SANDBOX, "elicit allow"]),
    ("dispatch", &[SANDBOX, "model elicit jobs"]),
    ("factory evaluate", &["experiments draft"]),
    ("factory tune-description", &["draft grader"]),
    (
        "factory premortem",
        &[
            SANDBOX,
            "brief experiments budget_tokens grader draft fresh yes jobs",
        ],
    ),
    (
        "factory handoff",
        &[
            SANDBOX,
            "brief experiments budget_tokens grader draft fresh yes",
            "model elicit allow max_tokens max_cost jobs quiet",
        ],
    ),
];

/// The command line's definition, for parsing, help, completions and the reference alike.
pub fn command() -> Command {
    let cli = Cli::command();
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{}",
        overview(&cli).ansi()
    );
    let global_flags: Vec<Arg> = cli
        .get_arguments()
        .filter(|arg| arg.is_global_set())
        .cloned()
        .collect();
    cli.help_template(template)
        .mut_subcommands(|command| hide_unused_flags(command, "", &global_flags))
}

/// The commands under their tasks. clap itself can only give one long list.
fn overview(cli: &Command) -> StyledStr {
    let header = cli.get_styles().get_header();
    let literal = cli.get_styles().get_literal();
    let mut text = String::new();
    for task in &TASKS {
        text += &format!("{header}{}:{header:#}\n", task.title);
        for name in task.commands {
            let about = cli.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            text += &format!("  {literal}{name:<12}{literal:#} {about}\n");
        }
        text.push('\n');
    }
    text += &format!("{header}Options:{header:#}\n{{options}}\n\n");
    text += "`skilldeck COMMAND --help` lists a command's flags.";
    text.into()
}

/// `parents` is what is typed before the command, such as `factory `.
fn hide_unused_flags(mut command: Command, parents: &str, global_flags: &[Arg]) -> Command {
    let path = format!("{parents}{}", command.get_name());
    let unused = unused_flags(&path);
    // A command's own copy of a global flag takes the place of the inherited one.
    for flag in global_flags {
        if unused.contains(&flag.get_id().as_str()) {
            command = command.arg(flag);
        }
    }
    command
        .mut_args(|arg| {
            let is_hidden = arg.is_hide_set() || unused.contains(&arg.get_id().as_str());
            arg.hide(is_hidden)
        })
        .mut_subcommands(|inner| hide_unused_flags(inner, &format!("{path} "), global_flags))
}

fn unused_flags(path: &str) -> Vec<&'static str> {
    let row = UNUSED_FLAGS.iter().find(|(command, _)| *command == path);
    let groups = row.map_or(&[][..], |(_, groups)| groups);
    groups.iter().flat_map(|ids| ids.split(' ')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_stands_under_one_task() {
        let cli = Cli::command();
        let mut defined: Vec<_> = cli.get_subcommands().map(Command::get_name).collect();
        let mut listed: Vec<_> = TASKS.iter().flat_map(|it| it.commands).copied().collect();
        defined.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, defined);
    }

    #[test]
    fn an_unused_flag_is_hidden() {
        let mut cli = command();
        cli.build();
        for (path, _) in UNUSED_FLAGS {
            let mut command = &cli;
            for name in path.split(' ') {
                command = command.find_subcommand(name).unwrap();
            }
            for id in unused_flags(path) {
                let flag = command.get_arguments().find(|arg| arg.get_id() == id);
                assert!(flag.is_some_and(Arg::is_hide_set), "{path}: {id}");
            }
        }
    }

    #[test]
    fn a_hidden_flag_is_still_accepted() {
        let line = "skilldeck factory handoff poem --experiments 3 -m none --yes";
        command().try_get_matches_from(line.split(' ')).unwrap();
        let matches = command().get_matches_from(["skilldeck", "lsp", "--json"]);
        assert!(matches.get_flag("json"));
    }
}
