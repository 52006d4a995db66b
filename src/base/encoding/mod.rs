//! Turns a file's bytes into text with `\n` line ends, and edited text back into bytes.
//!
//! A file is UTF-8 unless a byte order mark says otherwise; nothing is guessed. Only a [`Decoded`]
//! can be encoded again, and only valid text gives one, so a damaged reading is never saved.

mod invalid;
mod line_ends;
#[cfg(test)]
mod tests;

use std::path::Path;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

use crate::base::diagnostic::{Findings, Fix, Pos, rules};
use crate::base::failure::{Kind, Result};
use crate::base::{disk, text};
pub use invalid::InvalidText;
use line_ends::LineEnds;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// How a file is encoded. All but plain UTF-8 start with a byte order mark.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Charset {
    #[default]
    Utf8,
    Utf8WithMark,
    Utf16LittleEndian,
    Utf16BigEndian,
}

/// A file's text, and what it takes to write it back the same way. The default is an empty file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decoded {
    /// Without the byte order mark, and with `\n` at the end of every line.
    pub text: String,
    pub charset: Charset,
    line_ends: LineEnds,
}

/// Reads UTF-8, or the UTF-16 that a byte order mark announces. Text holds no NUL.
pub fn decode(bytes: &[u8]) -> Result<Decoded, InvalidText> {
    let (raw, encoding, is_malformed) = UTF_8.decode(bytes);
    let charset = if encoding == UTF_16LE {
        Charset::Utf16LittleEndian
    } else if encoding == UTF_16BE {
        Charset::Utf16BigEndian
    } else if raw.len() < bytes.len() {
        // Decoding drops the mark, and nothing else.
        Charset::Utf8WithMark
    } else {
        Charset::Utf8
    };
    // A tool that adds a mark to a file that has one leaves two.
    let mut text = raw.trim_start_matches(BYTE_ORDER_MARK).to_owned();
    let line_ends = LineEnds::normalize(&mut text);
    if is_malformed {
        return Err(InvalidText::malformed(text, bytes, encoding));
    }
    if let Some(offset) = memchr::memchr(0, text.as_bytes()) {
        return Err(InvalidText::nul(text, offset));
    }
    Ok(Decoded {
        text,
        charset,
        line_ends,
    })
}

/// The text with U+FFFD in place of invalid bytes. It is for searching and showing, never saving.
pub fn decode_lossy(bytes: &[u8]) -> String {
    match decode(bytes) {
        Ok(decoded) => decoded.text,
        Err(invalid) => invalid.lossy_text,
    }
}

/// A short hash of any file that stays the same when git converts its line ends.
pub fn content_hash(bytes: &[u8]) -> String {
    match decode(bytes) {
        Ok(decoded) => text::short_hash(decoded.text.as_bytes()),
        Err(invalid) if !invalid.has_lost_bytes() => {
            text::short_hash(invalid.lossy_text.as_bytes())
        }
        // Files that differ only in their invalid bytes have the same lossy text.
        Err(_) => text::short_hash(&line_ends::crlf_to_lf(bytes)),
    }
}

/// Call before writing text over a file. Fails if its `old` bytes are not valid text, since
/// whoever wrote the new text cannot have read them. The message calls the file `shown_path`.
pub fn refuse_overwrite(shown_path: &Path, old: &[u8]) -> Result<()> {
    match decode(old) {
        Ok(_) => Ok(()),
        Err(invalid) => Err(Kind::Denied.because(format!(
            "{}. Nothing was written",
            invalid.in_file(&disk::slashed(shown_path))
        ))),
    }
}

impl Decoded {
    /// Text that is already in memory, to be saved as plain UTF-8 with the line ends that it has.
    pub fn from_text(text: impl Into<String>) -> Self {
        let mut text = text.into();
        let line_ends = LineEnds::normalize(&mut text);
        Self {
            text,
            charset: Charset::Utf8,
            line_ends,
        }
    }

    pub fn is_crlf(&self) -> bool {
        self.line_ends.starts_with_crlf()
    }

    /// The bytes for `edited`, with the file's mark and encoding. Untouched lines keep their own
    /// line end, and new ones take the file's commonest.
    pub fn encode(&self, edited: &str) -> Vec<u8> {
        let text = self.line_ends.restore(&self.text, edited);
        match self.charset {
            Charset::Utf8WithMark => [BYTE_ORDER_MARK, &text].concat().into_bytes(),
            Charset::Utf16LittleEndian => utf16_with_mark(&text, u16::to_le_bytes),
            Charset::Utf16BigEndian => utf16_with_mark(&text, u16::to_be_bytes),
            _ => text.into_bytes(),
        }
    }

    /// The text with its own line ends.
    pub fn verbatim(&self) -> String {
        self.line_ends.restore(&self.text, &self.text)
    }

    /// The same text as every agent can read it: UTF-8 with no mark, and LF or CRLF.
    pub fn portable(mut self) -> Self {
        self.charset = Charset::Utf8;
        self.line_ends.make_portable();
        self
    }

    /// Adds a finding if the encoding or the line ends would stop other agents reading the file.
    pub fn check_portability(&self, findings: &mut Findings) {
        let mut at = Pos::START;
        let quirk = match self.charset {
            Charset::Utf8WithMark => "starts with a byte order mark",
            Charset::Utf16LittleEndian | Charset::Utf16BigEndian => "is UTF-16",
            _ => {
                let Some(line) = self.line_ends.first_line_with_lone_cr() else {
                    return;
                };
                at = Pos::line(line);
                "ends a line with a lone carriage return"
            }
        };
        let message = format!("the file {quirk}, which some agents cannot read");
        let finding = findings.add(&rules::ENCODING, at, message);
        finding.fix = Some(Fix::without_edits("save as plain UTF-8"));
    }
}

fn utf16_with_mark(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    let units = BYTE_ORDER_MARK.encode_utf16().chain(text.encode_utf16());
    units.flat_map(to_bytes).collect()
}
