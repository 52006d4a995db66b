//! Each expected answer is written out, or follows from how its line was built.

use std::path::Path;

use fastrand::Rng;

use super::command_line::CommandLine;
use super::patterns::{allows_command, denies_command, matches_path};
use crate::analysis::profile::tools::Selector;
use crate::base::testing::{jumbles, runs};

#[test]
fn a_line_splits_into_the_commands_that_a_shell_would_run() {
    let cases: &[(&str, &[&str])] = &[
        ("", &[]),
        ("  git   log ", &["git log"]),
        ("a; b && c || d | e & f", &["a", "b", "c", "d", "e", "f"]),
        ("(a)\nb", &["a", "b"]),
        ("a 'b; c' \"d | e\"", &["a b; c d | e"]),
        (r"a b\;c", &["a b;c"]),
        (r"a '\'; b", &[r"a \", "b"]),
        (r#"a "\"; b""#, &[r#"a "; b"#]),
        ("a b#c", &["a b#c"]),
        ("a 2>&1 >/dev/null | b", &["a", "b"]),
    ];
    for (line, commands) in cases {
        let parsed = CommandLine::parse(line);
        assert_eq!(parsed.commands, *commands, "{line:?}");
        assert!(!parsed.is_opaque, "{line:?}");
    }
}

#[test]
fn a_grant_must_cover_the_whole_line() {
    let patterns = ["git *".to_owned(), "wc:*".to_owned()];
    let cases = [
        ("git", true),
        ("git log | wc -l 2>&1", true),
        ("git commit -m 'a; b > $(c)'", true),
        ("gitk", false),
        ("git log; rm x", false),
        ("git log && rm x", false),
        ("git log\nrm x", false),
        ("git $(rm x)", false),
        ("git \"`rm x`\"", false),
        ("git log > x", false),
        ("git \\' ; rm x ; \\'", false),
        ("git #'\nrm x #'", false),
    ];
    for (line, is_allowed) in cases {
        assert_eq!(allows_command(&patterns, line), is_allowed, "{line}");
    }
}

#[test]
fn a_denial_finds_its_command_anywhere_in_the_line() {
    let cases = [
        ("ls && rm -rf x", true),
        ("echo $(rm x)", true),
        ("sudo /bin/rm x", true),
        ("'rm' x", true),
        ("rmdir x; farm y", false),
    ];
    for (line, is_denied) in cases {
        assert_eq!(denies_command("rm *", line), is_denied, "{line}");
    }
}

#[test]
fn path_patterns_match_as_in_gitignore() {
    let cases = [
        ("./src/**", "/p/src/a/b.rs", true),
        (".env", "/p/a/.env", true),
        ("docs", "/p/docs/a", true),
        ("src/*.rs", "/p/src/a/b.rs", false),
    ];
    for (pattern, path, expected) in cases {
        let matches = matches_path(pattern, Path::new(path), Path::new("/p"));
        assert_eq!(matches, expected, "{pattern}");
    }
}

const SPELLINGS_OF_GIT: &[&str] = &["git", "'git'", "g\"i\"t", r"\git"];
const SPELLINGS_OF_RM: &[&str] = &["rm", "\"rm\"", r"r\m", "/bin/rm", "sudo rm"];
const LOOKALIKES: &[&str] = &["gitk", "legit", "rmdir", "farm"];
const SEPARATORS: &[&str] = &[";", " ; ", "&&", " || ", " | ", " & ", "\n"];
/// A shell runs no command and opens no file for any of these.
const PLAIN_ARGUMENTS: &[&str] = &[
    "log",
    "é*",
    "a#b",
    "'a; cat b'",
    "'$(cat a) `cat b` > c'",
    r"'\'",
    "\"a | cat # b\"",
    "\"it's\"",
    r#""\"; cat a""#,
    r"a\;b",
    r"\'",
    "2>&1",
];
const OPAQUE_ARGUMENTS: &[&str] = &["$(git log)", "`git log`", "> git", "< git", "2>>git"];

/// A random command line, and the facts that its construction makes true.
#[derive(Default)]
struct GeneratedLine {
    text: String,
    runs_rm: bool,
    does_more_than_git: bool,
}

impl GeneratedLine {
    fn new(random: &mut Rng) -> Self {
        let mut line = Self::default();
        line.add_command(random);
        for _ in 0..random.usize(..3) {
            line.add_one_of(SEPARATORS, random);
            line.add_command(random);
        }
        line
    }

    fn add_command(&mut self, random: &mut Rng) {
        match random.u8(..8) {
            0 => {
                self.add_one_of(SPELLINGS_OF_RM, random);
                self.runs_rm = true;
                self.does_more_than_git = true;
            }
            1 => {
                self.add_one_of(LOOKALIKES, random);
                self.does_more_than_git = true;
            }
            _ => self.add_one_of(SPELLINGS_OF_GIT, random),
        }
        for _ in 0..random.usize(..4) {
            self.text.push(' ');
            if random.u8(..12) == 0 {
                self.add_one_of(OPAQUE_ARGUMENTS, random);
                self.does_more_than_git = true;
            } else {
                self.add_one_of(PLAIN_ARGUMENTS, random);
            }
        }
    }

    fn add_one_of(&mut self, pieces: &[&str], random: &mut Rng) {
        self.text += pieces[random.usize(..pieces.len())];
    }
}

#[test]
fn generated_lines_are_judged_by_what_they_were_built_to_do() {
    let only_git = ["git *".to_owned()];
    let mut random = Rng::with_seed(5);
    for _ in 0..runs(1000) {
        let line = GeneratedLine::new(&mut random);
        let text = &line.text;
        let is_allowed = allows_command(&only_git, text);
        assert_eq!(is_allowed, !line.does_more_than_git, "{text:?}");
        assert_eq!(denies_command("rm *", text), line.runs_rm, "{text:?}");
    }
}

const SHELL_PIECES: &[&str] = &[
    "git", " ", "rm", ";", "&&", "|", "$(", ")", "`", "'", "\"", "\\", "\n", "é", "*", ">", "#",
];

#[test]
fn no_later_text_hides_a_forbidden_command() {
    let only_git = ["git *".to_owned()];
    for rest in jumbles(SHELL_PIECES) {
        let line = format!("git log; rm x\n{rest}");
        assert!(!allows_command(&only_git, &line), "{line:?}");
        assert!(denies_command("rm *", &line), "{line:?}");
    }
}

#[test]
fn no_pattern_causes_a_panic() {
    for pattern in jumbles(SHELL_PIECES) {
        Selector::parse(&pattern);
        matches_path(&pattern, Path::new("/a/b"), Path::new("/a"));
    }
}
