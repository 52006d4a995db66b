//! Measuring, cutting and wrapping text by the cells that it takes.

use std::ops::Range;

use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

const TAB: usize = 4;

/// Each grapheme with its byte offset and width. A control or invisible character gets a cell to be shown in.
pub fn cells(text: &str) -> impl Iterator<Item = (usize, &str, usize)> {
    // Segmenting is the slow part, and ASCII needs none.
    let (ascii, other) = if text.is_ascii() {
        (text, "")
    } else {
        ("", text)
    };
    let ascii = (0..ascii.len()).map(|i| (i, &ascii[i..=i], 1));
    let other = other
        .grapheme_indices(true)
        .map(|(i, grapheme)| (i, grapheme, grapheme.width().max(1)));
    ascii
        .chain(other)
        .map(|(i, cell, width)| (i, cell, if cell == "\t" { TAB } else { width }))
}

/// The byte range of each row, broken after spaces where possible. Later rows are `hang` cells narrower.
pub fn row_ranges(text: &str, width: usize, hang: usize) -> Vec<Range<usize>> {
    let (mut rows, mut start, mut used) = (Vec::new(), 0, 0);
    // Where the last word began, and the cells used before it.
    let mut word: Option<(usize, usize)> = None;
    let mut has_text = false;
    for (i, cell, cell_width) in cells(text) {
        let room = if rows.is_empty() {
            width
        } else {
            width.saturating_sub(hang)
        }
        .max(1);
        // One space may hang past the edge, so that no row starts with it.
        if used + cell_width > room + usize::from(cell == " ") && i > start {
            let (end, before) = word.take().unwrap_or((i, used));
            rows.push(start..end);
            (start, used) = (end, used - before);
        }
        used += cell_width;
        has_text |= cell != " ";
        if cell == " " && has_text {
            word = Some((i + 1, used));
        }
    }
    rows.push(start..text.len());
    rows
}

/// Wraps a styled line. Rows after the first are indented by `hang`.
pub fn wrap(line: Line<'static>, width: usize, hang: usize) -> Vec<Line<'static>> {
    if line.width() <= width {
        return vec![line];
    }
    let (text, hang) = (line.to_string(), hang.min(width / 2));
    let rows = row_ranges(&text, width, hang)
        .into_iter()
        .enumerate()
        .map(|(row, range)| {
            let (mut spans, mut offset) = (
                vec![Span::raw(" ".repeat(if row == 0 { 0 } else { hang }))],
                0,
            );
            let end = range.start + text[range.clone()].trim_end().len();
            for span in &line.spans {
                let (from, to) = (
                    range.start.max(offset),
                    end.min(offset + span.content.len()),
                );
                offset += span.content.len();
                spans.extend(
                    (from < to).then(|| Span::styled(text[from..to].to_owned(), span.style)),
                );
            }
            Line::from(spans)
        });
    rows.collect()
}

pub fn ellipsize(mut line: Line, width: usize) -> Line {
    if line.width() <= width {
        return line;
    }
    let mut room = width.saturating_sub(1);
    for (index, span) in line.spans.iter_mut().enumerate() {
        let overflow = cells(&span.content).find(|(.., cell_width)| {
            room.checked_sub(*cell_width)
                .map(|left| room = left)
                .is_none()
        });
        if let Some((cut, ..)) = overflow {
            span.content = format!("{}…", &span.content[..cut]).into();
            line.spans.truncate(index + 1);
            break;
        }
    }
    line
}

/// Keeps the end, which is what matters in a path.
pub fn ellipsize_start(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let kept = text
        .grapheme_indices(true)
        .rev()
        .take_while(|(_, grapheme)| {
            used += grapheme.width();
            used <= width
        });
    format!("…{}", &text[kept.last().map_or(text.len(), |(i, _)| i)..])
}

/// A span cut or padded to exactly `width` cells.
pub fn column(span: Span<'static>, width: usize) -> Span<'static> {
    let cut = ellipsize(span.clone().into(), width);
    Span::styled(
        format!("{cut}{}", " ".repeat(width.saturating_sub(cut.width()))),
        span.style,
    )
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
