//! Parses valid YAML into a [`Node`], within limits, and writes text as a YAML scalar.
//!
//! This reads the events of serde-saphyr's own parser instead of going through serde, which would
//! hide what a linter needs: repeated keys, quoting, and `1.10` as opposed to `1.1`.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value;
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Marker, Options, Parser, ScalarStyle, Span, StrInput,
};

use super::node::{Entry, Node, Shape};
use crate::base::diagnostic::{Fault, Pos, rules};
use crate::base::text::yaml_flow;

// Aliases count as what they expand to, so that a small file cannot make a huge tree.
const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 20_000;
const MAX_BYTES: usize = 4 << 20;

pub struct Document {
    pub root: Node,
    pub repeats: Vec<Repeat>,
    /// A scalar has a tag such as `!thing`, which is not one of YAML's own.
    pub has_custom_tag: bool,
}

/// A key that stands twice in one map. The later one wins.
pub struct Repeat {
    pub lost: Entry,
    pub winner_at: Pos,
}

/// `first_line` is the line of the file on which `text` starts. An empty text is an empty map.
pub fn parse(text: &str, first_line: usize) -> Result<Document, Fault> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut builder = Builder {
        events: Parser::new_from_str_with_options(text, options),
        first_line,
        anchors: HashMap::new(),
        total: Size::default(),
        repeats: Vec::new(),
        has_custom_tag: false,
    };
    let root = match builder.root()? {
        Some(root) if !root.is_null() => root,
        _ => Node::empty_map(),
    };
    Ok(Document {
        root,
        repeats: builder.repeats,
        has_custom_tag: builder.has_custom_tag,
    })
}

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
}

/// A value marked `&name`, which each `*name` copies.
struct Anchored {
    node: Node,
    size: Size,
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    first_line: usize,
    /// By the parser's number for each.
    anchors: HashMap<usize, Anchored>,
    /// Of all that has been built.
    total: Size,
    repeats: Vec<Repeat>,
    has_custom_tag: bool,
}

impl<'a> Builder<'a> {
    fn root(&mut self) -> Result<Option<Node>, Fault> {
        let mut root = None;
        loop {
            let (event, span) = self.next_event()?;
            if matches!(event, Event::StreamEnd { .. }) {
                return Ok(root);
            }
            if !event.is_node() {
                continue;
            }
            if root.is_some() {
                let at = self.pos(span.start);
                return Err(invalid(at, "a second YAML document starts here"));
            }
            root = Some(self.node(event, span, 0)?);
        }
    }

    /// The whole value that starts with this event.
    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Fault> {
        let at = self.pos(span.start);
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        let anchor = event.anchor_id();
        let before = self.total;
        let bytes = event.scalar().map_or(0, |(text, _)| text.len());
        self.count(Size { nodes: 1, bytes }, at)?;

        let end = self.pos(span.end);
        let node = match event {
            Event::Scalar {
                value, style, tag, ..
            } => {
                self.has_custom_tag |= tag.as_ref().is_some_and(|tag| !tag.is_yaml_core_schema());
                let is_tagged_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let shape = match style {
                    // The parser spells an absent value `~`.
                    ScalarStyle::Plain { implicit: true, .. } => Shape::Plain(String::new()),
                    ScalarStyle::Plain { .. } if !is_tagged_text => {
                        Shape::Plain(value.into_owned())
                    }
                    _ => Shape::Text(value.into_owned()),
                };
                Node { shape, at, end }
            }
            Event::Alias { anchor_id, .. } => {
                let shape = self.alias(anchor_id, at, depth)?;
                Node { shape, at, end }
            }
            Event::SequenceStart { .. } => self.list(at, depth)?,
            _ => self.map(at, depth)?,
        };

        if let Some(anchor) = anchor {
            let size = Size {
                nodes: self.total.nodes - before.nodes,
                bytes: self.total.bytes - before.bytes,
            };
            let node = node.clone();
            self.anchors.insert(anchor, Anchored { node, size });
        }
        Ok(node)
    }

    fn alias(&mut self, anchor: usize, at: Pos, depth: usize) -> Result<Shape, Fault> {
        let Some(anchored) = self.anchors.get(&anchor) else {
            return Err(invalid(at, "an alias refers to the value that contains it"));
        };
        let shape = anchored.node.shape.clone();
        self.count(anchored.size, at)?;
        if depth + height(&shape) > MAX_DEPTH {
            return Err(too_deep(at));
        }
        Ok(shape)
    }

    fn list(&mut self, at: Pos, depth: usize) -> Result<Node, Fault> {
        let mut items = Vec::new();
        let closing = loop {
            match self.next_event()? {
                (Event::SequenceEnd { .. }, span) => break span,
                (event, span) => items.push(self.node(event, span, depth + 1)?),
            }
        };
        let end = self.collection_end(closing, items.last().map(|last| last.end));
        let shape = Shape::List(items);
        Ok(Node { shape, at, end })
    }

    fn map(&mut self, at: Pos, depth: usize) -> Result<Node, Fault> {
        let mut entries = IndexMap::new();
        let mut merged_in = Vec::new();
        let mut last_end = None;
        let closing = loop {
            let key = match self.next_event()? {
                (Event::MappingEnd { .. }, span) => break span,
                (event, span) => self.node(event, span, depth + 1)?,
            };
            let (event, span) = self.next_event()?;
            let value = self.node(event, span, depth + 1)?;
            last_end = Some(value.end);
            if is_merge(&key, &value) {
                merged_in.extend(value.items().iter().flat_map(Node::entries).cloned());
                continue;
            }
            let entry = Entry {
                key: key_text(&key),
                at: key.at,
                node: value,
            };
            if let Some(lost) = entries.insert(entry.key.clone(), entry) {
                let winner_at = key.at;
                self.repeats.push(Repeat { lost, winner_at });
            }
        };
        for entry in merged_in {
            entries.entry(entry.key.clone()).or_insert(entry);
        }
        let end = self.collection_end(closing, last_end);
        let shape = Shape::Map(entries.into_values().collect());
        Ok(Node { shape, at, end })
    }

    /// A flow collection ends after its bracket. A block one, whose closing event is empty, ends
    /// with its last child.
    fn collection_end(&self, closing: Span, last_child_end: Option<Pos>) -> Pos {
        if closing.is_empty()
            && let Some(end) = last_child_end
        {
            return end;
        }
        let mut end = self.pos(closing.start);
        end.column += 1;
        end
    }

    fn next_event(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let Some(event) = self.events.next() else {
            return Err(invalid(Pos::line(self.first_line), "the YAML ends early"));
        };
        event.map_err(|error| {
            let at = self.pos(*error.marker());
            match error.kind() {
                ErrorKind::RecursionLimitExceeded => too_deep(at),
                cause => invalid(at, &cause.to_string()),
            }
        })
    }

    /// Adds to the total, and fails past the limits.
    fn count(&mut self, size: Size, at: Pos) -> Result<(), Fault> {
        self.total.nodes += size.nodes;
        self.total.bytes += size.bytes;
        if self.total.nodes > MAX_NODES || self.total.bytes > MAX_BYTES {
            let message =
                "the frontmatter is past the limit of 20,000 YAML nodes or 4 MiB, aliases expanded";
            return Err(Fault::new(&rules::UNREADABLE, at, message));
        }
        Ok(())
    }

    fn pos(&self, marker: Marker) -> Pos {
        Pos {
            line: self.first_line + marker.line().saturating_sub(1),
            column: marker.col() + 1,
        }
    }
}

/// `<<: *base` brings in the keys of other maps.
fn is_merge(key: &Node, value: &Node) -> bool {
    matches!(&key.shape, Shape::Plain(text) if text == "<<")
        && value.items().iter().all(Node::is_map)
}

/// YAML allows a list or a map as a key.
fn key_text(key: &Node) -> String {
    match key.text() {
        Some(text) => text.to_owned(),
        None => yaml_flow(&key.to_json()),
    }
}

fn height(shape: &Shape) -> usize {
    let tallest_child = match shape {
        Shape::List(items) => items.iter().map(|item| height(&item.shape)).max(),
        Shape::Map(entries) => entries.iter().map(|entry| height(&entry.node.shape)).max(),
        Shape::Plain(_) | Shape::Text(_) => return 0,
    };
    1 + tallest_child.unwrap_or(0)
}

fn invalid(at: Pos, cause: &str) -> Fault {
    Fault::new(&rules::INVALID_YAML, at, cause)
}

fn too_deep(at: Pos) -> Fault {
    let message = "the frontmatter is nested past the limit of 64 levels";
    Fault::new(&rules::UNREADABLE, at, message)
}

/// Text as it must stand inside a double-quoted scalar.
pub fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// Any text as a one-line scalar that every parser reads back the same.
pub fn quote(text: &str) -> String {
    Value::from(text).to_string()
}

/// Like [`quote`], but simple words stay bare.
pub fn scalar(text: &str) -> String {
    const KEYWORDS: [&str; 9] = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"];
    let is_safe = |c: char| c.is_alphanumeric() || " -_.,'&/()".contains(c);
    let may_stay_bare = text.starts_with(char::is_alphabetic)
        && text.chars().all(is_safe)
        && !text.ends_with(' ')
        && !KEYWORDS.contains(&text.to_lowercase().as_str());
    if may_stay_bare {
        text.to_owned()
    } else {
        quote(text)
    }
}
