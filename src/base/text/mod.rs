//! Small helpers for text that people will read.

pub mod ci;

use std::borrow::Cow;
use std::fmt::Write as _;

use serde_json::Value;
use sha2::{Digest, Sha256};

/// What to draw in place of a character that would command the terminal or reorder the line.
pub fn stand_in(c: char) -> Option<char> {
    match c {
        '\0'..='\x1f' => char::from_u32(0x2400 + c as u32),
        '\x7f' => Some('␡'),
        '\u{80}'..='\u{9f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        | '\u{2028}'
        | '\u{2029}' => Some('\u{fffd}'),
        _ => None,
    }
}

/// Text that is safe to write to a terminal, and whose line breaks start no CI command. Line breaks and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let replacement = |c| {
        if c == '\n' || c == '\t' {
            None
        } else {
            stand_in(c)
        }
    };
    if !text.chars().any(|c| replacement(c).is_some()) {
        return ci::escape_commands_in_fragment(text);
    }
    let shown: String = text
        .replace("\r\n", "\n")
        .chars()
        .map(|c| replacement(c).unwrap_or(c))
        .collect();
    ci::escape_commands_in_fragment(&shown).into_owned().into()
}

/// Like [`printable`], for text that starts a line.
pub fn printable_lines(text: &str) -> String {
    ci::escape_commands(&printable(text)).into_owned()
}

/// A name or a path with every control character as a symbol, line breaks and tabs included.
pub fn printable_name(name: &str) -> String {
    let shown: String = name.chars().map(|c| stand_in(c).unwrap_or(c)).collect();
    printable(&shown).into_owned()
}

/// The text on one line, cut to `max` characters with an ellipsis.
pub fn excerpt(text: &str, max: usize) -> String {
    let spaced = text
        .split_whitespace()
        .enumerate()
        .flat_map(|(i, word)| (i > 0).then_some(' ').into_iter().chain(word.chars()));
    let mut chars: Vec<char> = spaced.take(max + 1).collect();
    if chars.len() > max {
        chars.truncate(max.saturating_sub(1));
        chars.push('…');
    }
    chars.into_iter().collect()
}

/// "1 skill", "1,036 skills".
pub fn count(n: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(n), if n == 1 { "" } else { "s" })
}

pub fn grouped(n: usize) -> String {
    match n {
        0..1000 => n.to_string(),
        _ => format!("{},{:03}", grouped(n / 1000), n % 1000),
    }
}

/// The candidate that `word` is most likely a slip for. An exact match is no slip.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let fold = |s: &str| s.to_lowercase().replace(['_', ' '], "-");
    let folded = fold(word);
    let allowed = match folded.chars().count() {
        0..=3 => 0,
        4..=8 => 1,
        _ => 2,
    };
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= allowed + 1)
        .map(|candidate| {
            (
                strsim::osa_distance(&folded, &fold(candidate)),
                candidate != word,
                candidate,
            )
        })
        .filter(|(distance, ..)| *distance <= allowed)
        .min()
        .and_then(|(_, differs, candidate)| differs.then_some(candidate))
}

/// "; did you mean `x`?", or nothing.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    near_miss(word, candidates)
        .map(|near| format!("; did you mean `{near}`?"))
        .unwrap_or_default()
}

/// The first 16 hex digits of the SHA-256.
pub fn short_hash(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes)[..8])
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// A string as it is, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// Like [`plain`], with the JSON indented.
pub fn pretty(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| format!("{value:#}"), str::to_owned)
}

/// The value with every string in it changed.
pub fn map_strings(value: &Value, change: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| (key.clone(), map_strings(value, change)))
            .collect(),
        other => other.clone(),
    }
}

/// Any text as part of a file name.
pub fn slug(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words
        .collect::<Vec<_>>()
        .join("-")
        .to_lowercase()
        .chars()
        .take(48)
        .collect()
}

/// "40 ms", "3.2 s", "4 min 5 s".
pub fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{:.1} s", ms as f64 / 1000.0),
        _ => format!("{} min {} s", ms / 60_000, ms / 1000 % 60),
    }
}

/// Lines `start` to `end`, both from 1 and both included. The error completes a sentence about the file.
pub fn line_range(text: &str, start: Option<u64>, end: Option<u64>) -> Result<String, String> {
    let (lines, start) = (
        text.split_inclusive('\n'),
        start.unwrap_or(1).max(1) as usize,
    );
    if start > lines.clone().count().max(1) {
        return Err(format!("has only {}", count(lines.count(), "line")));
    }
    Ok(lines
        .take(end.map_or(usize::MAX, |end| end as usize))
        .skip(start - 1)
        .collect())
}

/// The text as JSON, or its fenced block, or the object in it.
pub fn json_in(text: &str) -> Option<Value> {
    let fenced = text
        .split("```")
        .nth(1)
        .map(|block| block.trim_start_matches("json"));
    let braced = text
        .find('{')
        .zip(text.rfind('}'))
        .and_then(|(start, end)| text.get(start..=end));
    [Some(text), fenced, braced]
        .into_iter()
        .flatten()
        .find_map(|candidate| serde_json::from_str(candidate.trim()).ok())
}

/// A name that sorts by time and is safe in any file system.
pub fn stamped(title: &str) -> String {
    format!(
        "{}-{}",
        jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f"),
        slug(title)
    )
}

/// Sets data apart for a model. The marks hold a hash of the text, so the text cannot contain them.
pub fn fenced(label: &str, text: &str) -> String {
    let mark = &short_hash(text.as_bytes())[..8];
    format!("----- begin {label} {mark} -----\n{text}\n----- end {label} {mark} -----")
}

/// A list for an agent, an item a line. Past the first few dozen, it has the tools to look for itself.
pub fn abridged(list: &Value) -> String {
    const MOST_LISTED: usize = 60;
    let items = list.as_array().map_or(&[][..], Vec::as_slice);
    let more = items
        .len()
        .checked_sub(MOST_LISTED + 1)
        .map(|more| format!("\n… and {} more", more + 1));
    items
        .iter()
        .take(MOST_LISTED)
        .map(|item| excerpt(&item.to_string(), 1500))
        .collect::<Vec<_>>()
        .join("\n")
        + &more.unwrap_or_default()
}

/// An estimate: four bytes a token.
pub fn tokens(text: &str) -> usize {
    text.len().div_ceil(4)
}

/// A value as YAML flow style would show it, for one-line displays.
pub fn flow(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
        Value::Object(map) => {
            let pairs: Vec<_> = map
                .iter()
                .map(|(key, value)| format!("{key}: {}", flow(value)))
                .collect();
            format!("{{{}}}", pairs.join(", "))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_become_visible() {
        assert_eq!(
            printable("a\x1b[2Jb\u{9b}\u{202e}\r\n\tc\r"),
            "a␛[2Jb\u{fffd}\u{fffd}\n\tc␍"
        );
    }

    #[test]
    fn near_misses() {
        let names = ["redact", "validate-args", "log"];
        for (word, want) in [
            ("redcat", Some("redact")),
            ("validate_args", Some("validate-args")),
            ("redact", None),
            ("lag", None),
        ] {
            assert_eq!(near_miss(word, names), want, "{word}");
        }
    }

    #[test]
    fn excerpts_and_counts() {
        assert_eq!(excerpt("one\n  two three", 8), "one two…");
        assert_eq!(excerpt("one two", 7), "one two");
        assert_eq!(count(1_000_036, "skill"), "1,000,036 skills");
    }
}
