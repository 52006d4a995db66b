//! Cuts a file into passages that make sense alone.

use serde::Serialize;

/// A passage ends at the first blank line past this many bytes, and at any line past twice that.
const USUAL_SIZE: usize = 900;

#[derive(Clone, Debug, Serialize)]
pub struct Chunk {
    pub file: String,
    pub start_line: usize,
    pub end_line: usize,
    /// The headings above it, or a source file's first comment.
    pub title: String,
    pub text: String,
}

pub fn cut(file: &str, text: &str) -> Vec<Chunk> {
    let is_markdown = file.to_lowercase().ends_with(".md");
    let (mut chunks, mut headings, mut in_code) = (Vec::<Chunk>::new(), Vec::new(), false);
    headings.extend(
        text.lines()
            .next()
            .and_then(|line| line.strip_prefix("//! ")),
    );
    for (line, number) in text
        .lines()
        .zip(1..)
        .flat_map(|(line, number)| pieces(line).map(move |piece| (piece, number)))
    {
        in_code ^= line.starts_with("```");
        let level = line.bytes().take_while(|byte| *byte == b'#').count();
        let is_heading = is_markdown && !in_code && level > 0 && line[level..].starts_with(' ');
        if is_heading {
            headings.truncate(level - 1);
            headings.push(line[level..].trim());
        }
        let is_full = |chunk: &Chunk| {
            chunk.text.len() > 2 * USUAL_SIZE
                || (chunk.text.len() > USUAL_SIZE && chunk.text.ends_with("\n\n") && !in_code)
        };
        let chunk = match chunks.last_mut() {
            Some(chunk) if !is_heading && !is_full(chunk) => chunk,
            _ => chunks.push_mut(Chunk {
                file: file.to_owned(),
                start_line: number,
                end_line: number,
                title: headings.join(" › "),
                text: String::new(),
            }),
        };
        chunk.text.extend([line, "\n"]);
        chunk.end_line = if line.trim().is_empty() {
            chunk.end_line
        } else {
            number
        };
    }
    chunks.retain(|chunk| !chunk.text.trim().is_empty());
    chunks
}

/// A line, cut between words if it is longer than a chunk may be.
fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        let most = text.floor_char_boundary(2 * USUAL_SIZE);
        let end = text[..most]
            .rfind(' ')
            .filter(|_| most < text.len())
            .map_or(most, |space| space + 1);
        rest = Some(&text[end..]).filter(|rest| !rest.is_empty());
        Some(&text[..end])
    })
}

#[test]
fn no_word_of_a_long_line_is_left_out() {
    let line = "слово ".repeat(2000) + "last";
    let chunks = cut("a.md", &line);
    assert_eq!(
        chunks
            .iter()
            .map(|chunk| chunk.text.replace('\n', ""))
            .collect::<String>(),
        line
    );
    assert!(chunks.len() > 5 && chunks.iter().all(|chunk| chunk.end_line == 1));
}
