//! Makes room in a full context, by cutting the oldest results of tools.

use crate::model::{Message, Request, ToolResult};

/// How much of a result's start is kept.
const KEPT_BYTES: usize = 400;
const NOTE: &str = "\n[The rest was left out, since the context was full. Make the call again, \
                    for a smaller part, if you need it.]";

fn is_long(result: &ToolResult) -> bool {
    result.text.len() > 2 * KEPT_BYTES
}

/// How many results to cut if `so_far` were too few: those, and more until half of the text in the
/// others is gone. `None` if all are cut.
pub fn further(request: &Request, so_far: usize) -> Option<usize> {
    let mut sizes = Vec::new();
    for message in &request.messages {
        if let Message::Results(results) = message {
            sizes.extend(
                results
                    .iter()
                    .filter(|it| is_long(it))
                    .map(|it| it.text.len()),
            );
        }
    }
    let whole = sizes.get(so_far..)?;
    let wanted = whole.iter().sum::<usize>() / 2;
    let mut freed = 0;
    for (index, size) in whole.iter().enumerate() {
        freed += size;
        if freed >= wanted {
            return Some(so_far + index + 1);
        }
    }
    None
}

/// Cuts the first `count` long results.
pub fn shorten(request: &mut Request, count: usize) {
    let mut left = count;
    for message in &mut request.messages {
        match message {
            Message::Results(results) => {
                for result in results.iter_mut().filter(|it| is_long(it)).take(left) {
                    result
                        .text
                        .truncate(result.text.floor_char_boundary(KEPT_BYTES));
                    result.text += NOTE;
                    left -= 1;
                }
            }
            Message::Assistant(turn) if left < count => turn.forget_signed_thinking(),
            _ => {}
        }
    }
}
