//! What an agent gets from a skill's file, and the YAML parsing that the agents' readers share.

use std::borrow::Cow;

use crate::analysis::skill::node::{Node, Shape};
use crate::analysis::skill::{Skill, yaml};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// The name in the listing, without a plugin's.
    pub name: String,
    /// A second name that the listing shows, and that the user may type.
    pub alias: Option<String>,
    /// As the listing would have it, given room.
    pub description: String,
    /// Why the model is not offered the skill, which the user can still load.
    pub manual: Option<String>,
    /// What must happen before the model is offered the skill.
    pub condition: Option<String>,
    pub is_hidden_from_user: bool,
    /// How the agent took the file otherwise than its author meant it.
    pub misread: Option<Flaw>,
}

/// Why an agent drops or misreads a skill.
#[derive(Clone, Debug, PartialEq)]
pub struct Flaw {
    pub cause: Cause,
    /// A clause about the skill, such as "it has no `name`".
    pub why: String,
}

/// What a flaw is about. `check` goes by this to tell which of its findings is the same matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Encoding,
    Fences,
    Yaml,
    RepeatedKey,
    Name,
    Description,
    /// The shape of another key.
    Shape,
    FileName,
    Link,
    Place,
    Other,
}

impl Flaw {
    pub fn new(cause: Cause, why: impl Into<String>) -> Self {
        Self {
            cause,
            why: why.into(),
        }
    }

    /// For a `text` in which an agent finds no frontmatter.
    pub(super) fn no_frontmatter(text: &str) -> Self {
        if text.starts_with('\u{feff}') {
            Self::new(Cause::Encoding, "the file starts with a byte order mark")
        } else if text.contains('\0') {
            Self::new(Cause::Encoding, "the file is not UTF-8")
        } else if text.contains('\r') && !text.contains('\n') {
            Self::new(Cause::Encoding, "its lines end in lone carriage returns")
        } else if text.lines().next() == Some("---") {
            Self::new(Cause::Fences, "no `---` line closes the frontmatter")
        } else {
            Self::new(Cause::Fences, "the first line is not `---`")
        }
    }

    pub(super) fn missing(key: &str) -> Self {
        Self::new(cause_for(key), format!("it has no `{key}`"))
    }

    pub(super) fn not_text(key: &str) -> Self {
        Self::new(cause_for(key), format!("its `{key}` does not read as text"))
    }
}

fn cause_for(key: &str) -> Cause {
    match key {
        "name" => Cause::Name,
        "description" => Cause::Description,
        _ => Cause::Shape,
    }
}

/// The file as a JavaScript program gets it: invalid bytes are replaced, and one mark is dropped.
pub fn lossy_text(skill: &Skill) -> Cow<'_, str> {
    match skill.raw_bytes() {
        Some(bytes) => encoding_rs::UTF_8.decode_with_bom_removal(bytes).0,
        None => Cow::Borrowed(&skill.text),
    }
}

/// Where the agents' YAML libraries part from the standard, and from each other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Claude Code's.
    Bun,
    /// Codex's.
    Libyaml,
    /// OpenCode's and Gemini CLI's.
    JsYaml,
}

/// The keys of a frontmatter.
pub struct Keys<'a> {
    root: Cow<'a, Node>,
    /// Those of the top level that stand twice.
    pub repeated: Vec<String>,
}

impl<'a> Keys<'a> {
    pub fn none() -> Self {
        Self {
            root: Cow::Owned(Node::empty_map()),
            repeated: Vec::new(),
        }
    }

    pub fn as_skilldeck_read_them(skill: &'a Skill) -> Self {
        Self {
            root: Cow::Borrowed(&skill.frontmatter),
            repeated: Vec::new(),
        }
    }

    /// `text` is what the agent takes for the skill's frontmatter.
    pub fn parse(text: &str, dialect: Dialect, skill: &'a Skill) -> Result<Self, Flaw> {
        if let Some(why) = refusal(text, dialect) {
            return Err(Flaw::new(Cause::Yaml, why));
        }
        if is_as_skilldeck_read_it(text, skill) {
            return Ok(Self::as_skilldeck_read_them(skill));
        }
        let document = yaml::parse(&standardize(text, dialect), 1)
            .map_err(|_| Flaw::new(Cause::Yaml, "its frontmatter is not valid YAML"))?;
        if dialect == Dialect::JsYaml {
            if let Some(repeat) = document.repeats.first() {
                return Err(repeated(&repeat.lost.key));
            }
            if document.has_custom_tag {
                let why = "a value starts with `!`, which YAML takes for a tag";
                return Err(Flaw::new(Cause::Yaml, why));
            }
        }
        let top_column = document.root.entries().first().map(|entry| entry.at.column);
        let repeats = document.repeats.into_iter();
        let repeated = repeats
            .filter(|repeat| Some(repeat.lost.at.column) == top_column)
            .map(|repeat| repeat.lost.key);
        Ok(Self {
            repeated: repeated.collect(),
            root: Cow::Owned(document.root),
        })
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        Some(&self.root.entry(key)?.node)
    }

    /// Like [`Self::get`], but a key with no value counts as absent.
    pub fn value(&self, key: &str) -> Option<&Node> {
        self.get(key).filter(|node| !node.is_null())
    }

    /// What a JavaScript program gets as a string. `2048`, `true` and `2026-01-05` are none.
    pub fn js_string(&self, key: &str) -> Option<&str> {
        let node = self.get(key)?;
        match &node.shape {
            Shape::Text(text) => Some(text),
            Shape::Plain(text) if node.to_json().is_string() && !is_date(text) => Some(text),
            _ => None,
        }
    }
}

pub fn repeated(key: &str) -> Flaw {
    Flaw::new(Cause::RepeatedKey, format!("the key `{key}` stands twice"))
}

fn is_date(text: &str) -> bool {
    text.len() == "2026-01-05".len() && text.parse::<jiff::civil::Date>().is_ok()
}

/// What the dialect refuses, and skilldeck's own parser may not.
fn refusal(text: &str, dialect: Dialect) -> Option<&'static str> {
    if dialect != Dialect::Bun && text.bytes().any(|byte| is_control(byte.into())) {
        return Some("its frontmatter holds a control character");
    }
    if dialect == Dialect::Bun && has_quote_at_margin(text) {
        return Some("a quoted value runs on to a line that is not indented");
    }
    if dialect == Dialect::Libyaml && text.contains("\n\t") {
        return Some("its frontmatter is indented with a tab");
    }
    None
}

/// Whether parsing the text again would only give what the skill has already. That is so for
/// nearly every skill, and parsing is most of what reading costs.
fn is_as_skilldeck_read_it(text: &str, skill: &Skill) -> bool {
    let head = &skill.text[..skill.text.len() - skill.body().len()];
    let own = head
        .strip_prefix("---\n")
        .and_then(|rest| rest.strip_suffix("---\n"));
    // The agents differ on tags, and on the blank lines that `|+` keeps at the very end.
    skill.diagnostics.is_empty()
        && own.is_some_and(|own| own.trim_end_matches('\n') == text.trim_matches('\n'))
        && !text.contains(" !")
        && !text.contains("|+")
}

/// Rewrites what the dialect takes, and the standard does not.
fn standardize(text: &str, dialect: Dialect) -> String {
    let mut standard = String::new();
    for line in text.lines() {
        match dialect {
            // A line that starts with a tab counts as one that is not indented.
            Dialect::JsYaml => standard += line.trim_start_matches('\t'),
            // The listing has a space for either.
            Dialect::Bun => standard += &line.replace(is_control, "\u{200b}"),
            Dialect::Libyaml => standard += line,
        }
        standard.push('\n');
    }
    standard
}

fn is_control(c: char) -> bool {
    c.is_ascii_control() && !matches!(c, '\t' | '\n' | '\r')
}

/// Whether a top-level key's quoted value runs on to a line that is not indented.
pub fn has_quote_at_margin(text: &str) -> bool {
    let opens_quote = |line: &str| {
        let value = line
            .split_once(": ")
            .map_or("", |(_, value)| value.trim_start());
        let is_open = |quote| {
            value
                .strip_prefix(quote)
                .is_some_and(|rest: &str| !rest.contains(quote))
        };
        !line.starts_with(' ') && (is_open('"') || is_open('\''))
    };
    let mut pairs = text.lines().zip(text.lines().skip(1));
    pairs.any(|(line, next)| next.starts_with(|c: char| c != ' ') && opens_quote(line))
}

/// The text with each run of white space as one space, and none at its ends.
pub fn single_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether the text starts and ends with the same quote.
pub fn is_quoted(text: &str) -> bool {
    let is_in = |quote| text.len() >= 2 && text.starts_with(quote) && text.ends_with(quote);
    is_in('"') || is_in('\'')
}
