//! A rough reading of one line of YAML, for text that the parser refuses.

/// A line cut where its value starts: `key: value`, `- value` or `- key: value`.
pub struct Assignment<'a> {
    /// All that stands before the value, indentation included.
    pub head: &'a str,
    pub key: Option<&'a str>,
    pub value: &'a str,
}

impl<'a> Assignment<'a> {
    pub fn of(line: &'a str) -> Option<Self> {
        let text = line.trim_start_matches(' ');
        let list_item = text.strip_prefix("- ").map(str::trim_start);
        let rest = list_item.unwrap_or(text);
        let pair = match rest.split_once(": ") {
            Some(pair) => Some(pair),
            None => rest.strip_suffix(':').map(|key| (key, "")),
        };
        let (key, value) = match pair {
            Some((key, value)) if is_key(key) => (Some(key), value.trim_start()),
            _ => (None, list_item?),
        };
        Some(Self {
            head: &line[..line.len() - value.len()],
            key,
            value: value.trim_end(),
        })
    }
}

fn is_key(text: &str) -> bool {
    let bare = text.trim().trim_matches(['"', '\'']);
    let is_key_character = |c: char| c.is_alphanumeric() || "-_$.".contains(c);
    !text.is_empty() && bare.chars().all(is_key_character)
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Whether a line continues something that starts at this indentation.
pub fn is_within(line: &str, margin: usize) -> bool {
    line.trim().is_empty() || indent(line) > margin
}

/// Whether a value opens a block scalar, as `|` and `>-` do.
pub fn is_block_header(value: &str) -> bool {
    let header = value.split(" #").next().unwrap_or_default().trim_end();
    let Some(indicators) = header.strip_prefix(['|', '>']) else {
        return false;
    };
    indicators
        .chars()
        .all(|c| matches!(c, '+' | '-' | '1'..='9'))
}
