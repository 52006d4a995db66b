//! Makes text from files and models safe to write to a terminal or a CI log.

use std::borrow::Cow;

use super::ci;

/// The start of Unicode's pictures for the control characters, `␀` to `␟`.
const CONTROL_PICTURES: u32 = 0x2400;

/// What to draw in place of a character that would command the terminal or reorder the line.
/// `None` for any other character.
pub fn control_symbol(c: char) -> Option<char> {
    match c {
        '\0'..='\x1f' => char::from_u32(CONTROL_PICTURES + c as u32),
        '\x7f' => Some('␡'),
        // The C1 controls.
        '\u{80}'..='\u{9f}' => Some(char::REPLACEMENT_CHARACTER),
        // Direction overrides and isolates.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some(char::REPLACEMENT_CHARACTER),
        // The line and paragraph separators.
        '\u{2028}' | '\u{2029}' => Some(char::REPLACEMENT_CHARACTER),
        _ => None,
    }
}

fn symbol_unless_layout(c: char) -> Option<char> {
    match c {
        '\n' | '\t' => None,
        _ => control_symbol(c),
    }
}

/// Text that is safe to write to a terminal, and whose line breaks start no CI command. Line
/// breaks and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.chars().all(|c| symbol_unless_layout(c).is_none()) {
        return ci::escape_commands_in_fragment(text);
    }
    let shown: String = text
        .replace("\r\n", "\n")
        .chars()
        .map(|c| symbol_unless_layout(c).unwrap_or(c))
        .collect();
    Cow::Owned(ci::escape_commands_in_fragment(&shown).into_owned())
}

/// Like [`printable`], for text that starts a line.
pub fn printable_lines(text: &str) -> String {
    ci::escape_commands(&printable(text)).into_owned()
}

/// A name or a path with every control character as a symbol, line breaks and tabs included.
pub fn printable_name(name: &str) -> String {
    let shown: String = name
        .chars()
        .map(|c| control_symbol(c).unwrap_or(c))
        .collect();
    printable(&shown).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_sequences_become_visible() {
        assert_eq!(
            printable("a\x1b[2Jb\u{9b}\u{202e}\r\n\tc\r"),
            "a␛[2Jb\u{fffd}\u{fffd}\n\tc␍"
        );
    }
}
