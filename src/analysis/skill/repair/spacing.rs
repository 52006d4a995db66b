//! Repairs of indentation, and of the space after a key's colon.

use super::Repair;
use super::line::{Assignment, indent, is_block_header, is_within};
use crate::analysis::skill::keys::is_known_key;

const NO_BREAK_SPACE: char = '\u{a0}';
const IDEOGRAPHIC_SPACE: char = '\u{3000}';
const FULL_WIDTH_COLON: char = '：';

/// Tabs, and the special spaces that come with text pasted from a page.
pub fn odd_indentation(lines: &[String]) -> Option<Repair> {
    let repairs = [2, 4, 8].into_iter().filter_map(|tab_width| {
        repair_each_line(
            lines,
            "a line is indented with a tab or a special space",
            "indent with spaces",
            &|line| indent_with_spaces(line, tab_width),
        )
    });
    // Among spaces, a tab is as wide as it takes to put a line under the bare key above it.
    repairs.min_by_key(|repair| count_empty_keys(&repair.applied_to(lines)))
}

fn indent_with_spaces(line: &str, tab_width: usize) -> Option<String> {
    let text = line.trim_start();
    let margin = &line[..line.len() - text.len()];
    if text.is_empty() || margin.chars().all(|c| c == ' ') {
        return None;
    }
    let widths = margin.chars().map(|c| match c {
        '\t' | IDEOGRAPHIC_SPACE => tab_width,
        _ => 1,
    });
    Some(" ".repeat(widths.sum()) + text)
}

/// The keys that have no value, on their own line or below it.
fn count_empty_keys(lines: &[String]) -> usize {
    let pairs = lines.array_windows();
    pairs
        .filter(|[line, next]| line.trim_end().ends_with(':') && indent(next) <= indent(line))
        .count()
}

/// `name:value`, and a no-break space or a full-width colon after the key.
pub fn missing_spaces(lines: &[String]) -> Option<Repair> {
    repair_each_line(
        lines,
        "a key must be followed by a colon and a plain space",
        "put `: ` after the key",
        &space_after_colon,
    )
}

fn space_after_colon(line: &str) -> Option<String> {
    let (key, value) = line.split_once([':', FULL_WIDTH_COLON])?;
    let has_plain_colon = line[key.len()..].starts_with(':');
    if has_plain_colon && (value.is_empty() || value.starts_with([' ', '\t'])) {
        return None;
    }
    // Any other `a:b` may be a URL or a time.
    let is_key =
        is_known_key(key) || (is_word(key.trim_start()) && value.starts_with(NO_BREAK_SPACE));
    if !is_key {
        return None;
    }
    let repaired = format!("{key}: {}", value.trim_start());
    Some(repaired.trim_end().to_owned())
}

fn is_word(text: &str) -> bool {
    let is_word_character = |c: char| c.is_ascii_alphanumeric() || "-_$".contains(c);
    !text.is_empty() && text.chars().all(is_word_character)
}

/// One repair that spans all the lines for which `repair_line` gives new text. The text of block
/// scalars is left alone.
fn repair_each_line(
    lines: &[String],
    problem: &str,
    fix_title: &'static str,
    repair_line: &dyn Fn(&str) -> Option<String>,
) -> Option<Repair> {
    let mut repair: Option<Repair> = None;
    // The indentation of the line that opened the block scalar that we are in.
    let mut block_margin = None;
    for (index, line) in lines.iter().enumerate() {
        if block_margin.is_some_and(|margin| is_within(line, margin)) {
            continue;
        }
        block_margin = match Assignment::of(line) {
            Some(assignment) if is_block_header(assignment.value) => Some(indent(line)),
            _ => None,
        };
        let Some(repaired) = repair_line(line) else {
            continue;
        };
        let repair = repair.get_or_insert_with(|| Repair {
            start: index,
            lines: Vec::new(),
            problem: problem.into(),
            fix_title,
        });
        let unchanged = &lines[repair.indices().end..index];
        repair.lines.extend_from_slice(unchanged);
        repair.lines.push(repaired);
    }
    repair
}

/// A well-known top-level key that stands a space or two too far in.
pub fn stray_indent(lines: &[String], fault_index: usize) -> Option<Repair> {
    // If the first key is the indented one, the parser only notices at the second.
    let suspects = [fault_index, 0];
    let index = suspects.into_iter().find(|&i| indent(&lines[i]) > 0)?;
    let key = Assignment::of(&lines[index])?.key?;
    let above = lines[..index].iter().rfind(|line| !line.trim().is_empty());
    if !is_known_key(key) || above.is_some_and(|line| !is_top_level_value(line)) {
        return None;
    }
    Some(Repair {
        start: index,
        lines: vec![lines[index].trim_start().to_owned()],
        problem: format!("`{key}` is indented under a value"),
        fix_title: "remove the indentation",
    })
}

/// No key can be nested under such a line.
fn is_top_level_value(line: &str) -> bool {
    indent(line) == 0 && Assignment::of(line).is_some_and(|line| !line.value.is_empty())
}
