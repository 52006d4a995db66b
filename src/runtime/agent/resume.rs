//! What a conversation that was stopped has left open.

use serde_json::{Value, json};

use crate::analysis::profile::tools;
use crate::model::{Call, Message};

const ASKING_TOOL: &str = "gateway-receive";
const SHOWING_TOOL: &str = "gateway-send";

/// Such a call is never made again unasked, since it may have done part of its work.
pub const STOPPED_CALL: &str =
    "the run was stopped before this call ended, so it may have done all, part or none of its work";

pub const UNASKED_QUESTION: &str = "the run was stopped before this question was asked";

/// Whether a call of this tool waits for the user's answer.
pub fn is_question(tool: &str) -> bool {
    // `AskUserQuestion` names both tools.
    tool != SHOWING_TOOL && matches!(tools::own_name(tool), ASKING_TOOL | SHOWING_TOOL)
}

/// The last turn's calls that have no result.
pub fn open_calls(messages: &[Message]) -> &[Call] {
    match messages {
        [.., Message::Assistant(turn)] => &turn.calls,
        [.., Message::Assistant(turn), Message::Results(results)] => {
            turn.calls.get(results.len()..).unwrap_or_default()
        }
        _ => &[],
    }
}

/// Whether the conversation stands at a question to the user.
pub fn awaits_answer(messages: &[Message]) -> bool {
    open_calls(messages)
        .first()
        .is_some_and(|call| is_question(&call.name))
}

/// The arguments that ask an open question once more. If the call only waited, its question came in
/// an earlier one.
pub fn question_again(messages: &[Message], call: &Call) -> Value {
    let own = call.args().unwrap_or_else(|_| json!({}));
    if own.get("message").is_some() || own.get("questions").is_some() {
        return own;
    }
    for message in messages.iter().rev() {
        if let Message::Assistant(turn) = message
            && let Some(shown) = turn.calls.iter().rfind(|it| it.name == SHOWING_TOOL)
        {
            return shown.args().unwrap_or(own);
        }
    }
    own
}
