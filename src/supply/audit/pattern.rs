//! A regular expression that is compiled on its first use, as most audits need only a few.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

/// It ignores case and matches bytes, so `\w` is ASCII only, and a curly apostrophe takes `.{1,3}`.
pub struct Pattern {
    source: Source,
    compiled: OnceLock<Regex>,
}

enum Source {
    Literal(&'static str),
    Parts(fn() -> String),
    Owned(String),
}

impl Pattern {
    pub const fn new(regex: &'static str) -> Self {
        Self {
            source: Source::Literal(regex),
            compiled: OnceLock::new(),
        }
    }

    /// For a long pattern, which `assemble` puts together from named parts.
    pub const fn from_parts(assemble: fn() -> String) -> Self {
        Self {
            source: Source::Parts(assemble),
            compiled: OnceLock::new(),
        }
    }

    pub fn owned(regex: String) -> Self {
        Self {
            source: Source::Owned(regex),
            compiled: OnceLock::new(),
        }
    }

    /// Where each match starts.
    pub fn starts(&self, text: &str) -> impl Iterator<Item = usize> {
        let regex = self.compiled.get_or_init(|| self.compile());
        regex
            .find_iter(text.as_bytes())
            .map(|found| text.floor_char_boundary(found.start()))
    }

    /// The first match, widened to whole characters.
    pub fn find(&self, text: &str) -> Option<Range<usize>> {
        let regex = self.compiled.get_or_init(|| self.compile());
        let found = regex.find(text.as_bytes())?;
        Some(text.floor_char_boundary(found.start())..text.ceil_char_boundary(found.end()))
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.find(text).is_some()
    }

    fn compile(&self) -> Regex {
        let source = match &self.source {
            Source::Literal(regex) => (*regex).to_owned(),
            Source::Owned(regex) => regex.clone(),
            Source::Parts(assemble) => assemble(),
        };
        RegexBuilder::new(&source)
            .case_insensitive(true)
            .unicode(false)
            .build()
            .expect("the pattern is valid")
    }
}

/// Joins alternatives with `|`. It adds no group around them.
pub fn any_of(alternatives: &[&str]) -> String {
    alternatives.join("|")
}
