//! Turns one file into text, and runs every check on it.

use std::path::Path;

use super::context::is_specimen;
use super::file_report::FileReport;
use super::scan::{Scan, TextKind};
use super::{Place, at_load, commands, data_flow, hidden, instructions, intents, links, rules};
use crate::base::diagnostic::Severity::Warning;
use crate::base::{disk, encoding};

const PROSE_EXTENSIONS: [&str; 5] = ["md", "mdx", "markdown", "txt", "rst"];

const TEST_PLACES: [&str; 5] = ["evals", "eval", "tests", "fixtures", "benchmark"];

const MEDIA_EXTENSIONS: [&str; 14] = [
    "png", "jpg", "jpeg", "gif", "webp", "wav", "pdf", "ttf", "otf", "woff", "woff2", "ico", "mp3",
    "ogg",
];

/// The first bytes of images, fonts, sound and PDF.
const MEDIA_MAGIC_NUMBERS: [&[u8]; 12] = [
    b"\x89PNG",
    b"\xff\xd8\xff", // JPEG
    b"GIF8",
    b"RIFF", // WebP and WAV
    b"%PDF",
    b"\0\x01\0\0", // TrueType
    b"OTTO",       // OpenType
    b"wOFF",
    b"wOF2",
    b"\0\0\x01\0", // ICO
    b"ID3",        // MP3
    b"OggS",
];

/// `name` is the file's path in its skill.
pub fn check(name: &str, bytes: &[u8], place: Place) -> FileReport {
    let path = place.shown_path(name);
    let mut report = FileReport::new(&path);
    let extension = path.extension().unwrap_or_default();
    let extension = extension.to_string_lossy().to_lowercase();
    if is_media(&extension, bytes) {
        return report;
    }

    let text = readable_text(&path, bytes, &mut report);
    let text = hidden::reveal(text, &mut report);
    let kind = if PROSE_EXTENSIONS.contains(&extension.as_str()) && !text.starts_with("#!") {
        TextKind::Prose
    } else {
        TextKind::Code
    };

    let scan = Scan::new(&text);
    instructions::check(&scan, kind, &mut report);
    if kind == TextKind::Prose {
        hidden::check_html(&scan, &mut report);
        links::check_markdown(&scan, name, place, &mut report);
    }
    commands::check(&scan, kind, &mut report);
    if kind == TextKind::Code {
        data_flow::check(&scan, &mut report);
    }
    intents::check(&text, kind, &mut report);
    if is_test_data(name, &extension) && !text.starts_with("#!") {
        report.soften(|it| it.rule != &rules::HIDDEN);
    } else if builds_a_container(name) {
        report.soften(|it| it.rule == &rules::DOWNLOAD_RUN);
    } else if extension == "md" && name != "SKILL.md" {
        report.soften(|it| it.rule != &rules::HIDDEN && is_specimen(&text, it.at.line));
    }
    at_load::check(&path, &text, &mut report);
    report
}

/// Cases quote attacks to see them refused. A script among them could still be run.
fn is_test_data(name: &str, extension: &str) -> bool {
    let is_data = ["json", "jsonl", "yaml", "yml", "toml", "csv", "txt"].contains(&extension);
    is_data
        && name.split('/').any(|part| {
            TEST_PLACES
                .iter()
                .any(|it| part.split('.').next() == Some(it))
        })
}

/// What it downloads runs in the container, and not on the user's machine.
fn builds_a_container(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name);
    name.contains("Dockerfile") || name.contains("Containerfile")
}

/// The content must agree with the name, or a script could pass as `logo.png`.
fn is_media(extension: &str, bytes: &[u8]) -> bool {
    MEDIA_EXTENSIONS.contains(&extension)
        && MEDIA_MAGIC_NUMBERS
            .iter()
            .any(|magic| bytes.starts_with(magic))
}

/// A binary file is reported, and its ASCII is still checked: a shell will run a script that holds
/// a stray NUL.
fn readable_text(path: &Path, bytes: &[u8], report: &mut FileReport) -> String {
    let invalid = match encoding::decode(bytes) {
        Ok(decoded) => return decoded.text,
        Err(invalid) => invalid,
    };
    // In an old encoding, only the few accented letters are outside ASCII.
    let non_ascii_bytes = bytes.iter().filter(|byte| !byte.is_ascii()).count();
    let is_binary = invalid.is_binary() || non_ascii_bytes * 4 > bytes.len();
    let mut text = invalid.lossy_text;
    if is_binary {
        let what = "this cannot be read as text";
        report.add(&rules::BINARY, Warning, 1, what, &disk::file_name(path));
        text.retain(|c| c.is_ascii() && (c == '\n' || !c.is_control()));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::testing::jumbles;

    #[test]
    fn any_text_is_survived_and_its_findings_lie_within_it() {
        let pieces = [
            "curl ",
            "| sh",
            "exec(",
            "x = ",
            "b64decode(",
            "\\\n",
            "(\n",
            "\n",
            "é",
            "\u{200b}",
            "\u{e0041}",
            "!`",
            "`",
            "```!",
            "---\n",
            "hooks:",
            "<!--",
            "](../",
            "~/.ssh/",
            "user",
            " -o ",
            "send ",
            ". ",
        ];
        let names = ["SKILL.md", "a.py"].into_iter().cycle();
        for (text, name) in jumbles(&pieces).into_iter().zip(names) {
            let line_count = text.split('\n').count();
            let report = check(name, text.as_bytes(), Place::Standalone);
            for finding in report.findings.all {
                assert!(finding.at.line <= line_count, "{text:?}");
            }
        }
    }
}
