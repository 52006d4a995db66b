//! Cuts text into parts that are drawn on their own, so that no frame has to lay out much of it.

/// A part has at most about this many bytes.
pub const MAX_BYTES: usize = 1500;
/// A table cannot be drawn in halves, so it may be longer.
const MAX_TABLE_BYTES: usize = 8 * MAX_BYTES;

/// A paragraph, a list, a table or a block of code, or a part of a long one.
#[derive(Default)]
pub struct Block {
    /// The line that opened the block of code that this one begins in. Usually it is empty.
    pub fence: String,
    pub text: String,
}

impl Block {
    /// The Markdown to draw.
    pub fn source(&self) -> String {
        format!("{}{}", self.fence, self.text)
    }

    pub fn ends_in_blank_line(&self) -> bool {
        let Some(without_end) = self.text.strip_suffix('\n') else {
            return false;
        };
        without_end
            .rsplit('\n')
            .next()
            .is_some_and(|line| line.trim().is_empty())
    }
}

/// Divides Markdown at its blank lines. More text can only change the last of the blocks.
pub fn split(whole: Block) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut fence = whole.fence;
    let mut block = Block {
        fence: fence.clone(),
        text: String::new(),
    };
    for line in whole.text.split_inclusive('\n').flat_map(pieces) {
        let limit = if line.starts_with('|') {
            MAX_TABLE_BYTES
        } else {
            MAX_BYTES
        };
        // Indented lines go on with a list's item.
        let starts_anew = fence.is_empty()
            && block.ends_in_blank_line()
            && !line.starts_with(char::is_whitespace);
        if starts_anew || (!block.text.is_empty() && block.text.len() + line.len() > limit) {
            blocks.push(block);
            block = Block {
                fence: fence.clone(),
                text: String::new(),
            };
        }
        block.text += line;
        if fence.is_empty() && !fence_mark(line).is_empty() {
            fence = format!("{}\n", fence_mark(line));
        } else if !fence.is_empty()
            && line.trim() == fence_mark(line)
            && line.trim().starts_with(fence.trim())
        {
            fence.clear();
        }
    }
    blocks.push(block);
    blocks
}

/// The backticks or tildes with which a line opens or closes a block of code, if it does.
fn fence_mark(line: &str) -> &str {
    let line = line.trim_start();
    for sign in ['`', '~'] {
        let rest = line.trim_start_matches(sign);
        let mark = &line[..line.len() - rest.len()];
        if mark.len() >= 3 && !rest.contains('`') {
            return mark;
        }
    }
    ""
}

/// Cuts a line into pieces of at most [`MAX_BYTES`], after a space where there is one. An empty line
/// is one empty piece.
pub fn pieces(line: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut rest = line;
    while rest.len() > MAX_BYTES {
        let limit = rest.floor_char_boundary(MAX_BYTES);
        let cut = rest[..limit].rfind(' ').map_or(limit, |space| space + 1);
        pieces.push(&rest[..cut]);
        rest = &rest[cut..];
    }
    pieces.push(rest);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streamed_text_loses_nothing_and_code_stays_code() {
        let text = format!(
            "# Title\n\n- a\n\n  more\n\n````sh\n{}```\n````\n\nAfter é.\n",
            "# x\n\n".repeat(700)
        );
        let mut random = fastrand::Rng::with_seed(3);
        let mut blocks = vec![Block::default()];
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.ceil_char_boundary(random.usize(1..30)));
            let mut last = blocks.pop().unwrap();
            last.text += piece;
            blocks.extend(split(last));
            rest = after;
        }
        assert_eq!(
            blocks.iter().map(|it| it.text.as_str()).collect::<String>(),
            text
        );
        let fences: Vec<_> = blocks.iter().map(|it| it.fence.trim()).collect();
        assert_eq!(fences, ["", "", "", "````", "````", ""]);
    }
}
