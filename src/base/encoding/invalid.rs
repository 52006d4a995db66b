//! Says where and why a file is not valid text.

use std::fmt;

use encoding_rs::{Encoding, UTF_8};

use crate::base::diagnostic::{Fault, Pos, rules};

/// A file that is not valid text. It displays as the cause and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidText {
    /// Where the text first goes wrong.
    pub at: Pos,
    /// What could be read, with U+FFFD in place of invalid bytes. It must never be saved.
    pub lossy_text: String,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    NotUtf8 {
        byte: u8,
    },
    /// Half of a surrogate pair, or an odd byte at the end.
    NotUtf16,
    /// A binary file, or UTF-16 without a byte order mark.
    Nul,
}

impl InvalidText {
    /// For `bytes` that the decoder could not read as `encoding`.
    pub(super) fn malformed(lossy_text: String, bytes: &[u8], encoding: &Encoding) -> Self {
        let mut cause = Cause::NotUtf16;
        // The decoder leaves U+FFFD at each error, but the author may have typed some before it.
        let mut typed_replacements = 0;
        if encoding == UTF_8
            && let Some(chunk) = bytes.utf8_chunks().next()
            && let Some(&byte) = chunk.invalid().first()
        {
            cause = Cause::NotUtf8 { byte };
            typed_replacements = chunk.valid().matches(char::REPLACEMENT_CHARACTER).count();
        }
        let offset = lossy_text
            .match_indices(char::REPLACEMENT_CHARACTER)
            .nth(typed_replacements)
            .map_or(0, |(offset, _)| offset);
        Self {
            at: Pos::of_offset(&lossy_text, offset),
            lossy_text,
            cause,
        }
    }

    pub(super) fn nul(lossy_text: String, offset: usize) -> Self {
        Self {
            at: Pos::of_offset(&lossy_text, offset),
            lossy_text,
            cause: Cause::Nul,
        }
    }

    pub(super) fn has_lost_bytes(&self) -> bool {
        self.cause != Cause::Nul
    }

    /// Whether it holds a NUL, as images and programs do, and text in an old encoding does not.
    pub fn is_binary(&self) -> bool {
        self.lossy_text.contains('\0')
    }

    /// The whole message: `path:line:column: cause; save it as UTF-8`.
    pub fn in_file(&self, path: &str) -> String {
        format!("{path}:{}:{}: {self}", self.at.line, self.at.column)
    }

    /// The `invalid-text` finding.
    pub fn fault(&self) -> Fault {
        Fault::new(&rules::INVALID_TEXT, self.at, self.to_string())
    }
}

impl fmt::Display for InvalidText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cause {
            Cause::NotUtf8 { byte } => write!(
                f,
                "byte 0x{byte:02X} is not valid here: the file is not UTF-8 text"
            )?,
            Cause::NotUtf16 => f.write_str("half a character: the file is not valid UTF-16")?,
            Cause::Nul => f.write_str("a NUL byte: this is not a UTF-8 text file")?,
        }
        f.write_str("; save it as UTF-8")
    }
}
