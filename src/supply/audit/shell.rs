//! Reads a matched line as shell, to tell a command that runs from one that is only shown or fed.

use super::scan::Hit;
use crate::base::shell_syntax::{self, Command};

/// Scripts name their own functions for printing like this too.
const PRINTERS: &[&str] = &[
    "abort", "die", "echo", "err", "error", "fail", "fatal", "info", "log", "printf", "say", "warn",
];
const INTERPRETERS: &[&str] = &[
    "bash", "dash", "ksh", "node", "perl", "python", "ruby", "sh", "zsh",
];

/// Whether the match is in an argument of a command that prints it, and of no other.
pub fn is_printed(hit: &Hit) -> bool {
    let commands = shell_syntax::commands(&hit.text);
    let Some(command) = commands
        .iter()
        .find(|it| it.range.contains(&hit.match_start))
    else {
        return false;
    };
    let Some((program, args)) = command.invocation() else {
        return false;
    };
    let written = &hit.text[command.range.clone()];
    let runs_a_part =
        written.replace("\\`", "").contains('`') || written.replace("\\$", "").contains("$(");
    let goes_to_a_file = args
        .array_windows()
        .any(|[sign, to]| sign == ">" && to != "2");
    let is_substituted = written.starts_with(['(', '`']);
    let has_text_of_match = args.iter().any(|arg| arg.contains(' '));
    program
        .split(['_', '-'])
        .any(|part| PRINTERS.contains(&part))
        && has_text_of_match
        && !(command.is_piped_on || runs_a_part || goes_to_a_file || is_substituted)
}

/// Whether a piped download is only the input of a script that the interpreter is given.
pub fn is_piped_as_data(hit: &Hit) -> bool {
    let commands = shell_syntax::commands(hit.match_onward());
    let pairs = commands
        .array_windows()
        .filter(|[from, _]| from.is_piped_on);
    let interpreters: Vec<_> = pairs.filter_map(|[_, to]| interpreters_args(to)).collect();
    !interpreters.is_empty() && interpreters.into_iter().all(names_a_script)
}

fn interpreters_args(command: &Command) -> Option<&[String]> {
    let (program, args) = command.invocation()?;
    let name = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if !INTERPRETERS.contains(&name) {
        return None;
    }
    Some(args)
}

fn names_a_script(args: &[String]) -> bool {
    let is_file = |arg: &str| {
        !arg.starts_with("/dev/") && arg.trim_end_matches('.').contains(['.', '/', '$'])
    };
    match args {
        [flag, code @ ..] if flag == "-c" => !code
            .iter()
            .any(|it| it.contains("exec") || it.contains("eval") || it.contains("$(")),
        [first, ..] => !first.starts_with('-') && is_file(first),
        [] => false,
    }
}
