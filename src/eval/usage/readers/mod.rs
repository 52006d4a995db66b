//! One small reader for each agent's log. None of the formats is documented, and all change, so a
//! reader names the kinds of record that it knows, and the rest are counted.

pub mod claude_code;
pub mod codex;
pub mod copilot;
pub mod gemini;
pub mod opencode;

use super::event::Sink;

/// Reads one line. `None` if it is damaged, or of an unknown kind.
pub type ReadLine = fn(&str, &mut dyn Sink) -> Option<()>;

fn set_time(sink: &mut dyn Sink, timestamp: Option<&str>) {
    if let Some(time) = timestamp.and_then(|it| it.parse::<jiff::Timestamp>().ok()) {
        sink.set_time(time.as_millisecond());
    }
}

/// The text in the first element of this name.
fn element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(&format!("<{name}>"))?;
    let (inside, _) = rest.split_once(&format!("</{name}>"))?;
    Some(inside)
}

/// Whether the text is wrapped in a tag such as `<system-reminder>`, as agents wrap what they add
/// in the user's name. HTML that a person pastes has no `-` or `_` in its first tag.
fn is_injected(text: &str) -> bool {
    let Some(rest) = text.trim_start().strip_prefix('<') else {
        return false;
    };
    let name = rest.split(['>', ' ']).next().unwrap_or_default();
    name.contains(['-', '_']) && rest.contains(&format!("</{name}>"))
}
