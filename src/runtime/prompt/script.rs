//! Builds a shell script from an author's code and a user's values, so that a value is never read
//! as code. Claude Code pastes arguments in as they are; here `a; rm b` stays one piece of text.
//!
//! How to quote depends on the quotes that are open at that point, so this follows them. It is no
//! full shell parser: after syntax that it cannot follow, it takes only values that need no quotes.

use crate::analysis::skill::directives::split_words;

/// Stands for a character that means nothing to the shell, such as an escaped one.
const ORDINARY: char = 'a';

#[derive(Default)]
pub struct Script {
    text: String,
    context: Context,
    /// The last character but for an escaping backslash, or `None` at the start.
    last: Option<char>,
    /// A backslash escapes the next character.
    is_escaping: bool,
    /// Inside the braces of `${NAME}`.
    is_in_variable: bool,
    has_unquotable_value: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Context {
    #[default]
    Unquoted,
    SingleQuoted,
    DoubleQuoted,
    Comment,
    /// After a here-document, arithmetic, or a substitution with quotes of its own. It never ends.
    Unknown,
}

impl Script {
    pub fn push_code(&mut self, code: &str) {
        self.text += code;
        for c in code.chars() {
            self.follow(c);
        }
    }

    /// Adds a value that is to be one argument. An empty one adds none.
    pub fn push_word(&mut self, word: &str) {
        self.push_value(word, &[word]);
    }

    /// Adds a value that is to be one argument for each of its words, unless quotes are open.
    pub fn push_words(&mut self, text: &str) {
        let words = split_words(text);
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        self.push_value(text, &words);
    }

    /// If so, the script must not be run.
    pub fn has_unquotable_value(&self) -> bool {
        self.has_unquotable_value
    }

    pub fn into_text(self) -> String {
        self.text
    }

    fn push_value(&mut self, text: &str, words: &[&str]) {
        if text.is_empty() {
            return;
        }
        let joins_syntax = self.is_escaping || self.is_in_variable || self.last == Some('$');
        let quoted = match self.context {
            Context::Comment => return,
            Context::SingleQuoted => text.replace('\'', r"'\''"),
            Context::DoubleQuoted if !joins_syntax => escape_for_double_quotes(text),
            Context::Unquoted if !joins_syntax => {
                let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
                quoted.join(" ")
            }
            _ => {
                self.has_unquotable_value |= !text.chars().all(|c| is_plain(c) || c == ' ');
                text.to_owned()
            }
        };
        self.push_code(&quoted);
    }

    fn follow(&mut self, c: char) {
        if self.is_escaping {
            self.is_escaping = false;
            // The shell drops an escaped line break, so `last` is still what came before it.
            if c != '\n' {
                self.last = Some(ORDINARY);
            }
            return;
        }
        let expands = matches!(self.context, Context::Unquoted | Context::DoubleQuoted);
        if expands && c == '\\' {
            self.is_escaping = true;
            return;
        }
        let last = self.last.replace(c);
        if self.is_in_variable {
            self.is_in_variable = c.is_ascii_alphanumeric() || c == '_';
            if !self.is_in_variable && c != '}' {
                self.context = Context::Unknown;
            }
        } else if expands && c == '{' && last == Some('$') {
            self.is_in_variable = true;
        } else {
            self.context = self.context.after(last, c);
        }
    }
}

impl Context {
    fn after(self, last: Option<char>, c: char) -> Self {
        let starts_word = matches!(last, None | Some(' ' | '\t' | '\n'));
        let follows = |mark| last == Some(mark);
        match (self, c) {
            (Self::Unquoted | Self::DoubleQuoted, '`') => Self::Unknown,
            (Self::Unquoted, '\'') if follows('$') => Self::Unknown,
            (Self::Unquoted, '<' | '(') if follows(c) => Self::Unknown,
            (Self::Unquoted, '[' | '#') if !starts_word => Self::Unknown,
            (Self::DoubleQuoted, '(' | '[') if follows('$') => Self::Unknown,
            (Self::Unquoted, '#') => Self::Comment,
            (Self::Unquoted, '\'') => Self::SingleQuoted,
            (Self::Unquoted, '"') => Self::DoubleQuoted,
            (Self::SingleQuoted, '\'') | (Self::DoubleQuoted, '"') | (Self::Comment, '\n') => {
                Self::Unquoted
            }
            _ => self,
        }
    }
}

/// Whether the character is the same to the shell with any quotes or none.
fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "_-./:=@%+,".contains(c)
}

fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

fn escape_for_double_quotes(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if matches!(c, '\\' | '"' | '$' | '`') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(all(test, unix))]
mod tests {
    use std::process::Command;

    use super::*;

    const VALUES: [&str; 7] = [
        "two words",
        "a; echo b",
        "it's \"so\"",
        "$(echo b) `echo c` $HOME",
        "'; echo b; '",
        "a\necho b\\",
        "* ~ {a,b} #c",
    ];

    /// `VALUE` in the code stands for the value.
    fn script(code: &str, value: &str) -> Script {
        let (before, after) = code.split_once("VALUE").unwrap();
        let mut script = Script::default();
        script.push_code(before);
        script.push_word(value);
        script.push_code(after);
        script
    }

    #[test]
    fn the_shell_gets_a_value_back_unchanged() {
        let codes = [
            "printf %s VALUE",
            "printf %s 'VALUE'",
            "printf %s \"VALUE\"",
            "printf %s \"${UNSET}VALUE\"",
            "true \\' \"it's\" '\"'; printf %s VALUE",
            "# it's a comment\nprintf %s \\\n  VALUE",
            "[ -n \"$UNSET\" ] || printf %s VALUE",
            "text=$(printf %s VALUE); printf %s \"$text\"",
        ];
        for code in codes {
            for value in VALUES {
                let script = script(code, value);
                assert!(!script.has_unquotable_value(), "{code}");
                let mut shell = Command::new("/bin/sh");
                let output = shell.env_clear().args(["-c", &script.into_text()]).output();
                assert_eq!(output.unwrap().stdout, value.as_bytes(), "{code}");
            }
        }
    }

    #[test]
    fn where_quotes_cannot_be_followed_only_plain_values_pass() {
        let codes = [
            "cat <<END\nVALUE\nEND",
            "cat <\\\n<END\nVALUE\nEND",
            "echo \"$(echo VALUE)\"",
            "echo \"${NAME:-\"VALUE\"}\"",
            "echo `echo VALUE`",
            "echo $((VALUE))",
            "[[ VALUE -eq 1 ]]",
            "echo $'VALUE'",
            "echo $VALUE",
            "echo \\VALUE",
        ];
        for code in codes {
            assert!(script(code, "a; echo b").has_unquotable_value(), "{code}");
            assert!(!script(code, "v1.2 main").has_unquotable_value(), "{code}");
        }
    }
}
