//! Valid YAML to a [`Node`], within limits.
//!
//! This reads the events of serde-saphyr's own parser instead of going through serde, which would hide
//! what a linter needs: repeated keys, quoting, and `1.10` as opposed to `1.1`.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{
    self as granit, Event, Marker, Parser, ScalarStyle, Span, StrInput,
};

use super::node::{Entry, Node, Shape};
use crate::base::diagnostic::{Fault, Pos, rules};

const MAX_DEPTH: usize = 64;
const MAX_NODES: usize = 20_000;
/// Aliases may repeat text, but not past this many bytes in all.
const MAX_TEXT: usize = 4 << 20;

pub struct Document {
    pub root: Node,
    /// Each repeated key: the entry that lost, and where the winner stands.
    pub repeats: Vec<(Entry, Pos)>,
}

/// `first_line` is the line of the file on which `text` starts.
pub fn parse(text: &str, first_line: usize) -> Result<Document, Fault> {
    let mut options = granit::Options::default();
    options.set_emit_comments(false);
    let mut builder = Builder {
        events: Parser::new_from_str_with_options(text, options),
        first_line,
        anchors: HashMap::new(),
        spent: Cost::default(),
        repeats: Vec::new(),
    };
    let mut root = None;
    loop {
        match builder.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (event, span) if event.is_node() && root.is_none() => {
                root = Some(builder.node(event, span, 0)?)
            }
            (event, span) if event.is_node() => {
                return Err(builder.invalid(span.start, "a second YAML document starts here"));
            }
            _ => {}
        }
    }
    Ok(Document {
        root: root
            .filter(|root| !root.is_null())
            .unwrap_or_else(Node::empty_map),
        repeats: builder.repeats,
    })
}

#[derive(Clone, Copy, Default)]
struct Cost {
    nodes: usize,
    bytes: usize,
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    first_line: usize,
    anchors: HashMap<usize, (Node, Cost)>,
    spent: Cost,
    repeats: Vec<(Entry, Pos)>,
}

impl<'a> Builder<'a> {
    fn pos(&self, marker: Marker) -> Pos {
        Pos {
            line: self.first_line + marker.line().saturating_sub(1),
            column: marker.col() + 1,
        }
    }

    fn invalid(&self, marker: Marker, cause: &str) -> Fault {
        Fault::new(&rules::INVALID_YAML, self.pos(marker), cause)
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        match self.events.next() {
            Some(Ok(event)) => Ok(event),
            Some(Err(error))
                if matches!(error.kind(), granit::ErrorKind::RecursionLimitExceeded) =>
            {
                Err(too_deep(self.pos(*error.marker())))
            }
            Some(Err(error)) => Err(self.invalid(*error.marker(), &error.kind().to_string())),
            None => Err(Fault::new(
                &rules::INVALID_YAML,
                Pos::line(self.first_line),
                "the YAML ends early",
            )),
        }
    }

    fn spend(&mut self, cost: Cost, at: Pos) -> Result<(), Fault> {
        self.spent.nodes += cost.nodes;
        self.spent.bytes += cost.bytes;
        if self.spent.nodes > MAX_NODES || self.spent.bytes > MAX_TEXT {
            let message =
                "the frontmatter is past the limit of 20,000 YAML nodes or 4 MiB, aliases expanded";
            return Err(Fault::new(&rules::UNREADABLE, at, message));
        }
        Ok(())
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Fault> {
        let (at, before, anchor) = (self.pos(span.start), self.spent, event.anchor_id());
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        self.spend(
            Cost {
                nodes: 1,
                bytes: event.scalar().map_or(0, |(text, _)| text.len()),
            },
            at,
        )?;
        let (shape, end) = match event {
            Event::Scalar {
                value, style, tag, ..
            } => {
                let tagged_text = tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                let shape = match style {
                    // The parser spells an absent value `~`.
                    ScalarStyle::Plain { implicit: true, .. } => Shape::Plain(String::new()),
                    ScalarStyle::Plain { .. } if !tagged_text => Shape::Plain(value.into_owned()),
                    _ => Shape::Text(value.into_owned()),
                };
                (shape, self.pos(span.end))
            }
            Event::Alias { anchor_id, .. } => {
                let Some((node, cost)) = self.anchors.get(&anchor_id).cloned() else {
                    return Err(
                        self.invalid(span.start, "an alias refers to the value that contains it")
                    );
                };
                self.spend(cost, at)?;
                if depth + height(&node) > MAX_DEPTH {
                    return Err(too_deep(at));
                }
                (node.shape, self.pos(span.end))
            }
            Event::SequenceStart { .. } => {
                let mut items: Vec<Node> = Vec::new();
                loop {
                    match self.next()? {
                        (Event::SequenceEnd { .. }, span) => {
                            let end = self.end_of(span, items.last());
                            break (Shape::List(items), end);
                        }
                        (event, span) => items.push(self.node(event, span, depth + 1)?),
                    }
                }
            }
            _ => self.map(depth)?,
        };
        let node = Node { shape, at, end };
        if let Some(anchor) = anchor {
            let cost = Cost {
                nodes: self.spent.nodes - before.nodes,
                bytes: self.spent.bytes - before.bytes,
            };
            self.anchors.insert(anchor, (node.clone(), cost));
        }
        Ok(node)
    }

    /// A flow collection ends at its bracket; a block one, whose end event is empty, at its last child.
    fn end_of(&self, closing: Span, last: Option<&Node>) -> Pos {
        match last {
            Some(last) if closing.is_empty() => last.end,
            _ => Pos {
                column: self.pos(closing.start).column + 1,
                ..self.pos(closing.start)
            },
        }
    }

    fn map(&mut self, depth: usize) -> Result<(Shape, Pos), Fault> {
        let mut entries = indexmap::IndexMap::<String, Entry>::new();
        let (mut merged, mut last_end) = (Vec::new(), None);
        let closing = loop {
            let key = match self.next()? {
                (Event::MappingEnd { .. }, span) => break span,
                (event, span) => self.node(event, span, depth + 1)?,
            };
            let (event, span) = self.next()?;
            let node = self.node(event, span, depth + 1)?;
            last_end = Some(node.end);
            if matches!(&key.shape, Shape::Plain(key) if key == "<<")
                && node.items().iter().all(Node::is_map)
            {
                merged.extend(node.items().iter().flat_map(Node::entries).cloned());
                continue;
            }
            let name = key
                .text()
                .map_or_else(|| crate::base::text::flow(&key.to_json()), str::to_owned);
            if let Some(lost) = entries.insert(
                name.clone(),
                Entry {
                    key: name,
                    at: key.at,
                    node,
                },
            ) {
                self.repeats.push((lost, key.at));
            }
        };
        for entry in merged {
            entries.entry(entry.key.clone()).or_insert(entry);
        }
        let end = last_end
            .filter(|_| closing.is_empty())
            .unwrap_or_else(|| self.end_of(closing, None));
        Ok((Shape::Map(entries.into_values().collect()), end))
    }
}

fn height(node: &Node) -> usize {
    match &node.shape {
        Shape::List(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Shape::Map(entries) => {
            1 + entries
                .iter()
                .map(|entry| height(&entry.node))
                .max()
                .unwrap_or(0)
        }
        _ => 0,
    }
}

fn too_deep(at: Pos) -> Fault {
    Fault::new(
        &rules::UNREADABLE,
        at,
        "the frontmatter is nested past the limit of 64 levels",
    )
}

/// The inside of a double-quoted YAML scalar.
pub fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// Any text as a one-line scalar that every parser reads back the same.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Like [`quote`], but simple words stay bare.
pub fn scalar(text: &str) -> String {
    let is_simple = text.starts_with(char::is_alphabetic)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || " -_.,'&/()".contains(c));
    let is_keyword = ["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
        .contains(&text.to_lowercase().as_str());
    if is_simple && !is_keyword && !text.ends_with(' ') {
        text.to_owned()
    } else {
        quote(text)
    }
}
