//! Tells whether two glob patterns can match the same path.
//!
//! A plan's steps may run side by side only if the files that they write cannot overlap, which a
//! glob library cannot tell. A path is a pattern too, so the same test holds a step to its
//! `writes`.

/// Past this many, the further alternatives of a pattern's braces are left out.
const MAX_ALTERNATIVES: usize = 256;

/// Files whose names have no extension, and would otherwise be taken for folders.
const FILES_WITHOUT_EXTENSION: [&str; 8] = [
    "Makefile",
    "Dockerfile",
    "Gemfile",
    "Justfile",
    "Procfile",
    "LICENSE",
    "README",
    "VERSION",
];

/// A glob pattern with `*`, `**`, `?`, `[a-z]` and `{a,b}`.
#[derive(Clone)]
pub struct Pattern {
    /// One for each way to read the braces.
    alternatives: Vec<Vec<Segment>>,
}

/// What stands between two slashes.
#[derive(Clone, PartialEq)]
enum Segment {
    /// `**`
    AnyFolders,
    Name(Vec<Token>),
}

#[derive(Clone, PartialEq)]
enum Token {
    Char(char),
    /// What stands between the brackets.
    Class(Vec<char>),
    /// `?`
    AnyChar,
    /// `*`
    AnyText,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut expanded = expand_braces(text);
        // `app/[id].tsx` is also a file's own name.
        if text.contains('[') {
            expanded.extend(expand_braces(&text.replace('[', "[[]")));
        }
        Self {
            alternatives: expanded.iter().map(|text| parse_segments(text)).collect(),
        }
    }

    /// Whether the pattern matches the path, or a folder that the path lies in.
    pub fn covers(&self, path: &str) -> bool {
        let literal: Vec<_> = path
            .split('/')
            .map(|name| Segment::Name(name.chars().map(Token::Char).collect()))
            .collect();
        self.reaches(&literal)
    }

    /// Whether some path is covered by both.
    pub fn overlaps(&self, other: &Self) -> bool {
        other.alternatives.iter().any(|theirs| self.reaches(theirs))
            || self.alternatives.iter().any(|ours| other.reaches(ours))
    }

    fn reaches(&self, theirs: &[Segment]) -> bool {
        self.alternatives
            .iter()
            .any(|ours| can_match_same(ours, theirs) || is_folder_above(ours, theirs))
    }
}

/// `conf.d` looks like a file until another path goes on below it.
fn is_folder_above(folder: &[Segment], path: &[Segment]) -> bool {
    path.starts_with(folder) && folder.iter().all(Segment::is_literal)
}

/// `{a,b}.rs` gives `a.rs` and `b.rs`.
fn expand_braces(text: &str) -> Vec<String> {
    let mut pending = vec![text.to_owned()];
    let mut expanded = Vec::new();
    while expanded.len() < MAX_ALTERNATIVES
        && let Some(text) = pending.pop()
    {
        // The first `}` closes the innermost braces.
        if let Some((before_close, tail)) = text.split_once('}')
            && let Some((head, choices)) = before_close.rsplit_once('{')
        {
            for choice in choices.split(',') {
                pending.push(format!("{head}{choice}{tail}"));
            }
        } else {
            expanded.push(text);
        }
    }
    expanded
}

fn parse_segments(text: &str) -> Vec<Segment> {
    let mut segments: Vec<_> = text
        .split('/')
        .filter(|name| !matches!(*name, "" | "."))
        .map(Segment::parse)
        .collect();
    if names_a_folder(text) {
        segments.push(Segment::AnyFolders);
    }
    segments
}

/// A name with no extension and no wildcard is taken for a folder, and covers what is in it.
fn names_a_folder(pattern: &str) -> bool {
    let name = pattern.rsplit('/').next().unwrap_or_default();
    let has_wildcard = name.contains(['*', '?', '[']);
    let has_extension = name.trim_start_matches('.').contains('.');
    !has_wildcard && !has_extension && !FILES_WITHOUT_EXTENSION.contains(&name)
}

impl Segment {
    fn parse(text: &str) -> Self {
        if text == "**" {
            return Self::AnyFolders;
        }
        let mut tokens = Vec::new();
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            tokens.push(match c {
                '*' => Token::AnyText,
                '?' => Token::AnyChar,
                '[' if chars.as_str().contains(']') => {
                    Token::Class(chars.by_ref().take_while(|c| *c != ']').collect())
                }
                c => Token::Char(c),
            });
        }
        Self::Name(tokens)
    }

    fn is_literal(&self) -> bool {
        match self {
            Self::AnyFolders => false,
            Self::Name(tokens) => tokens.iter().all(|token| matches!(token, Token::Char(_))),
        }
    }
}

impl Token {
    fn matches(&self, c: char) -> bool {
        match self {
            Self::Char(own) => *own == c,
            Self::Class(class) => match &class[..] {
                ['!' | '^', excluded @ ..] => !class_lists(excluded, c),
                included => class_lists(included, c),
            },
            Self::AnyChar | Self::AnyText => true,
        }
    }
}

/// Whether `c` is in the class, by itself or in a range such as `a-z`.
fn class_lists(class: &[char], c: char) -> bool {
    let is_in_range = |three: &[char]| three[1] == '-' && (three[0]..=three[2]).contains(&c);
    class.contains(&c) || class.windows(3).any(is_in_range)
}

/// A path is a sequence of segments, and a name a sequence of tokens. One search serves both.
trait Element {
    /// Whether it stands for any run of elements, as `*` and `**` do.
    fn is_star(&self) -> bool;

    /// Whether two elements that are no stars can match the same text.
    fn agrees_with(&self, other: &Self) -> bool;
}

impl Element for Segment {
    fn is_star(&self) -> bool {
        *self == Self::AnyFolders
    }

    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Name(ours), Self::Name(theirs)) => can_match_same(ours, theirs),
            _ => true,
        }
    }
}

impl Element for Token {
    fn is_star(&self) -> bool {
        *self == Self::AnyText
    }

    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Char(c), token) | (token, Self::Char(c)) => token.matches(*c),
            // Two wildcards are tried on the printable ASCII characters.
            _ => (' '..='~').any(|c| self.matches(c) && other.matches(c)),
        }
    }
}

/// Whether some text matches both sequences.
///
/// It fills in a table, whose cell `(i, j)` says that some text takes `a` up to its element `i` and
/// `b` up to its element `j`. The answer is the cell at the end of both.
fn can_match_same<T: Element>(a: &[T], b: &[T]) -> bool {
    // Most pairs differ at once, and need no table.
    if let (Some(x), Some(y)) = (a.first(), b.first())
        && !x.is_star()
        && !y.is_star()
        && !x.agrees_with(y)
    {
        return false;
    }
    let cell = |i: usize, j: usize| i * (b.len() + 1) + j;
    let last_cell = cell(a.len(), b.len());
    let mut reached = vec![false; last_cell + 1];
    reached[cell(0, 0)] = true;
    for i in 0..=a.len() {
        for j in 0..=b.len() {
            if !reached[cell(i, j)] {
                continue;
            }
            let next_a = a.get(i);
            let next_b = b.get(j);
            if next_a.is_some_and(T::is_star) || next_b.is_some_and(T::is_star) {
                // The star either ends here, or takes in the other side's element.
                if next_a.is_some() {
                    reached[cell(i + 1, j)] = true;
                }
                if next_b.is_some() {
                    reached[cell(i, j + 1)] = true;
                }
            } else if let (Some(x), Some(y)) = (next_a, next_b)
                && x.agrees_with(y)
            {
                reached[cell(i + 1, j + 1)] = true;
            }
        }
    }
    reached[last_cell]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps() {
        for (a, b, expected) in [
            ("src/**", "src/gate/mod.rs", true),
            ("src/**", "src2/**", false),
            ("src/*.rs", "src/*.md", false),
            ("src/a*", "src/*b", true),
            ("**/*.md", "docs/**", true),
            ("**/*.md", "src/a.rs", false),
            ("./src/", "src/a.rs", true),
            ("src", "src/x/**", true),
            ("*.md", "docs/a.md", false),
            ("{a,b}/x.rs", "b/*", true),
            ("{src,lib/{a,b}}/x.rs", "lib/b/x.rs", true),
            ("a/[xy].rs", "a/x.rs", true),
            ("a/[xy].rs", "a/z.rs", false),
            ("[a-c].rs", "[!a-c].rs", false),
            ("conf.d", "conf.d/a.txt", true),
            ("Makefile", "**/*.md", false),
            ("UserProfile", "**/*.tsx", true),
            ("a/*/c.rs", "a/b/d/c.rs", false),
        ] {
            let first = Pattern::new(a);
            let second = Pattern::new(b);
            assert_eq!(first.overlaps(&second), expected, "{a} and {b}");
            assert_eq!(second.overlaps(&first), expected, "{b} and {a}");
        }
        assert!(Pattern::new("app/[id]/*.{ts,tsx}").covers("app/[id]/page.tsx"));
        assert!(!Pattern::new("out/a.md").covers("out"));
    }
}
