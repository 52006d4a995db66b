//! Search the project's files for a text or a pattern, and replace it.
//!
//! A match lies within one line. Recordings, links and binary files are passed over.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use rayon::prelude::*;
use regex::{Captures, Regex};

use super::files::editable_files;
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::Pos;
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::text::{count, excerpt};
use crate::base::{disk, encoding};

/// How many bytes of its line a hit keeps, on each side.
const CONTEXT_BYTES: usize = 200;

static GROUP_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$(?:\$|\{([^}]*)\}|([0-9A-Za-z_]+))").expect("the pattern is valid")
});

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Syntax {
    #[default]
    Plain,
    Regex,
}

impl Syntax {
    pub fn other(self) -> Self {
        match self {
            Self::Plain => Self::Regex,
            Self::Regex => Self::Plain,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Case {
    /// It counts if the query has a capital.
    #[default]
    Smart,
    Exact,
}

impl Case {
    pub fn other(self) -> Self {
        match self {
            Self::Smart => Self::Exact,
            Self::Exact => Self::Smart,
        }
    }
}

#[derive(Clone)]
pub struct Query {
    pub pattern: Regex,
    text: String,
    syntax: Syntax,
}

impl Query {
    pub fn new(text: &str, syntax: Syntax, case: Case) -> Result<Self> {
        let source = match syntax {
            Syntax::Plain => regex::escape(text),
            Syntax::Regex => text.to_owned(),
        };
        // The letter of an escape, as in `\S`, is no capital of the text.
        let has_capital = text.char_indices().any(|(at, c)| {
            c.is_uppercase() && (syntax == Syntax::Plain || !text[..at].ends_with('\\'))
        });
        let ignores_case = case == Case::Smart && !has_capital;
        let flags = if ignores_case { "(?mi)" } else { "(?m)" };
        let pattern = Regex::new(&format!("{flags}{source}")).map_err(|error| {
            let error = error.to_string();
            let cause = error.rsplit("error: ").next().unwrap_or_default();
            Kind::Usage.because(format!("not a regular expression: {cause}"))
        })?;
        Ok(Self {
            pattern,
            text: text.to_owned(),
            syntax,
        })
    }

    /// In a regular expression's replacement, `$1` and `${name}` stand for its groups.
    fn replacement(&self, captures: &Captures, written: &str) -> String {
        let mut text = String::new();
        match self.syntax {
            Syntax::Plain => text += written,
            Syntax::Regex => captures.expand(written, &mut text),
        }
        text
    }

    /// Fails on a group that the pattern lacks, which would stand for nothing.
    pub fn check_replacement(&self, written: &str) -> Result<()> {
        let is_group = |name: &str| match name.parse::<usize>() {
            Ok(index) => index < self.pattern.captures_len(),
            Err(_) => self.pattern.capture_names().any(|it| it == Some(name)),
        };
        let references = GROUP_REFERENCE.captures_iter(written);
        let mut names = references.filter_map(|it| Some(it.get(1).or(it.get(2))?.as_str()));
        match names.find(|name| self.syntax == Syntax::Regex && !is_group(name)) {
            Some(name) => Err(Kind::Usage.because(format!(
                "there is no group `{name}`; write ${{1}} for the first, and $$ for a dollar sign"
            ))),
            None => Ok(()),
        }
    }

    /// What a hit would become.
    pub fn preview(&self, hit: &Hit, written: &str) -> String {
        let captures = self.pattern.captures_at(&hit.line, hit.range.start);
        captures.map_or_else(String::new, |it| self.replacement(&it, written))
    }

    /// The new text, and how many matches there were.
    fn replace_in(&self, text: &str, written: &str) -> (String, usize) {
        let mut matches = 0;
        let mut replaced = String::new();
        for line in text.split_inclusive('\n') {
            let content = line.strip_suffix('\n').unwrap_or(line);
            replaced += &self.pattern.replace_all(content, |captures: &Captures| {
                matches += 1;
                self.replacement(captures, written)
            });
            replaced += &line[content.len()..];
        }
        (replaced, matches)
    }
}

#[derive(Clone)]
pub struct Hit {
    pub path: Arc<Path>,
    pub at: Pos,
    /// The line, or as much of it as lies near the match.
    pub line: String,
    /// The match, in `line`.
    pub range: Range<usize>,
}

impl Hit {
    fn new(path: &Arc<Path>, number: usize, line: &str, range: Range<usize>) -> Self {
        let start = line.floor_char_boundary(range.start.saturating_sub(CONTEXT_BYTES));
        let end = line.ceil_char_boundary(range.end + CONTEXT_BYTES);
        Self {
            path: path.clone(),
            at: Pos {
                line: number,
                column: line[..range.start].chars().count() + 1,
            },
            line: line[start..end].to_owned(),
            range: range.start - start..range.end - start,
        }
    }
}

#[derive(Clone)]
pub struct Search {
    pub snapshot: Snapshot,
    pub query: Query,
    /// The file or the folder to search. Empty for the whole project.
    pub place: PathBuf,
    /// The texts that stand in for files with unsaved edits.
    pub unsaved: HashMap<Arc<Path>, Arc<str>>,
}

impl Search {
    /// Hands over the hits of each file in turn, even if it has none, so that `take` can stop it at
    /// any time. It takes at most `limit` from one file.
    pub fn run(&self, limit: usize, mut take: impl FnMut(Vec<Hit>) -> ControlFlow<()>) {
        for file in self.files() {
            let hits = match (self.unsaved.get(file), self.snapshot.at(file)) {
                (Some(text), _) => self.hits_in(file, text, limit),
                (None, Some(skill)) => self.hits_in(file, &skill.text, limit),
                (None, None) => self.hits_in(file, &self.text_of(file), limit),
            };
            if take(hits).is_break() {
                return;
            }
        }
    }

    fn files(&self) -> Vec<&Arc<Path>> {
        if self.snapshot.has_file(&self.place) {
            return self.snapshot.files_within(&self.place).collect();
        }
        editable_files(&self.snapshot, &self.place).collect()
    }

    /// Empty for a file that is not text.
    fn text_of(&self, file: &Path) -> String {
        match encoding::decode(&self.snapshot.read_bytes(file).unwrap_or_default()) {
            Ok(decoded) => decoded.text,
            Err(invalid) if invalid.is_binary() => String::new(),
            Err(invalid) => invalid.lossy_text,
        }
    }

    fn hits_in(&self, file: &Arc<Path>, text: &str, limit: usize) -> Vec<Hit> {
        let pattern = &self.query.pattern;
        if !pattern.is_match(text) {
            return Vec::new();
        }
        let hits = text.lines().zip(1..).flat_map(|(line, number)| {
            let matches = pattern.find_iter(line);
            matches.map(move |found| Hit::new(file, number, line, found.range()))
        });
        hits.take(limit).collect()
    }

    /// Replaces every match in the files as they are saved.
    pub fn replace(&self, written: &str) -> Proposal {
        let outcomes = self.files().into_par_iter();
        let outcomes = outcomes.filter_map(|file| self.replace_in(file, written));
        let mut proposal = Proposal::default();
        let mut total = 0;
        for outcome in outcomes.collect::<Vec<_>>() {
            match outcome {
                Ok((change, matches)) => {
                    total += matches;
                    proposal.changes.push(change);
                }
                Err(why) => proposal.notes.push(format!("Left as it is: {why}.")),
            }
        }
        let query = excerpt(&self.query.text, 30);
        proposal.title = format!("replacement of `{query}` in {}", count(total, "place"));
        proposal
    }

    /// `None` if nothing in the file would change.
    fn replace_in(&self, file: &Path, written: &str) -> Option<Result<(Change, usize), String>> {
        let old = self.snapshot.read_bytes(file).ok()?;
        let decoded = match encoding::decode(&old) {
            Ok(decoded) => decoded,
            Err(it) if it.is_binary() || !self.query.pattern.is_match(&it.lossy_text) => {
                return None;
            }
            Err(invalid) => return Some(Err(invalid.in_file(&disk::slashed(file)))),
        };
        if !self.query.pattern.is_match(&decoded.text) {
            return None;
        }
        let (text, matches) = self.query.replace_in(&decoded.text, written);
        if text == decoded.text {
            return None;
        }
        let change = Change::write(file, Some(old), Some(decoded.encode(&text)));
        Some(Ok((change, matches)))
    }
}
