//! Measuring, cutting and wrapping text by the terminal cells that it takes.

use std::ops::Range;

use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const TAB_WIDTH: usize = 4;

/// One grapheme of a text.
pub struct Cell<'a> {
    /// Where it starts in the text, in bytes.
    pub offset: usize,
    pub text: &'a str,
    /// At least 1, so that a control or invisible character has room to be shown.
    pub width: usize,
}

pub fn cells(text: &str) -> impl Iterator<Item = Cell<'_>> {
    // Segmenting is the slow part, and ASCII needs none.
    let is_ascii = text.is_ascii();
    let mut graphemes = text.graphemes(true);
    let mut next_offset = 0;
    std::iter::from_fn(move || {
        let offset = next_offset;
        let grapheme = if is_ascii {
            text.get(offset..offset + 1)?
        } else {
            graphemes.next()?
        };
        next_offset += grapheme.len();
        let width = match grapheme {
            "\t" => TAB_WIDTH,
            _ if is_ascii => 1,
            _ => grapheme.width().max(1),
        };
        Some(Cell {
            offset,
            text: grapheme,
            width,
        })
    })
}

/// Where the character with the index `column` starts, or the end of a shorter text.
pub fn byte_offset(text: &str, column: usize) -> usize {
    match text.char_indices().nth(column) {
        Some((offset, _)) => offset,
        None => text.len(),
    }
}

/// A place where a row may end.
struct Break {
    offset: usize,
    /// The cells of the row before it.
    used: usize,
}

/// The byte range of each row, broken after spaces where possible. Rows after the first are
/// narrower by `indent`.
pub fn row_ranges(text: &str, width: usize, indent: usize) -> Vec<Range<usize>> {
    let mut rows = Vec::new();
    let mut room = width.max(1);
    let mut row_start = 0;
    let mut used = 0;
    let mut last_word_start: Option<Break> = None;
    // Leading spaces are no place to break.
    let mut has_seen_text = false;
    for cell in cells(text) {
        let is_space = cell.text == " ";
        // One space may hang past the edge, so that no row starts with it.
        let limit = if is_space { room + 1 } else { room };
        if used + cell.width > limit && cell.offset > row_start {
            let inside_word = Break {
                offset: cell.offset,
                used,
            };
            let end = last_word_start.take().unwrap_or(inside_word);
            rows.push(row_start..end.offset);
            row_start = end.offset;
            used -= end.used;
            room = width.saturating_sub(indent).max(1);
        }
        used += cell.width;
        if !is_space {
            has_seen_text = true;
        } else if has_seen_text {
            last_word_start = Some(Break {
                offset: cell.offset + 1,
                used,
            });
        }
    }
    rows.push(row_start..text.len());
    rows
}

/// Wraps a styled line. Rows after the first are indented by `indent`.
pub fn wrap(line: Line<'static>, width: usize, indent: usize) -> Vec<Line<'static>> {
    if line.width() <= width {
        return vec![line];
    }
    let text = line.to_string();
    let indent = indent.min(width / 2);
    let mut rows = Vec::new();
    for range in row_ranges(&text, width, indent) {
        let row_indent = if rows.is_empty() { 0 } else { indent };
        let mut row = Line::from(Span::raw(" ".repeat(row_indent)));
        let trimmed_end = range.start + text[range.clone()].trim_end().len();
        let mut span_start = 0;
        for span in &line.spans {
            let span_end = span_start + span.content.len();
            let overlap = range.start.max(span_start)..trimmed_end.min(span_end);
            if !overlap.is_empty() {
                row.push_span(Span::styled(text[overlap].to_owned(), span.style));
            }
            span_start = span_end;
        }
        rows.push(row);
    }
    rows
}

/// Cuts a line that is wider than `width`, and ends it with an ellipsis.
pub fn ellipsize(mut line: Line, width: usize) -> Line {
    if line.width() <= width {
        return line;
    }
    // The ellipsis takes one cell.
    let mut used = 1;
    for (index, span) in line.spans.iter().enumerate() {
        let mut cut = None;
        for cell in cells(&span.content) {
            used += cell.width;
            if used > width {
                cut = Some(cell.offset);
                break;
            }
        }
        if let Some(cut) = cut {
            line.spans[index].content = format!("{}…", &span.content[..cut]).into();
            line.spans.truncate(index + 1);
            break;
        }
    }
    line
}

/// Like [`ellipsize`], but keeps the end, which is what matters in a path.
pub fn ellipsize_start(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    // The ellipsis takes one cell.
    let mut used = 1;
    let mut kept_from = text.len();
    for (offset, grapheme) in text.grapheme_indices(true).rev() {
        used += grapheme.width();
        if used > width {
            break;
        }
        kept_from = offset;
    }
    format!("…{}", &text[kept_from..])
}

/// A span cut or padded to exactly `width` cells, as one column of a table.
pub fn column(span: Span<'static>, width: usize) -> Span<'static> {
    let style = span.style;
    let cut = ellipsize(span.into(), width);
    let padding = " ".repeat(width.saturating_sub(cut.width()));
    Span::styled(format!("{cut}{padding}"), style)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_break_after_spaces_and_inside_long_words() {
        let cases: [(&str, &[&str]); 4] = [
            ("one two three", &["one two ", "three"]),
            ("abcdefghij k", &["abcdefg", "hij k"]),
            ("日本語の文章", &["日本語", "の文章"]),
            ("", &[""]),
        ];
        for (text, want) in cases {
            assert_eq!(
                row_ranges(text, 7, 0)
                    .into_iter()
                    .map(|range| &text[range])
                    .collect::<Vec<_>>(),
                want
            );
        }
    }

    #[test]
    fn cutting_counts_cells() {
        assert_eq!(ellipsize("日本語の".into(), 6).to_string(), "日本…");
        assert_eq!(ellipsize_start("a/b/日本語", 6), "…本語");
        assert_eq!(column("ab".into(), 4).content, "ab  ");
    }
}
