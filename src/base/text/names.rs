//! Hashes, and names that are safe in any file system.

use std::fmt::Write as _;

use sha2::{Digest, Sha256};

const MAX_SLUG_LENGTH: usize = 48;

/// The first 16 hex digits of the SHA-256.
pub fn short_hash(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes)[..8])
}

pub fn hex(bytes: &[u8]) -> String {
    let mut hex = String::with_capacity(2 * bytes.len());
    for byte in bytes {
        let _ = write!(hex, "{byte:02x}");
    }
    hex
}

/// Any text as part of a file name: "Fix the intro!" gives `fix-the-intro`.
pub fn slug(text: &str) -> String {
    let words: Vec<_> = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let whole = words.join("-").to_lowercase();
    whole.chars().take(MAX_SLUG_LENGTH).collect()
}

/// The present time and a slug of the title, so that such names sort by age.
pub fn timestamped_name(title: &str) -> String {
    let now = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
    format!("{now}-{}", slug(title))
}

/// Sets data apart in a prompt, between a begin line and an end line. Both hold a hash of the
/// text, so the text cannot forge them.
pub fn fenced(label: &str, text: &str) -> String {
    let mark = &short_hash(text.as_bytes())[..8];
    format!("----- begin {label} {mark} -----\n{text}\n----- end {label} {mark} -----")
}
