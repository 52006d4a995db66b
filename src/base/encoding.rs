//! Bytes to text with `\n` line ends, and edited text back to bytes that differ only where it does.

use similar::{Algorithm, DiffOp};

use crate::base::diagnostic::{Fault, Findings, Fix, Pos, rules};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    Utf8,
    Utf8Bom,
    Utf16 {
        big_endian: bool,
        bom: bool,
    },
    /// Not valid text. It is shown as Windows-1252, the likeliest source, and saved as UTF-8.
    Guessed {
        first_bad: Pos,
        byte: u8,
    },
}

/// A file's text, and what it takes to write it back the same way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decoded {
    pub text: String,
    pub charset: Charset,
    /// The end of each line; empty when all are `\n`.
    endings: Vec<&'static str>,
}

impl Decoded {
    pub fn is_crlf(&self) -> bool {
        self.endings.first() == Some(&"\r\n")
    }

    pub fn new(bytes: Vec<u8>) -> Self {
        let (raw, charset) = decode(bytes);
        if !raw.contains('\r') {
            return Self {
                text: raw,
                charset,
                endings: Vec::new(),
            };
        }
        let (mut text, mut endings, mut rest) =
            (String::with_capacity(raw.len()), Vec::new(), raw.as_str());
        while let Some(at) = rest.find(['\r', '\n']) {
            // `\r\r\n` is what a second conversion to CRLF leaves.
            let ending = ["\r\r\n", "\r\n", "\r"]
                .into_iter()
                .find(|e| rest[at..].starts_with(e))
                .unwrap_or("\n");
            text.extend([&rest[..at], "\n"]);
            endings.push(ending);
            rest = &rest[at + ending.len()..];
        }
        text.push_str(rest);
        Self {
            text,
            charset,
            endings,
        }
    }

    /// The bytes for `edited`. Untouched lines keep their own ending; new ones take the usual one.
    pub fn encode(&self, edited: &str) -> Vec<u8> {
        let text = self.with_endings(edited);
        match self.charset {
            Charset::Utf8 | Charset::Guessed { .. } => text.into_bytes(),
            Charset::Utf8Bom => ["\u{feff}", &text].concat().into_bytes(),
            Charset::Utf16 { big_endian, bom } => {
                let units = bom.then_some(0xfeff).into_iter().chain(text.encode_utf16());
                units
                    .flat_map(|unit| {
                        if big_endian {
                            unit.to_be_bytes()
                        } else {
                            unit.to_le_bytes()
                        }
                    })
                    .collect()
            }
        }
    }

    /// The text with its own line ends.
    pub fn verbatim(&self) -> String {
        self.with_endings(&self.text)
    }

    /// The same text as every agent can read it: UTF-8 with no mark, and LF or CRLF.
    pub fn portable(mut self) -> Self {
        self.charset = Charset::Utf8;
        for ending in &mut self.endings {
            *ending = if ending.len() > 1 { "\r\n" } else { "\n" };
        }
        self
    }

    fn with_endings(&self, edited: &str) -> String {
        if self.endings.is_empty() {
            return edited.to_owned();
        }
        let usual = ["\n", "\r", "\r\r\n", "\r\n"]
            .into_iter()
            .max_by_key(|e| self.endings.iter().filter(|x| *x == e).count());
        let (old, new): (Vec<_>, Vec<_>) = (
            self.text.split('\n').collect(),
            edited.split('\n').collect(),
        );
        let mut endings = vec![usual.unwrap_or("\n"); new.len()];
        for op in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
            if let DiffOp::Equal { .. } | DiffOp::Replace { .. } = op {
                for (from, to) in op.old_range().zip(op.new_range()) {
                    endings[to] = self.endings.get(from).unwrap_or(&endings[to]);
                }
            }
        }
        endings[new.len() - 1] = "";
        new.iter()
            .zip(endings)
            .flat_map(|(line, ending)| [*line, ending])
            .collect()
    }

    /// Flags what other readers would trip on; fails if the text itself is a guess.
    pub fn vet(&self, findings: &mut Findings) -> Result<(), Fault> {
        let lone_cr = self
            .endings
            .iter()
            .position(|ending| matches!(*ending, "\r" | "\r\r\n"));
        let (at, quirk) = match (self.charset, lone_cr) {
            (Charset::Guessed { first_bad, byte }, _) => {
                let message = format!(
                    "byte 0x{byte:02X} is not valid here: the file is not UTF-8 text; save it as UTF-8"
                );
                return Err(Fault::new(&rules::INVALID_TEXT, first_bad, message));
            }
            (Charset::Utf8Bom, _) => (Pos::START, Some("starts with a byte order mark")),
            (Charset::Utf16 { .. }, _) => (Pos::START, Some("is UTF-16")),
            (Charset::Utf8, Some(index)) => (
                Pos::line(index + 1),
                Some("ends a line with a lone carriage return"),
            ),
            (Charset::Utf8, None) => (Pos::START, None),
        };
        if let Some(offset) = memchr::memchr(0, self.text.as_bytes()) {
            let at = Pos::of_offset(&self.text, offset);
            return Err(Fault::new(
                &rules::INVALID_TEXT,
                at,
                "a NUL byte: this is not a UTF-8 text file",
            ));
        }
        if let Some(quirk) = quirk {
            findings
                .add(
                    &rules::ENCODING,
                    at,
                    format!("the file {quirk}, which some agents cannot read"),
                )
                .fix = Some(Fix {
                title: "save as plain UTF-8".into(),
                edits: Vec::new(),
            });
        }
        Ok(())
    }
}

fn decode(mut bytes: Vec<u8>) -> (String, Charset) {
    let utf16 = match bytes[..] {
        [0xff, 0xfe, ..] => Some((false, true)),
        [0xfe, 0xff, ..] => Some((true, true)),
        [1..0x80, 0, 1..0x80, 0, ..] => Some((false, false)),
        [0, 1..0x80, 0, 1..0x80, ..] => Some((true, false)),
        _ => None,
    };
    if let Some((big_endian, bom)) = utf16 {
        let encoding = if big_endian {
            encoding_rs::UTF_16BE
        } else {
            encoding_rs::UTF_16LE
        };
        let body = &bytes[if bom { 2 } else { 0 }..];
        if let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(body) {
            return (text.into_owned(), Charset::Utf16 { big_endian, bom });
        }
    }
    let mut charset = Charset::Utf8;
    while bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
        charset = Charset::Utf8Bom;
    }
    String::from_utf8(bytes)
        .map(|text| (text, charset))
        .unwrap_or_else(|error| {
            let (bytes, bad) = (error.as_bytes(), error.utf8_error().valid_up_to());
            // Stretches of valid UTF-8 stay as they are: pasting leaves files in two encodings.
            let mut text = String::new();
            for chunk in bytes.utf8_chunks() {
                text.push_str(chunk.valid());
                text.push_str(
                    &encoding_rs::WINDOWS_1252
                        .decode_without_bom_handling(chunk.invalid())
                        .0,
                );
            }
            let charset = Charset::Guessed {
                first_bad: Pos::of_offset(&text, bad),
                byte: bytes[bad],
            };
            (text, charset)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_changes_no_other_byte() {
        let cases: [(&[u8], &str, &[u8]); 5] = [
            (b"a\r\nb\nc\r\n", "a\nb\nx\nc\n", b"a\r\nb\nx\r\nc\r\n"),
            (b"a\r\nb", "a\nb\nc", b"a\r\nb\r\nc"),
            (b"\xef\xbb\xbfa\n", "b\n", b"\xef\xbb\xbfb\n"),
            (b"\xff\xfea\0\r\0\n\0", "b\n", b"\xff\xfeb\0\r\0\n\0"),
            (b"a\rb\r", "a\nc\n", b"a\rc\r"),
        ];
        for (before, edited, after) in cases {
            let decoded = Decoded::new(before.to_vec());
            assert_eq!(decoded.encode(&decoded.text), before);
            assert_eq!(decoded.encode(edited), after);
        }
    }

    #[test]
    fn stray_bytes_are_shown_as_windows_1252() {
        let decoded = Decoded::new(b"\xc3\xa9\ncr\xeape".to_vec());
        assert_eq!(decoded.text, "é\ncrêpe");
        assert_eq!(
            decoded.charset,
            Charset::Guessed {
                first_bad: Pos { line: 2, column: 3 },
                byte: 0xea
            }
        );
    }
}
