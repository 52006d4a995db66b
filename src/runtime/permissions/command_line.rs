//! Splits a shell command line into its simple commands, so that each can be matched on its own.
//!
//! This is no full shell parser. Syntax whose effect it cannot judge marks the line as opaque.

/// These only move output between the standard streams, or discard it.
const HARMLESS_REDIRECTIONS: [&str; 4] = ["2>&1", ">&2", "2>/dev/null", ">/dev/null"];

#[derive(Debug, Default)]
pub struct CommandLine {
    /// Each without its quotes and escapes, and with one space between its words.
    pub commands: Vec<String>,
    /// The line has a substitution, a redirection or a comment, so `commands` may not tell all that
    /// it does.
    pub is_opaque: bool,
}

impl CommandLine {
    pub fn parse(line: &str) -> Self {
        let mut parsed = Self::default();
        let mut command = String::new();
        let mut open_quote = None;
        let mut chars = line.chars();
        while let Some(c) = chars.next() {
            let is_unquoted = open_quote.is_none();
            if is_unquoted
                && c == ' '
                && let Some(rest) = after_harmless_redirection(chars.as_str())
            {
                chars = rest.chars();
                continue;
            }
            // Between double quotes, escapes and substitutions still work.
            let is_literal = open_quote == Some('\'');
            let is_opaque = (!is_literal && starts_substitution(c, chars.as_str()))
                || (is_unquoted && starts_redirection_or_comment(c, &command));
            if is_opaque {
                parsed.is_opaque = true;
                // What follows is read as a command, so that a denial sees inside `"$(…)"`.
                open_quote = None;
                parsed.end_command(&mut command);
                continue;
            }
            match c {
                '\\' if !is_literal => command.extend(chars.next()),
                '\'' | '"' if is_unquoted => open_quote = Some(c),
                _ if open_quote == Some(c) => open_quote = None,
                ';' | '&' | '|' | '\n' | '(' | ')' if is_unquoted => {
                    parsed.end_command(&mut command);
                }
                _ => command.push(c),
            }
        }
        parsed.end_command(&mut command);
        parsed
    }

    /// Adds the command unless it is blank, and clears it for the next.
    fn end_command(&mut self, command: &mut String) {
        let words: Vec<_> = command.split_whitespace().collect();
        if !words.is_empty() {
            self.commands.push(words.join(" "));
        }
        command.clear();
    }
}

/// The redirection must end its word: `>&2x` writes to a file named `2x`.
fn after_harmless_redirection(text: &str) -> Option<&str> {
    let mut redirections = HARMLESS_REDIRECTIONS.iter();
    let rest = redirections.find_map(|redirection| text.strip_prefix(redirection))?;
    let ends_word = rest.is_empty() || rest.starts_with([' ', '\t', '\n', ';', '&', '|', ')']);
    if ends_word { Some(rest) } else { None }
}

/// A backquote, `$(…)`, or `$'…'`, whose escapes can spell any text.
fn starts_substitution(c: char, rest: &str) -> bool {
    c == '`' || (c == '$' && rest.starts_with(['(', '\'']))
}

fn starts_redirection_or_comment(c: char, command_so_far: &str) -> bool {
    let starts_word = command_so_far.is_empty() || command_so_far.ends_with([' ', '\t']);
    matches!(c, '<' | '>') || (c == '#' && starts_word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_looks_harmless_is_opaque() {
        let lines = [
            "echo a\t#'\ntouch x #'",
            "echo a >&2file",
            "echo a >/dev/null.txt",
            "echo a 2>/dev/null/../../tmp/x",
        ];
        for line in lines {
            assert!(CommandLine::parse(line).is_opaque, "{line}");
        }
    }

    #[test]
    fn a_harmless_redirection_is_no_part_of_its_command() {
        let parsed = CommandLine::parse("ls >/dev/null 2>&1|wc -l >&2; echo ' >&2'");
        assert!(!parsed.is_opaque);
        assert_eq!(parsed.commands, ["ls", "wc -l", "echo >&2"]);
    }
}
