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

    /// `text` is what the agent takes for the skill's frontmatter.
    pub fn parse(text: &str, dialect: Dialect, skill: &'a Skill) -> Result<Self, Flaw> {
        if let Some(why) = refused_character(text, dialect) {
            return Err(Flaw::new(Cause::Yaml, why));
        }
        if is_as_skilldeck_read_it(text, skill) {
            return Ok(Self {
                root: Cow::Borrowed(&skill.frontmatter),
                repeated: Vec::new(),
            });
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

fn refused_character(text: &str, dialect: Dialect) -> Option<&'static str> {
    let is_control = |byte: u8| byte.is_ascii_control() && !b"\t\n\r".contains(&byte);
    if dialect != Dialect::Bun && text.bytes().any(is_control) {
        return Some("its frontmatter holds a control character");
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
    // A block scalar's last line end depends on the text's, which the agents cut differently.
    skill.diagnostics.is_empty()
        && own.is_some_and(|own| own.trim_end_matches('\n') == text.trim_matches('\n'))
        && !text.contains(" !")
}

/// Rewrites what the dialect takes and the standard does not.
fn standardize(text: &str, dialect: Dialect) -> String {
    let mut standard = String::new();
    let mut open: Option<char> = None;
    for line in text.lines() {
        // Inside quotes or brackets, they take a line that is not indented.
        if let Some(closing) = open {
            standard += "  ";
            if line.trim_end().ends_with(closing) && !line.starts_with(' ')
                || closes_quote(line, closing)
            {
                open = None;
            }
        } else {
            open = left_open(line, dialect);
        }
        match dialect {
            Dialect::JsYaml => standard += line.trim_start_matches('\t'),
            Dialect::Bun | Dialect::Libyaml => standard += line,
        }
        standard.push('\n');
    }
    standard
}

fn closes_quote(line: &str, closing: char) -> bool {
    matches!(closing, '"' | '\'') && line.trim_end().ends_with(closing)
}

/// The quote or bracket that would close what a top-level key's value leaves open on this line.
fn left_open(line: &str, dialect: Dialect) -> Option<char> {
    if line.starts_with([' ', '\t', '#']) {
        return None;
    }
    let value = line.split_once(": ")?.1.trim();
    let closing = match value.chars().next()? {
        '[' if value.len() == 1 => ']',
        '{' if value.len() == 1 => '}',
        quote @ ('"' | '\'') if dialect != Dialect::Bun => quote,
        _ => return None,
    };
    if value[1..].contains(closing) {
        return None;
    }
    Some(closing)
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
