//! Cuts a file into passages that make sense alone.

use serde::Serialize;

/// A passage ends at the first blank line past this many bytes.
const USUAL_BYTES: usize = 900;
/// Past this many it ends at any line, and a longer line is cut.
const MAX_BYTES: usize = 2 * USUAL_BYTES;

/// A passage of a file. Lines count from 1.
#[derive(Clone, Debug, Serialize)]
pub struct Chunk {
    pub file: String,
    pub start_line: usize,
    /// Its last line that is not blank.
    pub end_line: usize,
    /// The headings above it, or a source file's first comment.
    pub title: String,
    pub text: String,
}

impl Chunk {
    pub(super) fn text_to_embed(&self) -> String {
        format!("{}\n{}", self.title, self.text)
    }

    fn is_full(&self) -> bool {
        self.text.len() > MAX_BYTES
    }

    fn may_end_here(&self) -> bool {
        self.text.len() > USUAL_BYTES && self.text.ends_with("\n\n")
    }
}

/// In Markdown, each heading starts a passage.
pub fn cut(file: &str, text: &str) -> Vec<Chunk> {
    let is_markdown = file.to_lowercase().ends_with(".md");
    let mut chunks = Vec::<Chunk>::new();
    let mut headings = Vec::new();
    let mut in_code_block = false;
    if let Some(comment) = text
        .lines()
        .next()
        .and_then(|line| line.strip_prefix("//! "))
    {
        headings.push(comment);
    }
    for (whole_line, number) in text.lines().zip(1..) {
        for line in split_long_line(whole_line) {
            if line.starts_with("```") {
                in_code_block = !in_code_block;
            }
            let mut starts_chunk = chunks
                .last()
                .is_none_or(|last| last.is_full() || (!in_code_block && last.may_end_here()));
            if is_markdown
                && !in_code_block
                && let Some(level) = heading_level(line)
            {
                headings.truncate(level - 1);
                headings.push(line[level..].trim());
                starts_chunk = true;
            }
            let chunk = match chunks.last_mut() {
                Some(last) if !starts_chunk => last,
                _ => chunks.push_mut(Chunk {
                    file: file.to_owned(),
                    start_line: number,
                    end_line: number,
                    title: headings.join(" › "),
                    text: String::new(),
                }),
            };
            chunk.text.extend([line, "\n"]);
            if !line.trim().is_empty() {
                chunk.end_line = number;
            }
        }
    }
    chunks.retain(|chunk| !chunk.text.trim().is_empty());
    chunks
}

fn heading_level(line: &str) -> Option<usize> {
    let level = line.bytes().take_while(|byte| *byte == b'#').count();
    if level > 0 && line[level..].starts_with(' ') {
        Some(level)
    } else {
        None
    }
}

/// The line in pieces of up to `MAX_BYTES`, cut between words where it has any.
fn split_long_line(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest.take()?;
        if text.len() <= MAX_BYTES {
            return Some(text);
        }
        let limit = text.floor_char_boundary(MAX_BYTES);
        let end = text[..limit].rfind(' ').map_or(limit, |space| space + 1);
        rest = Some(&text[end..]);
        Some(&text[..end])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_word_of_a_long_line_is_left_out() {
        let line = "слово ".repeat(2000) + "last";
        let chunks = cut("a.md", &line);
        let joined: String = chunks
            .iter()
            .map(|chunk| chunk.text.replace('\n', ""))
            .collect();
        assert_eq!(joined, line);
        assert!(chunks.len() > 5);
        assert!(chunks.iter().all(|chunk| chunk.end_line == 1));
    }
}
