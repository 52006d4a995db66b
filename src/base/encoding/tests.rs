//! Decoding, encoding again, and what is said of invalid text.

use super::*;

#[test]
fn an_edit_changes_no_other_byte() {
    let cases: [(&[u8], &str, &[u8]); 6] = [
        (b"a\r\nb\nc\r\n", "a\nb\nx\nc\n", b"a\r\nb\nx\r\nc\r\n"),
        (b"a\r\nb", "a\nb\nc", b"a\r\nb\r\nc"),
        (b"\xef\xbb\xbfa\n", "b\n", b"\xef\xbb\xbfb\n"),
        (b"\xff\xfea\0\r\0\n\0", "b\n", b"\xff\xfeb\0\r\0\n\0"),
        (b"\xfe\xff\0a\0\n", "b\n", b"\xfe\xff\0b\0\n"),
        (b"a\rb\r", "a\nc\n", b"a\rc\r"),
    ];
    for (before, edited, after) in cases {
        let decoded = decode(before).unwrap();
        assert_eq!(decoded.encode(&decoded.text), before);
        assert_eq!(decoded.encode(edited), after);
    }
}

#[test]
fn invalid_text_is_refused_with_its_place_and_cause() {
    let cases: [(&[u8], &str); 6] = [
        (b"\xc3\xa9\ncr\xeape", "f:2:3: byte 0xEA is not valid here"),
        (b"a\rb\r\n\xe9", "f:3:1: byte 0xE9 is not valid here"),
        (b"\xef\xbb\xbfa\xe9", "f:1:2: byte 0xE9 is not valid here"),
        // A replacement character that the author typed is no error.
        (b"\xef\xbf\xbd\na\xe9", "f:2:2: byte 0xE9 is not valid here"),
        (b"\xff\xfea\0\n\0\x00\xd8b\0", "f:2:1: half a character"),
        // UTF-16 without a byte order mark.
        (b"a\0b\0", "f:1:2: a NUL byte"),
    ];
    for (bytes, start) in cases {
        let message = decode(bytes).unwrap_err().in_file("f");
        assert!(message.starts_with(start), "{message}");
        assert!(message.ends_with("; save it as UTF-8"), "{message}");
        assert!(refuse_overwrite(Path::new("f"), bytes).is_err());
    }
}

#[test]
fn a_hash_ignores_line_ends_but_not_invalid_bytes() {
    assert_eq!(content_hash(b"a\r\n"), text::short_hash(b"a\n"));
    assert_eq!(content_hash(b"\0\r"), text::short_hash(b"\0\n"));
    assert_eq!(content_hash(b"\xe9\r\n"), content_hash(b"\xe9\n"));
    assert_ne!(content_hash(b"\xe9\n"), content_hash(b"\xea\n"));
}
