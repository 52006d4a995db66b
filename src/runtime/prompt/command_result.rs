//! Reads the result of a load-time command as Claude Code does: what goes into the prompt, and
//! whether the command has failed.

use serde::Deserialize;
use serde_json::Value;

use crate::base::text::plain;
use crate::runtime::permissions::CommandLine;

/// For these, the exit status 1 is an answer such as "no match", and Claude Code goes on.
const ANSWERING_PROGRAMS: [&str; 8] = ["grep", "egrep", "fgrep", "rg", "diff", "find", "test", "["];
const ANSWERING_GIT_COMMANDS: [&str; 2] = ["diff", "grep"];

/// The result of the `shell` tool. A test's mock may leave out any field.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CommandResult {
    stdout: String,
    stderr: String,
    pub exit_code: i64,
    /// The grant that the sandbox seems to have lacked.
    pub hint: Option<String>,
}

impl CommandResult {
    /// A mock of any other shape stands for what the command printed.
    pub fn of(result: &Value) -> Self {
        if result.is_object()
            && let Ok(result) = Self::deserialize(result)
        {
            return result;
        }
        Self {
            stdout: plain(result),
            ..Self::default()
        }
    }

    /// Both streams, without blank lines around them.
    pub fn output(&self) -> String {
        let mut streams = vec![self.stdout.trim_end(), self.stderr.trim_end()];
        streams.retain(|stream| !stream.is_empty());
        streams.join("\n").trim_start_matches(['\r', '\n']).into()
    }

    pub fn is_failure_of(&self, script: &str) -> bool {
        match self.exit_code {
            0 => false,
            1 => !ends_with_answering_program(script),
            _ => true,
        }
    }
}

fn ends_with_answering_program(script: &str) -> bool {
    let line = CommandLine::parse(script);
    // A substitution or a redirection cuts a command in two, so the last one is not known.
    if line.is_opaque {
        return line.commands.iter().any(|it| is_answering_program(it));
    }
    line.commands
        .last()
        .is_some_and(|command| is_answering_program(command))
}

fn is_answering_program(command: &str) -> bool {
    let is_assignment = |word: &&str| word.contains('=');
    let mut words = command.split(' ').skip_while(is_assignment);
    match words.next() {
        Some("git") => words.any(|word| ANSWERING_GIT_COMMANDS.contains(&word)),
        Some(program) => ANSWERING_PROGRAMS.contains(&program),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Each was laid before Claude Code 2.1.358.
    #[test]
    fn the_status_1_fails_the_load_where_it_does_in_claude_code() {
        let cases = [
            ("grep zz level.txt", false),
            ("cat level.txt | grep zz", false),
            ("grep zz < level.txt", false),
            ("A=1 grep zz level.txt 2>/dev/null", false),
            ("[ -f no ]", false),
            ("git -C . diff --no-index level.txt /dev/null", false),
            ("grep zz level.txt && echo y", true),
            ("/usr/bin/grep zz level.txt", true),
            ("[[ -f no ]]", true),
            ("cat no", true),
        ];
        let result = CommandResult::of(&json!({"exit_code": 1}));
        for (script, is_failure) in cases {
            assert_eq!(result.is_failure_of(script), is_failure, "{script}");
        }
    }
}
