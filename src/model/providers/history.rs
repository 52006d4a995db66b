//! Prepares a conversation's earlier turns for a provider that did not write them.
//!
//! A run may be resumed with another provider, or from a recording, which keeps no provider's own
//! form of a turn. Such turns are written anew from their text and calls.

use crate::model::{Call, Message, ToolSpec, Turn};

/// The most that providers allow in the name of a tool.
const MAX_NAME_LENGTH: usize = 64;

/// The messages as a protocol can send them. `own_types` are the types of block that only this
/// protocol has: a turn with one is left as it is. Any other turn loses its blocks, and its calls
/// get ids that every provider accepts.
pub fn adapt(messages: &[Message], own_types: &[&str]) -> Vec<Message> {
    let mut adapted: Vec<Message> = Vec::with_capacity(messages.len());
    for (position, message) in messages.iter().enumerate() {
        let mut message = message.clone();
        match (&mut message, adapted.last()) {
            (Message::Assistant(turn), _) if !has_block_of(turn, own_types) => {
                turn.native.clear();
                for (number, call) in turn.calls.iter_mut().enumerate() {
                    make_portable(call, format!("call_{position}_{number}"));
                }
            }
            (Message::Results(results), Some(Message::Assistant(turn))) => {
                for (result, call) in results.iter_mut().zip(&turn.calls) {
                    result.id.clone_from(&call.id);
                }
            }
            _ => {}
        }
        adapted.push(message);
    }
    adapted
}

fn has_block_of(turn: &Turn, types: &[&str]) -> bool {
    turn.native
        .iter()
        .filter_map(|block| block.get("type")?.as_str())
        .any(|block_type| types.contains(&block_type))
}

/// Some servers repeat ids or put punctuation in them, and let a model call any name with any text.
fn make_portable(call: &mut Call, id: String) {
    call.id = id;
    call.name = call
        .name
        .chars()
        .take(MAX_NAME_LENGTH)
        .map(ToolSpec::name_char)
        .collect();
    if call.name.is_empty() {
        call.name = "unnamed".into();
    }
    call.arguments = call.args_or_empty().to_string();
}
