//! The small parts of messages: excerpts, counts, durations and suggestions.

use std::ops::Range;

/// The text on one line, cut to `max` characters with an ellipsis.
pub fn excerpt(text: &str, max: usize) -> String {
    let spaced = text
        .split_whitespace()
        .flat_map(|word| std::iter::once(' ').chain(word.chars()))
        .skip(1);
    // One character more than fits shows that there is more, without reading a long text whole.
    let mut chars: Vec<char> = spaced.take(max + 1).collect();
    if chars.len() > max {
        chars.truncate(max.saturating_sub(1));
        chars.push('…');
    }
    chars.into_iter().collect()
}

/// "1 skill", "1,036 skills".
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", with_commas(number))
}

/// "1,036".
pub fn with_commas(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}

/// "40 ms", "3.2 s", "4 min 5 s".
pub fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{:.1} s", ms as f64 / 1000.0),
        _ => format!("{} min {} s", ms / 60_000, ms / 1000 % 60),
    }
}

/// About how many tokens a model counts in the text, at four bytes each.
pub fn estimate_tokens(text: &str) -> usize {
    text.len().div_ceil(4)
}

/// The candidate that `word` is most likely a typo for. `None` if `word` is itself a candidate.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let folded = fold_spelling(word);
    let max_distance = match folded.chars().count() {
        0..=3 => 0,
        4..=8 => 1,
        _ => 2,
    };
    let mut nearest = None;
    for candidate in candidates {
        if candidate == word {
            return None;
        }
        if candidate.len().abs_diff(word.len()) > max_distance + 1 {
            continue;
        }
        let distance = strsim::osa_distance(&folded, &fold_spelling(candidate));
        // Of two that are equally near, the first in the alphabet wins.
        let rank = (distance, candidate);
        if distance <= max_distance && nearest.is_none_or(|best| rank < best) {
            nearest = Some(rank);
        }
    }
    nearest.map(|(_, candidate)| candidate)
}

/// Case, and the choice between `-`, `_` and a space, do not count towards a distance.
fn fold_spelling(word: &str) -> String {
    word.to_lowercase().replace(['_', ' '], "-")
}

/// "; did you mean `x`?", or nothing.
pub fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    match near_miss(word, candidates) {
        Some(near) => format!("; did you mean `{near}`?"),
        None => String::new(),
    }
}

/// Where `word` stands by itself, and not as a part of a longer name such as `word-list`.
pub fn find_word<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    let ranges = text.match_indices(word).map(|(at, _)| at..at + word.len());
    ranges.filter(move |range| {
        !range.is_empty()
            && !text[..range.start].ends_with(is_in_name)
            && !text[range.end..].starts_with(is_in_name)
    })
}

pub fn replace_word(text: &str, old: &str, new: &str) -> String {
    let mut replaced = String::new();
    let mut copied_to = 0;
    for range in find_word(text, old) {
        replaced += &text[copied_to..range.start];
        replaced += new;
        copied_to = range.end;
    }
    replaced + &text[copied_to..]
}

/// Lines `start` to `end`, both from 1 and both included. The error follows the file's name in a
/// message: "has only 3 lines".
pub fn line_range(text: &str, start: Option<u64>, end: Option<u64>) -> Result<String, String> {
    let start = start.unwrap_or(1).max(1) as usize;
    let end = end.map_or(usize::MAX, |end| end as usize);
    let lines = text.split_inclusive('\n');
    let line_count = lines.clone().count();
    if start > line_count.max(1) {
        return Err(format!("has only {}", count(line_count, "line")));
    }
    Ok(lines.take(end).skip(start - 1).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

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
