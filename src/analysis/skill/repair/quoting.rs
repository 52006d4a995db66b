//! Repairs of a value that lacks its quotes, or has the wrong ones.

use super::Repair;
use super::line::{Assignment, indent, is_block_header, is_within};
use crate::analysis::skill::yaml;

/// Quotes the value that starts on `lines[start]`, with its indented continuation.
pub fn requote(lines: &[String], start: usize) -> Option<Repair> {
    let value = WrittenValue::at(&lines[start..])?;
    if !value.may_be_faulty_text() {
        return None;
    }
    let Rewrite { lines, problem } = value.rewrite()?;
    let problem = match value.key {
        Some(key) => format!("`{key}` {problem}"),
        None => format!("a list item {problem}"),
    };
    Some(Repair {
        start,
        lines,
        problem,
        fix_title: "quote the value",
    })
}

/// A value's new lines, and what was wrong with the old.
struct Rewrite {
    lines: Vec<String>,
    problem: &'static str,
}

/// One line's share of a value.
struct Part<'a> {
    /// The key or the indentation before it.
    head: &'a str,
    text: &'a str,
}

impl Part<'_> {
    fn is_blank_or_comment(&self) -> bool {
        self.text.is_empty() || self.text.starts_with("# ")
    }
}

/// A value as it stands in the text, over one line or several.
struct WrittenValue<'a> {
    /// `None` for a list item.
    key: Option<&'a str>,
    parts: Vec<Part<'a>>,
    /// The index of the first part that has any text.
    first: usize,
    /// The parts' text on one line.
    joined: String,
}

impl<'a> WrittenValue<'a> {
    /// The value that starts on the first of these lines, unless it is empty.
    fn at(lines: &'a [String]) -> Option<Self> {
        let Assignment { head, key, value } = Assignment::of(&lines[0])?;
        let margin = match key {
            Some(key) => head.find(key).unwrap_or(0),
            None => indent(&lines[0]),
        };
        let mut parts = vec![Part { head, text: value }];
        for line in lines[1..].iter().take_while(|line| is_within(line, margin)) {
            parts.push(Part {
                head: &line[..indent(line)],
                text: line.trim(),
            });
        }
        while parts.len() > 1 && parts.last().is_some_and(Part::is_blank_or_comment) {
            parts.pop();
        }
        let texts: Vec<_> = parts.iter().map(|part| part.text).collect();
        Some(Self {
            key,
            parts,
            first: texts.iter().position(|text| !text.is_empty())?,
            joined: texts.join(" "),
        })
    }

    fn first_text(&self) -> &'a str {
        self.parts[self.first].text
    }

    fn last_text(&self) -> &'a str {
        self.parts[self.parts.len() - 1].text
    }

    /// Its key is one that holds sentences, and never a list or a map.
    fn is_prose(&self) -> bool {
        matches!(
            self.key,
            Some("description" | "when_to_use" | "compatibility")
        )
    }

    fn may_be_faulty_text(&self) -> bool {
        if is_block_header(self.first_text()) {
            return false;
        }
        let mut continuation = self.parts[1..].iter();
        let has_inner_keys = continuation.any(|part| Assignment::of(part.text).is_some());
        let looks_nested = self.first > 0 || has_inner_keys;
        if looks_nested && !self.is_prose() {
            return false;
        }
        has_inner_keys || !is_valid_value(&self.joined)
    }

    /// `None` if what the author meant would be a guess.
    fn rewrite(&self) -> Option<Rewrite> {
        if self.parts.len() == 1
            && let Some(rewrite) = self.foreign_syntax().or_else(|| self.flow_list())
        {
            return Some(rewrite);
        }
        let joined = &self.joined;
        let problem = match self.first_text().chars().next()? {
            quote @ ('"' | '\'') => return self.rewrite_quoted(quote),
            '[' | '{' if !self.is_prose() && is_broken_collection(joined) => return None,
            _ if joined.contains(": ") || joined.ends_with(':') => "has `: ` in an unquoted value",
            _ => "starts with a character that YAML treats specially",
        };
        let lines = self.in_double_quotes(None);
        Some(Rewrite { lines, problem })
    }

    /// A value that starts with this quotation mark.
    fn rewrite_quoted(&self, quote: char) -> Option<Rewrite> {
        let whole = self.joined.trim();
        if whole.len() > 1 && self.last_text().ends_with(quote) {
            let inside = &whole[1..whole.len() - 1];
            let lines = if is_one_quotation(inside, quote) {
                self.in_double_quotes(Some(quote))
            } else {
                self.in_double_quotes(None)
            };
            let problem = "has a quote or a backslash that is not escaped";
            return Some(Rewrite { lines, problem });
        }
        // If it never closes, or closes with lines left over, the value's extent is a guess.
        let first = self.first_text();
        if !first[1..].contains(quote) || first.ends_with(quote) {
            return None;
        }
        Some(Rewrite {
            lines: self.in_double_quotes(None),
            problem: "has text after a closing quote",
        })
    }

    /// The value's lines, in double quotes. `old_quote` is a pair around it that these replace.
    fn in_double_quotes(&self, old_quote: Option<char>) -> Vec<String> {
        let last = self.parts.len() - 1;
        let mut lines = Vec::new();
        for (index, part) in self.parts.iter().enumerate() {
            let mut text = part.text;
            let mut opening = "";
            let mut closing = "";
            if index == self.first {
                opening = "\"";
                text = old_quote.and_then(|q| text.strip_prefix(q)).unwrap_or(text);
            }
            if index == last {
                closing = "\"";
                text = old_quote.and_then(|q| text.strip_suffix(q)).unwrap_or(text);
            }
            let unescaped = match old_quote {
                Some('"') => text.replace("\\\"", "\""),
                Some(_) => text.replace("''", "'").replace("\\'", "'"),
                None => text.to_owned(),
            };
            let escaped = yaml::escape(&unescaped);
            lines.push(format!("{}{opening}{escaped}{closing}", part.head));
        }
        lines
    }

    /// A one-line value that is written as Python, JSON or a block scalar would have it.
    fn foreign_syntax(&self) -> Option<Rewrite> {
        let text = self.first_text();
        for quotes in ["\"\"\"", "'''"] {
            if let Some(rest) = text.strip_prefix(quotes)
                && let Some(inside) = rest.strip_suffix(quotes)
            {
                return Some(self.one_line(&yaml::quote(inside), "stands in triple quotes"));
            }
        }
        if let Some(("|" | "|-" | ">-", rest)) = text.split_once(' ') {
            let quoted = yaml::quote(rest.trim_start());
            return Some(self.one_line(&quoted, "has text on the line of its block mark"));
        }
        if !text.starts_with(['"', '\'']) {
            return None;
        }
        if let Some(quoted) = text.strip_suffix(',')
            && is_valid_value(quoted)
        {
            return Some(self.one_line(quoted, "has a comma after its closing quote"));
        }
        let holds_a_list = matches!(self.key, Some("allowed-tools" | "allowedTools" | "tags"));
        let list = format!("[{}]", text.trim_end_matches(','));
        if holds_a_list && is_valid_value(&list) {
            return Some(self.one_line(&list, "is a list without brackets"));
        }
        None
    }

    /// A one-line list in which only some items need quotes, such as `[kit[excel], rows]`.
    fn flow_list(&self) -> Option<Rewrite> {
        // The brackets of `argument-hint: [file]` are part of its text.
        if self.is_prose() || self.key == Some("argument-hint") {
            return None;
        }
        let items = flow_items(self.first_text())?;
        let items: Vec<_> = items.into_iter().map(quote_item_if_needed).collect();
        Some(self.one_line(
            &format!("[{}]", items.join(", ")),
            "has a list item with a bracket or a special character",
        ))
    }

    fn one_line(&self, value: &str, problem: &'static str) -> Rewrite {
        let lines = vec![format!("{}{value}", self.parts[0].head)];
        Rewrite { lines, problem }
    }
}

fn is_valid_value(text: &str) -> bool {
    yaml::parse(&format!("k: {text}"), 1).is_ok()
}

/// Whether text that starts with a bracket was meant as a list or a map, and so must not be quoted.
fn is_broken_collection(text: &str) -> bool {
    let opened = text.matches(['[', '{']).count();
    let closed = text.matches([']', '}']).count();
    opened != closed || text.contains(": ")
}

/// `"Says "hi" loudly"` is one quotation, and `"Find" or "seek"` is two. `inside` lacks the first
/// and the last mark, and the next mark tells: it either opens a phrase or closes one.
fn is_one_quotation(inside: &str, quote: char) -> bool {
    let Some((before, after)) = inside.split_once(quote) else {
        return true;
    };
    before.ends_with([' ', '('])
        || after.starts_with(char::is_alphanumeric)
        || inside.matches(quote).count() % 2 == 1
}

/// The items of `[a[b], c]`, if the first bracket closes at the very end.
fn flow_items(value: &str) -> Option<Vec<&str>> {
    let inside = value.strip_prefix('[')?.strip_suffix(']')?;
    let mut items = Vec::new();
    let mut depth = 0usize;
    let mut item_start = 0;
    for (offset, c) in inside.char_indices() {
        match c {
            '[' | '{' | '(' => depth += 1,
            ']' | '}' | ')' => depth = depth.checked_sub(1)?,
            ',' if depth == 0 => {
                items.push(inside[item_start..offset].trim());
                item_start = offset + 1;
            }
            _ => {}
        }
    }
    if depth > 0 {
        return None;
    }
    items.push(inside[item_start..].trim());
    items.retain(|item| !item.is_empty());
    Some(items)
}

fn quote_item_if_needed(item: &str) -> String {
    match yaml::parse(&format!("[{item}]"), 1) {
        Ok(list) if list.root.items().len() == 1 => item.to_owned(),
        _ => yaml::quote(item),
    }
}
