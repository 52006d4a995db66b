//! Splits a line of shell into commands and words, for reading what it would do.
//!
//! It takes any text: a quote that is never closed ends with the line. Nothing is expanded.

use std::ops::Range;

#[derive(Debug, Default, PartialEq)]
pub struct Command {
    /// Without their quotes. A redirection's sign is a word of its own.
    pub words: Vec<String>,
    /// Where it stands in the line.
    pub range: Range<usize>,
    /// Its output goes to the next command.
    pub is_piped_on: bool,
}

impl Command {
    /// The program's name without its folder, and its arguments.
    pub fn invocation(&self) -> Option<(&str, &[String])> {
        const PREFIXES: [&str; 8] = ["sudo", "env", "then", "else", "do", "time", "{", "!"];
        let is_prefix = |word: &String| {
            PREFIXES.contains(&word.as_str()) || word.starts_with('-') || word.contains('=')
        };
        let start = self.words.iter().position(|word| !is_prefix(word))?;
        let program = self.words[start].rsplit(['/', '\\']).next()?;
        Some((program, &self.words[start + 1..]))
    }
}

pub fn commands(line: &str) -> Vec<Command> {
    let mut splitter = Splitter::default();
    let mut quote = None;
    let mut chars = line.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        let next = chars.peek().map(|(_, next)| *next);
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            // Any other backslash is kept, as in a Windows path.
            (None | Some('"'), '\\') if next.is_some_and(|it| "\"'\\ \n$`;|&()".contains(it)) => {
                chars.next();
                splitter.word.extend(next.filter(|it| *it != '\n'));
            }
            (Some(_), _) => splitter.word.push(c),
            (None, '"' | '\'') => quote = Some(c),
            (None, '>' | '<') => {
                splitter.end_word();
                chars.next_if(|(_, it)| ['>', '<', '&'].contains(it));
                splitter.current.words.push(c.into());
            }
            (None, '|') => {
                let is_or = chars.next_if(|(_, it)| *it == '|').is_some();
                splitter.current.is_piped_on = !is_or;
                splitter.end_command(at);
            }
            (None, ';' | '&' | '\n' | '(' | ')' | '`') => splitter.end_command(at),
            (None, _) if c.is_whitespace() => splitter.end_word(),
            (None, _) => splitter.word.push(c),
        }
    }
    splitter.end_command(line.len());
    splitter.commands
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Command>,
    current: Command,
    word: String,
}

impl Splitter {
    fn end_word(&mut self) {
        if !self.word.is_empty() {
            self.current.words.push(std::mem::take(&mut self.word));
        }
    }

    fn end_command(&mut self, at: usize) {
        self.end_word();
        let mut command = std::mem::take(&mut self.current);
        command.range.end = at;
        self.current.range.start = at;
        if !command.words.is_empty() {
            self.commands.push(command);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_hold_a_word_together() {
        let found = commands("X=1 sed '1p;2p' \"a | b\" 2>&1 | tee c\\ d || { echo it's");
        let words: Vec<_> = found.iter().map(|it| it.words.join(",")).collect();
        assert_eq!(
            words,
            ["X=1,sed,1p;2p,a | b,2,>,1", "tee,c d", "{,echo,its"]
        );
        assert_eq!(
            found.iter().map(|it| it.is_piped_on).collect::<Vec<_>>(),
            [true, false, false]
        );
        assert_eq!(found[2].invocation().unwrap().0, "echo");
    }
}
