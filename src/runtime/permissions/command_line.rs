//! Splits a shell command line into its simple commands, so that each can be matched on its own.
//!
//! This is no full shell parser. Syntax whose effect it cannot judge marks the line as opaque.

/// These only move output between the standard streams, or discard it.
const HARMLESS_REDIRECTIONS: [&str; 4] = [" 2>&1", " >&2", " 2>/dev/null", " >/dev/null"];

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
        let mut line = line.to_owned();
        for redirection in HARMLESS_REDIRECTIONS {
            line = line.replace(redirection, " ");
        }

        let mut parsed = Self::default();
        let mut command = String::new();
        let mut open_quote = None;
        let mut chars = line.chars().peekable();
        while let Some(c) = chars.next() {
            let is_unquoted = open_quote.is_none();
            // Between double quotes, escapes and substitutions still work.
            let is_literal = open_quote == Some('\'');
            let is_opaque = (!is_literal && starts_substitution(c, chars.peek()))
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

/// A backquote, `$(…)`, or `$'…'`, whose escapes can spell any text.
fn starts_substitution(c: char, next: Option<&char>) -> bool {
    c == '`' || (c == '$' && matches!(next, Some('(' | '\'')))
}

fn starts_redirection_or_comment(c: char, command_so_far: &str) -> bool {
    let starts_word = command_so_far.is_empty() || command_so_far.ends_with(' ');
    matches!(c, '<' | '>') || (c == '#' && starts_word)
}
