//! The editor never saves over a file that it could not read as text.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use super::buffer::Buffer;
use super::recovery::Unsaved;

const FILE: &str = "notes.md";
const WINDOWS_1252: &[u8] = b"one\ncr\xeape\n";
const UTF_16_WITHOUT_MARK: &[u8] = b"a\0b\0\n\0";

fn project_with(bytes: &[u8]) -> TempDir {
    let project = tempfile::tempdir().unwrap();
    fs::write(project.path().join(FILE), bytes).unwrap();
    project
}

fn open(project: &TempDir) -> Buffer {
    Buffer::open(project.path(), Path::new(FILE).into())
}

/// Asserts that saving fails and leaves the file alone, and returns the message.
#[track_caller]
fn refused_save(buffer: &mut Buffer, project: &TempDir) -> String {
    let file = project.path().join(FILE);
    let before = fs::read(&file).unwrap();
    let message = buffer.save(project.path()).unwrap_err().to_string();
    assert_eq!(fs::read(&file).unwrap(), before);
    message
}

#[test]
fn invalid_text_opens_read_only_with_its_cause() {
    let project = project_with(WINDOWS_1252);
    let mut buffer = open(&project);
    let reason = buffer.locked.clone().unwrap();
    assert!(reason.starts_with("notes.md:2:3: byte 0xEA"), "{reason}");
    assert_eq!(&*buffer.text, "one\ncr\u{fffd}pe\n");
    assert!(!buffer.edit(|area| area.insert_str("x")));
    assert!(!buffer.needs_saving());
    assert!(refused_save(&mut buffer, &project).contains("byte 0xEA"));
}

#[test]
fn utf_16_without_a_mark_is_not_text() {
    let project = project_with(UTF_16_WITHOUT_MARK);
    let mut buffer = open(&project);
    assert_eq!(buffer.locked.as_deref(), Some("it is not a text file"));
    refused_save(&mut buffer, &project);
}

#[test]
fn a_file_that_turns_invalid_keeps_its_bytes_and_the_buffer_its_edits() {
    for invalid in [WINDOWS_1252, UTF_16_WITHOUT_MARK] {
        let project = project_with(b"one\n");
        let mut buffer = open(&project);
        buffer.replace("mine\n");
        fs::write(project.path().join(FILE), invalid).unwrap();
        let message = refused_save(&mut buffer, &project);
        assert!(message.contains("it is not written over"), "{message}");
        assert_eq!(&*buffer.text, "mine\n");
    }
}

#[test]
fn recovered_edits_are_not_saved_over_invalid_text() {
    for base in ["one\ncrêpe\n", "one\ncr\u{fffd}pe\n"] {
        let project = project_with(WINDOWS_1252);
        let unsaved = Unsaved {
            path: FILE.into(),
            base: base.into(),
            is_crlf: false,
            text: "mine\n".into(),
        };
        let mut buffer = Buffer::from_unsaved(project.path(), &unsaved);
        assert!(refused_save(&mut buffer, &project).contains("byte 0xEA"));
        assert_eq!(&*buffer.text, "mine\n");
    }
}

#[test]
fn a_file_that_is_mended_on_disk_can_be_edited() {
    let project = project_with(WINDOWS_1252);
    let mut buffer = open(&project);
    fs::write(project.path().join(FILE), "crêpe\n").unwrap();
    buffer.reconcile(project.path());
    buffer.replace("crêpes\n");
    buffer.save(project.path()).unwrap();
    assert_eq!(
        fs::read_to_string(project.path().join(FILE)).unwrap(),
        "crêpes\n"
    );
}

#[test]
fn a_pasted_nul_is_not_saved() {
    let project = project_with(b"one\n");
    let mut buffer = open(&project);
    buffer.replace("o\0ne\n");
    let message = refused_save(&mut buffer, &project);
    assert_eq!(message, "notes.md:1:2: delete this NUL byte to save");
}
