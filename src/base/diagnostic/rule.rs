//! What a rule is, and the macro that declares rules.

use std::fmt;

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl Severity {
    /// Shown with its colour, so that colour is never the only signal.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Info => "·",
            Self::Warning => "!",
            Self::Error => "✗",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// A rule compares and serializes as its name.
#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    /// The default. A finding may have another.
    pub severity: Severity,
    pub(super) doc: &'static str,
}

impl Rule {
    pub fn explanation(&self) -> &'static str {
        self.doc.trim()
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Serialize for Rule {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

/// The rules under one heading of `docs/rules.md`.
pub struct Group {
    pub title: &'static str,
    pub rules: &'static [&'static Rule],
}

/// Declares a static for each rule, and `RULE_GROUPS`, which lists them. A rule's doc comment is
/// also the explanation that users read.
///
/// ```text
/// define_rules! {
///     "Files" {
///         /// The file cannot be read.
///         UNREADABLE = Error "unreadable";
///     }
/// }
/// ```
macro_rules! define_rules {
    ($($title:literal {
        $($(#[doc = $doc:literal])+ $id:ident = $severity:ident $name:literal;)+
    })+) => {
        $($(
            $(#[doc = $doc])+
            pub static $id: Rule = Rule {
                name: $name,
                severity: Severity::$severity,
                doc: concat!($($doc),+),
            };
        )+)+

        pub(super) static RULE_GROUPS: &[Group] = &[$(
            Group {
                title: $title,
                rules: &[$(&$id),+],
            }
        ),+];
    };
}

pub(super) use define_rules;
