//! Escapes text for XML and HTML.

use crate::base::text::printable;

/// The text, safe in an element or an attribute, and without the characters that XML forbids.
pub fn escaped(text: &str) -> String {
    printable(text)
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}
